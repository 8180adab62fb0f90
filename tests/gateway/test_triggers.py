"""Watched files and streams, on a real gateway."""

import json
import os
import random
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.gateway import eventually


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "收件箱").mkdir()
    return made


def add(cli, name, command, *trigger):
    cli.ok("cron", "add", name, "--command", command, "--no-deliver", *trigger)


def stream(script, *options):
    return "--stream-command", json.dumps(["sh", "-c", script]), *options


def entries(cli, name, **wanted):
    found = cli.ok("cron", "runs", name, "--limit", 200).json["entries"][::-1]
    return [each for each in found if wanted.items() <= each.items()]


def heard(cli, name):
    return [line for each in entries(cli, name, status="ok") for line in each.get("summary", "").splitlines()]


def trouble(cli):
    return [each for each in cli("health", "--json").json["conditions"] if each["code"] == "trigger_broken"]


def test_changes_are_told_once_whether_or_not_a_gateway_was_running(cli, gateway, folder):
    for name in ("old", "edited", "removed"):
        (folder / name).write_text("1")
    add(cli, "w", "cat", "--watch", folder)
    (folder / "before the first start").touch()
    gateway.start().wait_for("succeeded")
    gateway.stop(signal.SIGKILL)
    (folder / "edited").write_text("22")
    (folder / "removed").unlink()
    (folder / ".git").mkdir()
    (folder / ".git" / "index").touch()
    (folder / "two\nlines").touch()
    gateway.start().wait_for("succeeded")
    assert heard(cli, "w") == [
        f"{folder}/{name}" for name in ("before the first start", "edited", "removed", r"two\nlines")
    ]


def test_a_path_that_cannot_be_reached_is_a_condition_and_its_files_have_not_gone(cli, gateway, folder, tmp_path):
    (folder / "in").mkdir()
    (folder / "in" / "old").touch()
    add(cli, "w", "cat", "--watch", folder / "in")
    gateway.start().wait_for("Watching")
    folder.rename(tmp_path / "away")
    assert "cannot be read" in eventually(lambda: trouble(cli))[0]["detail"]
    (tmp_path / "away" / "in" / "new").touch()
    (tmp_path / "away").rename(folder)
    gateway.wait_for("succeeded")
    assert (heard(cli, "w"), trouble(cli)) == ([f"{folder}/in/new"], [])


def test_no_file_is_lost_or_told_twice_across_kills(cli, gateway, folder):
    chance, made = random.Random(7), set()
    add(cli, "w", "cat", "--watch", folder, "--retries", 5)
    for turn in range(3):
        for number in range(chance.randint(1, 30)):
            (folder / f"{turn}-{number}").touch()
            made.add(f"{folder}/{turn}-{number}")
        gateway.start().wait_for(("Watching", "started: w", "Watching")[turn])
        gateway.stop(signal.SIGKILL)
    gateway.start()
    eventually(lambda: set(heard(cli, "w")) == made)
    assert len(heard(cli, "w")) == len(made)


def test_matching_lines_start_a_run_and_a_slow_pattern_holds_up_nothing(cli, gateway):
    script = f"echo skip; echo {'a' * 60}!; echo '错误 $(id)' >&2; "
    script += "head -c 3000000 /dev/zero | tr '\\0' x; echo; echo aa; sleep 600"
    add(cli, "s", "cat", *stream(script, "--stream-match", "^(a+)+$|^错误"))
    gateway.start()
    eventually(lambda: heard(cli, "s") == ["错误 $(id)", "aa"])
    assert [each["events"] for each in entries(cli, "s", reason="slow-match")] == [1]


def test_a_stream_that_keeps_dying_backs_off_and_is_a_condition_until_it_is_changed(cli, gateway):
    add(cli, "s", "cat", *stream("printf 'no such log'; exit 3"))
    gateway.start().wait_for("again in 4s")
    assert "exited with code 3: no such log" in trouble(cli)[0]["detail"]
    eventually(lambda: heard(cli, "s")[:3] == ["no such log"] * 3)
    cli.ok("cron", "edit", "s", *stream("echo mended; sleep 600"))
    assert trouble(cli) == []
    eventually(lambda: "mended" in heard(cli, "s"))


def test_a_stream_that_ends_well_is_started_again_too(cli, gateway):
    add(cli, "s", "true", *stream("true"))
    assert "exited with code 0" in gateway.start().wait_for("again in 1s")
    assert "broken" in cli.ok("cron", "list", terminal=True).out


def test_a_gateway_with_no_such_job_loads_nothing_to_watch_with():
    check = "import sys, openclaw_cli.gateway.server as it; it.duties_of('gateway'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout.split()
    ours = {
        name.rpartition(".")[2] for name in loaded if name.startswith(("openclaw_cli.features.", "openclaw_cli.host."))
    }
    assert "watcher" in ours
    assert not ours & {"streams", "file_watch", "file_scan", "file_changes", "lines", "line_matcher"}


def test_a_flood_is_dropped_and_counted(cli, gateway):
    add(cli, "s", "sleep 600", *stream("yes", "--stream-max-batch-bytes", 64))
    gateway.start()
    eventually(lambda: entries(cli, "s", reason="overflow"))
    assert cli.ok("tasks", "list", "--json").out.count('"taskId"') == 100


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_program_ends_with_the_gateway_and_a_clean_stop_keeps_the_open_batch(cli, gateway, tmp_path, how):
    pid = tmp_path / "pid"
    # More than a pipe and its reader hold, so the first line has been read by the time the pid is written.
    script = f"echo early; yes '' | head -c 1000000; echo $$ > {pid}; exec sleep 600"
    add(cli, "s", "cat", *stream(script, "--stream-batch-ms", 60_000))
    gateway.start()
    program = psutil.Process(int(eventually(lambda: os.path.exists(pid) and pid.read_text())))
    gateway.stop(how)
    eventually(lambda: not program.is_running() or program.status() == psutil.STATUS_ZOMBIE)
    cli.ok("gateway", "run", "--once")
    assert heard(cli, "s") == (["early"] if how == signal.SIGTERM else [])
