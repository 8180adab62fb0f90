import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from openclaw_cli.host.process import child, family
from openclaw_cli.host.process.child import run_process
from tests.host.children import assert_all_end, is_gone
from tests.host.repos import needs_sandbox
from tests.support.gateway import eventually

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

# It starts a process that moves away as the first argument says, prints that one's pid, and then stays or exits.
STRAY = """
import os, signal, sys, time
how, then = sys.argv[1:]
ready, tell = os.pipe()
if not os.fork():
    os.setpgid(0, 0) if how == "group" else os.setsid()
    if how != "group" and os.fork():
        os._exit(0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.write(1, b"%d\\n" % os.getpid())
    os.close(1), os.close(2)
    os.execve("/bin/sleep", ["sleep", "600"], os.environ if how == "daemon" else {})
os.close(tell)
os.read(ready, 1)
time.sleep(600 if then == "stay" else 0)
"""
WAYS = ["group", "daemon", pytest.param("daemon with no variables", marks=linux_only)]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(child, "TERM_GRACE_SECONDS", 0.05)
    monkeypatch.setattr(child, "_LINGER_SECONDS", 0.05)


def start(owner, how, then, **options):
    argv = [sys.executable, "-c", STRAY, how, then]
    return run_process(owner, argv, cwd=None, env=os.environ, max_bytes=999, **options)


@pytest.mark.parametrize("how", WAYS)
def test_what_a_child_leaves_is_gone_when_its_run_returns(owner, how):
    result = asyncio.run(start(owner, how, "exit"))
    assert is_gone(result.stdout)
    assert (result.exit_code, result.left_running) == (0, ("sleep",))


@pytest.mark.parametrize("how", ["group", "daemon"])
def test_the_same_without_proc(owner, monkeypatch, how):
    monkeypatch.setattr(family, "HAS_PROC", False)
    assert is_gone(asyncio.run(start(owner, how, "exit")).stdout)


@pytest.mark.parametrize("how", WAYS)
def test_a_cancel_ends_one_family_and_spares_the_other(owner, how):
    async def two_runs():
        heard, runs, pids = asyncio.Queue(), [], []
        for _ in range(2):
            runs.append(asyncio.create_task(start(owner, how, "stay", on_output=heard.put_nowait)))
            pids.append(await heard.get())
        for run, expected in zip(runs, ([True, False], [True, True]), strict=True):
            run.cancel()
            await asyncio.wait([run])
            assert list(map(is_gone, pids)) == expected

    asyncio.run(two_runs())


def test_kept_background_work_outlasts_later_runs(owner):
    pid = int(asyncio.run(start(owner, "daemon", "exit", keep_background=True)).stdout)
    try:
        asyncio.run(start(owner, "daemon", "exit"))
        assert not is_gone(pid)
    finally:
        os.kill(pid, signal.SIGKILL)


OWNER = """
import os, sys, time
from openclaw_cli.config.paths import Paths
from openclaw_cli.host.process.owner import Owner
with Owner(Paths.from_environment()) as owner:
    owner.spawn([sys.executable, "-c", *sys.argv[1:]], os.environ)
    time.sleep(600)
"""


@pytest.mark.parametrize("how", WAYS)
def test_a_kill_of_the_owner_ends_the_family(how):
    with subprocess.Popen([sys.executable, "-c", OWNER, STRAY, how, "stay"], stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        process.kill()
    assert_all_end([pid])


@linux_only
@needs_sandbox
def test_as_pid_one_the_gateway_collects_orphans_and_still_stops(cli, paths, tmp_path):
    line = f"(sleep 0.01 &); sleep 0.1; touch {tmp_path}/ran"
    cli.ok("cron", "add", "--at", "1s", "--no-deliver", "--command", line)
    box = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", "--as-pid-1", "--die-with-parent"]
    with subprocess.Popen([*box, sys.executable, "-m", "openclaw_cli", "gateway", "run"]) as process:
        try:
            eventually((tmp_path / "ran").exists)
            (first,) = psutil.Process(process.pid).children()
            eventually(lambda: not any(is_gone(each.pid) for each in first.children()))
            first.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
