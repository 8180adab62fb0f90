"""Copies of files that are about to be replaced. Each is named by its content, so a repeat takes no room."""

import contextlib
import time
from pathlib import Path
from typing import BinaryIO

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.guarded_files import open_parent, replace_file

PASSING_DAYS = 30
_PASSING_BYTES = 1024**3


def digest_of(file: BinaryIO) -> str:
    """A short hash of the whole file, which is left at its start."""
    import hashlib

    hashed = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(1 << 20):
        hashed.update(chunk)
    file.seek(0)
    return hashed.hexdigest()[:24]


def store_copy(file: BinaryIO, copy: Path) -> None:
    if not copy.exists():
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_parent(copy.resolve()) as folder:
            replace_file(folder, copy.name, file, 0o600)


def keep_copy(paths: Paths, file: BinaryIO, name: str) -> Path:
    """Keep a file for its owner, and return where. Nothing ever removes it."""
    copy = paths.kept / digest_of(file) / name
    store_copy(file, copy)
    return copy


def keep_for_a_while(paths: Paths, file: BinaryIO, name: str) -> Path:
    """Keep a file that a command changed, and return where. That is often the job's purpose, so it is not for ever."""
    copy = paths.kept / "commands" / digest_of(file) / name
    store_copy(file, copy)
    copy.touch()
    return copy


def drop_old_copies(paths: Paths) -> None:
    """Remove those of `keep_for_a_while` that are past their time, and the oldest of the rest if they are too large."""
    oldest, room = time.time() - PASSING_DAYS * 86_400, _PASSING_BYTES
    with contextlib.suppress(FileNotFoundError):  # another run is at it
        copies = {path: path.stat() for path in paths.kept.glob("commands/*/*")}
        for path, status in sorted(copies.items(), key=lambda each: -each[1].st_mtime):
            room -= status.st_size
            if room < 0 or status.st_mtime < oldest:
                path.unlink()
                with contextlib.suppress(OSError):  # it has the same content under another name
                    path.parent.rmdir()
