"""The task of an approved call or push. It has no job, so no job's retries can repeat it."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.approvals import Asker
from openclaw_cli.core.chores import Push
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.runs import Place, RunSpec
from openclaw_cli.core.tasks import Reply, Task
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.results import own_targets
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store.database import Tx


def asker_of(tx: Tx, settings: Settings, spec: RunSpec) -> Asker:
    """What to keep of a run that asks for approval. The task's result will go where that run's results do."""
    return Asker(spec.trigger, own_targets(tx, settings, spec), spec.hook_chain)


def enqueue_approved(
    tx: Tx, settings: Settings, item: Item, asker: Asker, label: str, payload: McpCall | Push, grants: Grants, now: int
) -> Task:
    agent_id, place = item.agent_id or settings.default_agent_id, Place(item.project)
    spec = RunSpec(
        new_id(), label, asker.trigger, agent_id, payload, grants=grants, place=place, hook_chain=asker.hook_chain
    )
    return enqueue(tx, settings, spec, "approved", now, Reply(asker.reply_to))
