"""The chat commands. Each parses its words, calls the service that the command line calls, and words the answer."""

import re
from collections.abc import Callable
from functools import partial

from openclaw_cli.core.durations import relative
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.remedies import ListApprovals, RemediableError
from openclaw_cli.core.schedule.schedules import describe
from openclaw_cli.core.text import one_line, plural, short_id
from openclaw_cli.features.chat import turns
from openclaw_cli.features.chat.request import Request
from openclaw_cli.features.cron import claim, edit
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.health.overview import overview
from openclaw_cli.features.health.why import explain
from openclaw_cli.features.triage import decisions
from openclaw_cli.ledger import control, sessions
from openclaw_cli.ledger.tables import sessions as stored_sessions
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.routes import AllOf
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.outbox.targets import job_targets
from openclaw_cli.store.database import Store, Tx
from openclaw_cli.store.rows import prefix_advice

# Runs in the transaction that stores the message, and gives the answer. None means that it comes later.
Act = Callable[[Tx], str | None]
# Runs before that transaction, and again if the gateway dies in between. So it does only what can be repeated.
Command = Callable[[Store, Request, str], Act]

HELP = """Write to me in plain words, or use a command:
/status - what is running, and what is wrong
/jobs - the jobs and their next runs
/why JOB - why it did or did not run
/run JOB - run it now
/pause JOB and /resume JOB
/approve ID and /reject ID - with no ID, show what waits
/stop - end what I am doing for this chat
/new - start a new conversation"""

_MOST_JOBS = 40
_MOST_SHOWN = 5


def prepare(store: Store, request: Request) -> Act | None:
    """Parse a command and do its reading. None if the message is no command, as a path such as /etc/hosts is not."""
    if not (found := re.fullmatch(r"[/／]([A-Za-z_]+)(?:\s+(.*))?", request.message.text, re.DOTALL)):
        return None
    name, words = found[1].lower(), " ".join((found[2] or "").split()).strip("\"'“”‘’")
    if name not in _COMMANDS:
        advice = did_you_mean(f"/{name}", (f"/{each}" for each in _COMMANDS)) or "/help lists them."
        raise UserError(f"There is no command /{one_line(name, 40)}.", advice)
    if name in ("why", "run", "pause", "resume") and not words:
        raise UserError(f"Name a job, as in: /{name} backup.", "/jobs lists them.")
    if name in ("stop", "new") and words:
        raise UserError(f"Nothing was done, as /{name} takes no further words.", "Send it alone.")
    return _COMMANDS[name](store, request, words)


def saying(text: str) -> Act:
    return lambda _: text


def _status(store: Store, request: Request, _: str) -> Act:
    with store.read() as tx:
        seen = overview(tx, request.settings, request.now)
    lines = [f"{plural(seen.jobs, 'job')}, {len(seen.running)} running, {seen.queued} queued."]
    lines += [f"Running: {one_line(task.label, 60)}" for task in seen.running[:_MOST_SHOWN]]
    upcoming = seen.upcoming[:1] if seen.cron_enabled else []
    lines += [f"Next: {one_line(each.job.name, 60)}, {_next_run(each, request.now)}" for each in upcoming]
    lines += [f"Inbox: {seen.unread} unread."] if seen.unread else []
    lines += [f"Today: {plural(seen.tokens_today, 'token')}, ${seen.cost_today:.2f}."] if seen.tokens_today else []
    for condition in seen.conditions[:_MOST_SHOWN]:
        lines.append(f"\n{one_line(condition.detail, 400)}\n{condition.what_to_do('chat')}")
    if (more := len(seen.conditions) - _MOST_SHOWN) > 0:
        lines.append(f"\nAnd {more:,} more: openclaw health")
    return saying("\n".join(lines if seen.conditions else [*lines, "Nothing is wrong."]))


def _next_run(stored: Stored, now: int) -> str:
    due = stored.state.next_run_at_ms
    return "paused" if not stored.job.enabled else relative(due, now) if due else "no run is planned"


def _jobs(store: Store, request: Request, _: str) -> Act:
    with store.read() as tx:
        found, corrupt = jobs.listed(tx)
    found.sort(key=lambda each: (not each.job.enabled, each.state.next_run_at_ms or float("inf")))
    lines = [
        f"{one_line(each.job.name, 60)} ({short_id(each.job.id)}): {_next_run(each, request.now)}"
        + (f", last run {each.state.last_run_status}" if each.state.last_run_status else "")
        for each in found[:_MOST_JOBS]
    ]
    if more := len(found) + len(corrupt) - len(lines):
        lines.append(f"And {more:,} more: openclaw cron list --all")
    if lines and not request.settings.config.cron.enabled:
        lines.append("None of them runs by itself, since cron.enabled is false.")
    return saying("\n".join(lines) or "There are no jobs. Ask me for one, such as: remind me in two hours to stretch")


def _why(store: Store, request: Request, reference: str) -> Act:
    job, remarks = explain(store, request.settings, reference, request.now)
    lines = (f"{each.topic.capitalize()}: {each.text('chat')}" for each in remarks)
    return saying("\n".join([f"{job.name}: {describe(job.schedule)}", *lines]))


def _run(_: Store, request: Request, reference: str) -> Act:
    def act(tx: Tx) -> str:
        stored, requested = claim.run_now(tx, request.settings, reference, request.now, due_only=False)
        name = stored.job.name
        if requested.refusal:
            return f"{name} is running already, so no further run was started."
        targets = job_targets(tx, request.settings, stored.job)
        if any((each.channel, each.to) == (request.chat.channel, request.chat.to) for each in targets):
            return f"Started {name}. Its result comes here."
        goes = f" Its result goes to {', '.join(map(str, targets))}." if targets else ""
        return f"Started {name}.{goes} To see how it went: /why {name}"

    return act


def _switch(enabled: bool, store: Store, request: Request, reference: str) -> Act:
    saved = edit.change(store, request.settings, reference, JobPatch(enabled=enabled), request.now)
    job = saved.new.job
    said = f"Resumed {job.name}. Next: {_next_run(saved.new, request.now)}." if enabled else f"Paused {job.name}."
    undone = ["It comes from a file, and applying that again may undo this."] if job.managed_by else []
    return saying("\n".join([said, *saved.warnings, *undone]))


def _decide(approved: bool, _: Store, request: Request, reference: str) -> Act:
    def act(tx: Tx) -> str:
        if not (item := inbox.lookup(tx, reference.lower())):
            advice = f"{prefix_advice(reference)}See those that wait with:"
            raise RemediableError(f"There is no inbox item {reference!r}.", advice, ListApprovals())
        decisions.decide(tx, request.settings, item, approved=approved, now=request.now)
        said = f"{'Approved' if approved else 'Rejected'}: {one_line(item.title)}"
        tx.log("approval.decided", f"{said}, by {request.message.sender} in {request.chat}", inboxId=item.id)
        return said

    return act if reference else partial(_show_waiting, request=request)


def _show_waiting(tx: Tx, request: Request) -> str:
    """Show the approvals that wait. None is decided, since it may not be the one that the sender has in mind."""
    shown, here = inbox.awaiting_decision(tx, _MOST_SHOWN), AllOf(request.settings, lambda: [request.chat])
    for item in shown:
        notices.tell(tx, wording.approval_in_chat(item, was_asked_for=True), request.now, here)
    if (total := inbox.approvals_waiting(tx)) > len(shown):
        return f"These are the oldest {len(shown)} of {total:,} that wait."
    return "Nothing was decided. Use a button, or give the ID." if shown else "Nothing waits for approval."


def _stop(_: Store, request: Request, _words: str) -> Act:
    def act(tx: Tx) -> str:
        found = turns.under_way(tx, request)
        for task in found:
            control.cancel(tx, request.settings, task.id, "Stopped from the chat.", request.now)
        return f"Stopping {plural(len(found), 'task')}." if found else "I am doing nothing for this chat."

    return act


def _new(_: Store, request: Request, _words: str) -> Act:
    def act(tx: Tx) -> str:
        key = request.session_key
        if any(task.session_key == key for task in turns.under_way(tx, request)):
            raise UserError("I am still at work in this conversation.", "Wait, or send /stop first.")
        if session := stored_sessions.get(tx, key):
            sessions.reset(tx, session, request.now)
        return "This is a new conversation."

    return act


def _help(_: Store, _request: Request, _words: str) -> Act:
    return saying(HELP)


_COMMANDS: dict[str, Command] = {
    "status": _status,
    "jobs": _jobs,
    "why": _why,
    "run": _run,
    "pause": partial(_switch, False),
    "resume": partial(_switch, True),
    "approve": partial(_decide, True),
    "reject": partial(_decide, False),
    "stop": _stop,
    "new": _new,
    "help": _help,
    "start": _help,  # what Telegram sends when a person first opens the bot
}
