"""Checking the store, copying it, and bringing a copy back."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.config.drafts import draft_folder
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.store.copying import connect, copy, save
from openclaw_cli.store.database import Store, Tx, create_empty, explain
from openclaw_cli.store.migrations import MIGRATIONS, migrate


def _damage(connection: sqlite3.Connection) -> str | None:
    try:
        verdict: str = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]


def check(store: Store) -> None:
    """Read every page. Raises StoreError if one is damaged."""
    with store.guarded() as connection:
        connection.execute("BEGIN")
        if damage := _damage(connection):
            raise StoreError(
                f"The store {store.paths.database} is damaged ({damage}).",
                "Restore it with: openclaw backup restore FILE",
            )


def create(store: Store, file: Path) -> None:
    if os.path.lexists(file):
        raise UserError(f"{file} already exists.", "Choose another name, or remove it first.")
    check(store)
    try:
        save(store.connection(), file)
    except sqlite3.Error as error:
        raise UserError(f"Cannot write {file} ({error}).", "Free some space, or choose another folder.") from None


@contextlib.contextmanager
def scratch_copy(paths: Paths) -> Iterator[Paths]:
    """Yield the same paths, but with a copy of the store that is then thrown away."""
    with draft_folder(paths.state) as folder:
        aside = Paths(paths.state, paths.config.parent)
        aside.database = folder / "copy.db"
        with contextlib.closing(Store(paths)) as store, store.guarded() as source:
            _throwaway_copy(source, aside.database, "WAL")
        yield aside


def _throwaway_copy(source: sqlite3.Connection, file: Path, journal_mode: str) -> None:
    """Copy a database without waiting for the disk."""
    file.touch(mode=0o600)
    with connect(file, "rw") as target:
        target.execute("PRAGMA synchronous = OFF")
        copy(source, target)
        target.execute(f"PRAGMA journal_mode = {journal_mode}")


class Restored(NamedTuple):
    kept: bool  # there was a store
    carried_over: bool  # and it could be read


def restore(paths: Paths, file: Path, keep_as: Path, carry_over: Callable[[Tx, Tx], None]) -> Restored:
    """Replace the store with a backup. The store, if there is one, is kept as `keep_as`.

    `carry_over` gets the backup's copy and that store, before the one replaces the other.
    The caller makes sure that no work is running.
    """
    if not file.is_file():
        raise UserError(f"There is no file {file}.", f"Backups made without a name are in {keep_as.parent}.")
    if paths.database.exists() and file.samefile(paths.database):
        raise UserError(f"{file} is the store itself.", "Name a file made by: openclaw backup create")
    try:
        with draft_folder(paths.state) as folder:
            draft = Path(folder, "draft")
            with connect(file, "ro") as source:
                _check_backup(source, file)
                _throwaway_copy(source, draft, "DELETE")
            with connect(draft, "rw") as source:
                source.execute("PRAGMA synchronous = OFF")
                migrate(source, paths, live=False)  # aside, so that a backup which cannot be migrated changes nothing
                kept = _keep(paths, keep_as)
                carried_over = _carry_over(source, paths.database, carry_over)
                if not paths.database.exists():
                    create_empty(paths)
                # Written through SQLite and not renamed into place, so that a command that has the store open is safe.
                with connect(paths.database, "rw") as target:
                    copy(source, target)
    except sqlite3.Error as error:
        raise explain(error, paths.database) from error
    return Restored(kept, carried_over)


def _carry_over(draft: sqlite3.Connection, database: Path, carry_over: Callable[[Tx, Tx], None]) -> bool:
    if not database.exists():
        return False
    with connect(database, "rw") as current:
        if current.execute("PRAGMA user_version").fetchone()[0] != len(MIGRATIONS):
            return False
        draft.execute("BEGIN")
        try:
            carry_over(Tx(draft), Tx(current))
        except (sqlite3.Error, UserError):  # a spoilt store is why people restore, so it must not stand in the way
            draft.rollback()
            return False
        draft.commit()
    return True


def _check_backup(source: sqlite3.Connection, file: Path) -> None:
    unchanged = "The store was left as it is."
    if damage := _damage(source):
        raise UserError(f"{file} is damaged, or is not a backup ({damage}).", f"{unchanged} Try an older backup.")
    tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
    version = source.execute("PRAGMA user_version").fetchone()[0]
    if not version or not tables >= {"jobs", "tasks", "switches", "deliveries"}:
        advice = f"For OpenClaw's own store, run: openclaw cron import {file}" if "cron_jobs" in tables else ""
        raise UserError(f"{file} is not a backup of this program's store.", f"{unchanged} {advice}".rstrip())
    if version > len(MIGRATIONS):
        raise UserError(f"{file} was written by a newer openclaw.", f"{unchanged} Upgrade openclaw.")


def _keep(paths: Paths, keep_as: Path) -> bool:
    """Keep the current store as `keep_as`. Returns False if there is none.

    A sound store is copied. One that this program cannot open is moved aside, byte for byte.
    """
    if not paths.database.exists():
        return False
    keep_as.parent.mkdir(mode=0o700, exist_ok=True)
    with connect(paths.database, "rw") as current:
        if not _damage(current) and 0 < current.execute("PRAGMA user_version").fetchone()[0] <= len(MIGRATIONS):
            save(current, keep_as)
            return True
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            os.rename(f"{paths.database}{suffix}", f"{keep_as}{suffix}")
    return True
