"""`cron import`'s way in: tell what a source is by its content, and read its jobs."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from openclaw_cli.config.files import MIB, decode_text, parse_toml, read_text
from openclaw_cli.config.json_text import parse_json
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron.intake import FoundJobs, Intake
from openclaw_cli.features.importing import codex, crontab, openclaw_jobs, openclaw_store
from openclaw_cli.features.importing.loose_json import table_at

MAX_BYTES = 64 * MIB

_STORES = ("state/openclaw.sqlite", "openclaw.sqlite")
_JOB_LISTS = ("cron/jobs.json", "jobs.json", "workspace/cron/jobs.json", "data/cron/jobs.json")
_AUTOMATIONS = ("automation.toml", "*/automation.toml", "automations/*/automation.toml")


def read_jobs(source: str, now: int, stdin: Callable[[], bytes]) -> FoundJobs:
    """Read the jobs in a file, a folder, or `stdin` for "-". `stdin` need not give more than MAX_BYTES + 1."""
    path = Path(os.path.expanduser(source))
    intake = Intake(now, None if source == "-" else _state_folder(path))
    intake.skips_missed = _skips_missed(intake)
    if source == "-":
        hint = _take_bytes(stdin(), "stdin", intake)
    elif os.path.isdir(path):
        hint = _take_folder(path, intake)
    else:
        hint = _take_file(path, intake)
    return intake.found(hint)


def _state_folder(source: Path) -> Path | None:
    """The other program's state folder, if the source is one or lies in one."""
    folder = Path(os.path.abspath(source if os.path.isdir(source) else source.parent))
    if folder.name in ("cron", "state"):
        return folder.parent
    return folder if os.path.isdir(source) else None


def _skips_missed(intake: Intake) -> bool:
    """Whether OpenClaw's config sets cron.skipMissedJobs. Here that is a setting of each job."""
    if not intake.folder:
        return False
    file = intake.folder / "openclaw.json"
    if not os.path.isfile(file):
        return False
    try:
        config = parse_json(read_text(file), str(file))
    except UserError as error:
        intake.warn(f"Jobs will catch up on missed runs, since cron.skipMissedJobs cannot be read. {error.cause}")
        return False
    return isinstance(config, dict) and table_at(config, "cron").get("skipMissedJobs") is True


def _take_file(path: Path, intake: Intake) -> str:
    """Hand a file's jobs to `intake`. Like each `_take` function, it returns how to stop the old scheduler."""
    try:
        # Opened once, since it may be a pipe: cron import <(crontab -l)
        with path.open("rb") as file:
            data = file.read(len(openclaw_store.MAGIC))
            if data != openclaw_store.MAGIC:
                data += file.read(MAX_BYTES)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from None
    if data != openclaw_store.MAGIC:
        return _take_bytes(data, str(path), intake)
    if not openclaw_store.take_store(path, intake):
        intake.warn(f"{path} holds no OpenClaw jobs. An older OpenClaw keeps them in cron/jobs.json.")
    return openclaw_jobs.HINT


def _take_bytes(data: bytes, source: str, intake: Intake) -> str:
    if data.startswith(openclaw_store.MAGIC):
        raise UserError("A SQLite store cannot be read from a pipe.", "Give its path.")
    text = decode_text(data, source, MAX_BYTES)
    if re.search(r"^\[\[jobs\]\]", text, re.MULTILINE):
        raise UserError(f"{source} is a job file.", f"Run: openclaw cron apply {source}")
    if re.match(r"\s*(?:[{\[]|/[/*])", text) or source.lower().endswith((".json", ".json5")):
        return openclaw_jobs.take_document(parse_json(text, source), source, intake)
    if source.lower().endswith(".toml") or re.search(r"^[ \t]*rrule[ \t]*=", text, re.MULTILINE):
        codex.take_automation(parse_toml(text, source), source, intake)
        return codex.HINT
    crontab.take_crontab(text, source, intake)
    return crontab.HINT


def _take_folder(folder: Path, intake: Intake) -> str:
    store, job_list = _first_file(folder, _STORES), _first_file(folder, _JOB_LISTS)
    if store and openclaw_store.take_store(store, intake):
        if job_list:
            intake.warn(f"{job_list} was not read, since {store} has replaced it. Give its path to import it too.")
    elif job_list:
        return _take_file(job_list, intake)
    if store:
        return openclaw_jobs.HINT
    return _take_automations(folder, intake)


def _take_automations(folder: Path, intake: Intake) -> str:
    automations = sorted(path for pattern in _AUTOMATIONS for path in folder.glob(pattern))
    automations = automations or sorted(path for path in folder.glob("*.toml") if path.name != "config.toml")
    if not automations:
        raise UserError(
            f"{folder} holds no {_STORES[0]}, {_JOB_LISTS[0]} or automation.toml.",
            "Give a file, or a folder such as ~/.openclaw, ~/.hermes, ~/.nanobot or ~/.codex/automations.",
        )
    for path in automations:
        place = str(path.relative_to(folder))
        try:
            table = parse_toml(read_text(path), str(path))
        except UserError as error:
            intake.reject(place, error)
        else:
            codex.take_automation(table, place, intake)
    return codex.HINT


def _first_file(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((folder / name for name in names if os.path.isfile(folder / name)), None)
