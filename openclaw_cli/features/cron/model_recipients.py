"""Where a job that a model makes may deliver: to the model's own chat or, as a reminder, to an allowed sender."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.targets import Target
from openclaw_cli.features.cron.model_limits import BY_HAND
from openclaw_cli.ledger.results import own_targets
from openclaw_cli.outbox.channels.accounts import allowed_senders, is_allowed, listening_accounts
from openclaw_cli.outbox.channels.targets import make_target
from openclaw_cli.store.database import Tx


def _id(recipient: str) -> str:
    return recipient.strip().rpartition(":")[2]


def is_a_sender(settings: Settings, target: Target) -> bool:
    """Whether the target is the direct chat of someone in allowFrom."""
    return is_allowed(settings, target, _id(target.to))


def recipient(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs) -> Target:
    """The target that the request names, or else this run's own. Raises for one that it may not write to."""
    own, to = own_targets(tx, settings, spec)[0], _id(asked.to or "")
    prefix = (asked.to or "").partition(":")[0]
    accounts = sorted(listening_accounts(settings), key=lambda each: (each.channel, each.account) != _bot(own))
    channel = next((each.channel for each in accounts if each.channel == prefix), asked.channel)
    channel = None if channel == "last" else channel
    if channel in (None, own.channel) and to in ("", _id(own.to)):
        return own
    if not (spec.is_attended and asked.remind):
        cause = "Only a reminder that the user asks for can go to someone else."
        raise Refused(cause, "Leave out the recipient, or use remind.", lift=BY_HAND)
    for account in accounts:
        if channel in (None, account.channel) and is_allowed(settings, account, to):
            target = make_target(account.channel, to, account.account, None)
            assert target
            return target
    known = [f"{each.channel}:{sender}" for each in accounts for sender in allowed_senders(settings, each)[0]]
    listed = f"They are: {', '.join(known)}." if known and not spec.audience.group else "Ask the user for their id."
    raise Refused("That is not one of the allowed senders.", listed, lift="Add the person to allowFrom.")


def _bot(target: Target) -> tuple[str, str | None]:
    return target.channel, target.account
