"""How far behind the gateway's event loop is, for any process to read, even while that loop is stuck.

The gateway writes down when it is next due to write. The times are on the monotonic clock, which all processes share
and which stands still while the machine sleeps, so neither sleep nor a clock step passes for a stall.
"""

import contextlib
import os
import time
from collections.abc import Iterable

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.sleeps import Sleep, sleep_between
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.locks import gateway_pid

STALLED_MS = 10_000
MOST_SLEEPS = 100
_SIZE = 8192


class _Note(msgspec.Struct, frozen=True):
    pid: int
    due: float
    longest_ms: int
    written: tuple[int, float] | None = None  # on the wall clock and the monotonic one
    sleeps: tuple[Sleep, ...] = ()
    unwritable: str | None = None


class Lag(msgspec.Struct, frozen=True):
    pid: int
    ms: int  # how overdue the loop is now
    longest_ms: int  # since this gateway started
    sleeps: tuple[Sleep, ...] = ()  # the latest, with one that the gateway has yet to notice
    unwritable: str | None = None  # why the store refuses the gateway's writes

    @property
    def stalled(self) -> bool:
        return self.ms >= STALLED_MS


def gateway_lag(paths: Paths) -> Lag | None:
    """Read how far behind the gateway is. None when no gateway runs, or before it has written its first note."""
    try:
        note = msgspec.json.decode(paths.gateway_lag.read_bytes(), type=_Note)
    except (OSError, msgspec.DecodeError):
        return None
    if note.pid != gateway_pid(paths):
        return None
    late = max(0, round((time.monotonic() - note.due) * 1000))
    unnoticed = note.written and sleep_between(note.written, (now_ms(), time.monotonic()))
    sleeps = (*note.sleeps, unnoticed) if unnoticed else note.sleeps
    return Lag(note.pid, late, max(late, note.longest_ms), sleeps, note.unwritable)


def note_due(
    paths: Paths, due: float, longest_ms: int, sleeps: Iterable[Sleep] = (), unwritable: str | None = None
) -> None:
    """Write down when the gateway's loop is next due, when the machine has slept, and what keeps the store unwritten.

    Written in place at one size and never synced: it needs no free space and does not wait for the disk.
    """
    note = _Note(os.getpid(), due, longest_ms, (now_ms(), time.monotonic()), tuple(sleeps)[-MOST_SLEEPS:], unwritable)
    with contextlib.suppress(OSError):
        descriptor = os.open(paths.gateway_lag, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.pwrite(descriptor, msgspec.json.encode(note).ljust(_SIZE), 0)
        finally:
            os.close(descriptor)
