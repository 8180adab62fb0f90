"""What people have been told: the alerts that are open, and how many each target has had lately."""

from typing import TypedDict

import msgspec

from openclaw_cli.core.conditions import Code
from openclaw_cli.store.rows import Rows


class OpenAlert(msgspec.Struct, frozen=True):
    key: str
    code: Code
    title: str
    job_id: str | None
    seen_at: int
    told_at: int | None = None
    target: str | None = None  # where it went, which is where its end is told


class Rate(msgspec.Struct, frozen=True):
    target: str
    since: int
    sent: int = 0
    held: int = 0
    titles: str = ""  # of the first few that are held, a line each


class RateChanges(TypedDict, total=False):
    sent: int
    held: int
    titles: str


_open = Rows("alerts", OpenAlert, key="key")
get, listed, insert, delete = _open.get, _open.all, _open.insert, _open.delete
_rates = Rows("alert_rates", Rate, key="target")
rate, rates, add_rate, delete_rate = _rates.get, _rates.all, _rates.insert, _rates.delete
update_rate = _rates.updater(RateChanges)
