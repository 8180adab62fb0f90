"""A flow and its steps, as a tree and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import Styled, Text
from openclaw_cli.cli.support.tables import Column, status_cell, table
from openclaw_cli.cli.support.words import cause_first
from openclaw_cli.cli.tasks.words import state, took
from openclaw_cli.core.exact_text import readable
from openclaw_cli.core.record import present
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.flows.conditions import unreadable
from openclaw_cli.features.flows.definition import Step, When
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import Flow, FlowStep
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Tx

_STEP_COLUMNS = (
    Column("Step"),
    Column("Status"),
    Column("Took", right=True),
    Column("Task"),
    Column("Note", flexible=True),
)
# Deeper steps are drawn at this depth, so that a long chain still fits the screen.
_DEEPEST = 6
UNDER_WAY = ("queued", "running", "waiting")
_NOT_RUN = ("pending", "skipped")


class StepView(NamedTuple):
    stored: FlowStep
    needs: tuple[str, ...]
    status: str
    task: Task | None
    approval_id: str | None
    when: When = "success"


def _whole_output(task_id: str | None, output: str | None) -> str | None:
    whole = context.read(outputs.whole, task_id, output) if output and outputs.has_marker(output) else output
    return whole and readable(whole).rstrip("\n")


def is_under_way(flow: Flow) -> bool:
    return flow.status in UNDER_WAY


def step_views(tx: Tx, flow: Flow) -> list[StepView]:
    """The flow's steps, each after the steps that it needs."""
    planned: Sequence[Step] = () if unreadable(flow) else flow.planned().definition.steps
    by_id = {step.id: step for step in planned}
    approvals = _approvals(tx, flow.id)
    views = []
    for stored in flows.steps(tx, flow.id).values():
        view = _view(tx, stored, approvals, is_under_way(flow))
        step = by_id.get(stored.id)
        views.append(view._replace(needs=step.needs, when=step.when) if step else view)
    return views


def changed_views(tx: Tx, flow_id: str, revision: int) -> list[StepView]:
    """The steps that have changed since that revision, without what only the plan knows."""
    steps = flows.changed_since(tx, flow_id, revision)
    approvals = _approvals(tx, flow_id) if any(step.status == "waiting" for step in steps) else {}
    return [_view(tx, step, approvals, step.id in approvals) for step in steps]


def _approvals(tx: Tx, flow_id: str) -> dict[str | None, str]:
    return {item.step_id: item.id for item in inbox.approvals_of(tx, flow_id)}


def _view(tx: Tx, step: FlowStep, approvals: dict[str | None, str], may_wait: bool) -> StepView:
    status: str = step.status
    if status in ("held", "due") or (status == "waiting" and not may_wait):
        status = "pending"
    task = tasks.get(tx, step.task_id) if step.task_id and status not in ("pending", "waiting", "skipped") else None
    if status == "started":
        status = task.status if task else "lost"
    return StepView(step, (), status, task, approvals.get(step.id))


def place_of(flow: Flow) -> tuple[str | None, str | None]:
    """The flow's project, and the name of its worktree."""
    if unreadable(flow):
        return None, None
    place = flow.planned().spec.place
    return place.project, place.worktree


def flow_json(flow: Flow, views: list[StepView] | None = None) -> dict[str, Any]:
    project, worktree = place_of(flow) if views else (None, None)
    return present(
        flowId=flow.id,
        name=flow.name,
        status=flow.status,
        taskId=flow.task_id,
        project=project,
        worktree=worktree,
        createdAt=flow.created_at,
        updatedAt=flow.updated_at,
        cancelRequestedAt=flow.cancel_requested_at,
        endedAt=flow.ended_at,
        error=flow.error,
        steps=views and list(map(_step_json, views)),
    )


def _step_json(view: StepView) -> dict[str, Any]:
    return present(
        id=view.stored.id,
        status=view.status,
        needs=view.needs,
        when=None if view.when == "success" else view.when,
        taskId=view.task and view.task.id,
        attempt=view.task and view.task.attempt,
        approvalId=view.approval_id,
        output=_whole_output(view.stored.task_id, view.stored.output),
        error=None if view.status in _NOT_RUN else view.stored.error,
    )


def draw_tree(views: list[StepView], now: int) -> None:
    table(_STEP_COLUMNS, (_row(branch, view, now) for branch, view in _branches(views)))


def _branches(views: list[StepView]) -> Iterator[tuple[str, StepView]]:
    """Each step with the branch that is drawn before it. A step hangs from the last of its needs."""
    position = {view.stored.id: index for index, view in enumerate(views)}
    children: dict[str | None, list[StepView]] = defaultdict(list)
    for view in views:
        children[max(view.needs, key=position.__getitem__, default=None)].append(view)
    stack = [("", "", view) for view in reversed(children[None])]
    while stack:
        branch, below, view = stack.pop()
        yield branch, view
        below = below[: 3 * (_DEEPEST - 1)]
        for index, child in enumerate(reversed(children[view.stored.id])):
            stack.append((f"{below}├─ ", f"{below}│  ", child) if index else (f"{below}└─ ", f"{below}   ", child))


def _row(branch: str, view: StepView, now: int) -> tuple[Text, ...]:
    step, task = view.stored, view.task
    notes = (
        {"failure": "on failure", "always": "always"}.get(view.when),
        f"needs {', '.join(view.needs)}" if len(view.needs) > 1 else None,
        f"attempt {task.attempt}" if task and task.attempt > 1 else None,
        "for approval" if view.approval_id else None,
        None if view.status in _NOT_RUN else cause_first(step.error or "") or one_line(step.output or "", 120),
    )
    return (
        [Styled(branch, "dim"), Styled(step.id)],
        state(task) if task and task.is_active else status_cell(view.status),
        took(task, now) if task else "",
        short_id(task.id) if task else "",
        "; ".join(filter(None, notes)),
    )
