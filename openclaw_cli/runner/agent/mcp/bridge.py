"""The child that holds the MCP SDK and one server's connection, so that the SDK's 68 MB leave with the run.

It keeps no time: its parent does, and closes its stdin to end it. Results are masked and cut here, so that a large one
never enters the gateway.
"""

import asyncio
import contextlib
import gc
import logging
import sys
from pathlib import Path

import httpx2
import jsonschema
import mcp
import msgspec
import referencing
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import hide, mask_values
from openclaw_cli.core.text import clip, cut_middle, one_line, sanitize, well_formed
from openclaw_cli.runner.agent.mcp.handshake import connect, innermost
from openclaw_cli.runner.agent.mcp.mending import Mender
from openclaw_cli.runner.agent.mcp.remote import refusal
from openclaw_cli.runner.agent.mcp.results import as_text
from openclaw_cli.runner.agent.mcp.watch import Watch
from openclaw_cli.runner.agent.mcp.wire import MAX_LIST_BYTES, Answer, Call, Open, RemoteTool

MAX_PAGES = 100
MAX_TEXT_CHARS = 19_000  # with its frame, it fits a tool's result
_DESCRIPTION_CHARS = 2_000
_REQUEST_BYTES = 64 * 1024 * 1024


def _sanitize(text: str) -> str:
    return sanitize(well_formed(text))


class Bridge:
    def __init__(self, opening: Open) -> None:
        self._opening = opening
        hide(opening.secrets)
        self._mender = Mender()
        self._watch = Watch(self.fail)
        self._tools: dict[str, RemoteTool] = {}
        self.calls: asyncio.Queue[Call] = asyncio.Queue()
        self._ending = False
        self.task = asyncio.create_task(self._serve())

    def _answer(self, answer: Answer) -> None:
        if not self._ending:
            sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
            sys.stdout.buffer.flush()

    def fail(self, fault: str) -> None:
        said = " ".join(_sanitize(self._watch.stderr.decode(errors="replace")).split())[-300:]
        fault = one_line(_sanitize(fault), 400).rstrip(".")
        self._answer(Answer(fault=f"{fault}. Its last words: {said}" if said else fault))
        self.end()

    def end(self) -> None:
        if not self._ending:
            self._ending = True
            self.task.cancel()

    async def _serve(self) -> None:
        try:
            async with contextlib.AsyncExitStack() as stack:
                client = await connect(stack, self._opening.server, self._watch, self._mender, await self._sign_in())
                self._answer(await self._list(client))
                while True:
                    call = await self.calls.get()
                    self._watch.reset()
                    self._answer(self._check(call) if call.check_only else await self._call(client, call))
        except Exception as error:
            self.fail(self._explain(error))

    async def _sign_in(self) -> httpx2.Auth | None:
        if not self._opening.login_folder:
            return None
        from openclaw_cli.runner.agent.mcp.oauth import signed_in

        return await signed_in(self._opening.server, Path(self._opening.login_folder))

    def _explain(self, error: BaseException) -> str:
        error, opening = innermost(error), self._opening
        if opening.login_folder:
            from openclaw_cli.runner.agent.mcp.oauth import explain

            if fault := explain(error, opening.name):
                return fault
        if isinstance(error, UserError):
            return f"cannot be used. {error}"
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return f"cannot be reached: {str(error) or 'no connection was made in time'}"
        if isinstance(error, httpx2.TransportError | ConnectionClosedError):
            return f"dropped the connection: {error}"
        if self._watch.status == httpx2.codes.UNAUTHORIZED and not opening.server.has_own_authorization:
            remedy = f"Give it a key in headers, or sign in with: openclaw mcp login {opening.name}"
            return f"{refusal(self._watch.status)}. {remedy}"
        if self._watch.status:
            return f"{refusal(self._watch.status)}. Check its url and headers"
        return f"failed: {error}" if isinstance(error, MCPError) else f"does not speak MCP properly: {error}"

    async def _list(self, client: mcp.Client) -> Answer:
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                description = clip(_sanitize(tool.description or ""), _DESCRIPTION_CHARS)
                read_only = bool(tool.annotations and tool.annotations.read_only_hint)
                schema = mask_values(tool.input_schema)  # it may give a secret as a default
                self._tools.setdefault(tool.name, RemoteTool(tool.name, description, schema, read_only))
            cursor = page.next_cursor
            if not cursor:
                return self._listing()
        raise UserError(f"Its tool list had not ended after {MAX_PAGES} pages.")

    def _listing(self) -> Answer:
        admits = self._opening.server.tool_filter.admits
        dropped_by_sdk = dict.fromkeys(sorted(self._mender.listed), "its inputSchema has an invalid x-mcp-header")
        faulty = {
            name: why for name, why in (dropped_by_sdk | self._mender.left_out).items() if name not in self._tools
        }
        answer = Answer(
            tools=tuple(tool for tool in self._tools.values() if admits(tool.name)),
            excluded=tuple(_sanitize(name) for name in (*self._tools, *faulty) if not admits(name)),
            left_out={_sanitize(name): why for name, why in faulty.items() if admits(name)},
        )
        if len(msgspec.json.encode(answer)) > MAX_LIST_BYTES:
            raise UserError(f"Its tool list is over {MAX_LIST_BYTES >> 20} MiB.", "Narrow it with toolFilter.")
        return answer

    def _check(self, call: Call) -> Answer:
        """Check a call's arguments against its schema, so that nobody approves a call that the server would refuse."""
        # A schema that cannot be read is left to the server. The empty registry fetches no $ref.
        with contextlib.suppress(Exception):
            schema = self._tools[call.tool].schema
            validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
            if problem := jsonschema.exceptions.best_match(validator.iter_errors(call.arguments)):
                return Answer(one_line(_sanitize(f"{problem.json_path}: {problem.message}"), 600), is_error=True)
        return Answer()

    async def _call(self, client: mcp.Client, call: Call) -> Answer:
        saved: tuple[str, ...] = ()
        try:
            result = await client.call_tool(call.tool, call.arguments)
        except MCPError as error:
            if isinstance(error, ConnectionClosedError) or self._watch.status:
                raise
            text, is_error = str(error), True
        else:
            (text, saved), is_error = as_text(result, self._opening.media_folder), result.is_error
        return Answer(cut_middle(_sanitize(text), MAX_TEXT_CHARS), is_error, saved)


async def main() -> None:
    requests = asyncio.StreamReader(_REQUEST_BYTES)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
    first = await requests.readline()
    if not first:
        return
    bridge = Bridge(msgspec.json.decode(first, type=Open))
    async for line in requests:
        bridge.calls.put_nowait(msgspec.json.decode(line, type=Call))
    bridge.end()
    await asyncio.wait([bridge.task])


if __name__ == "__main__":
    logging.disable()  # the SDK's records quote what a server sent, secrets included
    gc.freeze()  # or Python would search all of the SDK for garbage as it exits, while the run waits
    asyncio.run(main())
