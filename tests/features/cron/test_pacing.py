"""A run chooses the next one, and every slot is still accounted for."""

import random

import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.jobs import AgentTurn, Pacing
from openclaw_cli.core.memory import Carryover
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.upcoming import slots_of
from openclaw_cli.features.cron.validate import validate_job
from openclaw_cli.features.health.why import explain
from tests.support.world import FAILED, OK, World


def asks(delay, status="succeeded"):
    return Outcome(status, "fine", carryover=Carryover(0, next_check_ms=delay))


@pytest.fixture
def world(paths):
    return World(paths)


def paced(world, least="5m", most="4h", **fields):
    return world.add("every 1h", AgentTurn("Look."), pacing=Pacing(least, most), **fields)


@pytest.mark.parametrize(
    ("least", "most", "asked", "delay"),
    [
        ("5m", "4h", 20 * MINUTE, 20 * MINUTE),
        ("5m", "4h", 1, 5 * MINUTE),
        ("5m", "4h", 99 * HOUR, 4 * HOUR),
        (None, "4h", 1, MINUTE),
        (None, "10s", 1, 10_000),
        ("5m", None, 99 * HOUR, 99 * HOUR),
    ],
)
def test_the_delay_counts_from_the_end_and_is_held_within_the_bounds(world, least, most, asked, delay):
    job = paced(world, least, most)
    (task,) = world.tick(HOUR)
    world.go(7_000)
    world.finish(task, asks(asked))
    assert world.next_run(job) == world.history(job)[-1]["nextRunAtMs"] == world.now + delay
    assert not world.tick(delay - 1) and world.tick(1)


def test_slots_that_are_passed_over_are_counted_and_the_schedule_comes_back(world):
    job, start = paced(world), world.now
    world.run(HOUR, asks(150 * MINUTE))
    assert slots_of(world.stored(job), world.now, 2) == [start + 210 * MINUTE, start + 4 * HOUR]
    assert any("next_check" in str(each.detail) for each in explain(world.store, world.settings, job.id, world.now)[1])
    world.run(150 * MINUTE)
    assert world.story(job) == ["ok", ("pacing", 2), "ok"]
    assert world.next_run(job) == start + 4 * HOUR


def test_a_paced_time_that_is_missed_counts_as_one_slot(world):
    job = paced(world)
    world.run(HOUR, asks(30 * MINUTE))
    world.run(2 * HOUR + MINUTE)
    assert world.story(job) == ["ok", ("missed", 2), "ok"]


def test_a_failed_run_and_a_run_by_hand_leave_the_next_time_alone(world):
    job, start = paced(world), world.now
    world.run(HOUR, asks(10 * MINUTE, "failed"))
    assert world.next_run(job) == start + 2 * HOUR
    world.run(HOUR, asks(3 * HOUR))
    for outcome in (asks(10 * MINUTE), OK, FAILED):
        world.write(claim.request_run, world.settings, world.stored(job), world.now)
        assert world.run(0, outcome) and world.next_run(job) == start + 5 * HOUR


def test_clearing_the_bounds_brings_the_schedule_back_and_another_edit_does_not(world):
    job, start = paced(world), world.now
    world.run(HOUR, asks(4 * HOUR))
    world.go(90 * MINUTE)
    world.save(job, name="renamed")
    assert world.next_run(job) == start + 5 * HOUR
    world.save(job, pacing=None)
    assert (world.next_run(job), world.story(job)) == (start + 3 * HOUR, ["ok", ("pacing", 1)])


@pytest.mark.parametrize("overlap", ["skip", "queue"])
@pytest.mark.parametrize("seed", range(4))
def test_each_slot_and_each_chosen_time_that_came_is_in_the_history_once(world, seed, overlap):
    dice, job, start = random.Random(seed), paced(world, overlap=overlap), world.now
    came, running = set(), []
    for _ in range(80):
        world.go(dice.choice([7, 31, 60, 170]) * MINUTE)
        if (due := world.next_run(job)) <= world.now:
            came.add(due)
        running += world.tick()
        if running and dice.random() < 0.7:
            world.finish(running.pop(), dice.choice([OK, FAILED, asks(dice.randrange(1, 300) * MINUTE)]))
    while running := running or world.start():
        world.finish(running.pop())
    world.save(job, enabled=False)
    came |= set(range(start + HOUR, world.now + 1, HOUR))
    assert sum(each.get("slots", 1) for each in world.history(job)) == len(came)


@pytest.mark.parametrize("model", ["acp/coder", "helper", "local/a"])
def test_pacing_is_warned_of_for_an_outside_agent_under_any_name(paths, model):
    aliases = {"acp/coder": {"alias": "helper"}}
    world = World(
        paths, {"acp": {"agents": {"coder": {"command": ["true"]}}}, "agents": {"defaults": {"models": aliases}}}
    )
    job = world.add("every 1h", AgentTurn("Look.", model=model), pacing=Pacing("5m", "4h"))
    warnings = validate_job(world.settings, job).warnings
    assert any("has no next_check" in each for each in warnings) == (model != "local/a")
