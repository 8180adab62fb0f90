import json
import tomllib

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.importing.openclaw_config import read_openclaw_config
from openclaw_cli.outbox.channels.registry import Keys
from openclaw_cli.runner.providers.catalog import find_model, model_problem


def read(folder, data):
    (folder / "openclaw.json").write_text(data if isinstance(data, str) else json.dumps(data))
    return read_openclaw_config(folder / "openclaw.json")


def test_what_fits_is_taken_and_the_rest_is_listed(tmp_path, paths):
    reading = read(
        tmp_path,
        """{ // JSON5
          gateway: {port: 1, bind: 'lan'}, hooks: {enabled: true, token: 'sesame'},
          models: {providers: {p: {auth: 'telepathy', baseUrl: 'https://a.test', models: [{id: 'm', name: 'M'}, {}]}}},
          agents: {
            defaults: {model: 'p/m', compaction: {mode: 'x'}, subagents: {a: 1, b: 2}, workspace: null,
                       heartbeat: {every: 'often', target: 'slack', activeHours: {start: '9', end: '17:00'}}},
            list: [{id: 'Ops', model: {primary: 'p/m', fallbacks: []}, heartbeat: {}}],
          },
          channels: {telegram: {botToken: 'abc', dmPolicy: 'open'}, pigeon: {loft: 1}},
          cron: {enabled: false, maxConcurrentRuns: 2},
        }""",
    )
    assert reading.config == {
        "models": {"providers": {"p": {"baseUrl": "https://a.test", "models": [{"id": "m"}]}}},
        "agents": {
            "defaults": {"model": "p/m", "heartbeat": {"target": "slack"}},
            "list": [{"id": "ops", "model": {"primary": "p/m", "fallbacks": []}, "heartbeat": {}, "default": True}],
        },
        "channels": {"telegram": {"botToken": "abc"}},
        "cron": {"maxConcurrentRuns": 2},
        "gateway": {"port": 1},
        "hooks": {"token": "sesame"},
    }
    assert sorted(reading.left_out) == [
        "agents.defaults.compaction",
        "agents.defaults.heartbeat.activeHours",
        "agents.defaults.heartbeat.every",
        "agents.defaults.subagents",
        "channels.pigeon",
        "channels.telegram.dmPolicy",
        "cron.enabled",
        "gateway.bind",
        "hooks.enabled",
        "models.providers.p.auth",
        "models.providers.p.models[0].name",
        "models.providers.p.models[1]",
    ]
    assert Settings(paths, reading.config).default_agent_id == "ops"


@pytest.mark.parametrize(
    "written", ["${P_API_KEY}", "${env:P_API_KEY}", {"source": "env", "id": "P_API_KEY"}, "$P_API_KEY", "P_API_KEY"]
)
def test_a_reference_stays_a_reference(tmp_path, monkeypatch, written):
    monkeypatch.setenv("P_API_KEY", "the-real-key")
    reading = read(tmp_path, {"models": {"providers": {"p": {"apiKey": written}}}})
    assert (reading.config["models"]["providers"]["p"], reading.left_out) == ({"apiKey": "${P_API_KEY}"}, [])


@pytest.mark.parametrize("written", [{"source": "file", "id": "KEY"}, "${KEY:-other}"])
def test_a_secret_that_cannot_be_looked_up_here_is_left_out(tmp_path, written):
    reading = read(tmp_path, {"cron": {"enabled": True, "webhookToken": written}})
    assert (reading.config, reading.left_out) == ({"cron": {"enabled": True}}, ["cron.webhookToken"])


@pytest.mark.parametrize(("text", "told"), [("{\n  a: 1,\n  b: `x`,\n}", "line 3, column 6"), ("[]", "cron import")])
def test_a_file_that_is_no_config(tmp_path, text, told):
    with pytest.raises(UserError, match=told):
        read(tmp_path, text)


names = st.sampled_from(
    ["defaults", "list", "entries", "id", "model", "heartbeat", "every", "providers", "models", "slack", "accounts",
     "servers", "web", "search", "vars", "workspace", "allowFrom", "ownerAllowFrom", "defaultAccount", "load"]
)  # fmt: skip
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


sections = st.sampled_from(
    ["agents", "models", "channels", "cron", "hooks", "mcp", "tools", "env", "commands", "skills"]
)


@given(data=st.dictionaries(sections, junk))
def test_whatever_is_taken_is_a_valid_config(tmp_path, paths, data):
    written = tomllib.loads(tomli_w.dumps(read(tmp_path, data).config))
    assert not Settings(paths, written).config.hooks.enabled


GOOGLE = "https://generativelanguage.googleapis.com/v1beta"


@pytest.mark.parametrize(
    ("name", "given", "api", "address"),
    [
        ("ollama", {"baseUrl": "http://box:11434", "api": "ollama"}, "ollama", "http://box:11434"),
        ("ollama", {"baseUrl": "http://box:11434"}, "ollama", "http://box:11434"),
        ("ollama", {"baseUrl": "http://box:11434/v1"}, "openai-completions", "http://box:11434/v1"),
        ("google", {"baseUrl": GOOGLE, "api": "google-generative-ai"}, "openai-completions", f"{GOOGLE}/openai"),
        (
            "p",
            {"baseUrl": "https://a.test", "models": [{"id": "m", "api": "openai-responses"}]},
            "openai-responses",
            "https://a.test",
        ),
    ],
)
def test_a_provider_keeps_its_format(tmp_path, paths, name, given, api, address):
    reading = read(tmp_path, {"models": {"providers": {name: given | {"apiKey": "k"}}}})
    settings = Settings(paths, reading.config)
    model = find_model(settings, f"{name}/m")
    assert (model.api, model.base_url, model_problem(settings, model.name)) == (api, address, None)
    assert (reading.left_out, reading.warnings) == ([], [])


def test_another_format_is_named_and_zeros_hide_no_price(tmp_path):
    models = [{"id": "a", "cost": {"input": 0, "output": 0}}, {"id": "b", "cost": {"input": 1, "cacheRead": 0.1}}]
    providers = {"aws": {"baseUrl": "https://a.test", "api": "bedrock-converse-stream"}, "zai": {"models": models}}
    reading = read(tmp_path, {"models": {"providers": providers}})
    assert reading.config["models"]["providers"] == {"zai": {"models": [{"id": "a"}, models[1]]}}
    assert reading.left_out == ["models.providers.aws", "models.providers.zai.models[0].cost"]
    assert "bedrock-converse-stream" in reading.warnings[0]


def test_no_right_is_granted_and_no_way_in_is_opened(tmp_path):
    reading = read(
        tmp_path,
        """{agents: {defaults: {rights: {sandbox: 'none'}}, list: [{id: 'main', rights: {allowNetwork: true}}]},
          tools: {exec: {allow: ['sh']}, deny: ['exec']}, mcp: {servers: {a: {command: 'a', allow: ['*']}}},
          channels: {telegram: {listen: true, accounts: {x: {botToken: 't', listen: true}}}},
          hooks: {token: 'sesame', allowRequestSessionKey: true, allowedSessionKeyPrefixes: ['hook:']}}""",
    )
    assert reading.config == {
        "agents": {"list": [{"id": "main"}]},
        "mcp": {"servers": {"a": {"command": "a"}}},
        "channels": {"telegram": {"accounts": {"x": {"botToken": "t"}}}},
        "hooks": {"token": "sesame"},
    }
    assert "tools.deny" in reading.warnings[0]


def test_workspaces_are_found_where_openclaw_had_them(tmp_path):
    for name in ("workspace/ops", "workspace-dev"):
        (tmp_path / name).mkdir(parents=True)
    entries = {"ops": {}, "dev": {}, "far": {"workspace": "/no/such"}}
    agents = {"defaults": {"workspace": "/home/node/.openclaw/workspace"}, "entries": entries}
    reading = read(tmp_path, {"agents": agents})
    found = reading.config["agents"]
    assert [each["workspace"] for each in (found["defaults"], *found["entries"].values())] == [
        *(str(tmp_path / name) for name in ("workspace", "workspace/ops", "workspace-dev")),
        "/no/such",
    ]
    assert "/no/such is not on this machine" in reading.warnings[0]


@pytest.mark.parametrize(
    ("search", "rest", "taken"),
    [
        ({"apiKey": "old"}, {}, {"provider": "brave", "apiKey": "old"}),
        ({}, {"env": {"TAVILY_API_KEY": "k"}}, {"provider": "tavily", "apiKey": "${TAVILY_API_KEY}"}),
        (
            {"provider": "searxng", "enabled": True},
            {"plugins": {"entries": {"searxng": {"config": {"webSearch": {"baseUrl": "http://box"}}}}}},
            {"provider": "searxng", "baseUrl": "http://box"},
        ),
        ({"provider": "grok", "apiKey": "k"}, {}, None),
        ({"enabled": False, "apiKey": "k"}, {}, None),
    ],
)
def test_search(tmp_path, search, rest, taken):
    reading = read(tmp_path, {"tools": {"web": {"search": search}}, **rest})
    assert reading.config.get("tools") == (taken and {"web": {"search": taken}})
    assert taken or reading.left_out


def test_servers_come_along_unless_they_are_switched_off(tmp_path):
    servers = {
        "http": {"url": "https://a.test", "transport": "streamable-http"},
        "local": {"command": "x", "env": {"PORT": 1}},
        "off": {"command": "x", "enabled": False},
        "sse": {"url": "https://a.test", "transport": "sse"},
        "signed": {"url": "https://a.test", "type": "http", "auth": "oauth"},
    }
    reading = read(tmp_path, {"mcp": {"servers": servers}})
    assert reading.config["mcp"]["servers"] == {
        "http": {"url": "https://a.test"},
        "local": {"command": "x", "env": {"PORT": "1"}},
        "sse": {"url": "https://a.test", "type": "sse"},
        "signed": {"url": "https://a.test"},
    }
    assert reading.left_out == ["mcp.servers.off"] and "openclaw mcp login signed" in reading.warnings[0]


@pytest.mark.parametrize(
    ("owners", "heard", "target", "kept"),
    [
        (["whatsapp:+1", "telegram:22"], [11, "tg:22"], "telegram:22", ["22"]),
        (None, [11], "telegram:11", [11]),
        (None, [11, 22], None, [11, 22]),
    ],
)
def test_the_owners_chat_becomes_the_default_target(tmp_path, owners, heard, target, kept):
    channels = {"telegram": {"botToken": "t", "allowFrom": heard}}
    reading = read(tmp_path, {"commands": {"ownerAllowFrom": owners}, "channels": channels})
    taken = reading.config["channels"]
    assert (taken.get("defaultTarget"), taken["telegram"]["allowFrom"]) == (target, kept)
    assert target or "channels.defaultTarget" in reading.warnings[0]


def test_the_default_account_serves_jobs_that_name_none(tmp_path, paths):
    telegram = {"defaultAccount": "Ops", "accounts": {"home": {"botToken": "h"}, "ops": {"botToken": "o"}}}
    settings = Settings(paths, read(tmp_path, {"channels": {"telegram": telegram}}).config)
    assert [Keys(settings, "telegram", name)["botToken"] for name in (None, "ops", "home")] == ["o", "o", "h"]


def test_numbers_as_people_type_them(tmp_path):
    cron = {"maxConcurrentRuns": "2", "enabled": "false", "failureAlert": {"after": 3.0, "cooldownMs": "soon"}}
    reading = read(tmp_path, {"cron": cron})
    assert repr(reading.config["cron"]) == repr({"maxConcurrentRuns": 2, "failureAlert": {"after": 3}})
    assert reading.left_out == ["cron.enabled", "cron.failureAlert.cooldownMs"]


def test_a_variable_that_refers_to_another(tmp_path):
    (tmp_path / ".env").write_text("A=one\n")
    reading = read(tmp_path, {"env": {"B": "${A}/two", "C": "${NOT_SET}", "shellEnv": {"enabled": True}}})
    assert (reading.variables, reading.left_out) == ({"A": "one", "B": "one/two"}, ["env.C", "env.shellEnv"])


def test_a_dotenv_keeps_its_own_escapes(tmp_path):
    lines = ["export A=one # why", r'PEM="a\nb"', r"B='a\nb'", r'C="\$5 \"x\""', "", "no value", 'D="two', 'lines"']
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    reading = read(tmp_path, {})
    assert reading.variables == {"A": "one", "PEM": "a\nb", "B": r"a\nb", "C": r'\$5 "x"', "D": "two\nlines"}
    assert reading.warnings == [f"{tmp_path / '.env'}, line 6 is not NAME=value, and is left out."]
