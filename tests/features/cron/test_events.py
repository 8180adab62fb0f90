import random

import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AfterSchedule, ManualSchedule, OnExitSchedule, StreamSchedule, WatchSchedule
from openclaw_cli.core.runs import CANCELLED, Attempt, Outcome
from openclaw_cli.features.cron import edit, events
from openclaw_cli.features.cron.events import Event
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.ledger.tables import tasks
from tests.support.world import FAILED, OK, World

STREAM = StreamSchedule(("cat",), max_batch_bytes=64)
LOST = Outcome("lost", error="Its process died.", reason="lost")


@pytest.fixture
def world(paths):
    return World(paths)


def fire(world, job, text, count=1):
    return world.write(events.fire, world.settings, world.stored(job), Event(text, count), world.now)


def data(world, task):
    return world.read(tasks.spec_of, task.id).input.data


def waiting(world, job):
    return [data(world, task) for task in world.read(tasks.active_of_job, job.id)]


def codes(world):
    found = world.read(conditions, world.settings, world.now)
    return [(each.code, each.severity) for each in found if each.code in ("trigger_broken", "events_dropped")]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (OK, {"ok": ["fine\n"], "any": ["fine\n"]}),
        (FAILED, {"error": ["It broke.\n"], "any": ["It broke.\n"]}),
        (LOST, {"error": ["Its process died.\n"], "any": ["Its process died.\n"]}),
        (CANCELLED, {}),
        (Outcome("skipped", reason="when"), {}),
    ],
)
def test_followers_are_queued_by_the_transaction_that_ends_the_run(world, outcome, expected):
    first = world.add(ManualSchedule())
    followers = {status: world.add(AfterSchedule(first.id, status)) for status in ("ok", "error", "any")}
    off = world.add(AfterSchedule(first.id, "any"), enabled=False)
    world.request(first)
    world.finish(*world.start(), outcome)
    assert {status: texts for status, job in followers.items() if (texts := waiting(world, job))} == expected
    assert waiting(world, off) == []
    assert world.stored(first).job.enabled


def test_only_the_last_attempt_is_followed(world):
    first = world.add(ManualSchedule(), retries=1)
    then = world.add(AfterSchedule(first.id, "any"))
    world.request(first)
    world.run(outcome=FAILED)
    assert waiting(world, then) == []
    world.run(MINUTE)
    assert waiting(world, then) == ["fine\n"]


def test_the_end_of_a_job_that_nothing_follows_asks_for_no_follower(world, monkeypatch):
    job = world.add("every 1m")
    monkeypatch.setattr(jobs, "followers", None)
    world.run(MINUTE)
    assert world.story(job) == ["ok"]
    assert world.inbox() == []


def test_a_cycle_is_refused_under_the_write_lock(world):
    a = world.add(ManualSchedule(), name="a")
    b = world.add(AfterSchedule(a.id), name="b")
    c = world.add(AfterSchedule(b.id), name="c")
    with pytest.raises(UserError, match="a after c after b after a"):
        world.save(a, schedule=AfterSchedule(c.id))
    with pytest.raises(UserError, match="c after c"):
        world.save(c, schedule=AfterSchedule(c.id))


def test_following_a_removed_job_is_a_condition_until_it_is_mended(world):
    first = world.add(ManualSchedule())
    then = world.add(AfterSchedule(first.id), name="then")
    world.write(edit.remove, world.settings, first.id, world.now)
    assert world.announce() == ["Chain broken: then"]
    world.save(first)
    assert codes(world) == []
    world.request(first)
    world.run()
    assert waiting(world, then) == ["fine\n"]


def test_a_one_shot_that_removes_itself_is_still_followed(world):
    first = world.add("1m", delete_after_run=True)
    then = world.add(AfterSchedule(first.id))
    world.run(MINUTE)
    assert (waiting(world, then), codes(world)) == (["fine\n"], [("trigger_broken", "warn")])


def test_events_that_come_during_a_run_join_the_next(world):
    job = world.add(STREAM)
    assert fire(world, job, "a\n") == "queued"
    (running,) = world.start()
    assert [fire(world, job, text) for text in ("b\n", "c\n", "x" * 62 + "\n")] == ["queued", "merged", "queued"]
    assert waiting(world, job)[:2] == ["a\n", "b\nc\n"]
    world.finish(running)
    world.run()
    assert [each["events"] for each in world.history(job)] == [1, 2]


def test_overlap_queue_gives_each_event_a_run_and_a_file_is_named_once(world, tmp_path):
    each, merged = world.add(STREAM, overlap="queue"), world.add(WatchSchedule((str(tmp_path / "in"),)))
    for text in ("a\n", "b\n", "a\n"):
        fire(world, each, text)
        fire(world, merged, text)
    assert waiting(world, each) == ["a\n", "b\n", "a\n"]
    assert waiting(world, merged) == ["a\nb\n"]


def test_a_flood_is_counted_and_is_a_condition_for_an_hour(world):
    job = world.add(STREAM, overlap="queue", name="flood")
    assert [fire(world, job, "a\nb\n", 2) for _ in range(103)].count("dropped") == 3
    assert [(each["reason"], each["events"]) for each in world.history(job)] == [("overflow", 6)]
    assert "Events dropped: flood" in world.announce()
    world.go(HOUR)
    assert codes(world) == []


def test_an_event_that_reached_no_model_is_tried_again_with_its_input(world):
    job = world.add(STREAM)
    fire(world, job, "a\n")
    world.run(outcome=Outcome("failed", error="Offline.", transient=True, attempts=(Attempt("p", "m", "network", 1),)))
    assert [data(world, task) for task in world.run(MINUTE)] == ["a\n"]


def test_an_exit_that_the_release_stored_still_runs(world):
    job = world.add(OnExitSchedule("make"))
    state = f'{{"watchedExit": "exit code 2", "nextRunAtMs": {world.now}}}'
    world.write(lambda tx: tx.execute("UPDATE jobs SET state = ?, next_run_at = ?, watching = 0", (state, world.now)))
    assert [data(world, task) for task in world.run(1)] == ["exit code 2"]
    assert not world.stored(job).job.enabled


def test_a_stream_is_a_condition_from_its_third_failure(world):
    job = world.add(STREAM, name="tail")
    began = world.stored(job)
    for failures in (1, 2, 3):
        assert codes(world) == []
        assert world.write(events.note_fault, began, "It died.", world.now) == failures
    assert world.announce() == ["Stream failing: tail"]
    world.write(events.note_fault, began, None, world.now)
    assert codes(world) == []


@pytest.mark.parametrize("seed", range(4))
def test_every_event_is_run_once_or_counted_whatever_is_killed(world, seed):
    """A kill is a transaction that never commits, or a run that is lost."""
    chance = random.Random(seed)
    job = world.add(STREAM, retries=100, overlap=("skip", "queue")[seed % 2])
    then = world.add(AfterSchedule(job.id))
    sent, done, followed, running = [], [], [], []

    def killed(tx, text):
        events.fire(tx, world.settings, jobs.get(tx, job.id), Event(text), world.now)
        raise KeyboardInterrupt

    def step(odds_of_a_kill):
        running.extend(world.tick(MINUTE))
        if running:
            task = running.pop(chance.randrange(len(running)))
            if task.job_id == job.id and chance.random() < odds_of_a_kill:
                world.finish(task, LOST)
            else:
                (done if task.job_id == job.id else followed).extend(data(world, task).split())
                world.finish(task, Outcome("succeeded", data(world, task)))

    for number in range(200):
        text = f"{number}{'x' * chance.randrange(40)}"
        if chance.random() < 0.1:
            with pytest.raises(KeyboardInterrupt):
                world.write(killed, f"{text}\n")
            continue
        sent.append(text)
        fire(world, job, f"{text}\n")
        if chance.random() < 0.2:
            step(0.3)
    while waiting(world, job) or waiting(world, then):
        step(0)
    dropped = sum(each["events"] for each in world.history(job) if each["status"] == "skipped")
    assert len(set(done)) == len(done) == len(sent) - dropped
    assert set(done) <= set(sent)
    assert followed == done
    assert sum(each["events"] for each in world.history(job) if each["status"] == "ok") == len(done)
