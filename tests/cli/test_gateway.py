import json
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from openclaw_cli.host.clock import now_ms
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually, write_config


def test_status_and_stop(cli, gateway):
    down = cli("gateway", "status", "--json")
    assert (down.code, down.json) == (1, {"running": False})
    assert cli.ok("gateway", "stop", "--json").json == {"stopped": False}
    gateway.start("--allow-unconfigured", "--verbose")
    up = cli.ok("gateway", "status", "--json").json
    assert (up["running"], up["pid"], up["stalled"]) == (True, gateway.pid, False)
    assert cli.ok("gateway", "stop", "--json").json == {"stopped": True, "pid": gateway.pid}
    assert cli("gateway", "status").code == 1
    assert gateway.process.wait() == 0
    assert "Gateway ready" in cli.ok("logs").out


def test_port_and_bind_replace_the_configs(paths, gateway):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    write_config(paths, {"hooks": {"enabled": True, "token": "a-long-token"}, "gateway": {"bind": "nowhere"}})
    gateway.start("--port", address[1], "--bind", "loopback")
    with socket.create_connection(address) as connection:
        assert connection.getpeername() == address


@pytest.mark.parametrize("flag", [["--force"], ["--token", "hush"], ["--tailscale=serve"]])
def test_openclaws_other_flags_are_refused_by_name(cli, flag):
    result = cli("gateway", "run", *flag)
    assert result.code == 1
    assert f"{flag[0].partition('=')[0]} is not supported" in result.err


def test_install_names_the_keys_and_copies_none(cli, paths, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "hush-hush")
    write_config(paths, {"agents": {"defaults": {"model": "deepseek/chat"}}, "hooks": {"token": "${HOOK_TOKEN}"}})
    planned = cli.ok("gateway", "install", "--dry-run").out
    assert not list(Path.home().iterdir())
    done = cli.ok("gateway", "install", "--json").json
    unit, keys = Path(done["path"]), Path(done["environmentFile"])
    assert unit.read_text() == planned
    assert done["missing"] == ["HOOK_TOKEN", "DEEPSEEK_API_KEY"]
    assert "hush" not in planned + keys.read_text()
    keys.write_text("HOOK_TOKEN='mine'\n")
    assert "lacks: DEEPSEEK_API_KEY\n" in cli.ok("gateway", "install").out
    assert cli.ok("gateway", "uninstall", "--json").json["removed"]
    assert "No service" in cli.ok("gateway", "uninstall").out
    assert (unit.exists(), keys.read_text()) == (False, "HOOK_TOKEN='mine'\n")


def held(cli, name, gate, *flags):
    """Add a job that runs until the file `gate` exists."""
    wait = f"echo began >> {gate}.log; until [ -e {gate} ]; do sleep 0.05; done"
    cli.ok("cron", "add", "--name", name, "--command", wait, *flags)
    return Path(f"{gate}.log")


def statuses(cli, name):
    return [each["status"] for each in cli.ok("cron", "runs", name, "--json").json["entries"]]


def in_background(*arguments):
    return subprocess.Popen([*OPENCLAW, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_restart_waits_for_a_long_run_while_other_jobs_go_on(cli, paths, gateway, tmp_path):
    write_config(paths, {"gateway": {"drainSeconds": 0}})
    paths.variables.write_text("WORD='old'\n")
    gateway.start()
    began = held(cli, "backup", tmp_path / "gate", "--manual")
    cli.ok("cron", "run", "backup")
    eventually(began.exists)
    cli.ok("cron", "add", "--name", "word", "--manual", "--command", "echo $WORD")
    paths.variables.write_text("WORD='new'\n")
    with in_background("gateway", "restart", "--json") as restart:
        try:
            assert "Waiting for" in restart.stderr.readline()
            assert cli.ok("cron", "run", "word", "--wait", "--json").json["run"]["summary"] == "old"
        finally:
            (tmp_path / "gate").touch()
        told = json.load(restart.stdout)
    assert (told["result"], [each["fate"] for each in told["runs"]]) == ("restarted", ["finished"])
    assert statuses(cli, "backup") == ["ok"]
    assert cli.ok("cron", "run", "word", "--wait", "--json").json["run"]["summary"] == "new"
    assert (gateway.stop(), "without stopping" in gateway.log) == (0, False)


def test_a_forced_restart_says_which_runs_come_again(cli, gateway, tmp_path):
    gateway.start()
    for name, flags in (("again", ["--retries", "1"]), ("never", [])):
        began = held(cli, name, tmp_path / name, "--manual", *flags)
        cli.ok("cron", "run", name)
        eventually(began.exists)
    runs = cli.ok("gateway", "restart", "--force", "--json").json["runs"]
    assert {each["label"]: each["fate"] for each in runs} == {"again": "runs-again", "never": "ended"}
    assert cli.ok("gateway", "start", "--json").json["result"] == "already-running"


def test_a_job_can_restart_its_own_gateway(cli, gateway):
    gateway.start()
    cli.ok("cron", "add", "--name", "self", "--manual", "--command", f"{shlex.join(OPENCLAW)} gateway restart")
    assert "will restart" in cli.ok("cron", "run", "self", "--wait", "--json").json["run"]["summary"]
    gateway.wait_for("Gateway ready", 2)


def test_a_restart_with_a_broken_config_leaves_the_gateway_running(cli, paths, gateway):
    gateway.start()
    paths.config.write_text("[[[")
    assert cli("gateway", "restart").code == 1
    assert (gateway.stop(), "Restarting" in gateway.log) == (0, False)


@pytest.mark.parametrize("action", ["start", "restart"])
def test_with_no_service_there_is_nothing_to_start(cli, action):
    result = cli("gateway", action)
    assert (result.code, "gateway install" in result.err) == (1, True)


def test_a_crash_is_told_once_and_a_stop_never(cli, gateway):
    def told():
        return cli.ok("inbox", "list", "--json").out.count('"The gateway crashed"')

    assert gateway.start().stop() == 0
    gateway.start()
    assert told() == 0
    for _ in range(2):
        gateway.start().wait_for("ended without stopping")
        assert told() == 1


def test_a_long_job_holds_up_no_later_pass(cli, tmp_path):
    began = held(cli, "long", tmp_path / "gate", "--manual")
    cli.ok("cron", "run", "long")
    with in_background("gateway", "run", "--once", "--json") as first:
        try:
            eventually(began.exists)
            short = cli.ok("cron", "add", "--name", "short", "--at", "1s", "--command", "exit 3", "--json").json
            eventually(lambda: now_ms() > short["state"]["nextRunAtMs"])
            second = subprocess.run([*OPENCLAW, "gateway", "run", "--once", "--json"], capture_output=True)
        finally:
            (tmp_path / "gate").touch()
        passes = [json.load(first.stdout), json.loads(second.stdout)]
    ended = [(each["ok"], [(task["label"], task["status"]) for task in each["tasks"]]) for each in passes]
    assert ended == [(True, [("long", "succeeded")]), (False, [("short", "failed")])]
    assert (first.returncode, second.returncode, began.read_text()) == (0, 1, "began\n")


def test_an_option_that_is_given_twice_loses_no_value_in_silence(cli):
    job = ("cron", "add", "--manual", "--command", "true", "--json")
    refused = cli(*job, "--when", "test -e a", "--when", "test -e b")
    assert (refused.code, "--when is given more than once" in refused.out + refused.err) == (1, True)
    assert "more than once" not in cli.ok(*job, "--retries", "2", "--retries=2").err
    as_in_openclaw = cli.ok(*job, "--name", "first", "--name", "last")
    assert (as_in_openclaw.json["name"], "only the last counts" in as_in_openclaw.err) == ("last", True)
