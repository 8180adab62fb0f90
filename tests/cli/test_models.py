import pytest

from openclaw_cli.runner.providers import figures_source
from tests.support.gateway import write_config
from tests.support.models import calls, chain_config, hangs, refuses, says

KEY = "sk-hush-hush-hush"


@pytest.fixture
def model(paths, server):
    entry = {"id": "m", "cost": {"input": 1, "output": 2}}
    write_config(paths, chain_config(server, "a/m", "b/m", provider={"apiKey": KEY, "models": [entry]}))
    return server


def test_list_has_windows_prices_and_problems(cli, paths):
    assert "config set" in cli.ok("models", "list").out
    chain = {"primary": "anthropic/claude-opus-5-5", "fallbacks": ["ollama/通义千问", "typo"]}
    write_config(paths, {"agents": {"defaults": {"model": chain}}})
    cli.ok("cron", "add", "--every", "1h", "--name", "j", "--message", "Hi", "--model", "minimax/MiniMax-M3")
    claude, local, typo, of_job = cli.ok("models", "list", "--json").json["models"]
    assert (claude["uses"], claude["contextWindow"], claude["costSource"]) == (["default"], 1_000_000, "catalogue")
    assert claude["cost"]["cacheRead"] < claude["cost"]["input"] and "ANTHROPIC_API_KEY" in claude["problem"]
    assert (local["status"], local["cost"], typo["status"]) == ("ready", {"input": 0, "output": 0}, "problem")
    assert (of_job["uses"], of_job["costTiers"][0]["aboveTokens"] > 500_000) == (["job"], True)
    shown = cli.ok("models", terminal=True).out
    assert "free" in shown and "anthropic/claude-opus-5-5  default" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_a_model_that_calls_the_tool_passes_in_one_call(cli, model):
    model.routes["a"] = calls("get_weather", city="Paris")
    result = cli.ok("models", "test", "--json").json
    assert (result["ok"], result["model"], result["costUsd"] > 0, len(model.seen)) == (True, "a/m", True, 1)
    assert "called the tool" in cli.ok("models", "test", "A/m").out


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [(says("Sunny."), "no_tool_call"), (refuses(401, f"bad key {KEY}"), "auth"), (hangs, "stalled")],
)
def test_a_failure_exits_1_with_its_cause_and_tries_no_fallback(cli, model, answer, outcome):
    model.routes["a"] = answer
    result = cli("models", "test", "--timeout-seconds", "1", "--json")
    assert (result.code, result.json["ok"], result.json["outcome"], len(model.seen)) == (1, False, outcome, 1)
    assert result.json["remedy"] in result.err and KEY not in result.out + result.err


@pytest.mark.parametrize(
    ("argv", "words"), [([], "No model is set"), (["groq/x"], "GROQ_API_KEY"), (["acp/x"], "agent")]
)
def test_what_cannot_be_called_is_refused(cli, argv, words):
    result = cli("models", "test", *argv)
    assert result.code == 1 and words in result.err


def test_a_known_model_is_priced_with_no_set_up(cli, paths, server):
    write_config(paths, chain_config(server, "a/claude-opus-5-5"))
    server.routes["a"] = says("Done.")
    added = cli.ok("cron", "add", "--every", "1h", "--name", "j", "--message", "Hi", "--daily-cost", "1")
    assert "no price" not in added.err
    cli.ok("cron", "run", "j", "--wait")
    assert cli.ok("cron", "usage", "--json").json["total"]["costUsd"] > 0


def test_refresh_takes_only_a_newer_catalogue(cli, monkeypatch):
    table, version = figures_source.make_table, figures_source.installed_version()
    monkeypatch.setattr(figures_source, "installed_version", lambda: None)
    assert "pip install" in cli("models", "refresh").err
    monkeypatch.setattr(figures_source, "installed_version", lambda: "99.0")
    monkeypatch.setattr(figures_source, "make_table", lambda day: table(day).replace(f'"{version}"', '"99.0"', 1))
    assert [cli.ok("models", "refresh", "--json").json["changed"] for _ in range(2)] == [True, False]
    assert cli.ok("models", "list", "--json").json["catalogue"]["version"] == "99.0"
