"""The text of Slack's blocks. A pasted table, and much of a shared message, are in no other field."""

from typing import Any

_INLINE = ("rich_text_section", "rich_text_preformatted", "rich_text_quote", "context")


def text_of(block: Any) -> str:
    """The text of a block, an element or a list of them. A kind that is not known gives whatever text it has."""
    if isinstance(block, list):
        return "\n".join(filter(None, map(text_of, block)))
    if not isinstance(block, dict):
        return block if isinstance(block, str) else ""
    kind, elements, rows = block.get("type"), block.get("elements"), block.get("rows")
    if isinstance(rows, list):
        return "\n".join(" | ".join(map(text_of, row)) for row in rows if isinstance(row, list))
    if kind in _INLINE and isinstance(elements, list):
        return "".join(map(text_of, elements))
    if kind == "link":
        words, url = block.get("text"), block.get("url", "")
        return f"{words} ({url})" if words and words != url else str(url)
    if kind == "user":
        return f"@{block.get('user_id')}"
    said = text_of([block.get(key) for key in ("text", "fields", "elements", "message", "blocks")])
    return said or (str(block.get("value", "")) if kind == "raw_number" else "")
