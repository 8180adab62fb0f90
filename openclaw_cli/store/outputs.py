"""Large results, each stored once and in pieces. Whatever passes one on holds only its start and a marker."""

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import scalar

_MARKER_START = "\n[The rest of the output of task "
_PIECES_A_SWEEP = 8
_LOOKS_A_SWEEP = 50
_IS_KEPT = """(
    EXISTS (SELECT 1 FROM tasks WHERE id = kept.task_id)
    OR EXISTS (SELECT 1 FROM deliveries WHERE task_id = kept.task_id)
    OR EXISTS (SELECT 1 FROM flow_steps WHERE flow_id = kept.source AND task_id = kept.task_id)
    OR EXISTS (SELECT 1 FROM history WHERE job_id = kept.source AND task_id = kept.task_id)
    OR EXISTS (SELECT 1 FROM inbox WHERE job_id = kept.source AND task_id = kept.task_id)
    OR EXISTS (SELECT 1 FROM hook_calls WHERE instr(body, kept.task_id))
)"""


def has_marker(text: str) -> bool:
    return _MARKER_START in text


def marker(task_id: str) -> str:
    return f"{_MARKER_START}{task_id} is shown by: openclaw cron runs JOB --json, or tasks flow show FLOW --json]"


def append(tx: Tx, task_id: str, source: str, text: str) -> None:
    """Store the next piece of a large result. `source` is the id of the task's job, or of its flow."""
    tx.execute("INSERT OR IGNORE INTO output_owners (task_id, source) VALUES (?, ?)", (task_id, source))
    tx.execute("INSERT INTO outputs (task_id, text) VALUES (?, ?)", (task_id, text))


def whole(tx: Tx, task_id: str | None, text: str) -> str:
    """`text` with the stored pieces in place of its marker, if it has one."""
    start, found, end = text.partition(marker(task_id or ""))
    if not found:
        return text
    rows = tx.execute("SELECT text FROM outputs WHERE task_id = ? ORDER BY seq", (task_id,))
    return "".join((start, *(piece for (piece,) in rows), end))


def prune(tx: Tx) -> int:
    """Delete a few pieces of a result that nothing refers to any longer. Results are checked in rotation."""
    last_turn = scalar(tx, "SELECT max(turn) FROM output_owners") or 0
    owners = tx.execute(f"SELECT task_id, {_IS_KEPT} FROM output_owners AS kept ORDER BY turn LIMIT {_LOOKS_A_SWEEP}")
    for task_id, is_kept in owners.fetchall():
        if is_kept:
            tx.execute("UPDATE output_owners SET turn = ? WHERE task_id = ?", (last_turn + 1, task_id))
            continue
        pieces = f"SELECT seq FROM outputs WHERE task_id = ? LIMIT {_PIECES_A_SWEEP}"
        if removed := tx.execute(f"DELETE FROM outputs WHERE seq IN ({pieces})", (task_id,)).rowcount:
            return removed
        tx.execute("DELETE FROM output_owners WHERE task_id = ?", (task_id,))
    return 0
