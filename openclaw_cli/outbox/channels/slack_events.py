"""Slack's events and button presses, read into `Incoming` values."""

import html
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from openclaw_cli.outbox.channels.listening import Incoming, SentFile
from openclaw_cli.outbox.channels.slack_blocks import text_of

# Any other subtype is a deletion or a notice, such as of a new member.
_WRITTEN = ("", "file_share", "thread_broadcast", "me_message")


class _Attachment(msgspec.Struct):
    text: str = ""
    is_share: bool = False
    from_url: str = ""  # of a link's preview, which Slack added
    blocks: list[Any] = []
    message_blocks: list[Any] = []

    @property
    def words(self) -> str:
        if not self.is_share:
            return "" if self.from_url else text_of(self.blocks)
        return "\n".join(filter(None, (_plain(self.text) or text_of(self.message_blocks), text_of(self.blocks))))


class _File(msgspec.Struct):
    name: str | None = None
    mimetype: str = ""
    size: int = 0
    url_private_download: str = ""

    @property
    def is_media(self) -> bool:
        return self.mimetype.startswith(("image/", "audio/", "video/"))


class _Message(msgspec.Struct):
    type: str
    user: str
    channel: str
    ts: str
    subtype: str = ""
    text: str = ""
    thread_ts: str | None = None
    parent_user_id: str | None = None
    bot_id: str | None = None
    edited: Any = None
    files: list[_File] = []
    blocks: list[dict[str, Any]] = []
    attachments: list[_Attachment] = []


class _Change(msgspec.Struct):
    channel: str
    ts: str
    message: dict[str, Any]
    previous_message: dict[str, Any] = {}


class _Named(msgspec.Struct):
    id: str
    username: str = ""


class _Action(msgspec.Struct):
    value: str
    action_ts: str


class _Pressed(msgspec.Struct):
    thread_ts: str | None = None


class _Press(msgspec.Struct):
    user: _Named
    channel: _Named
    message: _Pressed
    actions: tuple[_Action]


def read_payload(payload: dict[str, Any], bot_id: str) -> Incoming | None:
    """Read a message or a button press. None for what no person wrote, and for a shape that we do not know."""
    try:
        if payload.get("type") == "block_actions":
            return _read_press(msgspec.convert(payload, _Press))
        event = msgspec.convert(payload.get("event"), dict[str, Any])
        if event.get("subtype") == "message_changed":
            return _read_edit(msgspec.convert(event, _Change), bot_id)
        return _read_message(msgspec.convert(event, _Message), bot_id)
    except (ValueError, RecursionError):  # msgspec's errors are ValueErrors
        return None


def _read_edit(change: _Change, bot_id: str) -> Incoming | None:
    """Slack also reports a link's preview and a new reply as changes. Those leave the text as it was."""
    fields = change.message
    if not fields.get("edited") or fields.get("text") == change.previous_message.get("text"):
        return None
    read = _read_message(msgspec.convert(fields | {"channel": change.channel, "edited": None}, _Message), bot_id)
    return read and replace(read, key=f"{read.key}:{change.ts}", is_edit=True, sent_at=_instant(change.ts))


def _instant(ts: str) -> int:
    return int(ts.partition(".")[0]) * 1000


def _read_press(press: _Press) -> Incoming:
    [action], channel = press.actions, press.channel.id
    return Incoming(
        f"{channel}:{press.user.id}:{action.action_ts}", press.user.id, f"channel:{channel}", "button", action.value,
        press.message.thread_ts, _is_group(channel), sender_name=press.user.username,
    )  # fmt: skip


def _read_message(message: _Message, bot_id: str) -> Incoming | None:
    if message.type not in ("message", "app_mention") or message.subtype not in _WRITTEN:
        return None
    if message.bot_id or message.user == bot_id or message.edited:
        return None
    text, mentions = re.subn(rf"<@{re.escape(bot_id)}(?:\|[^<>]*)?>", "", message.text)
    # The text stands for the rich text, and for no other block.
    blocks = [each for each in message.blocks if not message.text or each.get("type") != "rich_text"]
    quoted = "\n\n".join(filter(None, (text_of(blocks), *(each.words for each in message.attachments))))
    documents = [each for each in message.files if not each.is_media]
    has_media = len(documents) < len(message.files)
    return Incoming(
        key=f"{message.channel}:{message.ts}",  # a mention comes twice, as two events
        sender=message.user,
        chat=f"channel:{message.channel}",
        kind="other" if has_media and not (text.strip() or quoted or documents) else "text",
        text=_plain(text).strip(),
        thread=message.thread_ts,
        in_group=_is_group(message.channel),
        mentions_bot=bool(mentions) or message.parent_user_id == bot_id,
        reply_to=message.thread_ts,  # a reply names only the first message of its thread
        quoted=quoted,
        sent_at=_instant(message.ts),
        files=tuple(SentFile(each.name or "file", each.url_private_download, each.size) for each in documents),
        has_unread_media=has_media,
    )


def _is_group(channel: str) -> bool:
    return not channel.startswith("D")


def _plain(text: str) -> str:
    """Restore the text as it was typed. Slack puts links and mentions in angle brackets, and escapes typed ones."""

    def typed(found: re.Match[str]) -> str:
        where, _, label = found[1].partition("|")
        if not label:
            return where
        if where.startswith(("#", "@", "!")):
            return f"#{label}" if where[0] == "#" else label
        return label if where.endswith(label) else f"{label} ({where})"

    return html.unescape(re.sub(r"<([^<>]+)>", typed, text))
