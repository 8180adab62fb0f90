"""Put together what a person sent at once. Telegram delivers a forward's comment, an album and a long text in parts."""

from collections.abc import Iterable

from msgspec.structs import replace

from openclaw_cli.outbox.channels.listening import Incoming

_TOGETHER_MS = 2_000
_SPLIT_CHARS = 3_500  # an app cuts a text at a break shortly before the limit of 4,096


def merged(messages: Iterable[Incoming]) -> list[Incoming]:
    """One message for each send. It has the key of its first part, and the others' in `other_keys`."""
    sends: list[list[Incoming]] = []
    for message in messages:
        if sends and _continues(sends[-1][-1], message):
            sends[-1].append(message)
        else:
            sends.append([message])
    return [_as_one(parts) if len(parts) > 1 else parts[0] for parts in sends]


def _continues(before: Incoming, message: Incoming) -> bool:
    if (before.sender, before.chat, before.thread) != (message.sender, message.chat, message.thread):
        return False
    if _stands_alone(before) or _stands_alone(message):
        return False
    is_at_once = abs((message.sent_at or 0) - (before.sent_at or 0)) <= _TOGETHER_MS
    is_part = before.is_forward or message.is_forward or len(before.text) >= _SPLIT_CHARS
    return (is_at_once and is_part) or bool(message.album and message.album == before.album)


def _stands_alone(message: Incoming) -> bool:
    return message.kind == "button" or message.is_edit or message.text.startswith(("/", "／"))


def _as_one(parts: list[Incoming]) -> Incoming:
    return replace(
        parts[0],
        other_keys=tuple(each.key for each in parts[1:]),
        kind="text" if any(each.kind == "text" for each in parts) else "other",
        text="\n".join(each.text for each in parts if each.text),
        quoted="\n\n".join(dict.fromkeys(each.quoted for each in parts if each.quoted)),
        files=tuple(file for each in parts for file in each.files),
        mentions_bot=any(each.mentions_bot for each in parts),
        has_unread_media=any(each.has_unread_media for each in parts),
        is_forward=any(each.is_forward for each in parts),
    )
