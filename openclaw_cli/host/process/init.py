"""The duty of a container's first process: to collect every orphan that ends."""

import os
import signal
import sys

_PASSED_ON = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2}
_FROM_TERMINAL = 0x80  # SI_KERNEL. The child has had such a signal too


def leave_pid_one() -> None:
    """As PID 1, go on in a child, while the parent collects orphans and passes on signals. Call it before any thread.

    Collecting them in the same process would take the exit codes of its own children from those who wait for them.
    """
    if sys.platform == "linux" and os.getpid() == 1:
        awaited = {signal.SIGCHLD, *_PASSED_ON}
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        child = os.fork()
        while child:
            came = signal.sigwaitinfo(awaited)
            if came.si_signo == signal.SIGCHLD:
                _collect(child)
            elif came.si_code != _FROM_TERMINAL:
                os.kill(child, came.si_signo)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _collect(child: int) -> None:
    """Collect all that have ended. If `child` is among them, exit as it did."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            code = os.waitstatus_to_exitcode(ended[1])
            os._exit(code if code >= 0 else 128 - code)
