"""The words of every notice: a function for each cause. A condition brings its own, from its `conditions.py`."""

import shlex
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Condition, Subject
from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.notices import Cause, Notice, Trouble
from openclaw_cli.core.remedies import Approve, AskWhy, FrontEnd, Reject, RetryTask, command_for, openclaw
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import clip, one_line, short_id
from openclaw_cli.core.warnings import RunWarning, with_warnings
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store import outputs

_QUOTED_CHARS = 2_000
MOST_SHOWN = 12_000  # of an approval, in a chat

_MOST_NAMES = 12
_MOST_WHOLE = 5  # alerts that a digest gives in full
_MOST_TITLES = 60

# Incidents


def condition_opened(subject: Subject, condition: Condition) -> Notice:
    return Notice(condition.code, subject, condition.title, condition.detail, condition.remedy, condition.advice)


def _with_lines(notice: Notice, *lines: str) -> Notice:
    return replace(notice, detail="\n".join(filter(None, (notice.detail, *lines))))


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(one_line(name, 40) for name in names[:_MOST_NAMES])
    others = len(names) - _MOST_NAMES
    return f"{shown} and {others:,} more" if others > 0 else shown


def _inputs_lost(count: int) -> str:
    text = "Inputs that were not handled: {count:,}. The inbox has each, with a command to run it again."
    return text.format(count=count) if count else ""


_PROVIDER_WORDS = {
    "auth": (
        "Key refused: {provider}",
        "{provider} refuses the key, so nothing that needs its models can run.",
        "Mend the key. As soon as one run gets through, the missed ones are made up for.",
    ),
    "quota": (
        "Out of credit: {provider}",
        "The account at {provider} is out of credit, so nothing that needs its models can run.",
        "Top it up. As soon as one run gets through, the missed ones are made up for.",
    ),
    "unavailable": (
        "Not answering: {provider}",
        "{provider} is not answering, so nothing that needs its models can run.",
        "If it is your own server, start it. When it answers again, the missed runs are made up for.",
    ),
}


def incident_opened(trouble: Trouble, names: Sequence[str], inputs_lost: int) -> Notice:
    """The trouble's own words, and who is affected. For a provider's, the member's words are only the error."""
    notice, lost = trouble.notice, _inputs_lost(inputs_lost)
    if not trouble.provider:
        affected = f"Affected: {_listed(names)}" if len(names) > 1 else ""
        return _with_lines(notice, affected, lost)
    title, cause, remedy = (each.format(provider=trouble.provider) for each in _PROVIDER_WORDS[trouble.cause])
    affected = f"Affected so far: {_listed(names)}"
    notice = replace(notice, cause="provider_failing", title=title, detail=cause, advice="More:")
    return _with_lines(notice, one_line(trouble.notice.detail, 400), affected, lost, remedy)


def incident_changed(opened: Notice) -> Notice:
    return _with_lines(opened, "That is a different cause from the last one.")


def incident_lasts(opened: Notice, lasted_ms: int, *, turns_weekly: bool) -> Notice:
    lasted = f"This began {rough_duration(lasted_ms)} ago."
    return _with_lines(opened, lasted, "From now on you are reminded once a week." if turns_weekly else "")


def incident_flaps(opened: Notice, steady_ms: int) -> Notice:
    text = "This comes and goes. You will hear when it has stayed one way for {duration}, and not each time."
    return _with_lines(opened, text.format(duration=rough_duration(steady_ms)))


def incident_ended(opened: Notice, trouble: Trouble, names: Sequence[str], lasted_ms: int) -> Notice:
    """For an incident whose last member brought no words of its own."""
    if not trouble.provider:
        text = f"Cleared: {opened.title}"
        return Notice("condition_cleared", opened.subject, text, text)
    text = f"{trouble.provider} answers again, after {rough_duration(lasted_ms)}."
    title = f"Cleared: {opened.title}"
    return _with_lines(
        Notice("condition_cleared", Subject(is_urgent=opened.subject.is_urgent), title, text),
        f"Affected: {_listed(names)}",
        "Missed runs were made up for, as far as each job's --missed setting allows.",
    )


def incident_over(ended: Notice, inputs_lost: int, *, steady_ms: int | None) -> Notice:
    steady = f"It has stayed well for {rough_duration(steady_ms)}." if steady_ms else ""
    return _with_lines(ended, steady, _inputs_lost(inputs_lost))


def incident_passed(opened: Notice, trouble: Trouble, ended: Notice) -> Notice:
    """One message for an incident that cost work, and ended before it could be told."""
    if trouble.provider:
        return _with_lines(ended, one_line(trouble.notice.detail, 400))
    return _with_lines(opened, "That is over now.")


def digest(held: Sequence[Notice], front_end: FrontEnd) -> Notice:
    """Several notices as one. Patrols' findings come first and whole, since the inbox does not have them."""
    findings = [each for each in held if each.cause == "patrol_finding"]
    alerts = [each for each in held if each.cause != "patrol_finding"]
    title = f"{len(held):,} alerts"
    written = "\n\n".join(each.written for each in findings)
    parts = [written, *(each.detail[each.markdown_chars :].strip() for each in findings)]
    if len(alerts) <= _MOST_WHOLE:
        parts += [_titled(each.title, each.text(front_end)) for each in alerts]
    else:
        parts.append(_titles(alerts))
    return Notice(
        "alerts_held", Subject(is_urgent=any(each.subject.is_urgent for each in held)), title,
        "\n\n".join(filter(None, parts)), markdown_chars=len(written),
        files=tuple(file for each in findings for file in each.files),
    )  # fmt: skip


def _titled(title: str, text: str) -> str:
    return text if text.startswith(title) else f"{title}\n{text}"


def _titles(alerts: Sequence[Notice]) -> str:
    counts = Counter(one_line(each.title, 80) for each in alerts)
    lines = [f"{title} ({count:,} times)" if count > 1 else title for title, count in counts.items()]
    others = len(lines) - _MOST_TITLES
    more = [f"And {others:,} others."] if others > 0 else []
    heading = f"{len(alerts):,} alerts:"
    return "\n".join([heading, *lines[:_MOST_TITLES], *more, "Read them with: openclaw inbox list"])


# Jobs


def _job_id(job: Subject) -> str:
    return short_id(job.job_id or "")


def job_failing(job: Subject, outcome: Outcome, times: int) -> Notice:
    if outcome.is_failure:
        text = "{job} failed {times} times in a row: {error}" if times > 1 else "{job} failed: {error}"
    else:
        text = "{job} was skipped {times} times in a row: {error}" if times > 1 else "{job} was skipped: {error}"
    said = "" if outcome.summary.strip() in (outcome.error or "") else clip(outcome.summary, 1000)
    notice = Notice(
        "job_failing", job, f"Failing: {job.job_name}",
        text.format(job=job.job_name, times=times, error=outcome.error),
        AskWhy(job.job_id or "", job.job_name or ""), "More:",
    )  # fmt: skip
    return _with_lines(notice, said)


def job_recovered(job: Subject, outcome: Outcome) -> Notice:
    if outcome.status != "succeeded":
        text = "{job} has recovered: its --{gate} command works again, and found nothing to do."
    elif outcome.warnings:
        text = "{job} has recovered and ran with a warning."
    else:
        text = "{job} has recovered and ran well."
    title = f"Recovered: {job.job_name}"
    return Notice("job_recovered", job, title, text.format(job=job.job_name, gate=outcome.reason))


def job_completed(job: Subject) -> Notice:
    text = f"{job.job_name} is complete: its --until condition was met, so it will not run again."
    return Notice("job_completed", job, f"Completed: {job.job_name}", text)


def job_changed(job: Subject, verb: str, during: str, warnings: Sequence[str] = ()) -> Notice:
    lines = [f"The model {verb} the job {job.job_name} ({_job_id(job)}) during {during}."]
    lines += [f"Warning: {each}" for each in warnings]
    return Notice("job_changed", job, f"Job {verb}: {job.job_name}", "\n".join(lines))


def jobs_not_changed(problems: Sequence[str]) -> Notice:
    lines = ["An interrupted cron apply or cron import was finished without these. Run it again.", *problems]
    return Notice("jobs_not_changed", Subject(), "Jobs not changed", "\n".join(lines))


def last_slot_skipped(job: Subject, why: str) -> Notice:
    title, run = f"Not run: {job.job_name}", openclaw(f"cron run {_job_id(job)}")
    return Notice("last_slot_skipped", job, title, f"Its last slot did not run. {why}", run, "Run it with:")


def input_not_handled(run: Subject, why: str, data: str | None, *, failure_was_told: bool) -> Notice:
    quoted = f"That run gets the same input:\n{clip(data.strip(), _QUOTED_CHARS)}" if data else ""
    return Notice(
        "failed_on_input" if failure_was_told else "input_not_handled", run, f"Not done: {run.job_name}", why,
        RetryTask(run.task_id or ""), "Run it again with:", quoted,
    )  # fmt: skip


def inbox_full(job: Subject, most: int) -> Notice:
    text = (
        f"More than {most:,} of its results are unread, so the oldest are being dropped. The job goes on. "
        f"Clear them with: openclaw inbox archive --job {_job_id(job)}"
    )
    stop = openclaw(f"cron edit {_job_id(job)} --no-deliver")
    return Notice("inbox_full", job, f"Inbox full: {job.job_name}", text, stop, "If nobody needs them:")


def watch_loops(job: Subject, runs: int, files: str) -> Notice:
    text = (
        f"Watched files changed during {runs} of its runs in a row and never in between, so it is starting itself. "
        f"These wait until something else changes:\n{clip(files, _QUOTED_CHARS)}"
    )
    return Notice(
        "watch_loops", job, f"Not run again: {job.job_name}", text, openclaw(f"cron run {_job_id(job)} --input -"),
        "Have it write outside what it watches. To run it now, give it their names:",
    )  # fmt: skip


def notes_not_saved(job: Subject, project: str, notes: str) -> Notice:
    show = openclaw(f"cron scratch {_job_id(job)}" + (f" --project {shlex.quote(project)}" if project else ""))
    return Notice(
        "notes_not_saved", job, f"Notes not saved: {job.job_name}",
        "The job's notes were changed during the run, so the run's own were not saved.",
        show, "See the present ones with:", f"The run wrote:\n{notes}",
    )  # fmt: skip


# Flows and tasks


def flow_stopped(flow: Subject, name: str, error: str) -> Notice:
    return Notice("flow_stopped", flow, f"Flow stopped: {name}", error)


def flow_lost(flow: Subject, name: str, error: str) -> Notice:
    return Notice("flow_lost", flow, f"Flow lost: {name}", error)


def cleanup_failed(flow: Subject, name: str, error: str) -> Notice:
    return Notice("cleanup_failed", flow, f"Clean-up failed: {name}", error)


def task_failed(task: Subject, title: str, label: str, status: str, outcome: Outcome, report: str | None) -> Notice:
    """`report` is what a subagent said, if the task was the turn that was to read it."""
    text = f"{label} {status.replace('_', ' ')}: {outcome.error}"
    if report is not None:
        text += f"\n\nThe subagent said: {report}"
    return Notice("task_failed", task, title, with_warnings(text, outcome.warnings), worktree=outcome.worktree)


def task_changed(
    task: Subject, label: str, status: str, error: str | None, summary: str | None, warnings: Sequence[RunWarning]
) -> Notice:
    lines = (f"Task {short_id(task.task_id or '')} ({label}): {status}", error, clip(summary or "", 300))
    return Notice("task_changed", task, label, with_warnings("\n".join(filter(None, lines)), warnings))


def task_not_recorded(task: Subject, label: str, status: str, error: str, summary: str) -> Notice:
    text = f"The task {status}, but the rest could not be recorded ({error})."
    return Notice("task_not_recorded", task, f"Not recorded: {label}", text, quoted=summary)


# Patrols and chats


def patrol_finding(
    patrol: Subject, reply: str, warnings: Sequence[RunWarning], files: tuple[Attachment, ...]
) -> Notice:
    title, text = patrol.job_name or "Heartbeat", with_warnings(reply, warnings)
    return Notice("patrol_finding", patrol, title, text, markdown_chars=len(reply.rstrip()), files=files)


def event_unread(agent: Subject, why: str, text: str) -> Notice:
    return Notice("event_unread", agent, f"Event ({why})", text)


def turn_unanswered(turn: Subject, label: str, outcome: Outcome) -> Notice:
    if outcome.status == "succeeded":
        text = f'I have nothing to say to "{label}".'
    elif outcome.reason in ("lost", "shutdown"):
        text = (
            f'I could not answer "{label}": the gateway stopped while I was at it. Part of it may have been done. '
            "Send it again if you still want it."
        )
    elif outcome.status == "cancelled":
        text = f'Stopped: "{label}"'
    else:
        text = f'I could not answer "{label}": {outcome.error}'
    return Notice("turn_unanswered", turn, label, with_warnings(text, outcome.warnings))


# Messages and approvals


def answer_lost(answer: Outgoing) -> Notice:
    text, retry = f'My answer to "{answer.title}" may not have reached you.', f"deliveries retry {short_id(answer.id)}"
    return Notice("answer_lost", Subject(), answer.title, text, openclaw(retry), "To send it again:")


def message_undelivered(message: Outgoing, text: str) -> Notice:
    what = f"Part {message.parts_sent + 1}" if message.parts_sent else "It"
    verdict = "was not delivered" if message.status == "failed" else "may or may not have been delivered"
    return Notice(
        "message_undelivered", Subject(job_id=message.job_id, task_id=message.task_id), f"Undelivered: {message.title}",
        f"{what} {verdict} to {message.to}: {message.error}", openclaw(f"deliveries retry {short_id(message.id)}"),
        "Send it again with:", text,
    )  # fmt: skip


def approval_in_chat(item: Item, *, was_asked_for: bool = False) -> Notice:
    """All that an approval would do. One that is too long has no buttons, so that a tap approves only what was seen."""
    title = f"To approve: {one_line(item.title)}"
    is_whole = len(item.text) <= MOST_SHOWN and not outputs.has_marker(item.text)
    shown = item.text
    if not is_whole:
        shown = f"{clip(item.text, 3_000)}\n\nThat is only its start: openclaw inbox show {short_id(item.id)}"
    answers = f"Answer with {command_for(Approve(item.id), 'chat')} or {command_for(Reject(item.id), 'chat')}"
    subject = Subject(job_id=item.job_id, approval_id=item.id if is_whole else None)
    cause: Cause = "approval_listed" if was_asked_for else "approval_offered"
    return Notice(cause, subject, title, f"{title}\n\n{shown}\n\n{answers}")
