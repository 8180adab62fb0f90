"""`cron enable`, `cron disable` and `cron rm`."""

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import PipedJsonFlag, print_json, say
from openclaw_cli.cli.support.words import JobArgument, named, say_saved, warn_if_managed, warn_of
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.views import job_json
from openclaw_cli.host.clock import now_ms

app = make_app("Turn jobs on and off.", client_flags=True)


@app.command(epilog=example("openclaw cron enable backup"))
def enable(reference: JobArgument, json: PipedJsonFlag = False) -> None:
    """Let a job run again, from its next slot on."""
    _switch(reference, True, json)
    context.warn_if_no_gateway("this job will not run yet")


@app.command(epilog=example("openclaw cron disable backup"))
def disable(reference: JobArgument, json: PipedJsonFlag = False) -> None:
    """Keep a job and its history, but stop its schedule. A run that has started goes on."""
    _switch(reference, False, json)


def _switch(reference: str, enabled: bool, json: bool) -> None:
    now = now_ms()
    saved = edit.change(context.store(), context.settings(), reference, JobPatch(enabled=enabled), now)
    stored = saved.new
    if json:
        print_json(job_json(stored.job, stored.state))
    else:
        say_saved("Enabled" if enabled else "Disabled", stored, now)
    warn_of(saved.warnings)
    warn_if_managed(stored.job)


@app.command(epilog=example("openclaw cron rm backup"))
def rm(reference: JobArgument, json: PipedJsonFlag = False) -> None:
    """Remove a job. Its history stays readable for a time, and a run that has started goes on."""
    job, going = edit.remove_named(context.store(), context.settings(), reference, now_ms())
    if json:
        print_json({"ok": True, "removed": True})
    else:
        say(f"Removed {named(job) if job else reference}.")
    warn_of([f"A run of it is still going. To end it: openclaw tasks cancel {short_id(task.id)}" for task in going])
    for each in context.read(lambda tx: jobs.followers(tx, job.id)) if job else ():
        mend = f"openclaw cron edit {short_id(each.job.id)} --after JOB"
        warn_of([f"{named(each.job)} followed it, and now nothing starts it. Mend that with: {mend}"])
