"""Lifecycle hooks that have failed or are owed a call."""

from collections.abc import Iterator

from openclaw_cli.core.conditions import Condition, Tell
from openclaw_cli.core.durations import MINUTE, rough_words
from openclaw_cli.core.phrases import say
from openclaw_cli.core.remedies import READ_LOGS, START_GATEWAY, openclaw
from openclaw_cli.core.times import from_iso
from openclaw_cli.outbox.tables import hook_calls
from openclaw_cli.runtime.features import Look

HOOK_LATE_MS = 10 * MINUTE


def failed(name: str, error: str, since: int) -> Condition:
    return Condition(
        topic="hook",
        severity="warn",
        code="hook_failed",
        title=say("Hook failed: {name}", name=name),
        detail=say("Hook {name} failed. {error}", name=name, error=error),
        remedy=openclaw(f"hooks info {name}"),
        since=since,
        key=f"hook_failed|{name}",
    )


def conditions(look: Look) -> Iterator[Condition]:
    tx, now = look.tx, look.now
    tell: Tell = "if-it-lasts" if look.gateway_up else "never"
    remedy = READ_LOGS if look.gateway_up else START_GATEWAY
    for hook in hook_calls.enabled(tx):
        name = hook.name
        if hook.last_error:
            yield failed(name, hook.last_error, hook.last_run_at or now)
        if (stamp := hook_calls.owed_since(tx, name)) and look.waited(since := from_iso(stamp)) > HOOK_LATE_MS:
            detail = say(
                "Hook {name} has been owed a call for {duration}.", name=name, duration=rough_words(now - since)
            )
            yield Condition(
                topic="hook",
                severity="warn",
                code="hook_late",
                title=say("Hook late: {name}", name=name),
                detail=detail,
                remedy=remedy,
                since=since,
                tell=tell,
                key=f"hook_late|{name}",
            )
