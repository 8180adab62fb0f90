"""What a trial did, read from its copy of the store."""

from collections import Counter
from typing import Literal

from openclaw_cli.core.chores import Check
from openclaw_cli.core.jobs import RunStatus, SystemEvent
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Reason, SkipReason, Usage
from openclaw_cli.core.tasks import Task, ending_words
from openclaw_cli.core.transcript import ToolCall
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.cron.tables import history, notes
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.features.trials.tables import copy
from openclaw_cli.features.trials.trial import Begun, Trial, calls_in, spent_by
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.store.database import Tx


class Ran(Record, frozen=True):
    """The job's run in one project, or its only run."""

    status: RunStatus
    summary: str = ""
    error: str | None = None
    reason: Literal[Reason, SkipReason] | None = None
    warnings: tuple[RunWarning, ...] = ()
    project: str | None = None
    changes: str | None = None
    check: Check | None = None
    worker: str | None = None


class Helper(Record, frozen=True):
    """A flow's step, a subagent, or the turn that read a subagent's result."""

    label: str
    status: str
    summary: str


class Withheld(Record, frozen=True):
    """A message that a real run would have sent, or an approval that it would have asked for."""

    kind: Literal["result", "message", "approval"]
    to: str  # of an approval, its title
    text: str


class Findings(Record, frozen=True):
    model: str | None
    runs: tuple[Ran, ...]
    helpers: tuple[Helper, ...]
    tools: tuple[ToolCall, ...] | None  # None if they are not known: an outside agent's, or a quiet patrol's
    usage: Usage
    cost_usd: float
    duration_ms: int
    withheld: tuple[Withheld, ...]
    notes: str | None  # those that a real run would have saved

    @property
    def worst(self) -> Ran:
        return min(self.runs, key=lambda each: ("error", "skipped", "ok").index(each.status))


def read(tx: Tx, trial: Trial, begun: Begun, began_at: int, now: int) -> Findings:
    entries = list({each.project: each for each in history.of_root(tx, begun.job.id, begun.root)}.values())
    made = [task for each in copy.tasks_after(tx, begun.last_task, begun.root) if (task := tasks.get(tx, each))]
    spent = spent_by(tx, begun)
    calls = _new_calls(tx, begun, made)
    is_outside = any(each.provider == "acp" for each in entries)
    is_quiet_patrol = isinstance(begun.job.payload, SystemEvent) and not calls
    answered = (f"{each.provider}/{each.model}" for each in entries if each.model)
    left = notes.get(tx, begun.job.id, "")
    return Findings(
        model=trial.model or next(answered, None),
        runs=_runs(tx, entries, made),
        helpers=tuple(_helper(task) for task in made if task.origin != "manual" and not task.is_active),
        tools=None if is_outside or is_quiet_patrol else calls,
        usage=spent.used,
        cost_usd=spent.cost_usd,
        duration_ms=now - began_at,
        withheld=_withheld(tx),
        notes=(left.content or "") if (left.updated_at or 0) >= began_at else None,
    )


def _runs(tx: Tx, entries: list[Entry], made: list[Task]) -> tuple[Ran, ...]:
    unfinished = (task for task in made if task.is_active and task.origin == "manual" and task.attempt == 1)
    return (*(_ran(each, made) for each in entries), *(_halted(tx, task) for task in unfinished))


def _ran(entry: Entry, made: list[Task]) -> Ran:
    # A flow's own error says how to resume it, and this one goes with the copy.
    failed = (task for task in made if task.step_id and task.flow_id == entry.flow_id and task.error)
    step = next(failed, None) if entry.error_reason == "flow" else None
    return Ran(
        entry.status,
        entry.summary or "",
        f"Step {step.step_id} {ending_words(step.status)}: {step.error}" if step else entry.error,
        entry.error_reason or entry.reason,
        entry.warnings,
        entry.project,
        entry.changes,
        entry.check,
        entry.worker,
    )


def _halted(tx: Tx, task: Task) -> Ran:
    """A flow that has not ended."""
    if inbox.approvals_of(tx, task.flow_id or ""):
        error = "The flow ran up to a step that needs approval, and a test asks for none."
        return Ran("skipped", error=error, reason="flow", project=task.project or None)
    return Ran(
        "error", error="A step failed, and a test waits for no retry.", reason="flow", project=task.project or None
    )


def _helper(task: Task) -> Helper:
    return Helper(task.step_id or task.label, task.status, task.error or task.summary or "")


def _new_calls(tx: Tx, begun: Begun, made: list[Task]) -> tuple[ToolCall, ...]:
    found = []
    for key in dict.fromkeys(task.session_key for task in made if task.session_key):
        earlier = Counter(begun.calls.get(key, ()))
        for call in calls_in(tx, key):
            earlier[call] -= 1
            if earlier[call] < 0:
                found.append(call)
    return tuple(found)


def _withheld(tx: Tx) -> tuple[Withheld, ...]:
    found = [
        Withheld(each.kind, str(each.to), deliveries.whole_text(tx, each))
        for each in reversed(deliveries.listed(tx, None, None, None))
        if (each.kind == "result" or each.kind == "message") and not each.approval_id
    ]
    for item in reversed(inbox.listed(tx)):
        if item.kind == "approval":
            found.append(Withheld("approval", item.title, item.text))
        elif item.kind == "result":
            found.append(Withheld("result", "inbox", item.text))
    return tuple(found)
