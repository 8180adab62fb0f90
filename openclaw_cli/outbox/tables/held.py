"""Notices that wait for quiet hours to end or for room in their chat, and how many each chat has had lately."""

from typing import TypedDict

import msgspec

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows


class Held(msgspec.Struct, frozen=True):
    target: str
    notice: str
    mark: str | None  # by which its incident can withdraw it
    held_at: int
    until: int
    for_quiet: bool


class Rate(msgspec.Struct, frozen=True):
    target: str
    since: int
    sent: int = 0
    titles: str = ""  # of those that were sent, a line each


class RateChanges(TypedDict, total=False):
    sent: int
    titles: str


_held = Rows("held_notices", Held, key="target")
add = _held.insert
_rates = Rows("alert_rates", Rate, key="target")
rate, add_rate, delete_rate = _rates.get, _rates.insert, _rates.delete
update_rate = _rates.updater(RateChanges)

# A wait is also over if the clock has gone back behind its start or, with ?2, if only quiet hours are kept.
_DUE = "(until <= ?1 OR held_at > ?1 OR (?2 AND NOT for_quiet))"


def targets_due(tx: Tx, now: int, *, last: bool) -> list[str]:
    return [target for (target,) in tx.execute(f"SELECT DISTINCT target FROM held_notices WHERE {_DUE}", (now, last))]


def take_due(tx: Tx, target: str, now: int, *, last: bool) -> list[Held]:
    taken = _held.all(tx, f"WHERE {_DUE} AND target = ?3 ORDER BY rowid", now, last, target)
    tx.execute(f"DELETE FROM held_notices WHERE {_DUE} AND target = ?3", (now, last, target))
    return taken


def has(tx: Tx, mark: str | None) -> bool:
    return bool(_held.first(tx, "WHERE mark = ?", mark))


def withdraw(tx: Tx, mark: str) -> bool:
    return bool(tx.execute("DELETE FROM held_notices WHERE mark = ?", (mark,)).rowcount)
