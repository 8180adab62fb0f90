"""Work that must not grow with what is stored, counted in steps of SQLite's virtual machine."""

import ast
from pathlib import Path

import pytest

import openclaw_cli
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.features.chores import worktrees
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.health import maintenance
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.ledger import recovery, session_views
from openclaw_cli.ledger import sessions as session_service
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox.tables import deliveries, hook_calls, inbox
from tests.support.outbox import Post

SOON = 10**15  # so that nothing has expired

# Rows that have had their day. A column that is not named is NULL, or a blank if it cannot be.
FILLING = {
    "tasks": {
        "id": "'t' || n", "run_id": "'r' || n", "root": "'r' || n", "runtime": "'cron'", "status": "'succeeded'",
        "job_id": ":job", "slot": "n", "session_key": "'agent:main:cron:old:run:' || n", "created_at": "1",
        "started_at": "1", "ended_at": "1", "cleanup_after": SOON,
    },
    "jobs": {"id": "'j' || n", "name": "'j' || n", "next_run_at": SOON},
    "removed_jobs": {"id": "'x' || n", "name": "'x' || n", "removed_at": SOON},
    "history": {"job_id": ":job", "number": "-n", "status": "'ok'"},
    "tallies": {"at": SOON, "job_id": "'j' || n"},
    "sessions": {"key": "'s' || n", "listed_key": "'agent:main:cron:' || n", "isolated": "1", "updated_at": SOON},
    "deliveries": {"id": "'d' || n", "status": "'delivered'", "job_id": ":job", "ended_at": SOON},
    "inbox": {"id": "'i' || n", "job_id": ":job", "read": "1", "archived_at": SOON},
    "worktrees": {"name": "'w' || n", "holds_work": "1", "checked_at": "n"},
    "flows": {"id": "'f' || n", "name": "'f' || n", "status": "'succeeded'", "ended_at": SOON},
    "hook_calls": {"hook": "'slow'"},
    "inbound_replies": {"key": "'k' || n", "created_at": SOON},
    "usage": {"day": "'9999-01-01'", "source": "'u' || n"},
}  # fmt: skip


def fill(tx, job, first, last):
    tx.execute("INSERT OR IGNORE INTO hooks (name) VALUES ('slow')")
    for table, given in FILLING.items():
        required = tx.execute('SELECT name, type FROM pragma_table_info(?) WHERE "notnull"', (table,))
        values = {name: "''" if kind == "TEXT" else "0" for name, kind in required} | given
        tx.execute(
            "WITH RECURSIVE each (n) AS (SELECT :first UNION ALL SELECT n + 1 FROM each WHERE n < :last) "
            f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(map(str, values.values()))} FROM each",
            {"job": job.id, "first": first, "last": last},
        )


def finds_no_task(tx):
    with pytest.raises(UserError):
        tasks.find(tx, "no-such-run")


def operations(world, job):
    settings = world.settings
    reads = {
        "a task by its run id": lambda tx: tasks.find(tx, "r7"),
        "a task by its session": lambda tx: tasks.find(tx, "agent:main:cron:old:run:7"),
        "a task that is not there": finds_no_task,
        "a page of tasks": lambda tx: (tasks.total(tx), list(tasks.listed(tx, None, None, 20))),
        "failed tasks": lambda tx: list(tasks.listed(tx, None, "failed", 20)),
        "tasks of several statuses": lambda tx: list(tasks.listed(tx, None, ("failed", "succeeded"), 20)),
        "recent tasks": lambda tx: [
            (tasks.total(tx, None, status, since=SOON), list(tasks.listed(tx, None, status, 20, since=SOON)))
            for status in (None, "succeeded", ("failed", "succeeded"))
        ],
        "another job's tasks": lambda tx: list(tasks.listed(tx, "cron", "succeeded", 20, job_id="j7", since=0)),
        "recent history of all jobs": lambda tx: history.search(tx, None, history.Filter(since=2), 20, 0, False),
        "failures of all jobs": lambda tx: history.search(tx, None, history.Filter(None, ("error",)), 20, 0, False),
        "another job's history": lambda tx: history.search(tx, "j7", history.Filter(None, ("ok",)), 20, 0, False),
        "the latest history": lambda tx: history.entries(tx, job.id, 1),
        "a job by name": lambda tx: jobs.find_id(tx, "j7"),
        "a removed job by name": lambda tx: jobs.find_id(tx, "x7", removed_too=True),
        "a flow by name": lambda tx: flows.find(tx, "f7"),
        "a session by its listed key": lambda tx: session_service.find(tx, settings, "agent:main:cron:7"),
        "the watchdog": lambda tx: recovery.dead_owners(tx, settings.paths),
        "the duties": lambda tx: (
            deliveries.heads(tx),
            hook_calls.owed(tx),
            jobs.watching(tx),
            patrols.agents_to_wake(tx),
        ),
        "the counts": lambda tx: (deliveries.totals(tx), inbox.unread(tx), inbox.approvals_waiting(tx)),
        "the open inbox": inbox.listed,
        "the worktree sweep": lambda tx: worktrees.to_sweep(tx, settings),
    }
    clean_ups = maintenance.clean_ups(settings, world.now)
    return {
        **{name: lambda read=read: world.read(read) for name, read in reads.items()},
        **{name: lambda clean_up=clean_up: world.write(clean_up) for name, clean_up in clean_ups.items()},
        "a run": lambda: world.run(HOUR),
    }


def steps(world, operation):
    taken = []
    world.store.connection().set_progress_handler(lambda: taken.append(1), 1)
    operation()
    world.store.connection().set_progress_handler(None, 1)
    return len(taken)


def test_no_lookup_sweep_or_run_reads_more_in_a_larger_store(paths):
    world = Post(paths)
    job = world.add("every 1h")
    world.add("every 1h", AgentTurn("Look."))
    counted = []
    for first, last in ((1, 50), (51, 1_500)):
        world.write(fill, job, first, last)
        counted.append({name: steps(world, each) for name, each in operations(world, job).items()})
    small, large = counted
    # Reading one of these tables through would add a step or more for each of its 1,450 new rows.
    assert {name: (small[name], large[name]) for name in small if large[name] > small[name] + 500} == {}


def test_listing_sessions_decodes_one_row_for_each_key(paths, monkeypatch):
    world = Post(paths)
    world.add("every 1h", AgentTurn("Look."))
    for _ in range(20):
        world.run(HOUR)
    decoded, shape = [], sessions.Session
    monkeypatch.setattr(sessions._rows, "_shape", lambda *row: decoded.append(row) or shape(*row))
    (row,) = world.read(lambda tx: list(session_views.listed(tx, world.settings, None, 0)))
    assert (row.runs, row.session.updated_at, len(decoded)) == (20, world.now, 1)


def test_no_command_prints_inside_a_transaction():
    """A pager can keep it waiting for hours, and the write-ahead log would grow all that time."""
    printing = ("print", "say", "table", "warn")
    found = [
        f"{file.name}:{call.lineno}"
        for file in Path(openclaw_cli.__file__).parent.glob("cli/**/*.py")
        for block in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(block, ast.With) and ".read()" in ast.unparse(block.items[0])
        for call in ast.walk(block)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id.startswith(printing)
    ]
    assert found == []
