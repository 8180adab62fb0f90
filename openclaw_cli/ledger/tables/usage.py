"""Tokens and cost, summed by day and by what spent them, and the number of calls of each recent run."""

from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Usage
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import delete_chunk, scalar


class Spend(Record, frozen=True):
    source: str
    name: str
    runs: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    cache_read_tokens: int
    cache_write_tokens: int

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def add(tx: Tx, day: str, source: str, name: str, usage: Usage, cost_usd: float, runs: int = 1) -> None:
    tokens = (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    tx.execute(
        "INSERT INTO usage (day, source, name, runs, cost_usd, input_tokens, output_tokens, cache_read_tokens, "
        "cache_write_tokens) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) "
        "ON CONFLICT (day, source) DO UPDATE SET name = ?3, "
        "runs = runs + ?4, cost_usd = cost_usd + ?5, input_tokens = input_tokens + ?6, "
        "output_tokens = output_tokens + ?7, cache_read_tokens = cache_read_tokens + ?8, "
        "cache_write_tokens = cache_write_tokens + ?9",
        (day, source, name, runs, cost_usd, *tokens),
    )


def of_day(tx: Tx, day: str, source: str) -> tuple[int, float]:
    sql = "SELECT input_tokens + output_tokens, cost_usd FROM usage WHERE day = ? AND source = ?"
    return tx.execute(sql, (day, source)).fetchone() or (0, 0.0)


def cost_between(tx: Tx, first_day: str, last_day: str) -> float:
    return float(scalar(tx, "SELECT total(cost_usd) FROM usage WHERE day BETWEEN ? AND ?", first_day, last_day))


def since(tx: Tx, day: str) -> list[Spend]:
    rows = tx.execute(
        "SELECT source, max(name), sum(runs), sum(input_tokens), sum(output_tokens), round(sum(cost_usd), 8), "
        "sum(cache_read_tokens), sum(cache_write_tokens) "
        "FROM usage WHERE day >= ? GROUP BY source ORDER BY 6 DESC, 4 DESC",
        (day,),
    )
    return [Spend(*row) for row in rows]


def prune(tx: Tx, before_day: str) -> int:
    return delete_chunk(tx, "usage", "day < ?", before_day)


def add_calls(tx: Tx, run: str, calls: int, now: int) -> None:
    tx.execute(
        "INSERT INTO run_calls (run, calls, last_at) VALUES (?1, ?2, ?3) "
        "ON CONFLICT (run) DO UPDATE SET calls = calls + ?2, last_at = ?3",
        (run, calls, now),
    )


def calls_of(tx: Tx, run: str) -> int:
    return scalar(tx, "SELECT calls FROM run_calls WHERE run = ?", run) or 0


def prune_calls(tx: Tx, before: int) -> int:
    return delete_chunk(tx, "run_calls", "last_at < ?", before)


def has_cost(tx: Tx) -> bool:
    return tx.execute("SELECT 1 FROM usage WHERE cost_usd > 0 LIMIT 1").fetchone() is not None
