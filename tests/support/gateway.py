"""A real gateway process, and waiting for what it does."""

import signal
import subprocess
import threading
import time

import tomli_w

from openclaw_cli.config.files import write_private
from openclaw_cli.host.process import wake
from tests.support.cli import OPENCLAW

PATIENCE_SECONDS = 60


def write_config(paths, config):
    write_private(paths.config, tomli_w.dumps(config))
    wake.ring(paths.wake)


def eventually(condition, timeout=PATIENCE_SECONDS):
    """The first true value that `condition` returns. A costly one is asked less often, to leave the processor free."""
    deadline = time.monotonic() + timeout
    while True:
        began = time.thread_time()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(min(0.2, max(0.02, 10 * (time.thread_time() - began))))


class Gateway:
    """May be started again after it has ended. `lines` and `log` hold the stderr of the latest start."""

    def __init__(self):
        self.process = None
        self.lines = []

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        return "".join(self.lines)

    def start(self, *flags):
        self.kill()
        self.process = subprocess.Popen(
            [*OPENCLAW, "gateway", "run", *map(str, flags)],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.lines = []
        self._reader = threading.Thread(target=_collect, args=(self.process.stderr, self.lines), daemon=True)
        self._reader.start()
        self.wait_for("Gateway ready")
        return self

    def wait_for(self, text, count=1):
        """The line in which `text` appears for the `count`th time."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            more_to_come = self._reader.is_alive() and time.monotonic() < deadline
            if len(found := [line for line in self.lines if text in line]) >= count:
                return found[count - 1]
            assert more_to_come, f"{text!r} is not in the gateway's log:\n{self.log}"
            time.sleep(0.01)

    def stop(self, how=signal.SIGTERM):
        """Its exit code."""
        self.process.send_signal(how)
        code = self.process.wait(PATIENCE_SECONDS)
        self._reader.join(5)
        return code

    def kill(self):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()


def _collect(stream, lines):
    with stream:
        for line in stream:
            lines.append(line)
