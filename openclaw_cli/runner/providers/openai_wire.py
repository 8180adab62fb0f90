"""OpenAI's chat completions, as OpenAI and the many compatible servers speak it."""

import hashlib
import re
from typing import Any

import msgspec

from openclaw_cli.core.jobs import Thinking
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, Reasoning
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import (
    Draft,
    Part,
    Request,
    arguments_text,
    is_greedy,
    own_reasoning,
    seal,
    unsealed,
)
from openclaw_cli.runner.providers.failures import stream_failure

OPENAI_REASONER = r"o\d|gpt-([5-9]|\d\d)(?!.*turbo)"
# Google documents this value for a call that Gemini did not make, or whose signature is gone.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_PLAIN_REASONING = seal({"field": "reasoning"})
# These always think, at one of three efforts, and take no switch for it.
_THREE_EFFORTS = r"kimi-k3|glm-5\.[3-9]"
_MISTRALS = r"m[a-z]*[sx]tral|codestral|devstral"


def url(model: Model) -> str:
    return f"{model.base_url}/chat/completions"


def body(model: Model, request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "model": model.id,
        "messages": [{"role": "system", "content": request.system}, *(_message(model, m) for m in request.messages)],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if model.service == "mistral":
        del fields["stream_options"]  # it reports the usage unasked, and refuses keys that it does not know
    if request.tools:
        fields["tools"] = [{"type": "function", "function": tool.as_json()} for tool in request.tools]
    if model.max_tokens:
        # OpenAI's reasoning models refuse the older name, and Ollama knows no other.
        is_openai = model.service == "openai" or re.match(OPENAI_REASONER, model.id)
        fields["max_completion_tokens" if is_openai else "max_tokens"] = model.max_tokens
    if is_greedy(model, request):
        fields["temperature"] = 0
    if model.service == "openai":
        fields["prompt_cache_key"] = cache_key(request)
    if model.service == "openrouter" and "anthropic/" in model.id:
        fields["cache_control"] = {"type": "ephemeral"}  # the other makers cache unasked
    return fields | (_thinking(model, request.thinking) if request.thinking else {})


def cache_key(request: Request) -> str:
    """A key that requests with the same beginning share.

    It steers them to the machine that has that beginning cached.
    """
    beginning = seal([request.system[:1024], [tool.name for tool in request.tools]])
    return hashlib.sha256(beginning.encode()).hexdigest()[:32]


def effort(model: Model, level: Thinking | None) -> str | None:
    """The nearest effort that the model is known to take. None leaves the choice to the model."""
    if level is None or level == "adaptive":
        return None
    nearest = {"off": "none"}
    if model.service == "openrouter":
        pass  # it finds the nearest itself
    elif model.service == "deepseek":
        nearest |= {"minimal": "low", "xhigh": "high"}
    elif model.service in ("moonshot", "zhipu", "zai"):
        nearest |= {"off": "low", "minimal": "low", "medium": "high", "xhigh": "high"}
    elif model.service == "mistral" and "glm" not in model.id:
        return "none" if level in ("off", "minimal") else "high"
    elif "gemini" in model.id:
        nearest |= {"xhigh": "high", "max": "high"}
    elif model.service in ("volcengine", "ark", "ollama", "groq"):
        nearest |= {"minimal": "low", "xhigh": "high", "max": "high"}
    elif re.match(OPENAI_REASONER, model.id) and not re.match(r"gpt-5(-|$)", model.id):
        nearest |= {"minimal": "low"}  # only the first GPT-5 models have it
    return nearest.get(level, level)


def _thinking(model: Model, level: Thinking) -> dict[str, Any]:
    chosen = effort(model, level)
    fields: dict[str, Any] = {"reasoning_effort": chosen} if chosen else {}
    switch = {"thinking": {"type": "disabled" if level == "off" else "enabled"}}
    if model.service == "openrouter":
        return {"reasoning": {"effort": chosen} if chosen else {"enabled": True}}
    if model.service in ("deepseek", "volcengine", "ark"):
        return switch if level == "off" else switch | fields
    if model.service in ("moonshot", "zhipu", "zai"):
        return _kimi_or_glm_thinking(model, level, switch, fields)
    if model.service in ("dashscope", "qwen"):
        return {"enable_thinking": level != "off"}
    return fields


def _kimi_or_glm_thinking(
    model: Model, level: Thinking, switch: dict[str, Any], fields: dict[str, Any]
) -> dict[str, Any]:
    if re.match(_THREE_EFFORTS, model.id):
        return fields
    if model.id.startswith("glm-5.2") and level not in ("off", "adaptive"):
        return switch | {"reasoning_effort": "max" if level == "max" else "high"}
    return switch


def _call_id(model: Model, call_id: str | None) -> str | None:
    """A call's id as this model takes it. Mistral's models refuse any but nine letters and digits."""
    is_mistral = model.service == "mistral" or re.search(_MISTRALS, model.id.lower())
    if is_mistral and call_id and not re.fullmatch(r"[A-Za-z0-9]{9}", call_id):
        return hashlib.sha256(call_id.encode()).hexdigest()[:9]
    return call_id


def _message(model: Model, message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        fields["tool_call_id"] = _call_id(model, message.tool_call_id)
    if message.tool_calls:
        fields["tool_calls"] = _tool_calls(model, message)
    own = own_reasoning(model, message)
    fields |= _sealed_reasoning(model, own)
    if thought := "".join(each.text for each in own if not each.sealed):
        fields["reasoning_content"] = thought
    elif message.role == "assistant" and model.service == "deepseek":
        fields["reasoning_content"] = ""  # DeepSeek demands the key even on another model's messages
    elif message.tool_calls and model.service == "moonshot":
        fields["reasoning_content"] = " "  # Moonshot demands some with every call, and takes an empty text for none
    return fields


def _tool_calls(model: Model, message: Message) -> list[dict[str, Any]]:
    """A message's tool calls, each with the thought signature that Gemini wants back."""
    states = ((each.calls_before, unsealed(each)) for each in own_reasoning(model, message))
    extras = {index: state for index, state in states if "extra_content" in state}
    if not extras and "gemini" in model.id and model.service != "openrouter":
        extras = {0: {"extra_content": _UNSIGNED}}
    return [
        {"id": _call_id(model, call.id), "type": "function"}
        | {"function": {"name": call.name, "arguments": arguments_text(call)}}
        | extras.get(index, {})
        for index, call in enumerate(message.tool_calls)
    ]


def _sealed_reasoning(model: Model, own: tuple[Reasoning, ...]) -> dict[str, Any]:
    """The fields that hand back reasoning which came as `reasoning_details` or as `reasoning`."""
    states = ((each, unsealed(each)) for each in own)
    if details := [_detail(each, state) for each, state in states if str(state.get("type")).startswith("reasoning.")]:
        return {"reasoning_details": details}
    plain = [each.text for each in own if each.sealed == _PLAIN_REASONING]
    return {"reasoning": plain[0]} if plain and model.service == "openrouter" else {}


def _detail(reasoning: Reasoning, state: dict[str, Any]) -> dict[str, Any]:
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(state["type"])
    signature = {"signature": reasoning.signature} if reasoning.signature else {}
    return state | ({key: reasoning.text} if key else {}) | signature


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None  # Gemini's thought signature


class _Piece(msgspec.Struct):
    text: str = ""
    thinking: Any = None


class _Delta(msgspec.Struct):
    content: str | list[_Piece] | None = None  # Mistral's reasoning models send a list
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None  # Ollama and OpenRouter
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None


class TokenDetails(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: TokenDetails | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek
    cached_tokens: int | None = None  # Moonshot


class _Choice(msgspec.Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # in a reply that is not streamed
    finish_reason: str | None = None
    usage: _Usage | None = None  # Moonshot
    error: Any = None


class _Chunk(msgspec.Struct):
    object: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def read(draft: Draft, data: str) -> None:
    if data.strip() == "[DONE]":
        draft.closed = True
        return
    chunk = msgspec.json.decode(data, type=_Chunk)
    if chunk.object == "error":
        raise stream_failure(msgspec.json.decode(data))
    choice = chunk.choices[0] if chunk.choices else _Choice()
    if usage := chunk.usage or choice.usage:
        draft.usage = _usage(usage)
    if chunk.error or choice.error or choice.finish_reason in ("error", "insufficient_system_resource"):
        raise stream_failure(chunk.error or choice.error or f"the stream ended with {choice.finish_reason}")
    draft.stop_reason = choice.finish_reason or draft.stop_reason
    if delta := choice.delta or choice.message:
        _read_delta(draft, delta)


def _read_delta(draft: Draft, delta: _Delta) -> None:
    pieces = delta.content if isinstance(delta.content, list) else [_Piece(delta.content or delta.refusal or "")]
    for piece in pieces:
        draft.add(piece.text, draft.text)
        draft.add(str(piece.thinking or ""), None)
    draft.think(delta.reasoning_content)
    if not (delta.reasoning_content or delta.reasoning_details):  # otherwise it repeats them
        draft.think(delta.reasoning, _PLAIN_REASONING)
    for detail in delta.reasoning_details or ():
        _read_detail(draft, detail)
    for call in delta.tool_calls or ():
        _read_call(draft, call)


def read_whole(draft: Draft, data: str) -> None:
    read(draft, data)
    draft.closed = bool(msgspec.json.decode(data, type=_Chunk).choices)


def _usage(usage: _Usage) -> Usage:
    given, details = usage.prompt_tokens or 0, usage.prompt_tokens_details or TokenDetails()
    cached = details.cached_tokens or usage.prompt_cache_hit_tokens or usage.cached_tokens or 0
    stored = details.cache_write_tokens or 0
    # Gemini and xAI count reasoning, which is paid for as output, only in the total.
    written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - given)
    if cached > given:  # a proxy that passes on Anthropic's count, which leaves the cache out
        given, written = given + cached + stored, usage.completion_tokens or 0
    return Usage(given, written, cached, min(stored, given - cached))


def _read_detail(draft: Draft, detail: dict[str, Any]) -> None:
    """Add a piece of OpenRouter's reasoning to its block.

    A block comes in pieces, with its signature last, and must be sent back whole.
    """
    words, signature = detail.pop("text", None) or detail.pop("summary", None), detail.pop("signature", None)
    last = draft.thoughts[-1] if draft.thoughts else None
    begun = msgspec.json.decode(last.sealed) if last and last.sealed and not last.signature.tell() else {}
    if not last or "data" in detail or any(begun.get(key) != detail.get(key) for key in ("type", "index")):
        last = draft.open(draft.thoughts, Part(sealed=seal(detail)))
    draft.add(str(words or ""), last.body)
    draft.add(str(signature or ""), last.signature)


def _read_call(draft: Draft, call: _Call) -> None:
    function = call.function or _Function()
    part = draft.open_parts.get(call.index or 0)
    # Some servers number every call 0 or not at all, so a name with a new id, or with neither, also starts one.
    has_new_id = call.id and part and part.id not in ("", call.id)
    is_unmarked = not call.id and call.index is None
    if part is None or (function.name and (has_new_id or is_unmarked)):
        part = draft.open_parts[call.index or 0] = draft.open(draft.calls, Part(call.id or "", function.name or ""))
    if call.id and not part.id:
        draft.add(call.id, None)
        part.id = call.id
    if function.name and not part.name:
        draft.add(function.name, None)
        part.name = function.name
    draft.add_arguments(function.arguments, part)
    if call.extra_content:
        state = draft.open(draft.thoughts, Part(sealed=seal({"extra_content": call.extra_content})))
        state.calls_before = part.calls_before
