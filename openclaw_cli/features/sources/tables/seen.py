"""What was seen of each run's sources at its last success."""

from typing import NamedTuple

from openclaw_cli.core.memory import SeenSources
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, scalar, to_json


class Reader(NamedTuple):
    """Whose memory it is."""

    owner: str  # a job's id, "flow" for one that has no job, or "heartbeat:AGENT"
    part: str  # its project and step, or its check


def get(tx: Tx, reader: Reader) -> SeenSources:
    """What this reader last saw. A damaged row counts as nothing, which repeats a change and loses none."""
    stored = scalar(tx, "SELECT seen FROM sources_seen WHERE owner = ? AND part = ?", *reader)
    return from_json(stored, SeenSources, {})


def put(tx: Tx, reader: Reader, seen: SeenSources) -> None:
    tx.execute("REPLACE INTO sources_seen (owner, part, seen) VALUES (?, ?, ?)", (*reader, to_json(seen)))


def hold(tx: Tx, flow_id: str, reader: Reader, seen: SeenSources) -> None:
    """Keep what a flow has seen aside, since a later step may yet fail on it."""
    sql = "REPLACE INTO sources_held (flow_id, owner, part, seen) SELECT id, ?, ?, ? FROM flows WHERE id = ?"
    tx.execute(sql, (*reader, to_json(seen), flow_id))


def release(tx: Tx, flow_id: str) -> None:
    """Save what a flow that has succeeded saw."""
    held = "FROM sources_held WHERE flow_id = ?"
    tx.execute(f"REPLACE INTO sources_seen (owner, part, seen) SELECT owner, part, seen {held}", (flow_id,))
    tx.execute(f"DELETE {held}", (flow_id,))


def forget(tx: Tx, owner: str) -> None:
    tx.execute("DELETE FROM sources_seen WHERE owner = ?", (owner,))
