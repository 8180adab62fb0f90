import pytest

from openclaw_cli.core.durations import DAY, MINUTE
from openclaw_cli.features.flows import conditions
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.health import maintenance
from openclaw_cli.ledger import recovery
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.features import Look
from tests.support.flows import fresh, start_flow, step
from tests.support.world import World


@pytest.fixture
def world(paths):
    return World(paths)


def found(world, later=0):
    world.go(later)
    return [
        each.code
        for each in world.read(lambda tx: list(conditions.conditions(Look(tx, world.settings, True, world.now))))
    ]


@pytest.mark.parametrize(("approval", "code"), [(False, "stale_running"), (True, "stale_waiting")])
def test_a_flow_that_does_not_move(world, approval, code):
    start_flow(world, step("a", approval=approval))
    world.start()
    assert found(world, 30 * MINUTE) == []
    assert found(world, 1) == [code]


def test_a_blocked_flow_goes_stale_and_outlives_its_task(world):
    start_flow(world, step("a"))
    world.start()
    world.write(recovery.recover, world.settings, world.now)
    assert found(world) == []
    assert found(world, DAY) == ["stale_blocked"]
    world.write(tasks.prune, world.now)
    assert found(world) == ["blocked_task_missing"]


def test_cancel_stuck(paths, owner):
    world = World(paths, owner=owner.id)
    flow = start_flow(world, step("a"))
    world.start()
    world.write(flow_control.cancel_flow, world.settings, flow, "No.", world.now)
    assert found(world, 5 * MINUTE) == []
    assert found(world, 1) == ["cancel_stuck"]


@pytest.mark.parametrize(
    ("damage", "code", "mended"),
    [
        ("UPDATE flows SET plan = '{'", "restore_failed", "lost"),
        ("DELETE FROM tasks", "missing_linked_tasks", "blocked"),
    ],
)
def test_damage_is_found_and_mended(world, damage, code, mended):
    flow = start_flow(world, step("a"))
    world.write(lambda tx: tx.execute(damage))
    assert found(world) == [code]
    assert world.read(maintenance.preview, world.settings, world.now)["flows mended"] == 1
    assert [world.write(maintenance.mend_flows, world.settings, world.now) for _ in range(2)] == [1, 0]
    assert (code in found(world), fresh(world, flow).status) == (False, mended)
    assert not [task for task in world.tasks() if task.is_active]
    assert [item.kind for item in world.inbox()] == ["alert"]


def test_inconsistent_timestamps(world):
    flow = start_flow(world, step("a"))
    world.write(flows.update, flow.id, updated_at=world.now - 1)
    assert found(world) == ["inconsistent_timestamps"]
