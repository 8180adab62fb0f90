"""Flows that are owed their next step."""

from collections.abc import Iterator

from openclaw_cli.core.conditions import Condition, FlowCode, Severity, Tell
from openclaw_cli.core.durations import MINUTE, rough_words
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.remedies import MAINTAIN, ListApprovals, Remedy, openclaw
from openclaw_cli.core.text import short_id
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import Flow, FlowStep
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.database import Tx

STALE_MS = 30 * MINUTE
CANCEL_STUCK_MS = 5 * MINUTE


def unreadable(flow: Flow) -> str | None:
    try:
        flow.planned()
    except UserError as error:
        return error.cause
    return None


def steps_without_task(tx: Tx, flow: Flow) -> list[FlowStep]:
    started = (step for step in flows.steps(tx, flow.id).values() if step.status == "started")
    with_tasks = ((step, tasks.get(tx, step.task_id or "")) for step in started)
    return [step for step, task in with_tasks if not (task and task.is_active)]


def conditions(look: Look) -> Iterator[Condition]:
    tx = look.tx
    for flow in flows.unfinished(tx):
        for severity, code, predicate, remedy in _troubles(look, flow):
            # The rest are mended by the sweep, or told as the step's own condition, approval or failure.
            tell: Tell = "if-it-lasts" if code == "cancel_stuck" else "never"
            yield Condition(
                topic="task_flow",
                severity=severity,
                code=code,
                title=say("Flow stuck: {name}", name=flow.name),
                detail=say("Flow {name} ({id}) {predicate}", name=flow.name, id=short_id(flow.id), predicate=predicate),
                remedy=remedy,
                since=flow.updated_at,
                tell=tell,
                status=flow.status,
                task_id=flow.task_id,
                job_id=_job_of(tx, flow),
                flow_id=flow.id,
            )


def _job_of(tx: Tx, flow: Flow) -> str | None:
    return task.job_id if (task := tasks.get(tx, flow.task_id or "")) else None


def _troubles(look: Look, flow: Flow) -> Iterator[tuple[Severity, FlowCode, Words, Remedy]]:
    tx, now = look.tx, look.now
    idle, name = look.waited(flow.updated_at), short_id(flow.id)
    show, resume = openclaw(f"tasks flow show {name}"), openclaw(f"tasks flow resume {name}")
    if error := unreadable(flow):
        yield "error", "restore_failed", say("cannot go on. {error}", error=error), MAINTAIN
    if orphans := steps_without_task(tx, flow):
        yield ("error", "missing_linked_tasks", say("has no live task for step {id}.", id=orphans[0].id), MAINTAIN)
    if flow.updated_at < flow.created_at:
        yield "warn", "inconsistent_timestamps", say("was updated before it was created."), show
    if flow.cancel_requested_at and look.waited(flow.cancel_requested_at) > CANCEL_STUCK_MS:
        waited = rough_words(now - flow.cancel_requested_at)
        yield "warn", "cancel_stuck", say("was cancelled {waited} ago and has not ended.", waited=waited), show
    elif flow.status == "blocked":
        lost = [step for step in flows.steps(tx, flow.id).values() if step.status == "lost"]
        if any(not tasks.get(tx, step.task_id or "") for step in lost):
            yield "warn", "blocked_task_missing", say("is blocked by a task that is gone."), resume
        elif idle > STALE_MS:
            yield "warn", "stale_blocked", say("has been blocked for {duration}.", duration=rough_words(idle)), resume
    elif idle > STALE_MS and flow.status == "waiting":
        yield (
            "warn",
            "stale_waiting",
            say("has waited {duration} for approval.", duration=rough_words(idle)),
            ListApprovals(),
        )
    elif idle > STALE_MS:
        yield "error", "stale_running", say("has not moved for {duration}.", duration=rough_words(idle)), show
