"""OpenAI's Responses API, stateless: the server stores nothing, and each request carries the whole conversation."""

import io
import re
from typing import Any

import msgspec

from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, Reasoning
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Draft, Part, Request, arguments_text, own_reasoning, seal, unsealed
from openclaw_cli.runner.providers.failures import stream_failure
from openclaw_cli.runner.providers.openai_wire import OPENAI_REASONER, TokenDetails, cache_key, effort

_LEAST_REPLY_TOKENS = 16  # the API refuses a lower limit


def url(model: Model) -> str:
    return f"{model.base_url}/responses"


def body(model: Model, request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "model": model.id,
        "instructions": request.system,
        "input": [item for message in request.messages for item in _items(model, message)],
        "stream": True,
        "store": False,
        "prompt_cache_key": cache_key(request),
    }
    if request.tools:
        # Strict mode, which is the default here, would make the model fill in every optional argument.
        fields["tools"] = [{"type": "function", **tool.as_json(), "strict": False} for tool in request.tools]
    if model.max_tokens:
        fields["max_output_tokens"] = max(model.max_tokens, _LEAST_REPLY_TOKENS)
    if not re.match(r"gpt-[34]", model.id):  # these do not reason, and refuse the question
        fields["include"] = ["reasoning.encrypted_content"]
    level = effort(model, request.thinking)
    reasoning = {"effort": level} if level else {}
    if request.thinking != "off" and (request.thinking or re.match(OPENAI_REASONER, model.id)):
        reasoning["summary"] = "auto"  # hidden reasoning would look like a stall
    return fields | ({"reasoning": reasoning} if reasoning else {})


def _items(model: Model, message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text}]
    own = own_reasoning(model, message)
    items = _reasoning_items(own, 0)
    if message.text or message.role == "user":
        phase = next((state for state in map(unsealed, own) if "phase" in state), {})
        items.append({"type": "message", "role": message.role, "content": message.text, **phase})
    for count, call in enumerate(message.tool_calls, 1):
        # With an item's id, the server would look for the item in its store.
        items.append(
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_text(call)}
        )
        items += _reasoning_items(own, count)
    while items and items[-1]["type"] == "reasoning":  # it is refused without the item that it led to
        items.pop()
    return items


def _reasoning_items(own: tuple[Reasoning, ...], calls_before: int) -> list[dict[str, Any]]:
    items = []
    for each in own:
        if each.calls_before != calls_before:
            continue
        item = unsealed(each)
        if item.get("type") != "reasoning":
            continue
        if "encrypted_content" in item:
            items.append(item | {"summary": [{"type": "summary_text", "text": each.text}] if each.text else []})
        else:
            items.append(item | {"summary": [], "content": [{"type": "reasoning_text", "text": each.text}]})
    return items


class _Text(msgspec.Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(msgspec.Struct):
    type: str = ""
    id: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    phase: str | None = None
    content: list[_Text] | None = None
    summary: list[_Text] | None = None
    encrypted_content: str | None = None


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: TokenDetails | None = None


class _Incomplete(msgspec.Struct):
    reason: str | None = None


class _Response(msgspec.Struct):
    status: str | None = None
    output: list[_Item] | None = None
    usage: _Usage | None = None
    incomplete_details: _Incomplete | None = None
    error: Any = None


class _Event(msgspec.Struct):
    type: str = ""
    output_index: int = 0
    delta: Any = None
    item: _Item | None = None
    response: _Response | None = None
    error: Any = None


def read(draft: Draft, data: str) -> None:
    """Take one event of the stream.

    Deltas are signs of life. The reply is made of finished items, as only those are sure to be whole.
    """
    if data.strip() == "[DONE]":
        return
    event = msgspec.json.decode(data, type=_Event)
    if event.error or event.type == "error":
        raise stream_failure(event.error or msgspec.json.decode(data))
    if isinstance(event.delta, str):
        is_text = event.type in ("response.output_text.delta", "response.refusal.delta")
        draft.add(event.delta, draft.text if is_text else None)
    elif event.type == "response.output_item.done" and event.item:
        draft.finished_items[event.output_index] = event.item
        draft.open([], Part(name=event.item.type))
    elif event.response and event.type in ("response.completed", "response.incomplete", "response.failed"):
        _finish(draft, event.response, failed=event.type == "response.failed")


def read_whole(draft: Draft, data: str) -> None:
    response = msgspec.json.decode(data, type=_Response)
    if response.output is not None:
        _finish(draft, response, failed=response.status == "failed")


def _finish(draft: Draft, response: _Response, failed: bool) -> None:
    """Build the reply from the response's finished items, and close the draft."""
    if response.usage:
        draft.usage = _usage(response.usage)
    if failed or response.error:
        raise stream_failure(response.error or "the response failed")
    items: list[_Item] = response.output or list(draft.finished_items.values())
    for item in items:
        if item.type == "function_call":
            part = draft.open(draft.calls, Part(item.call_id or "", item.name or ""))
            draft.add_arguments(item.arguments, part)
        elif item.type == "reasoning":
            _take_reasoning(draft, item)
    _take_answer(draft, [item for item in items if item.type == "message"])
    draft.stop_reason = _stop_reason(response)
    draft.closed = True


def _usage(usage: _Usage) -> Usage:
    cache = usage.input_tokens_details or TokenDetails()
    counts = (usage.input_tokens, usage.output_tokens, cache.cached_tokens, cache.cache_write_tokens)
    return Usage(*(count or 0 for count in counts))


def _stop_reason(response: _Response) -> str | None:
    reason = response.incomplete_details.reason if response.incomplete_details else None
    return "length" if reason == "max_output_tokens" else reason or response.status


def _take_answer(draft: Draft, messages: list[_Item]) -> None:
    """Replace the streamed text with the final answer. What the model said on the way is no part of it."""
    messages = [item for item in messages if item.phase == "final_answer"] or messages
    if text := "\n\n".join(filter(None, (_joined(item.content, "") for item in messages))):
        draft.text = io.StringIO()
        draft.add(text, draft.text)
    if messages and messages[-1].phase:
        draft.open(draft.thoughts, Part(sealed=seal({"phase": messages[-1].phase})))


def _take_reasoning(draft: Draft, item: _Item) -> None:
    """Keep a reasoning item that can be sent back.

    OpenAI gives it encrypted, and servers of open models give it as text. A bare summary is useless.
    """
    state = {"type": "reasoning", "id": item.id}
    if item.encrypted_content:
        part = draft.open(draft.thoughts, Part(sealed=seal(state | {"encrypted_content": item.encrypted_content})))
        draft.add(_joined(item.summary, "\n\n"), part.body)
    elif item.content:
        draft.add(_joined(item.content, ""), draft.open(draft.thoughts, Part(sealed=seal(state))).body)


def _joined(pieces: list[_Text] | None, between: str) -> str:
    return between.join(piece.text or piece.refusal or "" for piece in pieces or ())
