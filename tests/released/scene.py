"""What the recorder and the tests share: the stand-in services, and laying the recorded files out again."""

import contextlib
import hashlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

from tests.released import model
from tests.support.telegram import Telegram

RELEASES = {"0.1.0": 1, "0.2.0": 2}  # each with its store's format
_TESTS = Path(__file__).parents[1]
# Fixed, so that the project's one commit has the same id wherever it is made.
_COMMITTER = {
    f"GIT_{role}_{name}": value
    for role in ("AUTHOR", "COMMITTER")
    for name, value in (("NAME", "test"), ("EMAIL", "test@example.com"), ("DATE", "2020-01-01T00:00:00Z"))
}
_FILES_WRITTEN_AT = 1_600_000_000  # fixed too, since the store has the times of watched files


def folder_of(release):
    return Path(__file__).with_name(release)


def environment(root, path):
    return {"PATH": f"{root}/bin:{path}", "SHOP_KEY": "test-shop-key"}


def lasting_worktree(root, job_id):
    """The name that the releases give it, which depends on where the project is."""
    return "project-" + hashlib.sha256(f"{job_id} {root}/project".encode()).hexdigest()[:8]


def git(folder, *arguments, input=None):
    argv = ["git", "-C", folder, *arguments]
    return subprocess.run(argv, env=os.environ | _COMMITTER, input=input, check=True, capture_output=True).stdout


def write_files(root, files):
    for name, text in files.items():
        (file := root / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        file.chmod(0o700 if text.startswith("#!") else 0o600)
        if name.startswith("scans/"):
            os.utime(file, (_FILES_WRITTEN_AT, _FILES_WRITTEN_AT))


def make_project(folder):
    folder.mkdir(parents=True)
    (folder / "README").write_text("A project.\n")
    git(folder, "init", "--initial-branch=main", "--object-format=sha1")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Begin")


def make_counterparts(root):
    """The project's remote, a stand-in for gh, and an MCP server."""
    git(root, "clone", "--bare", "project", "remote")
    programs = {"bin/gh": "features/chores/gh.py", "bin/mail-server": "support/mcp_server.py"}
    script = f"#!/bin/sh\nexec '{sys.executable}' -S '{_TESTS}/{{}}' '{root}/bin' \"$@\"\n"
    write_files(root, {name: script.format(program) for name, program in programs.items()})


def serve(server):
    server.routes["model"] = model.answer
    server.routes["telegram"] = lambda request: request.reply(body={"ok": True, "result": {"message_id": 1}})
    server.routes["late"] = server.routes["large"] = server.routes["ping"] = server.routes["hook"]


class Scene:
    """A release's recorded state under `root`, with its times moved as if it had been recorded a moment ago."""

    def __init__(self, root, server, release):
        self.root, self.release, self._server = root, release, server
        self._data = folder_of(release)
        self._shift = int(time.time() * 1000) - int((self._data / "recorded-at").read_text())
        self.phone = Telegram(server)
        serve(server)
        make_project(root / "project")
        if (pack := self._data / "project.pack").exists():
            make_counterparts(root)
            git(root / "project", "unpack-objects", input=pack.read_bytes())
        (root / "state").mkdir(mode=0o700, exist_ok=True)
        write_files(root, self.read("files.json"))
        for pointer in root.glob("state/worktrees/*/.git"):
            git(pointer.parent, "reset")  # makes its index, which is not text
        with contextlib.closing(sqlite3.connect(root / "state/automation.db")) as store:
            store.execute("PRAGMA synchronous = OFF")
            store.executescript(self._filled("store.sql"))

    def rows(self, query):
        """Of the store as the release left it. Ask before any command has upgraded it."""
        with contextlib.closing(sqlite3.connect(self.root / "state/automation.db")) as store:
            assert store.execute("PRAGMA user_version").fetchone() == (RELEASES[self.release],)
            return store.execute(query).fetchall()

    def approval(self, title):
        return self.rows(f"SELECT id FROM inbox WHERE kind = 'approval' AND title LIKE '{title}'")[0][0]

    def task(self, label):
        """The one that is queued."""
        ((found,),) = self.rows(f"SELECT id FROM tasks WHERE status = 'queued' AND label = '{label}'")
        return found

    def messages(self):
        """Those sent through the Telegram accounts that do not listen."""
        return [each.json for each in self._server.requests("telegram") if each.path.endswith("/sendMessage")]

    def sent_to(self, chat):
        return [each["text"] for each in self.messages() if str(each["chat_id"]) == str(chat)]

    def read(self, name):
        return json.loads(self._filled(name))

    def _filled(self, name):
        text = (self._data / name).read_text(encoding="utf-8")
        text = re.sub(r"\b1\d{12}\b", lambda found: str(int(found[0]) + self._shift), text)
        text = re.sub(r"\b20[23]\d-\d\d-\d\dT[\d:]{8}\.\d{3}", self._moved, text)
        text = text.replace("@TODAY@", time.strftime("%Y-%m-%d", time.gmtime()))
        text = re.sub(r"@(\d+) ZEROS@", lambda found: "0" * int(found[1]), text)
        text = re.sub(r"@WORKTREE OF (\S+?)@", lambda found: lasting_worktree(self.root, found[1]), text)
        return text.replace("@ROOT@", str(self.root)).replace("@URL@", self._server.url)

    def _moved(self, found):
        moment = datetime.fromisoformat(found[0]) + timedelta(milliseconds=self._shift)
        return moment.isoformat(timespec="milliseconds")


def shape(value, path=""):
    """Each key of a JSON value with its type, as in `.jobs[].name string`. A null has no type."""
    kinds = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number", float: "number"}
    found = {f"{path or '.'} {kinds.get(type(value), '')}".rstrip()}
    if isinstance(value, dict):
        found.update(*(shape(each, f"{path}.{key}") for key, each in value.items()))
    elif isinstance(value, list):
        found.update(*(shape(each, f"{path}[]") for each in value))
    return found
