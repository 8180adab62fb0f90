"""A heartbeat's checks with sources."""

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.features.heartbeat.checklist import parse_checklist
from tests.host.repos import needs_sandbox
from tests.support.models import says
from tests.support.turns import said_to_model, use_model, write_checklist

pytestmark = pytest.mark.usefixtures("reader_on_a_thread")


def check(name, *lines):
    return f"- name: {name}\n  interval: 1ms\n  prompt: Judge {name}.\n" + "".join(f"  {line}\n" for line in lines)


@pytest.fixture
def patrol(cli, paths, server):
    use_model(paths, server)
    server.routes["model"] = says("HEARTBEAT_OK")

    def patrol(*checks):
        """The patrol's entry, and its prompt if the model was called."""
        write_checklist(paths, "tasks:\n" + "".join(checks))
        server.seen.clear()
        entry = cli("heartbeat", "run", "--json").json
        return entry, "".join(said_to_model(each)[-1] for each in server.requests("model"))

    return patrol


def test_only_changed_checks_reach_the_model_and_a_failure_loses_none(patrol, paths, server):
    checks = [check(name, f"source: {name}.txt", "onChange: true") for name in "ab"]
    for name in "ab":
        write_checklist(paths, "one", name=f"{name}.txt")
    assert "For the check b:\nSource: b.txt\none" in patrol(*checks)[1]
    entry, prompt = patrol(*checks)
    assert (entry["status"], entry["reason"], prompt) == ("skipped", "unchanged", "")
    write_checklist(paths, "two", name="b.txt")
    server.routes["model"] = says("FAILED: not now")
    assert patrol(*checks)[0]["status"] == "failed"
    server.routes["model"] = says("HEARTBEAT_OK")
    prompt = patrol(*checks)[1]
    assert "Judge b." in prompt and "- one\n+ two" in prompt and "Judge a." not in prompt
    assert not patrol(*checks)[1]


def test_they_are_read_with_the_agents_rights(patrol, paths, server, site):
    site.page("<p>Open</p>")
    for source, remedy in ((site.url, "rights.allowHosts"), (__file__, "rights.allowRead")):
        entry, prompt = patrol(check("a", f"source: {source}"))
        assert (entry["errorReason"], prompt, site.sent) == ("source", "", 0) and remedy in entry["error"]
    use_model(paths, server, rights={"allowHosts": [site.url.split("/")[2]]})
    assert "Open" in patrol(check("a", f"source: {site.url}"))[1]


@needs_sandbox
def test_a_checks_command_runs_in_the_sandbox(patrol, tmp_path):
    (tmp_path / "diary").write_text("Dear diary")
    prompt = patrol(check("a", f"source: cmd:cat {tmp_path}/diary 2>&1 | tr a-z A-Z; echo"), check("b"))[1]
    assert "DEAR DIARY" not in prompt
    assert "\nhello" in patrol(check("a", "source: cmd:echo hello"))[1]


def test_a_source_that_is_down_holds_up_no_other_check(patrol):
    entry, prompt = patrol(check("a", "source: gone.txt"), check("b"))
    assert "Judge b." in prompt and "Judge a." not in prompt
    assert [each["code"] for each in entry["warnings"]] == ["source_failed"]


@pytest.mark.parametrize(
    "lines",
    [
        ["source:", "  - mail:INBOX", "  - https://a.test/x#y  # news", "onChange: true"],
        ["Sources:", "- 'mail:INBOX'", "- https://a.test/x#y", "on_change: Yes  # cheap"],
        ['source: [ "mail:INBOX", "https://a.test/x#y" ]', "on-change： TRUE"],
    ],
)
def test_each_spelling_gives_the_same_reading(lines):
    text = "\ufefftasks:\n" + check("a", *lines, "sourceSelect: main #price")
    (read,) = parse_checklist(text.replace("\n", "\r\n")).checks
    assert read.reading.specs == ("mail:INBOX", "https://a.test/x#y")
    assert (read.reading.on_change, read.reading.select) == (True, "main #price")


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["onChange: true"], "line 2: the task has no source"),
        (["source: a", "onChange: maybe"], "line 6: onChange is neither"),
        (["source: ftp://a.test"], "line 5: sources has an address"),
        (["source: a", "source: b"], "line 6: the task gives source twice"),
    ],
)
def test_a_mistake_is_named_with_its_line(lines, said):
    with pytest.raises(UserError, match=said):
        parse_checklist("tasks:\n" + check("a", *lines))
