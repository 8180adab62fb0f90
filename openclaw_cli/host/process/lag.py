"""How far behind the gateway's event loop is, for any process to read, even while that loop is stuck.

The gateway writes down when it is next due to write. The times are on the monotonic clock, which all processes share
and which stands still while the machine sleeps, so neither sleep nor a clock step passes for a stall.
"""

import contextlib
import os
import time

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.process.locks import gateway_pid

STALLED_MS = 10_000
_SIZE = 128


class _Note(msgspec.Struct, frozen=True):
    pid: int
    due: float
    longest_ms: int


class Lag(msgspec.Struct, frozen=True):
    pid: int
    ms: int  # how overdue the loop is now
    longest_ms: int  # since this gateway started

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
    return Lag(note.pid, late, max(late, note.longest_ms))


def note_due(paths: Paths, due: float, longest_ms: int) -> None:
    """Write down when the gateway's loop is next due.

    Written in place at one size and never synced: it needs no free space and does not wait for the disk.
    """
    with contextlib.suppress(OSError):
        descriptor = os.open(paths.gateway_lag, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.pwrite(descriptor, msgspec.json.encode(_Note(os.getpid(), due, longest_ms)).ljust(_SIZE), 0)
        finally:
            os.close(descriptor)
