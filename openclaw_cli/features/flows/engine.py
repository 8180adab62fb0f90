"""Flows: each step is a task, and the flow moves on in the transaction that ends one."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.exact_text import passed_on, passed_to_a_reader
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.notices import models_that_answered
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import RunDelivery
from openclaw_cli.core.tasks import Task, terminal_status
from openclaw_cli.features.cron.finish import step_awaits_model, step_reached_model, unreached_retry_at
from openclaw_cli.features.cron.slots import retry_delay_ms
from openclaw_cli.features.flows import ending
from openclaw_cli.features.flows.definition import Step
from openclaw_cli.features.flows.starting import start_steps
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import WENT_WRONG, Flow, FlowStatus
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.enqueue import enqueue_again
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json


def step_started(tx: Tx, flow_id: str, step_id: str | None, now: int) -> None:
    if step_id:
        flows.update_step(tx, flow_id, step_id)
    flows.update(tx, flow_id, status="running", updated_at=now)


def step_ended(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> RunDelivery:
    """Record a step's end and move its flow on. A step delivers nothing itself."""
    _record_step(tx, settings, task, outcome, now)
    advance(tx, settings, task.flow_id or "", now)
    return "not_requested"


def _record_step(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> None:
    assert task.flow_id and task.step_id
    flow = flows.get(tx, task.flow_id)
    if not flow or flow.ended_at:
        return
    step = flows.planned_step(tx, flow.id, task.step_id)
    if outcome.worktree:
        flows.save_worktree(tx, flow.id, outcome.worktree)
    retry_at = _retry_at(tx, flow, step, task, outcome, now)
    _note_model_calls(tx, settings, flow, outcome, now, retrying=bool(retry_at))
    if retry_at:
        again = enqueue_again(tx, task, now, not_before=retry_at)
        flows.update_step(tx, flow.id, step.id, task_id=again.id, error=outcome.error)
        return
    outcome = _failed_if_cut(tx, flow, step, outcome)
    status = "lost" if outcome.reason == "shutdown" else terminal_status(outcome)
    if outcome.reason == "unchanged":
        _skip(tx, flow, step.id)
        return
    output, masked = passed_on(outcome), passed_to_a_reader(outcome)
    if masked != output and _goes_only_to_models(tx, flow, step):
        output = masked
    files = to_json(outcome.files) if outcome.markdown else None
    flows.update_step(tx, flow.id, step.id, status=status, output=output, error=outcome.error, files=files)
    if outcome.lack:
        flows.note_lack(tx, flow.id, step.id, outcome.lack)
    if status == "succeeded" or step.is_final:
        flows.meet_need(tx, flow.id, step.id)


def _failed_if_cut(tx: Tx, flow: Flow, step: Step, outcome: Outcome) -> Outcome:
    """Fail a step whose output was cut, if a later step or job would take that part for the whole."""
    cut = next((each for each in outcome.warnings if each.code == "output_cut"), None)
    is_passed_on = cut and (flows.is_needed(tx, flow.id, step.id) or flows.shared_spec(tx, flow.id).followed)
    if cut and is_passed_on and not outcome.error:
        return Outcome("failed", error=f"Its output was not passed on. {cut.message}")
    return outcome


def _goes_only_to_models(tx: Tx, flow: Flow, step: Step) -> bool:
    """Whether other steps take this one's output, and none is a command, which needs it as it is."""
    if not flows.is_needed(tx, flow.id, step.id):
        return False
    if not all(isinstance(each.payload, AgentTurn) for each in flows.steps_that_need(tx, flow.id, step.id)):
        return False
    final = (flows.planned_step(tx, flow.id, each.id) for each in flows.steps_in(tx, flow.id, "held"))
    return all(isinstance(each.payload, AgentTurn) for each in final if step.id in each.needs)


def _note_model_calls(tx: Tx, settings: Settings, flow: Flow, outcome: Outcome, now: int, *, retrying: bool) -> None:
    """Let the flow's job know whether its step reached a model."""
    job_run = tasks.get(tx, flow.task_id) if flow.task_id and outcome.attempts else None
    if job_run and models_that_answered(outcome):
        step_reached_model(tx, job_run.job_id, now)
    elif job_run and retrying and outcome.reached_no_model:
        step_awaits_model(tx, settings, job_run.job_id, outcome, now)


def _skip(tx: Tx, flow: Flow, step_id: str) -> None:
    flows.update_step(tx, flow.id, step_id, status="skipped", error=None)
    flows.meet_need(tx, flow.id, step_id)


def _retry_at(tx: Tx, flow: Flow, step: Step, task: Task, outcome: Outcome, now: int) -> int | None:
    if not outcome.is_failure or (flow.cancel_requested_at and not step.is_final) or task.cancel_reason:
        return None
    if task.attempt <= step.retries:
        return now + retry_delay_ms(task.attempt)
    parent = tasks.get(tx, flow.task_id) if flow.task_id and outcome.reached_no_model else None
    return unreached_retry_at(tx, parent, task.attempt, now) if parent and parent.is_active else None


def advance(tx: Tx, settings: Settings, flow_id: str, now: int) -> None:
    """Move a flow on. When it stops, so does the job's task that stands for it."""
    flow = flows.get(tx, flow_id)
    outcome = _move_on(tx, settings, flow, now) if flow and not flow.ended_at else None
    if not (flow and outcome):
        return
    if not (flow.task_id and lifecycle.finish_if_running(tx, settings, flow.task_id, outcome, now)):
        ending.report(tx, flow, outcome, now)


def _move_on(tx: Tx, settings: Settings, flow: Flow, now: int) -> Outcome | None:
    """Start what is ready and work out the flow's status. Returns its outcome once nothing more can happen."""
    wrong = flows.has_step(tx, flow.id, *WENT_WRONG)
    stopping = wrong or bool(flow.cancel_requested_at)
    if not stopping:
        _skip_after_unchanged(tx, flow)
        start_steps(tx, settings, flow, flows.ready(tx, flow.id, "pending"), now)
    if flows.has_step(tx, flow.id, "held", "due"):
        if not flows.has_step(tx, flow.id, "started") and (stopping or not flows.has_step(tx, flow.id, "waiting")):
            _release_final_steps(tx, flow, stopping, now)
        start_steps(tx, settings, flow, flows.ready(tx, flow.id, "due"), now)
    status: FlowStatus
    if flows.has_step(tx, flow.id, "started"):
        status = "queued" if flow.status == "queued" else "running"
    elif flow.cancel_requested_at:
        status = "cancelled"
    elif wrong:
        # A lost step may have done its work, so only a person or --retries can say that it runs again.
        status = "failed" if flows.has_step(tx, flow.id, "failed", "timed_out", "cancelled") else "blocked"
    else:
        status = "waiting" if flows.has_step(tx, flow.id, "waiting") else "succeeded"
    flows.update(tx, flow.id, status=status, updated_at=now)
    if status in ("queued", "running", "waiting"):
        return None
    return ending.stop(tx, flow, status, now)


def _skip_after_unchanged(tx: Tx, flow: Flow) -> None:
    """Skip each step whose needs were all skipped for unchanged sources, unless it has sources of its own."""
    skipped = {each.id for each in flows.steps_in(tx, flow.id, "skipped")}
    while skipped:
        ready = [flows.planned_step(tx, flow.id, each.id) for each in flows.ready(tx, flow.id, "pending")]
        idle = [step.id for step in ready if step.needs and skipped.issuperset(step.needs) and not step.reading]
        if not idle:
            return
        skipped.update(idle)
        for step_id in idle:
            _skip(tx, flow, step_id)


def _release_final_steps(tx: Tx, flow: Flow, went_wrong: bool, now: int) -> None:
    held = flows.steps_in(tx, flow.id, "held")
    for each in held:
        if went_wrong or flows.planned_step(tx, flow.id, each.id).when == "always":
            flows.update_step(tx, flow.id, each.id, status="due")
        else:
            _skip(tx, flow, each.id)
    if held:
        inbox.withdraw_approvals(tx, flow.id, now)
