"""When the host's zone changes, move the next times of the jobs that have no zone of their own."""

import contextlib

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx

_SWITCH = "host-zone"
_BATCH = 200


def is_followed(tx: Tx, mark: str) -> bool:
    return switches.get(tx, _SWITCH) == mark


def follow(tx: Tx, mark: str, after: str, now: int) -> str | None:
    """Move one batch of the jobs whose ids come after `after`. Returns where to go on from, or None when done.

    A slot of the new zone that has passed since the job's last one is owed, so a flight east loses no day's run.
    """
    batch, last = jobs.in_host_zone(tx, after, _BATCH) if switches.get(tx, _SWITCH) else ([], None)
    for job, state in ((each.job, each.state) for each in batch):
        # A slot that has come is claimed as it is, and a job that backs off or is paced finds its next when it wakes.
        is_put_off = state.backoff_from_ms or state.paced_from_ms
        if state.next_run_at_ms is not None and state.next_run_at_ms > now and not is_put_off:
            with contextlib.suppress(UserError):  # its claim reports a zone that cannot be told
                since = max(state.last_slot_ms or 0, job.updated_at_ms, job.created_at_ms)
                slot = next_slot(job.schedule, since, job.id)
                if slot not in (None, state.next_run_at_ms):
                    jobs.save_state(tx, job, replace(state, next_run_at_ms=slot))
    if last is None:
        switches.put(tx, _SWITCH, mark)
    return last
