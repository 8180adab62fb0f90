"""How many messages a trouble costs its owner, and what they say."""

import itertools
import os
import random

import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import ANNOUNCE, Delivery, EverySchedule, FailureAlert, ManualSchedule
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.core.targets import Target
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.cron import edit, finish, pausing
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.features.health import of_messages
from openclaw_cli.features.heartbeat import patrol
from openclaw_cli.features.hooks import calls
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import receipts, turns
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import hook_events
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.tables import deliveries, hook_calls, incidents
from openclaw_cli.outbox.targets import remember_owner_chat
from tests.support.days import TURN, Days, answered, unanswered
from tests.support.world import FAILED, OK

QUIET = Outcome("succeeded")
WARNING = (RunWarning("output_cut", "Its output was cut."),)


@pytest.fixture
def days(paths, owner):
    lock = locks.hold_gateway_lock(paths)
    yield Days(paths, owner.id)
    os.close(lock)


def hourly_turns(days, count):
    """Spread over the hour, and each with a chat of its own."""
    for number in range(count):
        schedule = EverySchedule(HOUR, days.now + number * MINUTE)
        days.add(schedule, TURN, name=f"job{number}", delivery=Delivery("announce", "telegram", str(100 + number)))


def patrol_ends(days, outcome):
    days.go(SECOND)
    spec = RunSpec(new_id(), "Heartbeat", "heartbeat", "main", TURN, session_key="agent:main:main")
    begun = patrol.Patrol(spec=spec, reason="interval", periodic=True, started_at=days.now, events=(), checks=())
    days.write(patrol.conclude, days.settings, begun, outcome, (), days.now)


def complaining(line):
    return Outcome("failed", line, "The command exited with code 1.", exit_code=1, stdout="")


# One cause, many jobs


@pytest.mark.parametrize(
    ("reason", "hours", "title"), [("auth", 7, "Key refused: mock"), ("overloaded", 3, "Not answering: mock")]
)
def test_fifty_jobs_and_a_patrol_that_fail_for_one_cause_are_two_messages(days, reason, hours, title):
    hourly_turns(days, 50)
    for _ in range(hours):
        days.live(HOUR, unanswered(reason), step_ms=5 * MINUTE)
        patrol_ends(days, unanswered(reason))
    patrol_ends(days, answered("HEARTBEAT_OK"))
    days.live(2 * HOUR, answered(), step_ms=5 * MINUTE)
    assert [(each.to.to, each.title) for each in days.phone] == [("1", title), ("1", f"Cleared: {title}")]
    assert "Affected so far: job" in days.phone[0].text and "and 39 more" in days.phone[1].text


def test_with_no_default_target_each_chat_hears_once(paths, owner):
    days = Days(paths, owner.id, defaultTarget="inbox")
    for name, chat in (("a", "2"), ("b", "2"), ("c", "3")):
        days.add("every 1h", TURN, name=name, delivery=Delivery("announce", "telegram", chat))
    days.live(3 * HOUR, unanswered("quota"), step_ms=10 * MINUTE)
    assert sorted((each.to.to, each.title) for each in days.phone) == [(chat, "Out of credit: mock") for chat in "23"]


@pytest.mark.parametrize(
    ("reason", "has_written", "told"), [("quota", True, "1"), ("quota", False, "-5"), ("bad_request", True, "-5")]
)
def test_a_group_is_not_shown_a_providers_error(paths, owner, reason, has_written, told):
    days = Days(paths, owner.id, defaultTarget="inbox")
    if has_written:
        days.write(remember_owner_chat, "main", Target("telegram", "1"))
    days.add("every 1h", TURN, delivery=Delivery("announce", "telegram", "-5"))
    days.live(2 * HOUR, unanswered(reason), step_ms=10 * MINUTE)
    assert [(each.to.to, "HTTP error" in each.text) for each in days.phone] == [(told, told == "1")]


def test_a_job_that_a_lasting_incident_hits_again_is_named_within_a_day(days):
    days.add("every 6h", TURN, name="always")
    job = days.add(ManualSchedule(), TURN, name="at times")

    def ask(outcome):
        days.request(job)
        days.run(0, outcome)

    ask(unanswered("auth"))
    days.live(6 * HOUR, unanswered("auth"), step_ms=6 * HOUR)
    ask(answered())
    days.live(5 * DAY, unanswered("auth"), step_ms=6 * HOUR)
    told = len(days.phone)
    ask(unanswered("auth"))
    ask(answered())
    days.live(DAY, unanswered("auth"), step_ms=6 * HOUR)
    assert ["Affected so far: always, at times" in each.text for each in days.phone[told:]] == [True]


def test_a_providers_new_cause_is_not_hidden(days):
    hourly_turns(days, 3)
    days.live(2 * HOUR, unanswered("overloaded"), step_ms=5 * MINUTE)
    days.live(2 * HOUR, unanswered("auth"), step_ms=5 * MINUTE)
    assert days.titles() == ["Not answering: mock", "Key refused: mock"]


def test_a_flow_whose_step_reaches_no_model_shares_the_incident_and_is_made_up_for(days):
    days.add("every 1d", name="report")
    (run,) = days.tick(DAY)
    flow = FlowDefinition("report", (Step("write", TURN),))
    days.write(flow_control.start_flow, days.settings, flow, days.read(tasks.spec_of, run.id), days.now, run)
    days.live(12 * MINUTE, unanswered("auth"))
    assert days.titles() == ["Key refused: mock"] and "Affected so far: report" in days.phone[0].text
    patrol_ends(days, answered("HEARTBEAT_OK"))
    assert [(task.slot, task.attempt) for task in days.tick()] == [(run.slot, 2)]


def test_a_job_with_its_own_alert_target_is_told_of_there(days):
    days.add("every 1h", TURN, failure_alert=FailureAlert(1, to="7"))
    days.live(HOUR, unanswered("auth"), step_ms=HOUR)
    assert [(each.to.to, each.title) for each in days.phone] == [("7", "Failing: job")]


def test_messages_that_one_chat_refuses_are_one_incident(days):
    for number in range(6):
        days.add(EverySchedule(HOUR, days.now + number * MINUTE), delivery=Delivery("announce", "telegram", "2"))
    for _ in range(70):
        days.run(MINUTE)
        for message in (each for each in days.read(deliveries.heads) if each.to.to == "2"):
            days.write(receipts.store, message.id, Receipt("failed", error="The bot was blocked."), 1, days.now)
        days.look()
    assert [(each.to.to, each.title) for each in days.phone] == [("1", "Undelivered: job")]


def test_an_alert_about_several_lost_messages_leads_to_them_all(days):
    for name in ("pills", "mail"):
        days.add("in 1m", name=name, delivery=Delivery("announce", "telegram", "2"))
    days.run(MINUTE)
    for message in days.read(deliveries.listed, None, None, None):
        days.write(receipts.store, message.id, Receipt("failed", error="The bot was blocked."), 1, days.now)
    days.look()
    assert ["openclaw deliveries list --status failed" in each.text for each in days.phone] == [True]


@pytest.mark.parametrize("every", ["every 5h", "every 30h"])
def test_a_destination_that_is_dead_for_days_costs_a_message_a_day_and_its_end_is_told_once_it_works(days, every):
    days.add(every, delivery=Delivery("announce", "telegram", "2"))
    told_at = []
    for _ in range(5 * 24):
        days.run(HOUR)
        while heads := [each for each in days.read(deliveries.heads) if each.to.to == "1"]:
            days.write(receipts.store, heads[0].id, Receipt("delivered"), 1, days.now)
            told_at.append(days.now)
        for message in days.read(deliveries.heads):
            days.write(receipts.store, message.id, Receipt("retry", error="Refused."), 1, days.now)
        days.announce()
    assert len(told_at) > 3 and min(later - each for each, later in itertools.pairwise(told_at)) >= 22 * HOUR
    assert not any(each.title.startswith("Cleared") for each in days.inbox())
    days.live(31 * HOUR, OK, step_ms=HOUR)
    assert [each.text for each in days.phone if "Cleared" in each.title] == ["Messages no longer wait for telegram:2."]


def test_a_chat_that_works_again_hears_what_it_lost_though_the_clock_has_gone_back(days):
    job = days.add(ManualSchedule(), delivery=ANNOUNCE)
    for receipt, step in ((Receipt("failed", error="The bot was blocked."), -DAY), (Receipt("delivered"), MINUTE)):
        days.request(job)
        days.run()
        days.write(receipts.store, days.read(deliveries.heads)[0].id, receipt, 1, days.now)
        days.announce()
        days.go(step)
    days.look()
    assert days.titles() == ["Undelivered: job"]


def test_a_loss_after_the_clock_has_gone_back_is_named_within_a_day(days):
    for name, step in (("first", -9 * HOUR), ("second", DAY)):
        days.add("in 1m", name=name, delivery=Delivery("announce", "telegram", "2"))
        days.run(MINUTE)
        (message,) = days.read(deliveries.heads)
        days.write(receipts.store, message.id, Receipt("failed", error="The bot was blocked."), 1, days.now)
        days.look()
        days.go(step)
    days.look()
    assert ["second" in each.text for each in days.phone] == [False, True]


def test_a_message_from_before_the_clock_went_back_is_left_time_to_go_out(days):
    days.add("in 1m", delivery=Delivery("announce", "telegram", "2"))
    days.run(MINUTE)
    titles = [days.announce(step) for step in (-DAY, 2 * MINUTE, 10 * MINUTE)]
    assert titles == [[], [], ["Messages wait for telegram:2"]]


def test_old_losses_beyond_the_longest_list_do_not_hide_a_new_one(days, monkeypatch):
    monkeypatch.setattr(of_messages, "MOST", 2)
    for chat in "2223":
        days.add("in 1m", name=f"to {chat}", delivery=Delivery("announce", "telegram", chat))
        days.run(MINUTE)
        (message,) = days.read(deliveries.heads)
        days.write(receipts.store, message.id, Receipt("failed", error="The bot was blocked."), 1, days.now)
        days.look()
    assert days.titles() == ["Undelivered: to 2", "Undelivered: to 3"]


# Making up


@pytest.mark.parametrize(
    ("options", "made_up"),
    [
        ({}, [2]),
        ({"failure_alert": False}, [2]),
        ({"missed": "all"}, [1, 2]),
        ({"missed": "skip"}, []),
        ({"missed_window_ms": HOUR}, []),
    ],
)
@pytest.mark.parametrize("model", ["m", "other"])
def test_runs_that_reached_no_model_are_made_up_for_by_the_missed_policy(days, options, made_up, model):
    start = days.now
    days.add("every 1d", TURN, **options)
    days.live(2 * DAY, unanswered("auth"), step_ms=DAY)
    days.go(2 * HOUR)
    patrol_ends(days, answered("HEARTBEAT_OK", model))
    slots = []
    days.live(2 * MINUTE, lambda task: slots.append(task.slot) or answered())
    patrol_ends(days, answered("HEARTBEAT_OK"))
    assert slots == [start + day * DAY for day in made_up]
    assert days.tick() == []
    days.look()
    assert days.read(incidents.present_members) == []


def test_a_model_that_stays_refused_is_tried_once_however_often_another_answers(days):
    days.add("every 1d", TURN)
    days.live(DAY, unanswered("auth"), step_ms=DAY)
    for _ in range(4):
        patrol_ends(days, answered("HEARTBEAT_OK", "other"))
        days.live(3 * MINUTE, unanswered("auth"))
    assert (len(days.tasks()), days.titles()) == (2, ["Key refused: mock"])


def test_a_run_that_a_model_had_begun_is_not_repeated(days):
    days.add("every 1d", TURN)
    refused = unanswered("auth")
    days.live(DAY, Outcome("failed", reason="auth", attempts=answered().attempts + refused.attempts), step_ms=DAY)
    patrol_ends(days, answered("HEARTBEAT_OK"))
    assert days.tick() == []


# Trouble that passes


@pytest.mark.parametrize("minutes", [4, 120])
def test_a_gap_in_the_network_that_costs_nothing_is_not_told(days, minutes):
    days.add("every 1m", TURN, name="often")
    days.add("every 1m", name="curl")
    days.add("in 2m", TURN, name="once")
    days.add("in 1m", name="result", delivery=ANNOUNCE)
    offline = {"curl": FAILED, "result": Outcome("succeeded", "Tea is ready.")}
    patrol_ends(days, unanswered("network"))
    days.live(minutes * MINUTE, lambda task: offline.get(task.label, unanswered("network")), online=False)
    days.live(30 * MINUTE, answered())
    assert days.titles() == ["result"]


@pytest.mark.parametrize("with_a_job", [False, True])
def test_half_a_day_of_lost_patrols_is_told_though_its_first_word_was_taken_back(days, with_a_job):
    patrol_ends(days, unanswered("network"))
    days.look()
    days.go(12 * HOUR - 3 * MINUTE)
    patrol_ends(days, unanswered("network"))
    days.live(3 * MINUTE, online=False)
    patrol_ends(days, unanswered("network"))
    if with_a_job:
        days.add("in 1m", TURN)
    days.live(MINUTE, unanswered("network"), online=False)
    days.live(20 * MINUTE, answered())
    assert days.titles() == ["Not answering: mock"]


@pytest.mark.parametrize(("missed", "messages"), [("once", 0), ("skip", 2)])
def test_a_refusal_that_is_soon_over_is_told_only_if_its_run_is_not_made_up_for(days, missed, messages):
    days.add("every 1d", TURN, missed=missed)
    days.run(DAY, unanswered("auth"))
    days.live(4 * MINUTE)
    patrol_ends(days, answered("HEARTBEAT_OK"))
    days.live(2 * MINUTE, answered())
    assert len(days.phone) == messages


def test_a_patrol_that_can_wait_does_not_have_the_alert_of_a_job_that_cannot_taken_back(days):
    days.add("every 6h", TURN, missed="skip")
    days.run(6 * HOUR, unanswered("network"))
    days.live(MINUTE, online=False)
    patrol_ends(days, unanswered("network"))
    days.live(10 * MINUTE, online=False)
    days.live(HOUR, step_ms=10 * MINUTE)
    assert days.titles() == ["Not answering: mock"]


def test_a_run_that_stays_undone_for_hours_is_told_of_though_its_provider_answers_at_once(days):
    days.add("every 6h", TURN, name="prices", missed="skip")
    days.run(6 * HOUR, unanswered("network"))
    patrol_ends(days, answered("HEARTBEAT_OK"))
    days.live(2 * MINUTE)
    assert ["Affected: prices" in each.text for each in days.phone] == [True]


def test_a_flow_that_waits_for_its_model_after_a_quiet_gate_is_not_said_to_be_skipped(days):
    job = days.add("every 1h", when="news")
    days.run(HOUR, Outcome("skipped", reason="when"))
    days.write(finish.step_awaits_model, days.settings, job.id, unanswered("network"), days.now)
    days.live(2 * MINUTE)
    assert days.titles() == []


def test_a_spent_budget_is_two_messages_that_name_its_one_shots_and_removed_jobs(days):
    spec = RunSpec(new_id(), "chat", "user", "main", TURN)
    days.write(turns.charge, spec, Usage(1, 1), 11, days.now, runs=1, calls=1)
    days.look()
    jobs = [days.add("in 1m", TURN, name=f"once{number}") for number in range(3)]
    days.live(2 * MINUTE, Outcome("skipped", error="The budget is spent.", reason="budget"))
    days.write(edit.remove, days.settings, jobs[-1].id, days.now)
    days.live(2 * DAY, step_ms=DAY)
    assert ["once0, once1, once2" in each.text for each in days.phone] == [False, True]


def test_a_clock_that_goes_back_does_not_use_up_the_time_that_an_outage_is_left_to_pass(days):
    days.add("in 1m", TURN)
    days.run(MINUTE, unanswered("overloaded"))
    days.go(-HOUR)
    days.live(4 * MINUTE, unanswered("overloaded"))
    assert days.titles() == []
    days.live(20 * MINUTE, unanswered("overloaded"))
    assert days.titles() == ["Not answering: mock"]


@pytest.mark.parametrize(("hours", "messages"), [(22, 0), (24, 1)])
def test_a_refusal_before_a_long_sleep_is_told_only_if_the_next_slot_has_overtaken_its_run(days, hours, messages):
    days.add("every 1d", TURN)
    days.run(DAY, unanswered("auth"))
    days.run(hours * HOUR, answered())
    patrol_ends(days, answered("HEARTBEAT_OK"))
    days.live(2 * MINUTE, answered())
    assert len(days.phone) == messages


def test_a_run_that_was_over_budget_is_told_of_though_it_ends_on_the_next_day(days):
    days.add("every 2d", TURN, name="report")
    (task,) = days.tick(2 * DAY)
    days.go(DAY)
    days.finish(task, Outcome("skipped", error="The budget is spent.", reason="budget"))
    days.live(2 * MINUTE)
    assert ["report was skipped: The budget is spent." in each.text for each in days.phone] == [True]


def test_a_failure_that_cost_a_days_run_is_told_even_if_it_is_over_first(days):
    days.add("every 1d", name="backup")
    days.live(DAY, FAILED, step_ms=DAY, online=False)
    days.live(DAY, QUIET, step_ms=DAY)
    (message,) = days.phone
    assert "backup failed: It broke.\nThat is over now." in message.text


@pytest.mark.parametrize("how", ["pause", "disable"])
def test_a_stale_job_that_is_put_away_is_not_said_to_have_succeeded(days, how):
    job = days.add(ManualSchedule(), expect_every_ms=HOUR)
    days.live(3 * HOUR, step_ms=HOUR)
    if how == "pause":
        days.write(pausing.pause, days.settings, days.stored(job), None, days.now)
    else:
        days.save(job, enabled=False)
    days.live(3 * HOUR, step_ms=HOUR)
    assert days.titles() == ["Stale: job"]


def test_a_removed_job_is_not_said_to_have_recovered(days):
    job = days.add("every 1h")
    days.live(HOUR, FAILED, step_ms=HOUR)
    days.write(edit.remove, days.settings, job.id, days.now)
    days.live(2 * DAY, step_ms=DAY)
    assert (days.titles(), days.read(incidents.listed)) == (["Failing: job"], [])


# Trouble that lasts, and trouble that comes and goes


def test_a_lasting_failure_is_recalled_daily_and_then_weekly(days):
    days.add("every 6h")
    days.live(20 * DAY, FAILED, step_ms=6 * HOUR)
    first = days.phone[0].created_at
    assert [(each.created_at - first) / DAY for each in days.phone] == [0, 1, 2, 3, 10, 17]
    assert "once a week" in days.phone[3].text


def test_a_program_that_never_fails_in_the_same_words_is_told_ever_more_rarely(days):
    days.add("every 5m")
    words = ("".join(each) for each in itertools.permutations("abcdef"))
    days.live(12 * HOUR, lambda _: complaining(f"Cannot open /tmp/{next(words)}"), step_ms=5 * MINUTE)
    assert len(days.phone) == 5


@pytest.mark.parametrize("bad", [FAILED, Outcome("succeeded", warnings=WARNING)])
@pytest.mark.parametrize("of_patrol", [False, True])
def test_what_comes_and_goes_for_twelve_hours_is_four_messages(days, bad, of_patrol):
    chance = random.Random(1)
    days.add("every 10m")
    for outcome in [*(chance.choice((bad, QUIET)) for _ in range(72)), *[QUIET] * 40]:
        if of_patrol:
            patrol_ends(days, outcome)
        days.live(10 * MINUTE, QUIET if of_patrol else outcome, step_ms=10 * MINUTE)
    assert len(days.phone) == 4
    assert "comes and goes" in days.phone[2].text and "stayed well for 6h" in days.phone[3].text


def test_what_came_and_went_and_then_stays_down_is_told_again(days):
    days.add("every 1h")
    for outcome in (FAILED, QUIET, FAILED, QUIET, *[FAILED] * 7, QUIET):
        days.live(HOUR, outcome, step_ms=HOUR)
    assert [title[0] for title in days.titles()] == list("FRFFR")


def test_a_second_outage_within_a_chosen_cooldown_is_told_when_that_ends(days):
    days.add("every 5m", failure_alert=FailureAlert(1, HOUR))
    for outcome in (FAILED, QUIET, FAILED, QUIET):
        days.live(5 * MINUTE, outcome)
    assert len(days.phone) == 2
    days.live(HOUR, QUIET, step_ms=5 * MINUTE)
    assert [each.text.count("It broke.") for each in days.phone] == [1, 0, 1]


def test_a_warning_under_a_result_is_told_only_there(days):
    days.add("every 1h", delivery=ANNOUNCE)
    for warnings in (WARNING, ()):
        days.live(HOUR, Outcome("succeeded", "The brief.", warnings=warnings), step_ms=20 * MINUTE)
    assert [each.text for each in days.phone] == ["The brief.\n\nWarning: Its output was cut.", "The brief."]


def test_a_hook_that_falls_behind_is_two_messages(days, monkeypatch):
    monkeypatch.setattr(calls, "MOST_OWED", 5)
    days.write(hook_calls.enable, hook_calls.EnabledHook("slow"))
    state = type("Sound", (), {"name": "slow", "folder": None, "problem": None})
    for events in [3] * 20 + [0] * 6:
        for _ in range(events):
            days.write(hook_events.emit, "gateway:startup", {}, days.now)
        if call := days.write(calls.take_next, state, days.owner, days.now):
            days.write(calls.end, call, None, days.now)
        days.live(SECOND, step_ms=SECOND)
    assert days.titles() == ["Hook failed: slow", "Cleared: Hook failed: slow"]


@pytest.mark.parametrize("alert", [None, FailureAlert(100)])
def test_a_job_that_fails_on_every_input_leaves_room_for_others(days, alert):
    noisy = days.add(ManualSchedule(), name="noisy", failure_alert=alert)
    for number in range(25):
        days.request(noisy, f"line {number}")
        days.live(SECOND, FAILED, step_ms=SECOND)
    days.add("in 1m", name="backup")
    days.live(MINUTE, FAILED)
    assert days.titles()[1:] == ["Failing: backup"]
    assert [item.title for item in days.inbox()].count("Not done: noisy") == 25
    days.request(noisy, "a good line")
    days.live(10 * MINUTE, QUIET)
    assert len(days.phone) == 3
    assert ("Not done: noisy (24 times)" if alert else "not handled: 25") in days.phone[2].text
