"""A process that runs work: it can be proved alive, and its children do not outlive it."""

import fcntl
import itertools
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.process import janitor, locks
from openclaw_cli.host.process.family import MARK, Family, set_limit_mark
from openclaw_cli.host.process.new_pids import NewPids

# A shell waits in place of a second interpreter, which would cost 10 MB. It reads a line at a clean exit and
# end-of-file at a death.
_JANITOR = 'trap "" HUP INT TERM; read -r _ || exec "$@"'
_BLOCK = 4096
# A start lasts until the new process has had its turn at a core: under a millisecond, unless the machine is busy.
_SLOW_START_SECONDS = 0.005
_BUSY_SECONDS = 0.2  # for how long the machine counts as busy after such a start


@lru_cache(maxsize=32)
def _located(program: str, path: str, _second: int) -> str | None:
    """Find a program on the PATH, and remember its place for a second.

    None leaves the search to the child, which tries each folder in turn.
    """
    is_plain = "/" not in program and all(folder.startswith("/") for folder in path.split(":"))
    return shutil.which(program, path=path) if is_plain else None


class _Spawned(NamedTuple):
    mark: str
    at: float  # on the monotonic clock
    has_own_session: bool


class Owner:
    def __init__(self, paths: Paths) -> None:
        self.id = locks.new_owner_id()
        paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file = paths.owners / self.id
        self._lock = self._make_file()
        self._groups: dict[str, float] = {}
        self._writing = threading.RLock()  # children are started on threads
        self._marks = itertools.count()
        self._children: dict[int, _Spawned] = {}
        self._new_pids = NewPids()
        self._size = 0
        self._busy_until = 0.0
        self._janitor: subprocess.Popen[bytes] | None = None

    def _make_file(self) -> int:
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        # Locked before it has its name, so that nobody sees it free and takes this owner for dead.
        draft = self._file.with_name(f".{self.id}")
        lock = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft.rename(self._file)
        return lock

    def keep_file(self) -> bool:
        """Put the file back if it has gone, with the groups that the janitor needs, and say whether it had."""
        if locks.is_at(self._lock, self._file):
            return False
        with self._writing:
            gone, self._lock = self._lock, self._make_file()
            os.close(gone)
            self._size = max(self._size, _BLOCK)
            self._write_groups()
        return True

    def __enter__(self) -> "Owner":
        # The block is allotted now so that a disk that fills later cannot refuse the list of groups.
        os.pwrite(self._lock, b"{}".ljust(_BLOCK), 0)
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "openclaw-janitor", sys.executable, "-P", janitor.__file__, self._file],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        locks.OWN_IDS.add(self.id)
        return self

    def __exit__(self, *_: object) -> None:
        locks.OWN_IDS.discard(self.id)
        janitor.end_groups(str(self._file), just_died=True)
        if self._janitor:
            self._janitor.communicate(b"\n")
        os.close(self._lock)
        self._new_pids.close()

    @cached_property
    def environment(self) -> Mapping[str, str]:
        """This process's environment, decoded once and not for every child."""
        return dict(os.environ)

    @property
    def starts_are_slow(self) -> bool:
        return time.monotonic() < self._busy_until

    def spawn(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        cwd: str | os.PathLike[str] | None = None,
        stdin: int | None = None,
        stdout: int | None = None,
        stderr: int | None = None,
        keep_terminal: bool = False,
        pass_fds: Sequence[int] = (),
        not_before: float = 0,
        called_off: threading.Event | None = None,
    ) -> "subprocess.Popen[bytes]":
        """Start a child in a process group of its own. It may be called on any thread, and blocks until `not_before`.

        If `called_off` is set before then, it raises InterruptedError.

        Call `forget` once its family is gone, or is to be spared.
        """
        now = time.monotonic()
        executable = _located(argv[0], env.get("PATH", ""), int(now))
        mark, leader = f"{self.id}-{next(self._marks)}", None
        self._write_groups(add=mark)
        try:
            if (early := not_before - time.monotonic()) > 0 and (called_off or threading.Event()).wait(early):
                raise InterruptedError
            child = subprocess.Popen(
                argv,
                executable=executable,
                env={**env, MARK: mark},
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=pass_fds,
                process_group=0 if keep_terminal else None,
                start_new_session=not keep_terminal,
            )
            set_limit_mark(child.pid, mark)
            leader = str(child.pid)
            self._children[child.pid] = _Spawned(mark, now, has_own_session=not keep_terminal)
        finally:
            self._write_groups(add=leader, remove=() if leader else (mark,))
        if time.monotonic() - max(now, not_before) > _SLOW_START_SECONDS:
            self._busy_until = time.monotonic() + _BUSY_SECONDS
        return child

    def family(self, leader: int) -> Family:
        child = self._children[leader]
        return Family([leader], [child.mark], self._new_pids.lowest(leader, time.monotonic() - child.at))

    def may_have_descendants(self, leader: int) -> bool:
        """Whether a child that has ended may have left something running. It does not block."""
        child = self._children[leader]
        age = time.monotonic() - child.at
        return not child.has_own_session or self._new_pids.may_descend(leader, age, self._children)

    def forget(self, leader: int) -> None:
        self._write_groups(remove=(str(leader), self._children.pop(leader).mark))

    def _write_groups(self, add: str | None = None, remove: Sequence[str] = ()) -> None:
        with self._writing:
            if add:
                self._groups[add] = round(time.time())
            for name in remove:
                del self._groups[name]
            listed = msgspec.json.encode(self._groups)
            self._size = max(self._size, len(listed))
            os.pwrite(self._lock, listed.ljust(self._size), 0)
