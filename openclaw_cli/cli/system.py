"""The `system` commands: events, and OpenClaw's names for the heartbeat's switch."""

from typing import Annotated, Literal

import typer

from openclaw_cli.cli.heartbeat import describe, switch
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.agent_choice import agent_id, chosen_agent
from openclaw_cli.cli.support.options import AgentOption, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, PipedJsonFlag, Styled, answer, print_json, say, warn
from openclaw_cli.core.durations import relative
from openclaw_cli.features.heartbeat import due, events
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import sessions
from openclaw_cli.store.commit import commit

app = make_app(
    "Queue an event for the main session.",
    client_flags=True,
    lacking={"presence": "No clients connect to the gateway. To see whether one runs: openclaw gateway status"},
    epilog=example('openclaw system event --text "The deploy is done." --mode now'),
)
switches = make_app(
    "The last patrol, and the switch for periodic ones.", epilog=example("openclaw system heartbeat last")
)
app.add_typer(switches, name="heartbeat")


@app.command(epilog=example('openclaw system event --text "The deploy is done." --mode now'))
def event(
    text: Annotated[str, typer.Option("--text", metavar="TEXT", help="What the agent is told.")],
    mode: Annotated[
        Literal["now", "next-heartbeat"],
        typer.Option("--mode", metavar="MODE", case_sensitive=False, help="now (once idle) or next-heartbeat."),
    ] = "next-heartbeat",
    session_key: Annotated[str, typer.Option(metavar="KEY", help="The session that is told.")] = "main",
    agent: AgentOption = None,
    json: JsonFlag = False,
) -> None:
    """Tell the agent something in its next patrol. The event is stored until then."""
    settings = context.settings()
    with context.store().read() as tx:
        key = sessions.key_for_turn(tx, settings, session_key, agent_id(agent))
        switched_on = due.is_enabled(tx)
    stored = commit(context.store(), events.add, settings.default_agent_id, key, text, wake=mode == "now", now=now_ms())
    answer(json, {"ok": True}, "ok")
    told = chosen_agent(stored.agent_id)
    by_hand = "openclaw heartbeat run" + ("" if told.id == settings.default_agent_id else f" --agent {told.id}")
    if stored.wake or (switched_on and told.patrol_every_ms):
        context.warn_if_no_gateway(f"the event waits.\nIt is also read by `{by_hand}`")
    else:
        warn(f"Periodic patrols are off, so after a day the event goes to the inbox.\nUse --mode now, or: {by_hand}")


@switches.command(epilog=example("openclaw system heartbeat last"))
def last(json: PipedJsonFlag = False) -> None:
    """The latest patrol of any agent. In JSON, null if there was none."""
    entry = next(iter(context.read(patrols.history, None, 1)), None)
    if json:
        print_json(entry)
    elif entry:
        say([Styled(f"{entry.agent_id}, {relative(entry.ts, now_ms())}: "), *describe(entry)])
    else:
        say("No patrol has run yet. Try one with: openclaw heartbeat run")


@switches.command(epilog=example("openclaw system heartbeat enable"))
def enable(json: PipedJsonFlag = False) -> None:
    """Resume the periodic patrols."""
    switch(True, json)


@switches.command(epilog=example("openclaw system heartbeat disable"))
def disable(json: PipedJsonFlag = False) -> None:
    """Stop every agent's periodic patrol. A wake still runs."""
    switch(False, json)
