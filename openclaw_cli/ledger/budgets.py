"""The config's `budget`: what all model calls together may cost, and how many of them one run may make.

A job's own daily budget is in `features/cron/budgets.py`. `turns.over_budget` asks both.
"""

import math
from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition, Subject
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.remedies import Remedy, advise, openclaw
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.text import dollars
from openclaw_cli.core.times import local_day
from openclaw_cli.ledger.tables import tasks, usage
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json

LOW_SHARE = 0.8
_SPENT_AT = "budget-spent-at"
_INCIDENT = "budget_spent|"
RAISE_IT = say("To allow more, run:")


class Limit(NamedTuple):
    """A limit in US dollars, and what has been spent of it."""

    key: Literal["dailyCost", "monthlyCost"]
    first_day: str
    allowed: float
    spent: float

    @property
    def left(self) -> float:
        return round(self.allowed - self.spent, 8)

    @property
    def remedy(self) -> Remedy:
        return openclaw(f"config set budget.{self.key} {math.ceil(2 * max(self.allowed, self.spent))}")

    @property
    def why_stopped(self) -> Words:
        spent, allowed = dollars(self.spent), dollars(self.allowed)
        if self.key == "dailyCost":
            return say(
                "Models have cost {spent} today, and the budget is {allowed}. Jobs, patrols and hooks call no"
                " paid model until tomorrow. Your own messages are still answered.",
                spent=spent,
                allowed=allowed,
            )
        return say(
            "Models have cost {spent} this month, and the budget is {allowed}. Jobs, patrols and hooks "
            "call no paid model until next month. Your own messages are still answered.",
            spent=spent,
            allowed=allowed,
        )


def limits(tx: Tx, settings: Settings, now: int) -> list[Limit]:
    """The limits that are turned on, the month's first."""
    budget, today = settings.config.budget, local_day(now)
    wanted = (
        Limit("monthlyCost", f"{today[:7]}-01", budget.monthly_cost, 0),
        Limit("dailyCost", today, budget.daily_cost, 0),
    )
    return [each._replace(spent=usage.cost_between(tx, each.first_day, today)) for each in wanted if each.allowed]


def spent_limit(tx: Tx, settings: Settings, now: int) -> Limit | None:
    return next((each for each in limits(tx, settings, now) if each.left <= 0), None)


def spent_condition(tx: Tx, settings: Settings, now: int) -> Condition | None:
    limit = spent_limit(tx, settings, now)
    return limit and Condition(
        topic="gateway",
        severity="error",
        code="budget_spent",
        title=say("The budget is spent"),
        detail=limit.why_stopped,
        remedy=limit.remedy,
        advice=RAISE_IT,
        since=_spent_since(tx, now),
        key=f"{_INCIDENT}{limit.first_day}",
    )


def is_its_incident(key: str) -> bool:
    """Whether the incident is a spent budget's. The jobs that it has held back stay in it for as long as it lasts."""
    return key.startswith(_INCIDENT)


def _spent_since(tx: Tx, now: int) -> int:
    """When a call last took the spending past a limit."""
    return from_json(switches.get(tx, _SPENT_AT), int, now)


def is_exempt(spec: RunSpec) -> bool:
    """Whether the turn counts but is never refused, since a person asked for this very turn."""
    return spec.trigger == "user" and not (spec.depth or spec.job_id or spec.hook_chain)


def run_of(tx: Tx, spec: RunSpec) -> str:
    """The run whose calls this turn's count as. A job's run in each of its projects is one of its own."""
    task = tasks.get(tx, spec.id)
    return f"{task.root if task else spec.id} {spec.place.project or ''}"


def refusal(
    tx: Tx, settings: Settings, spec: RunSpec, now: int, *, is_free: bool, under_way: Collection[str] = ()
) -> Outcome | None:
    """How the turn ends if it may make no further call. `under_way` has the run of each call that is not yet counted.

    A spent limit skips a turn, since the owner is told of that once for all of them.
    """
    if is_exempt(spec):
        return None
    if most := settings.config.budget.calls_per_run:
        run = run_of(tx, spec)
        if usage.calls_of(tx, run) + sum(each == run for each in under_way) >= most:
            error = (
                f"Stopped after {most:,} model calls, which is all that one run may make with its subagents and steps."
            )
            remedy = advise(RAISE_IT, openclaw(f"config set budget.callsPerRun {2 * most}"))
            return Outcome("failed", error=f"{error} {remedy}", reason="budget")
    limit = None if is_free else spent_limit(tx, settings, now)
    return limit and Outcome("skipped", error=f"{limit.why_stopped} {advise(RAISE_IT, limit.remedy)}", reason="budget")


def with_what_is_left(tx: Tx, settings: Settings, spec: RunSpec, now: int) -> RunSpec:
    """The spec for a worker, which cannot ask the store before each call."""
    if is_exempt(spec):
        return spec
    most = settings.config.budget.calls_per_run
    left = replace(
        spec.budget,
        shared_cost_usd=min((each.left for each in limits(tx, settings, now)), default=None),
        calls=most - usage.calls_of(tx, run_of(tx, spec)) if most else None,
    )
    return replace(spec, budget=left)


def after_spending(tx: Tx, settings: Settings, now: int) -> None:
    """Tell the owner, once for each limit and period, that little is left. A spent limit is a condition."""
    found = limits(tx, settings, now)
    if any(each.left <= 0 for each in found):
        switches.put(tx, _SPENT_AT, switches.get(tx, _SPENT_AT) or str(now))
        tx.wake("health")
        return
    switches.put(tx, _SPENT_AT, None)
    for limit in found:
        switch, told = f"budget-low:{limit.key}", f"{limit.first_day} {limit.allowed}"
        if limit.spent >= round(limit.allowed * LOW_SHARE, 8) and switches.get(tx, switch) != told:
            switches.put(tx, switch, told)
            from openclaw_cli.outbox import notices

            notices.tell(tx, _running_low(limit), now)
            tx.wake("health")


def _running_low(limit: Limit) -> Notice:
    spent, allowed, percent = dollars(limit.spent), dollars(limit.allowed), int(100 * limit.spent / limit.allowed)
    if limit.key == "dailyCost":
        used = say(
            "Models have cost {spent} today, which is {percent}% of the budget of {allowed}.",
            spent=spent,
            percent=percent,
            allowed=allowed,
        )
    else:
        used = say(
            "Models have cost {spent} this month, which is {percent}% of the budget of {allowed}.",
            spent=spent,
            percent=percent,
            allowed=allowed,
        )
    detail = say("{used} When it is spent, jobs, patrols and hooks stop calling paid models.", used=used)
    return Notice("budget_low", Subject(), say("The budget is running low"), detail, limit.remedy, RAISE_IT)
