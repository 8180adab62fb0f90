"""What a model is sent as a session grows, and what becomes of a reply that is no answer."""

import asyncio
import re

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Budget
from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.agent import chain, rate_limits, turn
from openclaw_cli.runner.agent.summary import SUMMARY_PROMPT
from tests.support.models import calls, chain_config, delta, refuses, says, streams
from tests.support.runs import RecordingHost, make_run, run_turn
from tests.support.turns import said_to_model

SMALL = {"models": [{"id": "a", "contextWindow": 6000, "maxTokens": 500}]}
AS_TEXT = says('Let me look. <tool_call><invoke name="read"></invoke></tool_call>')


@pytest.fixture
def take(paths, owner, server, monkeypatch):
    monkeypatch.setattr(chain, "COOLDOWNS", chain.Cooldowns())
    monkeypatch.setattr(chain, "RETRY_WAITS", (0, 0))

    def take_turn(host=None, provider=None, models=("model/a",), **fields):
        config = chain_config(server, *models, provider=provider)
        return asyncio.run(run_turn(make_run(paths, owner, AgentTurn("Go."), config, host=host, **fields)))

    return take_turn


def session(turns=20):
    pairs = ((Message("user", f"Question {n}"), Message("assistant", f"{n} " + "字word " * 120)) for n in range(turns))
    return RecordingHost(message for pair in pairs for message in pair)


def model(answer, summary=None):
    """A request for a summary is the only one with no tools."""
    return lambda request: (answer if "tools" in request.json else summary or says("The notes."))(request)


def codes(outcome):
    return [warning.code for warning in outcome.warnings]


def thinks(**fields):
    return streams(delta(reasoning_content="Hm."), delta("stop", **fields), "[DONE]")


def a_call(arguments, name="read"):
    return [{"index": 0, "id": "c", "function": {"name": name, "arguments": arguments}}]


def thoughts_in(request):
    return sum(bool(each.get("reasoning_content")) for each in request.json["messages"])


def test_each_request_starts_with_the_whole_of_the_one_before(take, server, monkeypatch):
    host = RecordingHost()
    server.script("model", *[thinks(tool_calls=a_call('{"path":"a"}')), thinks(content="Done.")] * 3)
    for hour in range(3):
        monkeypatch.setattr(turn, "now_ms", lambda hour=hour: hour * 3_600_000)
        take(host, tz="UTC")
    for earlier, later in zip(server.seen, server.seen[1:], strict=False):
        assert later.json["messages"][: len(earlier.json["messages"])] == earlier.json["messages"]
        assert later.json["tools"] == earlier.json["tools"]
    assert thoughts_in(server.seen[-1]) == 5
    assert "1970-01-01T02:00" in server.seen[-1].json["messages"][-3]["content"]


def test_reasoning_is_dropped_when_what_came_before_it_changes(take, server):
    host = RecordingHost()
    server.routes["model"] = thinks(content="Done.")
    for trigger in ("cron", "user", "user"):
        take(host, trigger=trigger)
    take(host, trigger="user", models=("model/b",))
    assert [thoughts_in(request) for request in server.seen] == [0, 0, 1, 0]


def test_reasoning_is_dropped_on_a_trim_and_later_reasoning_is_kept(take, server):
    host = session()
    server.routes["model"] = model(thinks(content="Done."))
    for provider in (None, SMALL, SMALL):
        take(host, provider)
    assert [thoughts_in(request) for request in server.seen if "tools" in request.json] == [0, 0, 1]


def test_a_long_session_is_summarized_once_and_the_tokens_are_counted(take, server):
    host = session(40)
    server.routes["model"] = model(says("Done."))
    outcome = take(host, SMALL)
    *summaries, asked = server.seen
    assert (outcome.summary, codes(outcome)) == ("Done.", [])
    assert "summarized" in outcome.diagnostics[0]
    assert outcome.usage.input_tokens == 10 * len(server.seen)
    assert "Question 0\n" in said_to_model(summaries[0])[0] and "The notes." in said_to_model(summaries[1])[0]
    assert all(len(request.raw) < 6000 * 3 for request in server.seen)
    assert said_to_model(asked)[-2:] == ["Question 39", "Go."]
    assert host.messages[:2] == [SUMMARY_PROMPT, Message("assistant", "The notes.")]
    assert len(take(host, SMALL).attempts) == 1
    assert server.seen[-1].json["messages"][:-2] == asked.json["messages"]


@pytest.mark.parametrize("calls_a_turn", [None, 8])
def test_all_of_a_very_long_session_is_summarized_even_if_that_takes_several_turns(take, server, calls_a_turn):
    host = session(200)
    server.routes["model"] = model(says("Done."))
    outcomes = (take(host, SMALL, budget=Budget(calls=calls_a_turn)) for _ in range(6))
    assert codes(next(each for each in outcomes if each.status == "succeeded")) == []
    sent = "".join(text for request in server.seen for text in said_to_model(request))
    assert [n for n in range(200) if not re.search(rf"Question {n}(?!\d)|\b{n} 字word", sent)] == []


def test_a_summary_of_outside_text_is_outside_text(take, server):
    host = session(40)
    host.messages[1] = Message("assistant", "A page said so.", after_outside_text=True)
    server.routes["model"] = model(says("Done."))
    take(host, SMALL)
    assert host.messages[0] == SUMMARY_PROMPT and any(each.after_outside_text for each in host.messages[:-2])


def test_the_next_summary_takes_in_the_last(take, server):
    host = session()
    host.messages[:0] = [SUMMARY_PROMPT, Message("assistant", "The key is under the mat.")]
    server.routes["model"] = model(says("Done."))
    take(host, SMALL)
    assert "under the mat" in said_to_model(server.seen[0])[0]
    assert host.messages.count(SUMMARY_PROMPT) == 1


def test_a_failed_summary_becomes_a_cut_with_a_warning(take, server):
    host = session()
    server.routes["model"] = model(says("Done."), refuses(400))
    outcome = take(host, SMALL)
    assert (outcome.summary, codes(outcome)) == ("Done.", ["prompt_cut"])
    assert len(host.messages) < 20


@pytest.mark.parametrize(("status", "words"), [(400, "Prompt 超长"), (422, "?"), (413, ""), (500, "worker died")])
def test_an_overflow_is_recovered_from_whatever_its_words(take, server, status, words):
    host, refusal = session(), refuses(status, {"error": {"message": words}})
    server.routes["model"] = lambda request: (refusal if len(request.raw) > 13_000 else model(says("Done.")))(request)
    outcome = take(host)
    assert (outcome.summary, codes(outcome)) == ("Done.", [])
    assert len(take(host).attempts) == 1


@pytest.mark.parametrize("status", [400, 500])
def test_a_refusal_that_is_no_overflow_costs_the_session_nothing(take, server, status):
    host = session()
    server.routes["model"] = refuses(status, "No such thing")
    outcome = take(host)
    assert "No such thing" in outcome.error and not outcome.warnings
    assert host.messages[:-1] == session().messages


@pytest.mark.parametrize(("status", "times"), [(400, 1), (400, 2), (500, 3)])
def test_an_error_that_passes_by_itself_costs_the_session_nothing(take, server, status, times):
    host, answers = session(), iter([refuses(status, "Try later")] * times)

    def answer(request):
        next(answers, says("All." if "Question 0" in request.raw.decode() else "Some."))(request)

    server.routes["model"] = model(answer)
    outcome = take(host)
    assert (outcome.summary, outcome.diagnostics) == ("All.", ())
    assert host.messages[:-2] == session().messages


def test_the_session_stays_whole_while_it_is_unsure_that_the_length_was_the_cause(take, server):
    host, answers = session(), iter([refuses(400), says("Some."), refuses(503)])
    server.routes["model"] = model(lambda request: next(answers)(request))
    assert take(host).summary == "Some."
    assert host.messages[:-2] == session().messages


def test_a_summary_waits_out_a_rate_limit_and_is_paid_for_once(take, server, monkeypatch):
    monkeypatch.setattr(rate_limits, "WAITS", (0, 0))
    summaries, answers = iter([refuses(429), says("The notes.")]), iter([refuses(429), says("Done.")])
    server.routes["model"] = model(lambda request: next(answers)(request), lambda request: next(summaries)(request))
    outcome = take(session(14), provider=SMALL)
    assert (outcome.summary, codes(outcome), len(server.seen)) == ("Done.", [], 4)


def test_cutting_this_turns_tool_output_is_a_warning(take, server, paths):
    (paths.state / "workspace").mkdir(parents=True)
    (paths.state / "workspace" / "big").write_text("word\n" * 3700)
    server.script("model", calls("read", path="big"), says("Done."))
    assert codes(take(provider=SMALL)) == ["prompt_cut"]


def test_a_cut_reply_is_marked(take, server):
    server.routes["model"] = streams(delta("length", content="1. bolts\n2. nu"), "[DONE]")
    outcome = take()
    assert (outcome.status, codes(outcome)) == ("succeeded", ["reply_cut"])


@pytest.mark.parametrize("arguments", ['{"path":"a","content":"hal', '{"path":"a","content":"half"}'])
def test_a_cut_tool_call_is_not_run(take, server, paths, arguments):
    server.script("model", streams(delta("length", tool_calls=a_call(arguments, "write")), "[DONE]"), says("Done."))
    host = RecordingHost()
    assert take(host).summary == "Done."
    assert "cut off" in said_to_model(server.seen[1])[-1]
    assert [each.role for each in host.messages] == ["user", "assistant"]
    assert not (paths.state / "workspace" / "a").exists()


def test_a_call_written_as_text_is_asked_for_again_and_then_fails(take, server):
    server.script("model", AS_TEXT, says("Seven."), AS_TEXT)
    outcome = take()
    assert (outcome.summary, codes(outcome)) == ("Seven.", [])
    outcome = take()
    assert (outcome.status, outcome.reason, outcome.summary) == ("failed", "malformed", "")
    server.routes["other"] = says("Eight.")
    assert take(models=("model/a", "other/b")).summary == "Eight."


def test_a_refused_path_is_not_answered_with_an_absolute_one(take, server, paths):
    server.script("model", calls("read", path="../a"), calls("write", path=".git/a", content=""), says("Done."))
    take()
    outside, in_git = said_to_model(server.seen[-1], "tool")
    assert "outside" in outside and in_git.startswith(".git/a is")
    assert str(paths.state) not in server.seen[-1].raw.decode()


def test_commands_tell_the_time_in_the_runs_zone(take, server):
    server.script("model", calls("exec", command="date +%z"), says("Done."))
    take(tz="Asia/Tokyo", sandbox="none")
    assert said_to_model(server.seen[-1], "tool") == ["+0900"]


def ends(stop_reason, text="Three disks are fine, but"):
    return streams(delta(stop_reason, content=text), "[DONE]")


@pytest.mark.parametrize("stop_reason", ["network_error", "abort", "never_heard_of"])
def test_a_reply_that_was_broken_off_is_asked_for_again_and_never_given(take, server, stop_reason):
    server.script("model", ends(stop_reason), ends("STOP", "All four are fine."), ends(stop_reason))
    outcome = take()
    assert (outcome.summary, codes(outcome)) == ("All four are fine.", [])
    outcome = take()
    assert (outcome.status, outcome.summary) == ("failed", "") and stop_reason in outcome.error
    server.routes["spare"] = says("Fine.")
    assert take(models=("model/a", "spare/b")).summary == "Fine."


@pytest.mark.parametrize("bad", [ends("length", "Ann likes"), ends("abort", "Ann likes"), says("NO_REPLY")])
def test_a_bad_summary_is_asked_for_again_and_never_replaces_the_history(take, server, bad):
    host = session()
    before = list(host.messages)
    server.routes["model"] = model(says("Done."), bad)
    assert codes(take(host, SMALL)) == ["prompt_cut"] and host.messages[: len(before)] == before
    answers = iter([bad])
    server.routes["model"] = model(says("Done."), lambda request: next(answers, says("The notes."))(request))
    assert codes(take(host, SMALL)) == [] and host.messages[:2] == [SUMMARY_PROMPT, Message("assistant", "The notes.")]
