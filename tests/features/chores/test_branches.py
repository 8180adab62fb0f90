import os
import shutil
from pathlib import Path

import pytest

from openclaw_cli.core.chores import branch_name, is_branch_template
from openclaw_cli.host.forges.github import name_for_gh
from openclaw_cli.host.git import branches
from openclaw_cli.runner.stages import commit as branch
from tests.host.repos import commit, git, needs_sandbox, write_script
from tests.support.models import calls, says


@pytest.fixture
def wanted(chore, tmp_path):
    """The job copies this file into the project."""
    (file := tmp_path / "wanted").write_text("one\n")
    chore.add_command(f"cp {file} new.txt", "--pull-request")
    return file


def test_no_change_makes_no_branch(chore):
    chore.add_command("true", "--pull-request")
    assert (chore.run()["status"], chore.branches(), chore.items("approval")) == ("ok", ["main"], [])


def test_a_new_change_replaces_an_unpushed_commit_and_updates_its_pull_request(chore, cli, wanted):
    chore.run()
    (stale,) = chore.items("approval")
    wanted.write_text("two\n")
    second = chore.run()["commit"]
    assert "withdrawn" in cli("inbox", "approve", stale["id"]).err
    chore.approve()
    assert "commit" not in chore.run()
    wanted.write_text("three\n")
    third = chore.run()["commit"]
    (older,) = (each for each in cli.ok("tasks", "list", "--json").json["tasks"] if each["label"] == "Push of fix")
    chore.approve()
    assert "A later run has replaced" in cli("tasks", "retry", older["taskId"], "--wait").err
    assert (chore.pushes(), len(chore.pull_requests())) == ([second, third], 1)


def test_old_commits_are_forgotten_but_not_the_one_that_the_remote_holds(chore, wanted, monkeypatch):
    monkeypatch.setattr(branches, "_RECORDS_KEPT", 0)
    pushed = chore.run()["commit"]
    chore.approve()
    later = []
    for text in "abc":
        wanted.write_text(text)
        later.append(chore.run()["commit"])
    recorded = git(chore.repo, "for-each-ref", "--format=%(objectname)", "refs/openclaw").split()
    assert set(recorded) == {pushed, *later[1:]}
    chore.approve()
    assert chore.pushes() == [pushed, later[-1]]


def test_the_approved_commit_is_pushed_whatever_the_branch_holds_by_then(chore, wanted):
    shown = chore.run()["commit"]
    git(chore.repo, "checkout", "-q", "fix")
    mine = commit(chore.repo, {"private.txt": "not for the remote\n"})
    chore.approve()
    assert chore.pushes() == [shown]
    wanted.write_text("two\n")
    assert "is checked out" in chore.run()["error"]
    git(chore.repo, "checkout", "-q", "main")
    run = chore.run()
    assert (run["errorReason"], git(chore.repo, "rev-parse", "fix")) == ("branch", mine)
    assert "a commit that this job did not make" in run["error"]


@pytest.mark.parametrize("when", ["before", "after the look"])
def test_a_colleagues_commit_is_never_pushed_over(chore, wanted, when):
    theirs = commit(chore.colleague, {"theirs.txt": "x\n"})
    push = f"{shutil.which('git')} -C {chore.colleague} push -q origin HEAD:refs/heads/fix"
    if when == "before":
        git(chore.colleague, "push", "-q", "origin", "HEAD:refs/heads/fix")
    else:
        chore.wrap_git(f"[ $1 = ls-remote ] && {push}")
    chore.run()
    assert "Nothing was pushed" in chore.approve().err
    assert (git(chore.remote, "rev-parse", "fix"), chore.pull_requests()) == (theirs, [])


def test_a_remote_that_has_changed_since_the_approval_was_shown_gets_nothing(chore, wanted, tmp_path):
    chore.run()
    git(tmp_path, "init", "-q", "--bare", "other.git")
    git(chore.repo, "remote", "set-url", "origin", tmp_path / "other.git")
    assert "was approved" in chore.approve().err
    assert chore.branches(tmp_path / "other.git") == []


def test_a_rejected_change_is_not_offered_again(chore, cli, wanted):
    chore.run()
    cli.ok("inbox", "reject", "--kind", "approval")
    assert "you rejected" in chore.run()["pullRequest"]
    assert (chore.items("approval"), chore.pushes()) == ([], [])


@pytest.mark.parametrize("session", ["isolated", "session:work"])
def test_discarding_the_change_withdraws_its_push_until_a_run_makes_it_again(chore, cli, server, session):
    server.script("model", *[calls("write", path="new.txt", content="one\n"), says("Done.")] * 3)
    chore.add("--message", "Write it.", "--session", session, "--branch", "fix", "--pull-request")
    chore.run()
    chore.run()
    (stale,), (worktree,) = chore.items("approval"), chore.to_review()
    cli.ok("worktrees", "discard", worktree["name"])
    assert "withdrawn" in cli("inbox", "approve", stale["id"]).err
    made = chore.run()["commit"]
    chore.approve()
    assert chore.pushes() == [made]


def test_a_push_outlasts_apply_and_then_belongs_to_the_next_worktree_with_its_change(chore, cli, wanted):
    chore.run()
    cli.ok("worktrees", "apply", chore.to_review()[0]["name"])
    (waiting,) = chore.items("approval")
    chore.run()
    cli.ok("worktrees", "discard", waiting["id"])
    assert (chore.items("approval"), chore.to_review()) == ([], [])


def test_an_earlier_runs_id_does_not_approve_a_later_push_from_the_same_worktree(chore, cli, server):
    server.script("model", *(each for text in "ab" for each in (calls("write", path="a", content=text), says("Done."))))
    chore.add("--message", "Write it.", "--session", "session:work", "--branch", "fix", "--pull-request")
    first, second = chore.run(), chore.run()
    assert "waits for no decision" in cli("inbox", "approve", first["taskId"]).err
    cli.ok("inbox", "approve", second["taskId"])
    assert chore.pushes() == [second["commit"]]


def test_a_retry_after_gh_failed_only_opens_the_pull_request(chore, cli, wanted, tmp_path):
    made = chore.run()["commit"]
    (tmp_path / "signed-out").touch()
    chore.approve()
    (alert,) = chore.items("alert")
    assert "was pushed" in alert["text"] and "gh auth login" in alert["text"]
    (tmp_path / "signed-out").unlink()
    cli.ok("tasks", "retry", alert["text"].split()[-1], "--wait")
    assert (chore.pushes(), len(chore.pull_requests())) == ([made], 1)


def test_the_same_change_on_another_day_and_base_keeps_its_first_branch(chore, monkeypatch):
    chore.add_command("echo one > new.txt", "--pull-request", branch="deps/{date}")
    for day in (1, 2):
        monkeypatch.setattr(branch, "now_ms", lambda day=day: day * 86_400_000 + 43_200_000)
        chore.share({"news.txt": f"{day}\n"})
        first = chore.run()["branch"]
    assert first.startswith("deps/1970-01-0")
    assert (chore.branches(), len(chore.items("approval")), len(chore.to_review())) == ([first, "main"], 1, 1)


def test_an_approval_names_the_users_own_commits_that_would_go_too(chore):
    commit(chore.repo, {"draft.txt": "x\n"})
    chore.add("--command", r"printf 'a\033[2Kb' > new.txt", "--branch", "fix", "--pull-request")
    chore.run()
    text = chore.items("approval")[0]["text"]
    assert "also publishes 1 commit that origin lacks" in text and "Change draft.txt" in text
    assert r"+a\x1b[2Kb" in text


@needs_sandbox
def test_the_models_message_is_kept_and_its_hooks_do_not_run(chore, server, tmp_path):
    git(chore.repo, "config", "core.hooksPath", ".hooks")
    hooks = "pre-push reference-transaction post-commit"
    write = f"mkdir .hooks; for h in {hooks}; do printf '#!/bin/sh\\ntouch {tmp_path}/ran' > .hooks/$h; done"
    command = f"{write}; chmod +x .hooks/*; git add -A; git commit -qm 'Add hooks' -m 'For everyone.'"
    server.script("model", calls("exec", command=command), says("NO_REPLY"))
    chore.add("--message", "Add hooks.", "--setup", "mkdir env; touch env/a", "--branch", "fix", "--pull-request")
    made = chore.run()["commit"]
    assert git(chore.repo, "show", "--format=%B", "--name-only", made).split() == [
        *("Add", "hooks", "For", "everyone."),
        *sorted(f".hooks/{name}" for name in hooks.split()),
    ]
    write_script(chore.repo / ".hooks/pre-push", f"touch {tmp_path}/ran")  # as after `worktrees apply`
    chore.approve()
    assert (chore.pushes(), (tmp_path / "ran").exists()) == ([made], False)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://example.com/ada/app.git", "example.com/ada/app"),
        ("git@example.com:ada/app.git", "example.com/ada/app"),
        ("ssh://git@example.com:2222/ada/app/", "example.com/ada/app"),
        ("work:ada/app.git", None),
        ("https://example.com/team/ada/app", None),
        ("../ada/app.git", None),
        ("file:///ada/app.git", None),
    ],
)
def test_gh_is_told_the_repository_only_by_a_name_that_it_can_reach(url, name):
    assert name_for_gh(url) == name


@pytest.mark.parametrize("name", ["chore/{date}", "修复", "a.b", "-x", "a..b", "a b", "x.lock", "a/", "a/.b", "a:b"])
def test_branch_names_are_judged_as_git_does(name):
    try:
        git(Path.home(), "check-ref-format", "--branch", branch_name(name, "2026-01-01"))
    except AssertionError:
        assert not is_branch_template(name)
    else:
        assert is_branch_template(name)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--base main", "--base is for a project's worktree"),
        ("--project . --local --setup true", "--setup needs a worktree"),
        ("--project . --setup true", "needs a git repository"),
        ("--project . --pull-request", "--pull-request needs a branch"),
        ("--project . --branch x-{day}", "--branch is not a name"),
        ("--project . --branch x --pull-request --queue q", "--pull-request and --queue do not go together"),
        ("--project . --push", "--push needs a branch"),
        ("--project . --branch x --push --forge gitea", "--forge is for a job that opens a pull request"),
        ("--allow-write /srv", "--allow-write is for a model's tools"),
        ("--verify true --verify-attempts 1", "--verify-attempts is for a message job"),
        ("--verify true --allow-web", "--allow-web is for a model's tools"),
    ],
)
def test_options_that_cannot_work_are_refused_by_name(cli, tmp_path, monkeypatch, flags, said):
    monkeypatch.chdir(tmp_path)
    assert said in " ".join(cli("cron", "add", "--every", "1d", "--command", "true", *flags.split()).err.split())


def test_a_git_that_would_run_hooks_is_refused(chore, tmp_path, monkeypatch):
    """OPENCLAW_TEST_OLD_GIT names a real git 2.30. Without it, a wrapper drops what that git does not know."""
    stand_in = (
        f'[ "$1" = version ] && exec echo git version 2.30.2\nunset GIT_CONFIG_COUNT\nexec {shutil.which("git")} "$@"'
    )
    real = os.environ.get("OPENCLAW_TEST_OLD_GIT")
    chore.add_command("echo 2 > VERSION")
    for hook in ("post-index-change", "reference-transaction"):
        write_script(chore.repo / ".git/hooks" / hook, f"touch {tmp_path}/hook-ran")
    write_script(tmp_path / "old/git", f'exec {real} "$@"' if real else stand_in)
    monkeypatch.setenv("PATH", f"{tmp_path}/old:{os.environ['PATH']}")
    run = chore.run()
    assert (run["status"], (tmp_path / "hook-ran").exists()) == ("error", False)
    assert "git 2.30.2, and openclaw needs 2.31" in run["error"]
    refused = chore.cli("cron", "add", "--every", "1d", "--project", chore.repo, "--worktree", "--command", "true")
    assert (refused.code, "git 2.30.2" in refused.err) == (1, True)


@pytest.fixture
def vault(chore):
    """A filter that stands for git-crypt's, with base64 for the cipher."""
    chore.share({".gitattributes": "private/** filter=vault\n", "private/may.txt": "d2FnZXMgMTAwCg==\n"})
    git(chore.repo, "config", "filter.vault.clean", "base64")
    git(chore.repo, "config", "filter.vault.smudge", "base64 -d")
    return chore


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo wages > 'private/六月 1.txt'", "private/六月 1.txt"),
        ("echo wages > private/may.txt", "private/may.txt"),
        ("rm .gitattributes; echo wages > private/june.txt", "private/june.txt"),
        ("echo '*.key filter=vault' >> .gitattributes; echo wages > new.key", "new.key"),
    ],
)
def test_a_file_that_has_a_filter_is_not_committed(vault, command, named):
    vault.add_command(f"echo plain > notes.txt; {command}", "--pull-request")
    run = vault.run()
    assert (run["status"], vault.branches(), vault.items("approval")) == ("error", ["main"], [])
    assert f"filter vault, which {named} must" in run["error"]
    assert (git(vault.repo, "for-each-ref", "refs/openclaw"), len(vault.to_review())) == ("", 1)


def test_a_filter_on_other_files_or_on_a_deleted_one_stops_nothing(vault):
    vault.add_command("echo plain > notes.txt; rm private/may.txt")
    assert git(vault.repo, "show", f"{vault.run()['commit']}:notes.txt") == "plain"
