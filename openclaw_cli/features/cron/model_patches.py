"""Turn a model's request to add or update a job into a `JobPatch`."""

from typing import Any

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.answers import answer_in
from openclaw_cli.core.durations import MINUTE, parse_duration
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import AgentTurn, AtSchedule, EverySchedule, Job, SystemEvent
from openclaw_cli.core.record import present
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.sources import check_sources
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.core.times import as_delay, is_time_of_day, iso_utc, parse_local_instant
from openclaw_cli.features.cron import proposals
from openclaw_cli.features.cron.job_export import options_of
from openclaw_cli.features.cron.model_limits import BY_HAND
from openclaw_cli.features.cron.model_recipients import recipient
from openclaw_cli.features.cron.model_request import Request
from openclaw_cli.features.cron.model_sources import check_may_name
from openclaw_cli.outbox.targets import default_target

_OFF = ("off", "none", "0")


def to_add(request: Request) -> JobPatch:
    """The patch for a new job. Its turn gets the rights, model and tools of the run that asks."""
    settings, spec, asked = request.settings, request.spec, request.asked
    text = asked.message or asked.remind or asked.system_event or request.command
    if not (asked.schedule and (text or asked.sources)):
        raise UserError("add needs schedule, and message or remind.", 'For example: schedule "0 7 * * *".')
    assert isinstance(spec.payload, AgentTurn)
    schedule, tz = _schedule_in_zone(asked.schedule, asked.tz or spec.tz, request.now)
    options = _payload_options(request) | _source_options(request)
    if asked.message or asked.sources:
        options |= settings.with_rights(spec).rights.changes_from(settings.rights_for(spec.agent_id))
    if asked.message:
        options = options_of(spec.payload.asking(asked.message)) | options
        options |= {"tools": None, "skills": None} if asked.sources else {}
        options |= {"session": f"session:{spec.audience.group}"} if spec.audience.group else {}
    name = asked.name or text
    patch = JobPatch(
        name=name and (one_line(strip_tokens(name), 100 if asked.name else 40) or "reminder"),
        schedule=schedule,
        tz=tz,
        workdays=None if asked.workdays in ("", "none") else asked.workdays,
        agent=spec.agent_id,
        enabled=asked.enabled,
        **options,
    )
    return _with_delivery(request, _with_alerts(request, patch))


def to_update(request: Request, old: Job) -> JobPatch:
    """The patch for a stored job. Without jobId, the name only says which job is meant."""
    asked = request.asked
    patch = JobPatch(
        name=one_line(strip_tokens(asked.name), 100) if asked.job_id and asked.name else None,
        tz=asked.tz or None,
        enabled=asked.enabled,
        **_payload_options(request),
        **_source_options(request),
    )
    if asked.workdays == "none":
        patch = replace(patch, clear=patch.clear | {"workdays"})
    elif asked.workdays:
        patch = replace(patch, workdays=asked.workdays)
    patch = _with_alerts(request, patch)
    if asked.deliver is False or ((asked.to or asked.channel) and not _delivers_as_asked(old, asked)):
        raise UserError("update cannot change where a job delivers.", "Remove the job, and add it again.")
    if asked.schedule:
        schedule, tz = _schedule_in_zone(asked.schedule, patch.tz or old.tz, request.now)
        patch = replace(patch, schedule=schedule, tz=tz)
    if patch == JobPatch():
        raise UserError("There is nothing to change.", "Give name, schedule, tz, message, remind, sources or enabled.")
    if isinstance(old.payload, SystemEvent) and patch.message:
        patch = replace(patch, message=None, system_event=patch.message)  # the text that `get` calls its message
    return patch


def _payload_options(request: Request) -> dict[str, Any]:
    """The payload that the request gives. A reminder is sanitized like a reply, since no model sees it again."""
    asked = request.asked
    return present(
        message=asked.message or None,
        remind=strip_tokens(answer_in(printable(asked.remind))) if asked.remind else None,
        system_event=asked.system_event or None,
        command=proposals.checked_command(request.command) if request.command else None,
        always_reply=asked.always_reply,
    )


def _source_options(request: Request) -> dict[str, Any]:
    """The sources that the request gives. They are marked as a model's, so that every read is held to the rights."""
    settings, spec, asked = request.settings, request.spec, request.asked
    options = present(source_select=asked.source_select or None, on_change=asked.on_change)
    if asked.sources == () and asked.action == "update":
        return {"clear": frozenset(["sources"])}
    if not asked.sources:
        return options
    if asked.remind or request.command:
        raise UserError("sources go with a message, or alone.", "Leave the other payload out.")
    sources = tuple(each.strip() for each in asked.sources)
    check_sources(sources, None, None)
    check_may_name(settings, spec, sources)
    folder = str(settings.agent(spec.agent_id).workspace)
    return options | {"sources": sources, "sources_within_rights": True, "folder": folder}


def _with_alerts(request: Request, patch: JobPatch) -> JobPatch:
    """Add the request's options for nagging and alerts."""
    asked = request.asked
    if asked.urgent and not request.is_from_person:
        raise Refused("Only the user can make a job urgent.", lift=BY_HAND)
    given = present(nag=asked.nag or None, expect_every=asked.expect_every or None)
    cleared = {name for name, value in given.items() if value.strip().lower() in _OFF}
    options = {name: as_delay(value) or value for name, value in given.items() if name not in cleared}
    if "nag" in options and parse_duration(options["nag"]) < MINUTE:
        raise UserError("A reminder that you schedule can nag at most once a minute.", "Use a longer interval.")
    return replace(patch, urgent=asked.urgent, clear=patch.clear | cleared, **options)


def _with_delivery(request: Request, patch: JobPatch) -> JobPatch:
    """Add the recipient. A system event has none, since its reply goes where heartbeat alerts go."""
    asked = request.asked
    target = recipient(request.tx, request.settings, request.spec, asked)
    if asked.system_event:
        return patch
    return replace(patch, deliver=False) if asked.deliver is False else _delivered_to(patch, request.settings, target)


def _delivers_as_asked(job: Job, asked: ManageJobs) -> bool:
    delivery = job.delivery
    return delivery is not None and asked.to in (None, delivery.to) and asked.channel in (None, delivery.channel)


def _delivered_to(patch: JobPatch, settings: Settings, target: Target) -> JobPatch:
    """Make the job deliver to its maker's target. A webhook's URL is not copied: it stays in the config."""
    if target.channel == "webhook":
        return patch if target == default_target(settings) else replace(patch, channel=INBOX.channel)
    return replace(patch, channel=target.channel, to=target.to or None, account=target.account, thread_id=target.thread)


def _schedule_in_zone(text: str, tz: str | None, now: int) -> tuple[str, str | None]:
    """The schedule and zone to give a new job. With no `tz` it moves with the owner's.

    A model writes the user's own time in ISO form too, so that form is not refused here.
    """
    schedule = None if is_time_of_day(text) else schedules.parse_schedule(text, tz or "UTC", now)
    if schedule is None or isinstance(schedule, AtSchedule):
        return iso_utc(parse_local_instant(text, tz, now)), None
    return text, None if isinstance(schedule, EverySchedule) else tz
