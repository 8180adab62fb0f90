"""`setup` on a real terminal and without one, against loopback stand-ins and a stand-in service manager."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from openclaw_cli.config.environment import read_environment
from openclaw_cli.config.settings import read_config
from openclaw_cli.host.service_units import service_for
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually, write_config
from tests.support.models import calls, refuses, says
from tests.support.telegram import OWNER, STRANGER, TOKEN, Telegram

KEY = "sk-right-right-right"
VARIABLE = "OPENCLAW_LOCAL_API_KEY"


class Terminal:
    def __init__(self, *flags):
        self._ours, self._theirs = pty.openpty()
        self.process = subprocess.Popen([*OPENCLAW, "setup", *flags], preexec_fn=lambda: os.login_tty(self._theirs))
        self._screen, self._seen = bytearray(), 0

    @property
    def screen(self):
        while select.select([self._ours], [], [], 0)[0]:
            self._screen.extend(os.read(self._ours, 65536))
        return self._screen.decode(errors="replace")

    def expect(self, pattern, keys=None):
        try:
            found = eventually(lambda: re.compile(pattern).search(self.screen, self._seen), 30)
        except AssertionError:
            pytest.fail(f"{pattern!r} is not in:\n{self.screen}")
        self._seen = found.end()
        if keys is not None:
            os.write(self._ours, keys.encode())
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        os.close(self._theirs)


@pytest.fixture
def model(server):
    def answer(request):
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return refuses(401, f"bad key {request.headers['Authorization']}")(request)
        return (calls("get_weather", city="Paris") if "get_weather" in str(request.json) else says("早上好"))(request)

    server.routes["model"] = answer
    return f"{server.url}/model/v1"


@pytest.fixture(autouse=True)
def manager(tmp_path, monkeypatch):
    """Programs on PATH that keep every test from the machine's own service manager. They run this file to start."""
    (folder := tmp_path / "bin").mkdir()
    (starting := tmp_path / "starting").write_text("echo 'Failed to connect to bus' >&2; exit 1")
    for name in ("systemctl", "launchctl", "loginctl"):
        (folder / name).write_text(f'#!/bin/sh\ncase " $* " in *" --now "* | *" bootstrap "*) . {starting} ;; esac\n')
        (folder / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return starting


def test_a_newcomer_goes_through_every_step(cli, paths, server, model, manager):
    telegram = Telegram(server)
    server.routes["alive"] = lambda request: request.reply(200)
    gateway = f"{shlex.join(OPENCLAW)} gateway run > /dev/null 2>&1 &"
    manager.write_text(f"unset {VARIABLE} TELEGRAM_BOT_TOKEN; set -a; . {paths.variables}; {gateway}")
    try:
        with Terminal("--server", server.url) as terminal:
            terminal.expect(r"Time zone \[UTC\]: ", "Shanghai\n")
            terminal.expect(r"(?s)Did you mean Asia/Shanghai.*Try again.*\] ", "\n")
            terminal.expect(r"Time zone.*: ", "asia/shanghai\n")
            terminal.expect(r"Language.*: ", "\n")
            terminal.expect(r"Set up a model.*\] ", "\n")
            terminal.expect("Model: ", "local/m\n")
            terminal.expect("Address of local: ", f"{model}\n")
            terminal.expect(r"API key.*: ", "sk-wrong-wrong\n")
            terminal.expect(r"(?s)failed \(auth\).*Try again.*\] ")
            assert "models" not in read_config(paths.config)
            terminal.expect("", "\n")
            terminal.expect(r"Model \[local/m\]: ", "\n")
            terminal.expect(r"Address of local \[.*\]: ", "\n")
            terminal.expect(r"API key.*: ", f"{KEY}\n")
            terminal.expect(r"Channel \[telegram\]: ", "\n")
            terminal.expect(r"Bot token.*: ", f"{TOKEN}\n")
            terminal.expect("Chat id: ", "\n")
            code = terminal.expect(r"Send (\d+) to @claw_bot")[1]
            telegram.write("Me first", sender=STRANGER)
            telegram.write(f"/start {code}")
            terminal.expect(r"(?s)from 小明.*answer what you write.*\] ", "\n")
            terminal.expect(r"Add a job.*\] ", "\n")
            terminal.expect(r"Prompt.*\]: ", "问候我\n")
            terminal.expect(r"When.*\]: ", "\n")
            terminal.expect(r"Next run: .* 09:00:00 CST")
            terminal.expect(r"as a service.*\] ", "\n")
            terminal.expect("The gateway is running")
            terminal.expect(r"outside service.*\[y/N\] ", "y\n")
            terminal.expect("ping URL: ", f"{server.url}/alive\n")
            assert terminal.process.wait(30) == 0
            assert not re.search(f"{KEY}|sk-wrong|{TOKEN}", terminal.screen + paths.config.read_text())
        assert "早上好" in telegram.texts()[1]
        assert read_environment(paths) == {VARIABLE: KEY, "TELEGRAM_BOT_TOKEN": TOKEN}
        assert paths.variables.stat().st_mode & 0o077 == 0
        assert read_config(paths.config)["channels"]["telegram"]["allowFrom"] == [str(OWNER)]
        telegram.write("Hello")
        telegram.wait_for("早上好", count=2)  # the service has both keys
        assert [step["status"] for step in cli.ok("setup", "--json").json["steps"]] == ["kept"] * 6
    finally:
        cli("gateway", "stop")


def test_ctrl_c_keeps_the_steps_that_are_done_and_a_new_key(paths, server, model):
    Telegram(server)
    with Terminal("--model", "local/m", "--base-url", model, "--api-key", KEY, "--server", server.url) as terminal:
        terminal.expect(r"Time zone.*: ", "\n")
        terminal.expect(r"Channel.*: ", "\n")
        terminal.expect(r"Bot token.*: ", f"{TOKEN}\n")
        terminal.expect("Chat id: ", "\n")
        terminal.expect("Waiting", "\x03")
        terminal.expect("To go on: openclaw setup")
        assert terminal.process.wait(30) == 130 and "Traceback" not in terminal.screen
    assert set(read_config(paths.config)) == {"models", "agents"}
    assert read_environment(paths) == {VARIABLE: KEY, "TELEGRAM_BOT_TOKEN": TOKEN}


def test_flags_answer_everything_and_a_second_run_changes_nothing(cli, paths, server, model, monkeypatch):
    server.routes["hook"] = lambda request: request.reply(200, {"errcode": 0})
    monkeypatch.setenv("MINE", KEY)
    flags = ["--model", "local/m", "--base-url", model, "--api-key", "${MINE}", "--message", "Hi", "--json"]
    flags += ["--channel", "wecom", "--webhook-url", f"{server.url}/hook"]
    assert [step["status"] for step in cli.ok("setup", *flags).json["steps"]] == ["done"] * 3 + ["skipped"] * 3
    assert "早上好" in str(server.requests("hook")[1].json)
    cli.ok("cron", "edit", "Hi", "--every", "2h")
    saved = paths.config.read_text(), paths.variables.read_text()
    cli.ok("setup", *flags)
    refused = cli("setup", "--model", "local/other", "--api-key", "sk-wrong-wrong")
    assert refused.code == 1 and "(auth)" in refused.err and "sk-wrong" not in refused.err
    assert (paths.config.read_text(), paths.variables.read_text()) == saved
    assert [job["schedule"]["kind"] for job in cli.ok("cron", "list", "--json").json["jobs"]] == ["every"]


def test_a_key_of_the_shell_is_stored_beside_those_that_are_there(cli, paths, model, monkeypatch):
    write_config(paths, {"models": {"providers": {"deepseek": {"baseUrl": model}}}})
    paths.variables.write_text("# mine\n# DEEPSEEK_API_KEY=''\nOTHER=1\n")
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    cli.ok("setup", "--model", "deepseek/deepseek-flash")
    assert paths.variables.read_text() == f"# mine\nDEEPSEEK_API_KEY='{KEY}'\nOTHER=1\n"


def test_a_secret_in_the_config_gives_way_only_to_an_answer(cli, paths, server, monkeypatch):
    server.routes["hook"] = server.routes["other"] = lambda request: request.reply(200, {"errcode": 0})
    write_config(paths, {"channels": {"wecom": {"webhookUrl": f"{server.url}/hook"}}})
    monkeypatch.setenv("WECOM_WEBHOOK_URL", f"{server.url}/other")
    cli.ok("setup", "--channel", "wecom")
    assert read_config(paths.config)["channels"]["wecom"] == {"webhookUrl": f"{server.url}/hook"}


def test_the_key_of_a_try_that_was_given_up_replaces_none(paths, model):
    write_config(paths, {"models": {"providers": {"deepseek": {"baseUrl": model}}}})
    paths.variables.write_text("DEEPSEEK_API_KEY='sk-the-old-one'\n")
    skips = ("--skip", "chat", "--skip", "job", "--skip", "service", "--skip", "ping")
    with Terminal("--model", "deepseek/x", "--base-url", model, "--api-key", "sk-wrong-wrong", *skips) as terminal:
        for question, answer in (
            ("Time zone.*: ", ""),
            (r"again\? .*] ", ""),
            ("Model.*: ", "local/m"),
            ("of local: ", model),
            ("API key.*: ", KEY),
        ):
            terminal.expect(question, f"{answer}\n")
        terminal.expect("openclaw status")
    assert read_environment(paths) == {"DEEPSEEK_API_KEY": "sk-the-old-one", VARIABLE: KEY}


def test_a_ping_is_saved_only_once_its_watcher_has_taken_one(cli, paths, server, monkeypatch):
    server.routes["gone"] = lambda request: request.reply(404)
    server.routes["alive"] = lambda request: request.reply(200)
    refused = cli("setup", "--ping", f"{server.url}/gone")
    assert refused.code == 1 and "HTTP 404" in refused.err and not paths.config.exists()
    monkeypatch.setenv("WATCHER", f"{server.url}/alive")
    cli.ok("setup", "--ping", "${WATCHER}")
    assert read_config(paths.config) == {"gateway": {"ping": "${WATCHER}"}} and len(server.requests("alive")) == 1
    assert read_environment(paths) == {"WATCHER": f"{server.url}/alive"}


def test_with_no_terminal_and_no_flags_nothing_is_made(cli, paths):
    assert "Nothing was asked or changed" in cli.ok("setup").out
    assert not paths.state.exists()


def test_a_job_whose_run_fails_is_not_kept(cli, paths, server):
    server.routes["model"] = refuses(401, "bad key")
    write_config(paths, {"models": {"providers": {"a": server.provider()}}, "agents": {"defaults": {"model": "a/m"}}})
    assert "bad key" in cli("setup", "--message", "Hi").err
    assert cli.ok("cron", "list", "--all", "--json").json["jobs"] == []


def test_a_service_that_does_not_start_says_why(cli, paths):
    result = cli("setup", "--service")
    assert result.code == 1 and "Failed to connect to bus" in result.err and service_for(paths).file.exists()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--model deepseek/deepseek-flash", "DEEPSEEK_API_KEY is not set"),
        ("--model gpt", "PROVIDER/MODEL"),
        ("--model mine/m", "--base-url is needed"),
        ("--channel telegran", "Did you mean telegram?"),
        ("--channel slack --to 5", "--to has no use with a slack webhook"),
        ("--channel telegram --token it's$", "cannot hold"),
        ("--remind Tea --schedule sometime", "sometime"),
        ("--ping hc-ping.example/abc", "not a URL"),
        ("--remind Tea --skip job", "cannot be used together"),
    ],
)
def test_a_wrong_or_missing_answer_is_named_and_saves_nothing(cli, paths, flags, said):
    result = cli("setup", *flags.split())
    assert result.code == 1 and said in result.err
    assert not paths.config.exists() and not paths.variables.exists()
