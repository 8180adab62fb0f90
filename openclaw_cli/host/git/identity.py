"""A name for a path that is the same in every clone of its repository."""

import contextlib
import os
import re
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git.command import git, repository_root

_MOST_HOPS = 5
_REMOTE = r"(?:\w+://)?(?:[^/]*@)?([^/:]+)(?::\d+(?=/))?[:/]/*(.+?)(?:\.git)?/*"


def address_of(path: str) -> str | None:
    """Name a file by its repository and its path there, as in github.com/team/ops/:/jobs/nightly.toml.

    None outside git. The name holds no user and no password.
    """
    root = repository_root(Path(path if os.path.isdir(path) else os.path.dirname(path)))
    if not (root and (name := _repository_name(root))):
        return None
    return os.path.normpath(f"{name}/:/{os.path.relpath(path, root)}")


def host_and_path(url: str) -> tuple[str, str] | None:
    """Split a remote's URL into host and path, as in github.com and team/ops. None for a local remote."""
    found = None if url.startswith(("/", ".", "file://")) else re.fullmatch(_REMOTE, url)
    return (found[1], found[2]) if found else None


def _repository_name(repository: Path) -> str | None:
    """Name a repository by its origin, following local clones, or by its first commit if it has no origin.

    The origin comes first because a shallow clone lacks the first commit.
    """
    with contextlib.suppress(UserError):
        for _ in range(_MOST_HOPS):
            origin = git(repository, "config", "--default", "", "--get", "remote.origin.url").removeprefix("file://")
            if origin and os.path.isdir(repository / origin):
                repository /= origin
            elif remote := host_and_path(origin):
                return "/".join(remote).lower()
            else:
                break
        return git(repository, "rev-list", "--first-parent", "--max-parents=0", "HEAD") or None
    return None
