"""The gateway as a service of the user's: a systemd unit on Linux, a launchd agent on macOS."""

import contextlib
import os
import pwd
import shlex
import sys
import zlib
from abc import ABC, abstractmethod
from pathlib import Path
from urllib.parse import quote

from openclaw_cli.config.environment import AS_SERVICE, HEADING, read_environment, write_environment
from openclaw_cli.config.files import write_private
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.process.restart import RESTART_CODE

# A service starts with almost no environment. These decide where the store is, and what commands and clocks do.
_PASSED_ON = ("PATH", "LANG", "TZ", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CONFIG_DIRS")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_NETWORK = (*_PROXIES, *map(str.lower, _PROXIES), "SSL_CERT_FILE", "SSL_CERT_DIR")
# Time beyond the drain, in which a stopping gateway ends its runs and records that.
STOP_MARGIN_SECONDS = 30


class Service(ABC):
    """The gateway's service. Its name differs from that of OpenClaw's own, and for each chosen state folder.

    The gateway reads gateway.env itself. systemd would read it by other rules, and log the lines that it cannot read.
    """

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.argv = [sys.executable, "-P", "-m", "openclaw_cli", "gateway", "run"]
        self.environment = {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}
        chosen = {name.upper() for name in read_environment(paths)}
        network = {name: os.environ[name] for name in _NETWORK if os.environ.get(name) and name.upper() not in chosen}
        # Other programs can read a service's variables, so a proxy's password goes to the private file.
        self.private = {name: value for name, value in network.items() if "@" in value}
        self.environment |= {name: value for name, value in network.items() if name not in self.private}
        self.name = "openclaw-cli-gateway"
        if os.environ.get("OPENCLAW_STATE_DIR"):
            self.environment["OPENCLAW_STATE_DIR"] = str(paths.state)
            self.name += f"-{zlib.crc32(bytes(paths.state)):08x}"

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @property
    @abstractmethod
    def start_command(self) -> str: ...

    @property
    @abstractmethod
    def unload_command(self) -> str: ...

    @property
    def reload_command(self) -> str:
        """What makes the service's next start use its file as that is now. launchd has nothing of the kind."""
        return ""

    @property
    def log_command(self) -> str:
        return "openclaw logs"

    def weaknesses(self) -> list[str]:
        """What will keep the installed service from running at all times, each with its remedy."""
        return []

    @abstractmethod
    def _text(self, stop_seconds: int) -> str: ...

    def text(self, drain_seconds: int) -> str:
        for value in (*self.argv, *self.environment.values(), str(self.paths.config)):
            if not value.isprintable():
                raise UserError(f"A service file cannot hold {value!r}.", "Use a path without control characters.")
        return self._text(drain_seconds + STOP_MARGIN_SECONDS)

    def install(self, drain_seconds: int, variables: list[str]) -> None:
        """Install the service.

        Keys are never copied: the environment file starts as a list of the names to fill in.
        """
        write_private(self.file, self.text(drain_seconds))
        self.paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.paths.variables.exists():
            lines = [HEADING, *(f"# {n}=''" for n in variables)]
            write_private(self.paths.variables, "\n".join(lines) + "\n")
        if self.private:
            proxies = {name: quote(value.strip(), safe=":/@%[]") for name, value in self.private.items()}
            write_environment(self.paths, proxies)

    def uninstall(self) -> None:
        self.file.unlink(missing_ok=True)


class Systemd(Service):
    @property
    def file(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", f"systemd/user/{self.name}.service")

    @property
    def start_command(self) -> str:
        return f"systemctl --user daemon-reload\nsystemctl --user enable --now {self.name}\nloginctl enable-linger"

    @property
    def unload_command(self) -> str:
        return f"systemctl --user stop {self.name}\nsystemctl --user daemon-reload"

    @property
    def reload_command(self) -> str:
        return "systemctl --user daemon-reload"

    @property
    def log_command(self) -> str:
        return f"journalctl --user -u {self.name}"

    @property
    def _enabling_link(self) -> Path:
        return self.file.parent / "default.target.wants" / self.file.name

    def weaknesses(self) -> list[str]:
        found = []
        if not self._enabling_link.exists():
            found.append(f"It is disabled, so it does not start at boot. Run: systemctl --user enable {self.name}")
        with contextlib.suppress(KeyError):  # a user with no name has no login either
            user = pwd.getpwuid(os.getuid()).pw_name
            if not Path("/var/lib/systemd/linger", user).exists():
                found.append(f"It runs only while you are logged in. Run: sudo loginctl enable-linger {user}")
        return found

    def _text(self, stop_seconds: int) -> str:
        lines = [
            "[Unit]",
            "Description=openclaw gateway",
            "",
            "[Service]",
            "Type=notify",
            "# The first start after an upgrade may migrate a large store.",
            "TimeoutStartSec=600",
            f"ExecStart={' '.join(map(_quoted, self.argv))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in (self.environment | AS_SERVICE).items()),
            "# The gateway also exits with a failure after an upgrade, so that the new one is started.",
            "Restart=on-failure",
            "RestartSec=5",
            "# It exits so for `openclaw gateway restart`.",
            f"SuccessExitStatus={RESTART_CODE}",
            f"RestartForceExitStatus={RESTART_CODE}",
            "# A stalled gateway is replaced. SIGABRT would leave a core dump with secrets in it.",
            "WatchdogSec=120",
            "WatchdogSignal=SIGKILL",
            "# Only the gateway gets SIGTERM, so that its runs can finish.",
            "KillMode=mixed",
            f"TimeoutStopSec={stop_seconds}",
            "# A job that runs out of memory must not take the gateway with it.",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def uninstall(self) -> None:
        self._enabling_link.unlink(missing_ok=True)
        super().uninstall()


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


class Launchd(Service):
    @property
    def file(self) -> Path:
        return Path.home() / f"Library/LaunchAgents/{self.name}.plist"

    @property
    def start_command(self) -> str:
        return f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(self.file))}"

    @property
    def unload_command(self) -> str:
        return f"launchctl bootout gui/{os.getuid()}/{self.name}"

    def _text(self, stop_seconds: int) -> str:
        import plistlib

        agent = {
            "Label": self.name,
            "ProgramArguments": self.argv,
            "EnvironmentVariables": self.environment | AS_SERVICE,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": stop_seconds,
        }
        return plistlib.dumps(agent).decode()


def service_for(paths: Paths) -> Service:
    return (Launchd if sys.platform == "darwin" else Systemd)(paths)
