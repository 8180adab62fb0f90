"""Whole commands, against the cost of importing the library that parses their arguments."""

from functools import partial

from benchmarks.bench import IMPORT_TYPER, OPENCLAW, medians_ms, report, scratch
from openclaw_cli.core.jobs import CronSchedule

ROUNDS = 30
AIMS = {
    "cron list --json": 1.6,
    "tasks audit --json": 1.6,
    "cron add --every": 2,
    "cron add CRON": 2,
    "gateway ready": 4,
}


def measure():
    with scratch() as bench, scratch() as added:
        bench.add(CronSchedule(f"{minute} 7 1 1 *") for minute in range(10))

        def ready():
            with bench.gateway() as gateway:
                return gateway.ready_seconds

        add = partial(added.seconds, OPENCLAW, "cron", "add")
        times = medians_ms(
            ROUNDS,
            {
                "import typer": partial(bench.seconds, *IMPORT_TYPER),
                "cron list --json": partial(bench.seconds, OPENCLAW, "cron", "list", "--json"),
                "tasks audit --json": partial(bench.seconds, OPENCLAW, "tasks", "audit", "--json"),
                "cron add --every": partial(add, "--every", "1h", "--command", "true"),
                "cron add CRON": partial(add, "30 8,20 * * *", "Summarize the inbox."),
                "gateway ready": ready,
            },
        )
    for name, ms in times.items():
        report(name, f"{ms:.0f} ms", ms / times["import typer"], AIMS.get(name))
