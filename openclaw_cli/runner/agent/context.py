"""Pure rules for a transcript: keep it valid to resend, and small enough for a model."""

import hashlib
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import cut_middle
from openclaw_cli.core.transcript import Message, Reasoning, ToolCall
from openclaw_cli.runner.providers.exchange import Request

NO_RESULT = "The turn ended before this call returned. It may or may not have taken effect."
NO_REPLY_CAME = "(That turn ended before a reply.)"
BYTES_PER_TOKEN = 3  # low for English, and about right for code and Chinese
_STUB_CHARS = 400
_REPLY_TOKENS = 8192


def reply_tokens(window: int, max_tokens: int | None) -> int:
    """The part of a model's window that is kept free for its reply."""
    return min(max_tokens or _REPLY_TOKENS, window // 2)


def _text_tokens(*texts: str) -> int:
    return 8 + sum(len(text.encode()) for text in texts) // BYTES_PER_TOKEN


def tokens(message: Message) -> int:
    calls = (call.name + call.arguments for call in message.tool_calls)
    return _text_tokens(message.text, message.clock or "", *calls, *(each.text for each in message.reasoning))


def total_tokens(messages: Iterable[Message]) -> int:
    return sum(map(tokens, messages))


def request_tokens(request: Request) -> int:
    return _text_tokens(request.system, *(str(tool.as_json()) for tool in request.tools)) + total_tokens(
        request.messages
    )


def masked(message: Message) -> Message:
    calls = tuple(ToolCall(call.id, call.name, mask(call.arguments)) for call in message.tool_calls)
    # A signature holds only for the text as it was written.
    thoughts = (each if mask(each.text) == each.text else Reasoning(mask(each.text)) for each in message.reasoning)
    return replace(message, text=mask(message.text), tool_calls=calls, reasoning=tuple(thoughts))


def current_time(clock: str) -> str:
    return f"(Current time: {clock})"


def as_sent(request: Request, model: str) -> Request:
    """The request as this model is sent it, with each prompt followed by its time.

    Reasoning stays only for the model that wrote it, and only after the same prefix.

    A provider may bind it to all that came before, so a trim, a summary or a changed system prompt makes it invalid.
    """
    digest, messages = hashlib.sha256(msgspec.json.encode((request.system, request.tools))), []
    for stored in request.messages:
        is_valid = stored.model == model and stored.prefix == digest.hexdigest()[:16]
        text = f"{stored.text}\n\n{current_time(stored.clock)}" if stored.clock else stored.text
        reasoning = stored.reasoning if is_valid else ()
        messages.append(replace(stored, text=text, clock=None, reasoning=reasoning, after_outside_text=False))
        digest.update(msgspec.json.encode(messages[-1]))
    return replace(request, messages=messages)


def bound_to(request: Request, reply: Message) -> Message:
    """Mark a reply's reasoning with the request that it answered, for `as_sent`."""
    if not reply.reasoning:
        return reply
    digest = hashlib.sha256(msgspec.json.encode((request.system, request.tools)))
    for message in request.messages:
        digest.update(msgspec.json.encode(message))
    return replace(reply, prefix=digest.hexdigest()[:16])


def unanswered(call: ToolCall) -> Message:
    return Message("tool", NO_RESULT, tool_call_id=call.id, is_error=True)


def without_repeats(messages: Iterable[Message]) -> list[Message]:
    """Keep only the last of identical prompts in a row.

    A run that reaches no model is tried many times, and its unanswered prompts must not crowd out the session.
    """
    kept: list[Message] = []
    for message in messages:
        if message.role == "user" and kept and (kept[-1].role, kept[-1].text) == ("user", message.text):
            kept.pop()
        kept.append(message)
    return kept


def repaired(messages: Iterable[Message]) -> list[Message]:
    """Give every call a result and every turn a reply, so that a new turn does not take up a failed one."""
    whole: list[Message] = []
    waiting: dict[str | None, ToolCall] = {}
    for message in (*messages, Message("user")):
        if message.role == "tool":
            if waiting.pop(message.tool_call_id, None):
                whole.append(message)
            continue
        whole += map(unanswered, waiting.values())
        if message.role == "user" and whole and whole[-1].role != "assistant":
            whole.append(Message("assistant", NO_REPLY_CAME))
        waiting = {call.id: call for call in message.tool_calls}
        whole.append(message)
    return whole[:-1]


def _shortened(message: Message, chars: int) -> Message:
    text = cut_middle(message.text, chars) if len(message.text) > chars + 100 else message.text
    calls = (call if len(call.arguments) <= chars else replace(call, arguments="{}") for call in message.tool_calls)
    return replace(message, text=text, tool_calls=tuple(calls))


def fitted(history: list[Message], turn: list[Message], room: int) -> tuple[list[Message], list[Message]]:
    """Trim a session to `room` tokens: old tool output first, then the oldest turns, then this turn's tool output.

    This turn keeps its prompt and every call, or the model would repeat what it has done.
    """
    size = total_tokens(history) + total_tokens(turn)
    if size <= room:
        return history, turn
    goal = room // 2  # with slack, since each trim costs a summary and the prompt cache
    history, turn = list(history), list(turn)
    for index, message in enumerate(history):
        if size > goal:
            history[index] = _shortened(message, _STUB_CHARS if message.role == "tool" else max(room, _STUB_CHARS))
            size -= tokens(message) - tokens(history[index])
    first = 0
    while first < len(history) and (size > goal or (first and history[first].role != "user")):
        size -= tokens(history[first])
        first += 1
    for index, message in enumerate(turn):
        if size > room and message.role == "tool":
            # A character is at least a byte, so this cuts the excess and no more than is sure to be enough.
            turn[index] = _shortened(
                message, max(_STUB_CHARS, len(message.text) - (size - room) * BYTES_PER_TOKEN - 200)
            )
            size -= tokens(message) - tokens(turn[index])
    return history[first:], turn
