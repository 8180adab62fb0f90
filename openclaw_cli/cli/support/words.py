"""How commands name jobs, tasks, times and amounts."""

import re
from collections.abc import Iterable
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import Styled, say, warn
from openclaw_cli.core.durations import relative
from openclaw_cli.core.jobs import AfterSchedule, Job, JobState, Schedule
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.cron.tables.jobs import Stored

JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="A name, an id or the start of one.")]


def title(job: Job) -> str:
    return one_line(job.display_name or job.name)


def named(job: Job) -> str:
    return f"{one_line(job.name)} ({short_id(job.id)})"


def moment(instant: int, now: int, tz: str | None = None) -> str:
    from openclaw_cli.core.times import clock_time, to_local

    return f"{clock_time(instant, tz)} {to_local(instant, tz):%Z} ({relative(instant, now)})"


def cause_first(error: str) -> str:
    """Shorten a command's error for a list: what the command said comes first, and its exit code last."""
    line = one_line(error, 400)
    found = re.search(r"The command exited with code (\d+)(?:: (.*)|\.)", line)
    if not found:
        return one_line(line)
    return one_line(f"{found[2]} (exit {found[1]})" if found[2] else f"exit {found[1]}")


def warn_of_run(warnings: Iterable[RunWarning]) -> None:
    """Print a run's warnings on stderr, so that the result on stdout stays as it is."""
    warn_of(each.message for each in warnings)


def warn_of(warnings: Iterable[str], heading: str = "Warning:", style: str = "yellow") -> None:
    for warning in warnings:
        warn([Styled(heading, style), Styled(f" {warning}")], hang=2)


def warn_if_managed(job: Job) -> None:
    if job.managed_by:
        warn_of([f"This job comes from {job.managed_by}. The next cron apply of that file undoes this change."])


def with_names(schedule: Schedule) -> Schedule:
    """Replace the id of a followed job with its name. The result is for display only."""
    if not isinstance(schedule, AfterSchedule):
        return schedule
    from openclaw_cli.features.cron.chains import leader_name

    return schedule.with_jobs(context.read(leader_name, each) for each in schedule.job_ids)


def pause_words(state: JobState, now: int) -> str | None:
    if not (state.pause and state.is_paused(now)):
        return None
    return "until cron resume" if state.pause.until_ms is None else f"until {moment(state.pause.until_ms, now)}"


def when_it_runs(job: Job) -> str:
    from openclaw_cli.core.schedule.schedules import describe

    words = describe(with_names(job.schedule))
    return f"{words}, on working days in {job.workdays}" if job.workdays else words


def say_saved(verb: str, stored: Stored, now: int) -> None:
    job, due = stored.job, stored.next_run
    say([Styled(verb, "green"), Styled(f" {named(job)}: {when_it_runs(job)}")])
    if job.enabled and (paused := pause_words(stored.state, now)):
        say(f"It is paused {paused}.")
    if due is not None:
        say(f"Next run: {moment(due, now, job.tz)}")
    elif not job.enabled:
        say(f"It will not run until: openclaw cron enable {short_id(job.id)}")
