"""What is particular to each service."""

import pytest

from openclaw_cli.outbox.channels.interface import Receipt
from tests.outbox.channels.sending import channel_to, send, send_one
from tests.support.receivers import (
    DingTalk,
    DiscordBot,
    DiscordWebhook,
    FeishuApp,
    FeishuBot,
    Ntfy,
    SlackBot,
    SlackWebhook,
    Telegram,
    WeCom,
)


@pytest.mark.parametrize(
    ("kind", "to", "thread", "arrives", "message_id"),
    [
        (Telegram, "-100123:topic:7", None, ("-100123", "7"), "1"),
        (Telegram, "-100123", "1", ("-100123", None), "1"),
        (SlackBot, "user:U1", "1700000000.000100", ("U1", "1700000000.000100"), "1700000000.000001"),
        (SlackWebhook, None, "1700000000.000100", (None, "1700000000.000100"), None),
        (DiscordBot, "channel:5", None, ("5", None), "1"),
        (DiscordBot, "channel:5", "77", ("77", None), "1"),
        (DiscordBot, "user:5", None, ("95", None), "1"),
        (DiscordWebhook, None, "77", (None, "77"), "1"),
        (FeishuApp, "chat:oc_1", None, ("oc_1", None), "om_1"),
        (FeishuApp, "user:ou_1", None, ("ou_1", None), "om_1"),
        (FeishuApp, "ops@example.com", None, ("ops@example.com", None), "om_1"),
        (FeishuApp, "oc_1", "om_9", (None, "om_9"), "om_1"),
        (Ntfy, "inbox", None, ("inbox", None), "n1"),
    ],
)
def test_a_message_reaches_its_recipient_and_thread(server, kind, to, thread, arrives, message_id):
    chat = kind(server)
    assert send_one(channel_to(chat, to, thread)) == Receipt("delivered", message_id)
    assert [(message.to, message.thread) for message in chat.messages] == [arrives]


@pytest.mark.parametrize(
    ("kind", "wait_ms", "words"),
    [
        (Telegram, 1000, "HTTP 429: Too Many Requests: retry after 1"),
        (SlackBot, 1000, "HTTP 429: ratelimited"),
        (SlackWebhook, 1000, "HTTP 429: rate_limited"),
        (DiscordBot, 750, "HTTP 429: You are being rate limited."),
        (FeishuApp, 1000, "HTTP 429: request trigger frequency limit (code 99991400)"),
        (FeishuBot, None, "frequency limited (code 11232)"),
        (DingTalk, None, "send too fast, exceed 20 times per minute (code 410100)"),
        (WeCom, None, "api freq out of limit (code 45009)"),
        (Ntfy, None, "HTTP 429: limit reached: too many requests (code 42901)"),
    ],
)
def test_throttling_comes_back_with_the_services_words_and_wait(server, kind, wait_ms, words):
    chat = kind(server)
    chat.upcoming.append(chat.throttle)
    assert send_one(channel_to(chat)) == Receipt("retry", None, words, wait_ms)


@pytest.mark.parametrize("code", [130101, 660026])
def test_dingtalks_other_codes_for_too_fast_are_tried_again(server, code):
    chat = DingTalk(server)
    chat.upcoming.append(lambda request: request.reply(200, {"errcode": code, "errmsg": "too many"}))
    assert send_one(channel_to(chat)) == Receipt("retry", None, f"too many (code {code})", None)


def test_telegram_says_why_it_refused_and_where_a_group_moved(server):
    telegram = Telegram(server)
    blocked = send_one(channel_to(telegram, telegram.blocked_chat))
    assert blocked == Receipt("failed", error="HTTP 403: Forbidden: bot was blocked by the user")
    moved = send_one(channel_to(telegram, telegram.migrated_chat))
    assert moved.status == "failed" and "telegram:-100400" in moved.error


def test_telegram_groups_are_slower_than_private_chats(server):
    assert [channel_to(Telegram(server), to).gap_ms for to in ("1", "-1")] == [1000, 3000]


@pytest.mark.parametrize(
    ("error", "status"), [("not_in_channel", "failed"), ("internal_error", "unknown"), ("service_unavailable", "retry")]
)
def test_slack_errors_behind_http_200(server, error, status):
    slack = SlackBot(server)
    slack.upcoming.append(lambda request: request.reply(200, {"ok": False, "error": error}))
    assert send_one(channel_to(slack)) == Receipt(status, error=error)


def test_discord_markup_is_escaped_and_links_and_names_are_not(server):
    discord = DiscordBot(server)
    send_one(channel_to(discord), "# **a** [b](https://example.com/c_d_) snake_case _e_")
    assert discord.requests[0].json["content"] == r"\# \*\*a\*\* \[b](https://example.com/c_d_) snake_case \_e\_"


def test_a_discord_webhook_keeps_its_own_query(server):
    discord = DiscordWebhook(server)
    receipt = send_one(channel_to(discord, webhookUrl=discord.config["webhookUrl"] + "?thread_id=8&wait=false"))
    assert (receipt.message_id, discord.messages[0].thread) == ("1", "8")


def test_a_feishu_link_cannot_hide_its_address(server):
    feishu = FeishuBot(server)
    send_one(channel_to(feishu), "[bank](https://example.com) <b>1 < 2</b>")
    assert feishu.texts == ["[bank]\u200b(https://example.com) <\u200bb>1 < 2<\u200b/b>"]


def test_a_feishu_tenant_token_is_kept_until_it_is_refused(server):
    feishu = FeishuApp(server)
    receipts = [*send(channel_to(feishu), id="a"), *send(channel_to(feishu), id="b")]
    assert feishu.tokens_issued == 1
    feishu.tenant_token = "revoked"
    receipts += send(channel_to(feishu), id="c")
    assert feishu.tokens_issued == 2
    assert [receipt.message_id for receipt in receipts] == ["om_1", "om_2", "om_3"]


@pytest.mark.parametrize(("code", "status"), [(230020, "retry"), (230049, "retry"), (230002, "failed")])
def test_feishu_errors_behind_http_400(server, code, status):
    feishu = FeishuApp(server)
    feishu.upcoming.append(lambda request: request.reply(400, {"code": code, "msg": "No."}))
    assert send_one(channel_to(feishu)) == Receipt(status, error=f"HTTP 400: No. (code {code})")


@pytest.mark.parametrize(("words", "status"), [("too many request", "retry"), ("Bad Request", "failed")])
def test_feishus_9499_passes_only_when_it_means_too_fast(server, words, status):
    chat = FeishuBot(server)
    chat.upcoming.append(lambda request: request.reply(400, {"code": 9499, "msg": words}))
    assert send_one(channel_to(chat)).status == status


@pytest.mark.parametrize("kind", [DiscordBot, DiscordWebhook])
def test_discord_gets_the_agent_that_it_asks_for(server, kind):
    send_one(channel_to(chat := kind(server)))
    assert chat.requests[0].headers["User-Agent"].startswith("DiscordBot (")
