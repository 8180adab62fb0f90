"""Durations as people type and read them. Inside the product a duration is whole milliseconds."""

import re

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Gist, Phrase, Words, say, sentences

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST = 36_500 * DAY
# Every run has a time limit, so one that asks for none gets one that it will not meet by accident.
UNLIMITED_SECONDS = 7 * DAY // SECOND

_UNITS = {
    name: size
    for size, names in (
        (1, "ms msec msecs millisecond milliseconds"),
        (SECOND, "s sec secs second seconds"),
        (MINUTE, "m min mins minute minutes"),
        (HOUR, "h hr hrs hour hours"),
        (DAY, "d day days"),
        (7 * DAY, "w wk week weeks"),
    )
    for name in names.split()
}
_PART = r"(\d{1,15}(?:\.\d{1,9})?|\.\d{1,9})\s*([a-z]+)[\s,]*"
_EXAMPLES = "Write a number and a unit, such as 250ms, 90s, 1.5h, 1h30m or '2 hours'."


def _parts(text: str) -> list[tuple[str, str]]:
    typed = text.strip().lower().removeprefix("+")
    if typed[:-1].isdecimal() and len(typed) <= 15 and typed[-1] in _UNITS:  # the config's defaults need no pattern
        return [(typed[:-1], typed[-1])]
    parts = re.findall(_PART, typed) if re.fullmatch(f"(?:{_PART})+", typed) else []
    return parts if all(unit in _UNITS for _, unit in parts) else []


def is_duration(text: str) -> bool:
    return bool(_parts(text))


def parse_duration(text: str, *, allow_zero: bool = False) -> int:
    if allow_zero and text.strip() == "0":
        return 0
    parts = _parts(text)
    if not parts:
        raise UserError(f"{text!r} is not a duration.", _EXAMPLES)
    total = round(sum(float(number) * _UNITS[unit] for number, unit in parts))
    if total == 0 and not allow_zero:
        raise UserError(f"The duration {text!r} must be at least 1ms.", _EXAMPLES)
    if total > LONGEST:
        raise UserError(f"The duration {text!r} is over the limit of 100 years.", _EXAMPLES)
    return total


def time_limit(seconds: int) -> int:
    """The limit that a number of seconds asks for. As in OpenClaw, 0 asks for none."""
    return seconds or UNLIMITED_SECONDS


def format_duration(ms: int) -> str:
    """Write a duration exactly, as in 1h30m, so that `parse_duration` gives the same number back."""
    text = ""
    for unit in ("d", "h", "m", "s", "ms"):
        count, ms = divmod(ms, _UNITS[unit])
        if count:
            text += f"{count}{unit}"
    return text or "0s"


def _amount(count: int, unit: str) -> Phrase:
    return {
        "d": say("{count}d", count=count),
        "h": say("{count}h", count=count),
        "m": say("{count}m", count=count),
        "s": say("{count}s", count=count),
        "ms": say("{count}ms", count=count),
    }[unit]


def exact_words(ms: int) -> Words:
    """`format_duration`, for a chat."""
    exact = format_duration(ms)
    return Gist(exact, sentences(*(_amount(int(count), unit) for count, unit in _parts(exact))))


def rough_words(ms: int) -> Phrase:
    """Round a duration to one unit, as in 3h."""
    unit = "ms" if ms < SECOND else next((unit for unit in ("d", "h", "m") if ms >= 2 * _UNITS[unit]), "s")
    return _amount(round(ms / _UNITS[unit]), unit)


def relative_words(instant: int, now: int) -> Phrase:
    if abs(instant - now) < SECOND:
        return say("now")
    duration = rough_words(abs(instant - now))
    return say("in {duration}", duration=duration) if instant > now else say("{duration} ago", duration=duration)


def rough_duration(ms: int) -> str:
    return str(rough_words(ms))


def relative(instant: int, now: int) -> str:
    return str(relative_words(instant, now))
