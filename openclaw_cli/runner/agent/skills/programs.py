"""Whether a run's commands can start the programs that a skill requires."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import launchers
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights
from openclaw_cli.host.sandbox.installs import shebang
from openclaw_cli.host.sandbox.macos import SYSTEM
from openclaw_cli.host.sandbox.readable import PROGRAMS
from openclaw_cli.runner.agent.skills.folders import real

_SYSTEM = SYSTEM if sys.platform == "darwin" else PROGRAMS


class Programs:
    def __init__(self, settings: Settings, rights: Rights, home: Path, *, outside: bool) -> None:
        self._confined = rights.sandbox != "none"
        self._outside = outside
        self._granted = rights.allow_read
        # An outside agent's commands all stay in the sandbox.
        allow = () if outside else launchers.applied(settings.config.tools.exec.allow)
        self._allowed = {os.path.basename(each.split()[0]) for each in allow if each.strip()}
        self._in_sight = [*map(Path, _SYSTEM), home, *(real(Path(each)) for each in rights.allow_read)]

    def needed_for(self, choices: Sequence[str], *, may_show: bool) -> list[Path]:
        """The files to show the sandbox so that one of these programs starts.

        Raises if that takes a grant. `may_show` is for a skill that no model can write.
        """
        found = [Path(path) for name in choices if os.sep not in name for path in _on_path(name)]
        if not found or not self._confined or not self._allowed.isdisjoint(choices):
            return []
        program = found[0]
        if any(not self._hidden(each) for each in found):
            return []
        hidden = self._hidden(program)
        # A link or a script with a hidden interpreter is part of a larger installation.
        if hidden == [program] and may_show:
            return hidden
        folders = dict.fromkeys([*self._granted, *(str(_installation(each)) for each in hidden)])
        flags = " ".join(f"--allow-read {shlex.quote(each)}" for each in folders)
        stays_inside = self._outside or launchers.objection(shlex.quote(program.name))
        or_else = "use --sandbox none" if stays_inside else f"list {program.name} in tools.exec.allow"
        raise UserError(
            f"It needs the program {program.name}, and the sandbox hides {hidden[0]}.",
            f"Give the job {flags} (for an agent, rights.allowRead), or {or_else}.",
        )

    def _hidden(self, program: Path) -> list[Path]:
        """Of the program, what it links to and its interpreter, the files that are out of sight."""
        files = [each for path in (program, *_interpreter(program)) for each in _name_and_target(path)]
        return [each for each in dict.fromkeys(files) if not any(map(each.is_relative_to, self._in_sight))]


def _on_path(name: str) -> list[str]:
    """Every copy of a program on the PATH. A command falls through to a later one when the first is hidden."""
    copies = (shutil.which(name, path=folder) for folder in os.get_exec_path() if os.path.isabs(folder))
    return [path for path in copies if path]


def _name_and_target(path: Path) -> tuple[Path, Path]:
    return real(path.parent) / path.name, real(path)


def _interpreter(program: Path) -> list[Path]:
    words = shebang(program)
    if words and os.path.basename(words[0]) == "env":
        copies = _on_path(next((word for word in words[1:] if not word.startswith("-")), "sh"))
        words = [each for each in copies if each.startswith(_SYSTEM)] or copies
    return [Path(word) for word in words[:1]]


def _installation(file: Path) -> Path:
    """The folder to grant: a program in bin/ often needs what lies beside that, as in a virtual environment."""
    root = file.parent.parent
    has_own_libraries = (root / "pyvenv.cfg").exists() or (root / "package.json").exists()
    return root if has_own_libraries else file.parent
