"""Groups of flags that are declared once, as classes, and taken by several commands."""

import inspect
from collections.abc import Callable, Collection, Iterator
from typing import Annotated, Any, ClassVar

import msgspec
import typer

from openclaw_cli.cli.support.options import conflict, flag
from openclaw_cli.core.errors import UserError

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_MAY_BE_EMPTY = ("fallbacks", "tools", "command_input", "description")


class Flag:
    """One flag. It becomes a Typer option only if it is typed or help is asked for, since a job has a hundred."""

    def __init__(self, kind: Any, help: str, metavar: str | None = None, *names: str, case_sensitive: bool = True):
        self.kind = kind
        self.help = help
        self.metavar = metavar
        self.names = names  # by default, one that follows from the attribute's
        self.case_sensitive = case_sensitive


class Flags:
    """Each `Flag` attribute is a flag of that name. Each has a --clear-NAME too, unless it is in `not_cleared`."""

    panel: ClassVar[str | None]
    not_cleared: ClassVar[tuple[str, ...]]

    @classmethod
    def declared(cls) -> dict[str, Flag]:
        return {name: each for name, each in vars(cls).items() if isinstance(each, Flag)}


class Given(msgspec.Struct, frozen=True):
    """The flags that were typed."""

    values: dict[str, Any]
    cleared: frozenset[str]


def _each_flag(groups: tuple[type[Flags], ...], clearing: bool) -> Iterator[tuple[str, Flag, str | None]]:
    """Each flag of the groups, with its name and its heading in the help."""
    for group in groups:
        for name, declared in group.declared().items():
            yield name, declared, group.panel
            if clearing and name not in group.not_cleared:
                yield f"clear_{name}", Flag(bool, f"Unset {flag(name)}."), "Clearing"


def _spellings(name: str, declared: Flag) -> tuple[str, ...]:
    """The flag's names for Typer. It is always given one, so that a switch gets no --no- twin."""
    return declared.names or (flag(name),)


def _is_typed(name: str, declared: Flag, typed: Collection[str]) -> bool:
    return any(side in typed for each in _spellings(name, declared) for side in each.split("/"))


def _parameter(name: str, declared: Flag, panel: str | None) -> inspect.Parameter:
    option = typer.Option(
        *_spellings(name, declared),
        help=declared.help,
        metavar=declared.metavar,
        case_sensitive=declared.case_sensitive,
        rich_help_panel=panel,
    )
    return inspect.Parameter(name, _KEYWORD, default=None, annotation=Annotated[declared.kind | None, option])


def _given(typed: dict[str, Any]) -> Given:
    cleared = frozenset(name.removeprefix("clear_") for name in typed if name.startswith("clear_"))
    for name, value in typed.items():
        if name in cleared:
            raise conflict(flag(name), flag(f"clear_{name}"))
        if value == "" and name not in _MAY_BE_EMPTY:  # an unset shell variable must not pass for a choice
            raise UserError(f"{flag(name)} is empty.", "Give it a value, or leave it out.")
    return Given({name: value for name, value in typed.items() if not name.startswith("clear_")}, cleared)


def spread(*groups: type[Flags], clearing: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the groups' flags in the place of its parameter `given`, which receives them."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def with_flags(typed: Collection[str] | None = None) -> Callable[..., None]:
            """The command with the flags that were typed, or else with all."""
            flags = [
                _parameter(name, declared, panel)
                for name, declared, panel in _each_flag(groups, clearing)
                if typed is None or _is_typed(name, declared, typed)
            ]
            return _taking(command, flags)

        command.__dict__["with_flags"] = with_flags  # see `_leaf` in cli/support/groups.py
        return command

    return decorate


def _taking(command: Callable[..., None], flags: list[inspect.Parameter]) -> Callable[..., None]:
    own = inspect.signature(command).parameters
    parameters = [each for name in own for each in (flags if name == "given" else [own[name]])]

    def gather(**values: Any) -> None:
        of_groups = {each.name: values.pop(each.name) for each in flags}
        typed = {name: value for name, value in of_groups.items() if value is not None}
        command(given=_given(typed), **values)

    parameters.sort(key=lambda parameter: parameter.name.startswith("clear_"))
    gather.__dict__["__signature__"] = inspect.Signature(parameters)
    gather.__name__, gather.__doc__ = command.__name__, command.__doc__
    return gather
