"""Carry out a request of the `cron` tool or of an MCP client, within `model_limits`."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.features.cron import claim, model_edits, model_patches, model_pausing, model_views
from openclaw_cli.features.cron.model_limits import BY_HAND, check_audience, check_within
from openclaw_cli.features.cron.model_request import Request
from openclaw_cli.features.cron.model_views import as_answer, shown
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.heartbeat import events as system_events
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.store.database import Tx

_MOST_LISTED = 50


def manage(tx: Tx, settings: Settings, spec: RunSpec, asked: ManageJobs, now: int) -> str:
    """Carry out a model's request, and return the answer for the model.

    A job's run may touch only that job, and so may its subagents and flow steps.
    """
    _check_action_allowed(spec, asked)
    request = Request(tx, settings, spec, asked, now)
    match asked.action:
        case "add":
            return model_edits.add(request)
        case "list" if not spec.job_id:
            return _list(request)
        case "status":
            return _status(request)
        case "wake":
            return _wake(request)
        case "runs":
            return _runs(request)
        case "snooze" | "done":
            return model_pausing.answer_reminder(request)
        case "pause" | "resume" if (asked.job_id or "").lower() == "all":
            return model_pausing.pause_or_resume_all(request)
        case _:
            return _manage_one(request, request.job())


def _manage_one(request: Request, stored: Stored) -> str:
    match request.asked.action:
        case "update":
            return model_edits.update(request, stored, model_patches.to_update(request, stored.job))
        case "run":
            return _run(request, stored)
        case "remove":
            return model_edits.remove(request, stored)
        case "pause" | "skip":
            return model_pausing.pause_or_skip(request, stored)
        case "resume":
            return model_pausing.resume(request, stored)
        case _:
            return as_answer(model_views.in_full(stored, request.tz, request.now, request.asked.offset))


def _check_action_allowed(spec: RunSpec, asked: ManageJobs) -> None:
    if asked.action in ("list", "get", "runs", "status", "remove"):
        return
    if spec.job_id:
        remedy = "It can only look at its own, or remove it."
        raise Refused(f"A scheduled run cannot {asked.action} jobs.", remedy, lift=BY_HAND)
    if spec.place.project:  # the job would run in the workspace, where this turn may not write
        raise Refused(f"A run in a project cannot {asked.action} jobs.", lift=BY_HAND)


def _visible(request: Request) -> list[Stored]:
    return [each for each in stored_jobs.listed(request.tx)[0] if request.may_see(each.job)]


def _list(request: Request) -> str:
    visible = _visible(request)
    listed = [shown(each, request.tz, request.now) for each in visible[:_MOST_LISTED]]
    return as_answer({"jobs": listed, "total": len(visible)})


def _status(request: Request) -> str:
    visible, settings = _visible(request), request.settings
    due = min(filter(None, (each.next_run for each in visible)), default=None)
    is_on, is_running = settings.config.cron.enabled, is_held(settings.paths.gateway_lock)
    return as_answer({"enabled": is_on, "gatewayRunning": is_running, "jobs": len(visible), "nextWakeAtMs": due})


def _wake(request: Request) -> str:
    """Leave a text for the main session, where it is read as the owner's."""
    tx, _, spec, asked, now = request
    if not request.is_from_owner:
        raise Refused("Only the user's own turn can wake the main session.", lift="Use: openclaw system event")
    if not asked.text:
        raise UserError("wake needs text.")
    system_events.add(tx, spec.agent_id, None, asked.text, wake=asked.mode == "now", now=now)
    return f"Queued. It is read {'once this turn has ended' if asked.mode == 'now' else 'at the next heartbeat'}."


def _runs(request: Request) -> str:
    job, spec = request.job_even_if_removed(), request.spec
    # A client has the results through its other tools too.
    is_trusted = request.is_from_client or (spec.is_attended and not spec.audience.has_others)
    with_texts = is_trusted or bool(spec.job_id) or _is_within(request, job)
    return as_answer(model_views.runs(request.tx, job, request.tz, request.asked.offset, with_texts=with_texts))


def _is_within(request: Request, job: Job) -> bool:
    """Whether this run could have done the job's work itself, for the same readers."""
    try:
        check_within(request.settings, request.spec, job, commands=False)
        check_audience(request.tx, request.settings, request.spec, job)
    except Refused:
        return False
    return True


def _run(request: Request, stored: Stored) -> str:
    tx, settings, spec, _, now = request
    job = stored.job
    request.check_may_start(job)
    if not (job.enabled or spec.is_attended):
        raise Refused(f"{job.name} is disabled.", lift=BY_HAND)
    if claim.request_run(tx, settings, stored, now).refusal:
        return f"{job.name} is running already, so no further run was started."
    tx.log("job.run_by_model", f"The model asked for a run of {job.name} during {spec.label}.", jobId=job.id)
    waits = "" if is_held(settings.paths.gateway_lock) else " No gateway is running, so it waits until one is started."
    return f"Queued a run of {job.name}. Its result is delivered as usual: do not wait for it.{waits}"
