"""The heartbeat with the time passed in. The test gives the model's replies."""

import os

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.core.times import from_iso
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.heartbeat import due as heartbeat
from openclaw_cli.features.heartbeat import events, patrol
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.ledger import recovery, sessions
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import sessions as stored_sessions
from openclaw_cli.ledger.tables import usage
from tests.support.turns import write_checklist
from tests.support.world import World

MAIN = "agent:main:main"
CHECKS = """tasks:
- name: mail
  interval: 30m
  prompt: Read the mail
- name: disk
  interval: 2h
  prompt: Look at the disk

Keep it short.
"""


class Patrolled(World):
    def __init__(self, paths, now, config):
        super().__init__(paths, config, now)
        self.reply = "HEARTBEAT_OK"
        self.asked = []
        self.write(heartbeat.start_counting, self.settings, self.now)

    def begin(self, reason, agent_id="main"):
        agent = self.settings.agent(agent_id)
        checklist = patrol.checklist_or_error(self.settings, agent)
        return self.write(patrol.begin, self.settings, agent, checklist, self.owner, new_id(), reason, self.now)

    def conclude(self, begun):
        self.asked.append(begun.spec)
        outcome = self.reply if isinstance(self.reply, Outcome) else Outcome("succeeded", self.reply, usage=Usage(9, 1))
        turn = [Message("user", begun.spec.payload.message), Message("assistant", outcome.summary)]
        return self.write(patrol.conclude, self.settings, begun, outcome, turn, self.now)

    def look(self, when=0):
        """What the gateway does when it wakes. Returns when it would wake next."""
        self.go(when)
        for _ in range(10):
            due, next_at = self.read(heartbeat.due, self.settings, self.now)
            if not due:
                self.announce()
                return next_at
            for agent_id, reason in due.items():
                if isinstance(begun := self.begin(reason, agent_id), patrol.Patrol):
                    self.conclude(begun)
        raise AssertionError("a patrol stays due")

    def occupy(self, agent_id="main", session_key=None):
        spec = RunSpec(f"work-{self.now}", "work", "user", agent_id, AgentTurn("Work."), session_key=session_key)
        self.write(enqueue, self.settings, spec, "direct", self.now)
        return self.start()[0]

    def tell(self, text, wake=False, session=None):
        self.write(events.add, "main", session, text, wake=wake, now=self.now)

    def status(self):
        return self.read(heartbeat.status, self.settings.agent(), self.now)

    @property
    def prompts(self):
        return [spec.payload.message for spec in self.asked]

    def entries(self):
        return [(each.status, each.reason) for each in self.read(patrols.history, None, 1000)][::-1]

    def texts(self):
        return [item.text for item in self.inbox()][::-1]


@pytest.fixture
def patrolled(paths):
    def build(checklist="- Count the boxes", now="2027-03-01T08:00Z", entries=None, **keys):
        if checklist is not None:
            write_checklist(paths, checklist)
        return Patrolled(paths, now, {"agents": {"defaults": {"heartbeat": keys}, "entries": entries or {}}})

    return build


def test_it_patrols_every_half_hour_and_makes_no_task(patrolled):
    world = patrolled()
    assert world.look() == from_iso("2027-03-01T08:30Z") and not world.asked
    assert world.look(30 * MINUTE) == from_iso("2027-03-01T09:00Z")
    assert world.entries() == [("ok-token", "interval")] and "Count the boxes" in world.prompts[0]
    assert world.tasks() == [] and world.inbox() == []
    assert [(each.source, each.total_tokens) for each in world.read(usage.since, "")] == [("heartbeat:main", 10)]


@pytest.mark.parametrize(
    "checklist",
    [
        "# Checks\n<!-- none yet -->\n## 每天\n",
        "---\ntitle: Heartbeat\n---\n",
        "```markdown\n# Put checks here\n```\n- [Guide](https://example.com/guide)\n",
    ],
)
def test_an_empty_checklist_never_costs_a_call(patrolled, paths, checklist):
    world = patrolled(checklist)
    for _ in range(48):
        world.look(30 * MINUTE)
    assert not world.asked and world.entries() == [("skipped", "empty-heartbeat-file")] * 48
    write_checklist(paths, f"{checklist}- count boxes\n")
    world.look(30 * MINUTE)
    assert len(world.asked) == 1


def test_no_checklist_is_no_call_unless_there_is_a_prompt(patrolled):
    world = patrolled(None)
    world.look(HOUR)
    assert world.entries() == [("skipped", "no-heartbeat-file")]
    world = patrolled(None, prompt="Look at the queue.")
    world.tell("It rained.")
    world.look(2 * HOUR)
    assert "It rained." in world.prompts[0] and world.prompts[0].endswith("Look at the queue.")


def test_a_prompt_stands_before_the_checklist_in_any_letter_case(patrolled, paths):
    write_checklist(paths, "\ufeff- 检查磁盘\r\n", name="Heartbeat.MD")
    world = patrolled(None, prompt="Be brief.")
    world.look(HOUR)
    assert world.prompts == ["Be brief.\n\nHEARTBEAT.md:\n- 检查磁盘"]


@pytest.mark.parametrize("off", ["every", "disable"])
def test_when_it_is_off_only_a_wake_runs(patrolled, off):
    world = patrolled(every="0m" if off == "every" else "30m")
    world.write(heartbeat.set_enabled, off != "disable")
    assert world.look(DAY) is None and not world.asked
    world.tell("The deploy is done.", wake=True)
    world.look()
    assert world.entries() == [("ok-token", "wake")] and "The deploy is done." in world.prompts[0]


def test_a_short_run_delays_the_patrol_only_until_it_ends(patrolled):
    world = patrolled(every="2h")
    world.go("2027-03-01T09:59:50Z")
    task = world.occupy()
    world.look("2027-03-01T10:00Z")
    assert not world.asked and world.status().owed_since == world.now
    world.go(20 * SECOND)
    world.finish(task)
    world.look()
    assert world.entries() == [("skipped", "busy"), ("ok-token", "interval")] and not world.status().owed_since


@pytest.mark.parametrize("woken", [False, True])
def test_a_long_run_is_followed_by_exactly_one_patrol(patrolled, woken):
    world = patrolled(now="2027-03-01T09:30Z")
    world.go("2027-03-01T10:00Z")
    task = world.occupy()
    if woken:
        world.tell("Wake up.", wake=True)
    for _ in range(40):
        world.look()
        world.go(MINUTE)
    assert world.entries() == [("skipped", "busy")]
    world.finish(task)
    assert world.look() == from_iso("2027-03-01T11:10Z") and len(world.asked) == 1


@pytest.mark.parametrize(
    ("skip", "agent_id", "session_key", "runs"),
    [
        (True, "ops", None, True),
        (True, "ops", MAIN, False),
        (False, "main", "agent:main:notes", True),
        (False, "main", MAIN, False),
    ],
)
def test_what_counts_as_busy(patrolled, skip, agent_id, session_key, runs):
    world = patrolled(skipWhenBusy=skip)
    world.occupy(agent_id, session_key)
    world.look(HOUR)
    assert bool(world.asked) == runs


def test_a_patrol_by_hand_is_never_owed_and_stands_in_for_one_that_is_due(patrolled):
    world = patrolled()
    task = world.occupy()
    assert world.begin("manual").reason == "busy"
    world.finish(task)
    assert world.look() == from_iso("2027-03-01T08:30Z") and not world.asked
    world.go(HOUR)
    world.conclude(world.begin("manual"))
    assert world.look() == from_iso("2027-03-01T09:30Z") and len(world.asked) == 1


def test_active_hours_run_across_midnight_in_their_zone(patrolled):
    world = patrolled(every="1h", activeHours={"start": "22:00", "end": "02:00", "timezone": "Asia/Shanghai"})
    assert world.look(HOUR) == from_iso("2027-03-01T14:00Z")
    for _ in range(12):
        world.look(HOUR)
    quiet = [("skipped", "quiet-hours")]
    assert world.entries() == quiet + [("ok-token", "interval")] * 4 + quiet
    world.tell("Later.")
    assert world.begin("manual").reason == "quiet-hours"
    world.tell("Now.", wake=True)
    world.look()
    assert "- Later.\n- Now." in world.prompts[-1]


@pytest.mark.parametrize(
    ("reply", "keys", "status", "sent"),
    [
        ("Looking.\nAll quiet.\nHEARTBEAT_OK", {}, "ok-token", []),
        ("**NO_REPLY**", {}, "ok-token", []),
        ("", {}, "ok-empty", []),
        ("Disk is 97% full", {}, "sent", ["Disk is 97% full"]),
        ("磁盘快满了。HEARTBEAT_OK", {"ackMaxChars": 3}, "sent", ["磁盘快满了。"]),
        ("x" * 301 + " HEARTBEAT_OK", {}, "sent", ["x" * 301]),
    ],
)
def test_which_replies_are_sent(patrolled, reply, keys, status, sent):
    world = patrolled(**keys)
    world.reply = reply
    world.look(HOUR)
    assert world.entries() == [(status, "interval")] and world.texts() == sent
    assert "_" not in (world.status().last.preview or "")


def test_an_unchanged_alert_is_sent_once_a_day(patrolled):
    world = patrolled()
    for turn in range(50):
        world.reply = ("Disk is full", "Mail is down")[turn % 2]
        world.look(30 * MINUTE)
        assert len(world.texts()) == min(turn + 1, 2) + max(turn - 47, 0)
    assert world.entries().count(("skipped", "duplicate")) == 46


def test_a_reminder_is_sent_as_often_as_it_is_asked_for(patrolled):
    world = patrolled()
    world.reply = "Stretch."
    for _ in range(2):
        world.tell("Remind the user to stretch.", wake=True)
        world.look(MINUTE)
    assert world.texts() == ["Stretch."] * 2


def test_only_a_patrol_with_news_is_kept_and_none_refreshes_the_session(patrolled):
    world = patrolled()
    world.finish(world.occupy(session_key=MAIN))
    before = world.read(stored_sessions.get, MAIN)
    for world.reply in ("HEARTBEAT_OK", "", "Disk is full", "Disk is full", "HEARTBEAT_OK"):
        world.look(HOUR)
    assert [each.text for each in world.read(stored_sessions.transcript, MAIN)][1:] == ["Disk is full"]
    assert world.read(stored_sessions.get, MAIN) == before


def test_isolated_patrols_have_a_session_each_and_still_take_turns(patrolled):
    world = patrolled(isolatedSession=True, skipWhenBusy=False)
    world.occupy(session_key=MAIN)
    first = world.begin("manual")
    assert world.begin("manual").reason == "busy"
    world.conclude(first)
    world.look(HOUR)
    keys = {spec.session_key for spec in world.asked}
    assert len(keys) == 2 and all(key.startswith("agent:main:heartbeat:run:") for key in keys)


def test_each_task_keeps_its_own_interval(patrolled):
    world = patrolled(CHECKS, every="15m")
    for _ in range(9):
        world.look(15 * MINUTE)
    assert ["Look at the disk" in each for each in world.prompts] == [True, False, False, False, True]
    assert all("Read the mail" in each and "Keep it short." in each for each in world.prompts)
    assert world.entries().count(("skipped", "no-tasks-due")) == 4


def test_a_failure_alerts_once_and_leaves_its_tasks_due_and_its_events_in_the_inbox(patrolled):
    world = patrolled(CHECKS)
    world.tell("The deploy is done.")
    for number in range(3):
        world.reply = Outcome("failed", error=f"No answer after {number} s.")
        world.look(30 * MINUTE)
    alert = "The heartbeat of main failed: No answer after 0 s.\nRun: openclaw heartbeat history"
    assert world.texts() == ["The deploy is done.", alert]
    assert ["Look at the disk" in each for each in world.prompts] == [True] * 3


def test_a_broken_checklist_says_where_and_does_not_hold_up_events(patrolled):
    world = patrolled("tasks:\n- name: mail\n  interval: often\n  prompt: Read it\n")
    world.look(HOUR)
    world.tell("The deploy is done.")
    world.look(HOUR)
    assert [status for status, _ in world.entries()] == ["failed", "failed", "ok-token"]
    assert len(world.texts()) == 1 and "line 3" in world.texts()[0]


def test_each_agent_has_its_own_patrol(patrolled, paths):
    write_checklist(paths, "- Watch the pager", "workspace-ops")
    write_checklist(paths, "- Never read", "workspace-idle")
    world = patrolled(every="1h", model="p/cheap", entries={"ops": {"heartbeat": {"every": "20m"}}, "idle": {}})
    for _ in range(3):
        world.look(20 * MINUTE)
    assert sorted(spec.agent_id for spec in world.asked) == ["main", "ops", "ops", "ops"]
    assert world.asked[0].payload.model == "p/cheap" and "Watch the pager" in world.prompts[0]


def test_an_event_for_another_session_gets_a_turn_there_without_the_checklist(patrolled):
    world = patrolled()
    world.tell("For the notes.", session="notes")
    world.look(HOUR)
    assert [spec.session_key for spec in world.asked] == [MAIN, "agent:main:notes"]
    assert "For the notes." in world.prompts[1] and "boxes" not in world.prompts[1]


def test_events_that_do_not_fit_follow_at_once_and_each_is_read_once(patrolled):
    world = patrolled()
    for letter in "abc":
        world.tell(letter * 30_000)
    world.look(HOUR)
    assert [[each * 30_000 in prompt for each in "abc"] for prompt in world.prompts] == [[1, 1, 0], [0, 0, 1]]


def test_a_wake_behind_long_events_still_ignores_quiet_hours(patrolled):
    world = patrolled(activeHours={"start": "22:00", "end": "23:00", "timezone": "UTC"})
    world.tell("x" * 50_000)
    world.tell("Now.", wake=True)
    world.look()
    assert "Now." in world.prompts[1]


def test_events_have_limits_and_go_to_the_inbox_after_a_day(patrolled, monkeypatch):
    world = patrolled(every="0m")
    monkeypatch.setattr(events, "MOST_WAITING", 1)
    for text in (" ", "x" * (events.MAX_CHARS + 1)):
        with pytest.raises(UserError, match="An event needs"):
            world.tell(text)
    world.tell("Unread.")
    with pytest.raises(UserError, match="already waiting"):
        world.tell("One too many.")
    world.write(events.expire, world.now + DAY + 1)
    assert world.texts() == ["Unread."] and world.status().events == 0


def test_a_patrol_whose_process_died_is_recorded_and_runs_again(patrolled):
    world = patrolled()
    world.tell("Wake up.", wake=True)
    world.begin("wake")
    world.write(recovery.recover, world.settings, world.now)
    world.look()
    assert world.entries() == [("failed", "interrupted"), ("ok-token", "wake")] and "Wake up." in world.prompts[0]


def test_a_clock_that_goes_back_does_not_put_the_patrol_off(patrolled):
    world = patrolled()
    world.go(-DAY)
    world.write(heartbeat.start_counting, world.settings, world.now)
    assert world.look() == world.now + 30 * MINUTE


def job_turn(world, data=None):
    spec = RunSpec("task", "alarm", "cron", "main", AgentTurn(""), "job", MAIN)
    return world.read(patrol.for_job, world.settings, spec, "Time to stretch.", data, world.now)


def test_a_job_reads_the_waiting_events_so_that_no_patrol_is_owed_for_them(patrolled):
    world = patrolled()
    task = world.occupy()
    world.tell("Wake up.", wake=True)
    world.look()
    world.reply = "Stretch! HEARTBEAT_OK"
    world.conclude(job_turn(world))
    world.finish(task)
    assert "- Wake up.\n- Time to stretch." in world.prompts[0] and world.texts() == ["Stretch!"]
    assert world.look() and len(world.asked) == 1 and world.read(patrols.state, "main").owed_since is None


def test_a_cancelled_job_leaves_other_events_waiting(patrolled):
    world = patrolled()
    world.tell("Later.")
    world.reply = Outcome("cancelled")
    world.conclude(job_turn(world, "3 new"))
    assert world.texts() == ["Time to stretch.\n3 new"] and world.status().events == 1


def test_a_target_that_is_not_set_up_leaves_the_alert_in_the_inbox(patrolled, paths):
    world = patrolled()
    world.settings = Settings(paths, {"agents": {"defaults": {"heartbeat": {"target": "telegram", "to": 1}}}})
    world.reply = "Disk is full"
    world.look(HOUR)
    assert world.texts()[0].startswith("Disk is full\n\nNot sent:") and "telegram" in world.status().last.error.lower()
    assert world.read(sessions.said_in, MAIN)[-1].text == "Disk is full"


@pytest.mark.parametrize("leave", [os.mkfifo, lambda path: path.symlink_to(__file__)], ids=["fifo", "link"])
def test_a_fifo_or_a_link_out_of_the_workspace_fails_the_patrol(patrolled, paths, leave):
    world = patrolled("- count boxes\n")
    (checklist := paths.state / "workspace" / "HEARTBEAT.md").unlink()
    leave(checklist)
    world.look(30 * MINUTE)
    assert not world.asked and [status for status, _ in world.entries()] == ["failed"]


@pytest.mark.parametrize("isolated", [False, True])
def test_a_patrol_is_shown_the_last_days_alerts_which_its_session_does_not_repeat(paths, isolated):
    write_checklist(paths)
    config = {"agents": {"defaults": {"heartbeat": {"isolatedSession": isolated}}}}
    world = Patrolled(paths, "2027-03-01T00:00:00Z", config)
    for world.reply, wait in (("Berlin calls at ten.", HOUR), ("The disk is full.", HOUR), ("HEARTBEAT_OK", 23 * HOUR)):
        world.look(wait)
    first, second, third = world.prompts
    assert "alerts" not in first and "- 60m ago: Berlin calls at ten." in second
    assert "Berlin" not in third and "The disk is full." in third
    stored = world.read(stored_sessions.transcript, world.asked[1].session_key)
    assert [each.text for each in stored[-2:]] == [first, "The disk is full."]
