"""The one list of conditions. `health`, `status`, `tasks audit`, `cron why`, `doctor` and alerts are views of it."""

from typing import Any

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition
from openclaw_cli.core.record import present
from openclaw_cli.features.health import of_gateway, of_messages, of_tasks
from openclaw_cli.features.health.probes import Probes, owners, probe
from openclaw_cli.ledger.tables import usage
from openclaw_cli.runtime.features import Look, conditions_of_features
from openclaw_cli.store.database import Tx


def conditions(
    tx: Tx, settings: Settings, now: int, *, job_id: str | None = None, probes: Probes | None = None
) -> list[Condition]:
    """Every condition that holds, errors first. It changes nothing, and reads only indexes of what may be wrong.

    With `job_id`, those of that job, even if so many jobs share a condition that the whole list leaves it out.
    """
    probes = probes or probe(settings.paths, owners(tx))
    look = Look(tx, settings, probes.gateway_up, now, job_id, probes.lag.sleeps if probes.lag else ())
    found = [
        *of_gateway.conditions(tx, settings, probes, now),
        *of_tasks.conditions(look, probes),
        *of_messages.conditions(look),
        *_spent_budget(look),
        *conditions_of_features(look),
    ]
    return sorted((each for each in found if job_id in (None, each.job_id)), key=lambda each: each.severity != "error")


def _spent_budget(look: Look) -> list[Condition]:
    if not usage.has_cost(look.tx):  # an owner who pays for no model has no time zone loaded for this
        return []
    from openclaw_cli.ledger import budgets

    spent = budgets.spent_condition(look.tx, look.settings, look.now)
    return [spent] if spent else []


def condition_json(condition: Condition) -> dict[str, Any]:
    return present(
        code=condition.code, severity=condition.severity, detail=str(condition.detail), since=condition.since,
        fix=condition.fix, jobId=condition.job_id, taskId=condition.task_id, flowId=condition.flow_id,
        deliveryId=condition.delivery_id, agentId=condition.agent_id,
    )  # fmt: skip
