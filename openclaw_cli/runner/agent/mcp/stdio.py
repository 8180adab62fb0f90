"""A server that is a program, spoken to on its stdin and stdout."""

import asyncio
import contextlib
import json
import os
import shlex
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from openclaw_cli.config.json_text import whole_characters
from openclaw_cli.config.mcp import McpServer
from openclaw_cli.config.paths import expanded
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.process.child import start_failure
from openclaw_cli.host.process.family import MARK
from openclaw_cli.host.process.piped import inherited_environment
from openclaw_cli.runner.agent.mcp.watch import MAX_BYTES, Watch

_STDERR_BYTES = 8192
_EXIT_SECONDS = 0.7  # twice this is within the grace that the bridge itself gets


@contextlib.asynccontextmanager
async def over_stdio(server: McpServer, watch: Watch) -> AsyncIterator[Any]:
    child = await _start(server)
    assert child.stdin and child.stdout and child.stderr
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    work = [
        asyncio.create_task(_read(child.stdout, to_client, watch)),
        asyncio.create_task(_write(from_client, child.stdin)),
        asyncio.create_task(_keep_stderr(child.stderr, watch)),
        asyncio.create_task(_report_exit(child, watch)),
    ]
    try:
        yield incoming, outgoing
    finally:
        for task in work:
            task.cancel()
        await _end(child, child.stdin)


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


async def _read(stdout: asyncio.StreamReader, to_client: ObjectSendStream[SessionMessage], watch: Watch) -> None:
    try:
        while line := await stdout.readline():
            if not watch.count(len(line), 1):
                return
            with contextlib.suppress(ValueError, RecursionError):  # many servers print a banner here
                await to_client.send(_message(line))
    except ValueError:  # one line is over the limit
        watch.count(MAX_BYTES + 1)
        return
    await asyncio.sleep(_EXIT_SECONDS)  # an exit says more
    watch.fail("closed its output")


def _message(line: bytes) -> SessionMessage:
    """Read a line as JavaScript would, which takes half an emoji, and `"error": null` beside a result."""
    data = whole_characters(json.loads(line.decode("utf-8-sig", errors="replace")))
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if value is not None or key == "id"}
    return SessionMessage(jsonrpc_message_adapter.validate_python(data, by_name=False))


async def _write(from_client: ObjectReceiveStream[SessionMessage], stdin: asyncio.StreamWriter) -> None:
    async for each in from_client:
        stdin.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


async def _keep_stderr(stderr: asyncio.StreamReader, watch: Watch) -> None:
    while chunk := await stderr.read(65_536):
        watch.stderr += chunk
        if len(watch.stderr) > _STDERR_BYTES:  # whole lines go, so that no half of a secret stays
            watch.stderr = watch.stderr[-_STDERR_BYTES:].partition(b"\n")[2]
        if not watch.count(len(chunk)):
            return


async def _report_exit(child: asyncio.subprocess.Process, watch: Watch) -> None:
    # `wait` would also wait for the pipes, which a grandchild can hold open for ever.
    while child.returncode is None:
        await asyncio.sleep(0.05)
    await asyncio.sleep(0.2)  # for an answer or last words that are still in a pipe
    code = child.returncode
    watch.fail(f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}")


async def _end(child: asyncio.subprocess.Process, stdin: asyncio.StreamWriter) -> None:
    """Ask the server to end. What is left of it then ends with the bridge, as any child's family does."""
    for ask in (stdin.close, child.terminate):
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            ask()
            await asyncio.wait_for(child.wait(), _EXIT_SECONDS)
