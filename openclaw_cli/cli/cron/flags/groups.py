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


class Flags:
    """Each annotation is a flag of that name. Each has a --clear-NAME too, unless it is in `not_cleared`."""

    panel: ClassVar[str | None]
    not_cleared: ClassVar[tuple[str, ...]]


class Given(msgspec.Struct, frozen=True):
    """The flags that were typed."""

    values: dict[str, Any]
    cleared: frozenset[str]


def option(help: str, metavar: str | None = None, *names: str, case_sensitive: bool = True) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, case_sensitive=case_sensitive)


def _parameters(group: type[Flags], clearing: bool) -> Iterator[inspect.Parameter]:
    for name, annotation in group.__annotations__.items():
        declared = annotation.__metadata__[0]
        declared.rich_help_panel = group.panel
        if declared.default is ...:
            declared.default = flag(name)  # named, so that a switch gets no --no- twin
        yield inspect.Parameter(name, _KEYWORD, default=None, annotation=annotation)
        if clearing and name not in group.not_cleared:
            clear = typer.Option(flag(f"clear_{name}"), help=f"Unset {flag(name)}.", rich_help_panel="Clearing")
            yield inspect.Parameter(f"clear_{name}", _KEYWORD, default=None, annotation=Annotated[bool | None, clear])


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
        flags = [parameter for group in groups for parameter in _parameters(group, clearing)]

        def with_only(typed: Collection[str]) -> Callable[..., None]:
            return _taking(command, [each for each in flags if any(name in typed for name in _names(each))])

        whole = _taking(command, flags)
        whole.__dict__["with_only"] = with_only  # see `_narrowed` in cli/support/groups.py
        return whole

    return decorate


def _names(parameter: inspect.Parameter) -> list[str]:
    declared = parameter.annotation.__metadata__[0]
    return [name.strip() for each in (declared.default, *declared.param_decls) for name in each.split("/")]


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
