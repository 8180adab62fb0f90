"""What the command groups share: their settings, examples and common options."""

from collections.abc import Mapping
from typing import Annotated

import typer

from openclaw_cli.core.errors import UserError

DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
AgentOption = Annotated[str | None, typer.Option("--agent", metavar="ID", help="The agent, if not the default one.")]
# The rows that a table shows unless --limit says otherwise.
PAGE = 50
LimitOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=10**9, help=f"How many: else {PAGE}, or all in JSON.")
]


class App(typer.Typer):
    # Its commands, those of its subgroups too, take the flags with which OpenClaw addresses a gateway.
    client_flags = False
    lists_by_default = False
    lacking: Mapping[str, str] = {}


def make_app(
    help: str,
    *,
    epilog: str | None = None,
    client_flags: bool = False,
    lists_by_default: bool = False,
    lacking: Mapping[str, str] | None = None,
) -> App:
    """Make a group of commands. For `lists_by_default` and `lacking`, see `groups.Group`."""
    app = App(help=help, epilog=epilog)
    app.client_flags, app.lists_by_default, app.lacking = client_flags, lists_by_default, lacking or {}
    return app


def example(*lines: str) -> str:
    """An epilog. Its lines are printed as they are, so each should fit in 78 columns."""
    return "\n  ".join(["Examples:" if len(lines) > 1 else "Example:", *lines])


def flag(name: str) -> str:
    """The flag that sets a parameter or a job's option of this name."""
    return "--" + name.replace("_", "-").replace(".", "-")


def conflict(first: str, second: str) -> UserError:
    return UserError(f"{first} and {second} cannot be used together.", "Keep one of them.")
