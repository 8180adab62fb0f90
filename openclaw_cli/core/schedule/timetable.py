"""Wall-clock times turned into instants, a day at a time. Cron expressions and RRULEs share this.

Everything here is in whole seconds. A wall time counts from 1970-01-01 00:00 on the zone's own clock,
and a day is a wall time divided by 86,400.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date, tzinfo
from functools import lru_cache
from typing import Protocol

from openclaw_cli.core.times import YEARS
from openclaw_cli.core.zones import DAY_SECONDS, clock_change

HORIZON_YEARS = 100  # a timetable with nothing in so many years has ended

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


def day_number(day: date) -> int:
    return day.toordinal() - _EPOCH_ORDINAL


def day_date(number: int) -> date:
    return date.fromordinal(number + _EPOCH_ORDINAL)


END_OF_TIME = day_number(date(YEARS.stop, 1, 1)) * DAY_SECONDS


class Timetable(Protocol):
    makes_up_gap: bool  # times that the clocks skip run once, when the gap ends
    repeats_in_fold: bool  # times that the clocks repeat run both times

    def days(self, year: int) -> Sequence[int]:
        """The days of that year that have a slot, ascending."""

    def times(self, day: int) -> Sequence[int]:
        """The seconds after midnight of one of those days, ascending."""


# The instants `base + times[index]` for each index in the range: slots that can be counted without being listed.
Stretch = tuple[int, Sequence[int], range]


@lru_cache(maxsize=256)
def times_of_day(hours: tuple[int, ...], minutes: tuple[int, ...], seconds: tuple[int, ...]) -> Sequence[int]:
    return array(
        "i", (hour * 3600 + minute * 60 + second for hour in hours for minute in minutes for second in seconds)
    )


def stretches(table: Timetable, tz: tzinfo, first: int, last: int = END_OF_TIME) -> Iterator[Stretch]:
    """Every slot from `first` to `last`, ascending. No stretch is empty."""
    at, last = max(first, 0), min(last, END_OF_TIME)
    while at <= last:
        change, before, after = clock_change(tz, at // DAY_SECONDS)
        stop = min((at // DAY_SECONDS + 1) * DAY_SECONDS, last + 1)
        offset = after
        if at < change:
            offset, stop = before, min(stop, change)
        elif at < change + before - after and not table.repeats_in_fold:
            at = change + before - after
            continue
        elif at == change and after > before and table.makes_up_gap:
            # The skipped times and the first one after them all fall on this instant, as one slot.
            if any(_between_wall_times(table, change + before, change + after + 1, 0)):
                yield change, (0,), range(1)
            at += 1
            continue
        yield from _between_wall_times(table, at + offset, stop + offset, offset)
        # Offsets and gaps are each within a day, so skipping to just before the next listed day loses nothing.
        day = _next_day(table, stop // DAY_SECONDS - 2) if stop <= last else None
        if day is None:
            return
        at = max(stop, (day - 1) * DAY_SECONDS)


def _between_wall_times(table: Timetable, start: int, stop: int, offset: int) -> Iterator[Stretch]:
    """The slots between two wall times, as instants for a clock that is `offset` seconds ahead of UTC."""
    for day in range(start // DAY_SECONDS, (stop - 1) // DAY_SECONDS + 1):
        days = table.days(day_date(day).year)
        place = bisect_left(days, day)
        if place < len(days) and days[place] == day:
            midnight, times = day * DAY_SECONDS, table.times(day)
            if indexes := range(bisect_left(times, start - midnight), bisect_left(times, stop - midnight)):
                yield midnight - offset, times, indexes


def _next_day(table: Timetable, day: int) -> int | None:
    this_year = day_date(day).year
    for year in range(this_year, this_year + HORIZON_YEARS + 1):
        days = table.days(year)
        if days and days[-1] >= day:
            return days[bisect_left(days, day)]
    return None
