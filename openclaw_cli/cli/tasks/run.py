"""`tasks run`."""

import os
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import warn
from openclaw_cli.config.secrets import in_commands
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import Command
from openclaw_cli.core.masking import hide
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron.job_text import payload_text

app = make_app("Run a command as a task.")


@app.command(
    epilog=example("openclaw tasks run --name build -- make all"), context_settings={"allow_interspersed_args": False}
)
def run(
    argv: Annotated[list[str], typer.Argument(metavar="COMMAND", help="A program and its arguments.")],
    name: Annotated[str, typer.Option(metavar="TEXT", help="Its name in the ledger.", show_default=False)] = "",
    keep_background: Annotated[bool, typer.Option("--keep-background", help="What it leaves running goes on.")] = False,
) -> None:
    """Run a command in the foreground and enter it in the ledger.

    Its input, output and exit code are passed on.
    """
    from openclaw_cli.gateway.foreground import run_command

    settings = context.settings()
    payload = Command(tuple(argv), cwd=os.getcwd(), keep_background=keep_background or None)
    hide(in_commands(payload))
    label = one_line(name.strip() or payload_text(payload), 100)
    spec = RunSpec(new_id(), label, "user", settings.default_agent_id, payload, hook_chain=context.hook_chain())
    outcome = run_command(settings, spec, argv)
    for warning in outcome.warnings:
        warn(warning.message)
    if outcome.reason == "setup":
        warn(outcome.error or "")
    elif outcome.status == "cancelled":
        warn("The task was cancelled.")
    raise typer.Exit(outcome.exit_code or int(outcome.status != "succeeded"))
