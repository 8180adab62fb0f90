"""Every channel, one entry each. A new one also needs its module here and its struct in config/channels.py."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.mail import ADDRESS


class ChannelType(NamedTuple):
    # Classes in the module named after the channel, which is imported only to send.
    api_class: str = ""  # sends to a recipient
    webhook_class: str = ""  # posts to the config's webhookUrl
    root: str = ""  # of the API
    needs: tuple[str, ...] = ()  # the config keys that sending to a recipient takes
    aliases: Mapping[str, str] = {}  # other names for config keys
    domains: Mapping[str, str] = {}  # other roots, by the config's `domain`
    has_accounts: bool = True  # it is set up in a [channels.NAME] table
    # A pattern and an example. A channel with no pattern has no recipients, or no threads.
    recipient: str = ""
    example: str = ""
    thread: str = ""
    thread_example: str = ""
    webhook_has_threads: bool = True
    normalize: Callable[[str, str | None], tuple[str, str | None]] | None = None  # a recipient and thread as typed
    # Listening: MODULE:CLASS in this package, a subclass of `listening.Listener`. Without one it only sends.
    listener: str = ""
    listen_needs: tuple[str, ...] = ()  # config keys, besides `needs`
    listen_sdk: str = ""  # a module that the extra named after the channel installs
    sender: str = r"[\w-]{1,80}"  # the pattern of a person's id in `allowFrom`
    ids_are_per_chat: bool = False  # two chats may each have a message with the same id


def _telegram_topic(to: str, thread: str | None) -> tuple[str, str | None]:
    found = re.fullmatch(r"(?:group:|chat:|user:)?([^:]+)(?::(?:topic:)?(\d+))?", to, re.IGNORECASE)
    if not found:
        return to, thread
    if thread and found[2] and thread != found[2]:
        raise UserError("The recipient and --thread-id name different topics.", "Give one: telegram:-100123:topic:7")
    return found[1], found[2] or thread


def _slack_capitals(to: str, thread: str | None) -> tuple[str, str | None]:
    """Put a Slack id in capitals. Channel names are in lower case, so only what is plainly an id is changed."""
    return re.sub(r"(^|:)[cdguw]0[a-z0-9]{7,10}$", lambda found: found[0].upper(), to), thread


CHANNELS = {
    "telegram": ChannelType(
        "Telegram", root="https://api.telegram.org", needs=("botToken",), normalize=_telegram_topic,
        recipient=r"-?\d{1,20}|@\w{4,32}", example="123456789", thread=r"[1-9]\d{0,18}", thread_example="7",
        listener="telegram_listener:TelegramListener", sender=r"\d{1,20}", ids_are_per_chat=True,
    ),
    "slack": ChannelType(
        "SlackBot", "SlackWebhook", "https://slack.com/api", needs=("botToken",), normalize=_slack_capitals,
        recipient=r"(channel:|user:)?#?[^\s:/#@<>]{1,80}", example="channel:C0123456789",
        thread=r"\d{1,12}\.\d{1,8}", thread_example="1712345678.000100", listen_needs=("appToken",),
        listener="slack_listener:SlackListener", listen_sdk="slack_sdk",
        sender=r"[UW][A-Z0-9]{6,20}|[uw]0[a-z0-9]{7,10}",
    ),
    "discord": ChannelType(
        "DiscordBot", "DiscordWebhook", "https://discord.com/api/v10", needs=("token",), aliases={"botToken": "token"},
        recipient=r"(channel:|user:)?\d{1,20}", example="channel:123456789012345678",
        thread=r"\d{1,20}", thread_example="123456789012345678",
    ),
    "feishu": ChannelType(
        "FeishuApp", "FeishuBot", "https://open.feishu.cn", needs=("appId", "appSecret"),
        domains={"lark": "https://open.larksuite.com"},
        recipient=r"(chat:|group:)?oc_[\w-]{1,64}|(user:)?(o[un]_[\w-]{1,64}|[\w.+-]{1,64}@[\w.-]{1,190})",
        example="oc_a1b2c3", thread=r"om_[\w-]{1,64}", thread_example="om_a1b2c3", webhook_has_threads=False,
        listener="feishu_listener:FeishuListener", listen_sdk="lark_channel", sender=r"ou_[\w-]{1,64}",
    ),
    "dingtalk": ChannelType(webhook_class="DingTalk"),
    "wecom": ChannelType(webhook_class="WeCom"),
    "ntfy": ChannelType(
        "Ntfy", root="https://ntfy.sh", aliases={"baseUrl": "apiRoot", "topic": "defaultTo"},
        recipient=r"[\w-]{1,64}", example="my-topic",
    ),
    "email": ChannelType("Email", has_accounts=False, recipient=ADDRESS, example="you@example.com"),
    "apprise": ChannelType("Apprise", has_accounts=False, recipient=r"[^\s:/]{1,64}", example="mail"),
    "webhook": ChannelType("Webhook", has_accounts=False, example="https://example.com/hook"),
    "ping": ChannelType("Ping", has_accounts=False),  # for --ping and gateway.ping; no target can name it
}  # fmt: skip
WITH_ACCOUNTS = tuple(name for name, kind in CHANNELS.items() if kind.has_accounts)
