"""Add, update and remove a job for a model, or hold the change for approval."""

from collections.abc import Sequence

from msgspec.structs import replace

from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import AgentTurn, AtSchedule, Command, EventSchedule, Job, Reminder, SystemEvent
from openclaw_cli.core.phrases import Words, lines
from openclaw_cli.core.record import present
from openclaw_cli.features.cron import edit, model_patches, proposals
from openclaw_cli.features.cron.job_build import changed_job, new_job
from openclaw_cli.features.cron.model_limits import BY_HAND, check_audience, check_rate, check_within, followers
from openclaw_cli.features.cron.model_recipients import is_a_sender
from openclaw_cli.features.cron.model_request import Request
from openclaw_cli.features.cron.model_views import as_answer, shown
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.validate import Validation, validate_job
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.targets import job_targets

# The options that say only when a job runs and is heard of.
_TIMING = ("schedule", "tz", "enabled", "workdays", "nag", "expect_every", "urgent")


def add(request: Request) -> str:
    job = new_job(model_patches.to_add(request), request.now)
    if request.asked.system_event:
        try:
            check_within(request.settings, request.spec, job, commands=False)
        except Refused as error:
            cause = "This run cannot schedule for the main session."
            raise Refused(cause, "Use remind or message.", lift=error.lift) from None
    check_rate(job.schedule, request.now)
    return _save(request, None, job, validate_job(request.settings, job))


def update(request: Request, stored: Stored, patch: JobPatch) -> str:
    """Apply a patch. To disable a job, or for its owner to move it, takes none of the job's rights."""
    old = stored.job
    if patch == JobPatch(enabled=False) and request.may_stop(old):
        return _save(request, old, changed_job(old, patch, request.now), Validation((), stored.state.in_place))
    if request.is_from_owner and _only_moves(old, patch):
        return _move(request, old, patch)
    job = _changed_within_limits(request, old, patch)
    return _save(request, old, job, validate_job(request.settings, job))


def _only_moves(old: Job, patch: JobPatch) -> bool:
    """Whether the patch leaves alone what the job does, and the kind of thing that starts it."""
    rest = replace(patch, clear=patch.clear.difference(_TIMING), **dict.fromkeys(_TIMING))
    return rest == JobPatch() and not (patch.schedule and isinstance(old.schedule, EventSchedule))


def _move(request: Request, old: Job, patch: JobPatch) -> str:
    """Change when any job runs, for its owner.

    After outside text the wish may not be the owner's, so a change to a job with more rights waits for approval.
    """
    job = changed_job(old, patch, request.now)
    if job.schedule != old.schedule:
        check_rate(job.schedule, request.now)
    validation = validate_job(request.settings, job)
    if request.asked.after_outside_text:
        try:
            _changed_within_limits(request, old, patch)
        except Refused:
            return as_answer(proposals.hold(request.tx, request.spec, old, job, request.now))
    return _save(request, old, job, validation)


def _changed_within_limits(request: Request, old: Job, patch: JobPatch) -> Job:
    """Apply the patch. Raises if the old job, the new one or a job that follows it goes beyond this run's limits."""
    tx, settings, spec, _, now = request
    # `_save` holds a client's change to a command for approval, but not one that makes it a message or a reminder.
    commands = request.allows_commands or (request.is_from_client and not (patch.message or patch.remind))
    check_within(settings, spec, old, commands=commands)
    job = changed_job(old, patch, now)
    check_within(settings, spec, job, commands=commands)
    is_reworded = (job.payload, job.name, job.sources) != (old.payload, old.name, old.sources)
    if (is_reworded and not _reminds_senders(request, job)) or (request.is_from_client and job.enabled):
        check_audience(tx, settings, spec, job)
    for follower in followers(tx, job):
        check_within(settings, spec, follower, commands=request.allows_commands, leader=job)
        if is_reworded:
            check_audience(tx, settings, spec, follower)
    if job.schedule != old.schedule:
        check_rate(job.schedule, now)
    return job


def _reminds_senders(request: Request, job: Job) -> bool:
    """Whether the job is a reminder that this run could have made for another allowed sender."""
    if not (request.spec.is_attended and isinstance(job.payload, Reminder)) or job.ping:
        return False
    return all(is_a_sender(request.settings, each) for each in job_targets(request.tx, request.settings, job))


def _save(request: Request, old: Job | None, job: Job, validation: Validation) -> str:
    """Save the job, or hold it for approval, and return the answer for the model.

    The warnings describe this machine, so they go only to the owner: in the reply, or else to the inbox.
    """
    tx, settings, spec, _, now = request
    if _needs_approval(request, old, job):
        held = proposals.hold(tx, spec, old, job, now)
        return as_answer(held | present(warning=" ".join(validation.warnings) or None))
    stored = edit.save(tx, settings, job, validation, now)
    warnings = [*validation.warnings]
    if job.enabled and not is_held(settings.paths.gateway_lock):
        warnings.append("No gateway is running, so the job will not fire. Start one with: openclaw gateway run")
    record_change(request, job, "changed" if old else "added", warnings)
    told = warnings if request.is_from_client or request.is_from_owner else []
    if job.managed_by:
        told.append("The job comes from a file, and applying that again undoes this change.")
    warning = f"Tell the user: {' '.join(told)}" if told else None
    return as_answer(shown(stored, request.tz, now) | present(warning=warning))


def _needs_approval(request: Request, old: Job | None, job: Job) -> bool:
    """Whether the job is a client's command, or gets new input from an unattended turn that has read outside text."""
    if request.is_from_client and isinstance(job.payload, Command) and not request.allows_commands:
        return True
    return request.asked.after_outside_text and not request.spec.is_attended and _has_new_input(old, job)


def _has_new_input(old: Job | None, job: Job) -> bool:
    """Whether later runs would get a prompt or a source that they did not have."""
    is_new_prompt = isinstance(job.payload, AgentTurn | SystemEvent) and (not old or old.payload != job.payload)
    return is_new_prompt or bool(job.sources and (not old or old.sources != job.sources))


def remove(request: Request, stored: Stored) -> str:
    job, is_own = stored.job, bool(request.spec.job_id)
    if not (is_own or request.may_stop(job)):
        raise Refused("Only the user can remove a command or flow job.", lift=BY_HAND)
    is_done_anyway = is_own and isinstance(job.schedule, AtSchedule)
    if not (request.is_from_person or is_done_anyway):
        return _disable(request, stored)
    edit.remove(request.tx, request.settings, job.id, request.now)
    record_change(request, job, "removed")
    return f"Removed {job.name}."


def _disable(request: Request, stored: Stored) -> str:
    """Disable a job in place of removing it, since nobody has seen the request. It keeps its notes."""
    job = stored.job
    if job.enabled:
        disabled = changed_job(job, JobPatch(enabled=False), request.now)
        edit.save(request.tx, request.settings, disabled, Validation((), stored.state.in_place), request.now)
        record_change(request, job, "stopped")
    return f"Stopped {job.name}: it will not run again. The user is told, and can enable or delete it."


def record_change(
    request: Request, job: Job, verb: wording.JobChange, warnings: Sequence[str] = (), how: Words = ""
) -> None:
    """Log a model's change to a job, and tell the owner of it if they will not read the reply."""
    tx, spec = request.tx, request.spec
    subject = Subject(job.id, job.name, agent_id=spec.agent_id)
    logged = wording.job_changed(subject, verb, spec.label).detail
    tx.log("job.changed_by_model", str(logged), jobId=job.id, change=verb)
    if not spec.is_attended or (spec.audience.group and warnings):
        notice = wording.job_changed(subject, verb, spec.label, warnings)
        notices.tell(tx, replace(notice, detail=lines(notice.detail, how)), request.now)
