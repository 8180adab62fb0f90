"""How one gateway makes way for the next: a restart, or a single pass that gives up the lock."""

import time
from collections.abc import Callable

from openclaw_cli.core.durations import SECOND
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import gateways
from openclaw_cli.ledger.dispatcher import Dispatcher
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store

_STARTING_SECONDS = 3  # the holder of the lock has this long to say what it is
_GIVING_WAY_SECONDS = 15


def take_lock(store: Store) -> int:
    """Take the gateway's lock. A single pass that has it is asked for it, and goes on with its runs."""
    paths, asked = store.paths, set[str]()
    deadline = time.monotonic() + _STARTING_SECONDS
    while locks.is_held(paths.gateway_lock) and time.monotonic() < deadline:
        with store.read() as tx:
            holder = gateways.ready(tx, paths)
        if holder and holder.lasting:
            break
        if holder and holder.owner not in asked:
            asked.add(holder.owner)
            commit(store, gateways.ask_to_make_way, gateways.Request(holder.owner))
            deadline = time.monotonic() + _GIVING_WAY_SECONDS
        time.sleep(0.02)
    return locks.hold_gateway_lock(paths)


class Succession(Duty):
    """Answers a request to make way.

    A restart waits for a moment at which nothing runs. While a long run is under way, other jobs start as usual.
    When only short ones are, new runs wait in the queue for the next gateway.
    """

    def __init__(self, runtime: Runtime, dispatcher: Dispatcher, give_up_lock: Callable[[], None]) -> None:
        super().__init__(runtime)
        self._dispatcher = dispatcher
        self._give_up_lock = give_up_lock
        self._request: gateways.Request | None = None
        self.restarts = False
        self.is_out_of_time = False

    async def step(self) -> int | None:
        runtime, now = self.runtime, now_ms()
        request = runtime.read(lambda tx: gateways.request_to(tx, runtime.owner.id))
        if not request or runtime.draining:
            return None
        is_new, self._request = self._request is None, request
        if not runtime.lasting:
            if is_new:
                self._give_up_lock()
                runtime.say("gateway.made_way", "Another gateway has taken over. This pass finishes its own runs")
            return None
        if is_new:
            runtime.say("gateway.restarting", "Restarting as soon as no run is under way")
        self.is_out_of_time = request.deadline is not None and request.deadline <= now
        self._dispatcher.admits = self._has_long_run(now) and not self.is_out_of_time
        if self._dispatcher.admits:
            self._dispatcher.wake()
        else:
            self.restarts = self.is_out_of_time or self._dispatcher.is_idle
        return now + SECOND // 4

    def _has_long_run(self, now: int) -> bool:
        long_ago = now - self.runtime.settings.config.gateway.drain_seconds * SECOND
        own = (task for task in self.runtime.read(tasks.running) if task.id in self._dispatcher.work)
        return any((task.started_at or now) <= long_ago for task in own)
