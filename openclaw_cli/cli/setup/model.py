"""The step for a model."""

import asyncio
import os
import re

from openclaw_cli.cli.models import passed, remedy_for
from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.cli.support.output import progress
from openclaw_cli.cli.support.words import warn_of_run
from openclaw_cli.config.models import Provider
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.variables import REFERENCE
from openclaw_cli.features.setup import models
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.runner.providers.catalog import ACP_PREFIX, full_name, key_variables, model_problem
from openclaw_cli.runner.providers.presets import PRESETS

_TEST_SECONDS = 120


def present(settings: Settings) -> str | None:
    name = settings.agent().model
    return name if name and not model_problem(settings, name) else None


def set_up(answers: Answers, draft: Draft) -> str:
    settings = draft.settings()
    answers.hint(
        "model",
        f"Write PROVIDER/MODEL, such as deepseek/deepseek-flash. The providers are {', '.join(sorted(PRESETS))}. "
        "For another server that speaks OpenAI's format, make up a provider's name.",
    )
    name = full_name(settings, answers.text("model", "Model", settings.agent().model or ""))
    provider, _, model_id = name.partition("/")
    if not (provider and model_id):
        raise UserError("A model's name has two parts.", "Write PROVIDER/MODEL, such as deepseek/deepseek-flash.")
    if name.startswith(ACP_PREFIX):
        raise UserError(f"{name} is an outside agent, which setup cannot test.", "Choose a model, or skip this step.")
    _ask_address(answers, draft, provider)
    _ask_key(answers, draft, provider)
    own = settings.config.agents.by_id.get(settings.default_agent_id)
    if own and own.model and name != settings.agent().model:
        raise UserError(
            f"The agent {settings.default_agent_id} has a model of its own.", "See it with: openclaw config get agents"
        )
    draft.set("agents", "defaults", "model", "primary", to=name)
    settings = draft.settings()
    with progress(f"Calling {name}"):
        result = asyncio.run(models.test_model(settings, name, _TEST_SECONDS))
    warn_of_run(result.warnings)
    if not result.ok:
        remedy = "A local model may still be loading." if result.outcome == "stalled" else remedy_for(settings, result)
        raise UserError(f"{name} failed ({result.outcome}): {result.error}", remedy)
    return passed(result)


def _ask_address(answers: Answers, draft: Draft, provider: str) -> None:
    table = draft.settings().config.models.providers.get(provider, Provider())
    preset = PRESETS.get(provider)
    current = table.base_url or (preset.address(None) if preset else "")
    if preset and preset.needs_key and current and not table.base_url and "base_url" not in answers.flags:
        return
    if preset and not current:
        answers.hint("base_url", "Give your resource's endpoint, as in https://NAME.openai.azure.com")
    elif not current:
        answers.hint("base_url", f"{provider} is not a known provider. Give its address, as in http://host:8000/v1")
    address = answers.text("base_url", f"Address of {provider}", current)
    if address != current:
        draft.set("models", "providers", provider, "baseUrl", to=address)
        if provider == "ollama" and not table.api and not address.rstrip("/").endswith("/v1"):
            draft.set("models", "providers", provider, "api", to="ollama")


def _own_key_variable(provider: str) -> str:
    """Name a variable for this provider's key alone, so that a key exported for another server is not sent to it."""
    in_ascii = provider.encode("punycode").decode().upper()
    name = re.sub(r"[^A-Z0-9]+", "_", in_ascii).strip("_")
    return f"OPENCLAW_{name}_API_KEY"


def _ask_key(answers: Answers, draft: Draft, provider: str) -> None:
    settings, place = draft.settings(), ("models", "providers", provider, "apiKey")
    written = settings.written.get("models", {}).get("providers", {}).get(provider, {}).get("apiKey", "")
    reference = re.fullmatch(REFERENCE, written)
    variables = (reference[1],) if reference else key_variables(settings, provider)
    is_optional = provider in PRESETS and PRESETS[provider].key_is_optional
    if variables and (reference or not is_optional):
        variable = next(filter(os.environ.get, variables), variables[0])
        draft.give(variable, answers.secret("api_key", "API key", variable))
    elif provider != "ollama" or "api_key" in answers.flags:
        variable = _own_key_variable(provider)
        answers.hint(
            "api_key", "With none, the key in the config stays." if written else "A local server may need none."
        )
        if key := answers.secret("api_key", "API key", variable, needed=False):
            draft.give(variable, key, *place)
