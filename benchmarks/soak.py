"""100,000 runs of three jobs that fire every 10 ms: memory, open files and the size of the store along the way."""

import psutil

from benchmarks.bench import report, scratch
from openclaw_cli.core.jobs import EverySchedule
from openclaw_cli.host.clock import now_ms

RUNS = 100_000


def measure():
    with scratch() as bench, bench.gateway() as gateway:
        process = psutil.Process(gateway.pid)
        bench.add(EverySchedule(10, now_ms() - 3 * number) for number in range(3))
        for runs in range(RUNS // 10, RUNS + 1, RUNS // 10):
            bench.wait_for("SELECT max(seq) FROM tasks", runs)
            files = min(process.num_fds() for _ in range(200))  # between two runs
            size = sum(file.stat().st_size for file in bench.paths.state.glob("automation.db*")) / 1e6
            [(kept,)] = bench.ask("SELECT count(*) FROM tasks")
            memory = process.memory_info().rss / 1e6
            report(f"after {runs:,} runs", f"{memory:.1f} MB, {files} open files, {kept:,} tasks in {size:.1f} MB")
