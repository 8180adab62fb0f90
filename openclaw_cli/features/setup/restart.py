"""Restart the gateway, and find out what became of the runs that were under way."""

import os
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.host.process import locks
from openclaw_cli.host.process.family import MARK
from openclaw_cli.host.process.lag import gateway_lag
from openclaw_cli.ledger import gateways
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store, Tx

Fate = Literal["finished", "runs-again", "ended"]


class AffectedRun(NamedTuple):
    task: Task
    fate: Fate


def ask(store: Store, gateway: gateways.Entry, deadline: int | None) -> None:
    if not gateway.lasting:
        raise UserError(
            f"The gateway (pid {gateway.pid}) is making a single pass, and ends by itself.",
            "For one that stays: openclaw gateway start",
        )
    _refuse_if_stalled(store)
    commit(store, gateways.ask_to_make_way, gateways.Request(gateway.owner, deadline))


def _refuse_if_stalled(store: Store) -> None:
    lag = gateway_lag(store.paths)
    if lag and lag.stalled:
        raise UserError(
            f"The gateway (pid {lag.pid}) is stalled, so it cannot restart itself.",
            f"End it and its runs with: kill -9 {lag.pid}\nThen run: openclaw gateway start",
        )


def is_run_by(gateway: gateways.Entry) -> bool:
    """Whether this process is part of the gateway's own work, which must end before it restarts."""
    return os.environ.get(MARK, "").startswith(f"{gateway.owner}-")


def wait_for_its_end(store: Store, gateway: gateways.Entry, waiting: Callable[[Task], None]) -> list[AffectedRun]:
    """Wait until the gateway has gone. `waiting` is called for each run that is under way now."""
    with store.read() as tx:
        under_way = [task for task in tasks.running(tx) if task.owner == gateway.owner]
    for task in under_way:
        waiting(task)
    while locks.owner_is_alive(store.paths, gateway.owner) and not _has_successor(store, gateway):
        time.sleep(0.05)
    with store.read() as tx:
        awaited = (tasks.get(tx, task.id) for task in under_way)
        cut_off = (task for task in tasks.listed(tx, None, "cancelled", 1_000) if task.reason == "shutdown")
        affected = {task.id: task for task in (*awaited, *cut_off) if task and task.owner == gateway.owner}
        return [AffectedRun(task, _fate(tx, task)) for task in affected.values()]


def _has_successor(store: Store, gateway: gateways.Entry) -> bool:
    """Whether another gateway is ready. Outside a service it has the old one's pid, which so seems to live on."""
    with store.read() as tx:
        return gateways.ready(tx, store.paths) not in (None, gateway)


def _fate(tx: Tx, task: Task) -> Fate:
    if task.reason not in ("shutdown", "lost") and not task.is_active:
        return "finished"
    if task.flow_id and task.step_id:
        step = flows.steps(tx, task.flow_id).get(task.step_id)
        return "runs-again" if step and step.task_id != task.id else "ended"
    attempts = tasks.of_request(tx, task) if task.job_id else []
    again = any(each.project == task.project and each.attempt > task.attempt for each in attempts)
    return "runs-again" if again else "ended"
