"""The jobs in hermes-agent's cron/jobs.json."""

import re
import shlex
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from openclaw_cli.config.environment import read_dotenv
from openclaw_cli.config.files import read_text
from openclaw_cli.config.paths import expanded
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch, as_tuple
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.record import Record
from openclaw_cli.features.cron.intake import Intake, Notes, not_carried, sendable_channel
from openclaw_cli.features.cron.job_build import new_job
from openclaw_cli.features.importing.loose_json import fields_of, fit

HINT = "Pause these jobs in hermes-agent, or stop its gateway, or each will run twice."

_OWN_KEYS = {"noAgent", "scheduleDisplay", "enabledToolsets", "contextFrom"}
_NOT_DECLARED = re.compile(r"(last|next|paused)[A-Z]\w*|\w+(Snapshot|Claim)|scheduleDisplay|profile")
_TOOLSETS = {
    "terminal": ("exec",), "code_execution": ("exec",), "file": ("read", "write", "edit"), "cronjob": ("cron",),
    "web": ("web_fetch", "web_search"), "search": ("web_search",),
    "delegation": ("sessions_spawn",),
}  # fmt: skip
_SCRIPT_TIMEOUT = "1h"
# There, a script that prints nothing or ends on {"wakeAgent": false} spares the model. Here a gate does, by exiting 1.
_GATE = (
    'out=$({}) || exit 2; [ -n "$out" ] || exit 1; '
    """printf %s "$out" | tail -n 1 | grep -q '"wakeAgent" *: *false' && exit 1; printf %s "$out\""""
)


class _Schedule(Record, frozen=True):
    kind: str
    expr: str | None = None
    minutes: int | None = None
    run_at: str | None = None
    display: Any = None


class _Repeat(Record, frozen=True):
    times: int | None = None
    completed: int = 0


class _Job(Record, frozen=True):
    schedule: dict[str, Any]
    id: str = ""
    name: str = ""
    prompt: str = ""
    skills: tuple[str, ...] | str = ()
    skill: str = ""
    model: str = ""
    provider: str = ""
    script: str = ""
    no_agent: bool = False
    repeat: dict[str, Any] | None = None
    enabled: bool = True
    state: str = ""
    created_at: Any = None
    deliver: tuple[str, ...] | str = "local"
    origin: dict[str, Any] | str = ""
    enabled_toolsets: tuple[str, ...] = ()
    workdir: str = ""


class _Home:
    """What the jobs take from the folder around their file."""

    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.folder = intake.folder or expanded("~/.hermes")

    @cached_property
    def variables(self) -> dict[str, str]:
        return read_dotenv(self.folder / ".env")[0]

    @cached_property
    def zone(self) -> str | None:
        import yaml

        file = self.folder / "config.yaml"
        try:
            config = yaml.safe_load(read_text(file)) if file.is_file() else None
        except (yaml.YAMLError, ValueError, RecursionError):
            self.intake.warn(f"{file} is not valid YAML, so the jobs get this machine's zone.")
            config = None
        written = config.get("timezone") if isinstance(config, dict) else None
        return str(self.variables.get("HERMES_TIMEZONE") or written or "").strip() or None


def is_hermes(written: Any) -> bool:
    if not isinstance(written, dict) or "payload" in written:
        return False
    schedule = written.get("schedule")
    return bool(_OWN_KEYS & fields_of(written, "").keys()) or (isinstance(schedule, dict) and "display" in schedule)


def take_jobs(jobs: list[Any], intake: Intake) -> None:
    home = _Home(intake)
    for number, written in enumerate(jobs, 1):
        name = (written.get("name") or written.get("id")) if isinstance(written, dict) else None
        intake.take(str(name or f"job {number}"), partial(_job, written, home))


def _job(written: Any, home: _Home, notes: Notes) -> Job:
    intake = home.intake
    declared = {key: value for key, value in fields_of(written, "The job").items() if not _NOT_DECLARED.fullmatch(key)}
    theirs = fit(declared, _Job, "", notes)
    schedule = fit(fields_of(theirs.schedule, "schedule"), _Schedule, "schedule.", notes)
    enabled = theirs.enabled and theirs.state.lower() not in ("paused", "completed")
    repeat = fit(theirs.repeat or {}, _Repeat, "repeat.", notes)
    if enabled and repeat.times and not schedule.run_at:
        left = max(repeat.times - repeat.completed, 0)
        notes.append(f"it had {left} of its runs left. No job here stops at a count, so it is imported disabled.")
        enabled = False
    patch = JobPatch(
        id=theirs.id.strip() or intake.stable_id(f"{theirs.name}\n{theirs.prompt}\n{theirs.script}"),
        name=theirs.name.strip() or None,
        enabled=enabled,
    )
    patch = _with_schedule(patch, schedule, home)
    with_payload = _with_command if theirs.no_agent else _with_turn
    patch = with_payload(patch, theirs, home, notes)
    patch = _with_delivery(patch, theirs, home, notes)
    return new_job(patch, intake.created_at(theirs.created_at, notes, home.zone))


def _with_schedule(patch: JobPatch, schedule: _Schedule, home: _Home) -> JobPatch:
    match schedule.kind.strip().lower():
        case "cron" if schedule.expr:
            fields = schedule.expr.split()
            # A sixth field is the seconds. There it comes last, and here first.
            expr = " ".join([fields[5], *fields[:5]]) if len(fields) == 6 else schedule.expr
            return replace(patch, cron=expr, tz=home.zone, exact=True)
        case "interval" if schedule.minutes:
            return replace(patch, every=f"{schedule.minutes}m")
        case "once" if schedule.run_at:
            return replace(patch, at=schedule.run_at, tz=home.zone or "UTC")
    raise UserError(
        f"Its {schedule.kind!r} schedule cannot be read.",
        "The kinds are cron with expr, interval with minutes, and once with run_at.",
    )


def _script(theirs: _Job, home: _Home, notes: Notes) -> tuple[tuple[str, str], str]:
    """The argv that runs the job's script, and the script's folder."""
    folder = (home.folder / "scripts").resolve()
    path = (folder / expanded(theirs.script.replace("\0", "").strip())).resolve()
    if not path.is_relative_to(folder) or path == folder:
        raise UserError(f"It names no script in {folder}, so hermes-agent would not run it either.")
    if not path.is_file():
        notes.append(f"its script {path} does not exist on this machine, so runs will fail.")
    return ("bash" if path.suffix.lower() in (".sh", ".bash") else "python3", str(path)), str(path.parent)


def _with_command(patch: JobPatch, theirs: _Job, home: _Home, notes: Notes) -> JobPatch:
    argv, folder = _script(theirs, home, notes)
    return replace(patch, command=argv, cwd=theirs.workdir or folder, timeout=_SCRIPT_TIMEOUT)


def _with_turn(patch: JobPatch, theirs: _Job, home: _Home, notes: Notes) -> JobPatch:
    """Add the prompt with its skills, model and tools. The job's script becomes its gate."""
    skills = _skills(theirs)
    if not (theirs.prompt.strip() or skills):
        raise UserError("It has no prompt and no skill.")
    if skills and (home.folder / "skills").is_dir():
        home.intake.skill_folder = str(home.folder / "skills")
    message = theirs.prompt.strip() or "Do as the skills say."
    patch = replace(patch, message=message, skills=skills or None, model=_model(theirs, notes))
    if theirs.script:
        argv, folder = _script(theirs, home, notes)
        patch = replace(patch, when=_GATE.format(f"cd {shlex.quote(folder)} && {shlex.join(argv)}"))
    if theirs.workdir:
        patch = replace(patch, projects=theirs.workdir, worktree=False)
    if theirs.enabled_toolsets:
        patch = replace(patch, tools=_tools(theirs, notes))
    return patch


def _skills(theirs: _Job) -> tuple[str, ...]:
    listed = as_tuple(theirs.skills)
    return tuple(Path(name).name for name in listed or (theirs.skill,) if name)


def _model(theirs: _Job, notes: Notes) -> str | None:
    if theirs.model:
        return f"{theirs.provider}/{theirs.model}" if theirs.provider else theirs.model
    if theirs.provider:
        notes.append(not_carried("a provider without a model"))
    return None


def _tools(theirs: _Job, notes: Notes) -> tuple[str, ...]:
    toolsets = [name.lower() for name in theirs.enabled_toolsets]
    if absent := [name for name in toolsets if name not in _TOOLSETS]:
        notes.append(f"these toolsets do not exist here: {', '.join(absent)}.")
    return tuple(dict.fromkeys(tool for name in toolsets for tool in _TOOLSETS.get(name, ())))


class _Target(NamedTuple):
    channel: str
    to: str = ""
    thread: str | None = None


def _with_delivery(patch: JobPatch, theirs: _Job, home: _Home, notes: Notes) -> JobPatch:
    """Add the job's targets: the first as its delivery, and the rest as further targets."""
    origin = theirs.origin if isinstance(theirs.origin, dict) else {}
    words = theirs.deliver.split(",") if isinstance(theirs.deliver, str) else theirs.deliver
    found = [_target(word.strip(), origin, home, notes) for word in words if word.strip()]
    targets = list(dict.fromkeys(filter(None, found)))
    if not targets:
        return patch
    first, *others = targets
    if any(each.thread for each in others):
        notes.append("only its first target keeps its thread.")
    further = tuple(f"{each.channel}:{each.to}".rstrip(":") for each in others)
    return replace(
        patch, channel=first.channel, to=first.to or None, thread_id=first.thread, deliver_to=further or None
    )


def _target(word: str, origin: dict[str, Any], home: _Home, notes: Notes) -> _Target | None:
    """Read one word of `deliver`, such as telegram:123:45. None stands for the default target."""
    channel, _, to = word.partition(":")
    channel = channel.lower()
    if channel == "origin" and origin.get("platform"):
        channel = str(origin["platform"]).lower()
    if channel in ("origin", "all"):
        notes.append("it went to hermes-agent's home chats. Here it goes to the default target, else the inbox.")
        return None
    # `local` kept the output in a file for its owner to read, which is what the inbox is for.
    if channel == "local" or not sendable_channel(channel, notes):
        return _Target("inbox")
    thread = None
    if not to and channel == str(origin.get("platform")).lower():
        to, thread = str(origin.get("chat_id") or ""), origin.get("thread_id")
    elif found := re.fullmatch(r"([^:]+):([\d.]+)", to):
        to, thread = found[1], found[2]
    to = to or home.variables.get(f"{channel.upper()}_HOME_CHANNEL", "")
    return _Target(channel, to, str(thread) if thread else None)
