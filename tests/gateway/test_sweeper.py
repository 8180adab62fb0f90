import asyncio

from openclaw_cli.config.settings import Settings
from openclaw_cli.features.health import maintenance
from openclaw_cli.features.health.sweeper import Sweeper
from openclaw_cli.runtime.runtime import running


def test_a_clean_up_that_fails_stops_no_other(paths, monkeypatch):
    done = []
    clean_ups = {"broken": lambda tx: 1 // 0, "sound": lambda tx: done.append("sound")}
    monkeypatch.setattr(maintenance, "clean_ups", lambda settings, now: clean_ups)

    async def sweep():
        async with running(Settings(paths, {}), lasting=True) as runtime:
            await Sweeper(runtime).step()

    asyncio.run(sweep())
    assert done == ["sound"]
