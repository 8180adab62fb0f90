"""Rule out cheaply that a child has left anything behind, so that most runs need no search of all processes."""

import contextlib
import os
import sys
from collections.abc import Container

_MOST_PIDS = 1024
_MOST_LOOKS = 5
# In a longer time the pids may have gone all the way round.
_MOST_SECONDS = 10


class NewPids:
    """Linux gives out pids in order, so a child's descendants lie between its own pid and the latest."""

    def __init__(self) -> None:
        self._latest: int | None = None
        with contextlib.suppress(OSError):
            self._latest = os.open("/proc/sys/kernel/ns_last_pid", os.O_RDONLY)

    def close(self) -> None:
        if self._latest is not None:
            os.close(self._latest)
            self._latest = None

    def lowest(self, leader: int, age: float) -> int:
        """The lowest pid that `leader` and its descendants can have."""
        if self._latest is None or age > _MOST_SECONDS:
            return 0
        return leader if leader <= int(os.pread(self._latest, 16, 0)) <= leader + _MOST_PIDS else 0

    def may_descend(self, leader: int, age: float, leaders: Container[int]) -> bool:
        """Whether any process may descend from `leader`, which has ended and had a session of its own.

        A descendant is in that session or in a newer one, and not in that of another child of ours. `leaders` are
        those children, less any that is just being started.
        """
        if self._latest is None or age > _MOST_SECONDS:
            return True
        seen = leader
        for _ in range(_MOST_LOOKS):  # one may fork and exit while we look
            latest = int(os.pread(self._latest, 16, 0))
            if latest == seen:
                return False
            if not seen < latest <= leader + _MOST_PIDS:
                return True
            for pid in range(seen + 1, latest + 1):
                session = 0 if pid in leaders else _session_of(pid)
                is_new = leader < session <= latest and session not in leaders
                if session == leader or (is_new and not _is_our_child(session)):
                    return True
            seen = latest
        return True


def _is_our_child(pid: int) -> bool:
    """Whether this process started that one. PID 1 cannot tell, since every orphan becomes its child."""
    if sys.platform != "linux" or os.getpid() == 1:
        return False
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _session_of(pid: int) -> int:
    """The session of a process, or 0 if it has gone. One that we may not ask about is taken to have its own."""
    try:
        return os.getsid(pid)
    except ProcessLookupError:
        return 0
    except PermissionError:
        return pid
