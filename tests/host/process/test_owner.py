import os
import subprocess
import sys

import psutil
import pytest

from openclaw_cli.host.process.locks import owner_is_alive
from openclaw_cli.host.process.owner import Owner
from tests.host.children import assert_all_end
from tests.host.repos import needs_sandbox
from tests.support.gateway import eventually

OWNER = """
import asyncio, os, sys
from pathlib import Path
from openclaw_cli.config.paths import Paths
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.host.process.child import run_process
from openclaw_cli.host.sandbox.confine import confine
from openclaw_cli.core.rights import Rights
from openclaw_cli.host.sandbox.bounds import Bounds

async def main(paths, owner):
    argv = ["sh", "-c", "trap '' TERM; sleep 600 & echo started; wait"]
    options = dict(cwd=None, max_bytes=99, on_output=lambda _: print(owner.id, flush=True))
    if sys.argv[1] == "plain":
        await run_process(owner, argv, env=os.environ, **options)
    async with confine(Bounds(paths, Path.home(), Rights("workspace-write", False)), owner, argv, []) as confined:
        await run_process(owner, confined.argv, env=confined.env, pass_fds=confined.descriptors, **options)

paths = Paths.from_environment()
with Owner(paths) as owner:
    asyncio.run(main(paths, owner))
"""


@pytest.mark.parametrize("kind", ["plain", pytest.param("sandboxed", marks=needs_sandbox)])
def test_kill_9_of_the_owner_leaves_no_child(paths, kind):
    with subprocess.Popen([sys.executable, "-c", OWNER, kind], stdout=subprocess.PIPE, text=True) as process:
        try:
            owner_id = process.stdout.readline().strip()
            assert owner_is_alive(paths, owner_id)
            family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        finally:
            process.kill()
    assert not owner_is_alive(paths, owner_id)
    assert len(family) >= 3
    assert_all_end(family)
    eventually(lambda: not os.listdir(paths.owners))


def test_a_clean_exit_ends_what_is_left(paths):
    with Owner(paths) as owner:
        child = owner.spawn(["sleep", "600"], os.environ)
        assert owner_is_alive(paths, owner.id)
    assert child.wait(30) == -9
    assert not owner_is_alive(paths, owner.id) and not os.listdir(paths.owners)
