"""Start queued tasks as seats come free, run them, and finish them."""

import asyncio
import time
from functools import partial

from openclaw_cli.core.runs import CANCELLED, Outcome, RunSpec
from openclaw_cli.host.clock import now_ms, seconds_until
from openclaw_cli.ledger import large_results, lifecycle
from openclaw_cli.ledger.lifecycle import Started
from openclaw_cli.ledger.run_host import StoreHost, Work
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runner.execute import execute, is_bare_command
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import Tx

# How long before its slot a run may be claimed and marked as started. Its work still waits for the slot.
# It has to cover a late timer, the claim itself and the wait for the disk.
AHEAD_MS = 10
# The loop rounds each of its sleeps up, by as much as this.
_ROUNDING_SECONDS = 0.002


async def _sleep_exactly(seconds: float) -> None:
    """Sleep without the event loop's rounding.

    The last moment blocks the thread.
    """
    end = time.monotonic() + seconds
    if seconds > _ROUNDING_SECONDS:
        await asyncio.sleep(seconds - _ROUNDING_SECONDS)
    time.sleep(max(end - time.monotonic(), 0))


class Dispatcher(Duty):
    topic = "dispatch"
    winds_up = "runs"

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        plugins()  # loaded now, so that a run can still be recorded after an upgrade has taken the files away
        self.admits = True
        self._admitting = 0
        self._cancellable: set[str] = set()
        self._cancelled: set[str] = set()
        self._has_remote = False

    @property
    def is_idle(self) -> bool:
        return super().is_idle and not self._admitting

    async def step(self) -> int | None:
        return self.runtime.read(self._look)

    def _look(self, tx: Tx) -> int | None:
        runtime, now = self.runtime, now_ms()
        for task_id in tasks.cancel_requested(tx):
            self._cancel(task_id)
        if not self.admits or runtime.draining:
            return None
        if not self._admitting and lifecycle.admissible(tx, runtime.settings, runtime.owner.id, now, runtime.root):
            self.admit()
        if not self._has_remote and tasks.has_remote(tx):
            from openclaw_cli.ledger.remote_duty import Remote

            self._has_remote = True
            runtime.add(Remote(runtime))
        return tasks.next_ready(tx, now)

    def admit(self) -> None:
        """Admit at the end of the next commit, so that a claim or a finish and the start that follows share one."""
        runtime = self.runtime
        if not self.admits or runtime.draining:
            return
        admitted = runtime.writer.submit_last(
            lambda tx: lifecycle.start_admitted(tx, runtime.settings, runtime.owner.id, now_ms(), runtime.root)
        )
        if admitted:
            self._admitting += 1
            admitted.add_done_callback(self._launch)

    def _launch(self, admitted: "asyncio.Future[list[Started]]") -> None:
        error = admitted.exception()
        if isinstance(error, Exception):
            self.runtime.complain("Dispatcher", error)
            asyncio.get_running_loop().call_later(1, self._admitted)
            return
        for started in admitted.result():
            self.run(started)
        self._admitted()

    def _admitted(self) -> None:
        self._admitting -= 1
        self.wake()

    def _cancel(self, task_id: str) -> None:
        """Cancel a task's work, once. The write that finishes the task is never cancelled."""
        if task_id in self.work and task_id not in self._cancelled:
            self._cancelled.add(task_id)
            if task_id in self._cancellable:
                self.work[task_id].cancel()

    def interrupt(self) -> None:
        for task_id in self.work:
            self._cancel(task_id)

    async def end(self) -> None:
        while self._admitting:  # what that commit starts must be finished too
            await asyncio.sleep(0.01)
        await super().end()

    def run(self, started: Started, work: Work | None = None) -> None:
        task_id, spec = started.task.id, started.spec

        async def cancellable(host: StoreHost) -> Outcome:
            if task_id in self._cancelled:
                return CANCELLED
            self._cancellable.add(task_id)
            try:
                early = seconds_until(started.task.created_at)
                if 0 < early <= AHEAD_MS / 1000:
                    if not work and is_bare_command(spec):
                        return await self._run_payload(spec, host, not_before=time.monotonic() + early)
                    await _sleep_exactly(early)
                return await (work(host) if work else self._run_payload(spec, host))
            finally:
                self._cancellable.discard(task_id)

        def finish(tx: Tx, outcome: Outcome, now: int) -> None:
            if not outcome.goes_on:
                lifecycle.finish_if_running(tx, self.runtime.settings, task_id, outcome, now)

        self.start(task_id, StoreHost(self.runtime, spec).run(finish, cancellable, self.admit))

    def work_ended(self, key: str) -> None:
        """Forget an ended task. No wake-up is needed, since the commit that finished it has woken this loop."""
        self._cancelled.discard(key)
        self.runtime.changed.set()

    async def _run_payload(self, spec: RunSpec, host: StoreHost, not_before: float = 0) -> Outcome:
        if large_results.lacks_input(spec):
            spec = await self.runtime.read_large(partial(large_results.with_whole_input, spec=spec))
        return await execute(spec, self.runtime.settings, host, self.runtime.owner, not_before=not_before)
