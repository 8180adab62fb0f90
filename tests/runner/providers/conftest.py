import asyncio

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.runner.providers import ollama_wire, parameters
from openclaw_cli.runner.providers.call import Call
from openclaw_cli.runner.providers.catalog import find_model
from openclaw_cli.runner.providers.exchange import Request
from tests.runner.providers.conversation import ASK, TOOLS


@pytest.fixture
def call(paths, server):
    """Asks a model at the route /model, and gives its message and the draft."""

    def call_model(name, messages=(ASK,), thinking=None, **keys):
        provider = name.partition("/")[0]
        keys.setdefault("api", "anthropic-messages" if provider == "anthropic" else "openai-completions")
        settings = Settings(paths, {"models": {"providers": {provider: server.provider(**keys)}}})

        async def go():
            made = Call(find_model(settings, name), Request("Be brief.", list(messages), TOOLS, thinking))
            return await made.reply(lambda: None), made.draft

        return asyncio.run(go())

    yield call_model
    # These are kept by address, and a later test's server may get the same port.
    parameters._refused.clear()
    ollama_wire._windows.clear()
