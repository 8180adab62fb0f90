"""Anthropic's Messages API."""

import re
from typing import Any

import msgspec

from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, Reasoning
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Draft, Part, Request, arguments_of, own_reasoning, unsealed
from openclaw_cli.runner.providers.failures import stream_failure

_REPLY_TOKENS = 8192  # the API demands a limit
# Thinking counts against that limit. With a budget, the two together stay within the 32,000 that Opus 4 allows.
_BUDGETS = {
    "minimal": 1024, "low": 2048, "medium": 8192, "adaptive": 8192, "high": 16_384, "xhigh": 23_000, "max": 23_800,
}  # fmt: skip
_ADAPTIVE_TOKENS = 64_000
# Claude up to 4.5, and other makers' models, take a budget of tokens. Later ones take an effort.
_TAKES_BUDGET = r"^(?!.*claude)|claude-3|claude-[a-z]+-4(-[015])?([-@]\d{8}.*)?$"
_THINKS_UNASKED = r"claude-[a-z]+-([5-9]|\d\d)\b"


def url(model: Model) -> str:
    return f"{model.base_url.removesuffix('/v1')}/v1/messages"


def headers(model: Model) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": model.api_key} if model.api_key else {})


def body(model: Model, request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "model": model.id,
        "max_tokens": model.max_tokens or _REPLY_TOKENS,
        "system": request.system,
        "messages": _messages(model, request.messages),
        "stream": True,
        "cache_control": {"type": "ephemeral"},
    }
    if request.tools:
        # Claude would hold an argument back until it is whole, and a long file would look like a stall.
        eager = {"eager_input_streaming": True} if model.service == "anthropic" or "claude" in model.id else {}
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters, **eager}
            for tool in request.tools
        ]
    return fields | _thinking(model, request)


def _thinking(model: Model, request: Request) -> dict[str, Any]:
    level = request.thinking or ("adaptive" if re.search(_THINKS_UNASKED, model.id) else None)
    if level is None:
        return {}
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    if re.search(_TAKES_BUDGET, model.id):
        if not _turn_opens_with_own_thinking(model, request.messages):
            return {}
        limit = model.max_tokens or _REPLY_TOKENS + _BUDGETS[level]
        budget = min(_BUDGETS[level], max(1024, limit * 3 // 4))
        return {"max_tokens": limit, "thinking": {"type": "enabled", "budget_tokens": budget}}
    # Hidden thinking would look like a stall.
    fields = {
        "max_tokens": model.max_tokens or _ADAPTIVE_TOKENS,
        "thinking": {"type": "adaptive", "display": "summarized"},
    }
    nearest = {"minimal": "low"} | ({"xhigh": "high"} if re.search(r"-4[-.]6", model.id) else {})
    return fields if level == "adaptive" else fields | {"output_config": {"effort": nearest.get(level, level)}}


def _turn_start(messages: list[Message]) -> int:
    return max((index for index, message in enumerate(messages) if message.role == "user"), default=0)


def _turn_opens_with_own_thinking(model: Model, messages: list[Message]) -> bool:
    """Whether this turn's first reply, if it has one, began with this model's thinking.

    The API refuses a thinking budget otherwise, as after a fallback or a trim.
    """
    steps = [message for message in messages[_turn_start(messages) :] if message.role == "assistant"]
    if any(step.model != model.name for step in steps):
        return False
    # Other makers' models may not sign their thinking, and do not demand it back.
    return not steps or "claude" not in model.id or bool(_thinking_blocks(steps[0].reasoning, 0))


def _messages(model: Model, messages: list[Message]) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = []
    # Other providers' ids may repeat across steps or hold characters that this API refuses.
    ids: dict[str | None, str] = {}
    used: set[str] = set()
    turn_start = _turn_start(messages)
    for index, message in enumerate(messages):
        # A block is bound to all that precedes it, and the instructions may have changed since an earlier turn.
        own = own_reasoning(model, message) if index > turn_start else ()
        blocks = _thinking_blocks(own, 0)
        if message.role == "tool":
            result = {"tool_use_id": ids[message.tool_call_id], "content": message.text, "is_error": message.is_error}
            blocks.append({"type": "tool_result", **result})
        elif message.text.strip():
            blocks.append({"type": "text", "text": message.text})
        for count, call in enumerate(message.tool_calls, 1):
            fits = call.id not in used and re.fullmatch(r"[A-Za-z0-9_-]+", call.id)
            ids[call.id] = call.id if fits else f"renamed_{len(used)}"
            used.add(ids[call.id])
            blocks.append(
                {"type": "tool_use", "id": ids[call.id], "name": call.name, "input": arguments_of(call) or {}}
            )
            blocks += _thinking_blocks(own, count)
        role = "assistant" if message.role == "assistant" else "user"
        if sent and sent[-1]["role"] == role:
            sent[-1]["content"] += blocks
        elif blocks:
            sent.append({"role": role, "content": blocks})
    return sent


def _thinking_blocks(own: tuple[Reasoning, ...], calls_before: int) -> list[dict[str, Any]]:
    return [
        {"type": "redacted_thinking", "data": each.sealed}
        if each.sealed
        else {"type": "thinking", "thinking": each.text, "signature": each.signature}
        for each in own
        if each.calls_before == calls_before and (each.sealed or each.signature) and not unsealed(each)
    ]


class _Block(msgspec.Struct):
    """A content block as it starts, or a delta of a block or of the message."""

    type: str = ""
    id: str = ""
    name: str = ""
    data: str | None = None
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    input: Any = None
    stop_reason: str | None = None


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _Start(msgspec.Struct):
    usage: _Usage | None = None


class _Event(msgspec.Struct):
    type: str = ""
    index: int = 0
    message: _Start | None = None
    content_block: _Block | None = None
    delta: _Block | None = None
    usage: _Usage | None = None
    error: Any = None


class _Whole(_Start):
    content: list[_Block] | None = None
    stop_reason: str | None = None


def read(draft: Draft, data: str) -> None:
    event = msgspec.json.decode(data, type=_Event)
    if event.error or event.type == "error":
        raise stream_failure(event.error or data)
    _take(draft, event)


def read_whole(draft: Draft, data: str) -> None:
    whole = msgspec.json.decode(data, type=_Whole)
    for index, block in enumerate(whole.content or ()):
        block.partial_json = msgspec.json.encode(block.input).decode() if block.input else None
        _take(draft, _Event(index=index, content_block=block))
    _take(draft, _Event(usage=whole.usage))
    draft.stop_reason, draft.closed = whole.stop_reason, whole.content is not None


def _take(draft: Draft, event: _Event) -> None:
    draft.closed = event.type == "message_stop"
    usage = event.message.usage if event.message else event.usage
    if usage:
        draft.usage = _updated_usage(draft.usage or Usage(), usage)
    if block := event.content_block or event.delta:
        _take_block(draft, event.index, block)


def _updated_usage(known: Usage, usage: _Usage) -> Usage:
    """Merge an event's counts into those known. They are running totals, and a later event may leave some out."""
    cached = usage.cache_read_input_tokens or known.cache_read_tokens
    stored = usage.cache_creation_input_tokens or known.cache_write_tokens
    fresh = usage.input_tokens or known.input_tokens - known.cache_read_tokens - known.cache_write_tokens
    return Usage(fresh + cached + stored, usage.output_tokens or known.output_tokens, cached, stored)


def _take_block(draft: Draft, index: int, block: _Block) -> None:
    if block.type == "tool_use":
        draft.open_parts[index] = draft.open(draft.calls, Part(block.id, block.name))
    elif block.type in ("thinking", "redacted_thinking"):
        draft.open_parts[index] = draft.open(draft.thoughts, Part(sealed=block.data))
    draft.stop_reason = block.stop_reason or draft.stop_reason
    draft.add(block.text, draft.text)
    if part := draft.open_parts.get(index):
        draft.add(block.partial_json or block.thinking, part.body)
        draft.add(block.signature, part.signature)
