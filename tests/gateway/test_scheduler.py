import asyncio
import subprocess
import time

import pytest

from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import claim, scheduler
from openclaw_cli.ledger import dispatcher as dispatching
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.dispatcher import AHEAD_MS, Dispatcher
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.runtime.runtime import running
from tests.support.world import World


def test_slots_are_on_time_after_the_clock_has_gone_back_behind_the_start(paths, monkeypatch):
    world = World(paths)
    monkeypatch.setattr(scheduler, "now_ms", lambda: world.now)

    async def work():
        async with running(world.settings, lasting=True) as runtime:
            dispatcher = Dispatcher(runtime)
            dispatcher.admits = False
            duty = scheduler.Scheduler(runtime, dispatcher, Pulse(runtime))
            world.go(-HOUR)
            world.add("every 1s", missed="skip")
            await duty.step()
            world.go(1000)
            await duty.step()

    asyncio.run(work())
    assert len(world.tasks()) == 1


def test_a_slot_is_claimed_just_ahead_unless_a_run_is_under_way_and_its_work_waits_for_it(paths, monkeypatch):
    world, began = World(paths), []
    monkeypatch.setattr(scheduler, "now_ms", lambda: world.now)
    monkeypatch.setattr(dispatching, "seconds_until", lambda instant: (instant - world.now) / 1000)

    async def note(_host):
        began.append(time.monotonic())
        return Outcome("succeeded")

    async def work():
        async with running(world.settings, lasting=True) as runtime:
            dispatcher = Dispatcher(runtime)
            dispatcher.admits = False
            duty = scheduler.Scheduler(runtime, dispatcher, Pulse(runtime))
            world.add("every 1s")
            slot = await duty.step() + AHEAD_MS
            world.go(slot - AHEAD_MS - world.now)
            dispatcher.start("another", asyncio.Event().wait())
            assert await duty.step() == slot and not world.tasks()
            dispatcher.work["another"].cancel()
            await asyncio.wait([dispatcher.work["another"]])
            await duty.step()
            [started] = world.write(lifecycle.start_admitted, world.settings, runtime.owner.id, world.now)
            assert started.task.slot == started.task.started_at == slot
            before = time.monotonic()
            dispatcher.run(started, note)
            await dispatcher.work[started.task.id]
            assert began[0] - before >= AHEAD_MS / 1000

    asyncio.run(work())


@pytest.mark.parametrize("options", [{}, {"when": "true"}])
def test_no_child_starts_before_its_slot(paths, monkeypatch, options):
    world, began, popen = World(paths), [], subprocess.Popen
    monkeypatch.setattr(dispatching, "AHEAD_MS", 200)
    monkeypatch.setattr(dispatching, "seconds_until", lambda _: 0.2)
    world.add("every 1s", **options)
    world.go(1000)
    world.write(claim.claim_due, world.settings, world.now, 0)

    def noting(*values, **keywords):
        began.append(time.monotonic())
        return popen(*values, **keywords)

    async def work():
        async with running(world.settings) as runtime:
            monkeypatch.setattr(subprocess, "Popen", noting)
            dispatcher = Dispatcher(runtime)
            [started] = world.write(lifecycle.start_admitted, world.settings, runtime.owner.id, world.now)
            slot = time.monotonic() + 0.2
            dispatcher.run(started)
            await dispatcher.work[started.task.id]
            assert min(began) >= slot

    asyncio.run(work())
