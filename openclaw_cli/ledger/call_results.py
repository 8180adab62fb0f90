"""The result of an approved MCP call, for the person who approved it. No model reads it, and servers answer in JSON."""

from collections.abc import Iterator

import msgspec

from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.phrases import Words, lines, paragraphs, say

_LONGEST = 100_000


def for_a_person(call: McpCall, summary: str) -> Words:
    """Word a call's result, whose `summary` is a heading, a blank line, and the server's answer."""
    _, _, answer = summary.partition("\n\n")
    return paragraphs(say("The approved call {name} was made.", name=call.name), _as_lines(answer))


def _as_lines(answer: str) -> Words:
    if len(answer) > _LONGEST or not answer.startswith(("{", "[")):
        return answer
    try:
        return lines(*_fields(msgspec.json.decode(answer), ""))
    except (msgspec.DecodeError, RecursionError):
        return answer


def _fields(value: object, name: str) -> Iterator[str]:
    """A line for each value that is not empty, led by the keys above it."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _fields(each, f"{name} {key}".lstrip())
    elif isinstance(value, list):
        for each in value:
            yield from _fields(each, name)
    elif value not in (None, ""):
        shown = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        yield f"{name}: {shown}" if name else shown
