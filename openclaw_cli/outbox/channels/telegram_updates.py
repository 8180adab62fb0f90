"""Telegram's updates, read into `Incoming` values."""

import re
from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import replace

from openclaw_cli.outbox.channels.listening import Incoming, SentFile

# A message that has no text and none of these is a notice, such as of a new member.
_CONTENT = (
    "voice", "audio", "photo", "video", "video_note", "document", "sticker", "animation", "location", "venue",
    "contact", "poll", "dice", "story", "game", "checklist", "paid_media",
)  # fmt: skip


class User(msgspec.Struct):
    id: int
    is_bot: bool = False
    first_name: str = ""
    username: str = ""


class _Chat(msgspec.Struct):
    id: int
    type: str


class _Entity(msgspec.Struct):
    offset: int  # in UTF-16 units
    length: int
    url: str = ""  # only linked words have one


class _Quote(msgspec.Struct):
    text: str


class _Document(msgspec.Struct):
    file_id: str
    file_name: str = "file"
    file_size: int = 0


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
    edit_date: int = 0
    entities: list[_Entity] = []
    caption_entities: list[_Entity] = []
    quote: _Quote | None = None
    document: _Document | None = None
    animation: Any = None  # comes with a `document` too

    @property
    def words(self) -> str:
        """The text or the caption, with the address after each stretch of linked words."""
        units = (self.text or self.caption).encode("utf-16-le", "surrogatepass")
        links = ((2 * (each.offset + each.length), each.url) for each in self.entities or self.caption_entities)
        for end, url in sorted((each for each in links if each[1]), reverse=True):
            units = units[:end] + f" ({url})".encode("utf-16-le", "surrogatepass") + units[end:]
        return units.decode("utf-16-le", "replace")

    @property
    def files(self) -> tuple[SentFile, ...]:
        file = None if self.animation else self.document
        return (SentFile(file.file_name, file.file_id, file.file_size),) if file else ()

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
        fields = update.get("message") or update.get("edited_message") or {}
        message = msgspec.convert(fields, _Message)
    except msgspec.ValidationError:
        return None
    has_media = any(name in fields for name in _CONTENT)
    if not message.sender or message.sender.is_bot or not (message.text or has_media):
        return None
    read = _read_message(key, message, message.sender, bot)
    read = replace(read, has_unread_media=has_media and not message.files)
    return read if "message" in update else _as_edit(read, message, bot)


def _as_edit(read: Incoming, message: _Message, bot: User) -> Incoming | None:
    """Telegram also reports a live location's moves and some reactions as edits. Those have no new words or date."""
    if not (message.edit_date and read.text):
        return None
    key = f"{bot.id}:edit:{read.chat}:{message.message_id}:{message.edit_date}:{crc32(read.text.encode())}"
    return replace(read, key=key, is_edit=True, sent_at=message.edit_date * 1000)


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
    text, mentions = _without_mention(message.words, bot)
    quoted = earlier.words if earlier else ""
    if message.quote:
        quoted = f"{quoted}\n\nThe part that is meant:\n{message.quote.text}".lstrip()
    # A file is often sent to a group first, and asked about in a reply.
    files = message.files or (earlier.files if earlier and not to_bot else ())
    if message.forward_origin is not None:  # someone else's words are neither a command nor a mention
        text, quoted, mentions = "", message.words, 0
    return Incoming(
        key=key,
        sender=str(sender.id),
        chat=str(message.chat.id),
        kind="text" if message.words or files else "other",
        text=text,
        thread=message.topic,
        in_group=message.chat.type != "private",
        mentions_bot=bool(mentions or to_bot),
        reply_to=str(to_bot.message_id) if to_bot else None,
        quoted=quoted,
        sender_name=sender.first_name,
        sent_at=message.date * 1000 or None,
        files=files,
        is_forward=message.forward_origin is not None,
        album=message.media_group_id,
    )


def _without_mention(text: str, bot: User) -> tuple[str, int]:
    """Remove the bot's mentions from the text, and count them.

    A mention stands alone or ends a command, as in /status@some_bot. Chinese puts no space around it.
    """
    pattern = rf"(?:^\s*(/\w+)|(?<![\w@/.]))@{re.escape(bot.username)}(?!\w)"
    text, count = re.subn(pattern, r"\1", text, flags=re.ASCII | re.IGNORECASE) if bot.username else (text, 0)
    return text.strip(), count
