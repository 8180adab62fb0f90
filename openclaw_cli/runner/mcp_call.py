"""One MCP call that a person has approved."""

from functools import partial

from openclaw_cli.core.attachments import not_attached
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import joined
from openclaw_cli.runner.agent.mcp.connection import Connection
from openclaw_cli.runner.agent.mcp.wire import Call
from openclaw_cli.runner.attaching import copy_files
from openclaw_cli.runner.run import Run, uninterrupted


async def make_call(run: Run, call: McpCall) -> Outcome:
    """Make an approved call. The summary is never empty, since whoever approved it is waiting to hear of it."""
    connection = Connection.for_run(run, call.server)
    try:
        try:
            if not any(tool.name == call.tool for tool in (await connection.open()).tools):
                raise UserError(f"The MCP server {call.server} no longer offers {call.name}.", connection.how_to_test)
        except UserError as error:
            raise UserError(f"The call was not made. {error.cause}", error.remedy) from None
        run.host.log(f"> {call.shown}\n")
        try:
            answer = await connection.call(Call(call.tool, call.arguments))
        except UserError as error:
            return Outcome("failed", error=str(error), reason="mcp")
    finally:
        await connection.close()
    run.host.log(f"{answer.text}\n")
    if answer.is_error:
        return Outcome("failed", error=answer.text or "The server gave no reason.", reason="mcp")
    # No model reads this result, so none can attach its pictures.
    files, _ = await uninterrupted(partial(copy_files, run, answer.saved))
    left_out = "\n".join(not_attached(each.named, each.problem) for each in files if each.problem)
    said = joined(answer.text, left_out)
    return Outcome("succeeded", f"The approved call {call.name} was made.\n\n{said}".rstrip(), files=files)
