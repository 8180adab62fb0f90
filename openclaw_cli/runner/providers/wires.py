"""The table of wire formats. A new format is a module, an entry here and a value of `Api`."""

from collections.abc import Callable
from typing import Any

import msgspec

from openclaw_cli.config.models import Api
from openclaw_cli.runner.providers import anthropic_wire, ollama_wire, openai_wire, responses_wire
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Draft, Request
from openclaw_cli.runner.providers.failures import CallError


def _key_header(model: Model) -> dict[str, str]:
    if not model.api_key:
        return {}
    if "api-version=" in model.query:  # Azure's dated API, where a bearer token has to be Entra's
        return {"api-key": model.api_key}
    return {"authorization": f"Bearer {model.api_key}"}


class Wire(msgspec.Struct, frozen=True):
    url: Callable[[Model], str]
    body: Callable[[Model, Request], dict[str, Any]]
    read: Callable[[Draft, str], None]  # one event of a stream
    read_whole: Callable[[Draft, str], None]  # a reply that came in one piece
    headers: Callable[[Model], dict[str, str]] = _key_header
    # Dotted paths of the parameters that nobody asked for, and that a call can do without.
    extras: tuple[str, ...] = ()
    # Adjusts what `body` will send after a failure. True means that the call is worth making again.
    adjust: Callable[[Model, Request, CallError], bool] = lambda *_: False
    counts_whole_prompt: bool = True  # False if the count may leave out a cached part without saying so


WIRES: dict[Api, Wire] = {
    "openai-completions": Wire(
        openai_wire.url,
        openai_wire.body,
        openai_wire.read,
        openai_wire.read_whole,
        extras=("prompt_cache_key", "cache_control", "stream_options", "temperature"),
    ),
    "openai-responses": Wire(
        responses_wire.url,
        responses_wire.body,
        responses_wire.read,
        responses_wire.read_whole,
        extras=("reasoning.summary", "include", "prompt_cache_key"),
    ),
    "anthropic-messages": Wire(
        anthropic_wire.url,
        anthropic_wire.body,
        anthropic_wire.read,
        anthropic_wire.read_whole,
        headers=anthropic_wire.headers,
        extras=("thinking.display", "cache_control", "tools.eager_input_streaming"),
    ),
    "ollama": Wire(
        ollama_wire.url,
        ollama_wire.body,
        ollama_wire.read,
        ollama_wire.read_whole,
        adjust=ollama_wire.adjust_window,
        counts_whole_prompt=False,  # in older versions
    ),
}
