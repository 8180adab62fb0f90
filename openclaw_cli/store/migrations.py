"""The store's format, and the migrations that bring an older store up to it."""

import importlib
import sqlite3
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import StoreError, UserError

# Migration N brings a store to format N. It is a script, or a folder of steps. A released one never changes.
MIGRATIONS = tuple(Path(__file__).with_name(name) for name in ("schema.sql", "migration_2.sql", "migration_3"))


class NewerStoreError(StoreError):
    """A later release has migrated the store, so trying again cannot help."""


def checked_format(connection: sqlite3.Connection, paths: Paths) -> int:
    """Return the store's format, or raise if it is newer than ours.

    Every transaction asks, since another process may migrate the store between two of them.
    """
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
    found = checked_format(connection, paths)
    if found == len(MIGRATIONS):
        return
    connection.execute("PRAGMA journal_mode = WAL")
    if live and found:
        _upgrade_live_store(connection, paths)
    else:
        connection.execute("BEGIN IMMEDIATE")
        _run_steps(connection, paths)


def _upgrade_live_store(connection: sqlite3.Connection, paths: Paths) -> None:
    from openclaw_cli.store import upgrading

    upgrading.lock_when_unused(connection, paths)
    found = checked_format(connection, paths)
    if found == len(MIGRATIONS):  # another process had the lock first
        connection.execute("ROLLBACK")
        return
    with upgrading.safety_copy(connection, paths, found):
        _run_steps(connection, paths)


def _run_steps(connection: sqlite3.Connection, paths: Paths) -> None:
    """Run the missing steps in the caller's transaction, and commit it."""
    found = checked_format(connection, paths)
    connection.create_function("owner_zone_may_differ", 0, cache(partial(_owner_zone_may_differ, paths)))
    # A step that committed could leave the store between two formats.
    connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_TRANSACTION))
    for step in steps_after(found):
        try:
            _apply(step, connection)
        except Exception as error:
            raise _not_upgraded(paths, step.name, error) from error
    connection.set_authorizer(None)
    try:
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise _not_upgraded(paths, "the commit", error) from error


def _owner_zone_may_differ(paths: Paths) -> bool:
    """Whether the owner's clock differs from the host's, or the config cannot tell.

    It reads the config itself, since any process may be the first to open the store, whatever it has read so far.
    """
    from openclaw_cli.config.files import parse_toml, read_text, zone_in
    from openclaw_cli.core.zones import differs_from_host

    try:
        written = parse_toml(read_text(paths.config), str(paths.config)) if paths.config.exists() else {}
        return differs_from_host(zone_in(written))
    except (UserError, OSError):
        return True


def _not_upgraded(paths: Paths, step: str, error: Exception) -> StoreError:
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        remedy = "Free some space: an upgrade can take three times the store's size. Then try again."
    else:
        remedy = "Go back to the openclaw that you had, and please report this."
    return StoreError(
        f"The store {paths.database} could not be upgraded ({step}: {error}), and was left as it is.", remedy
    )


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
    """Split a script into its statements. `executescript` is of no use here, since it commits."""
    statement = ""
    for piece in script.split(";"):
        if sqlite3.complete_statement(statement := f"{statement}{piece};"):
            yield statement
            statement = ""
    yield statement
