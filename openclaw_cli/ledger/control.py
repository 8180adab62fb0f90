"""What a person may do to tasks: queue, cancel and retry."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.targets import Target
from openclaw_cli.core.tasks import NotifyPolicy, Reply, Task
from openclaw_cli.core.text import short_id
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import lifecycle, run_ids, subagents
from openclaw_cli.ledger.enqueue import enqueue, enqueue_anew
from openclaw_cli.ledger.tables import tasks, worktrees
from openclaw_cli.ledger.views import task_name
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.store.database import Tx

BY_USER = "Cancelled by the user."


def cancel(tx: Tx, settings: Settings, task_id: str, reason: str, now: int, *, replaced: bool = False) -> None:
    """End the task and its subagents. Where a live process runs one, that process is asked to."""
    task = tasks.get(tx, task_id)
    if not (task and task.is_active):
        return
    tasks.update(tx, task.id, cancel_reason=reason, replaced=replaced)
    if any(plugin.takes_cancel(tx, settings, task, reason, now) for plugin in plugins()):
        return
    if task.session_key:
        for child in subagents.descendants(tx, task):
            cancel(tx, settings, child.id, reason, now)
    # `worker` is "" for a queued task that has been handed to Temporal, where it may start at any moment.
    if task.worker is not None or (task.owner and locks.owner_is_alive(settings.paths, task.owner)):
        tx.wake("dispatch")
    else:
        lifecycle.finish_if_running(tx, settings, task.id, Outcome("cancelled"), now)


def cancel_task(tx: Tx, settings: Settings, reference: str, now: int) -> Task:
    task = run_ids.task(tx, reference)
    if not task.is_active:
        raise UserError(f"Task {task_name(task)} has already ended as {task.status}.", "There is nothing to cancel.")
    cancel(tx, settings, task.id, BY_USER, now)
    return task


def queue_turn(tx: Tx, settings: Settings, spec: RunSpec, reply_to: Target, now: int) -> Task:
    settings.policy.check_automation()
    return enqueue(tx, settings, spec, "direct", now, Reply((reply_to,)))


def set_notify(tx: Tx, reference: str, policy: NotifyPolicy) -> Task:
    task_id = run_ids.task(tx, reference).id
    tasks.update(tx, task_id, notify=policy)
    return tasks.find(tx, task_id)


def retry(tx: Tx, task: Task, now: int) -> Task:
    """Queue the same work again, as a request of its own."""
    name = short_id(task.id)
    if task.is_active:
        raise UserError(f"Task {name} is still {task.status}.", f"Wait for it with: openclaw tasks wait {name}")
    for plugin in plugins():
        plugin.check_retry(tx, task)
    spec = tasks.spec_of(tx, task.id)
    if spec.place.worktree and not task.job_id and spec.place.worktree_owner != task.id:
        row = worktrees.get(tx, spec.place.worktree)
        if not row or row.state:
            raise UserError(
                f"The worktree {spec.place.worktree}, in which task {name} worked, is gone.", "Start the work anew."
            )
    return enqueue_anew(tx, task, now)
