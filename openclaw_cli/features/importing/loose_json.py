"""JSON that people, models and other programs wrote: snake_case keys, nulls, numbers in quotes."""

import re
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec

from openclaw_cli.config.tables import convert
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron.intake import Notes, not_carried

Fields = dict[str, Any]
S = TypeVar("S", bound=msgspec.Struct)


def fields_of(data: Any, place: str) -> Fields:
    """A copy of an object, with camelCase keys and no nulls."""
    if not isinstance(data, dict):
        raise UserError(f"{place}: expected an object with keys.")
    return {camel(key): value for key, value in data.items() if value is not None}


@lru_cache(maxsize=1024)
def camel(key: str) -> str:
    return re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), key)


def pop_first(fields: Fields, *spellings: str) -> Any:
    """Remove every spelling of one key, and return the value of the first."""
    values = [fields.pop(key) for key in spellings if key in fields]
    return values[0] if values else None


def table_at(data: Fields, *keys: str, make: bool = False) -> Fields:
    """The object under these keys, or an empty one. With `make`, a missing one is added to `data`."""
    for key in keys:
        if make and not isinstance(data.get(key), dict):
            data[key] = {}
        data = data[key] if isinstance(data.get(key), dict) else {}
    return data


def fit(fields: Fields, shape: type[S], prefix: str, notes: Notes) -> S:
    """Convert `fields` to `shape`, and add a note for each key that `shape` lacks."""
    known = keys_of(shape)
    notes += [not_carried(prefix + key) for key in fields if key not in known]
    kept = {key: value for key, value in fields.items() if key in known and value is not None}
    try:
        return msgspec.convert(kept, shape, strict=False)
    except msgspec.ValidationError:
        return convert(kept, shape, "It cannot be understood", prefix.rstrip("."))  # fails too, in better words


@cache
def keys_of(shape: type[msgspec.Struct]) -> frozenset[str]:
    return frozenset(field.encode_name for field in msgspec.structs.fields(shape))
