"""What a person may do to tasks: queue, cancel and retry."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.tasks import NotifyPolicy, Reply, Task
from openclaw_cli.core.text import short_id
from openclaw_cli.core.warnings import with_warnings
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import lifecycle, receipts, results, run_ids, subagents
from openclaw_cli.ledger.enqueue import enqueue, enqueue_anew
from openclaw_cli.ledger.tables import tasks, worktrees
from openclaw_cli.ledger.views import task_name
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.tables import deliveries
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


def cancel_task(tx: Tx, settings: Settings, reference: str, now: int, reason: str = BY_USER) -> Task:
    task = run_ids.task(tx, reference)
    if not task.is_active:
        raise UserError(f"Task {task_name(task)} has already ended as {task.status}.", "There is nothing to cancel.")
    cancel(tx, settings, task.id, reason, now)
    return task


def queue_turn(tx: Tx, settings: Settings, spec: RunSpec, reply_to: Target, now: int) -> Task:
    settings.policy.check_automation()
    return enqueue(tx, settings, spec, "direct", now, Reply((reply_to,)))


def post_reply(tx: Tx, settings: Settings, spec: RunSpec, outcome: Outcome, to: Target, now: int) -> outbox.PostResult:
    """Send on the reply of a turn that a person ran at the terminal. Its prompt is private, so it has no title."""
    said = strip_tokens(outcome.summary).rstrip()
    text = with_warnings(said, outcome.warnings)
    message = outbox.Message("result", "", text, spec.agent_id, task_id=spec.id, files=outcome.files)
    message = replace(message, markdown_chars=len(said) if outcome.markdown else 0)
    return outbox.post(tx, settings, message, [to], now)


def set_notify(tx: Tx, reference: str, policy: NotifyPolicy) -> Task:
    task_id = run_ids.task(tx, reference).id
    tasks.update(tx, task_id, notify=policy)
    return tasks.find(tx, task_id)


def owes_result(task: Task) -> bool:
    """Whether the task's work is done, and its result is not known to have arrived."""
    return task.status == "succeeded" and task.delivery in ("pending", "failed", "unknown", "not_set_up")


def send_again(tx: Tx, settings: Settings, task: Task, now: int) -> Task:
    """Send a task's result to those who have not got it. The work is not repeated."""
    sent = [each for each in deliveries.of_task(tx, task.id) if each.kind == "result"]
    unarrived = [each for each in sent if each.status != "delivered"]
    if task.delivery == "not_set_up" or not unarrived:  # some have no message, or it was dropped
        _post_anew(tx, settings, task, {each.to for each in sent}, now)
    for message in unarrived:
        receipts.retry(tx, message, now)
    return tasks.find(tx, task.id)


def _post_anew(tx: Tx, settings: Settings, task: Task, served: set[Target], now: int) -> None:
    from openclaw_cli.outbox.channels.registry import resolve_target, setup_problem

    named = (resolve_target(settings, each) for each in results.own_targets(tx, settings, tasks.spec_of(tx, task.id)))
    targets = [each for each in named if each != INBOX and each not in served]
    for target in targets:
        if problem := setup_problem(settings, target):
            raise UserError(f"The result of task {short_id(task.id)} still cannot be sent.", problem)
    if not (targets and task.summary):
        raise UserError(
            f"Task {short_id(task.id)} has no chat left to send its result to.",
            f"Read it with: openclaw tasks show {short_id(task.id)}. To repeat the work, add --run-again.",
        )
    message = results.result_message(task, Outcome("succeeded", task.summary, warnings=task.warnings))
    tasks.update(tx, task.id, delivery=outbox.post(tx, settings, message, targets, now).status)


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
