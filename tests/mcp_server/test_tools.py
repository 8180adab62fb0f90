"""The rules of `mcp serve`, without the SDK."""

import pytest

from openclaw_cli.host.clock import now_ms
from openclaw_cli.mcp_server import tools


@pytest.fixture
def call(paths):
    return lambda tool, allow=False, **given: tools.call(paths, tool, given, now_ms(), allow_commands=allow)


def jobs(cli):
    return cli.ok("cron", "list", "--all", "--json").json["jobs"]


def test_a_command_and_each_change_to_it_wait_for_approval(call, cli):
    asked = {"schedule": "every 1h", "name": "备份", "command": "echo one"}
    held = call("cron_add", **asked).data
    assert held["status"] == "awaiting_approval" and "No gateway" in held["gateway"] and not jobs(cli)
    assert call("cron_add", **asked).data["inboxId"] == held["inboxId"]
    assert "approval" in call("cron_edit", job="备份", enabled=True).text and not call("cron_run", job="备份").data
    assert "echo one" in cli.ok("inbox", "show", held["inboxId"]).out
    cli.ok("inbox", "approve", held["inboxId"])
    approved = jobs(cli)
    first, second = (call("cron_edit", job="备份", command=each).data for each in ("echo two", "echo three"))
    assert not any(each.data for each in (call("cron_run", job="备份"), call("cron_edit", job="备份", remind="x")))
    assert not call("cron_remove", job="备份").data and jobs(cli) == approved
    cli.ok("inbox", "approve", first["inboxId"])
    assert "was changed" in cli("inbox", "approve", second["inboxId"]).err
    assert jobs(cli)[0]["payload"]["argv"][-1] == "echo two"
    assert "U+202E" in call("cron_add", schedule="1h", command="echo \u202e").text


def test_the_operator_can_allow_commands(call, cli):
    assert call("cron_add", True, schedule="every 1h", name="a", command="true").data["enabled"]
    assert "Queued" in call("cron_run", True, job="a").text
    assert call("cron_remove", True, job="a").data and not jobs(cli)


@pytest.mark.parametrize(
    "flags",
    [
        "--every 1h --when true", "--every 1h --until true", "--every 1h --allow-web", "--every 1h --sandbox none",
        "--every 1h --project .", "--every 1h --session session:private", "--every 1h --model acp/claude",
        "--every 1h --agent other", "--every 1h --tools sessions_history", "--on-exit true", "--watch .",
        '--stream-command ["true"]',
    ],
)  # fmt: skip
def test_a_job_with_more_rights_is_left_alone(call, cli, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "home")
    cli.ok("cron", "add", "--name", "a", "--message", "Go", *flags.split())
    before = jobs(cli)
    for change in ({"message": "Other"}, {"schedule": "every 2h"}, {"enabled": True}, {"command": "true"}):
        assert "For the user" in call("cron_edit", job="a", **change).text
    assert "For the user" in call("cron_run", job="a").text and jobs(cli) == before


def test_a_job_is_no_way_to_reach_its_followers_or_recipients(call, cli, server):
    call("cron_add", schedule="every 1h", name="a", remind="Hello")
    cli.ok("cron", "add", "--name", "b", "--after", "a", "--command", "cat")
    assert (
        "sets off b" in call("cron_edit", job="a", remind="x").text and "sets off b" in call("cron_run", job="a").text
    )
    for flag in ("--webhook", "--ping"):
        cli.ok("cron", "add", "--name", flag[2:], "--every", "1h", "--message", "Go", "--disabled", flag, server.url)
        assert "recipient" in call("cron_edit", job=flag[2:], enabled=True).text


def test_a_failure_is_explained_in_bounds_and_without_secrets(call, cli):
    line = "seq 20000; echo $WORD https://example.com/?k=in-the-url >&2; exit 3"
    cli.ok("cron", "add", "--name", "a", "--every", "1h", "--command", line, "--command-env", "WORD=in-a-variable")
    cli("cron", "run", "a", "--wait")
    (task,) = call("tasks_list", job="a", status="failed").data["tasks"]
    shown = call("tasks_show", task=task["taskId"])
    assert "left out" in shown.data["log"] and "k=***" in shown.text
    why = call("cron_why", job="a")
    assert "Failed" in why.text
    for answer in (shown, why, *map(call, ("cron_list", "tasks_list", "tasks_audit", "inbox_list"))):
        assert answer.data and len(answer.text) < 70_000
        assert "in-a-variable" not in answer.text and "in-the-url" not in answer.text


def test_notify_goes_to_the_default_target(call, cli, server):
    call("notify", text="你好")
    assert call("inbox_list").data["items"][0]["text"] == "你好"
    cli.ok("config", "set", "channels.defaultTarget", f"webhook:{server.url}/hook")
    assert call("notify", text="Done").data["result"] == "Queued for delivery."


def test_bad_arguments_are_told_with_the_remedy(call):
    assert "The arguments are" in call("cron_add", schedule="1h", message="Go", sandbox="none").text
    assert "exactly one" in call("cron_add", schedule="1h").text
    assert "once a minute" in call("cron_add", schedule="every 1s", remind="x").text


def test_every_argument_says_its_type():
    arguments = [each for tool in tools.TOOLS.values() for each in tool.schema["properties"].values()]
    choices = [each for each in arguments if "enum" in each]
    assert all("type" in each for each in arguments) and choices
    assert all(each["type"] == "string" and isinstance(value, str) for each in choices for value in each["enum"])


def test_a_client_reads_a_whole_prompt_and_its_runs_and_undoes_its_own_pause(cli, call):
    prompt = "Work. " * 400 + "In Portuguese."
    cli.ok("cron", "add", "every 1h", "--name", "wide", "--message", prompt, "--allow-web")
    assert call("cron_get", job="wide").data["message"] == prompt and call("cron_runs", job="wide").data["runs"] == []
    assert "Paused wide until" in call("cron_pause", job="wide", action="pause", until="3d").text
    assert "Resumed" in call("cron_pause", job="wide", action="resume").text
    cli.ok("cron", "pause", "wide")
    assert not call("cron_pause", job="wide", action="resume").data
