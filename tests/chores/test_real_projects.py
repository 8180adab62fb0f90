"""Chores on real projects, with real package managers, registries and a forge. Only the model is scripted."""

import base64
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.chores.conftest import sh
from tests.host.repos import git
from tests.support.gateway import eventually
from tests.support.models import calls, says

pytestmark = [pytest.mark.real_projects, pytest.mark.timeout(600)]

PYPROJECT = """[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = []

[dependency-groups]
dev = ["pytest"]
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def turns(*commands):
    return [each for command in commands for each in (calls("exec", command=command), says("Added it, as asked."))]


def run(cli, name):
    entry = cli("cron", "run", name, "--wait").json["run"]
    is_clean = entry["status"] == "ok" and not entry.get("warnings") and entry["check"].get("runs", 1) == 1
    assert is_clean, f"{entry}\n{cli('tasks', 'logs', entry['taskId']).out}"
    return entry


def approve(cli):
    (item,) = cli.ok("inbox", "list", "--kind", "approval", "--json").json["items"]
    cli.ok("inbox", "approve", item["id"])


def changed(project, branch):
    """The files that the branch on the server has changed since it left main."""
    git(project, "fetch", "-q")
    return set(git(project, "diff", "--name-only", f"origin/main...origin/{branch}").split())


def manuals_chore():
    page = (Path(__file__).parents[2] / "docs/repositories.md").read_text(encoding="utf-8")
    (line,) = re.findall(r"(?m)^\$ openclaw (cron add --name deps .*)", page.replace("\\\n", ""))
    return shlex.split(line)


def test_the_manuals_uv_chore_goes_through_three_nights_and_a_review(cli, server, gitea, monkeypatch):
    (tools := Path.home() / ".local/bin").mkdir(parents=True)
    shutil.copy(shutil.which("uv"), tools)  # where its installer puts it
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    app = gitea.project("app")
    write(app, {"pyproject.toml": PYPROJECT, "test_app.py": "def test_app():\n    pass\n", ".gitignore": "*.pyc\n"})
    sh(app, "uv", "lock")
    gitea.publish(app)

    def pulls(state):
        return gitea.call("GET", f"repos/ada/app/pulls?state={state}")

    def adds(package):
        """Only the lock changes, so the check passes only if the environment is brought up to it."""
        return f"uv add --no-sync {package} && echo 'import {package}' > test_{package}.py"

    server.script("model", *turns(adds("six"), "echo Uses six. > NOTES", adds("idna"), adds("mccabe"), adds("toml")))
    cli.ok(*manuals_chore())

    first = run(cli, "deps")
    approve(cli)
    (pull,) = pulls("open")
    assert (pull["title"], pull["head"]["ref"]) == ("deps: Added it, as asked.", "chore/deps")
    assert changed(app, "chore/deps") == {"pyproject.toml", "uv.lock", "test_six.py"}

    content = base64.b64encode(b"Reviewed.\n").decode()
    gitea.call("POST", "repos/ada/app/contents/REVIEW", branch="chore/deps", content=content)
    assert cli.ok("agent", "--session-key", first["taskId"], "-m", "Say why.", "--json").json["check"]["passed"]
    approve(cli)
    run(cli, "deps")
    approve(cli)
    assert changed(app, "chore/deps") == {"pyproject.toml", "uv.lock", "test_six.py", "test_idna.py", "NOTES", "REVIEW"}
    assert len(pulls("all")) == 1

    # Gitea would squash the commit that it has last taken in.
    tip = git(app, "rev-parse", "origin/chore/deps")
    eventually(lambda: git(app, "ls-remote", "origin", "refs/pull/1/head").startswith(tip), 120)
    eventually(lambda: gitea.accepts("POST", "repos/ada/app/pulls/1/merge", Do="squash"), 120)
    run(cli, "deps")
    approve(cli)
    assert changed(app, "chore/deps") == {"pyproject.toml", "uv.lock", "test_mccabe.py"}
    assert git(app, "rev-parse", "origin/chore/deps^") == git(app, "rev-parse", "origin/main")

    gitea.call("PATCH", "repos/ada/app/pulls/2", state="closed")
    run(cli, "deps")
    approve(cli)
    assert changed(app, "chore/deps") == {"pyproject.toml", "uv.lock", "test_toml.py"}
    assert [each["number"] for each in pulls("open")] == [3]
    assert git(app, "status", "--short") == ""


def test_a_package_of_a_pnpm_monorepo_gains_a_dependency(cli, server, gitea):
    mono = gitea.project("mono")
    top = {"private": True, "scripts": {"prepare": "husky"}, "devDependencies": {"husky": "9.1.7"}}
    web = {"name": "web", "scripts": {"test": "node index.js"}, "dependencies": {"util": "workspace:*"}}
    write(
        mono, {"package.json": top, "pnpm-workspace.yaml": "packages: [packages/*]\n", ".gitignore": "node_modules\n"}
    )
    write(mono / "packages", {"web/package.json": web, "web/index.js": "require('util')\n"})
    write(mono / "packages", {"util/package.json": {"name": "util", "version": "1.0.0"}})
    sh(mono, "pnpm", "install", "--lockfile-only", "--ignore-scripts")
    gitea.publish(mono)
    config = (mono / ".git/config").read_text()
    server.script("model", *turns("""pnpm add is-number@7.0.0 && echo "require('is-number')" >> index.js"""))
    cli.ok(
        "cron", "add", "--name", "web", "--manual", "--project", mono / "packages/web", "--message", "Add is-number.",
        "--allow-network", "--base", "origin/main", "--setup", "pnpm install --frozen-lockfile",
        "--verify", "pnpm test", "--branch", "deps", "--push",
    )  # fmt: skip
    run(cli, "web")
    approve(cli)
    assert changed(mono, "deps") == {"pnpm-lock.yaml", "packages/web/package.json", "packages/web/index.js"}
    assert ((mono / ".git/config").read_text(), gitea.call("GET", "repos/ada/mono/pulls")) == (config, [])


def test_a_project_with_a_submodule_and_lfs_gains_a_dependency(cli, server, gitea, tmp_path):
    library, site = gitea.project("library"), gitea.project("site")
    write(library, {"index.js": "module.exports = 7\n"})
    gitea.publish(library)
    sh(site, "git", "lfs", "install")
    git(site, "submodule", "-q", "add", "../library.git", "vendor")
    write(site, {"package.json": {"name": "site"}, ".gitignore": "node_modules\n"})
    write(site, {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    sh(site, "npm", "install", "--package-lock-only", "--no-audit")
    gitea.publish(site)
    # As in a new clone, so it has to come from the server.
    git(site, "submodule", "-q", "deinit", "vendor")
    code = "require('assert')(require('is-number')(require('./vendor')))"
    work = f'npm install --no-audit is-number@7.0.0 && echo "{code}" > test.js && seq 9999 > data.bin'
    server.script("model", *turns(work))
    cli.ok(
        "cron", "add", "--name", "site", "--manual", "--project", site, "--message", "Add is-number.",
        "--allow-network", "--base", "origin/main", "--setup", "npm ci --no-audit", "--verify", "node test.js",
        "--branch", "deps", "--pull-request", "--forge", "gitea",
    )  # fmt: skip
    run(cli, "site")
    approve(cli)
    assert changed(site, "deps") == {"package.json", "package-lock.json", "test.js", "data.bin"}
    assert "oid sha256:" in git(site, "show", "origin/deps:data.bin")
    git(tmp_path, "clone", "-q", "--branch", "deps", f"{gitea.url}/ada/site.git", "fresh")
    assert (tmp_path / "fresh/data.bin").read_text().split()[-1] == "9999"
