"""One MCP server, as a run sees it: a bridge process that answers in time or is ended."""

import asyncio
import os
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec.structs import replace

from openclaw_cli.config import secrets
from openclaw_cli.config.mcp import McpServer
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import format_duration
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.masking import known, mask
from openclaw_cli.core.text import one_line
from openclaw_cli.host.process.helper import helper_command
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.host.process.piped import PipedProcess
from openclaw_cli.runner.agent.mcp.wire import MAX_LIST_BYTES, Answer, Call, Open
from openclaw_cli.runner.run import Run

_BRIDGE = helper_command("openclaw_cli.runner.agent.mcp.bridge")


def check_extra() -> None:
    if not find_spec("mcp"):
        raise missing_extra("An MCP server", "mcp")


def check_variables(name: str, server: McpServer) -> None:
    secrets.require(repr(server), f"mcp.servers.{name}")


def login_folder(settings: Settings, name: str) -> Path:
    """Where a server's OAuth tokens are kept."""
    return settings.paths.state.absolute() / "mcp-logins" / name


class Connection:
    """A connection to one server. After a fault the next call starts it again, and no call is ever sent twice."""

    def __init__(self, settings: Settings, owner: Owner, name: str, media_folder: Path | None) -> None:
        self.name = name
        self.server = settings.config.mcp.server(name)
        self.how_to_test = f"Try it with: openclaw mcp test {name}"
        self._settings = settings
        self._owner = owner
        self._media_folder = media_folder
        self._process: PipedProcess | None = None

    @classmethod
    def for_run(cls, run: Run, name: str) -> "Connection":
        return cls(run.settings, run.owner, name, None if run.spec.rights.sandbox == "read-only" else run.workdir)

    async def open(self) -> Answer:
        """Start the server, or connect to it, and list its tools."""
        await asyncio.to_thread(check_extra)
        check_variables(self.name, self.server)
        folder = await asyncio.to_thread(os.path.realpath, self._media_folder) if self._media_folder else None
        server = await asyncio.to_thread(self._with_folder)
        login = login_folder(self._settings, self.name)
        uses_login = server.url and not server.has_own_authorization and await asyncio.to_thread(login.exists)
        self._process = PipedProcess(self._owner, _BRIDGE, self._owner.environment, Path("/"))
        self._writer, self._reader = await self._process.streams(lambda: None, 2 * MAX_LIST_BYTES)
        opening = Open(self.name, server, known(), folder, str(login) if uses_login else None)
        answer = await self._ask(opening, self.server.connection_timeout_ms, "connectionTimeoutMs")
        if answer.fault:
            raise UserError(self._sentence(answer.fault), self.how_to_test)
        return answer

    def _with_folder(self) -> McpServer:
        """The server, with a folder of its own if it names none, so that a file that it saves replaces nobody's."""
        if self.server.cwd or not self.server.command:
            return self.server
        folder = self._settings.paths.state.absolute() / "mcp" / self.name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        program = os.path.expanduser(self.server.command)
        is_path = os.sep in program.split(" ")[0]
        return replace(self.server, command=str(Path.home() / program) if is_path else program, cwd=str(folder))

    async def call(self, call: Call) -> Answer:
        if not self._process:
            await self.open()
        answer = await self._ask(call, self.server.request_timeout_ms, "requestTimeoutMs")
        if answer.fault:
            doubt = "" if call.check_only else "The call may or may not have taken effect."
            raise UserError(self._sentence(answer.fault), doubt)
        return answer

    def left_out(self, tool: str, reason: str) -> str:
        named = f"The tool {one_line(tool, 80)}" if tool else "A tool"
        return f"{named} of the MCP server {self.name} is left out, as {reason}."

    def has_no_tools(self, listed: Answer) -> str:
        if listed.left_out:
            return f"{self._sentence('has no usable tool')} {self.left_out(*next(iter(listed.left_out.items())))}"
        return self._sentence("has no tool that passes its toolFilter" if listed.excluded else "has no tools")

    def _sentence(self, fault: str) -> str:
        return f"The MCP server {self.name} {fault.rstrip('.')}."

    async def _ask(self, request: Open | Call, limit_ms: int, key: str) -> Answer:
        assert self._process
        self._writer.write(msgspec.json.encode(request) + b"\n")
        try:
            async with asyncio.timeout(limit_ms / 1000):
                answer = msgspec.json.decode(await self._reader.readline(), type=Answer)
        except TimeoutError:
            answer = Answer(fault=f"gave no answer within {format_duration(limit_ms)} (mcp.servers.{self.name}.{key})")
        except ValueError:
            code = await self._process.exit_code(within=1)
            said = one_line(mask(self._process.stderr).rpartition("\n")[2])
            answer = Answer(fault=f"was cut off, as its client process ended with code {code}. {said}".strip())
        if answer.fault:
            await self.close()
        return answer

    async def close(self) -> None:
        process, self._process = self._process, None
        if process:
            await process.end()
