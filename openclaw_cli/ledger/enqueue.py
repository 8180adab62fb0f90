"""Enter work in the ledger."""

from typing import assert_never

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings, is_bound_by_rights
from openclaw_cli.core import session_keys
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, FlowFile, SystemEvent
from openclaw_cli.core.origins import FlowStep, FollowUp, JobRun, Origin, Subagent
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.tasks import Reply, Task
from openclaw_cli.core.text import short_id
from openclaw_cli.core.zones import portable_name
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.targets import is_shared
from openclaw_cli.runtime.plugins import first_answer, plugins
from openclaw_cli.store.database import Tx


def enqueue(tx: Tx, settings: Settings, spec: RunSpec, origin: Origin, now: int, reply: Reply | None = None) -> Task:
    """Queue a task. `reply` says where its result goes, unless its origin does."""
    spec = _with_audience(tx, settings, _completed(settings, spec), origin, reply)
    task = Task(
        id=spec.id,
        runtime="cli",
        status="queued",
        lane="run",
        label=spec.label,
        agent_id=spec.agent_id,
        run_id=spec.id,
        root=spec.id,
        created_at=now,
        project=spec.place.project or "",
        worktree=spec.place.worktree,
        session_key=spec.session_key,
        hook_chain=spec.hook_chain,
        locks=" ".join(spec.locks),
    )
    task = _from_origin(task, origin)
    if spec.place.queue:
        task = replace(task, lane="remote")
    if is_for_outside_agent(settings, spec.agent_id, spec.payload):
        task = replace(task, runtime="acp")
    tasks.insert(tx, task, spec, reply)
    tx.wake("dispatch")
    return task


def _completed(settings: Settings, spec: RunSpec) -> RunSpec:
    spec = settings.with_rights(spec)
    if spec.place.queue:  # a worker has a config and a zone of its own
        spec = replace(spec, tz=portable_name(settings.zone_for(spec.tz)))
    return spec


def _with_audience(tx: Tx, settings: Settings, spec: RunSpec, origin: Origin, reply: Reply | None) -> RunSpec:
    """Say who will read the result. The run's steps and subagents inherit that."""
    audience = spec.audience
    if session_keys.is_group(spec.session_key or ""):  # a job's turn there is kept from the private files too
        audience = replace(audience, group=spec.session_key)
    if spec.trigger == "user" and origin != "chat":
        audience = replace(audience, away=True)
    leads_to_turn = is_bound_by_rights(spec) or isinstance(spec.payload, FlowFile | SystemEvent)
    if leads_to_turn and not audience.from_chat and others_read(tx, settings, spec, reply):
        audience = replace(audience, shared=True)
    return replace(spec, audience=audience)


def others_read(tx: Tx, settings: Settings, spec: RunSpec, reply: Reply | None = None) -> bool:
    """Whether the run's result goes to a chat that is not an owner's alone."""
    try:
        targets = reply.targets if reply else first_answer(lambda plugin: plugin.targets(tx, settings, spec))
        return any(is_shared(tx, settings, target) for target in targets or ())
    except UserError:  # the config may be mended before the result is sent
        return True


def _from_origin(task: Task, origin: Origin) -> Task:
    """Fill in the columns that follow from the origin."""
    match origin:
        case JobRun(kind, job_id, run_id, root, slot, attempt):
            task = replace(task, origin=kind, runtime="cron", run_id=run_id, root=root)
            return replace(task, job_id=job_id, slot=slot, attempt=attempt)
        case FlowStep(flow_id, step_id, root, parent_id):
            task = replace(task, origin="step", runtime="cron" if parent_id else "cli", root=root)
            return replace(task, parent_id=parent_id, flow_id=flow_id, step_id=step_id)
        case Subagent(parent_id, root, requester_key):
            task = replace(task, origin="subagent", runtime="subagent", lane="subagent", root=root)
            return replace(task, parent_id=parent_id, requester_key=requester_key)
        case FollowUp(subagent_id, root):
            return replace(task, origin="follow-up", root=root, parent_id=subagent_id)
        case "chat":
            return replace(task, origin=origin, lane="chat")
        case "approved" | "direct":
            return replace(task, origin=origin)
        case _:
            assert_never(origin)


def is_for_outside_agent(settings: Settings, agent_id: str, payload: object) -> bool:
    if not (isinstance(payload, AgentTurn) and settings.config.acp.agents):
        return False
    from openclaw_cli.runner.providers.catalog import uses_outside_agent

    return uses_outside_agent(settings, agent_id, payload.model)


def enqueue_again(tx: Tx, task: Task, now: int, not_before: int = 0) -> Task:
    """Queue the next attempt at a task, within the same request."""
    again, spec = _next_attempt(tx, task, now)
    return _insert(tx, replace(again, not_before=not_before), spec, task)


def enqueue_anew(tx: Tx, task: Task, now: int) -> Task:
    """Queue a task's work again, as a request of its own."""
    again, spec = _next_attempt(tx, task, now)
    if task.job_id:
        root = f"manual:{task.job_id}:{now}:{short_id(task.id)}"
        again = replace(again, origin="manual", root=root, run_id=f"cron:{task.job_id}:{now}:{root}")
    else:
        root = new_id()
        again = replace(again, root=root, run_id=root)
    return _insert(tx, replace(again, slot=None, attempt=1), spec, task)


def _next_attempt(tx: Tx, task: Task, now: int) -> tuple[Task, RunSpec]:
    """Copy a task and its spec. If the old task had a session or a worktree to itself, the copy gets a new one."""
    spec = replace(tasks.spec_of(tx, task.id), id=new_id(), hook_chain=tx.hook_chain)
    if spec.session_key and spec.session_source:
        spec = spec.in_own_session(spec.session_source)
    owner = spec.place.worktree_owner
    if spec.place.project and (owner == task.id or (owner and spec.input.resumes)):
        spec = spec.in_own_worktree(spec.place.project)
    for plugin in plugins():
        spec = plugin.again(tx, task, spec)
    again = Task(
        id=spec.id,
        runtime=task.runtime,
        status="queued",
        lane=task.lane,
        label=task.label,
        agent_id=task.agent_id,
        run_id=spec.id if task.run_id == task.id else task.run_id,
        root=task.root,
        created_at=now,
        origin=task.origin,
        notify=task.notify,
        job_id=task.job_id,
        slot=task.slot,
        attempt=task.attempt + 1,
        project=task.project,
        worktree=spec.place.worktree,
        session_key=spec.session_key,
        requester_key=task.requester_key,
        parent_id=task.parent_id,
        flow_id=task.flow_id if task.origin == "step" else None,
        step_id=task.step_id,
        locks=task.locks,
        hook_chain=spec.hook_chain,
    )
    return again, spec


def _insert(tx: Tx, again: Task, spec: RunSpec, old: Task) -> Task:
    tasks.insert(tx, again, spec, tasks.reply_of(tx, old.id))
    tx.wake("dispatch")
    return again
