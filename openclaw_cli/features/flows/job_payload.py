"""A flow as a job's payload."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.runs import CANCELLED, Outcome, RunSpec
from openclaw_cli.features.flows import control
from openclaw_cli.features.flows.flow_file import read_flow
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.validate import check_flow
from openclaw_cli.features.sources.plugin import reader_of
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runner.run import wait_until_done
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store.database import Tx

_STARTED = Outcome("succeeded", goes_on=True)


async def start_for_job(runtime: Runtime, spec: RunSpec, log: Callable[[str], None]) -> Outcome:
    """Start the flow, or go on with the one that an earlier attempt left. The run's task then stands for it."""
    assert isinstance(spec.payload, FlowFile)
    settings, file = runtime.settings, spec.payload
    earlier = runtime.read(lambda tx: flows.get(tx, spec.input.resumes or ""))
    definition = await asyncio.to_thread(
        lambda: earlier.planned().definition if earlier else read_flow(Path(file.path))
    )
    check_flow(settings, definition, spec)

    def start(tx: Tx) -> Outcome:
        task = tasks.get(tx, spec.id)
        if not task or task.cancel_reason:
            return CANCELLED
        if earlier:
            return control.continue_flow(tx, settings, earlier.id, task, now_ms()) or _STARTED
        shared = replace(spec, input=replace(spec.input, seen=None))
        flow = control.start_flow(tx, settings, definition, shared, now_ms(), task)
        if spec.input.seen is not None:
            seen.hold(tx, flow.id, reader_of(task, spec), spec.input.seen)
        return _STARTED

    written = runtime.write(start)
    await wait_until_done(written)  # from here on, a cancel finds the flow
    return written.result()
