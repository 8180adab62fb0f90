import pytest

from openclaw_cli.features.chat.sends import merged
from openclaw_cli.outbox.channels.telegram_updates import User, read_update
from tests.support.telegram import BOT, GROUP, OWNER, message_from


def read(text=None, update_id=1, **fields):
    update = {"update_id": update_id, "message": message_from(OWNER, text, GROUP, **fields)}
    return read_update(update, User(BOT["id"], username=BOT["username"]))


@pytest.mark.parametrize(
    ("written", "text", "mentions"),
    [
        ("@claw_bot hello", "hello", True),
        ("你好@CLAW_bot几点了", "你好几点了", True),
        ("/why@claw_bot backup", "/why backup", True),
        ("/why@other_bot backup", "/why@other_bot backup", False),
        ("@claw_bot2 hello", "@claw_bot2 hello", False),
        ("write to ann@claw_bot", "write to ann@claw_bot", False),
    ],
)
def test_mentions(written, text, mentions):
    assert (read(written).text, read(written).mentions_bot) == (text, mentions)


def test_a_reply_to_the_bot_is_a_mention_but_a_topic_that_it_opened_is_not():
    own = message_from(OWNER, "Result", GROUP, message_id=5) | {"from": BOT}
    reply = read("Why?", reply_to_message=own, message_thread_id=5)
    assert (reply.mentions_bot, reply.reply_to, reply.quoted, reply.thread) == (True, "5", "Result", None)
    assert not read("Hi", reply_to_message=own | {"forum_topic_created": {}}).mentions_bot


def test_forwarded_words_are_data():
    forwarded = read("/approve@claw_bot 1234", forward_origin={"type": "hidden_user"})
    assert "/approve" in forwarded.quoted and "/approve" not in forwarded.text and not forwarded.mentions_bot


def test_an_album_is_one_message():
    first, second = (read(update_id=each, photo=[{}], media_group_id="9") for each in (1, 2))
    assert first.kind == "other" and len(merged([first, second])) == 1


@pytest.mark.parametrize("fields", [{"new_chat_members": []}, {"text": "Hi", "from": BOT}, {"text": 5}, {"from": None}])
def test_what_no_person_wrote_is_left_out(fields):
    assert read(**fields) is None
