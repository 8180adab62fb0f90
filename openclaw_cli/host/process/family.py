"""Find and end all that descends from a child, whatever its process group or session.

A process is of the family if it is in the child's session or group, carries the child's mark, or has a parent that is
of the family. The mark is a variable. On Linux it is also the value of an unused resource limit, which outlasts
`env -i` and a daemon that writes its title over its environment.
"""

import contextlib
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

MARK = "OPENCLAW_SPAWN"
HAS_PROC = sys.platform == "linux"

_RLIMIT_LOCKS = 10  # not enforced since Linux 2.4.25
_MARK_VALUES = 2**61 - 1
_KILL_SECONDS = 2.0


class Process(NamedTuple):
    pid: int
    born: float  # tells it from a later process with the same pid
    parent: int
    group: int
    session: int
    name: str


def signal_group(leader: int, number: int) -> bool:
    """Signal a process group, and return whether it was still there.

    macOS answers EPERM for a group that holds only zombies.
    """
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def set_limit_mark(pid: int, mark: str) -> None:
    """Mark a child that has just started. What it has forked by now has only the variable."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):
            resource.prlimit(pid, _RLIMIT_LOCKS, (_as_limit(mark), resource.RLIM_INFINITY))


def _as_limit(mark: str) -> int:
    return int.from_bytes(mark.encode()) % _MARK_VALUES


class Family:
    """The living descendants of some children, and those children. Its methods block."""

    def __init__(self, leaders: Collection[int], marks: Collection[str], lowest_pid: int = 0) -> None:
        """`lowest_pid` shortens the search, until a member is found. No member may have a lower pid by then."""
        self._lowest_pid = lowest_pid
        self._leaders = set(leaders)
        self._variables = {f"{MARK}={mark}".encode() for mark in marks}
        self._limits = set(map(_as_limit, marks))
        self._judged: dict[tuple[int, float], bool] = {}
        self.hurry = threading.Event()  # ends every wait but that for SIGKILL

    def members(self) -> list[Process]:
        """Look for the family. A process that was found once stays in it, even when its parent has gone."""
        children: dict[int, list[Process]] = {}
        found = []
        for process in _living(self._lowest_pid):
            if self._belongs(process):
                found.append(process)
            else:
                children.setdefault(process.parent, []).append(process)
        for process in found:  # which grows
            self._judged[process.pid, process.born] = True
            found += children.pop(process.pid, ())
        if found:  # it may fork for long enough that the pids go round
            self._lowest_pid = 0
        return found

    def _belongs(self, process: Process) -> bool:
        key = (process.pid, process.born)
        if key not in self._judged:
            is_led = not self._leaders.isdisjoint((process.session, process.group))
            self._judged[key] = is_led or self._is_marked(process.pid)
        return self._judged[key]

    def _is_marked(self, pid: int) -> bool:
        if sys.platform == "linux" and HAS_PROC:
            with contextlib.suppress(OSError):
                if resource.prlimit(pid, _RLIMIT_LOCKS)[0] in self._limits:
                    return True
        return not self._variables.isdisjoint(_environment(pid))

    def end(self, *, linger: float, grace: float) -> list[Process]:
        """End the family, and return those that had to be signalled.

        They get `linger` seconds to end by themselves, and `grace` seconds between SIGTERM and SIGKILL.
        """
        left = self._wait(linger)
        if left:
            _signal(left, signal.SIGTERM)
            if self._wait(grace):
                self.kill()
        return left

    def kill(self) -> None:
        """Kill until none is left, since one may fork meanwhile. Another user's process is out of reach."""
        deadline = time.monotonic() + _KILL_SECONDS
        while _signal(self.members(), signal.SIGKILL) and time.monotonic() < deadline:
            time.sleep(0.005)

    def _wait(self, seconds: float) -> list[Process]:
        deadline, pause = time.monotonic() + seconds, 0.005
        # A second look finds the child of one that forked and exited during the first, as a daemon does.
        while (left := self.members() or self.members()) and (rest := deadline - time.monotonic()) > 0:
            if self.hurry.wait(min(pause, rest)):
                break
            pause = min(2 * pause, 0.1)
        return left


def _signal(processes: list[Process], number: int) -> bool:
    """Signal these processes, and return whether any was reached.

    It goes by groups and from the oldest, so that no shell sees a command end and starts its next.
    """
    groups = dict.fromkeys(each.group for each in sorted(processes, key=lambda each: each.born))
    reached = [signal_group(group, number) for group in groups if group not in (0, os.getpgrp())]
    return any(reached)


def _living(lowest_pid: int) -> Iterator[Process]:
    own = os.getpid()
    return (each for each in (_from_proc(lowest_pid) if HAS_PROC else _from_psutil()) if each.pid != own)


def _from_proc(lowest_pid: int) -> Iterator[Process]:
    """Read /proc ourselves, since psutil would stay in the gateway's memory."""
    try:
        pids = [name for name in os.listdir("/proc") if name.isdecimal() and int(name) >= lowest_pid]
    except FileNotFoundError:
        return
    for pid in pids:
        start, _, rest = _read(f"/proc/{pid}/stat").rpartition(b") ")
        fields = rest.split()
        # A zombie with threads is a process whose first thread alone has ended.
        if fields and (fields[0] not in b"ZX" or int(fields[17]) > 1):
            name = start.partition(b"(")[2].decode(errors="replace")
            yield Process(int(pid), int(fields[19]), int(fields[1]), int(fields[2]), int(fields[3]), name)


def _from_psutil() -> Iterator[Process]:
    import psutil

    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            each = psutil.Process(pid)
            if pid and each.status() != psutil.STATUS_ZOMBIE:
                yield Process(pid, each.create_time(), each.ppid(), os.getpgid(pid), os.getsid(pid), each.name())


def _environment(pid: int) -> list[bytes]:
    if HAS_PROC:
        return _read(f"/proc/{pid}/environ").split(b"\0")
    import psutil

    try:
        return [os.fsencode(f"{name}={value}") for name, value in psutil.Process(pid).environ().items()]
    except (psutil.Error, OSError):
        return []


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""
