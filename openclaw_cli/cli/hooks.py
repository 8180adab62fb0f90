"""openclaw hooks"""

from typing import Annotated, Any

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, answer, fields, print_json, say, warn
from openclaw_cli.cli.support.tables import Column, Styled, status_cell, table
from openclaw_cli.core.durations import relative
from openclaw_cli.core.record import present
from openclaw_cli.core.text import plural
from openclaw_cli.features.hooks import states as hook_states
from openclaw_cli.features.hooks.states import HookState
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit

_COPY_IT = "Hooks are not packages. Copy its folder to where `openclaw hooks list` looks, and enable it."

app = make_app(
    "Programs that are called on events.", lists_by_default=True, lacking={"install": _COPY_IT, "update": _COPY_IT}
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The hook.")]


def _json(state: HookState) -> dict[str, Any]:
    folder, enabled = state.folder, state.enabled
    missing = folder.missing if folder else {kind: [] for kind in ("bins", "anyBins", "env", "config", "os")}
    return {
        "name": state.name,
        "description": folder.description if folder else "",
        "emoji": folder and folder.emoji,
        "source": "openclaw-managed",
        "homepage": folder and folder.homepage,
        "events": folder.events if folder else (),
        "unknownEvents": folder.unknown_events if folder else (),
        "missing": missing,
        "eligible": state.will_run,
        "disabled": not enabled,
        "enabledByConfig": bool(enabled),
        "requirementsSatisfied": not any(missing.values()),
        "loadable": state.will_run,
        "managedByPlugin": False,
        **present(
            baseDir=folder and folder.path,
            handlerPath=folder and folder.handler,
            problem=state.problem,
            lastRunAtMs=enabled and enabled.last_run_at,
            lastError=enabled and enabled.last_error,
        ),
    }


def _status(state: HookState) -> Styled:
    if state.problem:
        return status_cell("problem")
    if not state.enabled:
        return status_cell("disabled")
    return status_cell("failed" if state.enabled.last_error else "ready")


def _describe(state: HookState) -> None:
    folder, enabled = state.folder, state.enabled
    fields(
        [
            ("name", f"{state.name} {folder.emoji}" if folder and folder.emoji else state.name),
            ("status", _status(state)),
            ("enabled", "yes" if enabled else "no"),
            ("problem", state.problem),
            ("description", (folder and folder.description) or None),
            ("events", (folder and ", ".join(folder.events)) or None),
            ("never happen", (folder and ", ".join(folder.unknown_events)) or None),
            ("handler", folder and folder.handler),
            ("homepage", folder and folder.homepage),
            ("last called", relative(enabled.last_run_at, now_ms()) if enabled and enabled.last_run_at else None),
            ("last error", enabled and enabled.last_error),
        ]
    )


@app.command("list", epilog=example("openclaw hooks list --eligible"))
def list_(
    eligible: Annotated[bool, typer.Option("--eligible", help="Only those that are enabled and can run.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show all that is known of each.")] = False,
    json: JsonFlag = False,
) -> None:
    """List the folders in hooks/."""
    settings = context.settings()
    states = [state for state in context.read(hook_states.listed, context.settings()) if state.will_run or not eligible]
    if json:
        folders = {"workspaceDir": str(settings.agent().workspace), "managedHooksDir": str(settings.paths.hooks)}
        print_json({**folders, "hooks": [_json(state) for state in states]})
    elif verbose and states:
        for index, state in enumerate(states):
            if index:
                say()
            _describe(state)
    else:
        none = f"No hooks. Each is a folder with a HOOK.md and a handler, in:\n  {settings.paths.hooks}"
        table(
            [Column("Name"), Column("Status"), Column("Events", flexible=True), Column("Description", flexible=True)],
            (_row(state) for state in states),
            empty="No hook is enabled and able to run." if eligible else none,
        )
        if any(state.problem or (state.enabled and state.enabled.last_error) for state in states):
            warn("See what is wrong with: openclaw hooks check")


def _row(state: HookState) -> list[str | Styled]:
    about = [", ".join(state.folder.events), state.folder.description] if state.folder else ["-", "-"]
    return [state.name, _status(state), *about]


@app.command(epilog=example("openclaw hooks info save-notes"))
def info(name: Name, json: JsonFlag = False) -> None:
    """Show one hook, and how its last call went."""
    state = context.read(hook_states.find, context.settings(), name)
    if json:
        print_json(_json(state))
    else:
        _describe(state)


@app.command(epilog=example("openclaw hooks check"))
def check(json: JsonFlag = False) -> None:
    """Say what keeps each hook from running. Exits 1 if an enabled one cannot run."""
    states = context.read(hook_states.listed, context.settings())
    ready = [each for each in states if each.will_run]
    others = [each for each in states if not each.will_run]
    if json:
        blocked = [{**_json(each), "blockedReason": each.problem or "It is not enabled."} for each in others]
        counts = {"total": len(states), "eligible": len(ready), "notEligible": len(others)}
        print_json({**counts, "hooks": {"eligible": [each.name for each in ready], "notEligible": blocked}})
    else:
        say(f"{len(ready):,} of {plural(len(states), 'hook')} will run.")
        for state in states:
            for remark in _remarks(state):
                say([Styled(f"{state.name}: ", "bold"), Styled(remark)])
    raise typer.Exit(int(any(state.enabled for state in others)))


def _remarks(state: HookState) -> list[str]:
    if state.problem:
        return [state.problem]
    remarks = [] if state.enabled else [f"Not enabled. Run: openclaw hooks enable {state.name}"]
    if state.folder and state.folder.unknown_events:
        remarks.append(f"These events never happen here: {', '.join(state.folder.unknown_events)}")
    if state.enabled and state.enabled.last_error:
        remarks.append(f"Its last call failed. {state.enabled.last_error}")
    return remarks


@app.command(epilog=example("openclaw hooks enable save-notes"))
def enable(name: Name, json: JsonFlag = False) -> None:
    """Call a hook on its events from now on. Its handler runs as you, with no sandbox."""
    state = context.read(hook_states.find, context.settings(), name)
    commit(context.store(), hook_states.enable, state)
    answer(json, {"ok": True, "name": state.name, "enabled": True}, f"Enabled {state.name}.")
    if state.problem:
        warn(f"{state.problem} Until that is there where the gateway runs, its calls fail.")


@app.command(epilog=example("openclaw hooks disable save-notes"))
def disable(name: Name, json: JsonFlag = False) -> None:
    """Stop calling a hook, also for events that are waiting for it."""
    state = context.read(hook_states.find, context.settings(), name)
    commit(context.store(), hook_states.disable, state)
    answer(json, {"ok": True, "name": state.name, "enabled": False}, f"Disabled {state.name}.")
