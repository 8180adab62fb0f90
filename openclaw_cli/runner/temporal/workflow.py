"""The worker's side of Temporal: a workflow of one activity, which calls `execute`."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import replace
from temporalio import activity, exceptions, workflow
from temporalio.client import AsyncActivityCancelledError, Client
from temporalio.common import RetryPolicy
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.run import wait_until_done
from openclaw_cli.runner.temporal import wire
from openclaw_cli.runner.temporal.client import CALL_TIMEOUT
from openclaw_cli.runner.temporal.worker_run import WorkerRun

_BEAT = timedelta(seconds=1)
# Each one adds to the workflow's history, whose length Temporal limits. The rest of the log comes with the report.
_MOST_LOG_SIGNALS = 1000


@workflow.defn(name=wire.WORKFLOW)
class TaskWorkflow:
    """Delivers a run to a worker. It delivers again only if no worker began it, as when a poll's answer was lost."""

    def __init__(self) -> None:
        self._begun: set[str] = set()

    @workflow.run
    async def run(self, spec: bytes) -> None:
        for delivery in map(str, itertools.count(1)):
            try:
                await workflow.execute_activity(
                    wire.ACTIVITY,
                    spec,
                    activity_id=delivery,
                    # The time limit is the worker's to enforce, as it is on the gateway's own machine.
                    start_to_close_timeout=timedelta(days=3650),
                    heartbeat_timeout=timedelta(seconds=wire.SILENCE_SECONDS),
                    retry_policy=RetryPolicy(maximum_attempts=1),
                    cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
                )
                return
            except exceptions.ActivityError as error:
                if delivery in self._begun or not isinstance(error.cause, exceptions.TimeoutError):
                    raise

    @workflow.signal(name=wire.SIGNAL)
    def progress(self, delivery: str, _: bytes) -> None:
        """Note that a delivery has begun. The signal's other argument is for the gateway, which reads the history."""
        self._begun.add(delivery)


class Seats:
    """The runs under way in this worker."""

    def __init__(self, settings: Settings, owner: Owner, client: Client, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._owner = owner
        self._client = client
        self._say = say
        self._running: set[asyncio.Task[Outcome]] = set()
        self._cleared = False

    def worker(self, queue: str, seats: int) -> Worker:
        return Worker(
            self._client,
            task_queue=queue,
            workflows=[TaskWorkflow],
            activities=[self.carry_out],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=seats,
            # A cancel reaches a run in the answer to a heartbeat.
            max_heartbeat_throttle_interval=_BEAT,
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
            disable_eager_activity_execution=True,
            graceful_shutdown_timeout=timedelta(seconds=self._settings.config.gateway.drain_seconds),
        )

    def clear(self) -> None:
        self._cleared = True
        for running in self._running:
            running.cancel()

    @activity.defn(name=wire.ACTIVITY)
    async def carry_out(self, packed: bytes) -> bytes:
        spec, run = wire.offered(packed), WorkerRun(self._settings, self._client.identity)

        async def keep_log_flowing() -> None:
            for _ in range(_MOST_LOG_SIGNALS):
                await asyncio.sleep(_BEAT.total_seconds())
                progress = run.unsent()
                while not progress.log and progress.gate is None:
                    await asyncio.sleep(_BEAT.total_seconds())
                    progress = run.unsent()
                with contextlib.suppress(RPCError):
                    await self._tell(progress)
                    run.sent(progress)

        helpers = [asyncio.create_task(_keep_beating())]
        try:
            await self._begin(run.unsent())
            helpers.append(asyncio.create_task(keep_log_flowing()))
            outcome = await self._wait_for_run(asyncio.create_task(run.execute(spec, self._owner)))
        finally:
            for helper in helpers:
                helper.cancel()
        self._say(f"Task {short_id(spec.id)} ({one_line(spec.label, 60)}) {outcome.status}")
        return wire.pack(run.report(outcome))

    async def _tell(self, progress: wire.Progress) -> None:
        info = activity.info()
        handle = self._client.get_workflow_handle(info.workflow_id or "", run_id=info.workflow_run_id)
        await handle.signal(wire.SIGNAL, args=[info.activity_id, wire.pack(progress)], rpc_timeout=CALL_TIMEOUT)

    async def _begin(self, progress: wire.Progress) -> None:
        """Record in the workflow's history that the run begins. Raises if it was withdrawn, or this delivery given up.

        The heartbeat proves that the signal came before any time-out, so the workflow will not deliver again.
        """
        ours = self._client.get_async_activity_handle(task_token=activity.info().task_token)
        while True:
            try:
                await self._tell(progress)
                await ours.heartbeat(rpc_timeout=CALL_TIMEOUT)
                return
            except AsyncActivityCancelledError:
                raise exceptions.CancelledError from None
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    benign = exceptions.ApplicationErrorCategory.BENIGN
                    raise exceptions.ApplicationError("The run is no longer ours.", category=benign) from None
                await asyncio.sleep(_BEAT.total_seconds())

    async def _wait_for_run(self, running: "asyncio.Task[Outcome]") -> Outcome:
        self._running.add(running)
        await wait_until_done(running, running.cancel)
        self._running.discard(running)
        outcome, why = running.result(), activity.cancellation_details()
        if outcome.status == "cancelled" and (self._cleared or (why and why.worker_shutdown)):
            stopped = "The worker was stopped before the run ended."
            return replace(outcome, status="lost", error=stopped, reason="shutdown")
        return outcome


async def _keep_beating() -> None:
    while True:
        await asyncio.sleep(_BEAT.total_seconds())
        activity.heartbeat()
