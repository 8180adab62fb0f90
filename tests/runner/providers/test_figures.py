import random
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest
from genai_prices import Usage as TheirUsage
from genai_prices.data import providers

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Usage
from openclaw_cli.runner.providers import figures
from openclaw_cli.runner.providers.catalog import find_model, model_figures
from openclaw_cli.runner.providers.figures_source import installed_version, make_table
from openclaw_cli.runner.providers.presets import PRESETS


def with_provider(paths, name, **table):
    return Settings(paths, {"models": {"providers": {name: table}}})


def refresh_as(paths, version):
    text = make_table(date(2030, 1, 1)).replace(f'"version":"{installed_version()}"', f'"version":"{version}"', 1)
    paths.state.mkdir(parents=True, exist_ok=True)
    figures.refreshed_path(paths).write_text(text)
    return text


def test_the_table_prices_a_call_as_the_catalogue_does(paths, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.openai.azure.com")
    refresh_as(paths, "999.0")
    draw, compared = random.Random(1), 0
    for name, preset in PRESETS.items():
        theirs = next((each for each in providers if each.id == preset.catalogue), None)
        settings = with_provider(paths, name, apiKey="k")
        for listed in draw.sample(theirs.models, min(40, len(theirs.models))) if theirs else ():
            model_id = listed.id + draw.choice(["", "", "-20260101", "-latest"])
            when = datetime(2026, draw.randint(1, 12), 20, draw.randrange(24), tzinfo=UTC)
            ours = find_model(settings, f"{name}/{model_id}", int(when.timestamp() * 1000))
            if not (found := theirs.find_model(model_id, all_providers=providers)):
                assert ours.cost is None, ours
            elif ours.cost and not vars(found.get_prices(when)).get("requests_kcount"):
                given = draw.choice([1000, 200_000, 200_001, 600_000])
                usage = TheirUsage(input_tokens=given, output_tokens=70, cache_read_tokens=500, cache_write_tokens=90)
                expected = float(found.get_prices(when).calc_price(usage)["total_price"])
                assert ours.price(Usage(given, 70, 500, 90)) == pytest.approx(expected), ours
                assert found.context_window in (None, ours.context_window)
                compared += 1
    assert compared > 150


def test_a_name_that_starts_with_a_mark_is_matched_whole(paths):
    table = figures.current_table(paths)
    assert figures.find_entry(table, "openrouter", "~google/gemini-flash-latest")
    assert not figures.find_entry(table, "openrouter", "~google/gemini-flash-latest-next")


def test_the_bundled_table_is_what_its_catalogue_gives(paths):
    header = figures.current_table(paths).header
    if header.version != installed_version():
        pytest.skip("another version of the catalogue is installed")
    assert figures.BUNDLED.read_text() == make_table(date.fromisoformat(header.date))


def test_the_newer_table_wins_and_a_damaged_one_is_passed_over(paths):
    bundled = figures.current_table(paths)
    refresh_as(paths, "0.0.1")
    assert figures.current_table(paths) == bundled
    text = refresh_as(paths, "0.100.0")
    assert figures.current_table(paths).header.version == "0.100.0"
    figures.refreshed_path(paths).write_text(text[:-20])
    assert figures.current_table(paths) == bundled


@pytest.mark.parametrize(
    ("name", "address", "window", "cost"),
    [
        ("anthropic/claude-opus-5-5", None, "catalogue", "catalogue"),
        ("anthropic/claude-opus-5-5", "http://127.0.0.1:4000", "catalogue", "catalogue"),
        ("proxy/claude-opus-5-5", "http://127.0.0.1:4000", "catalogue", "catalogue"),
        ("proxy/gpt-9-unheard-of", "http://127.0.0.1:4000", "assumed", None),
        ("kimi/kimi-k3", "https://api.moonshot.ai/v1", "catalogue", "catalogue"),
        ("zai/glm-5.1", None, "catalogue", "catalogue"),
        ("dashscope/qwen3-max", None, "catalogue", None),
        ("ollama/qwen3", None, "assumed", "local"),
        ("ollama/gpt-oss:120b-cloud", None, "assumed", None),
        ("box/gpt-oss-20b", "http://192.168.1.9:8080/v1", "assumed", "local"),
        ("box/small", "http://[::1]:8080/v1", "assumed", "local"),
        ("far/small", "https://models.example.com/v1", "assumed", None),
    ],
)
def test_where_figures_come_from(paths, name, address, window, cost):
    known = model_figures(with_provider(paths, name.partition("/")[0], baseUrl=address), name)
    assert (known.window_source, known.cost_source) == (window, cost)


def test_the_config_overrides_the_catalogue_and_its_tiers(paths):
    cost = {"input": 10, "output": 20, "cacheRead": 1}
    settings = with_provider(paths, "minimax", apiKey="k", models=[{"id": "MiniMax-M3", "cost": cost}])
    model = find_model(settings, "minimax/MiniMax-M3")
    assert model.context_window == 1_000_000
    assert model.price(Usage(1_000_000, 100_000, 500_000, 100_000)) == pytest.approx(4 + 2 + 0.5 + 1)


def test_a_look_up_does_not_load_the_catalogue(paths):
    code = (
        "import sys; from openclaw_cli.config.paths import Paths; from openclaw_cli.config.settings import Settings;"
        "from openclaw_cli.runner.providers.catalog import model_figures;"
        "known = model_figures(Settings(Paths.from_environment(), {}), 'openai/gpt-5');"
        "print(known.window, {'genai_prices', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "400000 set()"
