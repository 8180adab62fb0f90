"""Fit tools' JSON Schemas to what a provider takes. One schema that it refuses would fail every request.

Only what the model is shown changes. The tool's own server still checks a call against the schema as it wrote it.
"""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec

from openclaw_cli.core.transcript import ToolDefinition
from openclaw_cli.runner.providers.catalog import Model

Schema = dict[str, Any]

_TYPE_NAMES = {
    str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object", type(None): "null",
}  # fmt: skip
_DEFINITIONS = ("$defs", "definitions")
# Keywords by what they hold: schemas by name, a list of schemas, or one schema.
_NAMED = ("properties", "patternProperties", *_DEFINITIONS)
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE = ("items", "additionalProperties")
_NOT_AT_TOP = ("anyOf", "oneOf", "allOf", "enum", "const", "not", "if", "then", "else")
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains")
_UNKNOWN_TO_GEMINI = (
    "additionalProperties", "patternProperties", "propertyNames", "prefixItems", "uniqueItems", "multipleOf",
    "exclusiveMinimum", "exclusiveMaximum", "format", "examples", "not", "if", "then", "else",
)  # fmt: skip
# References can lead to each other so often that writing them all out would never end.
_MOST_PARTS = 2000
_MOST_LEVELS = 32


class _Dialect(msgspec.Struct, frozen=True):
    plain: bool = False  # no references, and each part has either one type or an anyOf
    refuses: tuple[str, ...] = ()
    text_enums: bool = False  # an enum holds only strings


def _dialect(model: Model) -> _Dialect:
    name = model.id.lower()
    if "gemini" in name:
        return _Dialect(plain=True, refuses=_UNKNOWN_TO_GEMINI, text_enums=True)
    is_ark = model.service in ("volcengine", "ark")
    return _Dialect(plain=model.service == "moonshot" or "kimi" in name, refuses=_LENGTHS if is_ark else ())


def fitted_tools(model: Model, tools: list[ToolDefinition]) -> list[ToolDefinition]:
    dialect = _dialect(model)
    return [msgspec.structs.replace(tool, parameters=_Fitter(tool.parameters, dialect).top()) for tool in tools]


class _Fitter:
    def __init__(self, root: Schema, dialect: _Dialect) -> None:
        self._root = root
        self._dialect = dialect
        self._parts = 0
        self._following = ["#"]  # the references that are being written out

    def top(self) -> Schema:
        """The whole schema, as one object with properties. Anthropic, OpenAI and Moonshot take nothing else there."""
        schema = _without_unused_definitions(self._part(self._as_one_object(self._root, 0), 0))
        return schema | {"properties": schema.get("properties", {})}

    def _as_one_object(self, written: Any, level: int) -> Schema:
        """Gather the arguments of all alternatives. One is required if every alternative requires it."""
        self._parts += 1
        if not isinstance(written, dict) or level > _MOST_LEVELS or self._parts > _MOST_PARTS:
            return {}
        whole = {key: value for key, value in written.items() if key not in (*_NOT_AT_TOP, "$ref")}
        parts = [self._target(written["$ref"])] if "$ref" in written else []
        for part in (*parts, *_list(written.get("allOf"))):
            whole = _both(whole, self._as_one_object(part, level + 1))
        for keyword in ("anyOf", "oneOf"):
            if choices := [self._as_one_object(each, level + 1) for each in _list(written.get(keyword))]:
                whole = _both(whole, _either(choices))
        return whole | {"type": "object"}

    def _target(self, reference: Any) -> Any:
        """What a reference points to within the schema, or None."""
        if not (isinstance(reference, str) and reference.startswith("#/")):
            return None
        found: Any = self._root
        for step in _steps(reference):
            steps = {str(index): each for index, each in enumerate(found)} if isinstance(found, list) else _dict(found)
            found = steps.get(step)
        return found

    def _part(self, written: Any, level: int) -> Schema:
        schema = _dict(written) if level <= _MOST_LEVELS else {}
        self._parts += 1
        if "$ref" in schema and not self._may_stay(schema["$ref"]):
            return self._written_out(schema, level)
        schema = _mended(schema)
        if self._dialect.plain:
            if "allOf" in schema:
                return self._all_in_one(schema, level)
            schema = _plain(schema)
        return self._with_fitted_parts(self._without_refused(schema), level + 1)

    def _may_stay(self, reference: Any) -> bool:
        """Whether the model takes this reference, and it points to a definition, which stays in its place."""
        steps = _steps(str(reference))
        is_to_definition = len(steps) == 2 and steps[0] in _DEFINITIONS and self._target(reference) is not None
        return is_to_definition and not self._dialect.plain

    def _written_out(self, schema: Schema, level: int) -> Schema:
        """Put what a reference points to in its place. Where that would not end, only its type is left."""
        reference = schema["$ref"]
        target = self._root if reference == "#" else _dict(self._target(reference))
        if reference in self._following or self._parts > _MOST_PARTS:
            target = {"type": target.get("type", "object")}
        self._following.append(reference)
        fitted = self._part(target | {key: value for key, value in schema.items() if key != "$ref"}, level + 1)
        self._following.pop()
        return fitted

    def _all_in_one(self, schema: Schema, level: int) -> Schema:
        whole = {key: value for key, value in schema.items() if key != "allOf"}
        for part in map(_dict, schema["allOf"]):
            whole = _both(whole, part)
            if "$ref" in part and whole["$ref"] != part["$ref"]:
                whole = _both(whole, self._part(part, level + 1))
        return self._part(whole, level + 1)

    def _without_refused(self, schema: Schema) -> Schema:
        """Leave out the keywords that the provider refuses. A limit among them moves into the description."""
        refused = [key for key in self._dialect.refuses if key in schema]
        if self._dialect.text_enums and not all(isinstance(each, str) for each in _list(schema.get("enum"))):
            refused.append("enum")
        said = [key for key in refused if not isinstance(schema[key], dict) and key not in (*_SINGLE, *_LISTED)]
        kept = {key: value for key, value in schema.items() if key not in refused}
        if said:
            limits = ", ".join(f"{key}: {json.dumps(schema[key], ensure_ascii=False)}" for key in said)
            kept["description"] = f"{schema.get('description') or ''} ({limits})".lstrip()
        return kept

    def _with_fitted_parts(self, schema: Schema, level: int) -> Schema:
        fitted = dict(schema)
        for key, value in schema.items():
            if key in _NAMED:
                fitted[key] = {name: self._part(each, level) for name, each in _dict(value).items()}
            elif key in _LISTED:
                fitted[key] = [self._part(each, level) for each in value]
            elif key == "items" or (key in _SINGLE and isinstance(value, dict) and value):
                fitted[key] = self._part(value, level)
        if self._dialect.plain and "anyOf" in fitted:  # a choice has to have a type, so choices are not nested
            fitted["anyOf"] = [inner for each in fitted["anyOf"] for inner in each.get("anyOf") or [each]]
        return fitted


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _dict(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _steps(reference: str) -> tuple[str, ...]:
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:])


def _references(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(reference := _dict(each).get("$ref"), str):
            yield reference
        waiting += [*_dict(each).values(), *_list(each)]


def _without_unused_definitions(schema: Schema) -> Schema:
    """Drop the definitions that nothing refers to. Some servers send all of theirs with each tool."""
    kept = {key: value for key, value in schema.items() if key not in _DEFINITIONS}
    defined = {(key, name): each for key in _DEFINITIONS for name, each in schema.get(key, {}).items()}
    waiting = list(_references(kept))
    while waiting:
        place = _steps(waiting.pop())[:2]
        if len(place) == 2 and place in defined:
            definition = kept.setdefault(place[0], {})[place[1]] = defined.pop(place)
            waiting += _references(definition)
    return kept


def _required(schema: Schema) -> list[str]:
    return [name for name in _list(schema.get("required")) if isinstance(name, str)]


def _both(first: Schema, second: Schema) -> Schema:
    """A schema with the keywords and properties of two. Where they differ, the first's hold."""
    both = first | {key: value for key, value in second.items() if key not in first}
    if "properties" in both:
        own = _dict(first.get("properties"))
        both["properties"] = own | {
            key: each for key, each in _dict(second.get("properties")).items() if key not in own
        }
    if "required" in both:
        both["required"] = list(dict.fromkeys(_required(first) + _required(second)))
    return both


def _either(choices: list[Schema]) -> Schema:
    """An object that takes the arguments of any of these."""
    ways: dict[str, dict[str, Any]] = {}
    for choice in choices:
        for name, each in _dict(choice.get("properties")).items():
            ways.setdefault(name, {})[json.dumps(each)] = each
    forms = {name: list(each.values()) for name, each in ways.items()}
    return {
        "properties": {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()},
        "required": [name for name in _required(choices[0]) if all(name in _required(each) for each in choices)],
    }


def _types(schema: Schema) -> list[str]:
    """The valid types that a schema names, else those of the values that it lists."""
    written = schema.get("type")
    named = [each for each in _list(written) or [written] if each in _TYPE_NAMES.values()]
    values = [schema["const"]] if "const" in schema else _list(schema.get("enum"))
    return list(dict.fromkeys(named or (_TYPE_NAMES[type(each)] for each in values)))


def _mended(written: Schema) -> Schema:
    """Mend what is not valid JSON Schema, and what is valid but which several providers refuse."""
    schema = {
        key: value
        for key, value in written.items()
        if key not in ("$schema", "$id") and not (key in (*_LISTED, "required") and not isinstance(value, list))
    }
    if types := _types(schema):
        schema["type"] = types[0] if len(types) == 1 else types
    else:
        schema.pop("type", None)
    if isinstance(schema.get("items"), list):  # a tuple, in the older drafts
        schema["items"] = {"anyOf": schema["items"]} if schema["items"] else {}
    if "array" in types:
        schema.setdefault("items", {"anyOf": schema["prefixItems"]} if schema.get("prefixItems") else {})
    return schema


def _plain(written: Schema) -> Schema:
    """Give a schema either one type or an anyOf whose choices each have their own, as Moonshot and Gemini demand."""
    schema = {key: value for key, value in written.items() if key not in (*_DEFINITIONS, "oneOf", "anyOf", "const")}
    if "const" in written:
        schema["enum"] = [written["const"]]
    choices = written.get("anyOf") or written.get("oneOf")
    if not choices and isinstance(schema.get("type"), list):
        choices = [_of_type(kind, schema) for kind in schema["type"]]
        schema = {key: value for key, value in schema.items() if key == "description"}
    if choices:
        about = {key: schema.pop(key) for key in ("description", "title", "default") if key in schema}
        return about | {"anyOf": [_both(_dict(each), schema) for each in choices]}
    if "required" in schema:
        schema["required"] = [name for name in _required(schema) if name in _dict(schema.get("properties"))]
    guess = "object" if "properties" in schema else "array" if "items" in schema else "string"
    return schema | {"type": schema.get("type", guess)}


def _of_type(kind: str, schema: Schema) -> Schema:
    """What a schema with several types says of one of them."""
    if kind == "null":
        return {"type": kind}
    belongs_to = {"properties": "object", "required": "object", "items": "array", "description": "the whole"}
    choice = {key: value for key, value in schema.items() if belongs_to.get(key, kind) == kind} | {"type": kind}
    if "enum" in choice:
        choice["enum"] = [each for each in _list(choice["enum"]) if each is not None]
    return choice
