"""The gateway's own conditions: it is missing or stalled, or it has met a fault that only it can see."""

import shlex
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition, Severity, Tell
from openclaw_cli.core.durations import rough_words
from openclaw_cli.core.phrases import Gist, Words, say
from openclaw_cli.core.remedies import READ_LOGS, START_GATEWAY, Remedy, RunCommand, openclaw
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

Fault = Literal["config_broken", "ping_failing", "inbound_down", "gateway_stalled"]

_FAULTS: dict[Fault, tuple[Severity, Words, Remedy]] = {
    "config_broken": ("error", say("Broken config"), openclaw("doctor")),
    "ping_failing": ("warn", say("The gateway's ping fails"), openclaw("config get gateway.ping")),
    "inbound_down": ("error", say("Inbound hooks or metrics are down"), READ_LOGS),
    "gateway_stalled": ("error", say("The gateway stalled"), READ_LOGS),
}
_WAS_STALLED = say("The gateway was stalled, and nothing started or was sent meanwhile.")


class _Reported(msgspec.Struct, frozen=True, array_like=True):
    since: int
    detail: str
    may_pass: bool = False  # by itself, as a gap in the network does


def report(tx: Tx, code: Fault, detail: str | None, now: int, *, may_pass: bool = False) -> None:
    """Leave a fault where every process can read it. None says that it is over."""
    known = _reported(tx, code)
    switches.put(tx, f"fault:{code}", detail and to_json(_Reported(known.since if known else now, detail, may_pass)))
    tx.wake("health")


def report_stall(tx: Tx, stalled: bool, now: int) -> None:
    report(tx, "gateway_stalled", str(_WAS_STALLED) if stalled else None, now)
    if stalled:
        _restart_waits(tx, now)


def start_afresh(tx: Tx, now: int, *, lasting: bool = True) -> None:
    """Clear the faults that a start mends: a new gateway has read its config, and is not stalled."""
    if lasting:  # with single passes, no wait would ever be over
        _restart_waits(tx, now)
    report(tx, "config_broken", None, now)
    report(tx, "gateway_stalled", None, now)


def _restart_waits(tx: Tx, now: int) -> None:
    """While no gateway was at work, no busy agent kept a patrol waiting, and no outage could be seen to pass."""
    switches.put(tx, "back-at", str(now))
    for agent_id in patrols.owed(tx):
        patrols.change(tx, agent_id, owed_since=now)


def back_at(tx: Tx) -> int:
    """When a gateway last started, or went on after a stall."""
    return from_json(switches.get(tx, "back-at"), int, 0)


def _reported(tx: Tx, code: Fault) -> _Reported | None:
    stored = switches.get(tx, f"fault:{code}")
    return from_json(stored, _Reported, _Reported(0, stored)) if stored else None


def fault(code: Fault, detail: Words, since: int) -> Condition:
    severity, title, remedy = _FAULTS[code]
    # A stall is over by the time that it can be told, and the runs that it cost are told of as missed.
    tell: Tell = "never" if code == "gateway_stalled" else "at-once"
    return Condition(
        topic="gateway", severity=severity, code=code, title=title, detail=detail, remedy=remedy, since=since, tell=tell
    )


def conditions(tx: Tx, settings: Settings, probes: Probes, now: int) -> Iterator[Condition]:
    config, gateway_up, lag = settings.config, probes.gateway_up, probes.lag
    if lag and lag.stalled:
        detail = say(
            "The gateway (pid {pid}) has been stalled for {duration}, so nothing starts.",
            pid=lag.pid,
            duration=rough_words(lag.ms),
        )
        yield fault("gateway_stalled", detail, now - lag.ms)
    # A fault outlasts its gateway, so that a restart neither clears it nor tells it again.
    applies: dict[Fault, object] = {
        "config_broken": gateway_up,
        "ping_failing": config.gateway.ping,
        "inbound_down": gateway_up and config.opens_port,
        "gateway_stalled": lag and not lag.stalled,
    }
    for code, wanted in applies.items():
        if wanted and (known := _reported(tx, code)):
            found = fault(code, _WAS_STALLED if code == "gateway_stalled" else known.detail, known.since)
            yield replace(found, tell="if-it-stays") if known.may_pass else found
    if not gateway_up:
        yield from _down(tx, settings, now)
    yield from _unwritable(settings, probes, now)


def _unwritable(settings: Settings, probes: Probes, now: int) -> Iterator[Condition]:
    """The condition `store_unwritable`. `store_alarm.py` tells of it, since announcing takes a write."""
    state = settings.paths.state
    cause = (
        say("The disk of {state} is full.", state=str(state))
        if probes.disk_is_full
        else probes.lag and probes.lag.unwritable
    )
    if probes.is_read_only:
        cause = say("The state folder {state} is read-only.", state=str(state))
    if cause:
        yield Condition(
            topic="gateway",
            severity="error",
            code="store_unwritable",
            title=say("Nothing can be saved"),
            detail=say("No job can start, since nothing can be saved. {cause}", cause=cause),
            remedy=RunCommand(f"df -h {shlex.quote(str(state))}") if probes.disk_is_full else openclaw("doctor"),
            since=now,
            tell="never",
        )


def _down(tx: Tx, settings: Settings, now: int) -> Iterator[Condition]:
    """The condition `gateway_down`, if work waits. It is never announced: only a command sees it, and prints it."""
    due = jobs.next_due(tx)
    waiting = {
        "jobs will not fire": settings.config.cron.enabled and (due is not None or jobs.watching(tx)),
        "queued tasks will not start": tasks.total(tx, status="queued"),
        "messages will not be sent": deliveries.heads(tx),
        "events will not wake the agent": patrols.agents_to_wake(tx),
        "chats will not be heard": settings.config.channels.any_listens,
    }
    if effects := [effect for effect, applies in waiting.items() if applies]:
        detail = Gist(
            f"No gateway is running, so {', and '.join(effects)}.",
            say("No gateway is running, so the work that waits is not done."),
        )
        since = min(due or now, now)
        yield Condition(
            topic="gateway",
            severity="warn",
            code="gateway_down",
            title=say("No gateway"),
            detail=detail,
            remedy=START_GATEWAY,
            since=since,
            tell="never",
        )
