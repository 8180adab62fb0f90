"""openclaw gateway"""

import os
import signal
import textwrap
import time
from typing import TYPE_CHECKING, Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.groups import ClientCommand, refusing
from openclaw_cli.cli.support.options import DryRunFlag, conflict, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, answer, print_json, progress, say, say_verbatim, warn
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.host.process.locks import gateway_pid

if TYPE_CHECKING:
    from openclaw_cli.core.tasks import Task
    from openclaw_cli.features.setup.restart import AffectedRun

app = make_app("The process that runs jobs when they are due, patrols, and delivers results.")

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


@app.command(
    epilog=example("openclaw gateway run", "openclaw gateway run --once --json"), cls=refusing(_OPENCLAW_FLAGS)
)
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
    json: Annotated[bool, typer.Option("--json", help="With --once: print the tasks that it ended.")] = False,
    _as_always: Annotated[bool, typer.Option("--allow-unconfigured", "--verbose", hidden=True)] = False,
) -> None:
    """Run in the foreground until Ctrl-C or SIGTERM. It needs no set-up.

    Passes of --once may overlap, so a long job holds up no other.
    """
    from openclaw_cli.gateway.server import serve
    from openclaw_cli.ledger.views import task_json

    if json and not once:
        raise UserError("--json goes with --once.", "For the log as JSON: openclaw logs --json")
    ending = serve(context.paths(), once=once, port=port, bind=bind)
    if json:
        print_json({"ok": ending.code == 0, "tasks": [task_json(task) for task in ending.tasks]})
    raise typer.Exit(ending.code)


@app.command(epilog=example("openclaw gateway install && openclaw gateway start"))
def start(json: JsonFlag = False) -> None:
    """Start the installed service, now and at every boot, and wait until it is ready."""
    _start("start", json)


def _start(action: str, json: bool) -> None:
    from openclaw_cli.features.setup import service as services
    from openclaw_cli.host.service_units import service_for
    from openclaw_cli.ledger import gateways

    paths = context.settings().paths  # a broken config is told here, and not only in the service's log
    service, entry = service_for(paths), context.read(gateways.ready, paths)
    if gateway_pid(paths) and (not entry or entry.lasting):
        pid = services.wait_until_ready(service).pid
        _answer(json, action, "already-running", f"The gateway is running already (pid {pid}).", pid=pid)
        return
    if not service.file.exists():
        raise UserError(
            "No service is installed, so there is none to start.",
            "Install it with: openclaw gateway install\nOr run one in the foreground: openclaw gateway run",
        )
    with progress("Starting the service"):
        pid, warnings = services.start(service)
    for warning in warnings:
        warn(f"Warning: {warning}")
    _answer(json, action, "started", f"The gateway is running (pid {pid}).", pid=pid, warnings=warnings or None)


def _answer(json: bool, action: str, result: str, message: str, **further: object) -> None:
    answer(json, present(ok=True, action=action, result=result, message=message, **further), message)


@app.command(epilog=example("openclaw gateway restart", "openclaw gateway restart --wait 10m"))
def restart(
    wait: Annotated[str | None, typer.Option(metavar="DUR", help="End the runs that take longer than this.")] = None,
    force: Annotated[bool, typer.Option("--force", "--skip-deferral", help="End them at once.")] = False,
    json: JsonFlag = False,
    _as_always: Annotated[bool, typer.Option("--safe", hidden=True)] = False,
) -> None:
    """Restart the gateway once its runs have finished, and wait until it is ready.

    Jobs start as usual while a long run is waited for. A run that is ended is run again if its job has --retries.
    Config changes need no restart, and those to gateway.env do.
    """
    from openclaw_cli.core.durations import parse_duration
    from openclaw_cli.features.setup import restart as restarting
    from openclaw_cli.features.setup import service as services
    from openclaw_cli.host.clock import now_ms
    from openclaw_cli.host.service_units import service_for
    from openclaw_cli.ledger import gateways

    if force and wait is not None:
        raise conflict("--force", "--wait")
    wait_ms = 0 if wait is None else parse_duration(wait, allow_zero=True)  # 0 is no limit, as in OpenClaw
    paths, store = context.settings().paths, context.store()  # with a broken config it would not come back
    if not gateway_pid(paths):
        _start("restart", json)
        return
    service = service_for(paths)
    old = context.read(gateways.ready, paths) or services.wait_until_ready(service)
    services.reload(service)
    restarting.ask(store, old, now_ms() + wait_ms if force or wait_ms else None)
    if restarting.is_run_by(old):
        _answer(json, "restart", "scheduled", "The gateway will restart when this run, and any other, has ended.")
        return
    with progress("Restarting the gateway"):
        affected = restarting.wait_for_its_end(store, old, (lambda task: None) if force else _say_waiting)
        pid = services.wait_until_ready(service).pid
    said = "\n".join([*map(_fate_words, affected), f"The gateway has restarted (pid {pid})."])
    runs = [
        present(taskId=task.id, jobId=task.job_id, label=task.label, status=task.status, fate=fate)
        for task, fate in affected
    ]
    _answer(json, "restart", "restarted", said, pid=pid, runs=runs)


def _say_waiting(task: "Task") -> None:
    from openclaw_cli.ledger.views import task_name

    warn(f"Waiting for {task_name(task)}. To end it now: openclaw gateway restart --force")


def _fate_words(run: "AffectedRun") -> str:
    from openclaw_cli.core.text import short_id
    from openclaw_cli.ledger.views import task_name

    task, name = run.task, task_name(run.task)
    if run.fate == "finished":
        return f"{name} finished first: {task.status}."
    if run.fate == "runs-again":
        return f"{name} was ended, and will be run again."
    again = f"flow resume {short_id(task.flow_id)}" if task.flow_id else f"retry {short_id(task.id)}"
    return f"{name} was ended, and is not repeated. To run it again: openclaw tasks {again}"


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
        from openclaw_cli.host.service_units import service_for

        how = "start" if service_for(context.paths()).file.exists() else "run"
        say(f"No gateway is running. Start one with: openclaw gateway {how}")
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


@app.command(
    cls=ClientCommand,
    epilog=example("openclaw gateway call cron.list", """openclaw gateway call cron.run --params '{"id": "backup"}'"""),
)
def call(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="One of cron.* or tasks.*.")],
    params: Annotated[str, typer.Option(metavar="JSON", help="Its parameters, as an object.")] = "{}",
    _as_always: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Answer one of OpenClaw's gateway methods from the store, as JSON. No gateway has to run."""
    from openclaw_cli.cli import calls

    calls.call(method.strip(), params)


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
        say(
            f"\nThen start it, now and from here on:\n  openclaw gateway {'restart' if gateway_pid(paths) else 'start'}"
        )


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
