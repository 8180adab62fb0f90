"""Clear up after dead processes, with the lock probes and process scans on a thread and outside any transaction."""

import asyncio

from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import recovery
from openclaw_cli.runtime.runtime import Runtime


async def recover(runtime: Runtime, *, thorough: bool = False) -> None:
    """Release what dead processes hold in the store, and end their children.

    `thorough` also ends the children of a dead process that holds nothing in the store.
    """
    paths, others = runtime.settings.paths, runtime.read(recovery.holders) - {runtime.owner.id}

    def find_dead() -> set[str]:
        dead = {owner for owner in others if not locks.owner_is_alive(paths, owner)}
        if dead or thorough:
            recovery.end_orphans(paths)
        return dead

    if not (others or thorough):
        return
    # A dead owner stays dead, so the answer still holds when the transaction begins.
    if dead := await asyncio.to_thread(find_dead):
        await runtime.write(lambda tx: recovery.release(tx, runtime.settings, dead, now_ms()))
