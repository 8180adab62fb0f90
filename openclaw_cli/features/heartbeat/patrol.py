"""One patrol: deciding what it is asked, and acting on its reply. It is never a task."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.files import decode_text
from openclaw_cli.config.settings import Agent, Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import SECOND
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, SystemEvent
from openclaw_cli.core.masking import mask
from openclaw_cli.core.memory import SeenSources
from openclaw_cli.core.notices import FailureCause
from openclaw_cli.core.replies import judge_patrol
from openclaw_cli.core.runs import Outcome, Reason, RunSpec
from openclaw_cli.core.text import one_line
from openclaw_cli.core.transcript import Message
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.heartbeat import due, events, past_alerts
from openclaw_cli.features.heartbeat.checklist import Checklist, PeriodicCheck, parse_checklist
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import Event, NothingToDo, PatrolEntry, PatrolReason, PatrolTrigger
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.host.trusted_files import open_trusted
from openclaw_cli.ledger import turns
from openclaw_cli.ledger.enqueue import others_read
from openclaw_cli.ledger.tables import sessions
from openclaw_cli.outbox import hook_events, notices, wording
from openclaw_cli.outbox.routes import AllOf
from openclaw_cli.outbox.targets import heartbeat_target
from openclaw_cli.runner.agent.verdict import ack_chars
from openclaw_cli.store.database import Tx

MAX_CHECKLIST_BYTES = 256 * 1024
TIMEOUT_SECONDS = 600
# One patrol carries events up to this size. The rest go in the next, which follows at once.
_EVENT_CHARS = 40_000
# A check with the patrol's own interval must not miss its turn by the few milliseconds that a patrol takes to start.
_CHECK_SLACK_MS = SECOND

_WHY_SKIPPED: dict[Reason | None, str] = {"no-model": "no model is set", "budget": "the budget is spent"}

_PROMPT = "Go through the checklist below."
_EVENTS = "These events have come in. Act on them, and pass on to the user what is meant for them, such as a reminder:"


class Patrol(msgspec.Struct, frozen=True):
    spec: RunSpec
    reason: PatrolTrigger
    started_at: int
    events: Sequence[Event]
    checks: Sequence[PeriodicCheck] = ()
    periodic: bool = False  # the next interval counts from this one
    already_told: str = ""  # the part of its prompt that lists the last day's alerts
    checklist: Checklist | None = None  # set if it goes through that
    unchanged: Sequence[PeriodicCheck] = ()  # those that were due, and whose sources had not changed
    seen: Mapping[str, SeenSources] = {}  # by check, for those whose sources differ from what is stored


def read_checklist(settings: Settings, agent: Agent) -> Checklist | None:
    """HEARTBEAT.md, in any letter case. None when there is no such file."""
    found = sorted(path for path in agent.workspace.glob("*.[mM][dD]") if path.name.lower() == "heartbeat.md")
    if not found:
        return None
    try:
        with open_trusted(settings.paths, agent.workspace, found[0]) as file:
            data = file.read(MAX_CHECKLIST_BYTES + 1)
        return parse_checklist(decode_text(data, "the file", MAX_CHECKLIST_BYTES))
    except UserError as error:
        raise UserError(f"{found[0]}: {error.cause}", error.remedy) from None


def checklist_or_error(settings: Settings, agent: Agent) -> Checklist | UserError | None:
    """Read the checklist ahead of `begin`, which holds the store's write lock and so reads no file."""
    try:
        return read_checklist(settings, agent)
    except UserError as error:
        return error


def begin(
    tx: Tx, settings: Settings, agent: Agent, checklist: Checklist | UserError | None, owner: str, run_id: str,
    reason: PatrolTrigger, now: int,
) -> Patrol | PatrolEntry:  # fmt: skip
    """The patrol to run, holding its session's lease, or the entry that says why there is none."""
    key, in_hours = due.session_to_patrol(tx, agent, reason), due.in_active_hours(agent, now)
    waiting, status = _waiting(tx, agent, key), due.status(tx, agent, now)
    if not (in_hours or key in due.sessions_to_wake(tx, agent)):
        patrols.change(tx, agent.id, owed_since=None)
        return _record(tx, agent, "skipped", now, now, "quiet-hours")
    is_main = key == session_keys.main_key(agent.id)  # another session is woken for its events alone
    # A patrol that goes through the checklist while one is due is that one, whatever it was started for.
    periodic = is_main and in_hours and status.is_due(now)
    checklist = checklist if is_main else None
    if isinstance(checklist, UserError):
        failed = _fail(tx, agent, reason, str(checklist), now, now)
        if not waiting:
            _close(tx, agent, reason, periodic, now)
            return failed
        checklist = None
    checks = _checks_due(tx, agent, checklist, now)
    nothing = _nothing_to_do(agent, checklist, checks)
    if nothing and not waiting:
        _close(tx, agent, reason, periodic, now)
        return _record(tx, agent, "skipped", now, now, nothing)
    if due.is_busy(tx, agent, reason, now):
        if reason != "manual":
            patrols.change(tx, agent.id, owed_since=status.owed_since or now)
        return _record(tx, agent, "skipped", now, now, "busy")
    lease = due.lease_key(agent, key)
    is_routine = is_main and not nothing
    already_told = mask(past_alerts.for_prompt(tx, agent.id, now)) if is_routine else ""
    routine = _routine(agent, checklist, checks, already_told) if is_routine else []
    spec = RunSpec(
        id=run_id,
        label="heartbeat",
        trigger="heartbeat",
        agent_id=agent.id,
        payload=_turn(agent, waiting, routine),
        session_key=key if lease == key else session_keys.run_key(agent.id, "heartbeat", run_id),
        hook_chain=next((event.hook_chain for event in waiting if event.hook_chain), tx.hook_chain),
    )
    spec = _for_its_readers(tx, settings, spec)
    turns.begin(tx, spec, owner, now, lease)
    patrols.change(tx, agent.id, owed_since=None)
    return Patrol(spec, reason, now, waiting, checks, periodic, already_told, checklist)


def turn_for(agent: Agent, patrol: Patrol) -> AgentTurn:
    """The turn of a patrol whose checks have been narrowed since it began."""
    routine = _routine(agent, patrol.checklist, patrol.checks, patrol.already_told) if patrol.checks else []
    return _turn(agent, patrol.events, routine)


def reader_of(agent_id: str, check: PeriodicCheck) -> seen.Reader:
    return seen.Reader(f"heartbeat:{agent_id}", check.name)


def for_job(tx: Tx, settings: Settings, spec: RunSpec, text: str, data: str | None, now: int) -> Patrol:
    """The patrol that a `--wake now` job runs itself. A separate one would wait for ever for the job to end."""
    key, agent = spec.session_key, settings.agent(spec.agent_id)
    assert key
    # An isolated patrol does not hold the session, so it may be reading those events just now.
    # Nor do they join a turn with fewer tools.
    tools = spec.payload.tools_allow if isinstance(spec.payload, SystemEvent) else None
    waiting = _waiting(tx, agent, key) if due.lease_key(agent, key) == key and tools is None else []
    own = Event(spec.id, agent.id, key, text, True, now, spec.hook_chain)
    turn = spec.child(spec.id, spec.label, "heartbeat", replace(_turn(agent, [*waiting, own]), tools_allow=tools))
    spec = replace(turn, session_key=key, input=replace(spec.input, data=data), budget=spec.budget)
    for_a_person = replace(own, text=f"{text}\n{data}") if data else own
    return Patrol(_for_its_readers(tx, settings, spec), "cron", now, [*waiting, for_a_person])


def _for_its_readers(tx: Tx, settings: Settings, spec: RunSpec) -> RunSpec:
    """Keep a patrol whose findings others read out of the main session and the private files."""
    if not others_read(tx, settings, spec):
        return spec
    is_main = spec.session_key == session_keys.main_key(spec.agent_id)
    key = session_keys.run_key(spec.agent_id, "heartbeat", spec.id) if is_main else spec.session_key
    return replace(spec, session_key=key, audience=replace(spec.audience, shared=True))


def _checks_due(tx: Tx, agent: Agent, checklist: Checklist | None, now: int) -> list[PeriodicCheck]:
    done = patrols.state(tx, agent.id).checks_done

    def is_due(check: PeriodicCheck) -> bool:
        rest = check.every_ms - min(_CHECK_SLACK_MS, check.every_ms // 10)
        return check.name not in done or not 0 <= now - done[check.name] < rest

    return list(filter(is_due, checklist.checks)) if checklist else []


def _waiting(tx: Tx, agent: Agent, key: str) -> list[Event]:
    taken: list[Event] = []
    size = 0
    for event in patrols.events(tx, agent.id):
        if event.session_key == key and size < _EVENT_CHARS:
            taken.append(event)
            size += len(event.text)
    return taken


def _nothing_to_do(agent: Agent, checklist: Checklist | None, checks: Sequence[PeriodicCheck]) -> NothingToDo | None:
    if checklist is None:
        return None if agent.heartbeat.prompt else "no-heartbeat-file"
    if checklist.is_empty:
        return "empty-heartbeat-file"
    return "no-tasks-due" if checklist.checks and not checks else None


def _routine(
    agent: Agent, checklist: Checklist | None, checks: Sequence[PeriodicCheck], already_told: str
) -> list[str]:
    parts = [agent.heartbeat.prompt or _PROMPT]
    if checks:
        parts.append("Due now:\n" + "\n".join(f"- {check.name}: {check.prompt}" for check in checks))
    if checklist and checklist.prose.strip():
        parts.append(f"HEARTBEAT.md:\n{checklist.prose}")
    return [already_told, *parts] if already_told else parts


def _turn(agent: Agent, carried: Sequence[Event], routine: Sequence[str] = ()) -> AgentTurn:
    own = agent.heartbeat
    news = ["\n".join([_EVENTS, *(f"- {event.text}" for event in carried)])] if carried else []
    message, limit = "\n\n".join([*news, *routine]), own.timeout_seconds or TIMEOUT_SECONDS
    return AgentTurn(message, model=own.model, timeout_seconds=limit, light_context=own.light_context)


def conclude(
    tx: Tx, settings: Settings, patrol: Patrol, outcome: Outcome, transcript: Sequence[Message], now: int
) -> PatrolEntry:
    """Store the patrol's end. For a job's patrol, the job's task ends the turn and alerts of a failure."""
    spec, started = patrol.spec, patrol.started_at
    agent, tx.hook_chain = settings.agent(spec.agent_id), spec.hook_chain
    if not spec.job_id:
        turns.end(tx, spec, outcome, now)
    if outcome.status == "cancelled":
        # Stored events still wait, and a patrol that was due still is. A job's own text is stored nowhere.
        events.to_inbox(tx, [each for each in patrol.events if each.id == spec.id], "its turn was cut short", now)
        return _record(tx, agent, "skipped", started, now, "interrupted")
    error = outcome.error or outcome.status
    _mark_done(tx, patrol, patrol.unchanged)
    if outcome.reason == "unchanged":
        entry = _record(tx, agent, "skipped", started, now, "unchanged")
    elif outcome.status == "succeeded":
        entry = _act_on_reply(tx, settings, patrol, outcome, transcript, now)
    elif outcome.status == "skipped":
        events.to_inbox(tx, patrol.events, _WHY_SKIPPED.get(outcome.reason, "not allowed"), now)
        entry = _record(tx, agent, "skipped", started, now, outcome.reason, error=error)
    else:
        events.to_inbox(tx, patrol.events, "its turn failed", now)
        entry = _fail(tx, agent, patrol.reason, error, started, now, spec.job_id, outcome)
    if not spec.job_id:
        if outcome.reason == "unchanged":  # its sources can be read, and no turn has shown anything else
            _drop_source_warnings(tx, agent)
        elif outcome.status != "skipped":
            _note_warnings(tx, agent, outcome.warnings, now, were_sent=entry.status == "sent")
        _close(tx, agent, patrol.reason, patrol.periodic, started)
    else:  # it may have read the very events for which a patrol was owed
        patrols.change(tx, agent.id, owed_since=due.status(tx, agent, now).owed_since)
    return entry


def _mark_done(tx: Tx, patrol: Patrol, checks: Sequence[PeriodicCheck]) -> None:
    """Start these checks' intervals anew, and save what they saw of their sources."""
    if not checks:
        return
    agent_id = patrol.spec.agent_id
    done = patrols.state(tx, agent_id).checks_done | {check.name: patrol.started_at for check in checks}
    patrols.change(tx, agent_id, checks_done=done)
    for check in (each for each in checks if each.name in patrol.seen):
        seen.put(tx, reader_of(agent_id, check), patrol.seen[check.name])


def _note_warnings(tx: Tx, agent: Agent, warnings: tuple[RunWarning, ...], now: int, *, were_sent: bool) -> None:
    since = (patrols.state(tx, agent.id).warned_since or now) if warnings else None
    patrols.change(tx, agent.id, last_warnings=warnings, warned_since=since, warnings_were_sent=were_sent)


def _drop_source_warnings(tx: Tx, agent: Agent) -> None:
    state = patrols.state(tx, agent.id)
    left = tuple(each for each in state.last_warnings if each.code != "source_failed")
    patrols.change(tx, agent.id, last_warnings=left, warned_since=state.warned_since if left else None)


def _act_on_reply(
    tx: Tx, settings: Settings, patrol: Patrol, outcome: Outcome, transcript: Sequence[Message], now: int
) -> PatrolEntry:
    spec, started = patrol.spec, patrol.started_at
    agent = settings.agent(spec.agent_id)
    for event in patrol.events:
        patrols.delete_event(tx, event.id)
    _mark_done(tx, patrol, patrol.checks)
    verdict, text = judge_patrol(outcome.summary, ack_chars(spec, agent.heartbeat.ack_max_chars))
    fresh = verdict == "alert" and (due.record_if_new(tx, agent.id, text, now) or bool(patrol.events))
    if transcript and (fresh or patrol.events):
        prompt = transcript[0]
        if patrol.already_told:  # each patrol is given its own
            prompt = replace(prompt, text=prompt.text.replace(f"{patrol.already_told}\n\n", ""))
        sessions.append(tx, turns.open_session(tx, spec, now).key, [prompt, *transcript[1:]])
    entry = replace(_entry(agent, verdict, started, now, patrol.reason, spec.job_id), preview=one_line(text) or None)
    entry = replace(entry, warnings=outcome.warnings)
    if verdict != "alert":
        return _store(tx, replace(entry, silent=True))
    if not fresh:
        return _store(tx, replace(entry, status="skipped", reason="duplicate", job_id=None))
    subject = Subject(spec.job_id, spec.label if spec.job_id else None, agent_id=agent.id)
    finding = wording.patrol_finding(subject, text, outcome.warnings, outcome.files)
    posted = notices.tell(tx, finding, now, AllOf(settings, lambda: [heartbeat_target(tx, settings, agent)]))
    hook_events.emit(tx, "heartbeat:alert", {"agentId": agent.id, "text": str(finding.text())}, now, spec.session_key)
    return _store(tx, replace(entry, status="sent", error=posted.error))


def _fail(
    tx: Tx, agent: Agent, reason: PatrolTrigger, error: str, started: int, now: int,
    job_id: str | None = None, outcome: Outcome | None = None,
) -> PatrolEntry:  # fmt: skip
    entry = replace(_entry(agent, "failed", started, now, reason, job_id), error=mask(error))
    if outcome:
        cause = FailureCause.of(outcome)
        entry = replace(entry, error_reason=outcome.reason, warnings=outcome.warnings)
        entry = replace(entry, error_cause=cause.key, provider=cause.provider)
    return _store(tx, entry)


def interrupted(tx: Tx, agent: Agent, now: int) -> None:
    _record(tx, agent, "failed", now, now, "interrupted", error="The process that ran the patrol died.")


def _close(tx: Tx, agent: Agent, reason: PatrolTrigger, periodic: bool, started: int) -> None:
    """Restart the interval. Events that this patrol left waiting get a patrol of their own at once."""
    counted = started if periodic else patrols.state(tx, agent.id).counted_from
    patrols.change(tx, agent.id, counted_from=counted, owed_since=None)
    for event in patrols.events(tx, agent.id):
        if (periodic or reason == "manual") and not event.wake and event.created_at <= started:
            patrols.update_event(tx, event.id, wake=True)
    tx.wake("patrol")


def _entry(
    agent: Agent, status: str, started: int, now: int, reason: PatrolReason | None, job_id: str | None = None
) -> PatrolEntry:
    word = f"cron:{job_id}" if reason == "cron" else reason
    return PatrolEntry(now, agent.id, status, max(now - started, 0), word, job_id=job_id)


def _record(
    tx: Tx, agent: Agent, status: str, started: int, now: int, reason: PatrolReason | None, error: str | None = None
) -> PatrolEntry:
    return _store(tx, replace(_entry(agent, status, started, now, reason), error=error))


def _store(tx: Tx, entry: PatrolEntry) -> PatrolEntry:
    patrols.record(tx, entry)
    said = entry.error or entry.preview
    tx.log(
        "heartbeat.ended",
        f"Heartbeat of {entry.agent_id}: {entry.status} ({entry.reason}){f': {one_line(said)}' if said else ''}",
        agentId=entry.agent_id,
        status=entry.status,
        reason=entry.reason,
    )
    return entry
