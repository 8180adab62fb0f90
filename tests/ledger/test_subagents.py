"""The turn that started subagents wakes once, when all of them have ended."""

import pytest

from openclaw_cli.core.actions import Spawn
from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.ledger import actions, control, subagents
from openclaw_cli.ledger.tables import tasks
from tests.support.world import FAILED, World


def spawn(world, parent, *labels):
    for label in labels:
        world.write(actions.act, world.settings, world.read(tasks.spec_of, parent.id), Spawn(label), world.now)
    return world.start()


@pytest.fixture
def world(paths):
    world = World(paths)
    world.add("every 1h", AgentTurn("Work."))
    [world.parent] = world.tick(HOUR)
    return world


def test_one_turn_reads_every_result_and_is_not_late_while_it_waits(world):
    first, second, third = spawn(world, world.parent, "north", "south", "east")
    world.finish(world.parent)
    world.finish(first, Outcome("succeeded", "12 crates"))
    world.finish(second, FAILED)
    world.go(20 * MINUTE)
    assert world.start() == []
    assert "stale_queued" not in [each.code for each in world.read(conditions, world.settings, world.now)]
    world.finish(third, Outcome("succeeded", "30 crates"))
    [woken] = world.start()
    given = world.read(tasks.spec_of, woken.id).input
    assert given.data.split("\n\n") == [
        "Result of north:\n12 crates",
        "Result of south:\nIt broke.",
        "Result of east:\n30 crates",
    ]
    assert [each.code for each in given.warnings] == ["subagent_failed"]
    world.finish(woken)
    assert world.start() == []


def test_it_waits_for_a_subagent_that_was_started_later_and_for_that_ones_own(world):
    world.finish(*spawn(world, world.parent, "early"))
    [late] = spawn(world, world.parent, "late")
    [deep] = spawn(world, late, "deep")
    world.finish(world.parent)
    world.finish(late)
    assert world.start() == []
    world.finish(deep)
    [inner] = world.start()
    assert inner.session_key == late.session_key
    world.finish(inner)
    assert [each.session_key for each in world.start()] == [world.parent.session_key]


def test_cancelling_the_last_subagent_lets_the_other_results_through(world):
    first, second = spawn(world, world.parent, "north", "south")
    world.finish(world.parent)
    world.finish(first)
    world.write(control.cancel, world.settings, second.id, control.BY_USER, world.now)
    assert [each.label for each in world.start()] == ["Result of north"]


@pytest.mark.parametrize("session", ["session:notes", "isolated"])
def test_a_retry_reads_the_earlier_attempts_results_only_if_it_has_that_session(paths, session):
    world = World(paths)
    world.add("every 1h", AgentTurn("Work."), retries=1, session_target=session)
    [first] = world.tick(HOUR)
    [early] = spawn(world, first, "early")
    world.finish(first, FAILED)
    [retry] = world.tick(5 * MINUTE)
    world.finish(*spawn(world, retry, "late"), Outcome("succeeded", "30 crates"))
    is_shared = session != "isolated"
    assert world.read(subagents.all_ended, retry.id) != is_shared
    world.finish(early, Outcome("succeeded", "12 crates"))
    given = world.write(subagents.take_follow_ups, retry.id).data
    assert ("30 crates" in given, "12 crates" in given) == (True, is_shared)
    world.finish(retry)
    assert [each.label for each in world.start()] == ["Result of early"] * (not is_shared)
