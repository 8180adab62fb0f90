"""A real gateway, with real signals."""

import contextlib
import json
import os
import resource
import shlex
import signal
import sqlite3
import subprocess
import sys

import psutil
import pytest

from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Store
from tests.support.cli import OPENCLAW
from tests.support.flows import step, write_flow
from tests.support.gateway import eventually, write_config

CLI = shlex.join(OPENCLAW)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


def add(cli, name, command, *flags, when=("--at", "10ms")):
    return cli.ok("cron", "add", "--name", name, *when, "--command", command, *flags).json["id"]


def ledger(paths, label=None):
    with contextlib.closing(Store(paths)) as store, store.read() as tx:
        return [task for task in tasks.listed(tx, None, None, None) if label in (None, task.label)]


def pid_in(file):
    return int(eventually(lambda: file.exists() and file.read_text().strip()))


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def waits_for(file):
    return f"until [ -e {file} ]; do sleep 0.02; done"


def test_a_second_gateway_is_refused_and_jobs_survive_a_restart(cli, gateway):
    add(cli, "tick", "echo 你好", when=("--every", "100ms"))
    gateway.start().wait_for("succeeded")
    second = cli("gateway", "run")
    assert (second.code, str(gateway.pid) in second.err) == (1, True)
    assert gateway.stop() == 0
    before = cli.ok("cron", "runs", "tick").json["total"]
    gateway.start().wait_for("succeeded")
    assert cli.ok("cron", "runs", "tick").json["total"] > before


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_lets_a_run_end_and_delivers_it(cli, gateway, server, tmp_path, how):
    gateway.start()
    add(cli, "slow", f"{waits_for(tmp_path / 'go')}; echo done", "--webhook", f"{server.url}/hook")
    gateway.wait_for("started: slow")
    gateway.process.send_signal(how)
    gateway.wait_for("Stopping")
    (tmp_path / "go").touch()
    assert gateway.process.wait(60) == 0
    assert [request.json["summary"] for request in server.requests("hook")] == ["done"]


@pytest.mark.parametrize("signals", [1, 2])
def test_a_run_that_outlasts_the_drain_is_ended_and_reported(cli, gateway, paths, tmp_path, signals):
    write_config(paths, {"gateway": {"drainSeconds": 0 if signals == 1 else 600}})
    gateway.start()
    add(cli, "endless", f"sleep 600 & echo $! > {tmp_path}/pid; wait")
    child = pid_in(tmp_path / "pid")
    if signals == 2:
        gateway.process.terminate()
        gateway.wait_for("Stopping")
    assert gateway.stop() == 0
    [task] = ledger(paths)
    assert (task.status, "gateway stopped" in task.error, is_gone(child)) == ("cancelled", True, True)
    assert [item["kind"] for item in cli.ok("inbox", "list", "--json").json["items"]] == ["alert"]


def test_after_kill_9_no_child_stays_and_the_run_is_a_zombie_and_then_lost(cli, gateway, paths, tmp_path):
    job = add(cli, "weekly", f"sleep 600 & echo $! > {tmp_path}/pid; wait", when=("--cron", "0 9 1 1 *"))
    gateway.start()
    cli.ok("cron", "run", job)
    child = pid_in(tmp_path / "pid")
    assert cli.ok("tasks", "audit", "--json").json["findings"] == []
    gateway.kill()
    assert cli.ok("tasks", "audit", "--json").json["summary"]["byCode"]["zombie"] == 1
    eventually(lambda: is_gone(child))
    gateway.start()
    assert [task.status for task in ledger(paths)] == ["lost"]
    assert [entry["errorReason"] for entry in cli.ok("cron", "runs", job).json["entries"]] == ["lost"]


def test_a_slow_job_blocks_neither_the_cli_nor_other_jobs(cli, gateway, tmp_path):
    gateway.start()
    add(cli, "slow", f"{CLI} cron list --json > {tmp_path}/list; echo $$ > {tmp_path}/pid; exec sleep 600")
    child = pid_in(tmp_path / "pid")
    assert [job["status"] for job in json.loads((tmp_path / "list").read_text())["jobs"]] == ["running"]
    add(cli, "quick", "true", when=("--every", "50ms"))
    gateway.wait_for("succeeded", 3)
    [slow] = [task for task in cli.ok("tasks", "list", "--json").json["tasks"] if task["label"] == "slow"]
    cli.ok("tasks", "cancel", slow["taskId"][:8])
    gateway.wait_for("cancelled after")
    assert is_gone(child)


def test_a_missing_working_directory_fails_that_job_alone(cli, gateway, tmp_path):
    gateway.start()
    add(cli, "homeless", "true", "--command-cwd", tmp_path / "gone")
    add(cli, "other", "true")
    assert f"{tmp_path}/gone does not exist" in gateway.wait_for("failed after")
    assert gateway.wait_for("succeeded after").endswith("other\n")


def test_once_runs_what_is_due_delivers_it_and_tells_by_its_exit_code(cli, paths, server):
    def once():
        return subprocess.run([*OPENCLAW, "gateway", "run", "--once"], capture_output=True, timeout=60).returncode

    add(cli, "often", "echo hello", "--webhook", f"{server.url}/hook", when=("--every", "10ms"))
    assert (once(), len(server.requests("hook")), len(ledger(paths))) == (0, 1, 1)
    add(cli, "bad", "exit 3")
    assert once() == 1


def test_on_exit_fires_when_its_command_ends_and_not_when_the_gateway_does(cli, gateway, paths, tmp_path):
    add(cli, "after", "cat", when=("--on-exit", f"{waits_for(tmp_path / 'go')}; echo built; exit 2"))
    gateway.start().wait_for("Watching")
    assert (gateway.stop(), ledger(paths)) == (0, [])
    gateway.start().wait_for("Watching")
    (tmp_path / "go").touch()
    gateway.wait_for("succeeded")
    assert ledger(paths)[0].summary.endswith("exit code 2\nbuilt")


def test_config_changes_apply_and_a_broken_edit_keeps_the_last_good_one(cli, gateway, paths):
    write_config(paths, {"cron": {"enabled": False}})
    gateway.start()
    add(cli, "tick", "true", when=("--every", "50ms"))
    cli.ok("config", "set", "cron.enabled", "true")
    gateway.wait_for("succeeded")
    assert gateway.log.index("Config reloaded") < gateway.log.index("started: tick")
    write_config(paths, {"cron": {"enabeld": False}})
    assert "Did you mean enabled?" in gateway.wait_for("Broken config")
    gateway.wait_for("succeeded", gateway.log.count("succeeded") + 2)


def test_a_locked_store_delays_a_result_and_loses_nothing(cli, gateway, paths, tmp_path):
    gateway.start()
    add(cli, "held", f"{waits_for(tmp_path / 'go')}; echo $$ > {tmp_path}/pid; echo kept")
    gateway.wait_for("started: held")
    with contextlib.closing(sqlite3.connect(paths.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        (tmp_path / "go").touch()
        child = pid_in(tmp_path / "pid")
        eventually(lambda: is_gone(child))
        assert cli.ok("cron", "list", "--json").json["total"] == 1
    gateway.wait_for("succeeded")
    assert ledger(paths)[0].summary == "kept"


@linux_only
def test_a_full_disk_is_logged_and_the_result_is_stored_once_there_is_room(cli, gateway, paths, tmp_path):
    gateway.start()
    add(cli, "held", f"{waits_for(tmp_path / 'go')}; echo kept")
    gateway.wait_for("started: held")
    room = resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (os.path.getsize(f"{paths.database}-wal"), room[1]))
    (tmp_path / "go").touch()
    assert "disk is full" in gateway.wait_for("cannot be used")
    resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, room)
    gateway.wait_for("succeeded")
    assert [(task.status, task.summary) for task in ledger(paths)] == [("succeeded", "kept")]


@linux_only
def test_a_gateway_that_stops_with_a_result_it_cannot_store_says_so(cli, gateway, paths, tmp_path):
    write_config(paths, {"gateway": {"drainSeconds": 0}})
    gateway.start()
    add(cli, "held", waits_for(tmp_path / "go"))
    gateway.wait_for("started: held")
    resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (os.path.getsize(f"{paths.database}-wal"),) * 2)
    gateway.process.send_signal(signal.SIGTERM)
    gateway.wait_for("cannot be used")
    assert gateway.stop() == 1
    assert "could not store" in gateway.log and "Traceback" not in gateway.log


def test_a_waiting_command_takes_over_from_a_dead_gateway(cli, gateway, paths, tmp_path):
    job = add(
        cli,
        "twice",
        f"[ -e {tmp_path}/ran ] || {{ echo $$ > {tmp_path}/ran; sleep 600; }}",
        "--retries",
        1,
        when=("--every", "1d"),
    )
    gateway.start()
    with subprocess.Popen([*OPENCLAW, "cron", "run", job, "--wait"], stdout=subprocess.PIPE) as waiting:
        pid_in(tmp_path / "ran")
        gateway.kill()
        assert json.load(waiting.stdout)["status"] == "ok"
    assert [task.status for task in ledger(paths)] == ["succeeded", "lost"]


def test_ctrl_c_on_a_run_with_no_gateway_ends_it_as_cancelled(cli, paths, tmp_path):
    job = add(cli, "long", f"echo $$ > {tmp_path}/pid; exec sleep 600", when=("--every", "1d"))
    with subprocess.Popen([*OPENCLAW, "cron", "run", job, "--wait"], stderr=subprocess.PIPE) as waiting:
        child = pid_in(tmp_path / "pid")
        waiting.send_signal(signal.SIGINT)
        assert (waiting.wait(60), b"Traceback" in waiting.stderr.read()) == (130, False)
    assert ([task.status for task in ledger(paths)], is_gone(child)) == (["cancelled"], True)


def test_a_single_pass_fails_with_a_flow_that_no_job_started(cli, tmp_path):
    cli.ok("tasks", "flow", "run", str(write_flow(tmp_path, step("one", command="false"))))
    assert cli("gateway", "run", "--once").code == 1
    assert cli("gateway", "run", "--once").code == 0


def test_a_single_pass_fails_with_a_task_that_has_no_job(cli, paths):
    cli("tasks", "run", "--", "false")
    cli.ok("tasks", "retry", ledger(paths)[0].id)
    assert cli("gateway", "run", "--once").code == 1


def test_a_single_pass_fails_when_it_leaves_a_retry_for_later(cli):
    add(cli, "later", "exit 75")
    passed = eventually(lambda: (ran := cli("gateway", "run", "--once")) and "Retrying" in ran.err and ran)
    assert passed.code == 1
    assert cli("gateway", "run", "--once").code == 0
