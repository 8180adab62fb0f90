"""Why a job did or did not run and deliver, and what to do about it."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition, Diagnosis
from openclaw_cli.core.durations import relative_words
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.gists import error_words, warning_words
from openclaw_cli.core.jobs import EventSchedule, Job, ManualSchedule
from openclaw_cli.core.phrases import Gist, Phrase, Words, say, say_count, sentences
from openclaw_cli.core.remedies import READ_LOGS, START_GATEWAY, Remedy, ResumeJob, RunJob, openclaw
from openclaw_cli.core.tasks import QUIET_SKIPS, Task
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.core.times import clock_words, to_local
from openclaw_cli.features.cron import budgets, claim, skips
from openclaw_cli.features.cron.history_views import outcome_words
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.tables.tallies import CHOSEN_SKIPS
from openclaw_cli.features.cron.trigger_words import trigger_words
from openclaw_cli.features.cron.validate import validate_job
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.sources.advice import advice_for
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.store import switches
from openclaw_cli.store.database import Store, Tx

TOPICS = {
    "last run": say("Last run"),
    "skipped": say("Skipped"),
    "delivery": say("Delivery"),
    "now": say("Now"),
    "next run": say("Next run"),
    "set-up": say("Set-up"),
    "audit": say("Audit"),
}
_LOOK_BACK = 20
_MOST_OF_A_KIND = 3
_RUN_LATE = say("To run such slots late, see --missed.")

_Describe = Callable[[Entry], Words]  # how a run ended


def _after_skip(reason: str | None, job: Job) -> tuple[Remedy | None, Words] | None:
    """The remedy and the advice for slots that were skipped for that reason."""
    edit = f"cron edit {short_id(job.id)}"
    known: dict[str | None, tuple[Remedy | None, Words]] = {
        "missed": (openclaw("gateway install"), sentences(_RUN_LATE, say("Keep a gateway running:"))),
        "stalled": (READ_LOGS, sentences(_RUN_LATE, say("See what held it up with:"))),
        "asleep": (None, _RUN_LATE),
        "cron-off": (None, _RUN_LATE),
        "overlap": (openclaw(f"{edit} --overlap queue"), say("Space its runs further apart, or let them wait:")),
        "backoff": _end_backoff(job),
        "budget": (openclaw(edit), say("Raise --daily-tokens or --daily-cost with:"))
        if job.daily_tokens or job.daily_cost_usd
        else (openclaw("cron usage"), say("See what spent it with:")),
        "backlog": (openclaw("deliveries list"), say("See:")),
        "overflow": (
            None,
            say("Make its runs quicker or its events fewer, as with --stream-match or --stream-max-batch-bytes."),
        ),
        "slow-match": (openclaw(f"{edit} --stream-match RE"), say("Simplify the pattern:")),
    }
    return known.get(reason)


def _end_backoff(job: Job) -> tuple[Remedy, Words]:
    return openclaw(f"cron run {short_id(job.id)} --wait"), say("A run that succeeds ends the backoff:")


def explain(
    store: Store, settings: Settings, reference: str, now: int, *, for_others: bool = False
) -> tuple[Job, list[Diagnosis]]:
    """Diagnose one job. It may have been removed, as a one-shot is once it succeeds.

    `for_others` than its owner, no run's error is quoted, since one may name the owner's account or balance.
    """
    describe = _outcome_without_error if for_others else _outcome
    with store.read() as tx:
        job = jobs.find_even_if_removed(tx, reference)
        stored = jobs.get(tx, job.id)
        reasons = [
            *_past(tx, job, bool(stored and not stored.state.consecutive_errors), describe, now),
            *(_under_way(tx, settings, task, now) for task in tasks.active_of_job(tx, job.id)[:_MOST_OF_A_KIND]),
            *(_put_off(stored, now) if stored else ()),
            *(_ahead(tx, settings, stored, now) if stored else [_removed(job)]),
        ]
        reasons += filter(None, [advice_for(tx, job) if stored else None])
        found = conditions(tx, settings, now, job_id=job.id)
    found = [replace(each, detail=each.title) for each in found] if for_others else found
    reasons = _with_conditions(reasons, found)
    return job, [*reasons, *(_set_up(settings, job) if stored else ())]


def _with_conditions(reasons: list[Diagnosis], found: list[Condition]) -> list[Diagnosis]:
    """Add a line for each of the job's conditions that no line tells of yet."""
    worst = {each.code: each for each in reversed(found)}
    said = {each.code for each in reasons}
    own = [replace(each, code=None) if each.code not in worst else each for each in reasons]
    rest = [each for each in reversed(worst.values()) if each.code not in said]
    return [*own, *(Diagnosis("audit", each.severity, each.detail, each.remedy, code=each.code) for each in rest)]


def _when(instant: int, now: int, job: Job) -> Words:
    time = sentences(clock_words(instant, job.tz), f"{to_local(instant, job.tz):%Z}")
    return say("{time} ({relative})", time=time, relative=relative_words(instant, now))


def _outcome(entry: Entry) -> Words:
    english = one_line(outcome_words(entry), 400)
    if entry.error:
        exits = (each.get("exitCode") for each in (entry.diagnostics or {}).get("entries", ()))
        return Gist(english, error_words(english, entry.error_reason or entry.reason, next(exits, None)))
    why = next((skips.explain(each, entry.cause) for each in skips.EXPLANATIONS if each == entry.reason), english)
    count = entry.slots or 0
    return Gist(english, say("{why} ({count:,} times)", why=why, count=count) if count > 1 else why)


def _outcome_without_error(entry: Entry) -> Words:
    return say("Its owner can ask for the error in a direct chat.") if entry.error else _outcome(entry)


def _past(tx: Tx, job: Job, is_sound: bool, describe: _Describe, now: int) -> Iterator[Diagnosis]:
    entries = history.entries(tx, job.id, _LOOK_BACK)
    ran = next((entry for entry in entries if entry.status != "skipped"), None)
    if ran and ran.status == "error" and is_sound and entries[0].reason in QUIET_SKIPS:
        text = say("Failed {when}, and its gate has worked since.", when=_when(ran.run_at_ms, now, job))
        yield Diagnosis("last run", "info", sentences(text, describe(ran)))
    elif ran:
        yield _last_run(tx, job, ran, describe, now)
        yield from (Diagnosis("last run", "warn", warning_words([each]), code="run_warning") for each in ran.warnings)
        yield from _delivery(tx, job, ran, now)
    else:
        yield Diagnosis(
            "last run", "info", say("None lately.") if len(entries) == _LOOK_BACK else say("It has not run yet.")
        )
    # The stretch just before the last run counts too: that run may be the catch-up for it.
    yield from _skips(job, entries[: entries.index(ran) + 2] if ran else entries, describe, now)
    for message in [*deliveries.listed(tx, "failed", job.id, 2), *deliveries.listed(tx, "unknown", job.id, 2)]:
        if not message.best_effort and message.task_id != (ran.task_id if ran else None):
            yield _message(message, now)


def _skips(job: Job, entries: list[Entry], describe: _Describe, now: int) -> Iterator[Diagnosis]:
    """A line for each reason, from its newest entry."""
    by_reason = {entry.reason: entry for entry in reversed(entries) if entry.status == "skipped"}
    for reason, entry in by_reason.items():
        remedy, advice = _after_skip(entry.cause, job) or _after_skip(reason, job) or (None, "")
        text = say(
            "From {when}: {outcome}", when=_when(entry.scheduled_at_ms or entry.ts, now, job), outcome=describe(entry)
        )
        yield Diagnosis("skipped", "info" if reason in CHOSEN_SKIPS else "warn", text, remedy, advice)


def _last_run(tx: Tx, job: Job, entry: Entry, describe: _Describe, now: int) -> Diagnosis:
    attempts = [each for each in entry.attempts if each.outcome != "ok"]
    tried = ", ".join(dict.fromkeys(f"{each.provider}/{each.model} ({each.outcome})" for each in attempts))
    calls = say("Model calls that failed: {tried}.", tried=tried) if tried else ""
    if entry.status == "ok":
        return Diagnosis(
            "last run", "ok", sentences(say("Succeeded {when}.", when=_when(entry.run_at_ms, now, job)), calls)
        )
    remedy = _where_to_look(tx, entry)
    if entry.error_reason == "timeout":
        remedy = openclaw(f"cron edit {short_id(entry.job_id)} --timeout-seconds N"), say("Allow it more time:")
    text = say("Failed {when}: {outcome}", when=_when(entry.run_at_ms, now, job), outcome=describe(entry))
    return Diagnosis("last run", "error", sentences(text, calls), *remedy, "job_failing")


def _where_to_look(tx: Tx, entry: Entry) -> tuple[Remedy, Words]:
    """The remedy and the advice that lead to a failed run's output.

    A flow's own task has none, a run may have printed nothing, and a task is pruned before its history.
    """
    flow = flows.get(tx, entry.flow_id or "")
    steps = flows.steps(tx, flow.id).values() if flow else ()
    for task_id in (*(step.task_id for step in steps if step.error), entry.task_id):
        if task_id and tasks.has_log(tx, task_id):
            return openclaw(f"tasks logs {short_id(task_id)}"), say("See its output:")
    if flow:
        return openclaw(f"tasks flow show {short_id(flow.id)}"), say("See its steps:")
    return openclaw(f"cron run {short_id(entry.job_id)} --wait"), say("It left no output. Try it again:")


def _delivery(tx: Tx, job: Job, entry: Entry, now: int) -> Iterator[Diagnosis]:
    messages = [each for each in deliveries.of_task(tx, entry.task_id or "") if each.kind == "result"]
    if messages:
        yield from (_message(message, now) for message in messages)
    elif entry.delivery_error:
        yield Diagnosis("delivery", "warn", entry.delivery_error, openclaw("inbox list"), say("The result is in:"))
    elif job.session_target == "main":
        yield Diagnosis(
            "delivery", "info", say("Its text goes to the main session."), openclaw("heartbeat history"), say("See:")
        )
    elif entry.delivery_status == "delivered":
        yield Diagnosis(
            "delivery", "ok", say("The result went to the inbox."), openclaw("inbox list"), say("Read it with:")
        )
    elif entry.status != "ok":
        yield Diagnosis("delivery", "info", say("A failed run has no result to send. Failures are reported by alerts."))
    elif entry.delivery_status == "not-requested":
        remedy = openclaw(f"cron edit {short_id(job.id)} --announce"), say("To have it sent:")
        yield Diagnosis("delivery", "info", say("None was asked for: the result is in the history only."), *remedy)
    else:
        yield Diagnosis("delivery", "info", say("Nothing was sent, since the run had nothing to report."))


def _message(message: deliveries.Outgoing, now: int) -> Diagnosis:
    retry = openclaw(f"deliveries retry {short_id(message.id)}")
    if message.status == "delivered":
        return Diagnosis("delivery", "ok", say("Delivered to {target}.", target=str(message.to)))
    if message.status == "failed":
        text = say("Not delivered to {target}: {error}", target=str(message.to), error=message.error or "")
        return Diagnosis("delivery", "error", text, retry, say("Fix it, then:"), "delivery_failed")
    if message.status == "unknown":
        text = say(
            "It may or may not have reached {target}: {error}", target=str(message.to), error=message.error or ""
        )
        return Diagnosis("delivery", "warn", text, retry, say("Look there. If it is missing:"), "delivery_unknown")
    if not message.error:
        return Diagnosis("delivery", "info", say("Waiting to be sent to {target}.", target=str(message.to)))
    again = relative_words(max(message.next_attempt_at, now), now)
    tried = say_count("{count:,} attempt", "{count:,} attempts", message.attempts)
    return Diagnosis(
        "delivery",
        "warn",
        say(
            "Not at {target} after {tried}: {error} Next attempt: {again}.",
            target=str(message.to),
            tried=tried,
            error=message.error or "",
            again=again,
        ),
    )


def _under_way(tx: Tx, settings: Settings, task: Task, now: int) -> Diagnosis:
    shown = short_id(task.id)
    if task.status == "running":
        text = say("Task {id} started {when}.", id=shown, when=relative_words(task.started_at or now, now))
        return Diagnosis("now", "info", text, openclaw(f"tasks logs {shown} --follow"), say("Follow it:"))
    stored = jobs.get(tx, task.job_id or "")
    if stored and claim.is_held(stored.state, task, now):
        return Diagnosis("now", "info", say("Task {task} waits for the pause to end.", task=shown))
    if not is_held(settings.paths.gateway_lock):
        return Diagnosis(
            "now", "warn", say("Task {id} waits for a gateway.", id=shown), START_GATEWAY, say("Start one with:")
        )
    if task.not_before > now:
        return Diagnosis(
            "now",
            "info",
            say("Attempt {attempt} starts {when}.", attempt=task.attempt, when=relative_words(task.not_before, now)),
        )
    if queue := tasks.spec_of(tx, task.id).place.queue:
        waits = sentences(
            say("Task {id} waits for a worker of the queue {queue}.", id=shown, queue=queue),
            switches.get(tx, f"remote:{queue}"),
        )
        return Diagnosis("now", "warn", waits, openclaw(f"gateway worker --queue {queue}"), say("Start one with:"))
    seats = settings.config.cron.max_concurrent_runs
    if sum(each.lane == "run" for each in tasks.running(tx)) >= seats:
        text = say(
            "Task {id} waits for a seat: {runs} can go at once.",
            id=shown,
            runs=say_count("{count:,} run", "{count:,} runs", seats),
        )
        return Diagnosis("now", "warn", text, openclaw("config set cron.maxConcurrentRuns N"), say("Allow more with:"))
    return Diagnosis(
        "now", "info", say("Task {id} is queued, behind any turn in its session or earlier run of the job.", id=shown)
    )


def _removed(job: Job) -> Diagnosis:
    how = say("A one-shot removes itself when it succeeds.") if job.delete_after_run else ""
    return Diagnosis("next run", "info", sentences(say("None: the job is removed."), how))


def _put_off(stored: Stored, now: int) -> Iterator[Diagnosis]:
    job, state = stored.job, stored.state
    undo = ResumeJob(job.id, job.name, is_paused=True)
    if job.enabled and state.pause and state.is_paused(now):
        since, until = _when(state.pause.since_ms, now, job), state.pause.until_ms
        if until is None:
            text = say("Paused since {since}, with no end.", since=since)
        else:
            text = say("Paused since {since}, until {until}.", since=since, until=_when(until, now, job))
        yield Diagnosis("next run", "info", text, undo, say("To go on now:"))
    if state.skip_through_ms and state.skip_through_ms > now:
        text = say("Its slots up to {time} are to be skipped.", time=_when(state.skip_through_ms, now, job))
        yield Diagnosis("next run", "info", text, undo, say("To undo that:"))


def _ahead(tx: Tx, settings: Settings, stored: Stored, now: int) -> Iterator[Diagnosis]:
    job, state = stored.job, stored.state
    due, shown = stored.next_run, short_id(job.id)
    if state.ended:
        yield Diagnosis(
            "next run",
            "info",
            say("None. It has ended ({ended}).", ended=Phrase(state.ended, {})),  # stored as its template
            RunJob(job.id, job.name),
            say("To run it:"),
        )
        return
    if not job.enabled:
        yield Diagnosis(
            "next run", "warn", say("None: the job is disabled."), ResumeJob(job.id, job.name), say("Turn it on:")
        )
        return
    if due is not None and state.backoff_from_ms is not None:
        text = say(
            "{when}, put off after {errors} in a row.",
            when=_when(due, now, job),
            errors=say_count("{count:,} error", "{count:,} errors", state.consecutive_errors),
        )
        yield Diagnosis("next run", "warn", text, *_end_backoff(job))
    elif due is not None and state.paced_from_ms is not None:
        text = say("{when}, as an earlier run chose with next_check.", when=_when(due, now, job))
        remedy = openclaw(f"cron edit {shown} --clear-pacing"), say("To keep to the schedule:")
        yield Diagnosis("next run", "ok" if due >= now else "warn", text, *remedy)
    elif due is not None:
        yield Diagnosis("next run", "ok" if due >= now else "warn", say("{when}.", when=_when(due, now, job)))
    elif isinstance(job.schedule, ManualSchedule):
        yield Diagnosis("next run", "ok", trigger_words(tx, job.schedule), RunJob(job.id, job.name), say("To run it:"))
        return
    elif isinstance(job.schedule, EventSchedule) and state.watched_exit is None:
        yield Diagnosis("next run", "ok", trigger_words(tx, job.schedule))
        if fault := state.source_fault:
            text = say(
                "{failures} since {when}. {error}",
                failures=say_count("{count:,} failure", "{count:,} failures", fault.failures),
                when=_when(fault.since_ms, now, job),
                error=fault.error,
            )
            remedy = openclaw(f"cron edit {shown}"), say("Mend that, or change the trigger:")
            yield Diagnosis("next run", "error", text, *remedy, "trigger_broken")
    if not is_held(settings.paths.gateway_lock):
        yield Diagnosis(
            "next run", "error", say("No gateway is running, so no slot fires."), START_GATEWAY, say("Start one:")
        )
    if problem := budgets.exhausted(tx, job, now):
        yield Diagnosis("next run", "warn", problem, code="job_paused")


def _set_up(settings: Settings, job: Job) -> list[Diagnosis]:
    try:
        return [Diagnosis("set-up", "warn", warning) for warning in validate_job(settings, job).warnings]
    except UserError as error:
        return [Diagnosis("set-up", "error", error.words[0], advice=error.words[1])]
