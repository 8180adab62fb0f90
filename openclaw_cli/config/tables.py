"""Turn a parsed file into typed tables, with errors that name the file, the key and what was expected."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec

from openclaw_cli.core.errors import UserError, did_you_mean

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)]

_KINDS = {
    "str": "text", "int": "a whole number", "float": "a number", "bool": "true or false", "object": "a table",
    "array": "a list",
}  # fmt: skip


class Table(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """A table in a file that users write. `__post_init__` may raise ValueError for a rule of its own."""


class ContentError(UserError):
    """A file has a key or a value that is not allowed. `detail` is the message without the file's name."""

    def __init__(self, source: str, problem: str, remedy: str = "") -> None:
        super().__init__(f"{source}: {problem}", remedy)
        self.detail = f"{problem} {remedy}".strip()


class MissingKeyError(ContentError):
    """A table lacks a required key."""


def convert(data: Any, shape: type[T], source: str, place: str = "") -> T:
    """Convert `data` to `shape`, or raise a `ContentError`. `place` is the dotted key of `data` within its file."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        from msgspec.inspect import type_info

        problem, _, path = str(error).partition(" - at `$")
        key, info = _locate(data, type_info(shape), place, path)
        raise _explain(problem, source, key, info) from None


def _locate(data: Any, info: Any, place: str, path: str) -> tuple[str, Any]:
    """Follow the path in msgspec's error, and return the dotted key and the type of the value at fault."""
    for field, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
        if field:
            info = next(each.type for each in _member(info, "fields").fields if each.encode_name == field)
            data, place = data[field], _join(place, field)
        elif index == "...":  # msgspec does not say which key of a dictionary, so each is tried
            info = _member(info, "value_type").value_type
            name = next((name for name in data if not _fits(data[name], info)), next(iter(data)))
            data, place = data[name], _join(place, name)
        else:
            info = _member(info, "item_type").item_type
            data, place = data[int(index)], f"{place}[{index}]"
    return place, info


def _explain(problem: str, source: str, key: str, info: Any) -> ContentError:
    """Reword msgspec's complaint about the value under `key`."""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = [each.encode_name for each in _member(info, "fields").fields]
        advice = did_you_mean(unknown[1], known) or f"The keys here are {', '.join(known)}."
        return ContentError(source, f"{_join(key, unknown[1])}: unknown key. {advice}")
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return MissingKeyError(source, f"{_join(key, missing[1])}: this key is required.")
    if problem.startswith("Invalid enum value"):
        problem = f"expected one of {', '.join(map(str, _member(info, 'values').values))}."
    else:
        problem = re.sub(r"`([a-z |]+)`", _in_words, problem)
        problem = problem[0].lower() + problem[1:].rstrip(".") + "."
    return ContentError(source, f"{key}: {problem}" if key else problem)


def _join(place: str, name: str) -> str:
    return f"{place}.{name}".lstrip(".")


def _in_words(kinds: re.Match[str]) -> str:
    return " or ".join(_KINDS.get(kind, kind) for kind in kinds[1].split(" | ") if kind != "null")


def _members(info: Any) -> Iterator[Any]:
    if hasattr(info, "types"):
        for each in info.types:
            yield from _members(each)
    else:
        yield info


def _member(info: Any, having: str) -> Any:
    """The member of a union that has this attribute, and so the one that the error is about."""
    return next(each for each in _members(info) if hasattr(each, having))


def _fits(value: Any, info: Any) -> bool:
    shape = next((each.cls for each in _members(info) if hasattr(each, "cls")), str)
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError:
        return False
    return True
