"""Whole commands, against the cost of importing the library that parses their arguments."""

from functools import partial

from benchmarks.bench import IMPORT_TYPER, OPENCLAW, medians_ms, report, scratch
from openclaw_cli.core.jobs import CronSchedule

ROUNDS = 30
AIMS = {
    "cron list --json": 1.2,
    "tasks audit --json": 1.6,
    "cron add --every": 1.6,
    "cron add CRON": 1.6,
    "cron add CRON, with ranges and names": 1.6,
    "gateway ready": 4,
}
CONFIG = """[agents.defaults]
model.primary = "ollama/tiny"
userTimezone = "Europe/Paris"
[channels.telegram]
botToken = "1:never-used"
defaultTo = "1"
"""


def measure():
    with scratch() as bench, scratch() as added, scratch() as set_up:
        set_up.paths.config.write_text(CONFIG)
        set_up.add(CronSchedule(f"{minute} 7 1 1 *") for minute in range(10))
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
                "cron add CRON, with ranges and names": partial(add, "*/15 9-17 * * mon-fri", "Summarize the inbox."),
                "cron list --json, with a config": partial(set_up.seconds, OPENCLAW, "cron", "list", "--json"),
                "gateway ready": ready,
            },
        )
    for name, ms in times.items():
        report(name, f"{ms:.0f} ms", ms / times["import typer"], AIMS.get(name))
