"""Runs that are owed: tasks that do not start, do not end, or were lost."""

from collections.abc import Iterator
from itertools import pairwise

from openclaw_cli.core.conditions import MOST, Code, Condition, Severity, Tell
from openclaw_cli.core.durations import MINUTE, rough_words
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.gists import error_words
from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.core.phrases import Words, say, say_count, sentences
from openclaw_cli.core.remedies import MAINTAIN, START_GATEWAY, AskWhy, Remedy, RetryTask, openclaw
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.host.process import locks
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.features import Look
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx

STALE_QUEUED_MS = 10 * MINUTE
STALE_RUNNING_MS = 30 * MINUTE
RUN_LATE_MS = 30 * MINUTE
_CATCH_UP_MS = 15 * MINUTE  # for a run that is late for want of a gateway, before anyone is told

_TITLES: dict[Code, Words] = {
    "zombie": say("Dead"),
    "stale_running": say("Stuck"),
    "stale_queued": say("Not started"),
    "lost": say("Lost"),
    "run_late": say("Late"),
}


def _about(
    task: Task, severity: Severity, code: Code, predicate: Words, remedy: Remedy, since: int, tell: Tell
) -> Condition:
    name, label = short_id(task.id), one_line(task.label, 60)
    return Condition(
        topic="task",
        severity=severity,
        code=code,
        title=say("{label}: {name}", label=_TITLES.get(code, say("Damaged")), name=label),
        detail=say("Task {name} ({label}) {predicate}", name=name, label=label, predicate=predicate),
        remedy=remedy,
        since=since,
        tell=tell,
        status=task.status,
        task_id=task.id,
        job_id=task.job_id,
    )


def _was_given(tx: Tx, task: Task, age: int) -> bool:
    """Whether its owner allowed it this long: by its time limit, or by running it on a terminal with none."""
    try:
        payload = tasks.spec_of(tx, task.id).payload
    except UserError:
        return False
    limit = payload.timeout_seconds if isinstance(payload, AgentTurn | Command) else None
    if limit is None:
        return task.runtime == "cli" and not task.flow_id
    return limit == 0 or age <= limit * 1000 + MINUTE


def _shares_incident(tx: Tx, row: jobs.Stored) -> bool:
    """Whether the job is part of its provider's incident, as it still is while a run is being made up for."""
    from openclaw_cli.outbox.tables import incidents

    joined = (incidents.get(tx, member.incident) for member in incidents.memberships(tx, row.job.id))
    return any(each and (each.trouble.provider or row.state.awaits_model_since_ms) for each in joined)


def _may_catch_up(look: Look, run: Task) -> bool:
    """Whether the run has been tried again for only a short while. It reads no attempt from before that while.

    The count starts anew after a lost attempt, and for a made-up run.
    """
    for later, earlier in pairwise(tasks.attempts_at_slot(look.tx, run)):
        if look.waited(later.created_at) >= _CATCH_UP_MS:
            return False
        if earlier.attempt == 1 or earlier.status == "lost" or later.created_at != earlier.ended_at:
            return True
    return look.waited(run.started_at or run.slot or look.now) < _CATCH_UP_MS


def _late(look: Look, task: Task, tell: Tell) -> Condition:
    """A run that is still being retried. For a flow's step, it is the job's run that is late."""
    from openclaw_cli.features.flows.tables import flows

    tx, now = look.tx, look.now
    step = flows.steps(tx, task.flow_id).get(task.step_id) if task.flow_id and task.step_id else None
    run = (step and tasks.get(tx, task.parent_id or "")) or task
    since, stored = run.slot or now, jobs.get(tx, run.job_id or "")
    cause = one_line((step.error if step else stored and stored.state.last_error) or "", 400)
    what = say("the step {id} of a run", id=step.id) if step else say("a run")
    detail = sentences(
        say(
            "is attempt {attempt} at {what} that was due {duration} ago.",
            attempt=task.attempt,
            what=what,
            duration=rough_words(now - since),
        ),
        cause,
    )
    # A job that waits for its provider is told of in that provider's incident.
    muted = stored and (stored.job.failure_alert is False or _shares_incident(tx, stored))
    remedy = AskWhy(run.job_id or "", stored.job.name if stored else "")
    is_news = not (muted or _may_catch_up(look, run))
    return _about(run, "warn", "run_late", detail, remedy, since, tell if is_news else "never")


def conditions(look: Look, probes: Probes) -> Iterator[Condition]:
    tx, now = look.tx, look.now
    yield from _running(look, probes)
    yield from _waiting(look)
    yield from _lost(tx, now)
    yield from _damaged(tx)
    yield from _unserved_queues(tx)


def _running(look: Look, probes: Probes) -> Iterator[Condition]:
    tx = look.tx
    for task in tasks.running(tx):
        since = task.started_at or task.created_at
        age = look.waited(since)
        if task.owner and task.owner in probes.dead_owners:
            detail = say(
                "shows as running, but its process (pid {owner_pid}) is dead.", owner_pid=locks.owner_pid(task.owner)
            )
            yield _about(task, "error", "zombie", detail, MAINTAIN, since, "if-it-lasts")
        elif age > STALE_RUNNING_MS and (task.owner or task.worker):  # a flow's own task is judged by its flow
            detail = say("has been running for {duration}. It has not been taken for dead.", duration=rough_words(age))
            tell: Tell = "never" if _was_given(tx, task, age) else "if-it-lasts"
            yield _about(
                task, "error", "stale_running", detail, openclaw(f"tasks cancel {short_id(task.id)}"), since, tell
            )


def _waiting(look: Look) -> Iterator[Condition]:
    tx, gateway_up, now = look.tx, look.gateway_up, look.now
    tell: Tell = "if-it-lasts" if gateway_up else "never"
    for task in tasks.queued_before(tx, now - STALE_QUEUED_MS, MOST):
        from openclaw_cli.ledger import subagents

        if subagents.awaits_results(tx, task) or tasks.ahead_at_lock(tx, task):
            continue
        if look.waited(max(task.created_at, task.not_before)) < STALE_QUEUED_MS:
            continue
        detail = say("has been queued for {duration}.", duration=rough_words(now - task.created_at))
        remedy = openclaw("tasks list --status running") if gateway_up else START_GATEWAY
        told = "never" if _is_in_a_moving_line(look, task) else tell
        yield _about(task, "warn", "stale_queued", detail, remedy, task.created_at, told)
    for task in tasks.retried_since(tx, now - RUN_LATE_MS, MOST):
        late = _late(look, task, tell)
        if look.waited(late.since) >= RUN_LATE_MS:
            yield late


def _is_in_a_moving_line(look: Look, task: Task) -> bool:
    """Whether its job has lately started an earlier run, as when it works off missed slots. That run tells its own."""
    started = tasks.last_started(look.tx, task.job_id, 1) if task.job_id else []
    return any(0 <= look.waited(each.started_at or 0) < STALE_RUNNING_MS for each in started)


def _lost(tx: Tx, now: int) -> Iterator[Condition]:
    for task in tasks.listed(tx, None, "lost", MOST):
        remedy = openclaw(f"tasks flow resume {short_id(task.flow_id)}") if task.flow_id else RetryTask(task.id)
        # A job, a flow and a run that has somewhere to reply each report their own failure.
        told: Tell = "never" if task.job_id or task.flow_id or tasks.reply_of(tx, task.id) else "at-once"
        yield _about(
            task,
            "warn",
            "lost",
            say("was lost: {error}", error=error_words(task.error, task.reason)),
            remedy,
            task.ended_at or now,
            told,
        )


def _damaged(tx: Tx) -> Iterator[Condition]:
    for task in tasks.suspect(tx, MOST):  # the gateway's sweep mends these, so they need no person
        if task.ended_at is not None and task.cleanup_after is None and not task.is_active:
            yield _about(
                task, "warn", "missing_cleanup", say("has no cleanup time."), MAINTAIN, task.created_at, "never"
            )
        else:
            from openclaw_cli.outbox.wording import status_words

            times = f"created {task.created_at}, started {task.started_at}, ended {task.ended_at}"
            detail = say(
                "is {status}, which does not fit its times: {times}.", status=status_words(task.status), times=times
            )
            yield _about(task, "warn", "inconsistent_timestamps", detail, MAINTAIN, task.created_at, "never")


def _unserved_queues(tx: Tx) -> Iterator[Condition]:
    for queue, waiting, since in tasks.queues_waited_on(tx):
        if why := switches.get(tx, f"remote:{queue}"):
            yield Condition(
                topic="task",
                severity="warn",
                code="queue_unserved",
                title=say("No worker: {queue}", queue=queue),
                detail=say(
                    "{tasks} queued for {queue}. {why}",
                    tasks=say_count("{count:,} task", "{count:,} tasks", waiting),
                    queue=queue,
                    why=why,
                ),
                remedy=openclaw(f"gateway worker --queue {queue}"),
                since=since,
                tell="if-it-lasts",
                key=f"queue_unserved|{queue}",
            )
