"""How the tasks commands name a task and its state."""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.tables import Styled, status_cell
from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.tasks import QUIET_SKIPS, Task
from openclaw_cli.host.process.locks import owner_is_alive

TaskArgument = Annotated[
    str, typer.Argument(metavar="TASK", help="An id or the start of one, a run id or a session key.")
]


def is_zombie(task: Task) -> bool:
    return task.status == "running" and bool(task.owner) and not owner_is_alive(context.paths(), task.owner or "")


def state(task: Task) -> Styled:
    """A task's status for a table. It tells apart runs that the JSON, with OpenClaw's statuses, calls succeeded."""
    if task.status == "succeeded" and task.reason in QUIET_SKIPS:
        return status_cell("skipped")
    if task.status == "succeeded" and task.warnings:
        return status_cell("warning")
    return Styled("zombie", "red") if is_zombie(task) else status_cell(task.status)


def took(task: Task, now: int) -> str:
    return "" if task.started_at is None else rough_duration(max((task.ended_at or now) - task.started_at, 0))
