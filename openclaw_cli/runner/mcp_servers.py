"""The MCP servers of the config: what each lacks, and whether a job may be given them."""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from openclaw_cli.config.mcp import McpServer, matches, servers_named
from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.mcp import refuse_elsewhere, server_of, tool_name
from openclaw_cli.core.record import Record
from openclaw_cli.core.targets import mask_url
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.agent.mcp.connection import Connection, check_extra, check_variables, login_folder
from openclaw_cli.runner.providers.catalog import ACP_PREFIX, model_chain

Transport = Literal["stdio", "streamable-http", "sse"]


class ServerView(Record, frozen=True):
    name: str
    transport: Transport
    target: str
    problem: str | None = None


class ToolView(Record, frozen=True):
    name: str
    runs: Literal["read-only", "allowed", "approval", "excluded"]
    description: str = ""


class Trial(Record, frozen=True):
    name: str
    ok: bool
    duration_ms: int
    tools: tuple[ToolView, ...]
    error: str | None = None
    warnings: tuple[str, ...] = ()


def list_servers(settings: Settings) -> list[ServerView]:
    views = []
    for name, server in settings.config.mcp.servers.items():
        target = mask_url(server.url) if server.url else shlex.join([server.command or "", *server.args])
        transport: Transport = "sse" if server.type == "sse" else "streamable-http" if server.url else "stdio"
        views.append(ServerView(name, transport, target, server_problem(name, server)))
    return views


def server_problem(name: str, server: McpServer) -> str | None:
    """What would keep it from starting, as far as can be seen without starting it."""
    try:
        check_extra()
        check_variables(name, server)
    except UserError as error:
        return str(error)
    if not server.command:
        return None
    folder, program = Path.home() / expanded(server.cwd or ""), os.path.expanduser(server.command)
    if not folder.is_dir():
        return f"mcp.servers.{name}.cwd: {folder} is not a folder."
    if not shutil.which(folder / program if "/" in program else program, path=server.env.get("PATH")):
        advice = "Its arguments go in args." if " " in program else "Install it, or give its full path."
        return f"mcp.servers.{name}.command: there is no program {program!r}. {advice}"
    return None


def check_servers(
    settings: Settings, agent_id: str | None, turn: AgentTurn, granted: Sequence[str], queue: str | None
) -> list[str]:
    """Check the servers of a turn that is being added. Raises for what can never work, and warns of what is missing."""
    servers = {name: settings.config.mcp.server(name) for name in granted}
    for tool in turn.tools_allow or ():
        server = server_of(tool)
        if server and server not in map(str.lower, granted):
            raise UserError(f"--tools names {tool}, but no MCP server {server} is granted.", f"Add: --mcp {server}")
    used = servers_named(granted, turn.tools_allow)
    model = next(iter(model_chain(settings, agent_id, turn.model, turn.fallbacks)), "")
    refuse_elsewhere(used, queue, model if model.startswith(ACP_PREFIX) else None)
    if used:
        check_extra()
    unused = [name for name in granted if name not in used and name not in settings.agent(agent_id).rights.mcp]
    return [
        *filter(None, (server_problem(name, servers[name]) for name in used)),
        *(f"--tools names no tool of the MCP server {name}, so it is not used. Add {name}__*" for name in unused),
    ]


def _remote(settings: Settings, name: str) -> McpServer:
    server = settings.config.mcp.server(name)
    check_extra()
    if not server.url:
        raise UserError(f"The MCP server {name} is a program, which has no sign-in here.", "Give it its key in env.")
    check_variables(name, server)
    return server


def login(settings: Settings, name: str, before: Callable[[], None]) -> None:
    """Have the owner sign in to a remote server. `before` is called once it is known that they can."""
    server = _remote(settings, name)
    if server.has_own_authorization:
        remedy = f"Remove it with: openclaw config unset mcp.servers.{name}.headers"
        raise UserError(f"The MCP server {name} has an Authorization header, so a sign-in would not be used.", remedy)
    from openclaw_cli.runner.agent.mcp import oauth

    before()
    oauth.login(name, server, login_folder(settings, name))


def logout(settings: Settings, name: str) -> bool:
    """Delete a server's tokens, and return whether their issuer also revoked them."""
    server, folder = _remote(settings, name), login_folder(settings, name)
    if not folder.exists():
        return False
    from openclaw_cli.runner.agent.mcp import oauth

    is_revoked = oauth.logout(server, folder)
    shutil.rmtree(folder)
    return is_revoked


async def test_server(settings: Settings, owner: Owner, name: str) -> Trial:
    """Start it and list its tools. None of them is called."""
    connection, began = Connection(settings, owner, name, None), time.monotonic()
    server = connection.server
    try:
        listed = await connection.open()
    except UserError as error:
        said = error.cause if error.remedy == connection.how_to_test else str(error)
        return Trial(name, False, round((time.monotonic() - began) * 1000), (), said)
    else:
        took = round((time.monotonic() - began) * 1000)
    finally:
        await connection.close()
    tools = [
        ToolView(
            tool_name(name, tool.name),
            "read-only" if tool.read_only else "allowed" if server.allows(tool.name) else "approval",
            tool.description,
        )
        for tool in listed.tools
    ]
    tools += [ToolView(tool_name(name, each), "excluded") for each in listed.excluded]
    names = [*(tool.name for tool in listed.tools), *listed.excluded, *listed.left_out]
    patterns = {"allow": server.allow, "toolFilter": (*server.tool_filter.include, *server.tool_filter.exclude)}
    warnings = [
        f"{pattern!r} in mcp.servers.{name}.{key} matches no tool. Patterns leave out the {name}__."
        for key, listed_patterns in patterns.items()
        for pattern in listed_patterns
        if names and not any(matches(each, [pattern]) for each in names)
    ]
    warnings += [connection.left_out(*each) for each in listed.left_out.items()]
    if not listed.tools:
        return Trial(name, False, took, tuple(tools), connection.has_no_tools(listed), tuple(warnings))
    return Trial(name, True, took, tuple(tools), warnings=tuple(warnings))
