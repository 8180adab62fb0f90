import asyncio

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import StoreError
from openclaw_cli.runtime import runtime as runtime_module
from openclaw_cli.runtime.log import logging_to
from openclaw_cli.runtime.runtime import running


def test_a_trouble_is_logged_once_while_it_lasts_and_again_when_it_comes_back(paths, monkeypatch):
    async def complain(log):
        async with running(Settings(paths, {}), lasting=True, log=log) as runtime:
            for text in ("The disk is full.", "It is locked.") * 3:
                runtime.complain("Scheduler", StoreError(text))
            monkeypatch.setattr(runtime_module, "_FORGET_SECONDS", -1)
            runtime.complain("Scheduler", StoreError("It is locked."))

    with logging_to(paths.log) as log:
        asyncio.run(complain(log))
    assert [paths.log.read_text().count(text) for text in ("full", "locked")] == [1, 2]
