"""The alarm clock: sleep until the next slot, and claim it."""

import asyncio
import math
from functools import partial

from openclaw_cli.core import lazy, zones
from openclaw_cli.core.runs import MissCause
from openclaw_cli.core.times import to_local
from openclaw_cli.features.cron import claim, zone_changes
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.dispatcher import AHEAD_MS, Dispatcher
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import Tx


class Scheduler(Duty):
    topic = "schedule"

    def __init__(self, runtime: Runtime, dispatcher: Dispatcher, pulse: Pulse) -> None:
        super().__init__(runtime)
        self._dispatcher = dispatcher
        self._pulse = pulse
        self._started_at = now_ms()
        self._zone = ""
        self._has_calendar = False
        self._off_until: float = 0  # when cron.enabled last became true

    @classmethod
    def of(cls, runtime: Runtime) -> Duty:
        dispatcher, pulse = runtime.find(Dispatcher), runtime.find(Pulse)
        assert dispatcher and pulse
        return cls(runtime, dispatcher, pulse)

    def _why_missed(self, slot: int) -> MissCause:
        if slot < self._started_at:
            return "no-gateway"
        if slot < self._off_until:
            return "cron-off"
        return "asleep" if self._pulse.was_asleep(slot) else "stalled"

    async def _follow_the_zone(self) -> None:
        """Move the jobs' next times if the owner's zone or the host's has changed, even while no gateway ran."""
        mark = zones.mark()
        if mark == self._zone:
            return
        after = None if self.runtime.read(lambda tx: zone_changes.is_followed(tx, mark)) else ""
        while after is not None:
            after = await self.runtime.write(partial(zone_changes.follow, mark=mark, after=after, now=now_ms()))
        self._zone = mark

    async def _load_calendar(self) -> None:
        """Load the library of holidays off the event loop, once a job needs it."""
        if not self._has_calendar and (country := self.runtime.read(jobs.workday_country)):
            await lazy.load("openclaw_cli.features.cron.days_off")
            from openclaw_cli.core import workdays

            await asyncio.to_thread(lambda: workdays.is_known(country, to_local(now_ms()).year))
            self._has_calendar = True

    async def step(self) -> int | None:
        runtime = self.runtime
        self._off_until = min(self._off_until, now_ms()) if runtime.settings.config.cron.enabled else math.inf
        if runtime.draining or not runtime.settings.config.cron.enabled:
            return None
        self._started_at = min(self._started_at, now_ms())  # the clock may have gone back
        # A single pass takes what was due when it began, or a job that fires often enough would never let it end.
        now = now_ms if runtime.lasting else lambda: self._started_at
        # Under `--once` nothing watches between two passes, so a slot that has only just come counts as on time.
        watching_since = self._started_at if runtime.lasting else 0
        await self._load_calendar()
        await self._follow_the_zone()
        due = runtime.read(jobs.next_due)

        def claim_slots(tx: Tx, first: int) -> int | None:
            at = now()
            at = first if at < first <= at + AHEAD_MS else at
            return claim.claim_due(tx, runtime.settings, at, watching_since, self._why_missed)

        while due is not None and due <= now() + self._ahead_ms() and not runtime.draining:
            claimed = runtime.write(partial(claim_slots, first=due))
            self._dispatcher.admit()
            due = await claimed
        again = await self._repeat_reminders(now())
        if due is None or not runtime.lasting:
            return again if runtime.lasting else None
        wake = due - AHEAD_MS if due - AHEAD_MS > now() or self._ahead_ms() else due
        return min(wake, again or wake)

    async def _repeat_reminders(self, now: int) -> int | None:
        """Send the reminders that were snoozed or that nag, and return when the next is due."""
        runtime = self.runtime
        while (again := runtime.read(jobs.next_reminder)) is not None and again <= now and not runtime.draining:
            await lazy.load("openclaw_cli.features.cron.reminders")
            from openclaw_cli.features.cron.reminders import send_due

            await runtime.write(partial(send_due, settings=runtime.settings, now=now))
        return again

    def _ahead_ms(self) -> int:
        """How long before its slot to commit a claim, so that the run does not wait for the disk.

        It is 0 while a run is under way: one that ends in time for its job's next slot must not count as an overlap.
        """
        return AHEAD_MS if self.runtime.lasting and not self._dispatcher.work else 0
