"""The same intent makes the same job, whichever front end says it."""

import json
import random
from pathlib import Path

import pytest
import tomli_w

from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.ledger import actions
from tests.cli.cron.stage import START

# A schedule as it is typed, as a job file's keys, and as OpenClaw stores it.
SCHEDULES = [
    ("0 * * * *", {"cron": "0 * * * *"}, {"expr": "0 * * * *", "staggerMs": 300_000}),
    ("5 9 * * MON", {"cron": "5 9 * * MON"}, {"expr": "5 9 * * MON"}),
    ("every 90m", {"every": "90m"}, {"everyMs": 5_400_000}),
    ("2030-01-02T09:00Z", {"at": "2030-01-02T09:00Z"}, {"at": "2030-01-02T09:00Z"}),
]
# An option as flags, as a job file's keys, and as OpenClaw's keys.
OPTIONS = [
    ("--retries 2", {"retries": 2}, {"retries": 2}),
    ("--missed-window 1h", {"missedWindow": "1h"}, {"missedWindowMs": 3_600_000}),
    ("--session Session:Notes", {"session": "Session:Notes"}, {"sessionTarget": "Session:Notes"}),
    ("--sandbox read-only", {"sandbox": "read-only"}, {"sandbox": "read-only"}),
    ("--tools Exec,read", {"tools": "Exec,read"}, {"toolsAllow": "Exec,read"}),
    ("--timeout-seconds 60", {"timeout": "1m"}, {"timeoutSeconds": 60}),
    ("--failure-alert-cooldown 1s", {"failureAlert": {"cooldown": "1s"}},
     {"failureAlert": {"after": 2, "cooldownMs": 1000}}),
    ("--channel Telegram --to 5 --thread-id 7", {"channel": "Telegram", "to": 5, "threadId": "7"},
     {"delivery": {"channel": "Telegram", "to": 5, "threadId": 7}}),
]  # fmt: skip


def taken(cron):
    """The one stored job, which is then removed."""
    [job] = cron.jobs().values()
    cron.ok("rm", job["id"])
    return {key: value for key, value in job.items() if key not in ("id", "managedBy", "state", "nextRunAtMs")}


@pytest.mark.parametrize("seed", range(8))
def test_flags_edits_job_files_and_imports_agree(cron, seed):
    typed, keys, stored = SCHEDULES[seed % len(SCHEDULES)]
    options = random.Random(seed).sample(OPTIONS, 4)
    flags = ["--name", "a", "--message", "Hi", "--agent", "Ops", *(w for each in options for w in each[0].split())]
    cron.ok("add", typed, *flags)
    job = taken(cron)

    cron.add("b", schedule="every 7h")
    cron.ok("edit", "b", *(f"--{key}={value}" for key, value in keys.items()), *flags)
    assert taken(cron) == job

    table = {"name": "a", "message": "Hi", "agent": "Ops", **keys}
    record = {
        "name": "a",
        "message": "Hi",
        "agentId": "Ops",
        "schedule": stored,
        "deleteAfterRun": "at" in keys or None,
    }
    for _, file_keys, their_keys in options:
        table, record = table | file_keys, record | their_keys
    Path("jobs.toml").write_text(tomli_w.dumps({"jobs": [table]}))
    cron.ok("apply", "jobs.toml")
    assert taken(cron) == job

    Path("jobs.json").write_text(json.dumps([record]))
    cron.ok("import", "jobs.json")
    assert taken(cron) == job


@pytest.mark.parametrize("typed", [each[0] for each in SCHEDULES])
def test_the_tool_agrees_with_the_flags(cron, typed):
    turn = RunSpec(id="turn", label="chat", trigger="user", agent_id="main", payload=AgentTurn("Asked.", model="a/b"))
    with cron.store.write() as tx:
        actions.act(tx, cron._world.settings, turn, ManageJobs("add", schedule=typed, message="Hi"), START)
    job = taken(cron)
    cron.ok("add", typed, "Hi", "--agent", "main", "--model", "a/b", "--channel", job["delivery"]["channel"])
    assert taken(cron) == job


def test_an_imported_job_keeps_its_times(cron):
    Path("jobs.json").write_text('[{"name": "a", "schedule": "0 * * * *", "message": "Hi"}]')
    cron.ok("import", "jobs.json")
    Path("jobs.toml").write_text(cron.ok("export").out)
    cron.ok("apply", "jobs.toml")
    assert cron.ok("edit", "a", "--retries", "1").json["nextRunAtMs"] == START + 3_600_000


@pytest.mark.parametrize("verb", [["enable"], ["edit", "--retries", "1"]])
def test_a_job_that_was_set_aside_is_put_back_if_its_row_decodes(cron, verb):
    cron.add("a", "--declaration-key", "k")
    with cron.store.write() as tx:
        tx.execute("UPDATE jobs SET fault = 'busy', next_run_at = NULL")
    cron.now += 90 * 60_000
    cron.ok(*verb, "a")
    assert cron.jobs()["a"]["nextRunAtMs"] == START + 2 * 3_600_000
    cron.corrupt("a")
    assert "corrupt" in cron(*verb, "a").err
