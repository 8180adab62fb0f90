"""Check a flow against the config and the disk, before it starts and when its job is saved."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    AgentTurn,
    Command,
    FlowFile,
    Job,
)
from openclaw_cli.core.record import key_name
from openclaw_cli.core.rights import Grants, Rights, granted, grants_in
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.features.cron import reach
from openclaw_cli.features.cron.validate import check_temporal, env_warnings, mcp_warnings, program_warning
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.features.flows.flow_file import read_flow
from openclaw_cli.features.sources.options import source_warnings
from openclaw_cli.ledger.enqueue import is_for_outside_agent
from openclaw_cli.runner.skill_checks import skill_warnings
from openclaw_cli.runtime.features import PayloadWarnings


class _Owner(NamedTuple):
    """What a flow's steps get from the job, or the job's run, that starts it."""

    agent_id: str | None = None
    grants: Grants = Grants()
    locks: tuple[str, ...] = ()
    has_worktree: bool | None = None  # None if it has no project, which leaves that to the flow's file
    has_setup: bool = False

    @classmethod
    def of(cls, owner: Job | RunSpec | None) -> "_Owner":
        if isinstance(owner, Job):
            has_worktree = owner.wants_worktree if owner.projects else None
            return cls(owner.agent_id, grants_in(owner), owner.locks, has_worktree, bool(owner.setup))
        if isinstance(owner, RunSpec):
            has_worktree = bool(owner.place.worktree) if owner.place.project else None
            return cls(owner.agent_id, owner.grants, owner.locks, has_worktree, bool(owner.place.setup))
        return cls()

    def agent_of(self, step: Step) -> str | None:
        return step.agent_id or self.agent_id

    def rights_of(self, settings: Settings, step: Step) -> Rights:
        return settings.rights_for(self.agent_of(step), self.grants, step)


def job_warnings(settings: Settings, job: Job) -> PayloadWarnings:
    """Raise for what is wrong with a job's flow, and warn of what is missing around its steps."""
    assert isinstance(job.payload, FlowFile)
    definition = read_flow(Path(job.payload.path))
    faults = list(_flow_warnings(settings, job, definition))
    of_skills = dict(_skill_warnings(settings, job, definition))
    faults += (text for text, fails in of_skills.items() if fails)
    return PayloadWarnings(faults, [*of_skills, *_step_reach_warnings(settings, job, definition)])


def check_flow(settings: Settings, definition: FlowDefinition, started_by: Job | RunSpec | None = None) -> None:
    """Raise for what would keep the flow from running as it is written."""
    owner = _Owner.of(started_by)
    settings.policy.check_automation()
    _check_locks(definition, owner.locks)
    _check_project(settings, definition, owner)
    for step in definition.steps:
        if isinstance(step.payload, AgentTurn) or step.verify:
            settings.policy.check_rights(owner.rights_of(settings, step))
        _mcp_warnings(settings, step, owner)  # which raises for a server that the step can never use
        if step.queue:
            check_temporal()


def _check_locks(definition: FlowDefinition, held: tuple[str, ...]) -> None:
    """Refuse to wait for one lock while holding another, since two such flows could wait for each other for ever."""
    for step in definition.steps if held else ():
        for name in step.locks:
            if name not in held:
                raise UserError(
                    f"The step {step.id} would wait for the lock {name} while its job holds {', '.join(held)}.",
                    f"Give the job the lock {name} too, or put all the locks on the steps.",
                )


def _check_project(settings: Settings, definition: FlowDefinition, owner: _Owner) -> None:
    has_worktree = owner.has_worktree
    if has_worktree is None:
        has_worktree = bool(definition.project and not definition.in_place)
    if not has_worktree and (definition.base or definition.setup):
        raise UserError(
            f"The flow's {'base' if definition.base else 'setup'} is for a worktree, and it has none.",
            "Give the file or its job a project that is in a git repository, and do without --local.",
        )
    for step in definition.steps:
        _check_command_step(settings, step, owner, has_worktree, bool(definition.setup) or owner.has_setup)
    remote = next((step for step in definition.steps if step.queue), None)
    if has_worktree and remote:
        raise UserError(
            f"Step {remote.id} has a queue, but the flow's steps share a worktree that no worker can reach.",
            "Leave out the step's queue, or the flow's project.",
        )


def _check_command_step(settings: Settings, step: Step, owner: _Owner, has_worktree: bool, has_setup: bool) -> None:
    """Refuse rights on a command that never meets the sandbox, and what cannot work in it on one that does."""
    if not isinstance(step.payload, Command):
        return
    if not (has_worktree and step.after_model):
        if not (has_setup or step.verify) and (right := next(iter(granted(step)), None)):
            raise UserError(
                f"Step {step.id}: {key_name(right)} does not go with a command that runs outside the sandbox.",
                "Leave it out.",
            )
        return
    rights = Rights().overridden(owner.grants, step)
    settings.policy.check_rights(rights)
    if step.payload.keep_background and rights.sandbox != "none":
        raise UserError(
            f"Step {step.id}: keepBackground does not work in the sandbox, where a command runs after a model's step.",
            'Have the message steps need this step, or give it sandbox = "none".',
        )


def _mcp_warnings(settings: Settings, step: Step, owner: _Owner) -> list[str]:
    return mcp_warnings(settings, owner.agent_of(step), step.payload, owner.rights_of(settings, step), step.queue)


def _flow_warnings(settings: Settings, job: Job, definition: FlowDefinition) -> Iterator[str]:
    check_flow(settings, definition, job)
    in_project = bool(job.projects or definition.project)
    for step in definition.steps:
        found = [] if step.queue else list(_local_step_warnings(settings, job, step, in_project))
        found += _mcp_warnings(settings, step, _Owner.of(job))
        yield from (f"Step {step.id}: {each}" for each in found)


def _local_step_warnings(settings: Settings, job: Job, step: Step, in_project: bool) -> Iterator[str]:
    if step.reading and not (step.needs or in_project):  # or else an earlier step may make the file
        yield from source_warnings(settings, step.reading, settings.agent(step.agent_id or job.agent_id).workspace)
    match step.payload:
        case Command() as command:
            yield from env_warnings(settings, command)
            # A later step's program may be made by an earlier one, and a project's by its set-up.
            if not (step.needs or in_project):
                yield from program_warning(command.argv, expanded(command.cwd or ""), command)
        case AgentTurn() as turn:
            rights = _Owner.of(job).rights_of(settings, step)
            yield from reach.grant_warnings(settings, rights)
            yield from reach.outside_agent_warnings(settings, step.agent_id or job.agent_id, turn, rights)


def _step_reach_warnings(settings: Settings, job: Job, definition: FlowDefinition) -> Iterator[str]:
    projects = [expanded(each) for each in job.projects or [definition.project] if each]
    for step in definition.steps:
        agent = settings.agent(step.agent_id or job.agent_id)
        turn = step.payload
        if isinstance(turn, AgentTurn) and not is_for_outside_agent(settings, agent.id, turn):
            rights = _Owner.of(job).rights_of(settings, step)
            homes = None if step.queue else projects or [agent.workspace]
            found = [*reach.tool_warnings(settings, turn, rights, step.queue)]
            has_input = step.needs or job.when or job.sources or step.reading
            if not has_input:  # which may hold what the prompt names
                found += reach.prompt_warnings(settings, rights, turn.message, homes)
            yield from (f"Step {step.id}: {each}" for each in found)


def _skill_warnings(settings: Settings, job: Job, definition: FlowDefinition) -> Iterator[tuple[str, bool]]:
    project = next(iter(job.projects), definition.project)
    for step in definition.steps:
        if isinstance(step.payload, AgentTurn) and not step.queue:
            rights = _Owner.of(job).rights_of(settings, step)
            found = skill_warnings(settings, step.agent_id or job.agent_id, project, rights, step.payload)
            yield from ((f"Step {step.id}: {text}", fails) for text, fails in found)
