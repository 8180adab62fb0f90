"""What the command groups share: their settings, examples and common options."""

from collections.abc import Mapping
from typing import Annotated

import typer

DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
AgentOption = Annotated[str | None, typer.Option("--agent", metavar="ID", help="The agent, if not the default one.")]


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
