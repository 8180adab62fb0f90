"""The condition that the budget for all model calls is spent."""

from collections.abc import Iterator

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition
from openclaw_cli.ledger import budgets
from openclaw_cli.store.database import Tx


def conditions(tx: Tx, settings: Settings, now: int) -> Iterator[Condition]:
    if limit := budgets.spent_limit(tx, settings, now):
        yield Condition(
            topic="gateway",
            severity="error",
            code="budget_spent",
            title="The budget is spent",
            detail=limit.why_stopped,
            remedy=limit.remedy,
            advice=budgets.RAISE_IT,
            since=budgets.spent_since(tx, now),
            key=f"budget_spent|{limit.first_day}",
        )
