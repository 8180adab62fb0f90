import re
import sys
from pathlib import Path

import pytest

from openclaw_cli.config.policy import Policy, policy_files
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights

ASKS = {
    "automation": lambda policy: policy.check_automation(),
    "default": lambda policy: policy.check_rights(Rights("workspace-write", False)),
    "network": lambda policy: policy.check_rights(Rights("workspace-write", True)),
    "none": lambda policy: policy.check_rights(Rights("none", False)),
}


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("", set()),
        ("\ufefflocalAutomations = false\r\n", {"automation"}),
        ("allowSandboxNone = false", {"none"}),
        ("allowNetwork = false", {"network", "none"}),
        ("allowNetwrk = false", set(ASKS)),
        ("not toml", set(ASKS)),
    ],
)
def test_every_file_applies_as_it_is_now_and_a_refusal_names_it(tmp_path, text, refused):
    lenient, strict = tmp_path / "lenient.toml", tmp_path / "strict.toml"
    lenient.write_text("localAutomations = true\nallowSandboxNone = true\nallowNetwork = true")
    policy = Policy([lenient, tmp_path / "absent.toml", strict])
    policy.check_automation()
    strict.write_bytes(text.encode())
    for name, ask in ASKS.items():
        if name in refused:
            with pytest.raises(UserError, match=re.escape(str(strict))):
                ask(policy)
        else:
            ask(policy)


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CONFIG_DIRS is Linux's")
def test_the_environment_can_add_a_policy_but_not_hide_one(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path))
    assert {Path("/etc/openclaw/requirements.toml"), tmp_path / "openclaw/requirements.toml"} <= set(policy_files())


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("allowWeb = false", "allow_web allow_hosts"),
        ("allowHosts = false", "allow_hosts"),
        ("allowRead = false\nallowSecrets = false", "allow_read secrets"),
        ("allowMcp = false", "mcp"),
        ("allowNetwork = false", "allow_web allow_hosts mcp"),
        ("allowNetwork = false\nallowWeb = true\nallowMcp = true", ""),
    ],
)
def test_each_grant_can_be_forbidden(tmp_path, text, refused):
    (file := tmp_path / "requirements.toml").write_text(text)
    for right in ("allow_web", "allow_hosts", "allow_read", "secrets", "mcp"):
        rights = Rights(**{right: True if right == "allow_web" else ("x",)})
        if right in refused.split():
            with pytest.raises(UserError, match="forbids"):
                Policy([file]).check_rights(rights)
        else:
            Policy([file]).check_rights(rights)
