import plistlib
import shutil
import subprocess

import pytest

from openclaw_cli.config.environment import read_environment
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.service_units import Launchd, Systemd
from tests.support.cli import OPENCLAW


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


@pytest.mark.parametrize("kind", [Systemd, Launchd])
def test_only_the_gateway_reads_its_variables_and_they_win_over_those_of_the_service(paths, kind):
    service = kind(paths)
    service.install(30, ["OTHER"])
    with paths.variables.open("a") as file:
        file.write("export KEY='a b$c'\nTZ=Asia/Tokyo\n")
    assert paths.variables.name not in service.file.read_text() and "OPENCLAW_AS_SERVICE" in service.file.read_text()
    given = plistlib.loads(Launchd(paths).text(30).encode())["EnvironmentVariables"]
    line = [*OPENCLAW, "tasks", "run", "--", "sh", "-c", 'echo "$KEY|$TZ|$OPENCLAW_AS_SERVICE"']
    assert subprocess.check_output(line, env=given | {"HOME": str(paths.state)}, text=True) == "a b$c|Asia/Tokyo|\n"
    assert read_environment(paths) == {"KEY": "a b$c", "TZ": "Asia/Tokyo"}


def test_each_state_folder_has_its_own_service(paths, tmp_path):
    assert Systemd(paths).file != Systemd(Paths(tmp_path)).file
    with pytest.raises(UserError, match="cannot hold"):
        Systemd(Paths(tmp_path / "two\nlines")).text(30)
