"""What is particular to the turns of a patrol, and to the subagents that it starts."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.targets import Target
from openclaw_cli.features.heartbeat import due, patrol
from openclaw_cli.ledger.tables import sessions
from openclaw_cli.outbox.targets import heartbeat_target
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


class _Heartbeat(Plugin):
    def targets(self, tx: Tx, settings: Settings, spec: RunSpec) -> tuple[Target, ...] | None:
        if spec.trigger != "heartbeat":
            return None
        return (heartbeat_target(tx, settings, settings.agent(spec.agent_id)),)

    def is_routine(self, tx: Tx, spec: RunSpec) -> bool:
        return due.is_routine(tx, spec)

    def is_repeat(self, tx: Tx, spec: RunSpec, text: str, now: int) -> bool:
        return due.is_routine(tx, spec) and not due.record_if_new(tx, spec.agent_id, text, now)

    def release(self, tx: Tx, settings: Settings, dead: set[str], now: int) -> None:
        for lease in sessions.leases(tx):
            if lease.owner in dead and lease.started_by == "heartbeat":
                patrol.interrupted(tx, settings.agent(lease.agent_id), now)


PLUGIN = _Heartbeat()
