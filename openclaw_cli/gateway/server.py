"""`gateway run`: start the duties, and drain them on a signal, a restart or an upgrade."""

import asyncio
import contextlib
import fcntl
import os
import signal
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

# Loaded now, so that a run can still be recorded after an upgrade has taken the files away.
import openclaw_cli.features.cron.reminders
import openclaw_cli.outbox.channels.registry  # noqa: F401
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import plural
from openclaw_cli.features.health import of_gateway
from openclaw_cli.features.health.announcer import announce_before_ending
from openclaw_cli.gateway.inbound import Inbound
from openclaw_cli.gateway.recovery import recover
from openclaw_cli.gateway.state_files import StateFiles
from openclaw_cli.gateway.succession import Succession, take_lock
from openclaw_cli.gateway.watchdog import Watchdog
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.init import leave_pid_one
from openclaw_cli.host.process.restart import RESTART_CODE
from openclaw_cli.ledger import gateways, receipts
from openclaw_cli.ledger.dispatcher import Dispatcher
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import hook_events
from openclaw_cli.outbox.courier import Courier
from openclaw_cli.runtime.features import duties_of
from openclaw_cli.runtime.log import Log, logging_to
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.runtime.runtime import WATCH_SECONDS, Runtime, running
from openclaw_cli.store.database import Store, Tx

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PASS_WAITS_MS = 10_000
# After the runs have ended, how long their results and hooks get. What is left stays stored for the next gateway.
_LAST_WORDS_SECONDS = 5


class Ending(NamedTuple):
    code: int  # 1 if a run failed in a single pass, and `RESTART_CODE` to be started again
    tasks: list[Task]  # those that a single pass ended


def serve(paths: Paths, *, once: bool = False, port: int | None = None, bind: str | None = None) -> Ending:
    """Run the gateway until it is stopped."""
    leave_pid_one()
    if once and (port or bind):
        raise UserError("--once opens no port.", "Leave out --port and --bind, or --once.")
    settings = Settings.load(paths)
    # Migrated before the lock is taken, since whoever holds that on an old store is taken for an old gateway.
    with contextlib.closing(Store(paths)) as store:
        with store.read():
            pass
        lock = take_lock(store)
    try:
        with logging_to(paths.log) as log:
            return asyncio.run(_serve(settings, log, lock, once, port, bind))
    finally:
        os.close(lock)


async def _serve(settings: Settings, log: Log, lock: int, once: bool, port: int | None, bind: str | None) -> Ending:
    async with running(settings, lasting=not once, log=log) as runtime:
        gateway, began = _Gateway(runtime, lock), now_ms()
        with gateway.listening():
            await gateway.start(port, bind)
            if once:
                await runtime.until(lambda: gateway.stops > 0 or gateway.has_done_its_pass())
                await announce_before_ending(runtime, lambda: gateway.stops > 0 or runtime.is_idle())
            else:
                await runtime.until(gateway.is_to_end)
            await gateway.drain()
        left_a_retry = once and runtime.read(lambda tx: tasks.has_retry_since(tx, began))
        ended = [task for each in runtime.ended_tasks if once and (task := runtime.read(partial(tasks.get, key=each)))]
    if runtime.lost_results:
        runtime.say(
            "gateway.results_lost",
            "Gateway stopped with results that it could not store. The next one marks their tasks as lost",
        )
    if isinstance(runtime.trouble, StoreError):
        raise runtime.trouble
    runtime.say("gateway.stopped", "Gateway stopped")
    # A service restarts only a gateway that failed, and one that was also told to stop is to stay stopped.
    if gateway.watchdog.stop_reason and not gateway.stops:
        raise gateway.watchdog.stop_reason
    if gateway.succession.restarts and not gateway.stops:
        return Ending(RESTART_CODE, ended)
    return Ending(int(once and (runtime.failed_runs > 0 or left_a_retry)), ended)


class _Gateway:
    def __init__(self, runtime: Runtime, lock: int) -> None:
        self.runtime = runtime
        self._lock = lock
        self.stops = 0
        self._pulse = Pulse(runtime)
        self._dispatcher = Dispatcher(runtime)
        self.watchdog = Watchdog(runtime, WATCH_SECONDS)
        self.succession = Succession(runtime, self._dispatcher, self._give_up_lock)
        self._of_features = duties_of("gateway" if runtime.lasting else "once")

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        self.watchdog.files = StateFiles(self.runtime, self._lock, self._rung)
        for number in STOP_SIGNALS:
            # Under nohup, a hang-up is meant to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                loop.add_signal_handler(number, self._stop)
        try:
            yield
        finally:
            self._stop_listening()

    def _stop_listening(self) -> None:
        if self.watchdog.files:
            self.watchdog.files.close()
            self.watchdog.files = None

    def _give_up_lock(self) -> None:
        self._stop_listening()
        self._pulse.is_gateways = False
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def is_to_end(self) -> bool:
        return self.stops > 0 or self.watchdog.stop_reason is not None or self.succession.restarts

    def _rung(self) -> None:
        if self.runtime.lasting:
            self.watchdog.watch_the_install()
            self.watchdog.watch_the_files()
        if self.runtime.lasting and self.watchdog.config_has_changed():
            # It wakes the rest once it has read the file, so a job added right after `config set` gets the new config.
            self.watchdog.wake()
        else:
            self.runtime.wake()

    def _stop(self) -> None:
        self.stops += 1
        self.runtime.changed.set()

    async def start(self, port: int | None, bind: str | None) -> None:
        runtime = self.runtime
        if runtime.lasting:
            inbound = Inbound(runtime, port, bind)
            await inbound.open()  # first, so that a gateway which cannot have its port has started nothing
            runtime.add(inbound)
        await runtime.write(lambda tx: of_gateway.start_afresh(tx, now_ms(), lasting=runtime.lasting))
        await runtime.write(lambda tx: hook_events.emit(tx, "gateway:startup", {"pid": os.getpid()}, now_ms()))
        if self.watchdog.files:
            self.watchdog.files.note_store()
        await recover(runtime, thorough=True)
        entry = gateways.Entry(runtime.owner.id, os.getpid(), runtime.lasting)
        await runtime.write(lambda tx: gateways.enter(tx, entry, now_ms()))
        for duty in (self._pulse, self._dispatcher, Courier(runtime, receipts.store), self.watchdog, self.succession):
            runtime.add(duty)
        for kind in self._of_features:
            runtime.add(kind.of(runtime))
        self._pulse.ready()
        runtime.say(
            "gateway.ready", f"Gateway ready (pid {os.getpid()}) on {runtime.settings.paths.state}", pid=os.getpid()
        )

    def has_done_its_pass(self) -> bool:
        """Whether a single pass may end.

        A retry that is only seconds away is waited for, so that the exit code tells how the run ended.
        """
        retry_at = self._dispatcher.due_at
        return self.runtime.is_idle() and (retry_at is None or retry_at - now_ms() > _PASS_WAITS_MS)

    async def drain(self) -> None:
        """Start nothing new, and give what is under way time to end and be delivered. A second signal ends the wait."""
        runtime = self.runtime
        runtime.draining = True
        runtime.wake()
        seconds = 0 if self.succession.is_out_of_time else runtime.settings.config.gateway.drain_seconds
        if under_way := len(self._dispatcher.work):
            how = f"Signal {'again' if self.stops else 'twice'} to end them"
            runtime.say(
                "gateway.draining",
                f"Stopping: waiting up to {seconds} s for {plural(under_way, 'run')}. {how}",
                runs=under_way,
            )
        try:
            await runtime.write(self._note_stopping)
        except StoreError as error:
            runtime.complain("Stopping", error)
        runs = [duty for duty in runtime.duties if duty.winds_up == "runs"]
        await self._wait_for(lambda: all(duty.is_idle for duty in runs), seconds)
        for duty in runs:
            duty.interrupt()
        await self._wait_for(lambda: all(duty.is_idle for duty in runtime.duties if duty.winds_up), _LAST_WORDS_SECONDS)

    def _note_stopping(self, tx: Tx) -> None:
        """Leave the store. A kill from here on, as by a service that has lost patience, is no crash."""
        gateways.leave(tx, self.runtime.owner.id)
        hook_events.emit(tx, "gateway:shutdown", {"pid": os.getpid()}, now_ms())

    async def _wait_for(self, condition: Callable[[], bool], seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.runtime.until(lambda: self.stops > 1 or condition())
