"""Add, change and remove jobs. Every front end saves a job through this module."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import AtSchedule, EventSchedule, Job, JobState, Reminder, StreamSchedule, WatchSchedule
from openclaw_cli.core.schedule.schedules import as_typed, next_slot
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron import chains
from openclaw_cli.features.cron.job_build import changed_job, new_job, redeclared
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.validate import Validation, validate_job
from openclaw_cli.store.database import Store, Tx

if TYPE_CHECKING:
    from openclaw_cli.core.tasks import Task


class Saved(msgspec.Struct, frozen=True):
    old: Job | None
    new: Stored
    warnings: tuple[str, ...]

    @property
    def changed(self) -> bool:
        return self.old != self.new.job


def add(store: Store, settings: Settings, patch: JobPatch, now: int, *, dry_run: bool = False) -> Saved:
    """Add a job, or replace the one that has its declaration key."""
    job = with_session(store, settings, new_job(patch, now))
    job = _with_leader(store, job, patch)
    validation = validate_job(settings, job, patch)
    if dry_run:
        return Saved(None, Stored(job, first_state(job, now)), validation.warnings)
    with store.write() as tx:
        old = jobs.by_declaration(tx, job.declaration_key) if job.declaration_key else None
        if old:
            # A script that declares its jobs at each start must not undo a person's `cron disable`.
            job = replace(job, enabled=job.enabled and old.job.enabled, managed_by=old.job.managed_by)
            job = redeclared(old.job, job, patch)
        new = old if old and old.job == job else save(tx, settings, job, validation, now)
        saved = Saved(old.job if old else None, new, validation.warnings)
        if jobs.is_ambiguous(tx, job.name):
            warning = f"Another job has this name, so refer to this one as {short_id(job.id)}."
            return replace(saved, warnings=(warning, *saved.warnings))
        return saved


def change(
    store: Store, settings: Settings, reference: str, patch: JobPatch, now: int, *, dry_run: bool = False
) -> Saved:
    """Apply a patch to a job, and put it back if it was set aside."""
    from openclaw_cli.features.cron.rerouting import without_old_address

    def patched(old: Job) -> Job:
        return _with_leader(store, changed_job(old, without_old_address(old, patch), now), patch)

    return rewrite(store, settings, reference, patched, now, patch, dry_run=dry_run)


def rewrite(
    store: Store, settings: Settings, reference: str, remake: Callable[[Job], Job], now: int,
    patch: JobPatch | None = None, *, dry_run: bool = False,
) -> Saved:  # fmt: skip
    """Replace a job with what `remake` makes of it.

    The checks run outside the write lock, and are repeated if the job changes meanwhile.
    """
    while True:
        with store.read() as tx:
            old = jobs.find(tx, reference, set_aside_too=True)
        job = with_session(store, settings, remake(old.job))
        # A job can always be disabled, even when its model, its project or the policy no longer allows it.
        only_disabled = replace(old.job, enabled=False, updated_at_ms=now) == job
        validation = Validation((), old.state.in_place) if only_disabled else validate_job(settings, job, patch)
        if dry_run:
            return Saved(old.job, Stored(job, first_state(job, now)), validation.warnings)
        with store.write() as tx:
            if jobs.find(tx, old.job.id, set_aside_too=True).job == old.job:
                return Saved(old.job, save(tx, settings, job, validation, now), validation.warnings)


def _with_leader(store: Store, job: Job, patch: JobPatch) -> Job:
    if patch.after is None:
        return job
    with store.read() as tx:
        job = chains.following(job, (jobs.find_id(tx, each) for each in chains.leader_ids(job)))
        chains.refuse_cycle(tx, job)
    return job


def with_session(store: Store, settings: Settings, job: Job) -> Job:
    """Replace the session `current` with the one that it means now."""
    if job.session_target != "current":
        return job
    from openclaw_cli.ledger.sessions import stored_key

    with store.read() as tx:
        return replace(job, session_target=f"session:{stored_key(tx, settings, job.agent_id, job.session_key)}")


def preview(tx: Tx, old: Stored | None, job: Job, now: int) -> Stored:
    """What `save` would store in the place of `old`. Raises what it would raise."""
    _check_key(tx, job)
    return Stored(job, old.state if old and _keeps_time(old, job) else first_state(job, now))


def _keeps_time(old: Stored, job: Job) -> bool:
    """Whether the job keeps its next run time. A time that a run chose is dropped when the pacing changes."""
    same_pace = old.job.pacing == job.pacing or old.state.paced_from_ms is None
    return same_pace and (old.job.schedule, old.job.enabled) == (job.schedule, job.enabled)


def _check_key(tx: Tx, job: Job) -> None:
    """Refuse a declaration key that another job has."""
    holder = jobs.declared(tx, job.declaration_key) if job.declaration_key else None
    if not holder:
        return
    holder_id, holder_name = holder
    if holder_id != job.id:
        raise UserError(
            f"The declaration key {job.declaration_key} belongs to {holder_name} ({short_id(holder_id)}).",
            "Use another key, or remove that job.",
        )


def first_state(job: Job, now: int) -> JobState:
    """The state of a new job. Its first slot lies after `now`, so saving a job never sets off old runs."""
    if job.enabled and isinstance(job.schedule, WatchSchedule | StreamSchedule):
        return JobState(armed_at_ms=now)
    if not job.enabled or isinstance(job.schedule, EventSchedule):
        return JobState()
    slot = next_slot(job.schedule, now, job.id)
    if slot is not None:
        return JobState(next_run_at_ms=slot)
    if isinstance(job.schedule, AtSchedule):
        raise UserError(f"{job.schedule.at} is in the past.", "Give a later time, or a delay such as 20m.")
    raise UserError(f"{as_typed(job.schedule)!r} never fires again.", 'Give one that does, such as "0 7 * * *".')


def save(tx: Tx, settings: Settings, job: Job, validation: Validation, now: int) -> Stored:
    """Write the job under its id, with the state that follows from the change."""
    _check_key(tx, job)
    sound = jobs.get(tx, job.id)
    old = sound or jobs.get(tx, job.id, set_aside_too=True)
    if not old:
        state = replace(first_state(job, now), hook_chain=tx.hook_chain)
    elif sound and _keeps_time(old, job):
        state = old.state
    else:
        state = _rescheduled(tx, old, job, now)
    if job.expect_every_ms and not (old and old.job.enabled and old.job.expect_every_ms):
        state = replace(state, expected_since_ms=now)
    chains.link(tx, job)
    state = replace(state, followed=bool(jobs.followers(tx, job.id)), in_place=validation.in_place)
    jobs.save(tx, job, state)
    tx.wake("schedule")
    if old and old.job.enabled and not job.enabled:
        _stop_reminding(tx, job)
        _cancel_queued(tx, settings, job.id, "Its job was disabled.", now)
        return jobs.get(tx, job.id) or Stored(job, state)
    return Stored(job, state)


def _rescheduled(tx: Tx, old: Stored, job: Job, now: int) -> JobState:
    from openclaw_cli.features.cron import skips
    from openclaw_cli.features.cron.tables import watched_files

    state = skips.close_schedule(tx, old.job, old.state, now)
    state = replace(state, armed_at_ms=None, scanned=False, source_fault=None, dropped_at_ms=None)
    watched_files.forget(tx, job.id)
    if not job.enabled:
        return state
    # The same schedule never goes back over a slot, even if the clock has.
    floor = state.last_slot_ms if job.schedule == old.job.schedule else None
    first = first_state(job, max(now, floor or 0))
    return replace(
        state,
        next_run_at_ms=first.next_run_at_ms,
        armed_at_ms=first.armed_at_ms,
        last_slot_ms=floor,
        ended=None,
        watched_exit=None,
        hook_chain=tx.hook_chain,
        consecutive_errors=state.consecutive_errors if old.job.enabled else 0,
    )


def remove_named(store: Store, settings: Settings, reference: str, now: int) -> tuple[Job | None, list["Task"]]:
    """Remove a job by name or id. Returns the job, unless its row was corrupt, and its active runs."""
    with store.write() as tx:
        job_id = jobs.find_id(tx, reference)
        remove(tx, settings, job_id, now)
        from openclaw_cli.ledger.tables import tasks

        return jobs.definition(tx, job_id), tasks.active_of_job(tx, job_id)


def remove(tx: Tx, settings: Settings, job_id: str, now: int) -> None:
    """Remove a job and cancel its queued runs. A run under way goes on, and the history stays readable."""
    if stored := jobs.get(tx, job_id):
        from openclaw_cli.features.cron import skips

        _stop_reminding(tx, stored.job)
        skips.close_schedule(tx, stored.job, stored.state, now)
    jobs.remove(tx, job_id, now)
    tx.wake("schedule", "health")
    _cancel_queued(tx, settings, job_id, "Its job was removed.", now)


def _stop_reminding(tx: Tx, job: Job) -> None:
    if isinstance(job.payload, Reminder):
        from openclaw_cli.features.cron.reminders import call_off

        call_off(tx, job.id)


def _cancel_queued(tx: Tx, settings: Settings, job_id: str, reason: str, now: int) -> None:
    from openclaw_cli.ledger.tables import tasks

    for task in tasks.active_of_job(tx, job_id):
        if task.status == "queued":
            from openclaw_cli.ledger.control import cancel

            cancel(tx, settings, task.id, reason, now)
