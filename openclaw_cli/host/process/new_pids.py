"""Rule out cheaply that a child has left anything behind, so that most runs need no search of all processes."""

import contextlib
import os
from collections.abc import Container

_MOST_PIDS = 512
# In a longer time the pids may have gone all the way round.
_MOST_SECONDS = 10


class NewPids:
    """Linux gives out pids in order, so a child's descendants lie between its own pid and the latest."""

    def __init__(self) -> None:
        self._latest: int | None = None
        self._own_session = os.getsid(0)
        with contextlib.suppress(OSError):
            self._latest = os.open("/proc/sys/kernel/ns_last_pid", os.O_RDONLY)

    def close(self) -> None:
        if self._latest is not None:
            os.close(self._latest)
            self._latest = None

    def may_descend(self, leader: int, age: float, leaders: Container[int]) -> bool:
        """Whether any process may descend from `leader`, which has ended and had a session of its own.

        None can be in our session, or in that of another of the `leaders`.
        """
        if self._latest is None or age > _MOST_SECONDS:
            return True
        latest = int(os.pread(self._latest, 16, 0))
        if not 0 <= latest - leader <= _MOST_PIDS:
            return True
        for pid in range(leader + 1, latest + 1):
            if pid not in leaders and self._is_unknown(pid, leader, leaders):
                return True
        # One may have forked and exited while we looked.
        return int(os.pread(self._latest, 16, 0)) != latest

    def _is_unknown(self, pid: int, leader: int, leaders: Container[int]) -> bool:
        try:
            session = os.getsid(pid)
        except ProcessLookupError:
            return False
        except PermissionError:
            return True
        return session == leader or (session != self._own_session and session not in leaders)
