"""Start a flow's steps: queue the task of each, or first ask for its approval."""

from functools import reduce

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import origins
from openclaw_cli.core.approvals import RunStep
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.exact_text import readable
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Command, Payload
from openclaw_cli.core.phrases import Words, lines, listed, paragraphs, say
from openclaw_cli.core.rights import grants_in
from openclaw_cli.core.runs import Input, RunSpec, Stages
from openclaw_cli.core.text import joined
from openclaw_cli.features.cron.job_text import payload_text
from openclaw_cli.features.flows.definition import Step
from openclaw_cli.features.flows.ending import failure_as_input
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import Flow, FlowStep
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.outbox import approvals
from openclaw_cli.store.database import Tx


def start_steps(tx: Tx, settings: Settings, flow: Flow, ready: list[FlowStep], now: int) -> None:
    if not ready:
        return
    shared = flows.shared_spec(tx, flow.id)
    failure = failure_as_input(tx, flow) if ready[0].status == "due" else ""
    for each in ready:
        step = flows.planned_step(tx, flow.id, each.id)
        _start(tx, settings, flow, shared, step, joined(_input(tx, flow, step), failure) or None, each.approved, now)


def _input(tx: Tx, flow: Flow, step: Step) -> str | None:
    """A step's input: the flow's own for a first step, else the outputs of its needs, each starting a line."""
    if not (step.needs or step.is_final):
        return flows.input_of(tx, flow.id)
    outputs = (flows.output_of(tx, flow.id, need) for need in step.needs)
    return reduce(joined, outputs, "") or None


def _start(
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
