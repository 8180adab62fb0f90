"""`tasks wait`, `cancel`, `retry` and `notify`."""

import time
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, answer, print_json, progress, say, say_verbatim, warn
from openclaw_cli.cli.support.words import warn_of_run
from openclaw_cli.cli.tasks.waiting import (
    CANCEL_WAIT_MS,
    run_pending,
    wait_for_cancel,
    wait_for_first_tries,
    wait_until,
)
from openclaw_cli.cli.tasks.words import TaskArgument, state, took
from openclaw_cli.core.durations import format_duration, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.tasks import NotifyPolicy, Task
from openclaw_cli.core.text import short_id
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import control, run_ids
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.ledger.views import task_json, task_name
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.store.commit import commit

app = make_app("Act on a task.")

_DELIVERY_WAIT_SECONDS = 60


def _has_ended(task: Task, timeout_ms: int | None, *, run_here: bool) -> bool:
    with progress(f"Waiting for {task_name(task)}"):
        return wait_until(lambda tx: not tasks.find(tx, task.id).is_active, task.root, timeout_ms, run_here=run_here)


@app.command(epilog=example("openclaw tasks wait 3f2a9c1e --timeout 10m"))
def wait(
    reference: TaskArgument,
    timeout: Annotated[str | None, typer.Option(metavar="DUR", help="Give up after this long.")] = None,
    json: JsonFlag = False,
) -> None:
    """Wait for a task to end, and exit 0 only if it succeeded.

    With no gateway, a queued task is run here.
    """
    _wait(context.read(run_ids.task, reference), None if timeout is None else parse_duration(timeout), json)


def _wait(task: Task, timeout_ms: int | None, json: bool) -> None:
    in_time = _has_ended(task, timeout_ms, run_here=True)
    task = context.read(tasks.find, task.id)
    if not in_time and task.is_active:
        raise UserError(
            f"Task {task_name(task)} is still {task.status} after {format_duration(timeout_ms or 0)}.",
            f"Wait on with: openclaw tasks wait {short_id(task.id)}",
        )
    if json:
        print_json(task_json(task))
    else:
        if task.summary:
            say_verbatim(task.summary)
        warn_of_run(task.warnings)
        after = f" after {took(task, now_ms())}" if task.started_at else ""
        warn([state(task), Styled(after + (f": {task.error}" if task.error else ""))])
    if task.status != "succeeded":
        raise typer.Exit(1)


def cancel_and_wait(reference: str, reason: str) -> Task:
    """Ask a task to end, and return it as it is after a short wait."""
    task = commit(context.store(), control.cancel_task, context.settings(), reference, now_ms(), reason)
    # Only a gateway passes a cancel on to a worker, unless this process does.
    if task.flow_id and not task.step_id:
        wait_for_cancel(lambda tx: not tasks.find(tx, task.id).is_active, task.root)
    else:
        _has_ended(task, CANCEL_WAIT_MS, run_here=task.lane == "remote")
    run_pending()
    return context.read(tasks.find, task.id)


@app.command(epilog=example("openclaw tasks cancel 3f2a9c1e"))
def cancel(reference: TaskArgument, json: JsonFlag = False) -> None:
    """End a queued or running task, with its processes and its subagents."""
    task = cancel_and_wait(reference, control.BY_USER)
    if json:
        print_json(task_json(task))
    elif task.status == "cancelled":
        say(f"Cancelled task {task_name(task)}.")
    if task.is_active:
        warn(f"Task {task_name(task)} has been told to stop, but is still {task.status}. The request is stored.")
        warn(f"Wait for it with: openclaw tasks wait {short_id(task.id)}")
    elif task.status != "cancelled":
        warn(f"Task {task_name(task)} ended as {task.status} before the cancel reached it.")
        raise typer.Exit(1)


@app.command(epilog=example("openclaw tasks retry 3f2a9c1e --wait"))
def retry(
    reference: TaskArgument,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the result. With no gateway, run it here.")] = False,
    run_again: Annotated[
        bool, typer.Option("--run-again", help="Repeat the work, even if only its delivery failed.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Queue a finished task's work again, as a new task.

    If it succeeded and its result did not arrive, only the result is sent again.
    """
    task = context.read(run_ids.task, reference)
    if control.owes_result(task) and not run_again:
        _send_again(task, wait, json)
        return
    task = commit(context.store(), control.retry, task, now_ms())
    if wait:
        _wait(task, None, json)
        return
    answer(
        json, task_json(task), f"Queued task {task_name(task)}. For its result: openclaw tasks wait {short_id(task.id)}"
    )
    context.warn_if_no_gateway("the task waits in the queue")


def _send_again(task: Task, wait: bool, json: bool) -> None:
    commit(context.store(), control.send_again, context.settings(), task, now_ms())
    run_pending()
    if wait:
        wait_for_first_tries(lambda tx: deliveries.of_task(tx, task.id), time.monotonic() + _DELIVERY_WAIT_SECONDS)
    task = context.read(tasks.find, task.id)
    has_failed = task.delivery not in ("delivered", "pending")
    what = "did not arrive" if has_failed else "is being sent again" if task.delivery == "pending" else "has arrived"
    answer(json, task_json(task), f"The result of task {task_name(task)} {what}. The work was not repeated.")
    if has_failed or (wait and task.delivery == "pending"):
        warn("See why with: openclaw deliveries list")
        raise typer.Exit(1)


@app.command(epilog=example("openclaw tasks notify 3f2a9c1e done_only"))
def notify(
    reference: TaskArgument,
    policy: Annotated[NotifyPolicy, typer.Argument(metavar="POLICY", help="done_only, state_changes or silent.")],
    json: JsonFlag = False,
) -> None:
    """Be told when a task ends, when it starts too, or not at all."""
    task = commit(context.store(), control.set_notify, reference, policy)
    answer(json, task_json(task), f"The notify policy of task {task_name(task)} is {policy}.")
    if not task.is_active and policy != "silent":
        warn(f"It has already ended as {task.status}, so only a retry would be reported.")
