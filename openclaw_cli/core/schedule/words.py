"""Describe a schedule in words.

The words come from the times that it expands to. A schedule with no short, exact description is quoted as typed.
"""

from collections.abc import Iterable, Sequence
from typing import assert_never

from openclaw_cli.core.durations import SECOND, format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    AfterSchedule,
    AtSchedule,
    CronSchedule,
    EventSchedule,
    EverySchedule,
    ManualSchedule,
    OnExitSchedule,
    RruleSchedule,
    Schedule,
    StreamSchedule,
    WatchSchedule,
)
from openclaw_cli.core.schedule.cron import LAST, CronDays, parse_cron
from openclaw_cli.core.schedule.rrule import Rule, parse_rule
from openclaw_cli.core.schedule.rrule_text import SHORT_PERIODS, RuleParts
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.core.times import MONTHS, WEEKDAYS, from_iso, local_day, to_local
from openclaw_cli.core.zones import LOCAL, zone

_LONGEST = 60
_ENDINGS = {"ok": "", "error": " fails", "any": " ends"}
_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}


def as_typed(schedule: Schedule) -> str:
    match schedule:
        case CronSchedule(text) | RruleSchedule(text) | AtSchedule(text):
            return text
        case EverySchedule(every_ms):
            return f"every {format_duration(every_ms)}"
        case OnExitSchedule(command):
            return f"on exit of {command}"
        case ManualSchedule():
            return "manual"
        case AfterSchedule(status=status):
            return f"after {' and '.join(map(short_id, schedule.job_ids))}{_ENDINGS[status]}"
        case WatchSchedule(paths):
            return f"on changes to {', '.join(paths)}"
        case StreamSchedule(command):
            return f"on lines from {' '.join(command)}"
        case _:
            assert_never(schedule)


def describe(schedule: Schedule) -> str:
    try:
        words = _words(schedule)
    except (UserError, ValueError, OverflowError):
        words = None  # a damaged job must still be listed
    if not words or len(words) > _LONGEST:
        words = one_line(as_typed(schedule))
    tz = schedule.tz if isinstance(schedule, CronSchedule | RruleSchedule) else None
    tz = "host's zone" if tz == LOCAL else tz
    return f"{words} ({one_line(tz, 64)})" if tz else words


def _words(schedule: Schedule) -> str | None:
    if isinstance(schedule, EventSchedule):
        return None
    match schedule:
        case CronSchedule(expr):
            cron = parse_cron(expr)
            times, days = _times(cron.hours, cron.minutes, cron.seconds), _days(cron.on)
            return times and f"{times} {days}".strip()
        case RruleSchedule(rule, anchor_ms, tz):
            return _rule(parse_rule(rule, anchor_ms, zone(tz)), anchor_ms, tz)
        case AtSchedule(at):
            moment = to_local(from_iso(at))
            return f"once, {moment.date()} {_clock(moment.hour, moment.minute, moment.second)}"
        case EverySchedule():
            return None
        case _:
            assert_never(schedule)


def _and(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def _clock(hour: int, minute: int, second: int) -> str:
    return f"{hour:02}:{minute:02}" + (f":{second:02}" if second else "")


def _step(values: Sequence[int], cycle: int) -> int | None:
    """The distance between the values, when they start at 0 and it holds from one cycle into the next."""
    step, rest = divmod(cycle, len(values))
    return step if not rest and list(values) == list(range(0, cycle, step)) else None


def _times(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> str | None:
    """Describe the times of day, such as "every 15m, 09:00-17:45", or return None if they have no pattern."""
    if len(hours) * len(minutes) * len(seconds) <= 4:
        return "at " + _and(_clock(hour, minute, second) for hour in hours for minute in minutes for second in seconds)
    in_hour = [minute * 60 + second for minute in minutes for second in seconds]
    step = _step(in_hour, 3600)
    past = "at " + _and(f":{time // 60:02}" for time in in_hour) if list(seconds) == [0] else None
    hour_step = _step(hours, 24)
    if len(in_hour) == 1 and past and hour_step:
        return f"every {hour_step}h" + ("" if step else f" {past}")
    pace = f"every {format_duration(step * SECOND)}" if step else past and f"every 1h {past}"
    if not pace or len(hours) == 24:
        return pace
    if hours[-1] - hours[0] + 1 != len(hours):
        return None
    return f"{pace}, {_clock(hours[0], minutes[0], seconds[0])}-{_clock(hours[-1], minutes[-1], seconds[-1])}"


def _spans(values: Iterable[int], names: Sequence[str]) -> list[str]:
    """Name the values, joining three or more in a row into a span such as "Mon-Fri"."""
    runs: list[list[int]] = []
    for value in sorted(values):
        if runs and runs[-1][-1] == value - 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    return [
        span
        for run in runs
        for span in ([f"{names[run[0]]}-{names[run[-1]]}"] if len(run) > 2 else [names[value] for value in run])
    ]


def _ordinal(number: int) -> str:
    if number == LAST:
        return "last"
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _days(on: CronDays) -> str:
    """Describe the days, such as "on Mon-Fri in Jan". Every day is the empty string."""
    monthdays, weekdays = _monthday_words(on), _weekday_words(on)
    if monthdays and weekdays:
        words = f"on the {_and(monthdays)} {'if' if on.needs_both else 'and on'} {_and(weekdays)}"
    elif monthdays:
        words = f"on the {_and(monthdays)}"
    elif weekdays and weekdays != ["Mon-Sun"]:
        words = f"on {_and(weekdays)}"
    else:
        words = ""
    if len(on.months) < 12:
        words += " in " + _and(_spans(on.months, ["", *(month[:3] for month in MONTHS)]))
    if on.years:
        words += " in " + _and(map(str, on.years))
    return words.strip()


def _monthday_words(on: CronDays) -> list[str]:
    dates = sorted(on.monthdays or ())
    words = _spans((day for day, near in dates if day != LAST and not near), [_ordinal(day) for day in range(32)])
    words += [f"last {'weekday' if near else 'day'}" for day, near in dates if day == LAST]
    words += [f"weekday nearest the {_ordinal(day)}" for day, near in dates if near and day != LAST]
    return words


def _weekday_words(on: CronDays) -> list[str]:
    weekdays = sorted(on.weekdays or ())
    words = _spans((day or 7 for day, which in weekdays if not which), (*WEEKDAYS, "Sun"))
    words += [f"the {_ordinal(which)} {WEEKDAYS[day]}" for day, which in weekdays if which]
    return words


def _rule(rule: Rule, anchor_ms: int, tz: str | None) -> str | None:
    """Describe a recurrence rule, or return None if it has no exact description."""
    parts = rule.parts
    if not _days_fit_cron(parts):
        return None
    times = _rule_times(rule)
    if not times:
        return None
    words = f"{times} {_days(_rule_days(rule))}".strip()
    if parts.freq not in SHORT_PERIODS and parts.interval > 1:
        words += f", every {parts.interval} {_UNITS[parts.freq]}s"
    if parts.start and rule.first * SECOND > anchor_ms:
        words += f", from {rule.start.date()}"
    if parts.occurrences or parts.until:
        words += f", until {local_day(rule.last * SECOND, tz)}"
    return words


def _days_fit_cron(parts: RuleParts) -> bool:
    """Whether a cron expression could name the rule's days."""
    if parts.by.keys() & {"BYSETPOS", "BYYEARDAY", "BYWEEKNO"}:
        return False
    positions = [which for _, which in parts.weekdays]
    if parts.freq == "YEARLY" and "BYMONTH" not in parts.by and any(positions):
        return False  # such as the 20th Monday of the year
    return all(number >= LAST for number in (*parts.by.get("BYMONTHDAY", ()), *positions))


def _rule_days(rule: Rule) -> CronDays:
    months, monthdays, weekdays = rule.day_parts()
    return CronDays(
        monthdays=frozenset((day, False) for day in monthdays),
        weekdays=frozenset(((day + 1) % 7, which) for day, which in weekdays),
        needs_both=True,
        months=months or tuple(range(1, 13)),
        years=None,
    )


def _rule_times(rule: Rule) -> str | None:
    parts, start = rule.parts, rule.start
    period = SHORT_PERIODS.get(parts.freq)
    if period and not parts.by.keys() & {"BYHOUR", "BYMINUTE", "BYSECOND"}:
        return f"every {format_duration(period * parts.interval * SECOND)}"
    if period and parts.interval > 1:
        return None
    return _times(
        parts.by.get("BYHOUR", range(24) if period else (start.hour,)),
        parts.by.get("BYMINUTE", range(60) if period in (1, 60) else (start.minute,)),
        parts.by.get("BYSECOND", range(60) if period == 1 else (start.second,)),
    )
