"""A lifecycle hook's handler."""

import os

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import SECOND, format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import printable, sanitize
from openclaw_cli.host.process.child import run_process
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.command import how_it_ended, state_variable

_MAX_BYTES = 16 * 1024


async def run_hook(
    owner: Owner, handler: str, event_json: str, hook_chain: str, timeout_seconds: int, settings: Settings
) -> str | None:
    """Run a handler, and return what went wrong, if anything. A cancel ends the handler's group and is raised."""
    env = {**owner.environment, **state_variable(settings), "OPENCLAW_HOOK_CHAIN": hook_chain}
    try:
        result = await run_process(
            owner,
            [handler],
            cwd=os.path.dirname(handler),
            env=env,
            max_bytes=_MAX_BYTES,
            input=event_json,
            timeout=timeout_seconds,
        )
    except (UserError, OSError) as error:
        return sanitize(str(error))
    if result.expired:
        limit = format_duration(timeout_seconds * SECOND)
        return f"The handler timed out after {limit}. Allow more with hooks.timeoutSeconds."
    if result.exit_code:
        return f"The handler {how_it_ended(result.exit_code, printable(result.stderr or result.stdout))}"
    return None
