"""A payload as text, and a name for a job that was given none."""

import os
import re
import shlex
from typing import assert_never

from openclaw_cli.core.jobs import (
    AgentTurn,
    Command,
    FlowFile,
    Payload,
    Relay,
    Reminder,
    Schedule,
    SystemEvent,
    shell_line,
)
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.text import one_line

# What only prepares for the program, and what only starts it.
_PREPARES = {"cd", "test", "[", "[[", "sleep", "source", ".", "export", "pgrep", "pidof", "command", "umask", "set"}
_STARTS = (
    r"nohup|nice|ionice|env|exec|sudo|setsid|flock|timeout|chronic|time|run-parts|uv|poetry|run|bundle|npx|"
    r"(?:ba|z|da)?sh|python[\d.]*|php[\d.]*|node|perl|ruby"
)


def payload_text(payload: Payload) -> str:
    match payload:
        case SystemEvent():
            return payload.text
        case AgentTurn():
            return payload.message
        case Reminder():
            return payload.remind
        case Relay():
            return ""
        case FlowFile():
            return payload.path
        case Command():
            line = shell_line(payload.argv)
            return shlex.join(payload.argv) if line is None else line
        case _:
            assert_never(payload)


def suggest_name(payload: Payload, schedule: Schedule, sources: tuple[str, ...] = ()) -> str:
    text = _short_name(sources[0]) if isinstance(payload, Relay) and sources else payload_text(payload)
    if isinstance(payload, Command):  # its arguments may hold a password, and a name goes everywhere
        text = program_of(text) or "command"
    if isinstance(payload, FlowFile):
        text = text.rpartition("/")[2].removesuffix(".toml")
    return one_line(text, 40) or one_line(schedules.as_typed(schedule), 40)


def _short_name(source: str) -> str:
    """A source's host, program or file. The rest may hold a token."""
    from openclaw_cli.core.sources import command_of, form_of

    if form_of(source) == "address":
        return re.sub(r"^\w+://(?:[^/?#]*@)?|[/?#].*", "", source)
    return program_of(line) if (line := command_of(source)) else os.path.basename(source)


def program_of(command: str) -> str:
    """The name of the program that does a shell line's work."""
    command = re.sub(r"""(?<==)('[^']*'|"[^"]*")""", "", command)
    for part in re.split(r"&&|\|\||[;|]", re.sub(r"""["'(){}]""", "", command)):
        words = part.split()
        if not words or words[0] in _PREPARES:
            continue
        for word in words:
            name = os.path.basename(word.rstrip("/"))
            is_option = re.fullmatch(r"-.*|\w+=.*|[\d.]+[smhd]?|.*\.(?:lock|lck)|\d?[<>&].*", word)
            if not (is_option or re.fullmatch(_STARTS, name)):
                return os.path.splitext(name)[0]
    return ""
