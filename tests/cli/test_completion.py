"""Each script is loaded by its real shell, on a terminal, and Tab is pressed."""

import contextlib
import os
import pty
import select
import shlex
import shutil
import sqlite3
import subprocess

import pytest

from openclaw_cli.cli.support.names import KINDS
from openclaw_cli.cli.support.outline import outline
from tests.host.repos import make_repo
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually, write_config
from tests.support.models import chain_config, says

STARTS = {
    "bash": (["bash", "--norc", "-i"], "source ./script; PS1=RE''ADY"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source ./script; PS1=RE''ADY"),
    "fish": (["fish", "--no-config", "-i"], "source ./script; function fish_prompt; echo RE''ADY; end"),
}


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    """An `openclaw` on PATH that answers the scripts' questions, and writes any other command line to this file."""
    (tmp_path / "bin").mkdir()
    program = tmp_path / "bin" / "openclaw"
    answer = f'[ "$2" = --names ] && exec {shlex.join(OPENCLAW)} "$@"'
    program.write_text(f'#!/bin/sh\n{answer}\nIFS="|"; printf "%s\\n" "$*" >> typed\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typed").touch()
    return tmp_path / "typed"


@pytest.mark.parametrize("shell", STARTS)
def test_tab_completes(cli, paths, server, recorder, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    cli.ok("cron", "add", "--name", "daily 日报: it's", "--every", "1h", "--command", "true")
    server.routes["a"] = says("Hello")
    write_config(paths, chain_config(server, "a/m"))
    cli.ok("agent", "--message", "Hi")
    cli.ok("tasks", "run", "--", "true")
    task = cli.ok("tasks", "list", "--json").json["tasks"][0]["taskId"]
    (tmp_path / "script").write_text(cli.ok("completion", shell).out)
    (tmp_path / "saved.db").touch()
    expected = {
        "gatew\tunin\t": "gateway|uninstall",
        "logs --limit 5 --fol\t": "logs|--limit|5|--follow",
        "automations show --json dai\t": "automations|show|--json|daily 日报: it's",
        f"tasks show {task[:2]}\t": f"tasks|show|{task[:8]}",
        "config get cron.maxC\t": "config|get|cron.maxConcurrentRuns",
        "sessions show agent:main:ma\t": "sessions|show|agent:main:main",
        "agent --model ollam\tq": "agent|--model|ollama/q",
        f"tasks notify {task[:8]} sil\t": f"tasks|notify|{task[:8]}|silent",
        "cron export other dai\t": "cron|export|other|daily 日报: it's",
        "completion z\t": "completion|zsh",
        "backup restore sav\t": "backup|restore|saved.db",
    }
    argv, load = STARTS[shell]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(argv, preexec_fn=lambda: os.login_tty(theirs))
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text in screen

    try:
        os.write(ours, f"{load}\n".encode())
        for keys, line in expected.items():
            eventually(lambda: shows(b"READY"))
            screen.clear()
            recorder.write_text("")
            os.write(ours, f"openclaw {keys}\n".encode())
            assert eventually(lambda: shows(b"") and recorder.read_text()) == f"{line}\n", screen.decode()
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_the_shell_is_taken_from_the_environment(cli, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/zsh")
    assert cli.ok("completion").out.startswith("#compdef openclaw\n")
    monkeypatch.setenv("SHELL", "/bin/tcsh")
    assert "openclaw completion bash" in cli("completion").err


# Placeholders for what a person makes up, and options whose ID, NAME or KEY is nothing that this program knows.
FREE_TEXT = {
    "CMD", "COMMAND", "DUR", "EXPR", "HOST", "JSON", "K=V", "MESSAGE", "MINUTES", "N", "RE", "RECIPIENT", "REF", "RULE",
    "COUNTRY", "CSS", "LANGUAGE", "METHOD", "SCHEDULE", "SECRET", "TEXT", "URL", "USD", "VALUE", "WHEN",
}  # fmt: skip
NOT_OURS = {"--branch", "--declaration-key", "--lock", "--profile", "--queue", "--secret", "--thread-id", "--user"}


def test_every_id_and_name_in_the_command_tree_completes():
    """A new one gets a kind in cli/support/outline.py. Only free text goes in the lists above."""
    values = [(node, value.placeholder, value) for node in outline() for value in node.arguments]
    values += [(node, each.names[0], each.value) for node in outline() for each in node.options if each.value]
    lacking = [
        (*node.path, name)
        for node, name, value in values
        if not (value.source or value.choices or value.placeholder in FREE_TEXT or name in NOT_OURS)
    ]
    assert lacking == []
    assert {value.source for _, _, value in values} == {"", "files", *KINDS}


def offered(cli, kind):
    return [line.partition("\t")[0] for line in cli.ok("completion", "--names", kind).out.splitlines() if line]


def test_what_is_offered_is_what_the_commands_take(cli, paths, server, tmp_path):
    server.routes["a"] = says("好")
    server.routes["hook"] = lambda request: request.reply(200, {"errcode": 0})
    config = chain_config(server, "a/m") | {"mcp": {"servers": {"files": {"command": "true"}}}}
    config["agents"]["entries"] = {"ops": {}}
    write_config(paths, config | {"channels": {"wecom": {"accounts": {"home": {"webhookUrl": f"{server.url}/hook"}}}}})
    for folder, file in ((paths.skills / "tidy", "SKILL.md"), (paths.hooks / "note", "HOOK.md")):
        folder.mkdir(parents=True)
        (folder / file).write_text(f"---\nname: {folder.name}\ndescription: 整理\n---\nDo it.\n")
    (tmp_path / "flow.toml").write_text('[[steps]]\nid = "one"\ncommand = "true"\n')
    cli.ok("tasks", "flow", "run", tmp_path / "flow.toml", "--wait")
    in_worktree = ("--project", make_repo(tmp_path / "repo"), "--worktree", "--command", "echo x | tee new")
    cli.ok("cron", "add", "--name", "整理", "--every", "1h", *in_worktree, "--webhook", f"{server.url}/hook")
    cli.ok("cron", "run", "整理", "--wait")
    cli.ok("agent", "--message", "Hi")
    takers = {
        "jobs": "cron show", "tasks": "tasks show", "flows": "tasks flow show", "items": "inbox show",
        "deliveries": "deliveries show", "worktrees": "worktrees diff", "sessions": "sessions show",
        "skills": "skills info", "hooks": "hooks info",
    }  # fmt: skip
    for kind, command in takers.items():
        cli.ok(*command.split(), offered(cli, kind)[0])
    assert cli.ok("cron", "runs", "整理", "--run-id", *offered(cli, "runs")).json["total"] == 1
    named = {"agents": "ops", "servers": "files", "accounts": "home", "targets": "wecom", "models": "a/m"}
    for kind, name in (named | {"keys": "mcp.servers.files.args", "zones": "Asia/Shanghai"}).items():
        assert name in offered(cli, kind)


def test_completing_makes_no_store_and_upgrades_none(cli, paths):
    for kind in KINDS:
        offered(cli, kind)
    assert not paths.state.exists()
    cli.ok("cron", "add", "--name", "old", "--every", "1h", "--command", "true")
    with contextlib.closing(sqlite3.connect(paths.database)) as connection:
        connection.execute("PRAGMA user_version = 1")
    before = paths.database.read_bytes(), sorted(paths.state.iterdir())
    assert "old" in [name for kind in KINDS for name in offered(cli, kind)]
    assert (paths.database.read_bytes(), sorted(paths.state.iterdir())) == before
