"""A real gateway does each kind of work, and its event loop reads no file, lists no folder and looks up no name.

The gateway's transactions all run on that loop, so this covers them too.
"""

import json
import os
import subprocess
import sys

from tests.gateway.test_inbound import BEARER, TOKEN, Site
from tests.support import gateway as gateway_support
from tests.support import loop_audit
from tests.support.gateway import eventually
from tests.support.hooks import write_hook
from tests.support.models import calls, says
from tests.support.skills import write_skill
from tests.support.turns import use_model, write_checklist

# By the innermost file of ours that makes the call. To add to this list, say why the call cannot wait for long.
ALLOWED = {
    "host/process/lag.py": "It must be written by the loop itself, to prove that the loop turns.",
    "host/process/wake.py": "A pipe, opened without waiting.",
    "core/zones.py": "A zone is a few kilobytes, and is read once in a process's life.",
}
# Small, loaded once, and needed by code that cannot await.
LIGHT_LIBRARIES = ("platformdirs", "dateutil", "six", "croniter")


def is_allowed(event, what, by):
    if what == os.devnull or (by and by[0].partition(":")[0] in ALLOWED):
        return True
    # The cron tool tells the model whether a gateway will run the job. Its probe never waits for the lock.
    if by and by[0].startswith("host/process/locks.py") and "features/cron/by_model.py:manage" in by:
        return True
    if event == "import":
        library = what.partition("-packages/")[2]
        return not library or any(name in library for name in LIGHT_LIBRARIES)
    return False


def test_the_loop_only_schedules(cli, paths, server, gateway, tmp_path, monkeypatch):
    report, project, policy = tmp_path / "report", tmp_path / "project", tmp_path / "etc/openclaw/requirements.toml"
    monkeypatch.setattr(gateway_support, "OPENCLAW", (sys.executable, "-P", loop_audit.__file__, report))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    policy.parent.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", project], check=True)
    identity = ("-c", "user.name=a", "-c", "user.email=a@example.test")
    subprocess.run(["git", "-C", project, *identity, "commit", "-qm", "x", "--allow-empty"], check=True)
    site, webhook = Site(paths, server), f"http://localhost:{server.server_port}/hook"
    use_model(paths, server)
    write_checklist(paths)
    write_checklist(paths, "Be brief.", name="AGENTS.md")
    write_skill(paths.state / "workspace/skills", "notes", requires={"bins": ["sh"]})
    write_hook(paths, "note", ["task"])
    cli.ok("hooks", "enable", "note")
    (tmp_path / "flow.toml").write_text('[[steps]]\nid = "a"\ncommand = "true"\n')
    gateway.start()
    started = len(report.read_text().splitlines())

    def run(*flags):
        job = cli.ok("cron", "add", "--every", "1d", "--name", "job", *flags, "--json").json
        cli.ok("cron", "run", job["id"], "--wait")

    policy.write_text("allowSandboxNone = true")
    run("--command", "echo hi", "--when", "echo go", "--webhook", webhook)
    server.wait("hook")
    run("--command", "touch new", "--project", project, "--worktree")
    run("--flow", tmp_path / "flow.toml")
    tools = calls("read", path="AGENTS.md"), calls("write", path="a", content="b"), calls("exec", command="true")
    server.script("model", *tools, says("Done."))
    run("--message", "Work.")
    cli.ok("system", "event", "--text", "News.", "--mode", "now")
    gateway.wait_for("Heartbeat of main")
    for schedule in (("--cron", "* * * * * *", "--tz", "Asia/Shanghai"), ("--rrule", "FREQ=MINUTELY")):
        cli.ok("cron", "add", "--name", "timed", *schedule, "--command", "true")
    gateway.wait_for("started: timed")
    (tmp_path / "watched").mkdir()
    triggers = {
        "files": ("--watch", tmp_path / "watched"),
        "lines": ("--stream-command", '["echo", "up"]', "--stream-match", "up"),
        "next": ("--after", "files"),
    }
    for name, trigger in triggers.items():
        cli.ok("cron", "add", name, *trigger, "--command", "true")
    (tmp_path / "watched" / "new").touch()
    for name in triggers:
        gateway.wait_for(f"started: {name}")
    gateway.wait_for("Hook note handled")

    port = {"port": site.port, "ping": webhook, "metrics": True}
    tables = {"hooks": {"enabled": True, "token": TOKEN}, "gateway": port}
    use_model(paths, server, tables)
    gateway.wait_for("Inbound hooks listen")
    assert site.curl("/hooks/agent", {"message": "Hello."}, BEARER).status == 200
    assert site.curl("/metrics").status == 200
    (paths.owners / "1-dead").write_text('{"1-dead-0": 0}')
    site.write(lambda tx: tx.execute("UPDATE tasks SET status = 'running', owner = '1-dead' WHERE rowid = 1"))
    eventually(lambda: not (paths.owners / "1-dead").exists())

    found = [json.loads(line) for line in report.read_text().splitlines()[started:]]
    assert gateway.stop() == 0
    assert os.devnull in [each["what"] for each in found]  # the hook does see the loop
    faults = {(each["event"], *each["by"][:3]): each["what"] for each in found if not is_allowed(**each)}
    assert not faults, "\n".join(f"{call}: {what}" for call, what in faults.items())
