"""A reminder that a crash cut off still comes, unless it may have done something."""

import pytest

from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.jobs import AgentTurn, Command, Reminder
from openclaw_cli.ledger import recovery
from tests.support.gateway import eventually
from tests.support.models import calls, hangs, says
from tests.support.turns import inbox_texts, use_model
from tests.support.world import World


@pytest.mark.parametrize(
    ("schedule", "payload", "fields", "attempts"),
    [
        ("1h", Reminder("Tea"), {}, 4),
        ("every 1h", Reminder("Tea"), {}, 4),
        ("1h", AgentTurn("Tea"), {}, 4),
        ("1h", AgentTurn("Tea"), {"when": "true"}, 1),
        ("every 1h", AgentTurn("Tea"), {}, 1),
        ("1h", Command(("true",)), {}, 1),
    ],
)
def test_what_is_run_again_and_how_often(paths, schedule, payload, fields, attempts):
    world = World(paths)
    world.add(schedule, payload, **fields)
    world.go(HOUR)
    while world.tick():
        world.write(recovery.release, world.settings, {world.owner}, world.now)
    assert [task.status for task in world.tasks()] == ["lost"] * attempts


@pytest.mark.parametrize(("first", "statuses"), [((), ["ok", "error"]), ((calls("read", path="x"),), ["error"])])
def test_a_killed_one_shot_runs_again_unless_it_had_used_a_tool(cli, paths, server, gateway, first, statuses):
    use_model(paths, server)
    server.script("model", *first, hangs, says("Leave now."))
    cli.ok("cron", "add", "--name", "ferry", "--at", "1s", "--message", "Remind me.", "--keep-after-run")
    gateway.start()
    server.wait("model", len(first) + 1)
    gateway.start()
    eventually(lambda: not cli.ok("cron", "list", "--json").json["jobs"])
    assert [each["status"] for each in cli.ok("cron", "runs", "ferry", "--json").json["entries"]] == statuses
    assert inbox_texts(cli).count("Leave now.") == statuses.count("ok")
