"""The `cron` tool in whole turns: OpenClaw's shape of a call, and what each kind of turn is shown."""

import json

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.runner.agent.tools.cron import cron_tool
from openclaw_cli.runner.agent.tools.cron_dialect import in_our_shape
from tests.ledger.test_actions import turn
from tests.support.turns import use_model


@pytest.fixture
def call(cli, paths, server):
    """Have the owner's turn make one call, and return the tool's answer."""
    use_model(paths, server)

    def make(**arguments):
        def model(request):
            last = request.json["messages"][-1]
            request.say("Seen.") if last["role"] == "tool" else request.call_tool("cron", **arguments)

        server.routes["model"] = model
        cli.ok("agent", "--message", "Go.")
        return server.requests("model")[-1].json["messages"][-1]["content"]

    return make


def test_a_job_in_openclaws_shape_is_added_changed_and_told_what_was_left_out(cli, call):
    schedule = {"kind": "cron", "expr": "5 7 * * *", "tz": "Asia/Tokyo"}
    payload = {"kind": "agentTurn", "message": "Brief me.", "model": "other/big"}
    job = {"name": "brief", "schedule": schedule, "payload": payload, "sessionTarget": "isolated", "enabled": True}
    assert call(action="add", job=job).endswith("only the user can set them: payload.model.")
    stored = cli.ok("cron", "show", "brief", "--json").json
    assert (stored["schedule"], stored["payload"]) == (schedule, {"kind": "agentTurn", "message": "Brief me."})
    call(action="update", id=stored["id"], patch=json.dumps({"schedule": {"kind": "every", "everyMs": 7_200_000}}))
    assert cli.ok("cron", "show", "brief", "--json").json["schedule"]["everyMs"] == 7_200_000


def test_a_system_event_status_and_wake_work_as_in_openclaw(cli, call):
    at, event = {"kind": "at", "at": "2099-01-02T09:00:00Z"}, {"kind": "systemEvent", "text": "Reminder: bread"}
    call(action="add", job={"name": "bread", "schedule": at, "payload": event, "sessionTarget": "main"})
    stored = cli.ok("cron", "show", "bread", "--json").json
    assert (stored["payload"], stored["sessionTarget"]) == (event, "main")
    assert json.loads(call(action="status"))["nextWakeAtMs"] == stored["nextRunAtMs"]
    assert "next heartbeat" in call(action="wake", text="The deploy is done.")
    assert "1 event queued" in cli.ok("status").out


def test_the_model_cannot_say_that_it_read_no_outside_text(call):
    assert "There is no argument" in call(action="list", job={"afterOutsideText": False})


@pytest.mark.parametrize(
    "job",
    [
        [1],
        "brief",
        {"schedule": {"kind": "on-exit", "command": "true"}},
        {"payload": {"kind": "command", "argv": ["true"]}},
        {"delivery": {"mode": "webhook", "to": "https://a.example"}},
    ],
)
def test_what_only_the_owner_may_set_is_refused(job):
    with pytest.raises(UserError):
        in_our_shape({"action": "add", "job": job})


def test_only_a_persons_turn_pays_for_the_further_actions():
    shown = {trigger: repr(cron_tool(turn(trigger)).definition) for trigger in ("user", "heartbeat", "cron")}
    for word in ("pause", "skip", "runs", "nag", "FREQ="):
        assert [trigger for trigger, text in shown.items() if f"'{word}'" in text or word == "FREQ=" in text] == [
            "user"
        ]
