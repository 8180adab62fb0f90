import time

import pytest

from openclaw_cli.core import zones
from openclaw_cli.core.times import from_iso
from openclaw_cli.features.cron import zone_changes
from tests.support.world import World


@pytest.fixture
def travel(monkeypatch):
    def to(world, zone):
        monkeypatch.setenv("TZ", zone)
        zones.reload_host_zone()
        after = ""
        while after is not None:
            after = world.write(zone_changes.follow, zones.mark(), after, world.now)

    yield to
    monkeypatch.undo()
    time.tzset()


def test_jobs_in_the_hosts_zone_follow_it_and_lose_no_day(paths, travel, monkeypatch):
    monkeypatch.setattr(zone_changes, "_BATCH", 1)
    travel(world := World(paths), "UTC0")
    local, fixed = world.add("0 7 * * *", tz=None), world.add("0 7 * * *", tz="UTC")
    world.run("2027-03-01T07:00:00Z")
    world.go("2027-03-02T01:00:00Z")  # 10:00 where it lands
    travel(world, "JST-9")
    assert [task.slot for task in world.run()] == [from_iso("2027-03-01T22:00:00Z")]
    assert world.next_run(local) == from_iso("2027-03-02T22:00:00Z")
    assert world.next_run(fixed) == from_iso("2027-03-02T07:00:00Z")
