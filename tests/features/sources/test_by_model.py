"""A model gives a job only the sources that its own tools could read."""

import json

import pytest

from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.jobs import AgentTurn, Reminder
from tests.ledger.test_actions import Acting, turn
from tests.support.models import calls, says
from tests.support.turns import use_model, write_checklist

pytestmark = pytest.mark.usefixtures("reader_on_a_thread")
NEWS = "https://news.example.com/feed"


@pytest.fixture
def world(paths):
    return Acting(paths)


def adding(*sources, **fields):
    return ManageJobs("add", schedule="every 1h", sources=sources, on_change=True, **fields)


@pytest.mark.parametrize(
    ("source", "rights"),
    [
        (NEWS, {}),
        ("http://10.0.0.5/", {"allow_web": True}),
        ("http://nas.local/", {"allow_web": True}),
        (f"{NEWS}?key=${{TOKEN}}", {"allow_web": True}),
        (__file__, {}),
        ("../openclaw.toml", {}),
        (" CMD:date", {"allow_web": True}),
        ("mail:INBOX", {"allow_web": True}),
    ],
)
def test_what_is_beyond_its_rights_is_refused(world, source, rights):
    with pytest.raises(Refused):
        world.act(turn(**rights), adding(source, message="Look."))
    assert not world.jobs()


@pytest.mark.parametrize("message", [None, "Look."])
def test_its_job_is_held_to_those_rights_at_every_read(cli, paths, server, run, tmp_path, message):
    use_model(paths, server)
    write_checklist(paths, "Milk", name="list.txt")
    asked = {"action": "add", "name": "watch", "schedule": "every 1h", "sources": "list.txt", "message": message}
    server.script("model", calls("cron", **asked, onChange=True), says("Done."))
    cli.ok("agent", "--message", "Watch my list.")
    assert "prefer sources" in str(server.requests("model")[0].json["tools"])
    assert [run()["status"], run()["reason"]] == ["ok", "unchanged"]
    (tmp_path / "diary").write_text("Dear diary")
    (paths.state / "workspace/list.txt").unlink()
    (paths.state / "workspace/list.txt").symlink_to(tmp_path / "diary")
    assert "--allow-read" in run()["error"]


def test_after_outside_text_new_sources_wait_for_approval(world):
    asked = adding(NEWS, after_outside_text=True)
    assert json.loads(world.act(turn("hook", allow_web=True), asked))["status"] == "awaiting_approval"
    assert NEWS in world.inbox()[0].text and not world.jobs()


@pytest.mark.parametrize("payload", [AgentTurn("Look."), Reminder("Look:")])
def test_the_owners_sources_are_not_a_models_to_set_off(world, payload):
    mail, news = (world.add("every 1h", payload, name=each[:4], sources=(each,)) for each in ("mail:INBOX", NEWS))
    for actor, job in ((turn(allow_web=True), mail), (turn("hook", allow_web=True), news)):
        with pytest.raises(Refused, match="--source"):
            world.act(actor, ManageJobs("run", job.id))
    assert "Queued" in world.act(turn(allow_web=True), ManageJobs("run", news.id))
