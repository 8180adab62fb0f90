"""Flows that have been started, and their steps."""

from collections.abc import Iterator
from typing import Literal, TypedDict, TypeVar, Unpack

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import RunSpec, WorktreeResult
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, count, delete_chunk, filters, from_json, scalar, to_json

T = TypeVar("T")

FlowStatus = Literal["queued", "running", "waiting", "blocked", "succeeded", "failed", "cancelled", "lost"]
# `started` covers a step's task while it is queued or running.
# A final step is never `pending`: it is `held` until the ordinary ones stop, and then `due` or `skipped`.
StepStatus = Literal[
    "pending", "waiting", "held", "due", "started", "succeeded", "failed", "timed_out", "cancelled", "lost", "skipped"
]
WENT_WRONG: tuple[StepStatus, ...] = ("failed", "timed_out", "cancelled", "lost")


class FlowPlan(Record, frozen=True):
    """A flow's definition and spec as they were at its start, so that editing the file never changes a running flow."""

    definition: FlowDefinition
    spec: RunSpec  # what the steps inherit: agent, job, rights and input


class Flow(msgspec.Struct, frozen=True):
    id: str
    name: str
    status: FlowStatus
    root: str
    plan: str
    created_at: int
    updated_at: int
    task_id: str | None = None
    cancel_requested_at: int | None = None
    ended_at: int | None = None
    error: str | None = None

    @property
    def can_resume(self) -> bool:
        return self.status in ("blocked", "failed") and not self.cancel_requested_at

    def planned(self) -> FlowPlan:
        return _decode(self.plan, FlowPlan)


def _decode(stored: str | None, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(stored or "", type=shape)
    except msgspec.DecodeError as error:
        raise UserError(
            f"The flow's stored plan cannot be read: {error}.", "End it with: openclaw tasks maintenance --apply"
        ) from None


class FlowStep(msgspec.Struct, frozen=True):
    flow_id: str
    id: str
    status: StepStatus = "pending"
    approved: bool = False
    task_id: str | None = None
    output: str | None = None
    error: str | None = None
    unmet: int = 0  # how many of its needs have yet to succeed or, for a final step, to end
    revision: int = 0
    files: str | None = None  # the attachments of an output that is a model's reply


class FlowChanges(TypedDict, total=False):
    status: FlowStatus
    root: str
    updated_at: int
    task_id: str
    cancel_requested_at: int
    ended_at: int | None
    error: str | None


class StepChanges(TypedDict, total=False):
    status: StepStatus
    approved: bool
    task_id: str | None
    output: str | None
    error: str | None
    unmet: int
    files: str | None


_rows = Rows("flows", Flow)
get, insert = _rows.get, _rows.insert
update = _rows.updater(FlowChanges)
_steps = Rows("flow_steps", FlowStep)


def lay_out(tx: Tx, flow_id: str, plan: FlowPlan) -> None:
    """Store a flow's plan a step at a time, so that a step costs the same in a flow of any size."""
    shared = to_json(plan.spec.with_data(None))
    tx.execute("INSERT INTO flow_specs (flow_id, spec, data) VALUES (?, ?, ?)", (flow_id, shared, plan.spec.input.data))
    awaited = plan.definition.awaited()
    for each in plan.definition.steps:
        _steps.insert(
            tx, FlowStep(flow_id, each.id, "held" if each.is_final else "pending", unmet=len(awaited[each.id]))
        )
        tx.execute(
            "INSERT INTO flow_step_plans (flow_id, id, step) VALUES (?, ?, ?)", (flow_id, each.id, to_json(each))
        )
        for need in awaited[each.id]:
            tx.execute("INSERT INTO flow_needs (flow_id, need, step_id) VALUES (?, ?, ?)", (flow_id, need, each.id))


def shared_spec(tx: Tx, flow_id: str) -> RunSpec:
    """What the steps inherit, without the flow's input."""
    return _decode(scalar(tx, "SELECT spec FROM flow_specs WHERE flow_id = ?", flow_id), RunSpec)


def save_shared_spec(tx: Tx, flow_id: str, spec: RunSpec) -> None:
    tx.execute("UPDATE flow_specs SET spec = ? WHERE flow_id = ?", (to_json(spec), flow_id))


def input_of(tx: Tx, flow_id: str) -> str | None:
    data: str | None = scalar(tx, "SELECT data FROM flow_specs WHERE flow_id = ?", flow_id)
    return data


def planned_step(tx: Tx, flow_id: str, step_id: str) -> Step:
    return _decode(scalar(tx, "SELECT step FROM flow_step_plans WHERE flow_id = ? AND id = ?", flow_id, step_id), Step)


def last_worktree(tx: Tx, flow_id: str) -> WorktreeResult | None:
    stored = scalar(tx, "SELECT worktree FROM flow_specs WHERE flow_id = ?", flow_id)
    return from_json(stored, WorktreeResult, WorktreeResult("")) if stored else None


def save_worktree(tx: Tx, flow_id: str, worktree: WorktreeResult) -> None:
    tx.execute("UPDATE flow_specs SET worktree = ? WHERE flow_id = ?", (to_json(worktree), flow_id))


def note_lack(tx: Tx, flow_id: str, step_id: str, lack: Lack) -> None:
    """Keep what a step failed for want of until its flow stops, which other steps may put off."""
    switches.put(tx, f"lacks:{flow_id}", to_json(take_lacks(tx, flow_id) | {step_id: lack}))


def take_lacks(tx: Tx, flow_id: str) -> dict[str, Lack]:
    """Return what has been noted, by step, and forget it."""
    stored = switches.get(tx, f"lacks:{flow_id}")
    switches.put(tx, f"lacks:{flow_id}", None)
    return from_json(stored, dict[str, Lack], {})


def status_of(tx: Tx, flow_id: str) -> FlowStatus | None:
    status: FlowStatus | None = scalar(tx, "SELECT status FROM flows WHERE id = ?", flow_id)
    return status


def output_of(tx: Tx, flow_id: str, step_id: str) -> str | None:
    """A step's output, or None unless the step has succeeded."""
    query = "SELECT output FROM flow_steps WHERE flow_id = ? AND id = ? AND +status = 'succeeded'"
    output: str | None = scalar(tx, query, flow_id, step_id)
    return output


def ready(tx: Tx, flow_id: str, status: Literal["pending", "due"]) -> list[FlowStep]:
    unblocked = "INDEXED BY flow_steps_by_status WHERE flow_id = ? AND status = ? AND unmet = 0"
    return _steps.all(tx, f"{unblocked} ORDER BY rowid", flow_id, status)


def steps_in(tx: Tx, flow_id: str, *statuses: StepStatus, limit: int = -1) -> list[FlowStep]:
    among = f"flow_id = ? AND status IN (?{', ?' * (len(statuses) - 1)})"
    return _steps.all(
        tx, f"INDEXED BY flow_steps_by_status WHERE {among} ORDER BY rowid LIMIT ?", flow_id, *statuses, limit
    )


def changed_since(tx: Tx, flow_id: str, revision: int) -> list[FlowStep]:
    return _steps.all(tx, "WHERE flow_id = ? AND revision > ? ORDER BY revision", flow_id, revision)


def has_step(tx: Tx, flow_id: str, *statuses: StepStatus) -> bool:
    among = f"flow_id = ? AND status IN (?{', ?' * (len(statuses) - 1)})"
    query = f"SELECT 1 FROM flow_steps INDEXED BY flow_steps_by_status WHERE {among} LIMIT 1"
    return bool(scalar(tx, query, flow_id, *statuses))


def is_needed(tx: Tx, flow_id: str, step_id: str) -> bool:
    return bool(scalar(tx, "SELECT 1 FROM flow_needs WHERE flow_id = ? AND need = ? LIMIT 1", flow_id, step_id))


def steps_that_need(tx: Tx, flow_id: str, step_id: str) -> Iterator[Step]:
    """The steps that wait for this one by name, which leaves out final steps if it is an ordinary one."""
    needing = tx.execute("SELECT step_id FROM flow_needs WHERE flow_id = ? AND need = ?", (flow_id, step_id)).fetchall()
    return (planned_step(tx, flow_id, each) for (each,) in needing)


def meet_need(tx: Tx, flow_id: str, need: str) -> None:
    """Count one need as met for every step that waits for `need`.

    Call it once for each ordinary step that succeeds, and each final step that ends.
    """
    tx.execute(
        "UPDATE flow_steps SET unmet = unmet - 1 WHERE flow_id = ?1 AND id IN "
        "(SELECT step_id FROM flow_needs WHERE flow_id = ?1 AND need = ?2)",
        (flow_id, need),
    )


def worktree_of(tx: Tx, flow_id: str) -> str | None:
    query = "SELECT json_extract(spec, '$.place.worktree') FROM flow_specs WHERE flow_id = ? AND json_valid(spec)"
    name: str | None = scalar(tx, query, flow_id)
    return name


def worktrees_in_use(tx: Tx) -> set[str]:
    """The names of the worktrees of flows that are under way.

    A flow holds its worktree between steps too, as while it waits for approval.
    """
    under_way = tx.execute("SELECT id FROM flows WHERE ended_at IS NULL AND status <> 'blocked'").fetchall()
    names = (worktree_of(tx, flow_id) for (flow_id,) in under_way)
    return {name for name in names if name}


def by_prefix(tx: Tx, reference: str) -> Flow | None:
    return _rows.by_prefix(tx, reference, "flow")


def lookup(tx: Tx, reference: str) -> Flow | None:
    """Find the newest flow of that name, or else a flow by id or id prefix."""
    return _rows.first(tx, "WHERE name = ? ORDER BY seq DESC", reference) or by_prefix(tx, reference)


def find(tx: Tx, reference: str) -> Flow:
    return lookup(tx, reference) or _rows.find(tx, reference, "flow", "tasks flow list")


def each(tx: Tx, status: str | None) -> Iterator[Flow]:
    """Newest first, one at a time."""
    where, values = filters(status=status)
    return _rows.each(tx, f"{where} ORDER BY seq DESC", *values)


def total(tx: Tx, status: str | None) -> int:
    where, values = filters(status=status)
    return count(tx, f"flows {where}", *values)


def unfinished(tx: Tx) -> list[Flow]:
    return _rows.all(tx, "WHERE ended_at IS NULL")


def steps(tx: Tx, flow_id: str) -> dict[str, FlowStep]:
    return {step.id: step for step in _steps.each(tx, "WHERE flow_id = ? ORDER BY rowid", flow_id)}


def update_step(tx: Tx, flow_id: str, step_id: str, **changes: Unpack[StepChanges]) -> None:
    """Change a step and give it the flow's next revision, so that whoever waits sees it even with no changes."""
    latest = scalar(tx, "SELECT max(revision) FROM flow_steps WHERE flow_id = ?", flow_id) or 0
    columns = " = ?, ".join((*changes, "revision"))
    values = (*changes.values(), latest + 1, flow_id, step_id)
    tx.execute(f"UPDATE flow_steps SET {columns} = ? WHERE flow_id = ? AND id = ?", values)


def expired(tx: Tx, before: int) -> int:
    return count(tx, "flows WHERE ended_at < ?", before)


def prune(tx: Tx, before: int) -> int:
    return delete_chunk(tx, "flows", "ended_at < ?", before)
