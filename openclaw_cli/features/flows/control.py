"""Start, cancel, resume and approve flows."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.origins import JobRun
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import engine
from openclaw_cli.features.flows.definition import FlowDefinition
from openclaw_cli.features.flows.tables import flows as stored_flows
from openclaw_cli.features.flows.tables.flows import Flow
from openclaw_cli.ledger import lifecycle, run_ids
from openclaw_cli.ledger.control import cancel
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx


def start_flow(
    tx: Tx, settings: Settings, definition: FlowDefinition, spec: RunSpec, now: int, parent: Task | None = None
) -> Flow:
    """Start a flow whose steps inherit from `spec`. Check the definition with `validate.check_flow` first."""
    flow = engine.create(tx, definition, spec, now, parent)
    engine.advance(tx, settings, flow.id, now)
    return flow


def run_flow(
    tx: Tx, settings: Settings, definition: FlowDefinition, file: str, now: int, data: str | None = None
) -> Flow:
    """Start a flow that belongs to no job."""
    spec = RunSpec(
        new_id(), definition.name, "flow", settings.default_agent_id, FlowFile(file), hook_chain=tx.hook_chain
    )
    return start_flow(tx, settings, definition, spec.with_data(data), now)


def cancel_flow(tx: Tx, settings: Settings, flow: Flow, reason: str, now: int) -> None:
    """Cancel a flow. The request is stored first, so that no ordinary step starts afterwards, whatever dies."""
    flow = stored_flows.find(tx, flow.id)  # it may have ended since the caller read it
    if flow.ended_at:
        raise UserError(f"The flow {short_id(flow.id)} has ended as {flow.status}.", "There is nothing to cancel.")
    stored_flows.update(tx, flow.id, cancel_requested_at=flow.cancel_requested_at or now, error=reason)
    for step in stored_flows.steps_in(tx, flow.id, "started"):
        if step.task_id and not stored_flows.planned_step(tx, flow.id, step.id).is_final:
            cancel(tx, settings, step.task_id, reason, now)
    engine.advance(tx, settings, flow.id, now)


def resume_flow(tx: Tx, settings: Settings, flow: Flow, now: int, parent: Task | None = None) -> None:
    """Resume a flow. A job's goes on as a run of that job: `parent`, else the retry that waits, else a new one."""
    flow = stored_flows.find(tx, flow.id)
    engine.reopen(tx, flow)
    if not parent and (queued := _task_to_resume(tx, settings, flow, now)):
        parent = lifecycle.mark_running(tx, settings, queued, now)
    if parent:
        engine.adopt(tx, flow, parent)
    engine.advance(tx, settings, flow.id, now)


def _task_to_resume(tx: Tx, settings: Settings, flow: Flow, now: int) -> Task | None:
    spec = flow.planned().spec
    if not (flow.task_id and (job := jobs.definition(tx, spec.job_id))):
        return None
    for task in tasks.active_of_job(tx, job.id):
        if task.status == "queued" and tasks.spec_of(tx, task.id).input.resumes == flow.id:
            return task
    old = tasks.get(tx, flow.task_id)  # it may have been pruned
    given = replace(spec.input, gate="passed" if spec.stages.when else None, resumes=flow.id)
    spec = replace(spec, id=new_id(), input=given, hook_chain=tx.hook_chain)
    run_id, attempt = (old.run_id, old.attempt + 1) if old else (flow.root, 2)
    return enqueue(tx, settings, spec, JobRun("manual", job.id, run_id, flow.root, attempt=attempt), now)


def continue_flow(tx: Tx, settings: Settings, flow_id: str, task: Task, now: int) -> Outcome | None:
    """Go on with the flow as a retry's work. The retry's outcome, if a person has dealt with the flow meanwhile."""
    flow = stored_flows.find(tx, flow_id)
    if not flow.can_resume:
        return Outcome("cancelled", error=f"The flow {short_id(flow.id)} is {flow.status} already.", reason="cancelled")
    resume_flow(tx, settings, flow, now, task)
    return None


def decide_step(tx: Tx, settings: Settings, flow_id: str, step_id: str, *, approved: bool, now: int) -> None:
    """Approve a waiting step, or reject it, which cancels the flow."""
    if approved:
        stored_flows.update_step(tx, flow_id, step_id, status="pending", approved=True)
        engine.advance(tx, settings, flow_id, now)
        return
    stored_flows.update_step(tx, flow_id, step_id, status="cancelled", error="Rejected.")
    # Another of its steps may have been rejected a moment ago.
    if (flow := stored_flows.get(tx, flow_id)) and not flow.cancel_requested_at:
        cancel_flow(tx, settings, flow, f"Step {step_id} was rejected.", now)


def find(tx: Tx, reference: str) -> Flow:
    """The flow with that name or id, or that of the run with that id."""
    return stored_flows.lookup(tx, reference) or run_ids.find_by_any_id(
        tx, reference, stored_flows.find, "flow", lambda ids: stored_flows.get(tx, ids.flow_id or "")
    )
