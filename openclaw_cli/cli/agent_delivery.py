"""`agent --deliver`: where the reply goes, and what became of it."""

import time
from typing import Any

from openclaw_cli.cli.cron.flags.groups import Flag, Flags
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import warn
from openclaw_cli.core.record import present
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.targets import Target
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit

_WAIT_SECONDS = 60


class ReplyFlags(Flags):
    panel = "Delivery"
    not_cleared = ()

    deliver = Flag(bool, "Send the reply to a chat too. Exits 1 unless it arrives.")
    channel = Flag(str, "The channel, if not the default target's.", "NAME")
    to = Flag(str, "The recipient, such as 123 or telegram:123.", "DEST", "--to", "-t")
    reply_channel = Flag(str, "OpenClaw's override of --channel.", "NAME")
    reply_to = Flag(str, "OpenClaw's override of --to.", "DEST")
    reply_account = Flag(str, "The account on that channel.", "ID")


def reply_target(typed: dict[str, Any]) -> Target | None:
    """Take the reply's flags out of those typed, and find their chat. None without --deliver."""
    flags = {name: typed.pop(name) for name in ReplyFlags.declared() if name in typed}
    if not flags.get("deliver"):
        if flags:
            warn("Warning: Without --deliver, the chat that is named gets nothing.")
        return None
    from openclaw_cli.outbox.direct import find_target

    channel, to = flags.get("reply_channel", flags.get("channel")), flags.get("reply_to", flags.get("to"))
    named = None if channel is None or channel.strip().lower() == "last" else channel
    return find_target(context.settings(), named, to, flags.get("reply_account"), None)


def deliver(spec: RunSpec, outcome: Outcome, target: Target) -> dict[str, Any]:
    """Hand the reply to the outbox, wait for its first try, and return OpenClaw's `deliveryStatus`."""
    from openclaw_cli.cli.tasks.waiting import run_pending, wait_for_first_tries
    from openclaw_cli.ledger import control
    from openclaw_cli.outbox.tables import deliveries

    if outcome.status != "succeeded" or not strip_tokens(outcome.summary):
        is_quiet = outcome.status == "succeeded"
        status = "suppressed" if is_quiet else "failed"
        return {"requested": True, "attempted": False, "status": status, "succeeded": is_quiet}
    posted = commit(context.store(), control.post_reply, context.settings(), spec, outcome, target, now_ms())
    run_pending()
    wait_for_first_tries(lambda tx: deliveries.of_task(tx, spec.id), time.monotonic() + _WAIT_SECONDS)
    sent = next((each for each in context.read(deliveries.of_task, spec.id) if each.kind == "result"), None)
    arrived = bool(sent and sent.status == "delivered")
    error = None if arrived else (sent and sent.error) or posted.error or "It still waits."
    if error:
        warn(f"The reply has not reached {target}: {error}\nIt is kept. See: openclaw deliveries list")
    status = "sent" if arrived else "failed"
    facts = present(succeeded=arrived, resultCount=int(arrived), errorMessage=error)
    return {"requested": True, "attempted": bool(sent), "status": status, **facts}
