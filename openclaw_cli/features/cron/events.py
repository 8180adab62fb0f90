"""Events: a request with input, the end of a command or of another job, changed files, a stream's lines.

An event is stored as the input of a queued run, in the transaction that takes note of it. It gets a run of its own,
joins one that has yet to start, or is counted in the history as dropped. While its job is paused, that run waits.
"""

from typing import Literal

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.exact_text import from_text, passed_on, passed_to_a_reader
from openclaw_cli.core.jobs import (
    OUTPUT_MAX_BYTES,
    AfterSchedule,
    AgentTurn,
    Command,
    FlowFile,
    Job,
    Relay,
    Reminder,
    SourceFault,
    StreamSchedule,
    WatchSchedule,
)
from openclaw_cli.core.runs import MissCause, Outcome, SkipReason
from openclaw_cli.core.tasks import QUIET_SKIPS, Task
from openclaw_cli.core.text import cut_middle, joined, one_line
from openclaw_cli.core.times import depends_on_now, parse_local_instant
from openclaw_cli.features.cron import alerts, budgets, chains, claim, skips
from openclaw_cli.features.cron.slots import MOST_CATCH_UP, Stretch
from openclaw_cli.features.cron.tables import chain_links, history, jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Tx

BATCH_BYTES = 16 * 1024

Fate = Literal["queued", "merged", "dropped"]


class Event(msgspec.Struct, frozen=True):
    text: str  # as core/exact_text.py spells it
    count: int = 1  # a batch of lines or of files' names is that many events
    flaw: str | None = None  # see `Input.flaw`
    request: str | None = None  # the id by which whoever asked knows the run
    slot: int | None = None  # the time that whoever asked wants the run to be for


def fire(tx: Tx, settings: Settings, stored: Stored, event: Event, now: int) -> Fate:
    """Queue a run for an event, merge the event into a queued run, or count it as dropped.

    A request is promised a run of its own, and a one-shot has only one event, so neither is merged or counted.
    """
    job, state = stored.job, stored.state
    active = tasks.active_of_job(tx, job.id)
    is_full = _is_full(active)
    if event.request:
        if is_full:
            return "dropped"
        state = claim.queue_run(tx, settings, job, state, None, event.request, event.text, now, chosen_slot=event.slot)
    elif job.is_one_shot:
        slot = max(now, (state.last_slot_ms or 0) + 1)
        state = claim.queue_run(tx, settings, job, replace(state, last_slot_ms=slot), slot, None, event.text, now)
    elif state.is_paused(now) and isinstance(job.payload, Reminder):  # they would all arrive when it ends
        return drop(tx, stored, "paused", event.count, now)
    elif (reason := obstacle(tx, settings, stored, now)) == "missed":
        return drop(tx, stored, reason, event.count, now, cause="cron-off")
    elif reason == "backlog":
        return drop(tx, stored, reason, event.count, now)
    elif reason == "budget":
        return drop(tx, Stored(job, alerts.over_budget(state, now)), reason, event.count, now)
    elif job.overlap == "skip" and _merge(tx, job, active, event):
        return "merged"
    elif is_full:
        return drop(tx, stored, "overflow", event.count, now)
    else:
        state = replace(state, backlogged=False)
        state = claim.queue_run(
            tx, settings, job, state, None, None, event.text or None, now, events=event.count, flaw=event.flaw
        )
    jobs.save_state(tx, job, state)
    hold(tx, stored, now)
    return "queued"


def hold(tx: Tx, stored: Stored, now: int, request: str | None = None) -> None:
    """If the job is paused, keep its queued runs until that ends. A requested run goes ahead, unless it is named."""
    pause = stored.state.pause
    if not (pause and stored.state.is_paused(now)):
        return
    for task in tasks.active_of_job(tx, stored.job.id):
        if task.not_before < pause.end_ms and (task.origin != "manual" or task.root == request):
            delay(tx, task, pause.end_ms)


def delay(tx: Tx, task: Task, until: int) -> None:
    """Set when a queued run may start. One that a worker has been sent is out of reach."""
    if task.status == "queued" and task.worker is None:
        tasks.update(tx, task.id, not_before=until)
        tx.wake("dispatch")


def obstacle(tx: Tx, settings: Settings, stored: Stored, now: int) -> SkipReason | None:
    """Why an event could not get a run of its own now, if it could not."""
    if not settings.config.cron.enabled:
        return "missed"
    if stored.state.backlogged and claim.is_backlogged(tx, stored.job):
        return "backlog"
    if budgets.exhausted(tx, stored.job, now):
        return "budget"
    return "overflow" if _is_full(tasks.active_of_job(tx, stored.job.id)) else None


def _is_full(active: list[Task]) -> bool:
    return len({task.root for task in active}) >= MOST_CATCH_UP


def drop(tx: Tx, stored: Stored, reason: SkipReason, count: int, now: int, cause: MissCause | None = None) -> Fate:
    skips.record(tx, stored.job, reason, Stretch(count, now, now), now, cause=cause, of_events=True)
    if reason in ("overflow", "slow-match"):  # the others are conditions already
        stored = Stored(stored.job, replace(stored.state, dropped_at_ms=now))
        tx.wake("health")
    jobs.save_state(tx, stored.job, stored.state)
    return "dropped"


def _merge(tx: Tx, job: Job, active: list[Task], event: Event) -> bool:
    """Add the event to the latest run, if that has started in no project and has room."""
    latest = [task for task in active if task.root == active[-1].root]
    untouched = all(task.origin == "event" and task.status == "queued" and task.attempt == 1 for task in latest)
    if not untouched or len(latest) != max(len(job.projects), 1):
        return False
    # A task that has been sent to a worker still counts as queued.
    if any(task.cancel_reason or task.worker is not None for task in latest):
        return False
    try:
        specs = [tasks.spec_of(tx, task.id) for task in latest]
    except UserError:
        return False  # that task fails when it starts
    if event.flaw or specs[0].input.flaw:
        return False
    data = joined(specs[0].input.data, event.text)
    if isinstance(job.schedule, WatchSchedule):
        data = "\n".join(dict.fromkeys(data.split("\n")))
    if len(data.encode()) > most_bytes(job):
        return False
    for spec in specs:
        events = spec.input.events + event.count
        tasks.save_spec(tx, replace(spec, input=replace(spec.input, data=data or None, events=events)))
    return True


def most_bytes(job: Job) -> int:
    """The most bytes of events that one run may be given."""
    if isinstance(job.schedule, StreamSchedule):
        return job.schedule.max_batch_bytes or BATCH_BYTES
    return OUTPUT_MAX_BYTES


def request_with(
    tx: Tx, settings: Settings, stored: Stored, text: str, now: int, slot: int | None = None
) -> claim.Requested:
    """Request a run with input, or for a slot. It waits behind the job's other runs, so that neither is lost."""
    run_id = claim.request_id(stored, now)
    fate = fire(tx, settings, stored, Event(from_text(text), request=run_id, slot=slot), now)
    return claim.Requested(run_id, "already-running" if fate == "dropped" else None)


def run_with(tx: Tx, settings: Settings, reference: str, text: str, now: int) -> tuple[Stored, claim.Requested]:
    stored = claim.find_to_run(tx, settings, reference, now)
    check_takes_input(stored.job)
    return stored, request_with(tx, settings, stored, text, now)


def check_takes_input(job: Job) -> None:
    if isinstance(job.payload, Reminder):
        raise UserError("A reminder delivers its own text, so it takes no input.", "Leave the input out.")
    if isinstance(job.payload, Relay):
        raise UserError("This job only passes on its sources, so it takes no input.", "Leave the input out.")


def run_for_slot(
    tx: Tx, settings: Settings, reference: str, when: str, text: str | None, now: int
) -> tuple[Stored, claim.Requested]:
    """Request a run for a chosen time, which is read in the job's zone. The schedule is left alone."""
    stored = claim.find_to_run(tx, settings, reference, now)
    if not isinstance(stored.job.payload, Command | AgentTurn | FlowFile):
        raise UserError("Only a command, a message or a flow is told its slot.", "Leave the slot out.")
    slot = parse_local_instant(when, settings.zone_for(stored.job.tz), now)
    if depends_on_now(when):
        raise UserError(f"{one_line(when)!r} does not say which day.", 'Give a date, as in "2031-03-01 02:00".')
    return stored, request_with(tx, settings, stored, text or "", now, slot)


def still_waiting(tx: Tx, began: Stored) -> Stored | None:
    """The job as it is now, if it still waits for what it waited for when the gateway `began` to watch."""
    stored = jobs.get(tx, began.job.id)
    if not (stored and stored.job.enabled and stored.state.watched_exit is None):
        return None
    same = (stored.job.schedule, stored.state.armed_at_ms) == (began.job.schedule, began.state.armed_at_ms)
    return stored if same else None


def note_exit(tx: Tx, settings: Settings, began: Stored, how: str, now: int) -> None:
    if stored := still_waiting(tx, began):
        fire(tx, settings, Stored(stored.job, replace(stored.state, watched_exit=how)), Event(how), now)


def note_fault(tx: Tx, began: Stored, error: str | None, now: int) -> int:
    """Record a failure of a stream or a watch or, with no error, its recovery. Returns its failures in a row."""
    stored = still_waiting(tx, began)
    if not stored:
        return 0
    old, fault = stored.state.source_fault, None
    if error:
        fault = SourceFault(error, old.since_ms if old else now, old.failures + 1 if old else 1)
    jobs.save_state(tx, stored.job, replace(stored.state, source_fault=fault))
    tx.wake("health")
    return fault.failures if fault else 0


def run_ended(tx: Tx, settings: Settings, job: Job, task: Task, verdict: Outcome, now: int) -> None:
    """Queue the jobs that follow. A run that a person cancelled, or that its own gate passed over, has no result."""
    has_result = verdict.reason not in QUIET_SKIPS and (verdict.status != "cancelled" or verdict.is_failure)
    wanted = ("any", "ok" if verdict.status == "succeeded" else "error")
    for each in jobs.followers(tx, job.id):
        schedule = each.job.schedule
        if not (each.job.enabled and isinstance(schedule, AfterSchedule)):
            continue
        event = _result_for(tx, each.job, job, task, verdict) if has_result and schedule.status in wanted else None
        if schedule.other_job_ids:
            if event:
                chain_links.keep_result(tx, each.job.id, job.id, event.text, event.flaw, now)
            elif has_result:  # it has ended the wrong way since, which may have spoilt what the earlier run made
                chain_links.drop_result(tx, each.job.id, job.id)
            event = _take_all_results(tx, each.job.id, schedule)
        if event:
            fire(tx, settings, each, event, now)


def _take_all_results(tx: Tx, job_id: str, schedule: AfterSchedule) -> Event | None:
    """The latest result of each job that is followed, under its name, once there is one of each.

    A run that was under way when the last of them came is waited for, since it replaces its job's.
    """
    results = chain_links.results(tx, job_id)
    if any(leader not in results for leader in schedule.job_ids):
        return None
    complete_at = max(result.first_at for result in results.values())
    if any(task.created_at < complete_at for leader in results for task in tasks.active_of_job(tx, leader)):
        return None
    chain_links.drop_results(tx, job_id)
    if flaw := next((result.flaw for result in results.values() if result.flaw), None):
        return Event("", flaw=flaw)
    named = (joined(f"{chains.leader_name(tx, each)}:", results[each].text) for each in schedule.job_ids)
    return Event("\n".join(text.removesuffix("\n") + "\n" for text in named))


def _result_for(tx: Tx, follower: Job, job: Job, task: Task, verdict: Outcome) -> Event:
    """The run's whole result, or else a flaw that fails the follower. A failure is described, and may be shortened."""
    if verdict.status != "succeeded":
        text = _by_project(tx, job, task) if len(job.projects) > 1 else joined(verdict.error, verdict.summary)
        return Event(text and cut_middle(text, OUTPUT_MAX_BYTES).rstrip("\n") + "\n")
    if len(job.projects) > 1:
        text = _by_project(tx, job, task).rstrip("\n") + "\n"
        warnings = [warning for each in tasks.last_attempts(tx, task) for warning in each.warnings]
    else:
        text = passed_on(verdict) if isinstance(follower.payload, Command | FlowFile) else passed_to_a_reader(verdict)
        warnings = list(verdict.warnings) if verdict.stdout is None else []
    is_cut = any(each.code == "output_cut" for each in warnings) or outputs.marker(task.id) in text
    if not is_cut or isinstance(follower.payload, Reminder):
        return Event(text)
    remedy = "Raise that job's --output-max-bytes, or have it write to a file."
    return Event("", flaw=f"It did not run, since the output of {one_line(job.name)} was too long to pass on. {remedy}")


def _by_project(tx: Tx, job: Job, task: Task) -> str:
    """Each project's result under its name. A task has only the start of its result, so the history is read."""
    whole = {entry.task_id: entry.summary for entry in history.of_root(tx, job.id, task.root)}
    results = ((each.project, each.error, whole.get(each.id, each.summary)) for each in tasks.last_attempts(tx, task))
    return "\n".join(f"{project}:\n{joined(error, summary)}" for project, error, summary in results)
