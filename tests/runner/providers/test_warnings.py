"""A parameter that was refused, and a prompt that was cut."""

import pytest

from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.providers.failures import CallError
from tests.runner.providers.services import ollama, refuse
from tests.support.models import delta, refuses, streams


def refusing(server, *keys, words="不行"):
    def answer(request):
        if found := [key for key in keys if key in request.json]:
            return refuse(request, f"{words.format(found[0])} (request req_{len(server.seen)})")
        return request.say("Done.")

    server.routes["model"] = answer


def test_a_refused_level_is_remembered_and_told_each_time(call, server):
    server.routes["model"] = ollama(thinks=False)
    for requests in (2, 3):
        [warning] = call("ollama/m", thinking="high", api="ollama")[1].warnings
        assert (warning.code, len(server.seen)) == ("parameter_refused", requests)
        assert "ollama/m refused --thinking high" in warning.message
    assert not call("ollama/m", thinking="off", api="ollama")[1].warnings
    assert server.seen[-1].json["think"] is False


@pytest.mark.parametrize("words", ["不行", "Unknown field {}"])
@pytest.mark.parametrize("keys", [["reasoning_effort"], ["prompt_cache_key"], ["reasoning_effort", "prompt_cache_key"]])
def test_only_what_is_refused_is_left_out_whatever_the_words(call, server, keys, words):
    refusing(server, *keys, words=words)
    assert len(call("openai/m", thinking="low")[1].warnings) == len(keys)
    assert {"reasoning_effort", "prompt_cache_key"} - set(server.seen[-1].json) == set(keys)
    before = len(server.seen)
    assert len(call("openai/m", thinking="low")[1].warnings) == ("reasoning_effort" in keys)
    assert len(server.seen) == before + 1


@pytest.mark.parametrize("key", ["stream_options", "max_tokens"])
def test_a_parameter_that_the_refusal_names_goes_first(call, server, key):
    refusing(server, key, words="Extra inputs are not permitted: {}")
    assert len(call("local/m", thinking="low", models=[{"id": "m", "maxTokens": 9}])[1].warnings) == 1
    assert len(server.seen) == 2 and "reasoning_effort" in server.seen[1].json


@pytest.mark.parametrize(("status", "thinking", "requests"), [(400, "low", 2), (400, None, 1), (404, "low", 1)])
def test_a_refusal_for_another_cause_stands_and_teaches_nothing(call, server, status, thinking, requests):
    server.routes["model"] = refuses(status, {"error": "No such model"})
    with pytest.raises(CallError, match="No such model"):
        call("local/m", thinking=thinking)
    assert len(server.seen) == requests
    refusing(server)
    assert not call("local/m", thinking=thinking)[1].warnings


PROSE = "The quick brown fox jumps over the lazy dog. " * 1750  # 17,500 tokens


@pytest.mark.parametrize(
    ("text", "usage", "cut"),
    [
        (PROSE, {"prompt_tokens": 4096}, True),
        ("今天的天气很好我们去公园散步" * 1500, {"prompt_tokens": 4096}, True),
        (PROSE, {"prompt_tokens": 17_500}, False),
        (PROSE, {"prompt_tokens": 500, "prompt_tokens_details": {"cached_tokens": 17_000}}, False),
        (PROSE, {"prompt_tokens": 0}, False),
        (("-" * 79 + "\n" + " " * 200) * 500, {"prompt_tokens": 2048}, False),
        ("今天的天气很好我们去公园散步" * 1500, {"prompt_tokens": 9000}, False),
    ],
    ids=["cut", "cut Chinese", "whole", "cached", "not counted", "rules and spaces", "whole Chinese"],
)
def test_a_prompt_that_the_server_cut(call, server, text, usage, cut):
    server.routes["model"] = streams(delta("stop", content="Done."), {"choices": [], "usage": usage})
    warnings = call("local/m", [Message("user", text)])[1].warnings
    assert [warning.code for warning in warnings] == ["prompt_cut"] * cut


@pytest.mark.parametrize(("count", "cut"), [(4096, True), (700, False)])
def test_an_older_ollama_cuts_anyway_and_counts_only_what_was_not_cached(call, server, count, cut):
    server.routes["model"] = refuses(200, {"message": {"content": "Done."}, "done": True, "prompt_eval_count": count})
    assert len(call("ollama/m", [Message("user", PROSE)], api="ollama")[1].warnings) == cut
