import asyncio
import socket
import time

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Attempt
from openclaw_cli.runner.agent import chain, rate_limits
from openclaw_cli.runner.agent.chain import Cooldowns
from openclaw_cli.runner.providers.catalog import find_model
from tests.support.gateway import write_config
from tests.support.models import calls, chain_config, delta, hangs, keeps_alive, refuses, says, streams
from tests.support.runs import make_run, run_turn

SPENT = refuses(429, {"error": {"message": "No credit left", "type": "insufficient_quota"}})


@pytest.fixture(autouse=True)
def fresh_chain(monkeypatch):
    monkeypatch.setattr(chain, "COOLDOWNS", Cooldowns())
    monkeypatch.setattr(chain, "RETRY_WAITS", (0, 0))
    monkeypatch.setattr(rate_limits, "WAITS", (0,) * len(rate_limits.WAITS))


@pytest.fixture
def take(paths, owner, server):
    server.routes["q"] = says("From q.")

    def take_turn(*names, config=None, provider=None, timeout=None):
        config = config or chain_config(server, *names, provider=provider)
        return asyncio.run(run_turn(make_run(paths, owner, AgentTurn("Go.", timeout_seconds=timeout), config)))

    return take_turn


def tried(outcome):
    return [f"{each.provider}/{each.model} {each.outcome}" for each in outcome.attempts]


def test_keep_alives_do_not_hold_off_the_stall_limit(take, server):
    server.routes["p"] = keeps_alive
    config = chain_config(server, "p/a", "q/b")
    config["models"]["providers"]["p"]["stallTimeoutSeconds"] = 2
    outcome = take(config=config)
    assert (outcome.summary, outcome.provider, outcome.model) == ("From q.", "q", "b")
    assert tried(outcome) == ["p/a stalled", "q/b ok"]
    assert outcome.attempts[0].error.startswith("No content for ")
    assert outcome.attempts[0].error.endswith("only keep-alives came")


def test_a_job_limit_below_the_stall_limit_is_shared_out(take, server):
    server.routes["p"] = keeps_alive
    outcome = take("p/a", "q/b", provider={"stallTimeoutSeconds": 60}, timeout=4)
    assert (outcome.status, tried(outcome)) == ("succeeded", ["p/a stalled", "q/b ok"])


def test_the_share_leaves_time_for_the_next_model(take, server):
    server.routes["p"] = hangs
    outcome = take("p/a", "q/b", timeout=4)
    assert tried(outcome) == ["p/a stalled", "q/b ok"]
    assert "no response headers" in outcome.attempts[0].error


def test_no_call_is_made_after_the_time_limit(paths, owner, server):
    server.routes["p"] = refuses(500)
    run = make_run(paths, owner, AgentTurn("Go.", timeout_seconds=1), chain_config(server, "p/a", "q/b"))
    run.host.log = lambda _: time.sleep(1)  # holds the loop, so the limit passes before its timer can fire
    assert asyncio.run(run_turn(run)).status == "timed_out"
    assert not server.requests("q")


def test_the_last_model_may_be_silent_for_all_that_remains(take, server, monkeypatch):
    monkeypatch.setattr(chain, "DEFAULT_STALL_SECONDS", 0.01)
    server.routes["p"] = keeps_alive
    outcome = take("p/a", timeout=2)
    assert (outcome.status, outcome.reason, outcome.transient) == ("timed_out", "timeout", True)
    assert tried(outcome) == ["p/a stalled"]
    assert "p/a had not finished. No content for" in outcome.error


def test_reasoning_counts_as_content(take, server):
    def thinks_past_the_limit(request):
        request.begin_stream()
        for _ in range(50):
            request.event(delta(reasoning_content="hm"))
            server.closing.wait(0.05)
        request.event(delta("stop", content="Yes."))

    server.routes["p"] = thinks_past_the_limit
    assert tried(take("p/a", provider={"stallTimeoutSeconds": 2})) == ["p/a ok"]


def test_only_the_limited_model_cools_down(take, server):
    limited = refuses(429, {"error": {"message": "Slow down, please"}}, {"Retry-After": 120})
    server.routes["p"] = lambda request: (limited if request.json["model"] == "a" else says("From b."))(request)
    first, second = take("p/a", "p/b", "q/c"), take("p/a", "p/b", "q/c")
    assert tried(first) == ["p/a rate_limit", "p/b ok"]
    assert (first.attempts[0].error, first.attempts[0].retry_after_ms) == ("HTTP 429: Slow down, please", 120_000)
    assert tried(second) == ["p/b ok"]
    assert "cooling down (rate_limit)" in second.diagnostics[0]
    assert not server.requests("q")


def test_when_all_are_cooling_they_are_still_tried(take, server):
    server.script("p", refuses(503), refuses(503), says("Back."))
    failed = take("p/a", "p/b")
    assert (failed.status, failed.reason, failed.transient) == ("failed", "overloaded", True)
    assert "p/a" in failed.error and "p/b" in failed.error
    assert tried(take("p/a", "p/b")) == ["p/a ok"]


def test_a_cooldown_ends(paths, server):
    model, cooldowns = find_model(Settings(paths, chain_config(server, "p/a")), "p/a"), Cooldowns()
    cooldowns.note(model, "rate_limit", 7000, now=100)
    assert [cooldowns.cause(model, now) for now in (106, 108)] == ["rate_limit", None]


@pytest.mark.parametrize(
    ("answer", "reason", "words"),
    [
        (refuses(400), "bad_request", "HTTP 400 with no body"),
        (refuses(401, {"error": {"message": "Wrong key sk-test-secret"}}), "auth", "Wrong key ***"),
        (refuses(401, "x" * 580 + "sk-test-secret" + "x" * 99), "auth", "x***x"),
        (SPENT, "quota", "No credit left"),
        (refuses(200, "<html>Welcome</html>"), "bad_request", "check baseUrl"),
        (refuses(302, "", {"Location": "/q/v1/chat/completions"}), "bad_request", "HTTP 302"),
    ],
)
def test_a_lasting_error_fails_the_only_model_at_once(take, server, answer, reason, words):
    server.routes["p"] = answer
    outcome = take("p/a")
    assert (outcome.status, outcome.reason, outcome.transient) == ("failed", reason, False)
    assert words in outcome.error
    assert len(server.seen) == 1


def test_the_only_model_is_retried_briefly(take, server):
    server.script("p", refuses(500), lambda request: request.hang_up(), says("Back."), refuses(502))
    assert tried(take("p/a")) == ["p/a server_error", "p/a network", "p/a ok"]
    assert tried(take("p/a")) == ["p/a server_error"] * 3


def limited(ms):
    return refuses(429, "", {"retry-after-ms": ms})


def test_a_retry_after_that_the_turn_has_no_time_for_is_reported(take, server):
    server.routes["p"] = limited(90_000)
    outcome = take("p/a", timeout=120)
    assert (tried(outcome), outcome.transient) == (["p/a rate_limit"], True)
    assert "retry after 1m30s" in outcome.error


def test_a_rate_limit_is_waited_out_when_no_fallback_can_serve(take, server):
    server.script("p", limited(200), limited(200), says("Back."))
    server.routes["q"] = refuses(503)
    outcome = take("p/a", "q/b")
    assert tried(outcome) == ["p/a rate_limit", "q/b overloaded", "p/a rate_limit", "p/a ok"]
    first, second, _ = server.requests("p")
    assert second.at - first.at >= 0.2
    assert outcome.diagnostics == ("The turn waited for the rate limit of p/a.",)


def test_the_limit_that_ends_first_is_waited_for(take, server):
    server.routes["p"] = limited(100_000)
    server.script("q", limited(10), says("Back."))
    assert tried(take("p/a", "q/b")) == ["p/a rate_limit", "q/b rate_limit", "q/b ok"]


def test_a_limit_that_never_ends_fails_the_turn(take, server):
    server.routes["p"] = refuses(429)
    assert tried(take("p/a")) == ["p/a rate_limit"] * 7


@pytest.mark.parametrize(
    ("retry_after_ms", "person_waits", "waits"),
    [
        (None, False, [1, 2, 4, 8, 16, 32]),
        (60_000, True, [60, 60]),
        (250_000, False, [250, 250]),
        (900_000, False, []),
    ],
)
def test_the_waits_for_one_call(monkeypatch, retry_after_ms, person_waits, waits):
    monkeypatch.undo()
    limits, now, made = rate_limits.RateLimits(person_waits=person_waits), 0, []
    while True:
        limits.note("p/a", Attempt("p", "a", "rate_limit", 0, "", retry_after_ms), now)
        if not (wait := limits.next_wait(now, deadline=3600)):
            break
        made.append(wait[1])
        now += wait[1]
    assert made == waits


BAD_CALL = {"error": {"message": "No such property: file", "type": "invalid_request_error", "code": "tool_use_failed"}}


@pytest.mark.parametrize("answer", [refuses(400, BAD_CALL), streams(BAD_CALL)])
def test_a_tool_call_that_the_provider_refuses_is_asked_for_again(take, server, answer):
    server.script("p", answer, says("Done."), answer)
    assert tried(take("p/a")) == ["p/a malformed", "p/a ok"]
    assert "No such property: file" in server.seen[1].json["messages"][-1]["content"]
    outcome = take("p/a")
    assert (outcome.reason, len(server.seen)) == ("malformed", 5)


def slow_error_body(request):
    request.send_response(429)
    request.end_headers()
    hangs(request)


HALF_A_CALL = delta(tool_calls=[{"index": 0, "id": "c", "function": {"name": "message", "arguments": '{"text":"Hi"}'}}])


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (says(""), "empty"),
        (says(" \n"), "empty"),
        (streams(delta("length", reasoning_content="Hm."), "[DONE]"), "empty"),
        (streams(delta(content="Half")), "network"),
        (streams(HALF_A_CALL), "network"),
        (streams(delta(content="Half"), {"error": {"code": 502, "message": "Down"}}), "server_error"),
        (streams("{not json"), "server_error"),
        (streams({"choices": "none"}), "server_error"),
        (streams(*[delta(content="x" * 500_000)] * 5), "server_error"),
        (streams(delta(content="x" * 2_500_000)), "server_error"),
        (refuses(200, {"error": {"message": "Too fast", "code": 429}}), "rate_limit"),
        (slow_error_body, "rate_limit"),
    ],
)
def test_quiet_failures_move_down_the_chain_and_leave_nothing_behind(take, server, answer, kind):
    server.routes["p"] = answer
    outcome = take("p/a", "q/b")
    assert tried(outcome) == [f"p/a {kind}", "q/b ok"]
    assert outcome.summary == "From q."
    assert [each["role"] for each in server.requests("q")[0].json["messages"]] == ["system", "user"]


def test_a_closed_port_and_a_missing_key_are_attempts_too(take, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        config = chain_config(server, "p/a", "r/b", "q/c")
        config["models"]["providers"]["p"] |= {"apiKey": "${UNSET_KEY}"}
        config["models"]["providers"]["r"] |= {"baseUrl": f"http://127.0.0.1:{unused.getsockname()[1]}"}
        outcome = take(config=config)
    assert tried(outcome) == ["p/a auth", "r/b network", "q/c ok"]
    assert "$UNSET_KEY" in outcome.attempts[0].error


def test_a_fallback_continues_the_turn_without_repeating_a_tool(paths, owner, server):
    server.script("p", calls("message", text="One"), SPENT)
    server.script("q", calls("message", text="Two"), refuses(500))
    run = make_run(paths, owner, AgentTurn("Go."), chain_config(server, "p/a", "q/b"))
    outcome = asyncio.run(run_turn(run))
    assert tried(outcome) == ["p/a ok", "p/a quota", "q/b ok", "q/b server_error"]
    assert [action.text for action in run.host.actions] == ["One", "Two"]
    assert server.requests("q")[0].json["messages"] == server.requests("p")[1].json["messages"]
    assert (outcome.usage.total_tokens, outcome.transient) == (30, True)


def test_an_error_that_quotes_a_header_does_not_show_it(cli, paths, server):
    write_config(paths, chain_config(server, "model/m", provider={"headers": {"X-Auth": "let-me-in-please"}}))
    server.routes["model"] = refuses(401, "let-me-in-please has expired")
    assert "*** has expired" in cli("agent", "--message", "Go.").err
