"""Ollama's native API. Unlike its compatible ones, it lets a request choose the window and forbid cutting."""

from typing import Any

import msgspec

from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Draft, Part, Request, arguments_of, is_greedy, own_reasoning
from openclaw_cli.runner.providers.failures import CallError, stream_failure

_LEAST_WINDOW = 8192
_REPLY_TOKENS = 4096
_THINK: dict[str, bool | str] = {"off": False, "adaptive": True, "minimal": "low", "xhigh": "high"}

# Ollama loads a model again whenever num_ctx changes, and takes memory for all of it. So a window is a power of two,
# and the largest that a model has needed in this process is kept.
_windows: dict[tuple[str, str], int] = {}


def url(model: Model) -> str:
    return f"{model.base_url.removesuffix('/v1').removesuffix('/api')}/api/chat"


def body(model: Model, request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = _prompt(model, request) | {"model": model.id, "stream": True, "truncate": False}
    fields["options"] = {"num_ctx": _grow_window(model, request, bytes_per_token=3)}
    if model.max_tokens:
        fields["options"]["num_predict"] = model.max_tokens
    if is_greedy(model, request):
        # With no penalty a small model may loop. The usual 64 tokens reach into the prompt, and so steer it away from
        # the words that it has to copy.
        fields["options"] |= {"temperature": 0, "repeat_penalty": 1.1, "repeat_last_n": 8}
    if request.thinking:
        fields["think"] = _THINK.get(request.thinking, request.thinking)
    return fields


def adjust_window(model: Model, request: Request, failure: CallError) -> bool:
    """Widen the window after an overflow, and return whether it grew.

    Digits and hashes take up to a token a byte, so the first estimate may have been too low.
    """
    if failure.outcome == "server_error":
        _windows.pop((url(model), model.id), None)  # the machine may lack the memory for it
    if failure.outcome != "context_overflow":
        return False
    return _grow_window(model, request, bytes_per_token=3) < _grow_window(model, request, bytes_per_token=1)


def _grow_window(model: Model, request: Request, bytes_per_token: int) -> int:
    prompt = len(msgspec.json.encode(_prompt(model, request))) // bytes_per_token
    needed = prompt + min(model.max_tokens or _REPLY_TOKENS, model.context_window // 4)
    key = (url(model), model.id)
    _windows[key] = min(max(1 << needed.bit_length(), _LEAST_WINDOW, _windows.get(key, 0)), model.context_window)
    return _windows[key]


def _prompt(model: Model, request: Request) -> dict[str, Any]:
    messages: list[dict[str, Any]] = [{"role": "system", "content": request.system}]
    names: dict[str | None, str] = {}
    for message in request.messages:
        names |= {call.id: call.name for call in message.tool_calls}
        messages.append(_message(model, message, names))
    tools = [{"type": "function", "function": tool.as_json()} for tool in request.tools]
    return {"messages": messages} | ({"tools": tools} if tools else {})


def _message(model: Model, message: Message, names: dict[str | None, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        fields["tool_name"] = names.get(message.tool_call_id, "")
    if message.tool_calls:
        fields["tool_calls"] = [
            {"function": {"name": call.name, "arguments": arguments_of(call) or {}}} for call in message.tool_calls
        ]
    if thought := "".join(each.text for each in own_reasoning(model, message)):
        fields["thinking"] = thought
    return fields


class _Function(msgspec.Struct):
    name: str = ""
    arguments: Any = None


class _Call(msgspec.Struct):
    function: _Function
    id: str = ""


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Chunk(msgspec.Struct):
    message: _Message | None = None
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: int = 0
    prompt_eval_cached_count: int = 0
    eval_count: int = 0
    error: Any = None


def read(draft: Draft, data: str) -> None:
    chunk = msgspec.json.decode(data, type=_Chunk)
    if chunk.error:
        raise stream_failure(chunk.error)
    if message := chunk.message:
        draft.think(message.thinking)
        draft.add(message.content, draft.text)
        for call in message.tool_calls or ():
            part = draft.open(draft.calls, Part(call.id, call.function.name))
            draft.add(msgspec.json.encode(call.function.arguments or {}).decode(), part.body)
    if chunk.done:
        draft.closed, draft.stop_reason = True, chunk.done_reason
        if chunk.prompt_eval_count or chunk.eval_count:
            draft.usage = Usage(chunk.prompt_eval_count, chunk.eval_count, chunk.prompt_eval_cached_count)


def read_whole(draft: Draft, data: str) -> None:
    """Read the lines of a stream that a proxy gave in one piece, under another content type."""
    for chunk in msgspec.json.Decoder(msgspec.Raw).decode_lines(data):
        read(draft, bytes(chunk).decode())
