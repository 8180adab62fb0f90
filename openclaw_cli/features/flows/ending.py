"""How a flow that has stopped came out: its result or its error, and who is told."""

from collections.abc import Mapping
from functools import reduce
from itertools import islice
from typing import Literal, cast

from msgspec.structs import replace

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.exact_text import readable
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.notices import PROVIDER_FAULTS
from openclaw_cli.core.runs import Attempt, AttemptOutcome, Outcome, Reason
from openclaw_cli.core.tasks import Task, ending_words
from openclaw_cli.core.text import clip, joined, one_line, short_id
from openclaw_cli.core.warnings import RunWarning, attributed, with_warnings
from openclaw_cli.features.flows.definition import FlowDefinition
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import WENT_WRONG, Flow, FlowStatus, FlowStep
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox import notices, outbox, wording
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json

_MOST_WARNINGS = 10
_QUOTED_CHARS = 160
_MOST_FAILURES = 10


def stop(tx: Tx, flow: Flow, status: FlowStatus, now: int) -> Outcome:
    """Record that nothing more can happen in the flow, and return its outcome."""
    inbox.withdraw_approvals(tx, flow.id, now)
    tx.log("flow.ended", f"Flow {flow.name} ({short_id(flow.id)}) {status}", flowId=flow.id, status=status)
    lacks = flows.take_lacks(tx, flow.id)
    if status == "succeeded":
        seen.release(tx, flow.id)
        outcome = _success(tx, flow)
    elif status == "cancelled":
        outcome = Outcome("cancelled", error=flow.error, reason="cancelled")
    else:
        outcome = _failure(tx, flow, "lost" if status == "blocked" else "failed", lacks)
    if unclean := _failed_final_steps(tx, flow):
        outcome = replace(outcome, error="\n".join((outcome.error or "", *unclean)))
        if status == "cancelled":  # which is otherwise told to nobody
            job_id = flows.shared_spec(tx, flow.id).job_id
            notices.tell(tx, wording.cleanup_failed(Subject(job_id), flow.name, outcome.error or ""), now)
    flows.update(tx, flow.id, error=outcome.error, ended_at=None if status == "blocked" else now)
    if worktree := flows.last_worktree(tx, flow.id):
        tx.wake("worktrees")
    return replace(outcome, worktree=worktree)


def _success(tx: Tx, flow: Flow) -> Outcome:
    """The outcome of a flow in which nothing went wrong. It is a quiet skip if unchanged sources left it no result."""
    steps, definition = flows.steps(tx, flow.id), flow.planned().definition
    last = _last_steps(definition, steps)
    if all(step.status == "skipped" for step in last) and not _has_changes(tx, flow):
        return Outcome("skipped", reason="unchanged")
    with_output = [step for step in last if step.output]
    return Outcome(
        "succeeded",
        result(definition, steps),
        stdout=reduce(joined, (step.output for step in with_output), ""),
        warnings=warnings_of(tx, steps),
        markdown=all(step.files for step in with_output),
        files=tuple(each for step in with_output for each in from_json(step.files, tuple[Attachment, ...], ())),
    )


def _has_changes(tx: Tx, flow: Flow) -> bool:
    worktree = flows.last_worktree(tx, flow.id)
    return bool(worktree and worktree.changes)


def _failed_final_steps(tx: Tx, flow: Flow) -> list[str]:
    """Describe the failed final steps that the flow's error does not name, as something else failed first."""
    wrong = flows.steps_in(tx, flow.id, *WENT_WRONG)[0 if flow.cancel_requested_at else 1 :]
    final = (step for step in wrong if flows.planned_step(tx, flow.id, step.id).is_final)
    return list(map(_ending_of, islice(final, _MOST_FAILURES)))


def _failure(tx: Tx, flow: Flow, status: Literal["lost", "failed"], lacks: Mapping[str, Lack]) -> Outcome:
    """The outcome of a flow that went wrong. The failing step's output is its summary and its job's task's log."""
    step = next(each for each in flows.steps(tx, flow.id).values() if each.status in WENT_WRONG)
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
    lack = lacks.get(step.id)
    return Outcome(status, said, error, reason=reason, fault=fault, lack=lack, attempts=_unanswered_call(tx, task))


def _unanswered_call(tx: Tx, task: Task | None) -> tuple[Attempt, ...]:
    """The call that a step's provider failed, if no model had begun the step. Its job then shares that incident."""
    session = sessions.get(tx, task.session_key or "") if task and task.reason in PROVIDER_FAULTS else None
    if not (task and session and session.provider and session.model) or session.output_tokens:
        return ()
    return (Attempt(session.provider, session.model, cast("AttemptOutcome", task.reason), 0),)


def failure_as_input(tx: Tx, flow: Flow) -> str:
    """Describe what has gone wrong, as the input of a final step. Empty if nothing has."""
    lines = [f"The flow was cancelled: {flow.error}"] if flow.cancel_requested_at else []
    for step in flows.steps_in(tx, flow.id, *WENT_WRONG, limit=_MOST_FAILURES):
        task = tasks.get(tx, step.task_id or "")
        lines += [_ending_of(step), (task and task.summary) or ""]
    return "".join(f"{line}\n" for line in lines if line)


def _ending_of(step: FlowStep) -> str:
    return f"Step {step.id} {ending_words(step.status)}: {clip(step.error or '', 500)}"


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


def report(tx: Tx, flow: Flow, outcome: Outcome, now: int) -> None:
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
