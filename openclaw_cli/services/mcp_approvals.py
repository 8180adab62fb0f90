"""An MCP call that waits in the inbox."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.domain.ids import new_id
from openclaw_cli.domain.mcp import McpCall
from openclaw_cli.domain.rights import Grants
from openclaw_cli.domain.runs import RunSpec
from openclaw_cli.errors import Refused, UserError
from openclaw_cli.services import approvals
from openclaw_cli.store import inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json

MAX_CALL_CHARS = 100_000
MOST_WAITING = 100


def hold(tx: Tx, settings: Settings, asker: RunSpec, call: McpCall, now: int) -> str:
    """Returns what to tell the model."""
    if call.server not in asker.rights.mcp:
        lift = settings.how_to_grant(asker, "mcp", call.server)
        raise Refused(f"This run may not use the MCP server {call.server}.", lift=lift)
    if len(to_json(call)) > MAX_CALL_CHARS:
        raise UserError(f"A call that needs approval is limited to {MAX_CALL_CHARS:,} characters.", "Send less.")
    if settings.redact(text := call.shown) != text:  # it could not be shown as it would be sent
        raise UserError("The arguments hold one of the config's secrets.", "Leave it out.")
    waiting = inbox.calls_waiting(tx, asker.agent_id, asker.job_id)
    if text in waiting:
        return "Not run yet: the same call already waits for the user's approval. Do not ask again."
    if len(waiting) >= MOST_WAITING:
        raise Refused(
            f"{MOST_WAITING} calls already wait for approval.",
            lift=f"Decide on them (openclaw inbox list --kind approval), or set mcp.servers.{call.server}.allow.",
        )
    # It has no job, so no job's retries repeat it, and no project, since a worktree may be gone by then.
    grants = Grants(mcp=(call.server,), sandbox="read-only" if asker.rights.sandbox == "read-only" else None)
    spec = RunSpec(new_id(), call.name, asker.trigger, asker.agent_id, call, grants=grants, hook_chain=asker.hook_chain)
    approvals.hold(tx, settings, asker, spec, f"Call of {call.name} from {asker.label}", text, now)
    return "Not run yet: the call waits for the user's approval, and the user will get its result. Do not ask again."
