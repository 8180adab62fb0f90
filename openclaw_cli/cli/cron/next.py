"""`cron next`."""

from typing import Annotated

import typer
from msgspec.structs import replace

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, print_json, say, warn
from openclaw_cli.cli.support.words import pause_words, when_it_runs
from openclaw_cli.core import workdays as working_days
from openclaw_cli.core.durations import relative
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.jobs import NO_END, EventSchedule, Job, Reminder, Schedule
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
    workdays: Annotated[str | None, typer.Option(metavar="COUNTRY", help="Leave out its days off.")] = None,
    json: JsonFlag = False,
) -> None:
    """The coming times of a job or a schedule. A bare schedule has no stagger."""
    now = now_ms()
    context.learn_zone()
    tz = None if tz is None else stored_name(tz)
    after = now if start is None else parse_instant(start, tz, now)
    found = _job_or_schedule(subject, tz, after)
    job = _as_job(found, workdays, now)
    if isinstance(found, Stored) and start is None and job.enabled and found.state.runs_from_ms != NO_END:
        times = slots_of(Stored(job, found.state), now, count)
    else:
        times = slots_after(job, after, count)
    if isinstance(found, Stored):
        _warn_if_stopped(found, now)
    _warn_of_unknown_years(job, times)
    if json:
        print_json({"next": list(map(iso_utc, times)), "description": when_it_runs(job)})
        return
    say(Styled(when_it_runs(job), "bold"))
    say_times(job, times, tz or job.tz, now)
    if times and isinstance(found, Stored) and found.job.pacing:
        chosen = "An earlier run chose the first time. " if start is None and found.state.paced_from_ms else ""
        say(f"{chosen}Each run may move the next one: {describe_pacing(found.job.pacing)}.")
    if isinstance(job.schedule, EventSchedule):
        say(f"It has no times. {context.read(trigger_words, job.schedule)}")
    elif not times:
        say("It has no time left.")


def _as_job(found: Stored | Schedule, country: str | None, now: int) -> Job:
    """The stored job, or one with only this schedule. With `country`, it has those working days."""
    job = (
        found.job if isinstance(found, Stored) else Job("", "", True, now, now, found, "isolated", "now", Reminder(""))
    )
    if country is not None:
        job = replace(job, workdays=working_days.country_code(country))
        working_days.check_job(job)
    return job


def _warn_if_stopped(stored: Stored, now: int) -> None:
    if not stored.job.enabled:
        warn("This job is disabled. These would be its times.")
    elif paused := pause_words(stored.state, now):
        warn(f"This job is paused {paused}.")


def _warn_of_unknown_years(job: Job, times: list[int]) -> None:
    for year in dict.fromkeys(working_days.day_of(job, time).year for time in times if job.workdays):
        if job.workdays and not working_days.is_known(job.workdays, year):
            warn(working_days.unknown_year(job.workdays, year))


def say_times(job: Job, times: list[int], tz: str | None, now: int) -> None:
    for time in times:
        is_made_up = job.workdays and working_days.is_made_up(job.workdays, working_days.day_of(job, time))
        remark = relative(time, now) + (", a make-up working day" if is_made_up else "")
        say([Styled(f"  {clock_time(time, tz)} {to_local(time, tz):%Z}  "), Styled(remark, "dim")])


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
