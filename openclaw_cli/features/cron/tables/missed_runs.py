"""What each job lost in the latest absence that cost it a day's work."""

from typing import NamedTuple

from openclaw_cli.core.durations import DAY
from openclaw_cli.core.runs import MissCause
from openclaw_cli.store.database import Tx

SHOWN_MS = DAY  # how long a loss stays a condition


class MissedRuns(NamedTuple):
    job_id: str
    slots: int
    first: int
    last: int
    cause: MissCause | None
    made_up: bool  # a later slot was run late
    noticed_at: int
    told: bool = False


_COLUMNS = ", ".join(MissedRuns._fields)


def save(tx: Tx, missed: MissedRuns) -> None:
    tx.execute(f"REPLACE INTO missed_runs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", missed)


def untold(tx: Tx) -> list[MissedRuns]:
    return [MissedRuns(*row) for row in tx.execute(f"SELECT {_COLUMNS} FROM missed_runs WHERE NOT told ORDER BY first")]


def mark_told(tx: Tx) -> None:
    tx.execute("UPDATE missed_runs SET told = 1 WHERE NOT told")


def noticed_between(tx: Tx, start: int, end: int, job_id: str | None, limit: int) -> list[MissedRuns]:
    """The losses that were noticed in that time, of one job or of all."""
    wanted = "noticed_at BETWEEN ?1 AND ?2 AND (?3 IS NULL OR job_id = ?3) LIMIT ?4"
    rows = tx.execute(f"SELECT {_COLUMNS} FROM missed_runs WHERE {wanted}", (start, end, job_id, limit))
    return [MissedRuns(*row) for row in rows]


def forget_told(tx: Tx, before: int) -> None:
    tx.execute("DELETE FROM missed_runs WHERE told AND noticed_at < ?", (before,))
