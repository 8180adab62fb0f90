"""The cron tool changes and runs only a job that can do no more than the turn itself."""

import json

import pytest

from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.jobs import AgentTurn, Command, Delivery, OnExitSchedule, Reminder
from tests.ledger.test_actions import Acting, turn
from tests.support.world import FAILED


@pytest.fixture
def world(paths):
    channels = {"telegram": {"botToken": "1:stand-in-token"}, "defaultTarget": "telegram:9"}
    return Acting(paths, {"channels": channels, "agents": {"defaults": {"userTimezone": "Asia/Shanghai"}}})


@pytest.mark.parametrize(
    ("written", "local"),
    [("17:00", "01T17:00"), ("in two hours", "01T10:00"), ("7am", "02T07:00"), ("tomorrow at 9:30", "02T09:30")],
)
def test_a_reminder_is_added_for_the_users_own_time(world, written, local):
    asked = ManageJobs("add", schedule=written, remind="取面包")
    shown = json.loads(world.act(turn(allow_network=True), asked))
    assert (shown["nextRun"], shown["remind"]) == (f"2027-03-{local}:00+08:00", "取面包")
    assert [(job.payload, job.delivery.to) for job in world.jobs()] == [(Reminder("取面包"), "9")]


def test_update_changes_only_what_it_names_and_keeps_the_jobs_zone(world):
    job = world.add("0 7 * * *", AgentTurn("Brief me.", thinking="low"), tz="Europe/Paris", retries=2)
    world.act(turn("hook"), ManageJobs("update", name="job", schedule="30 8 * * *", message="Shorter."))
    new = world.stored(job).job
    assert (new.schedule.expr, new.schedule.tz, new.retries) == ("30 8 * * *", "Europe/Paris", 2)
    assert (new.name, new.payload) == ("job", AgentTurn("Shorter.", thinking="low"))
    assert [item.title for item in world.inbox()] == ["Job changed: job"]
    with pytest.raises(UserError, match="once a minute"):
        world.act(turn(), ManageJobs("update", job.id, schedule="every 5s"))


def test_run_queues_one_run(world):
    job = world.add("every 1h", AgentTurn("Brief me."), sandbox="read-only")
    assert "Queued" in world.act(turn(), ManageJobs("run", job.id))
    assert "already" in world.act(turn(), ManageJobs("run", job.id))
    assert [task.job_id for task in world.tasks()] == [job.id]


@pytest.mark.parametrize("asked", [{"action": "run"}, {"action": "update", "message": "Other."}])
@pytest.mark.parametrize(
    ("fields", "actor", "named"),
    [
        ({"payload": Command(("true",))}, turn(), "commands"),
        ({"when": "true"}, turn(), "commands"),
        ({"schedule": OnExitSchedule("true")}, turn(), "commands"),
        ({"sandbox": "none"}, turn(), "--sandbox"),
        ({}, turn(sandbox="read-only"), "--sandbox"),
        ({"allow_web": True}, turn(), "--allow-web"),
        ({"allow_read": ("/srv",)}, turn(allow_read=("/srv/a",)), "--allow-read"),
        ({}, turn(payload=AgentTurn("Hi", tools_allow=("cron",))), "--tools"),
        ({"payload": AgentTurn("Sum up.", tools_allow=("sessions_history",))}, turn("hook"), "sessions_history"),
        ({"session_target": "session:diary"}, turn("hook"), "--session"),
        ({"agent_id": "ops"}, turn(), "another agent"),
        ({}, turn("subagent", job_id="its-own"), "scheduled run"),
    ],
)
def test_a_job_with_more_rights_is_left_alone(world, asked, fields, actor, named):
    job = world.add(**{"schedule": "every 1h", "payload": AgentTurn("Work."), **fields})
    with pytest.raises(Refused, match=named):
        world.act(actor, ManageJobs(job_id=job.id, **asked))
    assert world.stored(job).job == job and not world.tasks()


@pytest.mark.parametrize("asked", [{"action": "run"}, {"action": "update", "message": "Other."}])
def test_a_turn_cannot_gain_the_network_through_an_outside_agents_job(paths, asked):
    world = Acting(paths, {"acp": {"agents": {"coder": {"command": ["true"]}}}})
    job = world.add("every 1h", AgentTurn("Work.", model="acp/coder"))
    with pytest.raises(Refused, match="--allow-network"):
        world.act(turn("hook"), ManageJobs(job_id=job.id, **asked))
    assert world.stored(job).job == job and not world.tasks()
    world.act(turn("hook", allow_network=True), ManageJobs(job_id=job.id, **asked))


def test_the_owner_learns_what_keeps_an_added_job_from_working(world):
    asked = ManageJobs("add", schedule="every 1h", message="Read https://example.com/news")
    told = json.loads(world.act(turn(), asked))["warning"]
    assert "warning" not in json.loads(world.act(turn("hook"), asked))
    [notice] = world.inbox()
    for text in (told, notice.text):
        assert "--allow-web" in text and "No gateway is running" in text


def test_a_reminder_cannot_become_a_turn_with_more_rights(world):
    job = world.add("every 1h", Reminder("Stretch."))
    with pytest.raises(Refused, match="--sandbox"):
        world.act(turn(sandbox="read-only"), ManageJobs("update", job.id, message="Write a file."))


def test_a_job_for_another_recipient_can_be_moved_but_not_reworded(world):
    job = world.add("every 1h", Reminder("Stretch."), delivery=Delivery("announce", "telegram", "1"))
    world.act(turn(), ManageJobs("update", job.id, schedule="every 2h"))
    with pytest.raises(Refused, match="recipient"):
        world.act(turn(), ManageJobs("update", job.id, remind="Other."))


def test_a_wider_job_is_enabled_only_for_its_owner(world):
    job = world.add("every 1h", AgentTurn("Work."), sandbox="none")
    world.act(turn("hook"), ManageJobs("update", job.id, enabled=False))
    for asked in (ManageJobs("update", job.id, enabled=True), ManageJobs("resume", job.id)):
        with pytest.raises(Refused):
            world.act(turn("hook"), asked)
    assert world.next_run(job) is None
    world.act(turn(), ManageJobs("resume", job.id))
    assert world.next_run(job)


def test_the_owner_can_have_a_command_job_moved_paused_and_skipped(world):
    job = world.add("0 2 * * *")
    moved = json.loads(world.act(turn(), ManageJobs("update", job.id, schedule="0 3 * * *", expect_every="26 hours")))
    assert (moved["nextRun"], moved["expectEvery"]) == ("2027-03-01T11:00:00+08:00", "1d2h")
    world.act(turn(), ManageJobs("skip", job.id))
    world.act(turn(), ManageJobs("pause", "all", until="2027-03-08"))
    assert json.loads(world.act(turn(), ManageJobs("get", job.id)))["pausedUntil"] == "2027-03-08T00:00:00+08:00"
    world.act(turn(), ManageJobs("resume", job.id))
    world.act(turn(), ManageJobs("update", job.id, expect_every="off"))
    assert world.run(3 * HOUR) and world.stored(job).job.expect_every_ms is None


def test_after_outside_text_moving_a_command_job_waits_for_approval(world):
    job = world.add("0 2 * * *")
    said = world.act(turn(), ManageJobs("update", job.id, schedule="every 1m", after_outside_text=True))
    assert json.loads(said)["status"] == "awaiting_approval" and world.stored(job).job == job


def test_an_unattended_turn_can_undo_its_own_pause_and_not_the_owners(world):
    job, hook = world.add("every 1h", AgentTurn("Work."), sandbox="none"), turn("hook")
    world.act(hook, ManageJobs("pause", job.id))
    assert "Paused job" in world.inbox()[0].text and "Resumed" in world.act(hook, ManageJobs("resume", job.id))
    world.act(turn(), ManageJobs("pause", job.id))
    for asked in (ManageJobs("resume", job.id), ManageJobs("pause", job.id, until="1s"), ManageJobs("resume", "all")):
        with pytest.raises(Refused):
            world.act(hook, asked)


@pytest.mark.parametrize("action", ["pause", "skip", "done", "wake"])
def test_an_unattended_turn_cannot_put_off_a_command_job(world, action):
    with pytest.raises(Refused):
        world.act(turn("hook"), ManageJobs(action, world.add("every 1h").id))


def test_a_long_prompt_is_read_whole_a_page_at_a_time(world):
    prompt = "".join(f"Rule {number}. " for number in range(2_000))
    job, read, offset = world.add("every 1h", AgentTurn(prompt)), "", 0
    while offset is not None:
        page = json.loads(world.act(turn(), ManageJobs("get", job.id, offset=offset)))
        read, offset = read + page["message"], page.get("nextOffset")
    assert read == prompt


def test_results_and_errors_of_a_wider_job_are_for_the_owner(world):
    job = world.add("every 1h")
    world.run(HOUR)
    world.run(HOUR, FAILED)
    failed, succeeded = json.loads(world.act(turn(), ManageJobs("runs", job.id)))["runs"]
    assert (failed["error"], succeeded["result"]) == ("It broke.", "fine")
    told = world.act(turn("hook"), ManageJobs("runs", job.id))
    assert '"status": "error"' in told and "broke" not in told and "fine" not in told


def test_only_a_reminder_goes_to_another_person_and_only_to_an_allowed_sender(paths):
    telegram = {"botToken": "1:stand-in-token", "listen": True, "allowFrom": [9, 10]}
    world = Acting(paths, {"channels": {"telegram": telegram, "defaultTarget": "telegram:9"}})
    world.act(turn(), ManageJobs("add", name="milk", schedule="1h", remind="Milk", to="10", nag="15m"))
    world.act(turn(), ManageJobs("update", "milk", remind="Oat milk"))
    for actor, fields in (
        (turn(), {"remind": "Milk", "to": "11"}),
        (turn(), {"message": "Sum up my notes.", "to": "10"}),
        (turn("hook"), {"remind": "Milk", "to": "10"}),
    ):
        with pytest.raises(Refused):
            world.act(actor, ManageJobs("add", schedule="1h", **fields))
    assert [(job.delivery.to, job.payload.remind, job.nag_ms) for job in world.jobs()] == [("10", "Oat milk", 900_000)]


def test_a_refusal_names_the_setting_that_lifts_it(world):
    job = world.add("every 1h", AgentTurn("Work."), allow_hosts=("a.example", "b.example"))
    with pytest.raises(Refused) as refused:
        world.act(turn(allow_hosts=("a.example",)), ManageJobs("run", job.id))
    assert 'rights.allowHosts to ["a.example","b.example"]' in refused.value.lift


def test_an_approval_shows_the_sources_that_the_job_would_read(world):
    asked = ManageJobs("add", schedule="1h", message="Sum up.", sources=("notes.txt",), after_outside_text=True)
    world.act(turn("hook"), asked)
    assert "notes.txt" in world.inbox()[0].text
