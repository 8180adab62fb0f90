"""The SQL of a trial. It is run only on a copy of the store."""

from openclaw_cli.store.database import Tx


def clear(tx: Tx) -> None:
    """Drop the work under way and all that waits to be sent or read, so that what is found later is the trial's."""
    tx.execute("DELETE FROM tasks WHERE status IN ('queued', 'running')")
    for table in ("leases", "deliveries", "inbox", "worktrees"):
        tx.execute(f"DELETE FROM {table}")
    # An outside agent keeps its threads itself, and would add the trial to one.
    tx.execute("UPDATE sessions SET thread = NULL WHERE thread IS NOT NULL")


def last_task(tx: Tx) -> int:
    number: int = tx.execute("SELECT coalesce(max(seq), 0) FROM tasks").fetchone()[0]
    return number


def tasks_after(tx: Tx, number: int, root: str) -> list[str]:
    return [
        each for (each,) in tx.execute("SELECT id FROM tasks WHERE seq > ? AND root = ? ORDER BY seq", (number, root))
    ]
