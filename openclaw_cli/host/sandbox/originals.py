"""Copies of the files that a turn's commands can write, taken beforehand, since nothing says what one will change."""

import contextlib
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.file_areas import version_at
from openclaw_cli.host.git.command import fields
from openclaw_cli.host.guarded_files import within
from openclaw_cli.host.sandbox.bounds import Bounds

_MIB = 1024 * 1024
_MOST_ENTRIES = 10_000
_MOST_FILES = 1_000
_FILE_BYTES = 8 * _MIB
_FOLDER_BYTES = 32 * _MIB
_NAMED_BYTES = 64 * _MIB
_MADE_BY_TOOLS = {".git", "node_modules", ".venv", "venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


class _Original(NamedTuple):
    stamp: tuple[int, ...]
    digest: str


class Change(NamedTuple):
    path: Path
    copy: Path  # what it held. Its name is its digest
    digest: str  # of what it holds now; empty if it is gone


class Originals:
    """One turn's copies, in a folder that the caller removes. It reads the disk, so use it on a thread."""

    def __init__(self, bounds: Bounds, copies: Path) -> None:
        """A worktree's files are left out, and so are others that git has as they are."""
        self._bounds, self._copies = bounds, copies
        is_worktree = bounds.root.is_relative_to(bounds.paths.worktrees.resolve())
        has_root = bounds.writable and not is_worktree
        self._roots = [*([bounds.root] if has_root else []), *bounds.further]
        self._in_git = _unchanged_in_git(bounds) if has_root else set()
        self._files: dict[Path, _Original] = {}
        self._is_listed = False

    def take(self, named: Iterable[Path]) -> None:
        """Bring the copies up to date before a command. `named` are the resolved paths that it may mean."""
        earlier = self._digests()
        self._copy(list(self._files), _NAMED_BYTES, most_bytes=None)
        self._copy(filter(self.covers, named), _NAMED_BYTES, _NAMED_BYTES)
        if not self._is_listed:
            self._is_listed = True
            self._copy(self._nearest_the_top(), _FILE_BYTES, _FOLDER_BYTES)
        for outdated in earlier - self._digests():
            (self._copies / outdated).unlink()

    def _digests(self) -> set[str]:
        return {each.digest for each in self._files.values()}

    def covers(self, path: Path) -> bool:
        root = next((each for each in self._roots if each in path.parents), None)
        return bool(root) and str(path) not in self._in_git and not self._is_hidden(path)

    def changes(self) -> Iterator[Change]:
        """The files that differ from their copies."""
        for path, original in self._files.items():
            is_touched = _stamp(path) != original.stamp
            if is_touched and (digest := version_at(path, None).digest) != original.digest:
                yield Change(path, self._copies / original.digest, digest)

    def _is_hidden(self, path: Path) -> bool:
        bounds = self._bounds
        return any(within(path, each) and not bounds.workdir.is_relative_to(each) for each in bounds.private)

    def _copy(self, paths: Iterable[Path], file_bytes: int, most_bytes: int | None) -> None:
        taken = 0
        for path in paths:
            stamp, known = _stamp(path), self._files.get(path)
            if known and known.stamp == stamp:
                continue
            self._files.pop(path, None)
            if not stamp or not 0 < stamp[0] <= file_bytes or (most_bytes and taken + stamp[0] > most_bytes):
                continue
            taken += stamp[0]
            if digest := version_at(path, self._copies).digest:
                self._files[path] = _Original(stamp, digest)

    def _nearest_the_top(self) -> Iterator[Path]:
        waiting, entries, files = deque(map(str, self._roots)), 0, 0
        while waiting:
            with contextlib.suppress(OSError), os.scandir(waiting.popleft()) as listed:
                for entry in listed:
                    entries += 1
                    if entries > _MOST_ENTRIES or files >= _MOST_FILES:
                        return
                    if entry.name in _MADE_BY_TOOLS or entry.path in self._in_git or self._is_hidden(Path(entry)):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    else:
                        files += 1
                        yield Path(entry)


def _stamp(path: Path) -> tuple[int, ...]:
    """A regular file's size, and what else changes when it is written. Empty for anything else."""
    try:
        status = path.lstat()
    except OSError:
        return ()
    return (status.st_size, status.st_ino, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else ()


def _unchanged_in_git(bounds: Bounds) -> set[str]:
    if not (checkout := bounds.checkout):
        return set()
    try:
        # Any other letter is for a file whose changes git was told to overlook.
        tracked = {each[2:] for each in fields(checkout.git("ls-files", "-z", "-v")) if each[0] == "H"}
        changed = fields(checkout.git("diff-files", "-z", "--name-only", "--ignore-submodules"))
    except UserError:
        return set()
    return {f"{checkout.root}/{name}" for name in tracked.difference(changed)}
