"""Answer a person's message when its turn has ended."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import RunDelivery
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.chat.answers import report_turn
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


def _answer(tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> RunDelivery:
    tx.failed_runs += outcome.is_failure
    reply = tasks.reply_of(tx, task.id)
    return report_turn(tx, settings, task, outcome, reply, now).status if reply else "not_requested"


class _Chat(Plugin):
    origins = {"chat": _answer}  # noqa: RUF012


PLUGIN = _Chat()
