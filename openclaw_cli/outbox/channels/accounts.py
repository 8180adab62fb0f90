"""The accounts that listen, and whom each one hears."""

import re

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import Target
from openclaw_cli.outbox.channels.registry import Keys, configured_channels
from openclaw_cli.outbox.channels.table import WITH_ACCOUNTS


def listening_accounts(settings: Settings) -> list[Target]:
    """List the accounts that listen, each as a target with no recipient.

    Of accounts that share a bot only the first listens, or they would clash.
    """
    found: dict[object, Target] = {}
    for each in configured_channels(settings):
        if each.channel in WITH_ACCOUNTS and keys_of(settings, each).listens:
            name = None if (each.account or "").lower() == "default" else each.account
            found.setdefault(bot_of(settings, each), Target(each.channel, account=name or None))
    return list(found.values())


def keys_of(settings: Settings, target: Target) -> Keys:
    return Keys(settings, target.channel, target.account)


def bot_of(settings: Settings, target: Target) -> object:
    """Return a key for the bot that sends to this target. It is equal for two targets of one bot."""
    try:
        return target.channel in WITH_ACCOUNTS and (target.channel, *keys_of(settings, target).credentials)
    except UserError:  # its account has left the config
        return None


def is_heard_from(settings: Settings, target: Target) -> bool:
    """Whether a reply or a button press in this chat would reach the gateway."""
    return bool(target.to) and bot_of(settings, target) in (bot_of(settings, x) for x in listening_accounts(settings))


def allowed_senders(settings: Settings, account: Target) -> tuple[list[str], list[str]]:
    """The ids in allowFrom, and the entries that are no id. A name can change hands, and * is everyone."""
    keys, ids, others = keys_of(settings, account), list[str](), list[str]()
    for entry in keys.entries("allowFrom"):
        sender = re.sub(rf"(?i)^(?:(?:{account.channel}|tg|lark|user):)+", "", entry)
        (ids if re.fullmatch(keys.kind.sender, sender, re.ASCII) else others).append(sender)
    return ids, others


def owners(settings: Settings, account: Target) -> set[str]:
    """The ids in `owners`, else the first of allowFrom, in lower case."""
    keys = keys_of(settings, account)
    entries = keys.entries("owners") if "owners" in keys else allowed_senders(settings, account)[0][:1]
    return {entry.rpartition(":")[2].casefold() for entry in entries}


def is_owner(settings: Settings, account: Target, sender: str) -> bool:
    return is_allowed(settings, account, sender) and sender.casefold() in owners(settings, account)


def is_allowed(settings: Settings, account: Target, sender: str) -> bool:
    return bool(bot_of(settings, account)) and sender.casefold() in (
        each.casefold() for each in allowed_senders(settings, account)[0]
    )
