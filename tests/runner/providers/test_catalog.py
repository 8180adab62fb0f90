import subprocess
import sys

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.runner.providers.catalog import find_model, model_chain, model_problem
from openclaw_cli.runner.providers.presets import PRESETS

CONFIG = {
    "agents": {
        "defaults": {
            "model": {"primary": "fast", "fallbacks": ["local/small", "DeepSeek/chat"]},
            "models": {"deepseek/chat": {"alias": "fast"}},
        },
        "entries": {"ops": {"model": {"primary": "local/big", "fallbacks": []}}},
    },
    "models": {
        "providers": {
            "local": {"baseUrl": "http://models.invalid/v1/"},
            "bare": {"baseUrl": "models.invalid:8080"},
            "unset": {"baseUrl": "http://models.invalid", "apiKey": "${NO_SUCH_KEY}"},
            "pasted": {"baseUrl": "http://models.invalid", "apiKey": "sk-abc…xyz"},
            "anthropic": {"baseUrl": "http://models.invalid"},
        }
    },
    "acp": {
        "agents": {
            "coder": {"command": ["sh"]},
            "gone": {"command": ["no-such-agent"]},
            "keyless": {"command": ["x"], "env": {"K": "${NO_SUCH_KEY}"}},
        }
    },
}


@pytest.fixture
def settings(paths):
    return Settings(paths, CONFIG)


@pytest.mark.parametrize(
    ("agent", "model", "fallbacks", "chain"),
    [
        ("main", None, None, ["deepseek/chat", "local/small"]),
        ("main", "local/big", None, ["local/big", "local/small", "deepseek/chat"]),
        ("main", " FAST ", (), ["deepseek/chat"]),
        ("ops", None, None, ["local/big"]),
        ("ops", None, ("fast", "openrouter/Maker/Name"), ["local/big", "deepseek/chat", "openrouter/Maker/Name"]),
    ],
)
def test_chain(settings, agent, model, fallbacks, chain):
    assert model_chain(settings, agent, model, fallbacks) == chain


def test_fallbacks_alone_are_no_model(paths):
    assert model_chain(Settings(paths, {}), "main", None, ("local/small",)) == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("fast", "Put DEEPSEEK_API_KEY"),
        ("fsat", "Did you mean fast?"),
        ("gpt", "PROVIDER/MODEL"),
        ("opnai/x", "Did you mean openai?"),
        ("zzz/x", "models.providers.zzz.baseUrl"),
        ("bare/x", "http://"),
        ("unset/x", "$NO_SUCH_KEY"),
        ("pasted/x", "header cannot carry"),
        ("acp/codr", "Did you mean coder?"),
        ("acp/gone", "no-such-agent is not found"),
        ("acp/keyless", "$NO_SUCH_KEY"),
    ],
)
def test_a_problem_comes_with_its_remedy(settings, name, words):
    assert words in model_problem(settings, name)


def test_a_key_in_the_environment_is_enough(settings, monkeypatch):
    for variable in ("OPENAI", "DEEPSEEK", "ARK", "OPENROUTER"):
        monkeypatch.setenv(f"{variable}_API_KEY", "key")
    for name in ("openai/x", "fast", "volcengine/x", "ark/x", "openrouter/a/b", "ollama/x", "local/x", "acp/coder"):
        assert model_problem(settings, name) is None


def test_the_config_overrides_a_preset_key_by_key(settings, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-from-env\n")
    model = find_model(settings, "anthropic/x")
    assert (model.base_url, model.api, model.api_key) == ("http://models.invalid", "anthropic-messages", "sk-from-env")
    assert "sk-from-env" not in repr(model)


def test_it_is_light_to_import():
    code = "import sys, openclaw_cli.runner.providers.catalog; print({'httpx2', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def with_provider(paths, name, **table):
    return Settings(paths, {"models": {"providers": {name: table}}})


@pytest.mark.parametrize(
    ("name", "table", "words"),
    [
        ("ollama/x", {"baseUrl": "http://localhost:11434", "api": "openai-completions"}, "api ollama"),
        ("p/x", {"baseUrl": "http://models.invalid/v1/chat/completions"}, "Remove that part"),
        ("p/x", {"baseUrl": "http://models.invalid:80a/v1"}, "http://"),
        ("p/x", {"baseUrl": "https://api.groq.com/openai/v1"}, "needs an API key"),
        ("groq/x", {"apiKey": ""}, "needs an API key"),
        ("p/x", {"baseUrl": "https://api.minimaxi.com/anthropic", "apiKey": "k"}, "api anthropic-messages"),
        ("google/x", {"baseUrl": "https://generativelanguage.googleapis.com/v1beta", "apiKey": "k"}, "v1beta/openai"),
        ("openai/gpt-5.6-sol", {"api": "openai-completions", "apiKey": "k"}, "api openai-responses"),
        ("openai/gpt-6-luna", {"baseUrl": "https://api.openai.com/v1", "apiKey": "k"}, "api openai-responses"),
        ("deepseek/deepseek-chat", {"apiKey": "k"}, "Use deepseek/deepseek-flash"),
    ],
)
def test_a_model_that_cannot_be_called_as_configured(paths, name, table, words):
    assert words in model_problem(with_provider(paths, name.partition("/")[0], **table), name)


@pytest.mark.parametrize("name", [name for name in PRESETS if name != "ollama"])
def test_each_variable_of_a_preset_is_enough(paths, monkeypatch, name):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.openai.azure.com/")
    for variable in PRESETS[name].key_variables:
        with monkeypatch.context() as patch:
            patch.setenv(variable, "key")
            assert model_problem(Settings(paths, {}), f"{name}/x") is None


@pytest.mark.parametrize("name", ["openai", "ollama", "minimax", "xai"])
def test_an_address_that_shows_no_format_gets_chat_completions(paths, name):
    settings = with_provider(paths, name, baseUrl="http://models.invalid/v1", apiKey="k")
    assert find_model(settings, f"{name}/x").api == "openai-completions"


@pytest.mark.parametrize(("host", "key"), [("api.moonshot.cn", "secret"), ("notmoonshot.cn", ""), ("localhost", "")])
def test_a_newer_presets_key_goes_only_to_its_provider(paths, monkeypatch, host, key):
    monkeypatch.setenv("MOONSHOT_API_KEY", "secret")
    assert find_model(with_provider(paths, "moonshot", baseUrl=f"https://{host}/v1"), "moonshot/x").api_key == key


@pytest.mark.parametrize(
    ("name", "table", "api", "address"),
    [
        ("openai", {}, "openai-responses", "https://api.openai.com/v1"),
        ("openai", {"api": "openai-completions"}, "openai-completions", "https://api.openai.com/v1"),
        (
            "azure",
            {"baseUrl": "https://a.openai.azure.com/"},
            "openai-responses",
            "https://a.openai.azure.com/openai/v1",
        ),
        ("azure", {"baseUrl": "https://a.openai.azure.com/x"}, "openai-completions", "https://a.openai.azure.com/x"),
        ("mistral", {}, "openai-completions", "https://api.mistral.ai/v1"),
        ("lmstudio", {}, "openai-completions", "http://localhost:1234/v1"),
        ("ollama", {}, "ollama", "http://localhost:11434"),
        ("ollama", {"baseUrl": "http://box:11434/"}, "ollama", "http://box:11434"),
        ("ollama", {"baseUrl": "http://box:11434/v1"}, "openai-completions", "http://box:11434/v1"),
        ("minimax", {"baseUrl": "https://m.invalid/anthropic"}, "anthropic-messages", "https://m.invalid/anthropic"),
        ("anthropic", {"baseUrl": "http://box:4000"}, "anthropic-messages", "http://box:4000"),
        ("ollama", {"api": "openai-completions"}, "openai-completions", "http://localhost:11434/v1"),
        ("minimax", {"api": "openai-completions"}, "openai-completions", "https://api.minimax.io/v1"),
    ],
)
def test_a_presets_address_follows_the_format(paths, name, table, api, address):
    model = find_model(with_provider(paths, name, apiKey="k", **table), f"{name}/x")
    assert (model.api, model.base_url) == (api, address)


def test_azure_says_what_it_lacks_and_takes_the_portals_endpoint(paths, monkeypatch):
    settings = Settings(paths, {})
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    assert "Put AZURE_OPENAI_ENDPOINT in gateway.env" in model_problem(settings, "azure/gpt-5")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.openai.azure.com/")
    assert "Put AZURE_OPENAI_API_KEY in gateway.env" in model_problem(settings, "azure/gpt-5")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    model = find_model(settings, "azure/gpt-5")
    assert (model.api, model.base_url) == ("openai-responses", "https://mine.openai.azure.com/openai/v1")
    assert model.cost.input > 0


def test_a_key_in_a_header_is_enough(paths):
    settings = with_provider(paths, "azure", baseUrl="https://a.openai.azure.com/openai/v1", headers={"api-key": "k"})
    assert model_problem(settings, "azure/gpt-5") is None


def test_lm_studio_is_free_and_its_key_is_optional(paths, monkeypatch):
    monkeypatch.delenv("LM_API_TOKEN", raising=False)
    assert model_problem(Settings(paths, {}), "lmstudio/qwen/qwen3") is None
    monkeypatch.setenv("LM_API_TOKEN", "token")
    model = find_model(Settings(paths, {}), "lmstudio/qwen/qwen3")
    assert (model.api_key, model.cost.input) == ("token", 0)


@pytest.mark.parametrize(("host", "service"), [("api.moonshot.cn", "moonshot"), ("api.deepseek.com", "deepseek")])
def test_a_service_is_known_by_its_address_under_any_name(paths, host, service):
    assert find_model(with_provider(paths, "mine", baseUrl=f"https://{host}/v1"), "mine/x").service == service


@pytest.mark.parametrize("name", ["gemini-pro-latest", "gemini-3.1-pro-preview"])
def test_geminis_pro_models_have_their_window(paths, name):
    assert find_model(with_provider(paths, "google", apiKey="k"), f"google/{name}").context_window == 1_048_576
