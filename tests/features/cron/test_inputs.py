"""What started a run stays with it until it succeeds or its failure is reported."""

import pytest
from msgspec.structs import replace

from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.jobs import AgentTurn, FailureAlert
from openclaw_cli.core.runs import Attempt, Outcome
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.ledger import control, lifecycle, recovery
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runner.agent.context import without_repeats
from tests.support.world import FAILED, OK, World

TURN = AgentTurn("Brief me.")
NO_CALL = Attempt("p", "m", "network", 1)
OFFLINE = Outcome("failed", error="No connection.", reason="network", transient=True, attempts=(NO_CALL,))


@pytest.fixture
def world(paths):
    return World(paths)


def given(world, task):
    spec = world.read(tasks.spec_of, task.id)
    return spec.input.gate, spec.input.data


def not_done(world):
    return [item for item in world.inbox() if item.title == "Not done: job"]


def ask(world, job, data=None):
    return world.request(job, data)


def test_a_gates_output_survives_a_kill_and_reaches_the_retry(world):
    world.add("every 1h", when="look", retries=1)
    (task,) = world.tick(HOUR)
    for _ in range(2):
        world.write(lifecycle.keep_gate, task.id, "order 7")
    world.write(recovery.recover, world.settings, world.now)
    (again,) = world.run(SECOND)
    assert (given(world, again), not_done(world)) == (("passed", "order 7"), [])


def test_each_gate_output_that_no_run_handled_is_reported_once_and_can_be_retried(world):
    world.add("every 2h", when="look", failure_alert=FailureAlert(after=50))
    for output in ("order 7", "order 7", "order 8"):
        (task,) = world.tick(2 * HOUR)
        world.write(lifecycle.keep_gate, task.id, output)
        world.finish(task, FAILED)
    assert [item.text.splitlines()[-1] for item in not_done(world)] == ["order 8", "order 7"]
    again = world.write(control.retry, world.read(tasks.get, task.id), world.now)
    assert given(world, again) == ("passed", "order 8")


def test_every_request_that_fails_is_reported_with_its_body_within_the_cooldown_too(world):
    job = world.add("every 1d")
    for body in ("one", "two"):
        ask(world, job, body)
        world.run(SECOND, FAILED)
    assert [item.text.splitlines()[-1] for item in not_done(world)] == ["two", "one"]


def test_a_slot_replaces_no_request(world):
    job = world.add("every 1m", overlap="replace")
    for body in ("one", "two"):
        ask(world, job, body)
    world.tick(MINUTE)
    world.tick(MINUTE)
    assert [task.status for task in world.tasks()] == ["running", "queued", "cancelled", "queued"]


def test_a_replaced_run_leaves_its_gates_output_to_the_next(world):
    world.add("every 1m", when="look", overlap="replace")
    (task,) = world.tick(MINUTE)
    world.write(lifecycle.keep_gate, task.id, "order 7")
    (heir,) = world.tick(MINUTE)
    assert given(world, heir) == ("inherited", "order 7")
    world.write(lifecycle.keep_gate, heir.id, "order 8")
    assert given(world, heir) == ("passed", "order 7\norder 8")


def failing_since(world):
    return [each.since for each in world.read(conditions, world.settings, world.now) if each.code == "job_failing"]


def stay_offline(world, until):
    while (at := world.read(tasks.next_ready, world.now)) and at < until:
        world.run(at - world.now, OFFLINE)
    world.now = until


def test_a_laptop_with_no_network_at_five_gets_its_brief_at_nine(world):
    job = world.add("0 5 * * *", TURN)
    (first,) = world.run(5 * HOUR, OFFLINE)
    stay_offline(world, first.slot + 4 * HOUR)
    assert world.stored(job).state.last_error == "No connection."
    assert failing_since(world) == [first.slot]
    (last,) = world.run(15 * MINUTE)
    assert failing_since(world) == []
    assert (last.slot, world.story(job)[-1], world.next_run(job)) == (first.slot, "ok", first.slot + DAY)
    assert 15 < last.attempt < 25


@pytest.mark.parametrize(("schedule", "longest"), [("every 1h", HOUR), ("1h", DAY)])
def test_it_gives_up_before_the_next_slot_and_says_so(world, schedule, longest):
    world.add(schedule, TURN, failure_alert=FailureAlert(after=50))
    (first,) = world.run(HOUR, OFFLINE)
    stay_offline(world, first.slot + longest - 1)
    assert not any(task.is_active for task in world.tasks())
    assert world.tasks()[-1].ended_at > first.slot + longest * 0.7
    world.announce()
    assert any("No connection." in item.text for item in world.inbox())


@pytest.mark.parametrize(
    ("outcome", "fields"),
    [
        (replace(OFFLINE, attempts=(replace(NO_CALL, outcome="ok"), NO_CALL)), {}),
        (replace(OFFLINE, attempts=(replace(NO_CALL, outcome="auth"),), transient=False), {}),
        (OFFLINE, {"missed": "skip"}),
        (OFFLINE, {"missed_window_ms": 10 * SECOND}),
    ],
)
def test_a_run_that_may_have_used_tools_or_must_not_be_late_is_not_tried_again(world, outcome, fields):
    world.add("every 1h", TURN, **fields)
    world.run(HOUR, outcome)
    assert [task.status for task in world.tasks()] == ["failed"]


def test_a_run_by_hand_takes_the_place_of_one_that_waits_for_a_model(world):
    job = world.add("every 1d", TURN)
    world.run(DAY, OFFLINE)
    assert ask(world, job).refusal is None
    world.run(0, OK)
    assert [task.status for task in world.tasks()] == ["failed", "cancelled", "succeeded"]


def test_prompts_that_reached_no_model_count_once_in_their_session():
    prompt = Message("user", "Brief me.")
    assert without_repeats([prompt] * 50) == [prompt]
