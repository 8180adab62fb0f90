"""The schedule of an OpenClaw job, in each shape that jobs.json has had."""

import re
from typing import Any

from msgspec.structs import replace

from openclaw_cli.core.durations import SECOND, is_duration, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    AfterSchedule,
    AtSchedule,
    CronSchedule,
    EverySchedule,
    ManualSchedule,
    OnExitSchedule,
    RruleSchedule,
    Schedule,
    StreamSchedule,
    WatchSchedule,
)
from openclaw_cli.core.schedule.schedules import check_schedule, cron_schedule
from openclaw_cli.core.times import iso_utc, parse_instant
from openclaw_cli.features.cron.intake import MILLISECONDS, Notes, not_carried
from openclaw_cli.features.importing.loose_json import Fields, fields_of, fit, pop_first

_KEYS_BY_KIND = {
    "cron": ("expr", "cron", "expression"),
    "every": ("everyMs", "ms", "intervalMs", "everySeconds", "every", "interval"),
    "at": ("at", "atMs"),
    "rrule": ("rule", "rrule"),
}
# The last three are ours alone, and come from our own `cron list --json`.
_EVENT_KINDS: dict[str, type[Schedule]] = {
    "on-exit": OnExitSchedule, "stream": StreamSchedule,
    "manual": ManualSchedule, "after": AfterSchedule, "watch": WatchSchedule,
}  # fmt: skip
_KIND_ALIASES = {"interval": "every", "once": "at", "onexit": "on-exit"}


def take_schedule(job: Fields, created: int, notes: Notes) -> Schedule:
    """Read a job's schedule, and remove its keys from `job`.

    An interval with no anchor counts from `created`, as in OpenClaw.
    """
    written = pop_first(job, "schedule", "cron")
    if written is None:
        raise UserError("It has no schedule.")
    fields = _from_text(written) if isinstance(written, str) else fields_of(written, "schedule")
    kind = _take_kind(fields)
    if kind in _EVENT_KINDS:
        return fit(fields, _EVENT_KINDS[kind], "schedule.", notes)
    key = next((key for key in _KEYS_BY_KIND[kind] if key in fields), None)
    if key is None:
        raise UserError(f"Its {kind} schedule has no {_KEYS_BY_KIND[kind][0]}.")
    value = pop_first(fields, *_KEYS_BY_KIND[kind])
    tz = _take_zone(fields, job)
    schedule: Schedule
    if kind == "at":
        notes += [not_carried(f"schedule.{name}") for name in fields]
        return AtSchedule(iso_utc(_instant(value, tz, created)))
    if kind == "cron":
        schedule = fit(fields | {"expr": value}, CronSchedule, "schedule.", notes)
        schedule = replace(cron_schedule(schedule.expr, tz), stagger_ms=schedule.stagger_ms)
    elif kind == "every":
        schedule = fit(
            {"anchorMs": created, **fields, "everyMs": _interval_ms(key, value)}, EverySchedule, "schedule.", notes
        )
    else:
        schedule = fit({"anchorMs": created, **fields, "rule": value, "tz": tz}, RruleSchedule, "schedule.", notes)
    check_schedule(schedule)
    return schedule


def _take_kind(fields: Fields) -> str:
    """Take the schedule's kind, or tell it from the other keys."""
    inferred = next((kind for kind, keys in _KEYS_BY_KIND.items() if any(key in fields for key in keys)), "")
    kind = str(pop_first(fields, "kind", "type") or inferred).strip().lower()
    kind = _KIND_ALIASES.get(kind, kind)
    known = (*_KEYS_BY_KIND, *_EVENT_KINDS)
    if kind not in known:
        raise UserError(f"The schedule kind {kind!r} is unknown.", f"The kinds are {', '.join(known)}.")
    return kind


def _take_zone(schedule: Fields, job: Fields) -> str | None:
    """Take the zone from both the schedule and the job. The schedule's wins."""
    zones = [pop_first(holder, "tz", "timezone", "timeZone") for holder in (schedule, job)]
    return next((str(zone).strip() or None for zone in zones if zone), None)


def _from_text(text: str) -> Fields:
    text = text.strip()
    if interval := re.fullmatch(r"@?every\s+(.*)", text, re.IGNORECASE):
        return {"every": interval[1]}
    if "FREQ=" in text.upper():
        return {"rule": text}
    return {"expr": text} if text.startswith("@") or len(text.split()) >= 5 else {"at": text}


def _interval_ms(key: str, value: Any) -> Any:
    if isinstance(value, str) and is_duration(value):
        return parse_duration(value)
    if key in ("every", "interval"):
        raise UserError(f"schedule.{key}: {value!r} has no unit.", 'Write it as "30m", or give everyMs.')
    return parse_duration(f"{value}s") if key == "everySeconds" else value


def _instant(value: Any, tz: str | None, created: int) -> int:
    text = str(value).strip()
    if number := re.fullmatch(r"(\d{9,18})(?:\.0)?", text):
        if int(number[1]) not in MILLISECONDS:
            advice = f"If it counts seconds, write {int(number[1]) * SECOND}."
            raise UserError(f"schedule.at: {text} is not a time in milliseconds.", advice)
        return int(number[1])
    if is_duration(text):
        raise UserError(f"schedule.at: {text!r} does not say when it began.", "Write a date and a time.")
    return parse_instant(text, tz or "UTC", created)
