"""Every command, chat command and MCP tool on a usual store and on ten and a hundred times that, and every source.

Each call is a process of its own. The figures are its processor time and its peak resident memory, with its children.
"""

import contextlib
import json
import re
import shlex
import subprocess
import sys

from benchmarks import sources, usual_store
from benchmarks.bench import OPENCLAW, report, scratch
from benchmarks.calls import LEFT_OUT, LINES
from tests.host.repos import make_repo
from tests.support import dovecot, receivers
from tests.support.gateway import write_config
from tests.support.hooks import write_hook
from tests.support.loopback import Loopback
from tests.support.models import chain_config
from tests.support.skills import write_skill

SIZES = (1, 10, 100)
MOST_MB = 60

FILES = {
    "jobs.toml": '[[jobs]]\nname = "applied"\nevery = "1d"\ncommand = "true"\n',
    "crontab": "0 9 * * * date\n",
    "openclaw.json": '{"cron": {"maxConcurrentRuns": 4}}',
    "broken.toml": 'name = "broken"\n[[steps]]\nid = "one"\ncommand = "false"\n',
    "asking.toml": 'name = "asking"\n[[steps]]\nid = "one"\ncommand = "true"\napproval = true\n',
}
NAMES = {name: getattr(usual_store, name) for name in ("JOB", "TASK", "ITEM", "FLOW", "SESSION")}
NAMES |= {"FILE": "week.html", "BACKUP": "copy.db"}
NEWEST = {
    "NEWEST_TASK": "SELECT id FROM tasks ORDER BY seq DESC",
    "NEWEST_ITEM": "SELECT id FROM inbox WHERE archived_at IS NULL ORDER BY seq DESC",
    "APPROVAL": "SELECT id FROM inbox WHERE kind = 'approval' ORDER BY seq DESC",
    "DELIVERY": "SELECT id FROM deliveries ORDER BY seq DESC",
    "WORKTREE": "SELECT name FROM worktrees ORDER BY used_at DESC",
}

# A child's peak starts at its parent's size, so a small process stands between.
METER = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss)"""
IN_CHAT = """import os, sys, pathlib
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.targets import Target
from openclaw_cli.features.chat import commands
from openclaw_cli.outbox.channels.listening import Incoming
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.database import Store
paths, chat = Paths(pathlib.Path(os.environ["OPENCLAW_STATE_DIR"])), Target("telegram", "1")
store, message = Store(paths), Incoming(key="1", chat="1", sender="1", text=sys.argv[1])
act = commands.prepare(store, commands.Request(Settings.load(paths), message, chat, now_ms()))
with store.write() as tx:
    assert act(tx)"""
AS_TOOL = """import json, os, sys, pathlib
from openclaw_cli.config.paths import Paths
from openclaw_cli.host.clock import now_ms
from openclaw_cli.mcp_server.tools import call
paths = Paths(pathlib.Path(os.environ["OPENCLAW_STATE_DIR"]))
answer = call(paths, sys.argv[1], json.loads(sys.argv[2]), now_ms(), allow_commands=True)
assert answer.data, answer.text"""


@contextlib.contextmanager
def set_up(channels=None):
    """An empty store with a model and a chat on loopback, and a folder of the files that calls name."""
    with scratch() as bench, scratch() as outside, Loopback() as server:
        telegram = receivers.Telegram(server)
        telegram.rate = None
        chats = {"telegram": telegram.config | {"defaultTo": "1", "allowFrom": ["1"]}, **(channels or {})}
        servers = {"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}}
        config = chain_config(server, "model/tiny") | {"channels": chats, "mcp": {"servers": servers}}
        write_config(bench.paths, config)
        write_hook(bench.paths, "note", ["cron:finished"])
        write_skill(bench.paths.skills, "notes")
        bench.folder, bench.server = outside.paths.state, server
        make_repo(bench.folder / "repo")
        for name, text in FILES.items():
            (bench.folder / name).write_text(text)
        yield bench


def argv_of(bench, line):
    def value(name):
        return bench.ask(f"{NEWEST[name[0]]} LIMIT 1")[0][0] if name[0] in NEWEST else NAMES[name[0]]

    line = re.sub(rf"\b({'|'.join([*NAMES, *NEWEST])})\b", value, line.removeprefix("+"))
    bench.store.close()  # or a restore would find it in use
    match shlex.split(line):
        case ["MCP", tool, *given]:
            return sys.executable, "-c", AS_TOOL, tool, json.dumps(dict(each.split("=") for each in given))
        case [first, *_] if first.startswith("/"):
            return sys.executable, "-c", IN_CHAT, line
        case words:
            return OPENCLAW, *words


def used_by(bench, line):
    """Processor seconds and peak megabytes. A command that finds something wrong exits 1, with no error."""
    argv = (sys.executable, "-S", "-c", METER, *argv_of(bench, line))
    done = subprocess.run(argv, env=bench.env, cwd=bench.folder, capture_output=True, text=True)
    code, seconds, peak = map(float, done.stdout.split())
    assert code in (0, 1) and not re.search("^Error|^Traceback", done.stderr, re.MULTILINE), (line, done.stderr)
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def cells(figures):
    return "  ".join(f"{seconds:5.2f} s {peak:3.0f} MB" for seconds, peak in figures)


def measure_calls():
    figures, size = {line: [] for line in LINES if not line.startswith("+")}, 1
    with set_up() as bench:
        usual_store.fill(bench)
        for wanted in SIZES:
            usual_store.grow(bench, range(size, wanted))
            size = wanted
            report(f"store, {size} times", f"{bench.paths.database.stat().st_size / 1e6:,.0f} MB")
            for line in LINES:
                figures.get(line, []).append(used_by(bench, line))
            for copy in [bench.folder / NAMES["BACKUP"], *bench.paths.backups.glob("*")]:
                copy.unlink()
    for line, each in figures.items():
        aimed = (each[-1][1] / MOST_MB, 1.0) if "list" in line else ()
        report(line[:43], cells(each), *aimed)
    for reason, commands in LEFT_OUT.items():
        print(f"  Not timed, as {reason}: {', '.join(commands)}")


def read_by_job(bench, source):
    """What a run with this source takes, from the command's start to the end of the job's own `wc`."""
    used_by(bench, f"cron add --manual --name reader --source {shlex.quote(source)} --command wc --no-deliver")
    figures = used_by(bench, "cron run reader --wait")
    [(status, error)] = bench.ask("SELECT status, error FROM tasks ORDER BY seq DESC LIMIT 1")
    assert status == "succeeded", (source, error)
    used_by(bench, "cron rm reader")
    return figures


def measure_sources():
    with set_up() as bench:
        for kind, (ending, make, *counts) in sources.DOCUMENTS.items():
            figures, sizes = [], []
            for content in map(make, counts):
                file = bench.folder / f"source.{ending}"
                sizes.append(file.write_bytes(content.encode() if isinstance(content, str) else content))
                figures.append(read_by_job(bench, str(file)))
            report(f"source: {kind}, {sizes[0] / 1e3:,.0f} KB and {sizes[1] / 1e6:.1f} MB", cells(figures))
        pages = [sources.page(cards) for cards in sources.DOCUMENTS["page"][2:]]
        bench.server.routes["page"] = lambda request: request.reply(200, pages.pop(0), {"Content-Type": "text/html"})
        report("source: those pages by HTTP", cells(read_by_job(bench, f"{bench.server.url}/page") for _ in range(2)))
        lines = ("cmd:seq 1000", "cmd:seq 2000000")
        report("source: cmd, 4 KB and 15 MB", cells(read_by_job(bench, line) for line in lines))


def measure_mail():
    if not dovecot.installed():
        print("  Not timed, as Dovecot is not installed: a mail source")
        return
    with dovecot.dovecot() as server, set_up({"email": server.config}) as bench, server.client() as client:
        figures = []
        for mails, cards in ((3, 5), (200, 100)):
            for _ in range(mails):
                client.append("INBOX", None, None, sources.letter(cards))
            figures.append(read_by_job(bench, "mail:INBOX"))
        report("source: mail, 3 short and 200 long", cells(figures))


def measure():
    measure_calls()
    measure_sources()
    measure_mail()
