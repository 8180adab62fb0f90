"""openclaw gateway"""

import os
import signal
import textwrap
import time
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.groups import refusing
from openclaw_cli.cli.support.options import DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, answer, print_json, progress, say, say_verbatim, warn
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.host.process.locks import gateway_pid

app = make_app(
    "The process that runs jobs when they are due, patrols, and delivers results.",
    lacking={
        "start": "In the foreground: openclaw gateway run. As a service: openclaw gateway install",
        "restart": "Config changes apply without one. Otherwise: openclaw gateway stop, then run it or its service.",
    },
)

_NO_LOGIN = "There is no control port to log in to. Inbound requests use hooks.token in the config."
_NO_WEBSOCKET = "There is no WebSocket log. Read the gateway's own with: openclaw logs"
_OPENCLAW_FLAGS = {
    "--auth": _NO_LOGIN,
    "--token": _NO_LOGIN,
    "--password": _NO_LOGIN,
    "--password-file": _NO_LOGIN,
    "--force": "End the running gateway with: openclaw gateway stop",
    "--dev": "For a scratch set-up, point OPENCLAW_STATE_DIR at another folder.",
    "--reset": "For a fresh set-up, point OPENCLAW_STATE_DIR at another folder.",
    "--tailscale": "To take inbound requests from a tailnet, use: --bind ADDRESS",
    "--ws-log": _NO_WEBSOCKET,
    "--compact": _NO_WEBSOCKET,
}


@app.command(epilog=example("openclaw gateway run", "openclaw gateway run --once"), cls=refusing(_OPENCLAW_FLAGS))
def run(
    once: Annotated[
        bool, typer.Option("--once", help="Run what is due, try its deliveries and exit, with 1 if a run failed.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65_535, metavar="N", help="In place of gateway.port, for hooks and metrics."),
    ] = None,
    bind: Annotated[
        str | None, typer.Option(metavar="WHERE", help="In place of gateway.bind: loopback, lan or an address.")
    ] = None,
    _as_always: Annotated[bool, typer.Option("--allow-unconfigured", "--verbose", hidden=True)] = False,
) -> None:
    """Run in the foreground until Ctrl-C or SIGTERM. It needs no set-up."""
    from openclaw_cli.gateway.server import serve

    raise typer.Exit(serve(context.paths(), once=once, port=port, bind=bind))


@app.command(epilog=example("openclaw gateway status || echo down"))
def status(json: JsonFlag = False) -> None:
    """Say whether a gateway is running. Exits 0 only if one is, and is not stalled."""
    from openclaw_cli.core.durations import rough_duration
    from openclaw_cli.host.process.lag import gateway_lag

    pid, lag = gateway_pid(context.paths()), gateway_lag(context.paths())
    stalled = bool(lag and lag.stalled)
    if json:
        measured = {"stalled": stalled, "lagMs": lag.ms, "longestLagMs": lag.longest_ms} if lag else {}
        print_json(present(running=pid is not None, pid=pid) | measured)
    elif lag and stalled:
        say(f"The gateway (pid {pid}) has been stalled for {rough_duration(lag.ms)}, so no job starts.")
        say(f"See what it did last: openclaw logs\nEnd it and its runs:  kill -9 {pid}")
    elif pid:
        say(f"The gateway is running (pid {pid}) on {context.paths().state}.")
    else:
        say("No gateway is running. Start one with: openclaw gateway run")
    raise typer.Exit(0 if pid and not stalled else 1)


@app.command(epilog=example("openclaw gateway stop"))
def stop(json: JsonFlag = False) -> None:
    """Stop the gateway, and wait while it lets its runs finish."""
    pid = gateway_pid(context.paths())
    if pid:
        _end(pid)
    answer(
        json,
        present(stopped=pid is not None, pid=pid),
        f"The gateway (pid {pid}) has stopped." if pid else "No gateway is running.",
    )


def _end(pid: int) -> None:
    """Send the gateway SIGTERM, and wait until it has drained and left."""
    from openclaw_cli.config.schema import Gateway
    from openclaw_cli.host.service_units import STOP_MARGIN_SECONDS

    paths = context.paths()
    try:
        wait_seconds = context.settings().config.gateway.drain_seconds + STOP_MARGIN_SECONDS
    except UserError:
        wait_seconds = Gateway().drain_seconds + STOP_MARGIN_SECONDS
    try:
        os.kill(pid, signal.SIGTERM)
    except (ProcessLookupError, PermissionError):
        if gateway_pid(paths) == pid:
            raise UserError(
                f"The gateway (pid {pid}) belongs to another user or container.", "Stop it where it was started."
            ) from None
    deadline = time.monotonic() + wait_seconds
    with progress("Waiting for the gateway's runs to finish"):
        while gateway_pid(paths) == pid:
            if time.monotonic() > deadline:
                raise UserError(
                    f"The gateway (pid {pid}) is still running after {wait_seconds} s.",
                    f"See why with: openclaw logs. To end it and its runs at once: kill -9 {pid}",
                )
            time.sleep(0.03)


@app.command(epilog=example("openclaw gateway install", "openclaw gateway install --dry-run"))
def install(dry_run: DryRunFlag = False, json: JsonFlag = False) -> None:
    """Write a systemd user unit or a launchd agent, and say how to start it."""
    from openclaw_cli.features.setup.service import missing_variables
    from openclaw_cli.host.service_units import service_for

    paths, settings = context.paths(), context.settings()
    service, keys_file = service_for(paths), paths.variables
    drain = settings.config.gateway.drain_seconds
    missing = missing_variables(settings, service)
    if not dry_run:
        service.install(drain, missing)
    if json:
        where = {"path": str(service.file), "environmentFile": str(keys_file)}
        print_json({**where, "installed": not dry_run, "missing": missing, "start": service.start_command})
    elif dry_run:
        warn(f"This would be written to {service.file}:")
        say_verbatim(service.text(drain).rstrip())
    else:
        say(f"Wrote {service.file}\n")
        if proxies := [name for name in service.environment | service.private if name.upper().endswith("_PROXY")]:
            say(f"It keeps this shell's {', '.join(proxies)}.")
        say(f"The service does not see this shell's API keys and tokens. Put them in\n  {keys_file}")
        if missing:
            say(f"It still lacks: {', '.join(missing)}")
        say(f"\nThen start it, now and from here on:\n{textwrap.indent(service.start_command, '  ')}")


@app.command(epilog=example("openclaw gateway uninstall"))
def uninstall(json: JsonFlag = False) -> None:
    """Remove the service. The store, the config and gateway.env stay."""
    from openclaw_cli.host.service_units import service_for

    service = service_for(context.paths())
    was_there = service.file.exists()
    service.uninstall()
    if json:
        print_json({"path": str(service.file), "removed": was_there})
    elif was_there:
        say(f"Removed {service.file}\nIf it was started, end it with:\n{textwrap.indent(service.unload_command, '  ')}")
    else:
        say(f"No service is installed: there is no {service.file}")


@app.command(epilog=example("openclaw gateway worker --queue builds"))
def worker(
    queue: Annotated[str, typer.Option(metavar="NAME", help="The queue that jobs name with --queue.")],
    seats: Annotated[
        int | None, typer.Option(min=1, max=10_000, metavar="N", help="Runs at once (cron.maxConcurrentRuns).")
    ] = None,
) -> None:
    """Run a Temporal queue's jobs on this machine, until Ctrl-C or SIGTERM."""
    from openclaw_cli.runner.temporal.worker import work

    raise typer.Exit(work(context.paths(), queue, seats))
