"""Each job's run history. Entries are stored as the JSON that `cron runs` prints."""

from collections.abc import Iterator
from typing import Any, Literal, get_args

import msgspec

from openclaw_cli.core.chores import Check
from openclaw_cli.core.jobs import RunStatus
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Attempt, MissCause, Reason, SkipReason
from openclaw_cli.core.targets import WAS_DELIVERED, CronDeliveryWord
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import delete_chunk, from_json, scalar, to_json


class Entry(Record, frozen=True, kw_only=True):
    """One run, or a stretch of skipped slots from `scheduled_at_ms` to `last_slot_at_ms`."""

    ts: int
    job_id: str
    job_name: str | None = None
    action: Literal["finished"]
    status: RunStatus
    error: str | None = None
    error_reason: Reason | None = None
    reason: Literal[Reason, SkipReason] | None = None  # why it was skipped
    cause: MissCause | None = None  # why it was missed, where that is known
    slots: int | None = None
    events: int | None = None  # how many the run was given, or how many were dropped
    summary: str | None = None
    warnings: tuple[RunWarning, ...] = ()
    diagnostics: dict[str, Any] | None = None
    run_id: str | None = None  # only a manual run has one
    task_id: str | None = None
    attempt: int = 1
    scheduled_at_ms: int | None = None
    last_slot_at_ms: int | None = None
    run_at_ms: int
    duration_ms: int
    next_run_at_ms: int | None = None
    model: str | None = None
    provider: str | None = None
    usage: dict[str, int] | None = None
    cost_usd: float | None = None
    attempts: tuple[Attempt, ...] = ()
    session_id: str | None = None
    session_key: str | None = None
    project: str | None = None
    worktree: str | None = None
    changes: str | None = None
    check: Check | None = None
    branch: str | None = None
    commit: str | None = None
    pull_request: str | None = None
    worker: str | None = None
    flow_id: str | None = None
    delivery_status: CronDeliveryWord
    delivered: bool | None = None
    delivery_error: str | None = None


class Filter(msgspec.Struct, frozen=True):
    run_id: str | None = None
    statuses: tuple[str, ...] = ()
    delivery_status: CronDeliveryWord | None = None
    text: str = ""  # in any letter case
    since: int | None = None  # by when the entry was written, which for a run is its end


class Durations(msgspec.Struct, frozen=True):
    runs: int = 0
    p50_ms: int | None = None
    p95_ms: int | None = None


_SELECT = "SELECT job_id, task_id, entry FROM history WHERE job_id = ?"
# As one text, since each call of casefold goes through Python.
_SEARCHED = " || char(31) || ".join(
    f"coalesce(json_extract(entry, '$.{key}'), '')"
    for key in ("summary", "error", "reason", "jobName", "deliveryError")
)
_MATCHING = f"""(:root IS NULL OR root = :root) AND ts >= :since
    AND (:delivery IS NULL OR json_valid(entry) AND json_extract(entry, '$.deliveryStatus') = :delivery)
    AND (:text = '' OR json_valid(entry) AND instr(casefold(CAST({_SEARCHED} AS BLOB)), :text) OR EXISTS (
        SELECT 1 FROM outputs WHERE outputs.task_id = history.task_id
        AND instr(casefold(CAST(text AS BLOB)), :text)))"""
_DURATIONS = """SELECT duration_ms FROM history
    WHERE job_id = ? AND status <> 'skipped' AND ts - duration_ms >= ? AND ts - duration_ms < ? ORDER BY duration_ms"""


def append(tx: Tx, entry: Entry, root: str | None = None) -> None:
    tx.execute(
        "INSERT INTO history (job_id, number, status, root, task_id, entry, ts, duration_ms) "
        "VALUES (?1, coalesce((SELECT max(number) FROM history WHERE job_id = ?1), 0) + 1, ?2, ?3, ?4, ?5, ?6, ?7)",
        (entry.job_id, entry.status, root, entry.task_id, to_json(entry), entry.ts, entry.duration_ms),
    )


def trim(tx: Tx, job_id: str, keep: int) -> None:
    """Delete a job's oldest entries beyond `keep`. A chunk at most, so a much lower `keep` takes several calls."""
    newest = "(SELECT max(number) FROM history WHERE job_id = ?1)"
    delete_chunk(tx, "history", f"job_id = ?1 AND number <= {newest} - ?2 ORDER BY number", job_id, keep)


def trimmed_since(tx: Tx, job_id: str | None, instant: int) -> int:
    """How many jobs may have lost entries from `instant` on: they have lost some, and their oldest is later."""
    among = "SELECT ?1 AS job_id" if job_id else "SELECT job_id FROM job_totals"
    oldest = "SELECT number > 1 AND ts > ?2 FROM history WHERE job_id = job.job_id ORDER BY number LIMIT 1"
    return int(scalar(tx, f"SELECT count(*) FROM ({among}) AS job WHERE ({oldest})", job_id, instant))


def durations(tx: Tx, job_id: str, start: int, end: int) -> Durations:
    """The count, median and 95th percentile of the runs that started in that time and are still in the history."""
    taken = [ms for (ms,) in tx.execute(_DURATIONS, (job_id, start, end))]
    if not taken:
        return Durations()
    # By nearest rank, so that each is the duration of a real run.
    p50, p95 = (taken[(len(taken) * percent - 1) // 100] for percent in (50, 95))
    return Durations(len(taken), p50, p95)


def _decode(job_id: str, task_id: str | None, stored: str) -> Entry:
    corrupt = Entry(
        ts=0, job_id=job_id, action="finished", status="error", error="This entry is corrupt.", task_id=task_id or "",
        run_at_ms=0, duration_ms=0, delivery_status="unknown",
    )  # fmt: skip
    return from_json(stored, Entry, corrupt)


def _whole(tx: Tx, entry: Entry) -> Entry:
    return msgspec.structs.replace(entry, summary=entry.summary and outputs.whole(tx, entry.task_id, entry.summary))


def entries(tx: Tx, job_id: str, limit: int = -1) -> list[Entry]:
    """A job's entries, newest first."""
    return [_decode(*row) for row in tx.execute(f"{_SELECT} ORDER BY number DESC LIMIT ?", (job_id, limit))]


def since(tx: Tx, job_id: str, instant: int) -> list[Entry]:
    """A job's runs that started from `instant` on, and the skipped slots that were noted since. Oldest first."""
    rows = tx.execute(f"{_SELECT} AND ts - duration_ms >= ? ORDER BY number", (job_id, instant))
    return [_decode(*row) for row in rows]


def search(
    tx: Tx, job_id: str | None, wanted: Filter, limit: int, offset: int, oldest_first: bool
) -> tuple[Iterator[Entry], int]:
    """One page of the matching entries, and how many match in all. With no job, all jobs are searched by time.

    An entry is read only as it is taken, so take them within the transaction.
    """
    statuses = {f"status{index}": each for index, each in enumerate(wanted.statuses or get_args(RunStatus))}
    values = {
        "job": job_id, "root": wanted.run_id, "since": wanted.since or 0, "delivery": wanted.delivery_status,
        "text": wanted.text.casefold(), "limit": limit, "offset": offset, **statuses,
    }  # fmt: skip
    among, way = f"status IN ({', '.join(f':{name}' for name in statuses)})", "ASC" if oldest_first else "DESC"
    # The plus keeps SQLite from taking the index of all jobs for one job's entries.
    matching = f"FROM history WHERE {f'job_id = :job AND +{among}' if job_id else among} AND {_MATCHING}"
    order = f"number {way}" if job_id else f"ts {way}, rowid {way}"
    chosen = tx.execute(f"SELECT rowid {matching} ORDER BY {order} LIMIT :limit OFFSET :offset", values)
    rowids = [rowid for (rowid,) in chosen]
    read = "SELECT job_id, task_id, entry FROM history WHERE rowid = ?"
    page = (_whole(tx, _decode(*tx.execute(read, (rowid,)).fetchone())) for rowid in rowids)
    if not offset and len(rowids) < limit:
        return page, len(rowids)
    if job_id and wanted == Filter():
        return page, _total(tx, job_id)
    return page, tx.execute(f"SELECT count(*) {matching}", values).fetchone()[0]


def _total(tx: Tx, job_id: str) -> int:
    """Count a job's entries by their numbers, which have no gaps since only the oldest are ever removed."""
    last, first = (f"(SELECT {end}(number) FROM history WHERE job_id = ?1)" for end in ("max", "min"))
    return scalar(tx, f"SELECT {last} - {first} + 1", job_id) or 0


def of_root(tx: Tx, job_id: str, root: str) -> list[Entry]:
    return list(search(tx, job_id, Filter(root), -1, 0, oldest_first=True)[0])


def recent_statuses(tx: Tx, job_id: str, limit: int) -> list[RunStatus]:
    rows = tx.execute("SELECT status FROM history WHERE job_id = ? ORDER BY number DESC LIMIT ?", (job_id, limit))
    return [status for (status,) in rows]


def replace_latest(tx: Tx, entry: Entry) -> None:
    latest = "job_id = ?1 AND number = (SELECT max(number) FROM history WHERE job_id = ?1)"
    tx.execute(f"UPDATE history SET entry = ?2, ts = ?3 WHERE {latest}", (entry.job_id, to_json(entry), entry.ts))


def set_delivery(tx: Tx, job_id: str, task_id: str, status: CronDeliveryWord, error: str | None) -> None:
    changes = {"deliveryStatus": status, "delivered": WAS_DELIVERED.get(status), "deliveryError": error}
    tx.execute(
        "UPDATE history SET entry = json_patch(entry, ?) WHERE json_valid(entry) AND rowid = "
        "(SELECT rowid FROM history WHERE job_id = ? AND task_id = ? ORDER BY number DESC LIMIT 1)",
        (to_json(changes), job_id, task_id),
    )
