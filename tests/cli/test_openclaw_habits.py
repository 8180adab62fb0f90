"""Ways of calling the command line that scripts bring from OpenClaw."""

import os

import pytest

from tests.support.gateway import write_config
from tests.support.models import says
from tests.support.receivers import Telegram
from tests.support.turns import use_model, write_checklist


def test_client_flags_may_come_before_the_command(cli):
    assert cli.ok("cron", "--token", "list", "--timeout=5", "--json", "list").json["jobs"] == []
    assert cli.ok("system", "--expect-final", "heartbeat", "--port", "1", "enable").json["enabled"]
    assert "only on this machine" in cli("cron", "--url", "ws://elsewhere.invalid", "list").err


def test_a_fixed_word_may_be_padded_or_capitalised(cli):
    flags = ["--system-event", " Hi ", "--wake", " Next-Heartbeat ", "--overlap", "QUEUE"]
    job = cli.ok("cron", "add", "--every", "1h", *flags).json
    assert (job["wakeMode"], job["overlap"]) == ("next-heartbeat", "queue")


def test_a_profile_has_its_own_jobs_and_its_commands_stay_in_it(cli, monkeypatch, tmp_path):
    assert "no effect" in cli.ok("--profile", "work", "cron", "list").err
    monkeypatch.delenv("OPENCLAW_STATE_DIR")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    cli.ok("--profile", "work", "cron", "add", "a", "--manual", "--command", "echo $OPENCLAW_STATE_DIR")
    folder = cli.ok("cron", "run", "a", "--wait", "--profile=work").json["run"]["summary"]
    assert folder.endswith("/openclaw-work") and "OPENCLAW_STATE_DIR" not in os.environ
    monkeypatch.setenv("OPENCLAW_STATE_DIR", folder)
    assert cli.ok("--profile", "default", "cron", "list", "--json").json["jobs"] == []
    assert cli("--profile", "../x", "status").code == 2
    assert "more than once" in cli("--profile", "a", "--profile", "b", "status").err


@pytest.mark.parametrize("own", [(), ("--",), ("--name", "run"), ("--profile", "default", "--keep-background")])
def test_the_command_of_tasks_run_keeps_its_own_profile_and_json_flags(cli, own):
    assert cli.ok("tasks", "run", *own, "echo", "--profile", "prod", "--json").out == "--profile prod --json\n"


def test_strict_json_takes_nothing_else(cli):
    key = "agents.defaults.heartbeat.every"
    assert "not JSON" in cli("config", "set", key, "1h", "--strict-json").err
    cli.ok("config", "set", key, '"1h"', "--strict-json")
    assert cli("config", "set", "cron.enabled", '"false"', "--strict-json").code == 1
    assert cli.ok("config", "get", key).out == "1h\n"


def test_sessions_are_deleted_one_by_one_and_only_when_meant(cli, paths, server):
    use_model(paths, server)
    cli.ok("agent", "-m", "Hi", "--session-key", "notes")
    assert "--yes" in cli("sessions", "delete", "notes").err
    assert cli.ok("sessions", "delete", "notes", "--dry-run", "--json").json["results"][0]["status"] == "would_delete"
    result = cli("sessions", "delete", "none", "main", "notes", "--yes", "--json")
    assert (result.code, [each["status"] for each in result.json["results"]]) == (1, ["not_found", "failed", "deleted"])
    assert cli("sessions", "show", "notes").code == 1


@pytest.mark.parametrize(("allowed", "chat"), [([77, 88], "77"), ([], "-5")])
def test_a_heartbeat_for_the_owner_reaches_the_owner(cli, paths, server, allowed, chat):
    telegram = Telegram(server)
    channels = {"defaultTarget": "telegram:-5", "telegram": telegram.config | {"allowFrom": allowed}}
    use_model(paths, server, {"channels": channels})
    server.routes["model"] = says("The disk is full.")
    write_checklist(paths, "- Watch the disk.")
    cli.ok("config", "set", "agents.defaults.heartbeat.target", "Owner")
    cli.ok("heartbeat", "run")
    cli.ok("gateway", "run", "--once")
    assert [str(each.json["chat_id"]) for each in server.requests("telegram") if "text" in each.json] == [chat]


def run_once(cli, tmp_path, *flags):
    cli.ok("cron", "add", "a", "--manual", "--command", f"echo ran | tee -a {tmp_path}/runs", *flags)
    return cli("cron", "run", "a", "--wait").json["run"]["taskId"]


def test_a_retry_sends_a_refused_result_again_and_does_not_repeat_the_work(cli, server, tmp_path):
    server.routes["hook"] = lambda request: request.reply(404)
    task = run_once(cli, tmp_path, "--webhook", f"{server.url}/hook")
    assert cli("tasks", "retry", task).code == 1
    server.routes["hook"] = lambda request: request.reply(200)
    assert cli.ok("tasks", "retry", task, "--json").json["deliveryStatus"] == "delivered"
    assert (len(server.requests("hook")), (tmp_path / "runs").read_text()) == (3, "ran\n")
    cli.ok("tasks", "retry", task, "--wait")
    assert (tmp_path / "runs").read_text() == "ran\nran\n"


def test_a_retry_sends_to_a_chat_that_has_been_set_up_since(cli, paths, server, tmp_path):
    task, telegram = run_once(cli, tmp_path, "--to", "telegram:7"), Telegram(server)
    assert "still cannot be sent" in cli("tasks", "retry", task).err
    write_config(paths, {"channels": {"telegram": telegram.config}})
    cli.ok("tasks", "retry", task, "--wait")
    assert (len(telegram.texts), (tmp_path / "runs").read_text()) == (1, "ran\n")
    assert cli.ok("cron", "runs", "a").json["entries"][0]["deliveryStatus"] == "delivered"


def test_a_reply_is_delivered_and_has_openclaws_keys(cli, paths, server):
    telegram = Telegram(server)
    use_model(paths, server, {"channels": {"telegram": telegram.config}})
    flags = ["agent", "-m", "A private question", "--channel", "telegram", "--to", "7", "--json", "--timeout", "0"]
    kept = cli.ok(*flags, "--local")
    assert kept.json["payloads"] == kept.json["result"]["payloads"] == [{"text": "Done.", "mediaUrl": None}]
    assert "--deliver" in kept.err and telegram.texts == []
    assert cli.ok(*flags, "--deliver").json["deliveryStatus"]["status"] == "sent"
    assert telegram.texts == ["Done."]
    telegram.upcoming.append(lambda request: request.reply(403, "no"))
    refused = cli(*flags, "--deliver")
    assert (refused.code, refused.json["reply"], refused.json["deliveryStatus"]["status"]) == (1, "Done.", "failed")
    server.routes["model"] = says("NO_REPLY")
    assert cli.ok(*flags, "--deliver").json["deliveryStatus"]["status"] == "suppressed"


def test_the_config_names_where_failure_alerts_go_unless_a_job_does(cli, paths, server):
    server.routes["usual"] = server.routes["own"] = lambda request: request.reply(200)
    write_config(paths, {"cron": {"failureAlert": {"mode": "webhook", "to": f"{server.url}/usual"}}})
    own = ["--failure-alert-mode", "webhook", "--failure-alert-to", f"{server.url}/own", "--failure-alert-after", "1"]
    for name, flags in (("a", []), ("b", own)):
        cli.ok("cron", "add", name, "--manual", "--command", "false", *flags)
        cli("cron", "run", name, "--wait")
    assert [[each.json["jobName"] for each in server.requests(route)] for route in ("usual", "own")] == [["a"], ["b"]]


def test_a_time_limit_of_0_in_the_config_is_none(cli, paths, server):
    use_model(paths, server)
    cli.ok("config", "set", "agents.defaults.timeoutSeconds", "0")
    assert cli.ok("agent", "-m", "Hi").out == "Done.\n"


@pytest.mark.parametrize("payload", ["--message", "--command"])
def test_a_jobs_time_limit_of_0_is_a_week(cli, payload):
    job = cli.ok("cron", "add", "--every", "1h", payload, "date", "--timeout-seconds", "0").json
    assert job["payload"]["timeoutSeconds"] == 7 * 86_400


def test_names_lose_their_padding(cli):
    job = cli.ok("cron", "add", "--every", " 1H ", "--message", "Go", "--agent", " Main ", "--to", " telegram:7 ").json
    assert (job["agentId"], job["delivery"]["to"]) == ("main", "telegram:7")


def test_a_system_events_turn_has_only_its_tools(cli, paths, server):
    use_model(paths, server)
    cli.ok("cron", "add", "a", "--manual", "--system-event", "Look", "--tools", "read")
    cli.ok("cron", "run", "a", "--wait")
    [request] = server.requests("model")
    assert [tool["function"]["name"] for tool in request.json["tools"]] == ["read"]
    assert "cannot be limited" in cli("cron", "edit", "a", "--wake", "next-heartbeat").err
    assert "toolsAllow" not in cli.ok("cron", "edit", "a", "--clear-tools").json["payload"]
