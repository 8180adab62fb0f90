"""Put the page together."""

from importlib.resources import files

from openclaw_cli.core.conditions import Condition
from openclaw_cli.core.text import dollars, plural
from openclaw_cli.features.cron.tables import history
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.features.health.page import timeline
from openclaw_cli.features.health.page.charts import charts
from openclaw_cli.features.health.page.markup import Html, tag
from openclaw_cli.features.health.report import Report
from openclaw_cli.store.database import Tx

_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_MOST_RUNS = 6_000  # shared among the jobs, so that the page can be mailed
_MOST_CONDITIONS = 20


def page(tx: Tx, made: Report) -> str:
    title = f"Jobs from {made.dates[0]} to {made.dates[-1]}"
    style = Html(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    drawn = charts(made)
    body = [
        tag("h1", title),
        tag("p", _summary(made)),
        *_attention(made.conditions),
        *_timeline(tx, made),
        *([tag("h2", "Duration and cost"), tag("div", *drawn, class_="charts")] if drawn else []),
    ]
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', *body), lang='en')}\n"


def _summary(made: Report) -> str:
    total, cost = made.total, f", {dollars(made.cost_usd)} in all" if made.cost_usd else ""
    runs = f"{plural(made.job_count, 'job')}, {plural(total.runs, 'run')}"
    return f"{runs}, {total.failures:,} failed, {total.skipped:,} skipped{cost}. Times are in {made.zone}."


def _attention(found: list[Condition]) -> list[Html]:
    if not found:
        return [tag("p", "Nothing needs attention.", class_="condition")]
    shown = [
        tag("div", tag("h3", str(each.title)), tag("p", str(each.detail)), tag("code", each.fix),
            class_=f"condition {each.severity}")
        for each in found[:_MOST_CONDITIONS]
    ]  # fmt: skip
    if more := len(found) - len(shown):
        shown.append(tag("p", f"{more:,} more: ", tag("code", "openclaw health")))
    return [tag("h2", "Needs attention"), *shown]


def _timeline(tx: Tx, made: Report) -> list[Html]:
    if not made.jobs:
        return [tag("p", "No jobs yet.")]
    share = max(_MOST_RUNS // len(made.jobs), 1)
    lanes, notes, unmarked = [], list(made.notes), 0
    for number, row in enumerate(made.jobs):
        runs = history.since(tx, row.id, made.midnights[0])
        marked = _most_telling(runs, share)
        unmarked += row.total.runs > sum(run.status != "skipped" for run in marked) or len(runs) > share
        lanes.append(timeline.lane(made, number, row, marked))
    if unmarked:
        notes.append(f"Not every run of {plural(unmarked, 'job')} has a mark. The shading of a day counts them all.")
    if more := made.job_count - len(made.jobs):
        notes.append(f"The timeline and the charts leave out {plural(more, 'more job')}: raise --limit.")
    grid = tag("div", timeline.axis(made), *lanes)
    return [tag("h2", "Timeline"), timeline.legend(), grid, *(tag("p", tag("small", note)) for note in notes)]


def _most_telling(runs: list[Entry], most: int) -> list[Entry]:
    """At most that many runs, oldest first. Failures and warnings are chosen first, then the newest."""
    ranked = sorted(runs, key=lambda run: (timeline.outcome_of(run) in ("ok", "skipped"), -run.ts))
    return sorted(ranked[:most], key=lambda run: run.ts)
