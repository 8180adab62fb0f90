import ast
import asyncio
import contextlib
import fcntl
import hashlib
import os
import re
import signal
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

import openclaw_cli
from openclaw_cli.core.errors import StoreError
from openclaw_cli.core.jobs import JobState
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.host.process import locks
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.outbox.tables import hook_calls
from openclaw_cli.store import migrations, switches, upgrading
from openclaw_cli.store.database import Store
from openclaw_cli.store.migrations import MIGRATIONS
from openclaw_cli.store.writer import Writer
from tests.support.cli import OPENCLAW

LATEST = len(MIGRATIONS)


def sql(file, statement):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def contents(file):
    return sql(file, "PRAGMA user_version")[0][0], sql(file, "SELECT name, value FROM switches")


def write_format_1(file, value="old"):
    file.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.executescript(
            f"PRAGMA journal_mode = WAL; {MIGRATIONS[0].read_text()} PRAGMA user_version = 1;"
            f"INSERT INTO switches VALUES ('a', '{value}');"
        )


def open_store(paths):
    with contextlib.closing(Store(paths)) as store, store.read():
        pass


@pytest.fixture
def copy(paths):
    """Where the copy of a store in format 1 belongs."""
    write_format_1(paths.database)
    return paths.backups / "before-upgrade-format-1.db"


@pytest.fixture
def add_script(tmp_path, monkeypatch):
    def add(text):
        (tmp_path / "next.sql").write_text(text)
        monkeypatch.setattr(migrations, "MIGRATIONS", (*MIGRATIONS, tmp_path / "next.sql"))

    return add


@pytest.fixture
def add_steps(tmp_path, monkeypatch):
    def add(steps):
        folder = tmp_path / tmp_path.name  # a name that no other test has imported
        folder.mkdir()
        for name, text in steps.items():
            (folder / name).write_text(text)
        monkeypatch.setattr(openclaw_cli.store, "__path__", [*openclaw_cli.store.__path__, str(tmp_path)])
        monkeypatch.setattr(migrations, "MIGRATIONS", (*MIGRATIONS, folder))

    return add


def test_the_released_scripts_are_unchanged():
    assert [hashlib.sha256(script.read_bytes()).hexdigest() for script in MIGRATIONS[:2]] == [
        "327be094201ca9444f59cfb1d2e40022dac6da5383adf8fdf6cf7be38cc31333",
        "c228d4cf65a334d28b5cd9855ede2dcaaf2cd6a01a6be4f00f29e24fff1f8ec3",
    ]


def test_every_file_in_a_folder_of_steps_is_a_step():
    files = {file for folder in MIGRATIONS[2:] for file in folder.glob("*.*") if file.name != "__init__.py"}
    assert files == set(migrations.steps_after(2))
    assert [file.name for file in files if not re.fullmatch(r"\d\d_\w+\.(sql|py)", file.name)] == []


def test_python_steps_import_only_the_standard_library():
    imported = set()
    for step in migrations.steps_after(0):
        for node in ast.walk(ast.parse(step.read_text())) if step.suffix == ".py" else ():
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add("." * node.level + (node.module or ""))
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


def test_steps_run_in_the_order_of_their_names(paths, copy, add_steps):
    append = "UPDATE switches SET value = value || ' {}'"
    add_steps(
        {
            "30_last.sql": append.format(3),
            "20_middle.py": f"def apply(connection): connection.execute({append.format(2)!r})",
            "10_first.sql": append.format(1),
        }
    )
    open_store(paths)
    assert contents(paths.database) == (LATEST + 1, [("a", "old 1 2 3")])


@pytest.mark.parametrize("bad", ["int('x')", "connection.commit()"])
def test_a_python_step_that_fails_is_named_and_changes_nothing(paths, copy, add_steps, bad):
    add_steps({"10_first.sql": "DELETE FROM switches", "20_bad.py": f"def apply(connection): {bad}"})
    with pytest.raises(StoreError, match=r"could not be upgraded \(20_bad.py"):
        open_store(paths)
    assert contents(paths.database) == (1, [("a", "old")])


def test_a_current_store_is_opened_without_looking_at_the_steps(paths, monkeypatch):
    Store(paths).connection().close()
    monkeypatch.delattr(migrations, "steps_after")
    open_store(paths)


def test_every_insert_names_its_columns(paths):
    sources = [file.read_text() for file in Path(openclaw_cli.__file__).parent.rglob("*.py")]
    sources += [step.read_text() for step in migrations.steps_after(1)]
    sources += [text for (text,) in Store(paths).connection().execute("SELECT sql FROM sqlite_master WHERE sql > ''")]
    assert re.findall(r"\bINTO \S+[\s\"]+(?:VALUES|SELECT)\b", "\n".join(sources)) == []


def test_the_store_is_copied_privately_with_what_is_still_in_its_log(paths, copy):
    with contextlib.closing(sqlite3.connect(paths.database, isolation_level=None)) as other:
        other.execute("UPDATE switches SET value = 'latest'")
        open_store(paths)
    assert contents(paths.database) == (LATEST, [("a", "latest")])
    assert contents(copy) == (1, [("a", "latest")])
    assert [stat.S_IMODE(path.stat().st_mode) for path in (paths.backups, *paths.backups.iterdir())] == [0o700, 0o600]


def test_a_new_store_needs_no_copy(paths):
    Store(paths).connection().close()
    assert not paths.backups.exists()


def test_many_processes_open_an_old_store_at_once(paths, copy):
    children = [subprocess.Popen([*OPENCLAW, "cron", "list", "--json"], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    assert (list(paths.backups.iterdir()), contents(copy)[0], contents(paths.database)[0]) == ([copy], 1, LATEST)


@pytest.mark.parametrize("step", ["copying.copy", "migrations._statements"])
def test_a_kill_leaves_the_old_store_and_the_next_command_starts_over(paths, copy, step):
    program = f"""
import os, openclaw_cli
from openclaw_cli.store import copying, migrations
def die_after(*arguments, step={step}):
    yield from step(*arguments) or ()
    os.kill(os.getpid(), 9)
{step} = lambda *arguments: {"list" if step == "copying.copy" else "iter"}(die_after(*arguments))
openclaw_cli.main(["cron", "list"])
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert (contents(paths.database)[0], copy.exists()) == (1, step != "copying.copy")
    sql(paths.database, "UPDATE switches SET value = 'later'")
    open_store(paths)
    assert (list(paths.backups.iterdir()), contents(copy)) == ([copy], (1, [("a", "later")]))


def test_nothing_is_migrated_without_a_copy(paths, copy):
    paths.backups.write_text("in the way")
    with pytest.raises(StoreError, match="cannot first be copied"):
        open_store(paths)
    assert contents(paths.database)[0] == 1


@pytest.fixture
def old_owner(paths, copy):
    """The descriptor of an owner's lock, named as earlier releases name it."""
    paths.owners.mkdir()
    lock = os.open(paths.owners / f"{os.getpid()}-6a000000-0123abcd", os.O_CREAT | os.O_RDWR)
    fcntl.flock(lock, fcntl.LOCK_EX)
    yield lock
    os.close(lock)


@pytest.mark.parametrize(("is_gateway", "remedy"), [(True, "gateway stop"), (False, "when that command has ended")])
def test_nothing_is_migrated_under_an_earlier_release(paths, copy, old_owner, monkeypatch, is_gateway, remedy):
    monkeypatch.setattr(upgrading, "WAIT_SECONDS", 0)
    with contextlib.ExitStack() as held:
        if is_gateway:
            held.callback(os.close, locks.hold_gateway_lock(paths))
        with pytest.raises(StoreError, match=rf"previous openclaw.*pid {os.getpid()}.*{remedy}"):
            open_store(paths)
    assert (contents(paths.database)[0], copy.exists()) == (1, False)


def test_an_earlier_release_can_store_its_result_while_the_upgrade_waits(paths, copy, old_owner, monkeypatch):
    def finish(_seconds):
        sql(paths.database, "UPDATE switches SET value = 'result'")
        fcntl.flock(old_owner, fcntl.LOCK_UN)

    monkeypatch.setattr(upgrading.time, "sleep", finish)
    open_store(paths)
    assert (contents(paths.database), contents(copy)) == ((LATEST, [("a", "result")]), (1, [("a", "result")]))


def test_an_owner_of_this_release_holds_up_no_upgrade(paths, copy):
    with Owner(paths):
        open_store(paths)
    assert contents(paths.database)[0] == LATEST


def test_room_is_checked_first_and_a_leftover_copy_counts_as_room(paths, copy, monkeypatch):
    size = paths.database.stat().st_size
    monkeypatch.setattr(upgrading.shutil, "disk_usage", lambda _: SimpleNamespace(free=int(size * 1.2)))
    with pytest.raises(StoreError, match=r"takes at least 1 MiB.*Free some space"):
        open_store(paths)
    assert (contents(paths.database)[0], list(paths.backups.iterdir())) == (1, [])
    copy.write_bytes(bytes(size))
    open_store(paths)
    assert (contents(paths.database)[0], contents(copy)[0]) == (LATEST, 1)


def test_an_upgrade_that_runs_out_of_room_leaves_no_copy(paths, copy, add_script):
    add_script("PRAGMA max_page_count = 1; INSERT INTO switches (name, value) VALUES ('big', zeroblob(9999999))")
    with pytest.raises(StoreError, match=r"disk is full.*Free some space"):
        open_store(paths)
    assert (contents(paths.database), list(paths.backups.iterdir())) == ((1, [("a", "old")]), [])


@pytest.mark.parametrize("end", ["", ";", "\n", " -- the end", ";\n-- the end; really\n"])
def test_every_statement_of_a_script_runs(paths, copy, add_script, end):
    add_script(f"-- it's; a comment\nDELETE FROM switches; INSERT INTO switches VALUES ('b', 'x;y'){end}")
    open_store(paths)
    assert contents(paths.database) == (LATEST + 1, [("b", "x;y")])


@pytest.mark.parametrize("bad", ["SELECT missing FROM jobs", "COMMIT", "SELECT 'unclosed; SELECT 1;"])
def test_a_script_that_fails_is_named_and_changes_nothing(paths, copy, add_script, bad):
    add_script(f"DELETE FROM switches; {bad}")
    with pytest.raises(StoreError, match=r"could not be upgraded \(next.sql"):
        open_store(paths)
    assert contents(paths.database) == (1, [("a", "old")])


def test_a_script_can_rebuild_a_table_that_others_refer_to(paths, copy, add_script):
    sql(paths.database, "INSERT INTO hooks (name) VALUES ('h')")
    sql(paths.database, "INSERT INTO hook_calls (hook, event, body, cause) VALUES ('h', '', '', '')")
    add_script("CREATE TABLE new AS SELECT * FROM hooks; DROP TABLE hooks; ALTER TABLE new RENAME TO hooks")
    open_store(paths)
    assert sql(paths.database, "SELECT hook FROM hook_calls") == [("h",)]


@pytest.mark.parametrize("store", ["none", "old", "migrated"])
def test_an_older_backup_is_restored_and_migrated(cli, paths, copy, tmp_path, store):
    if store == "none":
        paths.database.unlink()
    elif store == "migrated":
        open_store(paths)
    write_format_1(backup := tmp_path / "backup.db", "saved")
    cli.ok("backup", "restore", backup)
    assert (contents(paths.database), contents(backup)[0]) == ((LATEST, [("a", "saved")]), 1)
    assert sql(paths.database, "PRAGMA journal_mode") == [("wal",)]
    assert contents(copy) == (1, [("a", "old")]) if store == "migrated" else not copy.exists()


def test_an_open_store_is_not_used_once_its_format_has_risen(paths):
    store = Store(paths)
    store.connection()
    sql(paths.database, f"PRAGMA user_version = {LATEST + 1}")
    for transaction in (store.read, store.write):
        with pytest.raises(StoreError, match="newer openclaw"), transaction():
            pass


def test_a_bad_query_is_not_damage_and_fails_only_its_own_write(paths):
    def bad(tx):
        switches.put(tx, "bad", "x")
        tx.execute("SELECT missing FROM jobs")

    async def write_both():
        writer = Writer(Store(paths), lambda _: None)
        writes = [writer.submit(bad), writer.submit(lambda tx: switches.put(tx, "good", "x"))]
        error, _ = await asyncio.gather(*writes, return_exceptions=True)
        await writer.close()
        return error

    assert "no such column" in str(asyncio.run(write_both()))
    assert contents(paths.database)[1] == [("good", "x")]
    with pytest.raises(StoreError, match=r"does not fit.*no such column"), Store(paths).write() as tx:
        bad(tx)


def test_hook_chains_are_kept_under_their_new_name(paths):
    write_format_1(paths.database)
    sql(paths.database, "INSERT INTO hook_calls (hook, event, body, cause) VALUES ('h', '', '', 'a')")
    sql(paths.database, "INSERT INTO events VALUES ('e', 'main', 'key', 'text', 0, 1, 'b')")
    for job, state in (("caused", '{"cause": "c", "tasksMade": 2}'), ("damaged", "{"), ("plain", "{}")):
        sql(paths.database, f"INSERT INTO jobs VALUES ('{job}', '', NULL, 0, NULL, 0, 0, NULL, '{{}}', '{state}')")
    with contextlib.closing(Store(paths)) as store, store.read() as tx:
        assert hook_calls.next_call(tx, "h").hook_chain == "a"
        assert [event.hook_chain for event in patrols.events(tx, "main")] == ["b"]
    caused, damaged, plain = (state for (state,) in sql(paths.database, "SELECT state FROM jobs ORDER BY id"))
    assert msgspec.json.decode(caused, type=JobState) == JobState(hook_chain="c", tasks_made=2)
    assert (damaged, plain) == ("{", "{}")
