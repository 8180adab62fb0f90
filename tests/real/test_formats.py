"""A real model under Ollama, in each wire format. The prompts are short, as reading them takes most of the time."""

import asyncio

import httpx2
import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.transcript import Message, ToolDefinition
from openclaw_cli.runner.providers.call import Call
from openclaw_cli.runner.providers.catalog import find_model
from openclaw_cli.runner.providers.exchange import Request, arguments_of
from openclaw_cli.runner.providers.failures import CallError
from openclaw_cli.runner.providers.wires import WIRES

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]

PATH = {
    "type": "object",
    "properties": {"path": {"type": "string", "description": "The path of the file"}},
    "required": ["path"],
}
READ = ToolDefinition("read", "Read a file.", PATH)
QUESTION = Message("user", 'Read the file "city.txt".')


@pytest.fixture
def ask(paths, real_config):
    def ask_model(api, messages, thinking=None):
        config = real_config(api)
        model = find_model(Settings(paths, config), config["agents"]["defaults"]["model"]["primary"])

        async def go():
            call = Call(model, Request("You are a helpful assistant.", messages, [READ], thinking))
            return await call.reply(lambda: None), call.draft

        return asyncio.run(go())

    return ask_model


@pytest.mark.parametrize("api", WIRES)
def test_the_model_calls_a_tool_and_answers_from_its_result(ask, api):
    message, draft = ask(api, [QUESTION], thinking="high")
    [call] = message.tool_calls
    assert call.name == "read" and arguments_of(call)["path"].endswith("city.txt")
    assert draft.usage.input_tokens > 50 and draft.usage.output_tokens > 10
    if api != "anthropic-messages":  # there Ollama drops the level itself
        [warning] = draft.warnings
        assert warning.code == "parameter_refused" and "--thinking high" in warning.message

    answer, draft = ask(api, [QUESTION, message, Message("tool", "The city is Tromsø.", tool_call_id=call.id)])
    assert "Tromsø" in answer.text
    assert not draft.warnings


def test_the_native_api_widens_the_window_and_refuses_to_cut(ask, model_url):
    with pytest.raises(CallError) as raised:
        ask("ollama", [Message("user", "word " * 9000)])  # SmolLM2 holds 8,192 tokens
    assert raised.value.outcome == "context_overflow"
    [loaded] = httpx2.get(f"{model_url}/api/ps", trust_env=False).json()["models"]
    assert loaded["context_length"] == 8192


def test_a_prompt_that_the_compatible_api_cuts_is_a_warning(ask):
    dropped = [Message("user", "word " * 9000), Message("assistant", "Noted.")]
    _, draft = ask("openai-completions", [*dropped, Message("user", "word " * 200 + "Say hello.")])
    assert [warning.code for warning in draft.warnings] == ["prompt_cut"]
