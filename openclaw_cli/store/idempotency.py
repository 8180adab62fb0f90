"""Replies to inbound requests, by idempotency key."""

from typing import Any

import msgspec

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import delete_chunk, scalar, to_json


def earlier_reply(tx: Tx, key: str) -> dict[str, Any] | None:
    reply = scalar(tx, "SELECT reply FROM inbound_replies WHERE key = ?", key)
    return msgspec.json.decode(reply) if reply else None


def remember(tx: Tx, key: str, reply: dict[str, Any], now: int) -> None:
    tx.execute("INSERT INTO inbound_replies (key, reply, created_at) VALUES (?, ?, ?)", (key, to_json(reply), now))


def prune(tx: Tx, before: int) -> int:
    return delete_chunk(tx, "inbound_replies", "created_at < ?", before)
