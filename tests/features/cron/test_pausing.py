"""Pauses and skips: slots are counted and never made up for, and events wait."""

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import DAY, HOUR, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AfterSchedule, ManualSchedule, Reminder
from openclaw_cli.features.cron import pausing
from openclaw_cli.features.cron.upcoming import slots_of
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.features.heartbeat import due
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.tables import tasks
from tests.support.world import FAILED, World


class Owner(World):
    def pause(self, job, duration=None):
        until = duration and self.now + duration
        return str(self.write(pausing.pause, self.settings, self.stored(job), until, self.now))

    def pause_all(self, duration=None):
        return str(self.write(pausing.pause_all, self.settings, duration and self.now + duration, self.now))

    def resume(self, job):
        return str(self.write(pausing.resume, self.settings, self.stored(job), self.now))

    def skip(self, job):
        return str(self.write(pausing.skip, self.settings, self.stored(job), self.now))

    def troubles(self):
        return [each.code for each in self.read(conditions, self.settings, self.now, probes=Probes(True, None, set()))]


@pytest.fixture
def world(paths):
    return Owner(paths)


def test_slots_in_a_pause_are_counted_and_the_job_goes_on_by_itself(world):
    job = world.add("0 8 * * *", Reminder("Pill"), missed="all")
    assert "Next run: 2027-03-04 08:00." in world.pause(job, 3 * DAY)
    assert [len(world.run(8 * HOUR)) for _ in range(10)] == [0] * 9 + [1]
    assert world.story(job) == [("paused", 3), "ok"] and world.stored(job).state.pause is None


@pytest.mark.parametrize("ends_by_itself", [True, False])
def test_a_pause_with_no_gateway_leaves_no_missed_runs_and_no_stale_job(world, ends_by_itself):
    job = world.add("0 8 * * *", missed="all", expect_every_ms=26 * HOUR)
    world.pause(job, 7 * DAY if ends_by_itself else None)
    world.go(7 * DAY - MINUTE)
    assert not world.troubles()
    world.go(MINUTE)
    world.watching_since = world.now
    if not ends_by_itself:
        world.resume(job)
    assert not world.run(HOUR) and world.story(job) == [("paused", 7)]
    assert not world.troubles() and not world.inbox()
    world.run(7 * HOUR, FAILED)
    world.go(19 * HOUR)
    assert "job_stale" in world.troubles()


def test_only_slots_after_the_pause_are_made_up_for(world):
    job = world.add("0 8 * * *")
    world.pause(job, 2 * DAY)
    assert len(world.run(4 * DAY)) == 1
    assert world.story(job) == [("paused", 2), ("missed", 1), "ok"]


def test_each_skip_passes_over_one_more_slot_and_resume_undoes_them(world):
    job = world.add("0 8 * * *", expect_every_ms=26 * HOUR)
    assert "run of 2027-03-01 08:00" in world.skip(job)
    assert "Next run: 2027-03-03 08:00" in world.skip(job)
    assert not world.run(8 * HOUR) and not world.run(DAY) and not world.troubles()
    assert world.run(DAY) and world.story(job) == [("paused", 2), "ok"]
    world.skip(job)
    world.resume(job)
    assert world.run(DAY)


def test_what_has_no_next_slot_cannot_skip(world):
    paused = world.add("every 1h")
    world.pause(paused)
    for job in (paused, world.add(ManualSchedule()), world.add("every 1h", enabled=False)):
        with pytest.raises(UserError):
            world.skip(job)


def test_the_loss_of_a_one_shot_is_told_unless_it_was_asked_for(world):
    skipped, paused = world.add("1h", Reminder("A"), name="a"), world.add("1h", Reminder("B"), name="b")
    world.skip(skipped)
    assert "b is due only once" in world.pause(paused, DAY)
    assert not world.run(HOUR) and not world.run(DAY)
    assert [item.job_id for item in world.inbox()] == [paused.id]


def test_a_pause_calls_off_retries_and_survives_an_edit(world):
    waiting, running = world.add("every 1h", retries=3), world.add("every 1h", retries=3)
    started = {task.job_id: task for task in world.tick(HOUR)}
    world.finish(started[waiting.id], FAILED)
    world.pause_all()
    world.finish(started[running.id], FAILED)
    world.save(waiting, schedule=world.add("every 5m", enabled=False).schedule)
    assert not world.run(MINUTE) and not world.run(DAY)


@pytest.mark.parametrize("duration", [None, DAY])
def test_events_wait_for_the_end_of_the_pause_and_a_run_by_hand_does_not(world, duration):
    leader = world.add("every 1h", name="leader")
    follower = world.add(AfterSchedule(leader.id))
    reminder = world.add(AfterSchedule(leader.id), Reminder("Look"), overlap="queue")
    world.pause(follower, duration)
    world.pause(reminder, duration)
    for _ in range(3):
        assert [task.job_id for task in world.run(HOUR)] == [leader.id] and not world.run()
    assert not world.request(follower).refusal and [task.origin for task in world.run()] == ["manual"]
    world.pause(leader)
    assert not world.run(20 * HOUR) and not world.troubles()
    if not duration:
        world.resume(follower)
        world.resume(reminder)
    [task] = world.run(HOUR)
    assert world.read(tasks.spec_of, task.id).input.events == 3
    assert world.story(reminder) == [("paused", 3)]


def test_pausing_all_holds_patrols_and_shortens_no_pause_of_a_jobs_own(paths):
    world = Owner(paths, {"agents": {"defaults": {"heartbeat": {"every": "30m"}}}})
    world.write(due.start_counting, world.settings, world.now)
    own, other = world.add("every 1h"), world.add("every 1h")
    world.pause(own)
    world.pause_all()
    world.go(DAY)
    assert world.read(due.due, world.settings, world.now) == ({}, None)
    world.pause_all(DAY)
    assert world.read(due.due, world.settings, world.now) == ({}, world.now + DAY)
    assert [task.job_id for task in world.run(DAY)] == [other.id]
    assert world.read(due.due, world.settings, world.now)[0] == {"main": "interval"} and not world.troubles()


_STEPS = st.tuples(st.sampled_from(["pause", "forever", "resume", "skip", "wait", "away"]), st.integers(1, 300))


@examples(max_examples=30)
@given(steps=st.lists(_STEPS, max_size=12))
def test_every_slot_is_counted_once_and_the_next_run_that_is_shown_is_true(tmp_path_factory, steps):
    world = Owner(Paths(tmp_path_factory.mktemp("state")))
    job, began = world.add("0 * * * *", missed="all", overlap="queue"), world.now
    for step, minutes in steps:
        if step in ("pause", "forever"):
            world.pause(job, minutes * MINUTE if step == "pause" else None)
        elif step == "resume":
            world.resume(job)
        elif step == "skip" and not world.stored(job).state.is_paused(world.now):
            world.skip(job)
        elif step == "away":
            world.go(minutes * MINUTE + 1)
        else:
            while world.run():
                pass
            promised = [slot for slot in slots_of(world.stored(job), world.now, 6) if slot <= world.now + 5 * HOUR]
            world.go(5 * HOUR)
            assert [task.slot for _ in range(6) for task in world.run()] == promised
    while world.run():
        pass
    assert sum(each.get("slots", 1) for each in world.history(job)) == (world.now - began) // HOUR


def test_resuming_all_ends_the_pause_of_a_job_that_was_disabled_meanwhile(world):
    job = world.add("every 1h")
    world.pause_all()
    world.save(job, enabled=False)
    world.write(pausing.resume_all, world.now)
    assert not world.run(HOUR)
    world.save(job, enabled=True)
    assert world.run(HOUR)


def test_a_pause_keeps_a_retry_that_has_what_its_gate_reported(world):
    job = world.add("every 1h", when="news", retries=1)
    (task,) = world.tick(HOUR)
    world.write(lifecycle.keep_gate, task.id, "A new order.")
    world.finish(task, FAILED)
    world.pause(job, 30 * MINUTE)
    assert not world.tick(29 * MINUTE)
    assert [world.read(tasks.spec_of, each.id).input.data for each in world.tick(MINUTE)] == ["A new order."]
