"""Join a target with the config: a send's route, or what is missing. A channel's module is loaded only to send."""

import base64
import os
import re
from contextlib import suppress
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import msgspec

from openclaw_cli.config.secrets import require
from openclaw_cli.config.settings import Settings
from openclaw_cli.core import lazy
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.mail import ADDRESS
from openclaw_cli.core.targets import INBOX, Target, is_loopback
from openclaw_cli.core.variables import filled
from openclaw_cli.outbox.channels.interface import MailServer, Route
from openclaw_cli.outbox.channels.table import CHANNELS, WITH_ACCOUNTS
from openclaw_cli.outbox.channels.targets import check_url, make_target

if TYPE_CHECKING:
    from openclaw_cli.outbox.channels.base import BaseChannel


class NoRecipient(UserError):
    """The channel is set up, but neither the target nor the config says whom to send to."""


class Keys:
    """One account's settings over its channel's, each with the dotted key that it was written under."""

    def __init__(self, settings: Settings, channel: str, account: str | None) -> None:
        self.place = f"channels.{channel}"
        self.kind = CHANNELS[channel]
        self._written: dict[str, tuple[str, Any]] = {}
        table = getattr(settings.config.channels, channel)
        self.exists = table is not None
        accounts = getattr(table, "accounts", {})
        name = _key_in_any_case(account or "default", accounts)
        self.other_accounts = [] if name else list(accounts)
        self._take(table)
        if name:
            self.place += f".accounts.{name}"
            self._take(accounts[name])
        elif account and account.lower() != "default":
            first = next(iter(self.kind.needs), "webhookUrl" if self.kind.webhook_class else "topic")
            raise UserError(
                f"{channel} has no account called {account}" + (f", only {', '.join(accounts)}." if accounts else "."),
                f"Add it with: openclaw config set {self.place}.accounts.{account}.{first} VALUE",
            )

    def _take(self, table: object) -> None:
        own = {key: value for key, value in msgspec.to_builtins(table or {}).items() if value not in (None, "")}
        # An account with a webhook of its own posts there, not to the channel's default recipient.
        if "webhookUrl" in own:
            self._written.pop("defaultTo", None)
        for key, value in own.items():
            self._written[self.kind.aliases.get(key, key)] = f"{self.place}.{key}", value

    def __contains__(self, key: str) -> bool:
        return key in self._written

    def __getitem__(self, key: str) -> str:
        return require(str(self._written[key][1]), self.dotted(key)) if key in self else ""

    def dotted(self, key: str) -> str:
        return self._written[key][0] if key in self else f"{self.place}.{key}"

    @property
    def disabled(self) -> bool:
        return "enabled" in self and not self._written["enabled"][1]

    @property
    def listens(self) -> bool:
        return "listen" in self and self._written["listen"][1] and not self.disabled

    @property
    def credentials(self) -> list[str]:
        """The credentials as the config writes them, with no variable filled in."""
        return [str(self._written[key][1]) for key in self.kind.needs if key in self]

    def entries(self, key: str) -> list[str]:
        return [str(each).strip() for each in self._written[key][1]] if key in self else []

    def url(self, key: str) -> str:
        if url := self[key]:
            check_url(url, self.dotted(key))
        return url

    def remedy(self, *keys: str) -> str:
        return " and ".join(f"openclaw config set {self.dotted(key)} VALUE" for key in keys)


def setup_problem(settings: Settings, target: Target, *, needs_recipient: bool = True) -> str | None:
    """Why nothing can be sent to this target, with the remedy. It asks no service."""
    try:
        if target.channel != INBOX.channel:
            find_route(settings, target)
    except UserError as error:
        if needs_recipient or not isinstance(error, NoRecipient):
            return str(error)
    return None


def open_channel(settings: Settings, target: Target) -> "BaseChannel":
    """Make the channel that sends to this target. The inbox has none: it is written to in the store."""
    route = msgspec.structs.replace(find_route(settings, target), language=settings.language)
    kind = CHANNELS[target.channel]
    name = kind.webhook_class if route.by_webhook else kind.api_class
    channel: BaseChannel = resolve_name(f"openclaw_cli.outbox.channels.{target.channel}:{name}")(route)
    return channel


async def load_channel(target: Target) -> None:
    """Load on a thread what `open_channel` and a send would load on the event loop."""
    from openclaw_cli.host import http

    with suppress(ImportError):  # `open_channel` names the unknown channel or the missing extra
        await lazy.load(f"openclaw_cli.outbox.channels.{target.channel}")
        await http.prepare()


def resolve_target(settings: Settings, target: Target) -> Target:
    """The target with its channel's default recipient filled in. What is amiss is left for `setup_problem`."""
    if target.channel in (*WITH_ACCOUNTS, "email"):
        with suppress(UserError):
            return with_default_recipient(Keys(settings, target.channel, target.account), target)
    return target


def configured_channels(settings: Settings) -> list[Target]:
    """Each channel and account that is written in the config and not turned off, whether it is complete or not."""
    found = []
    for channel in WITH_ACCOUNTS:
        if (table := getattr(settings.config.channels, channel)) is None:
            continue
        accounts: list[str | None] = list(table.accounts)
        shared = Keys(settings, channel, None)
        # A table that only holds what its accounts share is not a destination, nor one that accounts.default replaces.
        stands_alone = any(key in shared for key in (*(shared.kind.needs or ("defaultTo",)), "webhookUrl"))
        if not accounts or (stands_alone and shared.place == f"channels.{channel}"):
            accounts.insert(0, None)
        found += [
            resolve_target(settings, Target(channel, account=account))
            for account in accounts
            if not Keys(settings, channel, account).disabled
        ]
    if settings.config.channels.email and settings.config.channels.email.smtp_host:
        found.append(resolve_target(settings, Target("email")))
    return found + [Target("apprise", name) for name in settings.config.channels.apprise]


def find_route(settings: Settings, target: Target) -> Route:
    if target.channel in WITH_ACCOUNTS:
        return _service_route(Keys(settings, target.channel, target.account), target)
    if target.channel == "email":
        return _mail_route(Keys(settings, "email", None), target)
    if target.channel == "apprise":
        return _apprise_route(settings.config.channels.apprise, target)
    if target.channel == "ping":
        base, mark, query = (url := _address(target, "The ping URL")).partition("?")
        return Route(target, f"{base.rstrip('/')}/{target.thread}{mark}{query}" if target.thread else url)
    if target.channel == "webhook":
        return _webhook_route(settings, target)
    raise UserError(
        f"This program cannot send to {target.channel} by itself.",
        "Choose another channel, or send through Apprise as apprise:NAME after: "
        "openclaw config set channels.apprise.NAME URL",
    )


def with_default_recipient(keys: Keys, target: Target) -> Target:
    """Fill in the channel's default recipient, and check the recipient, which may have come from a file."""
    if target.to or "defaultTo" not in keys:
        return make_target(target.channel, target.to, target.account, target.thread) or target
    to = keys["defaultTo"]
    try:
        return make_target(target.channel, to, target.account, target.thread) or target
    except UserError as error:
        raise UserError(f"{keys.dotted('defaultTo')}: {error.cause}", error.remedy) from None


def signing_key(secret: str) -> bytes:
    """The bytes of a Standard Webhooks secret. Raises ValueError if it is not base64."""
    encoded = secret.removeprefix("whsec_").rstrip("=")
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def _service_route(keys: Keys, target: Target) -> Route:
    channel, kind = target.channel, keys.kind
    if keys.disabled:
        raise UserError(f"{channel} is turned off.", f"Run: openclaw config set {keys.dotted('enabled')} true")
    target = with_default_recipient(keys, target)
    if "webhookUrl" in keys and not target.to:
        if target.thread and not kind.webhook_has_threads:
            raise UserError(f"A {channel} webhook cannot post in a thread.", "Send as an app, with --to.")
        return Route(target, keys.url("webhookUrl"), by_webhook=True, secret=keys["secret"])
    missing = [key for key in kind.needs if key not in keys]
    if missing or not kind.root or not keys.exists:
        raise _not_set_up(keys, target, missing)
    if not target.to:
        raise _no_recipient(keys, target)
    return _api_route(keys, target)


def _no_recipient(keys: Keys, target: Target) -> NoRecipient:
    return NoRecipient(
        f"No {target.channel} recipient is named.",
        f"Give one with --to, or run: openclaw config set {keys.dotted('defaultTo')} {keys.kind.example}",
    )


def _mail_route(keys: Keys, target: Target) -> Route:
    if "smtpHost" not in keys:
        raise UserError("email is not set up.", "Run: openclaw setup --channel email")
    if "password" in keys and "user" not in keys:
        raise UserError("channels.email has a password but no user.", f"Run: {keys.remedy('user')}")
    host, port = keys["smtpHost"].strip(), int(keys["smtpPort"] or 0)
    security: Any = keys["security"] or ("starttls" if port in (25, 587) else "tls")
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", host):
        raise UserError("channels.email.smtpHost is not a host's name.", "Write one such as smtp.example.com")
    if security == "none" and not is_loopback(host):
        raise UserError(
            f"channels.email.security is none, which would send mail to {host} in the clear.",
            "Set it to tls or starttls.",
        )
    written = rf'(?:"?(?P<name>[^<>]*?)"? *<)?(?P<address>{ADDRESS})>?'
    sender = re.fullmatch(written, (keys["from"] or keys["user"]).strip()[:400], re.ASCII)
    if not sender:
        raise UserError("email has no address to send from.", f"Run: {keys.remedy('from')}")
    target = with_default_recipient(keys, target)
    if not target.to:
        raise _no_recipient(keys, target)
    port = port or {"tls": 465, "starttls": 587, "none": 25}[security]
    server = MailServer(host, port, security, keys["user"], keys["password"], sender["address"], sender["name"] or "")
    return Route(target, "", mail=server)


def _not_set_up(keys: Keys, target: Target, missing: list[str]) -> UserError:
    """Say why the service's API cannot be used. `missing` holds the config keys that it lacks."""
    channel, kind = target.channel, keys.kind
    if missing and "webhookUrl" in keys:
        return UserError(
            f"The {channel} webhook posts to its own chat and cannot reach {target.to}.",
            f"Name no recipient, or run: {keys.remedy(*missing)}",
        )
    if keys.other_accounts:
        return UserError(
            f"{channel} is set up only in its accounts.", f"Choose one with --account: {', '.join(keys.other_accounts)}"
        )
    ways = [keys.remedy(*missing)] if missing else []
    if kind.webhook_class and not target.to:
        ways.append(keys.remedy("webhookUrl"))
    return UserError(f"{channel} is not set up.", f"Run: {', or '.join(ways) or keys.remedy('topic')}")


def listening_route(settings: Settings, account: Target) -> Route:
    """The route for a listener. Raises `UserError` for what listening lacks."""
    channel, keys = account.channel, Keys(settings, account.channel, account.account)
    if not keys.kind.listener:
        raise UserError(
            f"This program cannot listen on {channel}.", f"Run: openclaw config unset {keys.dotted('listen')}"
        )
    if missing := [key for key in (*keys.kind.needs, *keys.kind.listen_needs) if key not in keys]:
        raise UserError(f"Listening on {channel} needs {' and '.join(missing)}.", f"Run: {keys.remedy(*missing)}")
    if keys.kind.listen_sdk and not find_spec(keys.kind.listen_sdk):
        raise missing_extra(f"Listening on {channel}", channel)
    app_token = _header_value(keys["appToken"], keys.dotted("appToken"))
    return msgspec.structs.replace(_api_route(keys, Target(channel, account=account.account)), app_token=app_token)


def _api_route(keys: Keys, target: Target) -> Route:
    root = keys.url("apiRoot") or keys.kind.domains.get(keys["domain"], keys.kind.root)
    token_key = "botToken" if "botToken" in keys else "token"
    token = _header_value(keys[token_key], keys.dotted(token_key))
    return Route(target, root.rstrip("/"), token=token, secret=keys["appSecret"], app_id=keys["appId"])


def _address(target: Target, what: str) -> str:
    """Return the target's URL with its variables filled in.

    Only the operator's own job can have a variable here: `make_target` refuses one from anyone else.
    """
    check_url(url := filled(target.to, os.environ, what), what)
    return url.strip()


def _webhook_route(settings: Settings, target: Target) -> Route:
    url, cron = _address(target, "The webhook"), settings.config.cron
    token = _header_value(require(cron.webhook_token or "", "cron.webhookToken"), "cron.webhookToken")
    secret = require(cron.webhook_secret or "", "cron.webhookSecret")
    try:
        usable = not secret or bool(signing_key(secret))
    except ValueError:
        usable = False
    if not usable:
        raise UserError(
            "cron.webhookSecret is not base64, which Standard Webhooks requires.",
            'Make one with: openclaw config set cron.webhookSecret "whsec_$(openssl rand -base64 32)"',
        )
    return Route(target, url, token=token, secret=secret)


def _apprise_route(urls: dict[str, str], target: Target) -> Route:
    name = _key_in_any_case(target.to, urls)
    if not name:
        cause = f"No Apprise URL is called {target.to}." if target.to else "No Apprise URL is named."
        known = f"Use {', '.join(f'apprise:{each}' for each in urls)}, or run" if urls else "Run"
        raise UserError(cause, f"{known}: openclaw config set channels.apprise.{target.to or 'NAME'} URL")
    url = require(urls[name], f"channels.apprise.{name}")
    if "://" not in url:
        raise UserError(f"channels.apprise.{name} is not a URL.", "Write it like: mailtos://user:password@example.com")
    if not find_spec("apprise"):
        raise missing_extra(f"Sending to apprise:{name}", "apprise")
    return Route(Target("apprise", name), url)


def _key_in_any_case(name: str, table: dict[str, Any]) -> str | None:
    """The key of `table` that is `name` in any letter case."""
    return name if name in table else next((key for key in table if key.lower() == name.lower()), None)


def _header_value(token: str, key: str) -> str:
    if not (token.isascii() and token.isprintable()):
        raise UserError(f"{key} holds a character that no token has.", f"Run: openclaw config set {key} VALUE")
    return token


def renders_markdown(settings: Settings, target: Target) -> bool:
    if target.channel in WITH_ACCOUNTS:
        return Keys(settings, target.channel, target.account)["format"] != "plain"
    return target.channel in ("apprise", "email")
