import contextlib
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from openclaw_cli.core.errors import StoreError
from openclaw_cli.store import database, switches
from openclaw_cli.store.database import Store


def put(paths, name, value="x"):
    with contextlib.closing(Store(paths)) as store, store.write() as tx:
        switches.put(tx, name, value)


def get(paths, name):
    with contextlib.closing(Store(paths)) as store, store.read() as tx:
        return switches.get(tx, name)


def test_reading_makes_no_store(paths):
    assert get(paths, "a") is None
    assert not paths.state.exists()


def test_the_store_is_private_and_durable(paths):
    connection = Store(paths).connection()
    assert [connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")] == [
        "wal",
        2,
    ]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (paths.state, *paths.state.iterdir())} == {0}


def test_many_first_users_at_once(paths):
    names = [str(number) for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda name: put(paths, name), names))
    assert [get(paths, name) for name in names] == ["x"] * 12


def test_a_newer_store_is_refused_and_left_alone(paths):
    put(paths, "a")
    with contextlib.closing(sqlite3.connect(paths.database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = paths.database.read_bytes()
    with pytest.raises(StoreError, match="newer openclaw"):
        put(paths, "b")
    assert paths.database.read_bytes() == before


def test_a_damaged_store_is_named_and_left_alone(paths):
    put(paths, "a")
    damaged = b"garbage" * 20 + paths.database.read_bytes()[140:]
    paths.database.write_bytes(damaged)
    with pytest.raises(StoreError, match=r"damaged.*backup restore"):
        put(paths, "b")
    assert paths.database.read_bytes() == damaged


def test_a_locked_store_can_be_read_and_says_why_it_cannot_be_written(paths, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    put(paths, "a")
    with contextlib.closing(sqlite3.connect(paths.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert get(paths, "a") == "x"
        with pytest.raises(StoreError, match="locked"):
            put(paths, "b")


def test_a_full_store_refuses_the_whole_transaction(paths):
    store = Store(paths)
    store.connection().execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size
    with pytest.raises(StoreError, match="disk is full"), store.write() as tx:
        switches.put(tx, "small", "x")
        switches.put(tx, "large", "x" * 100_000)
    assert get(paths, "small") is None


def test_an_older_sqlite_is_refused_before_anything_is_stored(cli, paths, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    refused = cli("cron", "add", "--name", "job", "--every", "1d", "--command", "true")
    assert (refused.code, paths.database.exists()) == (1, False)
    assert "SQLite 3.31.1, and openclaw needs 3.34" in refused.err
