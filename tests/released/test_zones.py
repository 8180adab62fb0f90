"""An upgrade moves no job's times, though a job with no zone now follows the owner's."""

import contextlib
import sqlite3

import pytest

from openclaw_cli.config.editing import editing
from openclaw_cli.core import zones
from openclaw_cli.store import backup
from openclaw_cli.store.database import Store

DECLARE = ("cron", "add", "0 7 * * *", "--name", "cron", "--remind", "Up.", "--declaration-key", "up")


@pytest.fixture
def release():
    return "0.2.0"


@pytest.mark.parametrize(("owners", "is_kept"), [("Asia/Shanghai", True), ("Etc/GMT", False)])
def test_a_job_stays_in_the_hosts_zone_if_it_would_move(cli, scene, paths, owners, is_kept):
    with editing(paths) as written:
        written["agents"]["defaults"]["userTimezone"] = owners
    with contextlib.closing(sqlite3.connect(paths.database)) as store, store:
        store.execute(
            "UPDATE jobs SET declaration_key = 'up', definition = json_set(definition, '$.declarationKey', 'up', "
            """'$.schedule', json('{"kind": "cron", "expr": "0 7 * * *"}')) WHERE name = 'cron'"""
        )

    def second_slot():
        return cli.ok("cron", "next", "cron", "--json").json["next"][1]

    assert "T07:00" in second_slot()
    cli.ok(*DECLARE)  # as a script does at each start
    assert "T07:00" in second_slot()
    for _ in range(2):
        cli.ok("config", "set", "agents.defaults.userTimezone", owners)
    items = cli.ok("inbox", "list", "--all", "--json").json["items"]
    assert sum(item["title"] == "Your jobs keep their times" for item in items) == is_kept
    cli.ok("cron", "edit", "cron", "--clear-tz")
    cli.ok(*DECLARE)
    assert ("T23:00" if is_kept else "T07:00") in second_slot()


@pytest.mark.parametrize("is_restored", [False, True])
@pytest.mark.parametrize("config", ['agents.defaults.userTimezone = "Asia/Shanghai"', "not = [toml"])
def test_the_upgrade_reads_the_zone_itself(scene, paths, tmp_path, config, is_restored):
    paths.config.write_text(config)
    zones.adopt(None)
    with contextlib.closing(sqlite3.connect(paths.database)) as store, store:
        store.execute("UPDATE jobs SET definition = json_remove(definition, '$.schedule.tz') WHERE name = 'cron'")
    if is_restored:
        old = paths.database.rename(tmp_path / "old.db")
        backup.restore(paths, old, tmp_path / "kept.db", lambda restored, replaced: None)
    with contextlib.closing(Store(paths)) as store, store.read() as tx:
        zone = tx.execute("SELECT json_extract(definition, '$.schedule.tz') FROM jobs WHERE name = 'cron'").fetchone()
    assert zone == ("local",)
