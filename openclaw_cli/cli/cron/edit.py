"""`cron edit`."""

from typing import Annotated

import typer
from msgspec.structs import replace

from openclaw_cli.cli.cron.flags.groups import Given, spread
from openclaw_cli.cli.cron.flags.job import JOB_FLAGS, JobCommand
from openclaw_cli.cli.cron.flags.patch import job_patch, naming_flags
from openclaw_cli.cli.cron.saving import preview, remarks
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import DryRunFlag, conflict, example, make_app
from openclaw_cli.cli.support.output import PipedJsonFlag, print_json
from openclaw_cli.cli.support.words import JobArgument, say_saved, warn_if_managed, warn_of
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron.edit import change
from openclaw_cli.features.cron.views import job_json
from openclaw_cli.host.clock import now_ms

app = make_app("Change a job's options.", client_flags=True)

_EXAMPLES = example(
    'openclaw cron edit brief --cron "30 7 * * *" --to telegram:123456789',
    "openclaw cron edit brief --clear-model --retries 2",
)


@app.command(cls=JobCommand, epilog=_EXAMPLES)
@spread(*JOB_FLAGS, clearing=True)
def edit(
    reference: JobArgument,
    *,
    given: Given,
    enable: Annotated[bool, typer.Option("--enable", help="Enable the job too.")] = False,
    disable: Annotated[bool, typer.Option("--disable", help="Disable it.")] = False,
    clear_pacing: Annotated[
        bool, typer.Option("--clear-pacing", help="Unset both pacing bounds.", rich_help_panel="Clearing")
    ] = False,
    dry_run: DryRunFlag = False,
    json: PipedJsonFlag = False,
) -> None:
    """Change a job. What is not named stays as it is; a repeatable option replaces the whole list."""
    now = now_ms()
    if enable and disable:
        raise conflict("--enable", "--disable")
    if clear_pacing:
        if given.values.keys() & {"pacing_min", "pacing_max"}:
            raise conflict("--clear-pacing", "a pacing bound")
        given = replace(given, cleared=given.cleared | {"pacing"})
    if not (enable or disable or given.values or given.cleared):
        raise UserError("There is nothing to change.", "Add an option, such as --every 2h. See: openclaw cron edit -h")
    patch = replace(job_patch(given, reference), enabled=enable if enable or disable else None)
    with naming_flags(given):
        saved = change(context.store(), context.settings(), reference, patch, now, dry_run=dry_run)
    job = saved.new.job
    if dry_run:
        preview(saved.new, now, json)
    elif json:
        print_json(job_json(job, saved.new.state))
    else:
        say_saved("Updated", saved.new, now)
    warn_of([*saved.warnings, *remarks(job, patch)])
    warn_if_managed(job)
