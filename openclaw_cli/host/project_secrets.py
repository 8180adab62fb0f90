"""Find the secrets in a project's own files, so that they are masked like the owner's."""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from openclaw_cli.config.environment import read_dotenv
from openclaw_cli.config.secrets import in_line, in_variables
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git.command import read_pointer, repository_root

_MOST_FOLDERS = 300
_MOST_BYTES = 256 * 1024
_NOT_THE_PROJECTS = {"node_modules", "venv", "vendor", "target", "__pycache__"}
_TEMPLATES = (".example", ".sample", ".template", ".dist")


def in_projects(folders: Iterable[Path]) -> set[str]:
    """The secrets of these folders' .env files, .npmrc and git config. It reads the disk, so call it on a thread."""
    return {secret for folder in folders for file in _candidates(folder) for secret in in_file(file)}


def in_file(file: Path) -> list[str]:
    """The secrets in a file, if it is of a kind that holds them."""
    is_dotenv = (
        file.name.startswith((".env.", ".envrc")) or file.name.endswith(".env")
    ) and file.suffix not in _TEMPLATES
    is_git_config = file.name == "config" and any(part.endswith(".git") for part in file.parts)
    if not (is_dotenv or is_git_config or file.name in (".npmrc", ".git-credentials")):
        return []
    with contextlib.suppress(OSError, UserError):  # a file that we cannot read, a run cannot read either
        if file.is_file() and file.stat().st_size <= _MOST_BYTES:
            if is_dotenv:
                return list(in_variables(read_dotenv(file)[0]))
            return [secret for line in file.read_text(errors="replace").splitlines() for secret in in_line(line)]
    return []


def _candidates(folder: Path) -> Iterator[Path]:
    """The files that may hold secrets, those nearest the top first. A large tree is not searched to its end."""
    root = repository_root(folder)
    if root:
        git = read_pointer(root / ".git") or root / ".git"
        yield from (git / "config", git.parent.parent / "config", root / ".env")  # the second is a linked worktree's
    waiting = deque([folder])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        with contextlib.suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                if entry.name == ".git":
                    yield Path(entry.path, "config")
                elif not entry.is_dir(follow_symlinks=False):
                    yield from [Path(entry.path)] if entry.name[0] == "." or entry.name.endswith(".env") else ()
                elif entry.name[0] != "." and entry.name not in _NOT_THE_PROJECTS:
                    waiting.append(Path(entry.path))
