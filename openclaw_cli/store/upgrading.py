"""What makes it safe to migrate the live store: no earlier release at work on it, enough room, and a copy."""

import contextlib
import math
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.config.drafts import clear_drafts
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import StoreError
from openclaw_cli.host.process import locks
from openclaw_cli.store import copying

WAIT_SECONDS = 10  # an idle gateway whose files were replaced stops by itself within 5
_POLL_SECONDS = 0.1
# In sizes of the store: the copy, and half as much again for the pages that a migration rewrites.
_LEAST_ROOM = 1.5
_MIB = 1024 * 1024


def lock_when_unused(connection: sqlite3.Connection, paths: Paths) -> None:
    """Begin a write transaction once no process of another release is running work. Raises if one goes on.

    Such a process could not store its results after the migration, so its runs would be lost or repeated.
    """
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        connection.execute("BEGIN IMMEDIATE")
        owners = locks.owners_of_other_releases(paths)
        if not owners:
            return
        connection.execute("ROLLBACK")  # they need the lock in order to finish
        if time.monotonic() >= deadline:
            raise _still_in_use(paths, owners)
        time.sleep(_POLL_SECONDS)


def _still_in_use(paths: Paths, owners: list[str]) -> StoreError:
    pids = sorted({locks.owner_pid(owner) for owner in owners})
    if str(locks.gateway_pid(paths)) in pids:
        remedy = "Restart its gateway's service, or stop the gateway with: openclaw gateway stop"
    else:
        remedy = "Try again when that command has ended. If it is a worker, stop it."
    return StoreError(
        f"The store needs an upgrade, and the previous openclaw is still using it (pid {', '.join(pids)}).",
        f"Nothing was changed. {remedy}",
    )


@contextlib.contextmanager
def safety_copy(connection: sqlite3.Connection, paths: Paths, format_number: int) -> Iterator[None]:
    """Copy the store to backups/, and remove the copy again if the block fails and so leaves the store as it was.

    The caller holds the write lock, so the copy lacks nothing and no other process is making one.
    """
    file = paths.backups / f"before-upgrade-format-{format_number}.db"
    try:
        paths.backups.mkdir(mode=0o700, exist_ok=True)
        _make_room(connection, paths, file)
        with copying.connect(paths.database, "ro") as source:
            copying.save(source, file)
        # Held open, so that it can be told from the copy of a process that tries after us.
        descriptor = os.open(file, os.O_RDONLY)
    except (sqlite3.Error, OSError) as error:
        raise StoreError(
            f"The store needs an upgrade, and cannot first be copied to {file} ({error}).",
            "Nothing was changed. If the disk is full, free some space; otherwise check the folder's permissions.",
        ) from error
    try:
        yield
    except StoreError:
        with contextlib.suppress(OSError):
            if locks.is_at(descriptor, file):
                file.unlink()
        raise
    finally:
        os.close(descriptor)


def _make_room(connection: sqlite3.Connection, paths: Paths, copy: Path) -> None:
    """Remove what a killed upgrade left, or raise if even that leaves too little space."""
    clear_drafts(paths.backups)
    (size,) = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    on_one_disk = paths.backups.stat().st_dev == paths.database.stat().st_dev
    needed = size * _LEAST_ROOM if on_one_disk else size
    free = shutil.disk_usage(paths.backups).free + (copy.stat().st_size if copy.exists() else 0)
    if free < needed:
        raise StoreError(
            f"The store needs an upgrade, which takes at least {math.ceil(needed / _MIB):,} MiB on the disk of "
            f"{paths.backups}, and {free // _MIB:,} MiB are free.",
            "Nothing was changed. Free some space and try again.",
        )
    copy.unlink(missing_ok=True)
