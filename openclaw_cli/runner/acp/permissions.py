"""Answer an outside agent's permission requests by the run's rights. Nobody is there to ask."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Any

import msgspec

from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.rights import Rights
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.linux import HOME
from openclaw_cli.host.sandbox.readable import PROGRAMS
from openclaw_cli.runner.agent.tools.commands import allowed_argv
from openclaw_cli.runner.run import Run

# The tools of ours that stand for each kind of call in --tools.
_TOOLS = {
    "read": {"read"}, "search": {"read"}, "edit": {"edit", "write"}, "delete": {"write"}, "move": {"write"},
    "execute": {"exec"}, "fetch": {"exec"},
}  # fmt: skip
_FILE_KINDS = ("read", "search", "edit", "delete", "move")
_LIFT = "Only --sandbox none allows that."


class ToolRequest(msgspec.Struct, frozen=True):
    """What the agent says that a tool call will do."""

    kind: str = "other"
    title: str = "an unnamed tool call"
    paths: frozenset[str] = frozenset()
    command: Any = None
    refused: bool = False


class Permissions:
    def __init__(self, run: Run, bounds: Bounds, tools_allow: tuple[str, ...] | None, *, sandboxed: bool) -> None:
        self._sandboxed = sandboxed
        self._bounds = bounds
        self._allowed_commands = run.settings.config.tools.exec.allow
        self._policy = run.settings.policy
        self._tools = None if tools_allow is None or "*" in tools_allow else set(tools_allow)

    def objection(self, request: ToolRequest) -> str | None:
        """Why the request is refused, or None to grant it."""
        if request.kind == "think":
            return None
        if self._tools is not None and self._tools.isdisjoint(_TOOLS.get(request.kind, ())):
            return "The job's --tools leaves that out."
        if not self._bounds.confined:
            return None
        if self._sandboxed and (request.kind not in _FILE_KINDS or not request.paths):
            return None
        if request.kind == "fetch":
            return None if self._bounds.network else "The job has no --allow-network."
        if request.kind not in _TOOLS:
            return f"What it would do cannot be told. {_LIFT}"
        try:
            if request.kind == "execute":
                return self._command_objection(request.command)
            return self._file_objection(request)
        except Refused as error:
            return f"{error.cause} {error.lift}"
        except (UserError, ValueError) as error:
            return str(error)

    def _command_objection(self, command: Any) -> str | None:
        """Why a command is refused where no sandbox starts. The rule is the same as for our own exec tool."""
        line = shlex.join(map(str, command)) if isinstance(command, list) else command
        argv = allowed_argv(line, self._allowed_commands) if isinstance(line, str) else None
        if not argv:
            return "Its commands cannot be sandboxed: list them in tools.exec.allow, or use --sandbox none."
        self._policy.check_rights(Rights("none"))
        named = os.path.expanduser(argv[0])
        program = named if os.sep in named else shutil.which(named)
        if not program or self._bounds.model_may_supply(Path(program)):
            return f"{argv[0]} is not installed outside the folders that the agent can write."
        return None

    def _file_objection(self, request: ToolRequest) -> str | None:
        """Why a file request is refused. The sandbox would stop it too, but a refusal names the missing right."""
        writing = request.kind not in ("read", "search")
        targets = [Path(os.path.realpath(self._bounds.workdir / os.path.expanduser(path))) for path in request.paths]
        if self._sandboxed and all(self._is_its_own(target, writing) for target in targets):
            return None
        if writing and not self._bounds.writable:
            return "The job's sandbox is read-only."
        if not request.paths:
            return f"It named no path. {_LIFT}"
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
