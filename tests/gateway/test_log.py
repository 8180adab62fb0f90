import json
import os

from openclaw_cli.core.masking import hide
from openclaw_cli.host.log_records import Record
from openclaw_cli.runtime import log as log_module
from openclaw_cli.runtime.log import Log
from tests.support.gateway import eventually


def test_an_unread_stderr_holds_up_nothing_and_says_what_it_lost(paths, monkeypatch):
    monkeypatch.setattr(log_module, "MOST_WAITING", 50)
    paths.state.mkdir()
    paths.log.touch()
    unread, stderr = os.pipe()
    log = Log(paths.log, stderr)
    for batch in range(1, 6):
        log.write([Record("test", "x" * 4000, {})] * 50)
        eventually(lambda batch=batch: paths.log.read_text().count("\n") == 50 * batch)
    with open(unread) as reader:
        shown = next(number for number, line in enumerate(reader) if "Left out 150 records" in line)
    log.close()
    os.close(stderr)
    assert shown == 100


def test_the_file_rotates_and_no_field_holds_a_secret(paths, monkeypatch):
    monkeypatch.setattr(log_module, "MAX_BYTES", 10)
    paths.state.mkdir()
    for number in range(5):
        hide(["hunter2"])
        log = Log(paths.log)
        log.write([Record("test", "hunter2", {"n": number, "key": "hunter2"})])
        log.close()
    kept = [json.loads(file.read_text()) for file in sorted(paths.state.glob("gateway.log.*"))]
    assert [(each["n"], each["message"], each["key"]) for each in kept] == [(n, "***", "***") for n in (4, 3, 2)]
    assert {file.stat().st_mode & 0o777 for file in paths.state.iterdir()} == {0o600}


def test_logs_gives_records_beside_the_lines_of_a_released_log(cli, paths, gateway):
    job = cli.ok("cron", "add", "--name", "备份", "--every", "1d", "--command", "exit 3", "--json").json
    paths.log.write_text("2026-01-02 03:04:05 Gateway stopped\n")
    gateway.start()
    cli("cron", "run", "备份", "--wait")
    gateway.stop()
    assert cli.ok("logs").out == f"2026-01-02 03:04:05 Gateway stopped\n{gateway.log}"
    old, *records = cli.ok("logs", "--json").json["records"]
    (ended,) = [each for each in records if each["event"] == "task.ended"]
    assert (old["event"], ended["jobId"], ended["status"]) == ("text", job["id"], "failed")
