import os

import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.jobs import Command, Delivery
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health import maintenance
from openclaw_cli.features.health.audit import audit, summary
from openclaw_cli.features.health.of_gateway import report_stall, start_afresh
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import recovery
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries, hook_calls
from openclaw_cli.store import switches
from tests.support.runs import make_spec
from tests.support.world import FAILED, World


@pytest.fixture
def world(paths, owner):
    """With this process as its gateway."""
    lock = locks.hold_gateway_lock(paths)
    yield World(paths, owner=owner.id)
    os.close(lock)


def found(world):
    findings = world.read(audit, world.settings, world.now)
    assert all(each.detail and each.fix.startswith("openclaw ") for each in findings)
    counted = summary(findings)
    assert sum(counted["byCode"].values()) == counted["combined"]["total"] == len(findings)
    return [(each.severity, each.code) for each in findings]


def queue(world, **fields):
    return world.write(enqueue, world.settings, make_spec(Command(("true",)), **fields), "direct", world.now)


def test_a_failed_run_is_no_finding(world):
    world.add("every 1h")
    world.run(HOUR, FAILED)
    assert found(world) == []


def test_a_slow_live_run_is_stale_but_never_a_zombie(world):
    queue(world)
    world.start()
    world.go(30 * MINUTE)
    assert found(world) == []
    world.go(1)
    assert found(world) == [("error", "stale_running")]
    assert world.write(recovery.recover, world.settings, world.now) == 0


def test_a_dead_owners_run_is_a_zombie_at_once_and_then_lost(world):
    queue(world)
    world.owner = "4242-dead"
    world.start()
    assert found(world) == [("error", "zombie")]
    assert "pid 4242" in str(world.read(audit, world.settings, world.now)[0].detail)
    assert world.tasks()[0].status == "running"
    world.write(recovery.recover, world.settings, world.now)
    assert found(world) == [("warn", "lost")]


def test_stale_queued(world):
    queue(world)
    world.go(10 * MINUTE)
    assert found(world) == []
    world.go(1)
    assert found(world) == [("warn", "stale_queued")]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"cleanup_after": None}, "missing_cleanup"),
        ({"started_at": 0}, "inconsistent_timestamps"),
        ({"ended_at": 5}, "inconsistent_timestamps"),
        ({"ended_at": None}, "inconsistent_timestamps"),
    ],
)
def test_wrong_times_are_found_and_mended(world, edit, code):
    task = queue(world)
    world.run()
    world.write(tasks.update, task.id, **edit)
    assert found(world) == [("warn", code)]
    assert [world.write(maintenance.mend_tasks, world.settings) for _ in range(2)] == [1, 0]
    assert found(world) == []


def test_a_missing_gateway_matters_only_when_something_waits(paths):
    world = World(paths)
    assert found(world) == []
    world.add("every 1h")
    assert found(world) == [("warn", "gateway_down")]
    world.go(HOUR + MINUTE)
    assert found(world) == [("error", "job_overdue"), ("warn", "gateway_down")]


def test_job_corrupt(world):
    world.write(jobs.set_aside, world.add("every 1h").id, "not JSON")
    assert found(world) == [("error", "job_corrupt")]


@pytest.mark.parametrize(
    ("status", "finding"),
    [
        ("failed", ("error", "delivery_failed")),
        ("unknown", ("warn", "delivery_unknown")),
        ("pending", ("warn", "delivery_delayed")),
    ],
)
def test_deliveries(world, server, status, finding):
    world.add("every 1h", delivery=Delivery("webhook", to=f"{server.url}/hook"))
    world.run(HOUR)
    assert found(world) == []
    (message,) = world.read(deliveries.heads)
    world.write(deliveries.update, message.id, status=status, error="HTTP 503", failing_since=world.now)
    world.go(11 * MINUTE)
    assert found(world) == [finding] + [("warn", "delivery_late")] * (status == "pending")
    world.write(deliveries.update, message.id, best_effort=True)
    assert found(world) == []


@pytest.mark.parametrize("comes_back", [start_afresh, lambda tx, now: report_stall(tx, True, now)])
def test_heartbeat_starved(world, comes_back):
    world.write(patrols.change, "main", owed_since=world.now, counted_from=world.now - HOUR)
    world.go(31 * MINUTE)
    queue(world)
    world.start()
    assert found(world) == [("warn", "heartbeat_starved")]
    world.write(comes_back, world.now)
    assert found(world) == []


def test_hook_failed(world):
    world.write(hook_calls.enable, hook_calls.EnabledHook("backup", world.now, "It exited with code 1."))
    assert found(world) == [("warn", "hook_failed")]


def test_queue_unserved(world):
    queue(world, queue="gpu")
    assert found(world) == []
    world.write(switches.put, "remote:gpu", "No worker polls it.")
    assert found(world) == [("warn", "queue_unserved")]


def test_a_delivery_that_keeps_failing_shows_within_seconds(world, server):
    world.add("every 1h", delivery=Delivery("webhook", to=f"{server.url}/hook"))
    world.run(HOUR)
    (message,) = world.read(deliveries.heads)
    world.write(deliveries.update, message.id, error="HTTP 503", failing_since=world.now, failures=4)
    assert found(world) == []
    world.write(deliveries.update, message.id, failures=5)
    assert found(world) == [("warn", "delivery_delayed")]
