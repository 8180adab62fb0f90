"""`cron test`: a job's run on a copy of the store, where nothing sends its messages or asks for its approvals.

It is the run that the gateway would make, with its steps, subagents and workers. What it leaves goes with the copy.
"""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import astuple, replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.exact_text import from_text
from openclaw_cli.core.jobs import AgentTurn, Job
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.times import local_day
from openclaw_cli.core.transcript import ToolCall
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.events import check_takes_input
from openclaw_cli.features.cron.job_rules import check_payload
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.features.trials.tables import copy
from openclaw_cli.ledger import budgets
from openclaw_cli.ledger.tables import sessions, tasks, usage
from openclaw_cli.store.database import Tx

_PAYER = "cron test"


class Trial(NamedTuple):
    """What to try."""

    job_id: str
    message: str | None = None
    model: str | None = None
    data: str | None = None
    from_scratch: bool = False  # its sources are given as at a first run


class Spent(NamedTuple):
    used: Usage
    cost_usd: float


class Begun(NamedTuple):
    """A trial's request, and how the copy stood before it."""

    job: Job
    root: str
    day: str
    last_task: int
    spent: Spent
    calls: dict[str, Counter[ToolCall]]  # those of each session that the trial goes on with


def check(job: Job, trial: Trial) -> None:
    """Refuse a trial whose options do not go with the job."""
    for flag, value in (("--message", trial.message), ("--model", trial.model)):
        if value is not None and not isinstance(job.payload, AgentTurn):
            raise UserError(f"{flag} is for a message job, and {job.name} is not one.", "Leave it out.")
        if value is not None and not value.strip():
            raise UserError(f"{flag} is empty.", "Give it a value, or leave it out.")
    if trial.data is not None:
        check_takes_input(job)
    check_payload(_as_tried(job, trial).payload)


def left_out(job: Job) -> list[str]:
    """Say which parts of the job a trial does not run."""
    said = []
    if job.when:
        said.append("--when was not run, since a gate may report a change only once. Give its output with --input.")
    if job.until:
        said.append("--until was not run.")
    if job.branch:
        said.append(f"Nothing was committed to {job.branch}.")
    return said


def _as_tried(job: Job, trial: Trial) -> Job:
    payload = job.payload
    if isinstance(payload, AgentTurn) and trial.message:
        payload = replace(payload, message=trial.message)
    if isinstance(payload, AgentTurn) and trial.model:  # a fallback's answer must not pass for this model's
        payload = replace(payload, model=trial.model, fallbacks=())
    return replace(
        job,
        payload=payload,
        wake_mode="now",
        when=None,
        until=None,
        worktree=True if job.branch else job.worktree,
        branch=None,
        pull_request=None,
        push=None,
        retries=0,
        daily_tokens=None,
        daily_cost_usd=None,
    )


def begin(tx: Tx, settings: Settings, trial: Trial, now: int) -> Begun:
    """Queue the trial's run. `tx` is the copy's."""
    copy.clear(tx)
    stored = jobs.find(tx, trial.job_id)
    job, state = _as_tried(stored.job, trial), replace(stored.state, followed=False)
    jobs.save(tx, job, state)
    if trial.from_scratch:
        seen.forget(tx, job.id)
    root, last_task, day = claim.request_id(stored, now), copy.last_task(tx), local_day(now)
    claim.queue_run(tx, settings, job, state, None, root, trial.data and from_text(trial.data), now)
    calls = {}
    for task in tasks.active_of_root(tx, root):
        spec = tasks.spec_of(tx, task.id)
        if spec.place.project and spec.place.worktree and not spec.place.worktree_owner:
            tasks.save_spec(tx, spec.in_own_worktree(spec.place.project))  # the job's lasting one holds real work
        if spec.session_key:
            calls[spec.session_key] = Counter(calls_in(tx, spec.session_key))
    return Begun(job, root, day, last_task, spent_since(tx, day), calls)


def is_over(tx: Tx, root: str, now: int) -> bool:
    """Whether nothing is left to do now. A trial waits neither for an approval nor for a retry."""
    working = (task for task in tasks.active_of_root(tx, root) if task.step_id or not task.flow_id)
    return all(task.status == "queued" and task.attempt > 1 and task.not_before > now for task in working)


def calls_in(tx: Tx, session_key: str) -> list[ToolCall]:
    return [call for message in sessions.transcript(tx, session_key) for call in message.tool_calls]


def spent_since(tx: Tx, day: str) -> Spent:
    rows = usage.since(tx, day)
    used = (
        Usage(each.input_tokens, each.output_tokens, each.cache_read_tokens, each.cache_write_tokens) for each in rows
    )
    return Spent(sum(used, Usage()), sum(each.cost_usd for each in rows))


def spent_by(tx: Tx, begun: Begun) -> Spent:
    total = spent_since(tx, begun.day)
    counts = (after - before for after, before in zip(astuple(total.used), astuple(begun.spent.used), strict=True))
    return Spent(Usage(*counts), round(total.cost_usd - begun.spent.cost_usd, 8))


def charge(tx: Tx, settings: Settings, spent: Spent, now: int) -> None:
    """Count a trial's cost in the real store. It is real money, though it is not the job's."""
    usage.add(tx, local_day(now), _PAYER, _PAYER, spent.used, spent.cost_usd)
    if spent.cost_usd:
        budgets.after_spending(tx, settings, now)
