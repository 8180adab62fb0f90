"""`cron run`."""

import os
import stat
import sys
import time
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.inputs import read_input
from openclaw_cli.cli.support.options import conflict, example, make_app
from openclaw_cli.cli.support.output import PipedJsonFlag, Styled, answer, print_json, progress, say_verbatim, warn
from openclaw_cli.cli.support.tables import status_cell
from openclaw_cli.cli.support.words import JobArgument, moment, named, warn_of_run
from openclaw_cli.core.durations import format_duration, parse_duration, rough_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron.claim import Requested, run_now
from openclaw_cli.features.cron.events import run_for_slot, run_with
from openclaw_cli.features.cron.history_views import outcome_words
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Tx

app = make_app("Run a job now.", client_flags=True)

_WORST_FIRST = ("error", "skipped", "ok")


@app.command(epilog=example("openclaw cron run backup --wait", "git log -5 | openclaw cron run review --input -"))
def run(
    reference: JobArgument,
    due: Annotated[bool, typer.Option("--due", help="Only if a slot has come.")] = False,
    text: Annotated[str | None, typer.Option("--input", metavar="TEXT", help="Data for this run; - is stdin.")] = None,
    slot: Annotated[str | None, typer.Option(metavar="WHEN", help="Run for this time, as for a past day.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the result. With no gateway, run it here.")] = False,
    wait_timeout: Annotated[str, typer.Option(metavar="DUR", help="With --wait: how long.")] = "10m",
    poll_interval: Annotated[str, typer.Option(metavar="DUR", help="With --wait: how often to look.")] = "200ms",
    json: PipedJsonFlag = False,
) -> None:
    """Run a job now, even a disabled one. Its schedule does not change.

    Exits 1 if no run was started, and with --wait unless the run is ok and no recipient refused its result.
    """
    timeout_ms, poll_ms = parse_duration(wait_timeout), parse_duration(poll_interval)
    if due and (slot is not None or text is not None):
        raise conflict("--input" if slot is None else "--slot", "--due")
    if text is None and _is_piped_to():
        warn("Its stdin was not read. To give it to the job, add: --input -")
    stored, requested = _queue(reference, slot, None if text is None else read_input(text), due_only=due)
    if requested.refusal:
        why = _why_not(stored, requested.refusal, now_ms(), has_input=text is not None)
        answer(json, {"ok": True, "ran": False, "reason": requested.refusal}, why)
        raise typer.Exit(1)
    if wait:
        _report(stored, requested.run_id, _results(stored.job, requested.run_id, timeout_ms, poll_ms), json)
    else:
        _say_queued(stored.job, requested.run_id, json)


def _queue(reference: str, slot: str | None, data: str | None, *, due_only: bool) -> tuple[Stored, Requested]:
    store, settings, now = context.store(), context.settings(), now_ms()
    if slot is not None:
        return commit(store, run_for_slot, settings, reference, slot, data, now)
    if data is not None:
        return commit(store, run_with, settings, reference, data, now)
    return commit(store, run_now, settings, reference, now, due_only=due_only)


def _queued_json(run_id: str) -> dict[str, object]:
    return {"ok": True, "enqueued": True, "runId": run_id}


def _say_queued(job: Job, run_id: str, json: bool) -> None:
    answer(json, _queued_json(run_id), f"Queued {named(job)}. For its result: openclaw cron runs {short_id(job.id)}")
    context.warn_if_no_gateway("the run waits in the queue. With --wait it would have run here")


def _report(stored: Stored, run_id: str, entries: list[Entry], json: bool) -> None:
    """Print how the run ended in each project, and exit 1 unless all went well."""
    worst = min(entries, key=lambda entry: _WORST_FIRST.index(entry.status))
    went_well = worst.status == "ok" and not any(_was_refused(stored.job, entry) for entry in entries)
    if json:
        completion = "succeeded" if went_well else "failed"
        ending = {"completed": True, "status": worst.status, "completionStatus": completion, "run": worst.as_json()}
        every_run = {"runs": [each.as_json() for each in entries]} if len(entries) > 1 else {}
        print_json(_queued_json(run_id) | ending | every_run)
    else:
        for entry in entries:
            _say_result(entry)
    if stored.state.followed and context.read(_follower_waits, stored.job):
        context.warn_if_no_gateway("the jobs that follow it wait in the queue")
    if not went_well:
        raise typer.Exit(1)


def _was_refused(job: Job, entry: Entry) -> bool:
    is_best_effort = job.delivery and job.delivery.best_effort
    return entry.delivery_status == "not-delivered" and bool(entry.delivery_error) and not is_best_effort


def _is_piped_to() -> bool:
    """Whether stdin has input for us, judged without reading or waiting.

    An empty pipe counts only at a terminal, where its writer is just slow. Scripts and services often leave one open.
    """
    try:
        status = os.fstat(0)
    except OSError:
        return False  # closed
    if stat.S_ISREG(status.st_mode):
        return status.st_size > os.lseek(0, 0, os.SEEK_CUR)
    if not stat.S_ISFIFO(status.st_mode):
        return False
    import fcntl
    import termios

    return sys.stderr.isatty() or any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))


def _follower_waits(tx: Tx, job: Job) -> bool:
    return any(tasks.active_of_job(tx, each.job.id) for each in jobs.followers(tx, job.id))


def _why_not(stored: Stored, refusal: str, now: int, *, has_input: bool) -> str:
    if has_input:
        return f"{named(stored.job)} has too many runs waiting, so the input was not taken. See: openclaw tasks list"
    if refusal == "already-running":
        return f"{named(stored.job)} is running or queued already. See: openclaw tasks list"
    due = stored.next_run
    return f"{named(stored.job)} is not due" + (f" until {moment(due, now)}." if due else ".")


def _results(job: Job, run_id: str, timeout_ms: int, poll_ms: int) -> list[Entry]:
    """Wait for the run, and return the history entry of its last attempt in each project."""
    from openclaw_cli.cli.tasks.waiting import run_pending, wait_for_first_tries, wait_until

    deadline = time.monotonic() + timeout_ms / 1000
    with progress(f"Running {job.name}"):
        if in_time := wait_until(lambda tx: not tasks.active_of_root(tx, run_id), run_id, timeout_ms, poll_ms=poll_ms):
            run_pending()  # a run that was skipped at once may still owe an alert
            wait_for_first_tries(lambda tx: _messages_of(tx, job, run_id), deadline)
    with context.store().read() as tx:
        entries = history.of_root(tx, job.id, run_id)
        goes_on = tasks.active_of_root(tx, run_id)
    if not in_time:
        raise UserError(
            f"The run did not end within {format_duration(timeout_ms)}"
            + (", and goes on." if goes_on else ". With no gateway to carry on with it, it was cancelled."),
            f"Wait on with: openclaw tasks wait {short_id(goes_on[0].id)}" if goes_on else "Raise --wait-timeout.",
        )
    if not entries:
        raise UserError("The run ended without an entry in the history.", f"See: openclaw tasks show {run_id}")
    return list({entry.project: entry for entry in entries}.values())


def _messages_of(tx: Tx, job: Job, run_id: str) -> list[Outgoing]:
    task_ids = (entry.task_id or "" for entry in history.of_root(tx, job.id, run_id))
    return [each for task_id in task_ids for each in deliveries.of_task(tx, task_id) if each.kind == "result"]


def _say_result(entry: Entry) -> None:
    if entry.summary:
        say_verbatim(entry.summary)
    facts = {
        "Branch": entry.branch,
        "Check": entry.check and entry.check.shown,
        "Changes": entry.changes,
        "Pull request": entry.pull_request,
    }
    for name in filter(facts.get, facts):
        warn(f"{name}: {facts[name]}")
    warn_of_run(entry.warnings)
    place = f" in {entry.project}" if entry.project else ""
    problem = "" if entry.status == "ok" else f": {outcome_words(entry)}"
    took = Styled(f"{place} after {rough_duration(entry.duration_ms)}{problem}")
    warn([status_cell(entry.status), took])
    if entry.delivery_error:
        verdict = "Not delivered" if entry.delivery_status == "not-delivered" else "Not delivered yet"
        warn(f"{verdict}: {entry.delivery_error}")
