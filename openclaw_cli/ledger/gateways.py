"""The gateway's entry in the store, and the request that it make way for another.

A gateway enters itself when it is ready, and leaves as it ends. So the entry of one that is gone tells of a crash.
"""

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import HOUR
from openclaw_cli.host.process import locks
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

_CRASH_QUIET_MS = HOUR  # a gateway that keeps crashing comes back every few seconds


class Entry(msgspec.Struct, frozen=True):
    owner: str
    pid: int
    lasting: bool  # false for a single pass


class Request(msgspec.Struct, frozen=True):
    owner: str  # the gateway that is asked
    deadline: int | None = None  # when its runs are ended, if they have not finished


def _entry(tx: Tx) -> Entry | None:
    return from_json(switches.get(tx, "gateway"), Entry, None)


def ready(tx: Tx, paths: Paths) -> Entry | None:
    """The gateway that holds the lock, once it is ready."""
    entry = _entry(tx)
    is_there = entry and entry.pid == locks.gateway_pid(paths) and locks.owner_is_alive(paths, entry.owner)
    return entry if is_there else None


def enter(tx: Tx, entry: Entry, now: int) -> None:
    """Enter a gateway that has the lock, and tell the owner if the one before it crashed."""
    before = _entry(tx)
    switches.put(tx, "gateway", to_json(entry))
    if not (before and before.lasting):
        return
    tx.log("gateway.crashed", f"The gateway before this one (pid {before.pid}) ended without stopping", pid=before.pid)
    told_at = from_json(switches.get(tx, "crash-told-at"), int, 0)
    if not 0 <= now - told_at < _CRASH_QUIET_MS:
        switches.put(tx, "crash-told-at", to_json(now))
        notices.tell(tx, wording.gateway_crashed(before.pid), now)


def leave(tx: Tx, owner: str) -> None:
    entry = _entry(tx)
    if entry and entry.owner == owner:
        forget(tx)


def forget(tx: Tx) -> None:
    switches.put(tx, "gateway", None)


def ask_to_make_way(tx: Tx, request: Request) -> None:
    """Ask a lasting gateway to restart, or a single pass to give up the lock."""
    switches.put(tx, "make-way", to_json(request))


def request_to(tx: Tx, owner: str) -> Request | None:
    request = from_json(switches.get(tx, "make-way"), Request, None)
    return request if request and request.owner == owner else None
