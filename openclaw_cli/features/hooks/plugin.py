"""End the calls of lifecycle hooks whose process has died."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.features.hooks import calls
from openclaw_cli.outbox.tables import hook_calls
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


class _Hooks(Plugin):
    def release(self, tx: Tx, settings: Settings, dead: set[str], now: int) -> None:
        for call in hook_calls.under_way(tx):
            if call.owner in dead:
                calls.end(tx, call, "the process that ran it died.", now)
                tx.wake("hooks")


PLUGIN = _Hooks()
