"""How fast one gateway feeds Temporal workers, and how soon a dead worker and a cancel are noticed.

Run from the top of the repository, with `temporal` on the PATH:  python -m benchmarks.workers [TASKS]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import psutil

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import Command
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import control
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Store
from tests.support.gateway import Gateway, eventually, write_config
from tests.support.runs import make_spec
from tests.support.temporal import TemporalServer, Worker

QUEUE = "bench"


def queue_up(store, count, *argv):
    settings = Settings.load(store.paths)
    with store.write() as tx:
        specs = [make_spec(Command(argv), id=new_id(), queue=QUEUE) for _ in range(count)]
        return [enqueue(tx, settings, spec, "direct", now_ms()).id for spec in specs]


def seconds_until(store, condition):
    def holds():
        with store.read() as tx:
            return condition(tx)

    began = time.monotonic()
    eventually(holds, timeout=600)
    return time.monotonic() - began


def cpu_seconds(pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)


def measure_rate(store, count, parts):
    queue_up(store, 50, "true")  # loads the SDK and connects
    seconds_until(store, lambda tx: not tasks.has_remote(tx))
    before = {name: cpu_seconds(pids) for name, pids in parts.items()}
    queue_up(store, count, "true")
    took = seconds_until(store, lambda tx: not tasks.has_remote(tx))
    with store.read() as tx:
        others = [task for task in tasks.listed(tx, None, None, None) if task.status != "succeeded"]
    assert not others, f"{len(others)} tasks did not succeed, such as {others[0]}"
    print(f"{count} tasks in {took:.1f} s: {count / took:.0f} a second")
    for name, pids in parts.items():
        each = (cpu_seconds(pids) - before[name]) / count
        print(f"  {name}: {each * 1000:.1f} ms of CPU a task, or one full core at {1 / each:.0f} a second")
    print(f"  gateway memory: {psutil.Process(parts['gateway'][0]).memory_info().rss / 2**20:.0f} MiB")


def measure_endings(store, workers):
    def start():
        (task_id,) = queue_up(store, 1, "sleep", "600")
        seconds_until(store, lambda tx: tasks.get(tx, task_id).status == "running")
        return task_id

    task_id = start()
    with store.write() as tx:
        control.cancel(tx, Settings.load(store.paths), task_id, "Measured.", now_ms())
    print(f"cancelled after {seconds_until(store, lambda tx: tasks.get(tx, task_id).status == 'cancelled'):.1f} s")
    task_id = start()
    for worker in workers:
        worker.kill()
    print(f"lost after {seconds_until(store, lambda tx: tasks.get(tx, task_id).status == 'lost'):.1f} s")


def main(count):
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start")
    with tempfile.TemporaryDirectory() as name, TemporalServer() as server:
        folder = Path(name)
        os.environ["OPENCLAW_STATE_DIR"] = str(folder / "state")
        store, gateway = Store(Paths.from_environment()), Gateway()
        write_config(store.paths, server.start().config)
        workers = [Worker(folder / f"worker-{number}", server.config, QUEUE) for number in range(3)]
        try:
            pids = [worker.ready().process.pid for worker in workers]
            measure_rate(store, count, {"gateway": [gateway.start().pid], "Temporal": [server.pid], "workers": pids})
            measure_endings(store, workers)
        finally:
            for process in (gateway, *workers):
                process.kill()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
