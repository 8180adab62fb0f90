"""Stand-ins for the hosted services. Each checks a request against its maker's SDK, and refuses what its docs refuse.

Each calls the tool `read` twice, with reasoning before each call, and answers "Done." once it has the results.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter

from tests.support.models import delta, streams


@cache
def sdk(name):
    if name.startswith("openai"):
        from openai.types.chat import ChatCompletionChunk as Event
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Body
    elif name.startswith("responses"):
        from openai.types.responses import ResponseStreamEvent as Event
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Body
    else:
        from anthropic.types import RawMessageStreamEvent as Event
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as Body
    return TypeAdapter(Body if name.endswith("request") else Event)


def drained(value):
    """Pydantic checks an Iterable field only as it is read."""
    if isinstance(value, dict):
        return {key: drained(each) for key, each in value.items()}
    return [drained(each) for each in value] if isinstance(value, list | Iterator) else value


def assert_sdk_knows_all_of(maker, body):
    assert drained(sdk(f"{maker} request").validate_python(body)) == body  # an unknown key would be dropped


def refuse(request, message, param=None):
    request.reply(400, {"error": {"type": "invalid_request_error", "message": message, "param": param}})


def stream(request, maker, events):
    for event in events:
        sdk(f"{maker} event").validate_python(event)
    streams(*events)(request)


def output_message(text, phase=None):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": content,
        "phase": phase,
    }


def response(output, **fields):
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "output_tokens": 7,
        "output_tokens_details": {"reasoning_tokens": 2},
        "total_tokens": 107,
    }
    fixed = {"id": "r", "object": "response", "created_at": 1, "model": "m", "parallel_tool_calls": True}
    return {
        **fixed,
        "tool_choice": "auto",
        "tools": [],
        "status": "completed",
        "output": output,
        "usage": usage,
    } | fields


def openai_responses(request):
    body = request.json
    assert_sdk_knows_all_of("responses", body)
    reasoning, items = body.get("reasoning", {}), body["input"]
    if body["model"].startswith("gpt-4") and (reasoning or "include" in body):
        return refuse(request, "Not supported with this model.", "reasoning.effort" if reasoning else "include")
    if reasoning.get("effort") in (("minimal", "none") if body["model"] == "gpt-6" else ("minimal", "max")):
        return refuse(request, "Unsupported value.", "reasoning.effort")
    if body.get("max_output_tokens", 16) < 16:
        return refuse(request, "Below the minimum.", "max_output_tokens")
    if any("id" in item and not item.get("encrypted_content") for item in items):
        return request.reply(404, {"error": {"message": "No such item, since store is false."}})
    calls, results = (
        [item["call_id"] for item in items if item["type"] == kind]
        for kind in ("function_call", "function_call_output")
    )
    if calls != results:
        return refuse(request, "No output for a function call.", "input")
    output = [output_message("Nearly.", "commentary"), output_message("Done.", "final_answer")]
    if not results:
        output = []
        for name in "ab":
            summary = [{"type": "summary_text", "text": "Hm."}]
            output.append({"type": "reasoning", "id": f"rs_{name}", "summary": summary, "encrypted_content": name * 9})
            output += [output_message("Reading.", "commentary")] if name == "a" else []
            arguments = json.dumps({"path": name})
            output.append(
                {"type": "function_call", "id": "fc", "call_id": name, "name": "read", "arguments": arguments}
            )
    events = [{"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(output)]
    events.append({"type": "response.completed", "response": response(output)})
    return stream(request, "responses", [{**event, "sequence_number": n} for n, event in enumerate(events)])


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": each} for each in deltas)
    yield {"type": "content_block_stop", "index": index}


def _signature(body, messages, blocks):
    return hashlib.sha256(json.dumps([body["system"], messages, blocks], sort_keys=True).encode()).hexdigest()


def claude(request):
    """A thinking block is bound to all that precedes it, as on the 5.5 models."""
    body = request.json
    assert_sdk_knows_all_of("anthropic", body)
    model, messages, kind = body["model"], body["messages"], body.get("thinking", {}).get("type")
    if kind == "disabled" and re.search("opus-5-5|sonnet-5-5|fable", model):
        return refuse(request, "thinking.type.disabled is not supported for this model.")
    if kind == ("adaptive" if "4-5" in model else "enabled"):
        return refuse(request, f"thinking.type.{kind} is not supported for this model.")
    if "4-6" in model and body.get("output_config", {}).get("effort") == "xhigh":
        return refuse(request, "This model does not support effort level 'xhigh'.")
    if kind == "enabled" and len(messages) > 1 and messages[1]["content"][0]["type"] != "thinking":
        return refuse(request, "The assistant's turn must start with a thinking block.")
    for at, message in enumerate(messages):
        for index, each in enumerate(message["content"]):
            if each["type"] == "thinking" and each["signature"] != _signature(
                body, messages[:at], message["content"][:index]
            ):
                return refuse(request, f"messages.{at}.content.{index}: Invalid signature in thinking block")
    blocks = [{"type": "text", "text": "Done."}] if len(messages) > 1 else []
    for name in "" if blocks else "ab":
        blocks.append({"type": "thinking", "thinking": "Hm.", "signature": _signature(body, messages, blocks)})
        blocks.append({"type": "tool_use", "id": name, "name": "read", "input": {}})
    usage = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1}
    start = {"id": "m", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": start},
        *(event for index, each in enumerate(blocks) for event in block(index, each)),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"input_tokens": 10, "output_tokens": 7},
        },
        {"type": "message_stop"},
    ]
    return stream(request, "anthropic", events)


def gemini(request):
    """Only the first of parallel calls is signed, and the first call of each step must come back with a signature."""
    steps = [message["tool_calls"] for message in request.json["messages"] if "tool_calls" in message]
    for calls in steps:
        signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
        if signature not in ("c2lnbmVk", "skip_thought_signature_validator"):
            return request.reply(400, [{"error": {"code": 400, "message": "The call has no thought_signature."}}])
    if steps:
        return request.say("Done.")
    calls = [{"id": name, "type": "function", "function": {"name": "read", "arguments": "{}"}} for name in "ab"]
    calls[0]["extra_content"] = {"google": {"thought_signature": "c2lnbmVk"}}
    return streams(*(delta(tool_calls=[call]) for call in calls), delta("stop"), "[DONE]")(request)


def ollama(tokens_per_byte=0.25, thinks=True):
    """As Ollama 0.24 was seen to behave."""

    def answer(request):
        from ollama._types import ChatRequest, ChatResponse, Message, Options

        body = request.json
        known = ChatRequest(**{**body, "messages": [Message(**each) for each in body["messages"]]})
        # The Python SDK lacks `truncate`, which tests/real checks against the server.
        assert known.model_dump(exclude_none=True) | {"truncate": False} == body
        assert set(body["options"]) <= set(Options.model_fields)
        if body.get("think") not in (None, True, False, "low", "medium", "high", "max"):
            return request.reply(400, {"error": "invalid think value"})
        if body.get("think") and not thinks:
            return request.reply(400, {"error": '"m" does not support thinking'})
        tokens = round(len(request.raw) * tokens_per_byte)
        if tokens > body["options"]["num_ctx"]:
            return request.reply(400, {"error": "the input length exceeds the context length"})
        calls = [{"function": {"name": "read", "arguments": {"path": name}}} for name in "ab"]
        said = [{"thinking": "H"}, {"thinking": "m.\u2028"}, {"tool_calls": calls}]
        said = [{"content": "Do"}, {"content": "ne."}] if body["messages"][-1]["role"] == "tool" else said
        chunks = [{"message": {"role": "assistant", **each}, "done": False} for each in said]
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": tokens, "eval_count": 7}
        chunks.append({"message": {"role": "assistant", "content": ""}, **end})
        for chunk in chunks:
            ChatResponse(**chunk)
        lines = "".join(json.dumps(chunk, ensure_ascii=False) + "\n" for chunk in chunks)
        return request.reply(200, lines, {"Content-Type": "application/x-ndjson"})

    return answer
