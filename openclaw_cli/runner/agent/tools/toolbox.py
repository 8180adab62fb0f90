"""Tool dispatch. A run's rights are enforced here, whatever the prompt or the model says."""

import asyncio
import copy
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec

import msgspec

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Action
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.jobs import TOOLS
from openclaw_cli.core.masking import MASK
from openclaw_cli.core.mcp import server_of
from openclaw_cli.core.text import cut_middle, one_line, printable, well_formed
from openclaw_cli.core.transcript import Message, ToolCall, ToolDefinition
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.tools.commands import CommandFailed, CommandRefused, Commands
from openclaw_cli.runner.agent.tools.overwrites import Overwrites
from openclaw_cli.runner.agent.trust import Trust

MAX_RESULT_CHARS = 20_000
MAX_ARGUMENT_CHARS = 8 * 1024 * 1024

P = ParamSpec("P")
Fields = Mapping[str, str | dict[str, Any]]  # each argument's schema or, if it is text, its description
Handler = Callable[["Toolbox", dict[str, Any]], Awaitable[str]]  # what to tell the model; a failure is raised

_MASK_AS_VALUE = r"""(?m)\w["']?(?:=|: ?| = )["']?\*\*\*(?:["'@]|$|\\n)"""
_WRITES = r"(?<![2=-])>(?! ?/dev/null|&)|\btee\b|\bsed -i"

# Arguments that models add to any tool, and that do not change what a call does.
_REMARKS = ("description", "explanation", "justification", "reason")


class Tool(msgspec.Struct, frozen=True):
    name: str
    description: str
    required: Fields
    handler: Handler  # gets arguments that match the definition
    optional: Fields = {}
    offered: bool = True
    described: bool = True  # if not, the run has the right to it, and its prompt is spared the description
    on_worker: bool = False  # it needs no store
    withheld: tuple[str, ...] = ()  # the values of `action` that other runs have a right to, and this one has not
    schema: dict[str, Any] | None = None  # an MCP server's own, in place of the fields. That server checks it
    # Further arguments that a call can do without, or "*" for any. Others, such as append, may change what was meant.
    ignores: tuple[str, ...] = ()
    is_set_up: Callable[[Settings], bool] = lambda _: True  # if not, it is not offered, and a call says what it lacks

    def can_ignore(self, argument: str) -> bool:
        return "*" in self.ignores or argument in (*self.ignores, *_REMARKS)

    unlisted: Fields = {}  # accepted too, or in place of a listed field, though no request pays to describe them
    adapt: Callable[[dict[str, Any]], dict[str, Any]] = dict  # rewrites the arguments before they are checked

    @property
    def accepted(self) -> ToolDefinition:
        """The definition that arguments are checked against."""
        return msgspec.structs.replace(self, optional={**self.optional, **self.unlisted}).definition

    @property
    def definition(self) -> ToolDefinition:
        if self.schema:
            return ToolDefinition(self.name, self.description, self.schema)
        properties = {
            key: each if isinstance(each, dict) else {"type": "string", **({"description": each} if each else {})}
            for key, each in {**self.required, **self.optional}.items()
        }
        schema = {"type": "object", "properties": properties, "required": list(self.required)}
        return ToolDefinition(self.name, self.description, schema)


def on_host(action: type[Action]) -> Handler:
    """Make the handler of a tool that needs the store. It passes the call to the run's host as an action."""

    async def handler(box: "Toolbox", given: dict[str, Any]) -> str:
        return await box.run.host.act(msgspec.convert(given, action))

    return handler


class Toolbox:
    def __init__(self, state: TurnState, tools: Sequence[Tool]) -> None:
        self.run = state.run
        self._usable = [tool for tool in tools if tool.is_set_up(self.run.settings)]
        self.definitions = [tool.definition for tool in self._usable if tool.described]
        self.state = state
        self._tools = {tool.name: tool for tool in tools}
        self._commands = Commands(state)
        self.trust = Trust(state)
        self.overwrites = Overwrites(state)
        self._bounds: Bounds | None = None

    async def call(self, call: ToolCall) -> Message:
        """Run a tool call.

        Every failure becomes a result that the model can act on, and only cancellation is raised.
        """
        tally, name, failed = self.state.tools, one_line(printable(call.name), 60), True
        try:
            carryover = self.state.carryover
            text, failed = await self._dispatch(call), False
            if self.state.carryover is carryover:  # a note is not the job's work, and must not hide that none was done
                tally.succeeded()
        except Refused as error:
            text = str(error)
            tally.refused(name, printable(error.cause), error.lift, error.lack)
        except CommandFailed as error:
            text = error.output
            count = tally.refused if isinstance(error, CommandRefused) else tally.failed
            count(name, printable(error.cause), error.remedy)
        except UserError as error:
            text = str(error)
            tally.failed(name, printable(error.cause))
        except Exception as error:
            text = f"The {call.name} tool failed: {type(error).__name__}: {error}"
            tally.failed(name, printable(text))
            self.state.note(one_line(printable(text), 600))
        # A file's name may not be valid UTF-8.
        text = well_formed(cut_middle(text, MAX_RESULT_CHARS - 100))
        return Message("tool", text, tool_call_id=call.id, is_error=failed)

    async def _dispatch(self, call: ToolCall) -> str:
        tool = self._tools.get(call.name)
        if not tool:
            names = ", ".join(each.name for each in self._usable) or "none"
            cause, remedy = f"This run has no tool named {one_line(call.name, 60)!r}.", f"It has: {names}."
            if call.name in TOOLS:
                raise Refused(cause, remedy, lift=self._how_to_offer(call.name))
            server = server_of(call.name)
            if server in self.run.settings.config.mcp.servers:
                if server and server not in self.run.spec.rights.mcp:
                    raise Refused(cause, remedy, lift=self.run.settings.how_to_grant(self.run.spec, "mcp", server))
                raise Refused(cause, remedy, lift=f"See the job's --tools, and: openclaw mcp test {server}")
            raise UserError(cause, remedy)  # a made-up name is the model's own slip
        if tool.schema:
            return await self._use(tool, _decoded(call.arguments, "Follow the tool's schema."))
        given, left_out = _arguments(tool, call.arguments)
        answer = await self._use(tool, given)
        if left_out:
            return f"{answer}\n[Left out, since {tool.name} does not take it: {one_line(', '.join(left_out), 200)}.]"
        return answer

    async def _use(self, tool: Tool, given: dict[str, Any]) -> str:
        held: list[str] = []
        try:
            async with self.trust.using(tool.name, given) as held:
                answer = await tool.handler(self, given)
        except CommandFailed as error:
            error.output = "\n".join([error.output, *held])
            raise
        finally:
            self.overwrites.report(undone=bool(held))
            await self.overwrites.after_command()
        return "\n".join([answer, *held])

    def _how_to_offer(self, name: str) -> str:
        spec, named = self.run.spec, self.state.turn.tools_allow
        if spec.only_answers:
            return f"A job with sources has no tools unless it asks. To allow it, name {name} in its --tools."
        if named is not None and {name, "*"}.isdisjoint(named):
            return f"To allow it, add {name} to the job's --tools."
        if name in ("write", "edit"):
            return self.run.settings.how_to_grant(spec, "sandbox", "workspace-write")
        if name in ("web_fetch", "web_search") and not spec.rights.web:
            return self.run.settings.how_to_grant(spec, "allow_web")
        if spec.place.queue:
            return "A worker has no such tool: clear the job's --queue."
        if name == "sessions_history" and spec.audience.group:
            return "A group chat never has it: ask in a direct chat."
        return f"To allow it, name {name} in the job's --tools, with the others that it needs."

    async def exec(self, command: str) -> str:
        if re.search(_MASK_AS_VALUE, command) and re.search(_WRITES, command):
            raise UserError(
                f"{MASK} stands for a secret, and this command would write it in the secret's place. It was not run.",
                "Use write or edit, which keep the secret, or change only the other lines.",
            )
        # A job could run its script before a change was undone, so a command cannot even make one.
        bounds = copy.copy(await self._find_bounds())
        bounds.frozen = bounds.frozen | dict.fromkeys(await self.trust.scripts(), "file")
        await self.overwrites.before_command(bounds, command)
        return await self._commands.run(bounds, command)

    async def in_thread(self, work: Callable[Concatenate[Bounds, P], str], *args: P.args, **kwargs: P.kwargs) -> str:
        return await asyncio.to_thread(work, await self._find_bounds(), *args, **kwargs)

    async def _find_bounds(self) -> Bounds:
        """The run's bounds. They are worked out once, before the model has touched anything."""
        if not self._bounds:
            self._bounds = await asyncio.to_thread(self.run.bounds)
        return self._bounds


def _decoded(written: str, usage: str) -> dict[str, Any]:
    if len(written) > MAX_ARGUMENT_CHARS:
        raise UserError(f"The arguments are over the limit of {MAX_ARGUMENT_CHARS:,} characters.", "Send less at once.")
    try:
        return msgspec.json.decode(written.strip() or "{}", type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise UserError(f"The arguments are not a JSON object: {error}.", usage) from None


def _typed(key: str, value: object, kind: str, usage: str) -> object:
    """An argument as its type. Models write a chat id as a number, and a list of one as its text."""
    if kind == "integer" and type(value) is not int:
        raise UserError(f"{key} must be a whole number.", usage)
    if kind == "boolean" and type(value) is not bool:
        raise UserError(f"{key} must be true or false.", usage)
    if kind == "array":
        value = [value] if isinstance(value, str) else value
        if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
            raise UserError(f"{key} must be a list of strings.", usage)
    if kind == "string" and type(value) not in (int, str):
        raise UserError(f"{key} must be a string.", usage)
    return str(value) if kind == "string" else value


def _arguments(tool: Tool, written: str) -> tuple[dict[str, Any], list[str]]:
    """The arguments, checked against the tool's listed and unlisted fields, and the names of those left out."""
    fields = tool.accepted.parameters["properties"]
    usage = f"{tool.name} takes a JSON object with: {', '.join({**tool.required, **tool.optional})}."
    given = {key: value for key, value in tool.adapt(_decoded(written, usage)).items() if value is not None}
    missing = [key for key in tool.required if key not in given]
    extra = [key for key in given if key not in fields]
    for key in extra:
        if missing or not tool.can_ignore(key):
            raise UserError(f"There is no argument {one_line(key, 60)!r}.", usage)
        del given[key]
    for key, value in given.items():
        given[key] = _typed(key, value, fields[key]["type"], usage)
        choices = fields[key].get("enum")
        if choices and value not in choices:
            cause = f"In this run {key} must be one of: {', '.join(choices)}."
            raise (
                Refused(cause, lift=f"Only you can {value} this, from a chat or a terminal.")
                if value in tool.withheld
                else UserError(cause)
            )
    if missing:
        raise UserError(f"Missing: {', '.join(missing)}.", usage)
    return given, extra
