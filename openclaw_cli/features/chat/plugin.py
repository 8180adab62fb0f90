"""Answer a person's message when its turn has ended."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import RunDelivery, Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.chat.answers import report_turn
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


def _answer(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> RunDelivery:
    tx.failed_runs += outcome.is_failure
    reply = tasks.reply_of(tx, task.id)
    return report_turn(tx, settings, task, outcome, reply, now).status if reply else "not_requested"


class _Chat(Plugin):
    origins = {"chat": _answer}  # noqa: RUF012

    def approval_chat(self, tx: Tx, settings: Settings, item_id: str, usual: Target) -> Target | None:
        from openclaw_cli.features.chat import approvals

        item = inbox.get(tx, item_id)
        return approvals.chat_for(tx, settings, item, usual) if item else None


PLUGIN = _Chat()
