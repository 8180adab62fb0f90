"""Dotted config keys, read with the schema's help: a model's name has dots of its own."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import NODEFAULT, inspect

from openclaw_cli.config.descriptions import description_of
from openclaw_cli.config.schema import Config
from openclaw_cli.core.errors import UserError, did_you_mean

Steps = tuple[str | int, ...]

_STEP = r"""\.?(?:\[?"([^"]+)"\]?|\[?'([^']+)'\]?|\[([^\]]+)\]|([^.\[\]"']+))"""


class Key(NamedTuple):
    steps: Steps
    shape: inspect.Type | None  # None for a key that the file has and the schema does not
    default: Any = None
    declared: tuple[type, str] | None = None  # its table and field

    def __str__(self) -> str:
        return dotted(self.steps)

    @property
    def description(self) -> str:
        return description_of(*self.declared) if self.declared else ""

    @property
    def kinds(self) -> list[inspect.Type]:
        return _kinds(self.shape)

    @property
    def is_table(self) -> bool:
        return all(isinstance(kind, inspect.StructType | inspect.DictType) for kind in self.kinds)


@cache
def _root() -> Key:
    return Key((), inspect.type_info(Config))


def dotted(steps: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")


def value_at(data: Any, steps: Steps) -> Any:
    """The value under these keys and indexes, or None. TOML has no null, so None always means absent."""
    for step in steps:
        if isinstance(step, int):
            data = data[step] if isinstance(data, list) and step < len(data) else None
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data


def _kinds(shape: inspect.Type | None) -> list[inspect.Type]:
    """The plain types behind a union."""
    if isinstance(shape, inspect.UnionType):
        return [kind for each in shape.types for kind in _kinds(each)]
    return [] if shape is None or isinstance(shape, inspect.NoneType) else [shape]


def _fields(key: Key) -> dict[str, Key]:
    return {
        field.encode_name: Key(
            (*key.steps, field.encode_name),
            field.type,
            None if field.default is NODEFAULT else field.default,
            (kind.cls, field.name),
        )
        for kind in key.kinds
        if isinstance(kind, inspect.StructType)
        for field in kind.fields
    }


def all_keys(key: Key | None = None) -> Iterator[Key]:
    """Every key that holds a value, with NAME and 0 standing for what the user chooses."""
    key = key or _root()
    below = list(_fields(key).values())
    for kind in key.kinds:
        if isinstance(kind, inspect.DictType) and not key.description:
            below.append(Key((*key.steps, "NAME"), kind.value_type))
        elif isinstance(kind, inspect.VarTupleType) and not key.description:
            below.append(Key((*key.steps, 0), kind.item_type))
    if not below:
        yield key
    for each in below:
        yield from all_keys(each)


def find_key(text: str, written: dict[str, Any]) -> Key:
    """Parse a dotted key. It must be in the schema, or else in the file, so that a misspelt one can be removed."""
    found = list(re.finditer(_STEP, text.strip()))
    if not found or "".join(each[0] for each in found) != text.strip():
        raise UserError(f"{text!r} is not a config key.", "Write it like: agents.defaults.heartbeat.every")
    words = [each[each.lastindex or 0] for each in found]
    key = _root()
    while words:
        key = _descend(key, words, value_at(written, key.steps))
    return key


def _descend(key: Key, words: list[str], here: Any) -> Key:
    """Go one level down from `key`, and remove the words that this takes from `words`.

    `here` is what the file has under `key`.
    """
    word, fields = words.pop(0), _fields(key)
    if word in fields:
        return fields[word]
    for kind in key.kinds:
        if isinstance(kind, inspect.DictType):
            inner = _fields(Key((), kind.value_type))
            while words and words[0] not in inner and ("/" in word or not inner or _starts_dotted_name(word, here)):
                word += f".{words.pop(0)}"
            return Key((*key.steps, word), kind.value_type)
        if isinstance(kind, inspect.VarTupleType):
            count = len(here) if isinstance(here, list) else 0
            if not word.isdecimal() or len(word) > 9 or int(word) > count:
                raise UserError(f"{key} is a list of {count}.", f"Count from 0; {key}[{count}] adds to it.")
            return Key((*key.steps, int(word)), kind.item_type)
    if isinstance(here, dict) and word in here:
        return Key((*key.steps, word), None)
    raise UserError(f"There is no config key {dotted((*key.steps, word, *words))}.", _advice(key, word, words))


def _starts_dotted_name(word: str, table: Any) -> bool:
    """Whether `word` is only the first part of a name in `table`, as "z" is of "z.ai"."""
    return isinstance(table, dict) and word not in table and any(name.startswith(f"{word}.") for name in table)


def _advice(key: Key, word: str, rest: list[str]) -> str:
    fields = _fields(key)
    if not fields:
        return f"{key} holds a value, not further keys."
    ending = f".{dotted((*key.steps, word, *rest))}"
    if elsewhere := next((each for each in all_keys() if str(each).endswith(ending)), None):
        return f"Did you mean {elsewhere}?"
    return did_you_mean(word, fields) or f"The keys {f'in {key}' if key.steps else 'at the top'}: {', '.join(fields)}."
