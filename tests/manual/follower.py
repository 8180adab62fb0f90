"""A person who follows a page from top to bottom. Loopback stands in for a model, and a script for systemd."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from openclaw_cli.config.environment import read_variables
from openclaw_cli.features.heartbeat.checklist import parse_checklist
from openclaw_cli.host.process.locks import gateway_pid
from tests.manual.pages import ROOT
from tests.support.gateway import eventually
from tests.support.models import chain_config
from tests.support.temporal import TemporalServer, free_port

_DEFAULT_PORT = "18789"
_SHOWN_STATE = "/home/you/.local/share/openclaw"

# A command that would keep its terminal gets one of its own, and the next begins when it is ready.
_SHELL = """
trap 'env -0 > "$SCRATCH/environment"' EXIT
openclaw() {
    case $* in
        "gateway run" | "gateway worker "*)
            (exec openclaw "$@") > "$SCRATCH/log" 2>&1 &
            echo $! >> "$SCRATCH/pids"
            until grep -qsE '(Gateway|Worker) ready' "$SCRATCH/log"; do kill -0 $!; sleep 0.02; done ;;
        *) command openclaw "$@" ;;
    esac
}
set -ex
"""
_SERVICE_MANAGER = """#!/bin/sh
case " $* " in *" --now "* | *" bootstrap "*)
    openclaw gateway run > /dev/null 2>&1 &
    echo $! >> "$SCRATCH/pids"
esac
"""


def _words(text):
    """The words of an output, without its ids and times."""
    return re.sub(r"\b[0-9a-f]{8}\b|\w{3} \d{4}-\d\d-\d\d|\([^)]*\)|[\d.]+m?s\b|\d|UTC", "", text).split()


def _commands(example):
    """An example's commands as a script. In a `console` block they follow a prompt."""
    return re.sub(r"(?m)^\$ ", "", example.text) if example.language == "console" else example.text


class Follower:
    def __init__(self, scratch, cli, paths, server, stack):
        self._scratch, self._cli, self._paths, self._server, self._stack = scratch, cli, paths, server, stack
        self._port = str(free_port())
        self._output = ""
        self._environment = dict(os.environ, SCRATCH=str(scratch), PWD=str(scratch / "empty"), LC_ALL="C")
        self._environment["PATH"] = f"{scratch / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        for name in ("empty", "bin"):
            (scratch / name).mkdir()
        for name in ("systemctl", "launchctl", "loginctl"):
            self._install(name, _SERVICE_MANAGER)

    def follow(self, example):
        """Run an example, after providing what it says that it needs. Whatever it leaves running is ended."""
        assert example.language in self.LANGUAGES, f"{example}: no test can run this. See docs/contributing.md"
        assert example.needs in self.NEEDS, f"{example}: no test provides what this needs. See docs/contributing.md"
        try:
            self.NEEDS[example.needs](self)
            self.LANGUAGES[example.language](self, example)
        finally:
            self._end_processes()

    def shell(self, script):
        argv = ["bash", "-c", _SHELL + script.replace(_DEFAULT_PORT, self._port)]
        done = subprocess.run(
            argv, cwd=self._environment["PWD"], env=self._environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        errors, self._output = done.stderr.decode(), done.stdout.decode()
        assert done.returncode == 0 and "Traceback" not in errors, self._output + errors
        variables = (self._scratch / "environment").read_text().split("\0")[:-1]
        self._environment = dict(each.split("=", 1) for each in variables)
        return self._output

    def _install(self, name, script):
        (self._scratch / "bin" / name).write_text(script)
        (self._scratch / "bin" / name).chmod(0o700)

    def _end_processes(self):
        with suppress(FileNotFoundError):
            for pid in (self._scratch / "pids").read_text().split():
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            (self._scratch / "pids").unlink()
        eventually(lambda: not gateway_pid(self._paths))

    def _script(self, example):
        if all(line.startswith("make ") for line in example.text.splitlines()):
            self._run_by_ci(example)
        else:
            self.shell(example.text)

    def _run_by_ci(self, example):
        """These install the project and run this suite."""
        steps = [line.split()[:2] for line in (ROOT / ".ci/run").read_text().splitlines()]
        assert all(shlex.split(line, comments=True) in steps for line in example.text.splitlines()), example

    def _session(self, example):
        """Commands after a prompt. If their output is shown too, they must print that on a terminal."""
        if not re.search(r"(?m)^[^$# ]", example.text):
            self.shell(_commands(example))
            return
        self._running_gateway()
        for shown in example.text.split("$ openclaw ")[1:]:
            line, output = shown.split("\n", 1)
            result = self._cli(*shlex.split(line), terminal=True)
            if sys.platform == "linux":  # the README shows GNU cp's message
                assert _words(result.out + result.err) == _words(output), example

    def _printed(self, example):
        """A part of what the example before it printed."""
        shown = _words(example.text.replace(_SHOWN_STATE, str(self._paths.state)))
        assert " ".join(shown) in " ".join(_words(self._output)), f"{example} differs from:\n{self._output}"

    def _config(self, example):
        before = self._paths.config.read_bytes() if self._paths.config.exists() else b""
        self._paths.state.mkdir(exist_ok=True)
        self._paths.config.write_text(example.text, encoding="utf-8")
        self._cli.ok("config", "validate")
        self._paths.config.write_bytes(before)

    def _variables(self, example):
        (file := self._scratch / "gateway.env").write_text(example.text, encoding="utf-8")
        variables, bad_lines = read_variables(file)
        assert variables and not bad_lines, example

    def _checklist(self, example):
        assert len(parse_checklist(example.text).checks) == example.text.count("- name:") > 0, example

    def _nothing(self):
        pass

    def _model(self):
        self._cli.ok("config", "set", "models.providers.model", json.dumps(self._server.provider()))
        self._cli.ok("config", "set", "agents.defaults.model.primary", "model/tiny")

    def _running_gateway(self):
        self._cli.ok("config", "set", "gateway.port", self._port)
        self.shell("openclaw gateway run")

    def _clone(self):
        self.shell(f"git clone -q {shlex.quote(str(ROOT))} clone && cd clone")

    def _recipes_and_a_model(self):
        self._model()
        Path(self._environment["PWD"], "examples").symlink_to(ROOT / "examples")
        self._server.routes["pricing"] = lambda request: request.reply(200, "Tea: 9")
        self._install("editor", f'#!/bin/sh\nsed -i.old "s|https://example.com|{self._server.url}|" "$1"\n')
        self._environment["EDITOR"] = "editor"

    def _openclaw_installation(self):
        job = {"name": "brief", "schedule": {"kind": "cron", "expr": "0 9 * * *"}}
        job["payload"] = {"kind": "agentTurn", "message": "Plan my day."}
        (folder := Path.home() / ".openclaw/cron").mkdir(parents=True)
        (folder / "jobs.json").write_text(json.dumps({"version": 1, "jobs": [job]}))
        (folder.parent / "openclaw.json").write_text(json.dumps(chain_config(self._server, "model/tiny")))

    def _installed_service(self):
        self._clone()
        self.shell("python3 -m venv .venv && . .venv/bin/activate && pip install .")
        self.shell("openclaw gateway install && openclaw gateway start")

    def _temporal(self):
        self._cli.ok("config", "set", "temporal.address", self._stack.enter_context(TemporalServer()).start().address)

    LANGUAGES = {  # noqa: RUF012
        "sh": _script,
        "console": _session,
        "text": _printed,
        "toml": _config,
        "dotenv": _variables,
        "markdown": _checklist,
    }
    NEEDS = {  # noqa: RUF012
        None: _nothing,
        "systemd, or launchd on macOS": _nothing,
        "a model": _model,
        "a model's key, or Ollama": _model,
        "a running gateway": _running_gateway,
        "a clone of this repository, and a model": _recipes_and_a_model,
        "an OpenClaw installation": _openclaw_installation,
        "Python 3.11 or later, and a clone of this repository": _clone,
        "an updated clone, and the service": _installed_service,
        "Temporal": _temporal,
    }
