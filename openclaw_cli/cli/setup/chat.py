"""The step for the chat that results go to."""

import asyncio
import re
import secrets

from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.cli.support.output import progress, say
from openclaw_cli.config.keys import value_at
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.targets import Target, is_loopback
from openclaw_cli.core.text import one_line
from openclaw_cli.core.variables import REFERENCE
from openclaw_cli.features.setup.chat_id import message_with
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.outbox import direct
from openclaw_cli.outbox.channels.accounts import allowed_senders
from openclaw_cli.outbox.channels.registry import Keys
from openclaw_cli.outbox.channels.table import CHANNELS, WITH_ACCOUNTS

_KNOWN = (*WITH_ACCOUNTS, "email")
_SIGNED = ("feishu", "dingtalk")


def present(settings: Settings) -> str | None:
    try:
        return str(direct.find_target(settings, None, None, None, None))
    except UserError:
        return None


def set_up(answers: Answers, draft: Draft) -> str:
    answers.hint("channel", f"Choose from {', '.join(_KNOWN)}. ntfy needs only its app, and no account.")
    channel = answers.text("channel", "Channel", "telegram" if answers.interactive else "").lower()
    if channel not in _KNOWN:
        choose = f"Choose from {', '.join(_KNOWN)}."
        raise UserError("That is not a channel that setup knows.", did_you_mean(channel, _KNOWN) or choose)
    if channel == "telegram":
        _ask_telegram(answers, draft)
    elif channel == "ntfy":
        _ask_ntfy(answers, draft)
    elif channel == "email":
        _ask_email(answers, draft)
    else:
        _ask_webhook(answers, draft, channel)
    draft.set("channels", "defaultTarget", to=channel)
    settings = draft.settings()
    target = direct.find_target(settings, channel, None, None, None)
    with progress(f"Sending to {target}"):
        receipt = direct.greet(settings, target)
    if receipt.status != "delivered":
        raise UserError(f"Not confirmed by {target}: {receipt.error}")
    return f"A test message was delivered to {target}."


def _ask_secret(answers: Answers, draft: Draft, channel: str, key: str, flag: str, question: str, needed: bool) -> None:
    """Ask for a channel's secret. One that is written in the config stays there unless another is given."""
    place = ("channels", channel, key)
    written = value_at(draft.settings().written, place) or ""
    reference = re.fullmatch(REFERENCE, written)
    variable = reference[1] if reference else f"{channel}_{re.sub('(?=[A-Z])', '_', key)}".upper()
    if written and not reference:
        answers.hint(flag, "With none, the one in the config stays.")
        value = answers.secret(flag, question, None, needed=False)
    else:
        value = answers.secret(flag, question, variable, needed=needed)
    if value:
        draft.give(variable, value, *place)


def _ask_telegram(answers: Answers, draft: Draft) -> None:
    answers.refuse_all_but("telegram", "channel", "token", "to", "server", "listen")
    if server := answers.flags.get("server"):
        draft.set("channels", "telegram", "apiRoot", to=server)
    answers.hint("token", "Send /newbot to https://t.me/BotFather, which answers with a token.")
    _ask_secret(answers, draft, "telegram", "botToken", "token", "Bot token", needed=True)
    known = Keys(draft.settings(), "telegram", None)["defaultTo"]
    if not known:
        answers.hint("to", "If you do not know your chat id, press Enter, and the bot will find it.")
    typed = answers.text("to", "Chat id", known, needed=not answers.interactive)
    chat, owner = (typed, typed) if typed else _find_chat(draft.settings())
    draft.set("channels", "telegram", "defaultTo", to=chat)
    if not re.fullmatch(CHANNELS["telegram"].sender, owner):
        if answers.flags.get("listen"):
            raise UserError("--listen needs your own chat id, not a group's.", "Give that with --to, or leave it out.")
    elif answers.agrees("Should the agent answer what you write to the bot?", not typed, "listen"):
        draft.set("channels", "telegram", "listen", to=True)
        ids, others = allowed_senders(draft.settings(), Target("telegram"))
        if owner not in ids:
            draft.set("channels", "telegram", "allowFrom", to=[*ids, *others, owner])
    elif "listen" in answers.flags:
        draft.set("channels", "telegram", "listen", to=False)


def _find_chat(settings: Settings) -> tuple[str, str]:
    """Have the user send the bot a code. Returns the ids of the chat and of the sender."""
    code = str(100_000 + secrets.randbelow(900_000))

    def invite(bot: str) -> None:
        say(f"Send {code} to {bot}, or open https://t.me/{bot.lstrip('@')}?start={code}\nWaiting for it…")

    message = asyncio.run(message_with(settings, "telegram", code, invite))
    say(f"It came from {one_line(message.sender_name, 40) or message.sender}, in the chat {message.chat}.")
    return message.chat, message.sender


def _ask_ntfy(answers: Answers, draft: Draft) -> None:
    answers.refuse_all_but("ntfy", "channel", "token", "to", "server")
    keys = Keys(draft.settings(), "ntfy", None)
    current = keys["apiRoot"] or keys.kind.root
    server = answers.text("server", "Server", current)
    if server != current:
        draft.set("channels", "ntfy", _name_in(keys, "apiRoot", "baseUrl"), to=server)
    answers.hint("to", "Subscribe to the topic in the ntfy app. Anyone who knows its name can read it.")
    unguessable = f"openclaw-{secrets.token_hex(8)}" if answers.interactive else ""
    topic = answers.text("to", "Topic", keys["defaultTo"] or unguessable)
    draft.set("channels", "ntfy", _name_in(keys, "defaultTo", "topic"), to=topic)
    _ask_secret(answers, draft, "ntfy", "token", "token", "Access token", needed=False)


def _ask_email(answers: Answers, draft: Draft) -> None:
    answers.refuse_all_but("email", "channel", "to", "server", "user", "token")
    keys = Keys(draft.settings(), "email", None)
    to = answers.text("to", "Your address", keys["defaultTo"])
    answers.hint("server", "Such as smtp.qq.com, or smtp.example.com:587. See your mail service's help.")
    known = ":".join(filter(None, (keys["smtpHost"], keys["smtpPort"])))
    server = re.fullmatch(r"([\w.-]+)(?::(\d{1,5}))?", answers.text("server", "SMTP server", known))
    if not server:
        raise UserError("That is not a mail server.", "Write its name, or NAME:PORT, such as smtp.example.com:587.")
    host, port = server[1], int(server[2] or 0)
    user = answers.text("user", "The address to log in and send with", keys["user"] or to)
    is_plain_relay = is_loopback(host) and port not in (465, 587) and "security" not in keys
    chosen = {"defaultTo": to, "smtpHost": host, "smtpPort": port, "user": user, "security": is_plain_relay and "none"}
    if not port and "smtpPort" in keys and host != keys["smtpHost"]:
        chosen["smtpPort"] = 587 if keys["security"] == "starttls" else 465
    if "@" not in user and "from" not in keys:
        chosen["from"] = to
    for key, value in chosen.items():
        if value:
            draft.set("channels", "email", key, to=value)
    answers.hint("token", "Most services want an app password, which you make in their settings.")
    _ask_secret(answers, draft, "email", "password", "token", "Password", needed=not is_loopback(host))


def _name_in(keys: Keys, key: str, otherwise: str) -> str:
    """Of a key's two names, the one that the config has."""
    return keys.dotted(key).rpartition(".")[2] if key in keys else otherwise


def _ask_webhook(answers: Answers, draft: Draft, channel: str) -> None:
    signing = ["signing_secret"] if channel in _SIGNED else []
    answers.refuse_all_but(f"a {channel} webhook", "channel", "webhook_url", *signing)
    answers.hint("webhook_url", "Add an incoming webhook, or a custom bot, in the chat's settings, and copy its URL.")
    _ask_secret(answers, draft, channel, "webhookUrl", "webhook_url", "Webhook URL", needed=True)
    if channel in _SIGNED:
        _ask_secret(answers, draft, channel, "secret", "signing_secret", "Signing secret", needed=False)
