"""A command that a person runs as a task, and that behaves as it would without us in between."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import OUTPUT_MAX_BYTES, Command
from openclaw_cli.core.runs import CANCELLED, Outcome
from openclaw_cli.core.text import printable
from openclaw_cli.host.process.child import TERM_GRACE_SECONDS, run_process
from openclaw_cli.host.process.family import signal_group
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.command import background_warnings, conclude
from openclaw_cli.runner.run import absorb_cancel

_INTERRUPTED = replace(CANCELLED, error="The command was interrupted.", exit_code=128 + signal.SIGINT)
_NOT_STARTED = 127


async def run_attached(
    owner: Owner,
    argv: Sequence[str],
    log: Callable[[str], None],
    secrets: Sequence[str] = (),
    *,
    keep_background: bool = False,
) -> Outcome:
    """Run a command on this terminal. Call it on the main thread.

    It never raises, and the outcome always has an exit code. The caller redacts the outcome.
    """
    shell = _JobControl()
    try:
        with shell.in_charge():
            result = await run_process(
                owner,
                argv,
                cwd=None,
                env=owner.environment,
                max_bytes=OUTPUT_MAX_BYTES,
                on_output=log,
                secrets=secrets,
                attached=shell,
                keep_background=keep_background,
            )
    except asyncio.CancelledError:
        absorb_cancel()
        return _INTERRUPTED if shell.interrupted else replace(CANCELLED, exit_code=128 + signal.SIGTERM)
    except (UserError, OSError) as error:
        return Outcome("failed", error=printable(str(error)), reason="setup", exit_code=_NOT_STARTED)
    outcome = conclude(result, Command(tuple(argv)), printable)
    if result.exit_code == -signal.SIGINT or (shell.interrupted and result.exit_code):
        return replace(_INTERRUPTED, summary=outcome.summary, exit_code=outcome.exit_code)
    return replace(outcome, warnings=background_warnings(result, "--keep-background"))


class _JobControl:
    """Does for the child, which has a process group of its own, what a shell does for a job.

    It is given the terminal only once it asks, so that a pager further down the pipeline keeps it otherwise.
    """

    def __init__(self) -> None:
        self.interrupted = False
        self._leader: int | None = None
        self._terminal: int | None = None
        self._loop = asyncio.get_running_loop()
        self._task = asyncio.current_task()

    def started(self, leader: int) -> None:
        self._leader = leader

    def echo(self, stream: int, chunk: bytes) -> None:
        ours = (sys.stdout, sys.stderr)[stream].buffer
        try:
            ours.write(chunk)
            ours.flush()
        except OSError:
            # Nobody reads any more. The child learns it as in a pipeline, and our own last flush must not fail.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), ours.fileno())
            self._signal(signal.SIGPIPE)

    @contextlib.contextmanager
    def in_charge(self) -> Iterator[None]:
        handlers: dict[int, Callable[[], None]] = {
            signal.SIGINT: self._interrupt,
            signal.SIGTSTP: self._suspend,
            signal.SIGCHLD: self._look,
        }
        with contextlib.ExitStack() as undo:
            for number in handlers:
                before = signal.signal(number, lambda came, _: self._loop.call_soon_threadsafe(handlers[came]))
                undo.callback(signal.signal, number, before)
            with contextlib.suppress(OSError):
                self._terminal = os.open("/dev/tty", os.O_RDWR)
                undo.callback(os.close, self._terminal)
            try:
                yield
            finally:
                self._move_terminal(self._leader, os.getpgrp())
                self._leader = self._task = None

    def _signal(self, number: int) -> None:
        if self._leader:
            signal_group(self._leader, number)

    def _interrupt(self) -> None:
        """Pass on Ctrl-C, and give the child a moment to clean up. A second Ctrl-C does not wait."""
        self._signal(signal.SIGINT)
        self._loop.call_later(0 if self.interrupted else TERM_GRACE_SECONDS, lambda: self._task and self._task.cancel())
        self.interrupted = True

    def _suspend(self) -> None:
        self._signal(signal.SIGTSTP)
        self._stop_too()

    def _look(self) -> None:
        """Handle a child that has stopped. It either wants the terminal or, if it had it, got a Ctrl-Z."""
        if not (self._leader and self._terminal):
            return
        import psutil

        with contextlib.suppress(psutil.Error):
            if psutil.Process(self._leader).status() == psutil.STATUS_STOPPED:
                if self._move_terminal(os.getpgrp(), self._leader):
                    self._signal(signal.SIGCONT)
                else:
                    self._stop_too()

    def _stop_too(self) -> None:
        """Suspend this process as well, and resume the child once the person's shell resumes us."""
        self._move_terminal(self._leader, os.getpgrp())
        before = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.killpg(0, signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, before)
        self._signal(signal.SIGCONT)

    def _move_terminal(self, holder: int | None, taker: int) -> bool:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        try:
            if self._terminal is None or os.tcgetpgrp(self._terminal) != holder:
                return False
            os.tcsetpgrp(self._terminal, taker)
        except OSError:  # the terminal has hung up
            return False
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return True
