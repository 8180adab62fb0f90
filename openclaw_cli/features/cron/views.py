"""A job, as OpenClaw prints it."""

from typing import Any

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Job, JobState
from openclaw_cli.core.record import present
from openclaw_cli.core.targets import WAS_DELIVERED, mask_url
from openclaw_cli.features.cron.tables.jobs import Stored

_COPIED_UP = ("nextRunAtMs", "lastRunAtMs", "lastRunStatus", "lastDelivered", "lastDeliveryStatus", "lastDeliveryError")


def job_json(job: Job, state: JobState, running_at: int | None = None) -> dict[str, Any]:
    """A job with its state, in OpenClaw's JSON. Tokens inside URLs are masked."""
    fields = job.as_json()
    for holder in (fields.get("delivery"), fields.get("failureAlert")):
        if isinstance(holder, dict) and "to" in holder:
            holder["to"] = mask_url(holder["to"])
    if job.ping:
        fields["ping"] = mask_url(job.ping)
    if job.deliver_to:
        fields["deliverTo"] = [mask_url(target.removeprefix("webhook:")) for target in job.deliver_to]
    has_run = state.last_run_status is not None
    shown = present(
        nextRunAtMs=Stored(job, state).next_run,
        pause=state.pause and present(sinceMs=state.pause.since_ms, untilMs=state.pause.until_ms),
        skipThroughMs=state.skip_through_ms,
        runningAtMs=running_at,
        lastRunAtMs=state.last_run_at_ms,
        lastRunStatus=state.last_run_status,
        lastStatus=state.last_run_status,
        lastDurationMs=state.last_duration_ms,
        lastError=state.last_error,
        lastWarnings=[each.as_json() for each in state.last_warnings] or None,
        lastTaskId=state.last_task_id,
        lastDelivered=WAS_DELIVERED.get(state.last_delivery_status),
        lastDeliveryStatus=state.last_delivery_status,
        lastDeliveryError=state.last_delivery_error,
        consecutiveErrors=state.consecutive_errors if has_run else None,
        consecutiveSkipped=state.consecutive_skipped if has_run else None,
        ended=state.ended,
        triggerError=state.source_fault and state.source_fault.error,
        triggerFailures=state.source_fault and state.source_fault.failures,
    )
    copies = {key: shown[key] for key in _COPIED_UP if key in shown}
    return {**fields, "state": shown, **copies, **present(lastRunError=state.last_error)}


def job_status(job: Job, state: JobState, running: bool, now: int) -> str:
    if not job.enabled:
        return "disabled"
    return "running" if running else "paused" if state.is_paused(now) else state.last_run_status or "idle"


def delivery_preview(settings: Settings, job: Job) -> dict[str, str]:
    from openclaw_cli.outbox.targets import job_targets

    try:
        places = ", ".join(map(str, job_targets(None, settings, job)))
    except UserError as error:
        return {"label": "inbox", "detail": str(error)}
    if not places and job.session_target == "main":
        return {"label": "main session", "detail": "What the agent says about it goes where heartbeat alerts go."}
    if not places:
        return {"label": "not requested", "detail": "Results are kept in the history only."}
    follows = job.delivery and job.delivery.follow_last
    return {"label": places, "detail": f"Results go to {'the last chat, else ' if follows else ''}{places}."}
