"""The heartbeat's state and history, and the system events that wait for it."""

from typing import Literal, TypedDict, Unpack

import msgspec

from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Reason
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, count, from_json, scalar, to_json

HISTORY_PER_AGENT = 2_000

PatrolTrigger = Literal["interval", "wake", "manual", "cron"]
NothingToDo = Literal["no-heartbeat-file", "empty-heartbeat-file", "no-tasks-due"]
PatrolReason = Literal[PatrolTrigger, NothingToDo, Reason, "quiet-hours", "busy", "duplicate", "interrupted"]


class Alert(Record, frozen=True):
    at: int
    text: str


class PatrolState(Record, frozen=True):
    counted_from: int | None = None  # the next patrol is due one interval after this
    owed_since: int | None = None  # set while a patrol waits for the agent to be idle
    checks_done: dict[str, int] = msgspec.field(default_factory=dict)
    alerts_sent: dict[str, int] = msgspec.field(default_factory=dict)  # by digest
    last_alerts: tuple[Alert, ...] = ()  # oldest first, for the next patrols to read
    last_warnings: tuple[RunWarning, ...] = ()  # of the last patrol that ran a turn
    warned_since: int | None = None  # every turn since then has had warnings
    warnings_were_sent: bool = False  # under that patrol's finding, so they need no alert


class StateChanges(TypedDict, total=False):
    counted_from: int | None
    owed_since: int | None
    checks_done: dict[str, int]
    alerts_sent: dict[str, int]
    last_alerts: tuple[Alert, ...]
    last_warnings: tuple[RunWarning, ...]
    warned_since: int | None
    warnings_were_sent: bool


class PatrolEntry(Record, frozen=True):
    ts: int
    agent_id: str
    status: str
    duration_ms: int
    reason: str | None = None  # a PatrolReason as OpenClaw prints it, where "cron" is cron:JOB
    preview: str | None = None
    error: str | None = None
    silent: bool | None = None
    job_id: str | None = None
    error_reason: Reason | None = None
    error_cause: str | None = None  # the key of its `FailureCause`
    provider: str | None = None  # whose fault the error was
    warnings: tuple[RunWarning, ...] = ()


class Event(msgspec.Struct, frozen=True):
    id: str
    agent_id: str
    session_key: str
    text: str
    wake: bool
    created_at: int
    hook_chain: str


class EventChanges(TypedDict, total=False):
    wake: bool


_events = Rows("events", Event)
add_event, delete_event = _events.insert, _events.delete
update_event = _events.updater(EventChanges)


def events(tx: Tx, agent_id: str) -> list[Event]:
    return _events.all(tx, "WHERE agent_id = ? ORDER BY rowid", agent_id)


def events_waiting(tx: Tx, agent_id: str) -> int:
    return count(tx, "events WHERE agent_id = ?", agent_id)


def events_before(tx: Tx, instant: int) -> list[Event]:
    return _events.all(tx, "WHERE created_at < ? ORDER BY rowid", instant)


def late_events(tx: Tx, waking_before: int, others_before: int) -> list[tuple[str, int, int]]:
    """For each agent with late events: its id, how many there are, and when the oldest was made."""
    late = "events WHERE created_at < CASE WHEN wake THEN ? ELSE ? END"
    sql = f"SELECT agent_id, count(*), min(created_at) FROM {late} GROUP BY agent_id"
    return tx.execute(sql, (waking_before, others_before)).fetchall()


def agents_to_wake(tx: Tx) -> list[str]:
    return [agent_id for (agent_id,) in tx.execute("SELECT DISTINCT agent_id FROM events WHERE wake")]


def state(tx: Tx, agent_id: str) -> PatrolState:
    return from_json(scalar(tx, "SELECT state FROM patrols WHERE agent_id = ?", agent_id), PatrolState, PatrolState())


def owed(tx: Tx) -> list[str]:
    """The agents whose patrol waits for them to be idle."""
    waiting = "SELECT agent_id FROM patrols WHERE json_valid(state) AND json_extract(state, '$.owedSince')"
    return [agent_id for (agent_id,) in tx.execute(waiting)]


def any_owed(tx: Tx) -> bool:
    return bool(owed(tx))


def change(tx: Tx, agent_id: str, **changes: Unpack[StateChanges]) -> None:
    changed = msgspec.structs.replace(state(tx, agent_id), **changes)
    tx.execute("REPLACE INTO patrols (agent_id, state) VALUES (?, ?)", (agent_id, to_json(changed)))


def record(tx: Tx, entry: PatrolEntry) -> None:
    tx.execute("INSERT INTO patrol_history (agent_id, entry) VALUES (?, ?)", (entry.agent_id, to_json(entry)))
    tx.execute(
        "DELETE FROM patrol_history WHERE seq IN "
        "(SELECT seq FROM patrol_history WHERE agent_id = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        (entry.agent_id, HISTORY_PER_AGENT),
    )


def history(tx: Tx, agent_id: str | None, limit: int) -> list[PatrolEntry]:
    sql = "SELECT agent_id, entry FROM patrol_history WHERE ?1 IS NULL OR agent_id = ?1 ORDER BY seq DESC LIMIT ?2"
    return [
        from_json(entry, PatrolEntry, PatrolEntry(0, agent, "failed", 0, error="This entry is corrupt."))
        for agent, entry in tx.execute(sql, (agent_id, limit))
    ]
