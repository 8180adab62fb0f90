"""The models that are set up: list them, test one, and take newer figures for them."""

import os
from datetime import date
from typing import TYPE_CHECKING, Literal

import msgspec

from openclaw_cli.config.files import write_private
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.record import Record
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.runner.providers import figures
from openclaw_cli.runner.providers.catalog import (
    ACP_PREFIX,
    Source,
    find_model,
    full_name,
    key_variables,
    model_chain,
    model_figures,
    model_problem,
)
from openclaw_cli.runner.providers.presets import PRESETS
from openclaw_cli.store.database import Tx

if TYPE_CHECKING:
    from openclaw_cli.runner.providers.probe import Probe


class Prices(Record, frozen=True):
    """USD per million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    above_tokens: int | None = None


class ModelView(Record, frozen=True):
    name: str
    status: Literal["ready", "problem"]
    uses: tuple[str, ...]  # default, fallback, heartbeat, agent:ID or job
    alias: str | None = None
    problem: str | None = None
    context_window: int | None = None
    window_source: Source | None = None
    cost: Prices | None = None
    cost_source: Source | None = None
    cost_tiers: tuple[Prices, ...] = ()


class CatalogueView(Record, frozen=True):
    source: str
    version: str
    date: str


def list_models(settings: Settings, of_jobs: list[str], now: int) -> list[ModelView]:
    return [_view(settings, name, uses, now) for name, uses in uses_of_models(settings, of_jobs).items()]


def uses_of_models(settings: Settings, of_jobs: list[str]) -> dict[str, tuple[str, ...]]:
    """Each model with its uses: first those of agents and patrols, then those of jobs, then the config's others."""
    uses: dict[str, list[str]] = {}
    default = settings.default_agent_id
    for agent_id in settings.agent_ids:
        for position, name in enumerate(model_chain(settings, agent_id, None, None)):
            use = "fallback" if position else "default" if agent_id == default else f"agent:{agent_id}"
            uses.setdefault(name, []).append(use)
        if patrols_with := settings.agent(agent_id).heartbeat.model:
            uses.setdefault(full_name(settings, patrols_with), []).append("heartbeat")
    for name in of_jobs:
        uses.setdefault(full_name(settings, name), []).append("job")
    config = settings.config
    listed = (f"{name}/{model.id}" for name, provider in config.models.providers.items() for model in provider.models)
    for name in (*config.agents.defaults.models, *listed, *(ACP_PREFIX + name for name in config.acp.agents)):
        uses.setdefault(full_name(settings, name), [])
    return {name: tuple(dict.fromkeys(each)) for name, each in uses.items()}


def models_of_jobs(tx: Tx) -> list[str]:
    turns = (stored.job.payload for stored in jobs.listed(tx)[0])
    return [
        name for turn in turns if isinstance(turn, AgentTurn) for name in (turn.model, *(turn.fallbacks or ())) if name
    ]


def _view(settings: Settings, name: str, uses: tuple[str, ...], now: int) -> ModelView:
    problem = model_problem(settings, name)
    status: Literal["ready", "problem"] = "problem" if problem else "ready"
    entry = settings.config.agents.defaults.models.get(name)
    alias = entry.alias if entry else None
    if name.startswith(ACP_PREFIX) or "/" not in name:
        return ModelView(name, status, uses, alias, problem)
    known = model_figures(settings, name, now)
    cost = Prices(*msgspec.structs.astuple(known.cost)) if known.cost else None
    tiers = tuple(Prices(t.input, t.output, t.cache_read, t.cache_write, t.above) for t in known.tiers)
    return ModelView(
        name, status, uses, alias, problem, known.window, known.window_source, cost, known.cost_source, tiers
    )


def presets_with_a_key(settings: Settings) -> list[str]:
    return [name for name in PRESETS if any(os.environ.get(each) for each in key_variables(settings, name))]


async def test_model(settings: Settings, name: str | None, seconds: float) -> "Probe":
    """Make one call to this model, or to the default agent's. Fallbacks are not tried."""
    import asyncio

    from openclaw_cli.runner.providers.probe import probe

    names = model_chain(settings, None, name, ())
    if not names:
        raise UserError("No model is set.", "Name one, as in: openclaw models test deepseek/deepseek-flash")
    if names[0].startswith(ACP_PREFIX):
        raise UserError(
            f"{names[0]} is an outside agent, which chooses its own model.",
            f"Try it with: openclaw agent --model {names[0]} --message Hello",
        )
    return await probe(settings, await asyncio.to_thread(find_model, settings, names[0]), seconds)


def catalogue(paths: Paths) -> CatalogueView:
    header = figures.current_table(paths).header
    return CatalogueView("genai-prices", header.version, header.date)


def refresh_figures(paths: Paths, today: date) -> bool:
    """Take the figures of an installed genai-prices. False if they are no newer than those in use."""
    from openclaw_cli.runner.providers.figures_source import PACKAGE, installed_version, make_table

    version = installed_version()
    if not version:
        raise UserError(f"{PACKAGE} is not installed.", f"Install it beside openclaw: pip install --upgrade {PACKAGE}")
    if figures.version_key(version) <= figures.version_key(catalogue(paths).version):
        return False
    try:
        table = make_table(today)
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{PACKAGE} {version} cannot be read: {error!r}.", "Upgrade openclaw as well.") from None
    write_private(figures.refreshed_path(paths), table)
    return True
