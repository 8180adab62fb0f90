"""Make a job from a patch, or change one by it. Every default is here, in `job_schedule` or on the job's record."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.durations import SECOND, format_duration, parse_duration, time_limit
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.job_patch import (
    NOTHING,
    PAYLOADS,
    AlertOptions,
    JobPatch,
    Names,
    OptionError,
    Options,
    about_option,
    absolute_path,
    as_tuple,
    at_most_one,
    defaults,
    given_of,
    option_name,
    refuse_given,
    sets_or_clears,
)
from openclaw_cli.core.jobs import (
    ALERT_AFTER,
    ANNOUNCE,
    TOOLS,
    Command,
    Delivery,
    FailureAlert,
    Job,
    Pacing,
    Payload,
    Relay,
    Schedule,
    SystemEvent,
    lock_name,
    shell,
)
from openclaw_cli.core.masking import MASK
from openclaw_cli.core.rights import Grants, host_name, readable_path, variable_name
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.text import one_line
from openclaw_cli.core.variables import filled, names_in
from openclaw_cli.features.cron.job_rules import can_try_again
from openclaw_cli.features.cron.job_schedule import in_kept_zone, on_old_grid, patched_schedule
from openclaw_cli.features.cron.job_text import suggest_name

R = TypeVar("R", bound=msgspec.Struct)

_PATHS = ("projects", "cwd", "flow")
RECIPIENT_OPTIONS = ("channel", "to", "account", "thread_id")


def _options_of(kind: type[msgspec.Struct]) -> list[str]:
    """The options of a kind of payload, with both spellings of a time limit."""
    own = set(map(option_name, kind.__struct_fields__))
    return [name for name in JobPatch.__struct_fields__ if option_name(name) in own]


PAYLOAD_OPTIONS = {key: _options_of(kind) for key, kind in PAYLOADS.items()}


def new_job(patch: JobPatch, now: int) -> Job:
    """Make a job from a patch. A patch with a schedule and no payload makes an alarm, unless it has sources."""
    schedule = patched_schedule(None, patch, now)
    when = one_line(schedules.describe(schedule), 150) if is_alarm(patch) else ""
    settings = given_of(patch, ("projects", *(name for names in PAYLOAD_OPTIONS.values() for name in names)))
    if is_alarm(patch) and (settings or patch.session not in (None, "main")):
        raise UserError("The job has nothing to run.", "Give it a message, a command or a flow.")
    event = SystemEvent(f"Alarm: {patch.name or when}")
    alarm = Job(new_id(), f"Alarm {when}", True, now, now, schedule, "main", "now", event)
    if patch.sources and not has_payload(patch):
        alarm = replace(
            alarm, payload=Relay(), session_target="isolated", delivery=_delivery(None, JobPatch(), on_main=False)
        )
    job = _with_settings(replace(alarm, delete_after_run=alarm.is_one_shot or None), schedule, patch)
    if patch.name is None and not is_alarm(patch):
        return replace(job, name=suggest_name(job.payload, schedule, job.sources))
    return job


def has_payload(patch: JobPatch) -> bool:
    return bool(given_of(patch, PAYLOADS))


def is_alarm(patch: JobPatch) -> bool:
    return not (has_payload(patch) or patch.sources)


def changed_job(old: Job, patch: JobPatch, now: int) -> Job:
    """Apply a patch to a job.

    What the patch does not name stays, unless it belongs to a kind of schedule or payload that the patch replaces.
    """
    schedule = patched_schedule(old.schedule, patch, now)
    new = _with_settings(old, on_old_grid(schedule, old.schedule, patch), patch)
    return replace(_keeping_secrets(old, new), updated_at_ms=now)


def redeclared(old: Job, new: Job, patch: JobPatch | None = None) -> Job:
    """Give `new`, which `patch` made, the identity of `old`. Returns `old` itself when nothing differs."""
    new = _keeping_secrets(old, new)
    schedule = on_old_grid(in_kept_zone(new.schedule, old.schedule), old.schedule, patch)
    same = replace(new, id=old.id, created_at_ms=old.created_at_ms, updated_at_ms=old.updated_at_ms, schedule=schedule)
    return old if same == old else replace(same, updated_at_ms=new.updated_at_ms)


def _keeping_secrets(old: Job, new: Job) -> Job:
    """Put the old job's secrets in place of masks, since a script may hand back what it was shown."""
    if MASK not in repr(new):
        return new
    from openclaw_cli.features.cron.job_secrets import without_masks

    return without_masks(old, new)


def default_session(payload: Payload) -> str:
    return "main" if isinstance(payload, SystemEvent) else "isolated"


def _with_settings(old: Job, schedule: Schedule, patch: JobPatch) -> Job:
    job = replace(old, schedule=schedule)
    if job.is_one_shot != old.is_one_shot:
        job = replace(job, delete_after_run=job.is_one_shot or None)
    if "projects" in patch.clear:
        job = job.without_projects()
    if "branch" in patch.clear:
        job = replace(job, pull_request=None, push=None, forge=None)
    if patch.push or patch.pull_request is False or "pull_request" in patch.clear:
        job = replace(job, pull_request=None, forge=None)
    if patch.pull_request:
        job = replace(job, push=None)
    if "sources" in patch.clear:
        job = replace(job, source_select=None, on_change=None)
    if sets_or_clears(patch, ["sources"]):
        job = replace(job, sources_within_rights=None)
    job = _set_fields(job, patch, patch.clear, patch.folder)
    if patch.sources is not None:  # with projects, a path is within each of them
        from openclaw_cli.core.sources import as_stored

        job = replace(job, sources=as_stored(patch.sources, None if job.projects else patch.folder))
    payload = changed_payload(old.payload, patch, in_projects=bool(job.projects))
    if patch.verify_attempts is None and not can_try_again(job.verify, payload):
        job = replace(job, verify_attempts=None)
    session = default_session(payload)
    delivery = old.delivery
    session_changed = session != default_session(old.payload)
    if session_changed or sets_or_clears(patch, ("deliver", "webhook", "best_effort", *RECIPIENT_OPTIONS)):
        delivery = _delivery(delivery, patch, on_main=session == "main")
    return replace(
        job,
        payload=payload,
        session_target=session if session_changed and not patch.session else job.session_target,
        delivery=delivery,
        failure_alert=_alert(old.failure_alert, patch),
        pacing=_pacing(old.pacing, patch),
    )


def _pacing(old: Pacing | None, patch: JobPatch) -> Pacing | None:
    pacing = old if old and "pacing" not in patch.clear else Pacing()
    for bound in Pacing.__struct_fields__:
        option = f"pacing_{bound}"
        if (given := getattr(patch, option)) is not None:
            with about_option(option):
                pacing = replace(pacing, **{bound: format_duration(parse_duration(given))})
        elif option in patch.clear:
            pacing = replace(pacing, **{bound: None})
    return None if pacing == Pacing() else pacing


def changed_payload(old: Payload, patch: JobPatch, *, in_projects: bool = False) -> Payload:
    """Apply a patch to a payload. Its other settings stay, but only the time limit survives a change of kind."""
    if isinstance(old, Relay) and not has_payload(patch):
        for other, names in PAYLOAD_OPTIONS.items():
            refuse_given(patch, names, f"goes with a {other} job")
        return old
    key = at_most_one(patch, *PAYLOADS) or next(key for key, kind in PAYLOADS.items() if isinstance(old, kind))
    for other, names in PAYLOAD_OPTIONS.items():
        refuse_given(patch, (name for name in names if name not in PAYLOAD_OPTIONS[key]), f"goes with a {other} job")
    payload: Payload = old if isinstance(old, PAYLOADS[key]) else PAYLOADS[key]("")
    if hasattr(payload, "timeout_seconds"):
        payload = replace(payload, timeout_seconds=getattr(old, "timeout_seconds", None))
    # With projects, cwd is a folder within each of them.
    is_in_each = in_projects and key != "message"
    payload = _set_fields(payload, patch, patch.clear, None if is_in_each else patch.folder)
    return _with_env(payload, patch) if isinstance(payload, Command) and sets_or_clears(patch, ["env"]) else payload


def _with_env(command: Command, patch: JobPatch) -> Command:
    if not (patch.env_templates and command.env):
        return replace(command, fill_env=False)
    if names_in(*command.env.values()):
        return replace(command, fill_env=True)
    return replace(command, env={name: filled(value, {}, name) for name, value in command.env.items()}, fill_env=False)


def grants_of(patch: JobPatch) -> Grants:
    """The rights that the patch sets, for a run or a step that has no job."""
    return _set_fields(Grants(), patch, (), patch.folder)


def _delivery(old: Delivery | None, patch: JobPatch, *, on_main: bool) -> Delivery | None:
    """Apply the patch's delivery options. A main-session job can have a webhook, but no announcement."""
    mode = _delivery_mode(patch)
    if mode == NOTHING:
        refuse_given(patch, ("best_effort", *RECIPIENT_OPTIONS), "does not go with a job that has no delivery")
        return None
    base = _base_delivery(old, patch, mode)
    if base and base.mode == "webhook":
        return _webhook_delivery(base, patch)
    names = ("deliver", "best_effort", *RECIPIENT_OPTIONS)
    if on_main and not (patch.keep_unused and given_of(patch, names)):
        refuse_given(patch, names, "does not go with a main-session job: its reply goes where heartbeat alerts go")
        return None
    delivery = _chat_delivery(base or ANNOUNCE, patch)
    return replace(delivery, mode=mode or delivery.mode)


def _delivery_mode(patch: JobPatch) -> str | None:
    at_most_one(patch, "deliver", "webhook")
    if isinstance(patch.deliver, bool):
        return "announce" if patch.deliver else "none"
    return patch.deliver


def _base_delivery(old: Delivery | None, patch: JobPatch, mode: str | None) -> Delivery | None:
    """The delivery that the other options change. A switch to or from a webhook drops the old recipient."""
    if old and old.mode == "webhook" and (mode in ("announce", "none") or "webhook" in patch.clear):
        old = None
    if patch.webhook is not None or mode == "webhook":
        return Delivery("webhook", to=(patch.webhook or "").strip(), best_effort=old.best_effort if old else None)
    return old


def _webhook_delivery(base: Delivery, patch: JobPatch) -> Delivery:
    refused: tuple[str, ...] = RECIPIENT_OPTIONS
    if patch.keep_unused:
        refused = ("to",) if patch.webhook else ()
    refuse_given(patch, refused, "does not go with a webhook", "Announce the result instead, or add a further target.")
    return _set_fields(base, patch, patch.clear)


def _chat_delivery(base: Delivery, patch: JobPatch) -> Delivery:
    delivery = _set_fields(base, patch, patch.clear)
    if not sets_or_clears(patch, ["channel"]):
        return delivery
    channel = delivery.channel or (None if patch.channel == NOTHING else "last")
    return replace(delivery, channel=channel, follow_last=delivery.channel == "last")


def _alert(old: FailureAlert | bool | None, patch: JobPatch) -> FailureAlert | bool | None:
    asked = patch.failure_alert
    if "failure_alert" in patch.clear:
        old = None
    if isinstance(asked, bool):
        return asked
    if not isinstance(old, FailureAlert):
        if asked is None:
            return old
        old = FailureAlert(after=ALERT_AFTER)
    clear = {name.removeprefix("failure_alert.") for name in patch.clear if name.startswith("failure_alert.")}
    try:
        return _set_fields(old, asked or AlertOptions(), clear)
    except OptionError as error:
        raise OptionError(f"failure_alert.{error.options[0]}", error.problem, error.remedy) from None


def _set_fields(record: R, options: Options, clear: Iterable[str], folder: str | None = None) -> R:
    """Set each field of a record from the option of its name. With no `folder`, paths stay as written."""
    changes = {}
    for field, default in defaults(type(record)).items():
        names = dict.fromkeys((option_name(field), field))
        name = None if field == "schedule" else at_most_one(options, *names)
        if name:
            with about_option(name):
                changes[field] = _read(name, getattr(options, name), field, default, folder)
        elif names.keys() & clear:
            changes[field] = default
    return replace(record, **changes)


def _read(name: str, value: Any, field: str, default: Any, folder: str | None) -> Any:
    """Convert an option's value to the form in which its field stores it."""
    if name in ("allow_read", "allow_write"):
        paths = as_tuple(value)
        return tuple(dict.fromkeys(readable_path(each, folder or "") for each in paths if each))
    if name == "output_schema":
        return _schema(value, folder or "")
    if name in _NAME_LISTS:
        return tuple(dict.fromkeys(map(_NAME_LISTS[name], words(" ".join(as_tuple(value))))))
    if isinstance(default, tuple):
        return tuple(_read(name, each, field, None, folder) for each in as_tuple(value))
    if name in _READERS:
        return _READERS[name](value)
    if name in _PATHS and folder is not None:
        return absolute_path(folder, value)
    if field == f"{name}_ms":
        return parse_duration(value, allow_zero=True)
    if field == f"{name}_seconds":
        seconds = -(-parse_duration(value, allow_zero=name == "timeout") // SECOND)  # rounded up
        return time_limit(seconds)
    return value


def _schema(given: str | dict[str, Any], folder: str) -> str:
    """Read a schema from its file, unless it is given in place."""
    from openclaw_cli.config.files import read_text
    from openclaw_cli.core.output_schema import as_stored

    if isinstance(given, dict):
        return as_stored(msgspec.json.encode(given).decode())
    return as_stored(given if given.lstrip().startswith("{") else read_text(Path(absolute_path(folder, given))))


def words(names: Names) -> tuple[str, ...]:
    """Split text at commas and spaces into names. A list is returned as it is."""
    return tuple(names.replace(",", " ").split()) if isinstance(names, str) else names


def _tools(names: Names) -> tuple[str, ...]:
    from openclaw_cli.core.tool_names import is_openclaws, sort_tools

    tools, absent = sort_tools(words(names))
    for tool in absent:
        if not is_openclaws(tool):
            advice = did_you_mean(tool, TOOLS) or f"The tools are {', '.join(TOOLS)}."
            raise UserError(f"there is no tool {tool!r}.", advice)
    return tools


def tools_left_out(patch: JobPatch) -> list[str]:
    if not patch.tools:
        return []
    from openclaw_cli.core.tool_names import sort_tools

    return sort_tools(words(patch.tools))[1]


def _lower_first_part(text: str) -> str:
    """Put the part before the colon in lower case. The recipient or session after it is case-sensitive."""
    first, colon, rest = text.strip().partition(":")
    return first.lower() + colon + rest


def _thread(written: str | int) -> str | int:
    """Read a thread's id.

    It is stored as a number, as OpenClaw does, unless it is text (Slack, Feishu) or too long for a JavaScript number
    (Discord).
    """
    text = str(written).strip()
    if not text.strip("0") or text.startswith("-"):
        raise UserError(f"{text} is not a thread.", "Give its id, such as 7.")
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else text


def _country(typed: str) -> str:
    from openclaw_cli.core.workdays import country_code

    return country_code(typed)


def _declaration_key(key: str) -> str:
    if not 0 < len(key.strip()) <= 200:
        raise UserError("a key has 1 to 200 characters.", "For example: ops:backup")
    return key


_NAME_LISTS: dict[str, Callable[[str], str]] = {
    "allow_hosts": host_name, "secrets": variable_name, "mcp": str, "skills": str, "locks": lock_name,
}  # fmt: skip
# The options whose value is not stored just as it is given.
_READERS: dict[str, Callable[[Any], Any]] = {
    "name": str.strip,
    "workdays": _country,
    "declaration_key": _declaration_key,
    **dict.fromkeys(("model", "account", "session_key", "queue"), str.strip),
    "agent": lambda agent: agent.strip().lower(),
    "timeout_seconds": time_limit,
    "session": _lower_first_part,
    "command": lambda command: shell(command) if isinstance(command, str) else command,
    "tools": _tools,
    "fallbacks": words,
    "channel": lambda channel: _lower_first_part(channel) or None,
    "to": lambda to: str(to).strip(),
    "thread_id": _thread,
    "delete_after_run": lambda value: None if value == NOTHING else value,
    "after": lambda value: None if value == NOTHING else value,
}
