import plistlib
import shutil
import subprocess

import pytest

from openclaw_cli.config.environment import read_environment
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.service_units import Launchd, Systemd


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path / '状态 100%h "$x"'))
    return Paths.from_environment()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_finds_no_fault_in_the_unit(paths, tmp_path, monkeypatch):
    service = Systemd(paths)
    service.install(100, [])
    assert "TimeoutStopSec=130" in service.file.read_text()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    checked = subprocess.run(["systemd-analyze", "verify", "--user", service.file], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert service.name not in checked.stderr


def test_uninstall_takes_the_link_that_enabling_made(paths):
    service = Systemd(paths)
    service.install(30, [])
    wants = service.file.parent / "default.target.wants"
    wants.mkdir()
    (wants / service.file.name).symlink_to(service.file)
    service.uninstall()
    assert list(wants.parent.rglob("*")) == [wants]


def test_the_launchd_agent_passes_on_the_environment_file(paths):
    service = Launchd(paths)
    service.argv = ["/bin/sh", "-c", 'echo "$KEY|$OPENCLAW_STATE_DIR"']
    service.install(30, ["OTHER"])
    with paths.variables.open("a") as file:
        file.write("KEY='a b$c'\n")
    agent = plistlib.loads(service.file.read_bytes())
    seen = subprocess.check_output(agent["ProgramArguments"], env=agent["EnvironmentVariables"], text=True)
    assert seen == f"a b$c|{paths.state}\n"
    assert read_environment(paths) == {"KEY": "a b$c"}


def test_each_state_folder_has_its_own_service(paths, tmp_path):
    assert Systemd(paths).file != Systemd(Paths(tmp_path)).file
    with pytest.raises(UserError, match="cannot hold"):
        Systemd(Paths(tmp_path / "two\nlines")).text(30)
