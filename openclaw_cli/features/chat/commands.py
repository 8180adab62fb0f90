"""The chat commands. Each parses its words, calls the service that the command line calls, and words the answer."""

import re
from collections.abc import Callable
from functools import partial

from openclaw_cli.core.durations import relative_words
from openclaw_cli.core.errors import UserError, suggestion
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.phrases import Words, brief, lines, listed, paragraphs, say, say_count, sentences
from openclaw_cli.core.remedies import ListApprovals, RemediableError
from openclaw_cli.core.schedule.gist import schedule_words
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.chat import turns
from openclaw_cli.features.chat.request import Request
from openclaw_cli.features.cron import claim, edit
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.health.overview import overview
from openclaw_cli.features.health.why import TOPICS, explain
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
Act = Callable[[Tx], Words | None]
# Runs before that transaction, and again if the gateway dies in between. So it does only what can be repeated.
Command = Callable[[Store, Request, str], Act]

HELP = lines(
    say("Write to me in plain words, or use a command:"),
    say("/status - what is running, and what is wrong"),
    say("/jobs - the jobs and their next runs"),
    say("/why JOB - why it did or did not run"),
    say("/run JOB - run it now"),
    say("/pause JOB and /resume JOB"),
    say("/approve ID and /reject ID - with no ID, show what waits"),
    say("/stop - end what I am doing for this chat"),
    say("/new - start a new conversation"),
)

_STOPPED = "Stopped from the chat."
_MOST_JOBS = 40
_MOST_SHOWN = 5


def prepare(store: Store, request: Request) -> Act | None:
    """Parse a command and do its reading. None if the message is no command, as a path such as /etc/hosts is not."""
    if not (found := re.fullmatch(r"[/／]([A-Za-z_]+)(?:\s+(.*))?", request.message.text, re.DOTALL)):
        return None
    name, words = found[1].lower(), " ".join((found[2] or "").split()).strip("\"'“”‘’")
    if name not in _COMMANDS:
        advice = suggestion(f"/{name}", (f"/{each}" for each in _COMMANDS)) or say("/help lists them.")
        raise UserError(say("There is no command /{name}.", name=one_line(name, 40)), advice)
    if name in ("why", "run", "pause", "resume") and not words:
        raise UserError(say("Name a job, as in: /{name} backup.", name=name), say("/jobs lists them."))
    if name in ("stop", "new") and words:
        raise UserError(say("Nothing was done, as /{name} takes no further words.", name=name), say("Send it alone."))
    return _COMMANDS[name](store, request, words)


def saying(text: Words) -> Act:
    return lambda _: text


def _status(store: Store, request: Request, _: str) -> Act:
    with store.read() as tx:
        seen = overview(tx, request.settings, request.now)
    said: list[Words] = [
        say(
            "{jobs}, {count} running, {queued} queued.",
            jobs=say_count("{count:,} job", "{count:,} jobs", seen.jobs),
            count=len(seen.running),
            queued=seen.queued,
        )
    ]
    said += [say("Running: {label}", label=one_line(task.label, 60)) for task in seen.running[:_MOST_SHOWN]]
    upcoming = seen.upcoming[:1] if seen.cron_enabled else []
    said += [
        say("Next: {name}, {when}", name=one_line(each.job.name, 60), when=_next_run(each, request.now))
        for each in upcoming
    ]
    said += [say("Inbox: {unread} unread.", unread=seen.unread)] if seen.unread else []
    said += (
        [
            say(
                "Today: {tokens}, ${cost_today}.",
                tokens=say_count("{count:,} token", "{count:,} tokens", seen.tokens_today),
                cost_today=f"{seen.cost_today:.2f}",
            )
        ]
        if seen.tokens_today
        else []
    )
    troubles = [lines(brief(each.detail), each.what_to_do("chat")) for each in seen.conditions[:_MOST_SHOWN]]
    more = len(seen.conditions) - _MOST_SHOWN
    rest = say("And {more:,} more: openclaw health", more=more) if more > 0 else None
    return saying(paragraphs(lines(*said, None if troubles else say("Nothing is wrong.")), *troubles, rest))


def _next_run(stored: Stored, now: int) -> Words:
    due = stored.state.next_run_at_ms
    return say("paused") if not stored.job.enabled else relative_words(due, now) if due else say("no run is planned")


def _job_line(stored: Stored, now: int) -> Words:
    job, status = stored.job, stored.state.last_run_status
    line = say("{name} ({id}): {when}", name=one_line(job.name, 60), id=short_id(job.id), when=_next_run(stored, now))
    return say("{line}, last run {status}", line=line, status=wording.status_words(status)) if status else line


def _jobs(store: Store, request: Request, _: str) -> Act:
    with store.read() as tx:
        found, corrupt = jobs.listed(tx)
    found.sort(key=lambda each: (not each.job.enabled, each.state.next_run_at_ms or float("inf")))
    rows = [_job_line(each, request.now) for each in found[:_MOST_JOBS]]
    if more := len(found) + len(corrupt) - len(rows):
        rows.append(say("And {more:,} more: openclaw cron list --all", more=more))
    if rows and not request.settings.config.cron.enabled:
        rows.append(say("None of them runs by itself, since cron.enabled is false."))
    return saying(lines(*rows) or say("There are no jobs. Ask me for one, such as: remind me in two hours to stretch"))


def _why(store: Store, request: Request, reference: str) -> Act:
    job, remarks = explain(store, request.settings, reference, request.now)
    rows = (say("{label}: {text}", label=TOPICS[each.topic], text=each.text("chat")) for each in remarks)
    return saying(lines(say("{label}: {text}", label=job.name, text=schedule_words(job.schedule)), *rows))


def _run(_: Store, request: Request, reference: str) -> Act:
    def act(tx: Tx) -> Words:
        stored, requested = claim.run_now(tx, request.settings, reference, request.now, due_only=False)
        name = stored.job.name
        if requested.refusal:
            return say("{name} is running already, so no further run was started.", name=name)
        targets = job_targets(tx, request.settings, stored.job)
        if any((each.channel, each.to) == (request.chat.channel, request.chat.to) for each in targets):
            return say("Started {name}. Its result comes here.", name=name)
        goes = say("Its result goes to {targets}.", targets=listed(map(str, targets))) if targets else None
        return sentences(say("Started {name}.", name=name), goes, say("To see how it went: /why {name}", name=name))

    return act


def _switch(enabled: bool, store: Store, request: Request, reference: str) -> Act:
    saved = edit.change(store, request.settings, reference, JobPatch(enabled=enabled), request.now)
    job = saved.new.job
    said = (
        say("Resumed {name}. Next: {when}.", name=job.name, when=_next_run(saved.new, request.now))
        if enabled
        else say("Paused {name}.", name=job.name)
    )
    undone = [say("It comes from a file, and applying that again may undo this.")] if job.managed_by else []
    return saying(lines(said, *saved.warnings, *undone))


def _decide(approved: bool, _: Store, request: Request, reference: str) -> Act:
    def act(tx: Tx) -> Words:
        if not (item := inbox.lookup(tx, reference.lower())):
            advice = sentences(prefix_advice(reference), say("See those that wait with:"))
            raise RemediableError(
                say("There is no inbox item {reference}.", reference=repr(reference)), advice, ListApprovals()
            )
        decisions.decide(tx, request.settings, item, approved=approved, now=request.now)
        title = brief(item.words[0], 200)
        said = say("Approved: {title}", title=title) if approved else say("Rejected: {title}", title=title)
        tx.log("approval.decided", f"{said}, by {request.message.sender} in {request.chat}", inboxId=item.id)
        return said

    return act if reference else partial(_show_waiting, request=request)


def _show_waiting(tx: Tx, request: Request) -> Words:
    """Show the approvals that wait. None is decided, since it may not be the one that the sender has in mind."""
    shown, here = inbox.awaiting_decision(tx, _MOST_SHOWN), AllOf(request.settings, lambda: [request.chat])
    for item in shown:
        notices.tell(tx, wording.approval_in_chat(item, was_asked_for=True), request.now, here)
    if (total := inbox.approvals_waiting(tx)) > len(shown):
        return say("These are the oldest {count} of {total:,} that wait.", count=len(shown), total=total)
    return say("Nothing was decided. Use a button, or give the ID.") if shown else say("Nothing waits for approval.")


def _stop(_: Store, request: Request, _words: str) -> Act:
    def act(tx: Tx) -> Words:
        found = turns.under_way(tx, request)
        for task in found:
            control.cancel(tx, request.settings, task.id, _STOPPED, request.now)
        return (
            say("Stopping {tasks}.", tasks=say_count("{count:,} task", "{count:,} tasks", len(found)))
            if found
            else say("I am doing nothing for this chat.")
        )

    return act


def _new(_: Store, request: Request, _words: str) -> Act:
    def act(tx: Tx) -> Words:
        key = request.session_key
        if any(task.session_key == key for task in turns.under_way(tx, request)):
            raise UserError(say("I am still at work in this conversation."), say("Wait, or send /stop first."))
        if session := stored_sessions.get(tx, key):
            sessions.reset(tx, session, request.now)
        return say("This is a new conversation.")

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
