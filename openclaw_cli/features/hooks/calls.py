"""The calls that lifecycle hooks are owed: taking the next one, and noting how it went."""

from openclaw_cli.features.hooks.folders import EVENTS
from openclaw_cli.features.hooks.states import HookState
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.tables import alerts, hook_calls
from openclaw_cli.outbox.tables.hook_calls import HookCall
from openclaw_cli.store.database import Tx

MOST_OWED = 1_000


def take_next(tx: Tx, state: HookState, owner: str, now: int) -> HookCall | None:
    """Claim a hook's next call, or return None if there is none to make. Calls are made one at a time, in order."""
    name, folder = state.name, state.folder
    if folder and not folder.problem:
        hook_calls.drop_unwanted(tx, name, filter(folder.wants, EVENTS))
    if state.problem and hook_calls.next_call(tx, name):
        hook_calls.drop_unwanted(tx, name, ())
        _note(tx, name, state.problem, now)
        return None
    if hook_calls.drop_beyond(tx, name, MOST_OWED):
        _note(tx, name, f"It is more than {MOST_OWED:,} events behind, so the oldest were dropped.", now)
    call = hook_calls.next_call(tx, name)
    if not call or call.owner or call.seq is None:
        return None
    hook_calls.update_call(tx, call.seq, owner=owner)
    return call


def end(tx: Tx, call: HookCall, error: str | None, now: int) -> None:
    """Record how a call ended, and remove it. A call that fails is reported and not repeated."""
    assert call.seq is not None
    hook_calls.delete_call(tx, call.seq)
    if not error:
        tx.log("hook.handled", f"Hook {call.hook} handled {call.event}", hook=call.hook, on=call.event)
    _note(tx, call.hook, error and f"On {call.event}: {error}", now)


def _note(tx: Tx, name: str, error: str | None, now: int) -> None:
    hook = hook_calls.get(tx, name)
    if not hook:
        return
    hook_calls.update(tx, name, last_run_at=now, last_error=error)
    if error != hook.last_error:
        tx.wake("health")
    if hook.last_error and not error and not alerts.get(tx, f"hook_failed|{name}"):
        # The condition ends before anyone was told of it, and the call that failed is not made again.
        notices.tell(tx, wording.hook_call_failed(name, hook.last_error), now)
    if error and hook.last_error:
        tx.log("hook.failed", f"Hook failed: {name}: {error}", hook=name)
