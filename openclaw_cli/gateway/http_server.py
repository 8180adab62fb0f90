"""HTTP on connections that someone else accepts, by uvicorn."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import cast

import uvicorn.lifespan.off  # which `Config.load` would import on the event loop
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from openclaw_cli.gateway.inbound_port import IDLE_SECONDS

_CLOSING_SECONDS = 1


class _Connection(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state["transport"] = transport


def transport_of(request: Request) -> asyncio.Transport:
    return cast(asyncio.Transport, request.state.transport)


class HttpServer:
    def __init__(self, answer: Callable[[Request], Awaitable[Response]]) -> None:
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            response = await answer(Request(scope, receive))
            # Scripts look for "Retry-After" as it is usually written.
            response.raw_headers = [(name.title(), value) for name, value in response.raw_headers]
            await response(scope, receive, send)

        logging.getLogger("uvicorn.error").disabled = True  # it would log each bad request of a stranger
        self._state = ServerState()
        self._config = uvicorn.Config(
            app,
            http=_Connection,
            ws="none",
            lifespan="off",
            interface="asgi3",
            proxy_headers=False,
            timeout_keep_alive=IDLE_SECONDS,
            log_config=None,
            access_log=False,  # a URL may hold the token
        )

    def connection(self) -> asyncio.Protocol:
        return _Connection(self._config, self._state, app_state={})

    async def close(self) -> None:
        """Give the answers under way a moment to go out, and close every connection."""
        if self._state.tasks:
            await asyncio.wait(self._state.tasks, timeout=_CLOSING_SECONDS)
        for connection in list(self._state.connections):
            connection.transport.close()
        for task in self._state.tasks:
            task.cancel()
