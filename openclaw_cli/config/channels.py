"""The [channels] tables of config.toml. Every key is optional, so that an account overrides its channel key by key."""

import re
from types import GenericAlias
from typing import Annotated, Any, Literal

from msgspec import Meta, defstruct, field, structs

from openclaw_cli.config.tables import Table

ApiRoot = Annotated[str | None, Meta(description="Replaces the service's own address")]
DefaultTo = Annotated[str | int | None, Meta(description="The recipient when a job names none")]
WebhookUrl = Annotated[str | None, Meta(description="The webhook of one chat; best given as ${VARIABLE}")]
BotToken = Annotated[str | None, Meta(description="The bot's token; best given as ${VARIABLE}")]
SigningSecret = Annotated[str | None, Meta(description="The webhook's signing secret, if it has one")]
Listen = Annotated[bool | None, Meta(description="Answer messages to this bot from those in allowFrom")]
AllowFrom = Annotated[tuple[str | int, ...] | None, Meta(description="The ids of the only people who are heard")]


class Account(Table, frozen=True):
    enabled: Annotated[bool | None, Meta(description="With false, nothing is sent here")] = None
    format: Annotated[
        Literal["rich", "plain"] | None, Meta(description="With plain, a model's Markdown is sent as it is written")
    ] = None
    owners: Annotated[
        tuple[str | int, ...] | None,
        Meta(description="Who shares the main session and memory (the first of allowFrom), and chats only they read"),
    ] = None


def _with_accounts(account: type[Account]) -> type:
    """The channel's own table: the keys of an account, and `accounts`."""
    accounts: Any = GenericAlias(dict, (str, account))
    return defstruct(account.__name__, [("accounts", accounts, {})], bases=(account,), frozen=True)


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
    app_token: Annotated[str | None, Meta(description="The app-level token (xapp-), for listening")] = None


@_with_accounts
class Discord(Account, frozen=True):
    token: BotToken = None
    bot_token: Annotated[str | None, Meta(description="Another name for token")] = None
    webhook_url: WebhookUrl = None
    api_root: ApiRoot = None
    default_to: DefaultTo = None


@_with_accounts
class Feishu(Account, frozen=True):
    webhook_url: WebhookUrl = None
    secret: SigningSecret = None
    app_id: Annotated[str | None, Meta(description="The app that sends to a named recipient")] = None
    app_secret: Annotated[str | None, Meta(description="That app's secret; best given as ${VARIABLE}")] = None
    domain: Annotated[Literal["feishu", "lark"] | None, Meta(description="Where the app lives (feishu)")] = None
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
    base_url: Annotated[str | None, Meta(description="The server (https://ntfy.sh)")] = None
    api_root: Annotated[str | None, Meta(description="Another name for baseUrl")] = None
    token: Annotated[str | None, Meta(description="An access token, if the server asks for one")] = None
    topic: Annotated[str | int | None, Meta(description="The topic when a job names none")] = None
    default_to: Annotated[str | int | None, Meta(description="Another name for topic")] = None


Port = Annotated[int, Meta(ge=1, le=65_535)]


class Email(Table, frozen=True):
    smtp_host: Annotated[str | None, Meta(description="The server that sends mail")] = None
    smtp_port: Annotated[Port | None, Meta(description="Its port (465 with tls, 587 with starttls, else 25)")] = None
    imap_host: Annotated[str | None, Meta(description="The server whose mail is read")] = None
    imap_port: Annotated[Port | None, Meta(description="Its port (993 with tls, else 143)")] = None
    user: Annotated[str | None, Meta(description="The name to log in with")] = None
    password: Annotated[str | None, Meta(description="Its password; best given as ${VARIABLE}")] = None
    sender: Annotated[str | None, Meta(description="The address that mail is sent from (user)")] = field(
        default=None, name="from"
    )
    default_to: Annotated[str | None, Meta(description="The recipient when a job names none")] = None
    security: Annotated[
        Literal["tls", "starttls", "none"] | None,
        Meta(description="By default tls, or starttls on ports 25, 143 and 587; none is for loopback only"),
    ] = None


class Hours(Table, frozen=True):
    start: Annotated[str, Meta(description="HH:MM, included")]
    end: Annotated[str, Meta(description="HH:MM, excluded; before start means across midnight")]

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
    default_target: Annotated[str | None, Meta(description="Where results go when a job names no channel")] = None
    quiet_hours: QuietHours | None = None
    telegram: Telegram | None = None
    slack: Slack | None = None
    discord: Discord | None = None
    feishu: Feishu | None = None
    dingtalk: DingTalk | None = None
    wecom: WeCom | None = None
    ntfy: Ntfy | None = None
    email: Email | None = None
    apprise: Annotated[dict[str, str], Meta(description="Apprise URLs, each addressed as apprise:NAME")] = field(
        default_factory=dict
    )

    @property
    def any_listens(self) -> bool:
        """Whether any channel or account has `listen` on. This loads no code for listening."""
        tables = [table for table in structs.astuple(self) if hasattr(table, "listen")]
        return any(each.listen for table in tables for each in (table, *table.accounts.values()))
