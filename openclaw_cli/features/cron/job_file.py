"""Jobs as TOML, for version control: what `cron export` writes and `cron apply` reads."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path
from typing import Any

import tomli_w
from msgspec import to_builtins
from msgspec.structs import asdict, replace

from openclaw_cli.config.files import MIB, parse_toml, read_text
from openclaw_cli.config.tables import Table, convert
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import PAYLOADS, SCHEDULES, JobOptions, JobPatch
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.record import key_name
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import depends_on_now
from openclaw_cli.features.cron.job_build import has_payload
from openclaw_cli.features.cron.job_defaults import check_defaults, with_defaults
from openclaw_cli.features.cron.job_export import job_options

MAX_BYTES = 64 * MIB
MAX_JOBS = 100_000


class _File(Table, frozen=True):
    jobs: tuple[dict[str, Any], ...] = ()
    defaults: dict[str, Any] | None = None


def job_files_in(folder: Path, had_jobs: Callable[[str], bool]) -> tuple[list[Path], list[Path]]:
    """A folder's job files, and its TOML files that are neither job files nor flows.

    `had_jobs` says whether stored jobs came from a file, given its real path.
    """
    found, others = [], []
    for path in sorted(folder.iterdir()):
        if not is_toml_name(path.name) or path.is_dir():
            continue
        keys = parse_toml(read_text(path, MAX_BYTES), str(path))
        # A misspelt [[job]], or an emptied file, is read so that it is refused by name.
        has_jobs = any(key.lower() in ("jobs", "job") and isinstance(keys[key], list | dict) for key in keys)
        if has_jobs or had_jobs(str(path.resolve())):
            found.append(path)
        elif not _is_flow(keys):
            others.append(path)
    if not found:
        raise UserError(f"{folder} has no job file.", "That is a .toml file with [[jobs]]. Subfolders are not read.")
    return found, others


def is_toml_name(name: str) -> bool:
    """Whether this names a TOML file that is not hidden. Hidden files are an editor's or another tool's."""
    return name.lower().endswith(".toml") and not name.startswith(".")


def is_flow_file(path: Path) -> bool:
    return _is_flow(parse_toml(_job_file_text(path), str(path)))


def _is_flow(document: dict[str, Any]) -> bool:
    return "steps" in document and "jobs" not in document


def read_job_file(path: Path) -> dict[str, JobPatch]:
    """Read a file's jobs. The key of each names its place in the file, for error messages."""
    document = parse_toml(_job_file_text(path), str(path))
    if _is_flow(document):
        raise UserError(f"{path} is a flow file, not a job file.", f'Name it in a job, as flow = "{path.name}".')
    file = convert(document, _File, str(path))
    tables = file.jobs
    if len(tables) > MAX_JOBS:
        raise UserError(f"{path} is over the limit of {MAX_JOBS:,} jobs.", "Split it.")
    if file.defaults:
        check_defaults(file.defaults, f"{path}, [defaults]")
        tables = tuple(with_defaults(table, file.defaults) for table in tables)
    folder = str(path.absolute().parent)
    patches: dict[str, JobPatch] = {}
    for number, table in enumerate(tables, 1):
        place = f"{path}, job {number}" + (f" ({one_line(str(table['name']), 64)})" if "name" in table else "")
        patch = JobPatch(
            **asdict(convert(table, JobOptions, place)), folder=folder, keep_unused=True, env_templates=True
        )
        if patch.name is None:
            raise UserError(f"{place}: name: this key is required.")
        require_one(table, SCHEDULES, place)
        if has_payload(patch) or not patch.sources:
            require_one(table, PAYLOADS, place)
        times = {key: _fixed_time(table[key], f"{place}: {key}") for key in ("at", "anchor") if key in table}
        patches[place] = replace(patch, id=patch.id or None, exact=patch.exact or None, **times)
    return patches


def require_one(table: dict[str, Any], options: Iterable[str], place: str) -> None:
    """Refuse a table that does not have exactly one of these options."""
    keys = list(map(key_name, options))
    given = [key for key in keys if key in table]
    if len(given) != 1:
        found = f"it has {' and '.join(given)}" if given else "it has none"
        raise UserError(f"{place}: it needs exactly one of {', '.join(keys)}, and {found}.")


def _fixed_time(written: object, place: str) -> str:
    text = written.isoformat() if isinstance(written, date) else str(written)
    if depends_on_now(text):
        raise UserError(f"{place}: {text!r} would move each time the file is applied.", "Write a date and a time.")
    return text


def _job_file_text(path: Path) -> str:
    text = read_text(path, MAX_BYTES)
    if not text.strip():  # what a failed `cron export > FILE` leaves, and --prune would remove every job
        raise UserError(f"{path} is empty.", "If it is meant to have no jobs, write in it: jobs = []")
    if text.lstrip().startswith("{"):
        raise UserError(f"{path} is JSON, and a job file is TOML.", f"Run: openclaw cron import {path}")
    return text


def dump_jobs(jobs: Iterable[Job]) -> str:
    return "\n".join(map(dump_job, jobs)) or "# No jobs.\n"


def dump_job(job: Job) -> str:
    """One job's table, with every default left out."""
    keys = to_builtins(job_options(job))
    return "[[jobs]]\n" + "".join(f"{key} = {_toml(value, True)}\n" for key, value in keys.items() if value is not None)


def _toml(value: Any, may_span_lines: bool = False) -> str:
    """Write a value as TOML.

    Lists and tables stay on one line, so that a job is one block that can be cut and pasted whole.
    """
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        pairs = [f"{_key(key)} = {_toml(each)}" for key, each in value.items() if each is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, str) and value.isprintable() and "'" not in value and re.search(r'["\\]', value):
        return f"'{value}'"
    # A multi-line string would lose its carriage returns.
    multiline = may_span_lines and isinstance(value, str) and "\r" not in value
    return tomli_w.dumps({"v": value}, multiline_strings=multiline).removeprefix("v = ").removesuffix("\n")


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml(key)
