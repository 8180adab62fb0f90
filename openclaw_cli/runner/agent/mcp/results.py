"""A tool's result as text. Pictures, audio and other binary parts become files."""

import base64
import json
import mimetypes
import os
from pathlib import Path

import mcp_types as types

from openclaw_cli.host.guarded_files import open_parent

MEDIA_FOLDER = "mcp-media"
_MOST_PARTS = 200
# Python's table lacks these, or spells their types otherwise.
_ENDINGS = {"audio/wav": ".wav", "audio/mp3": ".mp3", "audio/ogg": ".ogg", "image/webp": ".webp"}


def as_text(result: types.CallToolResult, folder: str | None) -> tuple[str, tuple[str, ...]]:
    """A tool's result as text, and the files that its binary parts were saved as, relative to the folder."""
    saved: list[str] = []
    parts = [_part(each, folder, saved) for each in result.content[:_MOST_PARTS]]
    if len(result.content) > _MOST_PARTS:
        parts.append(f"[{len(result.content) - _MOST_PARTS:,} more parts left out]")
    # A server that gives both is meant to say the same in each.
    if result.structured_content is not None and not any(isinstance(p, types.TextContent) for p in result.content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts), tuple(saved)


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
