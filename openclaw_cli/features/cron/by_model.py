"""What the `cron` tool and MCP clients do to jobs, within `model_limits`."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.answers import answer_in
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import (
    AgentTurn,
    AtSchedule,
    Command,
    CronSchedule,
    EverySchedule,
    Job,
    OnExitSchedule,
    Reminder,
    RruleSchedule,
    Schedule,
    StreamSchedule,
    SystemEvent,
)
from openclaw_cli.core.record import present
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.sources import check_sources
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import clip, one_line, printable
from openclaw_cli.core.times import from_iso, is_time_of_day, iso_utc, parse_local_instant, to_local, zone_name
from openclaw_cli.features.cron import claim, edit, proposals, validate
from openclaw_cli.features.cron.job_build import changed_job, new_job
from openclaw_cli.features.cron.job_export import options_of
from openclaw_cli.features.cron.job_rules import payload_text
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
from openclaw_cli.features.cron.model_sources import check_may_name
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.ledger import results as task_results
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.targets import default_target
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import SHORTEST_PREFIX

_MOST_LISTED = 50


class FromClient(ManageJobs, frozen=True):
    """A request over MCP. Unlike the `cron` tool's, it may be for a command."""

    command: str | None = None
    allow_commands: bool = False  # the operator's word, never the client's


def manage(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    """Carry out a model's request, and return the answer for the model.

    A job's run may touch only that job, and so may its subagents and flow steps.
    """
    _check_action_allowed(spec, asked)
    if asked.action == "add":
        return _add(tx, settings, spec, asked, now)
    if asked.action == "list" and not spec.job_id:
        return _list(tx, settings, spec)
    stored = _own_job(tx, spec, asked) if spec.job_id else _named_job(tx, settings, spec, asked)
    match asked.action:
        case "update":
            return _update(tx, settings, spec, stored.job, asked, now)
        case "run":
            return _run(tx, settings, spec, stored, now, commands=_may_command(asked))
        case "remove":
            return _remove(tx, settings, spec, stored.job, asked, now)
        case "get" | "list":
            return json.dumps(shown(stored, settings.zone_for(spec.tz)), ensure_ascii=False)


def _check_action_allowed(spec: RunSpec, asked: ManageJobs) -> None:
    if asked.action not in ("add", "update", "run"):
        return
    if spec.job_id:
        remedy = "It can only look at its own, or remove it."
        raise Refused(f"A scheduled run cannot {asked.action} jobs.", remedy, lift=BY_HAND)
    if spec.place.project:  # the job would run in the workspace, where this turn may not write
        raise Refused(f"A run in a project cannot {asked.action} jobs.", lift=BY_HAND)


def _list(tx: Tx, settings: Settings, spec: RunSpec) -> str:
    visible = [
        each
        for each in stored_jobs.listed(tx)[0]
        if belongs_to_agent(settings, spec, each.job) and not is_private(tx, settings, spec, each.job)
    ]
    tz = settings.zone_for(spec.tz)
    listed = [shown(each, tz) for each in visible[:_MOST_LISTED]]
    return json.dumps({"jobs": listed, "total": len(visible)}, ensure_ascii=False)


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
    if not belongs_to_agent(settings, spec, stored.job):
        raise Refused("That job belongs to another agent.", lift=BY_HAND)
    if is_private(tx, settings, spec, stored.job):
        raise Refused("That job does not deliver to this group.", lift="Ask in a direct chat.")
    return stored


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


def _local(ms: int, tz: str | None) -> str:
    return to_local(ms, tz).isoformat(timespec="seconds")


def _described(schedule: Schedule, tz: str | None) -> str:
    match schedule:
        case OnExitSchedule():
            return "when a command exits"
        case StreamSchedule():
            return "when a command prints lines"
        case AtSchedule(at):
            return f"once, at {_local(from_iso(at), tz)}"
        case CronSchedule(tz=None) | RruleSchedule(tz=None) if zone_name(tz) != zone_name(None):
            return f"{schedules.describe(schedule)} ({zone_name(None)})"
        case _:
            return schedules.describe(schedule)


def _schedule_in_zone(text: str, tz: str | None, now: int) -> tuple[str, str | None]:
    """The schedule and zone to give a new job. With no `tz` it moves with the owner's.

    A model writes the user's own time in ISO form too, so that form is not refused here.
    """
    schedule = None if is_time_of_day(text) else schedules.parse_schedule(text, tz or "UTC", now)
    if schedule is None or isinstance(schedule, AtSchedule):
        return iso_utc(parse_local_instant(text, tz, now)), None
    return text, None if isinstance(schedule, EverySchedule) else tz


def shown(stored: Stored, tz: str | None) -> dict[str, object]:
    """A job as a model sees it. Commands and targets are left out, since they may hold secrets unknown to us."""
    job, state = stored.job, stored.state
    return present(
        id=job.id,
        name=job.name,
        enabled=job.enabled,
        schedule=_described(job.schedule, tz),
        message=clip(payload_text(job.payload), 500) if isinstance(job.payload, AgentTurn | SystemEvent) else None,
        remind=clip(job.payload.remind, 500) if isinstance(job.payload, Reminder) else None,
        sources=list(job.sources) if job.sources_within_rights else None,
        onChange=job.on_change,
        alwaysReply=job.payload.always_reply if isinstance(job.payload, AgentTurn) else None,
        workdays=job.workdays,
        nextRun=stored.next_run and _local(stored.next_run, tz),
        lastStatus=state.last_run_status,
    )


def _add(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    text = asked.message or asked.remind or (asked.command if isinstance(asked, FromClient) else None)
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
    job = new_job(_delivered_to(patch, settings, task_results.own_targets(tx, settings, spec)[0]), now)
    check_rate(job.schedule, now)
    return _save(tx, settings, spec, asked, None, job, validate.validate_job(settings, job), now)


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
    return json.dumps(shown(stored, settings.zone_for(spec.tz)) | present(warning=warning), ensure_ascii=False)


def _has_new_input(old: Job | None, job: Job) -> bool:
    """Whether later runs would get a prompt or a source that they did not have."""
    is_new_prompt = isinstance(job.payload, AgentTurn | SystemEvent) and (not old or old.payload != job.payload)
    return is_new_prompt or bool(job.sources and (not old or old.sources != job.sources))


def _payload_options(settings: Settings, asked: ManageJobs) -> dict[str, Any]:
    """The payload that the request gives. A reminder is sanitized like a reply, since no model sees it again."""
    remind = strip_tokens(answer_in(printable(asked.remind))) if asked.remind else None
    command = proposals.checked(settings, asked.command) if isinstance(asked, FromClient) and asked.command else None
    return present(message=asked.message or None, remind=remind, command=command, always_reply=asked.always_reply)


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
    else:
        job = _changed_within_limits(tx, settings, spec, old, patch, asked, now)
        validation = validate.validate_job(settings, job)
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
    if asked.schedule:
        zone = patch.tz or old.tz
        schedule, tz = _schedule_in_zone(asked.schedule, zone, now)
        patch = replace(patch, schedule=schedule, tz=tz)
    if patch == JobPatch():
        raise UserError("There is nothing to change.", "Give name, schedule, tz, message, remind, sources or enabled.")
    if isinstance(old.payload, SystemEvent) and patch.message:
        patch = replace(patch, message=None, system_event=patch.message)  # the text that `get` calls its message
    return patch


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
    if is_reworded or (is_client and job.enabled):
        check_audience(tx, settings, spec, job)
    for follower in followers(tx, job):
        check_within(settings, spec, follower, commands=_may_command(asked), leader=job)
        if is_reworded:
            check_audience(tx, settings, spec, follower)
    if job.schedule != old.schedule:
        check_rate(job.schedule, now)
    return job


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
    tx: Tx, spec: RunSpec, job: Job, verb: wording.JobChange, now: int, warnings: Sequence[str] = ()
) -> None:
    """Log a model's change to a job, and tell the owner of it if they will not read the reply."""
    subject = Subject(job.id, job.name, agent_id=spec.agent_id)
    tx.log(
        "job.changed_by_model", str(wording.job_changed(subject, verb, spec.label).detail), jobId=job.id, change=verb
    )
    notice = wording.job_changed(subject, verb, spec.label, warnings)
    if not spec.is_attended or (spec.audience.group and warnings):
        notices.tell(tx, notice, now)
