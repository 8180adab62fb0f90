"""A country's working days, and the slots of a job that fall on them. Days are those of the job's zone."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.jobs import CronSchedule, EverySchedule, Job, RruleSchedule
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import to_local, to_ms, zone

# Each autumn its government publishes the next year's days off, which always come with make-up working days.
_BY_DECREE = ("CN",)
_MOST_DAYS_OFF = 1_000  # that are passed over in search of a job's next run


@lru_cache(maxsize=64)
def _calendar(country: str, year: int) -> Any:
    """The library's calendar. None if it lacks the year, or the country, or is no longer installed."""
    try:
        import holidays

        code, _, region = country.partition("-")
        calendar = holidays.country_holidays(code, subdiv=region or None, years=year)
    except (ImportError, NotImplementedError):
        return None
    # December's make-up days belong to the next year's decree, and January's first may belong to the last one.
    is_published = any(day.year == year and 1 < day.month < 12 for day in calendar.weekend_workdays)
    is_known = calendar.start_year <= year <= calendar.end_year and (is_published or calendar.country not in _BY_DECREE)
    return calendar if is_known else None


def is_known(country: str, year: int) -> bool:
    return _calendar(country, year) is not None


def is_workday(country: str, day: date) -> bool:
    """Whether the day is worked. In a year that is not known, Monday to Friday are."""
    calendar = _calendar(country, day.year)
    return day.weekday() < 5 if calendar is None else bool(calendar.is_working_day(day))


def is_made_up(country: str, day: date) -> bool:
    """Whether the day is at a weekend, and is worked in return for a day off."""
    calendar = _calendar(country, day.year)
    return calendar is not None and day in calendar.weekend_workdays


def country_code(typed: str) -> str:
    """Check a country's code, which may have a region as in DE-BY, and return it as it is stored."""
    if not find_spec("holidays"):
        raise missing_extra("--workdays", "calendar")
    import holidays

    code, _, region = typed.strip().upper().partition("-")
    countries = holidays.list_supported_countries()
    if code not in countries:
        raise UserError(f"{one_line(typed, 40)!r} is not a country's code.", "Give one such as CN, US or DE-BY.")
    regions = {each.upper(): each for each in countries[code]}
    if region and region not in regions:
        known = f"Its regions: {', '.join(regions)}." if regions else f"Give just {code}."
        raise UserError(f"{code} has no region {one_line(region, 40)}.", known)
    return f"{code}-{regions[region]}" if region else code


def day_of(job: Job, instant: int) -> date:
    return to_local(instant, job.tz).date()


def is_day_off(job: Job, instant: int) -> bool:
    return job.workdays is not None and not is_workday(job.workdays, day_of(job, instant))


def _next_midnight(job: Job, instant: int) -> int:
    midnight = datetime.combine(day_of(job, instant) + timedelta(days=1), time(), zone(job.tz))
    return max(to_ms(midnight), instant + 1)  # where clocks go back over midnight


def spans(job: Job, first: int, last: int, *, off: bool) -> Iterator[tuple[int, int]]:
    """The part of each working day, or else of each day off, that lies from `first` to `last`, both included."""
    while first <= last:
        following = _next_midnight(job, first)
        if is_day_off(job, first) == off:
            yield first, min(following - 1, last)
        first = following


def slots_between(job: Job, first: int, last: int, keep: int, *, off: bool = False) -> tuple[int, list[int]]:
    """Like `schedules.slots_between`, for the slots on working days, or else for those on days off."""
    total, latest = 0, list[int]()
    for start, end in spans(job, first, last, off=off):
        count, found = schedules.slots_between(job.schedule, start, end, job.id, keep)
        total, latest = total + count, [*latest, *found][-keep:] if keep else []
    return total, latest


def first_slot_from(job: Job, slot: int | None, *, off: bool = False) -> int | None:
    """This slot if it is on a working day, or else the next that is. With `off`, the same for days off."""
    for _ in range(_MOST_DAYS_OFF):
        if slot is None or is_day_off(job, slot) == off:
            return slot
        slot = schedules.next_slot(job.schedule, _next_midnight(job, slot) - 1, job.id)
    return None


def after_working_time(job: Job, start: int, duration: int) -> int:
    """When `duration` has passed since `start`, if days off do not count."""
    for first, last in spans(job, start, start + _MOST_DAYS_OFF * DAY, off=False):
        if duration <= last - first:
            return first + duration
        duration -= last - first + 1
    return start + _MOST_DAYS_OFF * DAY + duration


def check_job(job: Job) -> None:
    if not isinstance(job.schedule, CronSchedule | RruleSchedule | EverySchedule):
        raise UserError(
            "--workdays goes with a cron expression, an interval or a recurrence rule only.",
            "Leave it out, or use --clear-workdays.",
        )
    slot = schedules.next_slot(job.schedule, job.updated_at_ms, job.id)
    if slot is not None and first_slot_from(job, slot) is None:
        raise UserError(f"This schedule has no slot on a working day in {job.workdays}.", "Leave out --workdays.")


def warnings(job: Job) -> Iterator[str]:
    """What the owner of a job with --workdays may not expect."""
    assert job.workdays
    today = day_of(job, job.updated_at_ms)
    if not is_known(job.workdays, today.year):
        yield unknown_year(job.workdays, today.year)
    days = list(spans(job, _next_midnight(job, job.updated_at_ms), job.updated_at_ms + 365 * DAY, off=False))[:-1]
    idle = [day_of(job, day[0]) for day in days if not schedules.slots_between(job.schedule, *day, job.id, 0)[0]]
    if idle and all(is_made_up(job.workdays, day) for day in idle):
        yield (
            f"The schedule leaves out make-up working days, such as {idle[0]:%a %Y-%m-%d}. "
            'To run on those too, give it every day of the week, as in "0 9 * * *".'
        )


def unknown_year(country: str, year: int) -> str:
    return f"The days off of {country} in {year} are not known here yet, so that year goes by plain weekdays."
