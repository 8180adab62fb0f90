"""Typer apps as commands. Only the command that is called gets converted, since each costs start-up time."""

import copy
import importlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import typer
from typer._click import Command, Context, HelpFormatter, Parameter, exceptions
from typer._click.parser import _OptionParser
from typer.core import TyperCommand, TyperGroup, TyperOption
from typer.main import get_command_from_info, get_command_name, get_group_from_info, solve_typer_info_defaults
from typer.models import CommandInfo, TyperInfo

from openclaw_cli.cli.support.options import App
from openclaw_cli.cli.support.output import PIPED_JSON_HELP, json_mode, warn
from openclaw_cli.core.errors import UserError, did_you_mean

# This is the only file that imports from inside Typer. The others take these names from here.
__all__ = ["Command", "Context", "Parameter", "TyperOption", "exceptions"]


class Loader(Protocol):
    def __call__(self, args: Sequence[str] | None = None) -> Command:
        """Convert a command. With `args`, it is needed only to parse those."""


# OpenClaw's flags for reaching a gateway, and whether each takes a value.
_CLIENT_FLAGS = {
    "--url": True, "--token": True, "--timeout": True, "--expect-final": False, "--port": True, "--password": True,
}  # fmt: skip

# What other programs call a command, where the spelling gives no clue.
_ALSO_CALLED = {
    "history": "runs", "logs": "runs", "update": "edit", "pause": "disable", "resume": "enable", "kill": "cancel",
    "stop": "cancel", "file": "path",
}  # fmt: skip


# OpenClaw's options that take one value. There the last one wins, and its scripts may count on that.
_LAST_WINS = """account active agent at bind channel code command command-argv command-cwd command-input cron
declaration-key delivery-status description display-name every expected-revision failure-alert-account-id
failure-alert-after failure-alert-channel failure-alert-cooldown failure-alert-mode failure-alert-to fallbacks file id
limit max-lines message mode model name no-output-timeout-seconds offset on-exit on-exit-cwd output-max-bytes pacing-max
pacing-min password poll-interval port query run-id runtime session session-id session-key set severity sort stagger
status stream-batch-ms stream-command stream-cwd stream-match stream-max-batch-bytes stream-mode system-event tail
target text thinking thread-id timeout timeout-seconds to token tools tz url wait wait-timeout wake webhook"""


class _Parser(_OptionParser):
    """A parser that drops no value in silence when an option that takes one is given two."""

    def parse_args(self, args: list[str]) -> tuple[dict[str, Any], list[str], list[Any]]:
        single = {each for each in (*self._long_opt.values(), *self._short_opt.values()) if each.action == "store"}
        for option in single:
            option.action = "append"
        given, rest, order = super().parse_args(args)
        for option in single:
            name = option.dest or ""
            if name in given:
                if len(set(given[name])) > 1:
                    _given_twice(max(option.obj.opts, key=len))
                given[name] = _tidied(option.obj, given[name][-1])
        return given, rest, order


def _tidied(parameter: Parameter, typed: Any) -> Any:
    """One of a fixed set of words may be padded or capitalised. Any other value stays as it is."""
    if isinstance(typed, str) and typed.strip().lower() in getattr(parameter.type, "choices", ()):
        return typed.strip().lower()
    return typed


def _given_twice(flag: str) -> None:
    if flag.removeprefix("--") not in _LAST_WINS.split():
        raise UserError(f"{flag} is given more than once, and takes one value.", "Keep one of them.")
    warn(f"Warning: {flag} is given more than once. As in OpenClaw, only the last counts.")


class _WithExamples(Command):
    def format_epilog(self, ctx: Context, formatter: HelpFormatter) -> None:
        if self.epilog:  # never wrapped, so that the examples can be pasted
            formatter.write(f"\n{self.epilog}\n")


class Leaf(_WithExamples, TyperCommand):
    """A command whose help lists its options under their `rich_help_panel` headings."""

    # With these, -h lists only them, and --help everything.
    common: tuple[str, ...] = ()
    _is_brief = False

    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        self._is_brief = bool(self.common) and "-h" in args and "--help" not in args
        if when_piped := any(getattr(each, "help", None) == PIPED_JSON_HELP for each in self.params):
            json_mode("--json" in args, when_piped=True)  # so that a usage error is JSON too
        try:
            rest = super().parse_args(ctx, args)
        except exceptions.UsageError as error:
            error.ctx = error.ctx or ctx
            raise
        if "json" in ctx.params:  # the command is told whether to print JSON, and its errors follow suit
            ctx.params["json"] = json_mode(bool(ctx.params["json"]), when_piped=when_piped)
        return rest

    def make_parser(self, ctx: Context) -> _OptionParser:
        parser = _Parser(ctx)
        for parameter in self.get_params(ctx):
            parameter.add_to_parser(parser, ctx)
        return parser

    def collect_usage_pieces(self, ctx: Context) -> list[str]:
        return ["[OPTIONS]", *(_argument_name(each) for each in self.params if each.param_type_name == "argument")]

    def format_options(self, ctx: Context, formatter: HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if self._is_brief and parameter.param_type_name == "option" and parameter.opts[0] not in self.common:
                continue
            if record := parameter.get_help_record(ctx):
                if parameter.param_type_name == "argument":
                    record = (_argument_name(parameter).strip("[]"), getattr(parameter, "help", None) or "")
                panel = None if self._is_brief else getattr(parameter, "rich_help_panel", None)
                heading = panel or f"{parameter.param_type_name.title()}s"
                sections.setdefault(heading, []).append((record[0], _without_range(record[1])))
        for heading in sorted(sections, key=lambda heading: (heading != "Arguments", heading == "Options")):
            with formatter.section(heading):
                formatter.write_dl(sections[heading], col_max=26)
        if self._is_brief:
            formatter.write(f"\nThese are the usual options. For all of them: {ctx.command_path} --help\n")


class ClientCommand(Leaf):
    """A command that takes OpenClaw's flags for reaching a gateway, although the others of its group do not."""


def refusing(remedies: Mapping[str, str], usual: tuple[str, ...] = ()) -> type[Leaf]:
    """A command that knows these flags of OpenClaw's, and says for each what to do in its place."""

    class Refusing(Leaf):
        common = usual

        def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
            try:
                return super().parse_args(ctx, args)
            except exceptions.NoSuchOption as error:
                if error.option_name not in remedies:
                    raise
                raise UserError(f"{error.option_name} is not supported here.", remedies[error.option_name]) from None

    return Refusing


class Group(_WithExamples, TyperGroup):
    loaders: Mapping[str, Loader] = {}
    # Heading, name, summary: lets help list the commands without loading them.
    sections: Mapping[str, Mapping[str, str]] = {}
    # OpenClaw's commands that this program lacks, each with what to do in its place.
    lacking: Mapping[str, str] = {}
    lists_by_default = False  # with no command, it is `list`

    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        args = self._command_first(args)
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if bare and self.lists_by_default else args)

    def _command_first(self, args: list[str]) -> list[str]:
        """Move a command in front of the client flags that come before it, as in `cron --token T list`."""
        position = 0
        while position < len(args) and args[position].partition("=")[0] in (*_CLIENT_FLAGS, "--json"):
            position += 2 if _CLIENT_FLAGS.get(args[position]) else 1
        if 0 < position < len(args) and args[position] in self.loaders:
            return [args[position], *args[:position], *args[position + 1 :]]
        return args

    def list_commands(self, ctx: Context) -> list[str]:
        return list(self.loaders)

    def get_command(self, ctx: Context, cmd_name: str) -> Command | None:
        return self.loaders[cmd_name]() if cmd_name in self.loaders else None

    def resolve_command(self, ctx: Context, args: list[str]) -> tuple[str | None, Command | None, list[str]]:
        if args[0] in self.lacking:
            raise UserError(f"OpenClaw's {self.name} {args[0]} is not supported here.", self.lacking[args[0]])
        if args[0] not in self.loaders:
            meant = _ALSO_CALLED[args[0]] if _ALSO_CALLED.get(args[0]) in self.loaders else args[0]
            ctx.fail(f"No such command: {args[0]}. {did_you_mean(meant, self.loaders)}".rstrip())
        return args[0], self.loaders[args[0]](args[1:]), args[1:]

    def format_commands(self, ctx: Context, formatter: HelpFormatter) -> None:
        for heading, summaries in self.listing().items():
            with formatter.section(heading):
                formatter.write_dl(list(summaries.items()))

    def listing(self) -> Mapping[str, Mapping[str, str]]:
        if self.sections:
            return self.sections
        sections: dict[str, dict[str, str]] = {}
        for name, load in self.loaders.items():
            if not (command := load()).hidden:
                heading = getattr(command, "rich_help_panel", None) or "Commands"
                sections.setdefault(heading, {})[name] = command.get_short_help_str(160)
        return sections


def _without_range(help: str) -> str:
    """Remove a number's bounds, such as [1<=x<=9], from its help. The error gives them when one is broken."""
    return re.sub(r"(; )?([\d.-]+<=?)?\bx[<>]=?[\d.-]+(?=]$)", "", help).removesuffix("  []")


def _argument_name(argument: Parameter) -> str:
    name = (argument.metavar or (argument.name or "").upper()).strip("[].") + ("..." if argument.nargs == -1 else "")
    return name if argument.required else f"[{name}]"


def command_for(app: App | Command, name: str, args: Sequence[str] | None = None) -> Command:
    """Convert a Typer app to a command. An app with a single command becomes that command."""
    if isinstance(app, Command):
        return app
    if len(app.registered_commands) == 1 and not app.registered_groups and not app.registered_callback:
        return _leaf(app.registered_commands[0], app.client_flags, args)
    return _group(TyperInfo(app, name=name), client=False)


def _from_module(module: str, name: str, args: Sequence[str] | None = None) -> Command:
    loaded = command_for(importlib.import_module(module).app, name, args)
    return loaded.loaders[name](args) if isinstance(loaded, Group) and name in loaded.loaders else loaded


def load_on_use(
    group: Group, package: str, commands: Mapping[str, Mapping[str, tuple[str, str]]], aliases: Mapping[str, str]
) -> None:
    """Give a group commands whose modules are imported only when they are called.

    `commands` has, under each heading, every command's module in `package` and its summary.
    """
    group.sections = {heading: {name: text for name, (_, text) in each.items()} for heading, each in commands.items()}
    modules = {name: f"{package}.{module}" for each in commands.values() for name, (module, _) in each.items()}
    loaders = {name: partial(_from_module, module, name) for name, module in modules.items()}
    group.loaders = loaders | {alias: loaders[name] for alias, name in aliases.items()}


def _leaf(info: CommandInfo, client: bool, args: Sequence[str] | None = None) -> Command:
    """Convert one command. Of a hundred flags it gets those that were typed, and all for help or an unknown one."""
    with_flags = getattr(info.callback, "with_flags", None)
    if not with_flags:
        return _converted(info, client)
    info = copy.copy(info)
    if args is not None:
        typed = {each.partition("=")[0] for each in args if each.startswith("-")}
        info.callback = with_flags(typed)
        command = _converted(info, client)
        if typed <= {name for each in command.params for name in (*each.opts, *each.secondary_opts)}:
            return command
    info.callback = with_flags()
    return _converted(info, client)


def _converted(info: CommandInfo, client: bool) -> Command:
    info.cls = Leaf if info.cls is TyperCommand else info.cls
    command = get_command_from_info(info, pretty_exceptions_short=False, rich_markup_mode=None)
    if client or isinstance(command, ClientCommand):
        taken = {name for parameter in command.params for name in parameter.opts}
        command.params += [option for option in client_options() if option.opts[0] not in taken]
    return command


def _group(info: TyperInfo, client: bool, args: Sequence[str] | None = None) -> Command:
    app = info.typer_instance
    assert isinstance(app, App)
    bare = copy.copy(info)
    bare.cls, bare.typer_instance = Group, copy.copy(app)
    bare.typer_instance.registered_commands, bare.typer_instance.registered_groups = [], []
    group = get_group_from_info(bare, pretty_exceptions_short=False, suggest_commands=False, rich_markup_mode=None)
    assert isinstance(group, Group)
    group.no_args_is_help = not group.invoke_without_command
    group.lists_by_default, group.lacking = app.lists_by_default, app.lacking
    group.loaders = dict(_loaders(app, client))
    return group


def _loaders(app: App, client: bool) -> Iterator[tuple[str, Loader]]:
    client = client or app.client_flags
    for command in app.registered_commands:
        assert command.callback
        yield command.name or get_command_name(command.callback.__name__), partial(_leaf, command, client)
    for group in app.registered_groups:
        assert isinstance(group.typer_instance, App)
        if name := solve_typer_info_defaults(group).name:
            yield name, partial(_group, group, client)
        else:
            yield from _loaders(group.typer_instance, client)


def client_options() -> list[TyperOption]:
    """OpenClaw's hidden flags for reaching a gateway. They do nothing here, where the store is the only channel."""
    return [
        TyperOption(
            param_decls=[f"client_{flag[2:].replace('-', '_')}", flag],
            is_flag=not takes_value or None,
            callback=_refuse_other_host if flag == "--url" else None,
            hidden=True,
            expose_value=False,
        )
        for flag, takes_value in _CLIENT_FLAGS.items()
    ]


def _refuse_other_host(_context: object, _option: object, url: str | None) -> None:
    if not url:
        return
    from urllib.parse import urlsplit

    try:
        host = urlsplit(url if "://" in url else f"//{url}").hostname
    except ValueError:
        host = None
    if host not in ("localhost", "127.0.0.1", "::1"):
        raise UserError(
            f"--url names {host or 'no host'}, but openclaw works only on this machine's store.",
            "Leave out --url, or run the command on that host, for instance through ssh.",
        )


def usage_error(error: typer.TyperException) -> UserError:
    where = getattr(error, "ctx", None)
    cause = error.format_message()
    if isinstance(error, exceptions.NoSuchOption) and where:
        shown = [each for each in where.command.get_params(where) if not getattr(each, "hidden", False)]
        names = [name for each in shown for name in (*each.opts, *each.secondary_opts) if name.startswith("--")]
        near = did_you_mean(error.option_name.lstrip("-"), [name[2:] for name in names]).replace("mean ", "mean --")
        cause = f"{error.message}. {near}".rstrip()
    see = f"See: {where.command_path if where else 'openclaw'} --help"
    if cause.startswith("Got unexpected extra argument"):
        return UserError(cause, f'Put quotes around a value that has spaces or *, as in "0 9 * * *".\n{see}')
    return UserError(cause, see)
