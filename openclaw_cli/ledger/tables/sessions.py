"""Sessions, their transcripts, and the leases that allow one turn at a time in each."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Input, RunSpec
from openclaw_cli.core.transcript import Message, Recap
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, count, filters, from_json, prefix_range, scalar, to_json


class Session(msgspec.Struct, frozen=True):
    key: str
    id: str
    agent_id: str
    listed_key: str
    isolated: bool
    started_by: str
    label: str
    started_at: int
    updated_at: int
    input_tokens: int = 0
    output_tokens: int = 0
    provider: str | None = None
    model: str | None = None
    thread: str | None = None
    last_prompt: str | None = None
    last_status: str | None = None
    thread_cost_usd: float = 0


class SessionChanges(TypedDict, total=False):
    updated_at: int
    input_tokens: int
    output_tokens: int
    provider: str | None
    model: str | None
    thread: str | None
    thread_cost_usd: float
    last_prompt: str | None
    last_status: str | None
    place: str | None  # see `set_place`
    recap: str  # see `set_recap`


class Lease(msgspec.Struct, frozen=True):
    session_key: str
    agent_id: str
    run_id: str
    owner: str
    started_by: str = ""  # the turn's trigger


_CORRUPT = Message("user", "[A message is missing here: its stored row is corrupt.]")

_BY_LISTED_KEY = (
    "SELECT rowid, agent_id, max(updated_at) AS latest, count(*) FROM sessions INDEXED BY sessions_by_listed_key "
    "WHERE ?1 IS NULL OR agent_id = ?1 GROUP BY listed_key HAVING latest >= ?2"
)

_rows = Rows("sessions", Session, key="key")
get, insert, delete = _rows.get, _rows.insert, _rows.delete
update = _rows.updater(SessionChanges)

_leases = Rows("leases", Lease, key="session_key")
lease_on, take_lease, leases = _leases.get, _leases.insert, _leases.all


def release(tx: Tx, run_id: str) -> None:
    tx.execute("DELETE FROM leases WHERE run_id = ?", (run_id,))
    tx.wake("dispatch")


def place_of(tx: Tx, key: str) -> RunSpec | None:
    """The run whose worktree this session works in."""
    stored = scalar(tx, "SELECT place FROM sessions WHERE key = ?", key)
    try:
        return msgspec.json.decode(stored, type=RunSpec) if stored else None
    except msgspec.DecodeError:
        raise UserError(f"The session {key} has a corrupt row.", "Use another session.") from None


def set_place(tx: Tx, key: str, spec: RunSpec | None) -> None:
    update(tx, key, place=to_json(msgspec.structs.replace(spec, input=Input())) if spec else None)


def recap_of(tx: Tx, key: str) -> Recap | None:
    stored = scalar(tx, "SELECT recap FROM sessions WHERE key = ?", key)
    return from_json(stored, Recap, Recap("", 0, "")) if stored else None


def set_recap(tx: Tx, key: str, recap: Recap) -> None:
    update(tx, key, recap=to_json(recap))


def latest_listed_as(tx: Tx, listed_key: str) -> Session | None:
    return _rows.first(tx, "WHERE listed_key = ? ORDER BY updated_at DESC", listed_key)


def latest_of_each(tx: Tx, agent_id: str | None, since: int) -> Iterator[tuple[Session, int]]:
    """For each listed key, its newest session and how many it has. Only the index is read for the older ones."""
    for rowid, _, _, runs in tx.execute(f"{_BY_LISTED_KEY} ORDER BY latest DESC", (agent_id, since)):
        for session in _rows.each(tx, "WHERE rowid = ?", rowid):
            yield session, runs


def listed_by_agent(tx: Tx, agent_id: str | None, since: int) -> dict[str, int]:
    """How many of those rows each agent has, beginning with the agent that was last active."""
    counts = f"SELECT agent_id, count(*) FROM ({_BY_LISTED_KEY}) GROUP BY agent_id ORDER BY max(latest) DESC"
    return dict(tx.execute(counts, (agent_id, since)))


def listed_keys_starting(tx: Tx, prefix: str) -> list[str]:
    """Up to two listed keys that start with the prefix, which is enough to tell whether it names just one."""
    sql = "SELECT DISTINCT listed_key FROM sessions WHERE listed_key BETWEEN ? AND ? LIMIT 2"
    return [key for (key,) in tx.execute(sql, prefix_range(prefix))]


def total(tx: Tx, agent_id: str | None) -> int:
    where, values = filters(agent_id=agent_id)
    return count(tx, f"sessions {where}", *values)


def isolated_before(tx: Tx, instant: int) -> Iterator[Session]:
    return _rows.each(tx, "WHERE isolated = 1 AND updated_at < ?", instant)


def named(tx: Tx) -> list[Session]:
    return _rows.all(tx, "WHERE isolated = 0 ORDER BY updated_at DESC")


def transcript(tx: Tx, key: str) -> list[Message]:
    rows = tx.execute("SELECT message FROM messages WHERE session_key = ? ORDER BY seq", (key,))
    return [from_json(message, Message, _CORRUPT) for (message,) in rows]


def newest_first(tx: Tx, key: str, limit: int) -> Iterator[Message]:
    rows = tx.execute("SELECT message FROM messages WHERE session_key = ? ORDER BY seq DESC LIMIT ?", (key, limit))
    return (from_json(message, Message, _CORRUPT) for (message,) in rows)


def append(tx: Tx, key: str, messages: Iterable[Message]) -> None:
    for message in messages:
        tx.execute("INSERT INTO messages (session_key, message) VALUES (?, ?)", (key, to_json(message)))


def rewrite(tx: Tx, key: str, messages: Iterable[Message]) -> None:
    tx.execute("DELETE FROM messages WHERE session_key = ?", (key,))
    append(tx, key, messages)


def targeted_by_jobs(tx: Tx) -> list[tuple[str | None, str]]:
    """The agent and the `session:ID` of each job that has one."""
    return tx.execute(
        "SELECT json_extract(definition, '$.agentId'), json_extract(definition, '$.sessionTarget') AS target FROM jobs "
        "WHERE json_valid(definition) AND target LIKE 'session:%'"
    ).fetchall()
