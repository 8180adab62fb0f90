"""Accounts that should listen and do not, and messages that have had no answer."""

from collections.abc import Iterator

from openclaw_cli.core.conditions import MOST, Condition
from openclaw_cli.core.durations import MINUTE, rough_words
from openclaw_cli.core.phrases import say
from openclaw_cli.core.remedies import START_GATEWAY, RunCommand, openclaw
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.chat import state
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.channels.accounts import allowed_senders, keys_of, listening_accounts
from openclaw_cli.outbox.wording import status_words
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.rows import to_json

OUTAGE_MS = 2 * MINUTE
UNANSWERED_MS = 10 * MINUTE
STATUS = "openclaw channels status"


def conditions(look: Look) -> Iterator[Condition]:
    tx, settings, gateway_up = look.tx, look.settings, look.gateway_up
    for account in listening_accounts(settings):
        yield from of_account(look, account)
    # Once there is an answer, the outbox's conditions watch it.
    for task in tasks.active_in_lane(tx, "chat")[:MOST]:
        if (age := look.waited(task.created_at)) > UNANSWERED_MS:
            detail = say(
                'The message "{label}" has had no answer for {duration}, and is {status}.',
                label=task.label,
                duration=rough_words(age),
                status=status_words(task.status),
            )
            remedy = openclaw(f"tasks cancel {short_id(task.id)}") if gateway_up else START_GATEWAY
            yield Condition(
                topic="chat",
                severity="warn",
                code="message_unanswered",
                title=say("A message is unanswered"),
                detail=detail,
                remedy=remedy,
                since=task.created_at,
                tell="if-it-lasts" if gateway_up else "never",
                key=f"message_unanswered|{task.session_key}",
                status=task.status,
                task_id=task.id,
            )


def of_account(look: Look, account: Target) -> Iterator[Condition]:
    tx, settings, gateway_up, now = look.tx, look.settings, look.gateway_up, look.now
    name, known = state.name_of(account), state.of(tx, account)
    problem = known.problem
    if gateway_up and problem and not (problem.transient and 0 <= look.waited(problem.since) < OUTAGE_MS):
        yield Condition(
            topic="chat",
            severity="error",
            code="listen_failing",
            title=say("Not listening on {name}", name=name),
            detail=say("No message from {name} is heard. {cause}", name=name, cause=problem.cause),
            remedy=RunCommand(problem.fix or STATUS),
            since=problem.since,
            tell="if-it-stays" if problem.transient else "at-once",
            key=f"listen_failing|{name}",
        )
    ids, others = allowed_senders(settings, account)
    if others or not ids:
        key = keys_of(settings, account).dotted("allowFrom")
        cause = (
            say("{key} takes ids, so {names} is ignored.", key=key, names=one_line(", ".join(others), 100))
            if others
            else say("{key} is empty.", key=key)
        )
        detail = (
            cause
            if ids
            else say(
                "{cause} Nobody is heard. Write to the bot, and `{command}` shows your id.", cause=cause, command=STATUS
            )
        )
        # A stranger's id is never filled in, since it may not be the owner's.
        remedy = openclaw(f"config set {key} '{to_json(ids or ['ID'])}'")
        yield Condition(
            topic="chat",
            severity="warn",
            code="sender_not_set",
            title=say("No sender on {name}", name=name),
            detail=detail,
            remedy=remedy,
            since=now,
            tell="never",
        )
