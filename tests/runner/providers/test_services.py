"""What each service demands, against stand-ins that refuse what it refuses."""

import json
import re
from typing import get_args

import msgspec
import pytest
from msgspec.structs import replace

from openclaw_cli.config.models import Api
from openclaw_cli.core.jobs import Thinking
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, ToolCall
from openclaw_cli.runner.providers.failures import CallError
from openclaw_cli.runner.providers.wires import WIRES
from tests.runner.providers.conversation import ASK, after
from tests.runner.providers.services import claude, gemini, ollama, openai_responses, output_message, response
from tests.support.gateway import write_config
from tests.support.models import chain_config, delta, refuses, streams

RESPONSES = {"api": "openai-responses"}
# A model's name, its format, its stand-in, and a piece of its reasoning state.
SERVICES = [
    ("openai/gpt-6", "openai-responses", openai_responses, "aaaaaaaaa"),
    ("anthropic/claude-opus-5-5", "anthropic-messages", claude, "Hm."),
    ("google/gemini-3-pro", "openai-completions", gemini, "c2lnbmVk"),
    ("ollama/qwen3", "ollama", ollama(), "Hm."),
]
each_service = pytest.mark.parametrize(("name", "api", "service", "state"), SERVICES, ids=[row[0] for row in SERVICES])


def test_every_api_of_the_config_has_a_format():
    assert set(get_args(Api)) == set(WIRES)


@each_service
def test_reasoning_goes_back_to_its_model_and_to_no_other(call, server, name, api, service, state):
    server.routes["model"] = service
    step = msgspec.json.decode(msgspec.json.encode(call(name, api=api)[0]), type=Message)
    assert [each.name for each in step.tool_calls] == ["read", "read"]

    def sent(name, api, service, step):
        server.routes["model"] = service
        answer, draft = call(name, after(step), api=api)
        assert (answer.text, draft.warnings) == ("Done.", [])
        return server.seen[-1].raw.decode()

    assert state in sent(name, api, service, step)
    assert state not in sent(name, api, service, replace(step, reasoning=()))  # as after a trim
    for other, *rest, _ in SERVICES:
        assert state not in sent(f"{other}-mini", *rest, step)
    for _, *rest, _ in SERVICES:
        if rest[0] != api and rest[1] is not gemini:
            sent(name, *rest, step)  # the same name, after a change of `api`


@each_service
def test_a_job_uses_tools_and_answers(cli, paths, server, name, api, service, state):
    route = name.partition("/")[0]
    server.routes[route] = service
    write_config(paths, chain_config(server, name, provider={"api": api}))
    assert "Done." in cli.ok("agent", "--message", "Go.", "--thinking", "adaptive").out
    assert len(server.seen) == 2 and state in server.seen[1].raw.decode()


def test_responses_is_stateless_and_keeps_the_order_of_items(call, server):
    server.routes["model"] = openai_responses
    step, draft = call("openai/gpt-6", **RESPONSES)
    assert (step.text, draft.usage) == ("Reading.", Usage(100, 7, 60, 30))
    call("openai/gpt-6", after(step), models=[{"id": "gpt-6", "maxTokens": 9}], **RESPONSES)
    first, second = server.seen
    body = second.json
    assert (second.path, body["store"], body["reasoning"]) == ("/model/v1/responses", False, {"summary": "auto"})
    assert body["prompt_cache_key"] == first.json["prompt_cache_key"]
    assert body["tools"][0]["strict"] is False
    kinds = [item.get("phase") or item["type"] for item in body["input"][1:6]]
    assert kinds == ["reasoning", "commentary", "function_call", "reasoning", "function_call"]


@pytest.mark.parametrize(
    ("name", "level", "effort", "refused"),
    [
        ("gpt-5.6", "minimal", "low", False),
        ("gpt-5.6", "off", "none", False),
        ("gpt-5.6", "adaptive", None, False),
        ("gpt-6", "max", "max", False),
        ("gpt-6", "off", None, True),
        ("gpt-4.1", None, None, False),
        ("gpt-4.1", "high", None, True),
    ],
)
def test_openais_efforts(call, server, name, level, effort, refused):
    server.routes["model"] = openai_responses
    _, draft = call(f"openai/{name}", thinking=level, **RESPONSES)
    assert server.seen[-1].json.get("reasoning", {}).get("effort") == effort
    assert (len(server.seen), len(draft.warnings)) == (1 + refused, refused)


def test_responses_that_end_badly(call, server):
    cut = response([output_message("Hal")], status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    for answer in (streams({"type": "response.incomplete", "response": cut}), refuses(200, cut)):
        server.routes["model"] = answer
        message, draft = call("openai/m", **RESPONSES)
        assert (message.text, draft.stop_reason) == ("Hal", "length")
    failed = response([], status="failed", error={"code": "rate_limit_exceeded", "message": "Slow down"})
    for event, outcome in (
        ({"type": "response.failed", "response": failed}, "rate_limit"),
        ({"type": "error", "code": "context_length_exceeded", "message": "Too long"}, "context_overflow"),
        ({"type": "response.output_text.delta", "delta": "Hal"}, "network"),
    ):
        server.routes["model"] = streams(event)
        with pytest.raises(CallError) as raised:
            call("openai/m", **RESPONSES)
        assert raised.value.outcome == outcome


def test_responses_whose_last_event_does_not_repeat_the_items(call, server):
    item = {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"}
    done = {"type": "response.output_item.done", "item": item}
    server.routes["model"] = streams(done, {"type": "response.completed", "response": response([])})
    assert [each.id for each in call("openai/m", **RESPONSES)[0].tool_calls] == ["a"]


@pytest.mark.parametrize("name", ["claude-haiku-4-5", "claude-opus-4-6", "claude-opus-5-5", "claude-fable-5-1"])
def test_claude_takes_every_level(call, server, name):
    server.routes["model"] = claude
    for level in (None, *get_args(Thinking)):
        _, draft = call(f"anthropic/{name}", thinking=level)
        body = server.seen[-1].json
        assert (body["cache_control"], draft.usage) == ({"type": "ephemeral"}, Usage(100, 7, 60, 30))
        always_thinks = "-4-" not in name
        assert len(draft.warnings) == (always_thinks and level == "off")
        if always_thinks:
            assert body["thinking"] == {"type": "adaptive", "display": "summarized"} and body["max_tokens"] >= 32_000
        elif level is None:
            assert "thinking" not in body
    assert body.get("output_config") == (None if "haiku" in name else {"effort": "max"})


def test_claude_goes_on_when_what_preceded_its_thinking_has_changed(call, server):
    server.routes["model"] = claude
    for name in ("anthropic/claude-opus-5-5", "anthropic/claude-haiku-4-5"):
        step, _ = call(name, thinking="high")
        answer, draft = call(name, [Message("user", "Changed."), *after(step)[1:]], "high")
        [warning] = draft.warnings
        assert answer.text == "Done." and "earlier reasoning" in warning.message
        assert not call(name, after(step), "high")[1].warnings and "signature" in server.seen[-1].raw.decode()


def test_openrouter_gets_its_streamed_blocks_back_whole_and_caches_claude(call, server):
    kind = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    pieces = [{"text": "First "}, {"text": "read."}, {"signature": "one"}, {"text": "Again.", "signature": "two"}]
    events = [delta(reasoning=piece.get("text"), reasoning_details=[kind | piece]) for piece in pieces]
    server.routes["model"] = streams(*events, delta("stop", content="Done."))
    name = "openrouter/anthropic/claude-opus-5.5"
    call(name, [ASK, call(name)[0], ASK])
    body = server.seen[-1].json
    details = [kind | {"text": "First read.", "signature": "one"}, kind | pieces[3]]
    assert body["messages"][2] == {"role": "assistant", "content": "Done.", "reasoning_details": details}
    assert body["cache_control"] == {"type": "ephemeral"}


def test_a_transcript_of_the_first_release_is_sent_as_before(call, server):
    detail = {"type": "reasoning.encrypted", "data": "signed"}
    stored = {
        "role": "assistant",
        "text": "Hi.",
        "model": "openrouter/m",
        "reasoning": [{"sealed": json.dumps(detail)}],
    }
    call("openrouter/m", [ASK, msgspec.convert(stored, Message), ASK])
    assert server.seen[0].json["messages"][2]["reasoning_details"] == [detail]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}, Usage(100, 7, 60, 30)),
        ({"prompt_cache_hit_tokens": 60}, Usage(100, 7, 60)),
        ({"cached_tokens": 60}, Usage(100, 7, 60)),
        ({"prompt_tokens_details": {"cached_tokens": 900}}, Usage(1000, 7, 900)),
        ({"total_tokens": 150, "prompt_tokens_details": None}, Usage(100, 50)),
    ],
)
def test_usage_in_each_dialect(call, server, fields, expected):
    usage = {"prompt_tokens": 100, "completion_tokens": 7, **fields}
    server.routes["model"] = streams(delta("stop", content="Done."), {"choices": [], "usage": usage})
    assert call("local/m")[1].usage == expected


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/", "/api"])
def test_ollamas_address_with_or_without_v1(call, server, suffix):
    server.routes["model"] = ollama()
    call("ollama/m", api="ollama", baseUrl=f"{server.url}/model{suffix}")
    assert server.seen[0].path == "/model/api/chat"


def test_ollama_takes_every_level(call, server):
    server.routes["model"] = ollama()
    assert not any(call("ollama/m", thinking=level, api="ollama")[1].warnings for level in get_args(Thinking))
    assert [each.json["think"] for each in server.seen] == [False, "low", "low", "medium", "high", "high", True, "max"]


def windows(server):
    return [each.json["options"]["num_ctx"] for each in server.seen]


def test_ollamas_window_fits_the_request_and_seldom_changes(call, server):
    server.routes["model"] = ollama()
    for words in (1, 1000, 14_000, 1, 14_100, 30_000):
        call(
            "ollama/m", [Message("user", "word " * words)], api="ollama", models=[{"id": "m", "contextWindow": 50_000}]
        )
    assert windows(server) == [8192, 8192, 32_768, 32_768, 32_768, 50_000]


def test_ollamas_window_grows_once_when_the_estimate_was_low(call, server):
    server.routes["model"] = ollama(tokens_per_byte=1)
    keys = {"api": "ollama", "models": [{"id": "m", "contextWindow": 32_768}]}
    call("ollama/m", [Message("user", "7" * 10_000)], **keys)
    with pytest.raises(CallError) as raised:
        call("ollama/m", [Message("user", "7" * 35_000)], **keys)
    assert (raised.value.outcome, windows(server)) == ("context_overflow", [8192, 16_384, 16_384, 32_768])


def test_a_window_that_ollama_had_no_memory_for_is_not_kept(call, server):
    server.script("model", refuses(500, {"error": "model requires more system memory"}), ollama())
    with pytest.raises(CallError, match="memory"):
        call("ollama/m", [Message("user", "word " * 14_000)], api="ollama")
    call("ollama/m", api="ollama")
    assert windows(server) == [32_768, 8192]


@pytest.mark.parametrize(("ending", "outcome"), [("", "network"), ('{"error": "The runner stopped"}', "server_error")])
def test_an_ollama_stream_that_goes_wrong(call, server, ending, outcome):
    lines = '{"message": {"content": "Hal"}}\n' + ending
    server.routes["model"] = refuses(200, lines, {"Content-Type": "application/x-ndjson"})
    with pytest.raises(CallError) as raised:
        call("ollama/m", api="ollama")
    assert raised.value.outcome == outcome


FOREIGN_STEP = Message("assistant", "", (ToolCall("call_1", "read", "{}"), ToolCall("abcDEF123", "read", "{}")))


def test_kimi_gets_reasoning_with_a_call_that_another_model_made(call, server):
    call("moonshot/kimi-k2.6", after(FOREIGN_STEP))
    call("groq/moonshotai/kimi-k2", after(FOREIGN_STEP))
    assert [each.json["messages"][2].get("reasoning_content") for each in server.seen] == [" ", None]


def test_mistral_gets_ids_of_nine_letters_and_digits(call, server):
    call("mistral/any", after(FOREIGN_STEP))
    body = server.seen[0].json
    ids = [each["id"] for each in body["messages"][2]["tool_calls"]]
    assert ids == [each["tool_call_id"] for each in body["messages"][3:]]
    assert re.fullmatch("[A-Za-z0-9]{9}", ids[0]) and ids[1] == "abcDEF123" and "stream_options" not in body


@pytest.mark.parametrize(
    ("name", "level", "switch", "effort"),
    [
        ("moonshot/kimi-k3", "off", None, "low"),
        ("moonshot/kimi-k3", "medium", None, "high"),
        ("moonshot/kimi-k3", "adaptive", None, None),
        ("zai/glm-5.3-flash", "max", None, "max"),
        ("zhipu/glm-5.2", "low", "enabled", "high"),
        ("zhipu/glm-5.2", "off", "disabled", None),
        ("zhipu/glm-5.1", "max", "enabled", None),
        ("mistral/mistral-small-latest", "minimal", None, "none"),
        ("mistral/mistral-small-latest", "low", None, "high"),
    ],
)
def test_models_with_few_efforts(call, server, name, level, switch, effort):
    call(name, thinking=level)
    body = server.seen[0].json
    assert (body.get("thinking", {}).get("type"), body.get("reasoning_effort")) == (switch, effort)


def test_claude_streams_a_tools_arguments_unless_a_proxy_refuses_that(call, server):
    def strict(request):
        is_eager = request.json["tools"][0].get("eager_input_streaming")
        return refuses(400, "tools.0.eager_input_streaming: not permitted")(request) if is_eager else claude(request)

    server.routes["model"] = strict
    [warning] = call("anthropic/claude-opus-5-5")[1].warnings
    assert len(server.seen) == 2 and "eager_input_streaming" in warning.message


def test_the_query_of_an_address_follows_the_path(call, server):
    call("azure/m", baseUrl=f"{server.url}/model/openai/deployments/m/?api-version=2024-10-21")
    [request] = server.seen
    assert request.path == "/model/openai/deployments/m/chat/completions?api-version=2024-10-21"
    assert (request.headers["api-key"], request.headers["authorization"]) == ("sk-test-secret", None)
