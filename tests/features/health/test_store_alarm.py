"""A store that takes no writes is a condition, and is told without the store."""

import asyncio
import os
from types import SimpleNamespace

import pytest

from openclaw_cli.core.errors import StoreError
from openclaw_cli.core.jobs import Delivery
from openclaw_cli.features.health import probes, store_alarm
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.host.process import locks
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.runtime.runtime import running
from openclaw_cli.store import switches, writer
from tests.support.outbox import Post
from tests.support.receivers import Telegram


@pytest.mark.parametrize(("channels", "lasts"), [({"defaultTarget": "telegram:2"}, True), ({}, True), ({}, False)])
def test_a_refusal_that_lasts_is_told_once_and_so_is_its_end(paths, server, monkeypatch, channels, lasts):
    telegram = Telegram(server)
    world = Post(paths, telegram, channels=channels)
    world.job(delivery=Delivery("announce", "telegram", "2"))
    monkeypatch.setattr(store_alarm, "LASTING_SECONDS", 0 if lasts else 3600)
    lock = locks.hold_gateway_lock(paths)

    def codes():
        return [each.code for each in world.read(conditions, world.settings, world.now)]

    async def work():
        async with running(world.settings, lasting=True) as runtime:
            connection, alarm = runtime.writer._store.connection(), store_alarm.StoreAlarm(runtime)
            connection.execute("PRAGMA query_only = ON")
            with pytest.raises(StoreError):
                await runtime.write(lambda tx: switches.put(tx, "any", "value"))
            for _ in range(3):
                assert await alarm.step()
            Pulse(runtime)
            assert codes() == ["store_unwritable"]
            connection.execute("PRAGMA query_only = OFF")
            monkeypatch.setattr(writer, "REFUSAL_SECONDS", 0)
            assert await alarm.step() is None
            Pulse(runtime)
            assert codes() == []

    asyncio.run(work())
    os.close(lock)
    sent = [request.json for route in server.routes for request in server.requests(route)]
    assert [(str(each["chat_id"]), "nothing can be saved" in each["text"]) for each in sent] == [("2", True)] * lasts
    assert [(each.to.to, each.title) for each in world.messages()] == [("2", "The store works again")] * lasts


@pytest.mark.parametrize(("blocks", "free", "code"), [(1000, 0, 1), (1000, 500, 0), (0, 0, 0)])
def test_health_sees_a_full_disk_with_no_gateway(cli, monkeypatch, blocks, free, code):
    disk = SimpleNamespace(f_blocks=blocks, f_bavail=free, f_bfree=free, f_frsize=4096)
    monkeypatch.setattr(probes.os, "statvfs", lambda _: disk)
    health = cli("health")
    assert (health.code, "store_unwritable" in health.out) == (code, bool(code))
