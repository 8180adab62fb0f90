"""Messages that are owed, and approvals and drafts that wait for a person."""

from collections.abc import Iterator

from openclaw_cli.core.conditions import MOST, Code, Condition, Severity, Tell
from openclaw_cli.core.durations import HOUR, MINUTE, rough_words
from openclaw_cli.core.phrases import Words, brief, say
from openclaw_cli.core.remedies import START_GATEWAY, Approve, Remedy, openclaw
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.database import Tx

DELAYED_MS = MINUTE
DELAYED_FAILURES = 5
LATE_MS = 5 * MINUTE
VERY_LATE_MS = HOUR
_WAITING = "waiting|"  # before a destination, in the key of its queue's incident


def _about(
    message: Outgoing, severity: Severity, code: Code, predicate: Words, remedy: Remedy, tell: Tell
) -> Condition:
    """A message's condition. A destination's whole queue is one incident, and so are the messages that it refused."""
    from openclaw_cli.core.notices import complaint_in

    name, title, waits = short_id(message.id), one_line(message.title, 60), message.status == "pending"
    return Condition(
        topic="delivery",
        severity=severity,
        code=code,
        title=say("Messages wait for {target}", target=str(message.to))
        if waits
        else say("Undelivered: {title}", title=title),
        detail=say(
            "Delivery {name} ({title}) to {target} {predicate}",
            name=name,
            title=title,
            target=str(message.to),
            predicate=predicate,
        ),
        remedy=remedy,
        since=message.created_at,
        tell=tell,
        key=_WAITING + message.destination if waits else f"undelivered|{message.destination}",
        # The error ends in the service's own words.
        cause="" if waits else f"{message.status} {complaint_in(message.error or '')}",
        name=str(message.to) if waits else title,
        seen_at=message.ended_at,
        is_loss=not waits,
        status=message.status,
        task_id=message.task_id,
        job_id=message.job_id,
        delivery_id=message.id,
    )


def wait_ended_in_loss(tx: Tx, key: str) -> bool:
    """Whether this is the incident of a destination's queue, and the last message to leave that queue was lost."""
    return key.startswith(_WAITING) and deliveries.last_loss(tx, key.removeprefix(_WAITING)) == "failed"


def _command(verb: str, message: Outgoing) -> Remedy:
    return openclaw(f"deliveries {verb} {short_id(message.id)}")


def conditions(look: Look) -> Iterator[Condition]:
    yield from _lost(look.tx)
    yield from _waiting(look)
    yield from _approvals(look.tx)


def _lost(tx: Tx) -> Iterator[Condition]:
    for message in deliveries.undelivered(tx, MOST):
        if message.status == "failed":
            yield _about(
                message,
                "error",
                "delivery_failed",
                say("failed: {error}", error=message.error or ""),
                _command("retry", message),
                "at-once",
            )
        else:
            verdict = say("may or may not have arrived: {error}", error=message.error or "")
            yield _about(message, "warn", "delivery_unknown", verdict, _command("show", message), "at-once")


def _waiting(look: Look) -> Iterator[Condition]:
    tx, gateway_up, now = look.tx, look.gateway_up, look.now
    tell: Tell
    for message in deliveries.longest_owed(tx):
        age, failing_for = now - message.created_at, look.waited(message.failing_since or now)
        awake = look.waited(message.created_at)
        if message.failing_since and (message.failures >= DELAYED_FAILURES or failing_for > DELAYED_MS):
            verdict = say(
                "is still being tried after {duration}: {error}", duration=rough_words(age), error=message.error or ""
            )
            tell = "if-it-stays" if failing_for > DELAYED_MS else "never"
            yield _about(message, "warn", "delivery_delayed", verdict, _command("show", message), tell)
        # A message from the future was queued before the clock went back, so nothing says that its wait is short.
        if not -LATE_MS <= awake <= LATE_MS:
            severity: Severity = "error" if awake > VERY_LATE_MS else "warn"
            remedy = openclaw("deliveries list --status pending") if gateway_up else START_GATEWAY
            may_pass = message.failing_since or age < 0
            tell = "never" if not gateway_up else "if-it-stays" if may_pass else "if-it-lasts"
            waited = (
                say("has waited for {duration}.", duration=rough_words(age))
                if age > 0
                else say("has waited since before the clock went back.")
            )
            yield _about(message, severity, "delivery_late", waited, remedy, tell)


def _approvals(tx: Tx) -> Iterator[Condition]:
    for item in inbox.awaiting_decision(tx, MOST):
        title, text = brief(item.words[0], 80), brief(item.words[1], 300)
        yield Condition(
            topic="approval",
            severity="warn",
            code="approval_waiting",
            title=say("To approve: {title}", title=title),
            detail=say("{title} waits for approval. {text}", title=title, text=text),
            remedy=Approve(item.id),
            since=item.created_at,
            key=f"approval_waiting|{item.id}",
            job_id=item.job_id,
            flow_id=item.flow_id,
            agent_id=None if item.job_id else item.agent_id,
            inbox_id=item.id,
        )
