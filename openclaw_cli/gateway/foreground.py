"""Work that a command runs in its own process, on the same duties as the gateway's."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from openclaw_cli.config.secrets import in_arguments
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import Command
from openclaw_cli.core.masking import hide, known
from openclaw_cli.core.runs import CANCELLED, Outcome, RunSpec
from openclaw_cli.features.health.announcer import announce_before_ending
from openclaw_cli.features.heartbeat.patroller import run_patrol
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import PatrolEntry
from openclaw_cli.gateway.recovery import recover
from openclaw_cli.gateway.watchdog import Watchdog
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import control, lifecycle, receipts, turns
from openclaw_cli.ledger.dispatcher import Dispatcher
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.remote_duty import Remote
from openclaw_cli.ledger.run_host import StoreHost
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.courier import Courier
from openclaw_cli.runner.execute import execute
from openclaw_cli.runtime.features import duties_of
from openclaw_cli.runtime.runtime import Runtime, running
from openclaw_cli.store.database import Tx

T = TypeVar("T")
# Tells the person who is waiting why a remote run has not started.
Notify = Callable[[str], None]

# Only the gateway listens on the FIFO, so this is how soon a cancel from another process is noticed.
_POLL_SECONDS = 0.1


class _Foreground:
    def __init__(self, runtime: Runtime, notify: Notify | None) -> None:
        self._notify = notify
        self._told: set[str] = set()
        self.runtime = runtime
        self._of_features = duties_of("command")
        self.dispatcher = Dispatcher(runtime)
        self.dispatcher.admits = False
        runtime.add(self.dispatcher)
        runtime.add(Watchdog(runtime, _POLL_SECONDS))

    async def run_until(self, done: Callable[[Tx], bool]) -> None:
        """Do for this request what a gateway would: run its tasks, try its deliveries, and call its hooks."""
        runtime = self.runtime
        self.dispatcher.admits = True
        self.dispatcher.wake()
        runtime.add(Courier(runtime, receipts.store))
        for kind in self._of_features:
            runtime.add(kind.of(runtime))

        def finished() -> bool:
            for problem in (
                text for duty in runtime.duties if isinstance(duty, Remote) for text in duty.problems.values()
            ):
                if problem and self._notify and problem not in self._told:
                    self._told.add(problem)
                    self._notify(problem)
            return runtime.read(done) and runtime.is_idle()

        await runtime.until(finished)
        await announce_before_ending(runtime, runtime.is_idle)

    async def follow_up(self) -> None:
        """Run what a turn has set off, such as subagents and messages, unless a gateway will."""
        if not locks.is_held(self.runtime.settings.paths.gateway_lock):
            await self.run_until(lambda tx: not tasks.workable(tx, self.runtime.root or ""))


async def cancel_request(runtime: Runtime, reason: str) -> None:
    runtime.draining = True

    def cancel(tx: Tx) -> None:
        for task in tasks.active_of_root(tx, runtime.root or ""):
            if task.owner in (None, runtime.owner.id):
                control.cancel(tx, runtime.settings, task.id, reason, now_ms())

    await runtime.write(cancel)


def cancel_on_signals() -> None:
    """Make an interrupt, a termination or a hang-up cancel the task that calls this."""
    current = asyncio.current_task()
    assert current
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, current.cancel)


def _run(settings: Settings, root: str, work: Callable[[_Foreground], Awaitable[T]], notify: Notify | None = None) -> T:
    """Run `work` on a runtime of its own. A signal cancels the request, and then raises `KeyboardInterrupt`."""

    async def main() -> T:
        async with running(settings, root) as runtime:
            cancel_on_signals()
            await recover(runtime, thorough=True)
            foreground = _Foreground(runtime, notify)
            try:
                return await work(foreground)
            except asyncio.CancelledError:
                await cancel_request(runtime, "It was interrupted.")
                raise

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def run_request(
    settings: Settings, root: str, notify: Notify, done: Callable[[Tx], bool], timeout_ms: int | None
) -> bool:
    """Run a request here until it is `done`. A run cannot outlive this process, so a timeout (False) cancels it."""

    async def work(foreground: _Foreground) -> bool:
        try:
            async with asyncio.timeout(None if timeout_ms is None else timeout_ms / 1000):
                await foreground.run_until(done)
        except TimeoutError:
            if not foreground.runtime.read(done):
                await cancel_request(
                    foreground.runtime, "The wait for it timed out, and no gateway was there to go on."
                )
                return False
        return True

    return _run(settings, root, work, notify)


def patrol_now(settings: Settings, agent_id: str, hook_chain: str) -> PatrolEntry:
    """Run a patrol in this process. With no gateway, waiting events get their turns too.

    Returns the last entry that failed, else the last that sent a message, else the last.
    """
    run_id = new_id()

    def owes_a_wake(tx: Tx) -> bool:
        return agent_id in patrols.agents_to_wake(tx) and not locks.is_held(settings.paths.gateway_lock)

    async def patrol(foreground: _Foreground) -> PatrolEntry:
        runtime = foreground.runtime
        entries = [await run_patrol(runtime, agent_id, "manual", hook_chain)]
        while entries[-1].reason not in ("interrupted", "busy") and runtime.read(owes_a_wake):
            entries.append(await run_patrol(runtime, agent_id, "wake", hook_chain))
        if entries[-1].reason == "interrupted":
            raise asyncio.CancelledError
        await foreground.follow_up()
        return max(reversed(entries), key=lambda each: (each.status == "failed", each.status == "sent"))

    return _run(settings, run_id, patrol)


def converse(
    settings: Settings, spec: RunSpec, waiting: Callable[[], None], answered: Callable[[Outcome], None]
) -> None:
    """Run one turn in this process. `waiting` is called if another turn has the session.

    It makes no task, unless it is in a worktree, which only a task can hold.
    """

    async def as_task(foreground: _Foreground) -> None:
        from openclaw_cli.ledger.project_turns import start_if_free

        runtime, outcome = foreground.runtime, CANCELLED

        def begin(tx: Tx) -> lifecycle.Started | None:
            return start_if_free(tx, settings, spec, runtime.owner.id, now_ms())

        async def work(host: StoreHost) -> Outcome:
            nonlocal outcome
            outcome = await execute(spec, settings, host, runtime.owner)
            return outcome

        foreground.dispatcher.run(await _when_free(runtime, begin, waiting), work)
        # A turn that is checked or committed waits for its subagents.
        foreground.dispatcher.admits = bool(spec.stages.verify or spec.stages.branch)
        await runtime.until(lambda: not foreground.dispatcher.work)
        answered(outcome)
        await foreground.follow_up()

    async def turn(foreground: _Foreground) -> None:
        runtime = foreground.runtime

        def begin(tx: Tx) -> bool:
            return turns.begin(tx, spec, runtime.owner.id, now_ms())

        await _when_free(runtime, begin, waiting)
        outcome, _ = await StoreHost(runtime, spec).run(lambda tx, ended, now: turns.end(tx, spec, ended, now))
        if outcome.status == "cancelled":
            raise asyncio.CancelledError
        answered(outcome)
        await foreground.follow_up()

    _run(settings, spec.id, as_task if spec.place.worktree else turn)


async def _when_free(runtime: Runtime, begin: Callable[[Tx], T | None], waiting: Callable[[], None]) -> T:
    begun = await runtime.write(begin)
    if not begun:
        waiting()
        begun = await runtime.write(begin)
    while not begun:
        await asyncio.sleep(_POLL_SECONDS)
        begun = await runtime.write(begin)
    return begun


def run_command(settings: Settings, spec: RunSpec, argv: Sequence[str]) -> Outcome:
    """Run a command on this terminal, as a `cli` task. It takes no seat."""
    from openclaw_cli.runner.execute import sanitized
    from openclaw_cli.runner.foreground_command import run_attached

    keeps = isinstance(spec.payload, Command) and bool(spec.payload.keep_background)

    async def attached(foreground: _Foreground) -> Outcome:
        runtime, outcome = foreground.runtime, Outcome("cancelled")

        async def work(host: StoreHost) -> Outcome:
            nonlocal outcome
            asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)  # Ctrl-C is the command's to handle
            hide(in_arguments(argv))
            outcome = await run_attached(runtime.owner, argv, host.log, known(), keep_background=keeps)
            return sanitized(outcome)

        def begin(tx: Tx) -> lifecycle.Started | None:
            task = enqueue(tx, settings, spec, "direct", now_ms())
            return lifecycle.start(tx, settings, task, runtime.owner.id, now_ms())

        started = await runtime.write(begin)
        assert started
        foreground.dispatcher.run(started, work)
        await runtime.until(lambda: not foreground.dispatcher.work)
        await foreground.follow_up()
        return outcome

    return _run(settings, spec.id, attached)
