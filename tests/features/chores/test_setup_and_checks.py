import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.features.chores.conftest import CHECK, RIGHT, SETUP, WRONG
from tests.host.repos import git, needs_sandbox
from tests.support.gateway import write_config
from tests.support.models import calls, says

pytestmark = needs_sandbox

LASTING = ("--message", "Go on.", "--session", "session:work")


def test_a_check_that_keeps_failing_ends_as_unverified_with_no_branch(chore, server):
    server.script("model", calls("write", path="calc.py", content=WRONG), says("All green."))
    chore.add("--message", "Fix.", "--base", "origin/main", "--setup", SETUP, "--verify", CHECK, "--branch", "fix")
    run = chore.run()
    assert (run["status"], run["errorReason"], len(server.requests("model"))) == ("error", "unverified", 4)
    assert "failed 3 times" in run["error"] and "FAILED (failures=1)" in run["error"]
    assert (chore.branches(), len(chore.to_review())) == (["main"], 1)


def test_a_model_that_says_it_failed_is_not_checked_and_its_reason_is_the_error(chore, server):
    server.script("model", says("FAILED: calc.py is missing."))
    chore.add("--message", "Fix.", "--verify", "false")
    run = chore.run()
    assert (run["errorReason"], len(server.requests("model")), "check" in run) == ("declared", 1, False)
    assert "calc.py is missing." in run["error"]


def test_a_commands_check_is_in_the_sandbox_and_what_it_adds_is_no_change(chore, cli, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("x")
    chore.add_command("echo one > new.txt", "--verify", f"touch report.xml; cat {outside}")
    assert chore.run()["errorReason"] == "unverified"
    cli.ok("cron", "edit", "chore", "--allow-read", outside)
    assert chore.run()["changes"] == "1 file changed, +1 -0: new.txt"
    assert git(chore.repo, "diff", "--name-only", "origin/main", "fix") == "new.txt"


def test_an_outside_agent_is_told_of_the_failure_and_goes_on(chore, paths, tmp_path):
    pytest.importorskip("acp")
    shutil.copy(Path(__file__).parents[2] / "support/acp_agent.py", script := tmp_path / "agent.py")
    choice = f"{RIGHT!r} if '6 != 5' in self.text and 'Fix add.' in self.text else {WRONG!r}"
    act = f"Path('calc.py').write_text({choice})\n        steps = [['say', str('functions short' in self.text)]]"
    old = "for action, *arguments in json.loads(self.text.splitlines()[-1]):"
    script.write_text(script.read_text().replace(old, f"{act}\n        for action, *arguments in steps:"))
    write_config(paths, {"acp": {"agents": {"coder": {"command": [sys.executable, str(script), "--resume"]}}}})
    flags = ("--model", "acp/coder", "--sandbox", "none", "--base", "origin/main", "--setup", SETUP)
    chore.add("--message", "Fix add.", "--verify", CHECK, *flags)
    run = chore.run()
    assert (run["status"], run.get("summary"), run["check"]["runs"], run.get("warnings", [])) == (
        "ok",
        "True",
        2,
        [],
    )
    assert run["usage"]["total_tokens"] == 60


def test_what_setup_does_to_tracked_files_goes_only_with_a_change(chore, cli):
    setup = "mkdir env; touch env/a lock stamp; echo more >> calc.py; rm AGENTS.md"
    chore.add_command("touch env/b", "--setup", setup)
    assert ("changes" in chore.run(), chore.branches()) == (False, ["main"])
    cli.ok("cron", "edit", "chore", "--command", "echo 2 > lock")
    assert chore.run()["changes"] == "3 files changed, +2 -1: AGENTS.md, calc.py, lock"


def test_a_lasting_worktree_is_set_up_until_that_succeeds_and_never_after_the_model(chore, cli, server, tmp_path):
    server.script("model", says("Done."))
    (tmp_path := tmp_path / "shared").mkdir()
    chore.add(
        *LASTING,
        "--allow-write",
        tmp_path,
        "--setup",
        f"echo >> {tmp_path}/runs; mkdir env && test -e {tmp_path}/online",
    )
    assert (chore.run()["errorReason"], server.requests("model")) == ("setup", [])
    (tmp_path / "online").touch()
    assert [chore.run()["status"] for _ in range(2)] == ["ok", "ok"]
    cli.ok("cron", "edit", "chore", "--setup", f"echo other >> {tmp_path}/runs")
    assert chore.run()["warnings"][0]["code"] == "setup_skipped"
    assert (tmp_path / "runs").read_text() == "\n\n"


def test_until_looks_at_the_lasting_worktree_from_inside_the_sandbox(chore, server, tmp_path):
    server.script("model", calls("write", path="calc.py", content=RIGHT), says("Done."))
    until = f"touch {tmp_path}/escaped; {CHECK}"
    chore.add(*LASTING, "--base", "origin/main", "--setup", SETUP, "--until", until)
    assert (chore.run()["status"], chore.run()["reason"]) == ("ok", "until")
    assert (len(chore.to_review()), (tmp_path / "escaped").exists()) == (1, False)


@pytest.mark.parametrize(
    ("base", "said"), [("origin/gone", "could not be fetched"), ("v9", "no branch, tag or commit")]
)
def test_a_base_that_is_not_there_runs_nothing(chore, tmp_path, base, said):
    chore.add("--command", f"touch {tmp_path}/ran", "--base", base)
    run = chore.run()
    assert (run["errorReason"], said in run["error"], (tmp_path / "ran").exists()) == ("worktree", True, False)


def test_an_interpreter_under_the_home_folder_works_and_a_models_link_grants_nothing(chore, server):
    """As uv lays it out: a link in ~/.local/bin leads through a linked folder to the installation."""
    local, real = Path.home() / ".local", Path(sys.executable).resolve()
    (local / "bin").mkdir(parents=True)
    (local / "secret").write_text("hunter2")
    (local / "cpython").symlink_to(real.parents[1])
    (local / "bin/python3").symlink_to(local / "cpython/bin" / real.name)
    look = f".venv/bin/python -c 'import sqlite3; print(6 * 7, 1)'; cat {local}/secret {local}/other/lib/python3/os.py"
    (local / "other/lib/python3").mkdir(parents=True)
    (local / "other/lib/python3/os.py").write_text("hunter2")
    relink = f"mkdir -p env/bin; touch env/pyvenv.cfg; ln -s {local}/other/bin/python env/bin/python"
    (local / "other/bin").mkdir()
    (local / "other/bin/python").touch()
    server.script("model", calls("exec", command=relink), says("One."), calls("exec", command=look), says("Two."))
    chore.add(*LASTING, "--setup", f"{local}/bin/python3 -m venv --without-pip .venv")
    chore.run()
    chore.run()
    said = json.dumps(server.requests("model")[-1].json["messages"][-1])
    assert "42 1" in said and "hunter2" not in said
