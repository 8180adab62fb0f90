"""Read a destination as users type it. A recipient or URL may be a pasted secret, so no error repeats one."""

import re
from urllib.parse import urlsplit

from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.variables import REFERENCE
from openclaw_cli.outbox.channels.table import CHANNELS, ChannelType

# OpenClaw's other channels. A job may name one, so that it can be imported; its results go to the inbox.
LACKING = (
    "bluebubbles", "googlechat", "imessage", "irc", "line", "matrix", "mattermost", "msteams", "nextcloud-talk",
    "nostr", "qqbot", "signal", "sms", "synology-chat", "tlon", "twitch", "webchat", "whatsapp", "zalo", "zalouser",
)  # fmt: skip

_OURS = (*(name for name in CHANNELS if name != "ping"), "inbox")
_NO_CHANNEL = ChannelType(has_accounts=False)
_ALIASES = {"lark": "feishu", "tg": "telegram", "teams": "msteams"}
_KINDS = ("channel", "user", "chat", "group")
_EXAMPLES = "A target looks like telegram:123456789, slack:channel:C0123456789, https://example.com/hook or inbox."


def parse_target(text: str) -> Target:
    """A destination in one word: a channel with or without a recipient, a URL, or `inbox`."""
    text = _filled_in(text, "The target")
    channel, to = _split_prefix(text)
    return _checked(channel or _channel_named(text.partition(":")[0]), to if channel else "", None, None)


def make_target(channel: str | None, to: str | None, account: str | None, thread: str | None) -> Target | None:
    """The destination that --channel, --to, --account and --thread-id name, or None if they name no channel.

    With no channel given, a recipient that is a channel's name means that channel. Were it left to the default
    channel, ntfy would publish to the public topic of that name.
    """
    channel, to = _filled_in(channel, "The channel"), _filled_in(to, "The recipient")
    named, to = _channel_and_recipient(channel, to)
    prefix, rest = _split_prefix(to)
    if named and prefix and named != prefix:
        example = CHANNELS.get(named, _NO_CHANNEL).example
        raise UserError(
            f"The channel is {named}, but the recipient is {'a URL' if prefix == 'webhook' else f'on {prefix}'}.",
            f"Name one channel, as in: --channel {named}{example and f' --to {example}'}",
        )
    if chosen := named or prefix:
        return _checked(chosen, rest, (account or "").strip() or None, (thread or "").strip() or None)
    word, colon, _ = to.partition(":")
    if colon and word.lower() not in _KINDS and did_you_mean(word, _OURS):
        raise _no_such_channel(word)
    return None


def _channel_and_recipient(channel: str, to: str) -> tuple[str | None, str]:
    """Sort out the two flags: --channel may hold a whole target, and --to a channel's name."""
    if ":" in channel and not to:
        return None, channel
    if channel.lower() not in ("", "last"):
        return _channel_named(channel), to
    if to.lower() == "last":
        raise UserError("last is not a recipient.", "For the chat that you last wrote from, use: --channel last")
    return (_channel_named(to), "") if is_channel(to) else (None, to)


def refuse_misspelt_channel(channel: str, to: str) -> None:
    """Check a recipient that was given with no channel. On ntfy any word is a topic, which anyone can read."""
    from difflib import get_close_matches

    word, names = to.strip(), (*_OURS, *_ALIASES, *LACKING, "last")
    near = get_close_matches(word.lower(), names, n=1, cutoff=0.72) if channel == "ntfy" else []
    if near:
        raise UserError(
            f"There is no channel called {word}, and an ntfy topic of that name would be public.",
            f"Did you mean {near[0]}? If you mean the topic, write ntfy:{word}",
        )


def check_url(url: str, what: str = "The URL") -> None:
    """Refuse what cannot be posted to."""
    url = _filled_in(url, what)
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url or len(url) > 8000:
        raise UserError(
            f"{what} is not an http or https address.", "Write it in full, with no spaces: https://example.com/hook"
        )


def _filled_in(text: str | None, what: str) -> str:
    if unset := re.search(REFERENCE, text or ""):
        raise UserError(
            f"{what} refers to ${unset[1]}, which was not filled in.",
            "Give the value. A chat can come from a variable that is set only in the config, as a channel's defaultTo.",
        )
    return (text or "").strip()


def channel_of(channel: str | None, to: str | None) -> str | None:
    """The channel that these two name, without checking the recipient."""
    channel, to = (channel or "").strip(), (to or "").strip()
    return _known(channel) or _split_prefix(channel)[0] or _known(to) or _split_prefix(to)[0]


def is_channel(word: str) -> bool:
    return _known(word) is not None


def _known(word: str) -> str | None:
    name = _ALIASES.get(word.lower(), word.lower())
    return name if name in _OURS or name in LACKING else None


def _channel_named(word: str) -> str:
    if name := _known(word):
        return name
    raise _no_such_channel(word)


def _no_such_channel(word: str) -> UserError:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,19}", word):
        return UserError("That target names no channel.", _EXAMPLES)
    advice = did_you_mean(word, (*_OURS, *LACKING)) or f"The channels are {', '.join(_OURS)}."
    return UserError(f"There is no channel called {word}.", f"{advice} {_EXAMPLES}")


def _split_prefix(to: str) -> tuple[str | None, str]:
    word, colon, rest = to.partition(":")
    if rest.startswith("//"):
        return "webhook", to
    channel = _known(word.strip())
    return (channel, rest.strip()) if channel and colon else (None, to)


def _checked(channel: str, to: str, account: str | None, thread: str | None) -> Target:
    if channel in LACKING:
        return Target(channel, to, account, thread)
    kind = CHANNELS.get(channel, _NO_CHANNEL)
    if account and not kind.has_accounts:
        raise UserError(f"{channel} has no accounts.", "Leave out --account.")
    if kind.normalize:
        to, thread = kind.normalize(to, thread)
    if thread and not kind.thread:
        raise UserError(f"{channel} has no threads.", "Leave out --thread-id.")
    if thread and not re.fullmatch(kind.thread, thread, re.ASCII):
        raise UserError(f"That is not a {channel} thread.", f"Write it like: --thread-id {kind.thread_example}")
    if channel == "webhook":
        check_url(to, "The webhook")
        return Target(channel, to)
    if to and not kind.recipient:
        why = "" if channel == "inbox" else ": a robot posts to its own group, and --account chooses the robot"
        raise UserError(f"{channel} takes no recipient{why}.", f"Write just: --channel {channel}")
    prefix, colon, name = to.rpartition(":")
    to = prefix.lower() + colon + name
    if to and not (re.fullmatch(kind.recipient, to, re.ASCII) and to.isprintable()):
        raise UserError(f"That is not a recipient on {channel}.", f"Write it like: {channel}:{kind.example}")
    return INBOX if channel == "inbox" else Target(channel, to, account, thread)
