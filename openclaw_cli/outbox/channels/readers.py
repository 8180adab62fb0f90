"""Who reads a chat, as far as its address and the config tell."""

import re

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.targets import Target
from openclaw_cli.outbox.channels.accounts import owners
from openclaw_cli.outbox.channels.registry import resolve_target

# The recipients that are groups. Feishu's oc_ and Slack's D may be a direct chat, with anyone.
_GROUPS = {
    "telegram": r"[-@].*",
    "slack": r"(?!user:|(channel:)?[DUW][A-Z0-9]+$).+",
    "discord": r"(?!user:).+",
    "feishu": r"group:.*",
    "dingtalk": r".+",
    "wecom": r".+",
    "email": r"(?!)",  # a list's address looks like a person's
}


def has_other_readers(settings: Settings, target: Target, default: Target) -> bool:
    """Whether anyone but an owner reads this chat. `default` is where the owner's own alerts go."""
    if target.channel not in _GROUPS:
        return False
    target, default = resolve_target(settings, target), resolve_target(settings, default)
    if not target.to:  # a robot's group, of which nothing is known
        return (target.channel, target.account) != (default.channel, default.account)
    known = owners(settings, target)
    if _id(target) in known:
        return False
    if re.fullmatch(_GROUPS[target.channel], target.to):
        return True
    usual = resolve_target(settings, Target(target.channel, account=target.account))
    own = {_id(each) for each in (usual, default) if each.channel == target.channel and each.to}
    return bool(known or own) and _id(target) not in own


def _id(target: Target) -> str:
    return target.to.rpartition(":")[2].casefold()
