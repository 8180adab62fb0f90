"""The service's whole life under a real systemd."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.machine import HOME, LIBRARIES, PYTHON, SHARED, UID, USER, Machine, own_control_group
from tests.support.gateway import eventually

pytestmark = [pytest.mark.systemd, pytest.mark.timeout(600)]

UNIT = "openclaw-cli-gateway"
SECRET = "s3cret of the owner, 100%"
INSTALL = f"python -m pip install --quiet --no-index --no-deps --no-compile --force-reinstall {SHARED}/*.whl"


@pytest.fixture
def machine(tmp_path):
    """A machine on which the user has installed the wheel, and is logged in."""
    if os.geteuid() or not own_control_group():
        pytest.skip("needs root, and a control group in which it can make another")
    made = Machine(tmp_path / "machine")
    project, source = Path(__file__).parents[2], tmp_path / "source"
    shutil.copytree(project, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "build"))
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", made.shared, source], check=True)
    try:
        made.boot()
        made.as_root(f"systemctl start user@{UID}.service")
        made.run(f"{PYTHON} -m venv --without-pip venv")
        made.run(f"for site in venv/lib/*/site-packages; do echo {LIBRARIES} > $site/libraries.pth; done; {INSTALL}")
        yield made
    finally:
        made.cut_power()


def test_the_life_of_the_service(machine):
    try:
        for step in (starts, keeps_secrets, restarts, survives_a_kill, upgrades, stops, starts_at_boot):
            step(machine)
    finally:
        print(machine.as_root("journalctl --no-pager", check=False).stdout)


def unit(machine, name):
    return machine.run(f"systemctl --user show {UNIT} --property {name} --value").stdout.strip()


def of_service(machine):
    """What `doctor` says of the service."""
    checks = machine.openclaw("doctor")["checks"]
    return [each["detail"] for each in checks if each["check"] == "service" and each["status"] != "ok"]


def crashes(machine):
    return json.dumps(machine.openclaw("inbox", "list")).count('"The gateway crashed"')


def ready_after(machine, old):
    """Wait for a gateway other than the one with this pid."""
    eventually(lambda: unit(machine, "MainPID") not in ("0", str(old)) and unit(machine, "ActiveState") == "active")


def starts(machine):
    machine.run("openclaw gateway install")
    variables = machine.path(f"{HOME}/.config/openclaw/gateway.env")
    variables.write_text(f"export API_TOKEN='{SECRET}'\nno-name s3cret-in-a-bad-line\n")
    disabled, no_linger = of_service(machine)
    assert "disabled" in disabled and "enable-linger" in no_linger
    machine.as_root(f"loginctl enable-linger {USER}")
    started = machine.openclaw("gateway", "start")
    assert (started["result"], unit(machine, "Type")) == ("started", "notify")
    assert machine.openclaw("gateway", "status")["pid"] == started["pid"] == int(unit(machine, "MainPID"))
    assert of_service(machine) == []


def keeps_secrets(machine):
    command = 'printf %s "$API_TOKEN" > ~/seen; echo "$API_TOKEN" >&2; exit 3'
    machine.openclaw("cron", "add", "--name", "secret", "--manual", "--command", command)
    assert machine.openclaw("cron", "run", "secret", "--wait")["status"] == "error"
    assert machine.path(f"{HOME}/seen").read_text() == SECRET
    eventually(lambda: "failed after" in machine.as_root("journalctl --no-pager").stdout)
    assert "s3cret" not in machine.as_root("journalctl --no-pager --output verbose").stdout
    assert "s3cret" not in machine.run(f"systemctl --user show {UNIT}").stdout


def restarts(machine):
    """A run finishes first, although it outlasts the drain. The new gateway is of the unit as it is now."""
    old = unit(machine, "MainPID")
    machine.run("openclaw config set gateway.drainSeconds 0; TZ=Asia/Tokyo openclaw gateway install")
    command = "touch ~/began; until [ -e ~/gate ]; do sleep 0.1; done"
    machine.openclaw("cron", "add", "--name", "backup", "--manual", "--command", command)
    machine.openclaw("cron", "run", "backup")
    eventually(machine.path(f"{HOME}/began").exists)
    line = machine.command("openclaw gateway restart --json")
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as restart:
        try:
            assert any("Waiting for" in each for each in restart.stderr)
            eventually(lambda: "Restarting" in machine.run("openclaw logs").stdout)
        finally:
            machine.path(f"{HOME}/gate").touch()
        told = json.load(restart.stdout)
    assert [(each["fate"], each["status"]) for each in told["runs"]] == [("finished", "succeeded")]
    assert old != str(told["pid"]) == unit(machine, "MainPID")
    assert "TZ=Asia/Tokyo" in machine.run(f"cat /proc/{told['pid']}/environ").stdout
    assert crashes(machine) == 0


def survives_a_kill(machine):
    old = unit(machine, "MainPID")
    machine.run(f"kill -9 {old}")
    ready_after(machine, old)
    assert crashes(machine) == 1


def upgrades(machine):
    old = unit(machine, "MainPID")
    machine.run(INSTALL)
    ready_after(machine, old)
    assert machine.openclaw("cron", "run", "backup", "--wait")["status"] == "ok"
    log = machine.run("openclaw logs").stdout
    assert ("Stopping for an upgrade" in log, log.count("ended without stopping")) == (True, 1)


def stops(machine):
    assert machine.openclaw("gateway", "stop")["stopped"]
    eventually(lambda: unit(machine, "ActiveState") == "inactive")
    assert machine.openclaw("gateway", "restart")["result"] == "started"


def starts_at_boot(machine):
    machine.cut_power()
    machine.boot()
    eventually(lambda: machine.run(f"systemctl --user is-active {UNIT}", check=False).returncode == 0)
    assert machine.openclaw("gateway", "status")["running"]
    assert machine.run("openclaw logs").stdout.count("ended without stopping") == 2
