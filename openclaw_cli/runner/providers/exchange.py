"""What every wire format takes and gives: a request, and a reply that grows as its stream arrives."""

import io
import os
import re
from typing import Any

import msgspec

from openclaw_cli.core.answers import without_thoughts
from openclaw_cli.core.jobs import Thinking
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, Reasoning, ToolCall, ToolDefinition
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.runner.providers.addresses import is_local
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.failures import CallError

REPLY_MAX_CHARS = 2_000_000
_MOST_TOKENS = 10**12
_PART_CHARS = 500  # what a part is charged for existing, so that endless empty ones meet the limit too
# Models that think unasked. A thinking model may loop if it always takes the likeliest token.
_THINKS = r"(?i)qwen3(?!.*(?:instruct|coder))|qwq|deepseek-r1|gpt-oss|magistral|glm-(?:4\.[5-9]|5)|-deep|think|reason"


class Request(msgspec.Struct, frozen=True):
    system: str
    messages: list[Message]
    tools: list[ToolDefinition]
    thinking: Thinking | None = None
    is_exact: bool = False  # the reply reads facts off its input, so chance can only spoil it


class Part(msgspec.Struct):
    """A tool call and its arguments, or a stretch of reasoning."""

    id: str = ""
    name: str = ""
    sealed: str | None = None
    calls_before: int = 0
    body: io.StringIO = msgspec.field(default_factory=io.StringIO)
    signature: io.StringIO = msgspec.field(default_factory=io.StringIO)


class Draft:
    """A reply as it grows, from the events of its stream."""

    def __init__(self) -> None:
        self.text = io.StringIO()
        self.calls: list[Part] = []
        self.thoughts: list[Part] = []
        self.open_parts: dict[int, Part] = {}  # by the stream's index
        self.finished_items: dict[int, Any] = {}  # likewise, for a format that repeats each part whole
        self._usage: Usage | None = None
        self.warnings: list[RunWarning] = []
        self.stop_reason: str | None = None
        self.closed = False  # the stream's closing marker came
        self.content_chars = 0  # grows only with real output, never with a keep-alive
        self._held_chars = 0

    @property
    def usage(self) -> Usage | None:
        return self._usage

    @usage.setter
    def usage(self, reported: Usage) -> None:
        """Keep the reported usage, unless a count cannot be true: that would undo a budget, or not fit the store."""
        if all(0 <= count <= _MOST_TOKENS for count in msgspec.structs.astuple(reported)):
            self._usage = reported

    def add(self, fragment: str | None, to: io.StringIO | None) -> None:
        """Count a fragment of output, and append it to `to` if that is given."""
        if fragment:
            self._count_against_limit(len(fragment))
            self.content_chars += 0 if fragment.isspace() else len(fragment)
            if to is not None:
                to.write(fragment)

    def add_arguments(self, arguments: Any, call: Part) -> None:
        """Append to a call's arguments. They should be JSON in a string, but some servers give the object."""
        self.add(arguments if isinstance(arguments, str | None) else seal(arguments), call.body)

    def think(self, fragment: str | None, sealed: str | None = None) -> None:
        """Append to the stretch of reasoning that has this sealed state, or begin one."""
        if fragment:
            thought = next((each for each in self.thoughts if each.sealed == sealed), None)
            self.add(fragment, (thought or self.open(self.thoughts, Part(sealed=sealed))).body)

    def open(self, parts: list[Part], part: Part) -> Part:
        """Begin a tool call or a stretch of reasoning, as the last of `parts`."""
        self._count_against_limit(_PART_CHARS + len(part.id) + len(part.name) + len(part.sealed or ""))
        self.content_chars += len(part.name) + len(part.sealed or "")
        part.calls_before = len(self.calls)
        parts.append(part)
        return part

    def _count_against_limit(self, chars: int) -> None:
        self._held_chars += chars
        if self._held_chars > REPLY_MAX_CHARS:
            raise CallError("server_error", f"The reply passed the limit of {REPLY_MAX_CHARS:,} characters")

    def message(self, model: str) -> Message:
        calls: dict[str, ToolCall] = {}
        for part in self.calls:
            # Some servers give no id, or the same one to every call.
            call_id = part.id if part.id and part.id not in calls else f"call_{os.urandom(8).hex()}"
            calls[call_id] = ToolCall(call_id, part.name or "unnamed", part.body.getvalue().strip() or "{}")
        thoughts = (
            Reasoning(each.body.getvalue(), each.signature.getvalue() or None, each.sealed, each.calls_before)
            for each in self.thoughts
        )
        text = without_thoughts(self.text.getvalue())
        return Message("assistant", text, tuple(calls.values()), reasoning=tuple(thoughts), model=model)


def is_greedy(model: Model, request: Request) -> bool:
    """Whether to ask a local server for the likeliest reply. One that is drawn by lot may deny an alarm."""
    thinks = request.thinking != "off" if request.thinking else re.search(_THINKS, model.id)
    return request.is_exact and not thinks and is_local(model.base_url) and model.is_free


def own_reasoning(model: Model, message: Message) -> tuple[Reasoning, ...]:
    """A message's reasoning if this model made it, else none. Every wire format reads it through here."""
    return message.reasoning if message.model == model.name else ()


def seal(state: Any) -> str:
    """Encode a provider's state as text, to be stored with the reasoning and sent back."""
    return msgspec.json.encode(state).decode()


def unsealed(reasoning: Reasoning) -> dict[str, Any]:
    """Decode the state that is stored with reasoning.

    The provider's `api` may have changed since, so each format takes only the shapes that it knows.
    """
    return _json_object(reasoning.sealed or "") or {}


def arguments_text(call: ToolCall) -> str:
    return call.arguments if arguments_of(call) else "{}"


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """Decode a call's arguments, or return None if the model wrote no JSON object.

    Servers refuse a history that holds such arguments.
    """
    return _json_object(call.arguments)


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return None
