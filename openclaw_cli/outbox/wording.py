"""The words of each thing that happens once: a function for each cause. What lasts is in `incident_wording.py`.

Each text is a whole sentence with named placeholders and passes through `say`, so that it can be translated.
"""

import shlex
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.gists import error_words, warned
from openclaw_cli.core.notices import Cause, Notice
from openclaw_cli.core.phrases import Gist, Words, brief, lines, paragraphs, say, with_texts
from openclaw_cli.core.remedies import (
    Approve,
    AskWhy,
    Reject,
    ResumeJob,
    RetryTask,
    RunJob,
    command_for,
    openclaw,
)
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import clip, short_id
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store import outputs

_QUOTED_CHARS = 2_000
MOST_SHOWN = 12_000  # of an approval, in a chat

JobChange = Literal["added", "changed", "removed", "stopped"]


# Jobs


def _job_id(job: Subject) -> str:
    return short_id(job.job_id or "")


def _name(job: Subject) -> str:
    return job.job_name or ""


def _error(outcome: Outcome) -> Words:
    return error_words(outcome.error, outcome.reason, outcome.exit_code)


def job_failing(job: Subject, outcome: Outcome, times: int) -> Notice:
    name, error = _name(job), _error(outcome)
    if outcome.is_failure and times > 1:
        text = say("{name} failed {times} times in a row: {error}", name=name, times=times, error=error)
    elif outcome.is_failure:
        text = say("{name} failed: {error}", name=name, error=error)
    elif times > 1:
        text = say("{name} was skipped {times} times in a row: {error}", name=name, times=times, error=error)
    else:
        text = say("{name} was skipped: {error}", name=name, error=error)
    why = AskWhy(job.job_id or "", name)
    said = "" if outcome.summary.strip() in (outcome.error or "") else clip(outcome.summary, 1000)
    return Notice("job_failing", job, say("Failing: {name}", name=name), lines(text, said), why, say("More:"))


def job_recovered(job: Subject, outcome: Outcome) -> Notice:
    name = _name(job)
    if outcome.status != "succeeded":
        text = say(
            "{name} has recovered: its --{gate} command works again, and found nothing to do.",
            name=name,
            gate=outcome.reason or "",
        )
    elif outcome.warnings:
        text = say("{name} has recovered and ran with a warning.", name=name)
    else:
        text = say("{name} has recovered and ran well.", name=name)
    return Notice("job_recovered", job, say("Recovered: {name}", name=name), text)


def gateway_crashed(pid: int) -> Notice:
    text = say(
        "The gateway (pid {pid}) ended without being stopped, as by a kill, a lack of memory or a power cut. It is"
        " running again. Further crashes within an hour are only logged.",
        pid=pid,
    )
    return Notice("gateway_crashed", Subject(), say("The gateway crashed"), text, openclaw("logs"))


def job_completed(job: Subject) -> Notice:
    text = say("{job} is complete: its --until condition was met, so it will not run again.", job=_name(job))
    return Notice("job_completed", job, say("Completed: {job}", job=_name(job)), text)


def job_changed(job: Subject, change: JobChange, during: str, warnings: Sequence[str] = ()) -> Notice:
    name = _name(job)
    named = say("{job} ({id})", job=name, id=_job_id(job))
    title, text = {
        "added": (
            say("Job added: {job}", job=name),
            say("The model added the job {job} during {during}.", job=named, during=during),
        ),
        "changed": (
            say("Job changed: {job}", job=name),
            say("The model changed the job {job} during {during}.", job=named, during=during),
        ),
        "removed": (
            say("Job removed: {job}", job=name),
            say("The model removed the job {job} during {during}.", job=named, during=during),
        ),
        "stopped": (
            say("Job stopped: {job}", job=name),
            say("The model stopped the job {job} during {during}.", job=named, during=during),
        ),
    }[change]
    notice = Notice(
        "job_changed", job, title, lines(text, *(say("Warning: {warning}", warning=each) for each in warnings))
    )
    if change != "stopped":
        return notice
    return replace(notice, remedy=ResumeJob(job.job_id or "", name), advice=say("It keeps its notes. Undo with:"))


def jobs_not_changed(problems: Sequence[str]) -> Notice:
    cause = say("An interrupted cron apply or cron import was finished without these. Run it again.")
    return Notice("jobs_not_changed", Subject(), say("Jobs not changed"), lines(cause, *problems))


def last_slot_skipped(job: Subject, why: Words) -> Notice:
    title, run = say("Not run: {job}", job=_name(job)), RunJob(job.job_id or "", _name(job))
    return Notice(
        "last_slot_skipped", job, title, say("Its last slot did not run. {why}", why=why), run, say("Run it with:")
    )


def zones_kept(count: int) -> Notice:
    text = say(
        "Jobs with no time zone now follow yours. Those from before the upgrade ({count:,}) stay in the server's zone, "
        "so their times have not moved.",
        count=count,
    )
    move = openclaw("cron edit JOB --clear-tz")
    return Notice("zones_kept", Subject(), say("Your jobs keep their times"), text, move, say("To move one to yours:"))


def workdays_unknown(job: Subject, country: str, year: int) -> Notice:
    text = say(
        "The days off of {country} in {year} are not known here yet, so {job} goes by plain weekdays. "
        "Once they are published, upgrade the Python package holidays and restart the gateway.",
        country=country,
        year=year,
        job=_name(job),
    )
    return Notice("workdays_unknown", job, say("Holidays not known: {job}", job=_name(job)), text)


def input_not_handled(run: Subject, why: Words, data: str | None, *, failure_was_told: bool) -> Notice:
    quoted = say("That run gets the same input:\n{text}", text=clip(data.strip(), _QUOTED_CHARS)) if data else ""
    return Notice(
        "failed_on_input" if failure_was_told else "input_not_handled",
        run,
        say("Not done: {job}", job=_name(run)),
        why,
        RetryTask(run.task_id or ""),
        say("Run it again with:"),
        quoted,
    )


def inbox_full(job: Subject, most: int) -> Notice:
    text = say(
        "More than {most:,} of its results are unread, so the oldest are being dropped. The job goes on. Clear "
        "them with: openclaw inbox archive --job {id}",
        most=most,
        id=_job_id(job),
    )
    stop = openclaw(f"cron edit {_job_id(job)} --no-deliver")
    return Notice("inbox_full", job, say("Inbox full: {job}", job=_name(job)), text, stop, say("If nobody needs them:"))


def watch_loops(job: Subject, runs: int, files: str) -> Notice:
    text = say(
        "Watched files changed during {runs} of its runs in a row and never in between, so it is starting itself."
        " These wait until something else changes:\n{text}",
        runs=runs,
        text=clip(files, _QUOTED_CHARS),
    )
    return Notice(
        "watch_loops",
        job,
        say("Not run again: {job}", job=_name(job)),
        text,
        openclaw(f"cron run {_job_id(job)} --input -"),
        say("Have it write outside what it watches. To run it now, give it their names:"),
    )


def notes_not_saved(job: Subject, project: str, notes: str) -> Notice:
    show = openclaw(f"cron scratch {_job_id(job)}" + (f" --project {shlex.quote(project)}" if project else ""))
    return Notice(
        "notes_not_saved",
        job,
        say("Notes not saved: {job}", job=_name(job)),
        say("The job's notes were changed during the run, so the run's own were not saved."),
        show,
        say("See the present ones with:"),
        say("The run wrote:\n{notes}", notes=notes),
    )


# Flows and tasks


def flow_stopped(flow: Subject, name: str, error: str) -> Notice:
    return Notice("flow_stopped", flow, say("Flow stopped: {name}", name=name), error)


def flow_lost(flow: Subject, name: str, error: str) -> Notice:
    return Notice("flow_lost", flow, say("Flow lost: {name}", name=name), error)


def cleanup_failed(flow: Subject, name: str, error: str) -> Notice:
    return Notice("cleanup_failed", flow, say("Clean-up failed: {name}", name=name), error)


def status_words(status: str) -> Words:
    """A task's or a run's status, which the terminal shows as it is stored."""
    known = {
        "queued": say("queued"), "running": say("running"), "succeeded": say("succeeded"), "failed": say("failed"),
        "timed_out": say("timed out"), "cancelled": say("cancelled"), "lost": say("lost"), "skipped": say("skipped"),
        "ok": say("succeeded"), "error": say("failed"),
    }  # fmt: skip
    return Gist(status, known.get(status, status))


def task_failed(task: Subject, title: Words, label: str, status: str, outcome: Outcome, report: str | None) -> Notice:
    """`report` is what a subagent said, if the task was the turn that was to read it."""
    ending = say("timed out") if status == "timed_out" else status_words(status)
    text = paragraphs(
        say("{task} {ending}: {error}", task=label, ending=ending, error=_error(outcome)),
        None if report is None else say("The subagent said: {report}", report=report),
    )
    return Notice("task_failed", task, title, warned(text, outcome.warnings), worktree=outcome.worktree)


def task_changed(
    task: Subject, label: str, status: str, error: str | None, summary: str | None, warnings: Sequence[RunWarning]
) -> Notice:
    state = say(
        "Task {id} ({label}): {status}", id=short_id(task.task_id or ""), label=label, status=status_words(status)
    )
    return Notice("task_changed", task, label, warned(lines(state, error, clip(summary or "", 300)), warnings))


def task_not_recorded(task: Subject, label: str, status: str, error: str, summary: str) -> Notice:
    text = say(
        "The task {status}, but the rest could not be recorded ({error}).", status=status_words(status), error=error
    )
    return Notice("task_not_recorded", task, say("Not recorded: {label}", label=label), text, quoted=summary)


# Patrols and chats


def patrol_finding(
    patrol: Subject, reply: str, warnings: Sequence[RunWarning], files: tuple[Attachment, ...]
) -> Notice:
    title = patrol.job_name or say("Heartbeat")
    return Notice("patrol_finding", patrol, title, warned("", warnings), written=reply.rstrip(), files=files)


def event_unread(agent: Subject, why: str, text: str) -> Notice:
    return Notice("event_unread", agent, say("Event ({why})", why=why), text)


def turn_unanswered(turn: Subject, label: str, outcome: Outcome) -> Notice:
    if outcome.status == "succeeded":
        text = say('I have nothing to say to "{label}".', label=label)
    elif outcome.reason in ("lost", "shutdown"):
        text = say(
            'I could not answer "{label}": the gateway stopped while I was at it. Part of it may have been done. Send'
            " it again if you still want it.",
            label=label,
        )
    elif outcome.status == "cancelled":
        text = say('Stopped: "{label}"', label=label)
    else:
        text = say('I could not answer "{label}": {error}', label=label, error=_error(outcome))
    return Notice("turn_unanswered", turn, label, warned(text, outcome.warnings))


# Messages and approvals


def answer_in_doubt(notice: Outgoing) -> Words:
    """`answer_lost` as it is sent. It was queued by a process that may not have had the config."""
    return Gist(
        notice.text, say('My answer to "{title}" may not have reached you. If so, ask again.', title=notice.title)
    )


def answer_lost(answer: Outgoing) -> Notice:
    text = say('My answer to "{title}" may not have reached you.', title=answer.title)
    retry = f"deliveries retry {short_id(answer.id)}"
    return Notice("answer_lost", Subject(), answer.title, text, openclaw(retry), say("To send it again:"))


def message_undelivered(message: Outgoing, text: str) -> Notice:
    part, target, error = message.parts_sent + 1, str(message.to), message.error or ""
    if message.status == "failed" and part > 1:
        detail = say("Part {part} was not delivered to {target}: {error}", part=part, target=target, error=error)
    elif message.status == "failed":
        detail = say("It was not delivered to {target}: {error}", target=target, error=error)
    elif part > 1:
        detail = say(
            "Part {part} may or may not have been delivered to {target}: {error}", part=part, target=target, error=error
        )
    else:
        detail = say("It may or may not have been delivered to {target}: {error}", target=target, error=error)
    about = Subject(job_id=message.job_id, task_id=message.task_id)
    retry = openclaw(f"deliveries retry {short_id(message.id)}")
    return Notice(
        "message_undelivered",
        about,
        say("Undelivered: {title}", title=message.title),
        detail,
        retry,
        say("Send it again with:"),
        text,
    )


def approval_in_chat(item: Item, *, was_asked_for: bool = False) -> Notice:
    """All that an approval would do. One that is too long has no buttons, so that a tap approves only what was seen."""
    asked, shown = item.words
    title = say("To approve: {title}", title=brief(asked, 200))
    is_whole = len(item.text) <= MOST_SHOWN and not outputs.has_marker(item.text)
    if not is_whole:
        shown = say(
            "{text}\n\nThat is only its start: openclaw inbox show {id}",
            text=with_texts(shown, lambda text: clip(text, 3000)),
            id=short_id(item.id),
        )
    answers = say(
        "Answer with {approve} or {reject}",
        approve=command_for(Approve(item.id), "chat"),
        reject=command_for(Reject(item.id), "chat"),
    )
    subject = Subject(job_id=item.job_id, approval_id=item.id if is_whole else None)
    cause: Cause = "approval_listed" if was_asked_for else "approval_offered"
    return Notice(cause, subject, title, paragraphs(title, shown, answers))
