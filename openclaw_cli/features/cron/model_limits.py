"""Which jobs a model may see, change and run. It reaches, through a job, nothing that its own run cannot."""

from collections.abc import Iterator
from itertools import pairwise

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.jobs import (
    AfterSchedule,
    AgentTurn,
    Command,
    FailureAlert,
    Job,
    OnExitSchedule,
    Relay,
    Reminder,
    Schedule,
    StreamSchedule,
    SystemEvent,
    WatchSchedule,
    allows_tool,
)
from openclaw_cli.core.rights import FLAGS
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.targets import INBOX
from openclaw_cli.features.cron.model_sources import check_may_name
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.sources.options import job_reading
from openclaw_cli.ledger import results as task_results
from openclaw_cli.ledger.enqueue import is_for_outside_agent
from openclaw_cli.outbox.channels.registry import resolve_target
from openclaw_cli.outbox.targets import alert_target, job_targets
from openclaw_cli.store.database import Tx

_SHORTEST_GAP_MS = MINUTE
_SLOTS_CHECKED = 5
TEXT_PAYLOADS = (AgentTurn, SystemEvent, Reminder, Relay)  # the payloads that run no command of the operator's
BY_HAND = "Do that yourself, with openclaw cron."


def belongs_to_agent(settings: Settings, spec: RunSpec, job: Job) -> bool:
    return (job.agent_id or settings.default_agent_id) == spec.agent_id


def is_private(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> bool:
    """Whether the job is hidden from this run. A group chat sees only the jobs that deliver to that group."""
    if not spec.audience.group:
        return False
    group = task_results.own_targets(tx, settings, spec)[0]
    return not any(group.is_same_chat(resolve_target(settings, each)) for each in job_targets(tx, settings, job))


def followers(tx: Tx, leader: Job) -> Iterator[Job]:
    """Every job that a run of this one sets off, and hands its result to."""
    seen, waiting = {leader.id}, [leader.id]
    while waiting:
        for job in (each.job for each in stored_jobs.followers(tx, waiting.pop())):
            if job.id not in seen:
                seen.add(job.id)
                waiting.append(job.id)
                yield job


def check_within(settings: Settings, spec: RunSpec, job: Job, *, commands: bool, leader: Job | None = None) -> None:
    """Refuse a job that may do more than this run. `leader` is the job that would set it off, if any."""
    named = f"{leader.name} sets off {job.name}, which" if leader else job.name
    cause = f"{named} has more rights than this run"
    if not belongs_to_agent(settings, spec, job):
        raise Refused(f"{named} belongs to another agent.", lift=BY_HAND)
    if beyond := next(_beyond(settings, spec, job, commands, is_follower=bool(leader)), None):
        raise Refused(f"{cause} ({beyond}), so it is left alone.", lift=BY_HAND)
    if isinstance(job.payload, Reminder | Command):
        return
    spec = settings.with_rights(spec)
    rights = settings.rights_for(job.agent_id, job)
    if right := next(rights.beyond(spec.rights), None):
        held = getattr(rights, right)
        if isinstance(held, tuple):
            held = next(each for each in held if each not in getattr(spec.rights, right))
        lift = settings.how_to_grant(spec, right, held if isinstance(held, str) else "")
        raise Refused(f"{cause} ({FLAGS[right]}), so it is left alone.", lift=f"{BY_HAND} {lift}")


def _beyond(settings: Settings, spec: RunSpec, job: Job, commands: bool, *, is_follower: bool) -> Iterator[str]:
    """Name each thing that the job may do and this run may not, apart from the job's `Rights`."""
    if _runs_own_commands(job, command_allowed=commands):
        yield "it runs the user's own commands"
    if job.sources and not _has_sources_within(settings, spec, job):
        yield "--source"
    if isinstance(job.payload, Reminder):
        return
    if job.projects:
        yield "--project"
    if job.queue:
        yield "--queue"
    yield from _beyond_in_input(job, is_follower=is_follower)
    if isinstance(job.payload, Command):
        if job.payload.env:
            yield "--command-env"
        return
    yield from _beyond_in_models(settings, spec, job)
    has_tools = not (isinstance(job.payload, Relay) or (job.sources and job_reading(job).without_tools))
    if has_tools:
        yield from _beyond_in_tools(spec, job)
    yield from _beyond_in_session(spec, job)


def _has_sources_within(settings: Settings, spec: RunSpec, job: Job) -> bool:
    """Whether this run could have named the job's sources.

    The owner's own are read with no check, and a name may lead to a private address, so the owner must be present.
    """
    try:
        check_may_name(settings, spec, job.sources)
    except UserError:
        return False
    return bool(job.sources_within_rights) or (spec.is_attended and not spec.audience.has_others)


def _runs_own_commands(job: Job, *, command_allowed: bool) -> bool:
    """Whether the job runs a command of the operator's. With `command_allowed`, a command payload does not count."""
    payload_allowed = isinstance(job.payload, TEXT_PAYLOADS) or (command_allowed and isinstance(job.payload, Command))
    has_command_stage = any((job.when, job.until, job.setup, job.verify))
    has_command_trigger = isinstance(job.schedule, OnExitSchedule | StreamSchedule)
    return not payload_allowed or has_command_stage or has_command_trigger


def _beyond_in_models(settings: Settings, spec: RunSpec, job: Job) -> Iterator[str]:
    """Name the job's outside agent, which has the network and tools of its own whatever the job's rights say."""
    rights = settings.with_rights(spec).rights
    if rights.allow_network:
        return
    if rights.sandbox != "none" and is_for_outside_agent(settings, spec.agent_id, job.payload):
        yield "an outside agent runs it, as if with --allow-network"
    if _outside_agents(settings, job) - _outside_agents(settings, spec):
        yield "an outside agent, which has the network"


def _beyond_in_input(job: Job, *, is_follower: bool) -> Iterator[str]:
    if isinstance(job.schedule, WatchSchedule):
        yield "--watch"
    if isinstance(job.schedule, AfterSchedule) and not is_follower:
        yield "--after"  # it is given another job's result


def _beyond_in_tools(spec: RunSpec, job: Job) -> Iterator[str]:
    assert isinstance(spec.payload, AgentTurn)
    own_tools = spec.payload.tools_allow
    job_tools = job.payload.tools_allow if isinstance(job.payload, AgentTurn) else None
    if not all(allows_tool(own_tools, each) for each in (("*",) if job_tools is None else job_tools)):
        yield "--tools"
    if "sessions_history" in (getattr(job.payload, "tools_allow", None) or ()) and not spec.reads_history:
        yield "--tools sessions_history"


def _beyond_in_session(spec: RunSpec, job: Job) -> Iterator[str]:
    """Name the job's session if this run may not read it, since a turn is shown all that was said in its session."""
    session = (job.session_key or "main") if job.session_target == "main" else job.session_target
    key = None if session == "isolated" else session_keys.full_key(spec.agent_id, session)
    if key and key != spec.session_key and not (spec.reads_history and session_keys.agent_of(key) == spec.agent_id):
        yield "--session"
    if spec.audience.group and key != spec.audience.group:
        yield "it reads the private workspace"


def _outside_agents(settings: Settings, of: Job | RunSpec) -> set[str]:
    """The outside agents among the models of a job or a run, fallbacks included."""
    from openclaw_cli.runner.providers.catalog import ACP_PREFIX, model_chain

    turn = of.payload if isinstance(of.payload, AgentTurn) else AgentTurn("")
    chain = model_chain(settings, of.agent_id, turn.model, turn.fallbacks)
    return {name for name in chain if name.startswith(ACP_PREFIX)}


def check_audience(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> None:
    """Refuse a job that delivers to anyone but this run's own recipients, who alone need no approval."""
    own = {resolve_target(settings, each) for each in (*task_results.own_targets(tx, settings, spec), INBOX)}
    targets = job_targets(tx, settings, job)
    # The alert's target and the ping count too, since they are sent a run's own words for its failure.
    alert = job.failure_alert
    if isinstance(alert, FailureAlert) and (alert.channel or alert.to):
        targets.append(alert_target(tx, settings, job))
    if job.ping or any(resolve_target(settings, each) not in own for each in targets):
        raise Refused(f"{job.name} delivers to a recipient that this run may not write to.", lift=BY_HAND)


def check_rate(schedule: Schedule, now: int) -> None:
    """Refuse a schedule whose first few slots are less than a minute apart."""
    slots = [now]
    while len(slots) <= _SLOTS_CHECKED:
        slot = schedules.next_slot(schedule, slots[-1])
        if not slot:
            break
        slots.append(slot)
    if any(later - earlier < _SHORTEST_GAP_MS for earlier, later in pairwise(slots[1:])):
        raise UserError("A job that you schedule can run at most once a minute.", "Use a longer interval.")
