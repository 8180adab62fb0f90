"""A schedule for a chat in another language. The usual ones are put in words, and any other is quoted as typed."""

from openclaw_cli.core.durations import exact_words
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    AtSchedule,
    CronSchedule,
    EventSchedule,
    EverySchedule,
    ManualSchedule,
    RruleSchedule,
    Schedule,
)
from openclaw_cli.core.phrases import Gist, Words, listed, say
from openclaw_cli.core.schedule.cron import LAST, parse_cron
from openclaw_cli.core.schedule.words import as_typed, describe
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import clock_words, from_iso, weekday_words
from openclaw_cli.core.zones import LOCAL

_MOST_TIMES = 4


def schedule_words(schedule: Schedule) -> Words:
    try:
        words = _words(schedule) or one_line(as_typed(schedule))
    except (UserError, ValueError, OverflowError):
        return describe(schedule)  # of a damaged job
    if isinstance(schedule, CronSchedule | RruleSchedule) and schedule.tz:
        zone = say("host's zone") if schedule.tz == LOCAL else schedule.tz
        words = say("{schedule} ({zone})", schedule=words, zone=zone)
    return Gist(describe(schedule), words)


def _words(schedule: Schedule) -> Words | None:
    match schedule:
        case CronSchedule(expr):
            return _cron_words(expr)
        case EverySchedule(every_ms):
            return say("every {duration}", duration=exact_words(every_ms))
        case AtSchedule(at):
            return say("once, {time}", time=clock_words(from_iso(at)))
        case ManualSchedule():
            return say("only when asked")
        case _:
            return say("on an event") if isinstance(schedule, EventSchedule) else None


def _cron_words(expr: str) -> Words | None:
    cron = parse_cron(expr)
    monthdays, weekdays = sorted(cron.on.monthdays or ()), sorted(cron.on.weekdays or ())
    has_plain_times = list(cron.seconds) == [0] and len(cron.hours) * len(cron.minutes) <= _MOST_TIMES
    has_plain_days = not any(is_special or day == LAST for day, is_special in (*monthdays, *weekdays))
    is_all_year = len(cron.on.months) == 12 and not cron.on.years
    if not (has_plain_times and has_plain_days and is_all_year) or (monthdays and weekdays):
        return None
    return _on_days(
        [day for day, _ in monthdays],
        [day for day, _ in weekdays],
        listed(f"{hour:02}:{minute:02}" for hour in cron.hours for minute in cron.minutes),
    )


def _on_days(monthdays: list[int], weekdays: list[int], times: Words) -> Words:
    if monthdays:
        return say("on the days {days} of each month at {times}", days=listed(map(str, monthdays)), times=times)
    if 0 < len(weekdays) < 7:
        from_monday = sorted(day or 7 for day in weekdays)
        return say("every {weekdays} at {times}", weekdays=listed(map(weekday_words, from_monday)), times=times)
    return say("every day at {times}", times=times)
