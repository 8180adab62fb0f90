"""`status`: everything on one screen."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from openclaw_cli.cli.cron.job_table import due_cell
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, fitted, print_json, render, say
from openclaw_cli.cli.support.tables import Column, status_cell, table_lines
from openclaw_cli.cli.support.words import cause_first, title
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition
from openclaw_cli.core.durations import format_duration, relative, rough_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import NO_END
from openclaw_cli.core.record import Record, present
from openclaw_cli.core.schedule.words import describe
from openclaw_cli.core.text import dollars, one_line, plural, short_id
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.health.audit import findings_among
from openclaw_cli.features.health.overview import SHOWN, Overview, overview
from openclaw_cli.features.heartbeat.due import HeartbeatStatus
from openclaw_cli.host.clock import now_ms

app = make_app("Everything on one screen.")

_REFRESH_SECONDS = 1
_CONDITIONS_SHOWN = 2
_NO_JOBS = 'none yet. Add one: openclaw cron add "0 9 * * *" "Plan my day."'


@app.command(epilog=example("openclaw status --watch"))
def status(
    watch: Annotated[bool, typer.Option("--watch", help="Keep it live, until Ctrl-C.")] = False,
    json: JsonFlag = False,
) -> None:
    """The gateway, next runs, running tasks, failures, deliveries, inbox, heartbeat and today's spend."""
    if watch and sys.stdout.isatty() and not json:
        _watch()
    shown = None  # a watch that is piped prints again only when something has changed
    while True:
        view, now = _read_overview()
        latest = _json(view)
        if latest != shown and json:
            print_json(latest)
        elif latest != shown:
            for line in (*_screen(view, now), *([""] if watch else ())):
                say(line)
        if not watch:
            return
        shown = latest
        time.sleep(_REFRESH_SECONDS)


def _read_overview() -> tuple[Overview, int]:
    """Read the overview, and the time. The config is loaded afresh, since it may change during a watch."""
    now = now_ms()
    with context.store().read() as tx:
        return overview(tx, Settings.load(context.paths()), now), now


def _watch() -> None:
    from rich.live import Live
    from rich.text import Text as Drawn

    with Live(screen=True, auto_refresh=False) as live:
        while True:
            try:
                lines = list(_screen(*_read_overview()))
            except UserError as error:
                lines = [Styled(str(error), "red")]
            live.update(Drawn.from_ansi("\n".join(render(fitted(line), sys.stdout) for line in lines)), refresh=True)
            time.sleep(_REFRESH_SECONDS)


def _screen(view: Overview, now: int) -> Iterator[Text]:
    facts = [
        ("Gateway", _gateway(view)),
        ("Jobs", _jobs(view)),
        *(("Heartbeat", _heartbeat(each, len(view.heartbeats) > 1, now)) for each in view.heartbeats[:SHOWN]),
        ("Inbox", _counts("nothing unread", (view.unread, "unread", "cyan"), (view.approvals, "to approve", "yellow"))),
        ("Outbox", _counts("all sent", (view.pending, "pending", "cyan"), (view.undelivered, "undelivered", "red"))),
        ("Today", [Styled(f"{plural(view.tokens_today, 'token')}, {dollars(view.cost_today)}")]),
        ("Health", _health(view)),
    ]
    for name, value in facts:
        yield [Styled(name.ljust(11), "bold"), *value]
    running: list[Sequence[Text]] = [
        (task.label, short_id(task.id), rough_duration(max(now - (task.started_at or now), 0))) for task in view.running
    ]
    yield from _section(("Running", "Task", "For"), running[:SHOWN], len(running), "openclaw tasks list")
    upcoming = [(title(row.job), describe(row.job.schedule), due_cell(row, now)) for row in view.upcoming]
    yield from _section(("Next", "Schedule", "Due"), upcoming, 0, "")
    paused = [(title(row.job), describe(row.job.schedule), _resumes(_end_of_pause(row), now)) for row in view.paused]
    yield from _section(("Paused", "Schedule", "Resumes"), paused, view.paused_total, "openclaw cron list")
    failing = [_failure(row) for row in view.failing]
    yield from _section(("Failing", "Last error", "In a row"), failing, view.failing_total, "openclaw cron list")
    said_above = ("gateway_down", "job_failing")
    for condition in [each for each in view.conditions if each.code not in said_above][:_CONDITIONS_SHOWN]:
        yield ""
        style = "red" if condition.severity == "error" else "yellow"
        yield Styled(one_line(str(condition.detail), 230), style)
        yield Styled(f"  {condition.fix}", "dim")


def _end_of_pause(row: Stored) -> int | None:
    return row.state.pause.until_ms if row.state.pause else None


def _resumes(end: int | None, now: int) -> Styled:
    return Styled("on cron resume", "yellow") if end is None or end == NO_END else Styled(relative(end, now))


def _section(titles: Sequence[str], rows: Sequence[Sequence[Text]], total: int, command: str) -> Iterator[Text]:
    if not rows:
        return
    columns = [Column(titles[0], flexible=True), Column(titles[1], flexible=True), Column(titles[2])]
    yield ""
    yield from table_lines(columns, rows, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    if total > len(rows):
        yield Styled(f"and {total - len(rows):,} more: {command}", "dim")


def _gateway(view: Overview) -> list[Styled]:
    if view.gateway_pid is None:
        return [Styled("not running", "red"), Styled(". Start it with: openclaw gateway run")]
    if any(each.code == "gateway_stalled" for each in view.conditions):
        return [Styled("stalled", "red"), Styled(f" (pid {view.gateway_pid})", "dim")]
    return [Styled("running", "green"), Styled(f" (pid {view.gateway_pid})", "dim")]


def _jobs(view: Overview) -> list[Styled]:
    counts = _counts(
        _NO_JOBS,
        (view.jobs, "stored", ""),
        (view.failing_total, "failing", "red"),
        (view.paused_total, "paused", "yellow"),
        (len(view.running), "running", "cyan"),
        (view.queued, "queued", "cyan"),
    )
    return counts if view.cron_enabled else [Styled("off (cron.enabled is false); ", "yellow"), *counts]


def _heartbeat(heartbeat: HeartbeatStatus, with_agent: bool, now: int) -> list[Styled]:
    text = f"every {format_duration(heartbeat.every_ms)}" if heartbeat.enabled else "off"
    if heartbeat.paused_until:
        text += f", paused, resumes {_resumes(heartbeat.paused_until, now).text}"
    elif heartbeat.owed_since is not None:
        text += ", waiting for the agent"
    elif heartbeat.next_at is not None:
        text += f", next {relative(heartbeat.next_at, now)}" if heartbeat.next_at > now else ", due"
    if heartbeat.events:
        text += f", {plural(heartbeat.events, 'event')} queued"
    line = [Styled(f"{heartbeat.agent_id}: {text}" if with_agent else text)]
    if last := heartbeat.last:
        reason = f" ({last.reason})" if last.status == "skipped" else ""
        line += [Styled(f"; {relative(last.ts, now)}: "), status_cell(last.status), Styled(reason, "dim")]
    return line


def _health(view: Overview) -> list[Styled]:
    errors = sum(each.severity == "error" for each in view.conditions)
    if not view.conditions:
        return [Styled("ok", "green")]
    summary = Styled(plural(len(view.conditions), "condition"), "red" if errors else "yellow")
    return [summary, Styled(": openclaw health")]


def _counts(otherwise: str, *counts: tuple[int, str, str]) -> list[Styled]:
    """Join the counts that are not zero, as in "2 unread, 1 to approve". If all are, say `otherwise`."""
    parts = [[Styled(", "), Styled(f"{count:,} {what}", style)] for count, what, style in counts if count]
    return [piece for part in parts for piece in part][1:] or [Styled(otherwise)]


def _failure(row: Stored) -> Sequence[Text]:
    return (
        title(row.job),
        Styled(cause_first(_last_error(row) or ""), "red"),
        f"{row.state.consecutive_errors:,}",
    )


def _last_error(row: Stored) -> str | None:
    return row.state.claim_error or row.state.last_error


class _Upcoming(Record, frozen=True):
    id: str
    name: str
    next_run_at_ms: int | None


class _Failing(Record, frozen=True):
    id: str
    name: str
    consecutive_errors: int
    last_error: str | None


def _json(view: Overview) -> dict[str, Any]:
    return {
        "gateway": present(running=view.gateway_pid is not None, pid=view.gateway_pid),
        "jobs": {"enabled": view.cron_enabled, "total": view.jobs, "failing": view.failing_total},
        "next": [_Upcoming(row.job.id, row.job.name, row.next_run) for row in view.upcoming],
        "paused": [present(id=row.job.id, name=row.job.name, untilMs=_end_of_pause(row)) for row in view.paused],
        "failing": [
            _Failing(row.job.id, row.job.name, row.state.consecutive_errors, _last_error(row)) for row in view.failing
        ],
        "running": [{"taskId": task.id, "label": task.label, "startedAt": task.started_at} for task in view.running],
        "queued": view.queued,
        "deliveries": {"pending": view.pending, "undelivered": view.undelivered},
        "inbox": {"unread": view.unread, "approvals": view.approvals},
        "heartbeats": [
            present(agentId=each.agent_id, enabled=each.enabled, nextAtMs=each.next_at, last=each.last)
            for each in view.heartbeats
        ],
        "today": {"totalTokens": view.tokens_today, "costUsd": view.cost_today},
        "findings": [_brief(each) for each in findings_among(view.conditions)],
        "conditions": [_brief(each) for each in view.conditions],
    }


def _brief(condition: Condition) -> dict[str, str]:
    """A condition without its detail, which changes as time passes and would make a piped watch print again."""
    return {"severity": condition.severity, "code": condition.code, "remedy": condition.fix}
