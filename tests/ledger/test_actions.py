"""The rights of the tools that change state, and subagents."""

import json

import pytest

from openclaw_cli.core.actions import ManageJobs, SendMessage, Spawn
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Delivery
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.targets import INBOX
from openclaw_cli.core.tasks import Reply
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.ledger import actions, control
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.targets import job_targets
from tests.support.runs import make_spec
from tests.support.world import FAILED, World

TO_CHAT = Delivery("announce", "telegram", "1")
DAILY = ManageJobs("add", schedule="0 7 * * *", message="Say good morning, or NO_REPLY")


class Acting(World):
    def act(self, actor, action):
        spec = actor if isinstance(actor, RunSpec) else self.spec(actor)
        return self.write(actions.act, self.settings, spec, action, self.now)

    def spec(self, task):
        return self.read(tasks.spec_of, task.id)

    def cron_turn(self, **fields):
        self.add("every 1h", AgentTurn("Work."), **{"delivery": TO_CHAT, **fields})
        return self.tick(HOUR)[0]

    def spawn(self, parent, task="Look it up."):
        self.act(parent, Spawn(task))
        return self.start()[0]

    def sent(self):
        rows = (each for task in self.tasks() for each in self.read(deliveries.of_task, task.id))
        return [(str(each.to), each.text) for each in rows]

    def jobs(self):
        return [each.job for each in self.read(jobs.listed)[0]]


@pytest.fixture
def world(paths):
    channels = {"telegram": {"botToken": "1:stand-in-token"}, "defaultTarget": "telegram:9"}
    return Acting(paths, {"channels": channels, "cron": {"maxConcurrentRuns": 1}})


def turn(trigger="user", payload=None, **fields):
    return make_spec(payload or AgentTurn("Hi"), id=new_id(), label="turn", trigger=trigger, **fields)


def test_no_draft_is_made_for_a_channel_that_is_not_set_up(world):
    with pytest.raises(UserError, match=r"No draft was made.*slack"):
        world.act(world.cron_turn(), SendMessage("Hi", channel="slack", to="C0123456"))


def test_a_message_goes_only_to_the_jobs_own_target_and_any_other_is_a_draft(world):
    task = world.cron_turn()
    world.act(task, SendMessage("Plain"))
    world.act(task, SendMessage("Named", "telegram", "1"))
    world.act(task, SendMessage("Kept", to="inbox"))
    assert "draft" in world.act(task, SendMessage("Other", to="2"))
    assert "draft" in world.act(task, SendMessage("Default", to="telegram:9"))
    assert world.sent() == [("telegram:1", "Plain"), ("telegram:1", "Named")]
    kept = [(item.kind, item.text) for item in world.inbox()]
    assert kept == [("approval", "Default"), ("approval", "Other"), ("result", "Kept")]


def test_a_message_never_goes_to_a_url_or_carries_a_secret(world, server):
    task = world.cron_turn()
    for to in (f"{server.url}/hook", "${HOME}"):
        with pytest.raises(UserError, match="URL"):
            world.act(task, SendMessage("Hi", to=to))
    world.act(task, SendMessage("It is 1:stand-in-token", to="2"))
    assert world.sent() == [] and "stand-in-token" not in world.inbox()[0].text


def test_what_the_model_has_sent_is_not_announced_again(world):
    task = world.cron_turn()
    world.act(task, SendMessage("All done."))
    world.finish(task, Outcome("succeeded", "All done."))
    assert world.sent() == [("telegram:1", "All done.")]


@pytest.mark.parametrize("through_subagent", [False, True])
def test_a_cron_turn_can_only_read_and_remove_its_own_job(world, through_subagent):
    other = world.add("every 9h", name="other")
    actor = own = world.cron_turn()
    if through_subagent:
        actor = world.spawn(own)
    assert json.loads(world.act(actor, ManageJobs("list")))["id"] == own.job_id
    for refused in (DAILY, ManageJobs("get", other.id), ManageJobs("remove", name="other")):
        with pytest.raises(UserError, match="A scheduled run"):
            world.act(actor, refused)
    world.act(actor, ManageJobs("remove"))
    assert {job.name: job.enabled for job in world.jobs()} == {"other": True, "job": False}
    assert [item.job_id for item in world.inbox()] == [own.job_id]


def test_an_added_job_has_the_rights_of_its_maker(world):
    world.act(turn("hook", AgentTurn("Hi", tools_allow=("cron",)), sandbox="read-only"), DAILY)
    [job] = world.jobs()
    assert job.payload == AgentTurn(DAILY.message, tools_allow=("cron",)) and "NO_REPLY" not in job.name
    assert (job.sandbox, job.allow_network, job.when) == ("read-only", None, None)
    assert world.inbox()[0].title.startswith("Job added")


def test_a_turn_that_may_send_nothing_adds_a_job_that_sends_nothing(world):
    task = world.write(enqueue, world.settings, turn("hook"), "direct", world.now, Reply())
    world.act(task, DAILY)
    assert world.read(job_targets, world.settings, world.jobs()[0]) == [INBOX]


@pytest.mark.parametrize(
    ("spec", "asked", "cause"),
    [
        (turn(), ManageJobs("add", schedule="every 5s", message="Hi"), "once a minute"),
        (turn(), ManageJobs("add", schedule="0,1 * * * * *", message="Hi"), "once a minute"),
        (turn(), ManageJobs("add", schedule="every 1h"), "needs schedule, and message"),
        (turn("flow", project="/project"), DAILY, "in a project"),
    ],
)
def test_jobs_that_a_model_cannot_add(world, spec, asked, cause):
    with pytest.raises(UserError, match=cause):
        world.act(spec, asked)
    assert world.jobs() == []


def test_a_model_never_sees_a_command_and_removes_one_only_with_a_person_there(world):
    job, foreign = world.add("every 1h"), world.add("every 1h", agent_id="ops")
    [shown] = json.loads(world.act(turn(), ManageJobs("list")))["jobs"]
    assert shown["id"] == job.id and "message" not in shown
    with pytest.raises(UserError, match="another agent"):
        world.act(turn(), ManageJobs("get", foreign.id))
    background = world.write(enqueue, world.settings, turn(), "direct", world.now)
    for unattended in (turn("heartbeat"), background):
        with pytest.raises(UserError, match="Only the user"):
            world.act(unattended, ManageJobs("remove", job.id))
    world.act(turn(), ManageJobs("remove", job.id))
    assert world.jobs() == [foreign]


@pytest.mark.parametrize(("outcome", "data"), [(Outcome("succeeded", "42"), "42"), (FAILED, "It broke.")])
def test_a_subagent_has_its_own_seat_and_its_result_wakes_its_requester(world, outcome, data):
    parent = world.cron_turn(sandbox="read-only")
    child = world.spawn(parent)
    assert (child.runtime, child.requester_key) == ("subagent", parent.session_key)
    assert world.spec(child).grants.sandbox == "read-only"
    world.finish(child, outcome)
    assert world.start() == []
    world.finish(parent, Outcome("succeeded", "NO_REPLY"))
    [woken] = world.start()
    assert (woken.session_key, world.spec(woken).input.data) == (parent.session_key, data)
    world.finish(woken, Outcome("succeeded", "It is 42."))
    assert world.sent() == [("telegram:1", "It is 42.")]


def test_a_result_that_its_requester_cannot_read_goes_to_the_person(world):
    parent = world.cron_turn()
    world.finish(world.spawn(parent), Outcome("succeeded", "42"))
    world.finish(parent, Outcome("succeeded"))
    world.finish(world.start()[0], FAILED)
    assert world.sent() == [("telegram:1", "Result of Look it up. failed: It broke.\n\nThe subagent said: 42")]


def test_subagents_wait_for_a_seat(paths):
    world = Acting(paths, {"agents": {"defaults": {"subagents": {"maxConcurrent": 2}}}})
    parent = world.cron_turn()
    for _ in range(3):
        world.act(parent, Spawn("Look."))
    assert len(world.start()) == 2


def test_a_model_that_always_spawns_comes_to_an_end(world):
    running, refusals = [world.cron_turn()], 0
    while running:
        for task in running:
            try:
                world.act(task, Spawn("Again."))
            except UserError as error:
                refusals += "2 deep" in error.cause
            world.finish(task)
        running = world.start()
        assert len(world.tasks()) < 30
    assert refusals and max(world.spec(task).depth for task in world.tasks()) == 2


def test_a_cancel_reaches_every_descendant_and_wakes_nobody(world):
    parent = world.cron_turn()
    child = world.spawn(parent)
    world.spawn(child)
    world.finish(child)
    world.write(control.cancel, world.settings, parent.id, "Stop.", world.now)
    assert [task.status for task in world.tasks()] == ["cancelled", "succeeded", "cancelled", "cancelled"]


def test_what_a_heartbeats_subagent_finds_is_said_once_a_day(world):
    for wait in (0, HOUR, 24 * HOUR):
        world.go(wait)
        world.act(turn("heartbeat"), Spawn("Check the disk."))
        world.run(outcome=Outcome("succeeded", "97%"))
        world.run(outcome=Outcome("succeeded", "The disk is 97% full."))
    assert len(world.inbox()) + len(world.sent()) == 2


@pytest.mark.parametrize(
    ("schedule", "next_run"),
    [
        ("2027-03-01T17:00", "2027-03-01T17:00:00+08:00"),
        ("5pm", "2027-03-01T17:00:00+08:00"),
        ("07:30", "2027-03-02T07:30:00+08:00"),
        ("2027-03-01T17:00Z", "2027-03-02T01:00:00+08:00"),
        ("20m", "2027-03-01T08:20:00+08:00"),
        ("every 1h", "2027-03-01T09:00:00+08:00"),
        ("30 17 * * *", "2027-03-01T17:30:00+08:00"),
    ],
)
@pytest.mark.parametrize(
    ("host", "defaults"), [("CST-8", {}), ("Asia/Shanghai", {}), ("Europe/Paris", {"userTimezone": "Asia/Shanghai"})]
)
def test_the_cron_tool_reads_and_writes_the_users_time(paths, monkeypatch, schedule, next_run, host, defaults):
    monkeypatch.setenv("TZ", host)
    world = Acting(paths, {"agents": {"defaults": defaults}})
    added = json.loads(world.act(turn(), ManageJobs("add", schedule=schedule, message="Stretch")))
    assert added["nextRun"] == next_run
    assert "Z" not in added["schedule"]


def test_a_jobs_zone_reaches_its_subagents_and_the_users_reaches_a_worker(paths):
    world = Acting(paths, {"agents": {"defaults": {"userTimezone": "Asia/Shanghai"}}})
    world.add("30 * * * *", AgentTurn("Work."), tz="Asia/Tokyo")
    assert world.spec(world.spawn(world.tick(HOUR // 2)[0])).tz == "Asia/Tokyo"
    remote = world.write(enqueue, world.settings, turn(queue="far"), "direct", world.now)
    assert world.spec(remote).tz == "Asia/Shanghai"


def test_a_message_holds_only_the_answer(world):
    task = world.cron_turn()
    world.act(task, SendMessage("<think>Hm.</think>Seven."))
    world.act(task, SendMessage('{"action":"NO_REPLY"}'))
    assert [text for _, text in world.sent()] == ["Seven."]
