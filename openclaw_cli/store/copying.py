"""Consistent copies of a SQLite file that is in use."""

import contextlib
import os
import sqlite3
from pathlib import Path

from openclaw_cli.config.paths import file_uri
from openclaw_cli.core.errors import StoreError

_BUSY_SECONDS = 10


def connect(file: Path, mode: str) -> "contextlib.closing[sqlite3.Connection]":
    address = f"{file_uri(file)}?mode={mode}"
    return contextlib.closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None))


def copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Copy one snapshot of `source` into `target`, in one transaction."""

    def give_up_if_locked(status: int, _left: int, _total: int) -> None:
        # Left alone, the sqlite3 module would retry for ever.
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise StoreError("The store is locked by another program, and nothing was changed.", "Try again.")

    source.backup(target, progress=give_up_if_locked)


def save(source: sqlite3.Connection, file: Path) -> None:
    """Copy a database to `file`, which appears only once it is whole."""
    from openclaw_cli.config.drafts import draft_folder

    with draft_folder(file.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with connect(draft, "rw") as target:
            copy(source, target)
            target.execute("PRAGMA journal_mode = DELETE")  # so that it is one file, readable on read-only media
        os.replace(draft, file)
