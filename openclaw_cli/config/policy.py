"""An administrator's requirements.toml, which no user setting overrides."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.config.files import parse_toml, read_text
from openclaw_cli.config.paths import APP
from openclaw_cli.config.tables import Table, convert
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights, readable_path

FILE_NAME = "requirements.toml"
_Stamp = tuple[int, ...]


class Requirements(Table, frozen=True):
    local_automations: bool = True
    allow_sandbox_none: bool = True
    allow_network: bool = True
    # Unset, these three follow the keys above, so that a policy which does not name them is not undone by them.
    allow_web: bool | None = None
    allow_hosts: bool | None = None
    allow_mcp: bool | None = None
    allow_read: bool = True
    allow_secrets: bool = True

    def objection(self, rights: Rights) -> str | None:
        """Name the first of these rights that the policy forbids, if any."""
        unconfined = rights.sandbox == "none"
        web = self.allow_network if self.allow_web is None else self.allow_web
        hosts = web if self.allow_hosts is None else self.allow_hosts
        # A server runs outside the sandbox, with the network.
        mcp = (self.allow_sandbox_none and self.allow_network) if self.allow_mcp is None else self.allow_mcp
        rules = (
            (unconfined, self.allow_sandbox_none, "--sandbox none"),
            # Without a sandbox nothing keeps a command off the network.
            (rights.allow_network or unconfined, self.allow_network, "network access for the model's commands"),
            (rights.allow_web, web, "--allow-web"),
            (rights.allow_network, web, "the web, which --allow-network includes"),
            (rights.allow_hosts, hosts, "--allow-host"),
            (rights.allow_read, self.allow_read, "--allow-read"),
            (rights.allow_write, self.allow_sandbox_none, "--allow-write"),
            (rights.secrets, self.allow_secrets, "--secret"),
            (rights.mcp, mcp, "--mcp"),
        )
        return next((what for asked, allowed, what in rules if asked and not allowed), None)


KEYS = Requirements.__struct_encode_fields__


def policy_files() -> list[Path]:
    """The fixed places always count, so that XDG_CONFIG_DIRS can add a policy but never hide one."""
    import platformdirs

    folders = [f"/etc/{APP}", f"/etc/xdg/{APP}", *platformdirs.site_config_dir(APP, multipath=True).split(":")]
    return [Path(folder, FILE_NAME) for folder in dict.fromkeys(folders)]


class Policy:
    """Checks against all the policy files, as they are now. A file that cannot be read refuses everything."""

    def __init__(self, files: list[Path]) -> None:
        self._files = files
        self._known: dict[Path, tuple[_Stamp, Requirements]] = {}

    async def refresh(self) -> bool:
        """Read changed files on a thread, so that the checks which follow need only ask whether they have changed.

        Returns whether there is any policy to check.
        """
        import asyncio

        stamps = {path: _stamp(path) for path in self._files}
        found = {path: stamp for path, stamp in stamps.items() if stamp is not None}
        if not all(self._is_cached(path, stamp) for path, stamp in found.items()):
            with contextlib.suppress(UserError):  # a check reports it
                await asyncio.to_thread(list, self._in_force())
        return bool(found)

    def _is_cached(self, path: Path, stamp: _Stamp) -> bool:
        return bool(stamp) and path in self._known and self._known[path][0] == stamp

    def _in_force(self) -> Iterator[tuple[Path, Requirements]]:
        for path in self._files:
            stamp = _stamp(path)
            if stamp is not None:
                if not self._is_cached(path, stamp):
                    self._known[path] = stamp, convert(parse_toml(read_text(path), str(path)), Requirements, str(path))
                yield path, self._known[path][1]

    def check_automation(self) -> None:
        for path, required in self._in_force():
            if not required.local_automations:
                raise _refusal(path, "turns local automations off")

    def check_rights(self, rights: Rights) -> None:
        for path, required in self._in_force():
            if forbidden := required.objection(rights):
                raise _refusal(path, f"forbids {forbidden}")

    def check_source(self, spec: str, home: Path) -> None:
        """Refuse a source if the right that would reach it is forbidden. `home` is the folder that the run works in."""
        from openclaw_cli.core.sources import form_of

        needed, form = Rights(), form_of(spec)
        if form in ("address", "mail"):
            needed = Rights(allow_hosts=(spec,))
        elif form == "path" and not Path(readable_path(spec, str(home))).is_relative_to(home):
            needed = Rights(allow_read=(spec,))
        for path, required in self._in_force():
            if forbidden := required.objection(needed):
                raise _refusal(path, f"forbids {forbidden}, and so any source that only this right would reach")


def _stamp(path: Path) -> _Stamp | None:
    """A value that changes when the file does, or None if there is no file.

    It is empty if the folder cannot be entered: that folder may hold a policy, so it must not pass for having none.
    """
    try:
        found = path.stat()
    except OSError as error:
        return None if isinstance(error, FileNotFoundError | NotADirectoryError) else ()
    return found.st_ino, found.st_ctime_ns, found.st_size


def _refusal(path: Path, rule: str) -> UserError:
    return UserError(f"The managed policy in {path} {rule}.", "Only this machine's administrator can change that.")
