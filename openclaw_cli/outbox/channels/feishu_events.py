"""Feishu's events and card presses, read into `Incoming` values."""

import re
from typing import Any

import msgspec

from openclaw_cli.outbox.channels.listening import Incoming, SentFile


class _Id(msgspec.Struct):
    open_id: str = ""


class _Sender(msgspec.Struct):
    sender_id: _Id
    sender_type: str


class _Mention(msgspec.Struct):
    key: str  # what stands for it in the text, such as @_user_1
    id: _Id
    name: str = ""


class _Message(msgspec.Struct):
    message_id: str
    chat_id: str
    chat_type: str
    message_type: str
    content: str
    create_time: int = 0
    root_id: str | None = None
    parent_id: str | None = None
    thread_id: str | None = None
    mentions: list[_Mention] | None = None


class _Received(msgspec.Struct):
    sender: _Sender
    message: _Message


class _Piece(msgspec.Struct):
    tag: str
    text: str = ""
    href: str = ""
    user_id: str = ""  # of a mention, its key


class _Content(msgspec.Struct):
    """The content of a text or of a post. The app sends a post for a list, a style or a message in a topic."""

    text: str = ""
    title: str | None = None
    content: list[list[_Piece]] = []
    files: list[Any] | None = None
    file_key: str = ""
    file_name: str = "file"


class _Value(msgspec.Struct):
    command: str


class _Action(msgspec.Struct):
    value: _Value


class _Context(msgspec.Struct):
    open_chat_id: str


class _Press(msgspec.Struct):
    operator: _Id
    action: _Action
    context: _Context


def read_event(envelope: dict[str, Any], bot_id: str) -> Incoming | None:
    """Read a message or a button press. None for what no person wrote, and for a shape that we do not know."""
    try:
        if envelope["header"]["event_type"] == "card.action.trigger":
            press = msgspec.convert(envelope["event"], _Press)
            # A press does not say what kind of chat it is in, so that chat must not be taken for the owner's own.
            return Incoming(
                envelope["header"]["event_id"], press.operator.open_id, press.context.open_chat_id, "button",
                press.action.value.command, in_group=True,
            )  # fmt: skip
        received = msgspec.convert(envelope["event"], _Received, strict=False)
    except (msgspec.ValidationError, KeyError):
        return None
    message = received.message
    if received.sender.sender_type != "user" or message.message_type == "system":
        return None
    return _read_message(message, received.sender.sender_id.open_id, bot_id)


def _read_message(message: _Message, sender: str, bot_id: str) -> Incoming:
    mentions, body = message.mentions or [], _content_of(message)
    text = body.text or "\n".join([body.title or "", *("".join(map(_written, line)) for line in body.content)])
    files = (SentFile(body.file_name, f"{message.message_id}/resources/{body.file_key}"),) if body.file_key else ()
    has_media = bool(body.files) or any(piece.tag in ("img", "media") for line in body.content for piece in line)
    names = {each.key: "" if each.id.open_id == bot_id else f"@{each.name}" for each in mentions}
    return Incoming(
        key=message.message_id,  # an event's own id may differ when it is sent again
        sender=sender,
        chat=message.chat_id,
        kind="text" if text.strip() or files else "other",
        text=re.sub(r"@_user_\d+", lambda found: names.get(found[0], found[0]), text).strip(),
        thread=(message.root_id or message.message_id) if message.thread_id else None,
        in_group=message.chat_type != "p2p",
        mentions_bot=any(each.id.open_id == bot_id for each in mentions),
        reply_to=message.parent_id or None,
        sent_at=message.create_time or None,
        files=files,
        has_unread_media=has_media,
    )


def _content_of(message: _Message) -> _Content:
    """Empty for a kind that has no words and is no document, such as a picture."""
    if message.message_type not in ("text", "post", "file"):
        return _Content()
    try:
        return msgspec.json.decode(message.content, type=_Content)
    except msgspec.DecodeError:
        return _Content()


def _written(piece: _Piece) -> str:
    return f"{piece.text} ({piece.href})" if piece.href not in ("", piece.text) else piece.text or piece.user_id
