import re
import shutil
import subprocess
from pathlib import Path

import pytest

from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.runs import Outcome, Usage
from tests.cli.cron.conftest import cron as cron
from tests.cli.cron.stage import START
from tests.support.world import FAILED

EXAMPLES = Path(__file__).parents[1] / "examples/prometheus"
AWKWARD = '简报 "a\\b" {c}'

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")


def samples(cli):
    lines = (line.rpartition(" ") for line in cli.ok("metrics").out.splitlines() if not line.startswith("#"))
    return {re.sub(r'^openclaw_|job_id="[^"]*",job_name="a",?', "", name): float(value) for name, _, value in lines}


def test_counters_and_the_last_success_outlast_the_history(cron, cli):
    cli.ok("config", "set", "cron.runLog.keepLines", 20)
    cron.add("a", schedule="every 2h")
    assert samples(cli)["job_last_success_timestamp_seconds{}"] == 0
    cron.tick(4 * HOUR, Outcome("succeeded", "Done.", usage=Usage(1000, 50), cost_usd=0.25))
    for _ in range(21):
        cron.tick(2 * HOUR, FAILED)
    expected = {
        'job_runs_total{status="ok"}': 1,
        'job_runs_total{status="error"}': 21,
        "job_skipped_total{}": 1,
        "job_consecutive_failures{}": 21,
        "job_last_success_timestamp_seconds{}": (START + 4 * HOUR) / 1000,
        "job_tokens_total{}": 1050,
        "job_cost_usd_total{}": 0.25,
        'conditions{code="job_failing",severity="error"}': 1,
        "healthy": 0,
        "gateway_up": 0,
    }
    assert samples(cli).items() >= (expected | {'tasks{status="failed"}': 21}).items()
    cron.now += 500 * DAY
    cli.ok("tasks", "maintenance", "--apply")
    assert samples(cli).items() >= (expected | {'tasks{status="failed"}': 0}).items()


@needs_promtool
def test_promtool_accepts_the_text_whatever_jobs_are_called(cron, cli):
    texts = [cli.ok("metrics").out]
    for name in (AWKWARD, "same", "other"):
        cron.add(name)
    cron.tick(HOUR, FAILED)
    with cron.store.write() as tx:  # as an import or an older release may have left them
        rename = "UPDATE jobs SET definition = json_set(definition, '$.name', ?) WHERE name <> ?"
        tx.execute(rename, ("two\r\nlines\x1b[2J", AWKWARD))
    texts.append(cli.ok("metrics").out)
    assert r'job_name="简报 \"a\\b\" {c}"' in texts[1] and r'job_name="two\nlines"' in texts[1]
    for text in texts:
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, "")


@needs_promtool
@pytest.mark.parametrize(
    "check", ["check config prometheus.yml", "check rules alerts.yml", "test rules alerts.test.yml"]
)
def test_the_examples_pass_promtool(check):
    done = subprocess.run(["promtool", *check.split()], cwd=EXAMPLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_and_the_manual_name_the_metrics_that_exist(cli):
    rules, manual = (
        set(re.findall(r"\bopenclaw_\w+", file.read_text(encoding="utf-8")))
        for file in (EXAMPLES / "alerts.yml", EXAMPLES / "../../docs/operating.md")
    )
    assert rules <= manual == set(re.findall(r"# TYPE (\w+)", cli.ok("metrics").out))
