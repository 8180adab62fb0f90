"""Finish a large apply or import whose process has died."""

from openclaw_cli.core.durations import SECOND
from openclaw_cli.features.cron.tables import staged
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runtime.runtime import Duty


class BatchFinisher(Duty):
    """Looks every second while a batch is under way, since the death of its process wakes nobody."""

    async def step(self) -> int | None:
        runtime = self.runtime
        if not runtime.read(staged.exist):
            return None
        from openclaw_cli.features.cron.batch import resume_if_abandoned

        while not runtime.draining and await runtime.write(lambda tx: resume_if_abandoned(tx, runtime.settings)):
            pass
        return now_ms() + SECOND
