"""Memory and processor time of a scheduler with nothing to do, its helper processes included."""

import contextlib
import subprocess
import time

import psutil

from benchmarks import rival
from benchmarks.bench import report, scratch
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.jobs import AgentTurn, AtSchedule, CronSchedule, EverySchedule
from openclaw_cli.core.times import iso_utc
from openclaw_cli.host.clock import now_ms
from tests.support.gateway import write_config
from tests.support.loopback import Loopback
from tests.support.models import chain_config

SECONDS = 60


def family(pid):
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def cpu_seconds(pid):
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))


def measure():
    with contextlib.ExitStack() as stack:
        pids = {}
        for count in (1, 10_000):
            bench = stack.enter_context(scratch())
            bench.add([CronSchedule("0 7 29 2 *"), *[EverySchedule(DAY, now_ms())] * (count - 1)])
            pids[f"gateway, {count:,} jobs"] = stack.enter_context(bench.gateway()).pid
        warm, server = stack.enter_context(scratch()), stack.enter_context(Loopback())
        write_config(warm.paths, chain_config(server, "model/tiny"))
        pids["gateway, after a model call"] = stack.enter_context(warm.gateway()).pid
        warm.add([AtSchedule(iso_utc(now_ms() + 500))], AgentTurn("Say hello."))
        warm.wait_for("SELECT count(*) FROM tasks WHERE status = 'succeeded'", 1)
        other = subprocess.Popen(rival.command("idle", bench.paths.state, 1, ["true"]), stdout=subprocess.PIPE)
        stack.enter_context(other)
        stack.callback(other.terminate)
        other.stdout.readline()
        pids["APScheduler, 1 job"] = other.pid
        time.sleep(3)
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(SECONDS)
        for name, pid in pids.items():
            own, *helpers = (process.memory_info().rss / 1e6 for process in family(pid))
            memory = f"{own:.1f} MB and {sum(helpers):.1f} MB in helpers"
            report(name, f"{memory}, {(cpu_seconds(pid) - before[name]) / SECONDS:.3%} of a core")
