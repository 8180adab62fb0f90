"""What a sender is told. Every message gets an answer, even if that only says why there is none."""

from typing import get_args

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.phrases import Words, say, translated
from openclaw_cli.core.runs import AttemptOutcome, Outcome
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.tasks import Reply, Task
from openclaw_cli.ledger.results import result_message
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notices, outbox, wording
from openclaw_cli.outbox.outbox import Message, PostResult
from openclaw_cli.outbox.routes import AllOf
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.targets import owner_chat
from openclaw_cli.store.database import Tx

_OWNERS_BUSINESS = (*get_args(AttemptOutcome), "no-model", "budget", "acp", "setup", "internal")


def post(tx: Tx, settings: Settings, chat: Target, label: str, text: Words, now: int) -> None:
    """Send the answer to a command."""
    outbox.post(tx, settings, Message("notice", label, text, is_answer=True), [chat], now)


def _excuse(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> Notice:
    """Why there is no answer. An error may name the owner's account or balance, so others get only the fact."""
    subject = Subject(task_id=task.id, agent_id=task.agent_id)
    notice = wording.turn_unanswered(subject, task.label, outcome)
    spec = tasks.readable_spec(tx, task.id)
    if outcome.reason not in _OWNERS_BUSINESS or (spec and not spec.audience.group):
        return notice
    owner = owner_chat(tx, settings, settings.default_agent_id) or INBOX
    notices.tell(tx, replace(notice, cause="task_failed"), now, AllOf(settings, lambda: [owner]))
    return replace(notice, detail=say('I could not answer "{label}". My owner has been told why.', label=task.label))


def report_turn(tx: Tx, settings: Settings, task: Task, outcome: Outcome, reply: Reply, now: int) -> PostResult:
    """Send a turn's reply, or say why there is none."""
    result, succeeded = result_message(task, outcome), outcome.status == "succeeded"
    excuse = None
    if not (succeeded and outcome.summary):
        excuse = _excuse(tx, settings, task, outcome, now)
    text = excuse.text() if excuse else result.text
    if outcome.worktree and outcome.worktree.changes:  # they wait for review, as any run's do
        outbox.to_inbox(tx, replace(result, text=text), now)
    # The model may have answered with its message tool already.
    sent = [each.text.strip() for each in deliveries.of_task(tx, task.id) if each.to in reply.targets]
    if succeeded and (translated(text, settings.language).strip() in sent or (sent and not outcome.summary)):
        return PostResult("not_requested")
    if excuse:
        return notices.tell(tx, excuse, now, AllOf(settings, lambda: reply.targets))
    return outbox.post(tx, settings, replace(result, is_answer=True), reply.targets, now)
