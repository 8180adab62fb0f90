import asyncio
import os
import signal
import subprocess
import threading
import time

import psutil
import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.process import child
from openclaw_cli.host.process import owner as owning
from openclaw_cli.host.process.child import run_process
from openclaw_cli.host.process.owner import Owner
from tests.host.children import assert_all_end

FAMILY = "sleep 600 & echo $$ $!"


@pytest.fixture(params=["on the loop", "on a thread"])
def start(request, owner, tmp_path, monkeypatch):
    monkeypatch.setattr(Owner, "starts_are_slow", request.param == "on a thread")

    def begin(script, **options):
        argv = ["sh", "-c", script] if isinstance(script, str) else script
        return run_process(owner, argv, **{"cwd": tmp_path, "env": os.environ, "max_bytes": 1000, **options})

    return begin


@pytest.fixture
def run(start):
    return lambda script, **options: asyncio.run(start(script, **options))


def test_output_and_exit_code(run):
    result = run("cat; echo err >&2; exit 3", input="é")
    assert (result.exit_code, result.stdout, result.stderr, result.expired) == (3, "é", "err\n", None)
    assert run("kill -9 $$").exit_code == -signal.SIGKILL


def test_a_child_that_ends_before_its_pipes_are_watched_loses_no_output(run, monkeypatch):
    monkeypatch.setattr(child, "_UNWATCHED_SECONDS", 600)
    heard = []
    result = run(r"printf 'out\303'; printf err >&2", on_output=heard.append)
    assert (result.stdout, result.stderr, sorted(heard)) == ("out\ufffd", "err", ["err", "out", "\ufffd"])


def test_any_bytes_and_a_character_split_across_writes(run):
    heard = []
    result = run(r"printf 'a\0\377\303'; sleep 0.05; printf '\251'", on_output=heard.append)
    assert result.stdout == "".join(heard) == "a\0\ufffdé"


def test_a_flood_keeps_its_start_and_its_end(run):
    result = run("seq 300000")
    assert "bytes left out" in result.stdout and len(result.stdout) < 1100
    assert result.stdout.startswith("1\n2\n") and result.stdout.endswith("300000\n")
    assert "bytes left out" in result.stdout


@pytest.mark.parametrize(("script", "said"), [("wc -c", "3000000"), ("true", "")])
def test_input_larger_than_a_pipe_is_read_or_ignored(run, script, said):
    assert run(script, input="x" * 3_000_000).stdout.strip() == said


@pytest.mark.parametrize(("limit", "expired"), [("timeout", "timeout"), ("quiet_timeout", "no-output")])
def test_a_limit_ends_the_whole_group_even_if_it_ignores_sigterm(run, monkeypatch, limit, expired):
    monkeypatch.setattr(child, "TERM_GRACE_SECONDS", 0.1)
    result = run(f"trap '' TERM; {FAMILY}; wait", **{limit: 1})
    assert result.expired == expired
    assert_all_end(result.stdout.split())


def test_output_holds_off_the_quiet_limit(run):
    assert run("while :; do echo .; sleep 0.02; done", quiet_timeout=1.5, timeout=2).expired == "timeout"


def test_a_grandchild_that_holds_stdout_does_not_hold_the_run(run):
    result = run(FAMILY)
    assert (result.exit_code, result.expired) == (0, None)
    assert_all_end(result.stdout.split())


def test_a_cancel_ends_the_group(start):
    async def cancel_once_started():
        heard = asyncio.Queue()
        task = asyncio.create_task(start(f"{FAMILY}; wait", on_output=heard.put_nowait))
        pids = await heard.get()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        return pids.split()

    assert_all_end(asyncio.run(cancel_once_started()))


@pytest.mark.parametrize("start", ["on a thread"], indirect=True)
@pytest.mark.parametrize("program", ["sleep", "no-such-program"])
def test_a_slow_start_holds_up_no_other_and_a_cancel_during_it_leaves_nothing(start, owner, monkeypatch, program):
    spawn, goes_on, started = owner.spawn, threading.Event(), []

    def slow(argv, *values, **options):
        assert argv[0] != program or goes_on.wait(60)
        started.append(spawn(argv, *values, **options))
        return started[-1]

    async def cancel_while_starting():
        task = asyncio.create_task(start([program, "600"]))
        for _ in range(2):
            assert (await start("echo other")).stdout == "other\n"
            task.cancel()
        goes_on.set()
        await asyncio.wait([task])
        assert task.cancelled()

    monkeypatch.setattr(owner, "spawn", slow)
    before = psutil.Process().num_fds()
    asyncio.run(cancel_while_starting())
    assert [each.returncode for each in started] == [0, 0] + [-signal.SIGTERM] * (program == "sleep")
    assert psutil.Process().num_fds() <= before


@pytest.mark.parametrize(("slow_from", "uses_thread"), [(600, False), (0, True)])
def test_starts_move_to_a_thread_once_one_was_slow(owner, monkeypatch, slow_from, uses_thread):
    spawn, threads = owner.spawn, []

    def noting(*values, **options):
        threads.append(threading.current_thread())
        return spawn(*values, **options)

    monkeypatch.setattr(owning, "_SLOW_START_SECONDS", slow_from)
    monkeypatch.setattr(owning, "_BUSY_SECONDS", 600)
    monkeypatch.setattr(owner, "spawn", noting)
    for _ in range(2):
        asyncio.run(run_process(owner, ["true"], cwd=None, env=os.environ, max_bytes=1000))
    assert [each is not threading.current_thread() for each in threads] == [False, uses_thread]


def test_a_child_waits_for_its_moment(run):
    moment = time.monotonic() + 0.2
    assert run("true", not_before=moment).exit_code == 0
    assert time.monotonic() >= moment


def test_a_child_that_is_cancelled_before_its_moment_never_starts(start, monkeypatch):
    popen, started = subprocess.Popen, []
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **options: started.append(argv) or popen(argv, **options))

    async def cancel_early():
        task = asyncio.create_task(start("true", not_before=time.monotonic() + 5))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    before = psutil.Process().num_fds()
    asyncio.run(cancel_early())
    assert started == [] and psutil.Process().num_fds() <= before


def test_a_start_that_fails_says_why_and_no_descriptor_leaks(run, tmp_path):
    before = psutil.Process().num_fds()
    run("true", input="x")
    with pytest.raises(UserError, match="Cannot start no-such-program"):
        run(["no-such-program"])
    with pytest.raises(UserError, match="does not exist"):
        run("true", cwd=tmp_path / "gone")
    with pytest.raises(UserError, match="null byte"):
        run("a\0")
    assert psutil.Process().num_fds() <= before
