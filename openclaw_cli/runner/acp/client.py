"""Our side of the protocol. This module needs the acp extra."""

import asyncio
import contextlib
import io
import logging
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamEvent
from msgspec.structs import replace
from pydantic import ValidationError

from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.text import one_line
from openclaw_cli.host.process.piped import MESSAGE_MAX_BYTES, PipedProcess
from openclaw_cli.runner.acp.launch import SAVE_SECONDS, Launch
from openclaw_cli.runner.acp.permissions import Permissions, ToolRequest
from openclaw_cli.runner.agent.state import Stop, TurnState
from openclaw_cli.runner.providers.exchange import REPLY_MAX_CHARS

_AUTH_REQUIRED = -32000
_LAST_WORDS_SECONDS = 0.5
_OPEN_CALLS = 1000


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Whether a log record of the SDK's is worth keeping.

    The SDK logs a traceback for a notification that it does not know, though the protocol says to ignore those.
    """
    return not (record.exc_info and isinstance(record.exc_info[1], acp.RequestError | ValidationError))


logging.getLogger("acp.connection").addFilter(_is_our_fault)


def counted(usage: schema.Usage) -> Usage:
    """Convert an agent's usage to ours.

    Agents differ in whether the input includes cached tokens, and the output thoughts. The total tells which.

    A count that is left out is the rest of the total. With neither, the total is taken as input, which most of it is.
    """
    read, written = usage.cached_read_tokens or 0, usage.cached_write_tokens or 0
    total, given, made = usage.total_tokens, usage.input_tokens, usage.output_tokens
    if given is None:
        given = max(0, total - (made or 0))
    if made is None:
        made = max(0, total - given)
    rest = max(0, total - given - made)
    cached = read + written if rest >= read + written or given < read + written else 0
    thoughts = min(usage.thought_tokens or 0, max(0, rest - cached))
    return Usage(given + cached, made + thoughts, read, written)


class Conversation:
    def __init__(self, state: TurnState, name: str, launch: Launch, permissions: Permissions) -> None:
        self._permissions = permissions
        self._state = state
        self._run = state.run
        self._key = f"acp.agents.{name}"
        self._name = f"acp/{name}"
        self._process = PipedProcess(
            state.run.owner, launch.argv, launch.env, state.run.workdir, pass_fds=launch.descriptors
        )
        self._launch = launch
        self._connection: Any = None
        self._prompted: str | None = None  # the thread, while our prompt is being answered
        self._reply = io.StringIO()
        self._reply_is_over = False
        self._requests: dict[str, ToolRequest] = {}
        self._was_stopped = False  # a call was refused or failed, and nothing has been said since
        self._has_answered = False
        self._notice = ""
        self._thread_cost = 0.0
        self._usage: schema.Usage | None = None
        self._halted: asyncio.Future[Stop] = asyncio.get_running_loop().create_future()
        self._tasks: list[asyncio.Task[Any]] = []

    async def ask(self, prompt: str) -> str:
        talk, exited = self._tasks = [
            asyncio.create_task(self._talk(prompt)),
            asyncio.create_task(self._process.exit_code()),
        ]
        await asyncio.wait([talk, exited, self._halted], return_when=asyncio.FIRST_COMPLETED)
        if self._halted.done():
            raise self._halted.result()
        await asyncio.wait([talk], timeout=_LAST_WORDS_SECONDS)
        try:
            if talk.done():
                return str(talk.result())
        except acp.RequestError as error:
            said = self._quote(f"{error} {error.data or ''}")
            if error.code == _AUTH_REQUIRED:
                remedy = f"Sign in with the agent's own program, or give it a key in {self._key}.env."
                remedy += "" if self._launch.known.settings else f" {self._launch.advice}".rstrip()
                raise Stop("auth", f"{self._name} is not signed in: {said}. {remedy}") from None
            raise Stop("acp", f"{self._name} answered with an error: {said}") from None
        except ValueError as error:
            raise Stop("acp", f"{self._name} broke the protocol: {self._quote(str(error))}") from None
        except ConnectionError:
            pass
        code = await self._process.exit_code(within=2)
        how = "closed its output" if code is None else f"exited with code {code}"
        last_words = self._quote("\n".join(self._process.stderr.splitlines()[-3:])) or f"Check {self._key}.command."
        raise Stop("acp", f"{self._name} {how} before it answered. {last_words}\n{self._launch.advice}".rstrip())

    async def close(self) -> None:
        if self._prompted:
            with contextlib.suppress(ConnectionError, TimeoutError):
                await asyncio.wait_for(self._connection.cancel(self._prompted), _LAST_WORDS_SECONDS)
                await asyncio.wait(self._tasks[:1], timeout=_LAST_WORDS_SECONDS)
        self._prompted = None
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            if self._connection:
                with contextlib.suppress(ConnectionError, TimeoutError):
                    await asyncio.wait_for(self._connection.close(), _LAST_WORDS_SECONDS)
        finally:
            await (self._process.end(SAVE_SECONDS) if self._has_answered else self._process.end())
        if self._process.stderr:
            self._state.log(self._process.stderr)

    def _quote(self, text: str) -> str:
        return one_line(text, 400)

    def _halt(self, stop: Stop) -> None:
        if not self._halted.done():
            self._halted.set_result(stop)

    async def _talk(self, prompt: str) -> str:
        flood = Stop("acp", f"{self._name} sent a message over the limit of {MESSAGE_MAX_BYTES // 1024**2} MiB.")
        writer, reader = await self._process.streams(lambda: self._halt(flood))
        # We offer no files and no terminal, so the SDK needs only the two handlers below.
        self._connection = acp.connect_to_agent(cast(acp.Client, self), writer, reader, observers=[self._read_usage])
        self._state.pending = f"{self._name} had not opened a thread; check that {self._key}.command speaks ACP."
        # An agent puts its notices into the reply unless the client says that it takes them apart.
        takes = schema.ClientCapabilities(session=schema.ClientSessionCapabilities(notices=schema.NoticeCapabilities()))
        greeting = await self._connection.initialize(acp.PROTOCOL_VERSION, takes)
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise ValueError(f"it speaks version {greeting.protocol_version}, not {acp.PROTOCOL_VERSION}")
        thread = await self._open_thread(greeting.agent_capabilities or schema.AgentCapabilities())
        if mode := self._launch.known.mode:
            try:
                await self._connection.set_session_mode(session_id=thread, mode_id=mode)
            except acp.RequestError as error:
                self._state.note(f"{self._name} stays in its own permission mode: {self._quote(str(error))}")
        self._state.pending = f"{self._name} was still working."
        self._prompted = thread
        try:
            block = schema.TextContentBlock(type="text", text=prompt)
            answer = await self._connection.prompt(session_id=thread, prompt=[block])
        finally:
            self._prompted = None
        self._has_answered = not self._halted.done() and answer.stop_reason != "cancelled"
        if self._usage:
            self._state.spend(counted(self._usage), None)
        elif self._run.spec.budget.tokens is not None:
            self._state.warn(
                "budget_uncounted", f"{self._name} reported no usage, so the token budget cannot count it."
            )
        reply = self._reply.getvalue()
        if self._was_stopped and self._state.tools.explanation() and answer.stop_reason in ("end_turn", "cancelled"):
            if reply:  # it only announced the call
                self._state.log(reply)
            return ""
        if answer.stop_reason == "max_tokens" and reply.strip():
            self._state.warn("reply_cut", f"The reply of {self._name} was cut short (stop reason: max_tokens).")
        elif answer.stop_reason != "end_turn":
            raise Stop("acp", f"{self._name} stopped early ({answer.stop_reason}). {self._quote(reply)}".strip())
        elif not (reply.strip() or self._reply_is_over):
            cause = f"{self._name} ended its turn with no reply and no tool call. {self._notice}"
            raise Stop("empty", cause.strip(), transient=True)
        return reply

    def _read_usage(self, event: StreamEvent) -> None:
        """Take a turn's tokens from the raw answer to the prompt, since the SDK's type leaves that field out."""
        result = event.message.get("result")
        if isinstance(result, dict) and "stopReason" in result:
            with contextlib.suppress(ValidationError):
                self._usage = schema.Usage.model_validate(result.get("usage"))

    async def _open_thread(self, can: schema.AgentCapabilities) -> str:
        cwd, meta = str(self._launch.bounds.workdir), self._launch.known.session_meta
        if kept := await self._run.host.thread():
            thread, self._thread_cost = kept
            try:
                if can.session_capabilities and can.session_capabilities.resume:
                    await self._connection.resume_session(session_id=thread, cwd=cwd, **meta)
                    return thread
                if can.load_session:
                    await self._connection.load_session(session_id=thread, cwd=cwd, mcp_servers=[], **meta)
                    return thread
                cause = "it has no way to"
            except acp.RequestError as error:
                if error.code == _AUTH_REQUIRED:
                    raise
                cause = self._quote(str(error))
            self._state.warn(
                "session_lost", f"{self._name} did not resume this session's thread ({cause}), so it began a new one."
            )
        thread = str((await self._connection.new_session(cwd=cwd, **meta)).session_id)
        self._thread_cost = 0
        await self._run.host.keep_thread(thread, 0)
        return thread

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency == "USD":
            await self._count_cost(session_id, update.cost.amount)
        elif isinstance(update, schema.SessionUpdateNotice):
            self._notice = self._quote(": ".join(filter(None, (update.title, update.description))))
            (self._state.log if update.severity == "info" else self._state.note)(f"{self._name}: {self._notice}")
        if session_id != self._prompted:
            return  # loading a thread replays its old messages
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self._hear(update.content.text)
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            request = self._request(update)
            if isinstance(update, schema.ToolCallStart):
                self._reply_is_over = True
                self._state.log(f"> {self._quote(request.title)}")
            if update.status in ("completed", "failed") and request.kind != "think" and not request.refused:
                self._tally(request, update)

    def _tally(self, request: ToolRequest, ended: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        """Count an ended tool call as a success or a failure. Some agents give its exit code in the raw output."""
        raw = ended.raw_output if isinstance(ended.raw_output, dict) else {}
        code, stderr = raw.get("exit_code", raw.get("exitCode")), str(raw.get("stderr") or "")
        if ended.status == "completed" or (code == 1 and not command_failed(code, stderr)):
            self._state.tools.succeeded()
            return
        blocks = (each.content for each in ended.content or () if isinstance(each, schema.ContentToolCallContent))
        said = stderr or " ".join(each.text for each in blocks if isinstance(each, schema.TextContentBlock))
        self._was_stopped = True
        self._state.tools.failed(self._quote(request.title), self._quote(said) or "The agent gave no cause")

    def _hear(self, text: str) -> None:
        """Add streamed text to the reply.

        The reply is the last thing said, so text before a tool call goes to the log.
        """
        self._was_stopped &= not text.strip()
        if self._reply_is_over and text.strip():
            if self._reply.tell():
                self._state.log(self._reply.getvalue())
            self._reply, self._reply_is_over = io.StringIO(), False
        if self._reply.tell() + len(text) > REPLY_MAX_CHARS:
            self._halt(Stop("acp", f"The reply of {self._name} passed the limit of {REPLY_MAX_CHARS:,} characters."))
        else:
            self._reply.write(text)

    async def _count_cost(self, thread: str, total: float) -> None:
        """Charge the turn for the rise in its thread's cost.

        An agent reports the total of all the thread's turns. One that falls has been counted from zero again.
        """
        if not self._prompted:
            self._thread_cost = max(total, self._thread_cost)
        if thread != self._prompted or total < 0:
            return
        earlier, self._thread_cost = self._thread_cost, total
        self._state.spend(Usage(), total - earlier if total >= earlier else total)
        await self._run.host.keep_thread(thread, total)
        try:
            await self._state.check_budgets()
        except Stop as stop:
            self._halt(stop)

    def _request(self, call: schema.ToolCallStart | schema.ToolCallUpdate | schema.ToolCallProgress) -> ToolRequest:
        """Merge an update into what is known of its tool call. An update may hold no more than the call's id."""
        known = self._requests.pop(call.tool_call_id, ToolRequest())
        diffs = (each for each in call.content or () if isinstance(each, schema.FileEditToolCallContent))
        paths = [*(each.path for each in call.locations or ()), *(each.path for each in diffs)]
        command = call.raw_input.get("command") if isinstance(call.raw_input, dict) else None
        request = self._requests[call.tool_call_id] = ToolRequest(
            call.kind or known.kind,
            call.title or known.title,
            known.paths | set(paths),
            command or known.command,
            known.refused,
        )
        if len(self._requests) > _OPEN_CALLS:
            del self._requests[next(iter(self._requests))]
        return request

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        request = self._request(tool_call)
        refused = self._permissions.objection(request)
        # Of two answers of one kind the first is taken, unless it is "cancel", which would end the whole turn.
        ranked = sorted(options, key=lambda option: "cancel" in option.option_id.lower())
        offered = {option.kind: option.option_id for option in reversed(ranked)}
        # A lasting answer would outlive this run's rights, so only answers for once are given.
        choice = offered.get("reject_once" if refused else "allow_once")
        if refused or choice is None:
            cause = refused or "It offered no way to allow that just once."
            self._requests[tool_call.tool_call_id] = replace(request, refused=True)
            self._reply_is_over = self._was_stopped = True
            self._state.tools.refused(self._quote(request.title), self._quote(cause))
            self._state.log(f"  refused: {self._quote(cause)}")
        if choice is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=choice))
