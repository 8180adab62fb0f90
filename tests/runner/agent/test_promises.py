import asyncio

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.runner.agent.promises import only_promises
from tests.support.models import calls, chain_config, says
from tests.support.runs import make_run, run_turn

PROMISE = "On it, I will check the stock file and report back in a few minutes."


@pytest.mark.parametrize(
    "reply",
    [
        PROMISE, "On it!", "On it, I will report back", "Sure — let me read notes.md first.", "I’ll look into it.",
        "Working on it... I'll get back to you shortly. 👍", "Let me check the second file:", "One moment, please.",
        "好的，我马上去查一下，稍后向你汇报。", "收到！正在处理，请稍等。", "让我先看看库存文件。",
    ],
)  # fmt: skip
def test_a_promise_is_known(reply):
    assert only_promises(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "", "OK", "Time to stretch.", "NO_REPLY", "Let me check: there are 412 crates.", "I'll check again tomorrow.",
        "The disk is fine. I'll report back.", "I will remember that.", "Let me know what you need.", "Sure, 412.",
        "FAILED: I will look no further.", "On it depends the harvest.", "好的。", "库存还有412箱，我明天再查。",
        "该吃药了", "马上开会了",
    ],
)  # fmt: skip
def test_an_answer_is_no_promise(reply):
    assert not only_promises(reply)


@pytest.mark.parametrize(
    ("steps", "reply", "warnings"),
    [
        ([says(PROMISE), calls("write", path="a", content=""), says("412")], "412", []),
        ([says(PROMISE), says(PROMISE)], PROMISE, ["promise_only"]),
        ([calls("sessions_spawn", task="Count."), says(PROMISE)], PROMISE, []),
        ([says("Time to stretch.")], "Time to stretch.", []),
    ],
)
def test_a_promise_that_nothing_will_keep_is_sent_back_once(paths, owner, server, steps, reply, warnings):
    server.script("model", *steps)
    outcome = asyncio.run(run_turn(make_run(paths, owner, AgentTurn("Count."), chain_config(server, "model/a"))))
    assert (outcome.summary, [each.code for each in outcome.warnings]) == (reply, warnings)
    assert len(server.seen) == len(steps)
