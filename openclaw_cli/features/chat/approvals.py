"""Choose the chat in which an approval is offered, with buttons that send /approve or /reject."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.targets import Target
from openclaw_cli.ledger.results import own_targets
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.channels.accounts import is_heard_from
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.outbox.targets import owner_chat
from openclaw_cli.store.database import Tx


def chat_for(tx: Tx, settings: Settings, item: Item, usual: Target) -> Target | None:
    """The first listening chat among the one that asked, the approval's usual target and the owner's own."""
    task = tasks.get(tx, item.task_id or "")
    asked_in = own_targets(tx, settings, tasks.spec_of(tx, task.id))[0] if task and task.lane == "chat" else None
    among = (asked_in, usual, owner_chat(tx, settings, settings.default_agent_id))
    return next((each for each in among if each and is_heard_from(settings, each)), None)
