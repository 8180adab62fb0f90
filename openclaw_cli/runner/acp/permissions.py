"""Answer an outside agent's permission requests by the run's rights. Nobody is there to ask."""

import os
from pathlib import Path
from typing import Any

import msgspec

from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.linux import HOME
from openclaw_cli.host.sandbox.readable import PROGRAMS

# The tools of ours that stand for each kind of call in --tools.
_TOOLS = {
    "read": {"read"}, "search": {"read"}, "edit": {"edit", "write"}, "delete": {"write"}, "move": {"write"},
    "execute": {"exec"}, "fetch": {"exec"},
}  # fmt: skip
_FILE_KINDS = ("read", "search", "edit", "delete", "move")


class ToolRequest(msgspec.Struct, frozen=True):
    """What the agent says that a tool call will do."""

    kind: str = "other"
    title: str = "an unnamed tool call"
    paths: frozenset[str] = frozenset()
    command: Any = None
    refused: bool = False


class Permissions:
    def __init__(self, bounds: Bounds, tools_allow: tuple[str, ...] | None) -> None:
        self._bounds = bounds
        self._tools = None if tools_allow is None or "*" in tools_allow else set(tools_allow)

    def objection(self, request: ToolRequest) -> str | None:
        """Why the request is refused, or None to grant it."""
        if request.kind == "think":
            return None
        if self._tools is not None and self._tools.isdisjoint(_TOOLS.get(request.kind, ())):
            return "The job's --tools leaves that out."
        if not self._bounds.confined or request.kind not in _FILE_KINDS or not request.paths:
            return None
        try:
            return self._file_objection(request)
        except Refused as error:
            return f"{error.cause} {error.lift}"
        except (UserError, ValueError) as error:
            return str(error)

    def _file_objection(self, request: ToolRequest) -> str | None:
        """Why a file request is refused. The sandbox would stop it too, but a refusal names the missing right."""
        writing = request.kind not in ("read", "search")
        targets = [Path(os.path.realpath(self._bounds.workdir / os.path.expanduser(path))) for path in request.paths]
        if all(self._is_its_own(target, writing) for target in targets):
            return None
        if writing and not self._bounds.writable:
            return "The job's sandbox is read-only."
        for target in targets:
            self._bounds.check(target, writing=writing)
            if request.kind in ("delete", "move") and target in (self._bounds.workdir, *self._bounds.pinned()):
                return f"{target} must stay where it is."
        return None

    def _is_its_own(self, target: Path, writing: bool) -> bool:
        """Whether this is in the agent's state, in the folders that are thrown away, or a system file that it reads."""
        bounds = self._bounds
        if any(map(target.is_relative_to, (bounds.visible, *bounds.private))):
            return False
        own = (*map(str, bounds.kept.values()), "/tmp", HOME, *(() if writing else PROGRAMS))
        return any(map(target.is_relative_to, own))
