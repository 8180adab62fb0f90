from collections import Counter

from openclaw_cli.core.durations import DAY
from openclaw_cli.core.jobs import Command
from openclaw_cli.features.health import maintenance
from openclaw_cli.ledger import recovery
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.rows import CHUNK
from tests.support.flows import start_flow, step
from tests.support.runs import make_spec
from tests.support.world import FAILED, World


def sweep(world):
    """What was done, which the preview must have foretold."""
    foretold = +Counter(world.read(maintenance.preview, world.settings, world.now))
    done = Counter({maintenance.RECOVERED: world.write(recovery.recover, world.settings, world.now)})
    for name, clean_up in maintenance.clean_ups(world.settings, world.now).items():
        while chunk := world.write(clean_up):
            done[name] += chunk
    del done["other records pruned"]
    assert +done == foretold
    return foretold


def test_a_lost_task_is_kept_a_day_and_others_a_week_while_the_history_stays(paths):
    world = World(paths)
    job = world.add("every 1h")
    world.run(3_600_000, FAILED)
    world.tick(3_600_000)
    assert sweep(world) == {maintenance.RECOVERED: 1}
    world.go(DAY - 1)
    assert sweep(world) == {}
    world.go(1)
    assert sweep(world) == {"tasks pruned": 1}
    assert [task.status for task in world.tasks()] == ["failed"]
    world.go(6 * DAY)
    assert sweep(world) == {"tasks pruned": 1}
    assert world.story(job) == ["error", "error"]


def test_an_ended_flow_is_pruned_but_not_a_waiting_one_or_unread_items(paths):
    world = World(paths)
    start_flow(world, step("a"))
    world.run()
    start_flow(world, step("a", approval=True))
    world.go(400 * DAY)
    assert sweep(world) == {"tasks pruned": 1, "flows pruned": 1}
    assert [item.kind for item in world.inbox()] == ["approval", "result"]


def test_pruning_goes_in_chunks_and_the_counts_follow(paths):
    world = World(paths)
    with world.store.write() as tx:
        for number in range(CHUNK + 2):
            task = enqueue(tx, world.settings, make_spec(Command(("true",)), id=f"t{number}"), "direct", world.now)
            if number:
                tasks.update(tx, task.id, status="failed", ended_at=world.now, cleanup_after=world.now)
    assert [world.read(tasks.total, "cli", status) for status in ("queued", "failed", "lost")] == [1, CHUNK + 1, 0]
    assert [world.write(tasks.prune, world.now) for _ in range(3)] == [CHUNK, 1, 0]
    assert (world.read(tasks.total), world.read(tasks.total, "cron")) == (1, 0)
