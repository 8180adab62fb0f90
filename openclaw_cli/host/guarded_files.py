"""Opening a path that a model can write, from outside the sandbox.

It may be a link to a file that the model cannot reach, or a FIFO that never opens. So links are resolved before the
caller's check and refused after it, since a run in the same folder may swap one in, and only a regular file is read.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError

# O_PATH passes through a folder that may be entered but not listed.
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


@contextlib.contextmanager
def open_parent(target: Path, *, make_folders: bool = False) -> Iterator[int]:
    """The open folder that holds this resolved path, reached without following a link."""
    folder = os.open("/", _FOLDER)
    try:
        for part in target.parts[1:-1]:
            if make_folders and not os.access(part, os.F_OK, dir_fd=folder):
                os.mkdir(part, dir_fd=folder)
            folder, parent = os.open(part, _FOLDER, dir_fd=folder), folder
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def require_regular(mode: int, shown: str) -> None:
    if not stat.S_ISREG(mode):
        raise UserError(f"{shown} is {'a folder' if stat.S_ISDIR(mode) else 'not a regular file'}.")


@contextlib.contextmanager
def open_regular(name: str | Path, folder: int | None = None, shown: str = "") -> Iterator[BinaryIO]:
    # Without O_NONBLOCK, opening a FIFO waits for a writer.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        require_regular(os.fstat(descriptor).st_mode, shown or Path(name).name)
        with open(descriptor, "rb", closefd=False) as file:
            yield file
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def open_in_workspace(paths: Paths, workspace: Path, path: Path) -> Iterator[BinaryIO]:
    """Open a workspace's file. It may link to another file there, but not to one of openclaw's own."""
    root, target = Path(os.path.realpath(workspace)), Path(os.path.realpath(path))
    remedy = "Put the file itself there."
    if not target.is_relative_to(root):
        raise UserError("it links to a place outside the workspace.", remedy)
    # A workspace that is one of our folders holds our files beside its own, so no link there is followed.
    if target != root / path.name and any(
        within(target, folder) and folder not in root.parents for folder in private_paths(paths)
    ):
        raise UserError("it links to one of openclaw's own files.", remedy)
    try:
        with open_parent(target) as folder, open_regular(target.name, folder, "it") as file:
            yield file
    except OSError as error:
        raise UserError(f"{error.strerror}.", "Check the file and its permissions.") from None
    except UserError as error:
        raise UserError(error.cause, error.remedy or remedy) from None


def replace_file(folder: int, name: str, content: BinaryIO, mode: int | None) -> None:
    """Replace a file in one step. That also leaves alone any other name that is hard-linked to it."""
    draft = f".openclaw-{os.urandom(6).hex()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode & 0o777)
            shutil.copyfileobj(content, file)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)


def leads_through(path: Path, folder: Path, hops: int = 40) -> bool:
    """Whether any step on the way to this path, links included, is an entry of this resolved folder or below it."""
    for step in (path, *path.parents):
        if within(Path(os.path.realpath(step.parent)), folder):
            return True
        if hops and step.is_symlink() and leads_through(step.parent / step.readlink(), folder, hops - 1):
            return True
    return False


def own_paths(paths: Paths) -> tuple[Path, ...]:
    # The config and the store may be links to files that are kept elsewhere.
    return paths.state, paths.config.parent, paths.config, paths.real_database, paths.log, paths.hooks


def private_paths(paths: Paths) -> list[Path]:
    """The outermost of our own files and folders, resolved."""
    private = {Path(os.path.realpath(path)) for path in (*own_paths(paths), paths.worktrees)}
    # SQLite keeps recent writes beside the file that a linked store leads to.
    journals = (Path(os.path.realpath(paths.real_database) + ending) for ending in ("-wal", "-shm"))
    private |= set(filter(os.path.exists, journals))
    return sorted(path for path in private if private.isdisjoint(path.parents))


def within(path: Path, folder: Path) -> bool:
    """Whether `path` is in `folder`, ignoring letter case as macOS does. Use it to refuse, never to allow."""
    return Path(str(path).casefold()).is_relative_to(str(folder).casefold())


def remove_tree(folder: Path) -> None:
    """Remove a folder, even with the read-only subfolders that build tools leave. Links are not followed."""
    if not os.path.lexists(folder):
        return
    try:
        shutil.rmtree(folder)
    except PermissionError:
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder)
