import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import claim, edit
from openclaw_cli.ledger import recovery
from tests.support.world import FAILED, OK, World

TRANSIENT = Outcome("failed", error="Try later.", transient=True)


@pytest.fixture
def world(paths):
    return World(paths)


def test_errors_back_off_on_the_ladder_and_every_slot_passed_over_is_counted(world):
    job = world.add("every 10s", AgentTurn("Look."))
    waits = []
    for _ in range(6):
        world.run(world.next_run(job) - world.now, FAILED)
        waits.append(world.next_run(job) - world.now)
    assert waits == [30 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, HOUR]
    assert world.story(job)[:4] == ["error", ("backoff", 2), "error", ("backoff", 5)]
    world.run(HOUR)
    assert world.next_run(job) - world.now == 10 * SECOND


def test_a_good_run_by_hand_ends_the_backoff(world):
    job = world.add("every 10s")
    world.run(10 * SECOND, FAILED)
    world.go(15 * SECOND)
    world.write(claim.request_run, world.settings, world.stored(job), world.now)
    world.run()
    assert world.story(job) == ["error", ("backoff", 1), "ok"]
    assert world.next_run(job) - world.now == 5 * SECOND


def test_retries_are_new_tasks_for_the_same_slot_and_count_as_one_error(world):
    job = world.add("every 1h", retries=2)
    world.run(HOUR, FAILED)
    assert world.run(SECOND - 1) == []
    world.run(1, FAILED)
    assert world.inbox() == []
    world.run(2 * SECOND, FAILED)
    assert world.run(10 * MINUTE) == []
    assert [(task.attempt, task.slot - job.created_at_ms) for task in world.tasks()] == [
        (1, HOUR),
        (2, HOUR),
        (3, HOUR),
    ]
    assert world.stored(job).state.consecutive_errors == 1
    assert [item.title for item in world.inbox()] == ["Failing: job"]


@pytest.mark.parametrize(("retries", "statuses"), [(0, ["lost"]), (1, ["lost", "succeeded"])])
def test_a_lost_run_is_repeated_only_with_retries(world, retries, statuses):
    job = world.add("0 9 * * 1", retries=retries)
    world.tick("2027-03-01T09:00:00Z")
    world.go(5 * SECOND)
    assert world.write(recovery.recover, world.settings, world.now) == 1
    world.run(HOUR)
    assert [task.status for task in world.tasks()] == statuses
    assert world.history(job)[0]["errorReason"] == "lost"
    assert world.tasks()[0].cleanup_after == world.tasks()[0].ended_at + DAY


def test_a_one_shot_deletes_itself_and_leaves_its_history_and_task(world):
    job = world.add("20m", delete_after_run=True)
    world.run(20 * MINUTE)
    assert world.stored(job) is None
    assert (world.story(job), [task.status for task in world.tasks()]) == (["ok"], ["succeeded"])


@pytest.mark.parametrize(("outcome", "attempts"), [(TRANSIENT, 4), (FAILED, 1)])
def test_a_one_shot_retries_only_transient_errors_and_then_stays_disabled(world, outcome, attempts):
    job = world.add("20m", delete_after_run=True)
    for _ in range(6):
        world.run(20 * MINUTE, outcome)
    assert len(world.tasks()) == attempts
    assert not world.stored(job).job.enabled
    assert [item.kind for item in world.inbox()] == ["alert"]


def test_a_one_shot_given_a_new_time_while_it_runs_is_kept(world):
    job = world.add("20m", delete_after_run=True)
    [task] = world.tick(20 * MINUTE)
    later = world.add("2h")
    world.save(job, schedule=later.schedule)
    world.finish(task)
    assert world.next_run(job) == world.now + 2 * HOUR


def test_quiet_passes_join_in_one_stretch_and_are_no_failures(world):
    job = world.add("every 1m", when="false")
    for _ in range(3):
        world.run(MINUTE, Outcome("skipped", reason="when"))
    assert world.story(job) == [("when", 3)]
    assert ({task.status for task in world.tasks()}, world.inbox()) == ({"succeeded"}, [])


def test_until_ends_the_job_and_says_so(world):
    job = world.add("every 1m", until="true")
    world.run(MINUTE, Outcome("skipped", reason="until"))
    assert world.run(MINUTE) == []
    assert world.stored(job).state.ended.startswith("completed")
    assert [item.title for item in world.inbox()] == ["Completed: job"]


def test_work_that_was_wanted_and_skipped_alerts_once(world):
    job = world.add("every 1m")
    for _ in range(3):
        world.run(MINUTE, Outcome("skipped", error="No model is set.", reason="no-model"))
    assert world.story(job) == [("no-model", 1)] * 3
    assert world.announce() + world.announce() == ["Skipped: job"]
    assert "No model is set." in world.inbox()[0].text


def test_runs_in_several_projects_count_once_as_the_worst(world, tmp_path):
    job = world.add("every 1h", projects=(str(tmp_path), str(tmp_path / "home")))
    first, second = world.tick(HOUR)
    world.finish(first, FAILED)
    world.finish(second, OK)
    state = world.stored(job).state
    assert (world.story(job), state.consecutive_errors, state.last_run_status) == (["error", "ok"], 1, "error")


def test_a_run_outlives_its_job(world):
    job = world.add("every 1m", overlap="queue", deliver_to=("inbox",))
    [task] = world.tick(MINUTE)
    world.tick(MINUTE)
    world.write(edit.remove, world.settings, job.id, world.now)
    world.finish(task)
    assert [each.status for each in world.tasks()] == ["succeeded", "cancelled"]
    assert [item.text for item in world.inbox()] == ["fine"]


def test_a_quiet_project_that_ends_last_does_not_hide_a_success(world, tmp_path):
    job = world.add("every 1h", projects=(str(tmp_path), str(tmp_path / "home")), when="true")
    world.run(HOUR, FAILED)
    first, second = world.tick(HOUR)
    world.finish(first, OK)
    world.finish(second, Outcome("skipped", reason="when"))
    assert world.stored(job).state.consecutive_errors == 0


def test_a_job_whose_last_slot_overlaps_ends_with_the_run_before(world):
    job = world.add("RRULE:FREQ=HOURLY;BYMINUTE=30;BYSECOND=0;COUNT=2")
    [task] = world.tick(30 * MINUTE)
    assert not world.tick(HOUR)
    world.finish(task)
    assert not world.stored(job).job.enabled


def test_a_retry_is_not_put_off_by_a_clock_that_goes_back(world):
    world.add("every 1h", retries=1)
    world.run(HOUR, FAILED)
    assert [task.attempt for task in world.tick(-5 * HOUR)] == [2]
