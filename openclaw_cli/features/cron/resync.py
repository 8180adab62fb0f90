"""Bring jobs back to the present after the clock has been ahead."""

from msgspec.structs import replace

from openclaw_cli.core.jobs import Job
from openclaw_cli.features.cron.conditions import SKEW_MS, passed_over_for_skew
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.store.database import Tx


def resync(tx: Tx, now: int) -> list[Job]:
    """Move back the next time of each job that would sleep through slots, and return those jobs.

    It waits for a command, since only a person can say which clock was right. A slot that ran is not run again.
    """
    mended = []
    for row in jobs.moved_after(tx, now + SKEW_MS):
        if (slot := passed_over_for_skew(tx, row, now)) is not None:
            job = replace(row.job, updated_at_ms=min(row.job.updated_at_ms, now))
            state = replace(row.state, last_slot_ms=None, backoff_from_ms=None, paced_from_ms=None)
            jobs.save(tx, job, replace(state, next_run_at_ms=slot))
            mended.append(job)
    tx.wake("schedule", "health")
    return mended
