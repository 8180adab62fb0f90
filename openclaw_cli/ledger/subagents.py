"""Subagents: starting one, and handing its result to the turn that asked for it."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Spawn
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.origins import FollowUp, Subagent
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import Input, Outcome, RunSpec
from openclaw_cli.core.tasks import Reply, Task, ending_words
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.core.warnings import RunWarning, attributed, with_warnings
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx


def spawn(tx: Tx, settings: Settings, spec: RunSpec, asked: Spawn, route: Reply, now: int) -> str:
    """Queue a subagent, and say so to the model. `route` is where the answer of `spec` itself goes."""
    limits = settings.config.agents.defaults.subagents
    if spec.depth >= limits.max_spawn_depth:
        raise UserError(f"Subagents go no more than {limits.max_spawn_depth} deep.", "Do the task yourself.")
    if not asked.task.strip():
        raise UserError("The task is empty.", "Say what the subagent is to do.")
    parent = tasks.get(tx, spec.id)
    if parent and parent.cancel_reason:
        raise UserError("This run has been cancelled.")
    assert isinstance(spec.payload, AgentTurn)
    task_id = new_id()
    label = one_line(strip_tokens(asked.label or asked.task), 60) or "subagent"
    child = spec.child(task_id, label, "subagent", spec.payload.asking(asked.task))
    child = replace(child.in_own_session("subagent"), depth=spec.depth + 1)
    reply = Reply(requester=replace(spec, input=Input()), then=route)
    root = parent.root if parent else spec.id
    enqueue(tx, settings, child, Subagent(spec.id, root, spec.session_key), now, reply)
    return f"Started as task {short_id(task_id)}. Its result will come in a later turn: do not wait for it."


def queue_follow_up(tx: Tx, settings: Settings, task: Task, outcome: Outcome, reply: Reply, now: int) -> None:
    """Queue the turn that reads a subagent's result. It waits for the other subagents, and takes in their results too.

    That turn is one level deeper, so a requester that spawns again after each result meets the depth limit.
    """
    asked = reply.requester
    assert asked and isinstance(asked.payload, AgentTurn)
    message = f"The subagent that you started ({task.label}) has ended as {task.status}. Report what matters."
    # The model may leave these out of its report, so they travel beside it.
    warnings = attributed(f"Subagent {task.label}", outcome.warnings)
    if outcome.error:
        failure = f"The subagent {task.label} {ending_words(task.status)}: {one_line(outcome.error, 600)}"
        warnings = (RunWarning("subagent_failed", failure), *warnings)
    said = "\n".join(filter(None, (outcome.error, with_warnings(outcome.summary, outcome.warnings))))
    spec = replace(
        asked.child(new_id(), f"Result of {task.label}", asked.trigger, replace(asked.payload, message=message)),
        session_key=asked.session_key,
        input=Input(said or "It had nothing to report.", warnings=warnings),
        depth=asked.depth + 1,
    )
    enqueue(tx, settings, spec, FollowUp(task.id, task.root), now, reply.then)


def awaits_results(tx: Tx, task: Task) -> bool:
    """Whether this is a follow-up that has to wait for another of its requester's subagents."""
    return task.origin == "follow-up" and _is_owed_a_result(tx, task)


def all_ended(tx: Tx, task_id: str) -> bool:
    """Whether all of a running turn's subagents have ended. Their follow-ups then wait for its session."""
    task = tasks.get(tx, task_id)
    return not (task and _is_owed_a_result(tx, task))


def _requester_of(task: Task) -> tuple[str | None, str]:
    """What a turn and its follow-ups have in common, within one request. A job's projects may share a session."""
    return task.session_key, task.project


def _is_owed_a_result(tx: Tx, task: Task) -> bool:
    """Whether a subagent is still at work for this turn's requester, itself or through subagents of its own."""

    def reports_here(reply: Reply | None) -> bool:
        if not (reply and reply.requester):
            return False
        asked = reply.requester
        return (asked.session_key, asked.place.project or "") == _requester_of(task) or reports_here(reply.then)

    return any(reports_here(tasks.reply_of(tx, each.id)) for each in tasks.active_of_root(tx, task.root))


def _queued_follow_ups(tx: Tx, task: Task) -> dict[str, RunSpec]:
    """The follow-ups that wait for this turn's requester, by id. A damaged one is left to fail when it starts."""
    queued = (each for each in tasks.active_of_root(tx, task.root) if each.status == "queued")
    ours = (each for each in queued if each.origin == "follow-up" and _requester_of(each) == _requester_of(task))
    return {spec.id: spec for spec in (tasks.readable_spec(tx, each.id) for each in ours) if spec}


def gather(tx: Tx, task: Task) -> Task:
    """Fold the requester's other follow-ups into one that is about to start, so that the requester wakes once."""
    specs = _queued_follow_ups(tx, task)
    if len(specs) < 2 or task.id not in specs:
        return task
    for other in specs.keys() - {task.id}:
        tasks.delete(tx, other)
    own, results = specs[task.id], list(specs.values())
    assert isinstance(own.payload, AgentTurn)
    label = f"Results of {len(results)} subagents"
    turn = replace(own.payload, message="The subagents that you started have ended. Report what matters.")
    depth = max(each.depth for each in results)
    tasks.save_spec(tx, replace(own, label=label, payload=turn, input=_combined(results), depth=depth))
    tasks.update(tx, task.id, label=label)
    return replace(task, label=label)


def take_follow_ups(tx: Tx, task_id: str) -> Input | None:
    """Take a running turn's follow-ups out of the queue, and give it their input to read itself."""
    task = tasks.get(tx, task_id)
    specs = _queued_follow_ups(tx, task) if task else {}
    for each in specs:
        tasks.delete(tx, each)
    return _combined(list(specs.values())) if specs else None


def _combined(follow_ups: list[RunSpec]) -> Input:
    data = "\n\n".join(f"{each.label}:\n{each.input.data}" for each in follow_ups)
    return Input(data, warnings=tuple(warning for each in follow_ups for warning in each.input.warnings))


def descendants(tx: Tx, task: Task) -> list[Task]:
    """The active tasks that `task` has led to, also through a subagent that has ended."""

    def descends(other: Task | None) -> bool:
        if not (other and other.parent_id):
            return False
        return other.parent_id == task.id or descends(tasks.get(tx, other.parent_id))

    return list(filter(descends, tasks.active_of_root(tx, task.root)))
