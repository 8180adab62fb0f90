"""The gateway's way to write: whole transaction functions, committed together.

The functions run on the event loop, and only the wait for the disk is on a thread. sqlite3 gives up the GIL around
every statement, so on a thread of their own they would spend much of their time in getting it back.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from openclaw_cli.core.errors import StoreError
from openclaw_cli.store import database
from openclaw_cli.store.database import Store, Tx, is_store_fault, savepoint
from openclaw_cli.store.migrations import checked_format

T = TypeVar("T")
_MOST_PER_COMMIT = 200
_LOCK_PAUSE_SECONDS = 0.002
_CACHE_KIB = 768  # a commit's pages fit, and the default would add 2 MB to a gateway in use
# A disk that is nearly full takes some commits and refuses others, so one success does not end a refusal.
REFUSAL_SECONDS = 10


class Refusal(NamedTuple):
    error: StoreError
    at: float  # on the monotonic clock


class _Write:
    def __init__(self, function: Callable[[Tx], Any], future: "asyncio.Future[Any]") -> None:
        self.function = function
        self.future = future
        self.tx: Tx | None = None
        self.result: Any = None
        self.error: Exception | None = None


class Writer:
    """Commits writes in batches. What is submitted during one commit goes into the next, each in its own savepoint."""

    def __init__(self, store: Store, committed: Callable[[list[Tx]], None]) -> None:
        self._store = store
        self._committed = committed
        self._loop = asyncio.get_running_loop()
        self._waiting: list[_Write] = []
        self._last: _Write | None = None
        self._working: asyncio.Task[None] | None = None
        self._tuned: sqlite3.Connection | None = None
        self._disk = ThreadPoolExecutor(1, "commit")
        self.committing_since: float | None = None  # on the monotonic clock
        self._refusal: Refusal | None = None

    @property
    def refusal(self) -> Refusal | None:
        """The latest commit that the store refused, if that was just now."""
        return self._refusal if self._refusal and time.monotonic() - self._refusal.at < REFUSAL_SECONDS else None

    def submit(self, function: Callable[[Tx], T]) -> "asyncio.Future[T]":
        """Queue a write for the next commit. It goes ahead even if the caller stops waiting for it."""
        write = _Write(function, self._loop.create_future())
        self._waiting.append(write)
        self._working = self._working or self._loop.create_task(self._work())
        return write.future

    def submit_last(self, function: Callable[[Tx], T]) -> "asyncio.Future[T] | None":
        """Run after everything else in the next commit. None when that place is already taken."""
        if self._last:
            return None
        self._last = _Write(function, self._loop.create_future())
        self._working = self._working or self._loop.create_task(self._work())
        return self._last.future

    async def close(self) -> None:
        """Finish the submitted writes, then close the store."""
        if self._working:
            await self._working
        self._disk.shutdown()
        self._store.close()

    async def _work(self) -> None:
        try:
            while self._waiting or self._last:
                batch, self._waiting = self._waiting[:_MOST_PER_COMMIT], self._waiting[_MOST_PER_COMMIT:]
                if self._last and not self._waiting:
                    batch.append(self._last)
                    self._last = None
                is_log_long = False
                try:
                    is_log_long = await self._commit(batch)
                except Exception as error:
                    if isinstance(error, StoreError):
                        self._refusal = Refusal(error, time.monotonic())
                    for write in batch:
                        write.error = error
                self._report(batch)
                if is_log_long:  # after the report, so that no run waits for it
                    await self._on_disk(self._store.checkpoint)
                await asyncio.sleep(0)  # so that the runs which were just admitted start before more is written
        finally:
            self._working = None

    async def _commit(self, batch: list[_Write]) -> bool:
        """Run these writes and commit them. Returns whether a checkpoint is due."""
        with self._store.guarded() as connection:
            if connection is not self._tuned:
                _tune(connection)
                self._tuned = connection
            await _begin(connection)
            checked_format(connection, self._store.paths)
            for write in batch:
                write.tx = Tx(connection)
                try:
                    with savepoint(write.tx):
                        write.result = write.function(write.tx)
                except Exception as error:
                    if is_store_fault(error):
                        raise
                    write.error = error
            return await self._on_disk(self._store.commit)

    async def _on_disk(self, function: Callable[[], T]) -> T:
        self.committing_since = time.monotonic()
        try:
            return await self._loop.run_in_executor(self._disk, function)
        finally:
            self.committing_since = None

    def _report(self, batch: list[_Write]) -> None:
        for write in batch:
            if write.future.cancelled():
                pass
            elif write.error:
                write.future.set_exception(write.error)
            else:
                write.future.set_result(write.result)
        self._committed([write.tx for write in batch if write.tx and not write.error])


def _tune(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA busy_timeout = 0")  # see `_begin`
    # A savepoint copies each page that it changes, and past 64 KiB the copies would go to a temporary file.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")


async def _begin(connection: sqlite3.Connection) -> None:
    """Wait for the write lock as SQLite's own busy timeout would, but without holding up the loop."""
    deadline, pause = time.monotonic() + database.BUSY_SECONDS, _LOCK_PAUSE_SECONDS
    while True:
        try:
            connection.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.05)
