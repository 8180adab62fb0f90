"""Slots that did not run. Each is counted in the history, as part of a stretch with its reason."""

from contextlib import suppress

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Job, JobState
from openclaw_cli.core.masking import mask
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.runs import MissCause, SkipReason
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.core.text import plural
from openclaw_cli.features.cron.slots import Stretch, first_to_run, first_working, on_days_off, stretch_between
from openclaw_cli.features.cron.tables import history, tallies
from openclaw_cli.store.database import Tx

EXPLANATIONS: dict[SkipReason, Words] = {
    "missed": say("No gateway took it in time: none was running, it was stalled, or the machine was asleep."),
    "postponed": say("An error kept the job from being queued at the time."),
    "already-ran": say("The clock went back, or a backup was restored, to a slot that had already run."),
    "overlap": say("The run before was still going."),
    "backoff": say("The job was backing off after an error."),
    "budget": say("The day's budget was spent."),
    "backlog": say("Too many of the job's messages are undelivered."),
    "when": say("--when had nothing to report."),
    "unchanged": say("Its sources had not changed."),
    "pacing": say("The run before chose a later time, with next_check."),
    "day-off": say("It was a day off."),
    "overflow": say("Dropped, since 100 runs of the job were waiting already."),
    "slow-match": say("Dropped, since --stream-match took too long over each."),
    "paused": say("The job was paused, or told to skip it."),
    "own-change": say("Held back, since the job's own runs kept changing these files."),
}
_CAUSES: dict[MissCause, Words] = {
    "no-gateway": say("No gateway was running at the time."),
    "asleep": say("The machine was asleep at the time, or its clock jumped ahead."),
    "stalled": say("The gateway was running, but was stalled or kept waiting by the store."),
    "cron-off": say("cron.enabled was false at the time."),
}


def explain(reason: SkipReason, cause: MissCause | None = None) -> Words:
    return _CAUSES[cause] if cause and reason == "missed" else EXPLANATIONS[reason]


def record(
    tx: Tx,
    job: Job,
    reason: SkipReason,
    stretch: Stretch | None,
    now: int,
    task_id: str | None = None,
    cause: MissCause | None = None,
    *,
    of_events: bool = False,
    detail: str = "",
) -> None:
    """Record a stretch of skipped slots or events. It joins the latest history entry if that has the same reason."""
    if not stretch:
        return
    entry = history.Entry(
        ts=now, job_id=job.id, job_name=mask(job.name), action="finished", status="skipped",
        reason=reason, cause=cause,
        slots=stretch.slots, summary=f"{explain(reason, cause)}{detail}", scheduled_at_ms=stretch.first,
        last_slot_at_ms=stretch.last, events=stretch.slots if of_events else None,
        run_at_ms=stretch.first, duration_ms=0, delivery_status="not-requested", task_id=task_id,
    )  # fmt: skip
    tallies.count(tx, entry)
    latest = next(iter(history.entries(tx, job.id, 1)), None)
    if latest and (latest.reason, latest.cause) == (reason, cause) and latest.last_slot_at_ms is not None:
        slots, first = stretch.slots + (latest.slots or 0), latest.run_at_ms
        entry = replace(entry, events=slots if of_events else None)
        history.replace_latest(tx, replace(entry, slots=slots, scheduled_at_ms=first, run_at_ms=first))
    else:
        history.append(tx, entry)
        tx.log(
            "job.skipped",
            f"Skipped {plural(stretch.slots, 'event' if of_events else 'slot')} of {job.name}: {entry.summary}",
            jobId=job.id,
            slots=stretch.slots,
            reason=reason,
            cause=cause,
        )


def _between(job: Job, first: int, last: int, *, paced: bool = False) -> Stretch | None:
    try:
        return stretch_between(job, first, last, paced=paced)
    except (UserError, ValueError, OverflowError):
        return Stretch(1, first, first)  # a job whose schedule cannot be worked out must still be editable


def record_days_off(tx: Tx, job: Job, first: int, last: int, now: int) -> Stretch | None:
    """Record the slots from `first` to `last` that fell on days off, and return them."""
    try:
        stretch = on_days_off(job, first, last)
    except (UserError, ValueError, OverflowError):
        return None  # as in `_between`
    record(tx, job, "day-off", stretch, now)
    return stretch


def record_passed_over(tx: Tx, job: Job, state: JobState, now: int) -> JobState:
    """Record the slots that backoff or pacing has passed over so far. The caller then moves the cursor."""
    first = state.backoff_from_ms or state.paced_from_ms
    if first is None:
        return state
    until = min(now, (state.next_run_at_ms or now + 1) - 1)
    stretch = _between(job, first, until)
    record_days_off(tx, job, first, until, now)
    record(tx, job, "backoff" if state.backoff_from_ms else "pacing", stretch, now)
    last = stretch.last if stretch else state.last_slot_ms
    return replace(state, backoff_from_ms=None, paced_from_ms=None, last_slot_ms=last)


def record_excused(tx: Tx, job: Job, state: JobState, now: int) -> JobState:
    """Move the cursor past the slots that have come and are not to run: paused, skipped or on days off. Record them."""
    first = state.next_run_at_ms
    if first is not None and first <= now and (runs_at := first_to_run(job, state, first)) != first:
        last = now if runs_at is None else min(now, runs_at - 1)
        following = None if job.is_one_shot else next_slot(job.schedule, last, job.id)
        paused = _between(job, first, last, paced=state.paced_from_ms is not None)
        state = record_passed_over(tx, job, state, now)
        if not paused and first_working(job, first) == first:
            paused = Stretch(1, first, first)  # as in `sort_due`
        record(tx, job, "paused", paused, now)
        days_off = record_days_off(tx, job, first, last, now)
        last_slot = max((each.last for each in (paused, days_off) if each), default=first)
        state = replace(state, next_run_at_ms=following, last_slot_ms=last_slot, claim_error=None)
    return state.without_ended_pauses(now) if state.runs_from_ms else state


def close_schedule(tx: Tx, job: Job, state: JobState, now: int) -> JobState:
    """Account for every slot up to now, before the job's schedule changes or ends."""
    with suppress(UserError, ValueError, OverflowError):  # see `_between`
        state = record_excused(tx, job, state, now)
    paced = state.paced_from_ms is not None
    state = replace(record_passed_over(tx, job, state, now), skip_through_ms=None)
    owed = None if state.next_run_at_ms is None else _between(job, state.next_run_at_ms, now, paced=paced)
    record(tx, job, "postponed" if state.claim_error else "missed", owed, now)
    if state.next_run_at_ms is not None:
        record_days_off(tx, job, state.next_run_at_ms, now, now)
    return replace(state, next_run_at_ms=None, claim_error=None, last_slot_ms=owed.last if owed else state.last_slot_ms)
