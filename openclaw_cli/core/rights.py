"""What a model may reach in one run.

`Rights` is the whole answer. `Grants` is what one layer says: the defaults, an agent, a job or a flow's step. The
operator's layers override each other key by key, the managed policy refuses what goes past it, and a model or a remote
caller can only narrow.
"""

import ipaddress
import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, Literal

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record

Sandbox = Literal["read-only", "workspace-write", "none"]
Right = Literal["sandbox", "allow_network", "allow_web", "allow_hosts", "allow_read", "allow_write", "secrets", "mcp"]

FLAGS: dict[Right, str] = {
    "sandbox": "--sandbox", "allow_network": "--allow-network", "allow_web": "--allow-web",
    "allow_hosts": "--allow-host", "allow_read": "--allow-read", "allow_write": "--allow-write",
    "secrets": "--secret", "mcp": "--mcp",
}  # fmt: skip
OF_COMMANDS: tuple[Right, ...] = ("sandbox", "allow_network", "allow_read", "allow_write", "secrets")
_LISTS = ("allow_hosts", "allow_read", "secrets", "mcp", "allow_write")  # in the order of their fields
_NARROWEST_FIRST: tuple[Sandbox, ...] = ("read-only", "workspace-write", "none")
# The sandbox sets these itself, or they choose the code that runs before it is entered.
_NOT_SECRETS = r"PATH|HOME|TMPDIR|TZ|LD_\w+|DYLD_\w+"


class Grants(Record, frozen=True, kw_only=True):
    """The rights that one layer sets. None leaves a right as the layer below has it.

    Jobs and steps extend this, so their JSON is flat.
    """

    sandbox: Sandbox | None = None
    allow_network: bool | None = None
    allow_web: bool | None = None
    allow_hosts: tuple[str, ...] | None = None
    allow_read: tuple[str, ...] | None = None
    secrets: tuple[str, ...] | None = None
    mcp: tuple[str, ...] | None = None
    allow_write: tuple[str, ...] | None = None


def granted(layer: object) -> dict[str, Any]:
    """The rights that this layer sets, by field."""
    values = {right: getattr(layer, right, None) for right in FLAGS}
    return {right: value for right, value in values.items() if value is not None}


def grants_in(*layers: object) -> Grants:
    """The rights that these layers set, and none of their other fields. A later layer wins."""
    return Grants(**{right: value for layer in layers for right, value in granted(layer).items()})


class Rights(Record, frozen=True):
    sandbox: Sandbox = "workspace-write"
    allow_network: bool = False
    allow_web: bool = False  # ask `web`, since the network includes it
    allow_hosts: tuple[str, ...] = ()  # each as `host_name` gives it
    allow_read: tuple[str, ...] = ()  # absolute paths
    secrets: tuple[str, ...] = ()  # names of variables, never values
    mcp: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()  # absolute paths

    @property
    def web(self) -> bool:
        """Whether public addresses may be fetched and searched."""
        return self.allow_web or self.allow_network

    def grants_host(self, host: str, port: int | None = None) -> bool:
        """Whether this host was granted by name. A grant without a port is for every port."""
        try:
            name = host_name(f"[{host}]" if ":" in host and "[" not in host else host)
        except UserError:
            return False
        return name in self.allow_hosts or f"{name}:{port}" in self.allow_hosts

    def overridden(self, *layers: object) -> "Rights":
        """Apply the operator's layers, wider or narrower. A later layer wins, and a list is replaced whole."""
        return replace(self, **{right: value for layer in layers for right, value in granted(layer).items()})

    def narrowed(self, limit: "Rights") -> "Rights":
        """What both allow."""
        return Rights(
            min(self.sandbox, limit.sandbox, key=_NARROWEST_FIRST.index),
            self.allow_network and limit.allow_network,
            (self.allow_web and limit.web) or (self.web and limit.web and not limit.allow_network),
            *(_shared(right, self, limit) for right in _LISTS),
        )

    def beyond(self, limit: "Rights") -> Iterator[Right]:
        """The rights in which this is wider than `limit`."""
        if _NARROWEST_FIRST.index(self.sandbox) > _NARROWEST_FIRST.index(limit.sandbox):
            yield "sandbox"
        if self.allow_network and not limit.allow_network:
            yield "allow_network"
        if self.allow_web and not limit.web:
            yield "allow_web"
        for right in FLAGS:
            own = getattr(self, right)
            if isinstance(own, tuple) and not all(_covers(limit, right, each) for each in own):
                yield right

    def changes_from(self, base: "Rights") -> dict[str, Any]:
        """The least that a layer over `base` must set to give these rights."""
        return {right: value for right, value in granted(self).items() if value != getattr(base, right)}


def _covers(rights: Rights, right: str, entry: str) -> bool:
    if right == "allow_read":  # a folder to write must be named itself, since its writer can put links below it
        # After a link, .. may lead anywhere.
        below = () if ".." in PurePath(entry).parts else rights.allow_read
        return entry in rights.allow_read or any(PurePath(entry).is_relative_to(folder) for folder in below)
    if right == "allow_hosts" and re.sub(r":\d+$", "", entry) in rights.allow_hosts:
        return True
    return entry in getattr(rights, right)


def _shared(right: str, one: Rights, other: Rights) -> tuple[str, ...]:
    kept = [each for each in getattr(one, right) if _covers(other, right, each)]
    further = (each for each in getattr(other, right) if _covers(one, right, each))
    return (*kept, *(each for each in further if not _covers(replace(one, **{right: tuple(kept)}), right, each)))


def host_name(written: str) -> str:
    """A host, with or without a port, in the one spelling in which it is stored and compared."""
    text = written.strip().lower()
    if url := re.match(r"[a-z]+://(?:[^/@]*@)?([^/?#]+)", text):
        raise UserError("a URL was given where a host is needed.", f"Give only its host: {url[1]}")
    text = f"[{text}]" if text.count(":") > 1 and "[" not in text else text
    found = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::(\d{1,5}))?", text)
    try:
        if found and 0 < int(found[3] or 1) < 65_536:
            name = f"[{ipaddress.IPv6Address(found[1])}]" if found[1] else found[2].encode("idna").decode()
            return name + (f":{int(found[3])}" if found[3] else "")
    except ValueError:
        pass
    raise UserError(f"{written!r} is not a host.", "Give one name or address, such as nas.local or 10.0.0.5:8080.")


def variable_name(written: str) -> str:
    """Check the name of a secret's variable. An error does not repeat what was written, which may be the value."""
    name = written.strip()
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise UserError("expected a variable's name, without its value.", "For example: GITHUB_TOKEN")
    if re.fullmatch(_NOT_SECRETS, name):
        raise UserError(f"{name} controls how commands start, so it cannot be passed in.", "Use another variable.")
    return name


def readable_path(written: str, folder: str) -> str:
    return os.path.abspath(os.path.join(folder, os.path.expanduser(written)))
