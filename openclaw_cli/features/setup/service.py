"""Install the gateway's service, start it, and see that the gateway comes up."""

import contextlib
import shlex
import subprocess
import time

from openclaw_cli.config.environment import read_environment
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.features.health.doctor import wanted_variables
from openclaw_cli.host.service_units import Service
from openclaw_cli.ledger import gateways
from openclaw_cli.store.database import Store

_PATIENCE_SECONDS = 60


def missing_variables(settings: Settings, service: Service) -> list[str]:
    given = read_environment(settings.paths) | service.environment | service.private
    return [name for name in wanted_variables(settings) if name not in given]


def start(service: Service) -> tuple[int, list[str]]:
    """Start the service while no gateway is running. Returns the new gateway's pid, and any warnings."""
    for line in service.unload_command.splitlines():
        _failure_of(line)  # launchd refuses to load an agent twice
    warnings = []
    for line in service.start_command.splitlines():
        failure = _failure_of(line)
        if not failure:
            continue
        if not line.startswith("loginctl"):
            raise UserError(
                failure,
                f"If the gateway failed, see why with: {service.log_command}\n"
                "With no service manager, as in a container, use: openclaw gateway run",
            )
        warnings.append(f"The gateway will stop when you log out. {failure} Run it with sudo, and your user name.")
    return wait_until_ready(service).pid, warnings


def reload(service: Service) -> None:
    """Have the service's next start use its file as that is now. A gateway outside it restarts without."""
    if service.file.exists() and service.reload_command:
        _failure_of(service.reload_command)


def wait_until_ready(service: Service) -> gateways.Entry:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with contextlib.closing(Store(service.paths)) as store:
        while time.monotonic() < deadline:
            with store.read() as tx:
                entry = gateways.ready(tx, service.paths)
            if entry and entry.lasting:
                return entry
            time.sleep(0.05)
    raise UserError(
        f"No gateway became ready within {_PATIENCE_SECONDS} s.", "To see why, run one here: openclaw gateway run"
    )


def _failure_of(line: str) -> str | None:
    try:
        # In a session of its own it has no terminal at which to ask for a password.
        done = subprocess.run(
            shlex.split(line),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
            start_new_session=True,
        )
    except OSError as error:
        return f"{line.split()[0]} cannot be run: {error.strerror}."
    except subprocess.TimeoutExpired:
        return f"`{line}` did not end within {_PATIENCE_SECONDS} s."
    return f"`{line}` failed: {one_line(done.stderr, 300) or done.returncode}" if done.returncode else None
