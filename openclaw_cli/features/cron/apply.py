"""Making the stored jobs match job files: all of it, or nothing."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import Command, Job, Payload
from openclaw_cli.core.text import one_line
from openclaw_cli.core.variables import names_in
from openclaw_cli.features.cron import batch, chains, overwritten
from openclaw_cli.features.cron.edit import Saved, preview, with_session
from openclaw_cli.features.cron.file_origins import FileOrigins, is_applied, stored_addresses
from openclaw_cli.features.cron.intake import shared_warnings
from openclaw_cli.features.cron.job_build import new_job, redeclared
from openclaw_cli.features.cron.job_file import is_flow_file, job_files_in, read_job_file
from openclaw_cli.features.cron.job_rules import is_over
from openclaw_cli.features.cron.job_scripts import with_scripts
from openclaw_cli.features.cron.job_secrets import with_working_values
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.validate import Validation, validate_job
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store, Tx

Mode = Literal["apply", "dry-run", "check"]

_OVER = "it has no time left, so it is not added. Remove it from the file, or give a later time."
_NOW_FILLED = "${NAME} in its env was passed on as text, and is now filled in. To keep the text, write $${NAME}."


class Applied(msgspec.Struct):
    changes: list[Saved] = []
    unchanged: list[Stored] = []
    removed: list[Stored] = []
    left: list[Stored] = []  # once in the file, and kept for want of --prune
    warnings: list[str] = []


class _Entry(NamedTuple):
    place: str
    patch: JobPatch
    job: Job
    validation: Validation
    old: Stored | None = None

    @property
    def id(self) -> str:
        return self.old.job.id if self.old else self.job.id


def apply_files(
    store: Store,
    settings: Settings,
    paths: Sequence[Path],
    now: int,
    *,
    prune: bool = False,
    take_over: bool = False,
    mode: Mode = "apply",
) -> Applied:
    """Make the stored jobs match these files. The mode "check" is a dry run that ignores where the clone is."""
    files, passed_over = _job_files(store, paths)
    folders = [str(path.resolve()) for path in paths if path.is_dir()]
    origins = FileOrigins(files, folders, take_over=take_over)
    declare = partial(_declare, store, settings, now)
    declared = [declare(*each, file) for file, path in files.items() for each in read_job_file(path).items()]
    _refuse_duplicates(declared)
    with batch.exclusively(store, settings) if mode == "apply" else contextlib.nullcontext():
        with store.read() as tx:
            stored = jobs.listed(tx)[0]
            addresses = stored_addresses(tx, (row.job.managed_by for row in stored))
            origins.recognise_links(tx, addresses)
        here = _Matcher(stored, origins, declared)
        origins.recognise(addresses, here.shared(declared))
        matched = [_with_working_values(settings, here.match(each)) for each in declared]
        if mode == "check":
            matched = [_as_applied(each, origins, declare) for each in matched]
        with store.read() as tx:
            applied, changes = _plan(tx, matched, here.left_over(), now, prune)
            edited = overwritten.edited_by_hand(tx, applied.changes)
        if passed_over:
            applied.warnings.append(f"{', '.join(map(str, passed_over))}: passed over, having no [[jobs]].")
        if mode == "apply":
            if edited:
                applied.warnings.append(overwritten.keep(settings.paths, edited, now))
            _write(store, settings, applied, changes, now)
            commit(store, overwritten.note_applied, files, now)
            commit(store, origins.remember, here.owners_left(prune))
    return applied


def _job_files(store: Store, paths: Sequence[Path]) -> tuple[dict[str, Path], list[Path]]:
    """The job files that `paths` name, each once under its real path, and the TOML files that were passed over."""
    files, passed_over, addresses = [], [], dict[str, str | None]()
    if any(path.is_dir() for path in paths):
        with store.read() as tx:
            addresses = stored_addresses(tx, (row.job.managed_by for row in jobs.listed(tx)[0]))
    for path in paths:
        found, others = job_files_in(path, partial(is_applied, addresses)) if path.is_dir() else ([path], [])
        # The shell's *.toml brings the flow files along.
        files += [each for each in found if len(paths) == 1 or path.is_dir() or not is_flow_file(each)]
        passed_over += others
    return {str(path.resolve()): path for path in files or paths}, passed_over


def _declare(store: Store, settings: Settings, now: int, place: str, written: JobPatch, file: str) -> _Entry:
    with _errors_at(place):
        patch, warnings = with_scripts(written, str(settings.agent(written.agent and written.agent.lower()).workspace))
        job = with_session(store, settings, replace(new_job(patch, now), managed_by=file))
        validation = validate_job(settings, job, patch)
    return _Entry(place, written, job, replace(validation, warnings=(*validation.warnings, *warnings)))


def _with_working_values(settings: Settings, entry: _Entry) -> _Entry:
    """Keep the stored job's values where the file has a variable that is not set, as an exported file does."""
    if not entry.old or "${" not in repr(entry.job):
        return entry
    with _errors_at(entry.place):
        job, unset = with_working_values(entry.old.job, entry.job)
        if not unset:
            return entry
        validation = validate_job(settings, job, entry.patch)
    kept = f"it keeps its stored value in place of {', '.join(f'${name}' for name in unset)}, not set here."
    return entry._replace(job=job, validation=replace(validation, warnings=(*validation.warnings, kept)))


def _refuse_duplicates(declared: list[_Entry]) -> None:
    """Refuse two jobs with one id. Refuse two with one name too, unless both have an id to be found by."""
    by_id: dict[str, _Entry] = {}
    by_name: dict[str, _Entry] = {}
    for each in declared:
        first = by_id.setdefault(each.job.id, each)
        if first is not each:
            raise UserError(f"{each.place}: id: {first.place} has this id too.", "Remove the id from the copy.")
        first = by_name.setdefault(each.job.name, each)
        if first is not each and not (each.patch.id and first.patch.id):
            raise UserError(f"{each.place}: name: {first.place} has this name too.", "Rename one, or give both an id.")


def _as_applied(entry: _Entry, origins: FileOrigins, declare: Callable[[str, JobPatch, str], _Entry]) -> _Entry:
    """The job as it would be if its file were in the clone that it was applied from."""
    owner = entry.old and entry.old.job.managed_by
    if not owner or owner == entry.job.managed_by or owner not in origins.ours:
        return entry
    job = replace(entry.job, managed_by=owner)
    if os.path.exists(owner):
        with contextlib.suppress(UserError):  # what it needs is not in that clone, which is drift
            job = declare(entry.place, replace(entry.patch, folder=os.path.dirname(owner)), owner).job
    return entry._replace(job=job)


def _write(store: Store, settings: Settings, applied: Applied, changes: list[batch.Change], now: int) -> None:
    planned, applied.changes = applied.changes, []
    for saved, result in zip(planned, batch.write(store, settings, changes, now) if changes else (), strict=False):
        if isinstance(result, Stored):
            applied.changes.append(replace(saved, new=result))
        else:
            applied.warnings.append(f"{one_line(saved.new.job.name)}: {result}")


def _plan(
    tx: Tx, matched: list[_Entry], left_over: list[Stored], now: int, prune: bool
) -> tuple[Applied, list[batch.Change]]:
    """Work out what applying would do, and the changes to write: those of `Applied.changes`, then the removals."""
    applied, changes, notes = Applied(), list[batch.Change](), dict[str, list[str]]()
    for place, patch, job, validation, old in _resolve_chains(tx, matched, now):
        with _errors_at(place):
            new = _updated(old, job, patch) if old else job
            warnings = validation.warnings
            if not old and is_over(job, now):  # such as a one-shot that has run and removed itself
                warnings = (_OVER,)
            elif old and old.job == new:
                applied.unchanged.append(old)
            else:
                before = old.job if old else None
                if before and _begins_to_fill(before.payload, new.payload):
                    warnings += (_NOW_FILLED,)
                applied.changes.append(Saved(before, preview(tx, old, new, now), warnings))
                changes.append(batch.Change(before, new, validation.in_place))
        for warning in warnings:
            notes.setdefault(warning, []).append(one_line(job.name))
    (applied.removed if prune else applied.left).extend(left_over)
    applied.warnings = shared_warnings(notes)
    return applied, changes + [batch.Change(stored.job, None) for stored in applied.removed]


def _begins_to_fill(old: Payload, new: Payload) -> bool:
    """Whether a ${NAME} in the command's env that was plain text will now be filled in."""
    if not (isinstance(old, Command) and isinstance(new, Command)):
        return False
    return new.fill_env and not old.fill_env and bool(names_in(*(old.env or {}).values()))


def _resolve_chains(tx: Tx, entries: list[_Entry], now: int) -> list[_Entry]:
    """Turn each `after` into an id, and sort each job behind those that it follows.

    A name in the files wins over a stored job's.
    """
    if not any(chains.leader_ids(each.job) for each in entries):
        return entries
    ids: dict[str, set[str]] = {}
    for each in entries:
        if each.old or not is_over(each.job, now):
            for name in (each.job.name, each.id):
                ids.setdefault(name.casefold(), set()).add(each.id)

    def leader_id(entry: _Entry, reference: str) -> str:
        found = ids.get(reference.casefold(), set())
        if not found and entry.old and reference in chains.leader_ids(entry.old.job):
            return reference  # as exported, perhaps long after that job was removed
        with _errors_at(entry.place):
            if len(found) > 1:
                raise UserError(f"after: more than one job is named {reference!r}.", "Give its id.")
            return next(iter(found), None) or jobs.find_id(tx, reference, removed_too=bool(entry.old))

    resolved = []
    for each in entries:
        leaders = [leader_id(each, reference) for reference in chains.leader_ids(each.job)]
        resolved.append(each._replace(job=chains.following(each.job, leaders)) if leaders else each)
    depths = chains.depths_of(tx, [replace(each.job, id=each.id) for each in resolved])
    return sorted(resolved, key=lambda each: depths[each.id])


@contextlib.contextmanager
def _errors_at(place: str) -> Iterator[None]:
    """Put the job's place in its file before any error from the block."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error.cause}", f"{error.remedy} Nothing was changed.") from None


def _updated(old: Stored, job: Job, patch: JobPatch) -> Job:
    """The stored job as newly declared.

    A one-shot that has run, or a job whose `until` was met, is not started again by the same declaration.
    """
    new = redeclared(old.job, job, patch)
    has_ended = old.state.ended is not None and (new.schedule, new.until) == (old.job.schedule, old.job.until)
    return redeclared(old.job, replace(job, enabled=False), patch) if has_ended else new


class _Matcher:
    """The stored jobs. Each can be the counterpart of one job in the files."""

    def __init__(self, stored: list[Stored], origins: FileOrigins, declared: list[_Entry]) -> None:
        self._origins = origins
        self._named_by_id = {each.patch.id for each in declared}
        self._claimed_keys: set[str] = set()
        self._free = {row.job.id: row for row in stored}
        self._by_key = {row.job.declaration_key: row for row in stored if row.job.declaration_key}
        self._by_name: dict[str, list[Stored]] = {}
        for row in stored:
            self._by_name.setdefault(row.job.name.strip(), []).append(row)

    def shared(self, declared: list[_Entry]) -> Iterator[tuple[str, str]]:
        """Pairs of a stored job's file and a file that declares a job of its id or name."""
        for job in (each.job for each in declared):
            for row in [self._free[job.id]] if job.id in self._free else self._by_name.get(job.name, ()):
                if row.job.managed_by and job.managed_by:
                    yield row.job.managed_by, job.managed_by

    def match(self, entry: _Entry) -> _Entry:
        with _errors_at(entry.place):
            return entry._replace(old=self._take(entry.job, entry.patch))

    def _take(self, job: Job, patch: JobPatch) -> Stored | None:
        """Find and reserve a job's stored counterpart.

        That is by id or, for a job with none, by declaration key and then by name.
        """
        holder = self._by_key.get(job.declaration_key or "")
        old = self._free.get(job.id) if patch.id else holder or self._namesake(job)
        if key := job.declaration_key:
            is_elsewhere = holder and (holder is not old or (not patch.id and holder.job.id in self._named_by_id))
            if is_elsewhere or key in self._claimed_keys:
                raise UserError(f"Another job has the declaration key {key}.", "Give each job its own.")
            self._claimed_keys.add(key)
        return self._free.pop(old.job.id, None) if old else None

    def _namesake(self, job: Job) -> Stored | None:
        """The stored job of this name that this one may replace.

        A name alone never overwrites a job that was added by hand or belongs to another file.
        """
        found = [row for row in self._by_name.get(job.name, ()) if row.job.id not in self._named_by_id]
        found.sort(key=lambda row: (row.job.managed_by != job.managed_by, row.job.managed_by not in self._origins.ours))
        for row in found:
            if (
                self._origins.yields(row.job.managed_by)
                or redeclared(row.job, replace(job, managed_by=None)) == row.job
            ):
                return row
        if found:
            raise UserError(
                f"A job of this name is stored already, from {found[0].job.managed_by or 'outside any job file'}.",
                f'Rename this one, or replace that one: use --take-over, or add id = "{found[0].job.id}".',
            )
        return None

    def left_over(self) -> list[Stored]:
        """The stored jobs that came from these files and are no longer in them."""
        found = (row for row in self._free.values() if row.job.managed_by in self._origins.ours)
        return sorted(found, key=lambda row: row.job.name)

    def owners_left(self, prune: bool) -> set[str | None]:
        return {row.job.managed_by for row in self._free.values()} - (self._origins.ours if prune else set())
