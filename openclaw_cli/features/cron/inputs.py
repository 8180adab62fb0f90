"""What started a run stays with it until a run succeeds with it, or a person is told that none did.

A gate's output and an event's text are in the task's stored spec, which every retry copies.
"""

from msgspec.structs import replace

from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.jobs import OUTPUT_MAX_BYTES, Job, JobState
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.tasks import QUIET_SKIPS, Task
from openclaw_cli.core.text import joined, sanitize
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import incidents, notices, wording
from openclaw_cli.outbox.tables.incidents import memberships
from openclaw_cli.store.database import Tx


def stopped_at_gate(tx: Tx, task: Task) -> bool:
    """Whether --when let none of this run's failed attempts through, in any of its projects."""
    failed = (each for each in tasks.of_request(tx, task) if each.status != "succeeded")
    specs = (tasks.readable_spec(tx, each.id) for each in failed)
    return all(spec and spec.stages.when and not spec.input.gate for spec in specs)


def hand_over(tx: Tx, job: Job, task: Task, replacement: Task, now: int) -> None:
    """Give what the gate told a replaced run to the queued run that takes its place."""
    old, new = tasks.readable_spec(tx, task.id), tasks.readable_spec(tx, replacement.id)
    if not (old and old.input.gate):
        return
    data = joined(old.input.data, new.input.data if new else None)
    # The limit is for a job whose every run is replaced, where the input would grow for ever.
    if new and len(data) <= OUTPUT_MAX_BYTES:
        passed_on = replace(new.input, gate=new.input.gate or "inherited", data=data or None)
        tasks.save_spec(tx, replace(new, input=passed_on))
    else:
        _report(tx, job, task, old.input.data, "A newer run replaced it, and its input is too long to pass on.", now)


def report_unhandled(tx: Tx, job: Job, state: JobState, task: Task, outcome: Outcome, now: int) -> JobState:
    """After a run's last attempt, tell the owner of any input that it failed to handle.

    Each input gets an inbox item. If the job has an incident, that counts them. If not, each is sent too.
    """
    went_wrong = outcome.is_failure or (outcome.status == "skipped" and outcome.reason not in QUIET_SKIPS)
    spec = tasks.readable_spec(tx, task.id) if went_wrong and job.failure_alert is not False else None
    if not spec:
        return replace(state, unhandled_gate=None) if state.unhandled_gate else state
    data = sanitize(spec.input.data or "")
    alerted = bool(memberships(tx, job.id))
    if spec.input.gate and task.slot is not None:
        # A gate that reports a state, and not a change, says the same at every slot.
        from hashlib import sha256

        digest = sha256(data.encode()).hexdigest()[:16]
        owed = digest != state.unhandled_gate and (bool(data) or not alerted)
        state = replace(state, unhandled_gate=digest)
    else:
        gave_up = outcome.reached_no_model and task.attempt > job.retries + 1
        owed = bool(data) or (gave_up and not alerted)
    if owed:
        _report(tx, job, task, data, outcome.error or "", now, quietly=incidents.count_lost_inputs(tx, job.id, 1))
    return state


def _report(tx: Tx, job: Job, task: Task, data: str | None, why: str, now: int, *, quietly: bool = False) -> None:
    run = Subject(job.id, job.name, task.id, task.agent_id)
    notices.tell(tx, wording.input_not_handled(run, why, data, failure_was_told=quietly), now)
