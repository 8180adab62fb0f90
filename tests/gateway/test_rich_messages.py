"""Rendered replies and their files, from a run through the outbox to a chat."""

import os
import shutil
import subprocess

import msgspec
import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome, Place, RunSpec
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.channels.targets import parse_target
from openclaw_cli.runner.attaching import copy_files
from openclaw_cli.runner.run import Run
from tests.support.outbox import Post, Unhurried
from tests.support.receivers import DingTalk, Telegram
from tests.support.turns import use_model, write_checklist
from tests.support.uploads import takes_files

PICTURE = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def chat(paths, server):
    telegram = takes_files(Telegram(server))
    use_model(paths, server, {"channels": {"defaultTarget": telegram.target, "telegram": telegram.config}})
    (paths.state / "workspace").mkdir()
    (paths.state / "workspace/chart.png").write_bytes(PICTURE)
    return telegram


def run(cli, server, reply, *flags, code=0):
    server.routes["model"] = lambda request: request.say(reply)
    cli.ok("cron", "add", "--name", "j", "--every", "1d", *(flags or ("--message", "Go")))
    assert cli("cron", "run", "j", "--wait").code == code


def test_a_reply_is_rendered_and_its_file_attached_while_a_webhook_gets_it_as_written(paths, server, cli, chat):
    run(cli, server, reply := "## Stock\nMEDIA:chart.png", "--message", "Go", "--deliver-to", f"{server.url}/hook")
    assert (chat.texts, chat.files) == (["<b>Stock</b>"], [("chart.png", PICTURE)])
    assert server.requests("hook")[0].json["summary"] == reply
    assert not list(paths.attachments.iterdir())


@pytest.mark.parametrize(
    "payload", [("--command", "printf '**a**\\nMEDIA:chart.png'"), ("--remind", "**a**\nMEDIA:chart.png")]
)
def test_a_commands_output_and_a_reminder_stay_literal(server, cli, chat, payload):
    run(cli, server, "", *payload)
    assert (chat.texts, chat.files) == (["**a**\nMEDIA:chart.png"], []) and "parse_mode" not in chat.requests[0].json


def test_format_plain_keeps_the_markdown_and_still_attaches(server, cli, chat):
    cli.ok("config", "set", "channels.telegram.format", "plain")
    run(cli, server, "## Stock\n MEDIA: `chart.png`")
    assert (chat.texts, len(chat.files)) == (["## Stock"], 1)


def test_a_file_that_cannot_be_attached_is_named_with_the_reason(paths, server, cli, chat):
    workspace = paths.state / "workspace"
    (workspace / "link").symlink_to(paths.config)
    os.mkfifo(workspace / "pipe")
    with (workspace / "large").open("wb") as large:
        large.truncate(50_000_001)
    names = ["../config.toml", "link", "pipe", "large", "gone", "https://example.com/a.png"]
    run(cli, server, "".join(f"MEDIA:{name}\n" for name in names), "--message", f"Send {names[-1]}")
    assert not chat.files and chat.texts[0].split("\n") == [
        "https://example.com/a.png",
        "",
        "Not attached: ../config.toml (it is outside the run's folder).",
        "Not attached: link (it is outside the run's folder).",
        "Not attached: pipe (it is not a regular file).",
        "Not attached: large (it has 50,000,001 bytes, and the limit is 50,000,000).",
        "Not attached: gone (there is no such file).",
    ]


def test_a_line_in_a_code_block_attaches_nothing(server, cli, chat):
    run(cli, server, "```\nMEDIA:chart.png\n```")
    assert (chat.texts, chat.files) == (["<pre>MEDIA:chart.png</pre>"], [])


def test_a_service_that_takes_no_files_says_so(paths, server, cli, chat):
    robot = DingTalk(server)
    use_model(paths, server, {"channels": {"defaultTarget": "dingtalk", "dingtalk": robot.config}})
    run(cli, server, "Here.\nMEDIA:chart.png")
    assert robot.texts == ["Here.\n\nNot attached: chart.png (no files can be sent to this dingtalk webhook)."]


def test_the_copy_outlasts_the_worktree_and_a_failed_delivery(paths, server, cli, chat, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "data.csv").write_text("a,b")
    for words in (["init", "-q"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"]):
        subprocess.run(["git", *words], cwd=project, check=True)
    chat.upcoming.append(lambda request: request.reply(401, "no"))
    run(cli, server, "Here.\nMEDIA:data.csv", "--message", "Go", "--project", str(project), "--worktree", code=1)
    shutil.rmtree(paths.worktrees)
    (copy,) = paths.attachments.iterdir()
    (orphan := paths.attachments / "0").touch()
    for file in (copy, orphan):
        os.utime(file, (0, 0))
    cli.ok("tasks", "maintenance", "--apply")
    assert list(paths.attachments.iterdir()) == [copy]
    failed = cli.ok("deliveries", "list", "--status", "failed", "--json").json["deliveries"][-1]["id"]
    assert cli.ok("deliveries", "show", failed, "--json").json["files"] == ["data.csv"]
    cli.ok("deliveries", "retry", "--all")
    assert chat.files == [("data.csv", b"a,b")] and not copy.exists()


def test_a_heartbeat_attaches(paths, server, cli, chat):
    write_checklist(paths)
    cli.ok("config", "set", "agents.defaults.heartbeat.target", "telegram")
    cli.ok("config", "set", "agents.defaults.heartbeat.to", "123")
    server.routes["model"] = lambda request: request.say("**Low**\nMEDIA:chart.png")
    cli.ok("heartbeat", "run")
    assert (chat.texts, len(chat.files)) == (["<b>Low</b>"], 1)


def test_a_flows_last_step_attaches(server, cli, chat, tmp_path):
    (flow := tmp_path / "flow.toml").write_text('name = "f"\n[[steps]]\nid = "a"\nmessage = "Go"\n')
    run(cli, server, "**Low**\nMEDIA:chart.png", "--flow", str(flow))
    assert (chat.texts, len(chat.files)) == (["<b>Low</b>"], 1)


def test_a_file_on_a_worker_is_not_copied(paths, chat):
    spec = RunSpec("t", "j", "cron", "main", AgentTurn("Go"), place=Place(queue="gpu"))
    (file,) = copy_files(Run(spec, None, None, None, paths.state / "workspace"), ["chart.png"])
    assert (file.copy, str(file.problem)) == ("", "it is on the worker that ran the job")


def test_an_outcome_from_a_worker_cannot_name_one_of_our_files():
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert({"status": "succeeded", "files": [{"named": "a", "copy": "../config.toml"}]}, Outcome)


def test_a_restart_and_a_new_format_in_mid_message_neither_lose_nor_repeat(paths, server):
    telegram = Telegram(server)
    text = "```\n" + "".join(f"line {number}\n" for number in range(1200)) + "```"
    world = Post(paths, telegram)
    message = outbox.Message("message", "note", text, markdown_chars=len(text))
    world.write(outbox.post, world.settings, message, [parse_target(telegram.target)], world.now)
    world.deliver(lambda: world.messages()[0].parts_sent == 1)
    assert len(telegram.texts) == 1
    Post(paths, channels={"telegram": telegram.config | {"format": "plain"}}).deliver(duty=Unhurried)
    lines = [line for part in telegram.texts for line in part.removeprefix("<pre>").removesuffix("</pre>").split("\n")]
    assert lines == [f"line {number}" for number in range(1200)] and len(telegram.texts) == 3


def test_message_send(paths, cli, chat):
    flags = ("--channel", "telegram", "--target", "7", "--thread-id", "9", "--json")
    sent = cli.ok("message", "send", *flags, "-m", "**好**", "--media", str(paths.state / "workspace/chart.png")).json
    assert (sent["ok"], sent["messageId"]) == (True, "1")
    assert (chat.messages[0][:3], chat.files) == (("7", "9", "<b>好</b>"), [("chart.png", PICTURE)])


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ((), "nothing to send"),
        (("-m", "a", "--media", "gone.png"), "gone.png is not a file"),
        (("-m", "a", "--channel", "slack"), "slack is not set up"),
        (("-m", "a", "--target", "telegram:403"), "bot was blocked"),
    ],
)
def test_message_send_says_why_not(cli, chat, flags, told):
    result = cli("message", "send", *flags)
    assert result.code and told in " ".join(result.err.split()) and not chat.texts
