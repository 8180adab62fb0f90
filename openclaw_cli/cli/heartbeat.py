"""The `heartbeat` commands."""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.agent_choice import agent_id, chosen_agent
from openclaw_cli.cli.support.options import AgentOption, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, answer, fields, print_json, progress, say
from openclaw_cli.cli.support.tables import Column, status_cell, table
from openclaw_cli.config.settings import Agent
from openclaw_cli.core.durations import format_duration, relative, rough_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import plural
from openclaw_cli.core.times import clock_time
from openclaw_cli.core.warnings import with_warnings
from openclaw_cli.features.heartbeat import due as heartbeat
from openclaw_cli.features.heartbeat.due import HeartbeatStatus
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import PatrolEntry
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Tx

app = make_app(
    "The patrol that works through HEARTBEAT.md, and speaks only when something needs you.",
    epilog=example("openclaw heartbeat run", "openclaw config set agents.defaults.heartbeat.every 1h"),
)

EveryAgent = Annotated[str | None, typer.Option("--agent", metavar="ID", help="Only this agent.")]

_WORDS = {
    "ok-token": "Nothing needs you.",
    "ok-empty": "Nothing needs you.",
    "no-heartbeat-file": "There is no checklist. Write one in {workspace}/HEARTBEAT.md",
    "empty-heartbeat-file": "The checklist asks for nothing. Add a line to {workspace}/HEARTBEAT.md",
    "no-tasks-due": "None of the checklist's tasks is due.",
    "unchanged": "The sources of the tasks that were due have not changed.",
    "quiet-hours": "It is outside the active hours.",
    "busy": "The agent has other work. See: openclaw tasks list",
    "duplicate": "Already sent within the last day.",
    "interrupted": "It was cut short.",
}


def describe(entry: PatrolEntry) -> list[Styled]:
    """Describe a patrol: its status and reason, then each detail on a line of its own."""
    outcome = entry.reason if entry.status == "skipped" else entry.status
    workspace = context.settings().agent(entry.agent_id).workspace
    meaning = _WORDS.get(outcome or "", "").format(workspace=workspace)
    details = (meaning, entry.preview, entry.error, with_warnings("", entry.warnings))
    lines = [Styled(f"\n{detail}") for detail in details if detail]
    return [status_cell(entry.status), Styled(f" ({entry.reason})", "dim"), *lines]


@app.command(epilog=example("openclaw heartbeat run --agent ops --json"))
def run(agent: AgentOption = None, json: JsonFlag = False) -> None:
    """Patrol now, with or without a gateway.

    Exits 1 only if the patrol failed.
    """
    from openclaw_cli.gateway.foreground import patrol_now

    chosen = chosen_agent(agent)
    with progress("Patrolling"):
        entry = patrol_now(context.settings(), chosen.id, context.hook_chain())
    answer(json, entry, describe(entry))
    if entry.status == "failed":
        raise typer.Exit(1)


@app.command(epilog=example("openclaw heartbeat status"))
def status(agent: EveryAgent = None, json: JsonFlag = False) -> None:
    """Each agent's checklist, next patrol and last one."""
    settings, now = context.settings(), now_ms()
    agents = [chosen_agent(agent)] if agent is not None else list(map(settings.agent, settings.agent_ids))
    with context.store().read() as tx:
        enabled = heartbeat.is_enabled(tx)
        rows = [(each, heartbeat.status(tx, each, now), _target(tx, each)) for each in agents]
    if json:
        print_json({"enabled": enabled, "agents": [_agent_status(*row) for row in rows]})
        return
    for number, row in enumerate(rows):
        if number:
            say()
        _say_status(*row, now)
    if any(current.enabled for _, current, _ in rows):
        context.warn_if_no_gateway("no patrol comes by itself")


def _target(tx: Tx, agent: Agent) -> str:
    from openclaw_cli.outbox.targets import heartbeat_target

    try:
        return str(heartbeat_target(tx, context.settings(), agent))
    except UserError as error:
        return f"inbox, as the target cannot be used: {error.cause}"


def _checklist(agent: Agent) -> str:
    from openclaw_cli.features.heartbeat.patrol import read_checklist

    try:
        checklist = read_checklist(context.settings(), agent)
    except UserError as error:
        return str(error)
    if checklist is None or checklist.is_empty:
        return "empty" if checklist else "none"
    tasks = [f"{check.name} (every {format_duration(check.every_ms)})" for check in checklist.checks]
    return "\n".join(tasks) or plural(sum(bool(line.strip()) for line in checklist.prose.split("\n")), "line")


class AgentStatus(Record, frozen=True, kw_only=True):
    """One agent in `heartbeat status --json`."""

    agent_id: str
    enabled: bool
    every_ms: int | None = None
    next_run_at_ms: int | None = None
    owed_since_ms: int | None = None
    events: int
    target: str
    workspace: str
    checklist: str
    last: PatrolEntry | None = None


def _agent_status(agent: Agent, current: HeartbeatStatus, target: str) -> AgentStatus:
    return AgentStatus(
        agent_id=agent.id,
        enabled=current.enabled,
        every_ms=current.every_ms,
        next_run_at_ms=current.next_at,
        owed_since_ms=current.owed_since,
        events=current.events,
        target=target,
        workspace=str(agent.workspace),
        checklist=_checklist(agent),
        last=current.last,
    )


def _say_status(agent: Agent, current: HeartbeatStatus, target: str, now: int) -> None:
    hours, last = agent.heartbeat.active_hours, current.last
    patrol = f"every {format_duration(current.every_ms)}" if current.every_ms else "off in the config"
    if current.every_ms and not current.enabled:
        patrol = "disabled. Undo that with: openclaw heartbeat enable"
    upcoming = None
    if current.owed_since is not None:
        upcoming = f"when the agent is idle (it has waited {rough_duration(now - current.owed_since)})"
    elif current.next_at is not None:
        due = current.next_at
        upcoming = f"{clock_time(due)} ({relative(due, now)})" if due > now else "due now"
    fields(
        [
            ("Agent", agent.id),
            ("Patrol", patrol),
            ("Active hours", hours and f"{hours.start} to {hours.end} {hours.zone or ''}".rstrip()),
            ("Next", upcoming),
            ("Workspace", agent.workspace),
            ("Checklist", _checklist(agent)),
            ("Alerts go to", target),
            ("Events waiting", current.events or None),
            ("Last", [Styled(f"{relative(last.ts, now)}: "), *describe(last)] if last else "never"),
        ]
    )


@app.command(epilog=example("openclaw heartbeat history --limit 100"))
def history(
    agent: EveryAgent = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many patrols.")] = 20,
    json: JsonFlag = False,
) -> None:
    """Past patrols, newest first, and why any was skipped."""
    now = now_ms()
    entries = context.read(patrols.history, agent_id(agent), limit)
    if json:
        print_json({"count": len(entries), "entries": entries})
        return
    table(
        [Column("When"), Column("Agent"), Column("Status"), Column("Reason"), Column("Said", flexible=True)],
        (
            (
                relative(each.ts, now),
                each.agent_id,
                status_cell(each.status),
                "job" if each.job_id else each.reason or "",
                each.error or with_warnings("", each.warnings) or each.preview or "",
            )
            for each in entries
        ),
        empty="No patrol has run yet. Try one with: openclaw heartbeat run",
    )


def switch(enabled: bool, json: bool) -> None:
    commit(context.store(), heartbeat.set_enabled, enabled)
    answer(
        json,
        {"ok": True, "enabled": enabled},
        "Periodic patrols are on." if enabled else "Periodic patrols are off. An event can still wake the agent.",
    )


@app.command(epilog=example("openclaw heartbeat enable"))
def enable(json: JsonFlag = False) -> None:
    """Resume the periodic patrols."""
    switch(True, json)


@app.command(epilog=example("openclaw heartbeat disable"))
def disable(json: JsonFlag = False) -> None:
    """Stop every agent's periodic patrol. A wake still runs."""
    switch(False, json)
