import contextlib
import sqlite3

from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.store.database import Store
from tests.store.test_migrations import write_format_1


def test_an_upgrade_keeps_when_each_check_was_last_done(paths):
    write_format_1(paths.database)
    states = {
        "main": '{"countedFrom":5,"choresDone":{"mail":7,"磁盘":9}}',
        "idle": '{"countedFrom":6}',
        "damaged": "{",
    }
    with contextlib.closing(sqlite3.connect(paths.database)) as connection, connection:
        connection.executemany("INSERT INTO patrols (agent_id, state) VALUES (?, ?)", states.items())

    with contextlib.closing(Store(paths)) as store, store.read() as tx:
        assert patrols.state(tx, "main") == patrols.PatrolState(counted_from=5, checks_done={"mail": 7, "磁盘": 9})
        assert patrols.state(tx, "idle") == patrols.PatrolState(counted_from=6)
        assert dict(tx.execute("SELECT agent_id, state FROM patrols"))["damaged"] == "{"
