"""The gateway's side of Temporal: hand a run over, follow it, call it off."""

import contextlib
import functools
import logging
import time
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta

import msgspec
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, PayloadLimitsConfig
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from openclaw_cli.config.secrets import require
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.text import one_line
from openclaw_cli.runner.temporal import wire
from openclaw_cli.runner.temporal.wire import Pollers, Progress, Report, Unreachable

CALL_TIMEOUT = timedelta(seconds=5)
# A live worker renews its poll about once a minute; Temporal goes on listing a dead one for five.
_POLL_SECONDS = 90


class Event(msgspec.Struct, frozen=True):
    at: int  # by Temporal's clock
    news: Progress | Report | None  # None: a worker has seen the run, which now waits for a seat


def _unreachable(settings: Settings, error: Exception) -> Unreachable:
    where = settings.config.temporal
    return Unreachable(
        f"Temporal at {where.address} (namespace {where.namespace}) cannot be used: "
        f"{one_line(str(error), 200).rstrip('.')}.",
        "Start it, or correct the [temporal] table of the config.",
    )


@functools.cache
def _runtime(*, warns: bool) -> Runtime:
    """The SDK's runtime. It logs warnings to stderr or nothing, since its default would write into a command's JSON."""
    to_stderr = LoggingConfig(LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio")))
    return Runtime(telemetry=TelemetryConfig(logging=to_stderr if warns else None))


async def connect(settings: Settings, worker: str | None = None) -> Client:
    where = settings.config.temporal
    try:
        return await Client.connect(
            require(where.address, "temporal.address"),
            namespace=require(where.namespace, "temporal.namespace"),
            api_key=require(where.api_key, "temporal.apiKey") if where.api_key else None,
            tls=where.tls,
            identity=worker,
            runtime=_runtime(warns=bool(worker)),
            connect_timeout=CALL_TIMEOUT,
            payload_limits=PayloadLimitsConfig(payloads_warn_size=2048 * wire.KIB),
        )
    except (RuntimeError, ValueError) as error:
        raise _unreachable(settings, error) from None


class Temporal:
    """Calls to Temporal, where a workflow's id is its task's. Each may be repeated, and may raise `Unreachable`."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self.settings = settings

    @contextlib.contextmanager
    def _calling(self, *, gone_is_fine: bool = False) -> Iterator[None]:
        try:
            yield
        except RPCError as error:
            # A missing namespace has the same code as a missing workflow, and proves nothing about the run.
            gone = error.status == RPCStatusCode.NOT_FOUND and "namespace" not in error.message.lower()
            if not (gone and gone_is_fine):
                raise _unreachable(self.settings, error) from None

    async def pollers(self, queue: str) -> Pollers:
        # Of workflow tasks, since a worker with every seat taken stops asking for activities.
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        with self._calling():
            found = await self._client.workflow_service.describe_task_queue(request, timeout=CALL_TIMEOUT)
        if not found.pollers:
            return "none"
        latest = max(poller.last_access_time.seconds for poller in found.pollers)
        return "live" if time.time() - latest < _POLL_SECONDS else "silent"

    async def offer(self, spec: RunSpec) -> None:
        assert spec.place.queue
        with self._calling(), contextlib.suppress(WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                wire.WORKFLOW,
                wire.pack(wire.Offer(spec)),
                id=spec.id,
                task_queue=spec.place.queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                rpc_timeout=CALL_TIMEOUT,
            )

    async def cancel(self, task_id: str) -> None:
        """Ask the worker to stop the run and report on it."""
        with self._calling(gone_is_fine=True):
            await self._client.get_workflow_handle(task_id).cancel(rpc_timeout=CALL_TIMEOUT)

    async def withdraw(self, task_id: str) -> None:
        """Terminate a run's workflow, which needs no worker.

        A run that has not begun never will. One that has is stopped at its next heartbeat.
        """
        with self._calling(gone_is_fine=True):
            await self._client.get_workflow_handle(task_id).terminate(rpc_timeout=CALL_TIMEOUT)

    async def follow(self, task_id: str) -> AsyncIterator[Event]:
        """All that has happened to a run, then the rest as it comes. Ends without a report if Temporal has no record.

        The history is read, not the workflow's result, since a workflow needs a live worker even to say it has failed.
        """
        reader = _Reader()
        with self._calling(gone_is_fine=True):
            async for event in self._client.get_workflow_handle(task_id).fetch_history_events(wait_new_event=True):
                news = reader.news(event)
                if news or event.HasField("activity_task_scheduled_event_attributes"):
                    yield Event(event.event_time.ToMilliseconds(), news)
                if isinstance(news, Report):
                    return


class _Reader:
    """Reads news from a workflow's history. As in the workflow, a delivery that timed out unbegun does not count."""

    def __init__(self) -> None:
        self._delivery: str | None = None
        self._begun = False

    def news(self, event: HistoryEvent) -> Progress | Report | None:
        kind = event.WhichOneof("attributes") or ""
        body = getattr(event, kind)
        match kind.removesuffix("_event_attributes"):
            case "activity_task_scheduled":
                self._delivery = body.activity_id
            case "workflow_execution_signaled" if body.signal_name == wire.SIGNAL:
                delivery, progress = (payload.data for payload in body.input.payloads)
                if msgspec.json.decode(delivery) == self._delivery:
                    self._begun = True
                    return wire.unpack(progress, Progress)
            case "activity_task_completed":
                return wire.unpack(body.result.payloads[0].data, Report)
            case "activity_task_timed_out" if not self._begun:
                self._delivery = None
            case "activity_task_timed_out" | "workflow_execution_failed":
                silence = f"The worker was silent for {wire.SILENCE_SECONDS}s: it died, or lost its way to Temporal."
                return Report(Outcome("lost", error=silence, reason="lost"))
            case "activity_task_failed":
                failure = f"The worker could not carry out the run: {one_line(body.failure.message, 500)}"
                return Report(Outcome("failed", error=failure, reason="worker"))
            case "activity_task_canceled" | "workflow_execution_canceled" | "workflow_execution_terminated":
                return Report(Outcome("cancelled", error="The run was cancelled in Temporal.", reason="cancelled"))
        return None
