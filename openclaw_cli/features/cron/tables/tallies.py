"""How often each job ran, and what it cost: by the quarter of an hour, and over its whole life.

A job's history is capped, so a frequent job's covers a day or two. These counts are kept beside it. Midnight falls on
a quarter of an hour in every zone, so they add up to anyone's days.
"""

from collections.abc import Iterator, Sequence

import msgspec

from openclaw_cli.core.durations import DAY, MINUTE
from openclaw_cli.core.tasks import QUIET_SKIPS
from openclaw_cli.features.cron.slots import Stretch
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import CHUNK

KEEP_DAYS = 90
_QUARTER = 15 * MINUTE
CHOSEN_SKIPS = (*QUIET_SKIPS, "pacing", "day-off", "paused", "own-change")  # these are no trouble


class Tally(msgspec.Struct, frozen=True, gc=False):
    ok: int = 0
    warned: int = 0  # of those that were ok
    ok_ms: int = 0
    failures: int = 0
    skipped: int = 0
    quiet: int = 0  # of those skipped, the ones that the job itself chose to skip
    tokens: int = 0
    cost_usd: float = 0

    @property
    def runs(self) -> int:
        return self.ok + self.failures


class Totals(msgspec.Struct, frozen=True, gc=False):
    ok: int = 0
    failures: int = 0
    skipped: int = 0
    tokens: int = 0
    cost_usd: float = 0
    last_ok_at: int = 0


_FIELDS = Tally.__struct_fields__
_ADD = (
    f"INSERT INTO tallies (at, job_id, span, {', '.join(_FIELDS)}) VALUES (?, ?, ?{', ?' * len(_FIELDS)}) "
    "ON CONFLICT (at, job_id, span) "
    f"DO UPDATE SET {', '.join(f'{name} = {name} + excluded.{name}' for name in _FIELDS)}"
)
_ADD_TO_TOTALS = """INSERT INTO job_totals (job_id, ok, failures, skipped, tokens, cost_usd, last_ok_at)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (job_id) DO UPDATE SET ok = ok + ?2, failures = failures + ?3,
    skipped = skipped + ?4, tokens = tokens + ?5, cost_usd = cost_usd + ?6, last_ok_at = iif(?2, ?7, last_ok_at)"""

_TOTALS = f"SELECT {', '.join(Totals.__struct_fields__)} FROM job_totals WHERE job_id = ?"


def summed(tallies: Sequence[Tally]) -> Tally:
    return Tally(*map(sum, zip(*map(msgspec.structs.astuple, tallies), strict=True)))


def count(tx: Tx, entry: Entry) -> None:
    """Add a history entry to the tallies. A run counts at the time of its start."""
    if entry.status == "skipped":
        slots = entry.slots or 1
        tally = Tally(skipped=slots, quiet=slots if entry.reason in CHOSEN_SKIPS else 0)
    elif entry.status == "ok":
        tally = Tally(ok=1, warned=bool(entry.warnings), ok_ms=entry.duration_ms)
    else:
        tally = Tally(failures=1)
    _add(tx, entry.job_id, tally, entry.run_at_ms, entry.last_slot_at_ms or 0, entry.ts if tally.ok else 0)


def charge(tx: Tx, job_id: str, tokens: int, cost_usd: float, now: int) -> None:
    _add(tx, job_id, Tally(tokens=tokens, cost_usd=cost_usd), now, now, 0)


def _add(tx: Tx, job_id: str, tally: Tally, first: int, last: int, ok_at: int) -> None:
    quarter = first - first % _QUARTER
    at, span = (last, last - first) if last >= quarter + _QUARTER else (quarter, 0)
    tx.execute(_ADD, (at, job_id, span, *msgspec.structs.astuple(tally)))
    tx.execute(_ADD_TO_TOTALS, (job_id, tally.ok, tally.failures, tally.skipped, tally.tokens, tally.cost_usd, ok_at))


def by_day(tx: Tx, midnights: Sequence[int]) -> Iterator[tuple[str, int, Tally]]:
    """Yield a job's id, a day's index in `midnights`, and its tally, by id. The longer stretches are not in it."""
    sums = ", ".join(f"sum({name})" for name in _FIELDS)
    days = ", ".join(f"({day}, ?{day + 1}, ?{day + 2})" for day in range(len(midnights) - 1))
    query = f"""WITH days (day, begins, ends) AS (VALUES {days})
        SELECT job_id, day, {sums}
        FROM days CROSS JOIN tallies ON at >= begins AND at < ends AND span = 0
        GROUP BY job_id, day ORDER BY job_id, day"""
    for job_id, day, *counts in tx.execute(query, midnights):
        yield job_id, day, Tally(*counts)


def stretches_since(tx: Tx, start: int) -> Iterator[tuple[str, Stretch, int]]:
    """Yield each skipped stretch that outlasts its quarter of an hour, with its job's id and its quiet slots."""
    query = "SELECT job_id, skipped, at - span, at, quiet FROM tallies WHERE at >= ? AND span > 0"
    for job_id, slots, first, last, quiet in tx.execute(query, (start,)):
        yield job_id, Stretch(slots, first, last), quiet


def counted_from(tx: Tx, after: int) -> dict[str, int]:
    """When counting began, by job id, for the jobs whose earlier runs were dropped before they were counted."""
    return dict(tx.execute("SELECT job_id, counted_from FROM job_totals WHERE counted_from > ?", (after,)))


def totals(tx: Tx, job_id: str) -> Totals:
    row = tx.execute(_TOTALS, (job_id,)).fetchone()
    return Totals(*row or ())


def prune(tx: Tx, now: int) -> int:
    chosen = f"SELECT at, job_id, span FROM tallies WHERE at < ? LIMIT {CHUNK}"
    before = now - (KEEP_DAYS + 1) * DAY  # a day's margin for changes of the clocks
    return tx.execute(f"DELETE FROM tallies WHERE (at, job_id, span) IN ({chosen})", (before,)).rowcount
