"""A Python project with a failing test, its remote, and a stand-in for gh."""

import json
import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.host.repos import commit, git, write_script
from tests.support.gateway import write_config
from tests.support.models import chain_config

SETUP = f"{sys.executable} -m venv --without-pip .venv"
CHECK = ".venv/bin/python -B -m unittest -q"
WRONG, RIGHT = (f"def add(a, b):\n    return a {sign} b\n" for sign in "*+")
TEST = """import unittest
from calc import add

class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""


class Chore:
    def __init__(self, cli, folder, copy_of=None):
        self.cli, self.folder = cli, folder
        self.remote, self.colleague, self.repo = folder / "remote.git", folder / "colleague", folder / "计算 app"
        self.base = self._copy_repositories(copy_of) if copy_of else self._make_repositories()
        write_script(self.remote / "hooks/post-receive", f"cat >> {folder}/pushes")
        write_script(folder / "bin/gh", f'exec {sys.executable} -S {Path(__file__).with_name("gh.py")} {folder} "$@"')

    def _make_repositories(self):
        folder = self.folder
        git(folder, "init", "-q", "--bare", "-b", "main", self.remote)
        git(folder, "clone", "-q", self.remote, self.colleague)
        git(self.colleague, "checkout", "-qB", "main")
        self.share({"calc.py": "def add(a, b):\n    return a - b\n"})
        git(folder, "clone", "-q", self.remote, self.repo)
        # Only a fetch brings these.
        return self.share({"test_calc.py": TEST, "AGENTS.md": "Keep functions short.\n"})

    def _copy_repositories(self, original):
        for each in (original.remote, original.colleague, original.repo):
            shutil.copytree(each, self.folder / each.name, ignore=shutil.ignore_patterns("*.sample"))
        for config in (self.colleague / ".git/config", self.repo / ".git/config"):
            config.write_text(config.read_text().replace(str(original.remote), str(self.remote)))
        git(self.repo, "update-index", "--refresh")
        return original.base

    def share(self, files, branch="main"):
        made = commit(self.colleague, files)
        git(self.colleague, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        return made

    def add(self, *flags):
        self.cli.ok("cron", "add", "--name", "chore", "--every", "1d", "--project", self.repo, *flags)

    def add_command(self, command, *flags, branch="fix"):
        self.add("--command", command, "--base", "origin/main", "--branch", branch, *flags)

    def run(self):
        return self.cli("cron", "run", "chore", "--wait").json["run"]

    def items(self, kind):
        return self.cli.ok("inbox", "list", "--kind", kind, "--json").json["items"]

    def approve(self):
        (item,) = self.items("approval")
        return self.cli("inbox", "approve", item["id"])

    def to_review(self):
        return [each for each in self.cli.ok("worktrees", "list", "--json").json["worktrees"] if each.get("changes")]

    def branches(self, where=None):
        return git(where or self.repo, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def pushes(self):
        file = self.folder / "pushes"
        return [line.split()[1] for line in file.read_text().splitlines()] if file.exists() else []

    def pull_requests(self):
        file = self.folder / "pulls.json"
        return json.loads(file.read_text()) if file.exists() else []

    def review(self, files, branch="fix"):
        """A reviewer adds a commit to the pushed branch."""
        git(self.colleague, "fetch", "-q")
        git(self.colleague, "checkout", "-q", "--detach", f"origin/{branch}")
        made = self.share(files, branch)
        git(self.colleague, "checkout", "-q", "main")
        return made

    def end_pull_request(self, how, branch="fix"):
        """`how` is merge, squash or close."""
        git(self.colleague, "fetch", "-q")
        if how != "close":
            git(self.colleague, "merge", "-q", "--squash" if how == "squash" else "--no-ff", f"origin/{branch}")
            self.share({"CHANGES": "Merged.\n"})
        ended = {"state": "CLOSED" if how == "close" else "MERGED", "headRefOid": git(self.remote, "rev-parse", branch)}
        (self.folder / "pulls.json").write_text(json.dumps([each | ended for each in self.pull_requests()]))

    def pushed_files(self, branch="fix"):
        """What the remote's branch has changed since it left main."""
        return git(self.remote, "diff", "--name-only", f"main...{branch}").split()

    def wrap_git(self, lines):
        """Shell that runs after each of our git calls. Set it before any run, since a program's place is remembered."""
        write_script(self.folder / "bin/git", f'{shutil.which("git")} "$@" || exit\n{lines}\nexit 0')


@pytest.fixture(scope="session")
def original_chore(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chore")
    with patch.dict(os.environ, {"PATH": os.environ["PATH"], "HOME": str(folder)}, clear=True):
        return Chore(None, folder)


@pytest.fixture
def chore(cli, paths, server, tmp_path, monkeypatch, original_chore):
    write_config(paths, chain_config(server, "model/small"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return Chore(cli, tmp_path, copy_of=original_chore)
