"""The commands, chat commands and MCP tools that read, on a usual store and on ten and a hundred times that.

Each call is a process of its own. The figures are its processor time and its peak resident memory.
"""

import json
import random
import subprocess
import sys

from benchmarks.bench import OPENCLAW, TRUE, report, scratch
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.jobs import Delivery, EverySchedule, Job
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.targets import Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.tables import history, tallies
from openclaw_cli.features.cron.validate import Validation
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.tables import inbox

SIZES = (1, 10, 100)
MOST_MB = 60
# Every id and name ends with this, so that a copy of a row is the same row with another ending.
ENDING = "ffffffff0000"
JOB, TASK = (f"{start}-0000-4000-8000-{ENDING}" for start in ("a0000000", "b0000001"))
TABLES = ("jobs", "history", "tallies", "job_totals", "tasks", "deliveries", "inbox")

COMMANDS = (
    "status", "health", "doctor", "doctor --thorough", "metrics", "report", "report --json", "report --html FILE",
    "cron list", "cron list --json", "cron status", "cron agenda", "cron usage", "cron export", "cron runs",
    "cron runs JOB", "cron show JOB", "cron why JOB", "cron next JOB", "tasks list", "tasks list --json",
    "tasks show TASK", "tasks audit", "tasks flow list --json", "inbox list", "inbox list --limit 1",
    "inbox list --json", "deliveries list", "deliveries list --json", "sessions --json", "worktrees list",
)  # fmt: skip
CHAT_COMMANDS = ("/status", "/jobs", "/why JOB", "/inbox")
TOOLS = {
    "cron_list": {}, "cron_why": {"job": JOB}, "tasks_list": {}, "tasks_show": {"task": TASK}, "tasks_audit": {},
    "inbox_list": {},
}  # fmt: skip

# A child's peak starts at its parent's size, so a small process stands between.
METER = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss)"""
IN_CHAT = """import os, sys, pathlib
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.targets import Target
from openclaw_cli.features.chat import commands
from openclaw_cli.outbox.channels.listening import Incoming
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.database import Store
paths, chat = Paths(pathlib.Path(os.environ["OPENCLAW_STATE_DIR"])), Target("telegram", "1")
store, message = Store(paths), Incoming(key="1", chat="1", sender="1", text=sys.argv[1])
act = commands.prepare(store, commands.Request(Settings.load(paths), message, chat, now_ms()))
with store.write() as tx:
    assert act(tx)"""
AS_TOOL = """import json, os, sys, pathlib
from openclaw_cli.config.paths import Paths
from openclaw_cli.host.clock import now_ms
from openclaw_cli.mcp_server.tools import call
paths = Paths(pathlib.Path(os.environ["OPENCLAW_STATE_DIR"]))
answer = call(paths, sys.argv[1], json.loads(sys.argv[2]), now_ms(), allow_commands=True)
assert answer.data, answer.text"""


def fill(bench):
    """A usual store: twenty daily and ten hourly jobs, and their week. A result goes to a chat or to the inbox."""
    bench.paths.config.write_text('[channels.telegram]\nbotToken = "1:never-used"\nallowFrom = ["1"]\n')
    settings, now, chance, runs = Settings.load(bench.paths), now_ms(), random.Random(1), 0
    with bench.store.write() as tx:
        for number in range(30):
            every, job_id = DAY if number % 3 else HOUR, f"a{number:07x}-0000-4000-8000-{ENDING}"
            schedule, name = EverySchedule(every, now), f"job {number} {ENDING}"
            job = Job(job_id, name, True, now, now, schedule, "isolated", "now", TRUE, Delivery("none"))
            edit.save(tx, settings, job, Validation((), ()), now)
            for at in range(now - 7 * DAY + every // 2, now, every):
                runs += 1
                _add_run(tx, job, runs, at, chance)
        tx.execute("UPDATE deliveries SET status = 'delivered', ended_at = created_at, attempts = 1")
        tx.execute(f"UPDATE deliveries SET id = substr(id, 1, 24) || '{ENDING}'")


def _add_run(tx, job, number, at, chance):
    task_id, run_id = f"b{number:07x}-0000-4000-8000-{ENDING}", f"cron:{job.id}:{at}"
    is_ok, took, text = chance.random() > 0.02, chance.randint(500, 9_000), chance.randbytes(250).hex(" ", 4)
    task = Task(
        task_id, "cron", "succeeded" if is_ok else "failed", "run", job.name, "main", run_id, run_id, at,
        job_id=job.id, slot=at, started_at=at, ended_at=at + took, cleanup_after=at + 8 * DAY, summary=text,
    )  # fmt: skip
    tasks.insert(tx, task, RunSpec(task_id, job.name, "cron", "main", TRUE, job.id), None)
    entry = history.Entry(
        ts=at + took, job_id=job.id, job_name=job.name, action="finished", task_id=task_id, run_at_ms=at,
        status="ok" if is_ok else "error", duration_ms=took, delivery_status="delivered", summary=text,
    )  # fmt: skip
    history.append(tx, entry, run_id)
    tallies.count(tx, entry)
    if number % 2:
        item_id = f"c{number:07x}-0000-4000-8000-{ENDING}"
        inbox.insert(tx, inbox.Item(item_id, "result", job.name, text, at, "main", job.id, task_id))
    else:
        message = outbox.Message("result", job.name, text, "main", job.id, task_id)
        outbox.queue(tx, message, Target("telegram", "1"), "telegram||1", at)


def grow(bench, copies):
    """Add these copies of the usual store's rows."""
    bench.store.connection().execute("PRAGMA cache_size = -500000")
    with bench.store.write() as tx:
        for table in TABLES:
            columns = {row[1]: row[2] for row in tx.execute(f"PRAGMA table_info({table})") if row[1] != "seq"}
            copied = (f'replace("{name}", ?1, ?2)' if kind == "TEXT" else f'"{name}"' for name, kind in columns.items())
            key, names = "id" if "id" in columns else "job_id", ", ".join(f'"{name}"' for name in columns)
            tx.execute(f"CREATE TEMP TABLE usual AS SELECT * FROM {table} WHERE {key} LIKE '%{ENDING}'")
            insert = f"INSERT INTO {table} ({names}) SELECT {', '.join(copied)} FROM usual"
            for copy in copies:
                tx.execute(insert, (ENDING, f"ffffffff{copy:04}"))
            tx.execute("DROP TABLE usual")
    bench.store.close()


def calls(bench):
    named = {"JOB": JOB, "TASK": TASK, "FILE": str(bench.paths.state / "week.html")}
    for command in COMMANDS:
        yield command, (OPENCLAW, *(named.get(word, word) for word in command.split()))
    for command in CHAT_COMMANDS:
        yield command, (sys.executable, "-c", IN_CHAT, command.replace("JOB", JOB))
    for name, given in TOOLS.items():
        yield f"MCP {name}", (sys.executable, "-c", AS_TOOL, name, json.dumps(given))


def used_by(bench, argv):
    """Processor seconds and peak megabytes. A command that finds something wrong exits 1, with no error."""
    done = subprocess.run((sys.executable, "-S", "-c", METER, *argv), env=bench.env, capture_output=True, text=True)
    code, seconds, peak = map(float, done.stdout.split())
    assert code in (0, 1) and "Error" not in done.stderr, (argv, done.stderr)
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure():
    figures, size = {}, 1
    with scratch() as bench:
        fill(bench)
        for wanted in SIZES:
            grow(bench, range(size, wanted))
            size = wanted
            report(f"store, {size} times", f"{bench.paths.database.stat().st_size / 1e6:,.0f} MB")
            for name, argv in calls(bench):
                figures.setdefault(name, []).append(used_by(bench, argv))
    for name, each in figures.items():
        cells = "  ".join(f"{seconds:5.2f} s {peak:3.0f} MB" for seconds, peak in each)
        report(name, cells, each[-1][1] / MOST_MB, 1.0 if "list" in name else None)
