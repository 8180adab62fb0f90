"""Failure alerts: keep count of what a job's owner has been told, and tell of its failures and its recovery."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.jobs import Job, JobState
from openclaw_cli.core.notices import FailureCause, Notice
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.times import local_day
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.notice_rules import MOST_REPEATS, FailureRule, failure_rule
from openclaw_cli.outbox.routes import FirstOf
from openclaw_cli.outbox.targets import alert_target, default_target
from openclaw_cli.store.database import Tx

_ALERTS_REMEMBERED = 4 * MOST_REPEATS


def _rule(settings: Settings, job: Job) -> FailureRule | None:
    return failure_rule(job.failure_alert, settings.config.cron.failure_alert)


def _is_due(rule: FailureRule, state: JobState, times: int, now: int) -> bool:
    return rule.is_due(times, state.last_alert_at_ms, now, job_has_ended=bool(state.ended))


def recovered(tx: Tx, settings: Settings, job: Job, state: JobState, outcome: Outcome, now: int) -> JobState:
    """A run has succeeded, or the gate that was failing has answered."""
    if state.alerted and _rule(settings, job):
        _tell(tx, settings, job, wording.job_recovered(_last_run(settings, job, state), outcome), now)
    return replace(state, failing_since_ms=None, failure_cause=None, alerted=False, alerted_causes=())


def after_run(tx: Tx, settings: Settings, job: Job, state: JobState, outcome: Outcome, now: int) -> JobState:
    """For a run that did not succeed. `state` already counts it."""
    rule = _rule(settings, job)
    began = state.failing_since_ms if state.consecutive_errors > outcome.is_failure else None
    state = replace(state, failing_since_ms=(began or now) if state.consecutive_errors else None)
    if not rule:
        return state
    if outcome.is_failure:
        times = state.consecutive_errors
    elif outcome.status == "skipped" and outcome.error and rule.include_skipped:
        times = state.consecutive_skipped
    else:
        return state
    state = replace(state, failure_cause=FailureCause.of(outcome).key)
    if not _is_due(rule, state, times, now):
        return state
    return _report(tx, settings, job, state, rule, times, outcome, now)


def is_unreported(settings: Settings, row: Stored, now: int) -> bool:
    """Whether its failure fell in a cooldown that has passed. Its next run, which would tell, may be a long way off."""
    state, rule = row.state, _rule(settings, row.job)
    failed = state.consecutive_errors > 0 and state.last_run_status == "error" and not state.alerted
    return bool(failed and rule and _is_due(rule, state, state.consecutive_errors, now))


def report_late(tx: Tx, settings: Settings, job_id: str, now: int) -> None:
    row = jobs.get(tx, job_id)
    if row and (rule := _rule(settings, row.job)):
        state, outcome = row.state, Outcome("failed", error=row.state.last_error)
        state = _report(tx, settings, row.job, state, rule, state.consecutive_errors, outcome, now)
        jobs.save_state(tx, row.job, state)


def _report(
    tx: Tx, settings: Settings, job: Job, state: JobState, rule: FailureRule, times: int, outcome: Outcome, now: int
) -> JobState:
    cause = state.failure_cause or ""
    left = rule.reminders_left(state.alerted_causes.count(cause))
    if left is not None and left <= 0 and not state.ended:
        return state
    notice = wording.job_failing(_last_run(settings, job, state), outcome, times, is_last_reminder=left == 1)
    _tell(tx, settings, job, notice, now)
    causes = (*state.alerted_causes, cause)[-_ALERTS_REMEMBERED:]
    return replace(state, last_alert_at_ms=now, alerted=True, alerted_causes=causes)


def over_budget(state: JobState, now: int) -> JobState:
    """A run was skipped for the day's budget, which makes the job's pause a condition."""
    return replace(state, budget_alert_day=local_day(now))


def _last_run(settings: Settings, job: Job, state: JobState) -> Subject:
    return Subject(job.id, job.name, state.last_task_id, job.agent_id or settings.default_agent_id)


def _tell(tx: Tx, settings: Settings, job: Job, notice: Notice, now: int) -> None:
    route = FirstOf(settings, [lambda: alert_target(tx, settings, job), lambda: default_target(settings)])
    notices.tell(tx, notice, now, route)
