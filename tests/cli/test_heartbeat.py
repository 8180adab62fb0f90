import json

import pytest

from openclaw_cli.ledger.tables import sessions
from tests.support.gateway import write_config
from tests.support.models import calls, hangs, refuses, says
from tests.support.receivers import Telegram
from tests.support.turns import acp_coder, inbox_texts, said_to_model, use_model, write_checklist, write_hook
from tests.support.world import World


@pytest.fixture(autouse=True)
def checklist(paths):
    write_checklist(paths)


def patrol(cli, *flags):
    return cli.ok("heartbeat", "run", "--json", *flags).json


def test_a_skip_says_why_and_what_to_do(cli, paths):
    assert patrol(cli)["reason"] == "no-model"
    assert "config set agents.defaults.model.primary" in cli.ok("heartbeat", "run").out
    write_checklist(paths, "# Nothing yet\n")
    assert f"Add a line to {paths.state}/workspace/HEARTBEAT.md" in cli.ok("heartbeat", "run").out
    assert "Did you mean main?" in cli.ok("heartbeat", "run", "--agent", "mian").err
    assert "not an agent id" in cli("heartbeat", "run", "--agent", "../x").err


def test_talk_on_the_way_to_a_quiet_reply_is_not_sent(cli, paths, server):
    def looking(request):
        call = {"index": 0, "id": "1", "function": {"name": "read", "arguments": '{"path": "HEARTBEAT.md"}'}}
        request._complete({"content": "Looking.", "tool_calls": [call]}, "tool_calls")

    use_model(paths, server)
    server.script("model", looking, says("All quiet.\nHEARTBEAT_OK"))
    assert patrol(cli)["status"] == patrol(cli)["status"] == "ok-token"
    assert inbox_texts(cli) == [] and cli.ok("tasks", "list", "--json").json["count"] == 0
    assert len(server.requests("model")[-1].json["messages"]) == 2


@pytest.mark.parametrize("light", [False, True])
def test_model_and_light_context(cli, paths, server, light):
    write_checklist(paths, "I like tea.", name="SOUL.md")
    use_model(paths, server, heartbeat={"model": "model/cheap", "lightContext": light})
    patrol(cli)
    [request] = server.requests("model")
    assert request.json["model"] == "cheap" and "Count the boxes" in said_to_model(request)[0]
    assert ("I like tea." in said_to_model(request, "system")[0]) != light


def test_an_alert_goes_to_the_target_on_its_account_with_no_gateway(cli, paths, server):
    usual, night = Telegram(server), Telegram(server, "night")
    channels = {"telegram": usual.config | {"accounts": {"night": night.config}}}
    use_model(paths, server, {"channels": channels}, heartbeat={"target": "telegram", "to": 77, "accountId": "night"})
    server.script("model", says("磁盘已用 97%"))
    assert patrol(cli)["preview"] == "磁盘已用 97%"
    assert patrol(cli)["reason"] == "duplicate"
    assert [(each.to, each.text) for each in night.messages] == [("77", "磁盘已用 97%")] and not usual.messages


@pytest.mark.parametrize(("keys", "sent"), [({}, True), ({"target": "none"}, False)])
def test_the_default_target_is_used_unless_the_target_is_none(cli, paths, server, keys, sent):
    use_model(paths, server, {"channels": {"defaultTarget": f"{server.url}/hook"}}, heartbeat=keys)
    patrol(cli)
    assert (len(server.requests("hook")), inbox_texts(cli)) == ((1, []) if sent else (0, ["Done."]))


def test_last_is_not_a_chat_that_some_job_wrote_to(cli, paths, server):
    telegram = Telegram(server)
    use_model(paths, server, {"channels": {"telegram": telegram.config}}, heartbeat={"target": "last"})
    cli.ok("cron", "add", "every 1h", "--name", "hi", "--command", "echo hi", "--to", "telegram:5")
    cli.ok("cron", "run", "hi", "--wait")
    patrol(cli)
    assert [(each.to, each.text) for each in telegram.messages] == [("5", "hi")]
    assert "Done." in [item["text"] for item in cli.ok("inbox", "list", "--json").json["items"]]


def test_an_alert_calls_its_hook_unless_that_hook_asked_for_the_patrol(cli, paths, server, tmp_path, monkeypatch):
    use_model(paths, server)
    server.script("model", says("Disk is full"), says("The disk is still full"))
    write_hook(paths, "pager", "heartbeat:alert", tmp_path / "event")
    cli.ok("hooks", "enable", "pager")
    patrol(cli)
    monkeypatch.setenv("OPENCLAW_HOOK_CHAIN", "pager")
    assert patrol(cli)["status"] == "sent"
    assert json.loads((tmp_path / "event").read_text())["context"]["text"] == "Disk is full"


def test_only_a_patrol_with_events_uses_the_thread_of_an_outside_agent(cli, paths):
    heartbeat = {"model": "acp/coder", "prompt": '[["report"]]'}
    coder = acp_coder("--resume")
    write_config(paths, {"acp": {"agents": {"coder": coder}}, "agents": {"defaults": {"heartbeat": heartbeat}}})
    (paths.state / "workspace" / "HEARTBEAT.md").unlink()
    cli.ok("system", "event", "--text", "It rained.")
    patrol(cli)
    patrol(cli)
    routine, woken = (json.loads(text)["thread"] for text in inbox_texts(cli))
    assert World(paths).read(sessions.get, "agent:main:main").thread == woken != routine


def test_the_message_tool_does_not_repeat_an_alert_either(cli, paths, server):
    telegram = Telegram(server)
    use_model(paths, server, {"channels": {"telegram": telegram.config}}, heartbeat={"target": "telegram:1"})
    server.script("model", *[calls("message", text="Disk is full"), says("Disk is full")] * 2)
    patrol(cli)
    patrol(cli)
    assert telegram.texts == ["Disk is full"]


@pytest.mark.parametrize(("answer", "cause"), [(refuses(401), "401"), (hangs, "heartbeat.timeoutSeconds")])
def test_a_failure_exits_1_and_alerts(cli, paths, server, answer, cause):
    use_model(paths, server, heartbeat={"timeoutSeconds": 1 if answer is hangs else 60})
    server.script("model", answer)
    result = cli("heartbeat", "run", "--json")
    assert (result.code, result.json["status"]) == (1, "failed") and cause in result.json["error"]
    assert cause in cli("health").out
    # A provider that kept one patrol waiting may answer the next, so that is told only if it lasts.
    assert [cause in text for text in inbox_texts(cli)] == ([] if answer is hangs else [True])


def test_status_history_and_the_switch(cli, paths, server):
    assert "heartbeat run" in cli.ok("heartbeat", "history").out
    write_checklist(paths, "tasks:\n- name: 邮件\n  interval: 1h\n  prompt: Read it\n")
    use_model(paths, server, {"agents": {"entries": {"ops": {}}}}, heartbeat={"every": "5m"})
    patrol(cli)
    patrol(cli)
    patrol(cli, "--agent", "OPS")
    assert cli.ok("heartbeat", "disable", "--json").json == {"ok": True, "enabled": False}
    main, ops = cli.ok("heartbeat", "status", "--json").json["agents"]
    assert (main["enabled"], main["everyMs"], main["checklist"]) == (False, 300_000, "邮件 (every 1h)")
    assert (main["last"]["reason"], ops["everyMs"], ops["checklist"]) == ("no-tasks-due", 0, "none")
    assert "heartbeat enable" in cli.ok("heartbeat", "status").out
    cli.ok("heartbeat", "enable")
    shown = cli.ok("heartbeat", "status", "--agent", "main")
    assert "every 5m" in shown.out and "ops" not in shown.out and "No gateway" in shown.err
    entries = cli.ok("heartbeat", "history", "--agent", "main", "--json").json["entries"]
    assert [each["status"] for each in entries] == ["skipped", "sent"]
    assert len(cli.ok("heartbeat", "history", "--limit", 1).out.splitlines()) == 2
