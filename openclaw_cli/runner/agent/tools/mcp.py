"""The tools of MCP servers. A call runs at once only if the server calls it read-only or the config allows it."""

import asyncio
from collections.abc import Sequence
from typing import Any

from openclaw_cli.config.mcp import matches, servers_named
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.mcp import McpCall, server_of, tool_name
from openclaw_cli.core.text import one_line
from openclaw_cli.runner.agent.mcp.connection import Connection
from openclaw_cli.runner.agent.mcp.wire import Call, RemoteTool
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.tools.commands import CommandFailed
from openclaw_cli.runner.agent.tools.toolbox import Tool, Toolbox
from openclaw_cli.runner.agent.untrusted import user_prompt

MAX_TOOLS = 128  # OpenAI's limit for one request


async def with_mcp_tools(state: TurnState, built_in: Sequence[Tool]) -> list[Tool]:
    """Start the run's MCP servers side by side, and add their tools to the built-in ones.

    Raises if a server cannot be used. The servers end with the turn.
    """
    run, patterns = state.run, state.turn.tools_allow
    connections = [Connection.for_run(run, name) for name in servers_named(run.spec.rights.mcp, patterns)]
    state.cleanup.push_async_callback(_close, connections)
    state.pending = "An MCP server was still starting."
    answers = await asyncio.gather(*(each.open() for each in connections), return_exceptions=True)
    state.pending = ""
    tools = list(built_in)
    for connection, listed in zip(connections, answers, strict=True):
        if isinstance(listed, BaseException):
            raise listed
        if not listed.tools:
            raise UserError(connection.has_no_tools(listed), connection.how_to_test)
        _warn_of_left_out(state, connection, listed.left_out)
        offered = [_tool(connection, each) for each in listed.tools]
        known = [*(each.name for each in offered), *(tool_name(connection.name, each) for each in listed.left_out)]
        for pattern in patterns or ():
            if server_of(pattern) == connection.name.lower() and not any(matches(name, [pattern]) for name in known):
                cause = f"--tools names {pattern}, which the MCP server {connection.name} does not offer."
                raise UserError(cause, f"See its tools with: openclaw mcp test {connection.name}")
        tools += [each for each in offered if patterns is None or matches(each.name, patterns)]
    if len(tools) > MAX_TOOLS:
        raise UserError(
            f"This run would have {len(tools)} tools, and a model takes {MAX_TOOLS}.",
            "Name those that it needs with --tools, or in the server's toolFilter.",
        )
    return tools


def _warn_of_left_out(state: TurnState, connection: Connection, left_out: dict[str, str]) -> None:
    """Warn once of the faulty tools that this run would have had."""
    patterns = state.turn.tools_allow
    missed = [tool for tool in left_out if patterns is None or matches(tool_name(connection.name, tool), patterns)]
    if missed:
        first = connection.left_out(missed[0], left_out[missed[0]])
        more = f" So are others: see openclaw mcp test {connection.name}." if missed[1:] else ""
        remedy = f"To do without, list it in mcp.servers.{connection.name}.toolFilter.exclude."
        state.warn("tool_left_out", f"{first}{more} {remedy}")


async def _close(connections: list[Connection]) -> None:
    await asyncio.gather(*(each.close() for each in connections))


def _tool(connection: Connection, remote: RemoteTool) -> Tool:
    name = tool_name(connection.name, remote.name)
    needs_no_approval = remote.read_only or connection.server.allows(remote.name)

    async def call(_box: Toolbox, given: dict[str, Any]) -> str:
        answer = await connection.call(Call(remote.name, given))
        said = user_prompt(f"{name} {'failed' if answer.is_error else 'answered'}.", answer.text)
        if answer.is_error:
            raise CommandFailed(said, one_line(answer.text, 300) or "It gave no reason.", "")
        return said

    async def hold(box: Toolbox, given: dict[str, Any]) -> str:
        checked = await connection.call(Call(remote.name, given, check_only=True))
        if checked.is_error:
            raise UserError(f"The arguments do not fit the schema of {name}. {checked.text}")
        return await box.run.host.act(McpCall(connection.name, remote.name, given))

    description = (
        remote.description if needs_no_approval else f"{remote.description} (Runs once the user approves.)".lstrip()
    )
    return Tool(name, description, {}, call if needs_no_approval else hold, schema=remote.schema)
