"""Flows: each step is a task, and the flow moves on in the transaction that ends one."""

from collections.abc import Mapping
from functools import reduce
from itertools import islice
from typing import Literal, cast

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import origins
from openclaw_cli.core.approvals import RunStep
from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.exact_text import passed_on, passed_to_a_reader, readable
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Command, Payload
from openclaw_cli.core.lacks import lack_in
from openclaw_cli.core.notices import PROVIDER_FAULTS, models_that_answered
from openclaw_cli.core.phrases import Words, lines, listed, paragraphs, say
from openclaw_cli.core.rights import grants_in
from openclaw_cli.core.runs import Attempt, AttemptOutcome, Input, Outcome, Reason, RunSpec, Stages
from openclaw_cli.core.targets import RunDelivery
from openclaw_cli.core.tasks import Task, ending_words, terminal_status
from openclaw_cli.core.text import clip, joined, one_line, short_id
from openclaw_cli.core.warnings import RunWarning, attributed, with_warnings
from openclaw_cli.features.cron.finish import step_awaits_model, step_reached_model, unreached_retry_at
from openclaw_cli.features.cron.job_text import payload_text
from openclaw_cli.features.cron.slots import retry_delay_ms
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import Flow, FlowPlan, FlowStatus, FlowStep, StepStatus
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.enqueue import enqueue, enqueue_again
from openclaw_cli.ledger.tables import sessions, tasks, worktrees
from openclaw_cli.outbox import approvals, notices, outbox, wording
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

_WENT_WRONG: tuple[StepStatus, ...] = ("failed", "timed_out", "cancelled", "lost")
_MOST_WARNINGS = 10
_QUOTED_CHARS = 160
_MOST_FAILURES = 10


def create(tx: Tx, definition: FlowDefinition, spec: RunSpec, now: int, parent: Task | None = None) -> Flow:
    """Store a new flow. `parent` is the job's task that stands for it, which no process owns while the steps run."""
    flow_id = new_id()
    plan = FlowPlan(definition, _in_project(definition, spec))
    flow = Flow(flow_id, definition.name, "queued", flow_id, to_json(plan), now, now)
    flows.insert(tx, flow)
    flows.lay_out(tx, flow_id, plan)
    if parent:
        flow = adopt(tx, flow, parent)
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


def adopt(tx: Tx, flow: Flow, parent: Task) -> Flow:
    """Make a job's running task stand for the flow."""
    flows.update(tx, flow.id, task_id=parent.id, root=parent.root)
    tasks.update(tx, parent.id, flow_id=flow.id, owner=None)
    tx.wake("dispatch")
    return replace(flow, task_id=parent.id, root=parent.root)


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
    cut = next((each for each in outcome.warnings if each.code == "output_cut"), None)
    is_passed_on = cut and (flows.is_needed(tx, flow.id, step.id) or flows.shared_spec(tx, flow.id).followed)
    if cut and is_passed_on and not outcome.error:
        # A later step or job would take a part for the whole.
        outcome = Outcome("failed", error=f"Its output was not passed on. {cut.message}")
    status = "lost" if outcome.reason == "shutdown" else terminal_status(outcome)
    if outcome.reason == "unchanged":
        _skip(tx, flow, step.id)
        return
    output, masked = passed_on(outcome), passed_to_a_reader(outcome)
    if masked != output and _goes_only_to_models(tx, flow, step):
        output = masked
    files = to_json(outcome.files) if outcome.markdown else None
    flows.update_step(tx, flow.id, step.id, status=status, output=output, error=outcome.error, files=files)
    if status == "succeeded" or step.is_final:
        flows.meet_need(tx, flow.id, step.id)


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
        _report(tx, flow, outcome, now)


def _move_on(tx: Tx, settings: Settings, flow: Flow, now: int) -> Outcome | None:
    """Start what is ready and work out the flow's status. Returns its outcome once nothing more can happen."""
    wrong = flows.has_step(tx, flow.id, *_WENT_WRONG)
    stopping = wrong or bool(flow.cancel_requested_at)
    if not stopping:
        _skip_after_unchanged(tx, flow)
        _begin_all(tx, settings, flow, flows.ready(tx, flow.id, "pending"), now)
    if flows.has_step(tx, flow.id, "held", "due"):
        if not flows.has_step(tx, flow.id, "started") and (stopping or not flows.has_step(tx, flow.id, "waiting")):
            _release_final_steps(tx, flow, stopping, now)
        _begin_all(tx, settings, flow, flows.ready(tx, flow.id, "due"), now)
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
    return _stop(tx, flow, status, now)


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


def _begin_all(tx: Tx, settings: Settings, flow: Flow, ready: list[FlowStep], now: int) -> None:
    if not ready:
        return
    shared = flows.shared_spec(tx, flow.id)
    failure = _failure_as_input(tx, flow) if ready[0].status == "due" else ""
    for each in ready:
        step = flows.planned_step(tx, flow.id, each.id)
        _begin(tx, settings, flow, shared, step, joined(_input(tx, flow, step), failure) or None, each.approved, now)


def _failure_as_input(tx: Tx, flow: Flow) -> str:
    """Describe what has gone wrong, as the input of a final step. Empty if nothing has."""
    lines = [f"The flow was cancelled: {flow.error}"] if flow.cancel_requested_at else []
    for step in flows.steps_in(tx, flow.id, *_WENT_WRONG, limit=_MOST_FAILURES):
        task = tasks.get(tx, step.task_id or "")
        lines += [_ending_of(step), (task and task.summary) or ""]
    return "".join(f"{line}\n" for line in lines if line)


def _ending_of(step: FlowStep) -> str:
    return f"Step {step.id} {ending_words(step.status)}: {clip(step.error or '', 500)}"


def _input(tx: Tx, flow: Flow, step: Step) -> str | None:
    """A step's input: the flow's own for a first step, else the outputs of its needs, each starting a line."""
    if not (step.needs or step.is_final):
        return flows.input_of(tx, flow.id)
    outputs = (flows.output_of(tx, flow.id, need) for need in step.needs)
    return reduce(joined, outputs, "") or None


def _begin(
    tx: Tx, settings: Settings, flow: Flow, shared: RunSpec, step: Step, data: str | None, approved: bool, now: int
) -> None:
    label, payload, reading = f"{flow.name}: {step.id}", step.payload, step.reading
    if shared.place.project and reading:
        reading = replace(reading, specs=step.written_sources)
    if shared.place.project and isinstance(payload, Command):
        payload = replace(payload, cwd=step.written_cwd)
    if step.approval and not approved:
        text = _approval_text(flow, step, payload, data)
        asked_by = Subject(shared.job_id, agent_id=shared.agent_id)
        approvals.ask(tx, approvals.Request(RunStep(step.id), label, text, asked_by, flow.id), now)
        flows.update_step(tx, flow.id, step.id, status="waiting")
        return
    task_id = new_id()
    spec = replace(
        shared.child(task_id, label, "flow", payload),
        agent_id=step.agent_id or shared.agent_id,
        grants=grants_in(shared.grants, step),
        place=replace(shared.place, queue=step.queue, after_model=step.after_model and bool(shared.place.worktree)),
        input=Input(data),
        # Under a lock that their job holds, steps take turns only with each other.
        locks=tuple(f"{name}/{flow.id}" if name in shared.locks else name for name in step.locks),
        stages=Stages(verify=step.verify, verify_attempts=step.verify_attempts, reading=reading),
    )
    if isinstance(payload, AgentTurn):
        spec = spec.in_own_session(f"flow:{flow.id}")
    enqueue(tx, settings, spec, origins.FlowStep(flow.id, step.id, flow.root, flow.task_id), now)
    flows.update_step(tx, flow.id, step.id, status="started", task_id=task_id, error=None)


def _stop(tx: Tx, flow: Flow, status: FlowStatus, now: int) -> Outcome:
    inbox.withdraw_approvals(tx, flow.id, now)
    tx.log("flow.ended", f"Flow {flow.name} ({short_id(flow.id)}) {status}", flowId=flow.id, status=status)
    if status == "succeeded":
        steps, definition = flows.steps(tx, flow.id), flow.planned().definition
        last = [step for step in _last_steps(definition, steps) if step.output]
        outcome = Outcome(
            "succeeded",
            result(definition, steps),
            stdout=reduce(joined, (step.output for step in last), ""),
            warnings=warnings_of(tx, steps),
            markdown=all(step.files for step in last),
            files=tuple(each for step in last for each in from_json(step.files, tuple[Attachment, ...], ())),
        )
        seen.release(tx, flow.id)
        if all(step.status == "skipped" for step in _last_steps(definition, steps)) and not _has_changes(tx, flow):
            outcome = Outcome("skipped", reason="unchanged")
    elif status == "cancelled":
        outcome = Outcome("cancelled", error=flow.error, reason="cancelled")
    else:
        outcome = _failure(tx, flow, "lost" if status == "blocked" else "failed")
    if unclean := _failed_final_steps(tx, flow):
        outcome = replace(outcome, error="\n".join((outcome.error or "", *unclean)))
        if status == "cancelled":  # which is otherwise told to nobody
            job_id = flows.shared_spec(tx, flow.id).job_id
            notices.tell(tx, wording.cleanup_failed(Subject(job_id), flow.name, outcome.error or ""), now)
    flows.update(tx, flow.id, error=outcome.error, ended_at=None if status == "blocked" else now)
    if worktree := flows.last_worktree(tx, flow.id):
        tx.wake("worktrees")
    return replace(outcome, worktree=worktree)


def _has_changes(tx: Tx, flow: Flow) -> bool:
    worktree = flows.last_worktree(tx, flow.id)
    return bool(worktree and worktree.changes)


def _failed_final_steps(tx: Tx, flow: Flow) -> list[str]:
    """Describe the failed final steps that the flow's error does not name, as something else failed first."""
    wrong = flows.steps_in(tx, flow.id, *_WENT_WRONG)[0 if flow.cancel_requested_at else 1 :]
    final = (step for step in wrong if flows.planned_step(tx, flow.id, step.id).is_final)
    return list(map(_ending_of, islice(final, _MOST_FAILURES)))


def _failure(tx: Tx, flow: Flow, status: Literal["lost", "failed"]) -> Outcome:
    """The outcome of a flow that went wrong. The failing step's output is its summary and its job's task's log."""
    step = next(each for each in flows.steps(tx, flow.id).values() if each.status in _WENT_WRONG)
    task = tasks.get(tx, step.task_id or "")
    said = (task and task.summary) or ""
    error = _ending_of(step)
    ending = one_line(readable(step.output or said)[-_QUOTED_CHARS:], _QUOTED_CHARS)
    if ending and ending not in error:
        error += f" Its output ends: {ending}"
    if flow.task_id:
        more = f"Its whole log: openclaw tasks logs {short_id(task.id)}" if task else ""
        tasks.append_log(tx, flow.task_id, "".join(f"{line}\n" for line in (error, said, more) if line))
    error = f"{error.rstrip('.')}. Go on from there with: openclaw tasks flow resume {short_id(flow.id)}"
    fault = f"{step.id} {task.reason} {task.exit_code}" if task else step.id
    reason: Reason = "budget" if task and task.reason == "budget" else "flow"
    lack = lack_in(said) if task and task.exit_code else None
    return Outcome(status, said, error, reason=reason, fault=fault, lack=lack, attempts=_unanswered_call(tx, task))


def _unanswered_call(tx: Tx, task: Task | None) -> tuple[Attempt, ...]:
    """The call that a step's provider failed, if no model had begun the step. Its job then shares that incident."""
    session = sessions.get(tx, task.session_key or "") if task and task.reason in PROVIDER_FAULTS else None
    if not (task and session and session.provider and session.model) or session.output_tokens:
        return ()
    return (Attempt(session.provider, session.model, cast("AttemptOutcome", task.reason), 0),)


def _last_steps(definition: FlowDefinition, steps: Mapping[str, FlowStep]) -> list[FlowStep]:
    ordinary = [step for step in definition.steps if not step.is_final]
    needed = {need for step in ordinary for need in step.needs}
    return [steps[step.id] for step in ordinary if step.id not in needed]


def result(definition: FlowDefinition, steps: Mapping[str, FlowStep]) -> str:
    """The outputs of the ordinary steps that no other such step needs."""
    return "\n".join(filter(None, (readable(step.output or "").strip() for step in _last_steps(definition, steps))))


def warnings_of(tx: Tx, steps: Mapping[str, FlowStep]) -> tuple[RunWarning, ...]:
    """The steps' warnings. They go to the flow's reader, and never into the output that the next step parses."""
    ran = (tasks.get(tx, step.task_id) for step in steps.values() if step.task_id)
    warnings = (each for task in ran if task for each in attributed(f"Step {task.step_id}", task.warnings))
    return tuple(islice(warnings, _MOST_WARNINGS))


def _report(tx: Tx, flow: Flow, outcome: Outcome, now: int) -> None:
    """Tell the owner how a flow ended that no job's run is waiting on."""
    spec = flows.shared_spec(tx, flow.id)
    if outcome.is_failure:
        tx.failed_runs += 1
        notices.tell(tx, wording.flow_stopped(Subject(spec.job_id), flow.name, outcome.error or ""), now)
    changed = bool(outcome.worktree and outcome.worktree.changes)
    if outcome.status == "succeeded" or changed:
        text = with_warnings(outcome.error or outcome.summary or "Nothing to report.", outcome.warnings)
        message = outbox.Message("result", flow.name, text, spec.agent_id, spec.job_id, project=spec.place.project)
        message = replace(message, worktree=outcome.worktree, flow_id=flow.id)
        outbox.to_inbox(tx, message, now, archived=not (outcome.summary or outcome.warnings or changed))


def reopen(tx: Tx, flow: Flow) -> None:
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
    again = {step.id for step in steps.values() if step.status in (*_WENT_WRONG, "waiting")}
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


def _approval_text(flow: Flow, step: Step, payload: Payload, data: str | None) -> Words:
    """All that the step would run. `payload` is the step's, as it would run here."""
    folder, variables = (payload.cwd, payload.env) if isinstance(payload, Command) else (None, None)
    return paragraphs(
        lines(
            say("Step {step} of the flow {flow} will run:", step=step.id, flow=flow.name), payload_text(step.payload)
        ),
        say("In the folder: {folder}", folder=folder) if folder else None,
        # A variable's value may be a secret, and this text is sent out.
        say("With the variables: {names}", names=listed(variables)) if variables else None,
        f"sources: {', '.join(step.reading.specs)}" if step.reading else None,
        f"verify: {step.verify}" if step.verify else None,
        lines(say("Its input:"), readable(data)) if data else None,
    )
