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
    """May be started again after it has ended. `log` holds the stderr of the latest start."""

    def __init__(self):
        self.process = None
        self._log = None

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        return "".join(self._log.lines) if self._log else ""

    def start(self, *flags):
        self.kill()
        self.process = subprocess.Popen(
            [*OPENCLAW, "gateway", "run", *map(str, flags)],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._log = _Log(self.process.stderr)
        self.wait_for("Gateway ready")
        return self

    def wait_for(self, text, count=1):
        """The line in which `text` appears for the `count`th time."""

        def found():
            return [line for line in self._log.lines if text in line][count - 1 :]

        self._log.wait(found, PATIENCE_SECONDS)
        assert found(), f"{text!r} is not in the gateway's log:\n{self.log}"
        return found()[0]

    def stop(self, how=signal.SIGTERM):
        """Its exit code."""
        self.process.send_signal(how)
        code = self.process.wait(PATIENCE_SECONDS)
        self._log.wait(lambda: False, 5)
        return code

    def kill(self):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()


class _Log:
    def __init__(self, stream):
        self.lines, self._has_ended, self._changed = [], False, threading.Condition()
        threading.Thread(target=self._collect, args=(stream,), daemon=True).start()

    def _collect(self, stream):
        with stream:
            for line in stream:
                with self._changed:
                    self.lines.append(line)
                    self._changed.notify_all()
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def wait(self, condition, timeout):
        """Until the condition holds or the stream has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or condition(), timeout)
