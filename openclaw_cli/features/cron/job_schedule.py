"""The schedule or trigger that a patch gives a job."""

from typing import Any

from msgspec.structs import replace

from openclaw_cli.core.durations import parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import (
    NOTHING,
    SCHEDULES,
    JobPatch,
    OptionError,
    about_option,
    absolute_path,
    as_tuple,
    at_most_one,
    refuse_given,
    sets_or_clears,
)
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
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.times import parse_instant
from openclaw_cli.core.zones import LOCAL, stored_name
from openclaw_cli.features.cron.job_rules import MAX_LIST

_SCHEDULE_OPTIONS: dict[str, tuple[Any, str]] = {
    "tz": (CronSchedule | RruleSchedule | AtSchedule, "a cron expression, a recurrence rule or a time"),
    "stagger": (CronSchedule, "a cron expression"),
    "exact": (CronSchedule, "a cron expression"),
    "anchor": (EverySchedule | RruleSchedule, "an interval or a recurrence rule"),
    "on_exit_cwd": (OnExitSchedule, "a command to wait for"),
    "after_status": (AfterSchedule, "a job to follow"),
    **{f"stream_{field}": (StreamSchedule, "a stream command") for field in StreamSchedule.__struct_fields__},
}


def patched_schedule(old: Schedule | None, patch: JobPatch, now: int) -> Schedule:
    """The schedule that the patch declares, or else the old one, with the patch's schedule options applied."""
    at_most_one(patch, "stagger", "exact")
    tz = _zone(old, patch)
    with about_option("anchor"):
        anchor = now if patch.anchor is None else parse_instant(patch.anchor, patch.tz, now)
    declared = _declared_schedule(patch, tz, anchor, now)
    schedule = declared or old
    if schedule is None:
        raise UserError("The job has no schedule.", 'Give one, such as "0 9 * * 1-5" or "every 1h", or make it manual.')
    _refuse_options_of_other_kinds(schedule, patch, is_new=declared is not None)
    if isinstance(schedule, CronSchedule | RruleSchedule) and sets_or_clears(patch, ["tz"]):
        schedule = replace(schedule, tz_kept=False)
    match schedule:
        case CronSchedule():
            return replace(schedule, tz=tz, stagger_ms=_stagger(schedule.expr, old, patch))
        case RruleSchedule():
            return declared or replace(schedule, tz=tz)
        case OnExitSchedule():
            return replace(schedule, cwd=_on_exit_cwd(old, patch))
        case AfterSchedule():
            return replace(schedule, status=_after_status(old, patch))
        case StreamSchedule():
            return _stream(old if isinstance(old, StreamSchedule) else schedule, patch)
    return schedule


def _zone(old: Schedule | None, patch: JobPatch) -> str | None:
    if patch.tz is not None:
        with about_option("tz"):
            return stored_name(patch.tz)
    return old.tz if isinstance(old, CronSchedule | RruleSchedule) and "tz" not in patch.clear else None


def _refuse_options_of_other_kinds(schedule: Schedule, patch: JobPatch, *, is_new: bool) -> None:
    is_stored_time = isinstance(schedule, AtSchedule) and not is_new  # in UTC, so a zone alone cannot change it
    for name, (kinds, words) in _SCHEDULE_OPTIONS.items():
        if is_stored_time or not isinstance(schedule, kinds):
            refuse_given(patch, [name], f"goes with {words} only")


def options_of_other_kinds(kind: type[Schedule]) -> list[str]:
    """The schedule options that do not go with this kind of schedule."""
    return [name for name, (kinds, _) in _SCHEDULE_OPTIONS.items() if not issubclass(kind, kinds)]


def _on_exit_cwd(old: Schedule | None, patch: JobPatch) -> str | None:
    if patch.on_exit_cwd is not None:
        return absolute_path(patch.folder, patch.on_exit_cwd)
    return old.cwd if isinstance(old, OnExitSchedule) and "on_exit_cwd" not in patch.clear else None


def _after(references: tuple[str, ...]) -> AfterSchedule:
    if not (0 < len(references) <= MAX_LIST and all(map(str.strip, references))):
        raise OptionError("after", f" takes 1 to {MAX_LIST} jobs, and none may be empty.", "Give a job's name or id.")
    return AfterSchedule("").with_jobs(map(str.strip, references))


def _after_status(old: Schedule | None, patch: JobPatch) -> str:
    if patch.after_status:
        return patch.after_status
    return old.status if isinstance(old, AfterSchedule) and "after_status" not in patch.clear else "ok"


def in_kept_zone(new: Schedule, old: Schedule) -> Schedule:
    """Keep the host's zone that an upgrade or an import gave a job, when its file or script declares it again."""
    zoned = CronSchedule | RruleSchedule
    if isinstance(new, zoned) and isinstance(old, zoned) and old.tz_kept and new.tz in (None, LOCAL):
        return replace(new, tz=LOCAL, tz_kept=True)
    return new


def on_old_grid(new: Schedule, old: Schedule, patch: JobPatch | None) -> Schedule:
    """Keep the old anchor when the same interval or rule is given again, and the patch names no anchor."""
    anchored = EverySchedule | RruleSchedule
    if isinstance(new, anchored) and isinstance(old, anchored) and not (patch and patch.anchor):
        return old if replace(new, anchor_ms=old.anchor_ms) == old else new
    return new


def _stream(old: StreamSchedule, patch: JobPatch) -> StreamSchedule:
    """Apply the stream options. A pattern alone selects the mode `match`, and leaving that mode drops it."""
    changes: dict[str, Any] = {}
    for field in StreamSchedule.__struct_fields__:
        if sets_or_clears(patch, [f"stream_{field}"]):
            changes[field] = getattr(patch, f"stream_{field}")
    if patch.stream_cwd is not None:
        with about_option("stream_cwd"):
            changes["cwd"] = absolute_path(patch.folder, patch.stream_cwd)
    if "match" in changes:
        changes.setdefault("mode", None if changes["match"] is None else "match")
    elif changes.get("mode", "match") != "match":
        changes["match"] = None
    return replace(old, **changes)


def _declared_schedule(patch: JobPatch, tz: str | None, anchor: int, now: int) -> Schedule | None:
    kind = at_most_one(patch, "schedule", *SCHEDULES)
    if patch.schedule is not None:
        return schedules.parse_schedule(patch.schedule, tz, now)
    with about_option(kind or ""):
        if patch.cron is not None:
            return schedules.cron_schedule(patch.cron, tz)
        if patch.every is not None:
            return schedules.every_schedule(patch.every, anchor)
        if patch.at is not None:
            return schedules.at_schedule(patch.at, patch.tz, now)
        if patch.rrule is not None:
            return schedules.rrule_schedule(patch.rrule, tz, anchor)
        if patch.watch is not None:
            paths = as_tuple(patch.watch)
            return WatchSchedule(tuple(dict.fromkeys(absolute_path(patch.folder, each) for each in paths)))
    if patch.manual:
        return ManualSchedule()
    if patch.after is not None:
        return _after(as_tuple(patch.after))
    if patch.stream_command is not None:
        return StreamSchedule(patch.stream_command)
    return None if patch.on_exit is None else OnExitSchedule(patch.on_exit)


def _stagger(expr: str, old: Schedule | None, patch: JobPatch) -> int | None:
    """The stagger for a cron expression. A chosen one survives a new expression; a default one is recomputed."""
    if patch.exact:
        return 0
    if patch.stagger is not None:
        with about_option("stagger"):
            return None if patch.stagger == NOTHING else parse_duration(patch.stagger, allow_zero=True)
    if isinstance(old, CronSchedule) and "stagger" not in patch.clear:
        was_chosen = old.stagger_ms not in (None, schedules.default_stagger_ms(old.expr))
        if was_chosen or old.expr == expr:
            return old.stagger_ms
    return schedules.default_stagger_ms(expr)
