"""`tasks list`."""

from typing import Annotated, get_args

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.filters import SinceOption, since_ms, statuses
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import PAGE, LimitOption, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Text, say, warn
from openclaw_cli.cli.support.tables import Column, SpooledRows, table
from openclaw_cli.cli.support.words import cause_first
from openclaw_cli.cli.tasks.words import state, took
from openclaw_cli.core.durations import relative
from openclaw_cli.core.tasks import Runtime, Task, TaskStatus
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.ledger.views import task_json

app = make_app("The newest tasks.")

_COLUMNS = (
    Column("Task"),
    Column("Status"),
    Column("Kind"),
    Column("Created"),
    Column("Took", right=True),
    Column("Name", flexible=True),
    Column("Result", flexible=True),
)


@app.command(
    "list",
    epilog=example("openclaw tasks list --since 7d --status failed,timed_out,lost", "openclaw tasks --job backup"),
)
def list_tasks(
    runtime: Annotated[Runtime | None, typer.Option(metavar="KIND", help="cron, cli, subagent or acp.")] = None,
    status: Annotated[
        list[str] | None,
        typer.Option(metavar="|".join(get_args(TaskStatus)), help="For several, repeat it or use commas."),
    ] = None,
    since: SinceOption = None,
    job: Annotated[str | None, typer.Option("--job", metavar="JOB", help="Only this job's runs.")] = None,
    limit: LimitOption = None,
    json: JsonFlag = False,
) -> None:
    """List tasks, newest first."""
    now = now_ms()
    wanted = statuses(status, (*get_args(TaskStatus), "blocked"))
    start = since_ms(since, now)
    if start is not None:
        _warn_if_pruned(start, now)
    with context.store().read() as tx:
        job_id = None if job is None else jobs.find_id(tx, job, removed_too=True)
        total = tasks.total(tx, runtime, wanted, job_id=job_id, since=start)
        # Knowing how many there are, the search can stop at the last one.
        shown = min(total, limit or (total if json else PAGE))
        found = tasks.listed(tx, runtime, wanted, shown, job_id=job_id, since=start) if shown else iter(())
        if json:
            head = {"count": shown, "total": total, "runtime": runtime, "status": ",".join(wanted) or None}
            document = spooled({**head, "tasks": map(task_json, found)})
        else:
            rows = SpooledRows(_row(task, now) for task in found)
    if json:
        print_spooled(document)
        return
    is_filtered = runtime or status or since or job
    empty = "No task matches." if is_filtered else "No tasks yet. Try: openclaw tasks run -- echo hello"
    table(_COLUMNS, rows, empty=empty)
    if total > shown:
        say(f"{total - shown:,} more: raise --limit, or use --json for all.")


def _warn_if_pruned(since: int, now: int) -> None:
    kept = context.settings().config.tasks
    if now - since > kept.keep_ms():
        warn(f"Ended tasks are kept for {kept.retention} (tasks.retention). For older runs: openclaw cron runs")


def _row(task: Task, now: int) -> tuple[Text, ...]:
    warned = " ".join(each.message for each in task.warnings)
    return (
        short_id(task.id),
        state(task),
        task.runtime,
        relative(task.created_at, now),
        took(task, now),
        one_line(task.label, 80),
        cause_first(task.error or "") or one_line(warned or task.summary or "", 120),
    )
