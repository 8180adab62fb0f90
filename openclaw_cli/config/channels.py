"""The [channels] tables of config.toml. Every key is optional, so that an account overrides its channel key by key."""

import re
from types import GenericAlias
from typing import Annotated, Any, Literal

from msgspec import Meta, defstruct, field, structs

from openclaw_cli.config.tables import Table

ApiRoot = str | None
"""Replaces the service's own address"""
DefaultTo = str | int | None
"""The recipient when a job names none"""
WebhookUrl = str | None
"""The webhook of one chat; best given as ${VARIABLE}"""
BotToken = str | None
"""The bot's token; best given as ${VARIABLE}"""
SigningSecret = str | None
"""The webhook's signing secret, if it has one"""
Listen = bool | None
"""Answer messages to this bot from those in allowFrom"""
AllowFrom = tuple[str | int, ...] | None
"""The ids of the only people who are heard"""


class Account(Table, frozen=True):
    enabled: bool | None = None
    """With false, nothing is sent here"""
    format: Literal["rich", "plain"] | None = None
    """With plain, a model's Markdown is sent as it is written"""
    owners: tuple[str | int, ...] | None = None
    """Who shares the main session and memory (the first of allowFrom), and chats only they read"""


def _with_accounts(account: type[Account]) -> type:
    """The channel's own table: the keys of an account, and `accounts`."""
    accounts: Any = GenericAlias(dict, (str, account))
    return defstruct(account.__name__, [("accounts", accounts, {})], bases=(account,), module=__name__, frozen=True)


@_with_accounts
class Telegram(Account, frozen=True):
    bot_token: BotToken = None
    api_root: ApiRoot = None
    default_to: DefaultTo = None
    listen: Listen = None
    allow_from: AllowFrom = None


@_with_accounts
class Slack(Account, frozen=True):
    bot_token: BotToken = None
    webhook_url: WebhookUrl = None
    api_root: ApiRoot = None
    default_to: DefaultTo = None
    listen: Listen = None
    allow_from: AllowFrom = None
    app_token: str | None = None
    """The app-level token (xapp-), for listening"""


@_with_accounts
class Discord(Account, frozen=True):
    token: BotToken = None
    bot_token: str | None = None
    """Another name for token"""
    webhook_url: WebhookUrl = None
    api_root: ApiRoot = None
    default_to: DefaultTo = None


@_with_accounts
class Feishu(Account, frozen=True):
    webhook_url: WebhookUrl = None
    secret: SigningSecret = None
    app_id: str | None = None
    """The app that sends to a named recipient"""
    app_secret: str | None = None
    """That app's secret; best given as ${VARIABLE}"""
    domain: Literal["feishu", "lark"] | None = None
    """Where the app lives (feishu)"""
    api_root: ApiRoot = None
    default_to: DefaultTo = None
    listen: Listen = None
    allow_from: AllowFrom = None


@_with_accounts
class DingTalk(Account, frozen=True):
    webhook_url: WebhookUrl = None
    secret: SigningSecret = None


@_with_accounts
class WeCom(Account, frozen=True):
    webhook_url: WebhookUrl = None


@_with_accounts
class Ntfy(Account, frozen=True):
    base_url: str | None = None
    """The server (https://ntfy.sh)"""
    api_root: str | None = None
    """Another name for baseUrl"""
    token: str | None = None
    """An access token, if the server asks for one"""
    topic: str | int | None = None
    """The topic when a job names none"""
    default_to: str | int | None = None
    """Another name for topic"""


Port = Annotated[int, Meta(ge=1, le=65_535)]


class Email(Table, frozen=True):
    smtp_host: str | None = None
    """The server that sends mail"""
    smtp_port: Port | None = None
    """Its port (465 with tls, 587 with starttls, else 25)"""
    imap_host: str | None = None
    """The server whose mail is read"""
    imap_port: Port | None = None
    """Its port (993 with tls, else 143)"""
    user: str | None = None
    """The name to log in with"""
    password: str | None = None
    """Its password; best given as ${VARIABLE}"""
    sender: str | None = field(default=None, name="from")
    """The address that mail is sent from (user)"""
    default_to: str | None = None
    """The recipient when a job names none"""
    security: Literal["tls", "starttls", "none"] | None = None
    """By default tls, or starttls on ports 25, 143 and 587; none is for loopback only"""


class Hours(Table, frozen=True):
    start: str
    """HH:MM, included"""
    end: str
    """HH:MM, excluded; before start means across midnight"""

    def __post_init__(self) -> None:
        for key, clock in (("start", self.start), ("end", self.end)):
            if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d|24:00", clock):
                raise ValueError(f'{key}: expected a time of day such as "08:00"')


class QuietHours(Hours, frozen=True):
    """In the owner's zone. Alerts wait until they end, and other messages make no sound."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({clock.zfill(5).replace("24:", "00:") for clock in (self.start, self.end)}) == 1:
            raise ValueError("start and end are the same time of day, so no alert would ever be sent")


class Channels(Table, frozen=True):
    default_target: str | None = None
    """Where results go when a job names no channel"""
    quiet_hours: QuietHours | None = None
    telegram: Telegram | None = None
    slack: Slack | None = None
    discord: Discord | None = None
    feishu: Feishu | None = None
    dingtalk: DingTalk | None = None
    wecom: WeCom | None = None
    ntfy: Ntfy | None = None
    email: Email | None = None
    apprise: dict[str, str] = field(default_factory=dict)
    """Apprise URLs, each addressed as apprise:NAME"""

    @property
    def any_listens(self) -> bool:
        """Whether any channel or account has `listen` on. This loads no code for listening."""
        tables = [table for table in structs.astuple(self) if hasattr(table, "listen")]
        return any(each.listen for table in tables for each in (table, *table.accounts.values()))
