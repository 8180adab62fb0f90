"""Run by a release's own Python: print its commands, flags and config keys, hidden ones included."""

import contextlib
import io
import json
import sys

from msgspec import inspect
from typer._click import Context

from openclaw_cli import main
from openclaw_cli.cli.app import root
from openclaw_cli.config.keys import all_keys
from openclaw_cli.config.paths import Paths

SAMPLES = {
    inspect.StrType: ["a/b", "1h", "08:00", "UTC", "http://127.0.0.1:9/x", "/hooks", "name"],
    inspect.IntType: [5, 5000],
    inspect.FloatType: [1.5],
    inspect.BoolType: [False],
    inspect.VarTupleType: [["a/b"]],
    inspect.DictType: [{"name": "json://127.0.0.1:9"}],
}


def commands(command, path=(), parent=None):
    """A flag that takes a value ends in =."""
    context = Context(command, parent, **command.context_settings)
    options = [each for each in command.get_params(context) if each.param_type_name == "option"]
    names = (name + "=" * (not each.is_flag) for each in options for name in (*each.opts, *each.secondary_opts))
    yield " ".join(path), " ".join(sorted(names))
    for name, load in getattr(command, "loaders", {}).items():
        yield from commands(load(), (*path, name), context)


def accepts(key, value):
    Paths.from_environment().config.unlink(missing_ok=True)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return main(["config", "set", key, value]) == 0


def values(key, name):
    """Every choice, or a sample of each type. There is none for a key that is valid only beside another."""
    for kind in key.kinds:
        is_choice = isinstance(kind, inspect.LiteralType)
        texts = (each if isinstance(each, str) else json.dumps(each) for each in SAMPLES.get(type(kind)) or kind.values)
        yield from [text for text in texts if accepts(name, text)][: None if is_choice else 1]


names = {str(key).replace("NAME", "name"): key for key in all_keys()}
config = {name: list(values(key, name)) for name, key in names.items()}
json.dump({"commands": dict(commands(root())), "config": config}, sys.stdout)
