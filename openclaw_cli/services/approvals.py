"""A task that waits in the inbox: an MCP call or a push. The decision and the queueing are one transaction."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.domain.ids import new_id
from openclaw_cli.domain.mcp import McpCall
from openclaw_cli.domain.record import Record
from openclaw_cli.domain.runs import RunSpec
from openclaw_cli.domain.tasks import Reply
from openclaw_cli.domain.text import short_id
from openclaw_cli.errors import UserError
from openclaw_cli.services.tasks.enqueue import enqueue
from openclaw_cli.services.tasks.results import own_targets
from openclaw_cli.store import inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json


class _Held(Record, frozen=True):
    spec: RunSpec
    reply: Reply


def hold(tx: Tx, settings: Settings, asker: RunSpec, spec: RunSpec, title: str, text: str, now: int) -> inbox.Item:
    """The task's result will go where the asker's results do."""
    held = to_json(_Held(spec, Reply(own_targets(tx, settings, asker))))
    item = inbox.Item(
        new_id(), "approval", title, text, now, asker.agent_id, asker.job_id, asker.id, spec.place.project, call=held
    )
    inbox.insert(tx, item)
    tx.log("approval.waiting", f"{title} waits for: openclaw inbox approve {short_id(item.id)}", inboxId=item.id)
    return item


def held_spec(item: inbox.Item) -> RunSpec | None:
    return held.spec if item.call and (held := from_json(item.call, _Held, None)) else None


def release(tx: Tx, settings: Settings, item: inbox.Item, now: int) -> None:
    """Queue the task. From now on the item's task is that one, in place of the run that asked."""
    if not (held := from_json(item.call, _Held, None)):
        raise UserError(f"The call of item {short_id(item.id)} is damaged.", "Reject it.")
    if isinstance(held.spec.payload, McpCall):
        try:
            settings.config.mcp.server(held.spec.payload.server)
        except UserError as error:
            raise UserError(error.cause, "The call still waits.") from None
    inbox.update(tx, item.id, task_id=enqueue(tx, settings, held.spec, "approved", now, held.reply).id)
