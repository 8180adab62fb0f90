"""Reading a log that rotates: NAME is renamed to NAME.1, NAME.1 to NAME.2, and so on."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_POLL_SECONDS = 0.2


def _open_all(log: Path) -> list[BinaryIO]:
    """Open the log and its rotated files, oldest first. An open file stays the same through a rotation."""
    while True:
        before = _identities(log)
        opened: list[BinaryIO] = []
        with contextlib.suppress(FileNotFoundError):
            for path in before:
                opened.append(path.open("rb"))
        if [os.fstat(file.fileno()).st_ino for file in opened] == list(before.values()):
            return opened
        for file in opened:
            file.close()


def _identities(log: Path) -> dict[Path, int]:
    rotated = [path for path in log.parent.glob(f"{log.name}.*") if path.suffix[1:].isdecimal()]
    found = {}
    for path in (*sorted(rotated, key=lambda path: -int(path.suffix[1:])), log):
        with contextlib.suppress(FileNotFoundError):
            found[path] = path.stat().st_ino
    return found


class LogReader(contextlib.AbstractContextManager["LogReader"]):
    def __init__(self, log: Path) -> None:
        self._log = log
        self._files = _open_all(log)

    def __exit__(self, *_: object) -> None:
        for file in self._files:
            file.close()

    def last(self, limit: int) -> list[str]:
        lines: list[str] = []
        for file in reversed(self._files):
            if len(lines) < limit:
                lines = _whole_lines(file) + lines
            else:
                file.seek(0, os.SEEK_END)
        return lines[max(0, len(lines) - limit) :]

    def follow(self) -> Iterator[str]:
        """Every line written after `last`, for ever."""
        while True:
            yield from self.news()
            time.sleep(_POLL_SECONDS)

    def news(self) -> list[str]:
        known = {os.fstat(file.fileno()).st_ino: file for file in self._files}
        present = []
        for file in _open_all(self._log):
            present.append(known.pop(os.fstat(file.fileno()).st_ino, file))
            if present[-1] is not file:
                file.close()
        self._files = present
        # What is left in `known` has been rotated away, perhaps with lines still to read.
        lines = [line for file in (*known.values(), *present) for line in _whole_lines(file)]
        for file in known.values():
            file.close()
        return lines


def _whole_lines(file: BinaryIO) -> list[str]:
    """Read the complete lines. A line that is still being written is left for the next read."""
    if file.tell() > os.fstat(file.fileno()).st_size:
        file.seek(0)
    *lines, unfinished = file.read().split(b"\n")
    file.seek(-len(unfinished), os.SEEK_CUR)
    return [line.decode(errors="replace") for line in lines]
