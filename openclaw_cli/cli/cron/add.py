"""`cron add`."""

from typing import Annotated

import typer
from msgspec.structs import replace

from openclaw_cli.cli.cron.flags.groups import Given, spread
from openclaw_cli.cli.cron.flags.job import JOB_FLAGS, JobCommand
from openclaw_cli.cli.cron.flags.patch import job_patch, naming_flags
from openclaw_cli.cli.cron.saving import preview, remarks
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import PipedJsonFlag, print_json, warn
from openclaw_cli.cli.support.words import say_saved, warn_of
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import SCHEDULES, JobPatch
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.job_build import has_payload, is_alarm
from openclaw_cli.features.cron.views import delivery_preview, job_json
from openclaw_cli.host.clock import now_ms

app = make_app("Schedule a job.", client_flags=True)

_EXAMPLES = example(
    'openclaw cron add "0 9 * * 1-5" "Plan my day." --tz Europe/Paris',
    'openclaw cron add "every 15m" --command "df -h /" --name disk',
    'openclaw cron add "every 1h" --source https://example.com/news --on-change',
    'openclaw cron add 17:30 --remind "Take the bread out."',
)
_IS_AN_ALARM = (
    "With nothing to run, this is an alarm: it wakes the main session at each time.\n"
    "To make it do work, give it a prompt or a command:\n"
    '  openclaw cron edit {job} --message "TEXT"\n'
    '  openclaw cron edit {job} --command "CMD"'
)


@app.command(cls=JobCommand, epilog=_EXAMPLES)
@spread(*JOB_FLAGS, clearing=False)
def add(
    first: Annotated[
        str | None,
        typer.Argument(
            metavar="SCHEDULE",
            help="Cron fields, 'every 1h', an RRULE, a time or a duration. With a schedule option, the job's name.",
        ),
    ] = None,
    prompt: Annotated[str | None, typer.Argument(metavar="MESSAGE", help="A prompt for the agent.")] = None,
    *,
    given: Given,
    declaration_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="Replace the job with this key, if there is one.")
    ] = None,
    disabled: Annotated[bool, typer.Option("--disabled", help="Store it, but do not schedule it.")] = False,
    dry_run: DryRunFlag = False,
    json: PipedJsonFlag = False,
) -> None:
    """Schedule a prompt, a command, a flow, a reminder or a system event. With none, the job is an alarm."""
    now = now_ms()
    patch = replace(job_patch(given), declaration_key=declaration_key, enabled=not disabled)
    patch = _with_arguments(patch, first, prompt)
    with naming_flags(given):
        settings = context.settings()  # first, or the store would have the config read once more for its secrets
        saved = edit.add(context.store(), settings, patch, now, dry_run=dry_run)
    job = saved.new.job
    if dry_run:
        preview(saved.new, now, json)
    else:
        report_added(saved, now, json)
    if is_alarm(patch):
        warn(_IS_AN_ALARM.format(job="JOB" if dry_run else short_id(job.id)))
    warn_of([*saved.warnings, *remarks(job, patch)])
    if job.enabled and not dry_run:
        context.warn_if_no_gateway("this job will not run yet")


def _with_arguments(patch: JobPatch, first: str | None, prompt: str | None) -> JobPatch:
    if prompt is not None:
        if has_payload(patch):
            raise UserError("The job has two payloads: a message, and an option.", "Keep one. Quote text with spaces.")
        patch = replace(patch, message=prompt)
    if first is None or all(getattr(patch, kind) is None for kind in SCHEDULES):
        return replace(patch, schedule=first)
    if patch.name not in (None, first):
        raise UserError(
            f"With a schedule option, {one_line(first, 40)!r} would be the job's name, but --name gives another.",
            'Give one schedule and one name. For a prompt, use --message "TEXT".',
        )
    return replace(patch, name=first)


def report_added(saved: edit.Saved, now: int, as_json: bool) -> None:
    stored = saved.new
    if not as_json:
        say_saved("Added" if not saved.old else "Updated" if saved.changed else "Unchanged", stored, now)
        return
    shown = job_json(stored.job, stored.state)
    if stored.job.declaration_key:
        shown = {"created": not saved.old, **({"updated": saved.changed} if saved.old else {}), "job": shown}
    print_json(shown | {"deliveryPreview": delivery_preview(context.settings(), stored.job)})
