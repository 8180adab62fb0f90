"""What every chat channel promises, against each service's stand-in."""

import json
import logging
import random
import socket

import pytest

from tests.outbox.channels.sending import channel_to, send, send_one
from tests.support import receivers

PIECES = ["word ", "汉字", "👨‍👩‍👧", "🇸🇪", "<b>", "&amp;", '"', "\\", "*_~", "](", "\n", "\t", "é", "<@1>"]
KEEP_A_KEY = (receivers.DiscordBot, receivers.FeishuApp)


@pytest.fixture(params=receivers.CHATS, ids=lambda kind: kind.__name__)
def chat(request, server):
    return request.param(server)


def seen(texts):
    return "".join(texts).replace("\u200b", "")


@pytest.mark.parametrize("pieces", [PIECES, ['"'], ["<a"], ["😀"]], ids=["mixed", "quotes", "tags", "emoji"])
def test_a_long_text_arrives_whole_in_parts_that_fit(chat, pieces):
    chat.rate = None
    channel = channel_to(chat)
    text = "".join(random.Random(1).choices(pieces, k=channel.limit + 1)) + "end"
    receipts = send(channel, text)
    assert {receipt.status for receipt in receipts} == {"delivered"}
    assert len(chat.messages) == len(receipts) > 1
    assert seen(chat.texts) == text


def test_a_result_pings_nobody(chat):
    text = '@everyone @here <!channel> <@U1> <@&1> <at user_id="all">all</at> [a](tg://user?id=1)'
    send_one(channel_to(chat), text)
    assert [message.pings for message in chat.messages] == [False]
    assert seen(chat.texts) == text


@pytest.mark.parametrize(
    ("text", "shown"), [(" \n", "(no text)"), ("\x1b[31mred\x1b[0m\r\nnext\udc80", "red\nnext")], ids=["blank", "raw"]
)
def test_raw_output_is_made_fit_for_a_chat(chat, text, shown):
    assert send_one(channel_to(chat), text).status == "delivered"
    assert chat.texts == [shown]


def test_throttling_and_an_outage_are_retried(chat):
    chat.upcoming += [chat.throttle, chat.unavailable]
    channel = channel_to(chat)
    assert [send_one(channel).status for _ in range(3)] == ["retry", "retry", "delivered"]
    assert chat.texts == ["Done."]


def test_the_gap_keeps_within_the_rate_that_the_stand_in_enforces(chat):
    count, seconds = chat.rate
    channel = channel_to(chat)
    assert channel.gap_ms * count >= seconds * 1000
    chat.rate = (1, 3600)
    assert [send_one(channel, id=id).status for id in "ab"] == ["delivered", "retry"]


def test_a_post_with_no_answer_is_repeated_only_where_a_duplicate_is_dropped(chat):
    chat.upcoming.append(chat.accept_and_hang_up)
    channel = channel_to(chat)
    assert channel.idempotent == (type(chat) in KEEP_A_KEY)
    assert send_one(channel).status == ("retry" if channel.idempotent else "unknown")
    if channel.idempotent:
        assert send_one(channel_to(chat)).status == "delivered"
    assert chat.texts == ["Done."]


@pytest.mark.parametrize(
    ("status", "body"),
    [(502, "Bad Gateway"), (200, "<html>Sign in</html>"), (200, "[]"), (200, {}), (200, "[" * 100_000)],
    ids=["proxy", "portal", "list", "empty", "nested"],
)
def test_an_answer_that_is_not_the_services_own_is_not_a_delivery(chat, status, body):
    chat.upcoming.append(lambda request: request.reply(status, body))
    receipt = send_one(channel_to(chat))
    assert receipt.status == ("retry" if type(chat) in KEEP_A_KEY else "unknown")
    assert 0 < len(receipt.error) <= 300


def test_a_refused_connection_is_retried(chat):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        chat.url = f"http://127.0.0.1:{unheard.getsockname()[1]}/closed"
        receipt = send_one(channel_to(chat))
    assert receipt.status == "retry"
    assert "Cannot connect" in receipt.error


def test_a_wrong_credential_fails_for_good(chat):
    channel = channel_to(chat)
    chat.token = "another"
    receipt = send_one(channel)
    assert (receipt.status, chat.messages) == ("failed", [])


def test_no_secret_reaches_an_error_or_a_log(chat, caplog):
    def echo(request):
        request.reply(400, f"Cannot POST {request.path}\nwith {request.headers['Authorization']}")

    chat.upcoming.append(echo)
    with caplog.at_level(logging.DEBUG):
        receipt = send_one(channel_to(chat))
    assert "stand" in json.dumps(chat.config)
    assert "Cannot POST" in receipt.error and "\n" not in receipt.error
    assert "stand" not in receipt.error + caplog.text
