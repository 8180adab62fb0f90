"""The program's commands and options as plain values, for completion scripts and the command reference."""

from collections.abc import Iterator
from typing import NamedTuple

from openclaw_cli.cli.app import root
from openclaw_cli.cli.support.groups import Command, Context, Group, Parameter

# The kind of name that a value is (see names.py), by the placeholder that help shows for it.
_BY_PLACEHOLDER = {
    "JOB": "jobs", "TASK": "tasks", "FLOW": "flows", "ITEM": "items", "WORKTREE": "worktrees", "MODEL": "models",
    "CHANNEL": "channels", "TARGET": "targets", "DEST": "targets", "ZONE": "zones", "CODE": "codes",
    "FILE": "files", "PATH": "files", "DIR": "files",
}  # fmt: skip
# Where that says too little, as ID, NAME and KEY do: by the option's name, or by an argument's group of commands.
_BY_OPTION = {
    "--agent": "agents", "--run-id": "runs", "--mcp": "servers", "--skill": "skills", "--tools": "tools",
    "--fallbacks": "models", "--session-key": "sessions", "--from-session": "sessions", "--active-key": "sessions",
    "--channel": "channels", "--reply-channel": "channels", "--failure-alert-channel": "channels",
    "--account": "accounts", "--reply-account": "accounts",
    "--source": "files", "--failure-alert-account-id": "accounts",
}  # fmt: skip
_BY_GROUP = {
    ("config", "KEY"): "keys", ("sessions", "KEY"): "sessions", ("deliveries", "ID"): "deliveries",
    ("hooks", "NAME"): "hooks", ("mcp", "NAME"): "servers", ("skills", "NAME"): "skills",
}  # fmt: skip
# Options that take other words too, so that their type does not list these.
_USUAL = {"--session": ("main", "isolated", "current"), "--bind": ("loopback", "lan")}


class Value(NamedTuple):
    placeholder: str
    source: str = ""  # files, or a kind of names.py
    choices: tuple[str, ...] = ()
    repeats: bool = False  # an argument that takes all the words that are left


class Option(NamedTuple):
    names: tuple[str, ...]
    help: str
    value: Value | None  # None for a flag


class Node(NamedTuple):
    path: tuple[str, ...]
    command: Command
    context: Context
    summaries: dict[str, str]  # of its subcommands, without aliases
    options: list[Option]
    arguments: list[Value]


def outline() -> list[Node]:
    """Every command that help lists, parents first."""
    return list(_walk(root(), (), None))


def _walk(command: Command, path: tuple[str, ...], parent: Context | None) -> Iterator[Node]:
    context = Context(command, parent, info_name=path[-1] if path else command.name, **command.context_settings)
    shown = [each for each in command.get_params(context) if not getattr(each, "hidden", False)]
    options = [
        Option(
            tuple(sorted((*each.opts, *each.secondary_opts))),  # the help option's names come from a set
            getattr(each, "help", None) or "",
            None if getattr(each, "is_flag", False) else _value(each, path),
        )
        for each in shown
        if each.param_type_name == "option"
    ]
    arguments = [_value(each, path) for each in shown if each.param_type_name == "argument"]
    sections = command.listing() if isinstance(command, Group) else {}
    summaries = {name: summary for section in sections.values() for name, summary in section.items()}
    yield Node(path, command, context, summaries, options, arguments)
    if isinstance(command, Group):
        for name in summaries:
            yield from _walk(command.loaders[name](), (*path, name), context)


def _value(parameter: Parameter, path: tuple[str, ...]) -> Value:
    placeholder = (parameter.metavar or (parameter.name or "").upper()).strip("[].")
    choices = getattr(parameter.type, "choices", None) or _USUAL.get(parameter.opts[0], ())
    if "|" in placeholder and placeholder.islower():
        choices = placeholder.split("|")
    word = placeholder.partition("|")[0]
    is_option = parameter.param_type_name == "option"
    named = _BY_OPTION.get(parameter.opts[0]) if is_option else _BY_GROUP.get((path[0], word))
    source = named or _BY_PLACEHOLDER.get(word, "files" if parameter.type.name == "path" else "")
    return Value(word, source, tuple(str(getattr(each, "value", each)) for each in choices), parameter.nargs == -1)
