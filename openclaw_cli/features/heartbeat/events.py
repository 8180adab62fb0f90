"""System events: text that waits, stored, for an agent's next heartbeat."""

from collections.abc import Sequence

from openclaw_cli.core import session_keys
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import Event
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store.database import Tx

MOST_WAITING = 1_000
MAX_CHARS = 256 * 1024
WAITS_MS = DAY


def add(tx: Tx, agent_id: str, session: str | None, text: str, *, wake: bool, now: int) -> Event:
    """Store an event. With `wake`, a patrol takes it as soon as the agent is idle."""
    if not text.strip() or len(text) > MAX_CHARS:
        raise UserError(f"An event needs 1 to {MAX_CHARS:,} characters.", 'For example: --text "The deploy is done."')
    key = session_keys.full_key(agent_id, session or "main")
    event = Event(new_id(), session_keys.agent_of(key), key, text, wake, now, tx.hook_chain)
    if patrols.events_waiting(tx, event.agent_id) >= MOST_WAITING:
        raise UserError(
            f"{MOST_WAITING:,} events are already waiting for the agent {event.agent_id}.",
            "Have them read with: openclaw heartbeat run",
        )
    patrols.add_event(tx, event)
    tx.wake("patrol")
    return event


def to_inbox(tx: Tx, events: Sequence[Event], why: str, now: int) -> None:
    """Show a person the events that no model could read."""
    for event in events:
        notices.tell(tx, wording.event_unread(Subject(agent_id=event.agent_id), why, event.text), now)
        patrols.delete_event(tx, event.id)


def expire(tx: Tx, now: int) -> None:
    to_inbox(tx, patrols.events_before(tx, now - WAITS_MS), "no heartbeat came in a day", now)
