"""A real Gitea on loopback, and a user who has signed in to it with tea."""

import json
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.host.repos import git
from tests.support.gateway import eventually, write_config
from tests.support.models import chain_config

CONFIG = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""


def sh(folder, *argv):
    done = subprocess.run([*map(str, argv)], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout.strip()


class Gitea:
    def __init__(self, url, token):
        self.url, self.token = url, token

    def call(self, method, path, **body):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self.url}/api/v1/{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return json.loads(answer.read() or "null")

    def accepts(self, method, path, **body):
        """Whether the call works by now. Gitea starts, and takes in a push, in its own time."""
        try:
            self.call(method, path, **body)
        except OSError:
            return False
        return True

    def project(self, name):
        """An empty repository there, and the user's checkout of it."""
        self.call("POST", "user/repos", name=name, default_branch="main", private=True)
        (folder := Path.home() / "code" / name).mkdir(parents=True)
        git(folder, "init", "-q", "-b", "main")
        git(folder, "remote", "add", "origin", f"{self.url}/ada/{name}.git")
        return folder

    def publish(self, folder):
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Start")
        git(folder, "push", "-q", "origin", "main")
        eventually(lambda: not self.call("GET", f"repos/ada/{folder.name}")["empty"], 60)


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    assert os.geteuid(), "These tests are for a user who is not root. Run: make test-chores"
    folder = tmp_path_factory.mktemp("gitea")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "app.ini").write_text(CONFIG.format(folder=folder, port=port))
    program = ("env", f"HOME={folder}", "gitea", "--config", folder / "app.ini")
    sh(folder, *program, "migrate")
    account = ("--username", "ada", "--email", "ada@example.org", "--password", os.urandom(12).hex())
    sh(folder, *program, "admin", "user", "create", *account, "--must-change-password=false")
    token = sh(folder, *program, "admin", "user", "generate-access-token", "-u", "ada", "--scopes", "all", "--raw")
    made = Gitea(f"http://127.0.0.1:{port}", token.split()[-1])
    with (folder / "log").open("w") as log, subprocess.Popen([*program, "web"], stdout=log, stderr=log) as process:
        try:
            eventually(lambda: made.accepts("GET", "user"), 120)
            yield made
        finally:
            process.kill()


@pytest.fixture
def gitea(gitea_server, paths, server, registries):
    write_config(paths, chain_config(server, "model/small"))
    home, url, token = Path.home(), gitea_server.url, gitea_server.token
    git(home, "config", "--global", "credential.helper", "store")
    (home / ".git-credentials").write_text(url.replace("//", f"//ada:{token}@") + "\n")
    sh(home, "tea", "login", "add", "--name", "local", "--url", url, "--token", token)
    return gitea_server


@pytest.fixture(scope="session")
def own_surroundings():
    """The developer's proxy and registry settings, read before a test replaces the home folder."""
    files = (Path.home() / name for name in (".npmrc", ".config/uv/uv.toml"))
    settings = {file.relative_to(Path.home()): file.read_text() for file in files if os.path.isfile(file)}
    return settings, {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}


@pytest.fixture
def registries(own_surroundings, monkeypatch):
    settings, proxies = own_surroundings
    for name, text in settings.items():
        (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / name).write_text(text)
    for name, value in (proxies | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
