import pytest

from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.jobs import Delivery
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.runs import Outcome
from openclaw_cli.outbox import notices
from tests.support.flows import start_flow, step
from tests.support.gateway import write_config
from tests.support.models import calls, chain_config, says
from tests.support.receivers import Telegram
from tests.support.world import World


@pytest.fixture
def ids(cli, paths, tmp_path):
    """By title: a job's result for each of two projects, an alert and an approval."""
    world = World(paths)
    for name in "ab":
        (tmp_path / name).mkdir()
    world.add("every 1h", delivery=Delivery("announce", "last"), projects=(f"{tmp_path}/a", f"{tmp_path}/b"))
    world.run(3_600_000, Outcome("succeeded", "一切正常\x1b[2J"))
    world.write(notices.tell, Notice("inbox_full", Subject(), "disk", "It is full."), world.now)
    start_flow(world, step("send", approval=True))
    return {item["title"]: item["id"][:8] for item in cli.ok("inbox", "list", "--json").json["items"]}


def titles(cli, command, *flags):
    return [item["title"] for item in cli.ok("inbox", command, *flags, "--json").json["items"]]


def test_show_marks_read_and_unread_comes_first(cli, ids):
    assert titles(cli, "list") == ["report: send", "disk", "job (b)", "job (a)"]
    assert cli.ok("inbox", "show", ids["disk"], "--json").json["text"] == "It is full."
    assert cli.ok("inbox", "show", ids["job (b)"]).out.endswith("\n一切正常\n")
    cli.ok("inbox", "pin", ids["job (b)"])
    assert titles(cli, "list") == ["report: send", "job (a)", "job (b)", "disk"]
    assert len(cli.ok("inbox").out.splitlines()) == 5
    assert cli.ok("inbox", "--json").json["total"] == 4
    assert "3 more" in cli.ok("inbox", "list", "--limit", 1).out


def test_filters(cli, ids, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "a")
    assert titles(cli, "list", "--job", "job") == ["job (b)", "job (a)"]
    assert titles(cli, "list", "--project", ".") == ["job (a)"]
    assert titles(cli, "list", "--kind", "alert") == ["disk"]


def test_archiving_in_bulk_spares_pins_and_approvals(cli, ids):
    cli.ok("inbox", "pin", ids["disk"])
    assert titles(cli, "archive", "--all") == ["job (b)", "job (a)"]
    assert titles(cli, "unpin", "--all") == titles(cli, "archive", "--kind", "alert") == ["disk"]
    assert (titles(cli, "list"), len(titles(cli, "list", "--all"))) == (["report: send"], 4)


def test_a_mistake_changes_nothing(cli, ids):
    before = cli.ok("inbox", "list", "--json").json
    for argv in (
        ["archive"],
        ["archive", ids["disk"], "--all"],
        ["archive", ids["disk"], "nothing"],
        ["archive", "--job", ""],
        ["archive", ids["disk"], ids["report: send"]],
        ["approve", ids["report: send"], ids["disk"]],
    ):
        assert cli("inbox", *argv).code == 1
    assert cli.ok("inbox", "list", "--json").json == before


def test_with_no_gateway_an_approval_moves_the_flow_on(cli, ids):
    assert "report: succeeded" in cli.ok("inbox", "approve", "--all").err


def test_a_draft_is_shown_as_written_and_sent_rendered_once_approved(cli, paths, server):
    telegram = Telegram(server)
    write_config(paths, chain_config(server, "model/small") | {"channels": {"telegram": telegram.config}})
    text = "周报 *ready*\n  <b>second</b> line"
    server.script("model", calls("message", text=text, channel="telegram", to="77"), says("Drafted."))
    cli.ok("cron", "add", "--name", "job", "--every", "1h", "--message", "Tell them.")
    cli.ok("cron", "run", "job", "--wait")
    shown = cli.ok("inbox", "show", "--kind", "approval").out
    assert (f"\n{text}\n" in shown, "telegram:77" in shown, telegram.texts) == (True, True, [])
    cli.ok("inbox", "approve", "--job", "job")
    assert telegram.texts == ["周报 <i>ready</i>\n&lt;b&gt;second&lt;/b&gt; line"]
