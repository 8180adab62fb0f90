"""The ledger's side of a run on a Temporal worker.

A remote task is first queued with no worker. Handed to Temporal, it is still queued, with "" for its worker. It is
running from the moment a worker says so. Two processes may follow one task, so each step here can be repeated.
"""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task, admit
from openclaw_cli.ledger import budgets, large_results, lifecycle, turns
from openclaw_cli.ledger.results import result_message
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox import outbox
from openclaw_cli.runner.temporal.wire import KIB, MAX_SPEC_BYTES, Progress, Report, pack
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx

FORGOTTEN = Report(
    Outcome("lost", error="Temporal no longer has a record of the run, so how it went is not known.", reason="lost")
)


def active(tx: Tx) -> list[Task]:
    return [task for task in tasks.active(tx) if task.lane == "remote"]


def queue_of(tx: Tx, task_id: str) -> str:
    """The queue that a task waits for. Empty for a corrupt row."""
    spec = tasks.readable_spec(tx, task_id)
    return (spec and spec.place.queue) or ""


def say_why_waiting(tx: Tx, queue: str, problem: str | None) -> None:
    if switches.get(tx, f"remote:{queue}") != problem:
        switches.put(tx, f"remote:{queue}", problem)
        if problem:
            tx.log("queue.waiting", problem, queue=queue)


def hand_over(tx: Tx, settings: Settings, task_id: str, now: int) -> None:
    """Mark a task as handed to Temporal. This comes before the call, so a cancel knows that it may have started."""
    task = tasks.get(tx, task_id)
    if not task or task.status != "queued" or task.worker is not None:
        return
    others = tasks.active_of_job(tx, task.job_id) if task.job_id else []
    if any(each.project == task.project and (each.status == "running" or each.worker is not None) for each in others):
        return
    if task.locks and not admit([task], tasks.holding_locks(tx), 1, ()):
        return
    if lifecycle.prepare(tx, settings, task, now):
        tasks.update(tx, task.id, worker="")
        switches.put(tx, _unconfirmed(task.id), "1")
        tx.wake("dispatch")


def _unconfirmed(task_id: str) -> str:
    """The name of the switch that is set until Temporal is known to have the task.

    Once it is cleared, a missing record in Temporal does not prove that the task never ran.
    """
    return f"offer:{task_id}"


def is_confirmed(tx: Tx, task_id: str) -> bool:
    return not switches.get(tx, _unconfirmed(task_id))


def confirm(tx: Tx, task_id: str) -> None:
    switches.put(tx, _unconfirmed(task_id), None)


def spec_to_offer(tx: Tx, settings: Settings, task_id: str, now: int) -> RunSpec | None:
    """The spec to send to a worker, or None if the task had to be ended instead."""
    task = tasks.get(tx, task_id)
    if not (task and task.is_active):
        return None
    if task.cancel_reason:
        finish(tx, settings, task_id, Report(Outcome("cancelled")), now)
        return None
    spec = lifecycle.prepare(tx, settings, task, now)
    if not spec:
        confirm(tx, task_id)
        return None
    spec = budgets.with_what_is_left(tx, settings, large_results.with_whole_input(tx, spec), now)
    if len(pack(spec)) <= MAX_SPEC_BYTES:
        return spec
    limit = f"The run's prompt and input are over the {MAX_SPEC_BYTES // KIB:,} KiB that a worker can be sent."
    failed = Outcome("failed", error=f"{limit} Pass a file's name instead.", reason="setup")
    finish(tx, settings, task_id, Report(failed), now)
    return None


def note_progress(tx: Tx, settings: Settings, task_id: str, progress: Progress, at: int) -> None:
    task = tasks.get(tx, task_id)
    if not (task and task.is_active):
        return
    if task.status == "queued":
        confirm(tx, task_id)
        if task.session_key:
            turns.begin(tx, tasks.spec_of(tx, task_id), None, at)
        lifecycle.mark_running(tx, settings, task, at, worker=progress.worker)
    if progress.gate is not None:
        lifecycle.keep_gate(tx, task_id, progress.gate)
    if progress.log:
        stored = sum(len(text) for _, text in tasks.log_since(tx, task_id, 0))
        if fresh := progress.log[max(stored - progress.offset, 0) :]:
            tasks.append_log(tx, task_id, fresh)


def finish(tx: Tx, settings: Settings, task_id: str, report: Report, at: int) -> None:
    confirm(tx, task_id)
    if report.last:
        note_progress(tx, settings, task_id, report.last, at)
    task = tasks.get(tx, task_id)
    if not (task and task.is_active):
        return
    if task.session_key and sessions.get(tx, task.session_key):
        sessions.append(tx, task.session_key, report.messages)
    outcome = replace(report.outcome, worktree=None, worker=task.worker or None)
    if worktree := report.outcome.worktree:
        # It is on another machine, so `worktrees` here cannot show it and the inbox has to say where it is.
        kept = f"The worktree is kept on the worker {task.worker} at {worktree.path}. {worktree.changes}".strip()
        outbox.to_inbox(tx, result_message(task, replace(outcome, summary=kept)), at)
        outcome = replace(outcome, diagnostics=(*outcome.diagnostics, kept))
    lifecycle.finish_if_running(tx, settings, task_id, outcome, at)
    if outcome.cost_usd:
        budgets.after_spending(tx, settings, at)
