"""A conversation in no provider's format, so that any model in the chain can continue it."""

from typing import Any, Literal

from openclaw_cli.core.record import Record


class ToolDefinition(Record, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be invalid


class Reasoning(Record, frozen=True):
    """What a model thought before it answered. Its provider may demand it back; no other model is shown it.

    All of a provider's opaque state is kept in these, so a message without them is safe to send after any change.
    Words that can be read are in `text` and never in `sealed`, so that secrets in them can be masked.
    """

    text: str = ""
    signature: str | None = None
    sealed: str | None = None  # encrypted reasoning, or a JSON object of the wire format's own state
    calls_before: int = 0  # its place among the message's tool calls, which providers check


class Message(Record, frozen=True):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False
    reasoning: tuple[Reasoning, ...] = ()
    model: str | None = None  # provider/name of the model that wrote it
    clock: str | None = None  # on a turn's prompt: the time, which the model is shown after it
    prefix: str | None = None  # with reasoning: a digest of the request that it answered
    after_outside_text: bool = False  # it holds words that are not the owner's, or a model wrote it after such words


class Recap(Record, frozen=True):
    """Notes on a session's first exchanges, which a patrol reads in their place."""

    notes: str
    covers: int  # how many exchanges
    digest: str  # of those, since a session may be rewritten
