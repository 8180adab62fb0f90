import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git.command import check_git
from openclaw_cli.host.git.worktrees import (
    WorktreeState,
    apply_worktree,
    ensure_worktree,
    finish_setup,
    inspect_worktree,
    remove_worktree,
    worktree_diff,
    worktree_size,
)
from tests.host.repos import commit, git, make_repo, write_script


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "my repo")


@pytest.fixture
def tree(repo, paths):
    return ensure_worktree(repo, paths.worktrees / "run")


def registered(repo):
    return len(git(repo, "worktree", "list").splitlines()) - 1


def test_a_worktree_starts_from_head_and_adds_no_branch(repo, paths):
    (repo / "a.txt").write_text("unsaved\n")
    path = paths.worktrees / "run"
    assert ensure_worktree(repo / "lib", path) == path / "lib"
    assert ((path / "a.txt").read_text(), (repo / "a.txt").read_text()) == ("one\n", "unsaved\n")
    assert git(repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert (inspect_worktree(path), worktree_diff(path), apply_worktree(path).files) == (WorktreeState(True), "", [])
    assert worktree_size(path) == 8 + (path / ".git").stat().st_size
    remove_worktree(path)
    assert (registered(repo), os.listdir(paths.worktrees), inspect_worktree(path)) == (0, [], WorktreeState(False))


def test_it_is_kept_between_runs_but_not_between_repositories(repo, tree, tmp_path):
    (tree / "notes").touch()
    assert (ensure_worktree(repo, tree) / "notes").exists()
    with pytest.raises(UserError, match="is a worktree of"):
        ensure_worktree(make_repo(tmp_path / "other"), tree)


def test_many_are_made_at_once(repo, paths):
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(lambda name: ensure_worktree(repo, paths.worktrees / name), "abcdef"))
    assert registered(repo) == 6 and all((path / "a.txt").exists() for path in made)


def test_one_that_cannot_be_made_leaves_nothing(repo, paths, tmp_path):
    for folder in (repo / "untracked", tmp_path / "plain"):
        folder.mkdir()
    git(tmp_path, "init", "-q", "new")
    for project, words in (("my repo/untracked", "no folder"), ("plain", "not in a git"), ("new", "no commit")):
        with pytest.raises(UserError, match=words):
            ensure_worktree(tmp_path / project, paths.worktrees / "run")
    assert (registered(repo), os.listdir(paths.worktrees)) == (0, [])


def test_a_repository_in_the_place_of_a_file_is_seen(tree):
    (tree / "a.txt").unlink()
    git(tree, "init", "-q", "a.txt")
    assert "Nested repositories, not shown: a.txt/" in worktree_diff(tree)


def test_every_kind_of_change_is_shown_and_applied(repo, tree):
    commit(tree, {"a.txt": "changed\n", ".gitignore": "*.log\n"})
    shutil.rmtree(tree / "lib")
    (tree / "lib").write_text("now a file\n")
    (tree / "图 1.bin").write_bytes(b"\0\xff")
    (tree / "link").symlink_to("a.txt")
    (tree / "build.log").touch()
    write_script(tree / "bin/run", "true")
    (repo / "mine.txt").write_text("unrelated\n")
    status = git(tree, "status", "--short")
    summary = "7 files changed, +6 -2: .gitignore, a.txt, bin/run and 4 more"
    assert inspect_worktree(tree) == WorktreeState(True, True, 1, summary, ANY)
    assert "-one\n+changed\n" in worktree_diff(tree)
    assert apply_worktree(tree).files == [".gitignore", "a.txt", "bin/run", "lib", "lib/b.txt", "link", "图 1.bin"]
    assert ((repo / "link").read_text(), (repo / "图 1.bin").read_bytes()) == ("changed\n", b"\0\xff")
    assert os.access(repo / "bin/run", os.X_OK) and (repo / "lib").is_file() and not (repo / "build.log").exists()
    assert (git(repo, "diff", "--cached"), git(tree, "status", "--short")) == ("", status)


@pytest.mark.parametrize(
    ("mine", "theirs", "staged"),
    [("a.txt", "a.txt", False), ("a.txt", "a.txt", True), ("c", "c", False), ("c", "c/d", False), ("c/d", "c", False)],
)
def test_apply_overwrites_no_local_edit(repo, tree, mine, theirs, staged):
    commit(tree, {theirs: "theirs\n", "lib/b.txt": "theirs\n"})
    (repo / mine).parent.mkdir(exist_ok=True)
    (repo / mine).write_text("mine\n")
    if staged:
        git(repo, "add", mine)
    with pytest.raises(UserError, match=f"overwrite your own {mine}"):
        apply_worktree(tree)
    assert ((repo / mine).read_text(), (repo / "lib/b.txt").read_text()) == ("mine\n", "two\n")


def test_apply_is_all_or_nothing_when_the_checkout_has_moved_on(repo, tree):
    commit(tree, {"a.txt": "theirs\n", "lib/b.txt": "theirs\n"})
    commit(repo, {"lib/b.txt": "mine\n"})
    with pytest.raises(UserError, match="no longer fit"):
        apply_worktree(tree)
    assert git(repo, "status", "--short") == ""


def test_work_is_removed_only_by_force_or_once_merged(repo, tree):
    head = commit(tree, {"a.txt": "changed\n"})
    with pytest.raises(UserError, match="1 unmerged commit"):
        remove_worktree(tree)
    git(repo, "merge", "-q", head)
    assert inspect_worktree(tree).unmerged_commits == 0
    write_script(tree / "cache/tool", "true").parent.chmod(0o500)
    with pytest.raises(UserError, match="uncommitted changes"):
        remove_worktree(tree)
    remove_worktree(tree, force=True)
    assert not tree.exists() and registered(repo) == 0


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_the_index_hides_still_counts(tree, flag):
    git(tree, "update-index", flag, "a.txt")
    (tree / "a.txt").write_text("changed\n")
    assert inspect_worktree(tree).dirty
    assert "+changed" in worktree_diff(tree)


def test_a_sparse_checkout_is_not_a_deletion(repo, paths):
    if tuple(map(int, check_git().split(".")[:2])) < (2, 36):
        pytest.skip("before git 2.36 a new worktree is never sparse")
    git(repo, "sparse-checkout", "set", "docs")
    tree = ensure_worktree(repo, paths.worktrees / "run")
    assert not (tree / "lib").exists()
    assert inspect_worktree(tree) == WorktreeState(True)


def test_a_folder_deleted_by_hand_is_made_again_unless_it_held_commits(repo, tree):
    shutil.rmtree(tree)
    commit(ensure_worktree(repo, tree), {"a.txt": "changed\n"})
    shutil.rmtree(tree)
    assert inspect_worktree(tree) == WorktreeState(False, unmerged_commits=1)
    with pytest.raises(UserError, match="unmerged"):
        ensure_worktree(repo, tree)


@pytest.mark.parametrize("lost", ["repository", "record"])
def test_what_git_cannot_judge_is_kept(repo, tree, lost):
    if lost == "repository":
        shutil.rmtree(repo)
    else:
        tree.with_name(".run.json").write_text("{")
    assert "changes unknown" in inspect_worktree(tree).changes
    with pytest.raises(UserError):
        remove_worktree(tree)
    remove_worktree(tree, force=True)
    assert not tree.exists()


def test_our_git_calls_run_no_program_from_the_repository(repo, paths, tmp_path):
    commit(repo, {".gitattributes": "*.txt filter=tidy diff=tidy\n"})
    spy = write_script(tmp_path / "spy", f'echo "$0 $*" >> {tmp_path}/ran; cat')
    keys = ("core.fsmonitor", "filter.tidy.clean", "filter.tidy.smudge", "diff.tidy.textconv", "diff.external")
    nested = make_repo(tmp_path / "nested")
    for key in keys:
        git(repo, "config", key, spy)
        git(nested, "config", key, spy)
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        (repo / ".git/hooks" / hook).symlink_to(spy)
    tree = ensure_worktree(repo, paths.worktrees / "run")
    (tree / "a.txt").write_text("changed\n")
    (tree / ".git").write_text(f"gitdir: {nested}/.git\n")
    assert apply_worktree(tree).files == ["a.txt"]
    nested.rename(tree / "nested")
    assert "nested/" in inspect_worktree(tree).changes and "Nested repositories" in worktree_diff(tree)
    with pytest.raises(UserError, match="nested repository"):
        apply_worktree(tree)
    remove_worktree(tree, force=True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("applied", [False, True])
def test_files_that_a_run_made_and_git_ignores_outlive_the_worktree(repo, paths, applied):
    (repo / ".git" / "info").mkdir(exist_ok=True)
    (repo / ".git" / "info" / "exclude").write_text("*.csv\nout/\n*.pyc\ntarget/\n")
    tree = ensure_worktree(repo, paths.worktrees / "run", setup="make")

    def write(*names):
        for name in names:
            (tree / name).parent.mkdir(exist_ok=True)
            (tree / name).write_text(name)

    write("out/fetched", "data/fetched")
    finish_setup(tree, [])
    inspect_worktree(tree)  # as a run does before it writes
    made = ["audit.csv", "data/result", "out/报告"]
    write(*made, "__pycache__/a.pyc", "target/CACHEDIR.TAG", "target/program")
    kept = remove_worktree(tree, applied=applied)
    assert sorted(each.read_text() for each in kept.rglob("*") if each.is_file()) == made
    assert not tree.exists()
