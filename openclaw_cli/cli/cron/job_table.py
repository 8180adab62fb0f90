"""The table of `cron list`."""

import shutil
import sys
from collections.abc import Collection

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import Styled, Text, warn
from openclaw_cli.cli.support.tables import Column, status_cell, table
from openclaw_cli.cli.support.words import title, when_it_runs
from openclaw_cli.core.durations import relative
from openclaw_cli.core.jobs import AgentTurn, JobState
from openclaw_cli.core.text import one_line, plural, short_id
from openclaw_cli.features.cron.slots import ON_TIME_MS
from openclaw_cli.features.cron.tables import history
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.views import delivery_preview, job_status
from openclaw_cli.host.clock import now_ms

_RECENT = 6
_MOST_WARNED = 5
_MARKS = {"ok": Styled("✓", "green"), "error": Styled("✗", "red"), "skipped": Styled("-", "yellow")}
_NARROW = (Column("ID", flexible=True), Column("Name", flexible=True), Column("Schedule", flexible=True))
_TIMES = (Column("Next"), Column("Last"), Column("Recent"))
_WIDE = (Column("Status"), *(Column(name, flexible=True) for name in ("Target", "Delivery", "Agent", "Model")))
_WIDE_FROM = 150
_NO_JOBS = (
    'No jobs yet. Add one:\n  openclaw cron add "0 9 * * *" "Plan my day."\nor bring yours: openclaw cron import PATH'
)


def say_jobs(rows: list[Stored], running: Collection[str | None], hidden: int) -> None:
    now, on_terminal = now_ms(), sys.stdout.isatty()
    wide = not on_terminal or shutil.get_terminal_size().columns >= _WIDE_FROM
    recent = context.read(lambda tx: {row.job.id: history.recent_statuses(tx, row.job.id, _RECENT) for row in rows})

    def cells(row: Stored) -> list[Text]:
        job, last = row.job, row.state.last_run_at_ms
        status = job_status(job, row.state, job.id in running, now)
        strip = [_MARKS[each] for each in reversed(recent[job.id])]
        if strip and _trouble(row.state) and row.state.last_run_status == "ok":
            strip[-1] = Styled("!", "yellow")
            if status == "ok":
                status = "undelivered" if _is_undelivered(row.state) else "warning"
        brief: list[Text] = [
            short_id(job.id) if on_terminal else job.id,
            title(job),
            when_it_runs(job),
            status_cell(status) if status in ("running", "disabled", "paused") else due_cell(row, now),
            relative(last, now) if last else "never",
            strip or Styled("·", "dim"),
        ]
        return [*brief, status_cell(status), *_details(row)] if wide else brief

    more = f"{plural(hidden, 'more job')}: openclaw cron list --all"
    table([*_NARROW, *_TIMES, *(_WIDE if wide else ())], map(cells, rows), empty=more if hidden else _NO_JOBS)
    warned = [row for row in rows if row.job.enabled and _trouble(row.state)]
    for row in warned[:_MOST_WARNED]:
        warn(Styled(f"! {one_line(row.job.name, 40)}: {_trouble(row.state)}", "yellow"))
    if len(warned) > _MOST_WARNED:
        warn(Styled(f"! and {len(warned) - _MOST_WARNED:,} more: openclaw health", "yellow"))
    if rows and hidden and on_terminal:
        warn(Styled(more, "dim"))


def _is_undelivered(state: JobState) -> bool:
    return state.last_delivery_status in ("not-delivered", "unknown") and bool(state.last_delivery_error)


def _trouble(state: JobState) -> str | None:
    """What was amiss with the last run, apart from its status."""
    if _is_undelivered(state):
        verdict = "was not delivered" if state.last_delivery_status == "not-delivered" else "may not have arrived"
        return f"Its result {verdict}: {one_line(state.last_delivery_error or '', 200)}"
    return state.last_warnings[0].message if state.last_warnings else None


def due_cell(row: Stored, now: int) -> Text:
    due = row.next_run
    if due is None:
        return Styled("broken", "red") if row.state.source_fault else "-"
    return status_cell("overdue") if now - due > ON_TIME_MS else relative(due, now)


def _details(row: Stored) -> list[str]:
    job, settings = row.job, context.settings()
    agent = settings.agent(job.agent_id)
    model = job.payload.model or agent.model if isinstance(job.payload, AgentTurn) else None
    return [job.session_target, delivery_preview(settings, job)["label"], agent.id, model or "-"]
