"""The sandbox's guards against what a command leaves behind, and against a changed or too wide grant."""

import asyncio
import os
import subprocess
import sys

import pytest

from openclaw_cli.core.launchers import objection
from openclaw_cli.host.sandbox import linux
from openclaw_cli.host.sandbox.confine import confine
from tests.host.repos import git, make_repo, needs_sandbox, write_script

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")


def allowing(*entries):
    return {"tools": {"exec": {"allow": list(entries)}}}


@pytest.mark.parametrize(
    "entry", ["git fetch", "/usr/bin/env", "python3.12", "bash -c", "node x.js", "make test", "gh", "docker run"]
)
def test_a_program_that_starts_others_cannot_be_allowed(entry):
    assert "stays in the sandbox" in objection(entry)


@pytest.mark.parametrize(
    "entry", ["gh pr list", "docker ps", "python3 /opt/report.py", "df", "systemctl --user status"]
)
def test_others_can(entry):
    assert objection(entry) is None


@needs_sandbox
def test_a_listed_launcher_runs_in_the_sandbox_and_the_owner_learns_why(tools, outside):
    run = tools(config=allowing("env"))
    assert run.sh("env echo inside") == "inside"
    run.sh_fails(f"env cat {outside}")
    assert "--sandbox none" in run.notes[0]


def test_an_interpreter_runs_only_a_script_that_no_model_can_write(tools, tmp_path):
    owners, models = (write_script(folder / "report", "echo ran") for folder in (tmp_path / "bin", tools().workdir))
    run = tools(config=allowing(f"sh {owners}", f"sh {models}"))
    assert run.sh(f"sh {owners}") == "ran"
    assert "a model can write" in run.sh_fails(f"sh {models}")


@linux_only
@needs_sandbox
def test_temporary_files_are_on_disk_and_no_folder_is_left_open(tools, paths, outside):
    run = tools(allow_read=(str(outside.parent),))
    devices = run.sh("touch /tmp/a /dev/shm/a && stat -c %d /tmp/a /dev/shm/a").split()
    assert devices == [str(paths.state.stat().st_dev)] * 2
    assert "Read-only" in run.sh_fails("touch /dev/a")
    assert run.sh('for fd in /proc/[0-9]*/fd/*; do [ -d "$fd" ] && echo "$fd"; done; echo end') == "end"


@linux_only
@needs_sandbox
def test_a_granted_folder_that_becomes_a_link_after_its_check_shows_nothing_else(tools, owner, outside, tmp_path):
    (granted := tmp_path / "granted").mkdir()
    (granted / outside.name).write_text("public")
    bounds = tools(allow_read=(str(granted),)).run.bounds()

    async def read_after_the_swap():
        async with confine(bounds, owner, ["cat", str(granted / outside.name)], ()) as confined:
            if not linux._mounts_by_descriptor(confined.argv[0]):
                pytest.skip("needs bubblewrap's --bind-fd")
            granted.rename(tmp_path / "moved")
            granted.symlink_to(outside.parent)
            return subprocess.check_output(confined.argv, env=confined.env, pass_fds=confined.descriptors)

    assert asyncio.run(read_after_the_swap()) == b"public"


@needs_sandbox
def test_ordinary_work_in_a_new_repository_is_kept(tools):
    run = tools()
    run.sh("git init -q a && cd a && git commit -qm x --allow-empty && git config user.name Bo && git clone -q . ../b")
    run.sh("cd a && git worktree add -q ../c")
    assert (run.notes, git(run.workdir / "a", "config", "--local", "user.name")) == ([], "Bo")


@needs_sandbox
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        "git config core.fsmonitor 'touch {ran}'",
        "git config -f more core.fsmonitor 'touch {ran}' && git config include.path ../more",
        "git config core.fsmonitor 'touch {ran}' && mv .git/config real && ln -s ../real .git/config",
        "git config core.fsmonitor 'touch {ran}' && mv .git store && echo gitdir: store > .git",
        "printf '#!/bin/sh\\ntouch {ran}' > .git/hooks/post-index-change && chmod +x .git/hooks/*",
    ],
)
def test_a_nested_repository_runs_nothing_at_the_owners_git_status(tools, tmp_path, change, exists):
    run, ran = tools(), tmp_path / "ran"
    if exists:
        git(make_repo(run.workdir / "sub"), "config", "alias.mine", "status")
    begin = (
        "git init -q sub && cd sub && touch f && git add f && git config remote.o.url 'a\"b' && touch -t 200101010101 f"
    )
    run.sh_fails(f"{begin} && {change.format(ran=ran)}")
    subprocess.run(["git", "status"], cwd=run.workdir / "sub", capture_output=True)
    assert not ran.exists()
    assert run.notes[0].startswith("sub/")
    if "mv" not in change:
        key, value = ("alias.mine", "status") if exists else ("remote.o.url", 'a"b')
        assert git(run.workdir / "sub", "config", key) == value


@needs_sandbox
def test_the_owners_own_nested_settings_and_hooks_stay(tools):
    run = tools()
    repo = make_repo(run.workdir / "sub")
    git(repo, "config", "core.pager", "less")
    hook = write_script(repo / ".git/hooks/pre-push", "true")
    run.sh("git -C sub remote add origin ../elsewhere")
    assert (git(repo, "config", "core.pager"), os.path.exists(hook), run.notes) == ("less", True, [])
