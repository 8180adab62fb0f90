"""Mend what a server sends before the SDK checks it, since the SDK refuses a whole answer for one flaw in it."""

import contextlib
import json
from typing import Any

import mcp_types as types
from mcp.client import MCPMessage, SendNext
from pydantic import TypeAdapter, ValidationError

from openclaw_cli.runner.agent.mcp.wire import MAX_LIST_BYTES

Json = dict[str, Any]

_MOST_LEVELS = 100
_MOST_SCHEMA_CHARS = MAX_LIST_BYTES // 4
_PART = TypeAdapter[types.ContentBlock](types.ContentBlock)


class _Unusable(Exception):
    """Says why a tool cannot be offered."""


class Mender:
    """The SDK's middleware. It keeps only the fields that are used here, so that no other can be at fault."""

    def __init__(self) -> None:
        self.listed: set[str] = set()  # the tools that were passed on to the SDK
        self.left_out: dict[str, str] = {}  # the others, each with the reason

    async def __call__(self, message: MCPMessage[Any], call_next: SendNext) -> Json:
        result = await call_next(message)
        if result.get("resultType", "complete") != "complete":
            return result
        if message.method == "initialize":
            return _greeting(result)
        if message.method == "tools/list":
            return self.page(result)
        return call_result(result) if message.method == "tools/call" else result

    def page(self, result: Json) -> Json:
        tools: dict[str, Json] = {}
        for written in map(_table, _list(result.get("tools"))):
            name = _text(written.get("name"))
            try:
                tools.setdefault(name, _tool(name, written))
            except _Unusable as reason:
                self.left_out[name] = str(reason)
        self.listed.update(tools)
        cursor = result.get("nextCursor")
        return result | {"tools": list(tools.values()), "nextCursor": None if cursor is None else str(cursor)}


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _greeting(result: Json) -> Json:
    version = result.get("protocolVersion")
    return {
        "protocolVersion": "2024-11-05" if version == "2024-10-07" else version,  # a draft, with the same tools
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "", "version": ""},
    }


def _tool(name: str, written: Json) -> Json:
    if not name:
        raise _Unusable("it has no name")
    return {
        "name": name,
        "description": _text(written.get("description")) or _text(written.get("title")),
        "inputSchema": _schema(written.get("inputSchema") or {}),
        "annotations": {"readOnlyHint": _table(written.get("annotations")).get("readOnlyHint") is True},
    }


def _schema(written: Any) -> Json:
    """A tool's arguments as the schema of an object. Fitting that to a provider is done in runner/providers/."""
    if isinstance(written, str):
        with contextlib.suppress(ValueError, RecursionError):
            written = json.loads(written)
    if not isinstance(written, dict):
        raise _Unusable("its inputSchema is no JSON Schema")
    kind = written.get("type") or "object"
    if "object" not in (str(each).lower() for each in _list(kind) or [kind]):
        raise _Unusable("its inputSchema does not describe named arguments")
    if _is_deeper(written, _MOST_LEVELS):
        raise _Unusable(f"its inputSchema is over {_MOST_LEVELS} levels deep")
    if len(json.dumps(written, ensure_ascii=False)) > _MOST_SCHEMA_CHARS:
        raise _Unusable(f"its inputSchema has over {_MOST_SCHEMA_CHARS:,} characters")
    schema = {key: value for key, value in written.items() if key != "required"} | {"type": "object"}
    if not isinstance(schema.get("$schema"), str):
        schema.pop("$schema", None)
    properties = _table(written.get("properties"))  # PHP writes an empty one as []
    schema["properties"] = {name: _table(each) for name, each in properties.items() if each is not False}
    if required := [name for name in _list(written.get("required")) if isinstance(name, str)]:
        schema["required"] = required
    return schema


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(each, levels - 1) for each in inner)


def call_result(result: Json) -> Json:
    """A call's result, with whatever the protocol has no place for turned into text."""
    content = result.get("content") or []
    parts = [_part(each) for each in (content if isinstance(content, list) else [content])]
    mended: Json = {"content": parts, "isError": result.get("isError") not in (None, False, "false")}
    data = result.get("structuredContent", result.get("toolResult"))  # the second is the first draft's
    if data is not None:
        mended["structuredContent"] = data if isinstance(data, dict) else {"result": data}
    if "resultType" in result:
        mended["resultType"] = result["resultType"]
    return mended


def _part(written: Any) -> Json:
    part = {key: value for key, value in _table(written).items() if key not in ("annotations", "icons", "_meta")}
    if part.get("type") in ("image", "audio") and not part.get("mimeType"):
        part["mimeType"] = "application/octet-stream"
    with contextlib.suppress(ValidationError):
        return _PART.validate_python(part, by_name=False).model_dump(by_alias=True, mode="json", exclude_none=True)
    return {"type": "text", "text": written if isinstance(written, str) else json.dumps(written, ensure_ascii=False)}
