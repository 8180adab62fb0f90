import contextlib
import sqlite3
import stat
from pathlib import Path

import pytest

from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.store.database import Store


def add(cli, name):
    cli.ok("cron", "add", "--name", name, "--every", "1h", "--command", "true")


def names(cli):
    return sorted(job["name"] for job in cli.ok("cron", "list", "--json").json["jobs"])


def damage(file):
    data = file.read_bytes()
    file.write_bytes(data[:8192] + b"\xff" * (len(data) - 8192))


@pytest.fixture
def saved(cli):
    """A backup with the job `old`, of a store that has since gained `new`."""
    add(cli, "old")
    file = Path(cli.ok("backup", "create", "--json").json["path"])
    add(cli, "new")
    return file


def test_a_restore_can_itself_be_undone(cli, saved):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    previous = cli.ok("backup", "restore", saved, "--json").json["previous"]
    assert names(cli) == ["old"]
    cli.ok("backup", "restore", previous)
    assert names(cli) == ["new", "old"]
    assert [file.suffix for file in saved.parent.iterdir()] == [".db"] * 3


def test_a_reader_that_has_the_store_open_sees_the_restore(cli, paths, saved):
    with contextlib.closing(Store(paths)) as store:
        assert store.connection().execute("PRAGMA journal_mode").fetchone() == ("wal",)
        cli.ok("backup", "restore", saved)
        with store.read() as tx:
            assert jobs.names(tx) == ["old"]
        assert store.connection().execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize("ruin", [damage, lambda file: file.write_bytes(b"no database" * 99)])
def test_a_damaged_store_is_not_copied_but_can_be_replaced(cli, paths, saved, ruin):
    ruin(paths.database)
    ruined = paths.database.read_bytes()
    assert "damaged" in cli("backup", "create").err
    previous = cli.ok("backup", "restore", saved, "--json").json["previous"]
    assert Path(previous).read_bytes() == ruined
    assert names(cli) == ["old"]


def run_sql(statement):
    def change(file):
        with contextlib.closing(sqlite3.connect(file)) as connection:
            connection.execute(statement)

    return change


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (damage, "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "damaged"),
        (lambda file: file.write_text(""), "not a backup"),
        (Path.unlink, "no file"),
        (run_sql("ALTER TABLE jobs RENAME TO cron_jobs"), "cron import"),
        (run_sql("PRAGMA user_version = 99"), "newer"),
    ],
)
def test_a_bad_backup_changes_nothing(cli, saved, spoil, said):
    spoil(saved)
    result = cli("backup", "restore", saved)
    assert result.code == 1
    assert said in result.err
    assert names(cli) == ["new", "old"]


def test_a_backup_moves_to_a_new_machine(cli, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path / "新 state?"))
    assert "previous" not in cli.ok("backup", "restore", saved, "--json").json
    assert names(cli) == ["old"]


def test_nothing_is_overwritten(cli, paths, saved):
    assert "already exists" in cli("backup", "create", saved).err
    assert "no folder" in cli("backup", "create", saved.parent / "missing" / "copy.db").err
    assert "the store itself" in cli("backup", "restore", paths.database).err


def test_running_work_allows_a_backup_but_not_a_restore(cli, paths, saved, gateway, tmp_path):
    with Owner(paths):
        assert "running work" in cli("backup", "restore", saved).err
    gateway.start()
    add(cli, "live")
    cli.ok("backup", "create", tmp_path / "live.db")
    assert "openclaw gateway stop" in cli("backup", "restore", saved).err
    gateway.stop()
    cli.ok("cron", "rm", "live")
    cli.ok("backup", "restore", tmp_path / "live.db")
    assert names(cli) == ["live", "new", "old"]
