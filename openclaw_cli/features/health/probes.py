"""What the conditions need to know of other processes. It comes from files, so the gateway asks on a thread."""

import contextlib
import os

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.process import locks
from openclaw_cli.host.process.lag import Lag, gateway_lag
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx

_LEAST_FREE_BYTES = 64 * 1024


class Probes(msgspec.Struct, frozen=True):
    gateway_up: bool
    lag: Lag | None
    dead_owners: set[str]
    disk_is_full: bool = False
    is_read_only: bool = False


def owners(tx: Tx) -> set[str]:
    return {task.owner for task in tasks.running(tx) if task.owner}


def probe(paths: Paths, owners: set[str]) -> Probes:
    up = locks.is_held(paths.gateway_lock)
    dead = {owner for owner in owners if not locks.owner_is_alive(paths, owner)}
    return Probes(up, gateway_lag(paths) if up else None, dead, _disk_is_full(paths), not up and _is_read_only(paths))


def _is_read_only(paths: Paths) -> bool:
    """Whether the state folder's own user cannot write to it. That another user cannot says nothing."""
    with contextlib.suppress(OSError):
        return os.stat(paths.state).st_uid == os.geteuid() and not os.access(paths.state, os.W_OK)
    return False


def _disk_is_full(paths: Paths) -> bool:
    """Whether the store's disk has no room for a commit. Some file systems give no figures at all."""
    with contextlib.suppress(OSError):
        disk = os.statvfs(paths.database)
        free_blocks = disk.f_bavail if os.geteuid() else disk.f_bfree  # root may use the reserve
        return disk.f_blocks > 0 and free_blocks * disk.f_frsize < _LEAST_FREE_BYTES
    return False
