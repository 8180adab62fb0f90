"""The providers of an openclaw.json, put in a format that is spoken here or left out whole.

An address without its format would be called in the wrong one.
"""

import re
from typing import Any, get_args

from openclaw_cli.config.models import Api

_GEMINI = "https://generativelanguage.googleapis.com"


def adapt_providers(providers: dict[str, Any], left_out: list[str]) -> list[str]:
    """Give each provider a format that is spoken here, or set it to None. Returns warnings."""
    warnings = []
    for name, provider in list(providers.items()):
        if not isinstance(provider, dict):
            continue
        address = str(provider.get("baseUrl") or "").rstrip("/")
        models = _models(provider)
        of_models = next((model["api"] for model in models.values() if model.get("api")), None)
        api = provider.get("api") or of_models or _implied(name, address)
        warnings += _adapt_models(name, api, models, left_out)
        if api == "google-generative-ai" and re.fullmatch(rf"({re.escape(_GEMINI)}(/v1\w*)?)?", address):
            provider |= {"api": "openai-completions", "baseUrl": f"{_GEMINI}/v1beta/openai"}
        elif api in get_args(Api):
            provider["api"] = api
        elif api:
            providers[name] = None
            left_out.append(f"models.providers.{name}")
            warnings.append(f"{name} is left out: its api, {api}, is not one of {', '.join(get_args(Api))}.")
    return warnings


def _models(provider: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """The provider's models, by their index in its list."""
    listed = provider["models"] if isinstance(provider.get("models"), list) else []
    return {index: model for index, model in enumerate(listed) if isinstance(model, dict)}


def _adapt_models(provider: str, api: Any, models: dict[int, dict[str, Any]], left_out: list[str]) -> list[str]:
    """Remove each model's empty cost, and its api where that is the provider's. Returns warnings."""
    warnings = []
    for index, model in models.items():
        if model.get("api") == api:
            model.pop("api", None)
        elif model.get("api"):
            warnings.append(f"{provider}/{model.get('id')} needs a provider with the api {model['api']}.")
        # OpenClaw's examples have zeros for "not known". Here they would hide the catalogue's prices.
        if isinstance(model.get("cost"), dict) and not any(model["cost"].values()):
            del model["cost"]
            left_out.append(f"models.providers.{provider}.models[{index}].cost")
    return warnings


def _implied(name: str, address: str) -> str | None:
    """The format that OpenClaw uses for this provider and address when no api is given, if it is a special one."""
    if name == "ollama" and address and not address.endswith("/v1"):
        return "ollama"
    if name == "google" and address.startswith(_GEMINI) and not address.endswith("/openai"):
        return "google-generative-ai"
    return "anthropic-messages" if name == "minimax" and address.endswith("/anthropic") else None
