"""Pause and resume jobs, and skip a slot. Each returns the answer for whoever asked.

A paused job stays enabled and its cursor keeps moving: `skips.record_excused` counts each slot as it comes. Its
events wait in queued runs (`events.hold`).
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import NO_END, EventSchedule, Job, Pause, Reminder
from openclaw_cli.core.phrases import Words, join, say
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import minute_time, parse_local_instant
from openclaw_cli.features.cron import edit, events, reminders
from openclaw_cli.features.cron.job_build import changed_job
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables import reminders as sent_reminders
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.upcoming import slots_of
from openclaw_cli.features.cron.validate import validate_job
from openclaw_cli.features.heartbeat import due as patrols
from openclaw_cli.ledger import control
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx

_MOST_NAMED = 10


def end_of(settings: Settings, written: str | None, now: int) -> int | None:
    """When a pause ends, from a time or a delay as its owner wrote it. A bare date is the start of that day."""
    if written is None:
        return None
    until = parse_local_instant(written, settings.zone_for(None), now)
    if until <= now:
        past = say("{time} is in the past.", time=_shown(settings, until))
        raise UserError(past, say("Give a later time, or a delay such as 3d."))
    return until


def _shown(settings: Settings, instant: int) -> str:
    return minute_time(instant, settings.zone_for(None))


def _name(job: Job) -> str:
    return one_line(job.name, 60)


def pause(tx: Tx, settings: Settings, stored: Stored, until: int | None, now: int, *, by_model: bool = False) -> Words:
    job, name = stored.job, _name(stored.job)
    if not job.enabled:
        return say("{name} is disabled, so there is nothing to pause.", name=name)
    paused = _pause(tx, settings, stored, Pause(now, until, is_by_model=by_model), now)
    lines: list[Words]
    if until is None:
        lines = [say("Paused {name}. It stays paused until you resume it.", name=name)]
    else:
        lines = [say("Paused {name} until {time}.", name=name, time=_shown(settings, until))]
        lines += _next_words(settings, paused, now)
    if isinstance(job.schedule, EventSchedule) and not isinstance(job.payload, Reminder):
        lines.append(say("Its events wait, and are handled afterwards."))
    lines += _losses(settings, [paused])
    if any(task.status == "running" for task in tasks.active_of_job(tx, job.id)):
        lines.append(say("A run that has started goes on."))
    return join("\n", lines)


def pause_named(tx: Tx, settings: Settings, references: Sequence[str], until: int | None, now: int) -> Words:
    return join("\n", [pause(tx, settings, each, until, now) for each in _named(tx, references)])


def _named(tx: Tx, references: Sequence[str]) -> Iterator[Stored]:
    """Each job once, read when its turn comes. A wrong name raises before the first."""
    for job_id in dict.fromkeys(jobs.find_id(tx, each) for each in references):
        yield jobs.find(tx, job_id)


def pause_all(tx: Tx, settings: Settings, until: int | None, now: int) -> Words:
    """Pause every enabled job, and the patrols.

    A job that was given a longer pause of its own keeps it, and one that is added later is not paused.
    """
    asked = Pause(now, until, is_of_all=True)
    enabled = jobs.listed(tx, disabled_too=False)[0]
    paused = [_pause(tx, settings, each, asked, now) for each in enabled if not _outlasts(each, asked)]
    patrols.pause(tx, asked.end_ms)
    for sent in sent_reminders.due(tx, NO_END):  # a one-shot that nags has no job left to pause
        reminders.call_off(tx, sent.job_id, asked.end_ms)
    if until is None:
        said = say("Paused all jobs ({count:,}) and the heartbeat, until you resume them.", count=len(enabled))
    else:
        time = _shown(settings, until)
        said = say("Paused all jobs ({count:,}) and the heartbeat until {time}.", count=len(enabled), time=time)
    return join("\n", [said, *_losses(settings, paused)])


def _outlasts(stored: Stored, asked: Pause) -> bool:
    own = stored.state.pause
    return own is not None and not own.is_of_all and own.end_ms >= asked.end_ms


def _pause(tx: Tx, settings: Settings, stored: Stored, asked: Pause, now: int) -> Stored:
    job, old = stored.job, stored.state
    if old.pause and old.is_paused(now):
        asked = replace(asked, since_ms=old.pause.since_ms)
    jobs.save_state(tx, job, replace(old, pause=asked))
    for task in tasks.active_of_job(tx, job.id):
        if task.status == "queued" and _is_only_a_slot(tx, job, task):
            control.cancel(tx, settings, task.id, "Its job was paused.", now)
        elif old.holds(task.not_before):
            events.delay(tx, task, asked.end_ms)
    paused = jobs.get(tx, job.id) or stored  # the end of a cancelled run has changed its state
    events.hold(tx, paused, now)
    reminders.call_off(tx, job.id, asked.end_ms)
    tx.log("job.paused", f"Paused {job.name}", jobId=job.id, untilMs=asked.until_ms)
    tx.wake("schedule", "health")
    return paused


def _is_only_a_slot(tx: Tx, job: Job, task: Task) -> bool:
    """Whether nothing is lost with the run. A retry may carry what a gate reported, which it will not report again."""
    spec = tasks.readable_spec(tx, task.id)
    return task.origin == "slot" and not isinstance(job.schedule, EventSchedule) and not (spec and spec.input.data)


def _losses(settings: Settings, paused: Sequence[Stored]) -> Iterator[Words]:
    """Name the one-shots that fall in the pause, since they have no later slot."""
    lost = [
        (each.job, slot)
        for each in paused
        if each.job.is_one_shot and (slot := each.state.next_run_at_ms) and each.state.passes_over(slot)
    ]
    for job, slot in lost[:_MOST_NAMED]:
        yield say(
            "{name} is due only once, at {time}, and is skipped unless you resume it by then.",
            name=_name(job),
            time=minute_time(slot, settings.zone_for(job.tz)),
        )
    if len(lost) > _MOST_NAMED:
        yield say("The same goes for {count:,} more.", count=len(lost) - _MOST_NAMED)


def resume(tx: Tx, settings: Settings, stored: Stored, now: int) -> Words:
    """End a job's pause, undo its skips, and enable it if it is disabled. It goes on from its next slot."""
    job, state = stored.job, stored.state
    is_skipping = state.skip_through_ms is not None and state.skip_through_ms > now
    if job.enabled and not (state.is_paused(now) or is_skipping):
        return join("\n", [say("{name} is not paused.", name=_name(job)), *_next_words(settings, stored, now)])
    warnings: Sequence[str] = ()
    if not job.enabled:
        job = changed_job(job, JobPatch(enabled=True), now)
        validation = validate_job(settings, job)
        stored, warnings = edit.save(tx, settings, job, validation, now), validation.warnings
    if is_skipping:
        stored = Stored(job, replace(stored.state, skip_through_ms=None))
    resumed = _resume(tx, stored, now)
    warned = (say("Warning: {warning}", warning=each) for each in warnings)
    return join("\n", [say("Resumed {name}.", name=_name(job)), *_next_words(settings, resumed, now), *warned])


def resume_named(tx: Tx, settings: Settings, references: Sequence[str], now: int) -> Words:
    return join("\n", [resume(tx, settings, each, now) for each in _named(tx, references)])


def resume_all(tx: Tx, now: int) -> Words:
    """End every pause. A disabled job stays so, and so does a skip."""
    chosen, _ = jobs.paused(tx, now, -1)
    disabled = [each for each in jobs.listed(tx)[0] if not each.job.enabled and each.state.is_paused(now)]
    for stored in (*chosen, *disabled):  # or one that is enabled later would stay paused unseen
        _resume(tx, stored, now)
    lines = [say("Jobs resumed: {count:,}.", count=len(chosen))] if chosen else []
    if patrols.paused_until(tx, now):
        patrols.pause(tx, now)
        lines.append(say("The heartbeat is resumed."))
    return join("\n", lines) or say("Nothing is paused.")


def _resume(tx: Tx, stored: Stored, now: int) -> Stored:
    job, state = stored.job, stored.state
    for task in tasks.active_of_job(tx, job.id):
        if state.holds(task.not_before):
            events.delay(tx, task, now)
    if state.pause and state.is_paused(now):
        state = replace(state, pause=replace(state.pause, until_ms=now))
    if state.next_run_at_ms is None or state.next_run_at_ms >= now:  # or the next claim has paused slots to count
        state = state.without_ended_pauses(now)
    jobs.save_state(tx, job, state)
    tx.log("job.resumed", f"Resumed {job.name}", jobId=job.id)
    tx.wake("schedule", "health")
    return Stored(job, state)


def skip(tx: Tx, settings: Settings, stored: Stored, now: int) -> Words:
    """Pass over the job's next slot. Asking again passes over one more."""
    job, name = stored.job, _name(stored.job)
    if isinstance(job.schedule, EventSchedule):
        raise UserError(say("{name} has no times to skip.", name=name), say("Pause it instead."))
    if stored.state.is_paused(now):
        raise UserError(say("{name} is paused.", name=name), say("Pause it until a later time instead."))
    slot = next(iter(slots_of(stored, now, 1)), None)
    if slot is None:
        raise UserError(say("{name} has no coming run to skip.", name=name))
    skipping = Stored(job, replace(stored.state, skip_through_ms=slot))
    jobs.save_state(tx, job, skipping.state)
    tx.log("job.skipping", f"{job.name} will skip a slot", jobId=job.id, slot=slot)
    tx.wake("health")
    said = say("{name} will skip its run of {time}.", name=name, time=minute_time(slot, settings.zone_for(job.tz)))
    return join("\n", [said, *(_next_words(settings, skipping, now) or [say("It has no later one.")])])


def skip_named(tx: Tx, settings: Settings, reference: str, now: int) -> Words:
    return skip(tx, settings, jobs.find(tx, reference), now)


def _next_words(settings: Settings, stored: Stored, now: int) -> list[Words]:
    times = (minute_time(slot, settings.zone_for(stored.job.tz)) for slot in slots_of(stored, now, 1))
    return [say("Next run: {time}.", time=time) for time in times]
