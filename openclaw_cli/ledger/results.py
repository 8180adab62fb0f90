"""Where the result of a task goes when no job or flow is waiting for it, and notices about any task."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.gists import warned
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.phrases import Words, lines, paragraphs, say
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.targets import INBOX, RunDelivery, Target
from openclaw_cli.core.tasks import Reply, Task
from openclaw_cli.ledger import subagents
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notices, outbox, wording
from openclaw_cli.outbox.outbox import Message
from openclaw_cli.outbox.routes import AllOf
from openclaw_cli.outbox.targets import default_target
from openclaw_cli.runtime.plugins import first_answer, plugins
from openclaw_cli.store.database import Tx


def reply_route(tx: Tx, settings: Settings, spec: RunSpec) -> Reply:
    """Where a run's own answer goes."""
    if reply := tasks.reply_of(tx, spec.id):
        return reply
    targets = first_answer(lambda plugin: plugin.targets(tx, settings, spec))
    return Reply((default_target(settings),) if targets is None else targets)


def own_targets(tx: Tx, settings: Settings, spec: RunSpec) -> tuple[Target, ...]:
    """Where a run may send without asking. A subagent has those of the turn that it works for."""
    reply = reply_route(tx, settings, spec)
    while reply.then:
        reply = reply.then
    return reply.targets or (INBOX,)


def is_repeat(tx: Tx, spec: RunSpec, text: str, now: int) -> bool:
    """Note that a run says this, and tell whether it has been said too lately to be sent again."""
    return any(plugin.is_repeat(tx, spec, text, now) for plugin in plugins())


def result_text(task: Task, outcome: Outcome, said: str) -> Words:
    """What a run said, then the facts of any change that it made to a project, then its warnings."""
    worktree = outcome.worktree_to_review
    if not (said and worktree and worktree.changes):
        return warned(said, outcome.warnings)

    def left(name: str, *, is_new: bool) -> Words:
        return name if is_new else say("{name}, as an earlier run left it", name=name)

    commit = outcome.commit
    branch = commit and left(f"{commit.branch} ({commit.id[:12]})", is_new=commit.is_new)
    facts = lines(
        say("Job: {name}", name=task.label),
        task.project and say("Repository: {path}", path=task.project),
        say("Branch: {branch}", branch=branch) if branch else None,
        say("Check: {check}", check=outcome.check.shown) if outcome.check else None,
        say("Changes: {changes}", changes=worktree.changes),
        say("Worktree: {name}", name=left(worktree.name, is_new=worktree is outcome.worktree)),
        say("Pull request: {state}", state=commit.pull_request) if commit and commit.pull_request else None,
    )
    return warned(paragraphs(said.rstrip(), facts), outcome.warnings)


def result_message(task: Task, outcome: Outcome) -> Message:
    title = f"{task.label} ({task.project.rpartition('/')[2]})" if task.project else task.label
    return Message(
        "result",
        title,
        result_text(task, outcome, outcome.summary),
        task.agent_id,
        task.job_id,
        task.id,
        project=task.project or None,
        worktree=outcome.worktree,
        markdown_chars=len(outcome.summary.rstrip()) if outcome.markdown else 0,
        files=outcome.files,
    )


def report_result(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> RunDelivery:
    """Send a task's result where its `Reply` says: to targets, or to the turn that started it as a subagent."""
    tx.failed_runs += outcome.is_failure
    reply = tasks.reply_of(tx, task.id)
    if not reply or (outcome.status == "cancelled" and not outcome.is_failure):
        return "not_requested"
    if reply.requester:
        subagents.queue_follow_up(tx, settings, task, outcome, reply, now)
        return "not_requested"
    if outcome.error:
        _report_failure(tx, settings, task, outcome, reply, now)
        return "not_requested"
    message = _for_its_readers(tx, task, outcome, reply)
    if (
        message.text
        and task.origin == "follow-up"
        and is_repeat(tx, tasks.spec_of(tx, task.id), str(message.text), now)
    ):
        text = f"Not sent again, as the heartbeat has said it within the last day: {task.label}"
        tx.log("delivery.repeat_dropped", text, taskId=task.id)
        return "not_requested"
    if outcome.worktree and outcome.worktree.changes and INBOX not in reply.targets:
        outbox.to_inbox(tx, message, now)
    return outbox.post(tx, settings, message, reply.targets if message.text else [], now).status


def _for_its_readers(tx: Tx, task: Task, outcome: Outcome, reply: Reply) -> Message:
    message = result_message(task, outcome)
    payload = tasks.spec_of(tx, task.id).payload if task.origin == "approved" else None
    if not isinstance(payload, McpCall) or any(each.channel in ("webhook", "inbox") for each in reply.targets):
        return message
    from openclaw_cli.ledger.call_results import for_a_person

    return replace(message, text=warned(for_a_person(payload, outcome.summary), outcome.warnings))


def _report_failure(tx: Tx, settings: Settings, task: Task, outcome: Outcome, reply: Reply, now: int) -> None:
    report = (tasks.spec_of(tx, task.id).input.data or "") if task.origin == "follow-up" else None
    subject = Subject(task.job_id, task_id=task.id, agent_id=task.agent_id, project=task.project or None)
    notice = wording.task_failed(subject, result_message(task, outcome).title, task.label, task.status, outcome, report)
    notices.tell(tx, notice, now, AllOf(settings, lambda: reply.targets or [INBOX]))


def notify(tx: Tx, settings: Settings, task: Task, now: int) -> None:
    """Send a line on the task's state, as its notify policy asks."""
    subject = Subject(task.job_id, task_id=task.id, agent_id=task.agent_id)
    notice = wording.task_changed(subject, task.label, task.status, task.error, task.summary, task.warnings)
    notices.tell(tx, notice, now, AllOf(settings, lambda: own_targets(tx, settings, tasks.spec_of(tx, task.id))))
