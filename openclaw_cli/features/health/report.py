"""What each job did over the last days."""

from bisect import bisect_left
from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import partial
from heapq import merge
from itertools import accumulate, groupby, islice, pairwise
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition, Diagnosis
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.record import present
from openclaw_cli.core.text import plural
from openclaw_cli.core.times import local_day, to_local, to_ms, zone, zone_name
from openclaw_cli.features.cron import slots
from openclaw_cli.features.cron.slots import Stretch
from openclaw_cli.features.cron.tables import history, jobs, tallies
from openclaw_cli.features.cron.tables.history import Durations
from openclaw_cli.features.cron.tables.tallies import Tally, summed
from openclaw_cli.features.health.conditions import condition_json, conditions
from openclaw_cli.features.sources.advice import LEAST_RUNS, advice_for
from openclaw_cli.features.sources.tables import habits
from openclaw_cli.ledger.tables import usage
from openclaw_cli.store.database import Tx

State = Literal["enabled", "disabled", "removed"]

_BATCH = 1_000


class JobReport(msgspec.Struct, frozen=True):
    id: str
    name: str
    state: State
    total: Tally
    days: dict[int, Tally]  # by index into the report's dates; a day without anything is left out
    unknown_days: int  # how many of the first days are not kept in full
    durations: Durations = msgspec.field(default_factory=Durations)
    advice: Diagnosis | None = None  # how it could cost less

    @property
    def trend(self) -> tuple[float, float] | None:
        """The mean duration of its successful runs, in the earlier and the later half of the days that had any."""
        timed = [self.days[day] for day in sorted(self.days) if self.days[day].ok]
        half = len(timed) // 2
        if not half:
            return None
        before, after = summed(timed[:half]), summed(timed[-half:])
        return before.ok_ms / before.ok, after.ok_ms / after.ok


class OtherUsage(NamedTuple):
    """What turns that belong to no job have used."""

    tokens: int
    cost_usd: float


class Report(msgspec.Struct, frozen=True):
    dates: list[date]
    zone: str
    conditions: list[Condition]
    jobs: list[JobReport]  # the worst first
    job_count: int  # those past the limit too
    total: Tally
    notes: list[str]  # the ways in which it covers less than was asked for
    patrols: OtherUsage
    chats: OtherUsage  # with every other turn: those of the terminal, hooks and flows that no job started
    midnights: list[int]  # the start of each date, and the end of the last
    tz: str | None

    @property
    def cost_usd(self) -> float:
        return self.total.cost_usd + self.patrols.cost_usd + self.chats.cost_usd


def report(tx: Tx, settings: Settings, days: int, now: int, limit: int | None = None) -> Report:
    """Report on the last `days` calendar days in the user's zone, today included."""
    tz = settings.zone_for(None)
    kept = min(days, tallies.KEEP_DAYS)
    today = to_local(now, tz).date()
    dates = [today - timedelta(days=back) for back in reversed(range(kept))]
    midnights = [to_ms(datetime.combine(each, time(), zone(tz))) for each in (*dates, today + timedelta(days=1))]
    found = conditions(tx, settings, now)
    with_errors = {each.job_id for each in found if each.severity == "error"}
    shown, job_count, total = _worst(_job_reports(tx, midnights), limit, with_errors)
    with_habits = set(habits.lasting(tx, LEAST_RUNS))
    for place, row in enumerate(shown):
        timed = _with_durations(tx, row, midnights[0], midnights[-1])
        shown[place] = _with_advice(tx, timed) if row.id in with_habits and row.state == "enabled" else timed
    spent = usage.since(tx, local_day(now - (kept - 1) * DAY))
    patrols, chats = _used_by(spent, "heartbeat:"), _used_by(spent, "agent:")
    notes = _notes(shown, days, kept)
    return Report(dates, zone_name(tz), found, shown, job_count, total, notes, patrols, chats, midnights, tz)


def _used_by(spent: list[usage.Spend], kind: str) -> OtherUsage:
    own = [each for each in spent if each.source.startswith(kind)]
    return OtherUsage(sum(each.total_tokens for each in own), round(sum(each.cost_usd for each in own), 8))


def _job_reports(tx: Tx, midnights: list[int]) -> Iterator[JobReport]:
    """Yield each job's counts. The jobs and their tallies both come by id, so only one job's are held at a time."""
    counted_from = tallies.counted_from(tx, midnights[0])
    stretches = sorted(_stretches_by_day(tx, midnights), key=itemgetter(0))
    by_job = groupby(merge(tallies.by_day(tx, midnights), stretches, key=itemgetter(0)), key=itemgetter(0))
    ahead = next(by_job, None)
    for job_id, name, state in jobs.roll(tx):
        while ahead and ahead[0] < job_id:
            ahead = next(by_job, None)
        days: dict[int, Tally] = {}
        for _, day, tally in ahead[1] if ahead and ahead[0] == job_id else ():
            days[day] = summed((days[day], tally)) if day in days else tally
        if state != "removed" or days:
            unknown_days = bisect_left(midnights[:-1], counted_from[job_id]) if job_id in counted_from else 0
            yield JobReport(job_id, name, state, summed(list(days.values())), days, unknown_days)


def _worst(
    rows: Iterator[JobReport], limit: int | None, with_errors: Container[str | None]
) -> tuple[list[JobReport], int, Tally]:
    """The worst `limit` rows in order, and the number and the total of all."""
    rank = partial(_worst_first, with_errors=with_errors)
    kept: list[JobReport] = []
    count, total = 0, Tally()
    while batch := list(islice(rows, _BATCH)):
        count += len(batch)
        total = summed([total, *(row.total for row in batch)])
        kept += batch
        if limit and len(kept) > 2 * limit:
            kept = sorted(kept, key=rank)[:limit]
    return sorted(kept, key=rank)[:limit], count, total


def _stretches_by_day(tx: Tx, midnights: list[int]) -> Iterator[tuple[str, int, Tally]]:
    for job_id, stretch, quiet in tallies.stretches_since(tx, midnights[0]):
        before = _by_schedule(tx, job_id, stretch, midnights) or [_evenly_before(stretch, each) for each in midnights]
        for day, (earlier, later) in enumerate(pairwise(before)):
            if share := later - earlier:
                yield job_id, day, Tally(skipped=share, quiet=share * quiet // stretch.slots)


def _by_schedule(tx: Tx, job_id: str, stretch: Stretch, midnights: list[int]) -> list[int] | None:
    """How many of a stretch's slots lie before each midnight. Only its ends are stored, so the schedule has to say.

    None if no midnight divides it, or if the schedule does not give that many slots, as after an edit.
    """
    ends = [min(max(each, stretch.first), stretch.last + 1) for each in midnights]
    job = jobs.definition(tx, job_id) if any(stretch.first < each <= stretch.last for each in ends) else None
    if not job:
        return None
    spans = list(pairwise([stretch.first, *ends]))
    for count in (_working, _off):
        with suppress(UserError, ValueError, OverflowError):  # a schedule that can no longer be read
            counts = [count(job, start, end - 1) if start < end else 0 for start, end in spans]
            if sum(counts) == stretch.slots:
                return list(accumulate(counts))
    return None


def _working(job: Job, first: int, last: int) -> int:
    return slots.working_slots(job, first, last, 1)[0]


def _off(job: Job, first: int, last: int) -> int:
    stretch = slots.on_days_off(job, first, last)
    return stretch.slots if stretch else 0


def _evenly_before(stretch: Stretch, instant: int) -> int:
    """How many of its slots lie before the instant, if they are evenly spaced."""
    if instant <= stretch.first:
        return 0
    if instant > stretch.last:
        return stretch.slots
    return ((instant - stretch.first) * (stretch.slots - 1) - 1) // (stretch.last - stretch.first) + 1


def _worst_first(row: JobReport, with_errors: Container[str | None]) -> tuple[object, ...]:
    """The sort key. False sorts first, so each trouble is stated as its absence."""
    total = row.total
    failure_rate = total.failures / (total.runs or 1)
    missed_slots = total.skipped > total.quiet
    return (
        row.id not in with_errors,
        -failure_rate,
        not missed_slots,
        not total.warned,
        not row.days,
        row.state != "enabled",
        row.name,
    )


def _with_durations(tx: Tx, row: JobReport, start: int, end: int) -> JobReport:
    return replace(row, durations=history.durations(tx, row.id, start, end)) if row.total.runs else row


def _with_advice(tx: Tx, row: JobReport) -> JobReport:
    job = jobs.definition(tx, row.id)
    return replace(row, advice=advice_for(tx, job)) if job else row


def _notes(rows: list[JobReport], days: int, kept: int) -> list[str]:
    notes = []
    if days > kept:
        notes.append(f"Counts are kept for {kept} days, so this covers {kept} and not {days:,}.")
    if cut := sum(row.unknown_days > 0 for row in rows):
        notes.append(f"The earlier runs of {plural(cut, 'job')} are no longer kept, and are not in the counts.")
    if sampled := sum(row.durations.runs < row.total.runs for row in rows):
        notes.append(
            f"For {plural(sampled, 'job')} the median is of the latest runs only: those that the history still has "
            "(cron.runLog.keepLines)."
        )
    return notes


def report_json(made: Report) -> dict[str, Any]:
    """The report as JSON. Its jobs are an iterator, since all of them together may be large."""
    dates = [each.isoformat() for each in made.dates]
    return {
        "days": len(dates),
        "since": dates[0],
        "timezone": made.zone,
        "notes": made.notes,
        "conditions": [condition_json(each) for each in made.conditions],
        "total": {"jobs": made.job_count, **_tally_json(made.total)},
        "patrols": {"totalTokens": made.patrols.tokens, "costUsd": made.patrols.cost_usd},
        "chats": {"totalTokens": made.chats.tokens, "costUsd": made.chats.cost_usd},
        "costUsd": round(made.cost_usd, 8),
        "jobs": (_job_json(row, dates) for row in made.jobs),
    }


def _tally_json(tally: Tally) -> dict[str, Any]:
    counts = {"runs": tally.runs, "failures": tally.failures, "warnings": tally.warned}
    counts |= {"skipped": tally.skipped, "skippedByChoice": tally.quiet}
    return counts | {"costUsd": round(tally.cost_usd, 8)} if tally.cost_usd else counts


def _job_json(row: JobReport, dates: list[str]) -> dict[str, Any]:
    before, after = row.trend or (0, 0)
    return {
        "id": row.id,
        "name": row.name,
        "state": row.state,
        **_tally_json(row.total),
        "p50Ms": row.durations.p50_ms,
        "p95Ms": row.durations.p95_ms,
        "timedRuns": row.durations.runs,
        **present(
            advice=row.advice.as_json() if row.advice else None,
            trend=round(after / before, 3) if before else None,
            unknownThrough=dates[row.unknown_days - 1] if row.unknown_days else None,
        ),
        "days": [{"date": dates[day], **_tally_json(row.days[day])} for day in sorted(row.days)],
    }
