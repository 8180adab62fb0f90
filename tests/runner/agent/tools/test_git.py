"""git, as a model uses it through exec."""

import shutil
import sys
from pathlib import Path

import pytest

from openclaw_cli.host.git.worktrees import ensure_worktree, inspect_worktree
from tests.host.repos import commit, git, make_repo, needs_sandbox, write_script

pytestmark = needs_sandbox
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap gets a stand-in git folder")

COMMIT = "echo changed > a.txt && git add -A && git commit -qm Work"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo")


@pytest.fixture
def worktree(repo, paths):
    return ensure_worktree(repo, paths.worktrees / "run")


@pytest.fixture(params=["our worktree", "the checkout", "a worktree of the user's"])
def place(request, repo, tmp_path):
    if request.param == "a worktree of the user's":
        git(repo, "worktree", "add", "-q", "-b", "side", tmp_path / "side")
        return tmp_path / "side"
    return repo if request.param == "the checkout" else request.getfixturevalue("worktree")


def test_a_commit_lasts_and_has_the_users_name(tools, repo, place):
    git(repo, "config", "--global", "user.name", "Grace")
    run = tools(place)
    run.sh("echo new > c.txt && git add c.txt")
    assert run.sh("git status --short") == "A  c.txt"
    run.sh(COMMIT)
    assert git(place, "log", "-1", "--format=%s by %an") == run.sh("git log -1 --format='%s by %an'") == "Work by Grace"
    assert git(place, "status", "--short") == ""
    git(repo, "fsck", "--strict")
    assert not run.notes


def test_hooks_and_config_stay_as_they_are(tools, repo, place):
    config, pointer = (repo / ".git/config").read_text(), git(place, "rev-parse", "--git-common-dir")
    run = tools(place)
    run.sh_fails("git config core.fsmonitor ./mine")
    run.sh_fails(f"echo '[alias]' >> {repo}/.git/config")
    run.sh_fails(f"touch {repo}/.git/hooks/pre-commit")
    run.sh_fails("mv .git moved")
    run.sh(f"own=$(git rev-parse --git-dir); echo {place} > $own/commondir; touch $own/config.worktree; true")
    assert ((repo / ".git/config").read_text(), git(place, "rev-parse", "--git-common-dir")) == (config, pointer)
    assert not list((repo / ".git").rglob("config.worktree"))


@pytest.mark.parametrize("present", [True, False])
def test_so_do_those_kept_among_the_working_files(tools, repo, present):
    git(repo, "config", "core.hooksPath", "dev/hooks")
    git(repo, "config", "include.path", "../team.gitconfig")
    if present:
        commit(repo, {"dev/hooks/README": "", "team.gitconfig": ""})
    run = tools(repo)
    run.sh_fails("mkdir -p dev/hooks && touch dev/hooks/pre-commit")
    run.sh_fails("echo '[alias]' >> team.gitconfig")
    run.sh_fails("mv dev moved")
    run.sh(f"touch dev/notes && {COMMIT}")
    assert git(repo, "status", "--short") == ""


def test_a_worktree_cannot_touch_the_users_files_branches_or_history(tools, repo, worktree):
    before = git(repo, "for-each-ref")
    run = tools(worktree)
    run.sh(COMMIT)
    for command in (f"cat {repo}/a.txt", "git update-ref refs/heads/main HEAD", "git branch mine", "git tag mine"):
        run.sh_fails(command)
    assert (git(repo, "for-each-ref"), git(repo, "status", "--short")) == (before, "")
    assert inspect_worktree(worktree).unmerged_commits == 1


@on_linux
def test_a_worktree_cannot_delete_objects_or_hold_a_branch(tools, repo, worktree):
    git(repo, "branch", "side")
    tools(worktree).sh("git switch -q side")
    assert "were not kept" in tools(worktree).sh_fails(f"rm -rf {repo}/.git/objects*")
    git(repo, "fsck", "--strict")
    assert git(worktree, "branch", "--show-current") == ""


def test_housekeeping_loses_nothing(tools, repo, place):
    git(repo, "tag", "v1")
    tools(place).sh(f"{COMMIT} && (git gc -q --prune=now; git repack -qad; true)")
    git(repo, "fsck", "--strict")
    assert git(place, "show", "HEAD:a.txt", "v1:a.txt") == "changed\none"


def test_housekeeping_spares_what_only_another_worktree_holds(tools, repo, worktree):
    commit(worktree, {"a.txt": "only here\n"})
    tools(repo).sh("git gc -q --prune=now; git prune; true")
    assert git(worktree, "show", "HEAD:a.txt") == "only here"


def test_branches_merges_and_stashes_in_the_checkout(tools, repo):
    run = tools(repo)
    run.sh(f"git switch -qc topic && {COMMIT} && git switch -q main")
    run.sh("echo draft > lib/b.txt && git stash -q && git merge -q --no-ff --no-commit topic")
    run.sh("git commit -qm Merge && git stash pop -q")
    assert len(git(repo, "log", "-1", "--format=%p").split()) == 2
    assert git(repo, "status", "--short") == "M lib/b.txt"


def test_a_subfolder_and_a_read_only_run_can_read_history(tools, worktree):
    assert "a.txt" in tools(worktree / "lib").sh("echo x > b.txt && git commit -qam Work && git log --stat")
    reader = tools(worktree, sandbox="read-only")
    assert reader.sh("git status --short; git log -1 --format=%s") == "Work"
    reader.sh_fails("git commit --allow-empty -m More")


def test_the_users_own_hooks_run_inside_the_sandbox(tools, repo, worktree, outside):
    write_script(repo / ".git/hooks/pre-commit", f"echo checked; echo x > {outside}; true")
    assert "checked" in tools(worktree).sh(COMMIT)
    assert outside.read_text() == "dear diary"


def test_the_global_ignore_list_holds(tools, worktree, tmp_path):
    (tmp_path / "home/.config/git").mkdir(parents=True)
    (tmp_path / "home/.config/git/ignore").write_text(".env\n")
    assert tools(worktree).sh("touch .env kept; git status --short") == "?? kept"


def test_a_pointer_that_an_earlier_run_wrote_opens_no_repository(tools, repo):
    tools().sh(f"echo 'gitdir: {repo}/.git' > .git")
    tools().sh_fails(f"cat {repo}/.git/HEAD")


@on_linux
def test_what_cannot_be_kept_is_said(tools, repo, worktree):
    run = tools(worktree)
    forged = f"{repo}/.git/objects/ab/{'c' * 38}"
    assert "corrupt" in run.sh_fails(f"mkdir -p $(dirname {forged}) && touch {forged}")
    git(repo, "fsck", "--strict")
    run.sh(COMMIT)
    assert "must finish within one command" in run.sh_fails("git rebase -q --exec false HEAD~; true")
    assert len(run.notes) == 2


@on_linux
def test_a_persons_lock_on_the_index_is_respected(tools, repo):
    (repo / ".git/index.lock").touch()
    assert "index was not kept" in tools(repo).sh_fails("touch c.txt && git add c.txt")
    assert (repo / ".git/index.lock").exists()


def test_a_submodule_is_a_project_too(tools, repo, tmp_path):
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", make_repo(tmp_path / "part"), "part")
    run = tools(repo / "part")
    run.sh(COMMIT)
    run.sh_fails("git config core.fsmonitor ./mine")
    assert git(repo / "part", "log", "-1", "--format=%s") == "Work"


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_commit_lasts_in_a_worktree_of_a_reftable_repository(tools, tmp_path, paths, is_ours):
    git(tmp_path, "config", "--global", "init.defaultRefFormat", "reftable")
    repo, place = make_repo(tmp_path / "repo"), tmp_path / "side"
    if not (repo / ".git/reftable").is_dir():
        pytest.skip("needs git 2.47 or later")
    git(repo, "branch", "old")
    if is_ours:
        place = ensure_worktree(repo, paths.worktrees / "run")
    else:
        git(repo, "worktree", "add", "-q", "--detach", place)
    before = git(repo, "for-each-ref")
    run = tools(place, allow_read=(str(Path(shutil.which("git")).resolve().parents[1]),))
    run.sh(COMMIT)
    run.sh("git commit -q --allow-empty -m More")
    assert git(place, "log", "-2", "--format=%s") == "More\nWork"
    assert git(place, "status", "--short") == ""
    if is_ours:
        run.sh_fails("git branch mine")
        run.sh("git switch -q old")
        assert git(place, "rev-parse", "HEAD") == git(repo, "rev-parse", "old")
        assert git(place, "branch", "--show-current") == ""
        assert "not kept" in run.sh_fails("echo ../../config > $(git rev-parse --git-dir)/reftable/tables.list")
    assert git(repo, "for-each-ref") == before
    git(repo, "fsck", "--strict")
