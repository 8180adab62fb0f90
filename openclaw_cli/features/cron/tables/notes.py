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


def inherit(tx: Tx, job_id: str, name: str, file: str | None) -> None:
    """Give a new job the notes of the last removed job that had its name and came from its file."""
    predecessor = """SELECT id FROM removed_jobs WHERE name = ?2 COLLATE NOCASE AND id <> ?1
        AND json_valid(definition) AND json_extract(definition, '$.managedBy') = ?3 ORDER BY removed_at DESC LIMIT 1"""
    tx.execute(f"UPDATE OR IGNORE job_notes SET job_id = ?1 WHERE job_id = ({predecessor})", (job_id, name, file))


def put(tx: Tx, job_id: str, project: str, notes: Notes) -> None:
    tx.execute(
        "REPLACE INTO job_notes (job_id, project, content, revision, updated_at) VALUES (?, ?, ?, ?, ?)",
        (job_id, project, notes.content, notes.revision, notes.updated_at),
    )
