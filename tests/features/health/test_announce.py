"""Who is told of a condition, where, and how often."""

import os

import pytest
from msgspec.structs import replace

from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.jobs import Command, Delivery, FailureAlert
from openclaw_cli.core.runs import CANCELLED, Outcome
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.cron import conditions as of_jobs
from openclaw_cli.features.cron.resync import resync
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.features.health import of_gateway
from openclaw_cli.features.health.announce import has_news
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.heartbeat import events
from openclaw_cli.host.process import locks
from openclaw_cli.ledger import receipts
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import hook_events, notice_rules
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.tables import deliveries, hook_calls, inbox
from openclaw_cli.store.database import Store
from tests.support.flows import start_flow, step
from tests.support.outbox import Post
from tests.support.receivers import Telegram
from tests.support.world import FAILED, OK

OWN_CHAT = Delivery("announce", "telegram", "2")
WARNED = Outcome("succeeded", warnings=(RunWarning("tool_refused", "The sandbox cannot start."),))


@pytest.fixture
def post(paths, server, owner):
    """With this process as its gateway."""
    lock = locks.hold_gateway_lock(paths)
    world = Post(paths, Telegram(server), channels={"defaultTarget": "telegram:1"})
    world.owner = owner.id
    yield world
    os.close(lock)


def sent(post):
    return [(message.to.to, message.title) for message in post.messages("alert")]


def codes(post):
    return [each.code for each in post.read(conditions, post.settings, post.now)]


def answer(post, status="delivered"):
    """Every destination answers its next message."""
    for message in post.read(deliveries.heads):
        error = None if status == "delivered" else "HTTP 500"
        post.write(receipts.store, message.id, Receipt(status, error=error), 1, post.now)


def test_with_no_fault_there_is_no_alert_and_no_write(post):
    post.add("every 1h", delivery=OWN_CHAT)
    for _ in range(30):
        post.run(HOUR)
        answer(post)
        assert not post.read(has_news, post.settings, post.now)
    assert (post.announce(last=True), sent(post), codes(post)) == ([], [], [])


@pytest.mark.parametrize(("delivery", "chat"), [(OWN_CHAT, "2"), (Delivery("none"), "1"), (None, "1")])
def test_once_when_it_opens_and_once_when_it_clears_across_restarts(post, paths, delivery, chat):
    job, told = post.add("every 1h", delivery=delivery), []
    for outcome in (WARNED, WARNED, WARNED, Outcome("succeeded"), Outcome("succeeded")):
        post.run(HOUR, outcome)
        told.append(post.announce())
        answer(post)
        post.store = Store(paths)
    assert told == [["Warning: job"], [], [], ["Cleared: the warning about job"], []]
    assert sent(post) == [(chat, "Warning: job"), (chat, "Cleared: the warning about job")]
    assert post.messages()[0].text.endswith(f"The sandbox cannot start.\nRun: openclaw cron why {job.id[:8]}")


def test_what_a_gateway_mends_after_a_sleep_is_not_told_and_what_lasts_is(post):
    post.add("every 1h")
    assert (post.announce(9 * HOUR), codes(post)) == ([], ["job_overdue"])
    post.run()
    assert post.announce(MINUTE) == []
    assert post.announce(DAY) + post.announce(MINUTE) + post.announce(MINUTE) == ["Overdue: job"]


def test_a_message_that_waits_without_failing_is_late_and_an_alert_goes_ahead_of_it(post):
    post.send("telegram:2", "long", "longer")
    post.result(post.job(delivery=OWN_CHAT), FAILED)
    assert [each.title for each in post.read(deliveries.heads)] == ["Failing: job"]
    answer(post)
    assert [each.text for each in post.read(deliveries.heads)] == ["long"]
    assert post.announce(6 * MINUTE) + post.announce(MINUTE) == ["Messages wait for telegram:2"]
    assert codes(post) == ["job_failing", "delivery_late"]
    assert sent(post)[-1] == ("1", "Messages wait for telegram:2")


def test_a_message_queued_while_the_clock_was_ahead_does_not_wait_unseen(post):
    post.send("telegram:2", "long")
    post.go(-DAY)
    assert codes(post) == ["delivery_late"]


def test_dead_places_are_not_told_of_themselves_nor_of_each_other_without_end(post):
    job = post.job(delivery=OWN_CHAT)
    for _ in range(5):
        post.result(job)
        answer(post, "failed")
        post.announce(MINUTE)
    assert sent(post) == [("1", "Undelivered: job")]
    assert [item.title for item in post.inbox()].count("Undelivered: job") == 5


def test_an_alert_whose_target_is_not_set_up_goes_to_the_default_one(post):
    post.result(post.job(delivery=Delivery("announce", "slack", "C1")), FAILED)
    assert sent(post) == [("1", "Failing: job")]


@pytest.mark.parametrize(("outcome", "singly"), [(FAILED, notice_rules.MOST_IN_WINDOW), (WARNED, 0)])
def test_a_mass_failure_is_a_few_messages_and_a_summary(post, outcome, singly):
    for _ in range(120):
        post.add("every 1d")
    post.go(DAY)
    while post.run(0, outcome):
        pass
    post.announce()
    for _ in range(notice_rules.MOST_IN_WINDOW):
        answer(post)
    post.announce(notice_rules.WINDOW_MS)
    assert (len(post.inbox()), sent(post)[singly:]) == (120, [("1", f"{120 - singly} alerts")])


def test_a_list_that_is_cut_short_clears_nothing_and_one_job_is_still_seen(post, monkeypatch):
    made = [post.add("every 1h") for _ in range(4)]
    while post.run(HOUR if not post.tasks() else 0, WARNED):
        pass
    assert len(post.announce()) == 4
    monkeypatch.setattr(of_jobs, "MOST", 2)
    monkeypatch.setattr("openclaw_cli.features.health.announce.MOST", 2)
    assert (post.announce(), len(codes(post))) == ([], 2)
    assert all(post.read(conditions, post.settings, post.now, job_id=job.id) for job in made)


def test_an_approval_is_announced_once_and_needs_no_second_item(post):
    start_flow(post, step("publish", approval=True))
    for _ in range(3):
        assert post.announce(HOUR) == []
        answer(post)
    (item,), (message,) = post.inbox(), post.messages()
    assert message.text.endswith(f"Run: openclaw inbox approve {item.id[:8]}")


def test_a_one_shot_does_not_end_on_a_failure_that_nobody_was_told_of(post):
    job = post.add("in 10m")
    for outcome in (FAILED, OK, FAILED, OK):
        post.result(job, outcome)
        answer(post)
    post.run(10 * MINUTE, FAILED)
    assert [title for _, title in sent(post)] == ["Failing: job", "Recovered: job", "Failing: job", "Failing: job"]
    assert "job_failing" in codes(post)


def test_a_failure_in_the_cooldown_is_told_when_that_ends(post):
    job = post.job(failure_alert=FailureAlert(1, HOUR))
    for outcome in (FAILED, OK, FAILED):
        post.result(job, outcome)
        answer(post)
    assert [post.announce(40 * MINUTE) for _ in range(2)] == [[], ["Failing: job"]]
    answer(post)
    assert post.announce(DAY) == []


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"backlogged": True}, "Paused"),
        ({"claim_error": "No such zone."}, "Postponed"),
        ({"last_run_status": "skipped", "last_error": "No model is set."}, "Skipped"),
    ],
)
def test_a_pause_of_any_cause_is_alerted(post, changes, word):
    row = post.stored(post.job(delivery=OWN_CHAT))
    post.write(jobs.save_state, row.job, replace(row.state, **changes))
    assert post.announce() + post.announce(MINUTE) == [f"{word}: job"]
    assert "job_paused" in codes(post) and sent(post) == [("2", f"{word}: job")]
    post.write(jobs.save_state, row.job, row.state)
    assert post.announce() == [f"Cleared: {word}: job"]


def test_a_clock_that_was_ahead_is_a_condition_with_a_mend(post):
    post.add("every 1m")
    post.run(365 * DAY)
    answer(post)
    assert post.announce(-365 * DAY) == ["Clock set back: job"]
    assert post.run(MINUTE) == []
    assert len(post.write(resync, post.now)) == 1
    assert len(post.run(MINUTE)) == 1
    assert post.announce() == ["Cleared: Clock set back: job"]


def test_a_step_back_that_costs_no_slot_is_no_condition(post):
    post.add("every 1d")
    post.run(DAY)
    assert (post.announce(-HOUR), post.write(resync, post.now)) == ([], [])


def test_events_and_hook_calls_have_deadlines(post):
    post.write(hook_calls.enable, hook_calls.EnabledHook("backup"))
    post.write(hook_events.emit, "gateway:startup", {}, post.now)
    post.write(events.add, "main", None, "The deploy is done.", wake=True, now=post.now)
    assert post.announce(9 * MINUTE, last=True) == []
    assert post.announce(HOUR, last=True) == ["Events wait", "Hook late: backup"]


def test_a_run_that_keeps_being_tried_again_is_late_once(post):
    post.add("every 1d", retries=10)
    post.run(DAY, FAILED)
    told = post.announce(last=True)
    for _ in range(4):
        (task,) = post.tick(HOUR)
        told += post.announce(last=True)
        post.finish(task, FAILED)
        told += post.announce(last=True)
        answer(post)
    post.run(HOUR, Outcome("succeeded"))
    assert told + post.announce() == ["Late: job", "Cleared: Late: job"]


def test_a_flows_step_that_keeps_being_tried_again_makes_its_run_late(post):
    job = post.add("every 1d")
    (run,) = post.tick(DAY)
    definition = FlowDefinition("report", (Step("fetch", Command(("true",)), retries=5),))
    post.write(flow_control.start_flow, post.settings, definition, post.read(tasks.spec_of, run.id), post.now, run)
    post.run(0, FAILED)
    assert post.announce(last=True) == []
    post.run(HOUR, FAILED)
    assert post.announce(last=True) == ["Late: job"]
    (late,) = (each for each in post.read(conditions, post.settings, post.now, job_id=job.id) if each.topic == "task")
    assert "attempt 3 at the step fetch of a run that was due 60m ago. It broke." in str(late.detail)
    post.run(MINUTE)
    assert post.announce() == ["Cleared: Late: job"]


@pytest.mark.parametrize(("missed", "told"), [("skip", ["Clock set back: job"]), ("once", [])])
def test_a_slot_that_a_wrong_clock_jumped_over_is_owed_unless_it_ran(post, missed, told):
    job = post.add("every 7d", missed=missed)
    slot = post.next_run(job)
    post.run(8 * DAY)
    answer(post)
    assert post.announce(-8 * DAY) == told
    post.write(resync, post.now)
    assert (post.next_run(job) == slot) == bool(told)


def test_a_job_whose_every_run_is_replaced_is_failing(post):
    job = post.add("every 5m", overlap="replace")
    (task,) = post.tick(5 * MINUTE)
    for replaced in (1, 2, 3):
        post.tick(5 * MINUTE)
        post.finish(task, CANCELLED)
        (task,) = post.start()
        assert [item.title for item in post.inbox()] == (["Failing: job"] if replaced == 3 else [])
    assert post.next_run(job) == post.now + 5 * MINUTE
    post.finish(task)
    assert post.stored(job).state.consecutive_errors == 0


def test_a_draft_is_announced_in_its_jobs_chat(post):
    job = post.job(delivery=OWN_CHAT, failure_alert=FailureAlert(1, to="3"))
    post.write(inbox.insert, inbox.Item("d" * 36, "approval", "Draft", "Hello.", post.now, "main", job.id))
    post.announce()
    answer(post)
    post.write(inbox.update, "d" * 36, decision="rejected", archived_at=post.now)
    post.announce()
    assert sent(post) == [("2", "To approve: Draft")]


def test_a_fault_that_only_the_gateway_sees(post):
    for detail, told in (("Line 3.", ["Broken config"]), ("Line 4.", []), (None, ["Cleared: Broken config"])):
        post.write(of_gateway.report, "config_broken", detail, post.now)
        assert post.announce(SECOND) == told


def test_the_work_does_not_grow_with_the_store(post):
    """Counted in steps of SQLite's virtual machine. Only what is sound or finished is multiplied."""
    post.add("every 1h", delivery=OWN_CHAT)
    post.add("every 1h", delivery=Delivery("announce", "inbox"))
    post.run(HOUR)
    answer(post)

    def steps():
        counted = []
        post.store.connection().set_progress_handler(lambda: counted.append(1), 1)
        assert not post.read(has_news, post.settings, post.now)
        post.store.connection().set_progress_handler(None, 1)
        return len(counted)

    def double(tx, table):
        columns = [name for _, name, *_ in tx.execute(f"PRAGMA table_info({table})") if name != "seq"]
        values = [{"id": "hex(randomblob(16))", "slot": "random()"}.get(name, name) for name in columns]
        tx.execute(f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(values)} FROM {table}")

    small = steps()
    for table in ("jobs", "tasks", "deliveries", "inbox") * 10:
        post.write(double, table)
    assert (post.read(jobs.total), post.read(tasks.total)) == (2048, 2048)
    assert steps() <= small + 20


def test_a_removed_job_is_not_said_to_work_again(post):
    job = post.add("every 1h")
    post.run(HOUR, WARNED)
    assert post.announce() == ["Warning: job"]
    answer(post)
    post.write(jobs.remove, job.id, post.now)
    assert post.announce() == []
