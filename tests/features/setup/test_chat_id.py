import asyncio

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.features.setup.chat_id import message_with
from tests.support.gateway import write_config
from tests.support.telegram import Telegram


def test_a_cancelled_wait_leaves_no_listener_to_fail_on_the_closed_connection(paths, server):
    write_config(paths, Telegram(server).config())

    async def interrupt():
        connected = asyncio.Event()
        waiting = asyncio.create_task(
            message_with(Settings.load(paths), "telegram", "123456", lambda _: connected.set())
        )
        await connected.wait()
        [listening] = [task for task in asyncio.all_tasks() if task.get_coro().__name__ == "listen"]
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
        assert listening.cancelled()

    asyncio.run(interrupt())
