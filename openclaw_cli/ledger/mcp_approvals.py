"""An MCP call that waits in the inbox."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.approvals import MakeCall
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.phrases import say
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.ledger.approved import asker_of, enqueue_approved
from openclaw_cli.outbox import approvals
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json

MAX_CALL_CHARS = 100_000


def hold(tx: Tx, settings: Settings, asker: RunSpec, call: McpCall, now: int) -> str:
    """Ask for approval of a call, and return what to tell the model."""
    if call.server not in asker.rights.mcp:
        lift = settings.how_to_grant(asker, "mcp", call.server)
        raise Refused(f"This run may not use the MCP server {call.server}.", lift=lift)
    if len(to_json(call)) > MAX_CALL_CHARS:
        raise UserError(f"A call that needs approval is limited to {MAX_CALL_CHARS:,} characters.", "Send less.")
    text = call.shown
    if mask(text) != text:  # it could not be shown as it would be sent
        raise UserError("The arguments hold one of the config's secrets.", "Leave it out.")
    is_routine = any(plugin.is_routine(tx, asker) for plugin in plugins())
    action = MakeCall(call, asker_of(tx, settings, asker), asker.rights.sandbox == "read-only", by_patrol=is_routine)
    # It has no project, since a worktree may be gone by the time of the decision.
    asked_by = Subject(asker.job_id, task_id=asker.id, agent_id=asker.agent_id)
    title = say("Call of {tool} from {asker}", tool=call.name, asker=asker.label)
    asked = approvals.ask(tx, approvals.Request(action, title, text, asked_by), now)
    if asked.is_new:
        return (
            "Not run yet: the call waits for the user's approval, and the user will get its result. Do not ask again."
        )
    waiting = asked.item.action
    if isinstance(waiting, MakeCall) and waiting.call == call:
        return "Not run yet: the same call already waits for the user's approval. Do not ask again."
    return (
        "Not run, and not put to the user: an earlier patrol's call of this tool already waits for approval. "
        "Do not ask again. If this call cannot wait for a later patrol, say so in your reply."
    )


def queue(tx: Tx, settings: Settings, item: Item, action: MakeCall, now: int) -> Task:
    """Queue an approved call, with the right to its own server and no other."""
    call = action.call
    try:
        settings.config.mcp.server(call.server)
    except UserError as error:
        raise UserError(error.cause, "The call still waits.") from None
    grants = Grants(mcp=(call.server,), sandbox="read-only" if action.read_only else None)
    return enqueue_approved(tx, settings, item, action.asker, call.name, call, grants, now)
