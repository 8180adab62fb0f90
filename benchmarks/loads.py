"""What a heavy load does to a job that fires every 100 ms, and to the gateway's memory."""

import contextlib
import fcntl
import json
import os
import resource
import socket
import subprocess
import sys
import time
from itertools import pairwise

import psutil

from benchmarks.bench import OPENCLAW, report, scratch
from benchmarks.firing import CLOCK
from openclaw_cli.core.jobs import Command, EverySchedule
from openclaw_cli.host.clock import now_ms
from tests.support.gateway import eventually, write_config
from tests.support.loopback import Loopback
from tests.support.receivers import Telegram

SECONDS = 3
LARGEST_OUTPUT = 64 << 20
APPLIED_JOBS = 10_000
SMALL_FILE_LIMIT = 256  # macOS's default

# Stands in for a resolver that does not answer. No query leaves the process.
SLOW_NAMES = """
import socket, time
real = socket.getaddrinfo
def slow(host, *rest, **options):
    if (host.decode() if isinstance(host, bytes) else host or "").endswith(".test"):
        time.sleep(4)
        raise socket.gaierror(socket.EAI_AGAIN, "No answer")
    return real(host, *rest, **options)
socket.getaddrinfo = slow
"""


def run_job(bench, *flags, wait=True):
    """The wait includes the delivery, which for a long message takes hours."""
    bench.seconds(OPENCLAW, "cron", "add", "--name", "load", "--every", "1d", *flags)
    bench.seconds(OPENCLAW, "cron", "run", "load", *["--wait"] * wait)


def printing(size, kept):
    return "--command", f"yes 'a line of ordinary log output' | head -c {size}", "--output-max-bytes", str(kept)


def calm(bench):
    with bench.gateway():
        yield
        time.sleep(SECONDS)
        yield


def large_output(bench):
    with bench.gateway():
        yield
        run_job(bench, *printing(200_000_000, LARGEST_OUTPUT))
        yield


def large_apply(bench):
    job = '[[jobs]]\nname = "j{0}"\ncron = "{1} 7 29 2 *"\ncommand = "true"\n'
    (file := bench.paths.state / "jobs.toml").write_text("".join(job.format(n, n % 60) for n in range(APPLIED_JOBS)))
    with bench.gateway():
        yield
        bench.seconds(OPENCLAW, "cron", "apply", file)
        yield


def long_message(bench):
    with Loopback() as server:
        write_config(bench.paths, {"channels": {"telegram": (telegram := Telegram(server)).config}})
        with bench.gateway():
            yield
            run_job(bench, "--to", telegram.target, *printing(25_000_000, 25_000_000), wait=False)
            server.wait(telegram.route, 3)
            yield


def long_webhook(bench):
    with Loopback() as server, bench.gateway():
        yield
        run_job(bench, "--webhook", f"{server.url}/hook", *printing(25_000_000, 25_000_000))
        server.wait("hook")
        yield


def large_step(bench):
    first = 'id = "a"\ncommand = "seq 3000000"\noutputMaxBytes = 25000000\n'
    (file := bench.paths.state / "flow.toml").write_text(
        f'[[steps]]\n{first}[[steps]]\nid = "b"\nneeds = ["a"]\ncommand = "wc -l"\n'
    )
    with bench.gateway():
        yield
        bench.seconds(OPENCLAW, "tasks", "flow", "run", file, "--wait")
        yield


def unread_stderr(bench):
    """A line is logged for each run, so a small pipe is soon full."""
    reading, writing = os.pipe()
    if sys.platform == "linux":
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    process = subprocess.Popen([OPENCLAW, "gateway", "run"], env=bench.env, stderr=writing)
    try:
        eventually(lambda: bench.paths.log.exists() and "Gateway ready" in bench.paths.log.read_text())
        os.set_blocking(writing, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writing, b"." * 64)
        os.set_blocking(writing, True)
        yield
        time.sleep(SECONDS)
        yield
    finally:
        process.kill()
        process.wait()
        os.close(reading)
        os.close(writing)


def slow_names(bench):
    (bench.paths.state / "sitecustomize.py").write_text(SLOW_NAMES)
    bench.env = {name: value for name, value in bench.env.items() if not name.upper().endswith("_PROXY")}
    bench.env["PYTHONPATH"] = str(bench.paths.state)
    with bench.gateway() as gateway:
        yield
        run_job(
            bench, "--command", "echo hi", *(f"--deliver-to=http://host{n}.test/hook" for n in range(12)), wait=False
        )
        time.sleep(SECONDS)
        yield
        gateway.kill()


def idle_connections(bench):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    write_config(bench.paths, {"hooks": {"enabled": True, "token": os.urandom(16).hex()}, "gateway": {"port": port}})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (SMALL_FILE_LIMIT, limits[1]))
        try:
            stack.enter_context(bench.gateway())
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        yield
        for _ in range(SMALL_FILE_LIMIT + 4):
            connection = stack.enter_context(socket.socket())
            connection.setblocking(False)
            connection.connect_ex(("127.0.0.1", port))
            time.sleep(0.002)
        time.sleep(SECONDS)
        yield


def longest_gap(load):
    """In seconds. A load yields once when its gateway is up, and again when the load has passed."""
    with scratch() as bench, contextlib.closing(load(bench)) as phases:
        next(phases)
        [job] = bench.add([EverySchedule(100, now_ms())], Command(CLOCK))
        time.sleep(0.5)
        began = time.time()
        next(phases)
        ended = time.time()
        time.sleep(0.3)  # for the last runs to be recorded
        rows = bench.ask("SELECT entry FROM history WHERE job_id = ? AND status = 'ok'", job.id)
        next(phases, None)
    starts = [float(json.loads(entry)["summary"]) for (entry,) in rows]
    return max(b - a for a, b in pairwise(sorted([began, ended, *(at for at in starts if began < at < ended)])))


def gaps():
    quiet = longest_gap(calm)
    report("calm", f"{quiet * 1000:.0f} ms")
    for name, load in {
        "an output at the largest limit": large_output,
        f"an apply of {APPLIED_JOBS:,} jobs": large_apply,
        "a message of 25 MB": long_message,
        "a webhook of 25 MB": long_webhook,
        "23 MB passed to a flow's next step": large_step,
        "an unread stderr": unread_stderr,
        "slow name lookups": slow_names,
        "idle connections": idle_connections,
    }.items():
        gap = longest_gap(load)
        report(name, f"{gap * 1000:.0f} ms", gap / quiet, 3)


def peak():
    """The kernel's own high-water mark, which sampling could miss."""
    with scratch() as bench, bench.gateway() as gateway:
        time.sleep(1)
        idle = psutil.Process(gateway.pid).memory_info().rss
        run_job(bench, *printing(200_000_000, LARGEST_OUTPUT))
        if sys.platform == "linux":  # where ru_maxrss starts from the size of the parent
            with open(f"/proc/{gateway.pid}/status") as status:
                most = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
        else:
            gateway.terminate()
            most = os.wait4(gateway.pid, 0)[2].ru_maxrss
    report("idle", f"{idle / 1e6:.1f} MB")
    report("peak over idle, to the 64 MiB kept", f"{(most - idle) / 1e6:.1f} MB", (most - idle) / LARGEST_OUTPUT, 2)
