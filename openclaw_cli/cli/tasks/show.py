"""`tasks show` and `tasks logs`."""

import sys
import time
from collections.abc import Iterator
from json import dumps
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, fields, print_json, say, say_verbatim, warn, write
from openclaw_cli.cli.support.words import moment
from openclaw_cli.cli.tasks.words import TaskArgument, is_zombie, state, took
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import one_line, printable, short_id
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.ledger import run_ids
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.ledger.views import task_json, task_name
from openclaw_cli.outbox.tables import deliveries

app = make_app("One task.")

_POLL_SECONDS = 0.1

_Lines = Iterator[tuple[str, object]]


@app.command(epilog=example("openclaw tasks show 3f2a9c1e"))
def show(reference: TaskArgument, json: JsonFlag = False) -> None:
    """Show a task: its times, its result and what was sent about it."""
    now = now_ms()
    with context.store().read() as tx:
        task = run_ids.task(tx, reference)
        sent = deliveries.of_task(tx, task.id)
    if json:
        print_json(task_json(task))
        return
    sent_lines = "\n".join(f"{short_id(each.id)} to {each.to}: {each.status}" for each in sent)
    fields([*_identity(task), *_times(task, now), *_ending(task, sent_lines)])
    if task.summary:
        say_verbatim(f"\n{task.summary}")


def _identity(task: Task) -> _Lines:
    yield "Task", task.id
    yield "Name", one_line(task.label)
    yield "Status", state(task)
    yield "Kind", task.runtime
    yield "Job", task.job_id and short_id(task.job_id)
    yield "Flow", task.flow_id and short_id(task.flow_id) + (f", step {task.step_id}" if task.step_id else "")
    yield "Parent", task.parent_id and short_id(task.parent_id)
    yield "Attempt", task.attempt if task.attempt > 1 else None
    yield "Project", task.project or None
    yield "Session", task.session_key
    yield "Worker", task.worker or None


def _times(task: Task, now: int) -> _Lines:
    yield "Slot", task.slot and moment(task.slot, now)
    yield "Created", moment(task.created_at, now)
    yield "Not before", moment(task.not_before, now) if task.is_active and task.not_before > now else None
    yield "Started", task.started_at and moment(task.started_at, now)
    yield "Ended", task.ended_at and moment(task.ended_at, now)
    yield "Took", took(task, now) or None
    yield "Kept until", task.cleanup_after and moment(task.cleanup_after, now)


def _ending(task: Task, sent_lines: str) -> _Lines:
    yield "Locks", ", ".join(task.locks.split()) or None
    ahead = context.read(tasks.ahead_at_lock, task)
    yield "Waits for", ahead and f"{short_id(ahead.id)} ({ahead.label})"
    yield "Exit code", task.exit_code
    yield "Notify", None if task.notify == "silent" else task.notify
    yield "Sent", sent_lines or None
    yield "Error", task.error
    yield "Warning", "\n".join(each.message for each in task.warnings) or None
    yield "Next", _next_step(task)


def _next_step(task: Task) -> str | None:
    if is_zombie(task):
        return "openclaw tasks maintenance --apply"
    if task.flow_id:
        return f"openclaw tasks flow show {short_id(task.flow_id)}"
    return None if task.status in ("queued", "succeeded") else f"openclaw tasks logs {short_id(task.id)}"


@app.command(epilog=example("openclaw tasks logs 3f2a9c1e --follow"))
def logs(
    reference: TaskArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the task ends.")] = False,
    json: JsonFlag = False,
) -> None:
    """Print a command's output, or what a turn did."""
    seen, last_character = 0, "\n"
    while True:
        with context.store().read() as tx:
            task = run_ids.task(tx, reference)
            new_pieces = tasks.log_since(tx, task.id, seen)
        reference = task.id
        text = printable("".join(piece for _, piece in new_pieces))
        if json and not follow:
            print_json({"taskId": task.id, "status": task.status, "log": text})
            return
        if text:
            seen, last_character = new_pieces[-1][0], text[-1]
            write(dumps({"log": text}) + "\n" if json else text)
        if not (follow and task.is_active):
            break
        _refuse_if_stalled(task)
        time.sleep(_POLL_SECONDS)
    if not seen:
        warn(f"Task {task_name(task)} has no log. For its state: openclaw tasks show {short_id(task.id)}")
    elif last_character != "\n" and not json and sys.stdout.isatty():
        say()


def _refuse_if_stalled(task: Task) -> None:
    """Raise if the task cannot make progress: its process is dead, or no gateway can start it."""
    if is_zombie(task):
        if context.read(tasks.get, task.id) != task:
            return  # it ended, and its process left, since we last looked
        raise UserError(f"The process of task {task_name(task)} is dead.", "Run: openclaw tasks maintenance --apply")
    if task.status == "queued" and not is_held(context.paths().gateway_lock):
        raise UserError(
            f"Task {task_name(task)} is queued, and no gateway is running.",
            f"Start one with: openclaw gateway run, or run it here with: openclaw tasks wait {short_id(task.id)}",
        )
