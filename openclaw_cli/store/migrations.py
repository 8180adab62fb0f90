"""The store's format, and the migrations that bring an older store up to it."""

import importlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.config.paths import Paths
from openclaw_cli.errors import StoreError

# Migration N brings a store to format N. It is a script, or a folder of steps. A released one never changes.
MIGRATIONS = tuple(Path(__file__).with_name(name) for name in ("schema.sql", "migration_2.sql", "migration_3"))


class NewerStoreError(StoreError):
    """A later release has migrated the store, so trying again cannot help."""


def checked_format(connection: sqlite3.Connection, paths: Paths) -> int:
    """Asked in every transaction, since another process may migrate the store between two of them."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > len(MIGRATIONS):
        raise NewerStoreError(
            f"The store {paths.database} was written by a newer openclaw "
            f"(format {found}; this reads {len(MIGRATIONS)}).",
            "Upgrade openclaw. The store was left as it is.",
        )
    return found


def migrate(connection: sqlite3.Connection, paths: Paths, *, live: bool) -> None:
    """Run the missing migrations in one transaction. The `live` store is copied first; a draft needs no copy."""
    if checked_format(connection, paths) == len(MIGRATIONS):
        return
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    found = checked_format(connection, paths)  # again, since another process may have had the lock first
    if live and 0 < found < len(MIGRATIONS):
        _prepare(paths, found)
    # A step that committed could leave the store between two formats.
    connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_TRANSACTION))
    for step in steps_after(found):
        try:
            _apply(step, connection)
        except Exception as error:
            raise StoreError(
                f"The store {paths.database} could not be upgraded ({step.name}: {error}), and was left as it is.",
                "If the disk is full, free some space. Otherwise go back to the openclaw that you had.",
            ) from error
    connection.set_authorizer(None)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    connection.execute("COMMIT")


def steps_after(format_number: int) -> Iterator[Path]:
    """The files that bring a store of that format up to date, in the order in which they run."""
    for migration in MIGRATIONS[format_number:]:
        if migration.is_dir():
            yield from sorted(file for file in migration.iterdir() if _is_step(file))
        else:
            yield migration


def _is_step(file: Path) -> bool:
    return file.name[0].isdigit() and file.suffix in (".sql", ".py")


def _apply(step: Path, connection: sqlite3.Connection) -> None:
    if step.suffix == ".sql":
        for statement in _statements(step.read_text(encoding="utf-8")):
            connection.execute(statement)
    else:
        importlib.import_module(f"{__package__}.{step.parent.name}.{step.stem}").apply(connection)


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit, so statements go one by one."""
    statement = ""
    for piece in script.split(";"):
        if sqlite3.complete_statement(statement := f"{statement}{piece};"):
            yield statement
            statement = ""
    yield statement


def _prepare(paths: Paths, found: int) -> None:
    """The caller holds the write lock, so the copy lacks nothing and no other process is making one."""
    from openclaw_cli.host.process.locks import gateway_pid
    from openclaw_cli.store import copying

    # Later gateways stop by themselves. That of format 1 never looks again, and would write on.
    if found == 1 and (pid := gateway_pid(paths)):
        raise StoreError(
            f"The store needs an upgrade, and a gateway of the previous openclaw is still using it (pid {pid}).",
            "Nothing was changed. Restart its service, or stop it with: openclaw gateway stop",
        )
    file = paths.backups / f"before-upgrade-format-{found}.db"
    try:
        paths.backups.mkdir(mode=0o700, exist_ok=True)
        with copying.connect(paths.database, "ro") as source:
            copying.save(source, file)
    except (sqlite3.Error, OSError) as error:
        raise StoreError(
            f"The store needs an upgrade, and cannot first be copied to {file} ({error}).",
            "Nothing was changed. If the disk is full, free some space; otherwise check the folder's permissions.",
        ) from error
