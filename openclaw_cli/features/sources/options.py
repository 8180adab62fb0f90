"""What the source options of a job or a step mean for its runs, and what is checked when they are saved."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.jobs import AgentTurn, Job, Payload, Relay, Reminder, StreamSchedule, WatchSchedule
from openclaw_cli.core.rights import granted
from openclaw_cli.core.runs import Input, Reading
from openclaw_cli.core.sources import form_of
from openclaw_cli.core.variables import filled


def job_reading(job: Job) -> Reading:
    within_rights = bool(job.sources_within_rights)
    changes_files = bool(job.branch or (job.verify and job.projects))
    # The rights of a job that a model made are there for its sources.
    asks = changes_files or asks_for_tools(job.payload, None if within_rights else job)
    return Reading(job.sources, job.source_select, bool(job.on_change), within_rights, without_tools=not asks)


def is_news(job: Job, given: Input) -> bool:
    """Whether a run's input would be lost if --on-change skipped it. Other input only says when to look."""
    if not (job.on_change and given.data) or isinstance(job.payload, Relay | Reminder):
        return False
    if given.events and isinstance(job.schedule, WatchSchedule):
        return not any(_may_show(job, spec, Path(path)) for spec in job.sources for path in job.schedule.paths)
    return not given.events or isinstance(job.schedule, StreamSchedule)


def _may_show(job: Job, spec: str, watched: Path) -> bool:
    """Whether a source may tell of a change to the watched path."""
    if form_of(spec) != "path":
        return form_of(spec) == "command"
    read = (Path(folder, spec) for folder in job.projects or ("",))
    return any(each.is_relative_to(watched) or watched.is_relative_to(each) for each in read)


def asks_for_tools(payload: Payload, *layers: object) -> bool:
    """Whether a turn with sources has tools: it names some or a skill, or is given a right that is for a tool."""
    has_a_right = any(value for layer in layers for value in granted(layer).values())
    if not isinstance(payload, AgentTurn) or payload.skills:
        return True
    return has_a_right if payload.tools_allow is None else bool(payload.tools_allow)


def check_allowed(settings: Settings, reading: Reading, home: Path) -> None:
    """Raise if the managed policy forbids one of the sources. `home` is the folder that the run works in."""
    for spec in () if reading.within_rights else reading.specs:
        settings.policy.check_source(spec, home)


def source_warnings(settings: Settings, reading: Reading, home: Path) -> Iterator[str]:
    """Warn of what will keep a source from being read on this machine. Nothing is fetched."""
    for spec in reading.specs:
        try:
            _check_readable(settings, spec, home)
        except UserError as error:
            yield f"Runs will fail for now. {error}"


def _check_readable(settings: Settings, spec: str, home: Path) -> None:
    is_calendar = spec.lower().startswith("webcal") or spec.lower().partition("?")[0].endswith(".ics")
    if is_calendar and form_of(spec) != "command" and not find_spec("recurring_ical_events"):
        raise missing_extra("Reading a calendar", "calendar")
    match form_of(spec):
        case "address":
            filled(spec, os.environ, "A source")
        case "mail":
            from openclaw_cli.runner.reader.read import mailbox

            mailbox(settings, spec)
        case "path":
            from openclaw_cli.host.sandbox.readable import resolve_readable

            path = home / os.path.expanduser(spec)
            if not os.path.exists(path):
                forms = "An address begins with https://, and a command with cmd:."
                raise UserError(f"The source {path} does not exist.", forms)
            resolve_readable(settings.paths, path, home.resolve())
        case "command":
            pass  # its program is looked for with the job's other commands
