"""Time asleep is neither lateness nor running time."""

import os
import time

import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.jobs import FailureAlert
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.health.of_gateway import start_afresh
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.features.heartbeat import events
from openclaw_cli.host.process import lag, locks
from tests.support.days import TURN, Days, unanswered
from tests.support.flows import start_flow, step
from tests.support.outbox import Post
from tests.support.receivers import Telegram
from tests.support.world import FAILED


@pytest.fixture
def busy(paths, server):
    """A world with one of everything under way."""
    world = Post(paths, Telegram(server), cron={"maxConcurrentRuns": 3})
    world.add("every 1h", retries=1)
    world.run(HOUR, FAILED)
    start_flow(world, step("one"))
    for _ in range(3):
        world.ask(world.job())
    world.tick(MINUTE)
    world.send("telegram:1", "Hello")
    world.write(events.add, "main", None, "Look", wake=True, now=world.now)
    return world


def codes(world, sleeps):
    probes = Probes(True, lag.Lag(1, 0, 0, sleeps), set())
    return {each.code for each in world.read(conditions, world.settings, world.now, probes=probes)}


def test_nine_hours_asleep_raise_nothing_and_nine_hours_awake_do(busy):
    night = (busy.now, busy.now + 9 * HOUR)
    busy.go(9 * HOUR)
    late = {"stale_running", "stale_queued", "run_late", "delivery_late", "job_overdue", "event_late"}
    assert codes(busy, ()) >= late
    assert codes(busy, (night,)) == set()
    busy.go(HOUR)
    assert codes(busy, (night,)) >= late


def test_another_process_reads_every_sleep_even_one_that_the_gateway_has_yet_to_notice(paths, monkeypatch):
    lock, now = locks.hold_gateway_lock(paths), lag.now_ms()
    earlier = [(now - hours * HOUR, now - hours * HOUR + MINUTE) for hours in range(lag.MOST_SLEEPS, 0, -1)]
    monkeypatch.setattr(lag, "now_ms", lambda: now)
    lag.note_due(paths, time.monotonic() + 60, 0, earlier)
    monkeypatch.setattr(lag, "now_ms", lambda: now + 9 * HOUR)
    assert lag.gateway_lag(paths).sleeps == (*earlier, (now, now + 9 * HOUR))
    os.close(lock)


@pytest.mark.parametrize(("minutes", "told"), [(5, []), (30, ["Not answering: mock"])])
@pytest.mark.parametrize("slept", [True, False])
def test_an_absence_does_not_use_up_the_time_that_an_outage_is_left_to_pass(paths, owner, slept, minutes, told):
    days = Days(paths, owner.id)
    days.add("in 1m", TURN)
    days.run(MINUTE, unanswered("overloaded"))
    probes = Probes(True, lag.Lag(1, 0, 0, ((days.now, days.now + 9 * HOUR),) * slept), set())
    days.go(9 * HOUR)
    days.write(start_afresh, days.now, lasting=not slept)
    titles = []
    for _ in range(minutes):
        days.run(MINUTE, unanswered("overloaded"))
        titles += days.announce(probes=probes)
    assert titles == told


def test_a_look_reads_no_more_of_a_run_that_has_been_tried_for_longer(paths, owner):
    days, read = Days(paths, owner.id), []
    days.add("in 1m", TURN, failure_alert=FailureAlert(5))

    def rows_read(tx):
        cursor = tx.execute("SELECT 1")
        cursor.connection.row_factory = lambda _, row: read.append(row) or row
        found = conditions(tx, days.settings, days.now, probes=Probes(True, None, set()))
        cursor.connection.row_factory = None
        assert [each.tell for each in found if each.code == "run_late"] == ["if-it-lasts"]
        return len(read)

    counts = []
    for _ in range(2):
        for _ in range(20):
            days.run(15 * MINUTE, unanswered("overloaded"))
        read.clear()
        counts.append(days.read(rows_read))
    assert counts[0] == counts[1] > 0
