import pytest

from openclaw_cli.core.actions import ManageJobs, SendMessage, Spawn
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import TOOLS
from openclaw_cli.runner.agent.tools.toolbox import MAX_RESULT_CHARS

USUAL = set(TOOLS) - {"web_fetch", "web_search", "sessions_history"}


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({}, USUAL),
        ({"only": ("*",)}, USUAL),
        ({"only": ("read",)}, {"read"}),
        ({"only": ()}, set()),
        ({"sandbox": "read-only"}, USUAL - {"write", "edit"}),
        ({"queue": "far"}, {"exec", "read", "write", "edit"}),
    ],
)
def test_a_tool_that_is_not_offered_cannot_be_called(tools, fields, names):
    run = tools(**fields)
    assert {tool.name for tool in run.box.definitions} == names
    for name in {*TOOLS, "browse"} - names:
        assert "no tool named" in run.refused(name)


def test_actions_go_to_the_host(tools):
    run = tools(trigger="user")
    run.ok("message", text="Hi", to=123, channel=None)
    run.ok("cron", action="remove", jobId="j")
    run.ok("sessions_spawn", task="Count")
    assert run.run.host.actions == [SendMessage("Hi", to="123"), ManageJobs("remove", "j"), Spawn("Count")]


def test_a_cron_turn_cannot_add_a_job(tools):
    run = tools()
    assert "list, get, remove" in run.refused("cron", action="add")
    assert not run.run.host.actions


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("{not json", "not a JSON object"),
        ("[]", "not a JSON object"),
        ("", "Missing: path"),
        ('{"file": "a"}', "no argument 'file'"),
        ('{"path": ["a"]}', "must be a string"),
        ('{"path": "a", "offset": "x"}', "whole number"),
    ],
)
def test_bad_arguments_are_explained_to_the_model(tools, arguments, words):
    result = tools().raw("read", arguments)
    assert result.is_error
    assert words in result.text and "path, offset" in result.text


@pytest.mark.parametrize(("error", "noted"), [(UserError("Not yours."), False), (KeyError("Not yours."), True)])
def test_a_refusal_is_the_models_business_and_a_bug_is_the_owners_too(tools, error, noted):
    async def act(action):
        raise error

    run = tools()
    run.run.host.act = act
    assert "Not yours." in run.refused("message", text="Hi")
    assert bool(run.notes) == noted


def test_a_result_is_redacted_and_keeps_both_ends(tools):
    run = tools(config={"hooks": {"token": "open-sesame"}}, sandbox="none")
    text = run.sh("echo open-sesame; seq 100000")
    assert len(text) <= MAX_RESULT_CHARS
    assert text.startswith("***\n1\n") and text.endswith("100000")


def test_an_unknown_tool_with_the_arguments_of_edit_edits_nothing(tools):
    run = tools()
    run.ok("write", path="a.txt", content="one")
    assert "no tool named" in run.refused("patch", path="a.txt", oldText="one", newText="two")
    assert (run.workdir / "a.txt").read_text() == "one"


def test_a_harmless_extra_argument_is_left_out_and_the_model_is_told(tools):
    run = tools()
    assert run.ok("write", path="a.txt", content="one", reason="Asked to").endswith("take it: reason.]")
    assert run.ok("read", path="a.txt", limit=5) == "one\n[Left out, since read does not take it: limit.]"
    assert run.ok("read", path="a.txt") == "one"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write", {"path": "a.txt", "content": "two", "append": True}),
        ("exec", {"command": "rm a.txt", "workdir": "old"}),
        ("message", {"text": "Hi", "target": "someone"}),
    ],
)
def test_an_extra_argument_that_could_change_the_effect_refuses_the_call(tools, name, arguments):
    run = tools()
    run.ok("write", path="a.txt", content="one")
    assert "no argument" in run.refused(name, **arguments)
    assert (run.workdir / "a.txt").read_text() == "one" and not run.run.host.actions
