"""`cron runs`."""

from typing import Annotated, Literal, get_args

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.filters import SinceOption, since_ms, statuses
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import PipedJsonFlag, Text, say
from openclaw_cli.cli.support.tables import Column, SpooledRows, status_cell, table
from openclaw_cli.cli.support.words import cause_first, warn_of
from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import RunStatus
from openclaw_cli.core.targets import CronDeliveryWord
from openclaw_cli.core.text import one_line, plural, short_id
from openclaw_cli.core.times import to_local
from openclaw_cli.features.cron.history_views import entry_json, outcome_words, search_history
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.features.cron.tables.history import Entry, Filter
from openclaw_cli.host.clock import now_ms

app = make_app("The history of one job, or of all.", client_flags=True)

_COLUMNS = (
    Column("When"),
    Column("Job", flexible=True),
    Column("Status"),
    Column("Took", right=True),
    Column("Task"),
    Column("Delivery"),
    Column("Result", flexible=True),
)


@app.command(
    epilog=example("openclaw cron runs --status error --since 7d", "openclaw cron runs backup --limit 1 --json")
)
def runs(
    job: Annotated[
        str | None, typer.Argument(metavar="JOB", help="A name or an id, of a removed job too. Else all jobs.")
    ] = None,
    by_id: Annotated[str | None, typer.Option("--id", metavar="JOB", help="The same, as an option.")] = None,
    run_id: Annotated[str | None, typer.Option(metavar="ID", help="Only this run, as cron run named it.")] = None,
    status: Annotated[
        list[str] | None, typer.Option(metavar="all|ok|error|skipped", help="For several, repeat it or use commas.")
    ] = None,
    since: SinceOption = None,
    delivery_status: Annotated[
        CronDeliveryWord | None,
        typer.Option(metavar="WHICH", help="delivered, not-delivered, pending, unknown or not-requested."),
    ] = None,
    query: Annotated[str, typer.Option(metavar="TEXT", help="Only runs whose result or error has this.")] = "",
    sort: Annotated[Literal["desc", "asc"], typer.Option(metavar="ORDER", help="desc (newest first) or asc.")] = "desc",
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="How many entries.")] = 50,
    offset: Annotated[int, typer.Option(metavar="N", min=0, max=10**9, help="How many to pass over.")] = 0,
    json: PipedJsonFlag = False,
) -> None:
    """The history of one job or of all: every slot, run or skipped. JSON when piped."""
    if job is not None and by_id is not None:
        raise UserError("Name one job.", "For example: openclaw cron runs backup. For all jobs, name none.")
    reference = by_id if job is None else job
    chosen = statuses(status, ("all", *get_args(RunStatus)))
    wanted = Filter(run_id, () if "all" in chosen else chosen, delivery_status, query, since_ms(since, now_ms()))
    with context.store().read() as tx:
        page, total = search_history(tx, reference, wanted, limit, offset, oldest_first=sort == "asc")
        has_run = total or search_history(tx, reference, Filter(), 0)[1]
        job_id = reference and jobs.find_id(tx, reference, removed_too=True)
        trimmed = wanted.since is not None and history.trimmed_since(tx, job_id, wanted.since)
        more = max(total - offset - limit, 0)
        columns = _columns(of_one_job=bool(job_id))
        if json:
            paging = {"total": total, "offset": offset, "limit": limit, "hasMore": bool(more)}
            following = offset + limit if more else None
            document = spooled({"entries": map(entry_json, page), **paging, "nextOffset": following})
        else:
            rows = SpooledRows([cells[each.title] for each in columns] for cells in map(_cells, page))
    if trimmed:
        whose = "Its history" if job_id else f"The history of {plural(trimmed, 'job')}"
        warn_of([f"{whose} does not reach back that far (cron.runLog.keepLines). For counts: openclaw report"])
    if json:
        print_spooled(document)
        return
    never = f"{'It has not' if job_id else 'No job has'} run yet. To try it now: openclaw cron run JOB --wait"
    table(columns, rows, empty="No entry matches." if has_run else never)
    if more:
        say(f"{more:,} more: add --offset {offset + limit}")


def _columns(*, of_one_job: bool) -> list[Column]:
    # With every job's name beside them, these two would leave no room for the result.
    left_out = ("Job",) if of_one_job else ("Took", "Delivery")
    return [each for each in _COLUMNS if each.title not in left_out]


def _cells(entry: Entry) -> dict[str, Text]:
    nothing_to_send = entry.delivery_status == "not-delivered" and not entry.delivery_error
    delivery = "not-requested" if nothing_to_send else entry.delivery_status
    return {
        "Job": one_line(entry.job_name or short_id(entry.job_id), 60),
        "When": f"{to_local(entry.run_at_ms or entry.ts):%m-%d %H:%M:%S}",
        "Status": status_cell("warning" if entry.warnings and entry.status == "ok" else entry.status),
        "Took": rough_duration(entry.duration_ms) if entry.task_id else "",
        "Task": short_id(entry.task_id or ""),
        "Delivery": status_cell({"not-requested": "-", "not-delivered": "failed"}.get(delivery, delivery)),
        "Result": (cause_first if entry.status == "error" else one_line)(outcome_words(entry)),
    }
