import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.ledger import recovery, turns
from openclaw_cli.ledger.tables import sessions, usage
from tests.support.world import World

MAIN = "agent:main:main"


def spec(run_id, trigger):
    return RunSpec(run_id, "turn", trigger, "main", AgentTurn("Hi"), session_key=MAIN)


@pytest.mark.parametrize("trigger", ["user", "cron", "heartbeat"])
def test_a_turn_holds_its_session_until_it_ends_and_is_counted_once(paths, trigger):
    world, first, second = World(paths), spec("first", trigger), spec("second", "user")
    assert world.write(turns.begin, first, world.owner, world.now)
    assert not world.write(turns.begin, second, world.owner, world.now)
    world.write(turns.end, first, Outcome("succeeded", usage=Usage(9, 1)), world.now)
    assert [(each.runs, each.total_tokens) for each in world.read(usage.since, "")] == [(1, 10)]
    assert world.write(turns.begin, second, world.owner, world.now)
    assert world.read(sessions.get, MAIN).input_tokens == (0 if trigger == "heartbeat" else 9)


@pytest.mark.parametrize(("trigger", "entries"), [("heartbeat", ["interrupted"]), ("user", [])])
def test_a_dead_turn_is_known_for_a_patrol_by_its_lease_and_not_its_id(paths, trigger, entries):
    world = World(paths)
    world.write(turns.begin, spec("patrol-like" if trigger == "user" else "plain", trigger), "1-dead", world.now)
    world.write(recovery.recover, world.settings, world.now)
    assert not world.read(sessions.leases)
    assert [each.reason for each in world.read(patrols.history, "main", 5)] == entries
