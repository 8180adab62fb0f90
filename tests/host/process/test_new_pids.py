import contextlib
import os
import subprocess

import pytest

from openclaw_cli.host.process import new_pids
from openclaw_cli.host.process.new_pids import NewPids


@pytest.mark.skipif(not os.path.exists("/proc/sys/kernel/ns_last_pid"), reason="only Linux tells its latest pid")
@pytest.mark.parametrize("is_pid_one", [False, True])
def test_a_child_that_is_not_listed_yet_is_no_descendant_of_another(monkeypatch, is_pid_one):
    ended = subprocess.Popen(["true"], start_new_session=True)
    ended.wait()
    with contextlib.closing(NewPids()) as pids, subprocess.Popen(["cat"], stdin=-1, start_new_session=True) as later:
        # The machine's other processes are left out.
        monkeypatch.setattr(new_pids, "_session_of", lambda pid: os.getsid(pid) if pid == later.pid else 0)
        monkeypatch.setattr(new_pids, "_MOST_LOOKS", 1000)
        if later.pid < ended.pid:
            pytest.skip("the pids have just gone round")
        if is_pid_one:
            monkeypatch.setattr(os, "getpid", lambda: 1)
        assert pids.may_descend(ended.pid, 0, [ended.pid]) == is_pid_one
