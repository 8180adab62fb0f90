"""Named files and folders below one root, and a snapshot of them that is cheap to bring up to date."""

import contextlib
import os
import stat
import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.host.guarded_files import open_parent, open_regular, within
from openclaw_cli.host.kept_copies import digest_of, store_copy

# A file that changed this lately could change again and keep its times.
_RECENT_NS = 2_000_000_000


class Area(Record, frozen=True):
    root: str  # resolved
    names: tuple[str, ...]  # relative, in any letter case. A folder counts with all that is in it
    ending: str = ""  # only the files whose names end so

    def covers(self, path: Path) -> bool:
        return path.name.casefold().endswith(self.ending) and any(
            within(path, Path(self.root, name)) for name in self.names
        )


class Version(Record, frozen=True):
    """What is at a path: a link's target, a file's digest, or neither for what cannot be read."""

    link: str = ""
    digest: str = ""
    mode: int = 0


class Seen(Record, frozen=True):
    version: Version
    stamp: tuple[int, ...] = ()  # while this stays the same, so does the version


def scan(area: Area, known: dict[str, Seen], copies: Path | None = None) -> dict[str, Seen]:
    """Each file and link in the area, by its path. Only those that changed since `known` are read, into `copies`."""
    found = {}
    for path, status in _entries(area):
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if path in known and known[path].stamp == stamp:
            found[path] = known[path]
        else:
            is_settled = time.time_ns() - status.st_ctime_ns > _RECENT_NS
            found[path] = Seen(version_at(Path(path), copies), stamp if is_settled else ())
    return found


def version_at(path: Path, copies: Path | None) -> Version:
    with contextlib.ExitStack() as stack:
        try:
            folder = stack.enter_context(open_parent(path))
            mode = os.lstat(path.name, dir_fd=folder).st_mode
            if stat.S_ISLNK(mode):
                return Version(link=os.readlink(path.name, dir_fd=folder))
            file = stack.enter_context(open_regular(path.name, folder))
        except (OSError, UserError):
            return Version()
        digest = digest_of(file)
        if copies:
            store_copy(file, copies / digest)
        return Version(digest=digest, mode=mode & 0o777)


def with_link_targets(area: Area) -> Area:
    """The area, and whatever else below its root its links lead to."""
    links = (Path(os.path.realpath(path)) for path, status in _entries(area) if stat.S_ISLNK(status.st_mode))
    targets = (str(each.relative_to(area.root)) for each in links if Path(area.root) in each.parents)
    return Area(area.root, (*area.names, *targets), area.ending)


def _entries(area: Area) -> Iterator[tuple[str, os.stat_result]]:
    """Walk the area without following a link. A link on the way to a name is an entry too."""
    waiting: list[tuple[str, Sequence[tuple[str, ...]]]]
    waiting = [(area.root, [PurePath(name.casefold()).parts for name in area.names])]
    while waiting:
        folder, wanted = waiting.pop()
        for entry in _listed(folder):
            name = entry.name.casefold()
            below = [parts[1:] for parts in wanted if not parts or parts[0] == name]
            if not below or name == ".git":
                continue
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, below))
                elif entry.is_symlink() or (() in below and name.endswith(area.ending)):
                    yield entry.path, entry.stat(follow_symlinks=False)


def _listed(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
