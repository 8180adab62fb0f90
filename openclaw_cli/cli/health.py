"""`health`: every condition."""

from collections.abc import Sequence

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, print_json, say
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import plural
from openclaw_cli.features.health import of_gateway
from openclaw_cli.features.health.conditions import condition_json, conditions
from openclaw_cli.host.clock import now_ms

app = make_app("What is owed and has not happened.")

_SHOWN = 50


@app.command(epilog=example("openclaw health", "openclaw health --json"))
def health(json: JsonFlag = False) -> None:
    """What is owed and has not happened, since when, and the command that mends it.

    It changes nothing and needs no gateway. Exits 1 on an error; a warning alone exits 0.
    """
    found = _current_conditions(now_ms())
    ok = all(each.severity != "error" for each in found)
    if json:
        print_json({"ok": ok, "conditions": [condition_json(each) for each in found]})
    else:
        show(found, found[:_SHOWN])
    raise typer.Exit(0 if ok else 1)


def _current_conditions(now: int) -> list[Condition]:
    """The current conditions. If the config is broken, that is the only one, since the rest depend on it."""
    try:
        settings = Settings.load(context.paths())
    except UserError as error:
        return [of_gateway.fault("config_broken", str(error), now)]
    return context.read(conditions, settings, now)


def show(found: Sequence[Condition], shown: Sequence[Condition], otherwise: str = "Nothing is wrong.") -> None:
    """Print the conditions in `shown`, and count all in `found`. A fix has its own line, so that it can be pasted."""
    for each in shown:
        say(Styled(f"{each.severity}: {each.code}", "bold red" if each.severity == "error" else "bold yellow"))
        say(f"  {each.detail}".replace("\n", "\n  "))
        say([Styled("  Run: ", "dim"), Styled(f"{each.fix}\n")])
    if not found:
        say(Styled(otherwise, "green"))
        return
    errors = sum(each.severity == "error" for each in found)
    hidden = len(found) - len(shown)
    rest = f" ({hidden:,} not shown)" if hidden else ""
    say(f"{plural(errors, 'error')}, {plural(len(found) - errors, 'warning')}{rest}.")
