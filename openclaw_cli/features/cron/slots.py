"""What becomes of the slots that have come: each is run, or is part of a skipped stretch."""

import msgspec

from openclaw_cli.core.durations import DAY, MINUTE, SECOND
from openclaw_cli.core.jobs import NO_END, Command, Job, JobState, Relay, Reminder
from openclaw_cli.core.schedule import schedules

MOST_CATCH_UP = 100
# A running gateway notices a slot within this time. Any later, and the machine was asleep or the clock stepped.
ON_TIME_MS = 10 * SECOND
# A slot that is no later than this, as after a restart, still runs under --missed skip and is not called late.
GRACE_MS = 5 * MINUTE
_BACKOFF_MS = (30 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, 60 * MINUTE)
ONE_SHOT_RETRIES = 3
_LONGEST_UNREACHED_WAIT_MS = 15 * MINUTE


class Stretch(msgspec.Struct, frozen=True):
    """Neighbouring slots that did not run."""

    slots: int
    first: int
    last: int


def stretch_of(slots: list[int]) -> Stretch:
    return Stretch(len(slots), slots[0], slots[-1])


def _slots_between(job: Job, first: int, last: int, keep: int, paced: bool) -> tuple[int, list[int]]:
    """Count the slots from `first` to `last`, and return the latest `keep` of them too.

    With `paced`, a run chose `first`. It counts as a slot, whether or not the schedule has one there.
    """
    count, latest = working_slots(job, first + paced, last, keep)
    is_extra = paced and first_working(job, first) == first
    return (count + 1, [first, *latest][-keep:]) if is_extra else (count, latest)


def working_slots(job: Job, first: int, last: int, keep: int) -> tuple[int, list[int]]:
    """Like `schedules.slots_between`, without the slots on the job's days off."""
    if not job.workdays:
        return schedules.slots_between(job.schedule, first, last, job.id, keep)
    from openclaw_cli.core import workdays

    return workdays.slots_between(job, first, last, keep)


def first_working(job: Job, slot: int | None) -> int | None:
    """This slot, or the next one that is not on a day off."""
    if not job.workdays:
        return slot
    from openclaw_cli.core import workdays

    return workdays.first_slot_from(job, slot)


def first_to_run(job: Job, state: JobState, slot: int) -> int | None:
    """This slot, or the next one that is not excused: in a pause, to be skipped, or on a day off."""
    if not state.passes_over(slot):
        return first_working(job, slot)
    if state.runs_from_ms == NO_END:
        return None
    return first_working(job, schedules.next_slot(job.schedule, state.runs_from_ms - 1, job.id))


def on_days_off(job: Job, first: int, last: int) -> Stretch | None:
    """The slots from `first` to `last` that fall on the job's days off."""
    if not job.workdays:
        return None
    from openclaw_cli.core import workdays

    count, latest = workdays.slots_between(job, first, last, 1, off=True)
    return Stretch(count, workdays.first_slot_from(job, first, off=True) or first, latest[0]) if count else None


def stretch_between(job: Job, first: int, last: int, *, paced: bool = False) -> Stretch | None:
    """The slots from `first` to `last`, if there are any. `first` must be a slot, or a paced time."""
    count, latest = _slots_between(job, first, last, 1, paced) if first <= last else (0, [])
    return Stretch(count, first_working(job, first) or first, latest[0]) if count else None


def sort_due(
    job: Job, cursor: int, now: int, watching_since: int, *, paced: bool = False
) -> tuple[Stretch | None, list[int]]:
    """Split the slots from `cursor` to `now` into the missed ones and the later ones that run."""
    wanted = MOST_CATCH_UP if job.missed == "all" else 1
    count, latest = _slots_between(job, cursor, now, wanted + 1, paced)
    if not count:
        # The cursor was a slot when it was stored; the host's zone has changed since, or the job waits on an exit.
        count, latest = 1, [cursor]

    def runs(slot: int) -> bool:
        if slot >= watching_since and now - slot <= ON_TIME_MS:
            return True
        is_in_window = job.missed_window_ms is None or now - slot <= job.missed_window_ms
        return is_in_window and (job.missed != "skip" or now - slot <= GRACE_MS)

    running = [slot for slot in latest[-wanted:] if runs(slot)]
    missed = count - len(running)
    return Stretch(missed, cursor, latest[-len(running) - 1]) if missed else None, running


def backoff_ms(failures: int) -> int:
    return _BACKOFF_MS[min(failures, len(_BACKOFF_MS)) - 1]


def backoff_end(job: Job, slot: int, failures: int, now: int) -> int:
    """The earliest time of the next slot after a failure. A job that calls no model costs little, so it waits less."""
    end = now + backoff_ms(failures)
    return min(end, slot + MINUTE) if isinstance(job.payload, Command | Reminder | Relay) else end


def retry_delay_ms(attempt: int) -> int:
    """The wait after a failed attempt under --retries: 1 s, doubling up to a minute."""
    return min(SECOND << (attempt - 1), MINUTE)


def unreached_retry_at(job: Job, slot: int, next_slot: int | None, attempt: int, now: int) -> int | None:
    """When to try a slot again whose run reached no model. None once that would be too late to be of use."""
    at = now + min(backoff_ms(attempt), _LONGEST_UNREACHED_WAIT_MS)
    if job.missed == "skip" or (job.missed_window_ms is not None and at - slot > job.missed_window_ms):
        return None
    if next_slot is None:
        return at if attempt < DAY // _LONGEST_UNREACHED_WAIT_MS else None  # a day of trying, however late it began
    return at if at < next_slot else None
