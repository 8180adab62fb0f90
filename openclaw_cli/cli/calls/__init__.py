"""`gateway call`: OpenClaw's gateway methods, answered from the store."""

import importlib
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from openclaw_cli.config.json_text import parse_json
from openclaw_cli.config.tables import convert
from openclaw_cli.core.errors import UserError

_GROUPS = ("cron", "tasks")  # each is a module here, with a table of METHODS

# A method takes its parameters as the one struct that its signature names, and prints its answer.
Method = Callable[[Any], None]


class Params(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


def call(name: str, params: str) -> None:
    methods = _methods(name.partition(".")[0])
    if name not in methods:
        known = ", ".join(each for group in _GROUPS for each in _methods(group))
        raise UserError(f"There is no method {name!r} here.", f"The methods are {known}.")
    shape = get_type_hints(methods[name])["params"]
    methods[name](convert(parse_json(params, "--params"), shape, "--params"))


def _methods(group: str) -> dict[str, Method]:
    return dict(importlib.import_module(f"{__name__}.{group}").METHODS) if group in _GROUPS else {}
