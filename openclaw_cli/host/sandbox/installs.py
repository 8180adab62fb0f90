"""What must be readable for a program to start in the sandbox: its links, its package and its interpreter."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.guarded_files import open_regular
from openclaw_cli.host.sandbox.readable import PROGRAMS

# Never the whole prefix, which may be the home folder or ~/.local.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")
_MOST_LINKS = 40


def install_paths(program: Path, search_path: str, is_untrusted: Callable[[Path], bool]) -> list[Path]:
    """List what must be readable for the program to start.

    A file that `is_untrusted` is not followed, since its writer would choose what comes into sight.
    """
    found: list[Path] = []
    for file in _files(program, search_path, is_untrusted):
        if any(map(file.is_relative_to, (*PROGRAMS, "/etc"))):
            continue
        found.append(file)
        if "node_modules" in file.parts:
            found.append(Path(*file.parts[: file.parts.index("node_modules") + 1]))
        elif file.parent.name == "bin" and (not file.is_symlink() or (file.parents[1] / "pyvenv.cfg").exists()):
            found += filter(Path.exists, (file.parents[1] / part for part in _PREFIX_PARTS))
    return list(dict.fromkeys(found))


def _files(program: Path, search_path: str, is_untrusted: Callable[[Path], bool]) -> Iterator[Path]:
    waiting = [program]
    for _ in range(_MOST_LINKS):
        if not waiting or is_untrusted(file := waiting.pop()) or not file.is_file():
            continue
        yield file
        if file.is_symlink():
            waiting.append(Path(os.path.normpath(file.parent.resolve() / file.readlink())))
        else:
            # npm's programs start their helpers with the node on the PATH, whatever they are written in.
            names = {*_interpreter(file), *(["node"] if "node_modules" in file.parts and file.name != "node" else [])}
            waiting += map(Path, filter(None, (shutil.which(name, path=search_path) for name in names)))


def _interpreter(script: Path) -> list[str]:
    words = shebang(script)
    return [word for word in words if os.path.basename(word) != "env" and word[0] != "-" and "=" not in word][:1]


def shebang(script: Path) -> list[str]:
    """The words of its #! line, if it has one."""
    try:
        with open_regular(os.path.realpath(script)) as file:
            line = file.readline(256)
    except (OSError, UserError):
        return []
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") and b"\0" not in line else []
