import asyncio
import time

from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import scheduler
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
