import os
import shutil
import subprocess
import sys

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.features.chores import worktrees
from openclaw_cli.features.cron import edit
from openclaw_cli.host.git import worktrees as host
from openclaw_cli.host.git.worktrees import ensure_worktree
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from tests.host.repos import git, make_repo, write_script
from tests.support.runs import make_spec
from tests.support.world import World

HOUR = 3_600_000


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo")


def begin(world, repo):
    (task,) = world.tick(HOUR)
    return task, ensure_worktree(
        repo, world.settings.paths.worktrees / world.read(tasks.spec_of, task.id).place.worktree
    )


def surplus(world, keep):
    return [entry.path for entry in worktrees.surplus(world.read(worktrees.listed, world.settings), keep)]


def test_one_in_use_is_spared_and_one_whose_folder_is_gone_is_not(paths, repo):
    world = World(paths)
    world.add("every 1h", AgentTurn("Tidy."), projects=(str(repo),))
    task, path = begin(world, repo)
    assert surplus(world, 0) == []
    world.finish(task)
    assert (surplus(world, 0), surplus(world, 1)) == ([path], [])
    shutil.rmtree(path)
    assert surplus(world, 1) == [path]


def test_a_persistent_session_keeps_one_worktree_while_its_job_exists(paths, repo):
    world = World(paths)
    job = world.add("every 1h", AgentTurn("Tidy."), projects=(str(repo),), session_target="session:notes")
    used = set()
    for _ in range(2):
        task, path = begin(world, repo)
        world.finish(task)
        used.add(path)
    assert (used, surplus(world, 0)) == ({path}, [])
    world.write(edit.remove, world.settings, job.id, world.now)
    assert surplus(world, 0) == [path]


def test_a_workers_worktree_is_not_on_this_machine(paths):
    world = World(paths)
    spec = make_spec(AgentTurn("Tidy."), id="3f2a9c1e", queue="gpu", project="/srv/app", worktree="app-3f2a9c1e")
    world.write(enqueue, world.settings, spec, "direct", world.now)
    with pytest.raises(UserError, match="not on this machine"):
        world.read(worktrees.find, world.settings, "3f2a9c1e")


def sweep(world, keep):
    swept = worktrees.sweep(world.read(worktrees.to_sweep, world.settings), keep)
    world.write(worktrees.record_sweep, swept, world.now)
    return [entry.path for entry in swept.removed]


def test_a_sweep_asks_git_about_two_worktrees_however_many_are_kept(paths, repo, monkeypatch):
    world, asked, made = World(paths), [], []
    monkeypatch.setattr(worktrees, "inspect_worktree", lambda path: asked.append(path) or host.inspect_worktree(path))
    world.add("every 1h", AgentTurn("Tidy."), projects=(str(repo),))
    for _ in range(6):
        task, path = begin(world, repo)
        (path / "a.txt").write_text("changed")
        made.append(path)
        world.finish(task)
        asked.clear()
        assert sweep(world, 0) == []
    assert len(asked) == 2
    # Each has its turn, so one that was made clean by hand still goes.
    (made[3] / "a.txt").write_text("one\n")
    removed = []
    for _ in made:
        world.go(1)
        removed += sweep(world, 0)
    assert removed == [made[3]]


def test_a_change_made_by_hand_after_the_check_is_safe(paths, repo):
    world = World(paths)
    world.add("every 1h", AgentTurn("Tidy."), projects=(str(repo),))
    made = []
    for _ in range(2):
        task, path = begin(world, repo)
        world.finish(task)
        made.append(path)
    assert sweep(world, 1) == made[:1]
    (made[1] / "mine.txt").write_text("keep")
    assert (sweep(world, 0), (made[1] / "mine.txt").exists()) == ([], True)


@pytest.mark.parametrize("step", ["worktree add", "read-tree", "removing"])
def test_what_a_kill_leaves_is_removed_and_unregistered(paths, repo, tmp_path, step):
    world = World(paths)
    world.add("every 1h", AgentTurn("Tidy."), projects=(str(repo),))
    (task,) = world.tick(HOUR)
    path = paths.worktrees / world.read(tasks.spec_of, task.id).place.worktree
    killing = f'{shutil.which("git")} "$@" || exit\ncase "$*" in "{step}"*) kill -9 $PPID;; esac'
    shim = write_script(tmp_path / "bin" / "git", killing)
    program = f"""
import os
from pathlib import Path
from openclaw_cli.host.git import worktrees
worktrees.ensure_worktree(Path({str(repo)!r}), path := Path({str(path)!r}))
worktrees.remove_tree = lambda folder: ((folder / "a.txt").unlink(), os.kill(os.getpid(), 9))
worktrees.remove_worktree(path)
"""
    env = {**os.environ, "PATH": f"{shim.parent}:{os.environ['PATH']}"}
    assert subprocess.run([sys.executable, "-c", program], env=env).returncode == -9
    world.finish(task)
    assert sweep(world, 10) == [path]
    assert (os.listdir(paths.worktrees), len(git(repo, "worktree", "list").splitlines())) == ([], 1)
