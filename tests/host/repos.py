"""Real repositories, set up as their user would."""

import subprocess

import pytest

from openclaw_cli.host.sandbox.confine import sandbox_problem

_PROBLEM = sandbox_problem()
needs_sandbox = pytest.mark.skipif(bool(_PROBLEM), reason=str(_PROBLEM))


def git(folder, *arguments):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    argv = ["git", *identity, "-c", "maintenance.auto=false", *map(str, arguments)]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout.strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", f"Change {', '.join(files)}")
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder):
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    commit(folder, {"a.txt": "one\n", "lib/b.txt": "two\n"})
    return folder


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
