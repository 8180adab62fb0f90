"""--workdays, around China's National Day of 2026: October 1 to 7 are off, and Saturday the 10th is worked."""

import json
import subprocess
import sys

import pytest

from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.times import from_iso
from openclaw_cli.features.cron import pausing
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health.conditions import conditions
from tests.ledger.test_actions import Acting, turn
from tests.support.world import World

SHANGHAI = {"agents": {"defaults": {"userTimezone": "Asia/Shanghai"}}}
SEVEN = "0 7 * * *"  # which is the day before in UTC


def codes(world):
    return {each.code for each in world.read(conditions, world.settings, world.now)} - {"gateway_down"}


def test_days_off_are_skipped_and_make_no_job_stale(paths):
    world = World(paths, SHANGHAI, "2026-09-30T06:00+08:00")
    job = world.add(SEVEN, tz=None, workdays="CN", expect_every_ms=26 * DAY // 24)
    world.go("2026-09-29T07:00+08:00")
    for _ in range(12):
        world.run(DAY)
        assert codes(world) == set()
    assert world.story(job) == ["ok", ("day-off", 7), "ok", "ok", "ok", ("day-off", 1)]
    world.go("2026-10-13T12:00+08:00")
    assert "job_stale" in codes(world)


@pytest.mark.parametrize(
    ("back", "story"),
    [("10-07", [("day-off", 7)]), ("10-09", [("day-off", 7), ("missed", 2)])],
)
def test_a_day_off_with_no_gateway_is_not_missed(paths, back, story):
    world = World(paths, SHANGHAI, "2026-09-30T12:00+08:00")
    job = world.add(SEVEN, tz=None, workdays="CN", missed="skip")
    world.watching_since = from_iso(f"2026-{back}T12:00+08:00")
    assert world.run(f"2026-{back}T12:00+08:00") == []
    assert world.story(job) == story
    assert ("runs_missed" in codes(world)) == (len(story) > 1)


def test_an_unknown_year_goes_by_weekdays_and_is_told_once(paths):
    world = World(paths, SHANGHAI, "2059-09-30T07:00+08:00")  # a Tuesday
    job = world.add(SEVEN, tz=None, workdays="CN")
    for _ in range(6):
        world.run(DAY)
    assert world.story(job) == ["ok", "ok", "ok", ("day-off", 2), "ok"]
    assert [item.title for item in world.inbox()].count("Holidays not known: job") == 1


def test_every_view_shows_the_next_working_day(cron):
    cron.set_time("2026-09-30T12:00Z")
    assert cron.add("a", "--workdays", "cn", schedule=SEVEN)["nextRunAtMs"] == from_iso("2026-10-08T07:00Z")
    lines = cron.ok("next", "a", "--count", "4").out.splitlines()
    assert lines[0].endswith("on working days in CN") and lines[3].endswith("a make-up working day")
    assert [line.split()[1][-2:] for line in lines[1:]] == ["08", "09", "10", "12"]
    assert all("2026-10-08 07:00" in cron(verb, "a").out for verb in ("show", "why"))
    assert cron.ok("agenda", "--hours", "288", "--json").json["jobs"][0]["runs"] == 4
    assert "plain weekdays" in cron.ok("next", SEVEN, "--workdays", "CN", "--from", "2059-01-01").err
    assert cron.ok("edit", "a", "--clear-workdays").json["nextRunAtMs"] == from_iso("2026-10-01T07:00Z")
    assert "Sat 2026-10-10" in cron.ok("edit", "a", "--workdays", "CN", "--cron", "0 7 * * 1-5").err


@pytest.mark.parametrize(
    ("schedule", "country", "said"),
    [(SEVEN, "China", "as CN"), (SEVEN, "DE-XX", "BY"), ("20m", "CN", "goes with"), ("0 7 * * 0", "US", "no slot")],
)
def test_what_cannot_work_is_refused(cron, schedule, country, said):
    assert said in cron.refuses("add", schedule, "--remind", "Up.", "--workdays", country)


def test_the_model_sets_and_clears_it(paths):
    world = Acting(paths, SHANGHAI)
    shown = json.loads(world.act(turn(), ManageJobs("add", schedule=SEVEN, remind="打卡", workdays="CN")))
    assert shown["workdays"] == "CN"
    assert "workdays" not in json.loads(world.act(turn(), ManageJobs("update", shown["id"], workdays="none")))


def test_only_such_a_job_loads_the_library(cli):
    code = "import sys, openclaw_cli; openclaw_cli.main(['gateway', 'run', '--once']); print('holidays' in sys.modules)"
    for flags, loaded in (((), "False"), (("--workdays", "CN"), "True")):
        cli.ok("cron", "add", SEVEN, "--remind", "Up.", *flags)
        assert subprocess.check_output([sys.executable, "-c", code], text=True).split()[-1] == loaded


def test_a_pause_and_a_skip_count_working_days_only(paths):
    world = World(paths, SHANGHAI, "2026-09-29T12:00+08:00")
    job = world.add(SEVEN, tz=None, workdays="CN", expect_every_ms=26 * DAY // 24)

    def ask(use_case, *more):
        return str(world.write(lambda tx: use_case(tx, world.settings, jobs.find(tx, job.id), *more, world.now)))

    assert "2026-10-08" in ask(pausing.pause, from_iso("2026-10-03T00:00+08:00"))
    world.run("2026-10-05T12:00+08:00")
    assert ask(pausing.skip).count("2026-10-08") == 1
    for day in ("08", "09"):
        assert codes(world) == set()
        world.run(f"2026-10-{day}T07:00+08:00")
    assert world.story(job) == [("paused", 1), ("day-off", 5), ("paused", 1), ("day-off", 2), "ok"]
