"""What each release recorded is counted in reports and metrics."""

import sqlite3
from contextlib import closing

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.features.cron.tables import history, tallies
from openclaw_cli.features.health.report import report
from openclaw_cli.ledger.tables import usage
from openclaw_cli.store.database import Store


@pytest.mark.parametrize("release", ["0.1.0"])
def test_an_upgrade_counts_the_history_and_knows_where_it_was_cut(scene, paths):
    with closing(sqlite3.connect(paths.database)) as released, released:
        (cut,) = released.execute("SELECT job_id FROM history WHERE status = 'ok'").fetchone()
        released.execute("UPDATE history SET number = number + 2000 WHERE job_id = ?", (cut,))
    with closing(Store(paths)) as store, store.read() as tx:
        entries = list(history.search(tx, None, history.Filter(), -1, 0, False)[0])
        made = report(tx, Settings.load(paths), 7, entries[0].ts)
        totals = {job.id: tallies.totals(tx, job.id) for job in made.jobs}
        spent = {each.source: each.total_tokens for each in usage.since(tx, "")}
    assert made.total.ok and made.total.failures and made.total.skipped and made.total.tokens
    for job in made.jobs:
        own = [each for each in entries if each.job_id == job.id]
        ok, failed, skipped = ([each for each in own if each.status == word] for word in ("ok", "error", "skipped"))
        expected = (len(ok), len(failed), sum(each.slots or 1 for each in skipped), spent.get(job.id, 0))
        for counted in (job.total, totals[job.id]):
            assert (counted.ok, counted.failures, counted.skipped, counted.tokens) == expected
        assert not ok or totals[job.id].last_ok_at == ok[0].ts
        assert (job.unknown_days > 0, job.durations.runs) == (job.id == cut, job.total.runs)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_an_upgrade_keeps_the_counts(scene, cli):
    then = scene.rows("SELECT job_id, sum(ok + failures), sum(failures) FROM tallies GROUP BY job_id")
    now = {each["id"]: each for each in cli.ok("report", "--limit", 100, "--json").json["jobs"]}
    assert [(job, now[job]["runs"], now[job]["failures"]) for job, *_ in then] == then
