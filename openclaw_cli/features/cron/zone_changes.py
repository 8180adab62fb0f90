"""Jobs with no zone of their own move with the owner's, or the host's. An upgrade or an import moves none."""

import contextlib

from msgspec.structs import replace

from openclaw_cli.core import zones
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import CronSchedule, Job, RruleSchedule
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store import switches
from openclaw_cli.store.database import Store, Tx

_SWITCH = "host-zone"
_UNTOLD = "zones-kept"  # how many jobs the upgrade kept in the host's zone, until the owner is told
_BATCH = 200


def is_followed(tx: Tx, mark: str) -> bool:
    return switches.get(tx, _SWITCH) == mark and not switches.get(tx, _UNTOLD)


def follow(tx: Tx, mark: str, after: str, now: int) -> str | None:
    """Move one batch of the jobs whose ids come after `after`. Returns where to go on from, or None when done."""
    may_have_changed = switches.get(tx, _SWITCH) or zones.owners()
    batch, last = jobs.in_moving_zone(tx, after, _BATCH) if may_have_changed else ([], None)
    for stored in batch:
        with contextlib.suppress(UserError):  # its claim reports a zone that cannot be told
            _move(tx, stored, now)
    if last is None:
        switches.put(tx, _SWITCH, mark)
        _tell_of_kept(tx, now)
    return last


def follow_all(store: Store, now: int) -> None:
    """Do at once what a gateway does when it meets another zone."""
    after: str | None = ""
    while after is not None:
        with store.write() as tx:
            after = follow(tx, zones.mark(), after, now)


def _move(tx: Tx, stored: Stored, now: int) -> None:
    """Move a job's next time. A slot of the new zone that has just passed is owed, so a flight east loses no run."""
    job, state, due = stored.job, stored.state, stored.state.next_run_at_ms
    # A slot that has come is claimed as it is, and a job that backs off or is paced finds its next when it wakes.
    if due is None or due <= now or state.backoff_from_ms or state.paced_from_ms:
        return
    if next_slot(job.schedule, due - 1, job.id) == due:
        return
    since = max(state.last_slot_ms or 0, job.updated_at_ms, job.created_at_ms, min(due - DAY, now))
    if slot := next_slot(job.schedule, since, job.id):
        jobs.save_state(tx, job, replace(state, next_run_at_ms=slot))


def _tell_of_kept(tx: Tx, now: int) -> None:
    if count := switches.get(tx, _UNTOLD):
        switches.put(tx, _UNTOLD, None)
        notices.tell(tx, wording.zones_kept(int(count)), now)


def kept_in_host_zone(job: Job) -> Job:
    """The job with the host's zone as its own, if it has times of day and no zone."""
    schedule = job.schedule
    if isinstance(schedule, CronSchedule | RruleSchedule) and not schedule.tz:
        return replace(job, schedule=replace(schedule, tz=zones.LOCAL, tz_kept=True))
    return job


def keep_all(store: Store, *, dry_run: bool) -> int:
    """Keep each job that has no zone in the host's. Returns how many there are."""
    count = 0
    after: str | None = ""
    while after is not None:
        with store.write() as tx:
            batch, after = jobs.in_moving_zone(tx, after, _BATCH)
            for stored in batch:
                kept = kept_in_host_zone(stored.job)
                count += kept != stored.job
                if kept != stored.job and not dry_run:
                    jobs.save(tx, kept, stored.state)
    return count


def how_to_move(owners: str) -> str:
    """What an import says of the jobs that it keeps in the host's zone."""
    return (
        f"kept in this machine's zone, {zones.zone_name(zones.LOCAL)}, so that no time moves. "
        f"For {owners} time: openclaw cron edit JOB --clear-tz"
    )
