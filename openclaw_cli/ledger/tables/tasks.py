"""The ledger, and each task's log."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, TypedDict

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Reason, RunSpec
from openclaw_cli.core.targets import INBOX, RunDelivery
from openclaw_cli.core.tasks import Lane, NotifyPolicy, Reply, Task, TaskStatus
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import CHUNK, Rows, count, delete_chunk, from_json, prefix_range, scalar, to_json


class TaskChanges(TypedDict, total=False):
    label: str
    not_before: int
    status: TaskStatus
    notify: NotifyPolicy
    flow_id: str
    owner: str | None
    worker: str | None
    cancel_reason: str
    replaced: bool
    has_acted: bool
    started_at: int | None
    ended_at: int | None
    cleanup_after: int | None
    error: str | None
    summary: str | None
    exit_code: int | None
    delivery: RunDelivery | None
    reason: Reason | None
    warnings_json: str | None
    spec: str  # see `save_spec`


_rows = Rows("tasks", Task)
get, delete = _rows.get, _rows.delete
update = _rows.updater(TaskChanges)

# These repeat the conditions of partial indexes word for word, or SQLite would not use them.
_ACTIVE = "INDEXED BY tasks_active WHERE status IN ('queued', 'running')"
_QUEUED = "INDEXED BY tasks_queued WHERE status = 'queued'"
_DELAYED = "INDEXED BY tasks_delayed WHERE status = 'queued' AND not_before > 0"
_LOCKING = "INDEXED BY tasks_locking WHERE locks <> '' AND status IN ('queued', 'running')"
_SUSPECT = (
    "INDEXED BY tasks_suspect WHERE started_at < created_at OR ended_at < started_at "
    "OR (status IN ('queued', 'running')) = (ended_at IS NOT NULL) OR (ended_at IS NOT NULL AND cleanup_after IS NULL)"
)
_FIRST_SINCE = "SELECT min(seq) FROM tasks INDEXED BY tasks_by_age WHERE created_at >= ?"
_KEPT_UNTIL = "ended_at + iif(status = 'lost', ?3, ?2)"


def insert(tx: Tx, task: Task, spec: RunSpec, reply: Reply | None) -> None:
    _rows.insert(tx, task, spec=to_json(spec), reply=to_json(reply) if reply else None)


def spec_of(tx: Tx, task_id: str) -> RunSpec:
    """Decode a task's spec. It is read as bytes, so that a damaged command is refused, not run as something else."""
    try:
        stored = scalar(tx, "SELECT CAST(spec AS BLOB) FROM tasks WHERE id = ?", task_id)
        return msgspec.json.decode(stored or b"", type=RunSpec)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"The task's stored row is corrupt ({error}).", "Start the work anew.") from None


def readable_spec(tx: Tx, task_id: str) -> RunSpec | None:
    """The task's spec, or None if it is gone or damaged. A damaged task fails with that error when it starts."""
    try:
        return spec_of(tx, task_id)
    except UserError:
        return None


def save_spec(tx: Tx, spec: RunSpec) -> None:
    update(tx, spec.id, spec=to_json(spec))


def reply_of(tx: Tx, task_id: str) -> Reply | None:
    reply = scalar(tx, "SELECT reply FROM tasks WHERE id = ?", task_id)
    return from_json(reply, Reply, Reply((INBOX,))) if reply else None


def lookup(tx: Tx, reference: str) -> Task | None:
    """Find a task by id or id prefix, or else the newest one with that run id, session key or request id."""
    by_session = "WHERE seq = (SELECT max(seq) FROM tasks WHERE session_key = ?1 OR session_key BETWEEN ?2 AND ?3)"
    asked_for = "INDEXED BY tasks_asked_for WHERE job_id IS NOT NULL AND root <> run_id AND root = ?"
    return (
        _rows.by_prefix(tx, reference, "task")
        or _rows.first(tx, "WHERE run_id = ? ORDER BY seq DESC", reference)
        or _rows.first(tx, by_session, reference, *prefix_range(f"{reference}:run:"))
        or _rows.first(tx, f"{asked_for} ORDER BY seq DESC", reference)
        or _rows.first(tx, f"{_ACTIVE} AND root = ? ORDER BY seq DESC", reference)
    )


def find(tx: Tx, reference: str) -> Task:
    if found := lookup(tx, reference):
        return found
    raise UserError(f"There is no task {reference!r}.", "List them with: openclaw tasks list")


def _matching(
    runtime: str | None, status: str | tuple[str, ...] | None, job_id: str | None, since: int | None
) -> tuple[str, list[Any]]:
    statuses = (status,) if isinstance(status, str) else status or ()
    # A job has few tasks, whatever their status. The plus keeps SQLite from taking the index of statuses.
    terms: dict[str, list[Any]] = {
        "runtime = ?": [runtime] if runtime else [],
        f"{'+' if job_id else ''}status IN ({', '.join('?' * len(statuses))})": [*statuses],
        "job_id = ?": [job_id] if job_id else [],
        "+created_at >= ?": [] if since is None else [since],
        # Tasks are listed by seq, which every index has, so this bounds the search in any of them.
        f"seq >= ({_FIRST_SINCE})": [] if since is None or job_id else [since],
    }
    where = " AND ".join(term for term, values in terms.items() if values) or "1"
    return f"WHERE {where}", [value for values in terms.values() for value in values]


def _among(runtime: str | None, where: str) -> str:
    return where if runtime in (None, "cron") else f"INDEXED BY tasks_by_runtime {where} AND runtime <> 'cron'"


def listed(
    tx: Tx,
    runtime: str | None,
    status: str | tuple[str, ...] | None,
    limit: int | None,
    *,
    job_id: str | None = None,
    since: int | None = None,
) -> Iterator[Task]:
    where, values = _matching(runtime, status, job_id, since)
    return _rows.each(tx, f"{_among(runtime, where)} ORDER BY seq DESC LIMIT ?", *values, limit or -1)


def total(
    tx: Tx,
    runtime: str | None = None,
    status: str | tuple[str, ...] | None = None,
    *,
    job_id: str | None = None,
    since: int | None = None,
) -> int:
    where, values = _matching(runtime, status, job_id, since)
    if job_id or since is not None:
        return count(tx, f"tasks {_among(runtime, where)}", *values)
    return int(scalar(tx, f"SELECT total(total) FROM task_counts {where}", *values))


def running(tx: Tx) -> list[Task]:
    return _rows.all(tx, "WHERE status = 'running'")


def holding_locks(tx: Tx) -> list[Task]:
    """The tasks that have locks: those that run, and those that have been handed to a worker's queue."""
    return _rows.all(tx, f"{_LOCKING} AND (status = 'running' OR worker IS NOT NULL)")


def ahead_at_lock(tx: Tx, task: Task) -> Task | None:
    """The task whose turn at a lock comes before this queued one's: its holder, or else one that has waited longer."""
    wanted = set(task.locks.split())
    if not wanted or task.status != "queued" or task.worker is not None:
        return None
    older = f"{_LOCKING} AND seq < (SELECT seq FROM tasks WHERE id = ?) ORDER BY seq"
    ahead = chain(holding_locks(tx), _rows.each(tx, older, task.id))
    return next((each for each in ahead if wanted.intersection(each.locks.split())), None)


def cancel_requested(tx: Tx) -> list[str]:
    return [
        task_id for (task_id,) in tx.execute("SELECT id FROM tasks WHERE status = 'running' AND cancel_reason <> ''")
    ]


def ready(tx: Tx, lane: Lane, now: int, root: str | None = None) -> Iterator[Task]:
    """The queued tasks whose time has come, oldest first.

    A task's delay is ignored if the clock has gone back to before the task was made.
    """
    due = "lane = ?1 AND (not_before <= ?2 OR created_at > ?2) AND (?3 IS NULL OR root = ?3)"
    return _rows.each(tx, f"{_QUEUED} AND {due} ORDER BY seq", lane, now, root)


def seats_taken(tx: Tx, owner: str) -> dict[Lane, int]:
    """For each local lane in which any task is queued, how many tasks the owner runs there."""
    running = "SELECT count(*) FROM tasks WHERE status = 'running' AND lane = column1 AND owner = ?"
    lanes = f"SELECT column1, ({running}) FROM (VALUES ('chat'), ('run'), ('subagent'))"
    return dict(tx.execute(f"{lanes} WHERE EXISTS (SELECT 1 FROM tasks {_QUEUED} AND lane = column1)", (owner,)))


def next_ready(tx: Tx, now: int) -> int | None:
    earliest: int | None = scalar(tx, f"SELECT min(not_before) FROM tasks {_DELAYED} AND not_before > ?", now)
    return earliest


def has_retry_since(tx: Tx, instant: int) -> bool:
    return bool(count(tx, f"tasks {_DELAYED} AND attempt > 1 AND created_at >= ?", instant))


def queued_before(tx: Tx, instant: int, limit: int) -> list[Task]:
    return _rows.all(tx, "WHERE status = 'queued' AND max(created_at, not_before) < ? LIMIT ?", instant, limit)


def retried_since(tx: Tx, instant: int, limit: int) -> list[Task]:
    """Later attempts, waiting or running, at a slot that came before `instant`, or at a step of that slot's flow."""
    slot = "coalesce(slot, (SELECT slot FROM tasks AS run WHERE run.id = tasks.parent_id))"
    return _rows.all(tx, f"{_ACTIVE} AND attempt > 1 AND {slot} < ? LIMIT ?", instant, limit)


def active(tx: Tx) -> list[Task]:
    return _rows.all(tx, f"{_ACTIVE} ORDER BY seq")


def active_in_lane(tx: Tx, lane: Lane) -> list[Task]:
    """A lane's running tasks and then its queued ones, each oldest first."""
    running = _rows.all(tx, "WHERE status = 'running' AND lane = ? ORDER BY seq", lane)
    return running + _rows.all(tx, f"{_QUEUED} AND lane = ? ORDER BY seq", lane)


def active_of_job(tx: Tx, job_id: str) -> list[Task]:
    return _rows.all(tx, f"{_ACTIVE} AND job_id = ? ORDER BY seq", job_id)


def has_active_slot(tx: Tx, job_id: str) -> bool:
    return bool(scalar(tx, f"SELECT 1 FROM tasks {_ACTIVE} AND job_id = ? AND slot IS NOT NULL LIMIT 1", job_id))


def active_of_root(tx: Tx, root: str) -> list[Task]:
    return _rows.all(tx, f"{_ACTIVE} AND root = ? ORDER BY seq", root)


def has_queued(tx: Tx, root: str) -> bool:
    return bool(scalar(tx, f"SELECT 1 FROM tasks {_QUEUED} AND root = ? LIMIT 1", root))


def workable(tx: Tx, root: str) -> bool:
    """Whether the request has anything left but a flow's own task, which may be waiting for a person."""
    working = "root = ? AND (step_id IS NOT NULL OR flow_id IS NULL)"
    return bool(scalar(tx, f"SELECT 1 FROM tasks {_ACTIVE} AND {working} LIMIT 1", root))


def of_request(tx: Tx, task: Task) -> list[Task]:
    """The runs of the same job that were asked for together with this one: its projects and their attempts."""
    return _rows.all(tx, "WHERE job_id = ? AND slot IS ? AND root = ? ORDER BY seq", task.job_id, task.slot, task.root)


def attempts_at_slot(tx: Tx, run: Task) -> Iterator[Task]:
    """The attempts at this run's slot in its project, the latest first and one at a time."""
    same = "INDEXED BY tasks_by_slot WHERE job_id = ? AND slot = ? AND project = ?"
    return _rows.each(tx, f"{same} ORDER BY attempt DESC", run.job_id, run.slot, run.project)


def last_attempts(tx: Tx, task: Task) -> list[Task]:
    """The latest attempt in each project, among the runs that were asked for together with this one."""
    return list({each.project: each for each in of_request(tx, task)}.values())


def last_started(tx: Tx, job_id: str, limit: int) -> list[Task]:
    return _rows.all(tx, "WHERE job_id = ? AND started_at IS NOT NULL ORDER BY seq DESC LIMIT ?", job_id, limit)


def has_slot(tx: Tx, job_id: str, slot: int) -> bool:
    return bool(scalar(tx, "SELECT 1 FROM tasks WHERE job_id = ? AND slot = ?", job_id, slot))


def has_remote(tx: Tx) -> bool:
    queued, running = f"tasks {_QUEUED} AND lane = 'remote'", "tasks WHERE status = 'running' AND lane = 'remote'"
    return bool(scalar(tx, f"SELECT EXISTS (SELECT 1 FROM {queued}) OR EXISTS (SELECT 1 FROM {running})"))


def worktrees_in_use(tx: Tx) -> set[str]:
    return {name for (name,) in tx.execute(f"SELECT worktree FROM tasks {_ACTIVE} AND worktree IS NOT NULL")}


def queues_waited_on(tx: Tx) -> list[tuple[str, int, int]]:
    """Each queue, how many tasks wait for it, and since when."""
    waiting = f"tasks {_QUEUED} AND lane = 'remote' AND json_valid(spec)"
    columns = "json_extract(spec, '$.place.queue'), count(*), min(created_at)"
    return tx.execute(f"SELECT {columns} FROM {waiting} GROUP BY 1").fetchall()


def agent_has_work(tx: Tx, agent_id: str, now: int) -> bool:
    """Whether the agent has a task that is running or ready to run.

    A flow's own task does not count, nor a run queued behind it, since the flow may be waiting for a person.
    """
    flow_jobs = f"SELECT job_id FROM tasks {_ACTIVE} AND job_id IS NOT NULL AND flow_id IS NOT NULL"
    working = f"agent_id = ? AND not_before <= ? AND (job_id IS NULL OR job_id NOT IN ({flow_jobs}))"
    return bool(scalar(tx, f"SELECT 1 FROM tasks {_ACTIVE} AND {working} LIMIT 1", agent_id, now))


def suspect(tx: Tx, limit: int) -> list[Task]:
    return _rows.all(tx, f"{_SUSPECT} LIMIT ?", limit)


def expired(tx: Tx, now: int) -> int:
    return count(tx, "tasks WHERE cleanup_after <= ?", now)


def expired_after(tx: Tx, now: int, keep_ms: int, keep_lost_ms: int) -> int:
    """How many tasks would have expired if `redate` had applied these retention times to all of them."""
    return count(tx, f"tasks WHERE {_KEPT_UNTIL} <= ?1", now, keep_ms, keep_lost_ms)


def redate(tx: Tx, after: int, keep_ms: int, keep_lost_ms: int) -> tuple[int, int | None]:
    """Apply new retention times to the next chunk of tasks. Returns the chunk's size and its last seq."""
    chunk = f"SELECT seq FROM tasks WHERE seq > ?1 ORDER BY seq LIMIT {CHUNK}"
    change = f"UPDATE tasks SET cleanup_after = {_KEPT_UNTIL} WHERE seq IN ({chunk}) AND cleanup_after <> {_KEPT_UNTIL}"
    tx.execute(change, (after, keep_ms, keep_lost_ms))
    size, last = tx.execute(f"SELECT count(*), max(seq) FROM ({chunk})", (after,)).fetchone()
    return size, last


def prune(tx: Tx, now: int) -> int:
    return delete_chunk(tx, "tasks", "cleanup_after <= ?", now)


def trim_job(tx: Tx, job_id: str, keep: int) -> None:
    tx.execute(
        "DELETE FROM tasks WHERE ended_at IS NOT NULL AND seq IN "
        "(SELECT seq FROM tasks WHERE job_id = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        (job_id, keep),
    )


def trim_offspring(tx: Tx, job_id: str, keep: int) -> None:
    """Delete the flows, steps and subagents of the runs that `trim_job` is about to drop.

    They have no job id of their own, so `trim_job` would miss them.
    """
    first = scalar(tx, "SELECT min(seq) FROM tasks WHERE job_id = ?", job_id)
    last = scalar(tx, "SELECT seq FROM tasks WHERE job_id = ? ORDER BY seq DESC LIMIT 1 OFFSET ?", job_id, keep - 1)
    ended = "seq BETWEEN ?1 AND ?2 - 1 AND ended_at IS NOT NULL"
    tx.execute(
        f"DELETE FROM flows WHERE ended_at IS NOT NULL AND id IN "
        f"(SELECT flow_id FROM tasks NOT INDEXED WHERE {ended} AND job_id = ?3)",
        (first, last, job_id),
    )
    tx.execute(
        f"DELETE FROM tasks WHERE {ended} AND job_id IS NULL AND json_valid(spec) "
        "AND json_extract(spec, '$.jobId') = ?3 AND NOT EXISTS "
        "(SELECT 1 FROM flows WHERE flows.id = flow_id AND flows.ended_at IS NULL)",
        (first, last, job_id),
    )


def append_log(tx: Tx, task_id: str, text: str) -> None:
    tx.execute("INSERT INTO task_logs (task_id, text) SELECT id, ? FROM tasks WHERE id = ?", (text, task_id))


def has_log(tx: Tx, task_id: str) -> bool:
    return bool(scalar(tx, "SELECT 1 FROM task_logs WHERE task_id = ?", task_id))


def log_since(tx: Tx, task_id: str, after: int) -> list[tuple[int, str]]:
    rows = tx.execute("SELECT seq, text FROM task_logs WHERE task_id = ? AND seq > ? ORDER BY seq", (task_id, after))
    return rows.fetchall()
