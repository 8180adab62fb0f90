"""What `cron add` and `cron edit` both print."""

from collections.abc import Iterator

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import Styled, print_json, say
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.times import iso_utc
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.views import delivery_preview, job_json

_PREVIEWED_TIMES = 5


def remarks(job: Job, patch: JobPatch) -> Iterator[str]:
    """Warnings about options that are valid, but may not be what was meant."""
    if job.delivery and job.delivery.mode == "none" and (patch.channel or patch.to or patch.remind):
        there = " there" if patch.channel or patch.to else ""
        yield f"Delivery is off for this job, so its result is not sent{there}. Turn it on with --announce."


def preview(stored: Stored, now: int, as_json: bool) -> None:
    from openclaw_cli.cli.cron.next import say_times
    from openclaw_cli.cli.cron.show import say_job
    from openclaw_cli.features.cron.upcoming import slots_after

    job = stored.job
    times = slots_after(job, now, _PREVIEWED_TIMES)
    if as_json:
        added = {"deliveryPreview": delivery_preview(context.settings(), job), "next": list(map(iso_utc, times))}
        print_json(job_json(job, stored.state) | added | {"dryRun": True})
        return
    say_job(stored, None, now)
    if times:
        say(Styled("coming:", "dim"))
        say_times(job, times, job.tz, now)
    say("This was a dry run: nothing was stored.")
