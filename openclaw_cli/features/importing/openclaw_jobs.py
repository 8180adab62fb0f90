"""Jobs as OpenClaw has written them in any era, as nanobot writes them, and as `cron list --json` prints ours."""

import re
from typing import Any, get_args

from msgspec.structs import replace

from openclaw_cli.core.durations import UNLIMITED_SECONDS
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    ANNOUNCE,
    TOOLS,
    AgentTurn,
    Command,
    CronSchedule,
    Delivery,
    EverySchedule,
    FailureAlert,
    FlowFile,
    Job,
    Payload,
    Relay,
    Reminder,
    SystemEvent,
    Thinking,
    allows_tool,
    shell,
)
from openclaw_cli.core.schedule.schedules import as_typed
from openclaw_cli.core.tool_names import sort_tools
from openclaw_cli.features.cron.intake import (
    UNLIMITED_NOTE,
    Intake,
    Notes,
    instant_in,
    sendable_channel,
)
from openclaw_cli.features.cron.job_build import default_session, words
from openclaw_cli.features.cron.job_secrets import checked_for_masks
from openclaw_cli.features.cron.job_text import payload_text, suggest_name
from openclaw_cli.features.importing import hermes
from openclaw_cli.features.importing.loose_json import Fields, fields_of, fit, keys_of, pop_first
from openclaw_cli.features.importing.openclaw_schedules import take_schedule

HINT = (
    "Stop the old scheduler, or each job will run twice. In OpenClaw's openclaw.json set cron.enabled to false and "
    "restart its gateway. For nanobot or another state folder of this program, stop its gateway."
)

# What has happened to a job, and what a listing works out from it.
_NOT_DECLARED = re.compile(
    r"(last|next|running|consecutive|effective)[A-Z]\w*|state|status|configRevision|deliveryPreview|runHistory"
)
_BUILT_IN_KEYS = ("heartbeat:", "memory-core:", "skill-collection-review:")
_OLD_DELIVERY_KEYS = {
    "channel": "channel", "provider": "channel", "to": "to", "accountId": "accountId", "threadId": "threadId",
    "bestEffortDeliver": "bestEffort", "deliver": "deliver",
}  # fmt: skip
_KINDS_BY_KEY = {
    "argv": "command", "command": "command", "message": "agentturn", "prompt": "agentturn", "text": "systemevent",
}  # fmt: skip


def take_document(data: Any, source: str, intake: Intake) -> str:
    """Take the jobs of a jobs.json or a listing, or one job. Returns how to stop their old scheduler."""
    if isinstance(data, dict):
        if data.get("hasMore") is True:
            intake.warn(f"{source} is one page of a longer list. Import the state folder to get every job.")
        if "jobs" in data:
            data = data["jobs"]
        elif "job" in data or "schedule" in data or "payload" in data:
            data = [data.get("job", data)]
        elif data.keys() & {"agents", "models", "channels", "gateway"}:
            raise UserError(f"{source} is a config, which holds no jobs.", f"Run: openclaw config import {source}")
        else:
            data = None
    if isinstance(data, dict):
        data = [{"id": key, **job} if isinstance(job, dict) else job for key, job in data.items()]
    if not isinstance(data, list):
        raise UserError(f"{source} has no list of jobs.", "Give a jobs.json or the output of cron list --all --json.")
    if any(map(hermes.is_hermes, data)):
        hermes.take_jobs(data, intake)
        return hermes.HINT
    for number, written in enumerate(data, 1):
        take_job(written, f"job {number}", intake)
    return HINT


def take_job(written: Any, place: str, intake: Intake, scratch: str | None = None) -> None:
    """Hand one job to `intake`, unless it is built into its scheduler. `place` names a job with no name or id."""
    fields = fields_of(written, place) if isinstance(written, dict) else {}
    name = str(fields.get("name") or fields.get("id") or fields.get("jobId") or place)
    payload = fields["payload"] if isinstance(fields.get("payload"), dict) else {}
    if payload.get("kind") == "system_event" and not payload.get("message") and name in ("dream", "heartbeat"):
        intake.note(name, "left out: built into nanobot, and cannot run here.")
    elif payload.get("kind") == "heartbeat":
        if scratch:
            intake.checklists[str(fields.get("agentId") or "main").lower()] = scratch
        intake.note(name, "left out: here the heartbeat is a setting, not a job. openclaw config import brings it.")
    elif _is_built_in(fields):
        intake.note(name, "left out: built into OpenClaw, and cannot run here.")
    else:
        intake.take(name, lambda notes: checked_for_masks(read_job(written, place, intake, notes)), scratch)


def _is_built_in(job: Fields) -> bool:
    has_built_in_key = str(job.get("declarationKey")).startswith(_BUILT_IN_KEYS)
    return has_built_in_key or str(job.get("description")).startswith("[managed-by=memory-core")


def read_job(written: Any, place: str, intake: Intake, notes: Notes) -> Job:
    """Build a job. Each `_take` function removes its keys from `fields`, and what remains must fit `Job`."""
    if not isinstance(written, dict):
        raise UserError("It is not an object with keys.")
    whole = fields_of(written, place)
    turned_off = _take_turned_off(whole)
    fields = _declared(whole)
    job_id = str(pop_first(fields, "id", "jobId") or "").strip()
    created = intake.created_at(pop_first(fields, "createdAtMs", "createdAt"), notes)
    updated = instant_in(pop_first(fields, "updatedAtMs", "updatedAt")) or created
    payload, old_delivery = _take_payload(fields, notes)
    if not _can_pace(payload) and fields.pop("pacing", None):
        notes.append("its pacing is left out, since it has no model with the cron tool to choose the next run.")
    schedule = take_schedule(fields, created, notes)
    target = _take_session_target(fields, payload, notes)
    delivery = _delivery(fields.pop("delivery", None), old_delivery, target, notes)
    alert = _take_failure_alert(fields, notes)
    if intake.skips_missed and isinstance(schedule, CronSchedule | EverySchedule):
        fields.setdefault("missed", "skip")
    if isinstance(fields.get("agentId"), str):
        fields["agentId"] = fields["agentId"].strip().lower() or None
    name = str(fields.pop("name", "")).strip() or suggest_name(payload, schedule)
    # From what was read, not how it was spelt, so that saving the file another way adds no job.
    identity = (name, str(fields.get("agentId")), as_typed(schedule), payload_text(payload))
    settled = {
        "id": job_id or intake.stable_id("\n".join(identity)),
        "name": name,
        "createdAtMs": created,
        "updatedAtMs": updated,
        "schedule": schedule,
        "payload": payload,
        "sessionTarget": target,
        "wakeMode": str(fields.pop("wakeMode", "")).strip().lower() or "now",
    }
    job = fit({"enabled": not turned_off, **fields, **settled}, Job, "", notes)
    return replace(job, delivery=delivery, failure_alert=alert)


def _declared(job: Fields) -> Fields:
    """A job's fields without its state, and without the keys that only spell out a default."""
    fields = {key: value for key, value in job.items() if not _NOT_DECLARED.fullmatch(key)}
    if fields.pop("trigger", None):
        raise UserError("Trigger scripts are not supported.", "Add the job again with a shell gate: --when CMD.")
    if not fields.get("pacing"):
        fields.pop("pacing", None)
    if fields.get("scheduledToolPolicy") == {"version": 1, "mode": "trusted"}:  # the default: no further limits
        del fields["scheduledToolPolicy"]
    return fields


def _can_pace(payload: Payload) -> bool:
    """Whether the payload has a model with the cron tool, which is what chooses a paced job's next run."""
    return isinstance(payload, AgentTurn) and allows_tool(payload.tools_allow, "cron")


def _take_failure_alert(job: Fields, notes: Notes) -> FailureAlert | bool | None:
    alert = job.pop("failureAlert", None)
    if alert is None or isinstance(alert, bool):
        return alert
    return fit(_recipient(fields_of(alert, "failureAlert"), notes), FailureAlert, "failureAlert.", notes)


def _take_turned_off(job: Fields) -> bool:
    """Whether the job says `enabled: false` in another way, as files written by hand or by a model do."""
    switches = [str(job.pop(key, "")).lower() for key in ("disabled", "paused")]
    return "true" in switches or str(job.get("status")).lower() in ("disabled", "paused")


def _take_payload(job: Fields, notes: Notes) -> tuple[Payload, Fields]:
    """Take the job's payload, and the delivery keys that older jobs kept in it.

    The oldest jobs kept the keys of both beside the schedule.
    """
    fields = fields_of(job.pop("payload", {}), "payload")
    for key in list(job):
        if key in keys_of(AgentTurn) or key in _KINDS_BY_KEY or key in _OLD_DELIVERY_KEYS:
            fields.setdefault(key, job.pop(key))
    old_delivery = {new: fields.pop(old) for old, new in _OLD_DELIVERY_KEYS.items() if old in fields}
    old_delivery |= _take_origin(fields)
    inferred = next((kind for key, kind in _KINDS_BY_KEY.items() if key in fields), "")
    written_kind = str(pop_first(fields, "kind", "type") or inferred)
    fields.pop("toolsAllowIsDefault", None)
    return _payload(written_kind, fields, notes), old_delivery


def _payload(written_kind: str, fields: Fields, notes: Notes) -> Payload:
    kind = re.sub(r"[\s_-]", "", written_kind.lower())
    fields = {key: value for key, value in fields.items() if value != {} or (kind, key) == ("command", "env")}
    if fields.get("timeoutSeconds") == 0 and kind in ("agentturn", "command"):
        fields["timeoutSeconds"] = UNLIMITED_SECONDS
        notes.append(UNLIMITED_NOTE)
    match kind:
        case "systemevent":
            text = pop_first(fields, "text", "message")
            event = fit(fields | {"text": text}, SystemEvent, "payload.", notes)
            tools = None if "*" in (event.tools_allow or ()) else _tools_here(event.tools_allow, notes)
            return replace(event, tools_allow=tools)
        case "agentturn":
            return _agent_turn(fields, notes)
        case "command":
            argv = pop_first(fields, "argv", "command")
            return fit(fields | {"argv": shell(argv) if isinstance(argv, str) else argv}, Command, "payload.", notes)
        case "reminder":
            return fit(fields, Reminder, "payload.", notes)
        case "relay":
            return Relay()
        case "flow":
            return fit(fields, FlowFile, "payload.", notes)
        case "script":
            raise UserError("Script payloads are not supported.", "Add the job again with --command.")
    found = f"The payload kind {written_kind!r} is unknown." if kind else "It has no payload that can be run."
    raise UserError(found, "Add the job again with --message, --command or --system-event.")


def _take_origin(payload: Fields) -> Fields:
    """Take the chat that a nanobot job was made in, as delivery keys.

    nanobot answers there, though it stores `deliver: false` beside it.
    """
    channel, chat = payload.pop("originChannel", None), payload.pop("originChatId", None)
    about = [payload.pop(key, None) for key in ("originMetadata", "channelMeta")]
    pop_first(payload, "sessionKey", "bindingVersion")
    origin = {"channel": channel, "to": chat, "deliver": True} if channel and chat else {}
    for metadata in (each for each in about if isinstance(each, dict)):
        slack = metadata["slack"] if isinstance(metadata.get("slack"), dict) else {}
        if thread := metadata.get("message_thread_id") or slack.get("thread_ts"):
            origin["threadId"] = thread
    return origin


def _agent_turn(fields: Fields, notes: Notes) -> AgentTurn:
    fields["message"] = pop_first(fields, "message", "text", "prompt")
    thinking = str(fields.pop("thinking", "")).strip().lower()
    if thinking in get_args(Thinking):
        fields["thinking"] = thinking
    elif thinking:
        notes.append(f"the thinking level {thinking!r} is unknown here, so the agent's own applies.")
    for key in ("toolsAllow", "fallbacks"):
        if isinstance(fields.get(key), str):
            fields[key] = words(fields[key])
    turn = fit(fields, AgentTurn, "payload.", notes)
    return replace(turn, model=turn.model or None, tools_allow=_tools_here(turn.tools_allow, notes))


def _tools_here(tools: tuple[str, ...] | None, notes: Notes) -> tuple[str, ...] | None:
    if tools is not None and not {*tools} <= {*TOOLS, "*"}:
        tools, absent = sort_tools(tools)
        if absent:
            notes.append(f"these tools do not exist here: {', '.join(absent)}.")
    return tools


def _take_session_target(job: Fields, payload: Payload, notes: Notes) -> str:
    target = str(job.pop("sessionTarget", "")).strip()
    if target[:8].lower() == "session:":
        return f"session:{target[8:]}"
    if target.lower() == "current":
        if key := job.get("sessionKey"):
            return f"session:{key}"
        notes.append("it does not say which session was the current one, so it runs isolated.")
        return "isolated"
    return target.lower() or default_session(payload)


def _delivery(written: Any, old: Fields, target: str, notes: Notes) -> Delivery | None:
    if written is None and not old:
        return None if target == "main" else ANNOUNCE
    asked = old.pop("deliver", None)
    old = {key: value for key, value in old.items() if value != ""}
    if written is None:
        wanted = bool(old) if asked is None else str(asked).lower() in ("true", "1")
        fields = old | {"mode": "announce" if wanted else "none"}
    else:
        fields = old | ({"mode": written} if isinstance(written, str) else fields_of(written, "delivery"))
    mode = str(fields.get("mode", "announce")).strip().lower()
    if mode == "deliver":
        mode = "announce"
    elif mode not in ("announce", "none", "webhook"):
        notes.append(f"the delivery mode {mode!r} is unknown, so nothing will be sent.")
        mode = "none"
    if target == "main" and mode == "announce":
        notes.append("a main-session job answers through the heartbeat, so its delivery is not carried over.")
        return None
    if mode == "webhook":
        fields.pop("channel", None)
        fields["to"] = pop_first(fields, "to", "url")
    return fit(_recipient(fields | {"mode": mode}, notes), Delivery, "delivery.", notes)


def _recipient(fields: Fields, notes: Notes) -> Fields:
    """Mend the channel and ids of a delivery or an alert.

    An unknown channel becomes the inbox, and an id that is written as a number becomes text.
    """
    if isinstance(fields.get("channel"), str):
        channel = fields["channel"] = fields["channel"].strip().lower() or None
        is_used = channel and channel != "last" and fields.get("mode", "announce") == "announce"
        if is_used and not sendable_channel(fields["channel"].partition(":")[0], notes):
            pop_first(fields, "to", "accountId", "threadId")
            fields["channel"] = "inbox"
    return fields | {key: str(fields[key]) for key in ("to", "accountId") if type(fields.get(key)) is int}
