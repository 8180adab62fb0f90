"""Processor time for ten times the work. Start-up is left out, since it would flatter the ratio."""

import time

import psutil

from benchmarks.bench import OPENCLAW, report, scratch
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.history_views import search_history
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.outbox.tables import deliveries
from tests.host.repos import make_repo
from tests.support.loopback import Loopback
from tests.support.outbox import Post, Unhurried
from tests.support.receivers import Telegram
from tests.support.world import World


def cpu_seconds(process, children=False):
    return sum(psutil.Process(process.pid).cpu_times()[: 4 if children else 2])


def flow_steps(bench, count):
    """The gateway's own time for a chain that passes 19 KB along."""
    chain = "".join(f'[[steps]]\nid = "s{n}"\ncommand = ["cat"]\nneeds = ["s{n - 1}"]\n' for n in range(1, count))
    first = '[[steps]]\nid = "s0"\ncommand = "seq 4000"\n'
    file = bench.paths.state / "flow.toml"
    with bench.gateway() as gateway:
        for text in (first, first + chain):  # the first loads the code
            file.write_text(text)
            before = cpu_seconds(gateway)
            bench.seconds(OPENCLAW, "tasks", "flow", "run", file, "--wait")
        return cpu_seconds(gateway) - before


def kept_worktrees(bench, count):
    """The time of the gateway and of git, for runs that each leave another change. None is exempt from the sweep."""
    with scratch() as outside:
        repo, world = make_repo(outside.paths.state / "repo"), World(bench.paths)
        bench.paths.config.write_text("[worktrees]\nkeep = 0\n")
        flags = ("--every", "1d", "--project", repo, "--worktree", "--command", "pwd >> a.txt")
        bench.seconds(OPENCLAW, "cron", "add", "--name", "tidy", *flags)
        with bench.gateway() as gateway:
            for done in range(count + 1):
                if done == 1:
                    before = cpu_seconds(gateway, children=True)
                world.write(claim.request_run, world.settings, world.read(jobs.find, "tidy"), int(time.time() * 1000))
                bench.wait_for("SELECT count(*) FROM worktrees WHERE checked_at IS NOT NULL", done + 1, 0.02)
            return cpu_seconds(gateway, children=True) - before


def message_length(bench, kilobytes):
    """The courier and a stand-in Telegram in this process, without the pause between parts."""
    with Loopback() as server:
        post = Post(bench.paths, telegram := Telegram(server))
        telegram.rate = None
        for lines in (1, kilobytes * 50):
            before = time.process_time()
            post.send(telegram.target, "a line of some logs\n" * lines)
            post.deliver(lambda: not post.read(deliveries.totals)[0], Unhurried)
        assert post.statuses() == ["delivered"] * 2
        return time.process_time() - before


def history_entries(bench, count):
    """Runs of 20 KB, with the latest entry read after each, as `cron runs --limit 1` reads it."""
    world = World(bench.paths)
    job = world.add("every 1h")
    world.run(HOUR)
    before = time.process_time()
    for _ in range(count):
        world.run(HOUR, Outcome("succeeded", "a line of some logs\n" * 1_000))
        world.read(lambda tx: next(search_history(tx, job.id, history.Filter(), 1)[0]))
    return time.process_time() - before


def measure():
    for name, work, small in (
        ("steps of a flow", flow_steps, 50),
        ("kept worktrees", kept_worktrees, 3),
        ("KB of a message", message_length, 200),
        ("history entries", history_entries, 150),
    ):
        seconds = []
        for size in (small, small * 10):
            with scratch() as bench:
                seconds.append(work(bench, size))
        few, many = seconds
        report(f"{small:,} and {small * 10:,} {name}", f"{few:.2f} s, {many:.2f} s", many / few, 12)
