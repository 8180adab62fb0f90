"""From a model's name to its address, key and limits. The CLI uses this too, so it loads no HTTP."""

import os
import re
from typing import TYPE_CHECKING, Literal

import msgspec

from openclaw_cli.config.models import Api, Cost, ModelEntry, Provider
from openclaw_cli.config.schema import AcpAgent
from openclaw_cli.config.secrets import require
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.runner.providers.addresses import (
    api_root,
    evident_api,
    host_of,
    is_address,
    is_local,
    is_within,
    mismatch,
)
from openclaw_cli.runner.providers.presets import PRESETS, Preset, service_of

if TYPE_CHECKING:
    from openclaw_cli.core.runs import Usage
    from openclaw_cli.runner.providers.figures import Entry, Rates

ACP_PREFIX = "acp/"
DEFAULT_CONTEXT_WINDOW = 128_000

Source = Literal["config", "catalogue", "local", "assumed"]

# Nobody runs these on a machine of their own, so a server that offers one passes on its maker's charges.
_MAKERS = {r"claude-": "anthropic", r"gpt-\d|o\d\b": "openai", r"gemini-": "google", r"grok-": "x-ai"}


class ApiKeyError(UserError):
    """The provider's key is missing or unusable."""


class Figures(msgspec.Struct, frozen=True):
    """A model's window and prices, and where each came from."""

    window: int
    window_source: Source
    cost: Cost | None = None
    cost_source: Source | None = None
    tiers: tuple["Rates", ...] = ()  # dearer rates for long requests


class Model(msgspec.Struct, frozen=True):
    provider: str
    id: str
    api: Api
    base_url: str
    api_key: str
    headers: dict[str, str]
    stall_seconds: float | None
    context_window: int
    max_tokens: int | None
    cost: Cost | None
    tiers: tuple["Rates", ...] = ()
    service: str = ""  # the preset whose habits its provider has, whatever the config calls it
    query: str = ""  # of the baseUrl, to follow each call's path

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"

    def price(self, usage: "Usage") -> float | None:
        """The cost of this usage in USD, or None when the model's prices are not known."""
        if not self.cost:
            return None
        cost = next((tier.cost for tier in reversed(self.tiers) if usage.input_tokens > tier.above), self.cost)
        cached = ((usage.cache_read_tokens, cost.cache_read), (usage.cache_write_tokens, cost.cache_write))
        fresh = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
        total = sum(tokens * (cost.input if rate is None else rate) for tokens, rate in cached)
        return (total + fresh * cost.input + usage.output_tokens * cost.output) / 1_000_000

    @property
    def is_free(self) -> bool:
        from openclaw_cli.core.runs import Usage

        return self.price(Usage(1, 1)) == 0

    def __repr__(self) -> str:
        return f"Model({self.name})"  # never the key


def full_name(settings: Settings, name: str) -> str:
    """Resolve an alias to provider/name. Letter case does not matter in an alias or a provider."""
    name = name.strip()
    aliased = settings.config.agents.defaults.models
    name = next((full for full, entry in aliased.items() if entry.alias.lower() == name.lower()), name)
    provider, slash, rest = name.partition("/")
    known = (*settings.config.models.providers, *PRESETS, "acp")
    if slash and provider not in known:
        provider = next((each for each in known if each.lower() == provider.lower()), provider)
    return provider + slash + rest


def model_chain(
    settings: Settings, agent_id: str | None, model: str | None, fallbacks: tuple[str, ...] | None
) -> list[str]:
    """The models of one turn, in order. What the job leaves unset comes from its agent."""
    agent = settings.agent(agent_id)
    primary = model or agent.model
    if not primary:
        return []
    names = (primary, *(agent.fallbacks if fallbacks is None else fallbacks))
    return list(dict.fromkeys(full_name(settings, name) for name in names if name.strip()))


def uses_outside_agent(settings: Settings, agent_id: str | None, model: str | None) -> bool:
    """Whether a turn's first model is an outside agent."""
    return any(name.startswith(ACP_PREFIX) for name in model_chain(settings, agent_id, model, ()))


def model_problem(settings: Settings, name: str) -> str | None:
    """Why this model cannot be called from this process, and the remedy. Nothing is sent anywhere."""
    name = full_name(settings, name)
    try:
        if name.startswith(ACP_PREFIX):
            return _acp_problem(find_acp_agent(settings, name))
        model = _connection(settings, name)
    except UserError as error:
        return str(error)
    hosted = {host_of(preset.base_url) for preset in PRESETS.values() if preset.needs_key}
    if host_of(model.base_url) in hosted and not (model.api_key or model.headers):
        return f"{host_of(model.base_url)} needs an API key. Set models.providers.{model.provider}.apiKey."
    return mismatch(model.provider, model.id, model.api, model.base_url)


def _acp_problem(agent: AcpAgent) -> str | None:
    import shutil
    from importlib.util import find_spec

    if not find_spec("acp"):
        return "Outside agents need the acp extra. Run: pip install 'openclaw-cli[acp]'"
    # A relative path is found from the run's own directory, which is not known yet.
    program = agent.command[0]
    if (os.path.isabs(program) or os.sep not in program) and not shutil.which(program, path=agent.env.get("PATH")):
        return f"The program {program} is not found. Install it, or give its whole path under acp.agents."
    return None


def find_acp_agent(settings: Settings, name: str) -> AcpAgent:
    name = name.removeprefix(ACP_PREFIX)
    agents, key = settings.config.acp.agents, f"acp.agents.{name}"
    if name not in agents:
        declare = f"Declare it with: openclaw config set {key}.command '[\"PROGRAM\"]'"
        raise UserError(f"There is no outside agent named {name!r}.", did_you_mean(name, agents) or declare)
    return AcpAgent(
        command=tuple(require(word, f"{key}.command") for word in agents[name].command),
        env={variable: require(value, f"{key}.env.{variable}") for variable, value in agents[name].env.items()},
        kind=agents[name].kind,
        read=tuple(_whole_path(path, f"{key}.read") for path in agents[name].read),
        state=tuple(_whole_path(path, f"{key}.state") for path in agents[name].state),
    )


def _whole_path(written: str, key: str) -> str:
    path = os.path.expanduser(require(written, key))
    if not os.path.isabs(path):
        raise UserError(f"{key} has {written!r}, which is not a whole path.", "Begin it with / or ~/.")
    return os.path.normpath(path)


def find_model(settings: Settings, name: str, now: int | None = None) -> Model:
    """Resolve a model, with the prices that hold at `now`.

    This reads the table of figures, so the gateway calls it on a thread.
    """
    model, known = _connection(settings, name), model_figures(settings, name, now)
    return msgspec.structs.replace(model, context_window=known.window, cost=known.cost, tiers=known.tiers)


def find_models(settings: Settings, names: list[str]) -> dict[str, Model | UserError]:
    """Each model of a chain, or why it cannot be called."""
    found: dict[str, Model | UserError] = {}
    for name in names:
        try:
            found[name] = find_model(settings, name)
        except UserError as error:
            found[name] = error
    return found


def model_figures(settings: Settings, name: str, now: int | None = None) -> Figures:
    """A model's window and prices: the config's, else the catalogue's. This needs no key."""
    from openclaw_cli.host.clock import now_ms

    provider, _, model_id = name.partition("/")
    table, _ = _provider(settings, provider)
    own = _entry(table, model_id)
    listed = _catalogue_entry(settings, provider, model_id)
    window, source = _window(settings, provider, own, listed)
    if own.cost:
        return Figures(window, source, own.cost, "config")
    if listed:
        tiers = listed.tiers(now_ms() if now is None else now)
        return Figures(window, source, tiers[0].cost, "catalogue", tiers[1:]) if tiers else Figures(window, source)
    is_paid = _maker(provider, model_id) or model_id.endswith((":cloud", "-cloud"))
    if _is_local_provider(settings, provider) and not is_paid:
        return Figures(window, source, Cost(), "local")
    return Figures(window, source)


def _catalogue_entry(settings: Settings, provider: str, model_id: str) -> "Entry | None":
    """Look a model up under the host at its address, else under its preset, else under its maker."""
    from openclaw_cli.runner.providers import figures

    table, preset = _provider(settings, provider)
    catalogue = figures.current_table(settings.paths)
    host = None
    if table.base_url and not _is_local_provider(settings, provider):
        host = figures.host_at(catalogue, table.base_url)
    host = host or preset.catalogue or _maker(provider, model_id)
    return figures.find_entry(catalogue, host, model_id) if host else None


def _window(settings: Settings, provider: str, own: ModelEntry, listed: "Entry | None") -> tuple[int, Source]:
    """A model's context window, and where that figure came from."""
    from openclaw_cli.runner.providers import figures

    if own.context_window:
        return own.context_window, "config"
    _, preset = _provider(settings, provider)
    if preset.windows_from and not (listed and listed.window):
        other_host, prefix = preset.windows_from
        # A name such as gemini-pro-latest is known there only as the model that it stands for.
        names = (own.id, *(name.removeprefix("^") for name in (listed.names if listed else ())))
        catalogue = figures.current_table(settings.paths)
        found = (figures.find_entry(catalogue, other_host, prefix + name) for name in names)
        listed = next((each for each in found if each and each.window), None)
    if listed and listed.window:
        return listed.window, "catalogue"
    return DEFAULT_CONTEXT_WINDOW, "assumed"


def _maker(provider: str, model_id: str) -> str | None:
    """The catalogue's name for the maker of a closed model, going by the model's name."""
    if provider == "ollama":  # its names are the user's own to choose
        return None
    return next((maker for pattern, maker in _MAKERS.items() if re.match(pattern, model_id)), None)


def _is_local_provider(settings: Settings, provider: str) -> bool:
    table, preset = _provider(settings, provider)
    base_url = table.base_url or preset.base_url
    return is_address(base_url) and is_local(base_url)


def key_variables(settings: Settings, provider: str) -> tuple[str, ...]:
    """The variables that this provider's key is taken from. There are none if the config gives it."""
    table, preset = _provider(settings, provider)
    if table.api_key is not None:
        return ()
    if table.base_url and preset.domains and not is_within(table.base_url, preset.domains):
        return ()
    return preset.key_variables


def _provider(settings: Settings, provider: str) -> tuple[Provider, Preset]:
    return settings.config.models.providers.get(provider, Provider()), PRESETS.get(provider, Preset())


def _entry(table: Provider, model_id: str) -> ModelEntry:
    return next((each for each in table.models if each.id == model_id), ModelEntry(model_id))


def _api(provider: str, table: Provider, preset: Preset, base_url: str) -> Api:
    """Choose the wire format: the config's, else the preset's where the address is known to speak it.

    Any other address gets chat completions, which nearly every proxy and local server speaks.
    """
    if table.api:
        return table.api
    speaks_preset = not table.base_url or provider == "anthropic" or evident_api(base_url) == preset.api
    return preset.api if speaks_preset else "openai-completions"


def _connection(settings: Settings, name: str) -> Model:
    """Resolve a model's address, format and key, without looking in the catalogue."""
    provider, _, model_id = name.partition("/")
    configured, key = settings.config.models.providers, f"models.providers.{provider}"
    if not model_id:
        aliases = [entry.alias for entry in settings.config.agents.defaults.models.values()]
        advice = did_you_mean(name, aliases) or "Write PROVIDER/MODEL, such as deepseek/deepseek-flash."
        raise UserError(f"{name!r} is neither a model's full name nor an alias.", advice)
    if name.startswith(ACP_PREFIX):
        raise UserError(f"{name} is an outside agent, which cannot take over a turn.", "Remove it from the fallbacks.")
    table, preset = _provider(settings, provider)
    set_address = f"Set its address with: openclaw config set {key}.baseUrl URL"
    if provider not in configured and provider not in PRESETS:
        advice = did_you_mean(provider, [*configured, *PRESETS]) or set_address
        raise UserError(f"There is no provider named {provider!r}.", advice)
    base_url, _, query = require(table.base_url or preset.address(table.api), f"{key}.baseUrl").partition("?")
    base_url = base_url.rstrip("/")
    if not is_address(base_url):
        if preset.address_variable and not table.base_url:
            set_address = f"Put {preset.address_variable} in gateway.env and restart the gateway, or set {key}.baseUrl."
        raise UserError(f"The provider {provider} has no http:// or https:// address.", set_address)
    try:
        api_key = _api_key(provider, table, key_variables(settings, provider), is_needed=preset.needs_key)
    except UserError as error:
        raise ApiKeyError(error.cause, error.remedy) from None
    entry = _entry(table, model_id)
    return Model(
        provider=provider,
        id=model_id,
        api=_api(provider, table, preset, base_url),
        base_url=api_root(base_url),
        api_key=api_key,
        headers={header: _header(value, f"{key}.headers.{header}") for header, value in table.headers.items()},
        stall_seconds=table.stall_timeout_seconds,
        context_window=entry.context_window or DEFAULT_CONTEXT_WINDOW,
        max_tokens=entry.max_tokens,
        cost=entry.cost,
        service=service_of(provider, base_url),
        query=query,
    )


def _api_key(provider: str, table: Provider, variables: tuple[str, ...], *, is_needed: bool) -> str:
    key = f"models.providers.{provider}.apiKey"
    if table.api_key is not None:
        return _header(table.api_key, key)
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return _header(value, variable)
    is_in_a_header = any(name.lower() in ("authorization", "api-key", "x-api-key") for name in table.headers)
    if variables and is_needed and not is_in_a_header:
        remedy = f"Put {variables[0]} in gateway.env and restart the gateway, or set {key}."
        raise UserError(f"The provider {provider} has no API key.", remedy)
    return ""


def _header(value: str, source: str) -> str:
    value = require(value, source)
    if not (value.isascii() and value.isprintable()):
        raise UserError(f"{source} has a character that an HTTP header cannot carry.", "Copy the value again.")
    return value
