"""The words of every notice: a function for each cause. A condition brings its own, from its `conditions.py`.

Each text is a whole sentence with named placeholders and passes through `say`, so that it can be translated.
"""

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
_SHARED: tuple[Cause, ...] = (
    "provider_failing", "budget_spent", "runs_missed", "clock_skew", "delivery_failed", "delivery_unknown",
)  # fmt: skip


def say(text: str, /, **values: object) -> str:
    return text.format(**values)


# Incidents


def condition_opened(subject: Subject, condition: Condition) -> Notice:
    return Notice(condition.code, subject, condition.title, condition.detail, condition.remedy, condition.advice)


def _with_lines(notice: Notice, *lines: str) -> Notice:
    return replace(notice, detail="\n".join(filter(None, (notice.detail, *lines))))


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(one_line(name, 40) for name in names[:_MOST_NAMES])
    others = len(names) - _MOST_NAMES
    return say("{names} and {count:,} more", names=shown, count=others) if others > 0 else shown


def _inputs_lost(count: int) -> str:
    if not count:
        return ""
    return say(
        "Inputs that were not handled: {count:,}. The inbox has each, with a command to run it again.", count=count
    )


def _held_back(names: Sequence[str]) -> str:
    return say("These missed runs, which are not made up for: {names}", names=_listed(names)) if names else ""


def _provider_words(provider: str, fault: str) -> tuple[str, str, str]:
    """The title, the cause and the remedy."""
    if fault == "auth":
        return (
            say("Key refused: {provider}", provider=provider),
            say("{provider} refuses the key, so nothing that needs its models can run.", provider=provider),
            say("Mend the key, then run any of these jobs. The other missed runs are made up for."),
        )
    if fault == "quota":
        return (
            say("Out of credit: {provider}", provider=provider),
            say(
                "The account at {provider} is out of credit, so nothing that needs its models can run.",
                provider=provider,
            ),
            say("Top it up, then run any of these jobs. The other missed runs are made up for."),
        )
    return (
        say("Not answering: {provider}", provider=provider),
        say("{provider} is not answering, so nothing that needs its models can run.", provider=provider),
        say("Check the network, or start it if it is your server. When it answers, the missed runs are made up for."),
    )


def incident_opened(trouble: Trouble, names: Sequence[str], inputs_lost: int) -> Notice:
    """The trouble's own words, and who is affected. For a provider's, the member's words are only the error."""
    notice, lost = trouble.notice, _inputs_lost(inputs_lost)
    if notice.cause == "budget_spent":
        return _with_lines(notice, _held_back(names), lost)
    if not trouble.provider:
        affected = say("Affected: {names}", names=_listed(names)) if len(names) > 1 else ""
        return _with_lines(notice, affected, lost)
    title, cause, remedy = _provider_words(trouble.provider, trouble.cause)
    affected = say("Affected so far: {names}", names=_listed(names))
    notice = replace(notice, cause="provider_failing", title=title, detail=cause, advice=say("More:"))
    return _with_lines(notice, one_line(trouble.notice.detail, 400), affected, lost, remedy)


def incident_changed(opened: Notice) -> Notice:
    return _with_lines(opened, say("That is a different cause from the last one."))


def incident_lasts(opened: Notice, lasted_ms: int, *, turns_weekly: bool) -> Notice:
    lasted = say("This began {duration} ago.", duration=rough_duration(lasted_ms))
    return _with_lines(opened, lasted, say("From now on you are reminded once a week.") if turns_weekly else "")


def incident_flaps(opened: Notice, steady_ms: int) -> Notice:
    duration = rough_duration(steady_ms)
    return _with_lines(
        opened,
        say("This comes and goes. You will hear again when it has stayed one way for {duration}.", duration=duration),
    )


def incident_ended(opened: Notice, trouble: Trouble, names: Sequence[str], lasted_ms: int) -> Notice:
    """For an incident whose last member brought no words of its own."""
    title = say("Cleared: {title}", title=opened.title)
    if not trouble.provider:
        return Notice("condition_cleared", opened.subject, title, _how_it_ended(opened, names) or title)
    text = say(
        "{provider} answers again, after {duration}.", provider=trouble.provider, duration=rough_duration(lasted_ms)
    )
    return _with_lines(
        Notice("condition_cleared", Subject(is_urgent=opened.subject.is_urgent), title, text),
        say("Affected: {names}", names=_listed(names)),
        say("Missed runs were made up for, as far as each job's --missed setting allows."),
    )


def _how_it_ended(opened: Notice, names: Sequence[str]) -> str | None:
    """Plain words for the ends that an owner meets most."""
    if opened.cause == "budget_spent":
        return "\n".join(filter(None, (say("The budget allows paid models again."), _held_back(names))))
    if opened.cause == "heartbeat_failing":
        return say("The heartbeat works again.")
    if opened.cause == "run_warning" and opened.subject.job_name:
        return say("{name} works again without a warning.", name=opened.subject.job_name)
    return None


def incident_over(ended: Notice, inputs_lost: int, *, steady_ms: int | None) -> Notice:
    steady = say("It has stayed well for {duration}.", duration=rough_duration(steady_ms)) if steady_ms else ""
    return _with_lines(ended, steady, _inputs_lost(inputs_lost))


def incident_passed(opened: Notice, trouble: Trouble, ended: Notice) -> Notice:
    """One message for an incident that cost work, and ended before it could be told."""
    if trouble.provider:
        return _with_lines(ended, one_line(trouble.notice.detail, 400))
    return _with_lines(opened, say("That is over now."))


def digest(held: Sequence[Notice], front_end: FrontEnd) -> Notice:
    """Several notices as one. Patrols' findings come first and whole, since the inbox does not have them."""
    findings = [each for each in held if each.cause == "patrol_finding"]
    alerts = [each for each in held if each.cause != "patrol_finding"]
    title = say("{count:,} alerts", count=len(held))
    written = "\n\n".join(each.written for each in findings)
    parts = [written, *(each.detail[each.markdown_chars :].strip() for each in findings)]
    whole = alerts if len(alerts) <= _MOST_WHOLE else list(filter(_names_jobs_in_its_text, alerts))[:_MOST_WHOLE]
    parts += [_titled(each.title, each.text(front_end)) for each in whole]
    if len(whole) < len(alerts):
        parts.append(_titles([each for each in alerts if each not in whole]))
    return Notice(
        "alerts_held",
        Subject(is_urgent=any(each.subject.is_urgent for each in held)),
        title,
        "\n\n".join(filter(None, parts)),
        markdown_chars=len(written),
        files=tuple(file for each in findings for file in each.files),
    )


def _names_jobs_in_its_text(alert: Notice) -> bool:
    """Whether it may be about several jobs, which its title alone would leave out."""
    return alert.cause in _SHARED or (alert.cause == "condition_cleared" and not alert.subject.job_id)


def _titled(title: str, text: str) -> str:
    return text if text.startswith(title) else f"{title}\n{text}"


def _titles(alerts: Sequence[Notice]) -> str:
    counts = Counter(one_line(each.title, 80) for each in alerts)
    lines = [
        say("{title} ({count:,} times)", title=title, count=count) if count > 1 else title
        for title, count in counts.items()
    ]
    others = len(lines) - _MOST_TITLES
    more = [say("And {count:,} others.", count=others)] if others > 0 else []
    heading = say("{count:,} alerts:", count=len(alerts))
    return "\n".join([heading, *lines[:_MOST_TITLES], *more, say("Read them with: openclaw inbox list")])


# Jobs


def _job_id(job: Subject) -> str:
    return short_id(job.job_id or "")


def job_failing(job: Subject, outcome: Outcome, times: int) -> Notice:
    name, error = job.job_name, outcome.error
    if outcome.is_failure and times > 1:
        text = say("{name} failed {times} times in a row: {error}", name=name, times=times, error=error)
    elif outcome.is_failure:
        text = say("{name} failed: {error}", name=name, error=error)
    elif times > 1:
        text = say("{name} was skipped {times} times in a row: {error}", name=name, times=times, error=error)
    else:
        text = say("{name} was skipped: {error}", name=name, error=error)
    why = AskWhy(job.job_id or "", name or "")
    said = "" if outcome.summary.strip() in (error or "") else clip(outcome.summary, 1000)
    return _with_lines(Notice("job_failing", job, say("Failing: {name}", name=name), text, why, say("More:")), said)


def job_recovered(job: Subject, outcome: Outcome) -> Notice:
    name = job.job_name
    if outcome.status != "succeeded":
        text = say(
            "{name} has recovered: its --{gate} command works again, and found nothing to do.",
            name=name,
            gate=outcome.reason,
        )
    elif outcome.warnings:
        text = say("{name} has recovered and ran with a warning.", name=name)
    else:
        text = say("{name} has recovered and ran well.", name=name)
    return Notice("job_recovered", job, say("Recovered: {name}", name=name), text)


def job_completed(job: Subject) -> Notice:
    text = say("{job} is complete: its --until condition was met, so it will not run again.", job=job.job_name)
    return Notice("job_completed", job, say("Completed: {job}", job=job.job_name), text)


def job_changed(job: Subject, verb: str, during: str, warnings: Sequence[str] = ()) -> Notice:
    lines = [
        say(
            "The model {verb} the job {job} ({id}) during {during}.",
            verb=verb,
            job=job.job_name,
            id=_job_id(job),
            during=during,
        )
    ]
    lines += [say("Warning: {warning}", warning=each) for each in warnings]
    return Notice("job_changed", job, say("Job {verb}: {job}", verb=verb, job=job.job_name), "\n".join(lines))


def jobs_not_changed(problems: Sequence[str]) -> Notice:
    lines = [say("An interrupted cron apply or cron import was finished without these. Run it again."), *problems]
    return Notice("jobs_not_changed", Subject(), say("Jobs not changed"), "\n".join(lines))


def last_slot_skipped(job: Subject, why: str) -> Notice:
    title, run = say("Not run: {job}", job=job.job_name), openclaw(f"cron run {_job_id(job)}")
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
        job=job.job_name,
    )
    return Notice("workdays_unknown", job, say("Holidays not known: {job}", job=job.job_name), text)


def input_not_handled(run: Subject, why: str, data: str | None, *, failure_was_told: bool) -> Notice:
    quoted = say("That run gets the same input:\n{text}", text=clip(data.strip(), _QUOTED_CHARS)) if data else ""
    return Notice(
        "failed_on_input" if failure_was_told else "input_not_handled",
        run,
        say("Not done: {job}", job=run.job_name),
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
    return Notice(
        "inbox_full", job, say("Inbox full: {job}", job=job.job_name), text, stop, say("If nobody needs them:")
    )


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
        say("Not run again: {job}", job=job.job_name),
        text,
        openclaw(f"cron run {_job_id(job)} --input -"),
        say("Have it write outside what it watches. To run it now, give it their names:"),
    )


def notes_not_saved(job: Subject, project: str, notes: str) -> Notice:
    show = openclaw(f"cron scratch {_job_id(job)}" + (f" --project {shlex.quote(project)}" if project else ""))
    return Notice(
        "notes_not_saved",
        job,
        say("Notes not saved: {job}", job=job.job_name),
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


def _task_ending(task: str, status: str, error: str | None) -> str:
    if status == "failed":
        return say("{task} failed: {error}", task=task, error=error)
    if status == "timed_out":
        return say("{task} timed out: {error}", task=task, error=error)
    return f"{task} {status}: {error}"


def task_failed(task: Subject, title: str, label: str, status: str, outcome: Outcome, report: str | None) -> Notice:
    """`report` is what a subagent said, if the task was the turn that was to read it."""
    text = _task_ending(label, status, outcome.error)
    if report is not None:
        text += "\n\n" + say("The subagent said: {report}", report=report)
    return Notice("task_failed", task, title, with_warnings(text, outcome.warnings), worktree=outcome.worktree)


def task_changed(
    task: Subject, label: str, status: str, error: str | None, summary: str | None, warnings: Sequence[RunWarning]
) -> Notice:
    lines = (
        say("Task {id} ({label}): {status}", id=short_id(task.task_id or ""), label=label, status=status),
        error,
        clip(summary or "", 300),
    )
    return Notice("task_changed", task, label, with_warnings("\n".join(filter(None, lines)), warnings))


def task_not_recorded(task: Subject, label: str, status: str, error: str, summary: str) -> Notice:
    text = say("The task {status}, but the rest could not be recorded ({error}).", status=status, error=error)
    return Notice("task_not_recorded", task, say("Not recorded: {label}", label=label), text, quoted=summary)


# Patrols and chats


def patrol_finding(
    patrol: Subject, reply: str, warnings: Sequence[RunWarning], files: tuple[Attachment, ...]
) -> Notice:
    title, text = patrol.job_name or say("Heartbeat"), with_warnings(reply, warnings)
    return Notice("patrol_finding", patrol, title, text, markdown_chars=len(reply.rstrip()), files=files)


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
        text = say('I could not answer "{label}": {error}', label=label, error=outcome.error)
    return Notice("turn_unanswered", turn, label, with_warnings(text, outcome.warnings))


# Messages and approvals


def answer_lost(answer: Outgoing) -> Notice:
    text = say('My answer to "{title}" may not have reached you.', title=answer.title)
    retry = f"deliveries retry {short_id(answer.id)}"
    return Notice("answer_lost", Subject(), answer.title, text, openclaw(retry), say("To send it again:"))


def message_undelivered(message: Outgoing, text: str) -> Notice:
    part, target, error = message.parts_sent + 1, message.to, message.error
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
    title = say("To approve: {title}", title=one_line(item.title))
    is_whole = len(item.text) <= MOST_SHOWN and not outputs.has_marker(item.text)
    shown = item.text
    if not is_whole:
        shown = say(
            "{text}\n\nThat is only its start: openclaw inbox show {id}",
            text=clip(item.text, 3000),
            id=short_id(item.id),
        )
    answers = say(
        "Answer with {approve} or {reject}",
        approve=command_for(Approve(item.id), "chat"),
        reject=command_for(Reject(item.id), "chat"),
    )
    subject = Subject(job_id=item.job_id, approval_id=item.id if is_whole else None)
    cause: Cause = "approval_listed" if was_asked_for else "approval_offered"
    return Notice(cause, subject, title, f"{title}\n\n{shown}\n\n{answers}")
