"""Look at the conditions, and tell people what has changed."""

import asyncio
import time
from collections.abc import Callable

from openclaw_cli.features.health import announce, of_gateway
from openclaw_cli.features.health.probes import Probes, owners, probe
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.runtime.runtime import Duty, Runtime

# Most conditions come of time passing, which wakes nobody.
LOOK_MS = 10_000
# However often it is woken, since a look at a thousand failing jobs is not free.
_GAP_SECONDS = 0.5


class Announcer(Duty):
    topic = "health"

    def __init__(self, runtime: Runtime, pulse: Pulse | None = None) -> None:
        super().__init__(runtime)
        self._pulse = pulse
        self._stalled = False
        self._free_at = 0.0  # on the monotonic clock

    @classmethod
    def of(cls, runtime: Runtime) -> Duty:
        return cls(runtime, runtime.find(Pulse))

    async def step(self) -> int | None:
        runtime = self.runtime
        wait = self._free_at - time.monotonic()
        if wait > 0:
            return now_ms() + int(wait * 1000) + 1
        self._free_at = time.monotonic() + _GAP_SECONDS
        # A stalled loop can tell nobody, so it does once it turns again.
        stalled = self._pulse.stalled if self._pulse else False
        if stalled != self._stalled:
            await runtime.write(lambda tx: of_gateway.report_stall(tx, stalled, now_ms()))
            self._stalled = stalled
        probes = await _probe(runtime)
        if runtime.read(lambda tx: announce.has_news(tx, runtime.settings, now_ms(), probes)):
            await _announce(runtime, probes, last=False)
        return now_ms() + (1000 if self._stalled else LOOK_MS)


async def announce_before_ending(runtime: Runtime, done: Callable[[], bool]) -> None:
    """Send the pending alerts before a single pass or a command exits.

    A second round reports the alerts that the first could not deliver.
    """
    for _ in range(2):
        await _announce(runtime, await _probe(runtime), last=True)
        await runtime.until(done)


async def _probe(runtime: Runtime) -> Probes:
    return await asyncio.to_thread(probe, runtime.settings.paths, runtime.read(owners))


async def _announce(runtime: Runtime, probes: Probes, *, last: bool) -> None:
    while await runtime.write(lambda tx: announce.announce(tx, runtime.settings, now_ms(), probes, last=last)):
        pass
