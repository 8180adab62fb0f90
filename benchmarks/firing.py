"""How late a job starts, and how long a thousand take."""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import rival
from benchmarks.bench import medians_ms, report, scratch, spread
from openclaw_cli.core.jobs import AgentTurn, AtSchedule, Command, EverySchedule, shell
from openclaw_cli.core.times import iso_utc
from openclaw_cli.host.clock import now_ms
from tests.support.gateway import write_config
from tests.support.loopback import Loopback
from tests.support.models import chain_config

FIRINGS = 200
WARM_UP = 10
BURST = 1_000
BURST_ROUNDS = 5
# The command reads the clock itself, so lateness is measured alike for everyone. BSD's date has no %N.
CLOCK = ("date", "+%s.%N") if sys.platform == "linux" else ("perl", "-MTime::HiRes=time", "-e", "print time")


def fire(bench, payload):
    """The history of a job that fires every 100 ms, oldest first."""
    with bench.gateway():
        [job] = bench.add([EverySchedule(100, now_ms())], payload)
        time.sleep((WARM_UP + FIRINGS) / 10)
        bench.wait_for(f"SELECT count(*) FROM history WHERE job_id = '{job.id}' AND status = 'ok'", WARM_UP + FIRINGS)
    rows = bench.ask("SELECT entry FROM history WHERE job_id = ? AND status = 'ok' ORDER BY number", job.id)
    return [json.loads(entry) for (entry,) in rows][: WARM_UP + FIRINGS]


def command_lateness(bench):
    return [float(each["summary"]) * 1000 - each["scheduledAtMs"] for each in fire(bench, Command(CLOCK))[WARM_UP:]]


def request_lateness(bench):
    with Loopback() as server:
        write_config(bench.paths, chain_config(server, "model/tiny"))
        entries, offset = fire(bench, AgentTurn("Say hello.")), time.time() - time.monotonic()
    pairs = zip(entries, server.requests("model"), strict=False)
    return [(request.at + offset) * 1000 - entry["scheduledAtMs"] for entry, request in pairs][WARM_UP:]


def floor_lateness():
    late = []
    for _ in range(FIRINGS):
        due = time.time() + 0.1
        time.sleep(0.1)
        late.append((float(subprocess.check_output(CLOCK)) - due) * 1000)
    return late


def lateness():
    with scratch() as bench:
        runs = rival.runs_of("lateness", bench.paths.state, WARM_UP + FIRINGS, CLOCK)[WARM_UP:]
        theirs, ours = [(float(said) - due) * 1000 for due, _, said in runs], command_lateness(bench)
    with scratch() as bench:
        asked = request_lateness(bench)
    report("floor: sleep, then spawn", spread(floor_lateness()))
    report("APScheduler", spread(theirs))
    report("command job", spread(ours), statistics.median(ours) / statistics.median(theirs), 1.1)
    report(
        "first model request, to a command job", spread(asked), statistics.median(asked) / statistics.median(ours), 3
    )


def our_burst(argv):
    with scratch() as bench, bench.gateway():
        due = now_ms() + 2_000
        bench.add([AtSchedule(iso_utc(due))] * BURST, Command(argv))
        assert now_ms() < due
        time.sleep(3)
        bench.wait_for("SELECT count(*) FROM history", BURST)
        [(succeeded, last)] = bench.ask("SELECT count(*), max(ended_at) FROM tasks WHERE status = 'succeeded'")
        assert succeeded == BURST
        return (last - due) / 1000


def their_burst(argv):
    with scratch() as bench:
        runs = rival.runs_of("burst", bench.paths.state, BURST, argv)
    return max(ended - due for due, ended, _ in runs)


def floor_burst(argv):
    began = time.perf_counter()
    with ThreadPoolExecutor(rival.SEATS) as pool:
        list(pool.map(subprocess.check_output, [argv] * BURST))
    return time.perf_counter() - began


def burst():
    """As --command-argv stores it, and as --command does."""
    for argv in (("true",), shell("true")):
        sides = {"floor": floor_burst, "theirs": their_burst, "ours": our_burst}
        times = medians_ms(BURST_ROUNDS, {name: partial(side, argv) for name, side in sides.items()})
        name = " ".join(argv)
        report(f"{name}: floor, eight threads", f"{times['floor']:.0f} ms")
        report(f"{name}: APScheduler", f"{times['theirs']:.0f} ms")
        report(f"{name}: gateway", f"{times['ours']:.0f} ms", times["ours"] / times["theirs"], 1.0)
