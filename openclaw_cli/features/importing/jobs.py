"""Storing the jobs that were read from another scheduler."""

import contextlib
import os
import shlex
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.environment import read_environment
from openclaw_cli.config.files import read_text, write_private
from openclaw_cli.config.settings import Settings
from openclaw_cli.core import zones
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AtSchedule, Job, JobState
from openclaw_cli.core.memory import check_notes
from openclaw_cli.core.rights import FLAGS, Grants, granted
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron import batch, zone_changes
from openclaw_cli.features.cron.edit import preview
from openclaw_cli.features.cron.intake import FoundJobs, Rejected, is_made_id, shared_warnings
from openclaw_cli.features.cron.job_build import redeclared
from openclaw_cli.features.cron.tables import jobs, notes
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.validate import Validation, validate_job
from openclaw_cli.features.importing import needs
from openclaw_cli.features.importing.earlier_versions import EarlierVersions
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store, Tx
from openclaw_cli.store.rows import CHUNK

_DIFFERS = "differs from the job of its id here, which is left as it is. To take the source's, remove that first."


class Imported(msgspec.Struct):
    imported: list[Stored]
    unchanged: list[Stored]
    rejected: list[Rejected]
    warnings: list[str]
    needs: list[needs.Need]


def import_jobs(store: Store, settings: Settings, found: FoundJobs, now: int, *, dry_run: bool) -> Imported:
    """Store the jobs that were found, together or not at all. A job that is rejected stops no other."""
    run = _Import(settings, now, found)
    with contextlib.nullcontext() if dry_run else batch.exclusively(store, settings):
        for start in range(0, len(found.jobs), CHUNK):
            run.plan(store, found.jobs[start : start + CHUNK])
        if run.changes and not dry_run:
            run.write(store)
    for row in run.unchanged:
        if row.job.enabled or not row.job.is_one_shot:  # a disabled one-shot may have run and removed itself
            run.find_needs(row.job)
    here = [row.job for row in (*run.imported, *run.unchanged)]
    for job in here:
        if job.id in found.scratch:
            run.keep_notes(None if dry_run else store, job, found.scratch[job.id])
    warnings = [*found.warnings, *shared_warnings(run.notes), *_import_checklists(settings, found, dry_run)]
    warnings += _skill_folder_advice(settings, found.skill_folder)
    lacking = [needs.need_of(job, run.lacking[job.id]) for job in here if granted(run.lacking.get(job.id))]
    return Imported(run.imported, run.unchanged, run.rejected, warnings, lacking)


def _skill_folder_advice(settings: Settings, folder: str | None) -> Iterator[str]:
    searched = settings.config.skills.load.extra_dirs
    if folder and folder not in searched:
        folders = shlex.quote(msgspec.json.encode([*searched, folder]).decode())
        yield f"To let the jobs find their skills: openclaw config set skills.load.extraDirs {folders}"


def _import_checklists(settings: Settings, found: FoundJobs, dry_run: bool) -> Iterator[str]:
    """Write each checklist from OpenClaw's store to its agent's HEARTBEAT.md, and say what was done."""
    for agent_id, text in found.checklists.items():
        if agent_id not in settings.agent_ids:
            yield f"The checklist of the agent {one_line(agent_id)} is left out. Run config import, then this again."
            continue
        file = settings.agent(agent_id).workspace / "HEARTBEAT.md"
        try:
            if not os.path.lexists(file):
                if not dry_run:
                    write_private(file, text)
                yield f"The heartbeat's checklist {'would go' if dry_run else 'is now'} in {file}."
            elif read_text(file).split() != text.split():
                yield f"{file} stays as it is, though the checklist in OpenClaw's store differs from it."
        except (OSError, UserError) as error:
            yield f"The heartbeat's checklist could not be put in {file}: {getattr(error, 'strerror', error)}"


def _put_first_notes(tx: Tx, job_id: str, text: str, now: int) -> None:
    """Store a job's notes, unless it has ever had any here.

    A second import then finishes one that was killed, and undoes nothing.
    """
    if jobs.get(tx, job_id) and not notes.get(tx, job_id, "").revision:
        notes.put(tx, job_id, "", notes.Notes(text, 1, now))


class _Import:
    def __init__(self, settings: Settings, now: int, found: FoundJobs) -> None:
        self._in_source = found.jobs
        self._earlier: EarlierVersions | None = None
        self._settings, self._now = settings, now
        self._other_zone = settings.zone_for(None) if zones.differs_from_host(settings.zone_for(None)) else None
        self._keys: set[str] = set()
        self._needs = needs.Needs(settings, read_environment(settings.paths))
        self.lacking: dict[str, Grants] = {}
        self.changes: list[batch.Change] = []
        self.imported: list[Stored] = []
        self.unchanged: list[Stored] = []
        self.rejected = list(found.rejected)
        self.notes: dict[str, list[str]] = {}

    def plan(self, store: Store, found: list[Job]) -> None:
        """Sort jobs into unchanged, rejected and to be stored. They are validated outside any transaction."""
        with store.read() as tx:
            new = [self._disabled_if_here_before(tx, job) for job in found if not self._is_stored(tx, job)]
        checked = list(self._validated([self._with_its_times(job) for job in new]))
        with store.read() as tx:
            for job, validation in checked:
                self._plan_one(tx, job, validation)

    def _disabled_if_here_before(self, tx: Tx, job: Job) -> Job:
        """Disable a job with no id if an earlier version of it runs here. It may be another job, so both are kept."""
        if not (job.enabled and is_made_id(job.id)):
            return job
        if not self._earlier:
            enabled, _ = jobs.listed(tx, disabled_too=False)
            self._earlier = EarlierVersions((each.job for each in enabled), self._in_source)
        old = self._earlier.of(job)
        if not old:
            return job
        cause = f"it looks like a new version of {one_line(old.name)}, which runs here, so it is imported disabled."
        swap = f"openclaw cron rm {short_id(old.id)} && openclaw cron enable {short_id(job.id)}"
        self._note(job, f"{cause} To take it instead: {swap}")
        return replace(job, enabled=False)

    def _with_its_times(self, job: Job) -> Job:
        """Keep a job with no zone in the host's, where the other scheduler ran it, if the owner's differs."""
        kept = zone_changes.kept_in_host_zone(job) if self._other_zone else job
        if self._other_zone and kept != job:
            self._note(job, zone_changes.how_to_move(self._other_zone))
        return kept

    def _is_stored(self, tx: Tx, job: Job) -> bool:
        """Whether the store has this job already. If so, count it as unchanged and note any difference."""
        here = jobs.get(tx, job.id)
        if here is None and isinstance(job.schedule, AtSchedule) and not job.enabled:
            # A one-shot that has run here and removed itself.
            gone = jobs.definition(tx, job.id)
            here = Stored(replace(gone, enabled=False), JobState()) if gone and gone.enabled else None
        if here is None:
            return False
        # Rights that were granted after the first import are no difference.
        since = {right: getattr(here.job, right) for right in FLAGS if getattr(job, right) is None}
        if redeclared(here.job, replace(job, enabled=here.job.enabled, **since)) != here.job:
            self._note(job, _DIFFERS)
        self.unchanged.append(here)
        return True

    def _validated(self, new: list[Job]) -> Iterable[tuple[Job, Validation]]:
        for job in new:
            try:
                yield job, self._validate_with_needs(job)
            except UserError as error:
                self._reject(job, error)

    def _validate_with_needs(self, job: Job) -> Validation:
        """Validate a job as if it had the rights that it lacks.

        The command that is printed to grant them is then known to be accepted.
        """
        if flags := needs.as_flags(job):
            self._note(job, f"it brings rights of its own: {flags}")
        lacking = self.find_needs(job)
        if granted(lacking):
            try:
                return self._validate(replace(job, **granted(lacking)))
            except UserError as error:
                self._note(job, f"it cannot be granted all that it needs. {error}")
        return self._validate(job)

    def find_needs(self, job: Job) -> Grants:
        self.lacking[job.id] = self._needs.of_job(job)
        return self.lacking[job.id]

    def keep_notes(self, store: Store | None, job: Job, text: str) -> None:
        try:
            check_notes(text)
        except UserError as error:
            self._note(job, f"its notes are left out. {error.cause}")
            return
        if store:
            commit(store, _put_first_notes, job.id, text, self._now)

    def _validate(self, job: Job) -> Validation:
        """Validate a job, but only warn of a project that is not there: its owner may have yet to clone it."""
        absent = [] if job.queue else [folder for folder in job.projects if not os.path.isdir(folder)]
        present = tuple(folder for folder in job.projects if folder not in absent)
        here = replace(job, projects=present) if present or not absent else job.without_projects()
        validation = validate_job(self._settings, here)
        missing = (f"its folder {folder} does not exist on this machine, so runs there will fail." for folder in absent)
        return replace(validation, warnings=(*validation.warnings, *missing))

    def _plan_one(self, tx: Tx, job: Job, validation: Validation) -> None:
        try:
            self._claim_key(job)
            self.imported.append(preview(tx, None, job, self._now))
        except UserError as error:
            self._reject(job, error)
            return
        self.changes.append(batch.Change(None, job, validation.in_place))
        for warning in validation.warnings:
            self._note(job, warning)

    def write(self, store: Store) -> None:
        results = batch.write(store, self._settings, self.changes, self._now)
        self.imported = [result for result in results if isinstance(result, Stored)]
        for change, result in zip(self.changes, results, strict=True):
            if isinstance(result, UserError):
                self._reject(change.job, result)

    def _claim_key(self, job: Job) -> None:
        """Refuse a declaration key that an earlier job of this import has. The store cannot see that yet."""
        if key := job.declaration_key:
            if key in self._keys:
                raise UserError(f"Another job has its declaration key, {key}.", "Remove one of the two.")
            self._keys.add(key)

    def _reject(self, job: Job, error: UserError) -> None:
        self.rejected.append(Rejected(one_line(job.name), one_line(str(error), 500)))

    def _note(self, job: Job, note: str) -> None:
        self.notes.setdefault(note, []).append(one_line(job.name))
