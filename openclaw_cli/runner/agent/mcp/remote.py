"""A server that has an address: streamable HTTP, and the older SSE."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from openclaw_cli.config.mcp import McpServer
from openclaw_cli.core.masking import hide
from openclaw_cli.host.proxies import Router
from openclaw_cli.runner.agent.mcp.watch import Watch


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, watch: Watch) -> None:
        self._stream, self._watch = stream, watch

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            if not self._watch.count(len(chunk), chunk.count(b"\ndata:")):
                return
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _http_client(
    server: McpServer, watch: Watch, auth: httpx2.Auth | None, on_status: Callable[[httpx2.Response], None]
) -> httpx2.AsyncClient:
    async def on_response(response: httpx2.Response) -> None:
        if auth:
            hide([response.request.headers.get("Authorization", "").partition(" ")[2]])
        on_status(response)
        if response.headers.get("Content-Encoding", "identity") != "identity":  # its true size could not be counted
            watch.fail("sent a compressed answer, though it was asked not to")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Counted(response.stream, watch)

    return httpx2.AsyncClient(
        headers={**{name: value.strip() for name, value in server.headers.items()}, "Accept-Encoding": "identity"},
        auth=auth,
        timeout=httpx2.Timeout(None, connect=10),
        transport=Router(httpx2.create_ssl_context()),
        event_hooks={"response": [on_response]},
    )


@contextlib.asynccontextmanager
async def over_http(server: McpServer, watch: Watch, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    def on_status(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            watch.status = response.status_code if response.is_error else 0

    http, url = _http_client(server, watch, auth, on_status), (server.url or "").strip()
    async with http, streamable_http_client(url, http_client=http, max_sse_event_size=None) as streams:
        yield streams


@contextlib.asynccontextmanager
async def over_sse(server: McpServer, watch: Watch, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    """The older transport, in which all answers come on one stream."""

    def on_status(response: httpx2.Response) -> None:
        watch.status = response.status_code if response.is_error else 0
        may_be_renewed = auth and watch.status == httpx2.codes.UNAUTHORIZED
        if watch.status and response.request.method == "POST" and not may_be_renewed:
            watch.fail(refusal(watch.status))  # the SDK would go on waiting for an answer

    def http(*_arguments: Any, **_options: Any) -> httpx2.AsyncClient:
        return _http_client(server, watch, auth, on_status)

    async with sse_client((server.url or "").strip(), httpx_client_factory=http, max_sse_event_size=None) as streams:
        yield streams


def refusal(status: int) -> str:
    return f"answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}".rstrip()
