"""Patrols and events that are owed."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from openclaw_cli.config.settings import Agent
from openclaw_cli.core.conditions import Code, Condition, Severity, Tell
from openclaw_cli.core.durations import DAY, MINUTE, rough_words
from openclaw_cli.core.gists import warning_words
from openclaw_cli.core.phrases import Words, brief, say, say_count
from openclaw_cli.core.remedies import READ_LOGS, START_GATEWAY, Remedy, openclaw
from openclaw_cli.features.heartbeat import due
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import PatrolEntry
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.database import Tx

LATE_MS = 30 * MINUTE
_LOOK_BACK = 20
# Entries that do not say whether a patrol can do its work.
_PUT_OFF = ("busy", "quiet-hours", "interrupted", "no-tasks-due", "budget")
_NO_CHECKLIST = ("no-heartbeat-file", "empty-heartbeat-file")
_HISTORY = openclaw("heartbeat history")


def _about(
    agent_id: str,
    severity: Severity,
    code: Code,
    title: Words,
    detail: Words,
    remedy: Remedy,
    since: int,
    tell: Tell = "at-once",
) -> Condition:
    return Condition(
        topic="heartbeat",
        severity=severity,
        code=code,
        title=title,
        detail=detail,
        remedy=remedy,
        since=since,
        tell=tell,
        agent_id=agent_id,
    )


def conditions(look: Look) -> Iterator[Condition]:
    tx, settings, gateway_up, now = look.tx, look.settings, look.gateway_up, look.now
    tell: Tell = "if-it-lasts" if gateway_up else "never"
    remedy = READ_LOGS if gateway_up else START_GATEWAY
    for agent in map(settings.agent, settings.agent_ids):
        status = due.status(tx, agent, now)
        yield from _patrols(tx, agent, status, now)
        if status.owed_since is not None:
            if look.waited(status.owed_since) > min(2 * agent.patrol_every_ms or LATE_MS, LATE_MS):
                waited = rough_words(now - status.owed_since)
                yield _about(
                    agent.id,
                    "warn",
                    "heartbeat_starved",
                    say("Heartbeat waits"),
                    say(
                        "The heartbeat of {id} has waited {waited} for the agent to be idle.",
                        id=agent.id,
                        waited=waited,
                    ),
                    openclaw("config set agents.defaults.heartbeat.skipWhenBusy false"),
                    status.owed_since,
                    tell,
                )
        elif status.next_at is not None and look.waited(status.next_at) > LATE_MS and _has_work(tx, agent, status, now):
            detail = say(
                "The heartbeat of {id} was due {duration} ago.", id=agent.id, duration=rough_words(now - status.next_at)
            )
            yield _about(
                agent.id, "warn", "heartbeat_late", say("Heartbeat late"), detail, remedy, status.next_at, tell
            )
    # An event that asks for no wake goes to the inbox after a day, so it is late only once that has not happened.
    for agent_id, count, since in patrols.late_events(tx, now - LATE_MS, now - DAY - LATE_MS):
        if look.waited(since) < LATE_MS:
            continue
        detail = say(
            "The agent {agent_id} has not read {events} for {duration}.",
            agent_id=agent_id,
            events=say_count("{count:,} event", "{count:,} events", count),
            duration=rough_words(now - since),
        )
        yield _about(agent_id, "warn", "event_late", say("Events wait"), detail, openclaw("heartbeat run"), since, tell)


def _has_work(tx: Tx, agent: Agent, status: due.HeartbeatStatus, now: int) -> bool:
    """Whether a due patrol is late. It also stays due while it runs, in quiet hours and with no checklist."""
    from openclaw_cli.ledger.tables import sessions

    running = any(each.agent_id == agent.id and each.started_by == "heartbeat" for each in sessions.leases(tx))
    wanted = status.last is not None and status.last.reason not in _NO_CHECKLIST
    return wanted and not running and due.in_active_hours(agent, now)


def _failures_in_a_row(tx: Tx, agent: Agent, *, is_periodic: bool) -> list[PatrolEntry]:
    """The failed patrols since the last that did its work, newest first."""
    latest = (each for each in patrols.history(tx, agent.id, _LOOK_BACK) if not each.job_id)
    telling = [each for each in latest if not (each.status == "skipped" and each.reason in _PUT_OFF)]
    failures = list(filter(_has_failed, telling))
    # An event's turn reads no checklist, so its success does not mend a periodic patrol that failed.
    if is_periodic and failures and failures[0].reason != "wake":
        telling = [each for each in telling if _has_failed(each) or each.reason != "wake"]
    # Nor does the turn in which a patrol, having failed on its checklist, went on to read its events.
    failed_at = {each.ts for each in failures}
    telling = [each for each in telling if _has_failed(each) or each.ts - each.duration_ms not in failed_at]
    return list(takewhile(_has_failed, telling))


def _has_failed(entry: PatrolEntry) -> bool:
    return entry.status == "failed"


def _patrols(tx: Tx, agent: Agent, status: due.HeartbeatStatus, now: int) -> Iterator[Condition]:
    """How the latest patrols ended. With no periodic patrol to put it right, that holds for a day."""
    if not status.last or not (status.enabled or now - status.last.ts < DAY):
        return
    failed = _failures_in_a_row(tx, agent, is_periodic=status.enabled)
    # A patrol that reached no model does not show that a failure of the heartbeat's own is over.
    own = [each for each in failed if not each.provider]
    for last in failed[:1] + (own[:1] if failed and failed[0].provider else []):
        detail = say("The heartbeat of {id} failed: {error}", id=agent.id, error=last.error or "")
        failing = _about(
            agent.id, "error", "heartbeat_failing", say("Heartbeat failed"), detail, _HISTORY, failed[-1].ts
        )
        name = f"the heartbeat of {agent.id}"
        yield replace(failing, cause=last.error_cause or "", name=name, provider=last.provider, seen_at=last.ts)
    state = patrols.state(tx, agent.id)
    if state.last_warnings and status.last.reason not in _NO_CHECKLIST:
        said = brief(warning_words(state.last_warnings))
        yield _about(
            agent.id,
            "warn",
            "run_warning",
            say("Heartbeat warning"),
            say("The heartbeat of {id} could not do all of its work: {said}", id=agent.id, said=said),
            _HISTORY,
            state.warned_since or now,
            "never" if failed or state.warnings_were_sent else "at-once",
        )
