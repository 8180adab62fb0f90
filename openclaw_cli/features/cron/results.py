"""A job's finished run as a history entry, and as a message to the job's targets."""

from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.jobs import AgentTurn, Command, Job, JobState, Reminder, RunStatus
from openclaw_cli.core.masking import MASK, mask
from openclaw_cli.core.runs import Outcome, WorktreeResult
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.features.cron.views import job_json
from openclaw_cli.ledger.results import result_message, result_text
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.outbox import Message, PostResult
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.outbox.targets import job_targets
from openclaw_cli.store.database import Tx


def run_status(outcome: Outcome) -> RunStatus:
    return "ok" if outcome.status == "succeeded" else "skipped" if outcome.status == "skipped" else "error"


def history_entry(tx: Tx, job: Job, task: Task, outcome: Outcome, next_run: int | None, now: int) -> Entry:
    status, started = run_status(outcome), task.started_at or now
    spec = tasks.readable_spec(tx, task.id) if task.origin == "event" else None
    entry = Entry(
        ts=now,
        job_id=job.id,
        job_name=mask(job.name),
        action="finished",
        status=status,
        error=outcome.error,
        error_reason=outcome.reason if status == "error" else None,
        reason=outcome.reason if status == "skipped" else None,
        slots=1 if status == "skipped" and task.slot is not None else None,
        events=spec.input.events if spec and spec.input.events else None,
        summary=outcome.summary or None,
        warnings=outcome.warnings,
        diagnostics=_diagnostics(outcome, now),
        run_id=task.root if task.origin == "manual" else None,
        task_id=task.id,
        attempt=task.attempt,
        scheduled_at_ms=task.created_at if task.slot is None else task.slot,
        run_at_ms=started,
        duration_ms=max(now - started, 0),
        next_run_at_ms=next_run or (task.slot if job.is_one_shot else None),  # as OpenClaw has it
        project=task.project or None,
        check=outcome.check,
        worker=outcome.worker,
        flow_id=task.flow_id,
        delivery_status="not-requested",
    )
    return _with_changes(_with_turn(tx, entry, task, outcome), outcome)


def _with_turn(tx: Tx, entry: Entry, task: Task, outcome: Outcome) -> Entry:
    key, used = task.session_key, outcome.usage
    if not (key or used):
        return entry
    session = sessions.get(tx, key) if key else None
    return replace(
        entry,
        model=outcome.model,
        provider=outcome.provider,
        usage={**asdict(used), "total_tokens": used.total_tokens} if used else None,
        cost_usd=outcome.cost_usd,
        attempts=outcome.attempts,
        session_id=key and (session.id if session else task.id),
        session_key=key,
    )


def _with_changes(entry: Entry, outcome: Outcome) -> Entry:
    if outcome.worktree and outcome.worktree_to_review:
        entry = replace(entry, worktree=outcome.worktree.path, changes=outcome.worktree_to_review.changes or None)
    if commit := outcome.commit:
        entry = replace(entry, branch=commit.branch, commit=commit.id, pull_request=commit.pull_request or None)
    return entry


def _diagnostics(outcome: Outcome, now: int) -> dict[str, Any] | None:
    entries: list[dict[str, Any]] = [
        {"ts": now, "source": "run", "severity": "warn", "message": note} for note in outcome.diagnostics
    ]
    if outcome.exit_code is not None:
        severity, message = "error" if outcome.error else "info", outcome.error or "The command exited with code 0."
        entries.insert(
            0, {"ts": now, "source": "exec", "severity": severity, "message": message, "exitCode": outcome.exit_code}
        )
    return {"summary": entries[0]["message"], "entries": entries} if entries else None


def deliver(
    tx: Tx, settings: Settings, job: Job, state: JobState, task: Task, outcome: Outcome, entry: Entry, now: int
) -> PostResult:
    """Send a run's result. A webhook gets every run, and a chat only a success with output. Alerts report failures."""
    to_review = _new_changes(tx, outcome)
    mode = job.delivery.mode if job.delivery else "none"
    if not (to_review or job.deliver_to or mode != "none"):
        return PostResult("not_requested")
    if outcome.commit and outcome.commit.is_new and not outcome.summary:
        outcome = replace(outcome, summary="The changes are committed.")
    message = replace(_message(job, task, outcome, to_review), body=_webhook_body(job, state, entry))
    if outcome.status == "succeeded" and outcome.summary:
        message = replace(message, is_reminder=isinstance(job.payload, Reminder))
        posted = _post_output(tx, settings, job, task, message, now)
    else:
        posted = outbox.post_to(tx, settings, message, partial(_webhooks, tx, settings, job), now)
        if mode == "announce":
            posted = _keep_quiet_turn(tx, job, outcome, message, posted, now)
    if to_review and not posted.in_inbox:
        outbox.to_inbox(tx, message, now)
    return posted


def _new_changes(tx: Tx, outcome: Outcome) -> WorktreeResult | None:
    """The worktree that needs an inbox item. A repeated change needs none while the earlier run's item is open."""
    worktree = outcome.worktree_to_review
    if not (worktree and worktree.changes):
        return None
    is_listed = worktree is not outcome.worktree and worktree.name in inbox.open_worktrees(tx)
    return None if is_listed else worktree


def _message(job: Job, task: Task, outcome: Outcome, to_review: WorktreeResult | None) -> Message:
    message = replace(result_message(task, outcome), best_effort=bool(job.delivery and job.delivery.best_effort))
    if outcome.status != "succeeded" or not outcome.summary:
        text = result_text(task, outcome, outcome.error or outcome.summary or "Nothing to report.")
        message = replace(message, text=text, markdown_chars=0, files=())
    return replace(message, worktree=to_review) if to_review else message


def _webhooks(tx: Tx, settings: Settings, job: Job) -> list[Target]:
    return [each for each in job_targets(tx, settings, job) if each.channel == "webhook"]


def _post_output(tx: Tx, settings: Settings, job: Job, task: Task, message: Message, now: int) -> PostResult:
    """Send the message to each of the job's targets that its model has not sent it to already."""
    told = _already_sent(tx, task, message) if isinstance(job.payload, AgentTurn) else {}
    if not told:
        return outbox.post_to(tx, settings, message, partial(job_targets, tx, settings, job), now)
    from openclaw_cli.outbox.channels.registry import resolve_target

    def untold() -> list[Target]:
        return [each for each in job_targets(tx, settings, job) if resolve_target(settings, each) not in told]

    posted = outbox.post_to(tx, settings, message, untold, now)
    if posted.status not in ("not_requested", "delivered"):
        return posted
    worst = min(told.values(), key=lambda each: each.status == "delivered")
    return replace(worst, in_inbox=posted.in_inbox)


def _keep_quiet_turn(tx: Tx, job: Job, outcome: Outcome, message: Message, posted: PostResult, now: int) -> PostResult:
    """Archive the empty result of an announcing job's turn in the inbox, and report nothing to send."""
    has_changes = message.worktree and message.worktree.changes
    if outcome.status == "succeeded" and isinstance(job.payload, AgentTurn) and not has_changes:
        outbox.to_inbox(tx, message, now, archived=True)
    return PostResult("nothing_to_send") if posted.status == "not_requested" else posted


def _already_sent(tx: Tx, task: Task, message: Message) -> dict[Target, PostResult]:
    """Where the model has sent this very text with its message tool. Those messages now stand for the result."""
    text = str(message.text).strip()
    told = {INBOX: PostResult("delivered")} if inbox.holds_result(tx, task.job_id, task.id, text) else {}
    for sent in deliveries.of_task(tx, task.id):
        if sent.text.strip() == text and sent.to.channel != "webhook":
            deliveries.update(tx, sent.id, kind="result")
            told[sent.to] = PostResult(sent.status)
    return told


def _webhook_body(job: Job, state: JobState, entry: Entry) -> dict[str, Any]:
    if isinstance(job.payload, Command) and job.payload.env:
        job = replace(job, payload=replace(job.payload, env=dict.fromkeys(job.payload.env, MASK)))
    sending = {"delivered": False, "deliveryStatus": "pending", "delivery": {"intended": {"source": "webhook"}}}
    return {"summary": "", **entry.as_json(), "job": job_json(job, state), **sending}
