"""Schedules: reading them, checking them, and finding and counting their slots."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import assert_never, assert_type

from openclaw_cli.core.durations import LONGEST, MINUTE, SECOND, format_duration, is_duration, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    AtSchedule,
    CronSchedule,
    EventSchedule,
    EverySchedule,
    OnExitSchedule,
    RruleSchedule,
    Schedule,
)
from openclaw_cli.core.schedule import timetable
from openclaw_cli.core.schedule.cron import parse_cron
from openclaw_cli.core.schedule.rrule import check_rule, parse_rule
from openclaw_cli.core.schedule.rrule_text import looks_like_rule, read_rule
from openclaw_cli.core.schedule.words import as_typed as as_typed
from openclaw_cli.core.schedule.words import describe as describe
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import (
    from_iso,
    is_time_of_day,
    iso_utc,
    parse_instant,
    parse_local_instant,
)
from openclaw_cli.core.zones import stored_name, zone

SHORTEST_INTERVAL = 10
TOP_OF_HOUR_STAGGER = 5 * MINUTE

_END_MS = timetable.END_OF_TIME * SECOND
_REPEAT_IN_WORDS = (
    r"\b(hourly|daily|nightly|weekly|monthly|weekdays|weekends)\b"
    r"|^(every|each) .*(\bat\b|:|\d ?[ap]m\b|(mon|tues|wednes|thurs|fri|satur|sun|week)day|morning|evening|night)|每"
)
_HOW_TO_REPEAT = (
    "Write a cron expression, such as '0 9 * * *' for 09:00 each day or '0 9 * * MON-FRI' for weekdays, "
    "or an interval such as 'every 2h'."
)


def parse_schedule(text: str, tz: str | None, now: int) -> Schedule:
    """Parse any kind of schedule, which is told by its form."""
    words = text.lower().split()
    is_interval = words[:1] in (["every"], ["@every"])
    if looks_like_rule(text) and not is_interval:
        return rrule_schedule(text, tz, now)
    if _looks_like_cron(words) and not is_interval:
        return cron_schedule(text, tz)
    try:
        return every_schedule(text, now) if is_interval else at_schedule(text, tz, now)
    except UserError:
        if re.search(_REPEAT_IN_WORDS, " ".join(words)[:200]):
            raise UserError(f"{one_line(text)!r} is not a schedule.", _HOW_TO_REPEAT) from None
        raise


def _looks_like_cron(words: list[str]) -> bool:
    """Whether the words are meant as a cron expression. A broken one counts, so that its error is about cron."""
    text = " ".join(words)
    if text.startswith("@") or "*" in text:
        return True
    if ":" in text or is_duration(text.removeprefix("in ")):
        return False
    return len(words) >= 3 and all(re.fullmatch(r"[\d,/?-]+", word) for word in words[:2])


def cron_schedule(expr: str, tz: str | None) -> CronSchedule:
    schedule = CronSchedule(" ".join(expr.split()), None if tz is None else stored_name(tz))
    check_schedule(schedule)
    return schedule


def every_schedule(text: str, now: int) -> EverySchedule:
    duration = re.sub(r"^@?every\b\s*", "", text.strip(), flags=re.IGNORECASE)
    if duration.lower() in ("second", "minute", "hour", "day", "week"):
        duration = f"1 {duration}"
    schedule = EverySchedule(parse_duration(duration), now)
    check_schedule(schedule)
    return schedule


def at_schedule(text: str, tz: str | None, now: int) -> AtSchedule:
    instant = parse_local_instant(text, tz, now) if is_time_of_day(text) else parse_instant(text, tz, now)
    return AtSchedule(iso_utc(instant))


def rrule_schedule(rule: str, tz: str | None, now: int) -> RruleSchedule:
    """Parse a recurrence rule. With no `tz`, a TZID on its DTSTART becomes the job's zone."""
    tz = read_rule(rule).start_zone if tz is None else tz
    schedule = RruleSchedule(rule.strip(), now, None if tz is None else stored_name(tz))
    check_schedule(schedule)
    return schedule


def default_stagger_ms(expr: str) -> int | None:
    fields = expr.split()
    if len(fields) == 5:
        fields.insert(0, "0")
    return TOP_OF_HOUR_STAGGER if len(fields) == 6 and fields[:2] == ["0", "0"] and "*" in fields[2] else None


def check_schedule(schedule: Schedule) -> None:
    if isinstance(schedule, EverySchedule | RruleSchedule) and not 0 <= schedule.anchor_ms < _END_MS:
        raise UserError(f"The anchor {schedule.anchor_ms} is out of range.", "Give it in milliseconds since 1970.")
    match schedule:
        case CronSchedule(expr, tz, stagger_ms):
            parse_cron(expr)
            zone(tz)
            if not 0 <= (stagger_ms or 0) <= LONGEST:
                raise UserError(f"A stagger of {stagger_ms}ms is out of range.", "Use one such as 5m, or 0 for none.")
        case EverySchedule(every_ms) if every_ms < SHORTEST_INTERVAL:
            raise UserError(
                f"An interval of {every_ms}ms is under the limit of {SHORTEST_INTERVAL}ms.",
                "Use a longer one, such as 'every 1s'.",
            )
        case EverySchedule(every_ms) if every_ms > LONGEST:
            raise UserError(
                f"An interval of {format_duration(every_ms)} is over the limit of 100 years.",
                "Use a shorter one, such as 'every 30d'.",
            )
        case AtSchedule(at):
            from_iso(at)
        case RruleSchedule(rule, anchor_ms, tz):
            check_rule(rule, anchor_ms, zone(tz))
        case OnExitSchedule(command) if not command.strip():
            raise UserError("There is no command to wait for.", "Give one, such as 'make build'.")
        case EverySchedule():
            pass
        case _:
            assert_type(schedule, EventSchedule)  # the rest of these is checked with the job


def next_slot(schedule: Schedule, after: int, job_id: str = "") -> int | None:
    """The first slot strictly after `after`, or None when there is no more."""
    if isinstance(schedule, CronSchedule | RruleSchedule):
        stagger = _stagger(schedule, job_id)
        for base, times, indexes in _stretches(schedule, after + 1 - stagger, _END_MS):
            return (base + times[indexes[0]]) * SECOND + stagger
        return None
    return next(iter(_grid(schedule, after + 1, _END_MS)), None)


def slots_between(schedule: Schedule, first: int, last: int, job_id: str, keep: int) -> tuple[int, list[int]]:
    """How many slots lie from `first` to `last`, both included, and the latest `keep` of them, ascending."""
    if not isinstance(schedule, CronSchedule | RruleSchedule):
        grid = _grid(schedule, first, last)
        return len(grid), list(grid[max(len(grid) - keep, 0) :])
    stagger = _stagger(schedule, job_id)
    found = list(_stretches(schedule, first - stagger, last - stagger))
    latest: list[int] = []
    for base, times, indexes in reversed(found):
        if len(latest) >= keep:
            break
        latest += [(base + times[index]) * SECOND + stagger for index in indexes[::-1][: keep - len(latest)]]
    return sum(len(indexes) for _, _, indexes in found), latest[::-1]


def _grid(schedule: EverySchedule | AtSchedule | EventSchedule, first: int, last: int) -> range:
    """The slots from `first` to `last` of a schedule that does not depend on a zone."""
    if isinstance(schedule, EventSchedule):
        return range(0)
    match schedule:
        case EverySchedule(every_ms, anchor_ms):
            if every_ms < SHORTEST_INTERVAL:
                check_schedule(schedule)
            steps = max(1, -((anchor_ms - first) // every_ms))
            return range(anchor_ms + steps * every_ms, last + 1, every_ms)
        case AtSchedule(at):
            instant = from_iso(at)
            return range(instant, instant + 1) if first <= instant <= last else range(0)
        case _:
            assert_never(schedule)


def _stretches(schedule: CronSchedule | RruleSchedule, first_ms: int, last_ms: int) -> Iterator[timetable.Stretch]:
    local = zone(schedule.tz)
    first = -(-first_ms // SECOND)  # rounded up
    last = last_ms // SECOND
    if isinstance(schedule, CronSchedule):
        return timetable.stretches(parse_cron(schedule.expr), local, first, last)
    rule = parse_rule(schedule.rule, schedule.anchor_ms, local)
    return timetable.stretches(rule, local, max(first, rule.first), min(last, rule.last))


def _stagger(schedule: CronSchedule | RruleSchedule, job_id: str) -> int:
    if job_id and isinstance(schedule, CronSchedule) and schedule.stagger_ms:
        return _stable_hash(job_id) % schedule.stagger_ms
    return 0


@lru_cache(maxsize=1024)
def _stable_hash(job_id: str) -> int:
    """Hash a job's id as OpenClaw does, so that an imported job keeps its times."""
    from hashlib import sha256

    return int.from_bytes(sha256(job_id.encode()).digest()[:4])
