"""Settings and keys that are tested before they are saved, so that a wrong answer never replaces one that works."""

import os
from typing import Any

from openclaw_cli.config import secrets
from openclaw_cli.config.editing import editing, set_value
from openclaw_cli.config.environment import quoted_value, read_environment, write_environment
from openclaw_cli.config.keys import dotted, find_key
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings, read_config
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import hide
from openclaw_cli.host.process import wake


class Draft:
    """Unsaved settings and keys. A key is in this process's environment from when it is given until `discard`."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self._values: dict[str, Any] = {}
        self._keys: dict[str, str] = {}
        self._typed: dict[str, str] = {}  # those of earlier tries too, which are not saved unless given again
        self._environment_before: dict[str, str | None] = {}

    def set(self, *steps: str, to: Any) -> None:
        self._values[dotted(steps)] = to

    def give(self, variable: str, value: str, *steps: str) -> None:
        """Add a key for gateway.env. With `steps`, also set that config key to a reference to it."""
        value = secrets.require(secrets.expand(value), "The key")
        if quoted_value(value) is None:
            raise UserError(
                f"The value of {variable} has characters that gateway.env cannot hold.",
                "Copy it again.",
            )
        self._environment_before.setdefault(variable, os.environ.get(variable))
        self._keys[variable] = self._typed[variable] = os.environ[variable] = value
        hide([value])
        if steps:
            self.set(*steps, to=f"${{{variable}}}")

    def settings(self) -> Settings:
        """The settings as they would be once the draft is saved."""
        return Settings(self.paths, self._applied(read_config(self.paths.config)))

    def save(self) -> list[str]:
        """Write gateway.env and then the config, which needs it. Returns the variables that are new or changed."""
        stored = read_environment(self.paths)
        changed = {name: value for name, value in self._keys.items() if stored.get(name) != value}
        if changed:
            write_environment(self.paths, changed)
        with editing(self.paths) as written:
            self._applied(written)
        wake.ring(self.paths.wake)
        for name in self._keys:
            del self._environment_before[name]
        self.discard()
        return list(changed)

    def save_new_keys(self) -> None:
        """After an interruption, save the untested keys that replace none, so they need not be fetched again."""
        stored = read_environment(self.paths)
        if new := {name: value for name, value in self._typed.items() if name not in stored}:
            write_environment(self.paths, new)

    def discard(self) -> None:
        for name, value in self._environment_before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        self._values, self._keys, self._typed, self._environment_before = {}, {}, {}, {}

    def start_over(self) -> None:
        """Forget the answers before a try with another provider or channel.

        Keys stay in the environment as defaults.
        """
        self._values, self._keys = {}, {}

    def _applied(self, written: dict[str, Any]) -> dict[str, Any]:
        for name, value in self._values.items():
            set_value(self.paths, written, find_key(name, written), value)
        return written
