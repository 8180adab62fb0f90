"""`report`: the last days at a glance."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from openclaw_cli.cli import health
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import PAGE, LimitOption, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, answer, say
from openclaw_cli.cli.support.tables import Column, table
from openclaw_cli.config.paths import expanded
from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import dollars, one_line, plural
from openclaw_cli.features.cron.tables.tallies import Tally, summed
from openclaw_cli.features.health import report as reports
from openclaw_cli.features.health.report import JobReport, Report
from openclaw_cli.host.clock import now_ms

app = make_app("What each job did over the last days.")

_CONDITIONS_SHOWN = 3
_NAME_ROOM = 16
# A smaller change of duration is noise.
_STEADY_SHARE, _STEADY_MS = 0.1, 100
# Each mark's style and meaning. They differ in shape, so they can be read without colour.
_MARKS = {
    "✓": ("green", "ok"),
    "!": ("yellow", "warnings or missed slots"),
    "x": ("red", "some failed"),
    "✗": ("bold red", "all failed"),
    "-": ("yellow", "all missed"),
    "=": ("dim", "chose not to run"),
    "·": ("dim", "no run"),
    "?": ("dim", "not kept"),
}


@app.command(epilog=example("openclaw report", "openclaw report --days 30 --json", "openclaw report --html week.html"))
def report(
    days: Annotated[int, typer.Option(metavar="N", min=1, max=36_500, help="Calendar days, today included.")] = 7,
    limit: LimitOption = None,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a web page, with a timeline and each run's result.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Each job's days, success rate, duration and cost, the worst first.

    What needs attention now is on top. It changes nothing, needs no gateway and exits 0.
    """
    context.settle_jobs()
    if html is not None:
        _write_page(expanded(html), days, limit or PAGE, json)
        return
    made = context.read(reports.report, context.settings(), days, now_ms(), limit or (None if json else PAGE))
    if json:
        print_spooled(spooled(reports.report_json(made)))
        return
    health.show(made.conditions, made.conditions[:_CONDITIONS_SHOWN], "Nothing needs attention.")
    if len(made.conditions) > _CONDITIONS_SHOWN:
        say("For all of them: openclaw health")
    say()
    if not made.jobs:
        say('No jobs yet. Add one: openclaw cron add "0 9 * * *" "Plan my day."')
        _say_other_costs(made)
        return
    _say_summary(made)
    _say_jobs(made)
    _say_other_costs(made)
    for note in made.notes:
        say(note)
    if made.job_count > len(made.jobs):
        say(f"{plural(made.job_count - len(made.jobs), 'more job')}: raise --limit, or use --json for all.")
    _say_advice(made)
    if made.total.failures:
        say(f"For the failures: openclaw cron runs --status error --since {made.dates[0]}")


def _write_page(file: Path, days: int, limit: int, json: bool) -> None:
    from openclaw_cli.config.files import write_private
    from openclaw_cli.features.health.page.document import page

    with context.store().read() as tx:
        text = page(tx, reports.report(tx, context.settings(), days, now_ms(), limit))
    try:
        if file.exists() and not _may_replace(file):
            raise UserError(f"{file} exists, and is not a web page.", "Name another file, as in: --html week.html")
        write_private(file, text)
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.", "Name another file.") from None
    answer(json, {"ok": True, "path": str(file.absolute())}, f"Wrote {file}")


def _may_replace(file: Path) -> bool:
    return file.is_file() and (file.suffix.lower() in (".html", ".htm") or not file.stat().st_size)


def _say_advice(made: Report) -> None:
    """Print how the costliest jobs could cost less."""
    advised = sorted((row for row in made.jobs if row.advice), key=lambda row: (-row.total.cost_usd, -row.total.tokens))
    for row in advised[:_CONDITIONS_SHOWN]:
        assert row.advice
        say(f"\n{one_line(row.name, 60)}: {row.advice.text()}")
    if len(advised) > _CONDITIONS_SHOWN:
        say(f"That holds for {plural(len(advised) - _CONDITIONS_SHOWN, 'more job')}: see --json, or cron why.")


def _say_summary(made: Report) -> None:
    total, first, last = made.total, made.dates[0], made.dates[-1]
    period = f"{first:%a %Y-%m-%d} to {last:%a %Y-%m-%d}" if first != last else f"{last:%a %Y-%m-%d}"
    say(Styled(f"{period} ({made.zone})", "bold"))
    cost = f", {dollars(total.cost_usd)}" if total.cost_usd else ""
    runs = f"{plural(made.job_count, 'job')}, {plural(total.runs, 'run')}"
    say(f"{runs}, {total.failures:,} failed, {total.skipped:,} skipped{cost}\n")


def _say_other_costs(made: Report) -> None:
    """Print what the turns outside jobs have cost, and the whole, if there were any."""
    others = {"Patrols": made.patrols, "Chats and other turns": made.chats}
    costs = [
        f"{name}: {dollars(used.cost_usd) if used.cost_usd else 'no price'}."
        for name, used in others.items()
        if used.tokens or used.cost_usd
    ]
    if costs:
        whole = f" In all: {dollars(made.cost_usd)}." if made.cost_usd else ""
        say(f"\n{' '.join(costs)}{whole}")


def _say_jobs(made: Report) -> None:
    """Print a row for each job, with a strip of marks for its days, and the legend."""
    figures = [_figures(row) for row in made.jobs]
    titles = [title for title in figures[0] if any(each[title] for each in figures)]
    room = _room_for_marks(titles, figures)
    days = len(made.dates)
    days_per_mark = math.ceil(days / room)
    gap = " " if days * 2 - 1 <= room else ""
    strips = [_strip(row, days, days_per_mark) for row in made.jobs]
    heading = gap.join("MTWTFSS"[each.weekday()] for each in made.dates) if days_per_mark == 1 else "Days"
    rows: list[list[Text]] = [
        [_name(row), _coloured(strip, gap), *(cells[title] for title in titles)]
        for row, strip, cells in zip(made.jobs, strips, figures, strict=True)
    ]
    table([Column("Job", flexible=True), Column(heading), *(Column(title, right=True) for title in titles)], rows)
    _say_legend(_legend(made.jobs, strips, days_per_mark))


def _room_for_marks(titles: list[str], figures: list[dict[str, str]]) -> int:
    """The columns of the terminal that the names and the figures leave free, and at least a week's worth."""
    taken = sum(2 + max(len(title), *(len(each[title]) for each in figures)) for title in titles)
    return max(shutil.get_terminal_size().columns - taken - _NAME_ROOM - 2, 7)


def _strip(row: JobReport, days: int, days_per_mark: int) -> list[str]:
    """A job's marks, oldest first. The last ends with today, so only the first may stand for fewer days."""
    ends = reversed(range(days, 0, -days_per_mark))
    return [_mark(row, range(max(end - days_per_mark, 0), end)) for end in ends]


def _name(row: JobReport) -> str:
    return ("" if row.state == "enabled" else "*") + one_line(row.name, 60)


def _coloured(strip: list[str], gap: str) -> list[Styled]:
    return [Styled(gap + mark if at else mark, _MARKS[mark][0]) for at, mark in enumerate(strip)]


def _legend(jobs: Sequence[JobReport], strips: list[list[str]], days_per_mark: int) -> list[str]:
    """Explain the marks that the table uses."""
    used = {mark for strip in strips for mark in strip}
    legend = [f"{mark} {meaning}" for mark, (_, meaning) in _MARKS.items() if mark in used]
    if any(row.state != "enabled" for row in jobs):
        legend.append("* disabled or removed")
    if days_per_mark > 1:
        legend.append(f"(a mark is {days_per_mark} days)")
    return legend


def _say_legend(entries: list[str]) -> None:
    lines = [""]
    for entry in entries:
        if len(lines[-1]) + len(entry) > shutil.get_terminal_size().columns:
            lines.append("")
        lines[-1] += f"{entry}   "
    say(Styled("\n" + "\n".join(map(str.rstrip, lines)), "dim"))


def _mark(row: JobReport, days: range) -> str:
    tally = summed([row.days.get(day, Tally()) for day in days])
    partly_unknown = days[0] < row.unknown_days
    missed = tally.skipped > tally.quiet
    if tally.failures:
        return "x" if tally.ok or partly_unknown else "✗"
    if partly_unknown:
        return "?"
    if tally.ok:
        return "!" if tally.warned or missed else "✓"
    if missed:
        return "-"
    return "=" if tally.skipped else "·"


def _figures(row: JobReport) -> dict[str, str]:
    """A job's figures, by column heading. A column that is empty for every job is not shown."""
    total, median, trend = row.total, row.durations.p50_ms, row.trend
    return {
        "Runs": f"{total.runs:,}",
        "OK": f"{total.ok * 100 // total.runs}%" if total.runs else "",  # rounded down, so 100% means no failure
        "Skipped": f"{total.skipped:,}" if total.skipped else "",
        "Median": "" if median is None else rough_duration(median),
        "Trend": _trend(*trend) if trend else "",
        "Cost": dollars(total.cost_usd) if total.cost_usd else "no price" if total.tokens else "",
    }


def _trend(before_ms: float, after_ms: float) -> str:
    if abs(after_ms - before_ms) < max(before_ms * _STEADY_SHARE, _STEADY_MS):
        return "steady"
    ratio = after_ms / max(before_ms, 1)
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio - 1:+.0%}"
