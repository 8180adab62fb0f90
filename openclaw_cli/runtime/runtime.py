"""What a process needs to do work: its owner id, the store, and the duties, loops that sleep until needed."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from typing import Any, Literal, TypeVar

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.host import threads
from openclaw_cli.host.clock import now_ms, seconds_until
from openclaw_cli.host.log_records import Field, Record
from openclaw_cli.host.process import wake
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runtime.log import Log
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Store, Topic, Tx
from openclaw_cli.store.writer import Writer

T = TypeVar("T")
D = TypeVar("D", bound="Duty")

# No sleep is trusted for longer, since the monotonic clock knows nothing of suspend or of a clock step.
WATCH_SECONDS = 5.0
_RETRY_SECONDS = 1.0
_FORGET_SECONDS = 120


class Runtime:
    """The gateway has one for its lifetime. A command that runs work itself has one for that request, its `root`."""

    def __init__(
        self, settings: Settings, owner: Owner, root: str | None, *, lasting: bool, log: Log | None = None
    ) -> None:
        self._log = log
        self.settings = settings
        self.owner = owner
        self.root = root
        # A lasting process logs an error and tries again. Any other makes one pass and raises its first error.
        self.lasting = lasting
        self.trouble: Exception | None = None
        self.lost_results = False
        self.draining = False
        self.failed_runs = 0
        self.ended_tasks: list[str] = []  # kept only by a process that makes one pass
        self.duties: list[Duty] = []
        self.changed = asyncio.Event()
        self._reader = Store(settings.paths)
        self._troubles: dict[str, float] = {}  # when each was last met, on the monotonic clock
        self.writer = Writer(Store(settings.paths), self._committed)

    async def close(self) -> None:
        await self.writer.close()
        self._reader.close()

    def read(self, function: Callable[[Tx], T]) -> T:
        """Run a read on the loop's own thread, where under WAL it never waits."""
        with self._reader.read() as tx:
            return function(tx)

    async def read_large(self, function: Callable[[Tx], T]) -> T:
        """Run a read that would hold up the loop on a thread, with a connection of its own."""

        def read() -> T:
            with contextlib.closing(Store(self.settings.paths)) as store, store.read() as tx:
                return function(tx)

        return await asyncio.to_thread(read)

    async def whole(self, task_id: str | None, text: str) -> str:
        """`text` with that task's large result in place of its marker, if it has one."""
        if outputs.marker(task_id or "") not in text:
            return text
        return await self.read_large(lambda tx: outputs.whole(tx, task_id, text))

    def write(self, function: Callable[[Tx], T]) -> "asyncio.Future[T]":
        return self.writer.submit(function)

    async def write_with_retry(self, function: Callable[[Tx], T], then: Callable[[], None] = lambda: None) -> T:
        """Store the end of work that is already done. A gateway retries for as long as the store refuses.

        What `then` submits goes into the same commit.
        """
        while True:
            written = self.write(function)
            then()
            try:
                return await asyncio.shield(written)
            except StoreError as error:
                if not self.lasting:
                    raise
                self.complain("A result is waiting to be stored", error)
                await asyncio.sleep(_RETRY_SECONDS)

    def _committed(self, transactions: list[Tx]) -> None:
        records = [record for tx in transactions for record in tx.records]
        if self._log and records:
            self._log.write(records)
        if not self.lasting:
            self.ended_tasks += (str(each.fields["taskId"]) for each in records if each.event == "task.ended")
        self.failed_runs += sum(tx.failed_runs for tx in transactions)
        topics = {topic for tx in transactions for topic in tx.topics}
        self.wake(topics)
        if topics and self.root:
            wake.ring(self.settings.paths.wake)

    def wake(self, topics: Collection[Topic] | None = None) -> None:
        for duty in self.duties:
            if duty.wakes_on_any_change if topics is None else duty.wakes_on(topics):
                duty.wake()

    def say(self, event: str, message: str, /, **fields: Field) -> None:
        if self._log:
            self._log.write([Record(event, message, fields)])

    def complain(self, doing: str, error: Exception) -> None:
        """Log an error, once for as long as it keeps recurring."""
        if not self.lasting:
            self.trouble = self.trouble or error
            self.changed.set()
            return
        now = time.monotonic()
        known = {text: met for text, met in self._troubles.items() if now - met < _FORGET_SECONDS}
        self._troubles = known | {str(error): now}
        if str(error) not in known:
            import traceback

            detail = error if isinstance(error, UserError) else "".join(traceback.format_exception(error)).rstrip()
            self.say("gateway.error", f"{doing}: {detail}", doing=doing)

    async def until(self, condition: Callable[[], bool]) -> None:
        """Wait until the condition holds, checking it whenever a duty has done something. Raises a duty's error."""
        while not self.trouble and not condition():
            self.changed.clear()
            await self.changed.wait()
        if self.trouble:
            raise self.trouble

    def is_idle(self) -> bool:
        return all(duty.is_idle for duty in self.duties)

    def find(self, kind: type[D]) -> D | None:
        """The duty of that kind, if this process hosts one."""
        return next((duty for duty in self.duties if isinstance(duty, kind)), None)

    def add(self, duty: "Duty") -> None:
        self.duties.append(duty)
        duty.begin()


class Duty(ABC):
    """One of the long-lived loops. It takes a step when its topic is woken or its time has come, and never dies."""

    topic: Topic | None = None
    # Another process's commit, or a new config, does not say what it concerns.
    wakes_on_any_change = True
    # What a stopping gateway does with it. "runs" get the whole drain time, and "messages" a few seconds after them.
    winds_up: Literal["runs", "messages"] | None = None

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.work: dict[str, asyncio.Task[None]] = {}
        self.due_at: int | None = None
        self._woken = asyncio.Event()
        self._stepping = False
        self._loop: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, runtime: Runtime) -> "Duty":
        """Make the duty for a runtime that already hosts the core's duties."""
        return cls(runtime)

    @abstractmethod
    async def step(self) -> int | None:
        """Do what there is to do, and say when to look again without being woken."""

    @property
    def is_idle(self) -> bool:
        return not (self._woken.is_set() or self._stepping or self.work)

    def wakes_on(self, topics: Collection[Topic]) -> bool:
        return self.topic in topics

    def wake(self) -> None:
        self._woken.set()

    def begin(self) -> None:
        self.wake()
        self._loop = asyncio.create_task(self._run())

    async def _run(self) -> None:
        timer: asyncio.TimerHandle | None = None
        while True:
            await self._woken.wait()
            self._woken.clear()
            self._stepping = True
            try:
                due_at = await self.step()
            except Exception as error:
                self.runtime.complain(type(self).__name__, error)
                due_at = now_ms() + int(_RETRY_SECONDS * 1000)
            self._stepping = False
            self.runtime.changed.set()
            if timer:
                timer.cancel()
            self.due_at = due_at
            if due_at is not None:
                timer = asyncio.get_running_loop().call_later(seconds_until(due_at), self.wake)

    def start(self, key: str, work: Coroutine[Any, Any, object]) -> None:
        """Carry out one piece of work beside the loop."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self.runtime.complain(type(self).__name__, error)
                if self.runtime.lasting:
                    await asyncio.sleep(_RETRY_SECONDS)  # or the loop would start it again at once

        def done(_: "asyncio.Task[None]") -> None:
            work.close()
            del self.work[key]
            self.work_ended(key)

        self.work[key] = asyncio.create_task(guarded())
        self.work[key].add_done_callback(done)

    def work_ended(self, key: str) -> None:
        self.wake()

    def interrupt(self) -> None:
        for work in self.work.values():
            work.cancel()

    async def end(self) -> None:
        """Stop the loop, cut short what is under way, and wait for it to record that."""
        if self._loop:
            self._loop.cancel()
        self.interrupt()
        await asyncio.gather(*self.work.values(), return_exceptions=True)


@contextlib.asynccontextmanager
async def running(
    settings: Settings, root: str | None = None, *, lasting: bool = False, log: Log | None = None
) -> AsyncIterator[Runtime]:
    threads.give_each_call_a_thread()
    with Owner(settings.paths) as owner:
        runtime = Runtime(settings, owner, root, lasting=lasting, log=log)
        try:
            yield runtime
        finally:
            runtime.draining, runtime.lasting = True, False
            await asyncio.gather(*(duty.end() for duty in runtime.duties))
            await runtime.close()
