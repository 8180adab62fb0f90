import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AtSchedule, EverySchedule
from openclaw_cli.features.cron.tables import jobs
from tests.support.world import FAILED, World


@pytest.fixture
def world(paths):
    return World(paths)


def test_a_past_time_stores_nothing(world):
    with pytest.raises(UserError, match="in the past"):
        world.add(AtSchedule("2020-01-01T00:00:00.000Z"))
    assert world.read(jobs.total) == 0


def test_an_edit_that_keeps_the_schedule_keeps_the_slot_that_is_owed(world):
    job = world.add("every 1h")
    world.go(HOUR + MINUTE)
    world.save(job, name="renamed")
    assert [task.label for task in world.run()] == ["renamed"]


def test_a_new_schedule_first_accounts_for_the_old_one(world):
    job = world.add("every 1h")
    world.go(3 * HOUR + MINUTE)
    world.save(job, schedule=EverySchedule(2 * HOUR, world.now))
    assert (world.story(job), world.next_run(job)) == ([("missed", 3)], world.now + 2 * HOUR)


def test_time_spent_disabled_is_not_missed_and_enabling_forgives_errors(world):
    job = world.add("every 1h")
    world.run(HOUR, FAILED)
    world.save(job, enabled=False)
    assert world.run(5 * HOUR + MINUTE) == []
    world.save(job, enabled=True)
    assert (world.story(job), world.stored(job).state.consecutive_errors) == (["error"], 0)
    assert world.next_run(job) == job.created_at_ms + 7 * HOUR


def test_a_declaration_key_has_one_job(world):
    world.add("every 1h", declaration_key="k", name="first")
    with pytest.raises(UserError, match="belongs to first"):
        world.add("every 1h", declaration_key="k")
