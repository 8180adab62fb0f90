"""Mend what is inconsistent in the store, and prune what has expired."""

from collections.abc import Callable

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.times import iso_utc
from openclaw_cli.features.cron.tables import jobs, tallies
from openclaw_cli.features.flows import conditions
from openclaw_cli.features.flows.engine import advance
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.heartbeat import events
from openclaw_cli.ledger import control, lifecycle, retention, sessions
from openclaw_cli.ledger.recovery import dead_owners, recover
from openclaw_cli.ledger.tables import tasks, usage
from openclaw_cli.ledger.tables.sessions import Session
from openclaw_cli.outbox import attachments, notices, wording
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.store import idempotency, outputs
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store, Tx
from openclaw_cli.store.rows import CHUNK

KEEP_REMOVED_JOBS_MS = tallies.KEEP_DAYS * DAY  # a report names them for as long
KEEP_ARCHIVED_MS = 30 * DAY
KEEP_USAGE_MS = 400 * DAY
KEEP_IDEMPOTENCY_MS = DAY

RECOVERED = "dead tasks ended"


def mend_tasks(tx: Tx, settings: Settings) -> int:
    """Put right the times that the audit finds missing or out of order. Only a hand edit leaves such rows."""
    suspects = tasks.suspect(tx, CHUNK)
    for task in suspects:
        started = None if task.started_at is None else max(task.started_at, task.created_at)
        ended = None if task.is_active else max(task.ended_at or 0, started or task.created_at)
        kept = settings.config.tasks.keep_ms(task.status)
        tasks.update(tx, task.id, started_at=started, ended_at=ended, cleanup_after=ended and ended + kept)
    return len(suspects)


def mend_flows(tx: Tx, settings: Settings, now: int) -> int:
    """Mark as lost each flow whose plan cannot be read, and each step whose task is gone, which blocks its flow."""
    mended = 0
    for flow in flows.unfinished(tx):
        if error := conditions.unreadable(flow):
            flows.update(tx, flow.id, status="lost", error=error, ended_at=now, updated_at=now)
            inbox.withdraw_approvals(tx, flow.id, now)
            for step in flows.steps(tx, flow.id).values():
                control.cancel(tx, settings, step.task_id or "", error, now)
            lost = Outcome("lost", error=error, reason="lost")
            if not lifecycle.finish_if_running(tx, settings, flow.task_id or "", lost, now):
                notices.tell(tx, wording.flow_lost(Subject(), flow.name, error), now)
        elif orphans := conditions.steps_without_task(tx, flow):
            for step in orphans:
                flows.update_step(tx, flow.id, step.id, status="lost", error="Its task is gone.")
            advance(tx, settings, flow.id, now)
        else:
            continue
        mended += 1
    return mended


def _prune_the_rest(tx: Tx, settings: Settings, now: int) -> int:
    events.expire(tx, now)
    return (
        deliveries.prune(tx, now - settings.config.tasks.keep_ms())
        + inbox.prune(tx, now - KEEP_ARCHIVED_MS)
        + jobs.forget_removed(tx, now - KEEP_REMOVED_JOBS_MS)
        + outputs.prune(tx)
        + tallies.prune(tx, now)
        + usage.prune(tx, iso_utc(max(now - KEEP_USAGE_MS - DAY, 0))[:10])
        + usage.prune_calls(tx, now - settings.config.tasks.keep_ms())
        + idempotency.prune(tx, now - KEEP_IDEMPOTENCY_MS)
    )


def preview(tx: Tx, settings: Settings, now: int) -> dict[str, int]:
    """What `recover` and the clean-ups would do, by the clean-ups' names."""
    dead, expired = dead_owners(tx, settings.paths), sessions.expired(tx, settings, now)
    broken = (conditions.unreadable(flow) or conditions.steps_without_task(tx, flow) for flow in flows.unfinished(tx))
    return {
        RECOVERED: sum(task.owner in dead for task in tasks.running(tx)),
        "tasks mended": len(tasks.suspect(tx, -1)),
        "flows mended": sum(map(bool, broken)),
        "tasks pruned": retention.expired(tx, settings, now),
        "flows pruned": flows.expired(tx, now - settings.config.tasks.keep_ms()),
        "sessions pruned": len(expired.aged + expired.capped),
    }


def clean_ups(settings: Settings, now: int) -> dict[str, Callable[[Tx], int]]:
    """The clean-up steps, by name. Each does one chunk and counts its rows: repeat it until the count is 0."""
    return {
        "tasks mended": lambda tx: mend_tasks(tx, settings),
        "flows mended": lambda tx: mend_flows(tx, settings, now),
        "tasks redated": lambda tx: retention.redate(tx, settings),
        "tasks pruned": lambda tx: retention.prune(tx, settings, now),
        "flows pruned": lambda tx: flows.prune(tx, now - settings.config.tasks.keep_ms()),
        "sessions pruned": lambda tx: len(sessions.prune(tx, settings, now).all),
        "other records pruned": lambda tx: _prune_the_rest(tx, settings, now),
    }


def apply(store: Store, settings: Settings, now: int) -> dict[str, int]:
    """Do what `preview` counts."""
    done = {RECOVERED: commit(store, recover, settings, now)}
    for name, clean_up in clean_ups(settings, now).items():
        done[name] = 0
        while chunk := commit(store, clean_up):
            done[name] += chunk
    attachments.sweep(settings.paths, commit(store, deliveries.copies_wanted), now)
    return done


def reset_session(tx: Tx, settings: Settings, name: str, agent_id: str | None, now: int) -> Session:
    recover(tx, settings, now)  # a turn whose process has died does not hold its session
    return sessions.reset(tx, sessions.find(tx, settings, name, agent_id), now)


def delete_session(tx: Tx, settings: Settings, session: Session, now: int, *, dry_run: bool) -> None:
    recover(tx, settings, now)
    sessions.delete(tx, session, dry_run=dry_run)


def prune_sessions(
    store: Store, settings: Settings, now: int, agent_id: str | None, spared: set[str]
) -> sessions.Expired:
    gone = sessions.Expired([], [])
    while (chunk := commit(store, sessions.prune, settings, now, agent_id, spared)).all:
        gone = sessions.Expired(gone.aged + chunk.aged, gone.capped + chunk.capped)
    return gone
