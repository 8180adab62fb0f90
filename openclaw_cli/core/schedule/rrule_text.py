"""The text of an RFC 5545 recurrence rule, checked part by part. dateutil lets wrong values through."""

import re

import msgspec

from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.text import one_line

LONGEST = 2000
EXAMPLE = "A rule looks like 'FREQ=WEEKLY;BYDAY=MO,FR;BYHOUR=9;BYMINUTE=0'."
SHORT_PERIODS = {"SECONDLY": 1, "MINUTELY": 60, "HOURLY": 3600}

_FREQUENCIES = (*SHORT_PERIODS, "DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_NUMBERS = {
    "INTERVAL": (1, 1_000_000),
    "COUNT": (1, 1_000_000),
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
}
_PARTS = ("FREQ", "UNTIL", "BYDAY", "WKST", "DTSTART", *_NUMBERS)


class RuleParts(msgspec.Struct, frozen=True):
    freq: str
    interval: int
    occurrences: int | None  # COUNT
    by: dict[str, tuple[int, ...]]  # the numeric BY parts, ascending
    weekdays: tuple[tuple[int, int], ...]  # (weekday with Monday 0, which one of the period or 0 for each)
    week_start: int
    start: str | None
    start_zone: str | None
    until: str | None


def looks_like_rule(text: str) -> bool:
    return bool(re.search(r"FREQ\s*=|RRULE|DTSTART|BY[A-Z]+=", text.upper()))


def read_rule(text: str) -> RuleParts:
    text, start_zone = _take_start_zone(_normalized(text))
    written = _split(text)
    if "FREQ" not in written:
        raise UserError("The rule has no FREQ.", EXAMPLE)
    freq = _one_of("FREQ", written["FREQ"], _FREQUENCIES)
    by = {name: _numbers(name, value) for name, value in written.items() if name in _NUMBERS}
    weekdays = tuple(sorted(set(map(_weekday, written["BYDAY"].split(","))))) if "BYDAY" in written else ()
    _check_parts_fit(freq, by, weekdays)
    interval = by.pop("INTERVAL", (1,))[0]
    count = by.pop("COUNT", (None,))[0]
    week_start = _WEEKDAYS.index(_one_of("WKST", written.get("WKST", "MO"), _WEEKDAYS))
    return RuleParts(
        freq, interval, count, by, weekdays, week_start, written.get("DTSTART"), start_zone, written.get("UNTIL")
    )


def _normalized(text: str) -> str:
    """The rule in capitals, with no space round = and commas. Refuses what is too long or not supported."""
    if len(text) > LONGEST:
        raise UserError(f"The rule is over the limit of {LONGEST:,} characters.", EXAMPLE)
    # A shell passes \n between quotes as two characters.
    text = re.sub(r"\s*([=,])\s*", r"\1", text.replace("\\n", "\n")).upper()
    if other := re.search("EXDATE|RDATE|EXRULE", text):
        raise UserError(f"{other[0]} is not supported: a schedule is one RRULE, with or without a DTSTART.", EXAMPLE)
    return text


def _take_start_zone(text: str) -> tuple[str, str | None]:
    """Rewrite `DTSTART;TZID=ZONE:TIME` as the ordinary part `DTSTART=TIME`. Returns the new text and the zone."""
    start = re.search(r"DTSTART((?:;[^:;\s]+)*):", text)
    if not start:
        return text, None
    zone = re.search(r'TZID="?([^";]+)', start[1])
    return text.replace(start[0], "DTSTART="), zone[1] if zone else None


def _split(text: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for part in re.findall(r"[^;\s]+", text.replace("RRULE:", ";")):
        name, _, value = part.partition("=")
        if name not in _PARTS:
            raise UserError(f"{one_line(name, 40)!r} is not a part of a rule.", did_you_mean(name, _PARTS) or EXAMPLE)
        if name in parts:
            raise UserError(f"The rule gives {name} twice.", EXAMPLE)
        parts[name] = value
    return parts


def _check_parts_fit(freq: str, by: dict[str, tuple[int, ...]], weekdays: tuple[tuple[int, int], ...]) -> None:
    if freq not in ("MONTHLY", "YEARLY") and any(which for _, which in weekdays):
        raise UserError("A numbered BYDAY needs FREQ=MONTHLY or YEARLY.", "For example: 'FREQ=MONTHLY;BYDAY=1MO'.")
    if (freq == "MONTHLY" or "BYMONTH" in by) and any(abs(which) > 5 for _, which in weekdays):
        raise UserError("A month has at most 5 of each weekday.", "For the last one write -1, as in BYDAY=-1FR.")
    if freq != "YEARLY" and "BYWEEKNO" in by:
        raise UserError("BYWEEKNO needs FREQ=YEARLY.", "For example: 'FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO'.")


def _one_of(name: str, value: str, known: tuple[str, ...]) -> str:
    if value not in known:
        raise UserError(f"{one_line(value, 40)!r} is not a valid {name}.", f"Use one of {', '.join(known)}.")
    return value


def _numbers(name: str, value: str) -> tuple[int, ...]:
    low, high = _NUMBERS[name]
    typed = value.split(",") if name.startswith("BY") else [value]
    for number in typed:
        if not re.fullmatch(r"[+-]?\d{1,9}", number) or not low <= int(number) <= high or (low and not int(number)):
            raise UserError(
                f"{one_line(number, 40)!r} is not a valid {name}.",
                f"Use {low} to {high:,}{' but not 0' if low < 0 else ''}, as in {name}=2.",
            )
    return tuple(sorted(set(map(int, typed))))


def _weekday(text: str) -> tuple[int, int]:
    found = re.fullmatch(rf"([+-]?0?(?:[1-9]|[1-4]\d|5[0-3]))?({'|'.join(_WEEKDAYS)})", text)
    if not found:
        raise UserError(f"{one_line(text, 40)!r} is not a valid BYDAY.", "Use MO to SU, as in BYDAY=MO,FR or -1FR.")
    return _WEEKDAYS.index(found[2]), int(found[1] or 0)
