"""Telegram's updates, read into `Incoming` values."""

import re
from typing import Any

import msgspec

from openclaw_cli.outbox.channels.listening import Incoming

# A message that has no text and none of these is a notice, such as of a new member.
_CONTENT = (
    "voice", "audio", "photo", "video", "video_note", "document", "sticker", "animation", "location", "venue",
    "contact", "poll", "dice", "story", "game", "checklist", "paid_media",
)  # fmt: skip
_FORWARDED = "I am forwarding a message to you."


class User(msgspec.Struct):
    id: int
    is_bot: bool = False
    first_name: str = ""
    username: str = ""


class _Chat(msgspec.Struct):
    id: int
    type: str


class _Message(msgspec.Struct):
    chat: _Chat
    message_id: int = 0
    date: int = 0
    sender: User | None = msgspec.field(default=None, name="from")
    text: str = ""
    caption: str = ""
    message_thread_id: int | None = None
    is_topic_message: bool = False
    media_group_id: str = ""
    reply_to_message: "_Message | None" = None
    forum_topic_created: Any = None
    forward_origin: Any = None

    @property
    def topic(self) -> str | None:
        """The forum topic's id.

        Outside a forum, `message_thread_id` names a chain of replies, which takes no message.
        """
        return str(self.message_thread_id) if self.is_topic_message and self.message_thread_id else None

    @property
    def replied_to(self) -> "_Message | None":
        """The message that this one answers. The notice that opened a topic, which all in it answer, does not count."""
        earlier = self.reply_to_message
        return earlier if earlier and earlier.forum_topic_created is None else None


class _Press(msgspec.Struct):
    id: str
    sender: User = msgspec.field(name="from")
    message: _Message
    data: str


def read_update(update: dict[str, Any], bot: User) -> Incoming | None:
    """Read a message or a button press. None for what no person wrote, and for a shape that we do not know."""
    key = f"{bot.id}:{update['update_id']}"
    try:
        if "callback_query" in update:
            return _read_press(key, msgspec.convert(update["callback_query"], _Press))
        message = msgspec.convert(update.get("message"), _Message)
    except msgspec.ValidationError:
        return None
    has_content = message.text or any(name in update["message"] for name in _CONTENT)
    if not message.sender or message.sender.is_bot or not has_content:
        return None
    return _read_message(key, message, message.sender, bot)


def _read_press(key: str, press: _Press) -> Incoming:
    return Incoming(
        key=key,
        sender=str(press.sender.id),
        chat=str(press.message.chat.id),
        kind="button",
        text=press.data,
        thread=press.message.topic,
        in_group=press.message.chat.type != "private",
        sender_name=press.sender.first_name,
    )


def _read_message(key: str, message: _Message, sender: User, bot: User) -> Incoming:
    earlier = message.replied_to
    to_bot = earlier if earlier and earlier.sender and earlier.sender.id == bot.id else None
    text, mentions = _without_mention(message.text or message.caption, bot)
    quoted = earlier.text or earlier.caption if earlier else ""
    if message.forward_origin is not None:  # someone else's words are neither a command nor a mention
        text, quoted, mentions = _FORWARDED, message.text, 0
    return Incoming(
        key=f"{bot.id}:album:{message.media_group_id}" if message.media_group_id else key,  # one answer for all of it
        sender=str(sender.id),
        chat=str(message.chat.id),
        kind="text" if message.text else "other",
        text=text,
        thread=message.topic,
        in_group=message.chat.type != "private",
        mentions_bot=bool(mentions or to_bot),
        reply_to=str(to_bot.message_id) if to_bot else None,
        quoted=quoted,
        sender_name=sender.first_name,
        sent_at=message.date * 1000 or None,
    )


def _without_mention(text: str, bot: User) -> tuple[str, int]:
    """Remove the bot's mentions from the text, and count them.

    A mention stands alone or ends a command, as in /status@some_bot. Chinese puts no space around it.
    """
    pattern = rf"(?:^\s*(/\w+)|(?<![\w@/.]))@{re.escape(bot.username)}(?!\w)"
    text, count = re.subn(pattern, r"\1", text, flags=re.ASCII | re.IGNORECASE) if bot.username else (text, 0)
    return text.strip(), count
