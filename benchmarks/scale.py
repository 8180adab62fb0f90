"""The same calls on a small store and on one with 100,000 jobs and 1,000,000 tasks."""

import statistics
from functools import partial

from benchmarks import firing
from benchmarks.bench import OPENCLAW, TRUE, medians_ms, report, scratch, spread
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import EverySchedule
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.cron.tables import history, tallies
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks

ROUNDS = 15
CALLS = {
    "cron add": ("cron", "add", "--every", "30d", "--command", "true"),
    "tasks audit": ("tasks", "audit"),
    "status": ("status",),
    "health": ("health",),
    "tasks list": ("tasks", "list"),
}
# These read every job or count every match, so they have no aim of staying level.
GROWING = {
    "report": ("report",),
    "report --json": ("report", "--json"),
    "metrics": ("metrics",),
    "cron runs": ("cron", "runs"),
    "cron runs, failed in a week": ("cron", "runs", "--status", "error", "--since", "7d"),
    "tasks list, failed in a week": ("tasks", "list", "--status", "failed,timed_out", "--since", "7d"),
}


def fill(bench, jobs):
    """Ten runs a job over the last five days, one in a hundred of them failed."""
    now = now_ms()
    made = bench.add([EverySchedule(30 * DAY, now - number) for number in range(jobs)])
    bench.store.connection().execute("PRAGMA cache_size = -1000000")
    with bench.store.write() as tx:
        for number in range(jobs * 10):
            job, task_id, at = made[number % jobs], new_id(), now - 5 * DAY + number * 5 * DAY // (jobs * 10)
            status, run_id = "succeeded" if number % 100 else "failed", f"cron:{job.id}:{at}"
            task = Task(
                task_id, "cron", status, "run", job.name, "main", run_id, run_id, at, job_id=job.id, slot=at,
                started_at=at, ended_at=at + 1, cleanup_after=at + 7 * DAY,
            )  # fmt: skip
            tasks.insert(tx, task, RunSpec(task_id, job.name, "cron", "main", TRUE, job.id), None)
            entry = history.Entry(
                ts=at + 1, job_id=job.id, job_name=job.name, action="finished", task_id=task_id, run_at_ms=at,
                status="ok" if status == "succeeded" else "error", duration_ms=1, delivery_status="not-requested",
            )  # fmt: skip
            history.append(tx, entry, run_id)
            tallies.count(tx, entry)
    bench.store.close()


def measure():
    with scratch() as small, scratch() as large:
        fill(small, 10)
        fill(large, 100_000)
        report("large store", f"{large.paths.database.stat().st_size / 1e6:,.0f} MB")
        with small.gateway(), large.gateway():
            for name, argv in (CALLS | GROWING).items():
                both = {
                    size: partial(bench.seconds, OPENCLAW, *argv)
                    for size, bench in (("small", small), ("large", large))
                }
                times = medians_ms(ROUNDS if name in CALLS else 3, both)
                report(
                    name,
                    f"{times['small']:.0f} ms, large {times['large']:.0f} ms",
                    times["large"] / times["small"],
                    1.5 if name in CALLS else None,
                )
        usual, late = firing.command_lateness(small), firing.command_lateness(large)
        report("lateness, small", spread(usual))
        report("lateness, large", spread(late), statistics.median(late) / statistics.median(usual), 1.5)
