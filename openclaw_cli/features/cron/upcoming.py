"""The runs that lie ahead."""

import msgspec

from openclaw_cli.core.jobs import Job
from openclaw_cli.core.schedule import schedules
from openclaw_cli.features.cron.slots import first_working, working_slots
from openclaw_cli.features.cron.tables.jobs import Stored


def slots_after(job: Job, after: int, count: int) -> list[int]:
    """The job's next slots, without those on its days off."""
    slots: list[int] = []
    while len(slots) < count:
        slot = first_working(job, schedules.next_slot(job.schedule, slots[-1] if slots else after, job.id))
        if not slot:
            break
        slots.append(slot)
    return slots


def slots_of(stored: Stored, now: int, count: int) -> list[int]:
    """A job's next slots. They start at its cursor if that lies ahead, since backoff may have moved it past some."""
    job, cursor = stored.job, stored.next_run
    if cursor is None:
        return []
    if cursor <= now:
        return slots_after(job, now, count)
    return [cursor, *slots_after(job, cursor, count - 1)]


class Plan(msgspec.Struct, frozen=True):
    """A job's runs from `first` to `end`."""

    job: Job
    first: int
    end: int

    def runs(self, start: int, stop: int) -> int:
        """How many lie from `start` to `stop`, both included. They are counted, not listed."""
        later = max(start, self.first + 1), min(stop, self.end)
        count = working_slots(self.job, *later, 0)[0] if later[0] <= later[1] else 0
        return count + (start <= self.first <= stop)

    def times(self, most: int) -> list[int]:
        later = min(most, self.runs(self.first, self.end)) - 1
        return [self.first, *slots_after(self.job, self.first, later)]


def planned(stored: Stored, now: int, end: int) -> Plan | None:
    first = slots_of(stored, now, 1)
    return Plan(stored.job, first[0], end) if first and first[0] <= end else None
