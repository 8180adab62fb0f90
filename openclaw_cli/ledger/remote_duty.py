"""Hand remote tasks to Temporal and follow them. Stopping this duty leaves their runs alone."""

import asyncio
import contextlib
import time
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from openclaw_cli.core import lazy
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.tasks import Task, admit
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import lifecycle, remote
from openclaw_cli.ledger.tables.tasks import holding_locks
from openclaw_cli.runner.temporal.wire import Pollers, Progress, Report, Unreachable
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import Tx

if TYPE_CHECKING:
    from openclaw_cli.runner.temporal.client import Temporal

# How many of a queue's tasks wait in Temporal. The rest wait in the ledger, where they cost no connection.
WINDOW = 64
_REFRESH_SECONDS = 2
# A live worker acknowledges a task at once, even when it has no seat for it.
_UNHEARD_SECONDS = 10
_LAST_CANCELS_SECONDS = 5


class _QueueStatus(msgspec.Struct, frozen=True):
    """What Temporal last said about a queue."""

    at: float
    pollers: Pollers | None  # unset when it could not be asked
    error: str | None = None


class Remote(Duty):
    topic = "dispatch"

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._temporal: Temporal | None = None
        self._connecting = asyncio.Lock()
        self._queues: dict[str, str] = {}  # by task id
        self._statuses: dict[str, _QueueStatus] = {}
        self.problems: dict[str, str | None] = {}
        self._unheard: dict[str, float] = {}  # by task id: since when no worker has reported on it
        self._expecting = False  # an answer from Temporal or a worker is due

    @property
    def is_idle(self) -> bool:
        """Whether no answer is due. Tasks on a queue that no worker polls do not count."""
        return not (self._woken.is_set() or self._stepping or self._expecting)

    async def step(self) -> int | None:
        began = time.thread_time()
        by_queue = self.runtime.read(self._tasks_by_queue)
        cost = time.thread_time() - began
        for task in by_queue.pop("", []):
            await self.runtime.write(
                partial(lifecycle.prepare, settings=self.runtime.settings, task=task, now=now_ms())
            )
        self._expecting = False
        for queue in self._statuses.keys() - by_queue.keys():
            if time.monotonic() - self._statuses[queue].at > _REFRESH_SECONDS:
                del self._statuses[queue]
                await self._record_problem(queue, None)
        for queue, tasks in by_queue.items():
            await self._serve(queue, tasks)
        await asyncio.sleep(30 * cost)  # a long backlog is read again and again, and must leave the loop to others
        return now_ms() + _REFRESH_SECONDS * 1000 if by_queue or self._statuses else None

    def _tasks_by_queue(self, tx: Tx) -> dict[str, list[Task]]:
        """The active remote tasks that may start, by queue."""
        now, known = now_ms(), self._queues
        ours = [task for task in remote.active(tx) if self.runtime.root in (None, task.root) and task.not_before <= now]
        self._queues = {task.id: known.get(task.id) or remote.queue_of(tx, task.id) for task in ours}
        by_queue = defaultdict(list)
        for task in ours:
            by_queue[self._queues[task.id]].append(task)
        return by_queue

    async def _serve(self, queue: str, tasks: list[Task]) -> None:
        """Take one step for a queue: record why it is stuck, follow its tasks, and hand over more."""
        status = self._statuses.get(queue)
        self._refresh(queue)
        if not status:
            self._expecting = True
            return
        problem = self._problem(queue, status, tasks)
        await self._record_problem(queue, problem)
        if not (status.pollers and self._temporal):
            return
        handed = [task for task in tasks if task.worker is not None]
        self._expecting |= not problem or any(task.status == "running" or task.cancel_reason for task in handed)
        for task in handed:
            self._keep_following(self._temporal, queue, task)
        if status.pollers != "none" and not self.runtime.draining:
            await self._hand_over([task for task in tasks if task.worker is None], handed)

    def _refresh(self, queue: str) -> None:
        """Start asking Temporal about the queue, unless its last answer is fresh or a question is under way."""
        status = self._statuses.get(queue)
        is_fresh = status and time.monotonic() - status.at < _REFRESH_SECONDS
        if not is_fresh and f"look {queue}" not in self.work:
            self.start(f"look {queue}", self._ask_about(queue))

    def _keep_following(self, temporal: "Temporal", queue: str, task: Task) -> None:
        """Make sure that a task in Temporal is followed, and that a request to cancel it is passed on."""
        if task.id not in self.work:
            self.start(task.id, self._follow(temporal, queue, task.id))
        if task.cancel_reason and f"cancel {task.id}" not in self.work:
            self.start(f"cancel {task.id}", self._cancel(temporal, task))

    async def _hand_over(self, waiting: list[Task], handed: list[Task]) -> None:
        """Hand Temporal as many of the waiting tasks as the queue's window has room for."""
        room = WINDOW - sum(task.status == "queued" for task in handed)
        admitted = admit(waiting, [*handed, *self.runtime.read(holding_locks)], room, ())
        hand_over = partial(remote.hand_over, settings=self.runtime.settings, now=now_ms())
        await asyncio.gather(*(self.runtime.write(partial(hand_over, task_id=task.id)) for task in admitted))

    def _problem(self, queue: str, status: _QueueStatus, tasks: list[Task]) -> str | None:
        now = time.monotonic()
        ignored = any(now - self._unheard.get(task.id, now) > _UNHEARD_SECONDS for task in tasks)
        if status.error or (status.pollers == "live" and not ignored):
            return status.error
        return f"No worker is polling the queue {queue}. Start one with: openclaw gateway worker --queue {queue}"

    async def _record_problem(self, queue: str, problem: str | None) -> None:
        if queue not in self.problems or self.problems[queue] != problem:
            await self.runtime.write(lambda tx: remote.say_why_waiting(tx, queue, problem))
            self.problems[queue] = problem

    async def _ask_about(self, queue: str) -> None:
        try:
            pollers = await (await self._connect()).pollers(queue)
        except UserError as error:
            self._statuses[queue] = _QueueStatus(time.monotonic(), None, str(error))
        else:
            self._statuses[queue] = _QueueStatus(time.monotonic(), pollers)

    async def _connect(self) -> "Temporal":
        async with self._connecting:
            settings = self.runtime.settings
            if not self._temporal or self._temporal.settings.config.temporal != settings.config.temporal:
                try:
                    # Importing the SDK takes a second, during which local jobs must go on.
                    await lazy.load("temporalio.client")
                except ImportError:
                    raise missing_extra("A job with --queue", "temporal") from None
                from openclaw_cli.runner.temporal.client import Temporal, connect

                self._temporal = Temporal(await connect(settings), settings)
            return self._temporal

    async def _follow(self, temporal: "Temporal", queue: str, task_id: str) -> None:
        runtime = self.runtime
        self._unheard[task_id] = time.monotonic()
        try:
            while True:
                # Read first: another process may offer the task between Temporal's answer and our write.
                confirmed = runtime.read(lambda tx: remote.is_confirmed(tx, task_id))
                if await self._listen(temporal, task_id):
                    return
                if confirmed:
                    await self._record(task_id, remote.FORGOTTEN, now_ms())
                    return
                spec = await runtime.write(lambda tx: remote.spec_to_offer(tx, runtime.settings, task_id, now_ms()))
                if not spec:
                    await temporal.withdraw(task_id)
                    return
                await temporal.offer(spec)
                await runtime.write_with_retry(lambda tx: remote.confirm(tx, task_id))
        except Unreachable as error:
            self._statuses[queue] = _QueueStatus(time.monotonic(), None, str(error))
        finally:
            self._unheard.pop(task_id, None)

    async def _listen(self, temporal: "Temporal", task_id: str) -> bool:
        """Follow the task to its end. False if Temporal has no record of it."""
        ended = False
        async for event in temporal.follow(task_id):
            self._unheard.pop(task_id, None)
            if event.news:
                await self._record(task_id, event.news, min(event.at, now_ms()))
            if isinstance(event.news, Report):
                ended = True
                if event.news.outcome.status == "lost":  # there may be no worker left to close the workflow
                    await temporal.withdraw(task_id)
        return ended

    async def _record(self, task_id: str, news: Progress | Report, at: int) -> None:
        settings = self.runtime.settings
        if isinstance(news, Report):
            await self.runtime.write_with_retry(lambda tx: remote.finish(tx, settings, task_id, news, at))
        else:
            await self.runtime.write_with_retry(lambda tx: remote.note_progress(tx, settings, task_id, news, at))

    async def _cancel(self, temporal: "Temporal", task: Task) -> None:
        """Ask Temporal to cancel a task. Repeated until the task ends, since a request may overtake the offer."""
        with contextlib.suppress(Unreachable):
            await (temporal.cancel if task.status == "running" else temporal.withdraw)(task.id)
        await asyncio.sleep(1)

    async def end(self) -> None:
        """Stop, after passing on the cancellations that were asked for at the last moment, as by Ctrl-C."""

        def cancels_pending(tx: Tx) -> bool:
            return any(task.cancel_reason and task.id in self._queues for task in remote.active(tx))

        with contextlib.suppress(TimeoutError, UserError):
            async with asyncio.timeout(_LAST_CANCELS_SECONDS):
                while (self._expecting or self._stepping) and self.runtime.read(cancels_pending):
                    self.wake()
                    await asyncio.sleep(0.05)
        await super().end()
