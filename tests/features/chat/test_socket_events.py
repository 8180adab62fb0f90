"""What Slack and Feishu send, read into `Incoming` values, and what they are sent beside buttons."""

import asyncio
import json

import pytest

from openclaw_cli.core.targets import Target
from openclaw_cli.outbox.channels import registry, sockets
from openclaw_cli.outbox.channels.feishu import FeishuApp
from openclaw_cli.outbox.channels.feishu_events import read_event
from openclaw_cli.outbox.channels.interface import Part, Route, approval_buttons
from openclaw_cli.outbox.channels.listening import ListenProblem
from openclaw_cli.outbox.channels.slack import SlackBot
from openclaw_cli.outbox.channels.slack_events import read_payload
from tests.support.gateway import write_config


def from_slack(**fields):
    event = {"type": "message", "user": "U1", "channel": "C1", "ts": "1700000000.000200", "text": "Hi"}
    return read_payload({"type": "event_callback", "event": event | fields}, "UBOT")


def from_feishu(content, sender_type="user", **fields):
    mentions = [{"key": f"@_user_{n}", "id": {"open_id": name}, "name": name} for n, name in ((1, "bot"), (10, "Ann"))]
    message = {"message_id": "om_2", "chat_id": "oc_1", "chat_type": "group", "message_type": "text"}
    message |= {"content": json.dumps(content), "mentions": mentions, "create_time": "1700000000123"} | fields
    event = {"sender": {"sender_id": {"open_id": "ou_1"}, "sender_type": sender_type}, "message": message}
    return read_event({"header": {"event_type": "im.message.receive_v1"}, "event": event}, "bot")


def test_slacks_text_is_read_as_it_was_typed():
    links = "<http://a.test|a.test> <https://b.test/?x=1&amp;y=2> <https://c.test|here> <#C2|ops>"
    found = from_slack(text=f"<@UBOT> 看 {links} &lt;b&gt; &amp;lt;")
    assert found.text == "看 a.test https://b.test/?x=1&y=2 here (https://c.test) #ops <b> &lt;"
    assert (found.mentions_bot, found.in_group, found.sent_at) == (True, True, 1_700_000_000_000)
    assert not from_slack(text="&lt;@UBOT&gt; <@U2> <!here>").mentions_bot


def test_a_message_shared_in_slack_is_data_and_no_command():
    found = from_slack(text="", attachments=[{"is_share": True, "text": "/run <@UBOT>"}, {"text": "A preview"}])
    assert (found.text, found.quoted, found.mentions_bot) == ("", "/run @UBOT", False)


@pytest.mark.parametrize(
    "fields", [{"bot_id": "B1"}, {"subtype": "channel_join"}, {"edited": {"ts": "1"}}, {"ts": "x"}, {"text": 1}]
)
def test_what_no_person_wrote_in_slack_is_left_out(fields):
    assert from_slack(**fields) is None


def test_feishus_mentions_posts_and_threads():
    found = from_feishu({"text": "@_user_1 告诉 @_user_10"})
    assert (found.text, found.mentions_bot, found.thread, found.sent_at) == ("告诉 @Ann", True, None, 1_700_000_000_123)
    lines = [[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": "Read "}]]
    lines[0].append({"tag": "a", "text": "this", "href": "https://a.test"})
    assert from_feishu({"title": "", "content": lines}, message_type="post").text == "Read this (https://a.test)"
    assert from_feishu({"content": [*lines, [{"tag": "img"}]]}, message_type="post").has_unread_media
    assert from_feishu({"text": "Hi"}, thread_id="omt_1").thread == "om_2"
    assert from_feishu({"text": "Hi"}, thread_id="omt_1", root_id="om_1").thread == "om_1"
    assert from_feishu({"text": "Hi"}, sender_type="app") is from_feishu({}, chat_id=1) is None


def test_an_approval_too_long_for_a_feishu_card_is_shown_whole_before_its_buttons():
    channel = FeishuApp(Route(Target("feishu", "oc_1"), "http://127.0.0.1:9"))
    text, card = channel.compose(Part("id", 0, "长" * 12_000, "To approve: it", buttons=approval_buttons("a")))
    assert (text.text, text.buttons) == ("长" * 12_000, ())
    assert (card.index, card.text, card.buttons) == (1, "To approve: it", approval_buttons("a"))


@pytest.mark.parametrize(
    "channels", [{"slack": {"botToken": "a", "appToken": "b"}}, {"feishu": {"appId": "a", "appSecret": "b"}}]
)
def test_a_missing_extra_and_a_name_in_place_of_an_id_are_named(cli, paths, monkeypatch, channels):
    [(name, keys)] = channels.items()
    write_config(paths, {"channels": {name: keys | {"listen": True, "allowFrom": ["ursula.w"]}}})
    monkeypatch.setattr(registry, "find_spec", lambda _: None)
    problems = str(cli.ok("channels", "status", "--json").json["channels"][0]["listenProblems"])
    assert f"pip install '.[{name}]'" in problems and "ursula.w is ignored" in problems


def test_an_approval_whose_buttons_are_refused_arrives_as_text(server):
    refusal, receipt = {"ok": False, "error": "invalid_blocks"}, {"ok": True, "ts": "1.2"}
    server.routes["slack"] = lambda request: request.reply(200, refusal if "blocks" in request.json else receipt)
    channel = SlackBot(Route(Target("slack", "C1"), f"{server.url}/slack", token="xoxb-a"))
    assert asyncio.run(channel.send(Part("id", 0, "/approve a", buttons=approval_buttons("a")))).message_id == "1.2"
    assert [each.json["text"] for each in server.seen] == ["/approve a"] * 2


def test_an_sdk_takes_the_proxy_that_our_own_requests_take(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "near.test")
    assert (sockets.proxy_for("https://far.test"), sockets.proxy_for("https://near.test")) == (
        "http://127.0.0.1:9",
        None,
    )
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    with pytest.raises(ListenProblem, match="SOCKS proxy in ALL_PROXY"):
        sockets.proxy_for("https://far.test")
