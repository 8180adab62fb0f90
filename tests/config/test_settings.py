from pathlib import Path

import pytest

from openclaw_cli.config import policy
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask


def test_no_file_means_the_defaults_and_makes_nothing(paths):
    agent = Settings.load(paths).agent()
    assert (agent.id, agent.model, agent.patrol_every_ms) == ("main", None, 1_800_000)
    assert agent.workspace == paths.state / "workspace" and not paths.state.exists()


def test_an_agent_overrides_the_defaults_key_by_key(paths):
    defaults = {"model": {"primary": "p/a", "fallbacks": ["p/b"]}, "heartbeat": {"every": "1h", "lightContext": True}}
    ops = {"model": "p/c", "workspace": "~/ops", "heartbeat": {"lightContext": False}}
    solo = {"id": "solo", "model": {"fallbacks": []}}
    settings = Settings(paths, {"agents": {"defaults": defaults, "entries": {"ops": ops}, "list": [solo]}})
    assert settings.agent_ids == ["main", "ops", "solo"]
    ops, solo = settings.agent("ops"), settings.agent("solo")
    assert (ops.model, ops.fallbacks, ops.workspace) == ("p/c", ("p/b",), Path.home() / "ops")
    assert (ops.patrol_every_ms, ops.heartbeat.light_context) == (3_600_000, False)
    assert (solo.model, solo.fallbacks, solo.patrol_every_ms) == ("p/a", (), 0)
    assert solo.workspace == paths.state / "workspace-solo"


def test_another_agent_can_be_the_default(paths):
    settings = Settings(paths, {"agents": {"entries": {"ops": {"default": True}}}})
    assert (settings.agent_ids, settings.agent().workspace) == (["ops"], paths.state / "workspace")


@pytest.mark.parametrize("entries", [[{"id": "../up"}], [{}], [{"id": "a"}, {"id": "a"}]])
def test_an_agent_needs_a_plain_id_of_its_own(paths, entries):
    with pytest.raises(UserError, match=r"needs an id|twice"):
        Settings(paths, {"agents": {"list": entries}})


@pytest.mark.parametrize("key", [*policy.KEYS, "requirements"])
def test_policy_cannot_be_set_by_the_user(paths, key):
    with pytest.raises(UserError, match=r"managed policy .*requirements\.toml"):
        Settings(paths, {key: True})


def test_a_referenced_secret_is_used_and_hidden(paths, monkeypatch):
    monkeypatch.setenv("HOOK", "open-sesame")
    settings = Settings(paths, {"hooks": {"token": "${HOOK}"}})
    assert (settings.config.hooks.token, mask("say open-sesame")) == ("open-sesame", "say ***")
