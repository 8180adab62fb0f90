"""The gateway's hold on the state folder. A file that vanishes under it is put back, or is the reason that it exits."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.install import file_stamp
from openclaw_cli.host.process import locks, wake
from openclaw_cli.runtime.runtime import Runtime


class StateFiles:
    def __init__(self, runtime: Runtime, lock: int, rung: Callable[[], None]) -> None:
        self._runtime = runtime
        self._paths = runtime.settings.paths
        self._lock = lock
        self._rung = rung
        self._store: dict[Path, int | None] = {}
        self._listen()

    def _listen(self) -> None:
        self._fifo = wake.listen(self._paths.wake)
        asyncio.get_running_loop().add_reader(self._fifo, self._read)

    def _read(self) -> None:
        os.read(self._fifo, 65_536)
        self._rung()

    def close(self) -> None:
        _stop_reading(self._fifo)

    def note_store(self) -> None:
        """Remember which files the store has. Call it once the store is open, when SQLite holds all three."""
        files = (Path(f"{self._paths.database}{ending}") for ending in ("", "-wal", "-shm"))
        self._store = {file: _inode(file) for file in files}

    def check(self) -> None:
        """Put back the lock and the FIFO if they were removed. Raises if a file of the store was."""
        for file, inode in self._store.items():
            if _inode(file) != inode:
                # It would go on with files that no command can see, running jobs that nobody can list or stop.
                raise UserError(
                    f"The store's file {file} was removed or replaced while the gateway ran.",
                    "Start the gateway again. If jobs are missing: openclaw backup restore FILE",
                )
        if locks.keep_gateway_lock(self._paths, self._lock):
            self._say_mended(self._paths.gateway_lock)
        if not locks.is_at(self._fifo, self._paths.wake):
            gone = self._fifo
            self._listen()
            _stop_reading(gone)
            self._say_mended(self._paths.wake)

    def _say_mended(self, file: Path) -> None:
        self._runtime.say("state.mended", f"{file} had been removed, and is made anew", file=str(file))


def _inode(file: Path) -> int | None:
    stamp = file_stamp(file)
    return stamp[0] if stamp else None


def _stop_reading(fifo: int) -> None:
    asyncio.get_running_loop().remove_reader(fifo)
    os.close(fifo)
