import sys

import pytest

from openclaw_cli.features.hooks.folders import find_hooks

GOOD = "---\nmetadata:\n  openclaw:\n    events: [cron]\n---\n"


def make(folder, name, text=GOOD, handler="handler", mode=0o755):
    (folder / name).mkdir(parents=True)
    if text is not None:
        (folder / name / "HOOK.md").write_bytes(text.encode())
    (folder / name / handler).write_text("#!/bin/sh\n")
    (folder / name / handler).chmod(mode)


@pytest.fixture
def hooks(tmp_path):
    return tmp_path / "hooks"


def test_no_folder_means_no_hooks(hooks):
    assert find_hooks(hooks) == []


@pytest.mark.parametrize(
    "metadata",
    [
        "\n  openclaw:\n    emoji: 🔔\n    events:\n      - command:reset\n      - gateway\n      - command:new",
        '{"openclaw":{"emoji":"\\ud83d\\udd14","events":["command:reset","gateway","command:new"]}}',
        '\n\t{\n\t\t"clawdbot": {emoji: "🔔", events: ["Command:Reset", "gateway", "command:new",],},\n\t}',
        """'{"openclaw": {"emoji": "🔔", "events": "command:reset, gateway, command:new"}}'""",
    ],
)
def test_metadata_in_each_spelling(hooks, metadata):
    text = f"\ufeff\n---\nname: on\ndescription: Rings.\nhomepage: https://a.example\nmetadata: {metadata}\n---\n# Bell"
    make(hooks, "bell", text.replace("\n", "\r\n"))
    [hook] = find_hooks(hooks)
    assert (hook.name, hook.description, hook.emoji, hook.homepage) == ("on", "Rings.", "🔔", "https://a.example")
    assert (hook.problem, hook.handler) == (None, str(hooks / "bell" / "handler"))
    assert hook.unknown_events == ("command:new",)
    assert hook.wants("command:reset") and hook.wants("gateway:shutdown") and not hook.wants("cron:finished")


def test_requirements_that_this_machine_lacks(hooks, monkeypatch):
    monkeypatch.setenv("HAVE", "1")
    needs = "{bins: [sh, no-such], anyBins: [no-such, sh], env: [HAVE, LACK], config: [a.b, a.c, workspace.dir]}"
    make(hooks, "a", f"---\nmetadata: {{openclaw: {{events: [task], os: [win32], requires: {needs}}}}}\n---")
    make(hooks, "b", f"---\nmetadata: {{openclaw: {{os: [{sys.platform}], requires: {{anyBins: [no-such]}}}}}}\n---")
    first, second = find_hooks(hooks, {"a": {"b": True}})
    assert first.missing == {"bins": ["no-such"], "anyBins": [], "env": ["LACK"], "config": ["a.c"], "os": ["win32"]}
    assert second.missing == {"bins": [], "anyBins": ["no-such"], "env": [], "config": [], "os": []}


@pytest.mark.parametrize(
    ("broken", "told"),
    [
        ({"text": None}, "Cannot read"),
        ({"text": "# Just prose"}, "has no front matter"),
        ({"text": "---\nname: x\nmetadata: a: b\n---"}, "line 3"),
        ({"text": "---\n- a list\n---"}, "expected a table"),
        ({"text": "---\nmetadata: " + "[" * 1000 + "\n---"}, "HOOK.md"),
        ({"text": "---\nmetadata: {openclaw: {events: {a: b}}}\n---"}, "metadata.openclaw.events"),
        ({"text": "---\nname: x\n---"}, "names no event"),
        ({"text": GOOD.replace("cron", "cron:finish")}, "Did you mean cron:finished?"),
        ({"text": GOOD.replace("metadata", "name: a-good\nmetadata")}, "has the name a-good too"),
        ({"mode": 0o644}, "chmod +x"),
        ({"handler": "handler.ts"}, "JavaScript"),
        ({"handler": "run"}, "does not exist"),
    ],
)
def test_a_bad_hook_says_why_and_hides_no_other(hooks, broken, told):
    make(hooks, "a-good")
    make(hooks, "bad", **broken)
    make(hooks, "c-good")
    make(hooks, ".git")
    (hooks / "README.md").write_text("")
    before, bad, after = find_hooks(hooks)
    assert (before.problem, after.problem) == (None, None)
    assert told in bad.problem
