"""What becomes of a message in the outbox, passed on to the run that sent it and to the lifecycle hooks."""

from msgspec.structs import replace

from openclaw_cli.core.record import present
from openclaw_cli.core.targets import DeliveryStatus
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import hook_events, sending
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.store.database import Tx

_WORST_FIRST: tuple[DeliveryStatus, ...] = ("failed", "unknown", "pending", "delivered")


def store(tx: Tx, delivery_id: str, receipt: Receipt, parts: int, now: int) -> None:
    ended = sending.store_receipt(tx, delivery_id, receipt, parts, now)
    if not ended:
        return
    _report_to_run(tx, ended)
    if ended.status == "delivered" and ended.kind != "ping":
        _report_to_hooks(tx, ended, now)


def recover(tx: Tx, message: Outgoing, now: int) -> None:
    if ended := sending.recover(tx, message, now):
        _report_to_run(tx, ended)


def retry(tx: Tx, message: Outgoing, now: int) -> None:
    sending.retry(tx, message, now)
    _report_to_run(tx, message)


def drop(tx: Tx, message: Outgoing) -> None:
    sending.drop(tx, message)
    if message.status != "delivered":
        _report_to_run(tx, message, dropped=True)


def _report_to_hooks(tx: Tx, message: Outgoing, now: int) -> None:
    tx.hook_chain = message.hook_chain
    context = present(
        deliveryId=message.id, channel=message.to.channel, to=str(message.to), jobId=message.job_id,
        taskId=message.task_id, content=deliveries.stored_text(tx, message), messageId=message.message_id,
    )  # fmt: skip
    hook_events.emit(tx, "message:sent", context, now)


def _report_to_run(tx: Tx, message: Outgoing, *, dropped: bool = False) -> None:
    """Set a run's delivery status to that of its worst message. The run's own status never changes."""
    if message.kind != "result" or not message.task_id:
        return
    results = [each for each in deliveries.of_task(tx, message.task_id) if each.kind == "result"]
    if dropped:
        results.append(replace(message, status="failed", error=f"Dropped. {message.error or ''}".strip()))
    worst = min(results, key=lambda each: _WORST_FIRST.index(each.status))
    task = tasks.get(tx, message.task_id)
    if task and task.delivery == "not_set_up":
        return  # another of its targets is not set up, which is worse than any result of this one
    tasks.update(tx, message.task_id, delivery=worst.status)
    if message.job_id:
        for plugin in plugins():
            plugin.delivered(tx, message.job_id, message.task_id, worst.status, worst.error)
