"""Sessions: finding one, resetting one, and clearing out old ones."""

from collections.abc import Collection, Iterable
from itertools import chain, islice

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.durations import DAY, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.transcript import Message, ToolCall
from openclaw_cli.ledger import run_ids
from openclaw_cli.ledger.tables import sessions, tasks, worktrees
from openclaw_cli.ledger.tables.sessions import Session
from openclaw_cli.outbox import hook_events
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import CHUNK

KEEP_NAMED_MS = 30 * DAY
MOST_NAMED = 500


def find(tx: Tx, settings: Settings, name: str, agent_id: str | None = None) -> Session:
    """Find a session by key or short name.

    A job's listed key means its latest run, and a main session always exists.
    """
    key = session_keys.full_key(agent_id or settings.default_agent_id, name)
    if found := sessions.get(tx, key) or sessions.latest_listed_as(tx, key):
        return found
    if key in map(session_keys.main_key, settings.agent_ids):
        return Session(key, "", session_keys.agent_of(key), key, False, "user", "main", 0, 0)
    of_run = run_ids.session_key(tx, name)
    found = sessions.get(tx, of_run) if of_run else None
    if found:
        return found
    # A terminal shows a job's key with the short id.
    starting = sessions.listed_keys_starting(tx, key) if key.split(":")[2] == "cron" else []
    if len(starting) == 1:
        return find(tx, settings, starting[0])
    raise UserError(f"There is no session {key}.", "List them with: openclaw sessions list --all-agents")


def key_for_turn(tx: Tx, settings: Settings, name: str, agent_id: str | None) -> str:
    """The key of the session that a turn goes on in.

    A new name starts a session. Any id of a run, or the listed key of its job, means that run's session.
    """
    key = session_keys.full_key(agent_id or settings.default_agent_id, name)
    if not (name.startswith(("agent:", "session:")) or sessions.get(tx, key)):
        key = run_ids.session_key(tx, name) or key
    if agent_id and session_keys.agent_of(key) != agent_id:
        raise UserError(f"The session {key} is not the agent {agent_id}'s.", "Leave out --agent.")
    return find(tx, settings, key).key if session_keys.is_isolated(key) or sessions.latest_listed_as(tx, key) else key


def said_in(tx: Tx, key: str) -> list[Message]:
    """The transcript as a person or a hook may see it: the model's words are without the quiet tokens."""

    def shown(message: Message) -> Message:
        calls = tuple(ToolCall(call.id, call.name, strip_tokens(call.arguments)) for call in message.tool_calls)
        return replace(message, text=strip_tokens(message.text), tool_calls=calls, reasoning=(), prefix=None)

    return [shown(each) if each.role == "assistant" else each for each in sessions.transcript(tx, key)]


def last_prompt(tx: Tx, settings: Settings, name: str) -> str:
    session = find(tx, settings, name)
    if not session.last_prompt:
        raise UserError(
            f"No prompt has been tried in {session.key}.",
            f'Try one with: openclaw agent --session-key {session.key} --message "TEXT"',
        )
    return session.last_prompt


def stored_key(tx: Tx, settings: Settings, agent_id: str | None, name: str | None) -> str:
    """The key of an existing session that a job can keep using. The main session always exists."""
    agent_id = agent_id or settings.default_agent_id
    key = session_keys.full_key(agent_id, name or "main")
    session = sessions.get(tx, key)
    if key != session_keys.main_key(session_keys.agent_of(key)) and (not session or session.isolated):
        raise UserError(
            f"The session {key} is not stored, so it cannot be a job's target.",
            "Let the job start one of its own, as with --session session:notes.",
        )
    return key


def reset(tx: Tx, session: Session, now: int) -> Session:
    """Start the session afresh under the same key."""
    if sessions.lease_on(tx, session.key):
        raise UserError(
            f"A turn is running in {session.key}.",
            f"Wait for it. If it is a task, end it with: openclaw tasks cancel {session.key}",
        )
    messages = said_in(tx, session.key)
    fresh = Session(
        session.key, new_id(), session.agent_id, session.listed_key, session.isolated, "user", session.label, now, now
    )
    sessions.delete(tx, session.key)
    sessions.insert(tx, fresh)
    said = [{"role": each.role, "text": each.text} for each in messages if each.role != "tool" and each.text]
    context = {"agentId": session.agent_id, "previousSessionId": session.id or None, "messages": said}
    hook_events.emit(tx, "command:reset", context, now, session.key)
    return fresh


def delete(tx: Tx, session: Session, *, dry_run: bool) -> None:
    """Remove a session with its messages, unless it is a main one or in use."""
    key = session.key
    if key == session_keys.main_key(session.agent_id):
        raise UserError(f"{key} is a main session, which stays.", f"Empty it with: openclaw sessions reset {key}")
    if key in _in_use(tx):
        raise UserError(f"{key} has a turn that has not ended, or changes to review.", "Try again when that is over.")
    if not dry_run:
        sessions.delete(tx, key)


def _in_use(tx: Tx) -> set[str]:
    """The sessions with an active turn, or with changes to review."""
    live = {each.session_key for each in sessions.leases(tx)}
    live |= {key for task in tasks.active(tx) for key in (task.session_key, task.requester_key) if key}
    return live | worktrees.sessions_with_work(tx)


class Expired(msgspec.Struct, frozen=True):
    aged: list[Session]
    capped: list[Session]  # beyond the newest MOST_NAMED

    @property
    def all(self) -> list[Session]:
        return self.aged + self.capped


def retention_ms(settings: Settings) -> int:
    return parse_duration(settings.config.cron.session_retention, allow_zero=True)


def expired(
    tx: Tx, settings: Settings, now: int, agent_id: str | None = None, spared: Collection[str] = (),
    most: int | None = None,
) -> Expired:  # fmt: skip
    """The sessions that may be removed.

    That is never a main session, a job's target, or one with an active turn or with changes to review.
    """
    runs = sessions.isolated_before(tx, now - retention_ms(settings))
    named = [each for each in sessions.named(tx) if each.key != session_keys.main_key(each.agent_id)]
    old = [each for each in named if each.updated_at < now - KEEP_NAMED_MS]
    beyond = [each for each in named[MOST_NAMED:] if each.updated_at >= now - KEEP_NAMED_MS]
    first = list(islice(runs, 1))
    if not (first or old or beyond):
        return Expired([], [])
    live = _in_use(tx)
    if old or beyond:
        default = settings.default_agent_id
        live |= {session_keys.full_key(agent or default, name) for agent, name in sessions.targeted_by_jobs(tx)}

    def free(candidates: Iterable[Session]) -> list[Session]:
        unused = (each for each in candidates if each.key not in live and agent_id in (None, each.agent_id))
        return list(islice((each for each in unused if each.key not in spared and each.listed_key not in spared), most))

    return Expired(free(chain(first, runs, old)), free(beyond))


def prune(tx: Tx, settings: Settings, now: int, agent_id: str | None = None, spared: Collection[str] = ()) -> Expired:
    """Remove one chunk of the expired sessions, and say which."""
    chunk = expired(tx, settings, now, agent_id, spared, CHUNK)
    for session in chunk.all:
        sessions.delete(tx, session.key)
    return chunk
