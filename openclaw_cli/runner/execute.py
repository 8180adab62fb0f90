"""The one run path of the gateway, the CLI and workers: the stages of a spec, wrapped round its payload."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, assert_never

from msgspec.structs import replace

from openclaw_cli.config.secrets import in_spec
from openclaw_cli.config.settings import Settings, is_bound_by_rights
from openclaw_cli.core import lazy
from openclaw_cli.core.chores import Push
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Command, FlowFile, Relay, Reminder, SystemEvent
from openclaw_cli.core.lazy import Lazy
from openclaw_cli.core.masking import hide, mask, sealed_in
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.text import sanitize
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.command import run_command
from openclaw_cli.runner.private_files import group_folder
from openclaw_cli.runner.run import Run, RunHost, Stage, Work, outcome_of


class _Entry(NamedTuple):
    applies: Callable[[RunSpec], object]
    stage: Lazy[Stage]


def _needs_grants(spec: RunSpec) -> bool:
    grants = spec.grants
    is_sandboxed = isinstance(spec.payload, AgentTurn) or spec.place.setup or spec.place.after_model
    return bool(spec.stages.verify or (is_sandboxed and (grants.secrets or grants.allow_read or grants.allow_write)))


def _works_in_a_folder(spec: RunSpec) -> bool:
    """Whether a model or a command works among files. A command with no folder of its own is spared the search."""
    if isinstance(spec.payload, Command):
        return bool(spec.place.project or spec.payload.cwd)
    looks_first = spec.stages.reading or spec.stages.when or spec.stages.until
    return isinstance(spec.payload, AgentTurn) or bool(spec.place.project and looks_first)


def _works_in_worktree(spec: RunSpec) -> bool:
    """Whether the run itself needs the worktree. A flow's steps enter theirs, which a retry of the job keeps."""
    return bool(spec.place.worktree) and isinstance(spec.payload, Command | AgentTurn)


def _checks_a_command(spec: RunSpec) -> bool:
    """Whether --verify is a stage of its own. A turn runs its check itself, so the model can mend what fails."""
    return bool(spec.stages.verify) and isinstance(spec.payload, Command)


_WITH_SOURCES = Lazy[Stage]("runner.stages.sources:with_sources")
# Outermost first. A job's sources come before its worktree is made, and a step's may lie in it.
STAGES = (
    _Entry(_works_in_a_folder, Lazy("runner.stages.secrets:with_project_secrets")),
    _Entry(_needs_grants, Lazy("runner.stages.grants:with_grants")),
    _Entry(lambda spec: spec.stages.until or spec.stages.when, Lazy("runner.stages.gates:behind_gates")),
    _Entry(lambda spec: spec.stages.reading and spec.trigger != "flow", _WITH_SOURCES),
    _Entry(_works_in_worktree, Lazy("runner.stages.worktree:in_worktree")),
    _Entry(lambda spec: spec.stages.reading and spec.trigger == "flow", _WITH_SOURCES),
    _Entry(lambda spec: spec.place.worktree and spec.stages.branch, Lazy("runner.stages.commit:committed")),
    _Entry(_checks_a_command, Lazy("runner.stages.check:verified_command")),
)


def is_bare_command(spec: RunSpec) -> bool:
    """Whether the run does nothing that can be seen before it starts its command."""
    has_stages = any(entry.applies(spec) for entry in STAGES)
    return isinstance(spec.payload, Command) and not (has_stages or spec.place.after_model)


async def execute(
    spec: RunSpec, settings: Settings, host: RunHost, owner: Owner, work: Work | None = None, *, not_before: float = 0
) -> Outcome:
    """Carry out a run, or only its stages round `work`. A bare command is made ready, and waits for `not_before`.

    It never raises: a failure, a time limit and cancellation all come back as an outcome.
    """
    return sanitized(await _execute(spec, settings, host, owner, work or _run_payload, not_before))


def sanitized(outcome: Outcome) -> Outcome:
    """Sanitize the texts of an outcome, as it leaves for the store or the gateway. `stdout` is data, and stays."""
    worktree, check, commit = outcome.worktree, outcome.check, outcome.commit
    return replace(
        outcome,
        summary=sanitize(outcome.summary),
        error=outcome.error and sanitize(outcome.error),
        diagnostics=tuple(map(sanitize, outcome.diagnostics)),
        warnings=tuple(replace(each, message=sanitize(each.message)) for each in outcome.warnings),
        attempts=tuple(replace(each, error=each.error and sanitize(each.error)) for each in outcome.attempts),
        worktree=worktree and replace(worktree, changes=sanitize(worktree.changes)),
        check=check and replace(check, command=sanitize(check.command)),
        commit=commit and replace(commit, shown=mask(commit.shown)),
    )


async def _execute(
    spec: RunSpec, settings: Settings, host: RunHost, owner: Owner, work: Work, not_before: float
) -> Outcome:
    try:
        hide(in_spec(spec))
        if isinstance(spec.payload, Command):  # which gets them whole, and may print them
            hide(sealed_in(spec.input.data or ""))
        refusal = _refusal(spec, settings) if await settings.policy.refresh() else None
        if refusal:
            return refusal
        stages = [await entry.stage.load() for entry in STAGES if entry.applies(spec)]
        run = Run(spec, settings, host, owner, _home(spec, settings), not_before=not_before)
        return await _wrapped(stages, work)(run)
    except (Exception, asyncio.CancelledError) as error:
        return outcome_of(error, host)


def _wrapped(stages: Sequence[Stage], work: Work) -> Work:
    for stage in reversed(stages):
        work = partial(stage, work=work)
    return work


async def _run_payload(run: Run) -> Outcome:
    payload = run.spec.payload
    match payload:
        case Command():
            return await run_command(run, payload)
        case Reminder(text):
            return Outcome("succeeded", text, verbatim=True)
        case Relay():
            return Outcome("succeeded", (run.spec.input.data or "").strip(), verbatim=True)
        case SystemEvent() | FlowFile():
            return await run.host.carry_out(run.spec)
        case AgentTurn():
            await lazy.load("openclaw_cli.runner.turn")
            from openclaw_cli.runner.turn import run_turn

            return await run_turn(run, payload)
        case McpCall():
            await lazy.load("openclaw_cli.runner.mcp_call")
            from openclaw_cli.runner.mcp_call import make_call

            return await make_call(run, payload)
        case Push():
            await lazy.load("openclaw_cli.runner.push")
            from openclaw_cli.runner.push import push_and_propose

            return await push_and_propose(run, payload)
        case _:
            assert_never(payload)


def _refusal(spec: RunSpec, settings: Settings) -> Outcome | None:
    try:
        if spec.trigger != "user":
            settings.policy.check_automation()
        if (
            is_bound_by_rights(spec)
            or isinstance(spec.payload, McpCall)
            or spec.stages.verify
            or spec.place.after_model
        ):
            settings.policy.check_rights(spec.rights)
    except UserError as error:
        return Outcome("skipped", error=str(error), reason="policy")
    return None


def _home(spec: RunSpec, settings: Settings) -> Path:
    if spec.place.project:
        project = Path(spec.place.project).expanduser()
        if not project.is_dir():
            raise UserError(f"The project folder {project} does not exist.", "Create it, or change --project.")
        return project
    workspace = settings.agent(spec.agent_id).workspace
    if spec.audience.group:  # so that its tools cannot read the private files either
        workspace = group_folder(settings, spec.audience.group)
    if not workspace.is_dir():
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    return workspace
