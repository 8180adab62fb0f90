"""A task's life: admitted, started, and ended by the one finishing transaction."""

from functools import cache

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.masking import mask
from openclaw_cli.core.origins import OriginKind
from openclaw_cli.core.replies import is_silent, strip_tokens
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import CHAT_SEATS, QUIET_SKIPS, Lane, Task, admit, terminal_status
from openclaw_cli.core.text import clip, joined, one_line, short_id
from openclaw_cli.ledger import results as task_results
from openclaw_cli.ledger import subagents, turns
from openclaw_cli.ledger.tables import sessions, tasks, worktrees
from openclaw_cli.ledger.views import task_json
from openclaw_cli.outbox import hook_events, notices, wording
from openclaw_cli.outbox.tables import hook_calls, inbox
from openclaw_cli.runtime.plugins import Finished, plugins
from openclaw_cli.store.database import Tx, is_store_fault, savepoint
from openclaw_cli.store.rows import to_json

# The ledger keeps the start of a result. The whole of it is in the history, the log or the inbox.
SUMMARY_CHARS = 4_000


class Started(msgspec.Struct, frozen=True):
    task: Task
    spec: RunSpec


def admissible(tx: Tx, settings: Settings, owner: str, now: int, root: str | None = None) -> list[Task]:
    """The queued local tasks that `owner` has seats for. With `root`, only those of that request."""
    seats: dict[Lane, int] = {
        "chat": CHAT_SEATS,
        "run": settings.config.cron.max_concurrent_runs,
        "subagent": settings.config.agents.defaults.subagents.max_concurrent,
    }
    taken = tasks.seats_taken(tx, owner)
    free_seats = {lane: seats[lane] - taken[lane] for lane in taken if taken[lane] < seats[lane]}
    if not free_seats:
        return []
    holding = [*tasks.running(tx), *tasks.holding_locks(tx)]
    leased = [lease.session_key for lease in sessions.leases(tx)]
    admitted: list[Task] = []
    for lane, free in free_seats.items():
        ready = (task for task in tasks.ready(tx, lane, now, root) if not subagents.awaits_results(tx, task))
        admitted += admit(ready, [*holding, *admitted], free, leased)
    return admitted


def start_admitted(tx: Tx, settings: Settings, owner: str, now: int, root: str | None = None) -> list[Started]:
    started = []
    for task in admissible(tx, settings, owner, now, root):
        try:
            started.append(start(tx, settings, task, owner, now))
        except Exception as error:
            # It is the oldest in the queue, so left there it would keep every other task from starting.
            if is_store_fault(error):
                raise
            failed = Outcome("failed", error=mask(f"It could not be started: {error!r}"), reason="internal")
            finish_if_running(tx, settings, task.id, failed, now)
    return [each for each in started if each]


def prepare(tx: Tx, settings: Settings, task: Task, now: int) -> RunSpec | None:
    """A queued task's spec, as the features have completed it. None if the task had to be ended instead."""
    try:
        spec = tasks.spec_of(tx, task.id)
    except UserError as error:
        finish_if_running(tx, settings, task.id, Outcome("failed", error=error.cause), now)
        return None
    for plugin in plugins():
        prepared = plugin.prepare(tx, settings, task, spec, now)
        if isinstance(prepared, Outcome):
            finish_if_running(tx, settings, task.id, prepared, now)
            return None
        spec = prepared
    return spec


def start(tx: Tx, settings: Settings, task: Task, owner: str, now: int) -> Started | None:
    if task.origin == "follow-up":
        task = subagents.gather(tx, task)
    spec = prepare(tx, settings, task, now)
    if not spec:
        return None
    turns.begin(tx, spec, owner, now)
    if spec.place.worktree and spec.place.project and not spec.depth and not isinstance(spec.payload, FlowFile):
        _enter_worktree(tx, task, spec, now)
    return Started(mark_running(tx, settings, task, now, owner=owner), spec)


def _enter_worktree(tx: Tx, task: Task, spec: RunSpec, now: int) -> None:
    """Record the worktree's use. After a follow-up or a later step, it still belongs to the run it was made for."""
    assert spec.place.worktree and spec.place.project
    flow_task = task.parent_id if task.step_id else None
    row = None if task.job_id else worktrees.get(tx, spec.place.worktree)
    if row and not row.state:
        row = replace(row, task_id=flow_task or row.task_id, session_key=spec.session_key or row.session_key)
        worktrees.save(tx, replace(row, used_at=now, holds_work=False, checked_at=None))
        return
    run_id, persistent = flow_task or task.id, not spec.place.worktree_owner
    row = worktrees.Worktree(spec.place.worktree, spec.place.project, task.label, spec.job_id, run_id, persistent, now)
    worktrees.save(tx, replace(row, session_key=spec.session_key))


def mark_running(
    tx: Tx, settings: Settings, task: Task, now: int, *, owner: str | None = None, worker: str | None = None
) -> Task:
    """Record that a task has started. A local one has an owner, and a remote one a worker."""
    started_at = max(now, task.created_at)  # whatever the clock did
    tasks.update(tx, task.id, status="running", owner=owner, worker=worker, started_at=started_at)
    task = replace(task, status="running", owner=owner, worker=worker, started_at=started_at)
    tx.hook_chain = task.hook_chain
    for plugin in plugins():
        plugin.started(tx, task, now)
    if task.notify == "state_changes":
        task_results.notify(tx, settings, task, now)
    tx.log("task.started", f"Task {short_id(task.id)} started: {task.label}", taskId=task.id, jobId=task.job_id)
    return task


def keep_gate(tx: Tx, task_id: str, output: str) -> None:
    """Save the gate's output on the task. Safe to repeat, since a worker may report it twice."""
    spec = tasks.readable_spec(tx, task_id)
    if spec and spec.input.gate != "passed":
        data = joined(spec.input.data, output) if output.strip() else spec.input.data
        tasks.save_spec(tx, replace(spec, input=replace(spec.input, gate="passed", data=data)))


def finish_if_running(tx: Tx, settings: Settings, task_id: str, outcome: Outcome, now: int) -> bool:
    """End a task that is queued or running, with all that follows from it. A terminal state is final."""
    task = tasks.get(tx, task_id)
    if not (task and task.is_active):
        return False
    outcome = _for_readers(task, outcome)
    for plugin in plugins():
        outcome = plugin.ending(tx, task, outcome, now)
    task = _write_ending(tx, settings, task, outcome, now)
    tx.hook_chain = task.hook_chain
    tx.wake("dispatch")
    _log_ending(tx, task, outcome)
    try:
        with savepoint(tx):
            _consequences(tx, settings, task, outcome, now)
    except Exception as error:
        # One damaged row must not keep a task running for ever, or lose what it said.
        if is_store_fault(error):
            raise
        sessions.release(tx, task.id)
        cause, summary = repr(error), outcome.summary
        notice = wording.task_not_recorded(Subject(task_id=task.id), task.label, task.status, cause, summary)
        notices.tell(tx, notice, now)
    return True


def _write_ending(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> Task:
    status, ended_at = terminal_status(outcome), max(now, task.started_at or task.created_at)
    ending: tasks.TaskChanges = {
        "status": status,
        "ended_at": ended_at,
        "cleanup_after": ended_at + settings.config.tasks.keep_ms(status),
        "error": outcome.error,
        "reason": outcome.reason,
        "warnings_json": to_json(outcome.warnings) if outcome.warnings else None,
        "summary": clip(outcome.summary, SUMMARY_CHARS) or None,
        "exit_code": outcome.exit_code,
        "worker": outcome.worker or task.worker or None,
    }
    tasks.update(tx, task.id, **ending)
    return replace(task, **ending)


def _log_ending(tx: Tx, task: Task, outcome: Outcome) -> None:
    took_ms = task.ended_at - task.started_at if task.ended_at and task.started_at else 0
    took = format_duration(took_ms) if took_ms else "0ms"
    said = f": {one_line(outcome.error, 300)}" if outcome.error else ""
    tx.log(
        "task.ended",
        f"Task {short_id(task.id)} {outcome.status} after {took}: {task.label}{said}",
        taskId=task.id,
        jobId=task.job_id,
        status=outcome.status,
        reason=outcome.reason,
        durationMs=took_ms,
    )


def _for_readers(task: Task, outcome: Outcome) -> Outcome:
    """Word a cancel or a quiet skip, and take the quiet tokens off a reply. Every result passes here first."""
    if outcome.status == "cancelled" and task.cancel_reason:
        outcome = replace(outcome, error=task.cancel_reason, reason="cancelled")
    if outcome.reason == "unchanged":
        return replace(outcome, summary="Not run, as its sources have not changed.", error=None)
    if outcome.reason in QUIET_SKIPS:
        return replace(outcome, summary=f"Not run, as --{outcome.reason} decided.", error=None)
    if outcome.verbatim:
        return outcome
    if outcome.summary and is_silent(outcome.summary):
        return replace(outcome, summary="")
    return replace(outcome, summary=strip_tokens(outcome.summary)) if outcome.usage and outcome.summary else outcome


def _consequences(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> None:
    if task.started_at and (task.session_key or outcome.usage):
        turns.end(tx, tasks.spec_of(tx, task.id), outcome, now)
    if outcome.worktree:
        tx.wake("worktrees")
        if not (task.job_id or task.step_id):
            inbox.revise_changes(tx, outcome.worktree.name, outcome.worktree.changes)
    for plugin in plugins():
        outcome = plugin.ended(tx, settings, task, outcome, now)
    delivery = origin_handlers()[task.origin](tx, settings, task, outcome, now)
    if delivery in ("pending", "not_set_up"):
        task = replace(task, delivery=delivery)
        tasks.update(tx, task.id, delivery=delivery)
    if task.notify != "silent":
        task_results.notify(tx, settings, task, now)
    if hook_calls.enabled(tx):
        hook_events.emit(tx, "task:finished", task_json(task), now, task.session_key)


@cache
def origin_handlers() -> dict[OriginKind, Finished]:
    """The handler that finishes the tasks of each origin. The ledger has those that belong to no feature."""
    handlers: dict[OriginKind, Finished] = dict.fromkeys(
        ("direct", "approved", "subagent", "follow-up"), task_results.report_result
    )
    for plugin in plugins():
        handlers |= plugin.origins
    return handlers
