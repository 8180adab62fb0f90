"""`cron next`."""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, print_json, say, warn
from openclaw_cli.cli.support.words import pause_words, with_names
from openclaw_cli.core.durations import relative
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.jobs import NO_END, CronSchedule, EventSchedule, RruleSchedule, Schedule
from openclaw_cli.core.memory import describe_pacing
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.times import clock_time, iso_utc, parse_instant, to_local
from openclaw_cli.core.zones import stored_name
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.trigger_words import trigger_words
from openclaw_cli.features.cron.upcoming import slots_after, slots_of
from openclaw_cli.host.clock import now_ms

app = make_app("The coming times of a job or a schedule.", client_flags=True)


@app.command(
    "next",
    epilog=example('openclaw cron next "0 9 * * 1-5" --tz Europe/Paris', "openclaw cron next backup --count 10"),
)
def next_times(
    subject: Annotated[str, typer.Argument(metavar="JOB", help="A job, or a schedule as cron add takes it.")],
    tz: Annotated[str | None, typer.Option(metavar="ZONE", help="A schedule's zone, and the one shown.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="WHEN", help="Count from then, not now.")] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="How many times.")] = 5,
    json: JsonFlag = False,
) -> None:
    """The coming times of a job or a schedule. A bare schedule has no stagger."""
    now = now_ms()
    context.learn_zone()
    tz = None if tz is None else stored_name(tz)
    after = now if start is None else parse_instant(start, tz, now)
    found = _job_or_schedule(subject, tz, after)
    if isinstance(found, Stored):
        schedule = found.job.schedule
        on_course = start is None and found.job.enabled and found.state.runs_from_ms != NO_END
        times = slots_of(found, now, count) if on_course else slots_after(schedule, after, count, found.job.id)
        if not found.job.enabled:
            warn("This job is disabled. These would be its times.")
        elif paused := pause_words(found.state, now):
            warn(f"This job is paused {paused}.")
    else:
        schedule, times = found, slots_after(found, after, count)
    stored_as = schedule
    schedule = with_names(stored_as)
    if json:
        print_json({"next": list(map(iso_utc, times)), "description": schedules.describe(schedule)})
        return
    say(Styled(schedules.describe(schedule), "bold"))
    say_times(times, tz or zone_of(schedule), now)
    if times and isinstance(found, Stored) and found.job.pacing:
        chosen = "An earlier run chose the first time. " if start is None and found.state.paced_from_ms else ""
        say(f"{chosen}Each run may move the next one: {describe_pacing(found.job.pacing)}.")
    if isinstance(stored_as, EventSchedule):
        say(f"It has no times. {context.read(lambda tx: trigger_words(tx, stored_as))}")
    elif not times:
        say("It has no time left.")


def zone_of(schedule: Schedule) -> str | None:
    return schedule.tz if isinstance(schedule, CronSchedule | RruleSchedule) else None


def say_times(times: list[int], tz: str | None, now: int) -> None:
    for time in times:
        say([Styled(f"  {clock_time(time, tz)} {to_local(time, tz):%Z}  "), Styled(relative(time, now), "dim")])


def _job_or_schedule(subject: str, tz: str | None, after: int) -> Stored | Schedule:
    """Read the argument as a schedule, or else as a job.

    A schedule wins unless the text is a job's name or a long id, since `1d` is also the start of many ids.
    """
    with context.store().read() as tx:
        try:
            schedule = schedules.parse_schedule(subject, tz, after)
        except UserError:
            if jobs.exists(tx, subject):
                return jobs.find(tx, subject)
            if any(character.isdigit() or character in "*@=" for character in subject):
                raise
            advice = did_you_mean(subject, jobs.names(tx)) or 'Give a name from cron list, or such as "0 9 * * *".'
            raise UserError(f"{subject!r} is neither a job nor a schedule.", advice) from None
        may_be_a_job = jobs.exists(tx, subject) and (len(subject) >= 8 or subject in jobs.names(tx))
        return jobs.find(tx, subject) if may_be_a_job else schedule
