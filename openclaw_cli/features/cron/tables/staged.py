"""Changes to jobs that are too many for one transaction. They count only once their batch is committed."""

from collections.abc import Iterable

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import scalar


def add(tx: Tx, changes: Iterable[bytes]) -> None:
    for change in changes:
        tx.execute("INSERT INTO staged_jobs (change) VALUES (?)", (change,))


def commit(tx: Tx, now: int) -> None:
    tx.execute("INSERT INTO staged_commit (at) VALUES (?)", (now,))


def committed_at(tx: Tx) -> int | None:
    at: int | None = scalar(tx, "SELECT at FROM staged_commit")
    return at


def exist(tx: Tx) -> bool:
    return bool(scalar(tx, "SELECT 1 FROM staged_jobs LIMIT 1"))


def take(tx: Tx, most: int) -> list[bytes]:
    """Remove and return the first staged changes. Taking the last one ends the batch."""
    rows = tx.execute("SELECT seq, change FROM staged_jobs ORDER BY seq LIMIT ?", (most,)).fetchall()
    if rows:
        tx.execute("DELETE FROM staged_jobs WHERE seq <= ?", (rows[-1][0],))
    if not exist(tx):
        tx.execute("DELETE FROM staged_commit")
    return [change for _, change in rows]
