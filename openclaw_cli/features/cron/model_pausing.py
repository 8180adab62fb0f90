"""Pause, resume and skip jobs, and answer reminders, for a model."""

from openclaw_cli.core.errors import Refused
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.features.cron import model_edits, pausing, reminders
from openclaw_cli.features.cron.model_limits import BY_HAND
from openclaw_cli.features.cron.model_request import Request
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.cron.tables.jobs import Stored


def answer_reminder(request: Request) -> str:
    """Snooze a reminder, or mark it as done."""
    tx, settings, _, asked, now = request
    if not request.is_from_person:
        raise Refused("Only a person can snooze a reminder or say that it is done.", lift=BY_HAND)
    job = request.job_even_if_removed()
    if asked.action == "done":
        return str(reminders.done(tx, job.id))
    until = pausing.end_of(settings, asked.until or asked.schedule, now)
    return str(reminders.snooze(tx, settings, job.id, until - now if until else reminders.USUAL_SNOOZE_MS, now))


def pause_or_resume_all(request: Request) -> str:
    tx, settings, _, asked, now = request
    if not request.is_from_owner:
        raise Refused(f"Only the user can {asked.action} all jobs.", "Name one job.", lift=BY_HAND)
    if asked.action == "resume":
        return str(pausing.resume_all(tx, now))
    return str(pausing.pause_all(tx, settings, pausing.end_of(settings, asked.until or None, now), now))


def pause_or_skip(request: Request, stored: Stored) -> str:
    tx, settings, _, asked, now = request
    job = stored.job
    if not request.may_stop(job):
        raise Refused(f"Only the user can {asked.action} a command or flow job.", lift=BY_HAND)
    if asked.action == "skip":
        said = pausing.skip(tx, settings, stored, now)
    else:
        if stored.state.is_paused(now):  # a shorter pause would resume it
            _check_may_resume(request, stored)
        until = pausing.end_of(settings, asked.until or None, now)
        said = pausing.pause(tx, settings, stored, until, now, by_model=not request.is_from_owner)
    if job.enabled:
        model_edits.record_change(request, job, "changed", how=said)
    return str(said)


def resume(request: Request, stored: Stored) -> str:
    """Enable the job if it is disabled, and end its pause if it has one."""
    tx, now = request.tx, request.now
    if not stored.job.enabled:
        answer = model_edits.update(request, stored, JobPatch(enabled=True))
        stored = stored_jobs.find(tx, stored.job.id)
        if not (stored.job.enabled and stored.state.is_paused(now)):
            return answer
    _check_may_resume(request, stored)
    said = pausing.resume(tx, request.settings, stored, now)
    model_edits.record_change(request, stored.job, "changed", how=said)
    return str(said)


def _check_may_resume(request: Request, stored: Stored) -> None:
    """Let the owner end any pause, and any turn a model's. All else takes the job's rights."""
    state = stored.state
    is_by_model = state.pause and state.pause.is_by_model and not state.skip_through_ms
    if not (request.is_from_owner or is_by_model):
        request.check_may_start(stored.job)
