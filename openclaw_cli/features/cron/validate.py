"""Check a job against the config and the disk, so that what would fail later is said when it is saved."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import assert_never

import msgspec

from openclaw_cli.config.paths import expanded
from openclaw_cli.config.secrets import in_job
from openclaw_cli.config.settings import SET_A_MODEL, Settings
from openclaw_cli.core.durations import format_duration
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.job_patch import JobPatch, sets_or_clears
from openclaw_cli.core.jobs import (
    AgentTurn,
    Command,
    FlowFile,
    Job,
    JobState,
    Payload,
    Relay,
    Reminder,
    StreamSchedule,
    SystemEvent,
    WatchSchedule,
    shell,
)
from openclaw_cli.core.masking import hide
from openclaw_cli.core.mcp import server_of
from openclaw_cli.core.rights import Rights
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.variables import filled, names_in
from openclaw_cli.features.cron import reach
from openclaw_cli.features.cron.job_build import tools_left_out
from openclaw_cli.features.cron.job_rules import check_job
from openclaw_cli.features.cron.tables.jobs import stale_at
from openclaw_cli.outbox.targets import alert_target, job_targets
from openclaw_cli.runtime.features import PAYLOADS, PayloadWarnings

_GAPS_CHECKED = 50


class Validation(msgspec.Struct, frozen=True):
    warnings: tuple[str, ...]
    in_place: tuple[str, ...]  # projects outside git
    faults: tuple[str, ...] = ()  # those of the warnings that will keep a run or its delivery from working


def validate_job(settings: Settings, job: Job, patch: JobPatch | None = None) -> Validation:
    """Raise for what is wrong with the job, and return warnings of what is missing around it."""
    hide(in_job(job))
    check_job(job)
    settings.policy.check_automation()
    rights = settings.rights_for(job.agent_id, job)
    if isinstance(job.payload, AgentTurn | FlowFile) or job.verify:
        settings.policy.check_rights(rights)
    if job.queue:
        check_temporal()
    faults = list(mcp_warnings(settings, job.agent_id, job.payload, rights, job.queue))
    in_place = () if job.queue else tuple(_projects_outside_git(job))
    if job.projects and job.wants_worktree and not job.queue:
        _check_repositories(job, patch, in_place)
    faults += _target_warnings(settings, job)
    faults += _source_warnings(settings, job) if job.sources else ()
    if not job.queue:
        faults += _payload_warnings(settings, job)
    of_feature = _feature_warnings(settings, job)
    faults += (*of_feature.faults, *_trigger_warnings(settings, job))
    of_skills = dict(_skill_warnings(settings, job))
    faults += (text for text, fails in of_skills.items() if fails)
    warnings = [*faults, *of_skills, *of_feature.others]
    if patch:
        warnings += _patch_warnings(patch)
    if isinstance(job.payload, AgentTurn):
        warnings += _reach_warnings(settings, job, job.payload)
    warnings += _expectation_warnings(job)
    warnings += _workday_warnings(job)
    warnings += _setup_warnings(settings, job, in_place)
    return Validation(tuple(dict.fromkeys(warnings)), in_place, tuple(dict.fromkeys(faults)))


def _source_warnings(settings: Settings, job: Job) -> Iterator[str]:
    from openclaw_cli.core.sources import command_of
    from openclaw_cli.features.sources.options import check_allowed, job_reading, source_warnings

    reading, own = job_reading(job), job.payload if isinstance(job.payload, Command) else Command(())
    for home in map(expanded, job.projects or [settings.agent(job.agent_id).workspace]):
        check_allowed(settings, reading, home)
        if not job.queue:
            yield from source_warnings(settings, reading, home)
            folder = home if job.projects else home / expanded(own.cwd or "")
            for line in filter(None, map(command_of, job.sources)):
                yield from program_warning(shell(line), folder, own)
            yield from reach.service_warnings(
                settings, names_in(*(each for each in job.sources if not command_of(each)))
            )


def _feature_warnings(settings: Settings, job: Job) -> PayloadWarnings:
    """Have a payload that is another feature's, such as a flow, checked by that feature."""
    payload = PAYLOADS.get(type(job.payload))
    return payload.check.get()(settings, job) if payload and payload.check else PayloadWarnings([], [])


def _patch_warnings(patch: JobPatch) -> Iterator[str]:
    """Warn of options that do not have the effect that their writer may expect."""
    if absent := tools_left_out(patch):
        yield f"These tools do not exist here, and are left out: {', '.join(absent)}."
    names = names_in(*patch.env.values()) if patch.env and not patch.env_templates else ()
    if names:
        yield f"${{{names[0]}}} is passed on as that text. Only the env of a job file is filled in."


def _workday_warnings(job: Job) -> Iterator[str]:
    if job.workdays:
        from openclaw_cli.core import workdays

        yield from workdays.warnings(job)


def _expectation_warnings(job: Job) -> Iterator[str]:
    """Warn if the job's coming slots are further apart than --expect-every allows, as over a weekend."""
    if not job.expect_every_ms:
        return
    slot = schedules.next_slot(job.schedule, job.updated_at_ms, job.id)
    for _ in range(_GAPS_CHECKED):
        following = slot and schedules.next_slot(job.schedule, slot, job.id)
        if not (slot and following):
            return
        if following > (stale_at(job, JobState(expected_since_ms=slot)) or following):
            gap = format_duration(following - slot)
            yield f"Some of its slots are {gap} apart, so --expect-every will raise an alert even when all is well."
            return
        covered = max(following, slot + job.expect_every_ms)
        slot = schedules.slots_between(job.schedule, following, covered, job.id, 1)[1][0]


def _setup_warnings(settings: Settings, job: Job, in_place: tuple[str, ...]) -> Iterator[str]:
    """Warn of what this machine or its config lacks for the job."""
    for project in in_place:
        yield f"{project} is not in a git repository, so the job will run in that folder itself."
    if job.agent_id and job.agent_id not in settings.agent_ids:
        yield f"The config has no agent {job.agent_id}: it gets the defaults and a workspace of its own."
    if not settings.config.cron.enabled:
        yield "No schedule fires while cron is off. Turn it on with: openclaw config set cron.enabled true"


def mcp_warnings(
    settings: Settings, agent_id: str | None, payload: Payload, rights: Rights, queue: str | None
) -> list[str]:
    """Warn of the turn's MCP servers, and raise for one that it can never use."""
    if not (isinstance(payload, AgentTurn) and (rights.mcp or any(map(server_of, payload.tools_allow or ())))):
        return []
    from openclaw_cli.runner.mcp_servers import check_servers

    return check_servers(settings, agent_id, payload, rights.mcp, queue)


def check_temporal() -> None:
    if not find_spec("temporalio"):
        raise missing_extra("A queue", "temporal")


def _projects_outside_git(job: Job) -> Iterator[str]:
    for project in job.projects:
        from openclaw_cli.host.git.command import repository_root

        if not os.path.isdir(project):
            raise UserError(f"The project {project} is not a folder.", "Give an existing one.")
        if job.wants_worktree and not repository_root(Path(project)):
            if job.worktree or job.worktree_options:
                raise UserError(f"A worktree needs a git repository, and {project} is not in one.", "Do without.")
            yield project


def _check_repositories(job: Job, patch: JobPatch | None, in_place: tuple[str, ...]) -> None:
    """Refuse a git that is too old, and a remote or a forge that cannot be used.

    An edit of other options does not ask the forge, which may need the network.
    """
    from openclaw_cli.host.git import remote
    from openclaw_cli.host.git.command import check_git, repository_root

    asks_forge = not patch or sets_or_clears(patch, ("projects", "base", "pull_request", "forge"))
    for root in filter(None, (repository_root(Path(each)) for each in job.projects if each not in in_place)):
        check_git()
        if job.branch and (job.pull_request or job.push):
            url = remote.push_url(root, remote.destination(root, job.base, job.branch)[0])
            if job.pull_request and asks_forge:
                from openclaw_cli.host.forges.choice import check_forge

                check_forge(job.forge, root, url)


def _trigger_warnings(settings: Settings, job: Job) -> Iterator[str]:
    if isinstance(job.schedule, StreamSchedule):
        stream = job.schedule
        if stream.cwd and not os.path.isdir(stream.cwd):
            yield f"The stream's folder {stream.cwd} does not exist yet, so its program cannot start."
        else:
            yield from program_warning(
                stream.command, expanded(stream.cwd or settings.agent(job.agent_id).workspace), None
            )
    for path in job.schedule.paths if isinstance(job.schedule, WatchSchedule) else ():
        real, state = Path(os.path.realpath(path)), Path(os.path.realpath(settings.paths.state))
        if real == state or (real.parent == state and real.name.startswith(("automation.", "gateway.", "owners"))):
            raise UserError(f"{path} changes with every run, so the job would never rest.", "Watch another path.")
        if not os.path.exists(path):
            pattern = " A path is a file or a folder, not a pattern." if set(path) & set("*?") else ""
            yield f"{path} does not exist yet. The job runs when it appears.{pattern}"


def _names_recipient(job: Job) -> bool:
    delivery = job.delivery
    return bool(delivery and delivery.mode == "announce" and delivery.to and delivery.to != "inbox")


def _target_warnings(settings: Settings, job: Job) -> Iterator[str]:
    targets = job_targets(None, settings, job)
    if _names_recipient(job) and targets[0] == INBOX:
        yield "The recipient names no channel and none is the default, so results go to the inbox. Name one."
    if job.failure_alert is not False:
        targets.append(alert_target(None, settings, job))
    if not job.ping and set(targets) <= {INBOX}:
        return
    from openclaw_cli.outbox.channels.registry import setup_problem
    from openclaw_cli.outbox.channels.targets import check_url

    if job.ping:
        if not names_in(job.ping):
            check_url(job.ping, "The ping address")
        elif problem := setup_problem(settings, Target("ping", job.ping)):
            yield f"{problem.rstrip('.')}. Until then, no ping is sent."
    yield from reach.service_warnings(settings, names_in(job.ping, *(target.to for target in targets)))
    for target in targets:
        if target.channel == "webhook" and not names_in(target.to):
            check_url(target.to, "The webhook")
        if problem := setup_problem(settings, target):
            yield f"{problem.rstrip('.')}. Until then, messages for it go to the inbox."


def _program_warnings(settings: Settings, job: Job) -> Iterator[str]:
    """Warn if the job's command or a gate cannot start, in each folder that they run in."""
    own = job.payload if isinstance(job.payload, Command) else Command(())
    gates = [shell(line) for line in (job.until, job.when) if line]
    yield from env_warnings(settings, own)
    for home in map(expanded, job.projects or [settings.agent(job.agent_id).workspace]):
        folder = home / expanded(own.cwd or "")
        if own.cwd and not os.path.isdir(folder):
            continue  # which has a warning of its own
        for argv in gates:
            yield from program_warning(argv, home if job.projects else folder, own)
        if own.argv:
            yield from program_warning(own.argv, folder, own)


def env_warnings(settings: Settings, command: Command) -> Iterator[str]:
    for name, value in (command.env or {}).items() if command.fill_env else ():
        try:
            filled(value, os.environ, f"env.{name}")
        except UserError as error:
            yield f"{error} Runs will fail until then."
        yield from reach.service_warnings(settings, names_in(value))


def program_warning(argv: tuple[str, ...], folder: Path, of: Command | None) -> Iterator[str]:
    """Warn if `argv` cannot start in `folder`. `of` is the command whose variables it runs with."""
    from openclaw_cli.host.programs import program_problem

    env = (of and of.env) or {}
    if of and of.fill_env and "PATH" in env:
        try:
            env = {"PATH": filled(env["PATH"], os.environ, "PATH")}
        except UserError:
            return  # which has a warning of its own
    if problem := program_problem(argv, folder, env):
        yield problem


def _payload_warnings(settings: Settings, job: Job) -> Iterator[str]:
    """Warn of what will keep the payload from running on this machine."""
    yield from _program_warnings(settings, job)
    if isinstance(job.payload, Command) and (job.setup or job.verify):
        yield from reach.grant_warnings(settings, Rights().overridden(job))
    match job.payload:
        case AgentTurn() as turn:
            yield from _turn_warnings(settings, job, turn)
        case Command(cwd=str(cwd)) if not job.projects and not os.path.isdir(cwd):
            yield f"The working directory {cwd} does not exist yet. Runs will fail until it does."
        case SystemEvent() if job.wake_mode == "next-heartbeat" and not settings.agent(job.agent_id).patrol_every_ms:
            yield "This agent has no heartbeat, so the event would wait a day, then go to the inbox. Set wake to now."
        case Command() | FlowFile() | SystemEvent() | Reminder() | Relay():
            pass
        case _:
            assert_never(job.payload)


def _turn_warnings(settings: Settings, job: Job, turn: AgentTurn) -> Iterator[str]:
    from openclaw_cli.runner.providers.catalog import uses_outside_agent

    yield from model_warnings(settings, job.agent_id, turn)
    if job.pacing and uses_outside_agent(settings, job.agent_id, turn.model):
        yield "An outside agent has no next_check, so the job keeps to its schedule. Clear its pacing."
    rights = settings.rights_for(job.agent_id, job)
    yield from reach.grant_warnings(settings, rights)
    yield from reach.project_warnings(settings, job.projects, rights)
    if job.daily_cost_usd:
        yield from _price_warnings(settings, job.agent_id, turn)


def _reach_warnings(settings: Settings, job: Job, turn: AgentTurn) -> Iterator[str]:
    """Warn of what a prompt or a list of tools counts on and the job's rights do not allow."""
    from openclaw_cli.runner.providers.catalog import uses_outside_agent

    rights = settings.rights_for(job.agent_id, job)
    if uses_outside_agent(settings, job.agent_id, turn.model):
        if job.allow_network is False or job.allow_web is not None or job.allow_hosts:
            yield "An outside agent always has the whole network, so the job's network and web rights do nothing."
        if job.sources:
            yield "An outside agent keeps its own tools, so what a source says could steer them."
        if not job.queue:
            yield from reach.outside_agent_warnings(settings, job.agent_id, turn, rights)
    else:
        yield from reach.tool_warnings(settings, turn, rights, job.queue)
        homes = [*map(expanded, job.projects)] or [settings.agent(job.agent_id).workspace]
        if not job.sources:  # or else they may hold what the prompt names
            yield from reach.prompt_warnings(
                settings, rights, turn.message, None if job.queue else homes, job.when or ""
            )


def _skill_warnings(settings: Settings, job: Job) -> Iterator[tuple[str, bool]]:
    """Warn of skills that the job does not get, each with whether that fails its runs.

    A job with a queue gets no warning: its worker's skills cannot be seen from here.
    """
    if job.queue or not isinstance(job.payload, AgentTurn):
        return
    if not (job.payload.skills or job.payload.speaks_of_skills):
        return
    from openclaw_cli.runner.skill_checks import skill_warnings

    for project in job.projects or [None]:
        yield from skill_warnings(settings, job.agent_id, project, settings.rights_for(job.agent_id, job), job.payload)


def model_warnings(settings: Settings, agent_id: str | None, turn: AgentTurn) -> Iterator[str]:
    from openclaw_cli.runner.providers.catalog import model_chain, model_problem

    names = model_chain(settings, agent_id, turn.model, turn.fallbacks)
    if not names:
        yield f"No model is set, so runs will be skipped. {SET_A_MODEL}"
    yield from filter(None, (model_problem(settings, name) for name in names))


def _price_warnings(settings: Settings, agent_id: str | None, turn: AgentTurn) -> Iterator[str]:
    from openclaw_cli.runner.providers.catalog import ACP_PREFIX, find_model, model_chain, model_problem

    for name in model_chain(settings, agent_id, turn.model, turn.fallbacks):
        if name.startswith(ACP_PREFIX) or model_problem(settings, name):
            continue
        if not find_model(settings, name).cost:
            yield f"{name} has no price, so the cost limit does not count it. Set its cost under models.providers."
