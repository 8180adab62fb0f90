"""The event loop's proof that it turns: for `gateway status`, for the ping, and for systemd's watchdog."""

import asyncio
import contextlib
import os
import socket
import time
from collections import deque

from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.sleeps import Sleep, sleep_between
from openclaw_cli.core.text import clip
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process import lag
from openclaw_cli.runtime.runtime import WATCH_SECONDS, Duty, Runtime

_NOTEWORTHY_MS = 1000
_REFUSAL_CHARS = 400


class Pulse(Duty):
    wakes_on_any_change = False

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        # Taken out of the environment, or a job could answer for the gateway.
        self._systemd = os.environ.pop("NOTIFY_SOCKET", "")
        limit = os.environ.pop("WATCHDOG_USEC", "")
        os.environ.pop("WATCHDOG_PID", None)
        self._seconds = min(WATCH_SECONDS, int(limit) / 2e6 or WATCH_SECONDS) if limit.isdecimal() else WATCH_SECONDS
        self.is_gateways = True  # false once a single pass has given up the lock, and the lag file with it
        self._due = time.monotonic()
        self._lag_ms = self._longest_ms = 0
        self._looked = now_ms(), time.monotonic()
        self._sleeps: deque[Sleep] = deque(maxlen=lag.MOST_SLEEPS)
        self._beat()

    async def step(self) -> None:
        """Do nothing. It beats on the monotonic clock, which a step of the wall clock cannot put off."""

    @property
    def stalled(self) -> bool:
        """Whether the loop has stalled. It stays true until a beat has come on time."""
        return max(self._lag_ms, (time.monotonic() - self._due) * 1000) >= lag.STALLED_MS

    def was_asleep(self, at: int) -> bool:
        self._look_for_sleep()
        return any(since <= at < to for since, to in self._sleeps)

    def ready(self) -> None:
        self._tell_systemd(b"READY=1")

    def _look_for_sleep(self) -> None:
        """Record a sleep of the machine, which shows as the wall clock running ahead of the monotonic one."""
        before, self._looked = self._looked, (now_ms(), time.monotonic())
        if sleep := sleep_between(before, self._looked):
            self._sleeps.append(sleep)

    def _beat(self) -> None:
        asyncio.get_running_loop().call_later(self._seconds, self._beat)
        self._look_for_sleep()
        now, committing = time.monotonic(), self.runtime.writer.committing_since
        if committing is not None and now - committing > self._seconds:
            return  # nothing starts while a commit hangs, so the loop's turning proves nothing
        self._lag_ms = max(0, round((now - self._due) * 1000))
        self._due, self._longest_ms = now + self._seconds, max(self._longest_ms, self._lag_ms)
        refusal = self.runtime.writer.refusal
        unwritable = refusal and clip(str(refusal.error), _REFUSAL_CHARS)
        if self.is_gateways:
            lag.note_due(self.runtime.settings.paths, self._due, self._longest_ms, self._sleeps, unwritable)
        if refusal:
            self.runtime.wake(["health"])
        if self._lag_ms >= _NOTEWORTHY_MS:
            self.runtime.wake(["health"])
            message = f"The gateway was stalled for at least {rough_duration(self._lag_ms)}"
            self.runtime.say("gateway.stalled", message, lagMs=self._lag_ms)
        self._tell_systemd(b"WATCHDOG=1")

    def _tell_systemd(self, message: bytes) -> None:
        if address := self._systemd:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message, socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)
