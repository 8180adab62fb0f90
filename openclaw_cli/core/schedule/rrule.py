"""An RRULE as a timetable.

dateutil walks a rule from its start, and searches until the year 9999 for one that never fires. So it is asked only
for the candidate days of one year at a time, and INTERVAL, BYSETPOS and COUNT are arithmetic on those.
"""

import re
from array import array
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.schedule.rrule_text import EXAMPLE, SHORT_PERIODS, read_rule
from openclaw_cli.core.schedule.timetable import (
    END_OF_TIME,
    HORIZON_YEARS,
    day_date,
    day_number,
    stretches,
    times_of_day,
)
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import YEARS
from openclaw_cli.core.zones import DAY_SECONDS, clock_change, zone


class DayParts(NamedTuple):
    months: tuple[int, ...]
    monthdays: tuple[int, ...]
    weekdays: tuple[tuple[int, int], ...]  # as in RuleParts


class Rule:
    """An RRULE as a timetable. Its slots lie between the seconds `first` and `last`."""

    makes_up_gap = True

    def __init__(self, text: str, anchor_ms: int, local: tzinfo) -> None:
        self.parts = parts = read_rule(text)
        if parts.start is None:
            self.start = datetime.fromtimestamp(anchor_ms // 1000, local).replace(second=0)
            self.first = anchor_ms // 1000 + 1  # so that COUNT is not spent on a slot from before the job was made
        else:
            written_in = zone(parts.start_zone) if parts.start_zone else local
            self.start = _parse_stamp("DTSTART", parts.start, written_in, "000000").astimezone(local)
            self.first = int(self.start.timestamp())
            change, before, after = clock_change(local, self.first // DAY_SECONDS)
            if self.start.utcoffset() == timedelta(seconds=before) != timedelta(seconds=after) and self.first > change:
                self.first = change  # the clocks skip DTSTART itself
        self._period = SHORT_PERIODS.get(parts.freq, DAY_SECONDS)
        self._by_phase: dict[int, Sequence[int]] = {}
        self._offsets = times_of_day(
            parts.by.get("BYHOUR", (self.start.hour,)) if self._period > 3600 else (0,),
            parts.by.get("BYMINUTE", (self.start.minute,)) if self._period > 60 else (0,),
            parts.by.get("BYSECOND", (self.start.second,)) if self._period > 1 else (0,),
        )
        self._picks_days = "BYSETPOS" in parts.by and self._period == DAY_SECONDS
        if "BYSETPOS" in parts.by and not self._picks_days:
            self._offsets = [self._offsets[index] for index in self._positions(len(self._offsets))]
        self.repeats_in_fold = self._period * parts.interval <= 3600 and "BYHOUR" not in parts.by
        self.last = END_OF_TIME
        if parts.until is not None:
            self.last = int(_parse_stamp("UNTIL", parts.until, local, "235959").timestamp())
        if parts.occurrences:
            self._end_after(parts.occurrences, local, anchor_ms // 1000)

    def _end_after(self, count: int, local: tzinfo, anchor: int) -> None:
        self.last = min(self.last, max(self.first, anchor) + HORIZON_YEARS * 366 * DAY_SECONDS)
        for base, times, indexes in stretches(self, local, self.first, self.last):
            if count <= len(indexes):
                self.last = base + times[indexes[count - 1]]
                return
            count -= len(indexes)

    def days(self, year: int) -> Sequence[int]:
        return _days_of_year(self, year)

    def times(self, day: int) -> Sequence[int]:
        if self._picks_days:
            return _picked(self, day_date(day).year)[day]
        if self._period == DAY_SECONDS:
            return self._offsets
        start = self.start
        origin = day_number(start) * DAY_SECONDS + start.hour * 3600 + start.minute * 60 + start.second
        step = self._period * self.parts.interval
        phase = (origin - origin % self._period - day * DAY_SECONDS) % step
        if phase >= DAY_SECONDS:
            return ()
        # No two phases share a second, so together they never hold more than a day's worth.
        if phase not in self._by_phase:
            periods: Sequence[int] = range(phase, DAY_SECONDS, step)
            for name, size in (("BYHOUR", 3600), ("BYMINUTE", 60), ("BYSECOND", 1)):
                if name in self.parts.by and size >= self._period:
                    allowed = set(self.parts.by[name])
                    periods = [period for period in periods if period // size % 60 in allowed]
            self._by_phase[phase] = array("i", (period + offset for period in periods for offset in self._offsets))
        return self._by_phase[phase]

    def _positions(self, size: int) -> list[int]:
        return sorted({n - 1 if n > 0 else size + n for n in self.parts.by["BYSETPOS"] if abs(n) <= size})

    def _period_of(self, day: date) -> int:
        match self.parts.freq:
            case "YEARLY":
                return day.year
            case "MONTHLY":
                return day.year * 12 + day.month
            case "WEEKLY":
                return (day.toordinal() - 1 - self.parts.week_start) // 7
        return day.toordinal()

    def day_parts(self) -> DayParts:
        """BYMONTH, BYMONTHDAY and BYDAY. A rule that names no day takes it from its start, as RFC 5545 says."""
        freq, by = self.parts.freq, self.parts.by
        given = DayParts(by.get("BYMONTH", ()), by.get("BYMONTHDAY", ()), self.parts.weekdays)
        if given.weekdays or by.keys() & {"BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}:
            return given
        match freq:
            case "YEARLY":
                return DayParts(given.months or (self.start.month,), (self.start.day,), ())
            case "MONTHLY":
                return DayParts(given.months, (self.start.day,), ())
            case "WEEKLY":
                return DayParts(given.months, (), ((self.start.weekday(), 0),))
        return given

    def _candidates(self, year: int) -> list[date]:
        """The days of the year that the BY parts allow, in the periods that INTERVAL allows."""
        days = sorted(self._days_allowed_by_parts(year))
        if self._period < DAY_SECONDS:
            return days
        origin = self._period_of(self.start)
        return [day for day in days if (self._period_of(day) - origin) % self.parts.interval == 0]

    def _days_allowed_by_parts(self, year: int) -> set[date]:
        months, monthdays, weekdays = self.day_parts()
        if self.parts.freq == "MONTHLY":
            months = months or tuple(range(1, 13))  # makes 1MO count within the month
        if not weekdays:
            weekdays = tuple((day, 0) for day in range(7))
        plain = tuple((day, 0) for day, which in weekdays if not which)
        numbered = tuple((day, which) for day, which in weekdays if which)
        # Given plain and numbered weekdays at once, dateutil would keep only the days that are both.
        days = self._expand(year, DayParts(months, monthdays, plain))
        if months:
            return days | self._expand(year, DayParts(months, monthdays, numbered))
        # dateutil fails on the 53rd weekday of a year that has 52, so numbers within a year are counted here.
        every_such_day = self._expand(year, DayParts(months, monthdays, tuple((day, 0) for day, _ in numbered)))
        return days | {day for day in every_such_day if _numbered_in_year(day, numbered)}

    def _expand(self, year: int, wanted: DayParts) -> set[date]:
        """Ask dateutil for the days of one year. With no weekdays there are none."""
        from dateutil.rrule import YEARLY, rrule, weekday

        if not wanted.weekdays:
            return set()
        found = rrule(
            YEARLY,
            datetime(year, 1, 1),
            interval=10_000,
            wkst=self.parts.week_start,
            bymonth=wanted.months or None,
            bymonthday=wanted.monthdays or None,
            byyearday=self.parts.by.get("BYYEARDAY"),
            byweekno=self.parts.by.get("BYWEEKNO"),
            byweekday=[weekday(day, which or None) for day, which in wanted.weekdays],
        )
        return set(found)


def _numbered_in_year(day: date, weekdays: tuple[tuple[int, int], ...]) -> bool:
    forward = (day.toordinal() - date(day.year, 1, 1).toordinal()) // 7 + 1
    backward = (date(day.year, 12, 31).toordinal() - day.toordinal()) // 7 + 1
    return (day.weekday(), forward) in weekdays or (day.weekday(), -backward) in weekdays


@lru_cache(maxsize=1024)
def _days_of_year(rule: Rule, year: int) -> Sequence[int]:
    if rule._picks_days:
        return array("i", _picked(rule, year))
    return array("i", filter(rule.times, map(day_number, rule._candidates(year))))


@lru_cache(maxsize=64)
def _picked(rule: Rule, year: int) -> dict[int, list[int]]:
    """The times that BYSETPOS leaves on each day of the year."""
    years = (year - 1, year, year + 1) if rule.parts.freq == "WEEKLY" else (year,)  # a week can lie in two
    picked: dict[int, list[int]] = {}
    for _, group in groupby((day for each in years for day in rule._candidates(each)), rule._period_of):
        days = list(group)
        for position in rule._positions(len(days) * len(rule._offsets)):
            day, time = divmod(position, len(rule._offsets))
            if days[day].year == year:
                picked.setdefault(day_number(days[day]), []).append(rule._offsets[time])
    return picked


def _parse_stamp(name: str, text: str, local: tzinfo, default_time: str) -> datetime:
    try:
        if found := re.fullmatch(r"(\d{8})(?:T(\d{4}|\d{6})(Z)?)?", re.sub("[-:]", "", text)):
            moment = datetime.fromisoformat(f"{found[1]}T{found[2] or default_time}")
            if moment.year >= YEARS.start:
                return min(moment, datetime(YEARS.stop, 1, 1)).replace(tzinfo=UTC if found[3] else local)
    except ValueError:
        pass
    raise UserError(
        f"{one_line(text, 40)!r} is not a valid {name}.",
        f"Write a time from {YEARS.start} on as 20300102T090000, with Z after it for UTC.",
    )


@lru_cache(maxsize=512)
def parse_rule(text: str, anchor_ms: int, local: tzinfo) -> Rule:
    return Rule(text, anchor_ms, local)


def check_rule(text: str, anchor_ms: int, local: tzinfo) -> None:
    rule = parse_rule(text, anchor_ms, local)
    if rule.parts.start is None and rule.last < rule.first:
        return  # it has run out, as a one-shot in the past has
    if not any(stretches(rule, local, rule.first, rule.last)):
        raise UserError(f"The rule {one_line(text)!r} never fires: no time fits all of its parts.", EXAMPLE)
