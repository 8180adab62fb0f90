"""The gateway's log: a record for each event, as JSON in gateway.log and as a sentence on stderr.

The event loop only queues records. The file and stderr have a thread each, so a full disk or a pipe that nobody reads
holds up neither the work nor the other of the two.
"""

import contextlib
import logging
import os
import select
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import clip, plural, printable, well_formed
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.log_records import Record, prose

T = TypeVar("T")

MAX_BYTES = 5 * 1024 * 1024
OLD_FILES = 3
MOST_WAITING = 10_000
_MOST_CHARS = 8_000
# Records are gathered for this long after a write, since each change of thread takes time from the event loop.
_GATHER_SECONDS = 0.02
_CLOSE_SECONDS = 2


class _Queue(Generic[T]):
    """Hands its items to `write` on a thread, with the number that were dropped after them for want of room."""

    def __init__(self, name: str, write: Callable[[list[T], int], None]) -> None:
        self._write = write
        self._items: list[T] = []
        self._dropped = 0
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def put(self, items: list[T]) -> None:
        with self._changed:
            room = MOST_WAITING - len(self._items)
            self._items += items[:room]
            self._dropped += max(0, len(items) - room)
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closing.is_set())
                items, dropped, self._items, self._dropped = self._items, self._dropped, [], 0
            if not items:
                return
            with contextlib.suppress(OSError):
                self._write(items, dropped)
            self._closing.wait(_GATHER_SECONDS)

    def close(self) -> None:
        self._closing.set()
        self.put([])
        self._thread.join(_CLOSE_SECONDS)


class Log:
    def __init__(self, file: Path, stderr: int | None = None) -> None:
        self._file = file
        self._stderr = stderr
        self._to_stderr = _Queue("stderr", self._show)
        self._to_file = _Queue("log", self._store)

    def write(self, records: Sequence[Record]) -> None:
        """Queue records without waiting."""
        now = now_ms()
        self._to_file.put([(now, record) for record in records])

    def close(self) -> None:
        self._to_file.close()
        self._to_stderr.close()

    def _store(self, items: list[tuple[int, Record]], dropped: int) -> None:
        records = [_cleaned(*item) for item in items] + _note_of(dropped, "the disk was too slow")
        self._to_stderr.put(records)
        descriptor = os.open(self._file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(records))
        if self._file.stat().st_size >= MAX_BYTES:
            names = [str(self._file), *(f"{self._file}.{number + 1}" for number in range(OLD_FILES))]
            for number in reversed(range(OLD_FILES)):
                with contextlib.suppress(FileNotFoundError):
                    os.replace(names[number], names[number + 1])
            self._file.touch(0o600)

    def _show(self, records: list[dict[str, Any]], dropped: int) -> None:
        # Not through sys.stderr, whose lock a blocked thread would still hold when the interpreter exits.
        records += _note_of(dropped, "stderr was not being read. See them with: openclaw logs")
        data = memoryview("".join(f"{prose(record)}\n" for record in records).encode(errors="replace"))
        while data and self._stderr is not None:
            try:
                data = data[os.write(self._stderr, data) :]
            except BlockingIOError:  # a parent, such as Node, may have made the pipe non-blocking
                select.select([], [self._stderr], [])


def _cleaned(ts: int, record: Record) -> dict[str, Any]:
    values = {"message": record.message, **record.fields}
    return {"ts": ts, "event": record.event} | {
        key: well_formed(clip(mask(printable(value)), _MOST_CHARS)) if isinstance(value, str) else value
        for key, value in values.items()
        if value is not None
    }


def _note_of(dropped: int, why: str) -> list[dict[str, Any]]:
    message = f"Left out {plural(dropped, 'record')} here, as {why}"
    return [{"ts": now_ms(), "event": "log.dropped", "message": message, "count": dropped}] if dropped else []


class _LibraryWarnings(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.write([Record("library.warning", self.format(record), {"logger": record.name})])


@contextlib.contextmanager
def logging_to(file: Path) -> Iterator[Log]:
    # If the process began with stderr closed, descriptor 2 is by now one of its own files.
    log, usual = Log(file, 2 if sys.__stderr__ else None), logging.lastResort
    # What asyncio or a library logs would otherwise be written to stderr from the event loop.
    logging.lastResort = _LibraryWarnings(log)
    try:
        yield log
    finally:
        logging.lastResort = usual
        log.close()
