"""`cron status`."""

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import PipedJsonFlag, Styled, fields, print_json
from openclaw_cli.cli.support.words import moment
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.locks import is_held

app = make_app("The scheduler in brief.", client_flags=True)


@app.command(epilog=example("openclaw cron status --json"))
def status(json: PipedJsonFlag = False) -> None:
    """Whether schedules fire, and when the next is due. For the whole picture, see openclaw status."""
    paths, enabled = context.paths(), context.settings().config.cron.enabled
    running = is_held(paths.gateway_lock)
    with context.store().read() as tx:
        total, due = jobs.total(tx), jobs.next_due(tx)
    if json:
        print_json({
            "enabled": enabled, "storePath": str(paths.database), "storage": "sqlite",
            "sqlitePath": str(paths.database), "jobs": total, "nextWakeAtMs": due, "triggersEnabled": False,
            "gatewayRunning": running,
        })  # fmt: skip
        return
    fields([
        ("schedules", "on" if enabled else Styled("off (cron.enabled is false)", "yellow")),
        ("gateway", "running" if running else Styled("not running; start it with: openclaw gateway run", "yellow")),
        ("jobs", f"{total:,}"),
        ("next run", "none" if due is None else moment(due, now_ms())),
        ("store", paths.database),
    ])  # fmt: skip
