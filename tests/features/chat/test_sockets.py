"""A real gateway and the real SDKs, listening to stand-ins for Slack and Feishu."""

import asyncio
import json
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.targets import Target
from openclaw_cli.host import http
from openclaw_cli.outbox.channels import feishu_listener
from openclaw_cli.outbox.channels.registry import listening_route
from tests.features.chat.story import Cast, assistant, settled, tell_the_story
from tests.features.chat.test_gateway import conditions
from tests.gateway.test_loop_audit import is_allowed
from tests.support import gateway as gateway_support
from tests.support import loop_audit
from tests.support.gateway import eventually
from tests.support.turns import said_to_model, use_model


def failing(cli, gateway, words):
    """The condition, once it has these words."""
    gateway.wait_for(words)
    found = conditions(cli)["listen_failing"]
    assert words in found["detail"]
    return found


def listen_state(cli):
    return cli.ok("channels", "status", "--json").json["channels"][0]


def assert_no_secrets(phone, paths, gateway):
    assert not any(secret in gateway.log + paths.log.read_text() for secret in phone.secrets)


def bridges(gateway):
    return [each for each in psutil.Process(gateway.pid).children() if "feishu_bridge" in " ".join(each.cmdline())]


def test_the_owner_gets_things_done_and_the_loop_only_schedules(
    cli, paths, server, gateway, phone, tmp_path, monkeypatch
):
    report = tmp_path / "report"
    monkeypatch.setattr(gateway_support, "OPENCLAW", (sys.executable, "-P", loop_audit.__file__, report))
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")  # which the SDKs, left alone, would use for loopback too
    cast = Cast(phone.channel, phone.direct, phone.stranger, phone.ann)
    server.routes["model"] = lambda request: assistant(request, cast)
    use_model(paths, server)
    gateway.start()
    started = len(report.read_text().splitlines())
    use_model(paths, server, phone.config())
    gateway.wait_for(f"Listening on {phone.channel} as {phone.bot_name}")

    tell_the_story(phone, cli, server, cast)

    phone.write("Not for the bot", chat=phone.group)
    phone.write(f"{phone.mention} a stranger's words", sender=phone.stranger, chat=phone.group)
    phone.write(f"{phone.mention} 大家好", chat=phone.group)
    answer = phone.wait_for("So far you said 1 things, first: 大家好", chat=phone.group)
    phone.write("No mention is needed here", chat=phone.group, reply_to=settled(answer))
    phone.wait_for("So far you said 2 things, first: 大家好", chat=phone.group)
    phone.show_picture()
    phone.write("Why?", reply_to=settled(phone.wait_for("I cannot see pictures")))
    eventually(lambda: b"I cannot see pictures" in server.requests("model")[-1].raw)
    phone.wait_until_confirmed()

    if phone.channel == "feishu":
        assert phone.flashed[2].startswith("Approved: Draft to feishu:oc_ann")
    assert_no_secrets(phone, paths, gateway)
    found = [json.loads(line) for line in report.read_text().splitlines()[started:]]
    assert not [each for each in found if not is_allowed(**each)]
    children = bridges(gateway)
    assert gateway.stop() == 0 and "library.warning" not in paths.log.read_text()
    assert not any(each.is_running() for each in children)


def test_a_message_is_stored_before_it_is_acknowledged_and_outlasts_kills_and_lost_connections(
    cli, paths, server, gateway, phone
):
    use_model(paths, server, phone.config())
    gateway.start().wait_for("Listening on")
    children = bridges(gateway)
    with closing(sqlite3.connect(paths.database)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        first = phone.write("First")
        with pytest.raises(AssertionError):
            eventually(lambda: phone.acknowledged, 0.5)
        gateway.kill()
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    gateway.start()
    phone.wait_for("Done.")

    phone.connections[-1].close()
    gateway.wait_for(f"The connection to {phone.channel.title()} failed")
    phone.redeliver(first)
    phone.write("Second")
    phone.wait_for("Done.", count=2)
    phone.wait_until_confirmed()
    assert [said_to_model(each)[-1] for each in server.requests("model")] == ["First", "Second"]

    children = bridges(gateway)
    use_model(paths, server, phone.config(listen=False))
    eventually(lambda: phone.connections[-1].close_code and not any(each.is_running() for each in children))


def test_what_stops_slack_is_a_condition_with_its_remedy(cli, paths, server, gateway, slack):
    use_model(paths, server, slack.config(botToken="xoxb-wrong"))
    gateway.start()
    assert failing(cli, gateway, "botToken cannot be used: invalid_auth")["fix"].endswith(
        "channels.slack.botToken TOKEN"
    )
    use_model(paths, server, slack.config(appToken="xapp-wrong"))
    assert failing(cli, gateway, "connections:write")["fix"].endswith("channels.slack.appToken TOKEN")
    slack.handshake = 403, {}
    use_model(paths, server, slack.config())
    failing(cli, gateway, "The connection to Slack failed: 403")
    slack.handshake = None
    gateway.wait_for("Listening on")
    assert not conditions(cli)

    slack.others, outages = 1, gateway.log.count("Not listening on slack: ")
    slack.send_away("refresh_requested")
    assert "Another program" in gateway.wait_for("Not listening on slack: ", outages + 1)  # and not the renewal itself
    slack.write(" /jobs")
    slack.wait_for("There are no jobs.")
    assert listen_state(cli)["listen"] == "problem"
    slack.send_away("link_disabled")
    gateway.wait_for("Socket Mode is turned off")
    assert_no_secrets(slack, paths, gateway)


def test_an_sdk_that_cannot_be_loaded_is_a_condition(cli, paths, server, gateway, slack, tmp_path):
    (tmp_path / "site" / "slack_sdk.py").write_text("import a_library_that_has_gone")
    use_model(paths, server, slack.config())
    gateway.start()
    assert "a_library_that_has_gone" in failing(cli, gateway, "could not be loaded")["detail"]


def test_what_stops_feishu_is_a_condition_with_its_remedy(cli, paths, server, gateway, feishu):
    use_model(paths, server, feishu.config(appSecret="a-wrong-secret"))
    gateway.start()
    assert failing(cli, gateway, "app secret invalid")["fix"].endswith("channels.feishu.appSecret SECRET")
    feishu.refusal = {"code": 1000040345, "msg": "not allowed"}
    use_model(paths, server, feishu.config())
    failing(cli, gateway, "Feishu refused this app: 1000040345: not allowed")
    refusal = {"handshake-status": "514", "handshake-msg": "limit", "handshake-autherrcode": "1000040350"}
    feishu.refusal, feishu.handshake = None, (400, refusal)
    failing(cli, gateway, "Other programs hold all")
    feishu.handshake = None
    gateway.wait_for("Listening on")
    assert not conditions(cli)
    assert_no_secrets(feishu, paths, gateway)


def test_another_program_on_the_feishu_app_is_a_problem_while_it_is_there(paths, owner, feishu, monkeypatch):
    monkeypatch.setattr(feishu_listener, "_RECOUNT_SECONDS", (0.02, 0.02))

    async def listen():
        reports = asyncio.Queue()
        receiver = SimpleNamespace(owner=owner, connected=reports.put, troubled=lambda each: reports.put(each.cause))
        route = listening_route(Settings(paths, feishu.config()), Target("feishu"))
        async with asyncio.timeout(gateway_support.PATIENCE_SECONDS), http.client():
            listening = asyncio.create_task(feishu_listener.FeishuListener(route, receiver).listen())
            for others, said in [(None, feishu.bot_name), (1, "Another program"), (0, feishu.bot_name)]:
                feishu.other_programs = others
                while said not in await reports.get():
                    pass
            listening.cancel()
            await asyncio.wait([listening])

    asyncio.run(listen())
