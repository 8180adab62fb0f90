"""Each reminder as it was last sent, and when it is sent again."""

import msgspec

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows


class Sent(msgspec.Struct, frozen=True):
    job_id: str
    task_id: str  # of the run that first sent it
    sent_at: int
    times_sent: int
    next_slot: int | None  # which ends the nagging
    again_at: int | None = None
    is_snoozed: bool = False  # its reader chose `again_at`
    is_done: bool = False


_rows = Rows("reminders", Sent, key="job_id")
get = _rows.get


def save(tx: Tx, sent: Sent) -> None:
    _rows.delete(tx, sent.job_id)
    _rows.insert(tx, sent)
    if sent.again_at is not None:
        tx.wake("schedule")


def of_task(tx: Tx, task_id: str) -> Sent | None:
    return _rows.first(tx, "WHERE task_id = ?", task_id)


def latest(tx: Tx, limit: int) -> list[Sent]:
    return _rows.all(tx, "ORDER BY sent_at DESC LIMIT ?", limit)


def due(tx: Tx, until: int, limit: int = -1) -> list[Sent]:
    return _rows.all(tx, "WHERE again_at <= ? ORDER BY again_at LIMIT ?", until, limit)
