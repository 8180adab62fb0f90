"""Slack's events and button presses, read into `Incoming` values."""

import html
import re
from typing import Any

import msgspec

from openclaw_cli.outbox.channels.listening import Incoming

# Any other subtype is an edit, a deletion or a notice, such as of a new member.
_WRITTEN = ("", "file_share", "thread_broadcast", "me_message")


class _Attachment(msgspec.Struct):
    text: str = ""
    is_share: bool = False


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
    files: list[Any] = []
    attachments: list[_Attachment] = []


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
        return _read_message(msgspec.convert(payload.get("event"), _Message), bot_id)
    except ValueError:  # which msgspec's errors are too
        return None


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
    return Incoming(
        key=f"{message.channel}:{message.ts}",  # a mention comes twice, as two events
        sender=message.user,
        chat=f"channel:{message.channel}",
        kind="other" if message.files else "text",
        text=_plain(text).strip(),
        thread=message.thread_ts,
        in_group=_is_group(message.channel),
        mentions_bot=bool(mentions) or message.parent_user_id == bot_id,
        reply_to=message.thread_ts,  # a reply names only the first message of its thread
        quoted="\n\n".join(_plain(each.text) for each in message.attachments if each.is_share),
        sent_at=int(message.ts.partition(".")[0]) * 1000,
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
