import asyncio
import socket
import threading

from openclaw_cli.config.settings import Settings
from openclaw_cli.runtime.runtime import running


def test_lookups_that_hang_hold_up_no_other_call_and_not_the_exit(paths, monkeypatch):
    answered, ended = threading.Event(), []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: ended.append(answered.wait(30)))

    async def work():
        async with running(Settings(paths, {})):
            lookups = [asyncio.create_task(asyncio.get_running_loop().getaddrinfo("localhost", 80)) for _ in range(70)]
            await asyncio.sleep(0)
            return await asyncio.to_thread(sum, (lookup.done() for lookup in lookups))

    assert (asyncio.run(work()), ended) == (0, [])
    answered.set()
