"""The page's timeline: a lane for each job, a mark for each run, and the panel that a mark opens."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import cut_middle, dollars, plural, short_id
from openclaw_cli.core.times import to_local
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.features.health.page.markup import Html, percent, tag
from openclaw_cli.features.health.report import JobReport, Report

_TEXT_CHARS = 2_000  # of a result or an error
_MOST_DATES = 7
# Each outcome's class and meaning. Its mark has a height of its own, so it can be read without colour.
_OUTCOMES = {"ok": "succeeded", "skipped": "skipped", "warned": "warning or undelivered", "failed": "failed"}


def legend() -> Html:
    entries = (tag("span", tag("i", class_=outcome), meaning) for outcome, meaning in _OUTCOMES.items())
    return tag("p", *entries, tag("span", "Click a mark for its result."), class_="legend")


def axis(made: Report) -> Html:
    step = math.ceil(len(made.dates) / _MOST_DATES)
    labels = (
        tag("span", f"{date:%a %d}" if step == 1 else f"{date:%m-%d}", style=f"left:{percent(_place(made, start))}")
        for date, start in zip(made.dates[::step], made.midnights[::step], strict=False)
    )
    return tag("div", tag("div"), tag("div", *labels), class_="lane axis")


def lane(made: Report, number: int, row: JobReport, runs: Sequence[Entry]) -> Html:
    """A job's lane, with its runs oldest first. `number` is its place on the page."""
    anchors = [f"run-{number}-{index}" for index in range(len(runs))]
    marks = [_mark(made, run, anchor) for run, anchor in zip(runs, anchors, strict=True)]
    panels = (_panel(made, row, run, anchors, index) for index, run in enumerate(runs))
    name = tag("a", row.name, href=f"#{anchors[-1]}") if runs else row.name
    heading = tag("div", tag("h3", name), tag("small", _figures(row)))
    return tag("div", heading, tag("div", *_days(made, row), *marks, class_="track"), *panels, class_="lane")


def _place(made: Report, instant: int) -> float:
    return (instant - made.midnights[0]) / (made.midnights[-1] - made.midnights[0])


def _span(made: Report, start: int, end: int) -> str:
    left, right = max(_place(made, start), 0), min(_place(made, end), 1)
    return f"left:{percent(left)};width:{percent(right - left)}"


def _figures(row: JobReport) -> str:
    total = row.total
    parts = (
        "" if row.state == "enabled" else row.state,
        plural(total.runs, "run"),
        f"{total.failures:,} failed" if total.failures else "",
        f"{total.skipped:,} skipped" if total.skipped else "",
        dollars(total.cost_usd) if total.cost_usd else "",
    )
    return ", ".join(filter(None, parts))


def _days(made: Report, row: JobReport) -> Iterator[Html]:
    """Shade each day by its counts, which also cover the runs that have no mark."""
    for day, (start, end) in enumerate(pairwise(made.midnights)):
        if tally := row.days.get(day):
            counts = f"{made.dates[day]}: {tally.ok:,} succeeded, {tally.failures:,} failed, {tally.skipped:,} skipped"
            shade = "day bad" if tally.failures else "day good" if tally.ok else "day"
            yield tag("span", class_=shade, style=_span(made, start, end), title=counts)
        else:
            yield tag("span", class_="day", style=_span(made, start, end))


def outcome_of(run: Entry) -> str:
    if run.status == "ok":
        return "warned" if run.warnings or run.delivery_error else "ok"
    return "skipped" if run.status == "skipped" else "failed"


def _start(run: Entry) -> int:
    return (run.scheduled_at_ms or run.run_at_ms) if run.status == "skipped" else run.run_at_ms


def _headline(made: Report, run: Entry) -> str:
    when = f"{to_local(_start(run), made.tz):%a %Y-%m-%d %H:%M:%S}"
    if run.status == "skipped":
        return f"{when}: {plural(run.slots or 1, 'slot')} skipped" + (f" ({run.reason})" if run.reason else "")
    return f"{when}: {'succeeded in' if run.status == 'ok' else 'failed after'} {rough_duration(run.duration_ms)}"


def _mark(made: Report, run: Entry, anchor: str) -> Html:
    span = _span(made, _start(run), run.last_slot_at_ms or _start(run) + run.duration_ms)
    return tag("a", class_=outcome_of(run), href=f"#{anchor}", style=span, title=_headline(made, run))


def _panel(made: Report, row: JobReport, run: Entry, anchors: list[str], index: int) -> Html:
    neighbours = {"Earlier": index - 1, "Later": index + 1}
    links = [tag("a", word, href=f"#{anchors[at]}") for word, at in neighbours.items() if 0 <= at < len(anchors)]
    facts = (_headline(made, run), run.model, dollars(run.cost_usd) if run.cost_usd else None)
    texts = {
        "Error": run.error,
        "Warnings": "\n".join(each.message for each in run.warnings),
        "Not delivered": run.delivery_error,
        "Result": run.summary,
    }
    content = [tag("h3", row.name), tag("p", ", ".join(filter(None, facts)))]
    for title, text in texts.items():
        if text:  # masked first, since half a secret would not be known
            content += [tag("h4", title), tag("pre", cut_middle(mask(text), _TEXT_CHARS))]
    if run.task_id:
        content.append(tag("p", "More: ", tag("code", f"openclaw tasks show {short_id(run.task_id)}")))
    return tag("article", tag("nav", *links, tag("a", "Close", href="#closed")), *content, id=anchors[index])
