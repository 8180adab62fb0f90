"""The budget that all model calls share. A call of the stand-in model costs $1."""

import asyncio

import pytest

from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Budget, Outcome, Usage
from openclaw_cli.ledger import budgets, turns
from tests.support.gateway import write_config
from tests.support.models import chain_config
from tests.support.runs import make_run, make_spec, run_turn
from tests.support.turns import inbox_texts, write_checklist
from tests.support.world import World

PRICED = {"models": [{"id": "paid", "cost": {"input": 100_000, "output": 0}}]}
TURN = make_spec(AgentTurn("Go."))


@pytest.fixture
def configure(paths, server):
    return lambda **budget: write_config(
        paths, chain_config(server, "model/paid", provider=PRICED) | {"budget": budget}
    )


def run_job(cli, name):
    return cli("cron", "run", name, "--wait", "--json").json["run"]


def spend(world, cost_usd, when=0):
    world.go(when)
    world.write(turns.charge, TURN, Usage(1, 1), cost_usd, world.now, runs=1, calls=1)
    world.write(budgets.after_spending, world.settings, world.now)
    world.announce()


def is_refused(world):
    return bool(world.read(turns.over_budget, world.settings, TURN, world.now, is_free=False))


def test_a_spent_budget_stops_jobs_and_patrols_but_not_the_owner_or_a_free_model(cli, paths, server, configure):
    configure(dailyCost=5)
    write_checklist(paths)
    cli.ok("cron", "add", "every 1h", "Work.", "--name", "paid", "--no-deliver")
    cli.ok("cron", "add", "every 1h", "Work.", "--name", "free", "--no-deliver", "--model", "model/local")
    cli.ok("heartbeat", "run")
    for _ in range(3):
        cli.ok("agent", "-m", "Hello.")
    assert run_job(cli, "paid")["status"] == "ok"
    refused = run_job(cli, "paid")
    assert refused["status"] == "skipped" and "config set budget.dailyCost 10" in refused["error"]
    cli("heartbeat", "run")
    assert cli.ok("heartbeat", "history", "--json").json["entries"][0]["reason"] == "budget"
    assert len(server.seen) == 5
    assert cli.ok("agent", "-m", "Hello.").out == "Done.\n" and run_job(cli, "free")["status"] == "ok"
    spent, low = (text for text in inbox_texts(cli) if "budget" in text)
    assert "$4.00 today, which is 80% of the budget of $5.00" in low and "until tomorrow" in spent
    made = cli.ok("report", "--json").json
    assert (made["patrols"]["costUsd"], made["chats"]["costUsd"], made["costUsd"]) == (1, 4, 6)
    assert "Patrols: $1.00. Chats and other turns: $4.00. In all: $6.00." in cli.ok("report").out
    configure(dailyCost=0)
    assert run_job(cli, "paid")["status"] == "ok"


def test_a_run_and_its_subagents_make_exactly_the_calls_that_it_may(cli, server, configure):
    def answer(request):
        steps = [each["role"] for each in request.json["messages"]][::-1].index("user") // 2
        request.call_tool("sessions_spawn", task="Look.") if steps < 3 else request.call_tool("read", path=".")

    configure(dailyCost=0, callsPerRun=20)
    server.routes["model"] = answer
    cli.ok("cron", "add", "every 1h", "Work.", "--name", "work")
    for runs in (1, 2):
        assert "budget.callsPerRun 40" in run_job(cli, "work")["error"]
        assert len(server.seen) == 20 * runs


def test_by_default_ten_dollars_end_the_day_and_each_warning_comes_once(paths):
    world = World(paths, now="2027-03-10T12:00:00Z")
    for cost in (7.9, 0.1, 1):
        spend(world, cost)
    assert [each.title for each in world.inbox()] == ["The budget is running low"] and not is_refused(world)
    spend(world, 1)
    spend(world, 1, HOUR)
    assert [each.title for each in world.inbox()][:-1] == ["The budget is spent"] and is_refused(world)
    spend(world, 8, DAY)
    assert sum(each.title == "The budget is running low" for each in world.inbox()) == 2 and not is_refused(world)


def test_the_months_budget_holds_until_the_next_month(paths):
    world = World(paths, {"budget": {"monthlyCost": 12}}, now="2027-03-10T12:00:00Z")
    spend(world, 6)
    spend(world, 6, DAY)
    world.go(19 * DAY)
    assert is_refused(world) and "until next month" in world.inbox()[0].text
    world.go(3 * DAY)
    assert not is_refused(world)


@pytest.mark.parametrize(
    ("spent", "calls", "status"), [(0, 3, "failed"), (8, 2, "failed"), (10, 0, "skipped")]
)  # fmt: skip
def test_a_worker_is_held_to_what_was_left(paths, owner, server, spent, calls, status):
    world = World(paths, {"budget": {"callsPerRun": 4}})
    spend(world, spent)
    left = world.read(budgets.with_what_is_left, world.settings, TURN, world.now).budget
    assert left == Budget(shared_cost_usd=10 - spent, calls=3)
    server.routes["model"] = lambda request: request.call_tool("read", path=".")
    run = make_run(paths, owner, TURN.payload, chain_config(server, "model/paid", provider=PRICED), budget=left)
    outcome = asyncio.run(run_turn(run))
    assert (outcome.status, outcome.reason, len(server.seen)) == (status, "budget", calls)


def test_a_job_that_will_not_run_again_says_that_the_budget_skipped_it(paths):
    world = World(paths)
    world.add("2027-03-01T01:00:00Z", AgentTurn("Work."))
    world.run(HOUR, Outcome("skipped", error="It is spent.", reason="budget"))
    assert [each.title for each in world.inbox()] == ["Not run: job"]
