"""Lifecycle events. A call is owed in the transaction of the event itself, so none is lost or made up."""

from typing import Any

from openclaw_cli.core.record import present
from openclaw_cli.core.times import iso_utc
from openclaw_cli.outbox.tables import hook_calls
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json

_SEPARATOR = "/"


def emit(tx: Tx, event: str, context: dict[str, Any], now: int, session_key: str | None = None) -> None:
    """Queue a call of every enabled hook, except those that caused this event.

    Only a hook's folder says which events it wants, so the calls that it does not want are dropped later.
    """
    chain = tx.hook_chain.split(_SEPARATOR) if tx.hook_chain else []
    for hook in hook_calls.enabled(tx):
        link = hook.name.replace(_SEPARATOR, "%2F")
        if link not in chain:
            family, _, action = event.partition(":")
            body = present(
                event=event, type=family, action=action, sessionKey=session_key, timestamp=iso_utc(now), context=context
            )
            hook_chain = _SEPARATOR.join([*chain, link])
            hook_calls.add_call(tx, hook_calls.HookCall(None, hook.name, event, to_json(body), hook_chain))
            tx.wake("hooks")
