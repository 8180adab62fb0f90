"""The calls that lifecycle hooks are owed: taking the next one, and noting how it went."""

from msgspec.structs import replace

from openclaw_cli.core.conditions import Subject
from openclaw_cli.features.hooks.conditions import failed
from openclaw_cli.features.hooks.folders import EVENTS
from openclaw_cli.features.hooks.states import HookState
from openclaw_cli.outbox import incident_wording, incidents, notice_rules
from openclaw_cli.outbox.tables import hook_calls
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
    # A hook is well again once it has caught up. One that is behind drops an event for each that it handles.
    is_behind = hook_calls.next_call(tx, name) is not None
    hook_calls.update(tx, name, last_run_at=now, last_error=error or (hook.last_error if is_behind else None))
    if error != hook.last_error:
        tx.wake("health")
    if error and not hook.last_error:
        # The call is not made again, so it is told even if the condition is over before the next look.
        condition = failed(name, error, now)
        trouble = notice_rules.trouble_of(condition, incident_wording.of_condition(Subject(), condition), now)
        incidents.report(tx, replace(trouble, is_loss=True), now)
    if error and hook.last_error:
        tx.log("hook.failed", f"Hook failed: {name}: {error}", hook=name)
