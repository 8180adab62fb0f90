import json
import subprocess
import sys

import pytest
from rich.cells import cell_len

from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import Command
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from tests.store import test_plans
from tests.support.cli import OPENCLAW
from tests.support.runs import make_spec
from tests.support.world import World


def fill(paths, count, label="task", runtime="cron"):
    world = World(paths)
    with world.store.write() as tx:
        for number in range(count):
            spec = make_spec(Command(("true",)), id=new_id(), label=f"{label} {number}")
            tasks.update(tx, enqueue(tx, world.settings, spec, "direct", world.now).id, runtime=runtime)


@pytest.mark.parametrize("count", [0, 1, 500, 1001])
def test_the_json_has_every_task_as_one_indented_document(cli, paths, count):
    fill(paths, count)
    result = cli.ok("tasks", "--json")
    assert [task["label"] for task in result.json["tasks"]] == [f"task {number}" for number in range(count)][::-1]
    assert result.json["count"] == count
    assert result.out == json.dumps(result.json, indent=2) + "\n"


def test_the_table_shows_a_page_that_fits(cli, paths):
    fill(paths, 60, "每日备份\x1b[2J数据库并且检查磁盘空间" * 3)
    lines = cli.ok("tasks", terminal=True).out.splitlines()
    assert (len(lines), lines[-1][:8]) == (52, "10 more:")
    assert all(cell_len(line) <= 80 and "\x1b" not in line for line in lines)
    assert "57 more" in cli.ok("tasks", "list", "--limit", 3).out


def test_filters(cli, paths):
    fill(paths, 2, runtime="acp")
    fill(paths, 3)
    for flags, count in {
        "--runtime acp": 2,
        "--runtime cron --limit 2": 2,
        "--runtime acp --status queued": 2,
        "--status queued": 5,
        "--status blocked": 0,
    }.items():
        listed = cli.ok("tasks", "list", *flags.split(), "--json").json
        assert listed["count"] == len(listed["tasks"]) == count
    assert "timed_out" in cli("tasks", "--status", "done").err


@pytest.mark.parametrize("command", ["list", "audit"])
def test_looking_loads_nothing_heavy_and_makes_no_store(paths, command):
    script = "import sys, openclaw_cli; openclaw_cli.main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, "tasks", command, "--json"], capture_output=True, text=True)
    assert json.loads(done.stdout)["count"] == 0
    assert not {"rich", "asyncio", "croniter", "httpx2", "openclaw_cli.ledger.lifecycle"} & set(done.stderr.split())
    assert not paths.database.exists()


def test_a_reader_that_waits_on_its_output_holds_no_transaction(paths):
    world = World(paths)
    world.write(test_plans.fill, world.add("every 1h"), 1, 1_200)
    with subprocess.Popen([*OPENCLAW, "tasks", "list", "--json"], stdout=subprocess.PIPE) as listing:
        start = listing.stdout.read(1)  # the rest is more than a pipe holds
        world.add("every 1h")
        is_busy, _, _ = world.store.connection().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        assert (is_busy, listing.poll()) == (0, None)
        assert len(json.loads(start + listing.stdout.read())["tasks"]) == 1_200
