"""When an agent's patrol is due, and whether it has to step aside."""

import msgspec

from openclaw_cli.config.settings import Agent, Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.jobs import NO_END
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.times import next_opening, within_hours
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import PatrolEntry, PatrolTrigger
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json

_OFF = "heartbeat-off"
_PAUSED_UNTIL = "heartbeat-paused-until"
_ALERTS_REMEMBERED = 500


class HeartbeatStatus(msgspec.Struct, frozen=True):
    agent_id: str
    enabled: bool  # the periodic patrol; an event that asks for a wake gets one regardless
    every_ms: int
    next_at: int | None  # unset also until a gateway has started counting
    owed_since: int | None
    events: int
    last: PatrolEntry | None
    paused_until: int | None = None

    def is_due(self, now: int) -> bool:
        return self.next_at is not None and self.next_at <= now


def is_enabled(tx: Tx) -> bool:
    return switches.get(tx, _OFF) is None


def set_enabled(tx: Tx, enabled: bool) -> None:
    switches.put(tx, _OFF, None if enabled else "yes")
    tx.wake("patrol")


def pause(tx: Tx, until: int) -> None:
    """Hold the periodic patrols until then. None is due before that, so none is late for it afterwards."""
    switches.put(tx, _PAUSED_UNTIL, str(until))
    tx.wake("patrol")


def paused_until(tx: Tx, now: int) -> int | None:
    until = _end_of_pause(tx)
    return until if until > now else None


def _end_of_pause(tx: Tx) -> int:
    return from_json(switches.get(tx, _PAUSED_UNTIL), int, 0)


def in_active_hours(agent: Agent, now: int) -> bool:
    hours = agent.heartbeat.active_hours
    return not hours or within_hours(hours.start, hours.end, hours.zone, now)


def status(tx: Tx, agent: Agent, now: int) -> HeartbeatStatus:
    state = patrols.state(tx, agent.id)
    last = next(iter(patrols.history(tx, agent.id, 1)), None)
    enabled = bool(agent.patrol_every_ms) and is_enabled(tx)
    next_at = state.counted_from + agent.patrol_every_ms if enabled and state.counted_from is not None else None
    resumes = _end_of_pause(tx)
    next_at = None if next_at is None or resumes == NO_END else max(next_at, resumes)
    # Quiet hours are entered in the history once. The patrol then stays due until they end.
    hours = agent.heartbeat.active_hours
    held = next_at is not None and next_at <= now and last and last.reason == "quiet-hours"
    if hours and held and not in_active_hours(agent, now):
        next_at = next_opening(hours.start, hours.zone, now)
    wanted = (next_at is not None and next_at <= now) or agent.id in patrols.agents_to_wake(tx)
    owed = state.owed_since if wanted else None
    waiting = patrols.events_waiting(tx, agent.id)
    paused = resumes if enabled and resumes > now else None
    return HeartbeatStatus(agent.id, enabled, agent.patrol_every_ms, next_at, owed, waiting, last, paused)


def lease_key(agent: Agent, session_key: str) -> str:
    """The lease that a patrol takes. Isolated patrols have a session each and share one lease, so they take turns."""
    is_main = session_key == session_keys.main_key(agent.id)
    return f"agent:{agent.id}:heartbeat" if is_main and agent.heartbeat.isolated_session else session_key


def session_to_patrol(tx: Tx, agent: Agent, reason: PatrolTrigger) -> str:
    main = session_keys.main_key(agent.id)
    return next(iter(sessions_to_wake(tx, agent)), main) if reason == "wake" else main


def sessions_to_wake(tx: Tx, agent: Agent) -> list[str]:
    return [event.session_key for event in patrols.events(tx, agent.id) if event.wake]


def is_busy(tx: Tx, agent: Agent, reason: PatrolTrigger, now: int) -> bool:
    from openclaw_cli.ledger.tables import sessions

    if sessions.lease_on(tx, lease_key(agent, session_to_patrol(tx, agent, reason))):
        return True
    if agent.heartbeat.skip_when_busy is False:
        return False
    return tasks.agent_has_work(tx, agent.id, now) or any(each.agent_id == agent.id for each in sessions.leases(tx))


def is_routine(tx: Tx, spec: RunSpec) -> bool:
    """Whether the run is a patrol that only goes through its checklist, with no event or job that asks for it."""
    return spec.trigger == "heartbeat" and not spec.job_id and not patrols.events_waiting(tx, spec.agent_id)


def record_if_new(tx: Tx, agent_id: str, text: str, now: int) -> bool:
    """Record that a patrol says this. False if one has said it within the last day."""
    from hashlib import sha256

    digest = sha256(" ".join(text.split()).encode()).hexdigest()[:16]
    sent = {each: at for each, at in patrols.state(tx, agent_id).alerts_sent.items() if 0 <= now - at < DAY}
    if digest not in sent:
        patrols.change(tx, agent_id, alerts_sent=dict([*sent.items(), (digest, now)][-_ALERTS_REMEMBERED:]))
        from openclaw_cli.features.heartbeat import past_alerts

        past_alerts.remember(tx, agent_id, text, now)
    return digest not in sent


def uncounted(tx: Tx, settings: Settings, now: int) -> list[str]:
    """Agents whose interval has not begun, or began at a time that the clock has since gone back behind."""
    agents = (agent_id for agent_id in settings.agent_ids if settings.agent(agent_id).patrol_every_ms)
    return [each for each in agents if (began := patrols.state(tx, each).counted_from) is None or began > now]


def start_counting(tx: Tx, settings: Settings, now: int) -> None:
    for agent_id in uncounted(tx, settings, now):
        patrols.change(tx, agent_id, counted_from=now)


def due(tx: Tx, settings: Settings, now: int) -> tuple[dict[str, PatrolTrigger], int | None]:
    """The agents to patrol now, each with the reason, and when the next one is due."""
    reasons: dict[str, PatrolTrigger] = dict.fromkeys(patrols.agents_to_wake(tx), "wake")
    later = []
    for agent_id in settings.agent_ids:
        next_at = status(tx, settings.agent(agent_id), now).next_at
        if next_at is not None and next_at > now:
            later.append(next_at)
        elif next_at is not None:
            reasons.setdefault(agent_id, "interval")
    for agent_id, reason in list(reasons.items()):
        # Stepping aside is entered in the history once, however long it lasts.
        if patrols.state(tx, agent_id).owed_since is not None and is_busy(tx, settings.agent(agent_id), reason, now):
            del reasons[agent_id]
    return reasons, min(later, default=None)
