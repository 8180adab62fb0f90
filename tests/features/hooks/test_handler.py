import asyncio

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.features.hooks.handler import run_hook
from tests.runner.helpers import is_gone, leaves_a_child
from tests.support.gateway import eventually


@pytest.fixture
def handle(paths, owner, tmp_path):
    def call(script, mode=0o700, seconds=60):
        handler = tmp_path / "handler"
        handler.write_text(f"#!/bin/sh\n{script}\n")
        handler.chmod(mode)
        settings = Settings(paths, {"cron": {"webhookToken": "hunter22"}})
        return asyncio.run(run_hook(owner, str(handler), '{"type":"task"}', "first", seconds, settings))

    return call


def test_the_handler_gets_the_event_in_its_own_folder(handle, tmp_path, paths):
    assert handle("cat > got; echo $OPENCLAW_HOOK_CHAIN $OPENCLAW_STATE_DIR >> got") is None
    assert (tmp_path / "got").read_text() == f'{{"type":"task"}}first {paths.state}\n'


def test_a_failure_is_told_without_secrets(handle):
    assert handle("echo bad hunter22 >&2; exit 4") == "The handler exited with code 4: bad ***"
    assert "Permission denied" in handle("true", mode=0o600)


def test_a_slow_handler_is_ended(handle, tmp_path):
    assert "timed out after 1s" in handle(leaves_a_child("pid"), seconds=1)
    eventually(lambda: is_gone(tmp_path / "pid"))
