import asyncio
import contextlib
import sqlite3
import threading

import pytest

from openclaw_cli.store import switches
from openclaw_cli.store.database import WAL_BYTES, Store
from openclaw_cli.store.writer import Writer


def test_the_log_stays_small_and_is_copied_only_while_nobody_can_commit(paths, monkeypatch):
    connect, locked = sqlite3.connect, []

    class Watched(sqlite3.Connection):
        def execute(self, sql, *values):
            if "wal_checkpoint" in sql:
                with contextlib.closing(connect(paths.database, timeout=0)) as other:
                    with pytest.raises(sqlite3.OperationalError, match="locked"):
                        other.execute("BEGIN IMMEDIATE")
                    locked.append(sql)
            return super().execute(sql, *values)

    monkeypatch.setattr(sqlite3, "connect", lambda *args, **options: connect(*args, **options, factory=Watched))
    with contextlib.closing(Store(paths)) as store:
        for number in range(30):
            with store.write() as tx:
                switches.put(tx, f"k{number}", "x" * (WAL_BYTES // 8))
            assert paths.database.with_name("automation.db-wal").stat().st_size < WAL_BYTES * 1.3
        asked = ("wal_autocheckpoint", "fullfsync", "integrity_check")
        assert [store.connection().execute(f"PRAGMA {name}").fetchone()[0] for name in asked] == [0, 1, "ok"]
    assert 3 <= len(locked) <= 4


def test_the_gateway_copies_the_log_after_it_has_reported_the_commit(paths, monkeypatch):
    reported, checkpoint, waits = threading.Event(), Store.checkpoint, []

    def once_reported(store):
        waits.append(reported.wait(10))
        checkpoint(store)

    async def main():
        writer = Writer(Store(paths), lambda _: None)
        await writer.submit(lambda tx: switches.put(tx, "large", "x" * 2 * WAL_BYTES))
        reported.set()
        await writer.submit(lambda tx: switches.put(tx, "small", "x"))
        assert paths.database.with_name("automation.db-wal").stat().st_size <= WAL_BYTES
        await writer.close()

    monkeypatch.setattr(Store, "checkpoint", once_reported)
    asyncio.run(main())
    assert waits == [True]
