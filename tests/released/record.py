"""Write a release's folder here by using that release, installed apart with its temporal, acp and mcp extras.

python -m tests.released.record RELEASE PATH/TO/bin/openclaw

0.1.0 is commit 2a04a51, and 0.2.0 is bc4b892.
"""

import contextlib
import json
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.released import use_0_1, use_0_2
from tests.released.scene import Scene, environment, folder_of, git, lasting_worktree, serve, shape
from tests.support.gateway import eventually
from tests.support.loopback import Loopback

# A release is put to the uses of those before it, and then to its own.
USES = {"0.1.0": [use_0_1], "0.2.0": [use_0_1, use_0_2]}
KEPT = (
    *("*.*", "crontab", "builds", "stages", "scans/*", "granted/*", "state/config.toml", "state/gateway.log"),
    *(f"project/.git/{each}" for each in ("config", "refs/**/*", "worktrees/*/*")),
    *(f"state/{folder}/**/*" for folder in ("workspace*", "hooks", "worktrees", "attachments", "groups")),
)


class Installed:
    """A release's program, with a home and a state folder of its own under `root`."""

    def __init__(self, program, root, server):
        self.program, self.root, self._url = program, root, server.url
        (root / "home").mkdir()
        places = {"HOME": str(root / "home"), "OPENCLAW_STATE_DIR": str(root / "state")}
        variables = {"TZ": "UTC", **places, **environment(root, os.defpath)}
        self.options = {"cwd": root, "env": variables, "stdin": subprocess.DEVNULL}

    def __call__(self, line, check=True):
        done = subprocess.run(self.argv(line), capture_output=True, text=True, **self.options)
        assert not (check and done.returncode), f"{line}: {done.stdout}{done.stderr}"
        return done.stdout

    def argv(self, line):
        return [self.program, *shlex.split(line.replace("@ROOT@", str(self.root)).replace("@URL@", self._url))]

    def add_jobs(self, lines):
        for line in lines.replace("\n    ", " ").strip().splitlines():
            self(f"cron add --name {line}")

    def sql(self, query):
        with contextlib.closing(sqlite3.connect(self.root / "state/automation.db")) as store:
            return [row[0] for row in store.execute(query)]

    @contextlib.contextmanager
    def process(self, line, ended_by):
        process = subprocess.Popen(self.argv(line), stderr=subprocess.DEVNULL, **self.options)
        try:
            yield process
        finally:
            process.send_signal(ended_by)
            process.wait()

    @contextlib.contextmanager
    def gateway(self, ended_by=signal.SIGTERM):
        with self.process("gateway run", ended_by) as process:
            log = self.root / "state/gateway.log"
            eventually(lambda: log.exists() and f"ready (pid {process.pid})" in log.read_text())
            yield

    def save(self, file, content):
        """Write it with placeholders for what is long, or differs from one machine or day to the next."""
        text = content if isinstance(content, str) else json.dumps(content, indent=1, ensure_ascii=False)
        text = text.replace(str(self.root), "@ROOT@").replace(self._url, "@URL@")
        text = text.replace(time.strftime("'%Y-%m-%d'", time.gmtime()), "'@TODAY@'")
        for job in self.sql("SELECT id FROM jobs"):
            text = text.replace(lasting_worktree(self.root, job), f"@WORKTREE OF {job}@")
        text = re.sub("0{100,}", lambda found: f"@{len(found[0])} ZEROS@", text)
        file.write_text(f"{text}\n", encoding="utf-8")


def dump(run):
    """The store as SQL. Paths that it keeps as bytes are spelt out, so that they can have a placeholder too."""
    with contextlib.closing(sqlite3.connect(run.root / "state/automation.db")) as store:
        (number,) = store.execute("PRAGMA user_version").fetchone()
        text = "\n".join(["PRAGMA journal_mode = WAL;", *store.iterdump(), f"PRAGMA user_version = {number};"])
    for file in run.root.glob("scans/*"):
        text = text.replace(f"X'{bytes(file).hex().upper()}'", f"CAST('{file}' AS BLOB)")
    return text


def record_state(run, data):
    (data / "recorded-at").write_text(f"{int(time.time() * 1000)}\n")
    run.save(data / "store.sql", dump(run))
    files = sorted(file for each in KEPT for file in run.root.glob(each) if file.is_file() and file.name != "index")
    run.save(data / "files.json", {str(file.relative_to(run.root)): file.read_text() for file in files})
    objects = git(run.root / "project", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    (data / "project.pack").write_bytes(git(run.root / "project", "pack-objects", "--stdout", input=objects))
    names = run.sql("SELECT name FROM jobs ORDER BY name")
    jobs = {name: [json.loads(run(f"cron {verb} {name}")) for verb in ("get", "runs")] for name in names}
    run.save(data / "jobs.json", jobs)


def record_json_keys(run, server, release):
    """On the recorded state laid out anew, as the test has it."""
    Scene(run.root, server, release)
    ids = {name: run.sql(query)[0] for use in USES[release] for name, query in use.IDS.items()}

    def keys(calls):
        lines = [each.strip().format(**ids) for each in calls.strip().replace("\n", ";").split(";")]
        return [[line, sorted(shape(json.loads(run(f"{line} --json", check=False))))] for line in lines]

    # The first release's calls come last, since they end by restoring a backup.
    alone = [each for use in reversed(USES[release]) for each in keys(use.CALLS)]
    with run.gateway():
        with_gateway = keys(use_0_1.CALLS_WITH_GATEWAY)
    run.save(folder_of(release) / "json-keys.json", {"alone": alone, "withGateway": with_gateway})


def use_release(run, server, uses):
    serve(server)
    for use in uses:
        use.set_up(run, server)
        use.make_history(run, server)
    for use in uses:
        use.leave_waiting(run, server)
    for use in uses:
        use.finish(run)


def main(release, program):
    (data := folder_of(release)).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="released") as folder, Loopback() as server:
        roots = (Path(tempfile.mkdtemp(dir=folder)).resolve() for _ in range(3))
        first, second, third = (Installed(program, root, server) for root in roots)
        use_release(first, server, USES[release])
        record_state(first, data)
        record_json_keys(second, server, release)
        introspect = [program.with_name("python"), "-P", Path(__file__).with_name("introspect.py")]
        first.save(data / "interface.json", json.loads(subprocess.check_output(introspect, **third.options)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
