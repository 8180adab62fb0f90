"""The SQLite store: opening it, and transactions."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from operator import methodcaller
from pathlib import Path
from typing import Literal

from openclaw_cli.config.paths import Paths, file_uri
from openclaw_cli.core.errors import StoreError
from openclaw_cli.host.log_records import Field, Record
from openclaw_cli.host.process import wake
from openclaw_cli.store.migrations import checked_format, migrate

LEAST_SQLITE = (3, 34)
BUSY_SECONDS = 10
# A write-ahead log that has grown past this is copied into the database, and then cut back to it.
WAL_BYTES = 4 * 1024 * 1024

# Without an adapter, sqlite3 searches for one at each None and bool that it binds, at eight times a number's cost.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), {None: None}.get)

# The gateway loop that a change concerns.
Topic = Literal["schedule", "dispatch", "patrol", "deliver", "hooks", "worktrees", "health"]


class Tx:
    """A transaction, and what is to happen once it has committed."""

    def __init__(self, connection: sqlite3.Connection, hook_chain: str = "") -> None:
        self.execute = connection.execute
        self.topics: set[Topic] = set()
        self.records: list[Record] = []
        self.failed_runs = 0  # that ended in this transaction and will not be tried again
        # The lifecycle hooks that led here. Rows carry it on, so that no hook is called for what it caused itself.
        self.hook_chain = hook_chain

    def wake(self, *topics: Topic) -> None:
        self.topics.update(topics)

    def log(self, event: str, message: str, /, **fields: Field) -> None:
        self.records.append(Record(event, message, fields))


def explain(error: sqlite3.Error | OSError, database: Path) -> StoreError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return StoreError(
            f"The store {database} is locked by another program, and nothing was changed.",
            "Close that program's transaction and try again.",
        )
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return StoreError(
            f"The store {database} is damaged ({error}) and was left as it is.",
            "Restore it with: openclaw backup restore FILE",
        )
    if name.startswith("SQLITE_ERROR"):
        return StoreError(
            f"A query does not fit the tables of {database} ({error}), and nothing was changed.",
            "Unless another program has altered them, this is a bug in openclaw: please report it.",
        )
    return StoreError(
        f"The store {database} cannot be used ({error}), and nothing was changed.",
        "If the disk is full, free some space; otherwise check the folder's permissions.",
    )


def check_sqlite() -> None:
    """Raise unless the SQLite library that Python uses can run every query of ours."""
    remedy = "Upgrade SQLite, or install openclaw with another Python, such as one from uv or conda-forge."
    if sqlite3.sqlite_version_info < LEAST_SQLITE:
        least = ".".join(map(str, LEAST_SQLITE))
        raise StoreError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and openclaw needs {least} or later.", remedy
        )
    if sqlite3.sqlite_version_info < (3, 38):  # from then on the JSON functions are built in by default
        try:
            with contextlib.closing(sqlite3.connect(":memory:")) as probe:
                probe.execute("SELECT json('0')")
        except sqlite3.OperationalError:
            raise StoreError(
                f"This Python's SQLite {sqlite3.sqlite_version} lacks the JSON functions.", remedy
            ) from None


def _address(database: Path) -> str:
    """The database's URI.

    To read, SQLite makes two files beside it. Where it cannot, and no writer has them open, it reads the file as it is.
    """
    real = database.resolve()
    is_frozen = not os.access(real.parent, os.W_OK) and not os.path.exists(f"{real}-wal")
    return file_uri(real) + ("?immutable=1" if is_frozen else "")


def _open(location: Path | str, paths: Paths) -> sqlite3.Connection:
    check_sqlite()
    address = _address(location) if isinstance(location, Path) else location
    connection = sqlite3.connect(address, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    # Left alone, one bad byte in a row would fail every query that meets it.
    connection.text_factory = methodcaller("decode", "utf-8", "replace")
    connection.create_function("casefold", 1, lambda blob: (blob or b"").decode("utf-8", "replace").casefold())
    try:
        connection.execute("PRAGMA synchronous = FULL")
        # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA wal_autocheckpoint = 0")  # see `_checkpoint`
        # Before foreign keys are on, so that a script can rebuild a table without deleting the rows that refer to it.
        migrate(connection, paths, live=location == paths.database)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
    except BaseException:
        connection.close()
        raise
    return connection


def _checkpoint(database: Path) -> None:
    """Copy the log into the database while holding the write lock, which SQLite's automatic checkpoint does not.

    In SQLite up to 3.51.2, a commit that restarts the log just as another connection begins a checkpoint can make a
    later checkpoint skip pages (sqlite.org/wal.html#walresetbug). Under the lock no commit can come then.
    """
    location = f"{file_uri(database)}?mode=rw"
    with (
        contextlib.closing(sqlite3.connect(location, timeout=0, isolation_level=None, uri=True)) as holder,
        contextlib.closing(sqlite3.connect(location, timeout=0, isolation_level=None, uri=True)) as copier,
    ):
        copier.execute("PRAGMA synchronous = FULL")
        copier.execute("PRAGMA fullfsync = ON")
        holder.execute("BEGIN IMMEDIATE")
        copier.execute("PRAGMA wal_checkpoint(PASSIVE)")


def create_empty(paths: Paths) -> None:
    """Create an empty store.

    It is built aside and linked into place, since SQLite's busy timeout does not cover two first users turning on WAL.
    """
    from openclaw_cli.config.drafts import draft_folder

    paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with draft_folder(paths.state) as folder:
        draft = folder / "draft"
        draft.touch(mode=0o600)
        _open(draft, paths).close()
        with contextlib.suppress(FileExistsError):
            os.link(draft, paths.database)


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, paths: Paths, hook_chain: str = "") -> None:
        self.paths = paths
        self._hook_chain = hook_chain
        self._connection: sqlite3.Connection | None = None

    def connection(self) -> sqlite3.Connection:
        if self._connection is None:
            if not self.paths.database.exists():
                create_empty(self.paths)
            self._connection = _open(self.paths.database, self.paths)
            self._wal = f"{self.paths.database.resolve()}-wal"
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def commit(self) -> bool:
        """Commit, and return whether the log has grown so long that `checkpoint` is due."""
        self.connection().commit()
        try:
            return os.stat(self._wal).st_size > WAL_BYTES
        except OSError:  # the commit stands whatever follows
            return False

    def checkpoint(self) -> None:
        """Copy the log into the database. If another writer has the lock, or it fails, it falls to a later commit."""
        with contextlib.suppress(OSError, sqlite3.Error):
            _checkpoint(self.paths.database)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection, roll back what the block leaves uncommitted, and give the store's faults a remedy."""
        try:
            connection = self.connection()
        except (sqlite3.Error, OSError) as error:
            raise explain(error, self.paths.database) from error
        try:
            try:
                yield connection
            finally:
                connection.rollback()
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                raise
            raise explain(error, self.paths.database) from error

    @contextlib.contextmanager
    def read(self) -> Iterator[Tx]:
        """Open a read transaction. Where there is no store, it reads an empty one and creates nothing."""
        if self._connection is None and not self.paths.database.exists():
            with contextlib.closing(_open(":memory:", self.paths)) as empty:
                yield Tx(empty)
        else:
            with self.guarded() as connection:
                connection.execute("BEGIN")
                checked_format(connection, self.paths)
                yield Tx(connection)

    @contextlib.contextmanager
    def write(self) -> Iterator[Tx]:
        """Open a write transaction, commit it when the block ends, and wake the gateway.

        The lock is taken at the start: a reader that upgrades would fail at once, whatever the busy timeout.
        """
        with self.guarded() as connection:
            connection.execute("BEGIN IMMEDIATE")
            checked_format(connection, self.paths)
            yield Tx(connection, self._hook_chain)
            if self.commit():
                self.checkpoint()
        wake.ring(self.paths.wake)


def data_version(tx: Tx) -> int:
    """A number that changes whenever another connection commits."""
    version: int = tx.execute("PRAGMA data_version").fetchone()[0]
    return version


@contextlib.contextmanager
def savepoint(tx: Tx) -> Iterator[None]:
    """Undo only this part of a transaction if it raises."""
    logged = len(tx.records)
    tx.execute("SAVEPOINT part")
    try:
        yield
    except Exception as error:
        if is_store_fault(error):
            raise  # a full disk or an I/O error, after which SQLite may have undone the whole transaction
        del tx.records[logged:]
        tx.execute("ROLLBACK TO part")
        tx.execute("RELEASE part")
        raise
    tx.execute("RELEASE part")


def is_store_fault(error: BaseException) -> bool:
    """Whether the store as a whole is at fault, and not one row or one transaction function."""
    is_bad_query = getattr(error, "sqlite_errorname", "").startswith("SQLITE_ERROR")
    return type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError) and not is_bad_query
