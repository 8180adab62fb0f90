"""The outbox."""

from collections.abc import Iterator
from typing import Any, Literal, TypedDict
from zlib import crc32

import msgspec

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.targets import DeliveryStatus, Target
from openclaw_cli.store import outputs, switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, count, delete_chunk, filters, from_json, scalar

# A `doubt` tells a chat that an answer may have been lost.
DeliveryKind = Literal["result", "alert", "notice", "message", "ping", "doubt"]

UNREADABLE = Target("an unreadable target")
HEAD_CHARS = 16_000  # of a message, in its own row


class Outgoing(msgspec.Struct, frozen=True):
    id: str
    kind: DeliveryKind
    destination: str
    target: str
    title: str
    text: str  # once stored, only the start of a long one: see `whole_text`
    body: str | None
    created_at: int
    next_attempt_at: int
    agent_id: str | None
    job_id: str | None
    task_id: str | None
    best_effort: bool
    hook_chain: str
    status: DeliveryStatus = "pending"
    attempts: int = 0
    failures: int = 0  # since a part was last accepted
    failing_since: int | None = None
    parts_sent: int = 0
    owner: str | None = None
    repeatable_until: int | None = None  # how long the receiver would drop a repeat of the part being sent
    message_id: str | None = None
    error: str | None = None
    ended_at: int | None = None
    approval_id: str | None = None  # the inbox item that its buttons decide
    is_answer: bool = False  # to a message from its chat, whose sender is waiting
    markdown_chars: int = 0  # fixed when it is queued, so that a change of config cannot move its parts
    files: str | None = None
    mark: str | None = None  # by which its incident can withdraw it
    is_urgent: bool = False
    is_reminder: bool = False  # it has the buttons Done and Snooze
    inbox_ids: str | None = None  # of the items that it is a copy of, as JSON

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return from_json(self.files, tuple[Attachment, ...], ())

    @property
    def to(self) -> Target:
        return from_json(self.target, Target, UNREADABLE)

    @property
    def webhook_body(self) -> dict[str, Any] | None:
        return from_json(self.body, dict[str, Any], {}) or None

    @property
    def is_corrupt(self) -> bool:
        lost = (self.body and not self.webhook_body) or (self.files and not self.attachments)
        return self.to == UNREADABLE or bool(lost)


class OutgoingChanges(TypedDict, total=False):
    kind: DeliveryKind
    status: DeliveryStatus
    next_attempt_at: int
    attempts: int
    failures: int
    failing_since: int | None
    parts_sent: int
    owner: str | None
    repeatable_until: int | None
    message_id: str | None
    error: str | None
    ended_at: int | None


_rows = Rows("deliveries", Outgoing)
get, delete = _rows.get, _rows.delete
update = _rows.updater(OutgoingChanges)

_PENDING = "INDEXED BY deliveries_pending WHERE status = 'pending'"
_UNDELIVERED = "status IN ('failed', 'unknown') AND best_effort = 0"
_OWED = "INDEXED BY deliveries_owed WHERE status = 'pending' AND best_effort = 0"
_URGENT = "INDEXED BY deliveries_urgent WHERE status = 'pending' AND kind = 'alert'"


def _first_of_each(among: str) -> str:
    """A clause that selects the oldest message of each destination.

    It hops from one destination to the next, so that a long queue behind a dead one is not read.
    """
    return f"""
        WHERE seq IN (
            WITH RECURSIVE each (name) AS (
                SELECT min(destination) FROM deliveries {among}
                UNION ALL
                SELECT (SELECT min(destination) FROM deliveries {among} AND destination > name) FROM each
                WHERE name IS NOT NULL
            )
            SELECT (SELECT min(seq) FROM deliveries {among} AND destination = name) FROM each
        ) ORDER BY seq
    """


def insert(tx: Tx, message: Outgoing) -> None:
    _rows.insert(tx, msgspec.structs.replace(message, text=message.text[:HEAD_CHARS]))
    if tail := message.text[HEAD_CHARS:]:
        tx.execute("INSERT INTO delivery_tails (delivery_id, text) VALUES (?, ?)", (message.id, tail))


def note_part(tx: Tx, delivery_id: str, message_id: str) -> None:
    tx.execute("INSERT OR IGNORE INTO sent_parts (message_id, delivery_id) VALUES (?, ?)", (message_id, delivery_id))


def with_part(tx: Tx, message_id: str) -> list[Outgoing]:
    """The messages, in any chat, that have a sent part with this id. The newest is first."""
    return _rows.all(
        tx, "WHERE id IN (SELECT delivery_id FROM sent_parts WHERE message_id = ?) ORDER BY seq DESC", message_id
    )


def whole_text(tx: Tx, message: Outgoing) -> str:
    return outputs.whole(tx, message.task_id, stored_text(tx, message))


def stored_text(tx: Tx, message: Outgoing) -> str:
    """The message's text as it is stored, with a marker in place of most of a large result."""
    tail: str | None = scalar(tx, "SELECT text FROM delivery_tails WHERE delivery_id = ?", message.id)
    return message.text + (tail or "")


def find(tx: Tx, reference: str) -> Outgoing:
    return _rows.find(tx, reference, "delivery", "deliveries list")


def heads(tx: Tx) -> list[Outgoing]:
    """The next message of each destination: its oldest alert, else its oldest message.

    An alert waits only for a part that is being sent.
    """
    oldest = {message.destination: message for message in _rows.each(tx, _first_of_each(_PENDING))}
    for alert in _rows.all(tx, _first_of_each(_URGENT)):
        if not oldest[alert.destination].owner:
            oldest[alert.destination] = alert
    return list(oldest.values())


def head(tx: Tx, destination: str) -> Outgoing | None:
    return _rows.first(tx, f"{_PENDING} AND destination = ? ORDER BY seq", destination)


def end_waits(tx: Tx, now: int) -> None:
    tx.execute("UPDATE deliveries SET next_attempt_at = ?1 WHERE status = 'pending' AND next_attempt_at > ?1", (now,))


def is_untried(tx: Tx, message: Outgoing) -> bool:
    """Whether a message that must arrive still waits for its first try, at a destination that has not failed."""
    first = head(tx, message.destination)
    return message.status == "pending" and not message.best_effort and not (first and first.failures)


def longest_owed(tx: Tx) -> list[Outgoing]:
    """The oldest pending message of each destination, of those that must arrive."""
    return _rows.all(tx, _first_of_each(_OWED))


def copies_wanted(tx: Tx) -> set[str]:
    """The attachments that may yet be sent: those of undelivered messages, and of flows that have not succeeded."""
    rows = tx.execute(
        "SELECT files FROM deliveries INDEXED BY deliveries_with_files "
        "WHERE files IS NOT NULL AND status <> 'delivered' "
        "UNION ALL SELECT files FROM flow_steps WHERE files <> '[]' "
        "AND flow_id IN (SELECT id FROM flows WHERE status <> 'succeeded')"
    )
    return {each.copy for (files,) in rows for each in from_json(files, tuple[Attachment, ...], ())}


def unsent(tx: Tx, mark: str) -> Outgoing | None:
    """The message with this mark, if none of it has gone out or is on its way."""
    return _rows.first(tx, "WHERE mark = ? AND status = 'pending' AND owner IS NULL AND parts_sent = 0", mark)


def withdraw(tx: Tx, mark: str) -> bool:
    if message := unsent(tx, mark):
        delete(tx, message.id)
        tx.wake("deliver")
    return bool(message)


def being_sent(tx: Tx) -> list[Outgoing]:
    return _rows.all(tx, "WHERE owner IS NOT NULL")


def of_task(tx: Tx, task_id: str) -> list[Outgoing]:
    return _rows.all(tx, "WHERE task_id = ? ORDER BY seq", task_id)


def each(tx: Tx, status: str | None, job_id: str | None, limit: int | None) -> Iterator[Outgoing]:
    """Newest first, one at a time."""
    where, values = filters(status=status, job_id=job_id)
    return _rows.each(tx, f"{where} ORDER BY seq DESC LIMIT ?", *values, limit or -1)


def listed(tx: Tx, status: str | None, job_id: str | None, limit: int | None) -> list[Outgoing]:
    return list(each(tx, status, job_id, limit))


def undelivered(tx: Tx, limit: int = -1) -> list[Outgoing]:
    """Oldest first. A limit leaves out the oldest, so that they cannot hide a new loss."""
    newest = f"SELECT seq FROM deliveries WHERE {_UNDELIVERED} ORDER BY seq DESC LIMIT ?"
    return _rows.all(tx, f"WHERE seq IN ({newest}) ORDER BY seq", limit)


def _loss_switch(destination: str) -> str:
    return f"last-lost:{crc32(destination.encode()):08x}"  # a destination may hold a secret


def note_ending(tx: Tx, message: Outgoing) -> None:
    """Keep whether its destination has lost a message and taken none since. Their times cannot tell: clocks go back."""
    if message.status == "delivered" or not message.best_effort:
        switches.put(tx, _loss_switch(message.destination), None if message.status == "delivered" else message.status)


def last_loss(tx: Tx, destination: str) -> str | None:
    """The status of the message that the destination lost last, unless it has taken another since."""
    return switches.get(tx, _loss_switch(destination))


def totals(tx: Tx) -> tuple[int, int]:
    """How many are pending, and how many have failed or are unknown."""
    return count(tx, "deliveries WHERE status = 'pending'"), count(tx, f"deliveries WHERE {_UNDELIVERED}")


def backlog(tx: Tx, job_id: str) -> int:
    waiting = f"job_id = ? AND status IN ('pending', 'failed', 'unknown') AND (status = 'pending' OR {_UNDELIVERED})"
    return count(tx, f"deliveries INDEXED BY deliveries_by_job WHERE {waiting}", job_id)


def prune(tx: Tx, before: int) -> int:
    """Delete a chunk of old messages. One that must arrive and did not is kept until a person retries or drops it."""
    delivered = delete_chunk(
        tx, "deliveries", "status = 'delivered' AND best_effort IN (0, 1) AND ended_at < ?", before
    )
    given_up = "status IN ('failed', 'unknown') AND best_effort = 1 AND ended_at < ?"
    return delivered + delete_chunk(tx, "deliveries", given_up, before)


def trim_job(tx: Tx, job_id: str, keep: int) -> None:
    tx.execute(
        "DELETE FROM deliveries WHERE seq IN (SELECT seq FROM deliveries INDEXED BY deliveries_by_job "
        f"WHERE job_id = ? AND status <> 'pending' AND NOT ({_UNDELIVERED}) ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        (job_id, keep),
    )


def delivered_since(tx: Tx, channel: str, recipients: list[str], since: int) -> list[Outgoing]:
    """The last messages that reached any of these recipients, through any account. The newest is first."""
    return _rows.all(
        tx,
        "INDEXED BY deliveries_by_status WHERE status = 'delivered' AND best_effort IN (0, 1) AND ended_at >= ? "
        "AND destination LIKE ? AND CASE WHEN json_valid(target) THEN json_extract(target, '$.to') END "
        f"IN (?{', ?' * (len(recipients) - 1)}) ORDER BY ended_at DESC, seq DESC LIMIT 100",
        since,
        f"{channel}|%",
        *recipients,
    )
