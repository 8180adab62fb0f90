"""A tool's result as text. Pictures, audio and other binary parts become files."""

import base64
import json
import mimetypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mcp_types as types

from openclaw_cli.host.guarded_files import open_parent

MEDIA_FOLDER = "mcp-media"
_MOST_PARTS = 200
_LONG_CHARS = 200
# Python's table lacks these, or spells their types otherwise.
_ENDINGS = {"audio/wav": ".wav", "audio/mp3": ".mp3", "audio/ogg": ".ogg", "image/webp": ".webp"}


def as_text(result: types.CallToolResult, folder: str | None) -> tuple[str, tuple[str, ...]]:
    """A tool's result as text, and the files that its binary parts were saved as, relative to the folder."""
    saved: list[str] = []
    parts = [_part(each, folder, saved) for each in result.content[:_MOST_PARTS]]
    if len(result.content) > _MOST_PARTS:
        parts.append(f"[{len(result.content) - _MOST_PARTS:,} more parts left out]")
    if result.structured_content is not None and not _is_repeated(result.structured_content, result.content):
        parts.append(json.dumps(_without(_long_values(result.content), result.structured_content), ensure_ascii=False))
    return "\n".join(parts), tuple(saved)


def _is_repeated(data: Any, content: Sequence[types.ContentBlock]) -> bool:
    """Whether the text is this data over again. SDKs wrap a plain value, or a list with a part for each, in one key."""
    texts = [each.text for each in content if isinstance(each, types.TextContent)]
    values = list(map(_parsed, texts))
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    return bool(texts) and any(form in (texts, values, *texts, *values) for form in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _long_values(content: Sequence[types.ContentBlock]) -> set[str]:
    values = (getattr(each, "text", None) or getattr(each, "data", "") for each in content[:_MOST_PARTS])
    return {value for value in values if len(value) > _LONG_CHARS}


def _without(given: set[str], data: Any) -> Any:
    """The data, without the long texts and the encoded pictures that the result's parts have given."""
    if isinstance(data, dict):
        return {key: _without(given, each) for key, each in data.items()}
    if isinstance(data, list):
        return [_without(given, each) for each in data]
    return "[as above]" if data in given else data


def _part(part: types.ContentBlock, folder: str | None, saved: list[str]) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ImageContent | types.AudioContent):
        return _save(part.data, part.mime_type, folder, saved)
    if isinstance(part, types.ResourceLink):
        return f"[{part.name}: {part.uri}] {part.description or ''}".rstrip()
    if isinstance(part.resource, types.TextResourceContents):
        return f"[{part.resource.uri}]\n{part.resource.text}"
    return _save(part.resource.blob, part.resource.mime_type or "application/octet-stream", folder, saved)


def _save(encoded: str, media_type: str, folder: str | None, saved: list[str]) -> str:
    """Save a binary part under a random name, and describe it. No link is followed, since a model can write there."""
    if folder is None:
        return f"[{media_type}: not saved, as this run cannot write files]"
    kind = media_type.partition(";")[0].strip().lower()
    name = Path(MEDIA_FOLDER, os.urandom(4).hex() + (_ENDINGS.get(kind) or mimetypes.guess_extension(kind) or ".bin"))
    try:
        data = base64.b64decode(encoded)
        with open_parent(folder / name, make_folders=True) as parent:
            descriptor = os.open(name.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
        with open(descriptor, "wb") as file:
            file.write(data)
    except (OSError, ValueError) as error:
        return f"[{media_type}: not saved: {error}]"
    saved.append(str(name))
    return f"[{media_type}, {len(data):,} bytes, saved as {folder / name}]"
