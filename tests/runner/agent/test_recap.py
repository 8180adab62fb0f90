"""What a patrol is sent of its session, and what that costs."""

import asyncio

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.transcript import Message, ToolCall
from openclaw_cli.runner.agent import chain, session
from openclaw_cli.runner.agent.summary import SUMMARY_PROMPT
from tests.support.models import chain_config, refuses, says
from tests.support.runs import RecordingHost, make_run, run_turn


class Quiet(RecordingHost):
    """As a quiet patrol, it adds nothing to the session."""

    async def record(self, messages):
        pass

    def talk(self, numbers, words=200):
        for n in numbers:
            self.messages += [
                Message("user", f"Question {n}."),
                Message("assistant", f"Answer {n}. " + "word " * words),
            ]
        return self


@pytest.fixture
def patrol(paths, owner, server, monkeypatch):
    monkeypatch.setattr(chain, "COOLDOWNS", chain.Cooldowns())

    def take(host, summary=None, **heartbeat):
        """Returns the requests for a summary, and the patrol's own."""
        before, summary = len(server.seen), summary or says("The notes.")
        server.routes["model"] = lambda request: (says("HEARTBEAT_OK") if "tools" in request.json else summary)(request)
        config = chain_config(server, "model/a", heartbeat=heartbeat)
        outcome = asyncio.run(run_turn(make_run(paths, owner, AgentTurn("Go."), config, host, trigger="heartbeat")))
        assert (outcome.status, outcome.warnings) == ("succeeded", ())
        *summaries, own = (each.raw.decode() for each in server.seen[before:])
        return summaries, own

    return take


def test_the_summary_is_paid_for_once_and_the_session_stays_whole(patrol):
    host = Quiet().talk(range(40))
    stored = list(host.messages)
    [asked], own = patrol(host)
    assert "Question 0." in asked and "Question 0." not in own and "The notes." in own and "Question 39." in own
    assert patrol(host)[0] == [] and host.messages == stored
    summaries, own = patrol(host.talk([40], words=20))
    assert summaries == [] and "Question 40." in own and "The notes." in own
    [asked], _ = patrol(host.talk(range(41, 50)))
    assert "The notes." in asked and "Question 41." in asked and "Question 0." not in asked


@pytest.mark.parametrize("words", [1, 90, 300, 5000])
def test_every_exchange_is_shown_whole_or_has_been_summarized_once(patrol, words):
    host, asked = Quiet(), ""
    for count in range(1, 9):
        summaries, own = patrol(host.talk([count], words))
        asked += "".join(summaries)
        assert f"Question {count}." in own
        for n in range(1, count + 1):
            assert asked.count(f"Question {n}.") == 1 or f"Answer {n}. " + "word " * words in own
            assert asked.count(f"Question {n}.") <= 1


def test_tool_output_is_neither_sent_nor_summarized(patrol):
    call = Message("assistant", tool_calls=(ToolCall("c", "read", "{}"),))
    said = [
        Message("user", "Read."),
        call,
        Message("tool", "page " * 9000, tool_call_id="c"),
        Message("assistant", "42"),
    ]
    summaries, own = patrol(Quiet(said))
    assert summaries == [] and "page page" not in own and '"42"' in own


def test_notes_are_not_used_for_a_session_that_has_been_rewritten(patrol):
    host = Quiet().talk(range(40))
    patrol(host, says("Stale."))
    host.messages = [SUMMARY_PROMPT, Message("assistant", "Its own summary.")]
    [asked], own = patrol(host.talk(range(100, 150)))
    assert "Its own summary." in asked and "Question 100." in asked and "Stale." not in asked + own


def test_a_model_that_cannot_summarize_is_not_paid_to_try_at_every_patrol(patrol):
    host = Quiet().talk(range(40))
    summaries, own = patrol(host, says("HEARTBEAT_OK"))
    assert len(summaries) == 2 and "Only excerpts" in own and "user: Question 35." in own
    assert patrol(host)[0] == []


def test_a_summary_that_was_refused_is_asked_for_at_the_next_patrol(patrol):
    host = Quiet().talk(range(40))
    assert "Only excerpts" in patrol(host, refuses(429, "", {"Retry-After": 7200}))[1]
    assert "The notes." in patrol(host)[1]


def test_the_full_context_is_the_whole_session(patrol):
    summaries, own = patrol(Quiet().talk(range(40)), context="full")
    assert summaries == [] and all(f"Question {n}." in own for n in range(40))


def test_a_session_in_which_only_patrols_speak_stays_bounded(patrol, monkeypatch):
    monkeypatch.setattr(session, "_MOST_STORED_TOKENS", 10_000)
    host = Quiet().talk(range(40))
    patrol(host)
    assert [each.text for each in host.messages[1:3]] == ["The notes.", "Question 39."]


def test_the_notes_take_in_all_of_a_very_long_session_and_an_outage_loses_none_that_were_paid_for(patrol):
    host, replies = Quiet().talk(range(500), words=1200), iter([says("The notes.")] * 7)
    first, _ = patrol(host, lambda request: next(replies, refuses(400))(request))
    second, _ = patrol(host)
    assert [n for n in range(495) if f"Question {n}." not in "".join(first + second)] == []
    assert "Question 0." not in "".join(second)
