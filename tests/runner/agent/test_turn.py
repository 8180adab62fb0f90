import asyncio

import pytest

from openclaw_cli.config.settings import SET_A_MODEL
from openclaw_cli.core.errors import StoreError
from openclaw_cli.core.jobs import TOOLS, AgentTurn
from openclaw_cli.core.runs import Budget, Usage
from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.agent.context import NO_REPLY_CAME, NO_RESULT
from tests.support.models import calls, chain_config, delta, hangs, refuses, says, streams
from tests.support.runs import RecordingHost, make_run, run_turn
from tests.support.turns import said_to_model, use_model

PRICED = {"models": [{"id": "a", "cost": {"input": 2, "output": 10}}]}
TOO_LONG = refuses(400, {"error": {"message": "Too much", "code": "context_length_exceeded"}})


@pytest.fixture
def build(paths, owner, server):
    def build_run(turn=None, provider=None, defaults=None, **fields):
        config = chain_config(server, "model/a", provider=provider, **(defaults or {}))
        return make_run(paths, owner, turn or AgentTurn("Go."), config, **fields)

    return build_run


def take(run):
    return asyncio.run(run_turn(run))


def long_session(turns=40):
    pairs = ((Message("user", f"Question {n}"), Message("assistant", f"{n} " + "word " * 200)) for n in range(turns))
    return RecordingHost(message for pair in pairs for message in pair)


def test_a_turn_uses_tools_recovers_from_an_error_and_is_priced(build, server):
    steps = calls("read", path="a.txt"), calls("write", path="a.txt", content="é"), says(" Done.\nNO_REPLY")
    server.script("model", *steps)
    run = build(provider=PRICED)
    outcome = take(run)
    assert (outcome.status, outcome.summary) == ("succeeded", " Done.\nNO_REPLY")
    assert (outcome.usage, outcome.cost_usd) == (Usage(30, 15), pytest.approx(210e-6))
    assert (run.workdir / "a.txt").read_text(encoding="utf-8") == "é"
    assert [each.role for each in run.host.messages] == ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert [each.is_error for each in run.host.messages if each.role == "tool"] == [True, False]
    assert "> write" in run.host.logged and "Done." in run.host.logged


def test_with_no_model_the_turn_is_skipped(paths, owner):
    run = make_run(paths, owner, AgentTurn("Go."))
    outcome = take(run)
    assert (outcome.status, outcome.reason, run.host.messages) == ("skipped", "no-model", [])
    assert outcome.error.endswith(SET_A_MODEL)


def test_a_light_cron_request_is_at_most_3_kb_with_its_tools(build, server):
    run = build(AgentTurn("Say hello.", light_context=True), job_id="0" * 36)
    (run.workdir / "AGENTS.md").write_text("rule " * 4000)
    assert take(run).cost_usd == 0  # a local model
    request = server.seen[0]
    assert {tool["function"]["name"] for tool in request.json["tools"]} == set(TOOLS) - {
        "web_fetch",
        "web_search",
        "sessions_history",
    }
    assert len(request.raw) <= 3072


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"defaults": {"maxSteps": 2}}, "max-steps"),
        ({"budget": Budget(tokens=20)}, "budget"),
        ({"budget": Budget(cost_usd=100e-6), "provider": PRICED}, "budget"),
    ],
)
def test_an_endless_turn_is_stopped_between_steps(build, server, fields, reason):
    server.routes["model"] = calls("message", text="Again")
    run = build(**fields)
    outcome = take(run)
    assert (outcome.status, outcome.reason, outcome.transient) == ("failed", reason, False)
    assert (len(server.seen), outcome.usage) == (2, Usage(20, 10))
    assert run.host.messages[-1].role == "tool"


def test_what_a_budget_cannot_count_is_said(build, server):
    server.routes["model"] = streams(delta("length", content="A start"), "[DONE]")
    outcome = take(build(AgentTurn("Go.", model="model/gpt-9-unlisted", fallbacks=()), budget=Budget(cost_usd=1.0)))
    assert outcome.usage.input_tokens > 100
    for words, note in zip(
        ("estimated", "no known price", "cut short"),
        (*outcome.diagnostics, *(each.message for each in outcome.warnings)),
        strict=True,
    ):
        assert words in note


def test_no_secret_reaches_the_model(build, server):
    server.script("model", calls("read", path="AGENTS.md"), says("Done."))
    host = RecordingHost([Message("user", "Old sk-test-secret"), Message("assistant", "Fine.")])
    run = build(AgentTurn("Use sk-test-secret"), data="Or sk-test-secret", host=host)
    (run.workdir / "AGENTS.md").write_text("The key is sk-test-secret")
    assert take(run).status == "succeeded"
    assert b"sk-test-secret" not in server.seen[1].raw
    assert server.seen[1].raw.count(b"***") == 5


def test_the_first_request_does_not_wait_for_the_store(build, server):
    class SlowHost(RecordingHost):
        async def record(self, messages):
            await asyncio.to_thread(server.wait, "model")
            await super().record(messages)

    run = build(host=SlowHost())
    assert take(run).diagnostics == ()
    assert [message.text for message in run.host.messages] == ["Go.", "Done."]


def test_a_store_that_fails_does_not_cost_the_reply(build):
    class FullHost(RecordingHost):
        async def record(self, messages):
            raise StoreError("The disk is full.")

    outcome = take(build(host=FullHost()))
    assert (outcome.status, outcome.summary) == ("succeeded", "Done.")
    assert "The disk is full." in outcome.warnings[0].message


def test_a_bug_is_an_outcome_too(build):
    run = build()
    run.host.transcript = None
    outcome = take(run)
    assert (outcome.status, outcome.reason) == ("failed", "internal")
    assert "Traceback" in run.host.logged


def test_a_cancel_during_a_tool_leaves_a_transcript_that_can_be_resent(build, server):
    server.script("model", calls("message", text="Hi"), says("Done."))

    class StuckHost(RecordingHost):
        async def act(self, action):
            assert not any(message.tool_calls for message in self.messages)
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

    run = build(host=StuckHost())
    outcome = take(run)
    assert (outcome.status, outcome.usage, outcome.model) == ("cancelled", Usage(10, 5), "a")
    assert take(build(AgentTurn("Next."), host=run.host)).status == "succeeded"
    sent = [message["content"].partition("\n\n(Current")[0] for message in server.seen[1].json["messages"][1:]]
    assert sent == ["Go.", "", NO_RESULT, NO_REPLY_CAME, "Next."]


def test_a_cancel_during_a_model_call(build, server):
    server.routes["model"] = hangs

    async def cancel_once_asked():
        task = asyncio.create_task(run_turn(build()))
        await asyncio.to_thread(server.wait, "model")
        task.cancel()
        return await task

    outcome = asyncio.run(cancel_once_asked())
    assert (outcome.status, outcome.provider, outcome.transient) == ("cancelled", "model", False)


def test_the_default_time_limit_comes_from_the_config(build, server):
    server.routes["model"] = hangs
    assert take(build(defaults={"timeoutSeconds": 1})).status == "timed_out"


def test_a_prompt_too_long_by_itself_does_not_cost_the_session(build, server):
    server.routes["model"] = TOO_LONG
    run = build(AgentTurn("word " * 100_000), host=long_session(3))
    assert take(run).reason == "context_overflow"
    assert run.host.messages[:6] == long_session(3).messages


def test_a_small_fallback_does_not_shorten_the_stored_session(paths, owner, server):
    server.routes["p"] = refuses(400)
    config = chain_config(server, "p/big", "model/a", provider={"models": [{"id": "a", "contextWindow": 6000}]})
    run = make_run(paths, owner, AgentTurn("Go."), config, host=long_session())
    assert take(run).summary == "Done."
    assert len(server.requests("model")[-1].json["messages"]) < 20
    assert len(run.host.messages) == 82


def test_max_spawn_depth_can_forbid_subagents(cli, paths, server):
    use_model(paths, server, subagents={"maxSpawnDepth": 0})
    server.script("model", calls("sessions_spawn", task="Look."), says("Alone."))
    assert cli.ok("agent", "--message", "Go.").out == "Alone.\n"
    assert "subagent" in said_to_model(server.seen[-1], "tool")[0].lower()
    assert not cli.ok("tasks", "list", "--json").json["tasks"]
