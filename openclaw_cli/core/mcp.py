"""The names under which a model sees MCP tools, and a call that has to be approved."""

import re
from typing import Any

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record

_NAME_CHARS = 64  # the least that any provider allows


def tool_name(server: str, tool: str) -> str:
    """Name a server's tool SERVER__TOOL. A name that had to be changed ends in a checksum, to stay unique."""
    from zlib import crc32

    whole = f"{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    if plain == whole and len(whole) <= _NAME_CHARS:
        return whole
    return f"{plain[: _NAME_CHARS - 9]}_{crc32(whole.encode()):08x}"


def server_of(name: str) -> str | None:
    """The server in a tool's name or in a pattern of names. None for a built-in tool."""
    server, divider, _ = name.partition("__")
    return server if divider else None


def refuse_elsewhere(servers: list[str], queue: str | None, outside_agent: str | None) -> None:
    """Refuse MCP servers for a run on a worker or by an outside agent.

    A worker has no inbox for a call to wait in, and an outside agent's calls would bypass our approval.
    """
    if servers and (queue or outside_agent):
        where = "on a Temporal worker (--queue)" if queue else f"by an outside agent ({outside_agent})"
        raise UserError(
            f"The MCP server {servers[0]} cannot be used {where}.",
            f"{'Run it here' if queue else 'Choose another model'}, or grant no server: --mcp '', or mcp = [].",
        )


class McpCall(Record, frozen=True, tag_field="kind", tag="mcpCall"):
    """Asked of the store as an action, and the payload of the task that makes it. No job has it as its payload."""

    server: str
    tool: str
    arguments: dict[str, Any]

    @property
    def name(self) -> str:
        return tool_name(self.server, self.tool)

    @property
    def shown(self) -> str:
        """All of the call. A character that would be invisible, or would steer a terminal, is spelt out."""
        import json

        text = json.dumps(self.arguments, ensure_ascii=False, indent=2)
        spelt = (each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
        return f"{self.name} {''.join(spelt)}"
