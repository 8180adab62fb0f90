"""bubblewrap's arguments. Only what is listed is mounted: a read-only root would still expose sockets and keys."""

import contextlib
import functools
import os
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from glob import glob
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.guarded_files import open_parent
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.git import Mount
from openclaw_cli.host.sandbox.readable import PROGRAMS

HOME = "/run/home"
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "hosts"),
    *("localtime", "timezone", "os-release", "mime.types", "protocols", "services", "fonts", "terminfo"),
    *("java*", "perl", "python3*", "ssl/openssl.cnf"),
)
_ETC_NETWORK = (
    *("resolv.conf", "host.conf", "gai.conf", "ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ca-certificates"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "crypto-policies"),
)


def system_arguments(*, network: bool) -> list[str]:
    """A sandbox with the system's programs in it and nothing of the user's."""
    arguments = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    arguments += ["--share-net"] if network else []
    for folder in PROGRAMS:
        is_link = os.path.islink(folder)
        arguments += ["--symlink", os.readlink(folder), folder] if is_link else ["--ro-bind-try", folder, folder]
    for pattern in (*_ETC, *(_ETC_NETWORK if network else ())):
        for path in glob(f"/etc/{pattern}"):
            arguments += ["--ro-bind-try", path, path]
    return [*arguments, "--dev", "/dev", "--proc", "/proc"]


def arguments(program: str, bounds: Bounds, scratch: Path, further: Sequence[Mount], opened: list[int]) -> list[str]:
    """The arguments for one command. The descriptors that they name are added to `opened`, for the caller to close."""
    # Outer paths first, since a later mount covers an earlier one. At equal depth the order given holds.
    mounts = sorted([*_temporary_mounts(scratch), *_mounts(bounds), *further], key=lambda each: len(each.target.parts))
    granted = {bounds.workdir, bounds.visible, *bounds.readable.values(), *bounds.kept.values()}
    words = system_arguments(network=bounds.network)
    for mount in mounts:
        is_granted = mount.option in ("--bind", "--ro-bind") and mount.source == mount.target in granted
        if is_granted and _mounts_by_descriptor(program):
            opened.append(_open_unmoved(mount.target))
            words += [f"{mount.option}-fd", str(opened[-1]), str(mount.target)]
        else:
            words += [str(word) for word in mount if word]
    # Otherwise a write to a hidden place would seem to work, and would take memory.
    for folder in (*(mount.target for mount in mounts if mount.option == "--tmpfs"), "/dev", "/"):
        words += ["--remount-ro", str(folder)]
    return [*words, "--chdir", str(bounds.workdir)]


@functools.cache
def _mounts_by_descriptor(program: str) -> bool:
    """Whether bubblewrap has --bind-fd: from 0.10, and in distributions' mended builds of earlier ones."""
    return b"--ro-bind-fd" in subprocess.run([program, "--help"], capture_output=True, env={}, check=False).stdout


def _open_unmoved(path: Path) -> int:
    """Open a resolved path without following a link, which another run may have put there since it was checked."""
    if sys.platform == "linux":
        with contextlib.suppress(NotADirectoryError, FileNotFoundError), open_parent(path) as folder:
            descriptor = os.open(path.name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
            if not stat.S_ISLNK(os.fstat(descriptor).st_mode):
                return descriptor
            os.close(descriptor)
    raise UserError(f"{path} was moved, or replaced by a link, so the command was not run.", "See what changes it.")


def _temporary_mounts(scratch: Path) -> Iterator[Mount]:
    """Keep temporary files on disk. In a tmpfs they could take half of the memory."""
    for target in (Path("/tmp"), Path("/dev/shm")):
        (scratch / target.name).mkdir()
        yield Mount("--bind", scratch / target.name, target)


def _readable_mounts(bounds: Bounds) -> Iterator[Mount]:
    granted = bounds.readable | bounds.kept
    mounted = {bounds.visible, *map(Path, PROGRAMS), *granted, *granted.values()}
    for path, real in granted.items():
        # Another run may have put a link there since the bounds were worked out.
        if os.path.realpath(real) == str(real) and real.exists():
            if path in bounds.kept:
                yield Mount("--bind", real, real)
            elif not real.is_relative_to(bounds.root):
                yield Mount("--ro-bind", real, real)
        # A link and not a second mount, so that what is hidden under one name is hidden under both.
        if path != real and mounted.isdisjoint(path.parents) and str(path) not in PROGRAMS:
            yield Mount("--symlink", real, path)


def _mounts(bounds: Bounds) -> Iterator[Mount]:
    yield from _readable_mounts(bounds)
    yield from _project_mounts(bounds)
    if bounds.writable:
        yield from _guarding_mounts(bounds)
    yield from _hiding_mounts(bounds)


def _project_mounts(bounds: Bounds) -> Iterator[Mount]:
    """Mount the working folder, the checkout around it, and the checkout's git folder."""
    if bounds.visible != bounds.root:
        yield Mount("--ro-bind", bounds.visible, bounds.visible)
    yield Mount("--bind" if bounds.writable else "--ro-bind", bounds.root, bounds.root)
    if bounds.world.home:
        yield Mount("--bind", bounds.world.home, bounds.world.home)
    if checkout := bounds.checkout:
        read_only = {checkout.root / ".git", checkout.common_dir}
        if bounds.writable:
            read_only.remove(checkout.common_dir)  # a `StandIn` takes its place
        for path in read_only:
            yield Mount("--ro-bind", path, path)


def _guarding_mounts(bounds: Bounds) -> Iterator[Mount]:
    """Keep the frozen files in a writable folder from being changed or moved."""
    for folder in bounds.pinned():
        folder.mkdir(parents=True, exist_ok=True)
        yield Mount("--bind", folder, folder)  # a mount point cannot be renamed
    for path, kind in bounds.frozen.items():
        # Only what exists can be mounted over, so an empty one holds the place.
        if kind == "folder" and not path.exists():
            path.mkdir(exist_ok=True)
        elif not path.exists():
            path.touch()
        yield Mount("--ro-bind", path, path)


def _hiding_mounts(bounds: Bounds) -> Iterator[Mount]:
    """Cover openclaw's private files and folders wherever another mount would show them."""
    shown = (bounds.visible, *map(Path, PROGRAMS), *bounds.readable.values())
    for path in bounds.private:
        in_sight = any(path.is_relative_to(folder) for folder in shown)
        may_be_made = bounds.writable and path.is_relative_to(bounds.root)
        if in_sight and path.is_file():
            yield Mount("--ro-bind", Path(os.devnull), path)
        elif (in_sight and path.is_dir()) or may_be_made or bounds.workdir.is_relative_to(path):
            yield Mount("--tmpfs", None, path)
