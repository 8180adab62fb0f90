"""What the conditions need to know of other processes. It comes from files, so the gateway asks on a thread."""

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.process import locks
from openclaw_cli.host.process.lag import Lag, gateway_lag
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx


class Probes(msgspec.Struct, frozen=True):
    gateway_up: bool
    lag: Lag | None
    dead_owners: set[str]


def owners(tx: Tx) -> set[str]:
    return {task.owner for task in tasks.running(tx) if task.owner}


def probe(paths: Paths, owners: set[str]) -> Probes:
    up = locks.is_held(paths.gateway_lock)
    dead = {owner for owner in owners if not locks.owner_is_alive(paths, owner)}
    return Probes(up, gateway_lag(paths) if up else None, dead)
