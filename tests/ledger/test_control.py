import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.origins import Subagent
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import edit
from openclaw_cli.ledger import control
from openclaw_cli.ledger.enqueue import enqueue
from tests.support.flows import start_flow, step
from tests.support.runs import make_spec
from tests.support.world import FAILED, World


def cancel(world, task):
    world.write(control.cancel, world.settings, task.id, "No.", world.now)


def test_a_task_with_a_live_owner_is_asked_to_stop_and_is_not_retried(paths, owner):
    world = World(paths, owner=owner.id)
    world.add("every 1h", retries=2)
    (task,) = world.tick(3_600_000)
    cancel(world, task)
    assert [(each.status, each.cancel_reason) for each in world.tasks()] == [("running", "No.")]
    world.finish(task, Outcome("cancelled"))
    assert [(each.status, each.error) for each in world.tasks()] == [("cancelled", "No.")]


def test_a_cancel_takes_the_subagents_with_it(paths):
    world = World(paths)
    spec = make_spec(AgentTurn("Go."), id="parent", session_key="agent:main:notes")
    parent = world.write(enqueue, world.settings, spec, "direct", world.now)
    spec = make_spec(AgentTurn("Help."), id="child", session_key="agent:main:subagent:run:child")
    world.write(enqueue, world.settings, spec, Subagent("parent", "parent", None), world.now)
    cancel(world, parent)
    assert [task.status for task in world.tasks()] == ["cancelled", "cancelled"]


def test_a_retry_is_a_new_task_that_leaves_the_schedule_alone(paths):
    world = World(paths)
    job = world.add("every 1h")
    world.run(3_600_000, FAILED)
    due = world.next_run(job)
    again = world.write(control.retry, world.tasks()[0], world.now)
    assert [task.id for task in world.run()] == [again.id]
    assert (world.story(job), world.next_run(job)) == (["error", "ok"], due)


def test_what_cannot_be_retried_says_why(paths):
    world = World(paths)
    job = world.add("every 1h")
    (task,) = world.tick(3_600_000)
    with pytest.raises(UserError, match="still running"):
        world.write(control.retry, task, world.now)
    world.finish(task)
    world.write(edit.remove, world.settings, job.id, world.now)
    world.write(lambda tx: tx.execute("DELETE FROM removed_jobs"))
    with pytest.raises(UserError, match="is gone"):
        world.write(control.retry, world.tasks()[0], world.now)
    start_flow(world, step("a"))
    world.run(0, FAILED)
    with pytest.raises(UserError, match="flow resume"):
        world.write(control.retry, world.tasks()[-1], world.now)
