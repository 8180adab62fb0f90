import random

import pytest

from openclaw_cli.cli.tasks.flow_view import changed_views
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.flow_file import read_flow
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.triage.decisions import decide
from openclaw_cli.ledger import lifecycle, recovery
from openclaw_cli.ledger.tables import tasks
from tests.support.flows import fresh, start_flow, step, write_flow
from tests.support.world import FAILED, World


@pytest.fixture
def world(paths):
    return World(paths)


def ids(started):
    return [task.step_id for task in started]


def test_independent_steps_run_together_and_join_in_the_order_of_the_needs(world):
    flow = start_flow(world, step("a"), step("b"), step("join", "b", "a"))
    assert fresh(world, flow).status == "queued"
    a, b = world.start()
    world.finish(a, Outcome("succeeded", "stdout:\nA\n\nstderr:\nnoise", stdout="A\n"))
    assert (fresh(world, flow).status, world.start()) == ("running", [])
    world.finish(b, Outcome("succeeded", "B"))
    (join,) = world.start()
    assert world.read(tasks.spec_of, join.id).input.data == "B\nA\n"
    world.finish(join, Outcome("succeeded", "joined"))
    assert fresh(world, flow).status == "succeeded"
    assert [(item.kind, item.text) for item in world.inbox()] == [("result", "joined")]


def test_a_step_is_retried_after_a_growing_pause_and_then_fails_the_flow(world):
    flow = start_flow(world, step("a", retries=2), step("b", "a"))
    assert [len(world.run(pause, FAILED)) for pause in (0, 999, 1, 1999, 1, 60_000)] == [1, 0, 1, 0, 1, 0]
    assert fresh(world, flow).status == "failed"
    (alert,) = world.inbox()
    assert alert.kind == "alert" and "It broke." in alert.text and "flow resume" in alert.text


def test_a_failure_lets_running_steps_end_and_resume_repeats_only_the_failed_one(world):
    flow = start_flow(world, step("a"), step("b"), step("c", "b"))
    a, b = world.start()
    world.finish(a, FAILED)
    assert fresh(world, flow).status == "running"
    world.finish(b)
    assert (fresh(world, flow).status, world.start()) == ("failed", [])
    world.write(flow_control.resume_flow, world.settings, fresh(world, flow), world.now)
    assert ids(world.run()) == ["a", "c"]
    assert fresh(world, flow).status == "succeeded"


def test_a_lost_step_blocks_the_flow_and_its_approval_holds(world):
    flow = start_flow(world, step("a", approval=True))
    assert (fresh(world, flow).status, world.start()) == ("waiting", [])
    world.write(decide, world.settings, world.inbox()[0], approved=True, now=world.now)
    world.start()
    world.write(recovery.recover, world.settings, world.now)
    assert (fresh(world, flow).status, world.tick(60_000)) == ("blocked", [])
    world.write(flow_control.resume_flow, world.settings, fresh(world, flow), world.now)
    assert ids(world.run()) == ["a"]


def test_a_lost_step_with_retries_runs_again_by_itself(world):
    flow = start_flow(world, step("a", retries=1))
    world.start()
    world.write(recovery.recover, world.settings, world.now)
    assert ids(world.run(1000)) == ["a"]
    assert fresh(world, flow).status == "succeeded"


@pytest.mark.parametrize("outcome", [Outcome("succeeded"), FAILED, Outcome("lost", error="Gone.")])
def test_a_cancel_sticks_however_the_running_step_ends(paths, owner, outcome):
    world = World(paths, owner=owner.id)
    flow = start_flow(world, step("a", retries=3), step("b", "a"), step("c", approval=True))
    (a,) = world.start()
    world.write(flow_control.cancel_flow, world.settings, flow, "No.", world.now)
    assert fresh(world, flow).status == "running"
    world.finish(a, outcome)
    assert (fresh(world, flow).status, world.tick(60_000), world.inbox()) == ("cancelled", [], [])
    with pytest.raises(UserError, match="is cancelled"):
        world.write(flow_control.resume_flow, world.settings, fresh(world, flow), world.now)


@pytest.mark.parametrize(
    ("overlap", "statuses"),
    [("skip", ["running"]), ("queue", ["running", "queued"]), ("replace", ["cancelled", "running"])],
)
def test_a_flow_job_overlaps_itself_while_it_waits_for_approval(paths, tmp_path, overlap, statuses):
    world, file = World(paths), write_flow(tmp_path, step("one", approval=True))
    world.add("every 1h", FlowFile(str(file)), overlap=overlap)
    [task] = world.tick(3_600_000)
    spec = world.read(tasks.spec_of, task.id)
    world.write(flow_control.start_flow, world.settings, read_flow(file), spec, world.now, task)
    world.tick(3_600_000)
    assert [each.status for each in world.tasks()] == statuses
    assert world.read(tasks.agent_has_work, "main", world.now) == (overlap == "replace")


@pytest.mark.parametrize("seed", range(25))
def test_final_steps_run_once_after_the_others_however_a_flow_stops(world, seed):
    chance = random.Random(seed)
    whens = {f"f{n}": chance.choice(["failure", "always"]) for n in range(3)}
    names = ["a", "b", "c", *whens]
    needs = {name: chance.sample(names[:n], chance.randint(0, n)) for n, name in enumerate(names)}
    flow = start_flow(world, *(step(name, *needs[name], when=whens.get(name, "success")) for name in names))
    while True:
        running, ended, wrong, unclean, cancelled = [], [], False, False, False
        while running := running + world.start():
            final = [task.step_id for task in running if task.step_id in whens]
            assert len(final) in (0, len(running))
            assert not any(need in final for name in final for need in needs[name])
            if not (final or cancelled) and chance.random() < 0.05:
                world.write(flow_control.cancel_flow, world.settings, flow, "Stop.", world.now)
                wrong = cancelled = True
                running = [task for task in running if world.read(tasks.get, task.id).is_active]
                continue
            task = running.pop(chance.randrange(len(running)))
            outcome = chance.choice([Outcome("succeeded")] * 6 + [FAILED, Outcome("lost"), Outcome("timed_out")])
            if final and wrong:
                assert world.read(tasks.spec_of, task.id).input.data
            world.finish(task, outcome)
            ended.append(task.step_id)
            wrong, unclean = wrong or (outcome.is_failure and not final), unclean or outcome.is_failure
        if cancelled or set(ended) - set(whens):
            expected = [name for name, when in whens.items() if wrong or when == "always"]
            assert sorted(name for name in ended if name in whens) == expected
        stopped = fresh(world, flow)
        assert stopped.status in (["cancelled"] if cancelled else ["failed", "blocked"] if unclean else ["succeeded"])
        if not stopped.can_resume:
            return
        world.write(flow_control.resume_flow, world.settings, stopped, world.now)


def test_a_look_at_a_flow_and_the_end_of_a_final_step_cost_the_same_at_any_size(world):
    def cost(size):
        chain = [step(f"f{n}", *([f"f{n - 1}"] if n else []), when="always") for n in range(size)]
        flow = start_flow(world, step("a"), *(step(f"s{n}", "a") for n in range(size)), *chain)
        world.run(0, FAILED)
        (task,) = world.start()
        revision, counted = world.read(flows.changed_since, flow.id, 0)[-1].revision, []

        def end_and_look(tx):
            world.store.connection().set_progress_handler(lambda: counted.append(1), 1)
            lifecycle.finish_if_running(tx, world.settings, task.id, Outcome("succeeded"), world.now)
            views = changed_views(tx, flow.id, revision)
            world.store.connection().set_progress_handler(None, 1)
            return [(view.stored.id, view.status) for view in views]

        assert world.write(end_and_look) == [("f0", "succeeded"), ("f1", "queued")]
        while world.run():
            pass
        return len(counted)

    small = cost(5)
    assert cost(100) < small * 1.2
