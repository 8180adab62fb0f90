"""What we send, and what the stand-in streams, are both checked against the makers' own SDK types."""

from typing import get_args

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Thinking
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, Reasoning, ToolCall
from openclaw_cli.runner.providers.failures import CallError
from tests.runner.providers.conversation import ASK, results
from tests.runner.providers.services import assert_sdk_knows_all_of, block, sdk
from tests.support.models import delta, refuses, streams


@pytest.fixture
def ask(call):
    def message_and_usage(*args, **keys):
        message, draft = call(*args, **keys)
        return message, draft.usage

    return message_and_usage


def fragment(index, arguments, call_id=None, name=None):
    return delta(tool_calls=[{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}])


def test_openai_round_trip(ask, server):
    usage = {"prompt_tokens": 12, "completion_tokens": 7, "total_tokens": 19}
    chunks = [
        {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", **chunk}
        for chunk in (
            delta(role="assistant", content="Two "),
            delta(content="files\u2028."),
            fragment(0, '{"path"', "one", "read"),
            fragment(1, "", "two", "read"),
            fragment(0, ': "a"}'),
            fragment(1, "{broken"),
            delta("tool_calls"),
            {"choices": [], "usage": usage},
        )
    ]
    for chunk in chunks:
        sdk("openai event").validate_python(chunk)
    server.routes["model"] = streams(*chunks, "[DONE]")
    message, used = ask("openai/m")
    assert (message.text, used) == ("Two files\u2028.", Usage(12, 7))
    assert message.tool_calls == (ToolCall("one", "read", '{"path": "a"}'), ToolCall("two", "read", "{broken"))

    for level in get_args(Thinking):
        ask("openai/m", [ASK, message, *results(message)], level, models=[{"id": "m", "maxTokens": 9}])
        assert_sdk_knows_all_of("openai", server.seen[-1].json)
    sent = server.seen[-1]
    assert (sent.path, sent.headers["Authorization"]) == ("/model/v1/chat/completions", "Bearer sk-test-secret")
    assert (sent.json["max_completion_tokens"], sent.json["reasoning_effort"]) == (9, "max")
    assert [call["function"]["arguments"] for call in sent.json["messages"][2]["tool_calls"]] == ['{"path": "a"}', "{}"]


def test_calls_with_no_id_or_one_index_stay_apart(ask, server):
    parts = fragment(0, "{}", "a", "read"), fragment(0, "{}", "b", "read"), fragment(1, "", None, "read")
    server.routes["model"] = streams(*parts, fragment(2, "{}", "a", "read"), "[DONE]")
    calls = ask("local/m")[0].tool_calls
    assert len({call.id for call in calls}) == 4
    assert {call.arguments for call in calls} == {"{}"}


def test_deepseek_gets_its_reasoning_back_and_no_other_model_does(ask, server):
    thinking = delta(reasoning_content="First "), delta(reasoning_content="read.")
    server.routes["model"] = streams(*thinking, fragment(0, "{}", "a", "read"), "[DONE]")
    message, _ = ask("deepseek/m")
    foreign = Message("assistant", "Earlier.", reasoning=(Reasoning("Not yours", "sig"),), model="anthropic/m")
    for name, expected in (("deepseek/m", ["", "First read."]), ("openai/m", [None, None])):
        ask(name, [ASK, foreign, ASK, message, *results(message)])
        sent = server.seen[-1].json["messages"]
        assert [each.get("reasoning_content") for each in sent if each["role"] == "assistant"] == expected


@pytest.mark.parametrize(
    ("provider", "level", "fields"),
    [
        ("deepseek", "off", {"thinking": {"type": "disabled"}}),
        ("volcengine", "xhigh", {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ("openrouter", "low", {"reasoning": {"effort": "low"}}),
        ("ollama", "off", {"reasoning_effort": "none"}),
        ("deepseek", "max", {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        ("openrouter", "adaptive", {"reasoning": {"enabled": True}}),
        ("moonshot", "high", {"thinking": {"type": "enabled"}}),
        ("dashscope", "off", {"enable_thinking": False}),
        ("local", "adaptive", {}),
        ("local", None, {}),
    ],
)
def test_thinking_in_each_dialect(ask, server, provider, level, fields):
    ask(f"{provider}/m", thinking=level, models=[{"id": "m", "maxTokens": 9}], headers={"Authorization": "Own"})
    sent = server.seen[0]
    assert {key: value for key, value in sent.json.items() if key.startswith(("think", "reason", "enable"))} == fields
    assert (sent.json["max_tokens"], sent.headers.get_all("Authorization")) == (9, ["Own"])


USAGE = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}
START = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": USAGE}
EVENTS = [
    {"type": "message_start", "message": START},
    *block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": "signed"},
    ),
    *block(1, {"type": "redacted_thinking", "data": "sealed"}),
    *block(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Reading."}),
    *block(
        3,
        {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"pa'},
        {"type": "input_json_delta", "partial_json": 'th": "a"}'},
    ),
    *block(4, {"type": "tool_use", "id": "toolu_2", "name": "read", "input": {}}),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 25}},
    {"type": "message_stop"},
]


def test_anthropic_round_trip(ask, server):
    for event in EVENTS:
        sdk("anthropic event").validate_python(event)
    server.routes["model"] = streams(EVENTS[0], {"type": "ping"}, *EVENTS[1:])
    for name, kind in (("claude-haiku-4-5", "enabled"), ("claude-opus-5", "adaptive")):
        message, used = ask(f"anthropic/{name}")
        assert used == Usage(100, 25, 90)
        for level in get_args(Thinking):
            ask(f"anthropic/{name}", [ASK, message, *results(message)], level)
            body = server.seen[-1].json
            assert_sdk_knows_all_of("anthropic", body)
            assert body["thinking"]["type"] == ("disabled" if level == "off" else kind)
            assert 1024 <= body["thinking"].get("budget_tokens", 1024) < body["max_tokens"]
    assert (server.seen[0].path, server.seen[0].headers["x-api-key"]) == ("/model/v1/messages", "sk-test-secret")
    _, said, answered = body["messages"]
    assert said["content"] == [
        {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "Reading."},
        {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {"path": "a"}},
        {"type": "tool_use", "id": "toolu_2", "name": "read", "input": {}},
    ]
    assert [each["tool_use_id"] for each in answered["content"]] == ["toolu_1", "toolu_2"]


def test_anthropic_takes_over_another_models_turn(ask, server):
    server.routes["model"] = streams(*EVENTS)
    calls = (ToolCall("read:0", "read", "[]"), ToolCall("same", "read", "{}"))
    step = Message("assistant", " ", calls, reasoning=(Reasoning("Hm."),), model="deepseek/m")
    ask("anthropic/claude-haiku-4-5", [ASK, step, *results(step), step, *results(step)], "high")
    body = server.seen[0].json
    assert_sdk_knows_all_of("anthropic", body)
    blocks = [each for message in body["messages"][1:] for each in message["content"]]
    ids = [each["id"] for each in blocks if each["type"] == "tool_use"]
    assert ids == [each["tool_use_id"] for each in blocks if each["type"] == "tool_result"]
    assert len(set(ids)) == 4 and len(blocks) == 8 and ":" not in "".join(ids)
    assert "thinking" not in body


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [([], "network"), ([{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}], "overloaded")],
)
def test_an_anthropic_stream_that_goes_wrong(ask, server, ending, outcome):
    server.routes["model"] = streams(*EVENTS[:-2], *ending)
    with pytest.raises(CallError) as raised:
        ask("anthropic/m")
    assert raised.value.outcome == outcome


READS = [{"function": {"name": "read", "arguments": each}} for each in ('{"path":"a"}', {"path": "b"})]
USES = [{"type": "tool_use", "id": each, "name": "read", "input": {"path": each}} for each in "ab"]
WHOLE = {
    "local/m": {
        "choices": [{"message": {"content": "Both.", "tool_calls": READS}, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 90}},
    },
    "anthropic/m": {**START, "content": [{"type": "text", "text": "Both."}, *USES], "stop_reason": "tool_use"},
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_reply_that_is_not_streamed(ask, server, name):
    server.routes["model"] = refuses(200, WHOLE[name], {"Content-Type": "application/json"})
    message, used = ask(name)
    assert (message.text, used) == ("Both.", Usage(100, 1, 90))
    assert [call.arguments for call in message.tool_calls] == ['{"path":"a"}', '{"path":"b"}']
    for other in ("<html>Sign in</html>", {"note": "Sign in"}):
        server.routes["model"] = refuses(200, other)
        with pytest.raises(CallError, match=r"check baseUrl.*Sign in"):
            ask(name)


def test_a_stream_with_a_bom_and_crlf_cut_inside_characters(ask, server):
    def dribbles(request):
        request.begin_stream()
        for byte in '\ufeffdata:{"choices":[{"delta":{"content":"你好😀"}}]}\r\n\r\ndata: [DONE]\r\n\r\n'.encode():
            request.wfile.write(bytes([byte]))

    server.routes["model"] = dribbles
    assert ask("local/m")[0].text == "你好😀"


def test_thoughts_at_the_start_of_the_text_are_not_the_reply(ask, server):
    server.routes["model"] = streams(delta(content="<think>\nHm."), delta(content="</think>\nUse <think>."), "[DONE]")
    assert ask("ollama/m")[0].text == "Use <think>."
    server.routes["model"] = streams(delta("length", content="<think>Hm."))
    with pytest.raises(CallError, match="reasoning but no answer"):
        ask("ollama/m")


def test_openrouter_gets_encrypted_reasoning_back(ask, server):
    sealed = {"type": "reasoning.encrypted", "id": "a", "data": "signed"}
    details = delta(reasoning="Hm.", reasoning_details=[{"type": "reasoning.text", "text": "Hm."}, sealed])
    server.routes["model"] = streams(details, fragment(0, "{}", "a", "read"), "[DONE]")
    message, _ = ask("openrouter/google/m")
    for name, expected in (
        ("openrouter/google/m", [{"type": "reasoning.text", "text": "Hm."}, sealed]),
        ("openai/m", None),
    ):
        ask(name, [ASK, message, *results(message)])
        assert server.seen[-1].json["messages"][2].get("reasoning_details") == expected


@pytest.mark.parametrize(
    "event",
    [
        {"object": "error", "message": "Out of memory", "code": 500},
        {"error": {"code": 502, "message": "Provider returned error", "metadata": {"raw": "Out of memory"}}},
    ],
)
def test_an_error_event_keeps_the_cause(ask, server, event):
    server.routes["model"] = streams(event, "[DONE]")
    with pytest.raises(CallError, match="Out of memory"):
        ask("local/m")


def test_a_certificate_file_that_is_missing_is_explained(ask, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(UserError, match="SSL_CERT_FILE"):
        ask("local/m")


def test_content_as_a_list_of_pieces(ask, server):
    pieces = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Do"}]
    server.routes["model"] = streams(delta(content=pieces), delta("stop", content="ne."))
    assert ask("local/m")[0].text == "Done."
