"""What the end of a run means for its job: a retry, backoff, alerts, or the end of the job itself."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.jobs import EventSchedule, Job, JobState, Reminder
from openclaw_cli.core.memory import within
from openclaw_cli.core.phrases import say
from openclaw_cli.core.runs import Outcome, Reason, SkipReason
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.core.targets import DELIVERY_WORDS, WAS_DELIVERED, RunDelivery
from openclaw_cli.core.tasks import QUIET_SKIPS, Task
from openclaw_cli.core.times import local_day
from openclaw_cli.core.warnings import with_warnings
from openclaw_cli.features.cron import alerts, events, inputs, interrupted, make_up, skips, slots
from openclaw_cli.features.cron import results as job_results
from openclaw_cli.features.cron.tables import history, jobs, tallies
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.ledger.enqueue import enqueue_again
from openclaw_cli.ledger.results import result_message
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import hook_events, notices, outbox, wording
from openclaw_cli.outbox.outbox import Message, PostResult
from openclaw_cli.outbox.targets import job_targets
from openclaw_cli.store.database import Tx

_MOST_REPLACED = 3
# Skips for these reasons share one history entry for as long as they last.
_QUIET_STRETCHES: dict[Reason | None, SkipReason] = {"when": "when", "unchanged": "unchanged"}
# The status "lost" raises an alert without delaying the next run.
_ALWAYS_REPLACED = Outcome(
    "lost",
    error=f"{_MOST_REPLACED} runs in a row were replaced before they ended, so its work is not being done. "
    "Run it less often, or use --overlap skip.",
    reason="cancelled",
)


def ping(tx: Tx, job: Job, outcome: Outcome | None, now: int) -> None:
    """Tell the job's monitor that a run has ended or, with no outcome, that it is starting."""
    if job.ping:
        went_well = outcome and (outcome.status == "succeeded" or outcome.reason in QUIET_SKIPS)
        text = with_warnings(outcome.error or "", outcome.warnings) if outcome else ""
        message = Message("ping", job.name, text, job_id=job.id, best_effort=True)
        outbox.ping(tx, job.ping, "start" if not outcome else "" if went_well else "fail", message, now)


def record_run(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> RunDelivery:
    """Record the end of a job's run, deliver its result, and decide what comes next."""
    assert task.job_id
    stored = jobs.get(tx, task.job_id)
    if not stored:
        return _record_for_removed_job(tx, settings, task, outcome, now)
    job, before = stored.job, stored.state
    retrying = not _is_paused_slot(stored, task, now) and _retry(tx, job, task, outcome, now)
    _hand_over_input(tx, job, task, outcome, now)
    verdict = None if retrying else _verdict(tx, job, task, outcome)
    state = _note_last_run(before, task, outcome, now, awaits_model=retrying and outcome.reached_no_model)
    if verdict:
        state = _reschedule(tx, job, _count(tx, job, state, task, verdict, now), task, verdict, now)
    next_run = state.next_run_at_ms or before.next_run_at_ms
    posted = _publish(tx, settings, Stored(job, state), task, outcome, next_run, now, delivers=not retrying)
    state = replace(state, last_delivery_status=DELIVERY_WORDS[posted.status][0], last_delivery_error=posted.error)
    if verdict:
        tx.failed_runs += verdict.is_failure
        ping(tx, job, verdict, now)
        state = _alert(tx, settings, job, before, state, task, verdict, now)
    elif retrying and outcome.reached_no_model:
        state = alerts.awaits_model(tx, settings, job, state, outcome, now)
    if verdict and verdict.status != "skipped":
        were_sent = verdict.warnings == outcome.warnings and _reaches_a_person(tx, settings, job, outcome, posted)
        state = replace(state, warnings_were_sent=were_sent)
    if not retrying:
        state = inputs.report_unhandled(tx, job, state, task, outcome, now)
    state = make_up.after_run(tx, job, state, task, outcome, now, retrying=retrying)
    events.hold(tx, stored, now)
    if not verdict:
        jobs.save_state(tx, job, state)
        return posted.status
    _conclude(tx, job, state, verdict, now)
    if state.followed:
        events.run_ended(tx, settings, job, task, verdict, now)
    return posted.status


def _is_paused_slot(stored: Stored, task: Task, now: int) -> bool:
    return stored.state.is_paused(now) and task.origin == "slot" and not isinstance(stored.job.schedule, EventSchedule)


def _record_for_removed_job(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> RunDelivery:
    """Record and deliver a run whose job was removed meanwhile. It is not retried, and raises no failure alert."""
    job = jobs.definition(tx, task.job_id)
    if not job:
        outbox.to_inbox(tx, result_message(task, outcome), now, why="its job's row is corrupt.")
        return "failed"
    _hand_over_input(tx, job, task, outcome, now)
    state = _note_last_run(JobState(), task, outcome, now, awaits_model=False)
    posted = _publish(tx, settings, Stored(job, state), task, outcome, None, now, delivers=True)
    tx.failed_runs += outcome.is_failure
    ping(tx, job, outcome, now)
    inputs.report_unhandled(tx, job, state, task, outcome, now)
    events.run_ended(tx, settings, job, task, outcome, now)
    return posted.status


def _publish(
    tx: Tx, settings: Settings, stored: Stored, task: Task, outcome: Outcome, next_run: int | None, now: int,
    *, delivers: bool,
) -> PostResult:  # fmt: skip
    """Deliver the result, write the run's history entry, and tell the lifecycle hooks."""
    job = stored.job
    entry = job_results.history_entry(tx, job, task, outcome, next_run, now)
    posted = PostResult("not_requested")
    if delivers and outcome.reason not in QUIET_SKIPS:
        posted = job_results.deliver(tx, settings, job, stored.state, task, outcome, entry, now)
        if isinstance(job.payload, Reminder) and outcome.status == "succeeded":
            from openclaw_cli.features.cron import reminders

            reminders.note_sent(tx, job, stored.state, task, now)
    word, _ = DELIVERY_WORDS[posted.status]
    entry = replace(entry, delivery_status=word, delivered=WAS_DELIVERED.get(word), delivery_error=posted.error)
    quiet = _QUIET_STRETCHES.get(outcome.reason)
    if quiet and task.origin == "slot" and task.slot is not None and len(job.projects) < 2:
        skips.record(tx, job, quiet, slots.stretch_of([task.slot]), now, task.id)
    else:
        history.append(tx, entry, task.root)
        tallies.count(tx, entry)
    history.trim(tx, job.id, settings.config.cron.run_log.keep_lines)
    hook_events.emit(tx, "cron:finished", entry.as_json(), now, task.session_key)
    return posted


def _retry(tx: Tx, job: Job, task: Task, outcome: Outcome, now: int) -> bool:
    """Queue another attempt if the run is owed one, and say whether it was."""
    is_called_off = not job.enabled and (task.slot is not None or task.origin == "event")
    if not outcome.is_failure or task.cancel_reason or is_called_off:
        return False
    has_retries_left = task.attempt <= job.retries
    waits_for_model = outcome.reached_no_model and not has_retries_left
    model_retry_at = unreached_retry_at(tx, task, task.attempt, now) if waits_for_model else None
    if has_retries_left:
        delay = slots.retry_delay_ms(task.attempt)
    elif interrupted.is_owed_again(job, task, outcome):
        delay = 0
    elif model_retry_at:
        delay = model_retry_at - now
    elif job.is_one_shot and task.slot is not None and outcome.transient and task.attempt <= slots.ONE_SHOT_RETRIES:
        delay = slots.backoff_ms(task.attempt)
    else:
        return False
    enqueue_again(tx, task, now, not_before=now + delay)
    tx.log("job.retrying", f"Retrying {job.name} in {rough_duration(delay)}", jobId=job.id, delayMs=delay)
    return True


def unreached_retry_at(tx: Tx, task: Task, attempt: int, now: int) -> int | None:
    """When a job's run that reached no model is tried again. It gives way to a later slot, which does its work."""
    stored = jobs.get(tx, task.job_id) if task.job_id else None
    if not (stored and stored.job.enabled):
        return None
    if task.slot is None:
        first = min(each.created_at for each in tasks.of_request(tx, task)) if task.origin == "event" else None
        return None if first is None else slots.unreached_retry_at(stored.job, first, None, attempt, now)
    if any(each.slot is not None and each.slot > task.slot for each in tasks.active_of_job(tx, stored.job.id)):
        return None
    return slots.unreached_retry_at(stored.job, task.slot, stored.state.next_run_at_ms, attempt, now)


def step_awaits_model(tx: Tx, settings: Settings, job_id: str | None, outcome: Outcome, now: int) -> None:
    """Have a job share its provider's incident while a step of its flow reaches no model and is tried again."""
    if stored := jobs.get(tx, job_id or ""):
        since = stored.state.awaits_model_since_ms or now
        state = replace(stored.state, awaits_model_since_ms=since, last_error=outcome.error)
        jobs.save_state(tx, stored.job, alerts.awaits_model(tx, settings, stored.job, state, outcome, now))


def step_reached_model(tx: Tx, job_id: str | None, now: int) -> None:
    stored = jobs.get(tx, job_id or "")
    if stored and stored.state.awaits_model_since_ms:
        alerts.leave_provider(tx, stored.job, now)
        jobs.save_state(tx, stored.job, replace(stored.state, awaits_model_since_ms=None))


def _hand_over_input(tx: Tx, job: Job, task: Task, outcome: Outcome, now: int) -> None:
    """Give a replaced run's input to the queued run that takes its place."""
    if not (task.replaced and outcome.status == "cancelled"):
        return
    for other in reversed(tasks.active_of_job(tx, job.id)):
        if other.status == "queued" and other.project == task.project and not other.cancel_reason:
            inputs.hand_over(tx, job, task, other, now)
            return


def _is_always_replaced(tx: Tx, job: Job, task: Task) -> bool:
    """Whether the last few runs were all replaced. One is what its owner asked for; several get nothing done."""
    if not (task.replaced and task.status == "cancelled" and task.started_at):
        return False
    projects = max(len(job.projects), 1)
    wanted = _MOST_REPLACED * projects
    ended = [each for each in tasks.last_started(tx, job.id, wanted + projects) if not each.is_active]
    return sum(bool(each.replaced) and each.status == "cancelled" for each in ended[:wanted]) == wanted


def _verdict(tx: Tx, job: Job, task: Task, outcome: Outcome) -> Outcome | None:
    """The outcome that counts for the job. None while the run goes on in another project."""
    verdict = _across_projects(tx, job, task, outcome)
    return _ALWAYS_REPLACED if verdict and _is_always_replaced(tx, job, task) else verdict


def _across_projects(tx: Tx, job: Job, task: Task, outcome: Outcome) -> Outcome | None:
    """Count runs in several projects once, as the worst of them, when the last has ended."""
    if len(job.projects) < 2:
        return outcome
    latest = tasks.last_attempts(tx, task)
    if any(each.is_active for each in latest):
        return None
    warnings = tuple(dict.fromkeys(warning for each in latest for warning in each.warnings))
    failed = next((each for each in latest if each.status in ("failed", "timed_out", "lost")), None)
    if failed and not outcome.is_failure and outcome.reason in (None, *QUIET_SKIPS):
        return Outcome("failed", error=f"In {failed.project}: {failed.error}", warnings=warnings)
    if outcome.reason in QUIET_SKIPS and any(each.reason != outcome.reason for each in latest):
        return Outcome("succeeded", warnings=warnings)  # a gate counts for the job only if every project agrees
    return replace(outcome, warnings=warnings)


def _note_last_run(state: JobState, task: Task, outcome: Outcome, now: int, *, awaits_model: bool) -> JobState:
    started = task.started_at or now
    return replace(
        state,
        last_run_at_ms=started,
        last_run_status=job_results.run_status(outcome),
        last_duration_ms=max(now - started, 0),
        last_error=outcome.error,
        last_task_id=task.id,
        awaits_model_since_ms=(state.awaits_model_since_ms or now) if awaits_model else None,
    )


def _count(tx: Tx, job: Job, state: JobState, task: Task, verdict: Outcome, now: int) -> JobState:
    """Count the run among the job's errors, skips and warnings in a row."""
    status = job_results.run_status(verdict)
    errors, only_gate_failed = state.consecutive_errors, state.only_gate_failed
    if verdict.is_failure:
        errors += 1
        if errors == 1 or only_gate_failed:
            failed_to_ask = verdict.reason in ("gate", "source")
            only_gate_failed = failed_to_ask or bool(job.when and inputs.stopped_at_gate(tx, task))
    # A quiet pass shows that the gates work, and says nothing of a payload that failed.
    elif status == "ok" or (verdict.reason in QUIET_SKIPS and only_gate_failed):
        errors, only_gate_failed = 0, False
    state = replace(
        state,
        last_run_status=status,
        last_error=verdict.error,
        consecutive_errors=errors,
        consecutive_skipped=state.consecutive_skipped + 1 if status == "skipped" else 0,
        only_gate_failed=only_gate_failed,
    )
    if status == "skipped":
        return state
    if status == "ok" and job.expect_every_ms:
        state = replace(state, expected_since_ms=now)
    since = (state.warned_since_ms or now) if verdict.warnings else None
    return replace(state, last_warnings=verdict.warnings, warned_since_ms=since)


def _reschedule(tx: Tx, job: Job, state: JobState, task: Task, verdict: Outcome, now: int) -> JobState:
    """End the job, or move its next time to back off, to stop doing so, or to the time that the run chose."""
    if verdict.reason == "until":
        ended = str(say("completed: its --until condition was met"))
        return replace(skips.close_schedule(tx, job, state, now), ended=ended)
    if state.next_run_at_ms is None:
        was_last = job.enabled and not state.ended and not _has_more_to_run(tx, job, state)
        return replace(state, ended=str(say("its last slot has passed"))) if was_last else state
    if not state.consecutive_errors and state.backoff_from_ms is not None and now < state.next_run_at_ms:
        state = _back_on_schedule(tx, job, state, now)
    if verdict.status == "succeeded":
        asked = verdict.carryover.next_check_ms if verdict.carryover and task.origin != "manual" else None
        return _paced(tx, job, state, within(job.pacing, asked), now) if job.pacing and asked else state
    # A run that was lost or cut short says nothing about the job, so only its own errors slow it down.
    if verdict.status in ("failed", "timed_out") and task.slot is not None and not job.is_one_shot:
        return _backed_off(tx, job, state, task.slot, now)
    return state


def _backed_off(tx: Tx, job: Job, state: JobState, slot: int, now: int) -> JobState:
    """Move the cursor past the slots that fall in the delay after an error."""
    cursor = state.next_run_at_ms
    assert cursor is not None
    if state.paced_from_ms is not None:  # this run was queued behind the one that chose the time
        if cursor <= now or next_slot(job.schedule, now, job.id) is None:
            return state
        state = _back_on_schedule(tx, job, state, now)
        cursor = state.next_run_at_ms or cursor
    resume = next_slot(job.schedule, slots.backoff_end(job, slot, state.consecutive_errors, now) - 1, job.id)
    if resume is None or resume <= cursor:
        return state
    return replace(state, next_run_at_ms=resume, backoff_from_ms=state.backoff_from_ms or cursor)


def _back_on_schedule(tx: Tx, job: Job, state: JobState, now: int) -> JobState:
    tx.wake("schedule")
    state = skips.record_passed_over(tx, job, state, now)
    return replace(state, next_run_at_ms=next_slot(job.schedule, max(now, state.last_slot_ms or 0), job.id))


def _paced(tx: Tx, job: Job, state: JobState, delay_ms: int, now: int) -> JobState:
    """Move the cursor to the time that a run chose. The slots before it are recorded when the job next wakes."""
    if state.paced_from_ms or state.backoff_from_ms:
        state = _back_on_schedule(tx, job, replace(state, next_run_at_ms=now + 1), now)
    tx.wake("schedule")
    at = max(now + delay_ms, (state.last_slot_ms or 0) + 1)
    tx.log("job.paced", f"{job.name} chose to run next in {rough_duration(at - now)}", jobId=job.id, delayMs=at - now)
    return replace(state, next_run_at_ms=at, paced_from_ms=state.next_run_at_ms or at)


def _has_more_to_run(tx: Tx, job: Job, state: JobState) -> bool:
    watches = isinstance(job.schedule, EventSchedule) and state.watched_exit is None
    return watches or tasks.has_active_slot(tx, job.id)


def _reaches_a_person(tx: Tx, settings: Settings, job: Job, outcome: Outcome, posted: PostResult) -> bool:
    """Whether the run has warnings, and they are on their way to a chat under its result."""
    if not (outcome.warnings and outcome.status == "succeeded" and outcome.summary and posted.status == "pending"):
        return False
    return any(each.channel not in ("webhook", "inbox") for each in job_targets(tx, settings, job))


def _alert(
    tx: Tx, settings: Settings, job: Job, before: JobState, state: JobState, task: Task, verdict: Outcome, now: int
) -> JobState:
    if verdict.status == "skipped" and verdict.reason == "budget":
        is_named = alerts.join_spent_budget(tx, settings, job, now)
        is_of_another_day = local_day(task.started_at or now) != local_day(now)
        if is_of_another_day and not (is_named or state.ended or job.failure_alert is False):
            notices.tell(tx, wording.job_failing(Subject(job.id, job.name), verdict, 1), now)  # no incident is left
        return alerts.over_budget(state, now)
    if verdict.status == "succeeded" or (before.consecutive_errors and not state.consecutive_errors):
        return alerts.recovered(tx, settings, job, state, verdict, now)
    return alerts.after_run(tx, settings, job, state, task, verdict, now)


def _conclude(tx: Tx, job: Job, state: JobState, verdict: Outcome, now: int) -> None:
    if not (state.ended and job.enabled):
        jobs.save_state(tx, job, state)
    elif job.delete_after_run and verdict.status == "succeeded":
        jobs.remove(tx, job.id, now)
    else:
        jobs.disable(tx, job, state, now)
        tx.log("job.ended", f"Job {job.name} has ended: {state.ended}", jobId=job.id)
        if (verdict.status, verdict.reason) == ("skipped", "budget"):
            notice = wording.last_slot_skipped(Subject(job.id, job.name), verdict.error or "")
            is_named = alerts.is_held_back(tx, job)
            notices.tell(tx, replace(notice, cause="last_slot_held_back") if is_named else notice, now)
        if verdict.reason == "until":
            notices.tell(tx, wording.job_completed(Subject(job.id, job.name, agent_id=job.agent_id)), now)
