"""Where results and alerts go."""

import contextlib

from msgspec.structs import replace

from openclaw_cli.config.settings import Agent, Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Delivery, FailureAlert, Job
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.variables import names_in
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json


def _named(channel: str | None, to: str | None, account: str | None, thread: str | int | None) -> Target | None:
    if channel in (None, "last") and not to:
        return None
    from openclaw_cli.outbox.channels.targets import make_target

    return make_target(channel, to, account, None if thread is None else str(thread))


def _parsed(text: str) -> Target:
    from openclaw_cli.outbox.channels.targets import parse_target

    return parse_target(text)


def _of_job(text: str) -> Target:
    """A job's address may come from a variable, which is filled in when a message is sent."""
    url = text.strip().removeprefix("webhook:")
    return Target("webhook", url) if names_in(url) and url.startswith(("${", "http://", "https://")) else _parsed(text)


def default_target(settings: Settings) -> Target:
    written = settings.config.channels.default_target
    return _parsed(written) if written else INBOX


def remember_owner_chat(tx: Tx, agent_id: str, chat: Target, sender: str | None = None) -> None:
    """Only for a direct chat that the owner has written from. That we sent to a chat says nothing of who reads it."""
    switches.put(tx, f"owner-chat:{agent_id}", to_json(chat))
    switches.put(tx, f"owner-sender:{agent_id}", sender)


def owner_chat(tx: Tx | None, settings: Settings, agent_id: str) -> Target | None:
    """None once its sender is no longer an owner."""
    if not (tx and (stored := switches.get(tx, f"owner-chat:{agent_id}"))):
        return None
    from openclaw_cli.outbox.channels.accounts import is_owner

    chat, sender = from_json(stored, Target, INBOX), switches.get(tx, f"owner-sender:{agent_id}")
    return None if sender and not is_owner(settings, chat, sender) else chat


def is_shared(tx: Tx, settings: Settings, target: Target) -> bool:
    """Whether anyone but an owner reads what is sent to this target."""
    if target.channel in ("inbox", "webhook"):
        return False
    from openclaw_cli.outbox.channels.readers import has_other_readers

    direct = owner_chat(tx, settings, settings.default_agent_id)
    if direct and (direct.channel, direct.to) == (target.channel, target.to):
        return False
    return has_other_readers(settings, target, default_target(settings))


def _own_chat(job: Job) -> Target | None:
    """The first chat that the job itself names."""
    own = job.delivery if job.delivery and job.delivery.mode == "announce" else None
    named = (own and _named(own.channel, own.to, own.account_id, own.thread_id), *map(_of_job, job.deliver_to))
    return next((each for each in named if each and each.channel not in ("inbox", "webhook")), None)


def announce_target(
    tx: Tx | None, settings: Settings, agent_id: str, delivery: Delivery, job: Job | None = None
) -> Target:
    """`last` is the job's own chat, else the owner's last direct chat, which takes a transaction, else the default."""
    if named := _named(delivery.channel, delivery.to, delivery.account_id, delivery.thread_id):
        return named
    last = ((job and _own_chat(job)) or owner_chat(tx, settings, agent_id)) if delivery.follow_last else None
    usual = last or default_target(settings)
    if not (delivery.to or delivery.account_id or delivery.thread_id):
        return usual
    from openclaw_cli.outbox.channels.registry import configured_channels
    from openclaw_cli.outbox.channels.targets import refuse_misspelt_channel

    # A recipient with no channel is on the usual channel, or on the only one that there is.
    channels = {usual.channel} - {"inbox", "webhook"} or {each.channel for each in configured_channels(settings)}
    if len(channels) != 1:
        return INBOX
    channel = channels.pop()
    refuse_misspelt_channel(channel, delivery.to or "")
    to = delivery.to or (usual.to if usual.channel == channel else None)
    return _named(channel, to, delivery.account_id or usual.account, delivery.thread_id) or INBOX


def job_targets(tx: Tx | None, settings: Settings, job: Job) -> list[Target]:
    """Raises `UserError` for a target that is wrongly written."""
    targets = []
    if job.delivery and job.delivery.mode == "webhook":
        targets.append(Target("webhook", job.delivery.to or ""))
    elif job.delivery and job.delivery.mode == "announce":
        targets.append(announce_target(tx, settings, job.agent_id or settings.default_agent_id, job.delivery, job))
    return list(dict.fromkeys([*targets, *map(_of_job, job.deliver_to)]))


def alert_target(tx: Tx | None, settings: Settings, job: Job) -> Target:
    """The alert's own target, else the config's for alerts, else the job's chat, else the default one."""
    alert = job.failure_alert if isinstance(job.failure_alert, FailureAlert) else FailureAlert()
    names_own = alert.channel or alert.to or alert.mode == "webhook"
    if not names_own and (usual := usual_alert_target(tx, settings, job.agent_id, alert.account_id)):
        return usual
    announce = job.delivery if job.delivery and job.delivery.mode == "announce" else None
    if alert.mode == "webhook":
        url = alert.to or (job.delivery.to if job.delivery and job.delivery.mode == "webhook" else None)
        if not url:
            raise UserError("A webhook failure alert needs a URL.", "Add: --failure-alert-to https://example.com/hook")
        return _of_job(url) if names_in(url) else _named("webhook", url, None, None) or INBOX
    if alert.channel or alert.to:
        announce = _alert_chat(alert, announce)
    delivery = announce or Delivery("announce")
    delivery = replace(delivery, account_id=alert.account_id or delivery.account_id)
    return announce_target(tx, settings, job.agent_id or settings.default_agent_id, delivery, job)


def usual_alert_target(
    tx: Tx | None, settings: Settings, agent_id: str | None = None, account: str | None = None
) -> Target | None:
    """The target that cron.failureAlert names, if any."""
    usual = settings.config.cron.failure_alert
    if not usual.names_target:
        return None
    to = None if usual.to is None else str(usual.to)
    if usual.mode == "webhook":
        return _named("webhook", to, None, None)
    channel = (usual.channel or "").strip().lower() or None
    delivery = Delivery("announce", channel, to, account or usual.account_id, follow_last=channel == "last")
    return announce_target(tx, settings, agent_id or settings.default_agent_id, delivery)


def _alert_chat(alert: FailureAlert, announce: Delivery | None) -> Delivery:
    """A recipient with no channel is on the job's channel, and the job's channel with no recipient is its chat."""
    own = announce and _named(announce.channel, announce.to, announce.account_id, announce.thread_id)
    named = _named(alert.channel, alert.to, None, None)
    if announce and own and named == Target(own.channel):
        return announce
    if own and not named and alert.to and own.channel not in ("inbox", "webhook"):
        from openclaw_cli.outbox.channels.targets import refuse_misspelt_channel

        refuse_misspelt_channel(own.channel, alert.to)
        return Delivery("announce", own.channel, alert.to, own.account)
    return Delivery("announce", alert.channel, alert.to, follow_last=alert.channel == "last")


def _listed_owner(settings: Settings) -> Target | None:
    """The direct chat of the first owner that the config names, on a channel that can write to a person."""
    from openclaw_cli.outbox.channels.accounts import allowed_senders, is_owner
    from openclaw_cli.outbox.channels.registry import configured_channels
    from openclaw_cli.outbox.channels.table import WITH_ACCOUNTS

    for account in (each for each in configured_channels(settings) if each.channel in WITH_ACCOUNTS):
        for sender in allowed_senders(settings, account)[0]:
            if is_owner(settings, account, sender):
                with contextlib.suppress(UserError):
                    to = sender if account.channel == "telegram" else f"user:{sender}"
                    return _named(account.channel, to, account.account, None)
    return None


def heartbeat_target(tx: Tx | None, settings: Settings, agent: Agent) -> Target:
    heartbeat = agent.heartbeat
    channel = (heartbeat.target or "").strip()
    if channel.lower() == "none":
        return INBOX
    if channel.lower() == "owner":
        return owner_chat(tx, settings, agent.id) or _listed_owner(settings) or default_target(settings)
    to = None if heartbeat.to is None else str(heartbeat.to)
    delivery = Delivery("announce", channel or None, to, heartbeat.account_id, follow_last=channel.lower() == "last")
    return announce_target(tx, settings, agent.id, delivery)
