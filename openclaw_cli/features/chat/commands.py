"""The chat commands. Each parses its words, calls the service that the command line calls, and words the answer."""

import re
from collections.abc import Callable
from functools import partial

from openclaw_cli.core.durations import relative_words
from openclaw_cli.core.errors import UserError, suggestion
from openclaw_cli.core.phrases import Words, brief, lines, listed, paragraphs, say, say_count, sentences
from openclaw_cli.core.remedies import ListApprovals, RemediableError
from openclaw_cli.core.schedule.gist import schedule_words
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.chat import putting_off, turns
from openclaw_cli.features.chat.request import Request
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.health.overview import overview
from openclaw_cli.features.health.why import TOPICS, explain
from openclaw_cli.features.triage import decisions
from openclaw_cli.features.triage.inbox import mark_read
from openclaw_cli.ledger import control, sessions
from openclaw_cli.ledger.tables import sessions as stored_sessions
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.channels.registry import resolve_target
from openclaw_cli.outbox.routes import AllOf
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.outbox.targets import is_shared, job_targets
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
    say("/pause JOB 3d and /resume JOB - or all; the time is optional"),
    say("/skip JOB - leave out its next run"),
    say("/done and /snooze 20m - for the last reminder"),
    say("/inbox - what you have not read"),
    say("/approve ID and /reject ID - with no ID, show what waits"),
    say("/stop - end what I am doing for this chat"),
    say("/new or /reset - start a new conversation"),
)

_STOPPED = "Stopped from the chat."
_MOST_JOBS = 40
_MOST_SHOWN = 5
_ITEM_CHARS = 700


def prepare(store: Store, request: Request) -> Act | None:
    """Parse a command and do its reading. None if the message is no command, as a path such as /etc/hosts is not."""
    if not (found := re.fullmatch(r"[/／]([A-Za-z_]+)(?:\s+(.*))?", request.message.text, re.DOTALL)):
        return None
    name, words = found[1].lower(), " ".join((found[2] or "").split()).strip("\"'“”‘’")
    if name not in _COMMANDS:
        advice = suggestion(f"/{name}", (f"/{each}" for each in _COMMANDS)) or say("/help lists them.")
        raise UserError(say("There is no command /{name}.", name=one_line(name, 40)), advice)
    if name in ("why", "run", "pause", "resume", "skip") and not words:
        raise UserError(say("Name a job, as in: /{name} backup.", name=name), say("/jobs lists them."))
    if name in ("stop", "new", "reset") and words:
        raise UserError(say("Nothing was done, as /{name} takes no further words.", name=name), say("Send it alone."))
    return _COMMANDS[name](store, request, words)


def saying(text: Words) -> Act:
    return lambda _: text


def _others_read(store: Store, request: Request) -> bool:
    with store.read() as tx:
        return not request.is_private and is_shared(tx, request.settings, request.chat)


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
    said += [_job_line(each, request.now) for each in seen.paused]
    if seen.paused_total > len(seen.paused):
        said.append(say("Jobs paused in all: {count:,}.", count=seen.paused_total))
    if any(each.paused_until for each in seen.heartbeats):
        said.append(say("The heartbeat's patrols are paused."))
    if seen.unread:
        said.append(say("Inbox: {unread} unread.", unread=seen.unread))
    if seen.tokens_today:
        tokens = say_count("{count:,} token", "{count:,} tokens", seen.tokens_today)
        said.append(say("Today: {tokens}, ${cost_today}.", tokens=tokens, cost_today=f"{seen.cost_today:.2f}"))
    only_titles = _others_read(store, request)  # a detail may quote an error that names the owner's account
    troubles = [
        lines(brief(each.title if only_titles else each.detail), each.what_to_do("chat"))
        for each in seen.conditions[:_MOST_SHOWN]
    ]
    more = len(seen.conditions) - _MOST_SHOWN
    rest = say("And {more:,} more: openclaw health", more=more) if more > 0 else None
    return saying(paragraphs(lines(*said, None if troubles else say("Nothing is wrong.")), *troubles, rest))


def _next_run(stored: Stored, now: int) -> Words:
    if not stored.job.enabled:
        return say("disabled")
    if stored.state.pause and stored.state.is_paused(now):
        until = stored.state.pause.until_ms
        if until is None:
            return say("paused until you send /resume")
        return say("paused, resumes {when}", when=relative_words(until, now))
    due = stored.next_run
    return relative_words(due, now) if due else say("no run is planned")


def _job_line(stored: Stored, now: int) -> Words:
    job, status = stored.job, stored.state.last_run_status
    line = say("{name} ({id}): {when}", name=one_line(job.name, 60), id=short_id(job.id), when=_next_run(stored, now))
    return say("{line}, last run {status}", line=line, status=wording.status_words(status)) if status else line


def _jobs(store: Store, request: Request, _: str) -> Act:
    with store.read() as tx:
        found, corrupt = jobs.listed(tx)
    found.sort(key=lambda each: (not each.job.enabled, each.next_run or float("inf")))
    rows = [_job_line(each, request.now) for each in found[:_MOST_JOBS]]
    if more := len(found) + len(corrupt) - len(rows):
        rows.append(say("And {more:,} more: openclaw cron list --all", more=more))
    if rows and not request.settings.config.cron.enabled:
        rows.append(say("None of them runs by itself, since cron.enabled is false."))
    return saying(lines(*rows) or say("There are no jobs. Ask me for one, such as: remind me in two hours to stretch"))


def _why(store: Store, request: Request, reference: str) -> Act:
    job, remarks = explain(store, request.settings, reference, request.now, for_others=_others_read(store, request))
    rows = (say("{label}: {text}", label=TOPICS[each.topic], text=each.text("chat")) for each in remarks)
    when = schedule_words(job.schedule)
    if job.workdays:
        when = say("{schedule}, on working days in {country}", schedule=when, country=job.workdays)
    return saying(lines(say("{label}: {text}", label=job.name, text=when), *rows))


def _run(tx: Tx, request: Request, reference: str) -> Words:
    stored, requested = claim.run_now(tx, request.settings, reference, request.now, due_only=False)
    name = stored.job.name
    if requested.refusal:
        return say("{name} is running already, so no further run was started.", name=name)
    targets = [resolve_target(request.settings, each) for each in job_targets(tx, request.settings, stored.job)]
    if any(map(request.chat.is_same_chat, targets)):
        return say("Started {name}. Its result comes here.", name=name)
    goes = say("Its result goes to {targets}.", targets=listed(map(str, targets))) if targets else None
    return sentences(say("Started {name}.", name=name), goes, say("To see how it went: /why {name}", name=name))


def _in_one_step(command: Callable[[Tx, Request, str], Words]) -> Command:
    """Make a command of a function that has no reading to do beforehand."""
    return lambda _, request, words: lambda tx: command(tx, request, words)


def _inbox(tx: Tx, request: Request, _: str) -> Words:
    """Show the newest unread items, and mark them as read. Approvals are only counted, since /approve shows them."""
    if not request.is_private:
        raise UserError(say("The inbox is private."), say("Its owner can ask for it in a direct chat."))
    unread = inbox.Filter(read=False, approvals_too=False)
    shown = list(inbox.each(tx, unread, _MOST_SHOWN))
    parts = [_item_words(item, request.now) for item in shown]
    mark_read(tx, shown)
    if more := inbox.total(tx, unread):
        parts.append(say("Still unread: {count:,}. Send /inbox again for the next.", count=more))
    if waiting := inbox.approvals_waiting(tx):
        parts.append(say("Waiting for your approval: {count:,}. Send /approve to see them.", count=waiting))
    return paragraphs(*parts) or say("Nothing is unread.")


def _item_words(item: inbox.Item, now: int) -> Words:
    title, text = item.words
    heading = say("{time} ({relative})", time=brief(title, 80), relative=relative_words(item.created_at, now))
    if len(item.text) <= _ITEM_CHARS:
        return lines(heading, text)
    whole = say("For all of it: {command}", command=f"openclaw inbox show {short_id(item.id)}")
    return lines(heading, brief(text, _ITEM_CHARS), whole)


def _decide(tx: Tx, request: Request, reference: str, *, approved: bool) -> Words:
    if not reference:
        return _show_waiting(tx, request)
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


def _show_waiting(tx: Tx, request: Request) -> Words:
    """Show the approvals that wait. None is decided, since it may not be the one that the sender has in mind."""
    shown, here = inbox.awaiting_decision(tx, _MOST_SHOWN), AllOf(request.settings, lambda: [request.chat])
    for item in shown:
        notices.tell(tx, wording.approval_in_chat(item, was_asked_for=True), request.now, here)
    if (total := inbox.approvals_waiting(tx)) > len(shown):
        return say("These are the oldest {count} of {total:,} that wait.", count=len(shown), total=total)
    return say("Nothing was decided. Use a button, or give the ID.") if shown else say("Nothing waits for approval.")


def _stop(tx: Tx, request: Request, _: str) -> Words:
    found = turns.under_way(tx, request)
    if not found:
        return say("I am doing nothing for this chat.")
    for task in found:
        control.cancel(tx, request.settings, task.id, _STOPPED, request.now)
    return say("Stopping {tasks}.", tasks=say_count("{count:,} task", "{count:,} tasks", len(found)))


def _new(tx: Tx, request: Request, _: str) -> Words:
    key = request.session_key
    if any(task.session_key == key for task in turns.under_way(tx, request)):
        raise UserError(say("I am still at work in this conversation."), say("Wait, or send /stop first."))
    if session := stored_sessions.get(tx, key):
        sessions.reset(tx, session, request.now)
    return say("This is a new conversation.")


def _help(_: Store, _request: Request, _words: str) -> Act:
    return saying(HELP)


_COMMANDS: dict[str, Command] = {
    "status": _status,
    "jobs": _jobs,
    "why": _why,
    "run": _in_one_step(_run),
    "pause": _in_one_step(putting_off.pause),
    "resume": _in_one_step(putting_off.resume),
    "skip": _in_one_step(putting_off.skip),
    "done": _in_one_step(putting_off.done),
    "snooze": _in_one_step(putting_off.snooze),
    "inbox": _in_one_step(_inbox),
    "approve": _in_one_step(partial(_decide, approved=True)),
    "reject": _in_one_step(partial(_decide, approved=False)),
    "stop": _in_one_step(_stop),
    "new": _in_one_step(_new),
    "reset": _in_one_step(_new),
    "help": _help,
    "start": _help,  # what Telegram sends when a person first opens the bot
}
