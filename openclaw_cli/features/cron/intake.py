"""What came of reading another scheduler's jobs. Every job found is kept, rejected or named in a warning."""

import contextlib
import re
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.core.durations import DAY, SECOND, UNLIMITED_SECONDS, format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AtSchedule, Job, SystemEvent
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import clip, one_line
from openclaw_cli.core.times import parse_instant
from openclaw_cli.features.cron.job_rules import MAX_NAME, check_job, is_over
from openclaw_cli.outbox.channels.targets import is_channel

MAX_JOBS = 100_000

UNLIMITED_NOTE = f"had no time limit; here it is {format_duration(UNLIMITED_SECONDS * SECOND)}."

_ID_NAMESPACE = uuid.UUID("c1f6d0a4-5b0e-4c57-9a53-7d2e8b41f6a9")  # a change would import every job a second time
_MOST_NAMED = 20  # in one warning
MILLISECONDS = range(10**11, 253_402_300_800_000)  # 1973 to 9999. A smaller number would be seconds.

Notes = list[str]  # what one job lost or had changed on its way in


class Rejected(Record, frozen=True):
    name: str
    reason: str


class FoundJobs(Record, frozen=True):
    jobs: list[Job]
    rejected: list[Rejected]
    warnings: list[str]
    scheduler_hint: str  # how to stop the old scheduler
    scratch: dict[str, str]  # the notes that jobs keep from run to run, by job id
    checklists: dict[str, str]  # what belongs in HEARTBEAT.md, by agent id
    skill_folder: str | None  # has the skills that the jobs name


class Intake:
    """Collects the jobs of one source, with those that were rejected and the warnings."""

    def __init__(self, now: int, folder: Path | None = None) -> None:
        self.now = now
        self.folder = folder  # the other program's state folder, if the source lies in one
        self.skips_missed = False  # its config says so for every repeating job
        self.scratch: dict[str, str] = {}
        self.checklists: dict[str, str] = {}
        self.skill_folder: str | None = None
        self._jobs: dict[str, Job] = {}
        self._rejected: list[Rejected] = []
        self._warnings: list[str] = []
        self._names_by_note: dict[str, list[str]] = {}
        self._times_seen: Counter[str] = Counter()

    def stable_id(self, content: str) -> str:
        """Make an id from a job's content, the same on every reading. Identical jobs are told apart by their order."""
        self._times_seen[content] += 1
        return str(uuid.uuid5(_ID_NAMESPACE, f"{self._times_seen[content]} {content}"))

    def created_at(self, written: object, notes: Notes, tz: str | None = None) -> int:
        """Read a job's time of creation, or give now if it is not in the past.

        An interval or a rule with no anchor counts from this time, so a wrong one would move every slot.
        """
        instant = instant_in(written, tz)
        if instant and instant <= self.now + DAY:  # another machine's clock may be ahead
            return instant
        if written not in (None, "", 0):
            notes.append("its time of creation is no time in the past, so it counts from now.")
        return self.now

    def take(self, name: str, build: Callable[[Notes], Job], scratch: str | None = None) -> None:
        """Build and check one job, and keep it or reject it. `scratch` is the job's own notes from run to run."""
        if len(self._jobs) + len(self._rejected) >= MAX_JOBS:
            raise UserError(f"The source is over the limit of {MAX_JOBS:,} jobs.", "Import it in parts.")
        notes: Notes = []
        try:
            job = _within_our_rules(build(notes), notes)
            if other := self._jobs.get(job.id):
                raise UserError(f"Its id {job.id} is also the id of {other.name}.", "Give it an id of its own.")
            check_job(job)
            job = self._disabled_if_over(job, notes)
        except UserError as error:
            self.reject(name, error)
            return
        self._jobs[job.id] = job
        if scratch:
            self.scratch[job.id] = scratch
        for note in dict.fromkeys(notes):
            self.note(job.name, note)

    def reject(self, name: str, error: UserError) -> None:
        self._rejected.append(Rejected(one_line(name), one_line(str(error), 500)))

    def note(self, name: str, note: str) -> None:
        """Add a warning about one job. Jobs with the same note share one warning."""
        self._names_by_note.setdefault(one_line(note, 500), []).append(one_line(name))

    def warn(self, text: str) -> None:
        self._warnings.append(one_line(text, 500))

    def found(self, scheduler_hint: str) -> FoundJobs:
        warnings = self._warnings + shared_warnings(self._names_by_note)
        if not (self._jobs or self._rejected):
            warnings.append("There are no jobs to import.")
        jobs = list(self._jobs.values())
        return FoundJobs(
            jobs, self._rejected, warnings, scheduler_hint, self.scratch, self.checklists, self.skill_folder
        )

    def _disabled_if_over(self, job: Job, notes: Notes) -> Job:
        schedule = job.schedule
        if not is_over(job, self.now):
            return job
        over = f"its time, {schedule.at}, is in the past" if isinstance(schedule, AtSchedule) else "it has no time left"
        notes.append(f"{over}, so it is imported disabled.")
        return replace(job, enabled=False)


def is_made_id(job_id: str) -> bool:
    """Whether an id has the form of those that `Intake.stable_id` makes. `cron add` makes random ones."""
    return bool(re.fullmatch(r"[0-9a-f]{8}-[0-9a-f]{4}-5[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}", job_id))


def instant_in(written: object, tz: str | None = None) -> int | None:
    """A time that a program wrote down: milliseconds, seconds or a date."""
    text = str(written).strip()
    if re.fullmatch(r"[0-9]{9,15}(\.[0-9]*)?", text):
        return next((ms for ms in (int(float(text)), int(float(text) * SECOND)) if ms in MILLISECONDS), None)
    if re.match(r"[0-9]{4}-", text):
        with contextlib.suppress(UserError):
            instant = parse_instant(text, tz or "UTC", 0)
            return instant if instant in MILLISECONDS else None
    return None


def _within_our_rules(job: Job, notes: Notes) -> Job:
    """Mend what `cron add` would refuse in a job, where that does not change what runs."""
    if re.search(r"[\s/]", job.id):
        notes.append("an id here holds no space or slash, so it has a new one.")
        job = replace(job, id=str(uuid.uuid5(_ID_NAMESPACE, job.id)))
    if len(job.name) > MAX_NAME:
        notes.append(f"its name is cut to {MAX_NAME} characters.")
        job = replace(job, name=clip(job.name, MAX_NAME))
    if isinstance(job.payload, SystemEvent) and job.payload.tools_allow is not None and job.wake_mode != "now":
        notes.append("it waits for the next heartbeat, which has the agent's tools, so its own list is left out.")
        job = replace(job, payload=replace(job.payload, tools_allow=None))
    if job.delete_after_run and not job.is_one_shot:
        notes.append("deleteAfterRun applies to one-shots only, so this job keeps repeating.")
        job = replace(job, delete_after_run=None)
    return job


def shared_warnings(names_by_note: dict[str, list[str]]) -> list[str]:
    def listed(names: list[str]) -> str:
        more = len(names) - _MOST_NAMED
        return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")

    return [f"{listed(names)}: {note}" for note, names in names_by_note.items()]


def sendable_channel(channel: str, notes: Notes) -> bool:
    """Whether this channel exists here. If not, note that the job's messages go to the inbox."""
    known = is_channel(channel)
    if not known:
        notes.append(f"there is no channel {channel} here, so its messages go to the inbox. See cron edit --channel.")
    return known


def not_carried(key: str) -> str:
    return f"{key} has no counterpart here and is not carried over."
