import asyncio
import os
import random
import shutil
import signal
import subprocess

import pytest

from openclaw_cli.runner.pipeline_watch import PipelineWatch
from tests.host.children import is_gone

SHELLS = [name for name in ("sh", "bash") if shutil.which(name)]
CASES = {
    "cat gone | gzip > out": [("cat", 1)],
    "A=1 /bin/sh -c 'exit 3' | cat && echo on": [("sh", 3)],
    "set -e; cat gone | cat; echo on": [("cat", 1)],
    "set -e; { false; echo no; exit 0; } | cat; (exit 4) | cat": [("", 4)],
    'x="$(cat gone | wc -l)"; echo $x': [("cat", 1)],
    "for i in 1 2; do no-such-program |\n cat; done | cat": [("no-such-program", 127)],
    "f() { return 5; }; if ! f | cat; then echo a; else echo b; fi": [("f", 5)],
    "echo a | cat gone \\\n | cat # | x": [("cat", 1)],
    "(exit 7); echo $? | cat": [],
    "echo a | grep x | wc -l": [],
    "echo noise >&2; echo a | grep x | wc -l": [],
    "false | cat": [],
    "yes | head -1": [],
    "ls *.csv 2> /dev/null | grep .": [],
    "{ cat gone || true; } | cat": [],
    "cat gone | cat & wait": [],
    "echo 'a|b' \"c|d\" e\\|f $((1|2)) ${x:-g|h} `echo i | cat` >| out; cat out": [],
    "case a in a|b) echo yes;; esac": [],
    "cat <<END\na | b\nEND": [],
    "echo done fi } | cat": [],
}


def run(shell, line, folder):
    done = subprocess.run([shell, "-c", line], cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(("line", "failed"), CASES.items())
def test_failed_stages_are_found_and_the_shell_does_the_same(tmp_path, shell, line, failed):
    (folder := tmp_path / "it's here").mkdir()
    watch = PipelineWatch(line, folder)
    ended = run(shell, watch.line, tmp_path)
    assert ended == run(shell, line, tmp_path)
    assert list(asyncio.run(watch.failures(ended[2]))) == failed
    assert not os.listdir(folder)


def test_made_up_lines_do_the_same(tmp_path):
    words = ("true", "false", "echo $?", "echo 'a|b'", "echo do", "(exit 3)", "x=1", "echo a#b 2>&1")
    forms = (
        *("{} | cat", "{} |\ncat | cat", "{}; {}", "{} && {}", "{} || {}", "{}\n{}", "{{ {}; }}", "( {} )"),
        *("if {}; then {}; fi", "for i in do 2; do {}; done", 'echo "$( {} )"', "( set -e; {} )", "{{ ! {{ {}; }} }}"),
    )
    chance = random.Random(1)

    def made_up(depth):
        return chance.choice(forms).format(made_up(depth - 1), made_up(depth - 1)) if depth else chance.choice(words)

    for _ in range(150):
        line = f"{made_up(3)} | cat; echo $?"
        watched = PipelineWatch(line, tmp_path).line
        assert watched != line
        assert run("sh", watched, tmp_path) == run("sh", line, tmp_path), line


def last_run(cli, *flags):
    job = cli.ok("cron", "add", "--every", "1d", "--name", "job", *flags, "--json").json
    cli("cron", "run", job["id"], "--wait")
    return cli.ok("cron", "runs", job["id"], "--json").json["entries"][0]


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [("cat gone | gzip > x", "pipe_failed", "cat before a | exited with code 1: cat: gone"),
     ("sleep 600 &", "background_ended", "--keep-background")],
)  # fmt: skip
def test_the_owner_is_warned(cli, line, code, said):
    run = last_run(cli, "--command", line)
    (warning,) = run["warnings"]
    assert (run["status"], warning["code"]) == ("ok", code)
    assert said in warning["message"]


@pytest.mark.parametrize(
    ("gate", "status", "kept"),
    [("false", "skipped", ""), ("echo a | grep x | grep y", "skipped", ""), ("cat gone", "error", "cat: gone"),
     ("sh -c 'exit 7' | grep x", "error", "code 7"), ("echo aside >&2", "ok", "aside")],
)  # fmt: skip
def test_a_gate_says_no_only_by_a_silent_exit_code_1(cli, gate, status, kept):
    run = last_run(cli, "--when", gate, "--remind", "x")
    assert run["status"] == status
    assert kept in str(run.get("diagnostics"))


@pytest.mark.parametrize("flags", [(), ("--keep-background",)])
def test_tasks_run_ends_background_work_and_says_so_unless_told_to_keep_it(cli, flags):
    done = cli.ok("tasks", "run", *flags, "--", "sh", "-c", "sleep 600 > /dev/null 2>&1 & echo $!")
    assert is_gone(done.out) == ("--keep-background" in done.err) == (not flags)
    if flags:
        os.kill(int(done.out), signal.SIGKILL)
