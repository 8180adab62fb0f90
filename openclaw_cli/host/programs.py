"""Whether the program that a command starts with can be run."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

# A first word with nothing in it for the shell to expand, and that is not the name of a function being defined.
_PLAIN_START = re.compile(r"""\s*((?:[\w./+@,:~-]|'[^']*'|"[^"$`\\]*")+)(?=[;&|<>]|\s+(?![\s(])|\s*$)""")
_BUILT_IN = {".", ":", "case", "cd", "exec", "exit", "export", "for", "if", "set", "trap", "until", "while"}
_ASK_SECONDS = 5


def program_problem(argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> str | None:
    """Say why the command cannot start. None if it can, or if only running it could tell.

    `folder` is where it runs, and `env` holds its own variables.
    """
    program, in_shell = argv[0], len(argv) == 3 and tuple(argv[:2]) == ("sh", "-lc")
    if in_shell:
        if not (start := _PLAIN_START.match(argv[2])):
            return None
        program = os.path.expanduser(shlex.split(start[1])[0])
    if "/" in program:
        return _file_problem(program, folder)
    path = env.get("PATH", os.environ.get("PATH", os.defpath))
    if shutil.which(program, path=os.pathsep.join(str(folder / each) for each in path.split(os.pathsep))):
        return None
    if in_shell and (program in _BUILT_IN or _login_shell_has(program, path)):
        return None
    remedy = (
        f"Use its whole path: {Path(program).absolute()}"
        if os.path.isfile(program)
        else "Install it, or give its path."
    )
    return f"The program {program} is not on the PATH, so runs will fail. {remedy}"


def _file_problem(program: str, folder: Path) -> str | None:
    if os.path.isfile(file := folder / program):
        if os.access(file, os.X_OK):
            return None
        return f"{file} is not executable, so runs will fail. Allow it with: chmod +x {shlex.quote(str(file))}"
    if os.path.isabs(program):
        return f"The program {program} does not exist. Runs will fail until it does."
    remedy = "Give its whole path, or its folder with --command-cwd."
    if os.path.isfile(program):
        remedy = f"Use its whole path, or add: --command-cwd {shlex.quote(os.getcwd())}"
    return f"The command runs in {folder}, where there is no {program}, so runs will fail. {remedy}"


@lru_cache(maxsize=256)
def _login_shell_has(program: str, path: str) -> bool:
    """Whether a login shell finds the program. A profile may add to the PATH, and the shell has its own commands."""
    try:
        asked = subprocess.run(
            ["/bin/sh", "-lc", 'command -v -- "$1"', "sh", program], env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_ASK_SECONDS,
            check=False,
        )  # fmt: skip
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return True
    return asked.returncode == 0
