"""Serve the tools over stdio with the official SDK. Meanwhile, anything else that is printed goes to stderr."""

import asyncio
import io
import sys
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from openclaw_cli import __version__
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.clock import now_ms
from openclaw_cli.mcp_server import tools

_INSTRUCTIONS = "The user's scheduler. Its jobs and reminders go on after this conversation has ended."
_MOST_LINE_CHARS = 16_000_000


class _BoundedLines(io.TextIOWrapper):
    """An input that ends at a line which is too long. The SDK would read any line whole."""

    overflowed = False

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(_MOST_LINE_CHARS + 1)
        self.overflowed = len(line) > _MOST_LINE_CHARS
        return "" if self.overflowed else line


def _described(name: str, tool: tools.Tool, allow_commands: bool) -> types.Tool:
    reads = tool.effect == "reads"
    # A command that needs no approval can do anything.
    destroys = tool.effect == "destroys" or (allow_commands and name == "cron_add")
    hints = types.ToolAnnotations(read_only_hint=reads, destructive_hint=destroys, open_world_hint=not reads)
    return types.Tool(name=name, description=tool.description, input_schema=tool.schema, annotations=hints)


def serve(paths: Paths, hook_chain: str, *, allow_commands: bool) -> None:
    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(*each, allow_commands) for each in tools.TOOLS.items()])

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        def call() -> tools.Answer:
            given = params.arguments or {}
            return tools.call(paths, params.name, given, now_ms(), allow_commands=allow_commands, hook_chain=hook_chain)

        text, data = await asyncio.to_thread(call)
        result = types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=data is None)
        if data is not None:
            result.structured_content = data
        return result

    lines = _BoundedLines(sys.stdin.buffer, encoding="utf-8", errors="replace")

    async def run() -> None:
        server = Server(
            "openclaw-cli", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools,
            on_call_tool=call_tool,
        )  # fmt: skip
        async with stdio_server(anyio.wrap_file(lines)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())
    if lines.overflowed:
        raise UserError(f"A request was over {_MOST_LINE_CHARS:,} characters long.", "Send one JSON message a line.")
