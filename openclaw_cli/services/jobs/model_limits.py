"""Which jobs a model may see, change and run. It reaches, through a job, nothing that its own run cannot."""

from collections.abc import Iterator
from itertools import pairwise

from openclaw_cli.channels.registry import resolve_target
from openclaw_cli.config.settings import Settings
from openclaw_cli.domain import session_keys
from openclaw_cli.domain.durations import MINUTE
from openclaw_cli.domain.jobs import (
    AfterSchedule,
    AgentTurn,
    Command,
    FailureAlert,
    Job,
    OnExitSchedule,
    Reminder,
    Schedule,
    StreamSchedule,
    SystemEvent,
    WatchSchedule,
)
from openclaw_cli.domain.rights import FLAGS
from openclaw_cli.domain.runs import RunSpec
from openclaw_cli.domain.schedule import schedules
from openclaw_cli.domain.targets import INBOX
from openclaw_cli.errors import Refused, UserError
from openclaw_cli.services.delivery.targets import alert_target, job_targets
from openclaw_cli.services.tasks import results as task_results
from openclaw_cli.services.tasks.enqueue import is_for_outside_agent
from openclaw_cli.store import jobs as stored_jobs
from openclaw_cli.store.database import Tx

_SHORTEST_GAP_MS = MINUTE
_SLOTS_CHECKED = 5
TEXT_PAYLOADS = (AgentTurn, SystemEvent, Reminder)  # the payloads that run no command of the operator's
BY_HAND = "Do that yourself, with openclaw cron."


def belongs_to_agent(settings: Settings, spec: RunSpec, job: Job) -> bool:
    return (job.agent_id or settings.default_agent_id) == spec.agent_id


def is_private(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> bool:
    """A turn in a group chat is shown only the jobs that deliver to that group."""
    if not spec.audience.group:
        return False
    group = task_results.own_targets(tx, settings, spec)[0]
    return all((each.channel, each.to) != (group.channel, group.to) for each in job_targets(tx, settings, job))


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
    named = f"{leader.name} sets off {job.name}, which" if leader else job.name
    cause = f"{named} has more rights than this run"
    if not belongs_to_agent(settings, spec, job):
        raise Refused(f"{named} belongs to another agent.", lift=BY_HAND)
    if beyond := next(_beyond(settings, spec, job, commands, is_follower=bool(leader)), None):
        raise Refused(f"{cause} ({beyond}), so it is left alone.", lift=BY_HAND)
    if isinstance(job.payload, Reminder | Command):
        return
    spec, rights = settings.with_rights(spec), settings.rights_for(job.agent_id, job)
    if right := next(rights.beyond(spec.rights), None):
        held = getattr(rights, right)
        if isinstance(held, tuple):
            held = next(each for each in held if each not in getattr(spec.rights, right))
        lift = settings.how_to_grant(spec, right, held if isinstance(held, str) else "")
        raise Refused(f"{cause} ({FLAGS[right]}), so it is left alone.", lift=f"{BY_HAND} {lift}")


def _beyond(settings: Settings, spec: RunSpec, job: Job, commands: bool, *, is_follower: bool) -> Iterator[str]:
    """What the job may do and this run may not, apart from its `Rights`."""
    assert isinstance(spec.payload, AgentTurn)
    if (
        not (isinstance(job.payload, TEXT_PAYLOADS) or (commands and isinstance(job.payload, Command)))
        or job.when
        or job.until
        or job.setup
        or job.verify
        or isinstance(job.schedule, OnExitSchedule | StreamSchedule)
    ):
        yield "it runs the user's own commands"
    if isinstance(job.payload, Reminder):
        return
    yield from (flag for flag, given in (("--project", job.projects), ("--queue", job.queue)) if given)
    # An outside agent has the network and tools of its own, whatever the job's rights say.
    rights = settings.with_rights(spec).rights
    if not (rights.allow_network or rights.sandbox == "none") and is_for_outside_agent(
        settings, spec.agent_id, job.payload
    ):
        yield "an outside agent runs it, as if with --allow-network"
    if isinstance(job.schedule, WatchSchedule):
        yield "--watch"
    if isinstance(job.schedule, AfterSchedule) and not is_follower:
        yield "--after"  # it is given another job's result
    if isinstance(job.payload, Command):
        yield from ("--command-env",) if job.payload.env else ()
        return
    if not rights.allow_network and _outside(settings, job) - _outside(settings, spec):  # as a fallback too
        yield "an outside agent, which has the network"
    own, tools = spec.payload.tools_allow, getattr(job.payload, "tools_allow", None)
    if own is not None and "*" not in own and (tools is None or not set(tools) <= set(own)):
        yield "--tools"
    if "sessions_history" in (tools or ()) and not spec.reads_history:
        yield "--tools sessions_history"
    # A turn in a session is shown all that was said there.
    session = job.session_key or "main" if job.session_target == "main" else job.session_target
    key = None if session == "isolated" else session_keys.full_key(spec.agent_id, session)
    if key and key != spec.session_key and not (spec.reads_history and session_keys.agent_of(key) == spec.agent_id):
        yield "--session"
    if spec.audience.group and key != spec.audience.group:
        yield "it reads the private workspace"


def _outside(settings: Settings, of: Job | RunSpec) -> set[str]:
    """The outside agents among its models."""
    from openclaw_cli.providers.catalog import ACP_PREFIX, model_chain

    turn = of.payload if isinstance(of.payload, AgentTurn) else AgentTurn("")
    chain = model_chain(settings, of.agent_id, turn.model, turn.fallbacks)
    return {name for name in chain if name.startswith(ACP_PREFIX)}


def check_audience(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> None:
    """Whoever words a job speaks to its recipients, and any but the run's own would need approval."""
    own = {resolve_target(settings, each) for each in (*task_results.own_targets(tx, settings, spec), INBOX)}
    targets = job_targets(tx, settings, job)
    # A run's own words for its failure go to these two as well.
    if isinstance(alert := job.failure_alert, FailureAlert) and (alert.channel or alert.to):
        targets.append(alert_target(tx, settings, job))
    if job.ping or any(resolve_target(settings, each) not in own for each in targets):
        raise Refused(f"{job.name} delivers to a recipient that this run may not write to.", lift=BY_HAND)


def check_rate(schedule: Schedule, now: int) -> None:
    slots = [now]
    while len(slots) <= _SLOTS_CHECKED and (slot := schedules.next_slot(schedule, slots[-1])):
        slots.append(slot)
    if any(later - earlier < _SHORTEST_GAP_MS for earlier, later in pairwise(slots[1:])):
        raise UserError("A job that you schedule can run at most once a minute.", "Use a longer interval.")
