import os
import subprocess

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.process.locks import gateway_pid, hold_gateway_lock


def test_one_gateway_at_a_time(paths):
    assert gateway_pid(paths) is None
    held = hold_gateway_lock(paths)
    with pytest.raises(UserError, match=f"already running .*pid {os.getpid()}"):
        hold_gateway_lock(paths)
    os.close(held)
    assert gateway_pid(paths) is None  # although the file still names a live pid
    os.close(hold_gateway_lock(paths))


def test_a_child_does_not_keep_the_lock(paths):
    held = hold_gateway_lock(paths)
    with subprocess.Popen(["sh", "-c", "echo; read -r _"], stdin=-1, stdout=-1, close_fds=False) as child:
        child.stdout.readline()
        os.close(held)
        assert gateway_pid(paths) is None
