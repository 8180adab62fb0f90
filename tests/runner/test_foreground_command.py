import asyncio
import contextlib
import os
import select
import shlex
import signal
import subprocess
import sys

import pytest

from openclaw_cli.runner.foreground_command import run_attached
from tests.runner.helpers import is_gone, leaves_a_child, until
from tests.support.gateway import eventually

DRIVER = """
import asyncio, sys
from openclaw_cli.config.paths import Paths
from openclaw_cli.runner.foreground_command import run_attached
from openclaw_cli.host.process.owner import Owner
with Owner(Paths.from_environment()) as owner:
    outcome = asyncio.run(run_attached(owner, ["sh", "-c", sys.argv[1]], lambda text: None))
print("outcome", outcome.status, outcome.exit_code, file=sys.stderr)
"""


@pytest.fixture
def attached(tmp_path):
    (tmp_path / "driver.py").write_text(DRIVER)
    return lambda line: [sys.executable, str(tmp_path / "driver.py"), line]


class Terminal:
    """An interactive shell, with job control, on a terminal of its own."""

    def __init__(self):
        self._descriptor, inner = os.openpty()
        login = "import os; os.login_tty(0); os.execvp('bash', ['bash', '--norc', '--noediting', '-i'])"
        self._shell = subprocess.Popen([sys.executable, "-c", login], stdin=inner, env={**os.environ, "PS1": "ready>"})
        os.close(inner)
        self._unread = ""
        self.expect("ready>")

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def expect(self, text):
        while text not in self._unread:
            assert select.select([self._descriptor], [], [], 30)[0], f"{text!r} is not in {self._unread!r}"
            self._unread += os.read(self._descriptor, 4096).decode()
        self._unread = self._unread.partition(text)[2]

    def close(self):
        os.close(self._descriptor)
        self._shell.wait(30)


@pytest.fixture
def terminal():
    with contextlib.closing(Terminal()) as made:
        yield made


def test_output_is_passed_on_unchanged_and_logged(owner, capfdbinary):
    logged = []
    outcome = asyncio.run(
        run_attached(owner, ["sh", "-c", r"printf '\033[1ma\377'; printf b >&2; exit 7"], logged.append)
    )
    assert tuple(capfdbinary.readouterr()) == (b"\x1b[1ma\xff", b"b")
    assert (outcome.status, outcome.exit_code, outcome.stdout) == ("failed", 7, "a\ufffd")
    assert set("ab") <= set("".join(logged))


def test_a_missing_program_exits_as_in_a_shell(owner):
    outcome = asyncio.run(run_attached(owner, ["no-such-program"], print))
    assert outcome.exit_code == 127 and "no-such-program" in outcome.error


def test_a_cancel_ends_the_group_and_restores_the_signals(owner, tmp_path):
    pid, before = tmp_path / "pid", signal.getsignal(signal.SIGCHLD)

    async def cancel_midway():
        running = asyncio.create_task(run_attached(owner, ["sh", "-c", leaves_a_child(pid)], print))
        await until(pid.exists)
        running.cancel()
        return await running

    assert asyncio.run(cancel_midway()).status == "cancelled"
    assert signal.getsignal(signal.SIGCHLD) == before
    eventually(lambda: is_gone(pid))


def test_stdin_is_inherited(attached):
    assert subprocess.run(attached("cat"), input=b"\x00piped", capture_output=True).stdout == b"\x00piped"


def test_a_reader_that_leaves_ends_the_command(attached):
    done = subprocess.run(f"{shlex.join(attached('exec yes'))} | head -1", shell=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("y\n", "outcome failed 141\n")


def test_the_command_can_ask_at_the_terminal_and_be_suspended(attached, terminal):
    terminal.type(shlex.join(attached("while read word < /dev/tty; do echo got-$word; done")) + "\none\n")
    terminal.expect("got-one")
    terminal.type("\x1a")
    terminal.expect("ready>")
    terminal.type("fg\ntwo\n")
    terminal.expect("got-two")
    terminal.type("\x03")
    terminal.expect("outcome cancelled 130")


@pytest.mark.parametrize("trap", ["", "trap '' INT; "])
def test_ctrl_c_ends_a_command_that_never_used_the_terminal(attached, terminal, tmp_path, trap):
    terminal.type(shlex.join(attached(trap + leaves_a_child(tmp_path / "pid"))) + "\n")
    eventually((tmp_path / "pid").exists)
    terminal.type("\x03")
    terminal.expect("outcome cancelled 130")
    eventually(lambda: is_gone(tmp_path / "pid"))
