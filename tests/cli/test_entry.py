"""What a start loads. Each library named here costs start-up time or the gateway's memory."""

import ast
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import openclaw_cli
from tests.support.gateway import OPENCLAW, eventually

SCRIPT = "import sys, openclaw_cli; openclaw_cli.main(); print(*sys.modules)"
SOURCE = Path(openclaw_cli.__file__).parents[1]
NEVER = {"rich", "httpx2", "psutil", "yaml", "tomlkit", "croniter", "zoneinfo", "tzlocal", "mcp", "uvicorn"}
NOT_IN_A_CALL = NEVER | {"asyncio", "ssl", "json", "logging", "tempfile", "hashlib", "random", "typing_extensions"}


def holds_code(module):
    """Whether it is more than a package that has at most a docstring."""
    package = SOURCE.joinpath(*module.split("."), "__init__.py")
    if not package.exists():
        return True
    tree = ast.parse(package.read_text())
    return len(tree.body) > bool(ast.get_docstring(tree))


@pytest.mark.parametrize(
    ("line", "needed", "most_of_ours"),
    [
        ("cron list --json", "", 54),
        ("tasks audit --json", "", 77),
        ("cron add --every 1h --command true", "tempfile random", 80),
        ("cron add --every 1h --message Hello", "tempfile random", 83),
    ],
)
def test_a_frequent_call_loads_little(cli, line, needed, most_of_ours):
    """platformdirs, which finds the managed policy for `cron add`, is what needs tempfile and random."""
    cli.ok("cron", "add", "--name", "first", "--every", "1h", "--command", "date")
    done = subprocess.run([sys.executable, "-c", SCRIPT, *line.split()], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "sqlite3" in loaded and loaded & NOT_IN_A_CALL <= set(needed.split())
    ours = sorted(name for name in loaded if name.startswith("openclaw_cli") and holds_code(name))
    assert len(ours) <= most_of_ours


def test_an_expression_of_plain_numbers_needs_no_croniter(cli):
    line = ["cron", "add", "--cron", "30 9 1 * *", "--command", "true"]
    done = subprocess.run([sys.executable, "-c", SCRIPT, *line], capture_output=True, text=True, check=True)
    loaded = done.stdout.splitlines()[-1].split()
    assert "zoneinfo" in loaded and not {"croniter", "tzlocal"} & set(loaded)


def test_croniter_starts_no_program_as_it_loads(cli):
    watch = "import sys; sys.addaudithook(lambda event, _: event == 'subprocess.Popen' and print(event)); "
    line = ["cron", "add", "--cron", "*/15 9-17 * * mon-fri", "--message", "Hello"]
    done = subprocess.run([sys.executable, "-c", watch + SCRIPT, *line], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.split())
    assert "croniter" in loaded and not loaded & {"subprocess.Popen", "ctypes"}


def test_the_program_exits_only_after_its_threads_and_exit_handlers(monkeypatch):
    script = """
import atexit, sys, threading
from openclaw_cli.cli import entry

def start(argv):
    atexit.register(print, "handler")
    threading.Timer(0.05, print, ["thread"]).start()
    return 3

entry.start = start
sys.exit(entry.program())
"""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "thread\nhandler\n")


def test_a_plain_gateway_loads_no_parser_and_its_errors_are_reported_as_usual(paths):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, "gateway", "run"], stdout=subprocess.PIPE) as gateway:
        try:
            eventually(lambda: paths.log.exists() and "Gateway ready" in paths.log.read_text())
            second = subprocess.run([*OPENCLAW, "gateway", "run"], capture_output=True, text=True, timeout=60)
        finally:
            gateway.send_signal(signal.SIGTERM)
        loaded = set(gateway.stdout.read().decode().split())
    assert "asyncio" in loaded and not loaded & (NEVER | {"typer", "hashlib"})
    assert second.returncode == 1 and second.stderr.startswith("Error:") and str(gateway.pid) in second.stderr
