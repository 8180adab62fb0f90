"""Proof of life. The kernel frees a `flock` when its process dies, whatever becomes of the pid."""

import fcntl
import os
import re
import time
from pathlib import Path

from openclaw_cli import __version__
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError

OWN_IDS: set[str] = set()  # of this process's live owners
_RELEASE = __version__.replace(".", "_")  # in a scratch folder's name, a dot ends the owner's id


def is_held(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def is_at(descriptor: int, path: Path) -> bool:
    """Whether the path still names the open file."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False


def new_owner_id() -> str:
    return f"{os.getpid()}-{int(time.time()):x}-{os.urandom(4).hex()}-{_RELEASE}"


def owners_of_other_releases(paths: Paths) -> list[str]:
    """The ids of the live owners that run another version of openclaw."""
    files = paths.owners.glob("[!.]*")
    return [file.name for file in files if not file.name.endswith(f"-{_RELEASE}") and is_held(file)]


def owner_is_alive(paths: Paths, owner: str) -> bool:
    file = paths.owners / owner
    # Asked twice, since the owner may put its file back between the two looks.
    return is_held(file) or (is_held(file) if file.exists() else _lives_without_its_file(owner))


def _lives_without_its_file(owner: str) -> bool:
    """Whether an owner whose file has gone is alive.

    A janitor removes a dead owner's file, but a cleaner of old files may remove a live one's.

    A process that has the owner's pid, and is older than the owner's id, is the one that made that id.
    """
    if not (parts := re.fullmatch(r"(\d+)-([0-9a-f]+)-.+", owner)):
        return False
    if (pid := int(parts[1])) == os.getpid():
        return owner in OWN_IDS
    import psutil

    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < int(parts[2], 16) + 2
    except psutil.Error:
        return False


def owner_pid(owner: str) -> str:
    """Return an owner's pid, for messages only. A pid may be reused, so its lock decides whether an owner lives."""
    return owner.partition("-")[0]


def gateway_pid(paths: Paths) -> int | None:
    if not is_held(paths.gateway_lock):
        return None
    written = paths.gateway_lock.read_text().strip()
    return int(written) if written.isdecimal() else None


def hold_gateway_lock(paths: Paths) -> int:
    """Take the lock that makes this process the store's only gateway. Closing the descriptor gives it up."""
    paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(paths.gateway_lock, os.O_RDWR | os.O_CREAT, 0o600)
    # `is_held` takes the lock for an instant, so one refusal proves nothing.
    for _ in range(25):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            os.pwrite(descriptor, f"{os.getpid():<10}\n".encode(), 0)
            return descriptor
    os.close(descriptor)
    raise UserError(
        f"A gateway is already running on {paths.state} (pid {gateway_pid(paths)}).",
        "Stop it with: openclaw gateway stop",
    )


def keep_gateway_lock(paths: Paths, descriptor: int) -> bool:
    """Take the lock anew if its file has gone, and say whether it had. Raises if another gateway was quicker."""
    if is_at(descriptor, paths.gateway_lock):
        return False
    again = hold_gateway_lock(paths)
    os.dup2(again, descriptor, inheritable=False)
    os.close(again)
    return True
