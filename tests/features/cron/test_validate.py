import pytest

from openclaw_cli.core.jobs import Command, shell
from openclaw_cli.features.cron.validate import validate_job
from tests.support.world import World


@pytest.fixture
def faults(paths, tmp_path, monkeypatch):
    world, here = World(paths), tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    for name, mode in (("x.sh", 0o700), ("备份 1.sh", 0o700), ("plain.sh", 0o600)):
        (here / name).touch(mode)

    def find(line, when=None, **options):
        command = Command(shell(line) if isinstance(line, str) else line, **options)
        return " ".join(validate_job(world.settings, world.add("every 1h", command, when=when)).faults)

    return find


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("./x.sh --all", "add: --command-cwd"),
        ("'./备份 1.sh' | cat", "add: --command-cwd"),
        ("x.sh", "Use its whole path"),
        ("no-such-program; true", "no-such-program is not on the PATH"),
        (("no-such-program", "a"), "is not on the PATH"),
        ("/no/such/program", "does not exist"),
    ],
)
def test_a_program_that_a_run_would_not_find_is_a_fault(faults, line, said):
    assert said in faults(line)


@pytest.mark.parametrize(
    "line", ["ls -l", "cd /tmp && ./y", "A=1 ./y", "$TOOL x", "f () { :; }; f", "f() { :; }", "(./y)", "umask 077; ls"]
)
def test_what_only_a_shell_can_tell_is_no_fault(faults, line):
    assert faults(line) == ""


def test_the_jobs_own_folder_path_and_gates_count(faults, tmp_path):
    here = str(tmp_path / "here")
    assert faults("./x.sh", when="./x.sh", cwd=here) + faults("x.sh", env={"PATH": here}) == ""
    assert "chmod +x" in faults("./plain.sh", cwd=here)
    assert "./changed.sh" in faults("true", when="./changed.sh")
