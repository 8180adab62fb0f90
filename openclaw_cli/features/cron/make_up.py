"""Make up for the runs that reached no model, once their provider answers again."""

from msgspec.structs import replace

from openclaw_cli.core.jobs import Job, JobState, Unreached
from openclaw_cli.core.notices import FailureCause, models_that_answered
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.cron import alerts, events
from openclaw_cli.features.cron.slots import MOST_CATCH_UP
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.ledger.enqueue import enqueue_again
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import incidents
from openclaw_cli.outbox.notice_rules import SOON_MS
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx


def _switch(provider: str) -> str:
    """The name of the switch that is set while a job waits for the provider. It spares other turns a search."""
    return f"unreached:{provider}"


def after_run(tx: Tx, job: Job, state: JobState, task: Task, outcome: Outcome, now: int, *, retrying: bool) -> JobState:
    """Remember a run that reached no model, or make up for earlier ones if this one did."""
    cause = FailureCause.of(outcome) if outcome.is_failure else None
    if cause and cause.provider:
        earlier = state.unreached.task_ids if state.unreached else ()
        # A run that a model had begun may have used tools. One that a person asked for was of that moment.
        is_owed = not (retrying or models_that_answered(outcome)) and task.origin != "manual"
        owed = (*earlier, task.id)[-MOST_CATCH_UP:] if is_owed else earlier
        switches.put(tx, _switch(cause.provider), "yes")
        return replace(state, unreached=Unreached(cause.provider, cause.model or "", owed))
    if state.unreached and (outcome.status == "succeeded" or models_that_answered(outcome)):
        _run_again(tx, job, [each for each in _owed(tx, job, state, now) if _stands_alone(job, each)], now)
        return replace(state, unreached=None)
    return state


def model_answered(tx: Tx, provider: str, model: str, by_job: str | None, now: int) -> None:
    """Run again what waits for this provider. The job whose turn got the answer is left to `after_run`."""
    if not switches.get(tx, _switch(provider)):
        return
    failing, _ = jobs.failing(tx, -1)
    waiting = [row for row in failing if row.state.unreached and row.state.unreached.provider == provider]
    still_wait = [row for row in waiting if row.job.id == by_job or not _make_up(tx, row, model, now)]
    if not still_wait:
        switches.put(tx, _switch(provider), None)


def _make_up(tx: Tx, row: Stored, model: str, now: int) -> bool:
    """Queue what the job is owed, now that this model has answered. Returns whether it waits no longer."""
    job, state = row.job, row.state
    assert state.unreached
    owed, is_active = _owed(tx, job, state, now), bool(tasks.active_of_job(tx, job.id))
    runs_soon = is_active or (row.next_run is not None and row.next_run - now <= SOON_MS)
    latest = max((each.slot for each in owed if each.slot is not None), default=None)
    owed = [each for each in owed if _stands_alone(job, each) or (each.slot == latest and not runs_soon)]
    # Another model's answer is worth one try, since a refused key fails them all. The fault may also be this model's.
    if state.unreached.model != model and (not owed or any(each.attempt > job.retries + 1 for each in owed)):
        return False
    _run_again(tx, job, owed, now)
    events.hold(tx, row, now)
    jobs.save_state(tx, job, replace(state, unreached=None))
    if not (owed or is_active):
        alerts.leave_provider(tx, job, now, is_loss=not runs_soon)
    return True


def _stands_alone(job: Job, task: Task) -> bool:
    """Whether no later run does this one's work."""
    return task.slot is None or job.missed == "all"


def _owed(tx: Tx, job: Job, state: JobState, now: int) -> list[Task]:
    """The failed runs that the job's missed policy would still run."""
    failed = (tasks.get(tx, task_id) for task_id in (state.unreached.task_ids if state.unreached else ()))

    def is_wanted(task: Task) -> bool:
        if task.slot is not None and state.is_paused(now):
            return False
        due = task.created_at if task.slot is None else task.slot
        return job.missed != "skip" and (job.missed_window_ms is None or now - due <= job.missed_window_ms)

    return [task for task in failed if task and is_wanted(task) and tasks.readable_spec(tx, task.id)]


def _run_again(tx: Tx, job: Job, owed: list[Task], now: int) -> None:
    for task in owed:
        enqueue_again(tx, task, now)
        tx.log("job.retrying", f"Making up for a run of {job.name} that reached no model", jobId=job.id, delayMs=0)
        if tasks.spec_of(tx, task.id).input.data:
            _withdraw_offer(tx, job, task, now)


def _withdraw_offer(tx: Tx, job: Job, task: Task, now: int) -> None:
    """Put away the inbox item that offers to run the same input again."""
    incidents.count_lost_inputs(tx, job.id, -1)
    for item in inbox.of_run(tx, task.id, None, None):
        if item.kind == "alert":
            inbox.update(tx, item.id, read=True, archived_at=now)
