"""The runs that events have started, as the ledger has them."""

from openclaw_cli.store.database import Tx

_MOST_LOOKED_AT = 1_000


def next_of_each_job(tx: Tx, since: int, until: int) -> list[tuple[str, int | None, int | None]]:
    """Each job's runs that were queued in this time, and its first one after: the job, the start and the end."""
    rows = tx.execute(
        "SELECT job_id, origin, created_at, started_at, ended_at FROM tasks INDEXED BY tasks_by_age "
        "WHERE created_at >= ? ORDER BY created_at LIMIT ?",
        (since, _MOST_LOOKED_AT),
    )
    found, done = [], set()
    for job_id, origin, created_at, started_at, ended_at in rows:
        if origin == "event" and job_id not in done:
            found.append((job_id, started_at, ended_at))
            if created_at > until:
                done.add(job_id)
    return found
