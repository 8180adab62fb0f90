"""Session keys, as OpenClaw spells them."""

import re

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AGENT_ID


def main_key(agent_id: str) -> str:
    return f"agent:{agent_id}:main"


def full_key(agent_id: str, name: str) -> str:
    """The whole key for a name. `notes`, `session:notes` and `agent:main:notes` are one session."""
    name = name.removeprefix("session:")
    if not re.fullmatch(r"[^\s\x00-\x1f]{1,300}", name):
        raise UserError(f"{name!r} is not a session key.", "Use one word, such as notes or agent:main:notes.")
    key = name if re.match(r"agent:[^:]+:.", name) else f"agent:{agent_id}:{name}"
    if not re.fullmatch(AGENT_ID, agent_of(key)):  # it becomes part of a folder's name
        raise UserError(f"{name!r} names no agent.", "An agent's id has small letters, as in agent:main:notes.")
    return key


def agent_of(key: str) -> str:
    return key.split(":")[1]


def run_key(agent_id: str, source: str, run_id: str) -> str:
    """The session of one isolated run. `source` is such as `cron:JOB` or `heartbeat`."""
    return f"agent:{agent_id}:{source}:run:{run_id}"


def listed_key(key: str) -> str:
    """The key under which a session is listed. All isolated runs of one source share one."""
    return key.partition(":run:")[0]


def is_isolated(key: str) -> bool:
    return ":run:" in key


def group_key(agent_id: str, channel: str, chat: str) -> str:
    return full_key(agent_id, f"group-chat:{channel}:{chat.rpartition(':')[2]}")


def is_group(key: str) -> bool:
    return key.split(":")[2:3] == ["group-chat"]
