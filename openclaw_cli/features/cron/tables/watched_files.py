"""Each watched file as it was when its job last heard of it. A path is bytes, since a name need not be UTF-8."""

from collections.abc import Mapping

from openclaw_cli.store.database import Tx


def of_job(tx: Tx, job_id: str) -> dict[bytes, str]:
    return dict(tx.execute("SELECT path, mark FROM watched_files WHERE job_id = ?", (job_id,)))


def update(tx: Tx, job_id: str, marks: Mapping[bytes, str | None]) -> None:
    """Store each file's new mark. A mark of None removes a file that has gone."""
    for path, mark in marks.items():
        if mark is None:
            tx.execute("DELETE FROM watched_files WHERE job_id = ? AND path = ?", (job_id, path))
        else:
            tx.execute("REPLACE INTO watched_files (job_id, path, mark) VALUES (?, ?, ?)", (job_id, path, mark))


def forget(tx: Tx, job_id: str) -> None:
    tx.execute("DELETE FROM watched_files WHERE job_id = ?", (job_id,))
