import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.jobs import Command, CronSchedule, Delivery, FlowFile, OnExitSchedule
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.times import from_iso
from openclaw_cli.features.cron import claim, edit, events
from openclaw_cli.features.cron.tables import history
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.flow_file import read_flow
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.health import audit
from openclaw_cli.ledger import lifecycle, recovery
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import inbox
from tests.support.flows import start_flow, step, write_flow
from tests.support.world import FAILED, OK, World


@pytest.fixture
def world(paths):
    return World(paths)


def test_after_three_days_down_the_latest_slot_runs_and_two_are_recorded(world):
    job = world.add("0 4 * * *")
    world.run("2027-03-01T04:00:00Z")
    [caught_up] = world.run("2027-03-04T07:00:00Z")
    assert caught_up.slot == from_iso("2027-03-04T04:00:00Z")
    assert world.story(job) == ["ok", ("missed", 2), "ok"]
    assert world.history(job)[1]["scheduledAtMs"] == from_iso("2027-03-02T04:00:00Z")
    assert world.next_run(job) == from_iso("2027-03-05T04:00:00Z")


@pytest.mark.parametrize(
    ("options", "ran", "missed"),
    [
        ({"missed": "skip"}, 0, 5),
        ({"missed": "all"}, 5, 0),
        ({"missed": "all", "missed_window_ms": 2 * HOUR}, 2, 3),
        ({"missed_window_ms": 10 * MINUTE}, 0, 5),
    ],
)
def test_missed_policies(world, options, ran, missed):
    job = world.add("every 1h", **options)
    slots = [task.slot for task in world.run(5 * HOUR + 30 * MINUTE)]
    while more := world.run():
        slots += [task.slot for task in more]
    assert len(slots) == ran and slots == sorted(slots)
    assert sum(entry.get("slots", 0) for entry in world.history(job)) == missed


def test_catching_up_stops_at_a_hundred(world):
    job = world.add("every 1m", missed="all")
    world.tick(DAY)
    assert len(world.tasks()) == 100
    assert world.story(job) == [("missed", 1340)]


@pytest.mark.parametrize("schedule", ["every 1s", "* * * * * *", "FREQ=SECONDLY"])
def test_a_year_of_downtime_is_one_entry(world, schedule):
    job = world.add(schedule)
    assert len(world.run(365 * DAY)) == 1
    assert world.story(job) == [("missed", 365 * 86_400 - 1), "ok"]


def test_waiting_for_a_seat_is_not_a_miss(paths):
    world = World(paths, {"cron": {"maxConcurrentRuns": 1}})
    world.add("0 8 * * *")
    second = world.add("1 8 * * *", missed="skip")
    [first] = world.tick("2027-03-01T08:00:00Z")
    assert world.tick(MINUTE) == []
    world.go(9 * MINUTE)
    world.finish(first)
    [task] = world.run()
    assert (task.job_id, task.started_at) == (second.id, from_iso("2027-03-01T08:10:00Z"))


def test_a_slot_from_before_the_gateway_started_is_missed_if_its_window_has_passed(world):
    job = world.add("every 1m", missed_window_ms=SECOND)
    world.watching_since = world.now + MINUTE + SECOND
    assert world.run(MINUTE + 2 * SECOND) == []
    assert world.story(job) == [("missed", 1)]


def test_a_restart_repeats_nothing(world, paths):
    world.add("0 22 * * *")
    assert len(world.run("2027-03-01T22:00:00Z")) == 1
    assert World(paths, now="2027-03-01T22:30:00Z").run() == []


def test_a_run_that_ends_within_its_second_is_not_repeated(world):
    job = world.add("0 13 * * *")
    [task] = world.tick("2027-03-01T13:00:00Z")
    world.go(14)
    world.finish(task)
    assert world.run() == []
    assert world.next_run(job) == from_iso("2027-03-02T13:00:00Z")


def test_a_clock_stepped_back_repeats_no_slot_even_across_disable_and_enable(world):
    job = world.add("every 1h")
    [first] = world.run(HOUR)
    world.go(-HOUR // 2)
    world.save(world.save(job, enabled=False), enabled=True)
    assert world.run(HOUR // 2) == []
    assert [task.slot for task in world.run(HOUR)] == [first.slot + HOUR]


def test_an_interval_keeps_its_grid_however_late_it_runs(world):
    job = world.add("every 10ms")
    slots = [task.slot for late in (13, 9, 11, 27) for task in world.run(late)]
    assert [slot - job.schedule.anchor_ms for slot in slots] == [10, 20, 30, 60]


def test_overlap_skip_counts_the_slots_in_one_stretch(world):
    job = world.add("every 1m")
    [task] = world.tick(MINUTE)
    assert [world.tick(MINUTE) for _ in range(3)] == [[], [], []]
    world.finish(task)
    assert world.story(job) == [("overlap", 3), "ok"]


def test_overlap_queue_runs_one_after_another(world):
    world.add("every 1m", overlap="queue")
    [first] = world.tick(MINUTE)
    assert world.tick(MINUTE) == []
    world.finish(first)
    assert [task.slot for task in world.start()] == [first.slot + MINUTE]


def test_overlap_replace_waits_for_the_old_run_to_end(paths, owner):
    world = World(paths, owner=owner.id)
    world.add("every 1m", overlap="replace")
    [first] = world.tick(MINUTE)
    assert world.tick(MINUTE) == []
    assert world.tasks()[0].cancel_reason == "A newer run replaced it."
    world.finish(first, Outcome("cancelled"))
    assert len(world.start()) == 1
    assert [task.status for task in world.tasks()] == ["cancelled", "running"]


def test_a_missed_one_shot_that_may_not_catch_up_is_reported(world):
    job = world.add("20m", missed="skip", delete_after_run=True)
    assert world.run(DAY) == []
    assert not world.stored(job).job.enabled
    assert [item.title for item in world.inbox()] == ["Not run: job"]


def test_a_forced_run_leaves_the_schedule_alone(world):
    job = world.add("20m", delete_after_run=True)
    due = world.next_run(job)

    def request(**options):
        return world.write(claim.request_run, world.settings, world.stored(job), world.now, **options)

    assert request(due_only=True).refusal == "not-due"
    asked = request()
    assert request().refusal == "already-running"
    world.run()
    assert [entry.run_id for entry in world.read(history.of_root, job.id, asked.run_id)] == [asked.run_id]
    assert world.next_run(job) == due
    world.go(HOUR)
    assert request(due_only=True).refusal is None
    world.run()
    assert world.stored(job) is None


def test_an_exit_fires_its_job_once_and_passes_on_how_it_ended(world):
    job = world.add(OnExitSchedule("make"))
    assert world.tick(DAY) == []
    for _ in range(2):
        world.write(events.note_exit, world.settings, world.stored(job), "exit code 2", world.now)
        world.run(1)
    assert world.story(job) == ["ok"]
    assert not world.stored(job).job.enabled


@pytest.mark.parametrize("damage", ["definition = '{'", "state = '[]'"])
def test_a_corrupt_row_is_set_aside_and_stops_no_other(world, damage):
    bad, good = world.add("* * * * *", name="bad"), world.add("* * * * *")
    world.write(lambda tx: tx.execute(f"UPDATE jobs SET {damage} WHERE id = ?", (bad.id,)))
    assert [task.job_id for task in world.run(MINUTE) + world.run(MINUTE)] == [good.id] * 2
    assert world.announce() == ["Set aside: bad"]
    found = [each for each in world.read(audit.audit, world.settings, world.now) if each.code == "job_corrupt"]
    assert [each.fix for each in found] == [f"openclaw cron rm {bad.id}"]


def rename_zone(world, job, old, new):
    sql = "UPDATE jobs SET definition = replace(definition, ?, ?) WHERE id = ?"
    world.write(lambda tx: tx.execute(sql, (old, new, job.id)))


def overdue(world):
    return [each.detail for each in world.read(audit.audit, world.settings, world.now) if each.code == "job_overdue"]


@pytest.mark.parametrize(("missed", "story"), [("once", [("postponed", 3), "ok"]), ("all", ["ok"] * 4)])
def test_an_error_while_claiming_postpones_the_job_with_one_alert_and_loses_no_slot(world, missed, story):
    bad, good = world.add("* * * * *", name="bad", missed=missed), world.add("* * * * *")
    rename_zone(world, bad, "UTC", "Mars/Olympus")
    assert [task.job_id for _ in range(3) for task in world.run(MINUTE)] == [good.id] * 3
    world.announce()
    [alert] = world.inbox()
    assert alert.title == "Postponed: bad" and "Mars/Olympus" in alert.text
    assert ["Mars/Olympus" in str(detail) for detail in overdue(world)] == [True]
    rename_zone(world, bad, "Mars/Olympus", "UTC")
    world.go(MINUTE)
    while world.run():
        pass
    assert (world.story(bad), overdue(world), len(world.inbox())) == (story, [], 1)


def test_a_bug_while_claiming_undoes_the_claim_and_a_one_shot_still_runs(world, monkeypatch):
    job = world.add("2027-03-01T00:01:00Z")
    with monkeypatch.context() as patch:
        patch.setattr(claim, "enqueue", None)
        assert world.run(MINUTE) == []
    world.announce()
    assert "Internal error" in world.inbox()[0].text
    assert [task.job_id for task in world.run(claim.POSTPONE_MS)] == [job.id]


def test_a_claim_that_fails_amid_a_batch_leaves_the_others_claimed_once(world):
    before, bad, after = (world.add("* * * * *") for _ in range(3))
    rename_zone(world, bad, "UTC", "Mars/Olympus")
    assert [task.job_id for task in world.run(MINUTE)] == [before.id, after.id]
    assert (world.story(before), world.story(bad), world.story(after)) == (["ok"], [], ["ok"])


def test_the_statements_of_a_run_in_a_burst_are_few(world):
    runs, statements = 64, []
    for _ in range(runs):
        world.add("2027-03-01T00:01:00Z", delivery=Delivery("none"))
    world.go(MINUTE)
    with world.store.write() as tx:
        execute = tx.execute
        tx.execute = lambda sql, *values: statements.append(sql) or execute(sql, *values)
        while claim.claim_due(tx, world.settings, world.now, 0):
            pass
        while started := lifecycle.start_admitted(tx, world.settings, world.owner, world.now):
            for each in started:
                lifecycle.finish_if_running(tx, world.settings, each.task.id, OK, world.now)
    assert [task.status for task in world.tasks()] == ["succeeded"] * runs
    assert len(statements) <= 20 * runs


def test_a_postponed_job_can_be_given_another_schedule(world):
    job = world.add("* * * * *")
    rename_zone(world, job, "UTC", "Mars/Olympus")
    world.run(MINUTE)
    world.save(job)
    world.run(MINUTE)
    assert (world.story(job), overdue(world)) == ([("postponed", 1), "ok"], [])


def test_a_slot_that_comes_again_after_the_clock_went_back_is_skipped_by_name(world):
    job = world.add("* * * * *")
    world.run(MINUTE)
    world.go(-30 * SECOND)
    world.save(job, schedule=CronSchedule("*/1 * * * *", "UTC", 0))
    assert world.run(30 * SECOND) == []
    world.run(MINUTE)
    assert (world.story(job), world.inbox()) == (["ok", ("already-ran", 1), "ok"], [])


def test_a_job_keeps_to_its_ceiling_and_drops_its_oldest_unread_results_with_one_alert(world, monkeypatch):
    monkeypatch.setattr(claim, "TASKS_PER_JOB", 20)
    monkeypatch.setattr(claim, "_TRIM_EVERY", 5)
    world.settings = Settings(world.settings.paths, {"cron": {"runLog": {"keepLines": 30}}})
    quiet, loud = world.add("every 1s"), world.add("every 1s", Command(("date",)), delivery=Delivery("announce"))
    for _ in range(60):
        world.run(SECOND)
    assert 15 <= sum(task.job_id == quiet.id for task in world.tasks()) <= 20
    assert len(world.history(quiet)) == 30
    assert world.story(loud) == ["ok"] * 30
    results = [item.task_id for item in world.inbox() if item.kind == "result"]
    assert 20 <= len(results) <= 25
    assert results[:20] == [entry["taskId"] for entry in world.history(loud)[:-21:-1]]
    assert [item.title for item in world.inbox() if item.kind == "alert"] == ["Inbox full: job"]
    for item in world.inbox():
        world.write(inbox.update, item.id, read=True)
    for _ in range(30):
        world.run(SECOND)
    assert sum(item.kind == "alert" for item in world.inbox()) == 2


def test_undelivered_messages_are_never_dropped_and_pause_their_job(world, monkeypatch):
    monkeypatch.setattr(claim, "TASKS_PER_JOB", 20)
    monkeypatch.setattr(claim, "_TRIM_EVERY", 5)
    job = world.add("every 1s", deliver_to=("http://127.0.0.1:9/never-sent",))
    for _ in range(30):
        world.run(SECOND)
    assert world.story(job)[-1] == ("backlog", 5)


STEPS = st.lists(
    st.tuples(st.integers(-5 * MINUTE, 20 * MINUTE), st.sampled_from(["ok", "fail", "hold", "crash", "quiet"])),
    max_size=25,
)


@settings(max_examples=40)
@given(STEPS, st.sampled_from(["once", "skip", "all"]), st.sampled_from(["skip", "queue", "replace"]))
def test_every_slot_is_accounted_for_exactly_once(tmp_path_factory, steps, missed, overlap):
    world = World(Paths(tmp_path_factory.mktemp("state")))
    job = world.add("every 1m", missed=missed, overlap=overlap)
    began = latest = world.now
    for change, what in steps:
        world.tick(change)
        latest = max(latest, world.now)
        if what == "crash":
            world.write(recovery.recover, world.settings, world.now)
        elif what != "hold":
            for task in (each for each in world.tasks() if each.status == "running"):
                world.finish(task, {"ok": OK, "fail": FAILED, "quiet": Outcome("skipped", reason="when")}[what])
    world.now = latest
    world.write(edit.remove, world.settings, job.id, world.now)
    world.write(recovery.recover, world.settings, world.now)
    assert sum(entry.get("slots", 1) for entry in world.history(job)) == (latest - began) // MINUTE
    slots = [task.slot for task in world.tasks()]
    assert len(set(slots)) == len(slots)
    world.store.close()


def test_the_ceiling_covers_a_flow_jobs_steps(world, monkeypatch, tmp_path):
    monkeypatch.setattr(claim, "TASKS_PER_JOB", 10)
    monkeypatch.setattr(claim, "_TRIM_EVERY", 5)
    file = write_flow(tmp_path, step("one"))
    by_hand = start_flow(world, step("one"))
    world.run()
    world.add("every 1s", FlowFile(str(file)))
    for _ in range(40):
        [task] = world.tick(SECOND)
        spec = world.read(tasks.spec_of, task.id)
        world.write(flow_control.start_flow, world.settings, read_flow(file), spec, world.now, task)
        world.run()
    kept = world.read(lambda tx: list(flows.each(tx, None)))
    assert len(world.tasks()) <= 21 and len(kept) <= 11
    assert (kept[-1].id, world.tasks()[0].flow_id) == (by_hand.id, by_hand.id)
