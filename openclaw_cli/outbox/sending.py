"""A message's way out of the outbox: each part is marked before it is sent, and its receipt is stored after."""

import random

from msgspec.structs import replace

from openclaw_cli.core.durations import DAY, MINUTE, SECOND, rough_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import DeliveryStatus
from openclaw_cli.core.text import short_id
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.routes import Behind
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json

GIVE_UP_MS = DAY
# A message also gets this many tries, since the machine may have been asleep or without a gateway all day.
_FEWEST_FAILURES = 10
# The monitoring service would take a late ping for a current one.
PING_GIVE_UP_MS = 10 * MINUTE
_FIRST_DELAY_MS = 250
_LONGEST_DELAY_MS = 10 * MINUTE
_LONGEST_UNREACHED_DELAY_MS = 20 * SECOND
_LOGGED_TRIES = 12
_WAIT_SET_AT = "delivery-wait-set-at"


def retry_delay_ms(failures: int) -> int:
    ceiling = min(_FIRST_DELAY_MS << min(failures - 1, 20), _LONGEST_DELAY_MS)
    return random.randint(ceiling // 2, ceiling)


def is_due(message: Outgoing, now: int) -> bool:
    """Whether to try it now. So it is if the clock has gone back: its wait starts in the future, or is over a day."""
    return not (message.failing_since or message.created_at) <= now < message.next_attempt_at <= now + GIVE_UP_MS


def clock_went_back(tx: Tx, now: int) -> bool:
    """Whether it has since a message was last given a time to wait for. That time may then be much too far off."""
    return now < from_json(switches.get(tx, _WAIT_SET_AT), int, 0)


def end_waits(tx: Tx, now: int) -> None:
    deliveries.end_waits(tx, now)
    switches.put(tx, _WAIT_SET_AT, None)
    tx.wake("deliver")


def begin_part(tx: Tx, message: Outgoing, owner: str, repeatable_until: int | None, now: int) -> bool:
    """Mark a part as being sent. False if it was dropped or taken by another process meanwhile, or is a stale ping."""
    if deliveries.get(tx, message.id) != message or message.owner:
        return False
    if message.kind == "ping" and now >= message.created_at + PING_GIVE_UP_MS:
        _end(tx, message, "failed", f"It is too late for this ping. {message.error or ''}".strip(), now)
        return False
    deliveries.update(tx, message.id, owner=owner, attempts=message.attempts + 1, repeatable_until=repeatable_until)
    return True


def store_receipt(tx: Tx, delivery_id: str, receipt: Receipt, parts: int, now: int) -> Outgoing | None:
    """Store how a part fared. Returns the message if that was its end."""
    if not (message := deliveries.get(tx, delivery_id)):
        return None
    deliveries.update(tx, message.id, owner=None, repeatable_until=None, error=receipt.error)
    if receipt.status == "retry":
        return _try_later(tx, message, receipt, now)
    if receipt.status != "delivered":
        return _end(tx, message, receipt.status, receipt.error, now)
    sent, first_id = message.parts_sent + 1, message.message_id or receipt.message_id
    deliveries.update(tx, message.id, parts_sent=sent, message_id=first_id, failures=0, failing_since=None)
    if receipt.message_id:
        deliveries.note_part(tx, message.id, receipt.message_id)
    return _end(tx, replace(message, message_id=first_id), "delivered", None, now) if sent >= parts else None


def _try_later(tx: Tx, message: Outgoing, receipt: Receipt, now: int) -> Outgoing | None:
    """Set the time of the next try, or give up and return the message."""
    since = min(message.failing_since or now, now)
    if now >= since + GIVE_UP_MS and message.failures >= _FEWEST_FAILURES:
        ended = _end(tx, message, "failed", f"{receipt.error} (tried for {rough_duration(now - since)})", now)
        # The next message has waited behind this one, so that wait counts as its own.
        if behind := deliveries.head(tx, message.destination):
            deliveries.update(tx, behind.id, failing_since=max(since, behind.created_at), failures=message.failures)
        return ended
    delay = max(retry_delay_ms(message.failures + 1), min(receipt.retry_after_ms or 0, GIVE_UP_MS))
    if receipt.unreached:
        delay = min(delay, _LONGEST_UNREACHED_DELAY_MS)
    if message.kind == "ping":  # or it would keep current pings waiting after its own time is up
        delay = min(delay, max(message.created_at + PING_GIVE_UP_MS - now, 0))
    if clock_went_back(tx, now):
        end_waits(tx, now)
    switches.put(tx, _WAIT_SET_AT, str(now))
    deliveries.update(tx, message.id, failures=message.failures + 1, failing_since=since, next_attempt_at=now + delay)
    if receipt.unreached and message.failures > _LOGGED_TRIES and receipt.error == message.error:
        return None
    tx.log(
        "delivery.retrying",
        f"Delivery {short_id(message.id)} to {message.to}: {receipt.error}; next try in {rough_duration(delay)}",
        deliveryId=message.id,
        delayMs=delay,
    )
    return None


def network_is_back(tx: Tx, channel: str, now: int) -> None:
    """Try the channel's messages at once. A wait that is longer than one for the network was the service's wish."""
    for message in deliveries.heads(tx):
        if message.to.channel == channel and now < message.next_attempt_at <= now + _LONGEST_UNREACHED_DELAY_MS:
            deliveries.update(tx, message.id, next_attempt_at=now)
            tx.wake("deliver")


def _end(tx: Tx, message: Outgoing, status: DeliveryStatus, error: str | None, now: int) -> Outgoing:
    deliveries.update(tx, message.id, status=status, error=error, ended_at=now, owner=None)
    ended = replace(message, status=status, error=error, ended_at=now, owner=None)
    deliveries.note_ending(tx, ended)
    if status != "delivered":
        _tell_of_loss(tx, ended, now)
    elif message.kind != "ping":
        inbox.mark_alerts_read(tx, from_json(message.inbox_ids, tuple[str, ...], ()))
        line = f"Delivered {short_id(message.id)} ({message.title}) to {message.to}"
        tx.log("delivery.delivered", line, deliveryId=message.id, taskId=message.task_id)
    return ended


def _tell_of_loss(tx: Tx, message: Outgoing, now: int) -> None:
    if message.is_answer:  # the person who asked would otherwise wait for ever
        notices.tell(tx, wording.answer_lost(message), now, Behind(message))
    notice = wording.message_undelivered(message, deliveries.stored_text(tx, message))
    if message.best_effort:
        line = f"Delivery {short_id(message.id)} ({message.title}): {notice.detail}"
        tx.log("delivery.failed", line, deliveryId=message.id, status=message.status)
    else:
        notices.tell(tx, notice, now)
        tx.wake("health")


def recover(tx: Tx, message: Outgoing, now: int) -> Outgoing | None:
    """Settle a message whose sender died before it stored a part's receipt. Returns the message if it has ended.

    A "may not have arrived" notice is sent again, since a duplicate of that is harmless.
    """
    if message.kind == "doubt" or (message.repeatable_until is not None and now < message.repeatable_until):
        deliveries.update(tx, message.id, owner=None)
        tx.wake("deliver")
        return None
    return _end(tx, message, "unknown", "The sender stopped before the service had answered.", now)


def retry(tx: Tx, message: Outgoing, now: int) -> None:
    """Send it again from the part that failed. It keeps its id and its place, and its queue's wait ends."""
    if message.status == "delivered":
        raise UserError(f"Delivery {short_id(message.id)} has arrived.", "Only one that has not can be retried.")
    deliveries.update(
        tx, message.id, status="pending", next_attempt_at=now, failures=0, failing_since=None, ended_at=None
    )
    if ahead := deliveries.head(tx, message.destination):
        deliveries.update(tx, ahead.id, next_attempt_at=now)
    tx.wake("deliver")


def drop(tx: Tx, message: Outgoing) -> None:
    deliveries.delete(tx, message.id)
    tx.wake("deliver")
