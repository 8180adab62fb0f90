"""openclaw mcp"""

from typing import TYPE_CHECKING, Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, answer, print_json, progress, say, warn
from openclaw_cli.cli.support.tables import Column, table
from openclaw_cli.cli.support.words import warn_of
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.text import one_line, plural

if TYPE_CHECKING:
    from openclaw_cli.runner.mcp_servers import Trial

app = make_app("The MCP servers that jobs use, and our own for other agents.", lists_by_default=True)

_ADD_ONE = (
    "Add one, or paste another program's, with:\n  openclaw config set mcp.servers.NAME.command PROGRAM\n"
    '  openclaw config set mcp.servers "$(cat .mcp.json)"'
)
_FAR_BROWSER = (
    "Sign in with a browser, within 5 minutes. If that is on another machine, its last page will not load: copy that "
    "page's address, and run here: curl 'ADDRESS'"
)
ServerArgument = Annotated[str, typer.Argument(metavar="NAME", help="A server that has a url.")]
_RUNS = {
    "read-only": Styled("read-only", "green"),
    "allowed": Styled("allowed", "green"),
    "approval": Styled("needs approval", "yellow"),
    "excluded": Styled("excluded", "dim"),
}


@app.command("list", epilog=example("openclaw mcp list"))
def list_(json: JsonFlag = False) -> None:
    """List the servers of the config, and what each lacks. None is started."""
    from openclaw_cli.runner.mcp_servers import list_servers

    views = list_servers(context.settings())
    if json:
        print_json({"servers": views})
        return
    table(
        [Column("Server"), Column("Transport"), Column("Status"), Column("Command or URL", flexible=True)],
        (
            [view.name, view.transport, Styled("not ready", "red") if view.problem else "set up", one_line(view.target)]
            for view in views
        ),
        empty=f"No MCP server is set up. {_ADD_ONE}",
    )
    for problem in dict.fromkeys(view.problem for view in views if view.problem):
        say(f"\n{problem}")


@app.command(epilog=example("openclaw mcp test", "openclaw mcp test mail --json"))
def test(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A server. Without one, all of them.")] = None,
    json: JsonFlag = False,
) -> None:
    """Start a server and list its tools, calling none. Exits 1, with the cause, if that fails."""
    import asyncio

    from openclaw_cli.host.process.owner import Owner
    from openclaw_cli.runner.mcp_servers import test_server

    settings, trials = context.settings(), []
    names = [name] if name else list(settings.config.mcp.servers)
    if not names:
        raise UserError("No MCP server is set up.", _ADD_ONE)
    with Owner(settings.paths) as owner:
        for each in names:
            with progress(f"Starting {each}"):
                trials.append(asyncio.run(test_server(settings, owner, each)))
            if not json:
                _say_trial(trials[-1], is_first=len(trials) == 1)
    if json:
        print_json({"ok": all(trial.ok for trial in trials), "servers": trials})
    if not all(trial.ok for trial in trials):
        raise typer.Exit(1)


@app.command(epilog=example("openclaw mcp login tracker"))
def login(name: ServerArgument, json: JsonFlag = False) -> None:
    """Sign in to a remote server with OAuth. Runs then renew the sign-in by themselves."""
    from openclaw_cli.runner import mcp_servers

    mcp_servers.login(context.settings(), name, lambda: warn(_FAR_BROWSER))
    answer(json, {"ok": True, "name": name}, f"Signed in. Try it with: openclaw mcp test {name}")


@app.command(epilog=example("openclaw mcp logout tracker"))
def logout(name: ServerArgument, json: JsonFlag = False) -> None:
    """Delete a server's sign-in, and ask the service to revoke it."""
    from openclaw_cli.runner import mcp_servers

    is_revoked = mcp_servers.logout(context.settings(), name)
    said = "The service has revoked it." if is_revoked else "The service has revoked nothing."
    answer(json, {"ok": True, "name": name, "revoked": is_revoked}, f"No sign-in to {name} is left here. {said}")


@app.command(epilog=example("claude mcp add --scope user scheduler -- openclaw mcp serve"))
def serve(
    allow_commands: Annotated[
        bool, typer.Option("--allow-commands", help="Let the client schedule and run shell commands, as you, unasked.")
    ] = False,
) -> None:
    """Speak MCP on stdin and stdout, so that another agent can schedule work and read results."""
    import sys
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise missing_extra("Serving MCP", "mcp")
    if sys.stdin.isatty():
        warn("This is for an MCP client to start, and waits for its requests. Ctrl-D ends it.")
    from openclaw_cli.mcp_server import stdio

    stdio.serve(context.paths(), context.hook_chain(), allow_commands=allow_commands)


def _say_trial(trial: "Trial", *, is_first: bool) -> None:
    if not is_first:
        say()
    if trial.tools:
        offered = plural(sum(tool.runs != "excluded" for tool in trial.tools), "tool")
        say(f"{trial.name} answered in {trial.duration_ms / 1000:.1f}s, and offers {offered}.")
        table(
            [Column("Tool"), Column("Calls"), Column("Description", flexible=True)],
            ([tool.name, _RUNS[tool.runs], one_line(tool.description)] for tool in trial.tools),
        )
    warn_of(trial.warnings)
    if trial.error:
        warn(trial.error)
