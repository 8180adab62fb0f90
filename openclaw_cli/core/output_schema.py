"""--output-schema: read a JSON Schema, and say where a reply does not fit it."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import fastjsonschema
import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line

MAX_SCHEMA_BYTES = 64 * 1024
_MOST_MISTAKES = 10
_EXAMPLE = """For example: {"type": "object", "required": ["price"]}"""

# The keywords whose value is a schema or a list of them, and those whose value is a schema for each name.
_NESTING = (
    "items", "additionalItems", "contains", "additionalProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not",
    "if", "then", "else",
)  # fmt: skip
_NESTING_BY_NAME = ("properties", "patternProperties", "dependencies", "definitions", "$defs")
# A file with none of these at its top is more likely an example of the result, and every reply would fit it.
_ASSERTING = {
    "type",
    "enum",
    "const",
    "required",
    "properties",
    "items",
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
}
# The validator knows draft 7, and would pass over these in silence. Each has what to write in its place.
_LATER_DRAFTS = {
    "prefixItems": "Give items a list.",
    "unevaluatedItems": "Use additionalItems.",
    "unevaluatedProperties": "Use additionalProperties.",
    "dependentRequired": "Use dependencies.",
    "dependentSchemas": "Use dependencies.",
    "minContains": "Leave it out, or check it with --verify.",
    "maxContains": "Leave it out, or check it with --verify.",
    "$dynamicRef": "Use $ref.",
    "$recursiveRef": "Use $ref.",
}


class _NoDownloads(dict[str, Callable[[str], Any]]):
    """The validator's handlers for every scheme of address. It would fetch a $ref whose scheme had none."""

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> Callable[[str], Any]:
        return _refuse_reference


def _refuse_reference(address: str) -> NoReturn:
    raise UserError(f"the schema refers to {one_line(address, 100)}, which is outside it.", "Copy that into $defs.")


def as_stored(text: str) -> str:
    """The schema in its shortest form. Raises if it is not one, or if a part of it would not be checked."""
    try:
        schema = json.loads(text)  # whose errors name the line
        shortest = json.dumps(schema, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except (ValueError, RecursionError) as error:
        raise UserError(f"the schema is not JSON ({error}).", _EXAMPLE) from None
    if not isinstance(schema, dict) or _ASSERTING.isdisjoint(schema):
        raise UserError("this JSON is not a schema: it has no type, properties or the like.", _EXAMPLE)
    stored = shortest.decode()
    if len(shortest) > MAX_SCHEMA_BYTES:
        raise UserError(f"the schema is over {MAX_SCHEMA_BYTES // 1024} KiB.", "Shorten it: every run sends it.")
    _validator(stored)
    for part in _schemas_in(schema):
        for keyword in part.keys() & _LATER_DRAFTS.keys():
            raise UserError(f"{keyword} is newer than draft 7, and cannot be checked.", _LATER_DRAFTS[keyword])
    return stored


def _schemas_in(root: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting: list[object] = [root]
    while waiting:
        each = waiting.pop()
        if isinstance(each, list):
            waiting += each
        elif isinstance(each, dict):
            yield each
            waiting += (each.get(keyword) for keyword in _NESTING)
            named = (each.get(keyword) for keyword in _NESTING_BY_NAME)
            waiting += (list(table.values()) for table in named if isinstance(table, dict))


def _validator(schema: str) -> Callable[[Any], object]:
    try:
        return fastjsonschema.compile(msgspec.json.decode(schema), _NoDownloads(), use_default=False, fast_fail=False)
    except UserError:
        raise
    except Exception as error:  # it checks little itself, and fails in any way on a keyword with the wrong value
        cause = one_line(str(error), 200)
        raise UserError(f"the schema is not valid ({cause}).", "Check it against JSON Schema, draft 7.") from None


def json_in(reply: str) -> str:
    """The reply's one block of code, if it has just one, and else the reply."""
    parts = re.split(r"(?m)^[ \t]*```\w*[ \t]*\r?$", reply)
    return (parts[1] if len(parts) == 3 else reply).strip()


def mistakes_in(text: str, schema: str) -> list[str]:
    """Where the text does not fit the schema, in sentences. The list is empty if it fits."""
    validate = _validator(schema)
    try:
        validate(msgspec.json.decode(text))
    except fastjsonschema.JsonSchemaValuesException as error:
        return [_sentence(each.message) for each in error.errors[:_MOST_MISTAKES]]
    except fastjsonschema.JsonSchemaValueException as error:
        return [_sentence(error.message)]
    except (ValueError, RecursionError) as error:
        return [f"It is not JSON ({one_line(str(error), 100)})."]
    return []


def _sentence(message: str) -> str:
    """Reword the validator's message, which calls the whole value `data`."""
    return one_line(re.sub(r"^data(?= )", "The value", message).removeprefix("data").removeprefix("."), 300) + "."
