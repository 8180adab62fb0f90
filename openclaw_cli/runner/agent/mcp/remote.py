"""The bridge's ways to a server, with the limits that the SDK does not set."""

import asyncio
import contextlib
import json
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from openclaw_cli.config.json_text import whole_characters
from openclaw_cli.config.mcp import McpServer
from openclaw_cli.config.paths import expanded
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import hide
from openclaw_cli.host.process.child import start_failure
from openclaw_cli.host.process.family import MARK
from openclaw_cli.host.process.piped import inherited_environment
from openclaw_cli.host.proxies import Router

MAX_BYTES = 16 * 1024 * 1024
MAX_LINES = 10_000
_STDERR_BYTES = 8192
_EXIT_SECONDS = 0.7  # twice this is within the grace that the bridge itself gets


class Watch:
    """Counts what a server sends for one request, and keeps what would explain a failure."""

    def __init__(self, fail: Callable[[str], None]) -> None:
        self.fail = fail
        self.stderr = b""
        self.reset()

    def reset(self) -> None:
        self._bytes = self._lines = 0
        self.status = 0  # the HTTP status of the latest request, if that failed

    def count(self, size: int, lines: int = 0) -> bool:
        """Count received bytes and lines. Returns whether the server is still within its limits."""
        self._bytes += size
        self._lines += lines
        if self._bytes > MAX_BYTES:
            self.fail(f"flooded its output: it sent over {MAX_BYTES >> 20} MiB for one request")
        elif self._lines > MAX_LINES:
            self.fail(f"flooded its output: it sent over {MAX_LINES:,} lines for one request")
        return self._bytes <= MAX_BYTES and self._lines <= MAX_LINES


async def _start(server: McpServer) -> asyncio.subprocess.Process:
    """Start a stdio server.

    It stays in the bridge's process group, which the janitor knows. The SDK would give it a session of its own.

    It never runs in the run's folder by default, where a model could leave a module or an .npmrc for it to load.
    """
    program, folder = os.path.expanduser(server.command or ""), Path.home() / expanded(server.cwd or "")
    env, pipe = inherited_environment() | server.env | {MARK: os.environ[MARK]}, asyncio.subprocess.PIPE
    try:
        return await asyncio.create_subprocess_exec(
            program, *server.args, env=env, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, limit=MAX_BYTES
        )
    except (OSError, ValueError) as error:
        first = program.split()[0] if " " in program else None
        if first and shutil.which(first):
            raise UserError(
                f"command is the program alone. Make it {shlex.quote(first)}, and put the rest in args."
            ) from None
        raise start_failure(program, folder, error) from None


def _message(line: bytes) -> SessionMessage:
    """Read a line as JavaScript would, which takes half an emoji, and `"error": null` beside a result."""
    data = whole_characters(json.loads(line.decode("utf-8-sig", errors="replace")))
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if value is not None or key == "id"}
    return SessionMessage(jsonrpc_message_adapter.validate_python(data, by_name=False))


@contextlib.asynccontextmanager
async def over_stdio(server: McpServer, watch: Watch) -> AsyncIterator[Any]:
    child = await _start(server)
    stdin, stdout, stderr = child.stdin, child.stdout, child.stderr
    assert stdin and stdout and stderr
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        try:
            while (line := await stdout.readline()) and watch.count(len(line), 1):
                with contextlib.suppress(ValueError, RecursionError):  # many servers print a banner here
                    await to_client.send(_message(line))
        except ValueError:  # one line is over the limit
            watch.count(MAX_BYTES + 1)
            return
        if not line:
            await asyncio.sleep(_EXIT_SECONDS)  # an exit says more
            watch.fail("closed its output")

    async def write() -> None:
        async for each in from_client:
            stdin.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def keep_stderr() -> None:
        while chunk := await stderr.read(65_536):
            watch.stderr += chunk
            if len(watch.stderr) > _STDERR_BYTES:  # whole lines go, so that no half of a secret stays
                watch.stderr = watch.stderr[-_STDERR_BYTES:].partition(b"\n")[2]
            if not watch.count(len(chunk)):
                return

    async def notice_exit() -> None:
        # `wait` would also wait for the pipes, which a grandchild can hold open for ever.
        while child.returncode is None:
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.2)  # for an answer or last words that are still in a pipe
        code = child.returncode
        watch.fail(f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}")

    work = [asyncio.create_task(each()) for each in (read, write, keep_stderr, notice_exit)]
    try:
        yield incoming, outgoing
    finally:
        for task in work:
            task.cancel()
        await _end(child, stdin)


async def _end(child: asyncio.subprocess.Process, stdin: asyncio.StreamWriter) -> None:
    """Ask a stdio server to end. What is left of it then ends with the bridge, as any child's family does."""
    stdin.close()
    for last in (False, True):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), _EXIT_SECONDS)
        if not last:
            with contextlib.suppress(ProcessLookupError):
                child.terminate()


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
