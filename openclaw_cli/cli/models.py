"""openclaw models"""

from typing import TYPE_CHECKING, Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, answer, print_json, progress, say, warn
from openclaw_cli.cli.support.tables import Column, status_cell, table
from openclaw_cli.cli.support.words import warn_of
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.record import present
from openclaw_cli.core.text import dollars
from openclaw_cli.features.setup import models
from openclaw_cli.features.setup.models import ModelView
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runner.providers.catalog import model_problem

if TYPE_CHECKING:
    from openclaw_cli.runner.providers.probe import Probe

app = make_app("The models that are set up, with their windows and prices.", lists_by_default=True)

_ADVICE = {
    "auth": "Check the key, and that it is for this address's region.",
    "quota": "Add credit with the provider.",
    "network": "Check that the server runs, and the provider's baseUrl.",
    "stalled": "A local model may need longer to load: raise --timeout-seconds.",
    "bad_request": "Check the model's name, and the provider's baseUrl and api.",
    "no_tool_call": "Jobs that need tools will not work. Choose a model that can call them.",
}


@app.command("list", epilog=example("openclaw models list"))
def list_(json: JsonFlag = False) -> None:
    """List the models of the config and of jobs, and what each lacks. Nothing is sent."""
    settings = context.settings()
    of_jobs = context.read(models.models_of_jobs)
    views = models.list_models(settings, of_jobs, now_ms())
    source = models.catalogue(settings.paths)
    if json:
        print_json({"models": views, "catalogue": source})
        return
    if not views:
        say("No model is set up. Choose one with:\n  openclaw config set agents.defaults.model.primary PROVIDER/MODEL")
        if ready := models.presets_with_a_key(settings):
            say(f"There is a key in the environment for: {', '.join(ready)}")
        return
    figures = (Column(title, right=True) for title in ("Window", "Input", "Cached", "Output"))
    table([Column("Model"), Column("Use", flexible=True), *figures, Column("Status")], map(_row, views))
    notes = [f"Prices are USD per million tokens, from the config or {source.source} {source.version} ({source.date})."]
    if any(view.window_source == "assumed" or (view.context_window and not view.cost) for view in views):
        notes.append("~ is assumed and ? is unknown. Set contextWindow and cost under models.providers.")
    if any(view.cost_tiers for view in views):
        notes.append("+ costs more for long requests; --json has the tiers.")
    say()
    for note in notes:
        say(Styled(note, "dim"))
    for view in views:
        if view.problem:
            say(f"\n{view.name}: {view.problem}")


def _row(view: ModelView) -> list[Text]:
    window, prices = "-", ["-", "-", "-"]
    if size := view.context_window:
        window = f"{size / 1e6:.3g}M" if size >= 999_500 else f"{size / 1e3:.3g}k"
        window = f"~{window}" if view.window_source == "assumed" else window
        prices = ["?", "?", "?"]
    if cost := view.cost:
        rates = (cost.input, cost.input if cost.cache_read is None else cost.cache_read, cost.output)
        prices = [f"{rate:.4g}{'+' if view.cost_tiers else ''}" for rate in rates] if any(rates) else ["free"] * 3
    use = ", ".join([*view.uses, *([f'"{view.alias}"'] if view.alias else [])])
    return [view.name, use or "-", window, *prices, status_cell(view.status)]


@app.command(epilog=example("openclaw models test", "openclaw models test ollama/qwen3 --json"))
def test(
    model: Annotated[
        str | None, typer.Argument(metavar="MODEL", help="PROVIDER/MODEL or an alias. Without one, the default.")
    ] = None,
    timeout_seconds: Annotated[int, typer.Option(metavar="N", min=1, max=86_400, help="How long to wait.")] = 120,
    json: JsonFlag = False,
) -> None:
    """Make one small call that asks for a tool. Exits 1, with the cause, unless the model calls it."""
    import asyncio

    settings = context.settings()
    with progress(f"Calling {model or 'the default model'}"):
        result = asyncio.run(models.test_model(settings, model, timeout_seconds))
    remedy = None if result.ok else remedy_for(settings, result)
    if json:
        print_json(result.as_json() | present(remedy=remedy))
    elif result.ok:
        say(passed(result))
    warn_of(warning.message for warning in result.warnings)
    if remedy:
        warn(f"{result.model} failed ({result.outcome}): {result.error}\n{remedy}")
        raise typer.Exit(1)


def passed(result: "Probe") -> str:
    spent = [f"{result.duration_ms / 1000:.1f}s"]
    spent += [f"{result.usage.total_tokens:,} tokens"] if result.usage else []
    spent += [dollars(result.cost_usd)] if result.cost_usd else []
    return f"{result.model} answered and called the tool ({', '.join(spent)})."


def remedy_for(settings: Settings, result: "Probe") -> str:
    return model_problem(settings, result.model) or _ADVICE.get(result.outcome, "This may pass. Try again.")


@app.command(epilog=example("pip install --upgrade genai-prices", "openclaw models refresh"))
def refresh(json: JsonFlag = False) -> None:
    """Take newer windows and prices from an installed genai-prices. Nothing is downloaded."""
    from datetime import date

    paths = context.paths()
    changed = models.refresh_figures(paths, date.today())
    source = models.catalogue(paths)
    text = f"Windows and prices {'now' if changed else 'already'} come from {source.source} {source.version}."
    hint = "" if changed else "\nLook for a newer one with: pip install --upgrade genai-prices"
    answer(json, {"changed": changed, "catalogue": source}, text + hint)
