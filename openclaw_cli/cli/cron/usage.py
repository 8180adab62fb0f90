"""`cron usage`."""

from datetime import timedelta
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, warn
from openclaw_cli.cli.support.tables import Column, table
from openclaw_cli.core.text import dollars, plural
from openclaw_cli.core.times import to_local
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import usage as spending
from openclaw_cli.ledger.tables.usage import Spend

app = make_app("Tokens and cost, by job.", client_flags=True)

_COLUMNS = (
    Column("Spent by", flexible=True),
    *(Column(name, right=True) for name in ("Runs", "In", "Cached", "Out", "Cost")),
)


@app.command(epilog=example("openclaw cron usage --days 30"))
def usage(
    days: Annotated[int, typer.Option(metavar="N", min=1, max=3650, help="Calendar days, today included.")] = 7,
    json: JsonFlag = False,
) -> None:
    """Tokens and cost by job and heartbeat, dearest first."""
    since = (to_local(now_ms()).date() - timedelta(days=days - 1)).isoformat()
    spent = context.read(spending.since, since)
    total = _total(spent)
    if json:
        print_json({"days": days, "since": since, "sources": list(map(_json, spent)), "total": _json(total)})
        return
    empty = f"No model was called in the last {plural(days, 'day')}. To look further back, raise --days."
    table(_COLUMNS, map(_row, [*spent, total] if len(spent) > 1 else spent), empty=empty)
    if any(each.total_tokens and not each.cost_usd for each in spent):
        warn("A model with no price costs $0 here. Give it a cost under models.providers.NAME.models in the config.")


def _total(spent: list[Spend]) -> Spend:
    return Spend(
        "total",
        "Total",
        sum(each.runs for each in spent),
        sum(each.input_tokens for each in spent),
        sum(each.output_tokens for each in spent),
        round(sum(each.cost_usd for each in spent), 8),
        sum(each.cache_read_tokens for each in spent),
        sum(each.cache_write_tokens for each in spent),
    )


def _json(spend: Spend) -> dict[str, object]:
    return spend.as_json() | {"totalTokens": spend.total_tokens}


def _row(spend: Spend) -> tuple[str, ...]:
    counts = (spend.runs, spend.input_tokens, spend.cache_read_tokens, spend.output_tokens)
    return spend.name, *(f"{count:,}" for count in counts), dollars(spend.cost_usd)
