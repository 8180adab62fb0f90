import sqlite3
from contextlib import closing

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.ledger.enqueue import enqueue_again
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Store
from openclaw_cli.store.migrations import MIGRATIONS
from openclaw_cli.store.rows import to_json

OLD = "0123abcd-0000-4000-8000-000000000000"


@pytest.mark.parametrize(
    ("session", "worktree"), [("agent:ops:cron:job:run:{}", "app-{:.8}"), ("agent:ops:notes", "app-feedbeef")]
)
def test_a_retry_of_a_task_in_format_1_renews_only_what_was_that_tasks_own(paths, session, worktree):
    key = session.format(OLD)
    spec = RunSpec(OLD, "job", "cron", "ops", AgentTurn("Go."), session_key=key).as_json()
    spec |= {"project": "/app", "worktree": worktree.format(OLD)}
    paths.database.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(paths.database, isolation_level=None)) as old:
        old.executescript(f"PRAGMA journal_mode = WAL; {MIGRATIONS[0].read_text()} PRAGMA user_version = 1;")
        old.execute(
            "INSERT INTO tasks (id, runtime, status, lane, label, agent_id, run_id, root, created_at, not_before, "
            "notify, attempt, project, cause, session_key, spec) "
            "VALUES (?1, 'cron', 'failed', 'run', 'job', 'ops', ?1, ?1, 1, 0, 'silent', 1, '/app', '', ?2, ?3)",
            (OLD, key, to_json(spec)),
        )
    with Store(paths).write() as tx:
        again = enqueue_again(tx, enqueue_again(tx, tasks.get(tx, OLD), 2), 3)
        spec = tasks.spec_of(tx, again.id)
    assert (spec.session_key, spec.place.worktree) == (session.format(again.id), worktree.format(again.id))
    assert again.run_id == again.id
