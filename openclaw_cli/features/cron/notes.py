"""A job's notes: shown to each run, and replaced by a run that succeeds or by a person."""

from typing import Any

from msgspec.structs import replace

from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.memory import MAX_NOTES_BYTES, Recall, check_notes
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.cron.tables import jobs, notes
from openclaw_cli.features.cron.tables.notes import Notes
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store.database import Tx


def _scope(job: Job, project: str | None) -> str:
    """The project that a run's notes belong to, or "" for a job that has one set of notes.

    Runs in several projects go at once, and what is new in one is not new in another, so each has its own notes.
    """
    return project if project and len(job.projects) > 1 else ""


def with_recall(tx: Tx, job: Job, task: Task, spec: RunSpec) -> RunSpec:
    if spec.trigger not in ("cron", "flow"):
        return spec
    stored = notes.get(tx, job.id, _scope(job, spec.place.project))
    is_own_turn = task.job_id == job.id and not task.step_id
    recall = Recall(stored.content or "", stored.revision, is_own_turn, job.pacing, task.origin == "manual")
    return replace(spec, input=replace(spec.input, recall=recall))


def keep(tx: Tx, task: Task, outcome: Outcome, now: int) -> Outcome:
    """Save the notes that a successful run left. If they changed during the run, that change stays, with a warning."""
    left = outcome.carryover
    if outcome.status != "succeeded" or not left or left.notes is None:
        return outcome
    stored = jobs.get(tx, task.job_id or "")
    if not stored:
        return outcome
    job, scope = stored.job, _scope(stored.job, task.project)
    current = notes.get(tx, job.id, scope)
    if left.notes == (current.content or ""):
        return outcome
    if current.revision == left.revision:
        notes.put(tx, job.id, scope, Notes(left.notes or None, current.revision + 1, now))
        return outcome
    notice = wording.notes_not_saved(Subject(job.id, job.name, agent_id=task.agent_id), scope, left.notes)
    notices.tell(tx, notice, now)
    said = f"{notice.detail} They are in the inbox, and the next run may repeat this one."
    warning = RunWarning("notes_not_saved", said)
    return replace(outcome, warnings=(*outcome.warnings, warning))


def read(tx: Tx, reference: str, project: str | None) -> tuple[Job, Notes]:
    return _read(tx, jobs.find(tx, reference).job, project)


def read_even_if_removed(tx: Tx, reference: str, project: str | None) -> tuple[Job, Notes]:
    return _read(tx, jobs.find_even_if_removed(tx, reference), project)


def _read(tx: Tx, job: Job, project: str | None) -> tuple[Job, Notes]:
    if project not in job.projects and (project or len(job.projects) > 1):
        cause = f"{job.name} does not run in {project}." if project else f"{job.name} has notes for each project."
        remedy = f"Give --project with one of: {', '.join(job.projects)}" if job.projects else "Leave out --project."
        raise UserError(cause, remedy)
    return job, notes.get(tx, job.id, _scope(job, project))


def change(tx: Tx, reference: str, project: str | None, content: str | None, expected: int, now: int) -> Notes:
    """Replace a job's notes, or unset them with None. The revision only grows, so an old one never matches again."""
    job, current = read(tx, reference, project)
    check_notes(content or "")
    if expected != current.revision:
        raise UserError(
            f"The notes of {job.name} are at revision {current.revision}, not {expected}, so nothing was changed.",
            "Read them again, and repeat the change.",
        )
    if content == current.content:
        return current
    changed = Notes(content, current.revision + 1, now)
    notes.put(tx, job.id, _scope(job, project), changed)
    return changed


def notes_json(stored: Notes) -> dict[str, Any]:
    """A job's notes under OpenClaw's keys."""
    scratch = {"content": stored.content, "revision": stored.revision, "updatedAtMs": stored.updated_at}
    shown = None if stored.content is None else scratch
    return {"scratch": shown, "currentRevision": stored.revision, "maxBytes": MAX_NOTES_BYTES}
