"""Start, cancel, resume and approve flows."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.exact_text import from_text
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.origins import JobRun
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import engine
from openclaw_cli.features.flows.definition import FlowDefinition
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import WENT_WRONG, Flow, FlowPlan
from openclaw_cli.ledger import lifecycle, run_ids
from openclaw_cli.ledger.control import cancel
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import sessions, tasks, worktrees
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json


def start_flow(
    tx: Tx, settings: Settings, definition: FlowDefinition, spec: RunSpec, now: int, parent: Task | None = None
) -> Flow:
    """Start a flow whose steps inherit from `spec`. Check the definition with `validate.check_flow` first."""
    flow = _create(tx, definition, spec, now, parent)
    engine.advance(tx, settings, flow.id, now)
    return flow


def _create(tx: Tx, definition: FlowDefinition, spec: RunSpec, now: int, parent: Task | None = None) -> Flow:
    """Store a new flow. `parent` is the job's task that stands for it, which no process owns while the steps run."""
    flow_id = new_id()
    plan = FlowPlan(definition, _in_project(definition, spec))
    flow = Flow(flow_id, definition.name, "queued", flow_id, to_json(plan), now, now)
    flows.insert(tx, flow)
    flows.lay_out(tx, flow_id, plan)
    if parent:
        flow = _adopt(tx, flow, parent)
    tx.log("flow.started", f"Flow {flow.name} ({short_id(flow_id)}) started", flowId=flow_id)
    return flow


def _in_project(definition: FlowDefinition, spec: RunSpec) -> RunSpec:
    """Apply the flow file's project, base and set-up to the spec, wherever the job has not set them."""
    if definition.project and not spec.place.project:
        if definition.in_place:
            spec = replace(spec, place=replace(spec.place, project=definition.project))
        else:
            spec = spec.in_own_worktree(definition.project)
    place = replace(spec.place, base=spec.place.base or definition.base, setup=spec.place.setup or definition.setup)
    return replace(spec, place=place)


def _adopt(tx: Tx, flow: Flow, parent: Task) -> Flow:
    """Make a job's running task stand for the flow."""
    flows.update(tx, flow.id, task_id=parent.id, root=parent.root)
    tasks.update(tx, parent.id, flow_id=flow.id, owner=None)
    tx.wake("dispatch")
    return replace(flow, task_id=parent.id, root=parent.root)


def run_flow(
    tx: Tx, settings: Settings, definition: FlowDefinition, file: str, now: int, data: str | None = None
) -> Flow:
    """Start a flow that belongs to no job."""
    spec = RunSpec(
        new_id(), definition.name, "flow", settings.default_agent_id, FlowFile(file), hook_chain=tx.hook_chain
    )
    return start_flow(tx, settings, definition, spec.with_data(data and from_text(data)), now)


def cancel_flow(tx: Tx, settings: Settings, flow: Flow, reason: str, now: int) -> None:
    """Cancel a flow. The request is stored first, so that no ordinary step starts afterwards, whatever dies."""
    flow = flows.find(tx, flow.id)  # it may have ended since the caller read it
    if flow.ended_at:
        raise UserError(f"The flow {short_id(flow.id)} has ended as {flow.status}.", "There is nothing to cancel.")
    flows.update(tx, flow.id, cancel_requested_at=flow.cancel_requested_at or now, error=reason)
    for step in flows.steps_in(tx, flow.id, "started"):
        if step.task_id and not flows.planned_step(tx, flow.id, step.id).is_final:
            cancel(tx, settings, step.task_id, reason, now)
    engine.advance(tx, settings, flow.id, now)


def resume_flow(tx: Tx, settings: Settings, flow: Flow, now: int, parent: Task | None = None) -> None:
    """Resume a flow. A job's goes on as a run of that job: `parent`, else the retry that waits, else a new one."""
    flow = flows.find(tx, flow.id)
    _reopen(tx, flow)
    if not parent and (queued := _task_to_resume(tx, settings, flow, now)):
        parent = lifecycle.mark_running(tx, settings, queued, now)
    if parent:
        _adopt(tx, flow, parent)
    engine.advance(tx, settings, flow.id, now)


def _reopen(tx: Tx, flow: Flow) -> None:
    """Queue a stopped flow again. Steps that went wrong run again, finished ones do not, and approvals still hold.

    Final steps run again after any ordinary step that does.
    """
    if not flow.can_resume:
        state = "cancelled" if flow.cancel_requested_at else flow.status
        raise UserError(
            f"The flow {short_id(flow.id)} is {state}, and only a blocked or failed one can be resumed.",
            f"See where it stands with: openclaw tasks flow show {short_id(flow.id)}",
        )
    plan, steps = flow.planned(), flows.steps(tx, flow.id)
    if plan.spec.place.worktree:
        _take_back_worktree(tx, plan.spec.place.worktree)
    awaited, final = plan.definition.awaited(), [step.id for step in plan.definition.steps if step.is_final]
    again = {step.id for step in steps.values() if step.status in (*WENT_WRONG, "waiting")}
    if ordinary := again.difference(final):
        again.update(final)
    for step_id in (each for each in steps if each in ordinary):
        flows.update_step(tx, flow.id, step_id, status="pending", output=None)
    for step_id in (each for each in final if each in again):
        unmet = len(again.intersection(awaited[step_id]))
        flows.update_step(tx, flow.id, step_id, status="held" if ordinary else "due", output=None, unmet=unmet)
    flows.save_shared_spec(tx, flow.id, replace(plan.spec.with_data(None), hook_chain=tx.hook_chain))
    flows.update(tx, flow.id, status="queued", ended_at=None, error=None)


def _take_back_worktree(tx: Tx, name: str) -> None:
    """Withdraw a resumed flow's changes from review until it next stops. Raises if they are gone or in use."""
    row = worktrees.get(tx, name)
    if row and row.state:
        raise UserError(
            f"The worktree {name} was {row.state}, so the work of the flow's finished steps is no longer in it.",
            "Start the flow anew.",
        )
    if row and sessions.lease_on(tx, row.session_key or ""):
        raise UserError(f"A turn is using the worktree {name}.", "Wait for it to end. See: openclaw tasks list")
    inbox.revise_changes(tx, name, "")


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
    flow = flows.find(tx, flow_id)
    if not flow.can_resume:
        return Outcome("cancelled", error=f"The flow {short_id(flow.id)} is {flow.status} already.", reason="cancelled")
    resume_flow(tx, settings, flow, now, task)
    return None


def decide_step(tx: Tx, settings: Settings, flow_id: str, step_id: str, *, approved: bool, now: int) -> None:
    """Approve a waiting step, or reject it, which cancels the flow."""
    if approved:
        flows.update_step(tx, flow_id, step_id, status="pending", approved=True)
        engine.advance(tx, settings, flow_id, now)
        return
    flows.update_step(tx, flow_id, step_id, status="cancelled", error="Rejected.")
    # Another of its steps may have been rejected a moment ago.
    if (flow := flows.get(tx, flow_id)) and not flow.cancel_requested_at:
        cancel_flow(tx, settings, flow, f"Step {step_id} was rejected.", now)


def find(tx: Tx, reference: str) -> Flow:
    """The flow with that name or id, or that of the run with that id."""
    return flows.lookup(tx, reference) or run_ids.find_by_any_id(
        tx, reference, flows.find, "flow", lambda ids: flows.get(tx, ids.flow_id or "")
    )
