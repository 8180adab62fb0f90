"""The files under some paths, each with a mark that changes when it does."""

import contextlib
import fcntl
import os
import signal
import stat
import sys
from collections.abc import Sequence

import msgspec

from openclaw_cli.core.errors import UserError

MOST_FILES = 100_000
_LEFT_OUT = {
    b".git", b".hg", b".svn", b"node_modules", b".venv", b"__pycache__", b".pytest_cache", b".mypy_cache",
    b".ruff_cache", b".DS_Store",
}  # fmt: skip
# Editors' and browsers' unfinished files.
_ENDINGS = (b"~", b".swp", b".swx", b".part", b".crdownload")
_BEGINNINGS = (b".#", b"~$")


class Scan(msgspec.Struct):
    marks: dict[bytes, str] = {}
    unreadable: dict[bytes, str] = {}  # with the cause. What lies below these is not known to have gone.
    # The identity of each folder where a drive may be mounted, by its path with a final slash.
    drives: dict[bytes, str] = {}


def scan(paths: Sequence[str], state_folder: str) -> Scan:
    """List the files under `paths`.

    A link is followed to a file, and to a folder only if it is one of `paths`. Our own state is left out.
    """
    found, folders = Scan(), []
    ours = os.stat(state_folder)
    for path in map(os.fsencode, paths):
        try:
            status = os.stat(path)
        except OSError as error:
            # A name that is missing from its folder is simply not there yet, or no longer.
            if not (isinstance(error, FileNotFoundError) and os.path.isdir(os.path.dirname(path))):
                found.unreadable[path] = error.strerror or str(error)
        else:
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
                _note_drive(found, path)
            else:
                found.marks[path] = _mark(status)
                _note_drive(found, os.path.dirname(path))
    seen = 0
    while folders:
        folder = folders.pop()
        try:
            device = os.stat(folder).st_dev
            with os.scandir(folder) as entries:
                for entry in entries:
                    if (seen := seen + 1) > MOST_FILES:
                        raise UserError(f"It watches more than {MOST_FILES:,} files.", "Watch a smaller folder.")
                    _visit(entry, found, folders, ours, device)
        except FileNotFoundError:
            pass  # removed during the scan
        except OSError as error:
            found.unreadable[folder] = error.strerror or str(error)
    return found


def _visit(entry: "os.DirEntry[bytes]", found: Scan, folders: list[bytes], ours: os.stat_result, device: int) -> None:
    if entry.name in _LEFT_OUT or entry.name.endswith(_ENDINGS) or entry.name.startswith(_BEGINNINGS):
        return
    try:
        status = entry.stat()
    except OSError:
        return  # removed during the scan, or a link to nowhere
    if stat.S_ISREG(status.st_mode):
        found.marks[entry.path] = _mark(status)
    elif entry.is_dir(follow_symlinks=False) and not os.path.samestat(status, ours):
        folders.append(entry.path)
        if status.st_dev != device:
            _note_drive(found, entry.path)


def _note_drive(found: Scan, folder: bytes) -> None:
    with contextlib.suppress(OSError):  # removed during the scan
        found.drives[os.path.join(folder, b"")] = _identity(folder)


def _identity(folder: bytes) -> str:
    status = os.stat(folder)
    return f"{status.st_dev} {status.st_ino}"


def is_away(folder: bytes, identity: str) -> bool:
    """Whether the folder is missing, or an empty one stands in its place, as when its drive is not mounted."""
    try:
        return _identity(folder) != identity and not os.listdir(folder)
    except OSError:
        return True


def _mark(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_size}"


def size_in(mark: str) -> int:
    return int(mark.rpartition(" ")[2])


def is_being_written(path: bytes) -> bool:
    """Whether a process has the file open for writing. Only Linux tells, and only of the user's own files."""
    if sys.platform != "linux":
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        # A writer that comes while we hold the lease sends a signal. The usual one, SIGIO, would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(descriptor)
    return False


def changed_at(path: bytes) -> int:
    """Return when the file last changed, or its folder if the file has gone.

    This is the inode's change time, which a copy or a move cannot set back.
    """
    while True:
        try:
            return os.stat(path).st_ctime_ns // 1_000_000
        except OSError:
            if path == (path := os.path.dirname(path)):
                return 0
