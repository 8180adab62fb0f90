"""The words of every notice: a function for each cause. A condition brings its own, from `services/health/`."""

import shlex
from collections.abc import Sequence

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Condition, Subject
from openclaw_cli.core.notices import Cause, Notice
from openclaw_cli.core.remedies import Approve, AskWhy, Reject, RetryTask, command_for, openclaw
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import clip, one_line, plural, short_id
from openclaw_cli.core.warnings import RunWarning, with_warnings
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store import outputs

_QUOTED_CHARS = 2_000
MOST_SHOWN = 12_000  # of an approval, in a chat

# Conditions


def condition_opened(subject: Subject, condition: Condition) -> Notice:
    return Notice(condition.code, subject, condition.title, condition.detail, condition.remedy, condition.advice)


def condition_cleared(subject: Subject, title: str) -> Notice:
    return Notice("condition_cleared", subject, f"Cleared: {title}", f"Cleared: {title}")


def alerts_held(count: int, titles: Sequence[str]) -> Notice:
    title, unnamed = plural(count, "more alert"), count - len(titles)
    advice = f"and {unnamed:,} others. See:" if unnamed > 0 else "See:"
    return Notice("alerts_held", Subject(), title, "\n".join([f"{title}:", *titles]), openclaw("inbox list"), advice)


# Jobs


def _job_id(job: Subject) -> str:
    return short_id(job.job_id or "")


def job_failing(job: Subject, outcome: Outcome, times: int, *, is_last_reminder: bool) -> Notice:
    verb = "failed" if outcome.is_failure else "was skipped"
    lines = (
        f"{job.job_name} {verb}{f' {times} times in a row' if times > 1 else ''}: {outcome.error}",
        "" if outcome.summary.strip() in (outcome.error or "") else clip(outcome.summary, 1000),
        "This is the last reminder, until it fails in another way or recovers." if is_last_reminder else "",
    )
    why = AskWhy(job.job_id or "", job.job_name or "")
    return Notice("job_failing", job, f"Failing: {job.job_name}", "\n".join(filter(None, lines)), why, "More:")


def job_recovered(job: Subject, outcome: Outcome) -> Notice:
    if outcome.status == "succeeded":
        text = f"{job.job_name} has recovered and ran {'with a warning' if outcome.warnings else 'well'}."
    else:
        text = f"{job.job_name} has recovered: its --{outcome.reason} command works again, and found nothing to do."
    return Notice("job_recovered", job, f"Recovered: {job.job_name}", text)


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


# Flows, tasks and hooks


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


def hook_call_failed(name: str, error: str) -> Notice:
    return Notice("hook_call_failed", Subject(), f"Hook failed: {name}", error)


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
