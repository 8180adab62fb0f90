"""The options that would make a stored job again. Those at their defaults are None."""

from typing import Any, assert_never

import msgspec

from openclaw_cli.core.durations import SECOND, format_duration
from openclaw_cli.core.job_patch import NOTHING, AlertOptions, JobOptions, defaults, option_name
from openclaw_cli.core.jobs import (
    AfterSchedule,
    AtSchedule,
    Command,
    CronSchedule,
    EverySchedule,
    FailureAlert,
    Job,
    ManualSchedule,
    OnExitSchedule,
    RruleSchedule,
    Schedule,
    StreamSchedule,
    WatchSchedule,
    shell_line,
)
from openclaw_cli.core.schedule.schedules import default_stagger_ms
from openclaw_cli.core.times import iso_utc
from openclaw_cli.core.variables import escaped
from openclaw_cli.features.cron.job_build import default_session


def job_options(job: Job) -> JobOptions:
    options = options_of(job) | options_of(job.payload) | _schedule(job.schedule) | _delivery(job)
    options |= {
        "enabled": _unless(True, job.enabled),
        "session": _unless(default_session(job.payload), job.session_target),
        "wake": _unless("now", job.wake_mode),
        "delete_after_run": _unless(job.is_one_shot or None, job.delete_after_run),
    }
    if isinstance(job.payload, Command):
        options |= _command(job.payload)
    if job.pacing:
        options |= {"pacing_min": job.pacing.min, "pacing_max": job.pacing.max}
    alert = job.failure_alert
    if isinstance(alert, FailureAlert):
        options["failure_alert"] = AlertOptions(**options_of(alert) | dict[str, Any](after=alert.after or NOTHING))
    return JobOptions(**{name: options.get(name) for name in JobOptions.__struct_fields__})


def options_of(record: msgspec.Struct) -> dict[str, Any]:
    """Each field that is not at its default, under its option's name."""
    options = {}
    for field, default in defaults(type(record)).items():
        value = getattr(record, field)
        if value == default or field in ("created_at_ms", "updated_at_ms"):
            continue
        if field.endswith("_ms"):
            value = format_duration(value)
        elif field.endswith("_seconds"):
            value = format_duration(value * SECOND)
        options[option_name(field)] = value
    return options


def _unless(default: object, value: object) -> object:
    """The option for a value: None at its default, and `NOTHING` when it is unset although the default is not."""
    if value == default:
        return None
    return NOTHING if value is None else value


def _command(command: Command) -> dict[str, Any]:
    """The options that are not written as they are stored: a shell line, and literal variables."""
    options: dict[str, Any] = {}
    line = shell_line(command.argv)
    if line and line.strip():
        options["command"] = line
    if command.env and not command.fill_env:
        options["env"] = {name: escaped(value) for name, value in command.env.items()}
    return options


def _schedule(schedule: Schedule) -> dict[str, Any]:
    match schedule:
        case CronSchedule(expr, tz, 0):
            return {"cron": expr, "tz": tz, "exact": True}
        case CronSchedule(expr, tz, stagger_ms):
            stagger = _unless(default_stagger_ms(expr), stagger_ms)
            return {"cron": expr, "tz": tz, "stagger": stagger and format_duration(stagger_ms or 0)}
        case EverySchedule(every_ms, anchor_ms):
            return {"every": format_duration(every_ms), "anchor": iso_utc(anchor_ms)}
        case AtSchedule(at):
            return {"at": at}
        case RruleSchedule(rule, anchor_ms, tz):
            return {"rrule": rule, "tz": tz, "anchor": iso_utc(anchor_ms)}
        case OnExitSchedule(command, cwd):
            return {"on_exit": command, "on_exit_cwd": cwd}
        case ManualSchedule():
            return {"manual": True}
        case AfterSchedule(job_id, status, others):
            return {"after": schedule.job_ids if others else job_id, "after_status": _unless("ok", status)}
        case WatchSchedule(paths):
            return {"watch": paths}
        case StreamSchedule():
            return {f"stream_{field}": value for field, value in msgspec.structs.asdict(schedule).items()}
        case _:
            assert_never(schedule)


def _delivery(job: Job) -> dict[str, Any]:
    delivery, on_main = job.delivery, job.session_target == "main"
    if delivery is None:
        return {"deliver": None if on_main else NOTHING}
    if delivery.mode == "webhook":
        return options_of(delivery) | {"webhook": delivery.to, "to": None}
    return options_of(delivery) | {
        "deliver": False if delivery.mode == "none" else on_main or None,
        "channel": "last" if delivery.follow_last else _unless("last", delivery.channel),
    }
