"""Turn due slots, and requests to run now, into queued tasks."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.chores import worktree_name
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Command, Job, JobState, Relay, Reminder, SystemEvent
from openclaw_cli.core.masking import mask
from openclaw_cli.core.origins import JobRun
from openclaw_cli.core.phrases import say
from openclaw_cli.core.rights import grants_in
from openclaw_cli.core.runs import Input, MissCause, Place, Reading, RunSpec, SkipReason, Stages
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.core.tasks import TASKS_PER_JOB, Task
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import to_local
from openclaw_cli.features.cron import absences, alerts, budgets, skips
from openclaw_cli.features.cron.slots import GRACE_MS, MOST_CATCH_UP, sort_due, stretch_of
from openclaw_cli.features.cron.tables import jobs, missed_runs
from openclaw_cli.features.cron.tables.jobs import Corrupt, Stored
from openclaw_cli.ledger import control
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.recovery import recover
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.store.database import Tx, is_store_fault, savepoint

# One transaction claims at most this many jobs, so that the first runs of a burst start early.
BATCH = 50
# A job's records are cut back to the ceiling each time it has made this many tasks.
_TRIM_EVERY = 500
POSTPONE_MS = MINUTE
WhyMissed = Callable[[int], MissCause]  # given the slot


class Requested(msgspec.Struct, frozen=True):
    run_id: str
    refusal: Literal["not-due", "already-running"] | None = None


def claim_due(
    tx: Tx, settings: Settings, now: int, watching_since: int, why_missed: WhyMissed | None = None
) -> int | None:
    """Claim the slots that have come, and return when the next does. Those before `watching_since` were missed."""

    def claim_all(rows: list[Stored]) -> None:
        """Claim these jobs in one savepoint. If one of them fails, each is tried by itself."""
        try:
            with savepoint(tx):
                for row in rows:
                    _claim(tx, settings, row.job, row.state, now, watching_since, why_missed=why_missed)
        except Exception as error:
            if is_store_fault(error):
                raise
            if len(rows) > 1:
                for row in rows:
                    claim_all([row])
            else:
                problem = str(error) if isinstance(error, UserError) else f"Internal error: {error!r}"
                _postpone(tx, rows[0].job, rows[0].state, one_line(problem, 400), now)

    due = jobs.due(tx, now, BATCH)
    for row in due:
        if isinstance(row, Corrupt):
            jobs.set_aside(tx, row.id, row.fault)
    claim_all([row for row in due if isinstance(row, Stored)])
    next_due = jobs.next_due(tx)
    if next_due is None or next_due > now:  # every job that an absence touched has been seen
        absences.tell(tx, settings, now)
    return next_due


def _postpone(tx: Tx, job: Job, state: JobState, problem: str, now: int) -> None:
    """Put off a job whose claim failed. Its error is a condition until a claim succeeds."""
    jobs.save_state(tx, job, replace(state, claim_error=problem))
    jobs.postpone(tx, job.id, now + POSTPONE_MS)


class _Claimed(NamedTuple):
    """The slots that are to run, and why the last slot that was passed over did not."""

    state: JobState
    slots: list[int]
    reason: SkipReason
    cause: MissCause | None


def _claim(
    tx: Tx, settings: Settings, job: Job, state: JobState, now: int, watching_since: int, request: str | None = None,
    why_missed: WhyMissed | None = None,
) -> None:  # fmt: skip
    """Queue a job's due slots. Its cursor moves in the same transaction, and was read under the same write lock."""
    was_to_skip, previous = state.skip_through_ms is not None, state.last_slot_ms
    asked_for = replace(job, missed="once", missed_window_ms=None) if request else job
    claimed = _move_cursor(tx, asked_for, state, now, watching_since, why_missed)
    claimed = _without_repeats(tx, job, claimed, now)
    if claimed.slots and not request:
        due, claimed = claimed.slots, _within_room(tx, job, claimed, now)
        if now - due[0] > GRACE_MS:
            _note_overtaken(tx, job, previous, due, claimed, why_missed, now)
    state = claimed.state
    for slot in claimed.slots:
        state = queue_run(tx, settings, job, state, slot, request, state.watched_exit, now)
    if state.next_run_at_ms is None and not claimed.slots and not tasks.active_of_job(tx, job.id):
        _end_unrun(tx, job, claimed, now, as_asked=was_to_skip and claimed.reason == "paused")
        return
    jobs.save_state(tx, job, state)
    if job.overlap == "replace" and claimed.slots:
        _replace_earlier_slots(tx, settings, job, claimed.slots, now)


def _note_overtaken(
    tx: Tx, job: Job, previous: int | None, due: list[int], claimed: _Claimed, why_missed: WhyMissed | None, now: int
) -> None:
    """Note the slots that an absence has cost by leaving a run unfinished: its own if it is replaced, or later ones."""
    if job.overlap == "replace":
        lost = sorted({task.slot for task in tasks.active_of_job(tx, job.id) if task.slot is not None})
    else:  # the run that goes on does the last one's work
        overtaken = due[len(claimed.slots) : -1] if claimed.reason == "overlap" else []
        lost = [*_left_to_a_run(tx, job, previous, due[0]), *overtaken]
    if lost and all(each.job_id != job.id for each in missed_runs.untold(tx)):
        absences.note(tx, job, stretch_of(lost), why_missed(due[0]) if why_missed else None, now, made_up=False)


def _left_to_a_run(tx: Tx, job: Job, slot: int | None, following: int) -> list[int]:
    """The slot, if it was skipped for an earlier run that was still at work when the following one came."""
    run = next(iter(tasks.last_started(tx, job.id, 1)), None)
    if slot is None or not run or run.created_at >= slot or tasks.has_slot(tx, job.id, slot):
        return []
    was_at_work = tasks.workable(tx, run.root) if run.ended_at is None else run.ended_at >= following
    return [slot] if was_at_work else []


def _move_cursor(
    tx: Tx, job: Job, state: JobState, now: int, watching_since: int, why_missed: WhyMissed | None
) -> _Claimed:
    """Move the job's next time past `now`, and record the slots that were missed."""
    if job.workdays:
        from openclaw_cli.features.cron.days_off import tell_if_unknown

        tell_if_unknown(tx, job, now)
    excuse: SkipReason = "paused" if state.passes_over(state.next_run_at_ms or now) else "day-off"
    state = skips.record_excused(tx, job, state, now)
    cursor = state.next_run_at_ms
    if cursor is None or cursor > now:
        return _Claimed(state, [], excuse, None)
    missed, due = sort_due(job, cursor, now, watching_since, paced=state.paced_from_ms is not None)
    state = skips.record_passed_over(tx, job, state, now)
    reason: SkipReason = "postponed" if state.claim_error else "missed"
    cause = why_missed(missed.first) if missed and why_missed and not state.claim_error else None
    skips.record(tx, job, reason, missed, now, cause=cause)
    last_slot = due[-1] if due else missed.last if missed else now
    skips.record_days_off(tx, job, cursor, now, now)  # those that an absence has left among the missed slots
    following = None if job.is_one_shot else next_slot(job.schedule, max(now, last_slot), job.id)
    if missed and reason == "missed" and (due or following):  # a job that ends unrun is told of by itself
        absences.note(tx, job, missed, cause, now, made_up=bool(due))
    state = replace(state, next_run_at_ms=following, last_slot_ms=last_slot, claim_error=None)
    return _Claimed(state, list(due), reason, cause)


def _without_repeats(tx: Tx, job: Job, claimed: _Claimed, now: int) -> _Claimed:
    """Drop slots that have run. A new schedule can lead back to one, if the clock has gone back since."""
    repeated = [slot for slot in claimed.slots if tasks.has_slot(tx, job.id, slot)]
    if not repeated:
        return claimed
    skips.record(tx, job, "already-ran", stretch_of(repeated), now)
    return claimed._replace(slots=[slot for slot in claimed.slots if slot not in repeated], reason="already-ran")


def _within_room(tx: Tx, job: Job, claimed: _Claimed, now: int) -> _Claimed:
    state, room, reason = _room(tx, job, claimed.state, now)
    if surplus := claimed.slots[room:]:
        skips.record(tx, job, reason, stretch_of(surplus), now)
    return _Claimed(state, claimed.slots[:room], reason, claimed.cause)


def _end_unrun(tx: Tx, job: Job, claimed: _Claimed, now: int, *, as_asked: bool) -> None:
    """End a job whose last slot was skipped, and tell its owner unless they asked for just that."""
    jobs.disable(tx, job, replace(claimed.state, ended=str(say("its last slot was skipped"))), now)
    if not as_asked:
        why = skips.explain(claimed.reason, claimed.cause)
        notices.tell(tx, wording.last_slot_skipped(Subject(job.id, job.name), why), now)


def _replace_earlier_slots(tx: Tx, settings: Settings, job: Job, slots: list[int], now: int) -> None:
    """Cancel the runs of other slots. A run that was asked for stays, since it was promised to whoever asked."""
    for task in tasks.active_of_job(tx, job.id):
        if task.slot is not None and task.slot not in slots and not task.cancel_reason:
            _replace(tx, settings, task, now)


def _replace(tx: Tx, settings: Settings, task: Task, now: int) -> None:
    control.cancel(tx, settings, task.id, "A newer run replaced it.", now, replaced=True)


def _room(tx: Tx, job: Job, state: JobState, now: int) -> tuple[JobState, int, SkipReason]:
    """How many slots the job can take now, and why it can take no more."""
    if state.backlogged:
        if is_backlogged(tx, job):
            return state, 0, "backlog"
        state = replace(state, backlogged=False)
    if budgets.exhausted(tx, job, now):
        return alerts.over_budget(state, now), 0, "budget"
    if job.is_one_shot or job.overlap == "replace":
        return state, MOST_CATCH_UP, "overlap"
    under_way = len({task.root for task in tasks.active_of_job(tx, job.id)})
    return state, 0 if under_way and job.overlap == "skip" else max(MOST_CATCH_UP - under_way, 0), "overlap"


def is_backlogged(tx: Tx, job: Job) -> bool:
    return deliveries.backlog(tx, job.id) >= TASKS_PER_JOB


def queue_run(
    tx: Tx, settings: Settings, job: Job, state: JobState, slot: int | None, request: str | None, data: str | None,
    now: int, *, events: int = 0, flaw: str | None = None, chosen_slot: int | None = None,
) -> JobState:  # fmt: skip
    """Queue a task for each project. The run is for a slot, for a `request`, or else for `events`."""
    mark = f"{now}:{request}" if request else f"{now}:event:{state.tasks_made + 1}" if events else slot
    run_id = f"cron:{job.id}:{mark}"
    origin = JobRun("manual" if request else "event" if events else "slot", job.id, run_id, request or run_id, slot)
    hook_chain = tx.hook_chain if request or (events and tx.hook_chain) else state.hook_chain
    due = next(each for each in (chosen_slot, slot, now) if each is not None)
    scheduled_at = to_local(due, settings.zone_for(job.tz)).isoformat(timespec="seconds")
    for project in job.projects or (None,):
        spec = _spec(settings, job, state, project, Input(data, events, flaw), hook_chain)
        spec = replace(spec, scheduled_at=scheduled_at, slot_was_chosen=chosen_slot is not None)
        enqueue(tx, settings, spec, origin, now)
        state = replace(state, tasks_made=state.tasks_made + 1)
        if state.tasks_made % _TRIM_EVERY == 0:
            state = _trim(tx, job, state, now)
    return state


def _trim(tx: Tx, job: Job, state: JobState, now: int) -> JobState:
    """Cut a job's records back to the ceiling. Undelivered messages stay, and pause the job if they reach it."""
    if state.tasks_made * (len(job.deliver_to) + 3) < TASKS_PER_JOB:
        return state
    if not isinstance(job.payload, Command | Reminder | Relay):
        tasks.trim_offspring(tx, job.id, TASKS_PER_JOB - _TRIM_EVERY)
    for records in (tasks, inbox, deliveries):
        records.trim_job(tx, job.id, TASKS_PER_JOB - _TRIM_EVERY)
    state = _drop_unread(tx, job, state, now)
    return replace(state, backlogged=state.backlogged or is_backlogged(tx, job))


def _drop_unread(tx: Tx, job: Job, state: JobState, now: int) -> JobState:
    """Drop a job's unread items beyond the ceiling, with one alert for as long as its inbox stays full."""
    unread = inbox.backlog(tx, job.id)
    if unread <= TASKS_PER_JOB:
        return replace(state, drops_unread=state.drops_unread and unread >= TASKS_PER_JOB - _TRIM_EVERY)
    inbox.drop_unread(tx, job.id, TASKS_PER_JOB)
    if not state.drops_unread:
        notices.tell(tx, wording.inbox_full(Subject(job.id, job.name), TASKS_PER_JOB), now)
    return replace(state, drops_unread=True)


def _spec(settings: Settings, job: Job, state: JobState, project: str | None, given: Input, hook_chain: str) -> RunSpec:
    task_id, agent_id = new_id(), job.agent_id or settings.default_agent_id
    spec = RunSpec(
        id=task_id,
        label=mask(job.name),
        trigger="cron",
        agent_id=agent_id,
        payload=job.payload,
        job_id=job.id,
        grants=grants_in(job),
        place=_place(job, state, project, task_id),
        input=given,
        stages=Stages(
            job.until,
            job.when,
            job.verify,
            job.verify_attempts,
            job.branch,
            bool(job.pull_request),
            _reading(job, given),
            push=bool(job.push),
            forge=job.forge,
        ),
        tz=job.tz,
        hook_chain=hook_chain,
        followed=state.followed,
        locks=job.locks,
    )
    if isinstance(job.payload, AgentTurn) and _keeps_session(job):
        return replace(spec, session_key=session_keys.full_key(agent_id, job.session_target))
    if isinstance(job.payload, AgentTurn):
        return spec.in_own_session(f"cron:{job.id}")
    if isinstance(job.payload, SystemEvent) and job.wake_mode == "now":
        return replace(spec, session_key=session_keys.full_key(agent_id, job.session_key or "main"))
    return spec


def _reading(job: Job, given: Input) -> Reading | None:
    if not job.sources:
        return None
    from openclaw_cli.features.sources.options import is_news, job_reading

    return replace(job_reading(job), input_is_news=is_news(job, given))


def _keeps_session(job: Job) -> bool:
    return job.session_target.startswith("session:")


def _place(job: Job, state: JobState, project: str | None, task_id: str) -> Place:
    """Where one run works. A job that keeps its session keeps one worktree too."""
    place = Place(project, base=job.base, setup=job.setup, queue=job.queue)
    if not (project and job.wants_worktree) or project in state.in_place:
        return place
    if _keeps_session(job):
        from hashlib import sha256  # 2 MB, which an idle gateway does without

        return replace(place, worktree=worktree_name(project, sha256(f"{job.id} {project}".encode()).hexdigest()))
    return replace(place, worktree=worktree_name(project, task_id), worktree_owner=task_id)


def request_id(stored: Stored, now: int) -> str:
    return f"manual:{stored.job.id}:{now}:{stored.state.tasks_made + 1}"


def request_run(tx: Tx, settings: Settings, stored: Stored, now: int, *, due_only: bool = False) -> Requested:
    """Run a job now, leaving its schedule alone. A request that brings input is an event: see `events.py`."""
    job, state = stored.job, stored.state
    run_id = request_id(stored, now)
    active = [task for task in tasks.active_of_job(tx, job.id) if not is_held(state, task, now)]
    # A slot may wait hours for a model. A person who knows that it is back need not sit that out.
    waiting = [task for task in active if not due_only and _awaits_a_model(job, task, now)]
    if len(active) > len(waiting):
        return Requested(run_id, "already-running")
    if not due_only:
        jobs.save_state(tx, job, queue_run(tx, settings, job, state, None, run_id, None, now))
        for task in waiting:
            _replace(tx, settings, task, now)
    elif state.next_run_at_ms is not None and state.next_run_at_ms <= now:
        _claim(tx, settings, job, state, now, now, run_id)
    return Requested(run_id, None if tasks.active_of_root(tx, run_id) else "not-due")


def is_held(state: JobState, task: Task, now: int) -> bool:
    """Whether the task waits for its job's pause to end."""
    return task.status == "queued" and state.is_paused(now) and state.holds(task.not_before)


def _awaits_a_model(job: Job, task: Task, now: int) -> bool:
    return task.status == "queued" and task.not_before > now and task.attempt > job.retries + 1


def find_to_run(tx: Tx, settings: Settings, reference: str, now: int) -> Stored:
    job_id = jobs.find_id(tx, reference)
    if tasks.active_of_job(tx, job_id):
        recover(tx, settings, now)  # a run whose process has died must not block this one
    return jobs.find(tx, job_id)


def run_now(tx: Tx, settings: Settings, reference: str, now: int, *, due_only: bool) -> tuple[Stored, Requested]:
    stored = find_to_run(tx, settings, reference, now)
    return stored, request_run(tx, settings, stored, now, due_only=due_only)
