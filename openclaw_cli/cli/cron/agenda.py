"""`cron agenda`."""

import shutil
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, print_json, say
from openclaw_cli.cli.support.tables import Column, table
from openclaw_cli.cli.support.words import title, warn_of
from openclaw_cli.core.durations import DAY, HOUR, MINUTE
from openclaw_cli.core.text import plural
from openclaw_cli.core.times import iso_utc, to_local
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.upcoming import Plan, planned
from openclaw_cli.host.clock import now_ms

app = make_app("A timeline of the coming day.", client_flags=True)

_MOST_ROWS = 100
_TIMES_IN_JSON = 100
_BESIDE_THE_LINE = 31
_CELL_SIZES = (*(n * MINUTE for n in (1, 2, 5, 10, 15, 20, 30)), *(n * HOUR for n in (1, 2, 3, 4, 6, 12, 24, 48)))
_CELLS_PER_LABEL = 6


@app.command(epilog=example("openclaw cron agenda", "openclaw cron agenda --hours 168"))
def agenda(
    hours: Annotated[int, typer.Option(metavar="N", min=1, max=31 * 24, help="How far to look.")] = 24,
    json: JsonFlag = False,
) -> None:
    """A timeline of every enabled job's coming runs."""
    now = now_ms()
    end = now + hours * HOUR
    due = context.read(jobs.due, end, -1)
    warn_of([str(row.error()) for row in due if isinstance(row, jobs.Corrupt)])
    each_plan = (planned(row, now, end) for row in due if isinstance(row, jobs.Stored))
    plans = [plan for plan in each_plan if plan]
    if json:
        print_json({"from": iso_utc(now), "to": iso_utc(end), "jobs": list(map(_json, plans))})
        return
    edges = _edges(now, end, max(shutil.get_terminal_size().columns - _BESIDE_THE_LINE, 20))
    columns = (Column("Job", flexible=True), Column("Runs", right=True), Column("First"), Column(_axis(edges)))
    rows = (_row(plan, edges, "%H:%M" if hours <= 24 else "%a %d") for plan in plans[:_MOST_ROWS])
    table(columns, rows, empty=f"Nothing is due in the next {plural(hours, 'hour')}. See: openclaw cron list")
    if len(plans) > _MOST_ROWS:
        say(f"{plural(len(plans) - _MOST_ROWS, 'later job')} not drawn; --json has them all.")


def _json(plan: Plan) -> dict[str, object]:
    times = list(map(iso_utc, plan.times(_TIMES_IN_JSON)))
    return {"id": plan.job.id, "name": plan.job.name, "runs": plan.runs(plan.first, plan.end), "next": times}


def _edges(now: int, end: int, room: int) -> range:
    """Where each cell starts: at round times of the local clock."""
    size = next(size for size in _CELL_SIZES if (end - now) // size < room)
    return range(now - _wall(now) % size, end + 1, size)


def _wall(instant: int) -> int:
    """The instant as the local clock counts it: shifted by the zone's offset."""
    offset = to_local(instant).utcoffset()
    return instant + (int(offset.total_seconds()) * 1000 if offset else 0)


def _axis(edges: range) -> str:
    step = next((size for size in _CELL_SIZES if size >= _CELLS_PER_LABEL * edges.step), DAY)
    axis = ""
    for index, edge in enumerate(edges):
        label = _label(edge, step)
        is_free = (not axis or len(axis) < index) and index + len(label) <= len(edges)
        if _wall(edge) % step < edges.step and is_free:
            axis = axis.ljust(index) + label
    return axis


def _label(edge: int, step: int) -> str:
    if step >= DAY:
        return f"{to_local(edge):%m-%d}"
    is_midnight = _wall(edge) % DAY == 0
    return to_local(edge).strftime("%a" if is_midnight else "%H:%M")


def _row(plan: Plan, edges: range, first_format: str) -> tuple[Text, ...]:
    counts = [plan.runs(edge, edge + edges.step - 1) for edge in edges]
    line = [Styled("■" if count > 1 else "●", "cyan") if count else Styled("·", "dim") for count in counts]
    return title(plan.job), f"{sum(counts):,}", f"{to_local(plan.first):{first_format}}", line
