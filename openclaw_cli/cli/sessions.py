"""The `sessions` commands."""

import sys
from itertools import islice
from typing import Annotated, Any

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.agent_choice import agent_id
from openclaw_cli.cli.support.groups import refusing
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import AgentOption, DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, answer, fields, print_json, say, warn
from openclaw_cli.cli.support.tables import Column, SpooledRows, status_cell, table
from openclaw_cli.core import session_keys
from openclaw_cli.core.durations import MINUTE, relative
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.text import one_line, plural, short_id
from openclaw_cli.core.transcript import Message
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import sessions
from openclaw_cli.ledger.session_views import Listed, listed, session_json, status_of
from openclaw_cli.ledger.tables import sessions as stored
from openclaw_cli.store.commit import commit

KeyArgument = Annotated[str, typer.Argument(metavar="KEY", help="A session's key, or a short name such as main.")]
AllAgents = Annotated[bool, typer.Option("--all-agents", help="Those of every agent.")]

_Command = refusing(
    {
        "--store": "All sessions are in one store. Choose another with OPENCLAW_STATE_DIR.",
        "--fix-missing": "Leave it out: a session and its transcript are stored together, so neither goes missing.",
        "--fix-dm-scope": "Leave it out: there are no sessions of direct messages.",
    }
)
_OTHER_COMMANDS = {
    "tail": "See a session's last messages with: openclaw sessions show KEY --limit 10",
    "export-trajectory": "Print a whole session with: openclaw sessions show KEY --json",
    "compact": "A session is trimmed to fit its model by itself. Empty one with: openclaw sessions reset KEY",
}

app = make_app(
    "The agent's conversations. With no command, list them.",
    epilog=example("openclaw sessions --json", "openclaw sessions show main"),
    client_flags=True,
    lists_by_default=True,
    lacking=_OTHER_COMMANDS,
)


def _scope(agent: str | None, all_agents: bool) -> str | None:
    """The agent whose sessions are meant, or None for every agent's."""
    if agent is not None and all_agents:
        raise UserError("--agent and --all-agents contradict each other.", "Give one of them.")
    return None if all_agents else agent_id(agent) or context.settings().default_agent_id


def _limit(typed: str) -> int | None:
    if typed.lower() == "all":
        return None
    if not (typed.isdecimal() and len(typed) < 10 and int(typed)):
        raise UserError(f"--limit is {typed!r}.", "Give a whole number from 1, or all.")
    return int(typed)


@app.command("list", cls=_Command, epilog=example("openclaw sessions --active 60 --all-agents"))
def list_sessions(
    agent: AgentOption = None,
    all_agents: AllAgents = False,
    active: Annotated[int | None, typer.Option(min=1, metavar="MINUTES", help="Only those used since then.")] = None,
    limit: Annotated[str, typer.Option(metavar="N", help="How many, or all.")] = "100",
    verbose: Annotated[bool, typer.Option("--verbose", help="Also the model, and what started each.")] = False,
    json: JsonFlag = False,
) -> None:
    """The sessions, newest first. A job's isolated runs are one row."""
    settings, now = context.settings(), now_ms()
    scope = _scope(agent, all_agents)
    most = _limit(limit)
    since = now - active * MINUTE if active else 0
    columns = [Column("Key"), Column("Label", flexible=True), Column("Used"), Column("Status")]
    columns += [Column("Tokens", right=True), *([Column("Model", flexible=True), Column("By")] if verbose else [])]
    with context.store().read() as tx:
        by_agent = stored.listed_by_agent(tx, scope, since)
        total = sum(by_agent.values())
        shown = min(total, most or total)
        found = islice(listed(tx, settings, scope, since), shown)
        if json:
            counts = {"count": shown, "totalCount": total, "limitApplied": most, "hasMore": shown < total}
            items = {"activeMinutes": active, "sessions": (session_json(settings, row, now) for row in found)}
            document = spooled(_stores(scope, [*settings.agent_ids, *by_agent]) | counts | items)
        else:
            rows = SpooledRows(_cells(row, now)[: len(columns)] for row in found)
    if json:
        print_spooled(document)
        return
    table(columns, rows, empty='No sessions. Start one with: openclaw agent --message "TEXT"')
    if shown < total:
        warn(f"{total - shown:,} more. See them with: --limit all")


def _stores(scope: str | None, agents: list[str]) -> dict[str, Any]:
    """Where the sessions are kept, under OpenClaw's keys. It has a file for each agent."""
    path = str(context.paths().database)
    if scope:
        return {"path": path}
    stores = [{"agentId": each, "path": path} for each in dict.fromkeys(agents)]
    return {"path": None, "allAgents": True, "stores": stores}


def _cells(row: Listed, now: int) -> list[str | Styled]:
    session = row.session
    source, _, last = session.listed_key.rpartition(":")
    return [
        f"{source}:{short_id(last)}" if source.endswith(":cron") and sys.stdout.isatty() else session.listed_key,
        session.label + (f" ({row.runs:,} runs)" if row.runs > 1 else ""),
        relative(session.updated_at, now),
        status_cell(row.status or "idle"),
        f"{session.input_tokens + session.output_tokens:,}",
        f"{session.provider}/{session.model}" if session.model else "",
        session.started_by,
    ]


@app.command(epilog=example("openclaw sessions show main --limit 10"))
def show(
    key: KeyArgument,
    agent: AgentOption = None,
    limit: Annotated[str, typer.Option(metavar="N", help="Only the last N messages.")] = "all",
    json: JsonFlag = False,
) -> None:
    """A session and its messages. A job's key, or the start of one, stands for its latest run."""
    settings, now, most = context.settings(), now_ms(), _limit(limit)
    with context.store().read() as tx:
        session = sessions.find(tx, settings, key, agent_id(agent))
        row = Listed(session, status_of(tx, settings, session))
        messages = sessions.said_in(tx, session.key)
    shown = messages[-most:] if most else messages
    if json:
        prompt = session.last_prompt
        print_json(session_json(settings, row, now) | present(key=session.key, lastPrompt=prompt, messages=shown))
        return
    _, label, used, status, tokens, model, started_by = _cells(row, now)
    fields([("Key", session.key), ("Label", label), ("Status", status), ("Messages", f"{len(messages):,}")])
    if session.id:
        fields([("Used", used), ("Begun by", started_by), ("Model", model or None), ("Tokens", tokens)])
    for message in shown:
        _say_message(message)


def _say_message(message: Message) -> None:
    if message.role == "tool":
        say(Styled(f"  {one_line(message.text, 300)}", "red" if message.is_error else "dim"))
        return
    say(Styled(f"\n{message.role}:", "bold"))
    if message.text or not message.tool_calls:
        say(message.text or Styled("(Nothing to report.)", "dim"))
    for call in message.tool_calls:
        say(Styled(f"> {one_line(f'{call.name} {call.arguments}', 300)}", "cyan"))


@app.command(epilog=example("openclaw sessions reset main"))
def reset(key: KeyArgument, agent: AgentOption = None, json: JsonFlag = False) -> None:
    """Empty a session, and call the hooks on command:reset."""
    from openclaw_cli.cli.tasks.waiting import run_pending
    from openclaw_cli.features.health.maintenance import reset_session

    fresh = commit(context.store(), reset_session, context.settings(), key, agent_id(agent), now_ms())
    answer(json, {"ok": True, "key": fresh.key, "sessionId": fresh.id}, f"{fresh.key} is empty.")
    run_pending()


@app.command(epilog=example("openclaw sessions delete notes --yes"))
def delete(
    keys: Annotated[list[str], typer.Argument(metavar="KEY", help="A session's key, or a short name.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first. A script must give it.")] = False,
    dry_run: DryRunFlag = False,
    agent: AgentOption = None,
    json: JsonFlag = False,
) -> None:
    """Remove sessions and their messages for good. Exits 1 if one is unknown or in use."""
    if not (yes or dry_run or json) and sys.stdin.isatty():
        yes = typer.confirm(f"Delete {plural(len(keys), 'session')} for good?", abort=True, err=True)
    results = [_delete(name, agent_id(agent), dry_run, yes) for name in keys]
    is_whole = all(each["ok"] for each in results)
    if json:
        error = None if is_whole else {"type": "cli_error", "message": "Not every session was deleted."}
        print_json(present(ok=is_whole, error=error, operation="delete", dryRun=dry_run, results=results))
    for each in results:
        if not each["ok"]:
            warn(each["error"])
        elif not json:
            say(f"{'Would delete' if dry_run else 'Deleted'} {each['key']}.")
    raise typer.Exit(0 if is_whole else 1)


def _delete(name: str, agent: str | None, dry_run: bool, is_confirmed: bool) -> dict[str, Any]:
    from openclaw_cli.features.health.maintenance import delete_session

    settings, session = context.settings(), None
    try:
        session = context.read(sessions.find, settings, name, agent)
        if not (is_confirmed or dry_run):
            raise UserError(f"Deleting {session.key} cannot be undone.", "Add --yes, or look first with --dry-run.")
        commit(context.store(), delete_session, settings, session, now_ms(), dry_run=dry_run)
    except UserError as error:
        return {"key": name, "ok": False, "status": "failed" if session else "not_found", "error": str(error)}
    done: dict[str, Any] = {"status": "would_delete"} if dry_run else {"status": "deleted", "archived": []}
    return {"key": session.key, "ok": True, **done}


@app.command(cls=_Command, epilog=example("openclaw sessions cleanup --dry-run --all-agents"))
def cleanup(
    dry_run: DryRunFlag = False,
    enforce: Annotated[bool, typer.Option("--enforce", help="Remove them, which is the default.")] = False,
    active_key: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Spare this one. Repeatable.")] = None,
    agent: AgentOption = None,
    all_agents: AllAgents = False,
    json: JsonFlag = False,
) -> None:
    """Remove expired sessions, as a gateway does by itself. Never one in use."""
    settings, now = context.settings(), now_ms()
    scope, store = _scope(agent, all_agents), context.store()
    spared = {session_keys.full_key(scope or settings.default_agent_id, name) for name in active_key or ()}
    with store.read() as tx:
        before = stored.total(tx, scope)
        gone = sessions.expired(tx, settings, now, scope, spared)
    if not dry_run and gone.all:
        from openclaw_cli.features.health.maintenance import prune_sessions

        gone = prune_sessions(store, settings, now, scope, spared)
    if json:
        where = {"agentId": scope, "storePath": str(context.paths().database), "mode": "enforce", "dryRun": dry_run}
        counts = {"beforeCount": before, "afterCount": before - len(gone.all), "wouldMutate": bool(gone.all)}
        removed = {"pruned": len(gone.aged), "capped": len(gone.capped), "keys": [each.key for each in gone.all]}
        # OpenClaw's counts of the files and scopes that do not exist here.
        artifacts = dict.fromkeys(("scannedFiles", "removedFiles", "freedBytes", "olderThanMs"), 0)
        others = dict.fromkeys(("missing", "dmScopeRetired", "modelRunPruned", "repaired"), 0)
        print_json(where | counts | removed | others | {"unreferencedArtifacts": artifacts, "diskBudget": None})
        return
    if dry_run:
        columns = [Column("Key", flexible=True), Column("Label", flexible=True), Column("Used")]
        table(columns, ((each.key, each.label, relative(each.updated_at, now)) for each in gone.all))
    say(f"{'Would remove' if dry_run else 'Removed'} {len(gone.all):,} of {plural(before, 'session')}.")
