import asyncio

import pytest

from openclaw_cli.outbox.channels.interface import Part, Upload
from tests.outbox.channels.sending import channel_to
from tests.support.receivers import DiscordBot, DiscordWebhook, FeishuApp, SlackBot, Telegram, WeCom
from tests.support.uploads import takes_files

CONTENT = "货物,数量\r\n".encode() + bytes(range(256))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "copy").write_bytes(CONTENT)
    return Upload("库存 1.csv", tmp_path / "copy", len(CONTENT))


def send(chat, file):
    channel = channel_to(chat)
    (part,) = channel.compose(Part("d1", 0, ""), files=[file])
    return asyncio.run(channel.send(part))


@pytest.mark.parametrize("kind", [Telegram, SlackBot, DiscordBot, DiscordWebhook, FeishuApp, WeCom])
def test_a_file_arrives_whole_under_its_name(server, file, kind):
    chat = takes_files(kind(server))
    assert send(chat, file).status == "delivered"
    assert (chat.files, chat.texts) == ([(file.name, CONTENT)], [])


def test_a_refused_file_gives_way_to_a_line_that_says_so(server, file):
    chat = SlackBot(server)
    chat.upcoming.append(lambda request: request.reply(200, {"ok": False, "error": "missing_scope"}))
    assert [send(chat, file).error] == chat.texts == ["Not attached: 库存 1.csv (missing_scope)."]


def test_a_file_over_the_services_limit_is_not_tried(server, file):
    chat = DiscordBot(server)
    send(chat, Upload("a.zip", file.path, 11_000_000))
    assert chat.texts == ["Not attached: a.zip (it has 11,000,000 bytes, and discord takes 10,485,760)."]


def test_a_lost_copy_is_told_of(server, file):
    file.path.unlink()
    send(chat := Telegram(server), file)
    assert "it can no longer be read" in chat.texts[0]


def test_an_upload_that_posts_nothing_is_safe_to_repeat(server, file):
    chat = WeCom(server)
    chat.upcoming.append(lambda request: request.hang_up())
    assert send(chat, file).status == "retry"


def test_a_picture_that_is_no_photo_goes_as_a_document(server, file):
    chat = takes_files(Telegram(server))
    chat.upcoming.append(lambda request: chat.error(request, 400, "Bad Request: PHOTO_INVALID_DIMENSIONS"))
    send(chat, Upload("tall.png", file.path, file.size))
    assert [each.path.rpartition("/")[2] for each in chat.requests] == ["sendPhoto", "sendDocument"] and chat.files
