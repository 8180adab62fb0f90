import asyncio
import fcntl
import json
import sys
from functools import partial
from pathlib import Path

import pytest
from acp import schema

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.masking import mask
from openclaw_cli.core.runs import Budget, Usage
from openclaw_cli.runner.acp.client import counted
from openclaw_cli.runner.acp.permissions import Permissions, ToolRequest
from openclaw_cli.runner.acp.turn import converse_over_acp
from tests.support.runs import RecordingHost, make_run, run_turn
from tests.support.turns import ACP_AGENT, acp_coder

AGENT = acp_coder()["command"]


@pytest.fixture
def coder(paths, owner):
    def build(*steps, command=AGENT, timeout=None, **fields):
        config = {"acp": {"agents": {"coder": acp_coder(command=command, env={"CODER_TOKEN": "token-of-coder"})}}}
        turn = AgentTurn(json.dumps(steps), model="acp/coder", timeout_seconds=timeout)
        return make_run(paths, owner, turn, config, **fields)

    return build


def take(run):
    return asyncio.run(run_turn(run, partial(converse_over_acp, name="coder")))


def assert_all_ended(run):
    with (run.workdir / "held").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)


def test_a_turn_gets_only_its_own_keys_and_leaves_no_process(coder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ours-alone")
    monkeypatch.setattr("openclaw_cli.runner.acp.client.SAVE_SECONDS", 0.5)
    run = coder(["leave_child"], ["report"])
    outcome = take(run)
    seen = json.loads(outcome.summary)
    assert (outcome.status, outcome.provider, outcome.model) == ("succeeded", "acp", "coder")
    assert outcome.usage == Usage(20, 10)
    assert seen["env"]["CODER_TOKEN"] == "token-of-coder" and mask("token-of-coder") == "***"
    assert not {"OPENAI_API_KEY", "OPENCLAW_STATE_DIR"} & seen["env"].keys()
    assert "NO_REPLY" in seen["prompt"]
    assert run.host.kept_thread == seen["thread"]
    assert [message.role for message in run.host.messages] == ["user", "assistant"]
    assert "token-of-coder" not in run.host.messages[1].text
    assert_all_ended(run)


@pytest.mark.parametrize(("flag", "cost"), [("--load", 0.25), ("--resume", 1.25)])
def test_a_session_resumes_its_thread_without_hearing_the_replay(coder, flag, cost):
    run = coder(["cost", 1.25], ["report"], command=[*AGENT, flag])
    (run.workdir / "earlier").touch()
    run.host.kept_thread = "earlier"
    outcome = take(run)
    assert json.loads(outcome.summary)["thread"] == "earlier"
    assert (outcome.cost_usd, outcome.diagnostics) == (cost, ())


def test_a_thread_that_is_gone_is_replaced_and_permissions_follow_the_sandbox(coder):
    run = coder(["say", "Looking."], ["ask", ["edit", "a.txt"], ["edit", "../b.txt"]], command=[*AGENT, "--load"])
    run.host.kept_thread = "gone"
    outcome = take(run)
    assert outcome.summary == "allow_once reject_once"
    assert run.host.kept_thread != "gone"
    assert "began a new one" in outcome.warnings[-1].message
    assert "edit ../b.txt" in outcome.warnings[0].message
    assert "Looking." in run.host.logged


def test_an_agent_on_the_sdk_understands_us(coder):
    run = coder(command=[sys.executable, str(Path(ACP_AGENT).with_name("acp_sdk_agent.py"))])
    run.host.kept_thread = "gone"
    assert (take(run).summary, run.host.kept_thread) == ("yes", "new")


def test_cancelling_tells_the_agent_and_ends_its_group(coder):
    async def cancel_while_waiting():
        waiting = asyncio.Event()
        host = RecordingHost()
        host.log = lambda text: "waiting" in text and waiting.set()
        run = coder(["leave_child"], ["wait"], host=host)
        task = asyncio.create_task(run_turn(run, partial(converse_over_acp, name="coder")))
        await waiting.wait()
        task.cancel()
        return run, await task

    run, outcome = asyncio.run(cancel_while_waiting())
    assert outcome.status == "cancelled"
    assert (run.workdir / "cancelled").exists()
    assert_all_ended(run)


def test_a_crash_is_noticed_although_a_grandchild_holds_the_pipes(coder):
    run = coder(["leave_child"], ["crash"])
    outcome = take(run)
    assert outcome.status == "failed"
    assert "exited with code 3" in outcome.error
    assert "out of luck with ***" in outcome.error
    assert_all_ended(run)


@pytest.mark.parametrize(
    ("steps", "fields", "reason", "words"),
    [
        ([["say", "No."], ["stop", "refusal"]], {}, "acp", "refusal"),
        ([["cost", 2], ["wait"]], {"budget": Budget(cost_usd=1.0)}, "budget", "--daily-cost"),
        ([], {"command": [*AGENT, "--signed-out"]}, "auth", "acp.agents.coder.env"),
        ([], {"command": ["no-such-agent"]}, "setup", "Cannot start no-such-agent"),
        ([], {"command": ["sh", "-c", "echo Usage: sh"]}, "acp", "exited with code 0"),
        ([], {"command": ["sh", "-c", "head -c 20000000 /dev/zero; cat >/dev/null"]}, "acp", "16 MiB"),
        ([], {"command": ["sh", "-c", "cat >/dev/null"], "timeout": 1}, "timeout", "time limit of 1s"),
    ],
)
def test_a_failure_names_its_cause(coder, steps, fields, reason, words):
    outcome = take(coder(*steps, **fields))
    assert outcome.is_failure
    assert outcome.reason == reason
    assert words in outcome.error


def test_without_the_extra_the_error_says_how_to_get_it(coder, monkeypatch):
    monkeypatch.setitem(sys.modules, "acp", None)
    monkeypatch.setattr("openclaw_cli.core.lazy._loaded", set())  # an earlier test may have loaded it
    assert "pip install '.[acp]'" in take(coder()).error


def file_wish(kind, *paths):
    return ToolRequest(kind, paths=frozenset(paths))


@pytest.mark.parametrize(
    ("wish", "fields", "granted"),
    [
        (file_wish("read", "a"), {"sandbox": "read-only"}, True),
        (file_wish("edit", "a"), {"sandbox": "read-only"}, False),
        (file_wish("edit", "a"), {}, True),
        (file_wish("edit", "a"), {"tools": ("read",)}, False),
        (file_wish("edit", "link/a"), {}, False),
        (file_wish("edit", ".git/config"), {}, False),
        (file_wish("move", "a", "../a"), {}, False),
        (file_wish("delete", "."), {}, False),
        (file_wish("read", "../config.toml"), {}, False),
        (file_wish("edit", "../a"), {"sandbox": "none"}, True),
        (ToolRequest("execute", command="ls -l; make"), {}, True),
    ],
)
def test_permissions_follow_the_rights(paths, owner, tmp_path, wish, fields, granted):
    rights = {key: value for key, value in fields.items() if key != "tools"}
    run = make_run(paths, owner, AgentTurn("Go."), **rights)
    (run.workdir / "link").symlink_to("/srv")
    assert (Permissions(run.bounds(), fields.get("tools")).objection(wish) is None) == granted


@pytest.mark.parametrize(
    ("ended", "reason"), [({"exit_code": 1, "stderr": ""}, None), ({"exit_code": 2, "stderr": "No file"}, "blocked")]
)
def test_an_outside_agent_is_judged_by_its_tools_too(coder, ended, reason):
    outcome = take(coder(["end_call", "failed", ended], ["say", "NO_REPLY"]))
    assert (outcome.reason, "No file" in (outcome.error or "")) == (reason, bool(reason))


def test_an_agent_is_told_the_time_and_only_its_answer_is_kept(coder):
    outcome = take(coder(["report"], tz="Asia/Tokyo"))
    assert "+09:00, Asia/Tokyo" in json.loads(outcome.summary)["prompt"]
    assert take(coder(["say", "<think>Hm.</think>Seven."])).summary == "Seven."
    assert take(coder(["say", "<tool_call>read</tool_call>"])).reason == "malformed"


@pytest.mark.parametrize("offered", [("decline", "cancel"), ("cancel", "decline"), ("cancel",)])
@pytest.mark.parametrize("before", [[], [["say", "I will write it now."]]])
def test_a_refusal_that_ends_the_turn_is_blocked(coder, offered, before):
    run = coder(*before, ["ask_to_write", "a.txt", *offered], sandbox="read-only")
    outcome = take(run)
    assert (outcome.reason, outcome.summary) == ("blocked", "")
    assert "read-only" in outcome.error
    assert f"chose {max(offered)}" in run.host.logged


def test_notices_and_unknown_notifications_stay_out_of_the_reply_and_the_terminal(coder, caplog):
    unknown = [["notify", method, {"sessionUpdate": "weather"}] for method in ("session/update", "_own/x", "new/x")]
    outcome = take(coder(["notice", "Unknown model."], *unknown, ["say", "Seven."]))
    assert (outcome.summary, outcome.diagnostics) == ("Seven.", ("acp/coder: Unknown model.",))
    assert not caplog.records


def test_each_turn_of_a_thread_is_charged_only_what_it_added(coder):
    host = RecordingHost()
    turns = [[["cost", 0.5], ["cost", 1.0]], [["cost", 1.25]], [["cost", 0.125]]]
    runs = (coder(*steps, ["say", "Done."], command=[*AGENT, "--resume"], host=host) for steps in turns)
    assert [take(run).cost_usd for run in runs] == [1.0, 0.25, 0.125]


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        ((50_008, 3, 5, 40_000, 10_000, None), Usage(50_003, 5, 40_000, 10_000)),
        ((110, 100, 10, 80, None, 4), Usage(100, 10, 80)),  # both are parts
        ((114, 20, 10, 80, None, 4), Usage(100, 14, 80)),  # neither is
        ((8, 3, 5, 500, None, None), Usage(503, 5, 500)),  # the total leaves the cache out
        ((110, None, 10, 80, None, None), Usage(100, 10, 80)),
        ((110, 100, None, 80, None, 4), Usage(100, 10, 80)),
        ((110, None, None, None, None, None), Usage(110, 0)),
    ],
)
def test_each_token_counts_once(reported, expected):
    names = [f"{kind}_tokens" for kind in ("total", "input", "output", "cached_read", "cached_write", "thought")]
    assert counted(schema.Usage(**dict(zip(names, reported, strict=True)))) == expected
