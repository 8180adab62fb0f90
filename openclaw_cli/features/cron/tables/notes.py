"""The notes that a job keeps from run to run."""

import msgspec

from openclaw_cli.store.database import Tx


class Notes(msgspec.Struct, frozen=True):
    content: str | None = None
    revision: int = 0
    updated_at: int = 0


def get(tx: Tx, job_id: str, project: str) -> Notes:
    sql = "SELECT content, revision, updated_at FROM job_notes WHERE job_id = ? AND project = ?"
    return Notes(*tx.execute(sql, (job_id, project)).fetchone() or ())


def put(tx: Tx, job_id: str, project: str, notes: Notes) -> None:
    tx.execute(
        "REPLACE INTO job_notes (job_id, project, content, revision, updated_at) VALUES (?, ?, ?, ?, ?)",
        (job_id, project, notes.content, notes.revision, notes.updated_at),
    )
