import asyncio
import os
import signal
import socket
import tempfile
import threading
import time
from types import SimpleNamespace

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import HOUR
from openclaw_cli.features.cron import scheduler
from openclaw_cli.features.cron.tables import history
from openclaw_cli.features.health.pinger import Pinger
from openclaw_cli.host.process import lag
from openclaw_cli.ledger.dispatcher import Dispatcher
from openclaw_cli.runtime import pulse
from openclaw_cli.runtime.runtime import running
from openclaw_cli.store.database import Store
from tests.support.gateway import eventually
from tests.support.outbox import Post
from tests.support.world import World


@pytest.fixture
def systemd(monkeypatch):
    """The socket on which a service manager listens. Its watchdog asks for a beat every 20 ms."""
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"{short}/notify")
        listener.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", listener.getsockname())
        monkeypatch.setenv("WATCHDOG_USEC", "40000")
        yield listener


def waiting(listener):
    listener.setblocking(False)
    heard = []
    try:
        while True:
            heard.append(listener.recv(100))
    except BlockingIOError:
        return heard
    finally:
        listener.settimeout(60)


def test_a_stuck_gateway_shows_in_its_status_until_it_goes_on(cli, paths, gateway, systemd, monkeypatch):
    gateway.start()
    waiting(systemd)
    assert systemd.recv(100) == b"WATCHDOG=1"
    os.kill(gateway.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(lag, "STALLED_MS", 1000)
        eventually(lambda: lag.gateway_lag(paths).stalled)
        stuck = cli("gateway", "status", "--json")
        assert (stuck.code, stuck.json["running"], stuck.json["stalled"]) == (1, True, True)
        assert "has been stalled for" in cli("gateway", "status").out
    os.kill(gateway.pid, signal.SIGCONT)
    gateway.wait_for("was stalled for")
    assert cli.ok("gateway", "status", "--json").json["longestLagMs"] >= 1000
    cli.ok("cron", "add", "--name", "env", "--every", "1d", "--command", "echo [$NOTIFY_SOCKET$WATCHDOG_USEC]")
    assert "[]" in cli.ok("cron", "run", "env", "--wait").out
    gateway.kill()
    assert lag.gateway_lag(paths) is None


def test_a_commit_that_hangs_starves_the_watchdog(paths, systemd, monkeypatch):
    disk, commit = threading.Event(), Store.commit

    async def work():
        async with running(Settings(paths, {})) as runtime:
            beating = pulse.Pulse(runtime)
            monkeypatch.setattr(Store, "commit", lambda store: disk.wait(60) and commit(store))
            monkeypatch.setattr(lag, "STALLED_MS", 200)
            written = runtime.write(lambda tx: None)
            while not (runtime.writer.committing_since and beating.stalled):
                await asyncio.sleep(0.01)
            waiting(systemd)
            await asyncio.sleep(0.1)
            starved = waiting(systemd)
            disk.set()
            await written
            return starved, await asyncio.to_thread(systemd.recv, 100)

    assert asyncio.run(work()) == ([], b"WATCHDOG=1")


def test_no_ping_goes_out_while_the_gateway_counts_as_stalled(paths, server):
    post = Post(paths, gateway={"ping": f"{server.url}/hook"})

    async def step(stalled):
        async with running(post.settings) as runtime:
            await Pinger(runtime, SimpleNamespace(stalled=stalled)).step()
        return len(server.seen)

    assert [asyncio.run(step(stalled)) for stalled in (True, False)] == [0, 1]


def test_a_missed_slot_says_why(paths, monkeypatch):
    world, awake = World(paths), [0.0]
    monkeypatch.setattr(scheduler, "now_ms", lambda: world.now)
    monkeypatch.setattr(pulse, "now_ms", lambda: world.now)
    monkeypatch.setattr(pulse, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + awake[0]))
    job = world.add("every 1m", missed_window_ms=1000)
    world.go(HOUR + 30_000)

    async def work():
        async with running(world.settings, lasting=True) as runtime:
            dispatcher = Dispatcher(runtime)
            dispatcher.admits = False
            duty = scheduler.Scheduler(runtime, dispatcher, pulse.Pulse(runtime))
            await duty.step()
            for seconds_awake in (3600, 0):
                world.go(HOUR)
                awake[0] += seconds_awake
                await duty.step()
            runtime.settings = Settings(paths, {"cron": {"enabled": False}})
            await duty.step()
            world.go(HOUR)
            runtime.settings = world.settings
            await duty.step()

    asyncio.run(work())
    entries = world.read(history.entries, job.id, 10)[::-1]
    assert [each.cause for each in entries] == ["no-gateway", "stalled", "asleep", "cron-off"]
    assert {(each.reason, each.slots) for each in entries} == {("missed", 60)}
    assert ["No gateway" in each.summary for each in entries] == [True, False, False, False]
