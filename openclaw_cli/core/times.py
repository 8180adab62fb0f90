"""Instants as people type and read them. Inside the product an instant is UTC milliseconds."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from openclaw_cli.core.durations import SECOND, is_duration, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Gist, Words, say
from openclaw_cli.core.text import one_line
from openclaw_cli.core.zones import name_of
from openclaw_cli.core.zones import zone as zone
from openclaw_cli.core.zones import zone_name as zone_name

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
YEARS = range(1970, 9000)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXAMPLES = say(
    "Write a time such as '2030-01-02 09:00' or 2030-01-02T09:00+01:00, or a duration from now such as 20m."
)
_DATES = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[ -](?P<month>[a-z]{3,9})\.?,?[ -](?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_CLOCK = (
    r"(?:(?:t|,? |(?<=日))(?P<hour>\d\d|\d(?!\d))(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:[.,]\d{1,9})?))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?[0-5]\d)?)?)?"
)
_TIME_OF_DAY = (
    r"(?P<tomorrow>tomorrow )?(?:at )?(?P<clock>\d\d?(?::\d\d){1,2}(?: ?[ap]m)?|\d\d? ?[ap]m)(?P<then> tomorrow)?"
)
_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = dict(zip(f"{_ONES} {_TEENS} {_TENS}".split(), (*range(1, 20), *range(20, 100, 10)), strict=True))
_SPELLED = rf"\b(?:(?:{_TENS.replace(' ', '|')})[ -](?:{_ONES.replace(' ', '|')})|{'|'.join(_NUMBERS)})\b"


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def to_local(ms: int, tz: str | None = None) -> datetime:
    return (_EPOCH + timedelta(milliseconds=ms)).astimezone(zone(tz))


def iso_utc(ms: int) -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def iso_local(ms: int, tz: str | None = None) -> str:
    return to_local(ms, tz).isoformat(timespec="milliseconds")


def local_day(ms: int, tz: str | None = None) -> str:
    return to_local(ms, tz).date().isoformat()


def clock_time(ms: int, tz: str | None = None) -> str:
    moment = to_local(ms, tz)
    return f"{WEEKDAYS[moment.isoweekday() % 7]} {moment:%Y-%m-%d %H:%M:%S}"


def minute_time(ms: int, tz: str | None = None) -> str:
    """The date and the time to the minute, in digits that any language reads."""
    return f"{to_local(ms, tz):%Y-%m-%d %H:%M}"


def weekday_words(day: int) -> Words:
    """The name of a day of the week, counted from Sunday."""
    return (say("Sun"), say("Mon"), say("Tue"), say("Wed"), say("Thu"), say("Fri"), say("Sat"))[day % 7]


def clock_words(ms: int, tz: str | None = None) -> Words:
    """`clock_time`, for a chat."""
    moment = to_local(ms, tz)
    words = say(
        "{weekday} {day} {time}",
        weekday=weekday_words(moment.isoweekday()),
        day=str(moment.date()),
        time=f"{moment:%H:%M}",
    )
    return Gist(clock_time(ms, tz), words)


def from_iso(text: str) -> int:
    """Parse an ISO time that a program wrote. No offset means UTC."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise UserError(f"{one_line(text, 64)!r} is not an ISO time.", "Write it as 2030-01-02T09:00:00Z.") from None
    return _instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def parse_instant(text: str, tz: str | None, now: int) -> int:
    """Parse a time or a duration from now, as a person or a script wrote it. No offset means the zone `tz`.

    By 2030-01-02T09:00 OpenClaw's scripts mean UTC, and people their own clock. With no `tz`, it has to be both.
    """
    instant = _parse(text, zone(tz), now)
    iso = re.fullmatch(r"(\d{4}-?\d\d-?\d\d)T([\d:.,]+)", text.strip(), re.IGNORECASE)
    if tz is None and iso and instant != _parse(text, UTC, now):
        raise UserError(
            f"{iso[0]!r} could be in UTC or in {zone_name(None)}.",
            f'For {zone_name(None)} write "{iso[1]} {iso[2]}". For UTC write {iso[0]}Z.',
        )
    return instant


def parse_local_instant(text: str, tz: str | None, now: int) -> int:
    """Like `parse_instant`, for what no script wrote. A time of day is the next such time."""
    if not is_time_of_day(text):
        return _parse(text, zone(tz), now)
    found = _time_of_day(text)
    assert found
    clock = re.fullmatch(_DATES[0] + _CLOCK, f"2000-01-01 {found['clock']}")
    assert clock
    try:
        moment = _moment(clock, UTC)
    except ValueError as error:
        raise UserError(f"{one_line(text)!r} is not a time of day: {error}.", "Write one such as 17:30.") from None
    today = to_local(now, tz).date()
    seconds = moment.second * SECOND
    after = now - seconds
    if found["tomorrow"] or found["then"]:
        after = to_ms(datetime.combine(today + timedelta(days=1), datetime.min.time(), zone(tz))) - 1
    return next_opening(f"{moment:%H:%M}", tz, after) + seconds


def parse_past(text: str, tz: str | None, now: int) -> int:
    """Parse a past time, or how long ago it was. A time of day is the last such time."""
    typed = " ".join(text[:201].lower().split())
    if duration := as_delay(typed.removeprefix("-").removesuffix(" ago")):
        return max(now - parse_duration(duration), 0)
    examples = "Write how long ago, such as 24h, or a time such as 2030-01-02T09:00."
    today = to_local(now, tz).date()
    days = {"today": today, "yesterday": today - timedelta(days=1)}
    word, _, clock = typed.partition(" ")
    if word in days:
        readings = [f"{days[word]} {clock}"]
    elif found := _time_of_day(typed):
        readings = [text] if "tomorrow" in typed else [f"{day} {found['clock']}" for day in days.values()]
    else:
        readings = [text]
    for reading in readings:
        try:
            instant = _parse(reading, zone(tz), now)
        except UserError as error:
            raise UserError(error.cause, examples if error.words[1] is _EXAMPLES else error.remedy) from None
        if instant <= now:
            return instant
    raise UserError(f"{one_line(text)!r} is still to come.", examples)


def _time_of_day(text: str) -> re.Match[str] | None:
    typed = " ".join(text[:200].lower().replace("：", ":").split())
    typed = re.sub(r"([ap])\.m\.?", r"\1m", typed).replace("noon", "12:00")
    return re.fullmatch(_TIME_OF_DAY, typed, re.ASCII)


def is_time_of_day(text: str) -> bool:
    return bool(_time_of_day(text))


def as_delay(text: str) -> str | None:
    """A delay in words, such as "in two hours" or "half an hour from now", as a duration. None if it is not one."""
    typed = re.sub(r"^(in|after) | (from now|later)$", "", " ".join(text[:200].lower().split()))
    typed = re.sub(r"\ban?\b(?! half)", "1", re.sub(_SPELLED, _in_digits, typed))
    typed = re.sub(r"(\d+)( [a-z]+)? and a half", r"\1.5\2", typed).replace(" and ", " ")
    typed = re.sub(r"\b(1 )?quarter (of )?1 hour", "15m", re.sub(r"\b(a )?half (1 )?hour", "30m", typed))
    return typed if is_duration(typed) else None


def _in_digits(found: re.Match[str]) -> str:
    return str(sum(_NUMBERS[word] for word in re.split("[ -]", found[0])))


def depends_on_now(text: str) -> bool:
    return is_time_of_day(text) or as_delay(text) is not None


def _parse(text: str, local: tzinfo, now: int) -> int:
    if len(text) > 200:
        raise UserError("That time is over the limit of 200 characters.", _EXAMPLES)
    typed, shown = " ".join(text.lower().split()), repr(one_line(text))
    if duration := as_delay(typed):
        return now + parse_duration(duration)
    if re.fullmatch(r"\d{12,13}", typed):
        return int(typed)
    for date in _DATES:
        if found := re.fullmatch(date + _CLOCK, typed, re.ASCII):
            try:
                moment = _moment(found, local)
            except ValueError as error:
                raise UserError(f"{shown} is not a time: {error}.", _EXAMPLES) from None
            instant = _instant(moment)
            # A bare date means the start of that day, even where clocks skip midnight.
            if found["hour"] and moment.tzinfo is local and not _exists(moment):
                raise UserError(
                    f"There is no such time as {shown} in {name_of(local)}: the clocks go forward over it.",
                    "Choose a time before or after the change, or add an offset such as +01:00.",
                )
            return instant
    raise UserError(_why_not_a_time(typed, shown), _EXAMPLES)


def _why_not_a_time(typed: str, shown: str) -> Words:
    if re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d", typed):
        return say(
            "{text} is ambiguous: without the year first, the day and the month can be read either way round.",
            text=shown,
        )
    if re.fullmatch(r"\d{9,11}", typed):
        return f"{shown} is ambiguous: a bare number is milliseconds since 1970, and this one looks like seconds."
    if is_time_of_day(typed):
        return f"{shown} has no date."
    return say("{text} is not a time or a duration.", text=shown)


def _moment(found: re.Match[str], local: tzinfo) -> datetime:
    month = found["month"]
    number = next((n for n, name in enumerate(MONTHS, 1) if name.lower().startswith(month)), 0)
    if not number and not month.isdigit():
        raise ValueError(f"{month} is not a month")
    hour = int(found["hour"] or 0)
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("with am or pm the hour must be 1 to 12")
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    moment = datetime.fromisoformat(
        f"{found['year']}-{number or int(month):02}-{int(found['day']):02}"
        f"T{hour:02}:{found['minute'] or '00'}:{found['second'] or '00'}{found['offset'] or ''}"
    )
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC if found["utc"] else local)


def _instant(moment: datetime) -> int:
    if moment.year not in YEARS:
        raise UserError(f"The year {moment.year} is out of range.", f"Use a year from {YEARS[0]} to {YEARS[-1]}.")
    return to_ms(moment)


def _exists(moment: datetime) -> bool:
    """Whether the zone's clocks ever show this time. They skip some when they go forward."""
    return moment.astimezone(UTC).astimezone(moment.tzinfo).replace(tzinfo=None) == moment.replace(tzinfo=None)


def _minute_of_day(clock: str) -> int:
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


def within_hours(start: str, end: str, tz: str | None, now: int) -> bool:
    """Whether the wall clock is from `start` up to `end`. An end before the start runs across midnight."""
    moment = to_local(now, tz)
    minute, opens, closes = moment.hour * 60 + moment.minute, _minute_of_day(start), _minute_of_day(end)
    return opens <= minute < closes if opens <= closes else minute >= opens or minute < closes


def next_opening(start: str, tz: str | None, now: int) -> int:
    """The first instant after `now` at which the wall clock reaches `start`."""
    midnight = to_local(now, tz).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    while True:
        opening = midnight + timedelta(minutes=_minute_of_day(start))
        while not _exists(opening):
            opening += timedelta(minutes=1)
        for fold in (0, 1):
            instant = to_ms(opening.replace(fold=fold))
            if instant > now:
                return instant
        midnight += timedelta(days=1)
