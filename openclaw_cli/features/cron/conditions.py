"""Slots that are owed, and jobs whose runs do not do their work."""

from collections.abc import Iterator

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import MOST, Code, Condition, Severity, Tell
from openclaw_cli.core.durations import MINUTE, exact_words, rough_words
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.gists import error_words, warning_words
from openclaw_cli.core.phrases import Words, brief, say, sentences
from openclaw_cli.core.remedies import READ_LOGS, START_GATEWAY, AskWhy, Remedy, openclaw
from openclaw_cli.core.tasks import QUIET_SKIPS, TASKS_PER_JOB, Task
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.core.times import local_day, minute_time
from openclaw_cli.features.cron import budgets
from openclaw_cli.features.cron.tables import jobs, missed_runs
from openclaw_cli.features.cron.tables.jobs import Corrupt, Stored
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.database import Tx

OVERDUE_MS = MINUTE
SKEW_MS = MINUTE
# How long a run that is under way may take to mend a stale job before anyone is told.
MENDING_MS = 30 * MINUTE
TURN_ON = openclaw("config set cron.enabled true")


def conditions(look: Look) -> Iterator[Condition]:
    tx, now, job_id = look.tx, look.now, look.job_id
    if job_id:
        rows = [row] if (row := jobs.sound_or_corrupt(tx, job_id)) else []
    else:
        today = local_day(now) if jobs.any_paused(tx) else ""  # since the zone's data takes time and memory to load
        rows = jobs.suspect(tx, now - OVERDUE_MS, today, now + SKEW_MS, MOST)
    for row in rows:
        if isinstance(row, Corrupt):
            yield Condition(
                topic="job",
                severity="error",
                code="job_corrupt",
                title=say("Set aside: {name}", name=one_line(row.name, 60)),
                detail=row.error().cause,
                remedy=openclaw(f"cron rm {row.id}"),
                since=now,
                job_id=row.id,
            )
        elif row.job.enabled or row.state.ended:
            yield from _runs(tx, row, now)
            yield from _pauses(tx, look.settings, row, now)
            yield from _slots(look, row)
    yield from _stale(look)
    yield from _missed(look)
    yield from _turned_off(look)


def about(
    row: Stored,
    severity: Severity,
    code: Code,
    word: Words,
    predicate: Words,
    remedy: Remedy,
    since: int,
    tell: Tell = "at-once",
) -> Condition:
    """A job's condition. `word` leads its title, and `predicate` ends the sentence that starts with the job."""
    name, shown = one_line(row.job.name, 60), short_id(row.job.id)
    return Condition(
        topic="job",
        severity=severity,
        code=code,
        title=say("{label}: {name}", label=word, name=name),
        detail=say("Job {name} ({id}) {predicate}", name=name, id=shown, predicate=predicate),
        remedy=remedy,
        since=since,
        tell=tell,
        key=f"{code}|{row.job.id}|{word}",
        job_id=row.job.id,
    )


def why_of(row: Stored) -> AskWhy:
    return AskWhy(row.job.id, row.job.name)


def _runs(tx: Tx, row: Stored, now: int) -> Iterator[Condition]:
    state, why = row.state, why_of(row)
    if errors := state.consecutive_errors:
        detail = _failures(errors, _last_error(tx, row) if state.last_run_status == "error" else "")
        since = state.failing_since_ms or state.last_run_at_ms or now
        # It is told by the job's own rule for failure alerts, as the run ends.
        failing = about(row, "error", "job_failing", say("Failing"), detail, why, since, "never")
        yield replace(failing, key=_warning_key(row))  # a warning that has turned into a failure is not over
    elif state.awaits_model_since_ms:
        detail = say(
            "has reached no model, and is being tried again: {last_error}",
            last_error=_last_error(tx, row),
        )
        yield about(row, "warn", "job_failing", say("Waiting"), detail, why, state.awaits_model_since_ms, "never")
    if state.last_warnings and row.job.enabled:
        warnings = brief(warning_words(state.last_warnings))
        detail = say("could not do all of its work: {warnings}", warnings=warnings)
        tell: Tell = "never" if errors or state.warnings_were_sent or row.job.failure_alert is False else "at-once"
        warning = about(row, "warn", "run_warning", say("Warning"), detail, why, state.warned_since_ms or now, tell)
        codes = sorted({each.code for each in state.last_warnings})
        yield replace(warning, key=_warning_key(row), cause=" ".join(codes))


def _warning_key(row: Stored) -> str:
    return f"run_warning|{row.job.id}|Warning"


def _last_error(tx: Tx, row: Stored) -> Words:
    """The job's last error, worded for a chat by its run's reason. With several projects it may be another run's."""
    error, task = one_line(row.state.last_error or "", 400), tasks.get(tx, row.state.last_task_id or "")
    return error_words(error, task.reason, task.exit_code) if task and task.error == row.state.last_error else error


def _failures(count: int, error: Words) -> Words:
    if count > 1:
        return (
            say("failed {count:,} times in a row: {error}", count=count, error=error)
            if error
            else say("failed {count:,} times in a row.", count=count)
        )
    return say("failed: {error}", error=error) if error else say("failed.")


def _pauses(tx: Tx, settings: Settings, row: Stored, now: int) -> Iterator[Condition]:
    job, state = row.job, row.state
    since, why = state.last_run_at_ms or now, why_of(row)
    if state.claim_error:
        detail = say("cannot be queued, and is tried again every minute. {claim_error}", claim_error=state.claim_error)
        yield about(row, "error", "job_paused", say("Postponed"), detail, READ_LOGS, state.next_run_at_ms or now)
    if state.backlogged:
        detail = say(
            "skips its slots while {tasks_per_job:,} of its results are undelivered.", tasks_per_job=TASKS_PER_JOB
        )
        yield about(
            row,
            "error",
            "job_paused",
            say("Paused"),
            detail,
            openclaw(f"deliveries list --job {short_id(job.id)}"),
            since,
        )
    spent_today = state.budget_alert_day and state.budget_alert_day == local_day(now)
    if spent_today and (spent := budgets.exhausted(tx, job, now)):
        over = about(
            row,
            "warn",
            "job_paused",
            say("Over budget"),
            say("is skipped until tomorrow. {spent}", spent=spent),
            why,
            since,
        )
        yield replace(over, cause="budget", is_loss=True)
    elif state.last_run_status == "skipped" and state.last_error and state.budget_alert_day != local_day(since):
        task = tasks.get(tx, state.last_task_id or "")
        # After a quiet skip, the error is that of a flow's step which has since waited for its model.
        if not (task and task.reason in (*QUIET_SKIPS, "budget")):
            yield _skipped(settings, row, task, one_line(state.last_error, 400), since)


def _skipped(settings: Settings, row: Stored, task: Task | None, error: str, since: int) -> Condition:
    """Jobs that are skipped for want of a model share one incident."""
    alert = row.job.failure_alert
    said = error_words(error, task.reason if task else None)
    from openclaw_cli.outbox.notice_rules import failure_rule

    rule = failure_rule(alert, settings.config.cron.failure_alert)
    counts_as_failure = rule and rule.include_skipped
    tell: Tell = "never" if alert is False or counts_as_failure else "at-once"
    skipped = about(
        row, "error", "job_paused", say("Skipped"), say("is skipped: {said}", said=said), why_of(row), since, tell
    )
    key = "job_paused|no-model" if task and task.reason == "no-model" else skipped.key
    return replace(skipped, key=key, name=row.job.name, seen_at=since)


def _stale(look: Look) -> Iterator[Condition]:
    """Jobs that have not succeeded within their --expect-every. Time asleep counts, since the work is still undone."""
    rows = [jobs.get(look.tx, look.job_id)] if look.job_id else jobs.stale(look.tx, look.now, MOST)
    for row in filter(None, rows):
        stale_at, every = jobs.stale_at(row.job, row.state), row.job.expect_every_ms
        if stale_at is None or not every or stale_at >= look.now:
            continue
        since = minute_time(stale_at - every, look.settings.zone_for(row.job.tz))
        detail = say(
            "is expected to succeed every {duration}, and has not since {since}.",
            duration=exact_words(every),
            since=since,
        )
        may_mend = look.waited(stale_at) < MENDING_MS and _is_about_to_run(look, row)
        tell: Tell = "never" if may_mend or _is_explained(look, row, look.now - every) else "if-it-lasts"
        yield about(row, "error", "job_stale", say("Stale"), detail, why_of(row), stale_at, tell)


def _is_explained(look: Look, row: Stored, since: int) -> bool:
    """Whether another alert is about a run that failed, was over budget or was missed since then."""
    job, state = row.job, row.state
    if job.failure_alert is False:
        return False
    if state.last_run_status == "error" and since < (state.last_run_at_ms or 0) <= look.now:
        task = tasks.get(look.tx, state.last_task_id or "")
        if state.alerted or (task and task.reason == "budget"):
            return True
    if state.budget_alert_day and local_day(since) <= state.budget_alert_day <= local_day(look.now):
        return True
    lately = max(since, look.now - missed_runs.SHOWN_MS)
    return bool(missed_runs.noticed_between(look.tx, lately, look.now, job.id, 1))


def _is_about_to_run(look: Look, row: Stored) -> bool:
    due = row.state.next_run_at_ms
    return (due is not None and due <= look.now) or bool(tasks.active_of_job(look.tx, row.job.id))


def _missed(look: Look) -> Iterator[Condition]:
    """Jobs that have lately lost a day's work. `absences.tell` has told of them all in one notice."""
    for missed in missed_runs.noticed_between(look.tx, look.now - missed_runs.SHOWN_MS, look.now, look.job_id, MOST):
        row = jobs.get(look.tx, missed.job_id)
        if row:
            condition = about(
                row, "warn", "runs_missed", say("Missed runs"), "", why_of(row), missed.noticed_at, "never"
            )
            from openclaw_cli.features.cron import absences, skips

            lost, why = absences.describe(look.settings, row.job, missed), skips.explain("missed", missed.cause)
            yield replace(condition, detail=sentences(lost, why))


def _turned_off(look: Look) -> Iterator[Condition]:
    """The condition `cron_off`, if a job waits. It is never announced, since the owner has set it."""
    if look.settings.config.cron.enabled:
        return
    due = jobs.next_due(look.tx)
    if due is not None or jobs.watching(look.tx):
        yield Condition(
            topic="gateway",
            severity="warn",
            code="cron_off",
            title=say("Cron is off"),
            detail=say("No job runs by itself, since cron.enabled is false."),
            remedy=TURN_ON,
            since=min(due or look.now, look.now),
            tell="never",
        )


def _slots(look: Look, row: Stored) -> Iterator[Condition]:
    tx, settings, gateway_up, now = look.tx, look.settings, look.gateway_up, look.now
    if (due := row.next_run) is None:
        return
    if row.state.claim_error or look.waited(due) >= OVERDUE_MS:
        detail = say("was due {duration} ago.", duration=rough_words(now - due))
        cause = (
            say("It cannot be queued: {claim_error}", claim_error=row.state.claim_error)
            if row.state.claim_error
            else ""
        )
        remedy, is_on = READ_LOGS if gateway_up else START_GATEWAY, settings.config.cron.enabled
        remedy = remedy if is_on else TURN_ON
        tell: Tell = "if-it-lasts" if gateway_up and is_on and not row.state.claim_error else "never"
        yield about(row, "error", "job_overdue", say("Overdue"), sentences(detail, cause), remedy, due, tell)
    if (slot := passed_over_for_skew(tx, row, now)) is not None:
        detail = say(
            "will not run for {duration}: its next time was set while the clock was ahead.",
            duration=rough_words(due - now),
        )
        skew = about(row, "error", "clock_skew", say("Clock set back"), detail, openclaw("cron resync"), min(slot, now))
        yield replace(skew, key="clock_skew", name=row.job.name, is_loss=True)


def passed_over_for_skew(tx: Tx, row: Stored, now: int) -> int | None:
    """The first slot that the job will sleep through because its cursor was moved at a time that has not come."""
    moved_at = jobs.moved_at(row.job, row.state)
    if moved_at is None or moved_at <= now + SKEW_MS:
        return None
    from openclaw_cli.core.schedule.schedules import next_slot

    try:
        slot = next_slot(row.job.schedule, now, row.job.id)
    except (UserError, ValueError, OverflowError):
        return None
    if slot is None or slot > moved_at or slot >= (row.state.next_run_at_ms or 0):
        return None
    # The slot that moved the cursor may have run early, or have only been counted as missed.
    return None if slot == moved_at and tasks.has_slot(tx, row.job.id, slot) else slot
