"""Paths beyond the working directory that a run may read or write. None brings our config or store into sight."""

import os
from collections.abc import Sequence
from pathlib import Path

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.guarded_files import leads_through, own_paths, private_paths, within
from openclaw_cli.host.sandbox.model_folders import refuse_models_link

# What the Linux sandbox shows of the system. The macOS profile has a list of its own.
PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")


def resolve_readable(paths: Paths, path: Path, workdir: Path | None = None, *, trusted: bool = False) -> Path:
    """Where the path leads, or an error that says why it cannot be granted.

    `workdir` is resolved. A `trusted` path was found by us, as a skill's folder is, and may lie in any of our folders.
    """
    real, state = Path(os.path.realpath(path)), Path(os.path.realpath(paths.state))
    # These hold the gateway's environment, and sockets, which a read-only mount does not close.
    if real in map(Path, ("/", "/run", "/private/var/run")) or any(
        within(real, Path(top)) for top in ("/proc", "/dev")
    ):
        raise UserError(f"{path} cannot be granted: it would undo the sandbox.", "Give a narrower path.")
    if any(within(real, folder) for folder in private_paths(paths)):
        top = real.relative_to(state).parts[0] if state in real.parents else ""
        is_users = trusted or top in ("workspace", "skills") or top.startswith("workspace-")
        if not is_users or any(within(Path(os.path.realpath(own)), real) for own in own_paths(paths)):
            raise UserError(f"{path} is among openclaw's own files, which no model may read.", "Give another path.")
    refuse_models_link(paths, path, real, filter(None, (workdir, state)))
    return real


def resolve_writable(
    paths: Paths, path: Path, workdir: Path | None = None, others: Sequence[Path] = (), guarded: Sequence[Path] = ()
) -> Path:
    """Where a folder of --allow-write leads, or an error that says why it cannot be granted.

    `others` are the run's further such folders, and `guarded` what else none of them may hold or lie in.
    """
    real, home = resolve_readable(paths, path, workdir), Path(os.path.realpath(Path.home()))
    closed = (*private_paths(paths), *guarded, *map(Path, (*PROGRAMS, "/etc")))
    if within(home, real) or ".git" in real.parts or any(within(real, each) or within(each, real) for each in closed):
        raise UserError(f"{path} cannot be made writable: it would undo the sandbox.", "Give a narrower folder.")
    if real.exists() and not real.is_dir():
        raise UserError(f"{path} is not a folder.", "Give the folder that it is in.")
    for other in (Path(os.path.realpath(each)) for each in others if each != path):
        if leads_through(path, other):
            raise UserError(f"{path} is inside {other}, which is writable already.", "Leave it out.")
    return real
