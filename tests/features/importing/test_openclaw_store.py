import json
import sqlite3
from contextlib import closing

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.features.importing import openclaw_store
from openclaw_cli.features.importing.sources import read_jobs
from tests.features.cron.jobs import NOW


def job(name):
    return {"id": name, "name": name, "schedule": {"everyMs": 60000, "anchorMs": 7}, "payload": {"text": "Hi"}}


def add(database, name, text=None):
    database.execute("INSERT INTO cron_jobs VALUES (?, ?, ?, 0)", (name, name, text or json.dumps(job(name))))


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "old #1?"
    (path / "state").mkdir(parents=True)
    (path / "cron").mkdir()
    return path


@pytest.fixture
def database(folder):
    with closing(sqlite3.connect(folder / "state" / "openclaw.sqlite", isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("CREATE TABLE cron_jobs (job_id, name, job_json, sort_order)")
        yield connection


def read(path):
    return read_jobs(str(path), NOW, bytes)


def names(path):
    return [each.name for each in read(path).jobs]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize("live", [True, False])
def test_a_store_is_read_and_no_file_changes(folder, database, live):
    add(database, "one")
    if live:
        database.execute("BEGIN IMMEDIATE")
        add(database, "uncommitted")
    else:
        database.close()
    before = snapshot(folder)
    assert names(folder) == names(folder / "state" / "openclaw.sqlite") == ["one"]
    assert read(folder).jobs[0].schedule.anchor_ms == 7
    assert snapshot(folder) == before


def test_a_checkpoint_during_the_copy_loses_no_job(folder, database, monkeypatch):
    add(database, "one")
    copy_file = openclaw_store.shutil.copyfile

    def copy_then_checkpoint(source, target):
        copy_file(source, target)
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    monkeypatch.setattr(openclaw_store.shutil, "copyfile", copy_then_checkpoint)
    assert names(folder) == ["one"]


def test_a_broken_row_is_named_and_scratch_notes_are_read(folder, database):
    add(database, "broken", "{oops")
    add(database, "noted")
    database.execute("CREATE TABLE cron_job_scratch AS SELECT 'noted' AS job_id, '- look' AS content")
    reading = read(folder)
    assert [each.name for each in reading.rejected] == ["broken"]
    assert reading.scratch == {"noted": "- look"}


def test_jobs_json_counts_until_the_store_has_jobs(folder, database):
    (folder / "cron" / "jobs.json").write_text(json.dumps([job("old")]))
    assert names(folder) == ["old"]
    add(database, "new")
    assert names(folder) == ["new"]
    assert "jobs.json was not read" in read(folder).warnings[0]


def test_what_cannot_be_read_is_refused(folder):
    (folder / "torn").write_bytes(openclaw_store.MAGIC + b"x" * 500)
    for path, told in ((folder / "torn", "Cannot read"), (folder / "absent", "No such file"), (folder, "holds no")):
        with pytest.raises(UserError, match=told):
            read(path)
