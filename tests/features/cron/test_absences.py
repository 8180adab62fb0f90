"""What the owner hears of runs that were missed, late or too long ago."""

import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Command, Delivery, ManualSchedule, Reminder, SystemEvent
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import claim, validate
from openclaw_cli.features.cron.job_text import payload_text
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.ledger import lifecycle
from openclaw_cli.outbox.tables import deliveries
from tests.support.world import FAILED, World

TELEGRAM = {"telegram": {"botToken": "1:made-up"}}
UP = Probes(True, None, set())


@pytest.fixture
def world(paths):
    return World(paths, {"channels": {"defaultTarget": "telegram:1", **TELEGRAM}})


def come_back(world, when):
    """A gateway starts at that time, and does all that is owed."""
    world.go(when)
    world.watching_since = world.now
    ran = []
    while started := world.run():
        ran += started
    return ran


def told(world):
    """The chat and the text of each alert so far, once those that have to last have done so."""
    world.announce(probes=UP)
    world.announce(MINUTE, probes=UP, last=True)
    return [(each.to.to, each.text) for each in world.read(deliveries.listed, None, None, None) if each.kind == "alert"]


def held(world, code, **options):
    found = world.read(conditions, world.settings, world.now, probes=UP, **options)
    return [each for each in found if each.code == code]


def test_a_week_away_is_one_message_that_names_what_each_job_missed(world):
    backup = world.add("0 2 * * *", name="backup", tz="Asia/Shanghai")
    world.add("0 3 * * 0", name="weekly", missed="skip")
    world.add("0 4 * * *", name="muted", failure_alert=False)
    come_back(world, "2027-03-08T12:00:00Z")
    [(_, text)] = told(world)
    assert "backup missed 6 runs, 2027-03-02 02:00 to 2027-03-07 02:00. It was started to catch up." in text
    assert "weekly missed its run of 2027-03-07 03:00.\n" in text and "muted" not in text
    assert [each.job_id for each in held(world, "runs_missed", job_id=backup.id)] == [backup.id]
    for _ in range(25):
        world.run(HOUR)
    assert len(told(world)) == 1 and not held(world, "runs_missed")


def test_more_jobs_than_one_claim_takes_are_still_one_message(world):
    for number in range(claim.BATCH * 2):
        world.add("0 2 * * *", name=f"job{number}", missed="skip")
    come_back(world, DAY)
    [(_, text)] = told(world)
    assert "100 jobs missed runs" in text


def test_with_no_default_target_each_chat_hears_only_of_its_own_jobs(paths):
    world = World(paths, {"channels": TELEGRAM})
    for name, chat in (("apples", "2"), ("pears", "2"), ("plums", "3")):
        world.add("0 2 * * *", name=name, missed="skip", delivery=Delivery("announce", "telegram", chat))
    come_back(world, DAY)
    named = sorted(
        (chat, [name for name in ("apples", "pears", "plums") if name in text]) for chat, text in told(world)
    )
    assert named == [("2", ["apples", "pears"]), ("3", ["plums"])]


@pytest.mark.parametrize(
    ("schedule", "missed", "away", "messages"),
    [
        ("0 2 * * *", "once", 9 * HOUR, 0),
        ("0 2 * * *", "skip", 9 * HOUR, 1),
        ("0 2 * * *", "once", 27 * HOUR, 1),
        ("0 2 * * *", "all", 7 * DAY, 0),
        ("every 5m", "once", 9 * HOUR, 0),
        ("every 1h", "skip", 14 * HOUR, 0),
        ("every 1h", "once", 26 * HOUR, 1),
        ("*/5 0-8 * * 1", "skip", HOUR, 0),
    ],
)
def test_only_a_days_work_is_news(world, schedule, missed, away, messages):
    world.add(schedule, missed=missed)
    come_back(world, away)
    assert len(told(world)) == messages


@pytest.mark.parametrize(
    ("late", "window", "runs"), [(25 * SECOND, None, 1), (5 * MINUTE, None, 1), (6 * MINUTE, None, 0), (MINUTE, 1, 0)]
)
def test_a_slot_that_is_a_few_minutes_late_runs_though_missed_ones_are_skipped(world, late, window, runs):
    world.add("0 2 * * *", missed="skip", missed_window_ms=window)
    assert len(come_back(world, 2 * HOUR + late)) == runs


@pytest.mark.parametrize("payload", [Reminder("Leave now."), AgentTurn("Leave now."), SystemEvent("Leave now.")])
@pytest.mark.parametrize(("late", "is_marked"), [(MINUTE, False), (17 * HOUR, True)])
def test_a_late_run_says_when_it_was_due_in_the_owners_zone(paths, payload, late, is_marked):
    world = World(paths, {"agents": {"defaults": {"userTimezone": "Asia/Shanghai"}}})
    world.add("1h", payload, tz=None, session_target="main" if isinstance(payload, SystemEvent) else "isolated")
    world.go(HOUR + late)
    world.claim()
    [started] = world.write(lifecycle.start_admitted, world.settings, world.owner, world.now)
    text = payload_text(started.spec.payload)
    assert text.startswith("Leave now.") and ("due at 2027-03-01 09:00" in text) == is_marked


@pytest.mark.parametrize("minutes", [1, 5])
def test_a_failing_command_keeps_its_slots(world, minutes):
    world.add(f"every {minutes}m", Command(("false",)))
    for _ in range(10):
        [task] = world.tick(world.read(claim.jobs.next_due) - world.now)
        world.go(3 * SECOND)
        world.finish(task, FAILED)
    assert world.now - world.watching_since == 10 * minutes * MINUTE + 3 * SECOND


def test_a_job_whose_gate_never_opens_goes_stale_and_a_success_mends_it(world):
    job = world.add("every 1h", name="backup", when="false", expect_every_ms=3 * HOUR)
    world.run(HOUR)
    for _ in range(3):
        world.run(HOUR, Outcome("skipped", reason="when"))
    assert not held(world, "job_stale")
    world.go(SECOND)
    [stale] = held(world, "job_stale", job_id=job.id)
    assert stale.severity == "error" and "every 3h, and has not since 2027-03-01 01:00" in str(stale.detail)
    assert [str(stale.detail) in text for _, text in told(world)] == [True]
    world.run(HOUR)
    assert not held(world, "job_stale")


@pytest.mark.parametrize(("alert", "stale"), [(None, 0), (False, 1)])
def test_a_job_that_is_told_of_as_failing_is_not_told_of_as_stale_too(world, alert, stale):
    world.add("every 1h", expect_every_ms=3 * HOUR, failure_alert=alert)
    for _ in range(4):
        world.run(HOUR, FAILED)
    assert held(world, "job_stale")
    assert ["is expected to succeed" in text for _, text in told(world)] == [bool(stale)]


def test_a_failure_explains_a_stale_job_only_for_as_long_as_a_success_is_expected_in(world):
    job = world.add(ManualSchedule(), expect_every_ms=3 * HOUR)
    world.request(job)
    world.run(2 * HOUR, FAILED)
    world.go(2 * HOUR)
    assert len(told(world)) == 1
    world.go(2 * HOUR)
    assert len(told(world)) == 2


def test_missed_runs_are_one_urgent_message_though_they_leave_jobs_stale(world):
    for number in range(2):
        world.add("0 2 * * *", missed="skip", expect_every_ms=26 * HOUR, urgent=bool(number))
    come_back(world, 3 * DAY)
    assert len(told(world)) == 1 and len(held(world, "job_stale")) == 2
    assert world.read(deliveries.heads)[0].is_urgent


@pytest.mark.parametrize("ends_first", [False, True])
def test_a_run_that_sleeps_through_two_slots_does_not_hide_the_first(world, ends_first):
    world.add("0 2 * * *", name="backup")
    [task] = world.tick(2 * HOUR)
    world.tick(DAY + HOUR)
    assert not held(world, "runs_missed")
    world.go(DAY)
    if ends_first:
        world.finish(task)
    world.tick()
    [missed] = held(world, "runs_missed")
    assert "backup missed its run of 2027-03-02 02:00." in str(missed.detail)


def test_slots_that_wait_their_turn_to_catch_up_are_not_told_of_while_the_line_moves(world):
    world.add("every 1h", missed="all")
    world.tick(3 * HOUR)
    world.go(20 * MINUTE)
    assert [each.tell for each in held(world, "stale_queued")] == ["never"] * 2
    world.go(20 * MINUTE)
    assert [each.tell for each in held(world, "stale_queued")] == ["if-it-lasts"] * 2


def test_the_expectation_counts_from_when_it_began_to_apply_and_an_edit_does_not_renew_it(world):
    job = world.add(ManualSchedule())
    world.go(9 * DAY)
    job = world.save(job, expect_every_ms=DAY)
    world.go(DAY)
    job = world.save(job, name="renamed", updated_at_ms=world.now)
    assert not held(world, "job_stale")
    world.go(SECOND)
    assert held(world, "job_stale")
    job = world.save(job, enabled=False)
    assert not held(world, "job_stale")
    world.save(job, enabled=True)
    assert not held(world, "job_stale")


def test_nobody_is_told_while_the_run_that_may_mend_it_is_under_way(world):
    world.add("0 2 * * *", expect_every_ms=DAY)
    world.run(2 * HOUR)
    [task] = world.tick(DAY)
    world.go(10 * MINUTE)
    assert not told(world)
    world.finish(task)
    assert not told(world)


def test_an_expectation_that_the_schedule_cannot_meet_is_warned_of_and_a_one_shots_is_refused(world):
    def warnings(schedule):
        job = world.add(schedule, expect_every_ms=26 * HOUR)
        return " ".join(validate.validate_job(world.settings, job).warnings)

    assert "3d apart" in warnings("0 2 * * 1-5") and "apart" not in warnings("0 2 * * *")
    with pytest.raises(UserError, match="more than once"):
        warnings("20m")


def test_cron_being_off_is_a_condition_once_a_job_waits(paths):
    world = World(paths, {"cron": {"enabled": False}})
    assert not held(world, "cron_off")
    world.add("0 2 * * *")
    assert [each.fix for each in held(world, "cron_off")] == ["openclaw config set cron.enabled true"]
