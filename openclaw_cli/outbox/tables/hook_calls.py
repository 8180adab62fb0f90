"""The lifecycle hooks that are enabled, and the calls that they are owed."""

from collections.abc import Iterable
from typing import TypedDict

import msgspec

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, scalar, to_json


class EnabledHook(msgspec.Struct, frozen=True):
    name: str
    last_run_at: int | None = None
    last_error: str | None = None


class HookCall(msgspec.Struct, frozen=True):
    seq: int | None
    hook: str
    event: str
    body: str
    hook_chain: str
    owner: str | None = None


class HookChanges(TypedDict, total=False):
    last_run_at: int
    last_error: str | None


class CallChanges(TypedDict, total=False):
    owner: str


_hooks = Rows("hooks", EnabledHook, key="name")
get, enabled, enable, disable = _hooks.get, _hooks.all, _hooks.insert, _hooks.delete
update = _hooks.updater(HookChanges)
_calls = Rows("hook_calls", HookCall, key="seq")
add_call, delete_call = _calls.insert, _calls.delete
update_call = _calls.updater(CallChanges)


def owed(tx: Tx) -> list[str]:
    """The hooks that have calls waiting and none under way."""
    sql = (
        "SELECT name FROM hooks WHERE EXISTS (SELECT 1 FROM hook_calls WHERE hook = name) "
        "AND name NOT IN (SELECT hook FROM hook_calls WHERE owner IS NOT NULL) ORDER BY name"
    )
    return [hook for (hook,) in tx.execute(sql)]


def next_call(tx: Tx, hook: str) -> HookCall | None:
    return _calls.first(tx, "WHERE hook = ? ORDER BY seq", hook)


def owed_since(tx: Tx, hook: str) -> str | None:
    """The time of the event that has waited longest, as its body has it."""
    waiting = "hook_calls WHERE hook = ? AND owner IS NULL AND json_valid(body)"
    stamp: str | None = scalar(
        tx, f"SELECT json_extract(body, '$.timestamp') FROM {waiting} ORDER BY seq LIMIT 1", hook
    )
    return stamp


def under_way(tx: Tx) -> list[HookCall]:
    return _calls.all(tx, "WHERE owner IS NOT NULL")


def drop_unwanted(tx: Tx, hook: str, wanted: Iterable[str]) -> None:
    tx.execute(
        "DELETE FROM hook_calls WHERE hook = ? AND owner IS NULL AND event NOT IN (SELECT value FROM json_each(?))",
        (hook, to_json(list(wanted))),
    )


def drop_beyond(tx: Tx, hook: str, keep: int) -> int:
    oldest = "SELECT seq FROM hook_calls WHERE hook = ? AND owner IS NULL ORDER BY seq DESC LIMIT -1 OFFSET ?"
    return tx.execute(f"DELETE FROM hook_calls WHERE seq IN ({oldest})", (hook, keep)).rowcount
