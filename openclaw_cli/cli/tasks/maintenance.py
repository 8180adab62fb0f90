"""`tasks maintenance`."""

from typing import Annotated, Any, get_args

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, fields, print_json, say
from openclaw_cli.cli.tasks.waiting import run_pending
from openclaw_cli.core.tasks import Runtime, TaskStatus
from openclaw_cli.core.text import plural
from openclaw_cli.features.health import maintenance
from openclaw_cli.features.health.audit import audit, summary
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import sessions
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx

app = make_app("End dead tasks and prune old records.")


@app.command("maintenance", epilog=example("openclaw tasks maintenance", "openclaw tasks maintenance --apply"))
def maintain(
    apply: Annotated[bool, typer.Option("--apply", help="Make the changes.")] = False,
    json: JsonFlag = False,
) -> None:
    """End tasks whose process died, and prune what has expired. A gateway does this by itself.

    Without --apply it only says what it would do.
    """
    settings, now = context.settings(), now_ms()
    with context.store().read() as tx:
        before = after = audit(tx, settings, now)
        done = {} if apply else maintenance.preview(tx, settings, now)
    if apply:
        done = maintenance.apply(context.store(), settings, now)
        run_pending()
    with context.store().read() as tx:
        if apply:
            after = audit(tx, settings, now_ms())
        ledger = _ledger(tx)
        running_jobs = {task.job_id for task in tasks.running(tx) if task.job_id}
    if json:
        stale = [each for each in after if each.topic == "task" and each.code in ("stale_running", "zombie")]
        print_json(
            {
                "mode": "apply" if apply else "preview",
                "maintenance": _counts(done, sessions.retention_ms(settings), len(running_jobs)),
                "tasks": ledger,
                "diagnostics": {"staleRunningTasks": stale},
                "auditBefore": summary(before),
                "auditAfter": summary(after),
            }
        )
        return
    if not any(done.values()):
        say("There is nothing to do.")
    elif not apply:
        say("This is a preview. To do it: openclaw tasks maintenance --apply")
    fields((name.capitalize(), f"{count:,}") for name, count in done.items() if count)
    say(f"The ledger has {plural(ledger['total'], 'task')}, {ledger['active']:,} of them queued or running.")
    if after:
        say(f"The audit has {plural(len(after), 'finding')}: openclaw tasks audit")


def _counts(done: dict[str, int], retention_ms: int, running_jobs: int) -> dict[str, Any]:
    return {
        "tasks": {
            "reconciled": done[maintenance.RECOVERED],
            # OpenClaw's count of tasks finished from the run history. Here the two are written together.
            "recovered": 0,
            "cleanupStamped": done["tasks mended"],
            "pruned": done["tasks pruned"],
        },
        "taskFlows": {"reconciled": done["flows mended"], "pruned": done["flows pruned"]},
        "sessions": {"retentionMs": retention_ms, "runningCronJobs": running_jobs, "pruned": done["sessions pruned"]},
    }


def _ledger(tx: Tx) -> dict[str, Any]:
    by_status = {status: tasks.total(tx, status=status) for status in get_args(TaskStatus)}
    total, active = sum(by_status.values()), by_status["queued"] + by_status["running"]
    return {
        "total": total,
        "active": active,
        "terminal": total - active,
        "failures": by_status["failed"] + by_status["timed_out"] + by_status["lost"],
        "byStatus": by_status,
        "byRuntime": {runtime: tasks.total(tx, runtime) for runtime in get_args(Runtime)},
    }
