"""The gateway's sign of life, for an outside watcher."""

from openclaw_cli.config.secrets import require
from openclaw_cli.core.durations import MINUTE, SECOND, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import Target
from openclaw_cli.features.health import of_gateway
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.channels.interface import Part, Receipt
from openclaw_cli.outbox.channels.registry import load_channel, open_channel
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store import switches


class Pinger(Duty):
    """Pings the watcher's URL. It bypasses the outbox, since a delayed ping could report a dead gateway as alive."""

    def __init__(self, runtime: Runtime, pulse: Pulse) -> None:
        super().__init__(runtime)
        self._pulse = pulse
        self._last_at = 0
        self._status: str | None = None  # of the last ping. Unknown at first: the last gateway may have left a fault

    @classmethod
    def of(cls, runtime: Runtime) -> Duty:
        pulse = runtime.find(Pulse)
        assert pulse
        return cls(runtime, pulse)

    async def step(self) -> int | None:
        runtime, now = self.runtime, now_ms()
        config = runtime.settings.config.gateway
        if not config.ping or runtime.draining:
            return None
        every = parse_duration(config.ping_every, allow_zero=True)
        if not every:
            return None
        if self._pulse.stalled:
            return now + SECOND  # one that comes round only between stalls must not pass for healthy
        if not 0 <= now - self._last_at < self._gap(every):
            self._last_at = now
            # A gateway that cannot write is not doing its work, so it gives no sign of life.
            await runtime.write(lambda tx: switches.put(tx, "pinged-at", str(now)))
            receipt = await self._ping(config.ping)
            if receipt.status != self._status:
                detail = receipt.error and f"The gateway's ping fails: {receipt.error}"
                may_pass = receipt.status == "retry"
                await runtime.write(lambda tx: of_gateway.report(tx, "ping_failing", detail, now, may_pass=may_pass))
            self._status = receipt.status
        return self._last_at + self._gap(every)

    def _gap(self, every: int) -> int:
        """A ping that met no network is soon tried again, or a short gap would pass for a long one."""
        return min(every, MINUTE) if self._status == "retry" else every

    async def _ping(self, url: str) -> Receipt:
        try:
            target = Target("ping", require(url, "gateway.ping"))
            await load_channel(target)
            channel = open_channel(self.runtime.settings, target)
        except UserError as error:
            return Receipt("failed", error=str(error))
        return await channel.send(Part("ping", 0, ""))
