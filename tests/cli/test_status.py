import json
import signal
import subprocess

import pytest
from rich.cells import cell_len

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.runs import Outcome, Usage
from openclaw_cli.features.health.overview import overview
from openclaw_cli.host.process.locks import hold_gateway_lock
from tests.cli.cron.stage import Cron
from tests.support.cli import OPENCLAW
from tests.support.world import FAILED


@pytest.fixture
def cron(cli, paths, owner, monkeypatch):
    made = Cron(cli, paths, owner, monkeypatch)
    yield made
    made.store.close()


def test_a_fresh_install_is_told_what_to_do_and_stays_untouched(cli, paths):
    out = cli.ok("status").out
    assert "openclaw gateway run" in out and "openclaw cron add" in out and not paths.state.exists()


def test_one_screen_has_it_all(cli, cron):
    cron.add("早报" * 30, "--message", "Hi", "--deliver-to", "http://h.test/x", schedule="5 8 * * *")
    cron.add("backup", schedule="10 8 * * *")
    cron.add("slow", schedule="15 8 * * *")
    cron.tick(5 * MINUTE, Outcome("succeeded", "Done.", usage=Usage(1000, 50), cost_usd=0.25))
    cron.tick(5 * MINUTE, FAILED)
    cron.tick(5 * MINUTE, None)
    cron.now += 3 * MINUTE
    with open(hold_gateway_lock(cron.paths)):
        out, data = cli.ok("status", terminal=True).out, cli.ok("status", "--json").json
    for text in (
        "running (pid",
        "3 stored, 1 failing, 1 running",
        "every 30m",
        "2 unread",
        "1 pending",
        "2 conditions: openclaw health",  # the failure, and the message that has waited
    ):
        assert text in out
    assert "1,050 tokens, $0.25" in out and "It broke." in out and " 3m\n" in out
    assert max(map(cell_len, out.splitlines())) <= 80 and len(out.splitlines()) <= 24
    assert (data["today"], data["deliveries"]["pending"]) == ({"totalTokens": 1050, "costUsd": 0.25}, 1)
    assert ([job["name"] for job in data["failing"]], data["running"][0]["label"]) == (["backup"], "slow")


def test_a_finding_comes_with_its_remedy(cli, cron):
    cron.add("a")
    cron.now += 2 * HOUR
    assert "was due 60m ago.\n  openclaw gateway run" in cli.ok("status").out


def test_the_work_does_not_grow_with_the_jobs_or_the_ledger(cron):
    def sqlite_steps_with(count):
        job = {"schedule": "every 1h", "command": "true", "delivery": "none"}
        cron.ok("import", "-", input=json.dumps([job | {"name": f"job {number}"} for number in range(count)]))
        cron.now += HOUR
        for _ in range(count // 8 + 1):
            cron.tick(0)
        steps, connection = [], cron.store.connection()
        connection.set_progress_handler(lambda: steps.append(1), 1)
        with cron.store.read() as tx:
            overview(tx, Settings.load(cron.paths), cron.now)
        connection.set_progress_handler(None, 1)
        return len(steps)

    few = sqlite_steps_with(10)
    assert sqlite_steps_with(200) < few + 100


def test_a_piped_watch_prints_again_when_something_changes(cli):
    def totals(stream):
        while True:
            yield json.loads("".join(iter(stream.readline, "}\n")) + "}")["jobs"]["total"]

    with subprocess.Popen([*OPENCLAW, "status", "--watch", "--json"], stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert next(totals(watch.stdout)) == 0
            cli.ok("cron", "add", "1h", "--command", "true")
            assert next(totals(watch.stdout)) == 1
        finally:
            watch.send_signal(signal.SIGTERM)
