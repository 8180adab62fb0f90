"""End what dead processes left behind."""

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome
from openclaw_cli.host.process import janitor, locks
from openclaw_cli.ledger import lifecycle, receipts
from openclaw_cli.ledger.tables import sessions as stored_sessions
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables import hook_calls as hooks
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.store.database import Tx


def holders(tx: Tx) -> set[str]:
    """The processes that hold something in the store."""
    held = (tasks.running(tx), stored_sessions.leases(tx), deliveries.being_sent(tx), hooks.under_way(tx))
    return {row.owner for rows in held for row in rows if row.owner}


def dead_owners(tx: Tx, paths: Paths) -> set[str]:
    return {owner for owner in holders(tx) if not locks.owner_is_alive(paths, owner)}


def end_orphans(paths: Paths) -> None:
    """End the children of dead processes. It comes before their tasks end, so that no retry runs beside them."""
    for file in paths.owners.glob("[!.]*"):
        if not locks.is_held(file):
            janitor.end_groups(str(file), just_died=False)


def recover(tx: Tx, settings: Settings, now: int) -> int:
    """End what dead processes left behind. Returns how many tasks that was."""
    dead = dead_owners(tx, settings.paths)
    end_orphans(settings.paths)
    return release(tx, settings, dead, now)


def release(tx: Tx, settings: Settings, dead: set[str], now: int) -> int:
    """The store's part of `recover`."""
    lost = [task for task in tasks.running(tx) if task.owner in dead]
    for task in lost:
        died = f"The process that ran it (pid {locks.owner_pid(task.owner or '')}) died before it ended."
        outcome = Outcome("cancelled") if task.cancel_reason else Outcome("lost", error=died, reason="lost")
        lifecycle.finish_if_running(tx, settings, task.id, outcome, now)
    for plugin in plugins():
        plugin.release(tx, settings, dead, now)
    for lease in stored_sessions.leases(tx):
        if lease.owner in dead:
            stored_sessions.release(tx, lease.run_id)
    for message in deliveries.being_sent(tx):
        if message.owner in dead:
            receipts.recover(tx, message, now)
    return len(lost)
