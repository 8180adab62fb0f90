"""A usual store, and copies of its rows that make it larger."""

import random

from benchmarks.bench import TRUE
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.jobs import Delivery, EverySchedule, FlowFile, Job
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.session_keys import is_isolated, listed_key
from openclaw_cli.core.targets import Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.tables import history, tallies
from openclaw_cli.features.cron.validate import Validation
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.rows import to_json

# Every id and name ends with this, so that a copy of a row is the same row with another ending.
ENDING = "ffffffff0000"
JOB, TASK, ITEM, FLOW = (
    f"{start}-0000-4000-8000-{ENDING}" for start in ("a0000000", "b0000001", "c0000001", "d0000000")
)
SESSION = f"agent:main:topic-0-{ENDING}"
# Each table, and its column that has the ending.
TABLES = {
    "jobs": "id", "history": "job_id", "tallies": "job_id", "job_totals": "job_id", "tasks": "id", "deliveries": "id",
    "inbox": "id", "sessions": "key", "messages": "session_key", "flows": "id", "flow_specs": "flow_id",
    "flow_steps": "flow_id", "flow_step_plans": "flow_id", "flow_needs": "flow_id",
}  # fmt: skip


def fill(bench):
    """Twenty daily and ten hourly jobs with their week, three flows a day, and thirty sessions.

    A result goes to a chat or to the inbox.
    """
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
        for number in range(21):
            _add_flow(tx, number, now - (21 - number) * 7 * HOUR, chance)
        for number in range(20):
            _add_session(tx, f"agent:main:cron:a{number:07x}-{ENDING}:run:{ENDING}", 2, now - number * HOUR, chance)
        for number in range(10):
            _add_session(tx, f"agent:main:topic-{number}-{ENDING}", 20, now - number * HOUR, chance)
        tx.execute("UPDATE deliveries SET status = 'delivered', ended_at = created_at, attempts = 1")
        tx.execute(f"UPDATE deliveries SET id = substr(id, 1, 24) || '{ENDING}'")


def _text(chance):
    return chance.randbytes(250).hex(" ", 4)


def _add_run(tx, job, number, at, chance):
    task_id, run_id = f"b{number:07x}-0000-4000-8000-{ENDING}", f"cron:{job.id}:{at}"
    is_ok, took, text = chance.random() > 0.02, chance.randint(500, 9_000), _text(chance)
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


def _add_flow(tx, number, at, chance):
    flow_id, name = f"d{number:07x}-0000-4000-8000-{ENDING}", f"flow {number % 3} {ENDING}"
    steps = (Step(id="fetch", payload=TRUE), *(Step(id=each, payload=TRUE, needs=("fetch",)) for each in "ab"))
    plan = flows.FlowPlan(FlowDefinition(name, steps), RunSpec(flow_id, name, "flow", "main", FlowFile("/flow.toml")))
    flows.insert(tx, flows.Flow(flow_id, name, "succeeded", flow_id, to_json(plan), at, at, ended_at=at))
    flows.lay_out(tx, flow_id, plan)
    tx.execute("UPDATE flow_steps SET status = 'succeeded', output = ? WHERE flow_id = ?", (_text(chance), flow_id))


def _add_session(tx, key, turns, at, chance):
    session = sessions.Session(
        key, key[-36:], "main", listed_key(key), is_isolated(key), "cron", "A topic", at, at, 9_000, 700,
        "model", "tiny", last_prompt=_text(chance), last_status="succeeded",
    )  # fmt: skip
    sessions.insert(tx, session)
    sessions.append(tx, key, (Message(role, _text(chance)) for role in ("user", "assistant") * turns))


def grow(bench, copies):
    """Add these copies of the usual store's rows."""
    bench.store.connection().execute("PRAGMA cache_size = -500000")
    with bench.store.write() as tx:
        for table, key in TABLES.items():
            columns = {row[1]: row[2] for row in tx.execute(f"PRAGMA table_info({table})") if row[1] != "seq"}
            copied = (f'replace("{name}", ?1, ?2)' if kind == "TEXT" else f'"{name}"' for name, kind in columns.items())
            names = ", ".join(f'"{name}"' for name in columns)
            tx.execute(f"CREATE TEMP TABLE usual AS SELECT * FROM {table} WHERE {key} LIKE '%{ENDING}'")
            insert = f"INSERT INTO {table} ({names}) SELECT {', '.join(copied)} FROM usual"
            for copy in copies:
                tx.execute(insert, (ENDING, f"ffffffff{copy:04}"))
            tx.execute("DROP TABLE usual")
    bench.store.close()
