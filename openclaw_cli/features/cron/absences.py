"""Tell the owner, once, of an absence of the gateway that cost jobs a day's work."""

from collections import defaultdict
from itertools import takewhile

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.phrases import Words, lines, say, sentences
from openclaw_cli.core.remedies import AskWhy, ListJobs
from openclaw_cli.core.runs import MissCause
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import minute_time
from openclaw_cli.features.cron import skips
from openclaw_cli.features.cron.slots import Stretch
from openclaw_cli.features.cron.tables import history, jobs, missed_runs
from openclaw_cli.features.cron.tables.missed_runs import MissedRuns
from openclaw_cli.outbox import notices
from openclaw_cli.outbox.routes import FirstOf, usual_candidates
from openclaw_cli.store.database import Tx

_SHORTEST_DAY_MS = 23 * HOUR  # when the clocks go forward
_MOST_NAMED = 30
_MOST_ABSENCES = 50

_Loss = tuple[Job, MissedRuns]


def note(tx: Tx, job: Job, missed: Stretch, cause: MissCause | None, now: int, *, made_up: bool) -> None:
    """Keep the missed slots for `tell`, if they are a day's work, or complete one with those missed just before.

    The history has them already.
    """
    if missed.slots < _slots_in_a_day(job, missed):
        unbroken = _missed_since_last_run(tx, job, missed)
        in_a_day = _slots_in_a_day(job, unbroken)
        if unbroken.slots // in_a_day == (unbroken.slots - missed.slots) // in_a_day:
            return
        missed = unbroken
    missed_runs.save(tx, MissedRuns(job.id, missed.slots, missed.first, missed.last, cause, made_up, now))


def _missed_since_last_run(tx: Tx, job: Job, latest: Stretch) -> Stretch:
    entries = list(takewhile(lambda each: each.reason == "missed", history.entries(tx, job.id, _MOST_ABSENCES)))
    slots = sum(each.slots or 0 for each in entries)
    return Stretch(slots, entries[-1].run_at_ms or latest.first, latest.last) if slots > latest.slots else latest


def _slots_in_a_day(job: Job, missed: Stretch) -> int:
    """How many slots are a day's work: one of a nightly job's, but not a night of an hourly's."""
    span = _SHORTEST_DAY_MS - 1
    days = ((missed.first, missed.first + span), (missed.last - span, missed.last))
    return max(1, *(schedules.slots_between(job.schedule, *day, job.id, 1)[0] for day in days))


def tell(tx: Tx, settings: Settings, now: int) -> None:
    """Send one notice for all that `note` has kept. With no default target, each chat hears of its own jobs."""
    untold = missed_runs.untold(tx)
    if not untold:
        return
    missed_runs.forget_told(tx, now - missed_runs.SHOWN_MS)
    missed_runs.mark_told(tx)
    tx.wake("health")
    by_chat: dict[Target | None, list[_Loss]] = defaultdict(list)
    for missed in untold:
        stored = jobs.get(tx, missed.job_id)
        if stored and stored.job.failure_alert is not False:
            by_chat[_own_chat(tx, settings, stored.job)].append((stored.job, missed))
    for chat, losses in by_chat.items():
        first = losses[0][0]
        subject = Subject(first.id, first.name) if chat or len(losses) == 1 else Subject()
        subject = replace(subject, is_urgent=any(job.urgent for job, _ in losses))
        route = FirstOf(settings, usual_candidates(tx, settings, first if subject.job_id else None))
        notices.tell(tx, _notice(settings, subject, losses), now, route)


def _own_chat(tx: Tx, settings: Settings, job: Job) -> Target | None:
    if settings.config.channels.default_target:
        return None
    return FirstOf(settings, usual_candidates(tx, settings, job)).choose()[0]


def _notice(settings: Settings, subject: Subject, losses: list[_Loss]) -> Notice:
    first, count = losses[0][0], len(losses)
    said = [skips.explain("missed", cause) for cause in dict.fromkeys(missed.cause for _, missed in losses)]
    said += [describe(settings, job, missed) for job, missed in losses[:_MOST_NAMED]]
    if count == 1:
        name = one_line(first.name, 60)
        return Notice(
            "runs_missed", subject, say("Missed runs: {name}", name=name), lines(*said), AskWhy(first.id, first.name)
        )
    said[0] = sentences(say("{count:,} jobs missed runs.", count=count), said[0])  # not every chat shows a title
    return Notice("runs_missed", subject, say("{count:,} jobs missed runs", count=count), lines(*said), ListJobs())


def describe(settings: Settings, job: Job, missed: MissedRuns) -> Words:
    """Say what one job missed, with the times in its zone."""
    name, count = one_line(job.name, 60), missed.slots
    first, last = (minute_time(each, settings.zone_for(job.tz)) for each in (missed.first, missed.last))
    lost = (
        say("{name} missed its run of {first}.", name=name, first=first)
        if count == 1
        else say("{name} missed {count:,} runs, {first} to {last}.", name=name, count=count, first=first, last=last)
    )
    return say("{lost} It was started to catch up.", lost=lost) if missed.made_up else lost
