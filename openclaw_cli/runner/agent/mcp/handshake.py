"""Greet a server in a way that it understands, whichever revision of the protocol it speaks."""

import contextlib
from typing import Any, Literal

import httpx2
import mcp
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import Implementation

from openclaw_cli import __version__
from openclaw_cli.config.mcp import McpServer
from openclaw_cli.runner.agent.mcp.mending import Mender
from openclaw_cli.runner.agent.mcp.remote import over_http, over_sse
from openclaw_cli.runner.agent.mcp.stdio import over_stdio
from openclaw_cli.runner.agent.mcp.watch import Watch

# With any other status, the server understood the request, or is in trouble that another greeting would not end.
_MISUNDERSTOOD = (0, 400, 404, 405, 406, 415)


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


async def connect(
    stack: contextlib.AsyncExitStack, server: McpServer, watch: Watch, mender: Mender, auth: httpx2.Auth | None
) -> mcp.Client:
    """Open a session, which lasts as long as the stack. If every greeting is refused, raises the first refusal.

    `initialize` comes first. The SDK would begin with `server/discover`, on which older servers exit or hang.
    """

    async def greet(transport: Any, mode: Literal["legacy", "auto"]) -> mcp.Client:
        us = Implementation(name="openclaw-cli", version=__version__)
        # A result that strays from the tool's outputSchema is still what the call did, and a model can read it.
        client = mcp.Client(
            transport, mode=mode, client_info=us, cache=None, middleware=[mender], validate_tool_results=False
        )
        return await stack.enter_async_context(client)

    def usual() -> Any:
        return over_http(server, watch, auth) if server.url else over_stdio(server, watch)

    if server.type == "sse":
        return await greet(over_sse(server, watch, auth), "legacy")
    try:
        return await greet(usual(), "legacy")
    except Exception as error:
        cause, status = innermost(error), watch.status
        if not isinstance(cause, MCPError) or isinstance(cause, ConnectionClosedError) or status not in _MISUNDERSTOOD:
            raise
        with contextlib.suppress(Exception):
            return await greet(usual(), "auto")  # one that has only the revisions with no `initialize`
        if status:
            with contextlib.suppress(Exception):
                return await greet(over_sse(server, watch, auth), "legacy")
        watch.status = status
        raise
