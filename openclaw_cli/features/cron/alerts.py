"""Failure alerts: a job's failed runs make it join an incident, and its next success makes it leave."""

from typing import get_args

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.jobs import Job, JobState
from openclaw_cli.core.notices import FailureCause, Trouble, models_that_answered
from openclaw_cli.core.phrases import say
from openclaw_cli.core.runs import AttemptOutcome, Outcome
from openclaw_cli.core.targets import Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.times import local_day
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.ledger import budgets
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import incident_wording, incidents, notices, wording
from openclaw_cli.outbox import notice_rules as rules
from openclaw_cli.outbox.notice_rules import FailureRule
from openclaw_cli.outbox.routes import FirstOf, shared_route, usual_candidates
from openclaw_cli.outbox.tables import incidents as stored_incidents
from openclaw_cli.outbox.tables.incidents import Incident, Member
from openclaw_cli.outbox.targets import is_shared
from openclaw_cli.store.database import Tx


def _rule(settings: Settings, job: Job) -> FailureRule | None:
    return rules.failure_rule(job.failure_alert, settings.config.cron.failure_alert)


def _own_key(job: Job) -> str:
    return f"job_failing|{job.id}"


def is_watched(tx: Tx, settings: Settings, member: Member, now: int) -> bool:
    """Whether the job's failure is still its owner's concern: it has not been removed, disabled or muted."""
    if budgets.is_its_incident(member.incident):
        return True
    row = jobs.get(tx, member.id)
    if not (row and (row.job.enabled or row.state.ended) and _rule(settings, row.job)):
        return False
    if row.state.ended and member.incident.startswith(rules.OF_LACK):
        return not rules.has_had_its_say(stored_incidents.get(tx, member.incident), row.state.last_run_at_ms or 0, now)
    # A run that was waiting for a provider may have been called off.
    is_failing = row.state.consecutive_errors or row.state.awaits_model_since_ms
    return bool(is_failing) or member.incident == _own_key(row.job)


def recovered(tx: Tx, settings: Settings, job: Job, state: JobState, outcome: Outcome, now: int) -> JobState:
    """A run has succeeded, or the gate that was failing has answered."""
    for member in stored_incidents.memberships(tx, job.id) if state.alerted else ():
        if budgets.is_its_incident(member.incident):
            continue
        if not _rule(settings, job):
            incidents.abandon(tx, member, now)
            continue
        if _was_overtaken(tx, member, state, now):
            incidents.note_loss(tx, member.incident)
        ending = wording.job_recovered(_last_run(settings, job, state), outcome)
        if ended := incidents.leave(tx, member, now, ending):
            _review_own(tx, settings, job, ended, now)
    return replace(state, failing_since_ms=None, alerted=False)


def _was_overtaken(tx: Tx, member: Member, state: JobState, now: int) -> bool:
    """Whether it is a later slot that has succeeded after a long refusal, and not the run that was owed."""
    incident, run = stored_incidents.get(tx, member.incident), tasks.get(tx, state.last_task_id or "")
    return bool(incident and rules.outlasted_its_runs(incident, now) and run and run.attempt == 1)


def leave_provider(tx: Tx, job: Job, now: int, *, is_loss: bool = False) -> None:
    """Take the job out of its provider's incident, since its model has answered. `is_loss`: its run stays undone."""
    _leave_shared(tx, job, rules.OF_PROVIDER, now, is_loss=is_loss)


def _leave_shared(tx: Tx, job: Job, kind: str, now: int, *, but: str = "", is_loss: bool = False) -> None:
    for member in stored_incidents.memberships(tx, job.id):
        if member.incident.startswith(kind) and member.incident != but:
            if is_loss:
                incidents.note_loss(tx, member.incident)
            incidents.leave(tx, member, now)


def after_run(
    tx: Tx, settings: Settings, job: Job, state: JobState, task: Task, outcome: Outcome, now: int
) -> JobState:
    """For a run that did not succeed. `state` already counts it."""
    rule = _rule(settings, job)
    began = state.failing_since_ms if state.consecutive_errors > outcome.is_failure else None
    state = replace(state, failing_since_ms=(began or now) if state.consecutive_errors else None)
    if not rule:
        return state
    if outcome.reason == "budget" and not rule.is_own and join_spent_budget(tx, settings, job, now):
        return state
    if outcome.is_failure:
        times = state.consecutive_errors
    elif outcome.status == "skipped" and outcome.error and rule.include_skipped:
        times = state.consecutive_skipped
    else:
        return state
    # A job that will not run again can neither reach its threshold nor outlast its cooldown.
    if times < rule.after and not state.ended:
        return state
    trouble = _trouble(tx, settings, job, state, task, outcome, times, now)
    _join(tx, settings, job, rule, trouble, outcome, now, is_last=bool(state.ended))
    return replace(state, alerted=True)


def awaits_model(tx: Tx, settings: Settings, job: Job, state: JobState, outcome: Outcome, now: int) -> JobState:
    """For a run that reached no model and will be tried again. It has not failed, but its provider's outage lasts."""
    rule = _rule(settings, job)
    if not rule or state.consecutive_errors + 1 < rule.after:
        return state
    notice = notices.redacted(wording.job_failing(_last_run(settings, job, state), outcome, 1))
    trouble = Trouble(_own_key(job), notice, now, FailureCause.of(outcome).key, job.id, job.name, is_passing=True)
    if shared := _shared(tx, settings, job, rule, trouble, outcome):
        incidents.report(tx, shared, now, by_runs=True)
    return replace(state, alerted=True)


def _trouble(
    tx: Tx, settings: Settings, job: Job, state: JobState, task: Task, outcome: Outcome, times: int, now: int
) -> Trouble:
    following = Stored(job, state).next_run
    # A frequent job that backs off has lost no more than one that does not.
    runs_soon = following is not None and (state.backoff_from_ms or following) - now <= rules.SOON_MS
    stands_alone = task.slot is not None and (following is None or following - task.slot >= rules.LONG_MS)
    cause = FailureCause.of(outcome)
    has_time = following is None or following - now >= rules.MAKE_UP_MS
    is_first_owed = not (state.unreached and state.unreached.task_ids)  # only the latest is made up for
    is_made_up_for = cause.provider and has_time and is_first_owed and _is_always_made_up_for(job, outcome)
    each_slot_counts = job.missed == "all" and task.slot is not None and not cause.provider
    notice = wording.job_failing(_last_run(settings, job, state), outcome, times)
    if outcome.reason in get_args(AttemptOutcome) and is_shared(tx, settings, _own_target(tx, settings, job)):
        # A provider's error may name the owner's account or balance.
        notice = replace(notice, detail=say("{name} failed, as its model could not answer.", name=job.name))
    return Trouble(
        key=_own_key(job),
        notice=notices.redacted(notice),
        seen_at=now,
        cause=cause.key,
        member=job.id,
        name=job.name,
        is_passing=runs_soon,
        is_loss=(stands_alone and not is_made_up_for) or each_slot_counts,
    )


def _is_always_made_up_for(job: Job, outcome: Outcome) -> bool:
    """Whether `make_up.py` will run it again, however late its provider answers."""
    return job.missed != "skip" and job.missed_window_ms is None and not models_that_answered(outcome)


def _join(
    tx: Tx, settings: Settings, job: Job, rule: FailureRule, trouble: Trouble, outcome: Outcome, now: int,
    *, is_last: bool,
) -> None:  # fmt: skip
    shared = _shared(tx, settings, job, rule, trouble, outcome)
    joined = shared.key if shared else ""
    if (shared and shared.provider) or models_that_answered(outcome):
        _leave_shared(tx, job, rules.OF_PROVIDER, now, but=joined)
    _leave_shared(tx, job, rules.OF_LACK, now, but=joined)
    if shared:
        incidents.report(tx, shared, now, by_runs=True)  # the announcer tells it, once it shows who is affected
        return
    cooldown_ms = 0 if is_last else rule.cooldown_ms
    if cooldown_ms is None and _own_target(tx, settings, job).channel == "webhook":
        cooldown_ms = rules.WEBHOOK_COOLDOWN_MS
    if cooldown_ms is not None:
        trouble = replace(trouble, cooldown_ms=cooldown_ms, is_loss=True, is_passing=False)
    _review_own(tx, settings, job, incidents.report(tx, trouble, now, by_runs=True), now)


def _shared(
    tx: Tx, settings: Settings, job: Job, rule: FailureRule, trouble: Trouble, outcome: Outcome
) -> Trouble | None:
    """The trouble as part of a shared incident. None if it is the job's own fault, or is told on its own."""
    provider = FailureCause.of(outcome).provider
    if not (provider or outcome.lack) or rule.is_own or _own_target(tx, settings, job).channel == "webhook":
        return None
    target, _ = shared_route(tx, settings, usual_candidates(tx, settings, job)).choose()
    trouble = replace(trouble, cooldown_ms=rule.cooldown_ms)
    if provider:
        notice = replace(trouble.notice, detail="" if is_shared(tx, settings, target) else outcome.error or "")
        run = tasks.get(tx, trouble.notice.subject.task_id or "")
        was_asked_for = run is not None and run.origin == "manual"
        is_owed = _is_always_made_up_for(job, outcome) and not (trouble.is_loss or was_asked_for)
        trouble = replace(trouble, notice=notice)
        return rules.blamed_on(provider, trouble, target, can_wait=trouble.is_passing, is_owed=is_owed)
    return outcome.lack and rules.for_want_of(outcome.lack, trouble, target, can_wait=trouble.is_passing)


def _own_route(tx: Tx, settings: Settings, job: Job) -> FirstOf:
    return FirstOf(settings, usual_candidates(tx, settings, job))


def _own_target(tx: Tx, settings: Settings, job: Job) -> Target:
    return _own_route(tx, settings, job).choose()[0]


def _review_own(tx: Tx, settings: Settings, job: Job, incident: Incident, now: int) -> None:
    if incident.key == _own_key(job):
        incidents.review(tx, settings, incident, lambda: _own_route(tx, settings, job), now)


def join_spent_budget(tx: Tx, settings: Settings, job: Job, now: int) -> bool:
    """Name the job in the incident of the budget that all share. False if that budget is not spent."""
    spent = budgets.spent_condition(tx, settings, now)
    if spent and _rule(settings, job):
        notice = incident_wording.of_condition(Subject(is_urgent=bool(job.urgent)), spent)
        trouble = rules.trouble_of(spent, notice, now)
        incidents.report(tx, replace(trouble, member=job.id, name=job.name, is_loss=True), now, by_runs=True)
    return bool(spent)


def is_held_back(tx: Tx, job: Job) -> bool:
    """Whether the incident of the budget that all share names the job."""
    return any(budgets.is_its_incident(each.incident) for each in stored_incidents.memberships(tx, job.id))


def over_budget(state: JobState, now: int) -> JobState:
    """A run was skipped for the day's budget, which makes the job's pause a condition."""
    return replace(state, budget_alert_day=local_day(now))


def _last_run(settings: Settings, job: Job, state: JobState) -> Subject:
    agent_id = job.agent_id or settings.default_agent_id
    return Subject(job.id, job.name, state.last_task_id, agent_id, is_urgent=bool(job.urgent))
