"""A value as it is typed on a command line, read as the type that its key has."""

import re
import shlex
from typing import Any

import msgspec
from msgspec import inspect

from openclaw_cli.config.files import parse_toml
from openclaw_cli.config.keys import Key
from openclaw_cli.config.secrets import is_secret
from openclaw_cli.core.errors import UserError

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def read_value(key: Key, typed: str) -> Any:
    """Convert typed text to the key's type. What does not fit stays text, for the schema to refuse in its own words."""
    word = typed.strip()
    if not word and is_secret(str(key)):
        raise UserError(f"The value for {key} is empty.", "To refer to a variable, use single quotes: '${NAME}'")
    for kind in key.kinds:
        if isinstance(kind, inspect.StructType | inspect.DictType) and word.startswith("{"):
            return _literal(key, word)
        if isinstance(kind, inspect.VarTupleType):
            return _literal(key, word) if word.startswith("[") else _items(key, word)
    if re.fullmatch(r'"[^"\\]*"', word):
        word = word[1:-1]
    match key.kinds:
        case [inspect.BoolType()]:
            return _TRUTH.get(word.lower(), word)
        case [inspect.IntType() | inspect.FloatType()] if re.fullmatch(r"[+-]?\d{1,18}", word):
            return int(word)
        case [inspect.FloatType()] if re.fullmatch(r"[+-]?(\d*\.\d+|\d+\.?)([eE][+-]?\d{1,2})?", word):
            return float(word)
        case [inspect.LiteralType()]:
            return word.lower()
    return word


def read_json(key: Key, typed: str) -> Any:
    """Read typed text as JSON and nothing else."""
    try:
        value = _storable(msgspec.json.decode(typed))
    except (msgspec.DecodeError, RecursionError):
        remedy = """Put text in double quotes, as in '"30m"', or leave out --strict-json."""
        raise UserError(f"The value for {key} is not JSON.", remedy) from None
    if value is None or (value == "" and is_secret(str(key))):
        raise UserError(f"The value for {key} is empty.", f"Remove it with: openclaw config unset {key}")
    return value


def _items(key: Key, word: str) -> list[str]:
    """A list typed without brackets. Only model names are split at commas: a command may have commas of its own."""
    if key.steps[-1] == "fallbacks":
        return re.findall(r"[^\s,，]+", word)
    if key.steps[-1] != "command":
        return [word] if word else []
    try:
        return shlex.split(word)
    except ValueError as error:
        raise UserError(f"{key}: {error}.", """Write it like: '["program", "--flag"]'""") from None


def _literal(key: Key, word: str) -> Any:
    import json5

    try:
        try:
            value = parse_toml(f"value = {word}", str(key))["value"]
        except UserError:
            value = json5.loads(word)
        return _storable(value)
    except (ValueError, RecursionError):
        raise UserError(
            f"The value for {key} is neither JSON nor TOML.",
            """Put it in single quotes, as in '["a", "b"]' or '{start: "08:00", end: "22:00"}'.""",
        ) from None


def _storable(value: Any) -> Any:
    """Make a JSON value fit for TOML: drop nulls, and join surrogate pairs."""
    if isinstance(value, dict):
        return {_storable(name): _storable(each) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_storable(each) for each in value if each is not None]
    return value.encode("utf-16", "surrogatepass").decode("utf-16") if isinstance(value, str) else value
