"""A record of the gateway's log: stored as one line of JSON, and shown as a sentence."""

import contextlib
import time
from typing import Any, NamedTuple

Field = str | int | None


class Record(NamedTuple):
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
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record["ts"] // 1000))
    return f"{stamp} {message}".replace("\n", "\n    ")
