"""Everything that `status` shows, from indexes only, so that a large store costs no more than a small one."""

import msgspec

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition
from openclaw_cli.core.jobs import NO_END
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.times import local_day
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.heartbeat.due import HeartbeatStatus, status
from openclaw_cli.host.process.locks import gateway_pid
from openclaw_cli.ledger.tables import tasks, usage
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.store.database import Tx

SHOWN = 5


class Overview(msgspec.Struct, frozen=True):
    gateway_pid: int | None
    cron_enabled: bool
    jobs: int
    upcoming: list[Stored]
    running: list[Task]
    queued: int
    failing: list[Stored]
    failing_total: int
    paused: list[Stored]
    paused_total: int
    pending: int
    undelivered: int
    unread: int
    approvals: int
    heartbeats: list[HeartbeatStatus]
    tokens_today: int
    cost_today: float
    conditions: list[Condition]


def overview(tx: Tx, settings: Settings, now: int) -> Overview:
    failing, failing_total = jobs.failing(tx, SHOWN)
    paused, paused_total = jobs.paused(tx, now, SHOWN)
    pending, undelivered = deliveries.totals(tx)
    spent = usage.since(tx, local_day(now))
    agents = map(settings.agent, settings.agent_ids)
    patrolling = [agent for agent in agents if agent.patrol_every_ms] or [settings.agent()]
    return Overview(
        gateway_pid=gateway_pid(settings.paths),
        cron_enabled=settings.config.cron.enabled,
        jobs=jobs.total(tx),
        upcoming=sorted(jobs.upcoming(tx, SHOWN), key=lambda row: row.next_run or NO_END),
        running=tasks.running(tx),
        queued=tasks.total(tx, status="queued"),
        failing=failing,
        failing_total=failing_total,
        paused=paused,
        paused_total=paused_total,
        pending=pending,
        undelivered=undelivered,
        unread=inbox.unread(tx),
        approvals=inbox.approvals_waiting(tx),
        heartbeats=[status(tx, agent, now) for agent in patrolling],
        tokens_today=sum(each.total_tokens for each in spent),
        cost_today=round(sum(each.cost_usd for each in spent), 8),
        conditions=conditions(tx, settings, now),
    )
