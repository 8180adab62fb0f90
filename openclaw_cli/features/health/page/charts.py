"""The page's bar charts of duration and cost."""

from collections.abc import Sequence
from typing import NamedTuple

from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.text import dollars
from openclaw_cli.features.cron.tables.tallies import Tally, summed
from openclaw_cli.features.health.page.markup import Html, percent, tag
from openclaw_cli.features.health.report import Report

_MOST_BARS = 10


class Bar(NamedTuple):
    label: str
    value: float
    figure: str


def charts(made: Report) -> list[Html]:
    """The charts that have anything to show."""
    days = {
        f"{date:%a %m-%d}": summed([Tally(), *(row.days[day] for row in made.jobs if day in row.days)])
        for day, date in enumerate(made.dates)
    }
    medians = [(row.name, row.durations.p50_ms) for row in made.jobs]
    costs = [(row.name, row.total.cost_usd) for row in made.jobs]
    costs += [("Patrols", made.patrols.cost_usd), ("Chats and other turns", made.chats.cost_usd)]
    bars = {
        "Longest median duration": _largest([Bar(name, ms, rough_duration(ms)) for name, ms in medians if ms]),
        "Time in successful runs, by day": [
            Bar(day, each.ok_ms, rough_duration(each.ok_ms) if each.ok else "") for day, each in days.items()
        ],
        "Highest cost": _largest([Bar(name, cost, dollars(cost)) for name, cost in costs if cost]),
        "Cost of jobs, by day": [Bar(day, each.cost_usd, dollars(each.cost_usd)) for day, each in days.items()],
    }
    return [_chart(title, each) for title, each in bars.items() if any(bar.value for bar in each)]


def _largest(bars: list[Bar]) -> list[Bar]:
    return sorted(bars, key=lambda bar: -bar.value)[:_MOST_BARS]


def _chart(title: str, bars: Sequence[Bar]) -> Html:
    most = max(bar.value for bar in bars)
    rows = (
        tag(
            "tr",
            tag("th", bar.label, title=bar.label),
            tag("td", tag("div", class_="bar", style=f"width:{percent(bar.value / most)}")),
            tag("td", bar.figure),
        )
        for bar in bars
    )
    return tag("table", tag("caption", title), *rows, class_="chart")
