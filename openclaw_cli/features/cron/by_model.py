"""What the `cron` tool and MCP clients do to jobs, within `model_limits`."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.answers import answer_in
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import MINUTE, parse_duration
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import (
    AgentTurn,
    AtSchedule,
    Command,
    EventSchedule,
    EverySchedule,
    Job,
    Reminder,
    SystemEvent,
)
from openclaw_cli.core.phrases import Words, lines
from openclaw_cli.core.record import present
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.sources import check_sources
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.core.times import (
    as_delay,
    is_time_of_day,
    iso_utc,
    parse_local_instant,
)
from openclaw_cli.features.cron import claim, edit, model_views, pausing, proposals, reminders, validate
from openclaw_cli.features.cron.job_build import changed_job, new_job
from openclaw_cli.features.cron.job_export import options_of
from openclaw_cli.features.cron.model_limits import (
    BY_HAND,
    TEXT_PAYLOADS,
    belongs_to_agent,
    check_audience,
    check_rate,
    check_within,
    followers,
    is_private,
)
from openclaw_cli.features.cron.model_recipients import is_a_sender, recipient
from openclaw_cli.features.cron.model_sources import check_may_name
from openclaw_cli.features.cron.model_views import shown
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.heartbeat import events as system_events
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.targets import default_target, job_targets
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import SHORTEST_PREFIX

_MOST_LISTED = 50
_OFF = ("off", "none", "0")
# The options that say only when a job runs and is heard of.
_TIMING = ("schedule", "tz", "enabled", "workdays", "nag", "expect_every", "urgent")


class FromClient(ManageJobs, frozen=True):
    """A request over MCP. Unlike the `cron` tool's, it may be for a command."""

    command: str | None = None
    allow_commands: bool = False  # the operator's word, never the client's


def manage(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    """Carry out a model's request, and return the answer for the model.

    A job's run may touch only that job, and so may its subagents and flow steps.
    """
    _check_action_allowed(spec, asked)
    match asked.action:
        case "add":
            return _add(tx, settings, spec, asked, now)
        case "list" if not spec.job_id:
            return _list(tx, settings, spec, now)
        case "status":
            return _status(tx, settings, spec)
        case "wake":
            return _wake(tx, spec, asked, now)
        case "runs":
            return _runs(tx, settings, spec, asked)
        case "snooze" | "done":
            return _answer_reminder(tx, settings, spec, asked, now)
        case "pause" | "resume" if (asked.job_id or "").lower() == "all":
            return _switch_all(tx, settings, spec, asked, now)
        case _:
            stored = _own_job(tx, spec, asked) if spec.job_id else _named_job(tx, settings, spec, asked)
            return _manage_one(tx, settings, spec, stored, asked, now)


def _manage_one(tx: Tx, settings: Settings, spec: RunSpec, stored: Stored, asked: ManageJobs, now: int) -> str:
    match asked.action:
        case "update":
            return _update(tx, settings, spec, stored.job, asked, now)
        case "run":
            return _run(tx, settings, spec, stored, now, commands=_may_command(asked))
        case "remove":
            return _remove(tx, settings, spec, stored.job, asked, now)
        case "pause" | "skip":
            return _put_off(tx, settings, spec, stored, asked, now)
        case "resume":
            return _resume(tx, settings, spec, stored, asked, now)
        case _:
            return _as_json(model_views.in_full(stored, settings.zone_for(spec.tz), now, asked.offset))


def _as_json(answer: object) -> str:
    return json.dumps(answer, ensure_ascii=False)


def _is_owners_turn(spec: RunSpec) -> bool:
    return spec.is_attended and not spec.audience.group


def _check_action_allowed(spec: RunSpec, asked: ManageJobs) -> None:
    if asked.action in ("list", "get", "runs", "status", "remove"):
        return
    if spec.job_id:
        remedy = "It can only look at its own, or remove it."
        raise Refused(f"A scheduled run cannot {asked.action} jobs.", remedy, lift=BY_HAND)
    if spec.place.project:  # the job would run in the workspace, where this turn may not write
        raise Refused(f"A run in a project cannot {asked.action} jobs.", lift=BY_HAND)


def _visible(tx: Tx, settings: Settings, spec: RunSpec) -> list[Stored]:
    return [
        each
        for each in stored_jobs.listed(tx)[0]
        if belongs_to_agent(settings, spec, each.job) and not is_private(tx, settings, spec, each.job)
    ]


def _list(tx: Tx, settings: Settings, spec: RunSpec, now: int) -> str:
    visible, tz = _visible(tx, settings, spec), settings.zone_for(spec.tz)
    return _as_json({"jobs": [shown(each, tz, now) for each in visible[:_MOST_LISTED]], "total": len(visible)})


def _status(tx: Tx, settings: Settings, spec: RunSpec) -> str:
    visible = _visible(tx, settings, spec)
    due = min(filter(None, (each.next_run for each in visible)), default=None)
    is_on, is_running = settings.config.cron.enabled, is_held(settings.paths.gateway_lock)
    return _as_json({"enabled": is_on, "gatewayRunning": is_running, "jobs": len(visible), "nextWakeAtMs": due})


def _wake(tx: Tx, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    """Leave a text for the main session, where it is read as the owner's."""
    if not _is_owners_turn(spec):
        raise Refused("Only the user's own turn can wake the main session.", lift="Use: openclaw system event")
    if not asked.text:
        raise UserError("wake needs text.")
    system_events.add(tx, spec.agent_id, None, asked.text, wake=asked.mode == "now", now=now)
    return f"Queued. It is read {'once this turn has ended' if asked.mode == 'now' else 'at the next heartbeat'}."


def _runs(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs) -> str:
    job = _own_job(tx, spec, asked).job if spec.job_id else _named_even_if_gone(tx, settings, spec, asked)
    # A client has them through its other tools too.
    is_trusted = isinstance(asked, FromClient) or (spec.is_attended and not spec.audience.has_others)
    with_texts = is_trusted or bool(spec.job_id) or _is_within(tx, settings, spec, job)
    return _as_json(model_views.runs(tx, job, settings.zone_for(spec.tz), asked.offset, with_texts=with_texts))


def _is_within(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> bool:
    """Whether this run could have done the job's work itself, for the same readers."""
    try:
        check_within(settings, spec, job, commands=False)
        check_audience(tx, settings, spec, job)
    except Refused:
        return False
    return True


def _answer_reminder(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    if not (spec.is_attended or isinstance(asked, FromClient)):
        raise Refused("Only a person can snooze a reminder or say that it is done.", lift=BY_HAND)
    job = _named_even_if_gone(tx, settings, spec, asked)
    if asked.action == "done":
        return str(reminders.done(tx, job.id))
    until = pausing.end_of(settings, asked.until or asked.schedule, now)
    return str(reminders.snooze(tx, settings, job.id, until - now if until else reminders.USUAL_SNOOZE_MS, now))


def _switch_all(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    if not _is_owners_turn(spec):
        raise Refused(f"Only the user can {asked.action} all jobs.", "Name one job.", lift=BY_HAND)
    if asked.action == "resume":
        return str(pausing.resume_all(tx, now))
    return str(pausing.pause_all(tx, settings, pausing.end_of(settings, asked.until or None, now), now))


def _put_off(tx: Tx, settings: Settings, spec: RunSpec, stored: Stored, asked: ManageJobs, now: int) -> str:
    job, by_model = stored.job, not _is_owners_turn(spec)
    if not _may_stop(spec, asked, job):
        raise Refused(f"Only the user can {asked.action} a command or flow job.", lift=BY_HAND)
    if asked.action == "skip":
        said = pausing.skip(tx, settings, stored, now)
    else:
        if by_model and stored.state.is_paused(now):  # a shorter pause would resume it
            _check_may_resume(tx, settings, spec, stored, asked)
        until = pausing.end_of(settings, asked.until or None, now)
        said = pausing.pause(tx, settings, stored, until, now, by_model=by_model)
    if job.enabled:
        _record_change(tx, spec, job, "changed", now, how=said)
    return str(said)


def _resume(tx: Tx, settings: Settings, spec: RunSpec, stored: Stored, asked: ManageJobs, now: int) -> str:
    if not stored.job.enabled:
        enable = replace(type(asked)("update", stored.job.id, enabled=True), **_standing(asked))
        enabled = _update(tx, settings, spec, stored.job, enable, now)
        stored = stored_jobs.find(tx, stored.job.id)
        if not (stored.job.enabled and stored.state.is_paused(now)):
            return enabled
    if not _is_owners_turn(spec):
        _check_may_resume(tx, settings, spec, stored, asked)
    said = pausing.resume(tx, settings, stored, now)
    _record_change(tx, spec, stored.job, "changed", now, how=said)
    return str(said)


def _standing(asked: ManageJobs) -> dict[str, bool]:
    """The parts of a request that say who asks, and not for what."""
    commands = {"allow_commands": True} if _may_command(asked) else {}
    return {"after_outside_text": asked.after_outside_text, **commands}


def _check_may_resume(tx: Tx, settings: Settings, spec: RunSpec, stored: Stored, asked: ManageJobs) -> None:
    """Let a turn that is not the owner's undo a model's pause. Any other needs all of the job's rights."""
    if stored.state.pause and stored.state.pause.is_by_model and not stored.state.skip_through_ms:
        return
    check_within(settings, spec, stored.job, commands=_may_command(asked))
    for follower in followers(tx, stored.job):
        check_within(settings, spec, follower, commands=_may_command(asked), leader=stored.job)


def _remove(tx: Tx, settings: Settings, spec: RunSpec, job: Job, asked: ManageJobs, now: int) -> str:
    if not (spec.job_id or _may_stop(spec, asked, job)):
        raise Refused("Only the user can remove a command or flow job.", lift=BY_HAND)
    is_done_anyway = isinstance(job.schedule, AtSchedule) and spec.job_id
    if not (spec.is_attended or isinstance(asked, FromClient) or is_done_anyway):
        return _stop(tx, settings, spec, job, now)
    edit.remove(tx, settings, job.id, now)
    _record_change(tx, spec, job, "removed", now)
    return f"Removed {job.name}."


def _stop(tx: Tx, settings: Settings, spec: RunSpec, job: Job, now: int) -> str:
    """Disable a job in place of removing it, since nobody has seen the request. It keeps its notes."""
    if job.enabled:
        validation = validate.Validation((), stored_jobs.find(tx, job.id).state.in_place)
        edit.save(tx, settings, changed_job(job, JobPatch(enabled=False), now), validation, now)
        _record_change(tx, spec, job, "stopped", now)
    return f"Stopped {job.name}: it will not run again. The user is told, and can enable or delete it."


def _named_job(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs) -> Stored:
    """Find the job that the request names. Raises if this run may not see it."""
    stored = stored_jobs.find(tx, asked.job_id or asked.name or "")
    _check_visible(tx, settings, spec, stored.job)
    return stored


def _named_even_if_gone(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs) -> Job:
    """Like `_named_job`, for what is still asked of a one-shot that has removed itself."""
    job_id = stored_jobs.find_id(tx, asked.job_id or asked.name or "", removed_too=True)
    job = stored_jobs.definition(tx, job_id) or stored_jobs.find(tx, job_id).job
    _check_visible(tx, settings, spec, job)
    return job


def _check_visible(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> None:
    if not belongs_to_agent(settings, spec, job):
        raise Refused("That job belongs to another agent.", lift=BY_HAND)
    if is_private(tx, settings, spec, job):
        raise Refused("That job does not deliver to this group.", lift="Ask in a direct chat.")


def _own_job(tx: Tx, spec: RunSpec, asked: ManageJobs) -> Stored:
    """The job of this run. Raises if the request names another."""
    own = stored_jobs.get(tx, spec.job_id or "")
    if not own:
        raise UserError("This run's job has been removed.")
    named = asked.job_id or asked.name
    if named and named not in (own.job.name, own.job.id[: max(len(named), SHORTEST_PREFIX)]):
        raise Refused("A scheduled run may touch only its own job.", f"That is {own.job.id}.", lift=BY_HAND)
    return own


def _may_command(asked: ManageJobs) -> bool:
    return isinstance(asked, FromClient) and asked.allow_commands


def _may_stop(spec: RunSpec, asked: ManageJobs, job: Job) -> bool:
    """Whether this run may pause or remove the job. That needs none of the job's rights."""
    is_allowed_command = _may_command(asked) and isinstance(job.payload, Command)
    return spec.is_attended or isinstance(job.payload, TEXT_PAYLOADS) or is_allowed_command


def _schedule_in_zone(text: str, tz: str | None, now: int) -> tuple[str, str | None]:
    """The schedule and zone to give a new job. With no `tz` it moves with the owner's.

    A model writes the user's own time in ISO form too, so that form is not refused here.
    """
    schedule = None if is_time_of_day(text) else schedules.parse_schedule(text, tz or "UTC", now)
    if schedule is None or isinstance(schedule, AtSchedule):
        return iso_utc(parse_local_instant(text, tz, now)), None
    return text, None if isinstance(schedule, EverySchedule) else tz


def _add(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    command = asked.command if isinstance(asked, FromClient) else None
    text = asked.message or asked.remind or asked.system_event or command
    if not (asked.schedule and (text or asked.sources)):
        raise UserError("add needs schedule, and message or remind.", 'For example: schedule "0 7 * * *".')
    assert isinstance(spec.payload, AgentTurn)
    schedule, tz = _schedule_in_zone(asked.schedule, asked.tz or spec.tz, now)
    payload = _payload_options(settings, asked)
    payload |= _source_options(settings, spec, asked)
    if asked.message or asked.sources:
        payload |= settings.with_rights(spec).rights.changes_from(settings.rights_for(spec.agent_id))
    if asked.message:
        payload = options_of(spec.payload.asking(asked.message)) | payload
        payload |= {"tools": None, "skills": None} if asked.sources else {}
        payload |= {"session": f"session:{spec.audience.group}"} if spec.audience.group else {}
    name = asked.name or text
    patch = JobPatch(
        name=name and (one_line(strip_tokens(name), 100 if asked.name else 40) or "reminder"),
        schedule=schedule,
        tz=tz,
        workdays=None if asked.workdays in ("", "none") else asked.workdays,
        agent=spec.agent_id,
        enabled=asked.enabled,
        **payload,
    )
    job = _new_job(tx, settings, spec, asked, _with_options(patch, spec, asked), now)
    check_rate(job.schedule, now)
    return _save(tx, settings, spec, asked, None, job, validate.validate_job(settings, job), now)


def _new_job(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, patch: JobPatch, now: int) -> Job:
    target = recipient(tx, settings, spec, asked, is_reminder=bool(asked.remind))
    if not asked.system_event:
        patch = replace(patch, deliver=False) if asked.deliver is False else _delivered_to(patch, settings, target)
        return new_job(patch, now)
    job = new_job(patch, now)
    try:
        check_within(settings, spec, job, commands=False)
    except Refused as error:
        cause = "This run cannot schedule for the main session."
        raise Refused(cause, "Use remind or message.", lift=error.lift) from None
    return job


def _with_options(patch: JobPatch, spec: RunSpec, asked: ManageJobs) -> JobPatch:
    """Add the request's options for nagging and alerts."""
    if asked.urgent and not (spec.is_attended or isinstance(asked, FromClient)):
        raise Refused("Only the user can make a job urgent.", lift=BY_HAND)
    given = present(nag=asked.nag or None, expect_every=asked.expect_every or None)
    cleared = {name for name, value in given.items() if value.strip().lower() in _OFF}
    options = {name: as_delay(value) or value for name, value in given.items() if name not in cleared}
    if "nag" in options and parse_duration(options["nag"]) < MINUTE:
        raise UserError("A reminder that you schedule can nag at most once a minute.", "Use a longer interval.")
    return replace(patch, urgent=asked.urgent, clear=patch.clear | cleared, **options)


def _save(
    tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, old: Job | None, job: Job,
    validation: validate.Validation, now: int,
) -> str:  # fmt: skip
    """Save the job, or hold it for approval, and return the answer for the model.

    The warnings describe this machine, so they go only to the owner: in the reply, or else to the inbox.
    """
    is_client = isinstance(asked, FromClient)  # which the owner started, on this machine
    is_new_command = is_client and isinstance(job.payload, Command) and not _may_command(asked)
    if is_new_command or (_has_new_input(old, job) and asked.after_outside_text and not spec.is_attended):
        held = proposals.hold(tx, spec, old, job, now)
        return json.dumps(held | present(warning=" ".join(validation.warnings) or None), ensure_ascii=False)
    stored = edit.save(tx, settings, job, validation, now)
    warnings = [*validation.warnings]
    if job.enabled and not is_held(settings.paths.gateway_lock):
        warnings.append("No gateway is running, so the job will not fire. Start one with: openclaw gateway run")
    _record_change(tx, spec, job, "changed" if old else "added", now, warnings)
    told = warnings if is_client or (spec.is_attended and not spec.audience.group) else []
    if job.managed_by:
        told.append("The job comes from a file, and applying that again undoes this change.")
    warning = f"Tell the user: {' '.join(told)}" if told else None
    return json.dumps(shown(stored, settings.zone_for(spec.tz), now) | present(warning=warning), ensure_ascii=False)


def _has_new_input(old: Job | None, job: Job) -> bool:
    """Whether later runs would get a prompt or a source that they did not have."""
    is_new_prompt = isinstance(job.payload, AgentTurn | SystemEvent) and (not old or old.payload != job.payload)
    return is_new_prompt or bool(job.sources and (not old or old.sources != job.sources))


def _payload_options(settings: Settings, asked: ManageJobs) -> dict[str, Any]:
    """The payload that the request gives. A reminder is sanitized like a reply, since no model sees it again."""
    remind = strip_tokens(answer_in(printable(asked.remind))) if asked.remind else None
    command = proposals.checked(settings, asked.command) if isinstance(asked, FromClient) and asked.command else None
    return present(
        message=asked.message or None,
        remind=remind,
        system_event=asked.system_event or None,
        command=command,
        always_reply=asked.always_reply,
    )


def _source_options(settings: Settings, spec: RunSpec, asked: ManageJobs) -> dict[str, Any]:
    """The sources that the request gives. They are marked as a model's, so that every read is held to the rights."""
    options = present(source_select=asked.source_select or None, on_change=asked.on_change)
    if asked.sources == () and asked.action == "update":
        return {"clear": frozenset(["sources"])}
    if not asked.sources:
        return options
    if asked.remind or (isinstance(asked, FromClient) and asked.command):
        raise UserError("sources go with a message, or alone.", "Leave the other payload out.")
    sources = tuple(each.strip() for each in asked.sources)
    check_sources(sources, None, None)
    check_may_name(settings, spec, sources)
    folder = str(settings.agent(spec.agent_id).workspace)
    return options | {"sources": sources, "sources_within_rights": True, "folder": folder}


def _update(tx: Tx, settings: Settings, spec: RunSpec, old: Job, asked: ManageJobs, now: int) -> str:
    patch = _update_patch(settings, spec, old, asked, now)
    only_pauses = patch == JobPatch(enabled=False)
    if only_pauses and _may_stop(spec, asked, old):
        job = changed_job(old, patch, now)
        validation = validate.Validation((), stored_jobs.find(tx, old.id).state.in_place)
    elif _is_owners_turn(spec) and _only_moves(old, patch):
        return _move(tx, settings, spec, old, patch, asked, now)
    else:
        job = _changed_within_limits(tx, settings, spec, old, patch, asked, now)
        validation = validate.validate_job(settings, job)
    return _save(tx, settings, spec, asked, old, job, validation, now)


def _only_moves(old: Job, patch: JobPatch) -> bool:
    """Whether the patch leaves alone what the job does, and the kind of thing that starts it."""
    rest = replace(patch, clear=patch.clear.difference(_TIMING), **dict.fromkeys(_TIMING))
    return rest == JobPatch() and not (patch.schedule and isinstance(old.schedule, EventSchedule))


def _move(tx: Tx, settings: Settings, spec: RunSpec, old: Job, patch: JobPatch, asked: ManageJobs, now: int) -> str:
    """Change when any job runs, for its owner.

    After outside text the wish may not be the owner's, so a change to a job with more rights waits for approval.
    """
    job = changed_job(old, patch, now)
    if job.schedule != old.schedule:
        check_rate(job.schedule, now)
    validation = validate.validate_job(settings, job)
    if asked.after_outside_text:
        try:
            _changed_within_limits(tx, settings, spec, old, patch, asked, now)
        except Refused:
            return _as_json(proposals.hold(tx, spec, old, job, now))
    return _save(tx, settings, spec, asked, old, job, validation, now)


def _update_patch(settings: Settings, spec: RunSpec, old: Job, asked: ManageJobs, now: int) -> JobPatch:
    """Turn a request to update into a patch. Without jobId, the name only says which job is meant."""
    name = one_line(strip_tokens(asked.name), 100) if asked.job_id and asked.name else None
    patch = JobPatch(
        name=name,
        tz=asked.tz or None,
        enabled=asked.enabled,
        **_payload_options(settings, asked),
        **_source_options(settings, spec, asked),
    )
    if asked.workdays == "none":
        patch = replace(patch, clear=patch.clear | {"workdays"})
    elif asked.workdays:
        patch = replace(patch, workdays=asked.workdays)
    patch = _with_options(patch, spec, asked)
    if asked.deliver is False or ((asked.to or asked.channel) and not _delivers_as_asked(old, asked)):
        raise UserError("update cannot change where a job delivers.", "Remove the job, and add it again.")
    if asked.schedule:
        zone = patch.tz or old.tz
        schedule, tz = _schedule_in_zone(asked.schedule, zone, now)
        patch = replace(patch, schedule=schedule, tz=tz)
    if patch == JobPatch():
        raise UserError("There is nothing to change.", "Give name, schedule, tz, message, remind, sources or enabled.")
    if isinstance(old.payload, SystemEvent) and patch.message:
        patch = replace(patch, message=None, system_event=patch.message)  # the text that `get` calls its message
    return patch


def _delivers_as_asked(job: Job, asked: ManageJobs) -> bool:
    delivery = job.delivery
    return delivery is not None and asked.to in (None, delivery.to) and asked.channel in (None, delivery.channel)


def _changed_within_limits(
    tx: Tx, settings: Settings, spec: RunSpec, old: Job, patch: JobPatch, asked: ManageJobs, now: int
) -> Job:
    """Apply the patch. Raises if the old job, the new one or a job that follows it goes beyond this run's limits."""
    is_client = isinstance(asked, FromClient)
    # `_save` holds a client's change to a command for approval, but not one that makes it a message or a reminder.
    commands = _may_command(asked) or (is_client and not (patch.message or patch.remind))
    check_within(settings, spec, old, commands=commands)
    job = changed_job(old, patch, now)
    check_within(settings, spec, job, commands=commands)
    is_reworded = (job.payload, job.name, job.sources) != (old.payload, old.name, old.sources)
    if (is_reworded and not _reminds_senders(tx, settings, spec, job)) or (is_client and job.enabled):
        check_audience(tx, settings, spec, job)
    for follower in followers(tx, job):
        check_within(settings, spec, follower, commands=_may_command(asked), leader=job)
        if is_reworded:
            check_audience(tx, settings, spec, follower)
    if job.schedule != old.schedule:
        check_rate(job.schedule, now)
    return job


def _reminds_senders(tx: Tx, settings: Settings, spec: RunSpec, job: Job) -> bool:
    """Whether the job is a reminder that this run could have made for another allowed sender."""
    if not (spec.is_attended and isinstance(job.payload, Reminder)) or job.ping:
        return False
    return all(is_a_sender(settings, each) for each in job_targets(tx, settings, job))


def _run(tx: Tx, settings: Settings, spec: RunSpec, stored: Stored, now: int, *, commands: bool) -> str:
    job = stored.job
    check_within(settings, spec, job, commands=commands)
    for follower in followers(tx, job):
        check_within(settings, spec, follower, commands=commands, leader=job)
    if not (job.enabled or spec.is_attended):
        raise Refused(f"{job.name} is disabled.", lift=BY_HAND)
    if claim.request_run(tx, settings, stored, now).refusal:
        return f"{job.name} is running already, so no further run was started."
    tx.log("job.run_by_model", f"The model asked for a run of {job.name} during {spec.label}.", jobId=job.id)
    waits = "" if is_held(settings.paths.gateway_lock) else " No gateway is running, so it waits until one is started."
    return f"Queued a run of {job.name}. Its result is delivered as usual: do not wait for it.{waits}"


def _delivered_to(patch: JobPatch, settings: Settings, target: Target) -> JobPatch:
    """Make the job deliver to its maker's target. A webhook's URL is not copied: it stays in the config."""
    if target.channel == "webhook":
        return patch if target == default_target(settings) else replace(patch, channel=INBOX.channel)
    return replace(patch, channel=target.channel, to=target.to or None, account=target.account, thread_id=target.thread)


def _record_change(
    tx: Tx, spec: RunSpec, job: Job, verb: wording.JobChange, now: int, warnings: Sequence[str] = (), how: Words = ""
) -> None:
    """Log a model's change to a job, and tell the owner of it if they will not read the reply."""
    subject = Subject(job.id, job.name, agent_id=spec.agent_id)
    tx.log(
        "job.changed_by_model", str(wording.job_changed(subject, verb, spec.label).detail), jobId=job.id, change=verb
    )
    notice = wording.job_changed(subject, verb, spec.label, warnings)
    if not spec.is_attended or (spec.audience.group and warnings):
        notices.tell(tx, replace(notice, detail=lines(notice.detail, how)), now)
