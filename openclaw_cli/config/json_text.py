"""JSON and JSON5, as OpenClaw reads them."""

import json
import re
from typing import Any

from openclaw_cli.core.errors import UserError

MAX_JSON5_CHARS = 256 * 1024  # the JSON5 parser is hundreds of times slower than the JSON one


def parse_json(text: str, source: str) -> Any:
    if not text.strip():
        raise UserError(f"{source} is empty.", "Check that whatever wrote it succeeded.")
    try:
        data = _parse(text, source)
        return whole_characters(data) if re.search(r"\\u[dD][89a-fA-F]", text) else data
    except RecursionError:
        raise UserError(f"{source} is nested too deeply.", "Flatten it.") from None


def whole_characters(data: Any) -> Any:
    """Join surrogate pairs in all strings, and replace lone halves.

    JavaScript writes an emoji as two halves and may cut text between them. A lone half cannot be stored.
    """
    if isinstance(data, str):
        return data.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(data, dict):
        return {whole_characters(key): whole_characters(value) for key, value in data.items()}
    return [whole_characters(value) for value in data] if isinstance(data, list) else data


def _parse(text: str, source: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        if len(text) > MAX_JSON5_CHARS:
            raise UserError(
                f"{source} is not valid JSON: {error}.",
                f"Correct it. Comments and other JSON5 are read only in files up to {MAX_JSON5_CHARS // 1024} KiB.",
            ) from None
    import json5

    try:
        return json5.loads(text)
    except ValueError as error:
        found = re.fullmatch(r"<string>:(\d+) (.*) at column (\d+)", str(error), re.DOTALL)
        detail = f"line {found[1]}, column {found[3]}: {found[2][0].lower()}{found[2][1:]}" if found else str(error)
        raise UserError(f"{source} is not valid JSON or JSON5: {detail.rstrip('.')}.", "Correct it there.") from None
