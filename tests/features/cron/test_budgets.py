import pytest

from openclaw_cli.core.actions import Spawn
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome, Usage
from openclaw_cli.features.cron import claim
from openclaw_cli.ledger import actions, lifecycle
from openclaw_cli.ledger.tables import tasks
from tests.support.world import World

SPENT = Outcome("succeeded", "fine", usage=Usage(50, 10), cost_usd=0.06)


@pytest.mark.parametrize("budget", [{"daily_tokens": 100}, {"daily_cost_usd": 0.1}])
def test_a_spent_budget_skips_the_rest_of_the_day_with_one_alert(paths, budget):
    world = World(paths)
    job = world.add("every 1h", AgentTurn("Work."), **budget)
    assert sum(len(world.run(HOUR, SPENT)) for _ in range(23)) == 2
    assert world.story(job) == ["ok", "ok", ("budget", 21)]
    world.write(claim.request_run, world.settings, world.stored(job), world.now)
    assert world.start() == [] and world.history(job)[-1]["reason"] == "budget"
    assert world.announce() + world.announce() == ["Over budget: job"]
    assert world.run(HOUR, SPENT)


def test_a_job_pays_for_its_subagents_and_each_run_is_told_what_is_left(paths):
    world = World(paths)
    world.add("every 1h", AgentTurn("Work."), daily_tokens=100)
    [parent] = world.tick(HOUR)
    world.write(actions.act, world.settings, world.read(tasks.spec_of, parent.id), Spawn("Help."), world.now)
    world.finish(parent)
    world.run(0, SPENT)
    [woken] = world.write(lifecycle.start_admitted, world.settings, world.owner, world.now)
    assert woken.spec.budget.tokens == 40
