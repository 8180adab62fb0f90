"""Cron expressions. croniter expands the numbers, names, ranges and steps; the days are worked out here."""

import re
from array import array
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache

import msgspec

from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.schedule.timetable import day_number, times_of_day
from openclaw_cli.core.text import plural

LONGEST = 1000
ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
LAST = -1
_NAMES = (
    " sunday monday tuesday wednesday thursday friday saturday"
    " january february march april june july august september october november december"
)

_EXAMPLE = "The fields are minute, hour, day of month, month and day of week, as in '30 8 * * MON-FRI'."


class _Field(msgspec.Struct, frozen=True):
    name: str
    place: int  # in croniter's order
    values: range
    example: str


_SECOND = _Field("second", 5, range(60), "0-59, as in '*/15 * * * * *'")
_MINUTE = _Field("minute", 0, range(60), "0-59, as in '0,30 * * * *'")
_HOUR = _Field("hour", 1, range(24), "0-23, as in '0 9-17 * * *'")
_DAY = _Field("day of month", 2, range(1, 32), "1-31, L, LW or 15W, as in '0 9 1,15 * *'")
_MONTH = _Field("month", 3, range(1, 13), "1-12 or JAN-DEC, as in '0 9 1 JAN,JUL *'")
_WEEKDAY = _Field("day of week", 4, range(7), "0-7, SUN-SAT, 5L or MON#1, as in '0 9 * * MON-FRI'")
_YEAR = _Field("year", 6, range(1970, 2100), "1970-2099, as in '0 0 9 1 1 * 2030'")


class CronDays(msgspec.Struct, frozen=True):
    """Which days an expression names. Sunday is 0, and None is a field left open."""

    monthdays: frozenset[tuple[int, bool]] | None  # (day or LAST, whether it moves to the nearest weekday)
    weekdays: frozenset[tuple[int, int]] | None  # (weekday, which one of the month: 1-5, LAST, or 0 for each)
    needs_both: bool
    months: tuple[int, ...]
    years: tuple[int, ...] | None


class Cron:
    __slots__ = ("_times", "hours", "makes_up_gap", "minutes", "on", "repeats_in_fold", "seconds")

    def __init__(self, fields: list[str]) -> None:
        second, minute, hour, day, month, weekday, *year = ["0", *fields] if len(fields) == 5 else fields
        month, weekday = _abbreviated(month), _abbreviated(weekday)
        self.seconds, self.minutes, self.hours = (
            _expand_list(_SECOND, second),
            _expand_list(_MINUTE, minute),
            _expand_list(_HOUR, hour),
        )
        needs_both, weekday = weekday.startswith("+"), weekday.removeprefix("+")
        self.on = CronDays(
            None if day in ("*", "?") else _monthdays(day),
            None if weekday in ("*", "?") else _weekdays(weekday),
            needs_both,
            _expand_list(_MONTH, month),
            _expand_list(_YEAR, year[0]) if year and year != ["*"] else None,
        )
        self._times = times_of_day(self.hours, self.minutes, self.seconds)
        # Debian's rule: a job at a fixed time runs once, whatever the clocks do.
        self.makes_up_gap = not minute.startswith("*") and not hour.startswith("*")
        self.repeats_in_fold = not self.makes_up_gap

    def days(self, year: int) -> Sequence[int]:
        return _days_of_year(self.on, year)

    def times(self, day: int) -> Sequence[int]:
        return self._times


@lru_cache(maxsize=2048)
def parse_cron(expr: str) -> Cron:
    if len(expr) > LONGEST:
        raise UserError(f"The cron expression is over the limit of {LONGEST:,} characters.", "Use ranges and steps.")
    typed = expr.strip().lower()
    if typed == "@reboot":
        raise UserError("@reboot is not supported: it names no time.", "Use a hook on the gateway:startup event.")
    if typed.startswith("@") and typed not in ALIASES:
        raise UserError(
            f"{expr!r} is not a cron alias.", did_you_mean(typed, ALIASES) or f"Use one of {', '.join(ALIASES)}."
        )
    fields = ALIASES.get(typed, typed).split()
    if not 5 <= len(fields) <= 7:
        raise UserError(
            f"The cron expression {expr!r} has {plural(len(fields), 'field')}; it needs 5, or 6 with seconds first.",
            _EXAMPLE,
        )
    try:
        cron = Cron(fields)
    except UserError as error:
        raise UserError(f"In the cron expression {expr!r}, {error.cause}", error.remedy) from None
    # These 28 years hold every calendar that a year can have.
    if not any(cron.days(year) for year in cron.on.years or range(2028, 2056)):
        raise UserError(
            f"The cron expression {expr!r} never fires: there is no such date.",
            "For the last day of a month write L, as in '0 0 L 2 *'.",
        )
    return cron


def _abbreviated(text: str) -> str:
    """Shorten names of days and months to three letters: sunday, tues and sept become sun, tue and sep."""
    return re.sub(r"[a-z]{4,}", lambda word: word[0][:3] if f" {word[0]}" in _NAMES else word[0], text)


def _refusal(field: _Field, term: str) -> UserError:
    if random := re.fullmatch(r"([rh])(?:[(/].*)?|\d*(~).*", term):
        return UserError(
            f"{(random[1] or random[2]).upper()} (a value chosen by chance) is not supported.",
            "Write a fixed value and spread jobs with --stagger, as in '0 * * * *' --stagger 5m.",
        )
    return UserError(f"{term.upper()!r} is not a valid {field.name}.", f"Use {field.example}.")


@lru_cache(maxsize=1024)
def _expand_list(field: _Field, text: str) -> tuple[int, ...]:
    return tuple(sorted({value for term in text.split(",") for value in _expand(field, term)}))


def _expand(field: _Field, term: str) -> Sequence[int]:
    found = re.fullmatch(r"(?:\*|(\d{1,4}|[a-z]{3})(?:-(\d{1,4}|[a-z]{3}|l))?)(?:/(\d{1,4}))?", term, re.ASCII)
    if not found:
        raise _refusal(field, term)
    low, high, step = found.groups()
    if step and int(step) > len(field.values):
        raise UserError(
            f"the step in {term.upper()!r} is longer than the {field.name} field, which starts again each time round.",
            "For a longer interval use one such as 'every 90m'.",
        )
    plain = term
    if field is _WEEKDAY and low and step and not high:
        plain, high = f"{low}-7/{step}", "7"  # Sunday ends the week too
    try:
        # croniter reads 5-5 as every value.
        whole_week = field is _WEEKDAY and high == "7" and low != "7"
        if high and high != "l" and not whole_week and _ask_croniter(field, low) == _ask_croniter(field, high):
            plain = low
        return _ask_croniter(field, plain)
    except ValueError:
        raise _refusal(field, term) from None


def _ask_croniter(field: _Field, term: str) -> Sequence[int]:
    if term == "*":
        return field.values
    if term.isdecimal() and int(term) in field.values:  # as most are, and croniter takes long to load
        return [int(term)]
    from openclaw_cli.core.schedule.expansion import expand

    fields = ["*"] * max(5, field.place + 1)
    fields[field.place] = term
    values = expand(" ".join(fields))[0][field.place]
    return field.values if "*" in values else [int(value) for value in values]


@lru_cache(maxsize=256)
def _monthdays(text: str) -> frozenset[tuple[int, bool]]:
    days: set[tuple[int, bool]] = set()
    for term in text.split(","):
        if term in ("l", "lw"):
            days.add((LAST, term == "lw"))
        elif re.fullmatch(r"\d+w", term):
            days.update((day, True) for day in _expand(_DAY, term[:-1]))
        else:
            days.update((day, False) for day in _expand(_DAY, term))
    return frozenset(days)


@lru_cache(maxsize=256)
def _weekdays(text: str) -> frozenset[tuple[int, int]]:
    days: set[tuple[int, int]] = set()
    for term in text.split(","):
        plain, which = term, 0
        if found := re.fullmatch(r"([^#]+)#([1-5])", term):
            plain, which = found[1], int(found[2])
        elif found := re.fullmatch(r"(\d|[a-z]{3})#?l|l(\d)", term):
            plain, which = found[1] or found[2], LAST
        days.update((day, which) for day in _expand(_WEEKDAY, plain))
    return frozenset(days)


@lru_cache(maxsize=1024)
def _days_of_year(on: CronDays, year: int) -> Sequence[int]:
    days = array("i")
    for month in on.months if on.years is None or year in on.years else ():
        first = date(year, month, 1)
        length = ((first + timedelta(days=31)).replace(day=1) - first).days
        eve = day_number(first) - 1
        days.extend(eve + day for day in sorted(_days_of_month(on, first.weekday(), length)))
    return days


def _days_of_month(on: CronDays, eve_weekday: int, length: int) -> set[int]:
    """The days of one month that the expression names. `eve_weekday` is the weekday before the 1st."""
    if on.monthdays is None and on.weekdays is None:
        return set(range(1, length + 1))
    by_date = _days_by_date(on, eve_weekday, length)
    by_weekday = _days_by_weekday(on, eve_weekday, length)
    if on.monthdays and on.weekdays and on.needs_both:
        return by_date & by_weekday
    return by_date | by_weekday


def _days_by_date(on: CronDays, eve_weekday: int, length: int) -> set[int]:
    days = set()
    for day, to_weekday in on.monthdays or ():
        day = length if day == LAST else day
        if day > length:
            continue
        weekday = (eve_weekday + day) % 7
        if to_weekday and weekday == 6:  # Saturday moves to Friday, or to Monday if that would leave the month
            day += -1 if day > 1 else 2
        elif to_weekday and weekday == 0:  # Sunday moves to Monday, or else to Friday
            day += 1 if day < length else -2
        days.add(day)
    return days


def _days_by_weekday(on: CronDays, eve_weekday: int, length: int) -> set[int]:
    days: set[int] = set()
    for weekday, which in on.weekdays or ():
        each = range((weekday - eve_weekday - 1) % 7 + 1, length + 1, 7)
        if which == LAST:
            each = each[-1:]
        elif which:
            each = each[which - 1 : which]
        days.update(each)
    return days
