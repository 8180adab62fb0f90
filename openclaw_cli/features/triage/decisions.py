"""Decide on an approval. The decision and what it sets off are one transaction."""

from typing import assert_never

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.approvals import Action, ChangeFiles, MakeCall, PushCommit, RunStep, SaveJob, SendDraft
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import say
from openclaw_cli.core.remedies import ListApprovals, Reject, RemediableError
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import short_id
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store.database import Tx

_STATES = {
    "approved": say("already approved"),
    "rejected": say("already rejected"),
    "withdrawn": say("already withdrawn"),
    "alert": say("an alert"),
    "result": say("a result"),
}


def decide(tx: Tx, settings: Settings, item: Item, *, approved: bool, now: int) -> str | None:
    """Record the decision and carry it out. Returns the id of the delivery that an approved draft became."""
    if not item.awaits_decision:
        state = _STATES[item.decision or item.kind]
        cause = say("Item {id} is {state}, and waits for no decision.", id=short_id(item.id), state=state)
        raise RemediableError(cause, say("See those that do with:"), ListApprovals())
    action = item.action
    if approved and action is None:
        raise RemediableError(say("Item {id} is damaged.", id=short_id(item.id)), say("Reject it:"), Reject(item.id))
    inbox.update(tx, item.id, decision="approved" if approved else "rejected", read=True, archived_at=now)
    # Only a flow has anything to do on a rejection.
    if action and (approved or isinstance(action, RunStep)):
        return _carry_out(tx, settings, item, action, approved, now)
    return None


def _carry_out(tx: Tx, settings: Settings, item: Item, action: Action, approved: bool, now: int) -> str | None:
    """Hand the action to its feature, which is loaded only then."""
    match action:
        case SendDraft(to):
            return _send_draft(tx, settings, item, to, now)
        case RunStep(step_id):
            flow_control.decide_step(tx, settings, item.flow_id or "", step_id, approved=approved, now=now)
        case MakeCall():
            from openclaw_cli.ledger import mcp_approvals

            inbox.update(tx, item.id, task_id=mcp_approvals.queue(tx, settings, item, action, now).id)
        case PushCommit():
            from openclaw_cli.features.chores import pull_requests

            inbox.update(tx, item.id, task_id=pull_requests.queue(tx, settings, item, action, now).id)
        case SaveJob():
            from openclaw_cli.features.cron import proposals

            proposals.accept(tx, settings, item, action, now)
        case ChangeFiles(changes):
            from openclaw_cli.host.trusted_files import make_changes

            make_changes(settings.paths, changes)
        case _:
            assert_never(action)
    return None


def _send_draft(tx: Tx, settings: Settings, item: Item, to: Target, now: int) -> str:
    """Send the text that was shown, with its Markdown rendered."""
    message = outbox.Message(
        "message", "Message", item.text, item.agent_id, item.job_id, item.task_id, markdown_chars=len(item.text)
    )
    if problem := outbox.post(tx, settings, message, [to], now).error:
        raise UserError(problem, say("The draft still waits."))
    return deliveries.listed(tx, None, None, 1)[0].id
