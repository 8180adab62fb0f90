"""Lifecycle hooks that have failed or are owed a call."""

from collections.abc import Iterator

from openclaw_cli.core.conditions import Condition, Tell
from openclaw_cli.core.durations import MINUTE, rough_duration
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
        title=f"Hook failed: {name}",
        detail=f"Hook {name} failed. {error}",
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
            detail = f"Hook {name} has been owed a call for {rough_duration(now - since)}."
            yield Condition(
                topic="hook",
                severity="warn",
                code="hook_late",
                title=f"Hook late: {name}",
                detail=detail,
                remedy=remedy,
                since=since,
                tell=tell,
                key=f"hook_late|{name}",
            )
