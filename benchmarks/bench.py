"""A scratch store with a real gateway on it, and ways to time things."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import Command, Delivery, Job
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.validate import Validation
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.database import Store

OPENCLAW = str(Path(sys.executable).with_name("openclaw"))
IMPORT_TYPER = (sys.executable, "-c", "import typer")
TRUE = Command(("true",))


class Bench:
    def __init__(self, folder):
        self.paths = Paths(Path(folder))
        self.store = Store(self.paths)
        self.env = {**os.environ, "OPENCLAW_STATE_DIR": folder}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode

    def add(self, schedules, payload=TRUE):
        """A job for each schedule, saved as `cron add` saves it."""
        settings, now, made = Settings.load(self.paths), now_ms(), []
        with self.store.write() as tx:
            for schedule in schedules:
                job_id = new_id()
                job = Job(job_id, job_id[:8], True, now, now, schedule, "isolated", "now", payload, Delivery("none"))
                made.append(edit.save(tx, settings, job, Validation((), ()), now).job)
        return made

    def ask(self, sql, *values):
        with self.store.read() as tx:
            return tx.execute(sql, values).fetchall()

    def wait_for(self, sql, least, pause=0.5):
        deadline = time.monotonic() + 600
        while (found := self.ask(sql)[0][0] or 0) < least:
            assert time.monotonic() < deadline, f"{sql} is still {found}, not {least}"
            time.sleep(pause)

    def seconds(self, *argv):
        began = time.perf_counter()
        subprocess.run(argv, env=self.env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - began

    @contextlib.contextmanager
    def gateway(self):
        """Yields the process, with `ready_seconds`. Its stderr goes to a file, as a service's would."""
        log = self.paths.state / "stderr"
        with log.open("w") as stderr:
            began = time.perf_counter()
            process = subprocess.Popen([OPENCLAW, "gateway", "run"], env=self.env, stderr=stderr)
        try:
            while "Gateway ready" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.002)
            process.ready_seconds = time.perf_counter() - began
            yield process
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        with contextlib.closing(bench.store):
            yield bench


def medians_ms(rounds, measures):
    """The measures take turns, so that a change in the machine's load falls on all of them."""
    samples = [[measure() for measure in measures.values()] for _ in range(rounds + 1)][1:]
    return {
        name: statistics.median(column) * 1000
        for name, column in zip(measures, zip(*samples, strict=True), strict=True)
    }


def spread(samples):
    p99 = statistics.quantiles(samples, n=100, method="inclusive")[98]
    return f"median {statistics.median(samples):.2f} ms, p99 {p99:.2f} ms"


def report(what, figure, ratio=None, aim=None):
    verdict = "" if ratio is None else f"  {ratio:.2f}x" + (f" (aim {aim}x{', MISSED' * (ratio > aim)})" if aim else "")
    print(f"  {what:<44}{figure}{verdict}", flush=True)
