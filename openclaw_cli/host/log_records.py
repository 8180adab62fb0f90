"""A record of the gateway's log: stored as one line of JSON, and shown as a sentence."""

import contextlib
from datetime import datetime
from typing import Any

import msgspec

from openclaw_cli.core import zones

Field = str | int | None


class Record(msgspec.Struct, frozen=True):
    event: str  # for programs, such as "task.ended"; docs/operating.md lists them
    message: str  # for people
    fields: dict[str, Field]


def decode(line: str) -> dict[str, Any]:
    """Read a line of the log. A line that is no record, such as a damaged one, is kept as text with no time."""
    import json

    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"ts": int(ts), "event": str(), "message": str()} as record if 0 <= ts < 10**14:
                return dict(record)
    return {"ts": None, "event": "text", "message": line}


def prose(record: dict[str, Any]) -> str:
    message: str = record["message"]
    if record["ts"] is None:
        return message
    # The C library knows the host's zone, so with no other an idle gateway loads no zone data.
    moment = datetime.fromtimestamp(record["ts"] // 1000, zones.zone(None) if zones.owners() else None)
    return f"{moment.date()} {moment.time()} {message}".replace("\n", "\n    ")
