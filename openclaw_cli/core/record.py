"""The base of every value that is stored or printed as JSON."""

from typing import Any

import msgspec


class Record(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """Immutable, with OpenClaw's camelCase keys. A field at its default is left out of the JSON."""

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


def present(**fields: Any) -> dict[str, Any]:
    """A JSON object without its unset keys, as OpenClaw prints them."""
    return {key: value for key, value in fields.items() if value is not None}


def key_name(option: str) -> str:
    """A field's name as a file or JSON spells it."""
    first, *others = option.split("_")
    return first + "".join(map(str.capitalize, others))
