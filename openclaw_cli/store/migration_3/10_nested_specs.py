"""Group the fields of every stored run spec into its parts."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

_PARTS = {
    "grants": ("sandbox", "allowNetwork", "allowWeb", "allowHosts", "allowRead", "secrets", "mcp"),
    "audience": ("fromChat", "group"),
    "place": ("project", "worktree", "worktreeOwner", "base", "setup", "queue"),
    "input": ("data", "events", "echoes", "gate", "resumes", "warnings", "recall"),
    "stages": ("until", "when", "verify", "verifyAttempts", "branch", "pullRequest"),
}
_CHUNK = 500


def apply(connection: sqlite3.Connection) -> None:
    _rewrite(connection, "tasks", "spec", _nest)
    _rewrite(connection, "tasks", "reply", _nest_reply)
    _rewrite(connection, "sessions", "place", _nest)
    _rewrite(connection, "flow_specs", "spec", _nest)
    _rewrite(connection, "flows", "plan", _nest_holder)
    _rewrite(connection, "inbox", "call", _nest_holder)


def _nest(spec: Json) -> None:
    for part, keys in _PARTS.items():
        if found := {key: spec.pop(key) for key in keys if key in spec}:
            spec[part] = found
    if "cause" in spec:
        spec["hookChain"] = spec.pop("cause")
    for key in ("tokenBudget", "costBudgetUsd"):  # worked out anew when a run starts
        spec.pop(key, None)


def _nest_reply(reply: Json) -> None:
    if reply.get("requester"):
        _nest(reply["requester"])
    if reply.get("then"):
        _nest_reply(reply["then"])


def _nest_holder(holder: Json) -> None:
    _nest(holder["spec"])


def _rewrite(connection: sqlite3.Connection, table: str, column: str, change: Callable[[Json], None]) -> None:
    chunk = f"SELECT rowid, CAST({column} AS BLOB) FROM {table} WHERE rowid > ? AND {column} NOT NULL ORDER BY rowid"
    last = -1
    while rows := connection.execute(f"{chunk} LIMIT {_CHUNK}", (last,)).fetchall():
        for last, stored in rows:
            try:
                value = json.loads(stored.decode())
                change(value)
                text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
                connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (text, last))
            except (ValueError, TypeError, KeyError, AttributeError):
                continue  # a damaged row
