"""From fetch to pull request, and the same with a kill at each stage."""

import json
import subprocess

import pytest

from tests.features.chores.conftest import CHECK, RIGHT, SETUP, WRONG
from tests.host.repos import commit, git, needs_sandbox, write_script
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually
from tests.support.models import calls, hangs, says

pytestmark = needs_sandbox

FIX = (calls("write", path="calc.py", content=RIGHT), says("修好了 add."))


def add(chore, *flags, setup=SETUP, check=CHECK):
    chore.add(
        "--message", "Make the tests pass.", "--base", "origin/main", "--setup", setup, "--verify", check,
        "--branch", "chore/fix", "--pull-request", *flags,
    )  # fmt: skip


def test_a_failing_test_becomes_one_pull_request(chore, cli, server):
    git(chore.repo, "checkout", "-qb", "mine")
    skill = "---\nname: release\ndescription: How this project is released.\n---\nTag it.\n"
    unfinished = commit(chore.repo, {"unfinished.py": "oops\n", ".agents/skills/release/SKILL.md": skill})
    (chore.repo / "calc.py").write_text("mine\n")
    server.script("model", calls("write", path="calc.py", content=WRONG), says("Fixed."), *FIX, *FIX)
    add(chore)

    run = chore.run()
    assert (run["status"], run["check"]) == ("ok", {"command": CHECK, "passed": True, "runs": 2})
    first, _, third, _ = (json.dumps(each.json["messages"]) for each in server.requests("model"))
    assert all(text in first for text in ("Keep functions short.", "How this project is released.", CHECK))
    assert "6 != 5" in third and "Make the tests pass." in third
    made = git(chore.repo, "rev-parse", "chore/fix")
    assert git(chore.repo, "log", "-1", "--format=%P %s", made) == f"{chore.base} chore: 修好了 add."
    assert git(chore.repo, "diff", "--name-only", chore.base, made) == "calc.py"
    (result,), (approval,) = chore.items("result"), chore.items("approval")
    assert result["text"].splitlines()[2:7] == [
        "Job: chore",
        f"Repository: {chore.repo}",
        f"Branch: chore/fix ({made[:12]})",
        f"Check: {CHECK} passed on try 2",
        "Changes: 1 file changed, +1 -1: calc.py",
    ]
    assert f"inbox approve {approval['id'][:8]}" in result["text"]
    assert made[:12] in approval["text"] and "+    return a + b" in approval["text"]

    assert chore.run()["commit"] == made
    assert (len(chore.to_review()), len(chore.items("approval")), chore.pushes()) == (1, 1, [])

    assert "succeeded" in chore.approve().err
    (pull,) = chore.pull_requests()
    assert (chore.pushes(), pull["head"], pull["base"]) == ([made], "chore/fix", "main")
    assert (pull["title"], pull["body"]) == ("chore: 修好了 add.", f"Checked with: `{CHECK}`")
    assert any(pull["url"] in item["text"] for item in chore.items("result"))
    assert (git(chore.repo, "branch", "--show-current"), git(chore.repo, "rev-parse", "HEAD")) == ("mine", unfinished)
    assert git(chore.repo, "status", "--short") == "M calc.py"


def test_a_pushed_change_frees_its_worktree_and_is_not_offered_again(chore, cli, paths):
    chore.add_command("echo one > new.txt", "--pull-request")
    chore.run()
    chore.approve()
    for _ in range(2):  # the second time, the worktree that was pushed has gone
        chore.run()
        assert (chore.to_review(), chore.items("approval")) == ([], [])
        cli.ok("worktrees", "prune", "--keep", "1")
    (left,) = filter(lambda each: each.is_dir(), paths.worktrees.iterdir())
    (left / "new.txt").write_text("edited by hand")
    cli.ok("worktrees", "prune", "--keep", "0")
    assert len(chore.to_review()) == 1


@pytest.mark.parametrize("stage", ["fetch", "setup", "turn", "check", "branch", "push", "pull request"])
def test_a_kill_loses_no_work_and_repeats_no_push(chore, cli, paths, server, tmp_path, stage):
    stops = tmp_path / "stops"
    stops.mkdir()
    (stop := stops / "now").touch()
    wait = f"if [ -e {stop} ]; then touch {{}}; while [ -e {stop} ]; do sleep 0.05; done; exit 1; fi"
    pause = wait.format(reached := stops / "reached")
    setup = f"test ! -e .venv && {SETUP}; {pause}" if stage == "setup" else SETUP
    check = f"{wait.format('.venv/reached')}; {CHECK}" if stage == "check" else CHECK
    if stage in ("fetch", "branch"):
        chore.wrap_git(f"if [ $1 = {'fetch' if stage == 'fetch' else 'update-ref'} ]; then {pause}; fi")
    elif stage == "push":
        write_script(chore.remote / "hooks/post-receive", f"cat >> {tmp_path}/pushes; {pause}")
    elif stage == "pull request":
        write_script(tmp_path / "after-gh", pause)
    server.script("model", *((FIX[0], hangs) if stage == "turn" else FIX), *FIX)
    add(chore, "--allow-write", stops, setup=setup, check=check)

    def has_reached():
        in_turn = stage == "turn" and len(server.requests("model")) == 2
        return in_turn or reached.exists() or any(paths.worktrees.glob("*/.venv/reached"))

    argv = ["cron", "run", "chore", "--wait"]
    if pushing := stage in ("push", "pull request"):
        chore.run()
        argv = ["inbox", "approve", chore.items("approval")[0]["id"]]
    with subprocess.Popen([*OPENCLAW, *argv], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(has_reached, 60)
        finally:
            process.kill()
    stop.unlink()
    cli.ok("tasks", "maintenance", "--apply")
    assert len(cli.ok("tasks", "list", "--status", "lost", "--json").json["tasks"]) == 1
    assert len(chore.to_review()) == (stage not in ("fetch", "setup"))
    assert len(chore.pushes()) == pushing

    run = chore.run()
    assert run["status"] == "ok", run
    if stage != "pull request":  # which was opened, so nothing is left to offer
        assert "succeeded" in chore.approve().err
    assert (chore.pushes(), len(chore.pull_requests())) == ([git(chore.repo, "rev-parse", "chore/fix")], 1)
    assert git(chore.remote, "show", "chore/fix:calc.py") == RIGHT.strip()
