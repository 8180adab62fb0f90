"""A job file's [defaults]: keys for each of its jobs that can use them."""

from collections.abc import Iterator
from typing import Any

from openclaw_cli.config.tables import convert
from openclaw_cli.core import jobs
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import PAYLOADS, SCHEDULES, JobOptions, given_of
from openclaw_cli.core.record import key_name
from openclaw_cli.core.rights import FLAGS, OF_COMMANDS
from openclaw_cli.features.cron.job_build import PAYLOAD_OPTIONS, RECIPIENT_OPTIONS
from openclaw_cli.features.cron.job_schedule import options_of_other_kinds

_OF_ONE_JOB = ("name", "id", "display_name", "declaration_key", *SCHEDULES, *PAYLOADS)
_KINDS: dict[str, type[jobs.Schedule]] = {
    "cron": jobs.CronSchedule, "every": jobs.EverySchedule, "at": jobs.AtSchedule, "rrule": jobs.RruleSchedule,
    "on_exit": jobs.OnExitSchedule, "manual": jobs.ManualSchedule, "after": jobs.AfterSchedule,
    "watch": jobs.WatchSchedule, "stream_command": jobs.StreamSchedule,
}  # fmt: skip
# A job's own key, and the defaults that it takes the place of.
_REPLACES = {
    "timeout": ("timeout_seconds",), "timeout_seconds": ("timeout",),
    "no_output_timeout": ("no_output_timeout_seconds",), "no_output_timeout_seconds": ("no_output_timeout",),
    "stagger": ("exact",), "exact": ("stagger",),
    "webhook": ("deliver", *RECIPIENT_OPTIONS), "deliver": ("webhook",),
    "channel": ("webhook", "deliver"), "to": ("webhook", "deliver", "thread_id"),
}  # fmt: skip
# A key, and the options that only a job with that key can use. Each key comes before those that need it.
_NEEDED_BY = {
    "sources": ("source_select", "on_change"),
    "projects": ("worktree", *jobs.WORKTREE_OPTIONS),
    "branch": ("pull_request", "push"),
    "pull_request": ("forge",),
}
_PACING = ("pacing_min", "pacing_max")


def check_defaults(defaults: dict[str, Any], place: str) -> None:
    for name in given_of(convert(defaults, JobOptions, place), _OF_ONE_JOB):
        raise UserError(f"{place}: {key_name(name)}: this key belongs to one job.", "Move it into each [[jobs]].")


def with_defaults(table: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """A job's table with the defaults that apply to it. A table within both, such as env, is merged."""
    left_out = set(map(key_name, _not_for(table, defaults)))
    for needed, options in _NEEDED_BY.items():
        usable = {key: value for key, value in defaults.items() if key not in left_out} | table
        if not usable.get(key_name(needed)):
            left_out.update(map(key_name, options))
    merged = {key: value for key, value in defaults.items() if key not in left_out}
    for key, value in table.items():
        are_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if are_tables else value
    return merged


def _not_for(table: dict[str, Any], defaults: dict[str, Any]) -> Iterator[str]:
    """The options that this job replaces, or has no use for."""
    for own, replaced in _REPLACES.items():
        if key_name(own) in table:
            yield from replaced
    has_other_channel = "channel" in table or ":" in str(table.get("to", ""))
    if has_other_channel and table.get("channel") != defaults.get("channel", ""):
        yield from RECIPIENT_OPTIONS
    for name, kind in _KINDS.items():
        if key_name(name) in table:
            yield from _not_for_schedule(kind, defaults)
    yield from _not_for_payload(defaults | table)


def _not_for_schedule(kind: type[jobs.Schedule], defaults: dict[str, Any]) -> Iterator[str]:
    yield from options_of_other_kinds(kind)
    if issubclass(kind, jobs.EventSchedule):
        yield from ("missed", "missed_window")
    if issubclass(kind, jobs.EventSchedule | jobs.AtSchedule):
        yield from ("workdays", *_PACING)
    keeps_events = kind in (jobs.AfterSchedule, jobs.WatchSchedule, jobs.StreamSchedule)
    if kind is jobs.ManualSchedule or (keeps_events and defaults.get("overlap") == "replace"):
        yield "overlap"
    yield "expect_every" if kind in (jobs.AtSchedule, jobs.OnExitSchedule) else "delete_after_run"


def _not_for_payload(keys: dict[str, Any]) -> Iterator[str]:
    own = next((name for name in PAYLOADS if key_name(name) in keys), "")
    for options in PAYLOAD_OPTIONS.values():
        yield from (name for name in options if name not in PAYLOAD_OPTIONS.get(own, ()))
    if own not in ("message", "flow"):
        used_in_sandbox = OF_COMMANDS if "verify" in keys or "setup" in keys else ()
        yield from (right for right in FLAGS if right not in used_in_sandbox)
    if own not in ("message", "flow", "system_event"):
        yield from ("daily_tokens", "daily_cost")
    if own != "remind":
        yield "nag"
    if own != "message":
        yield from _PACING
    if own != "message" or not ("verify" in keys or "outputSchema" in keys):
        yield "verify_attempts"
