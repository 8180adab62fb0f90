"""Copies of files that are about to be replaced, for their owner."""

import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.guarded_files import open_parent, remove_tree, replace_file

PASSING_DAYS = 30
_PASSING_BYTES = 1024**3
_BLOCK_BYTES = 4096  # the least that a file takes on the disk


def digest_of(file: BinaryIO) -> str:
    """A short hash of the whole file, which is left at its start."""
    import hashlib

    hashed = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(1 << 20):
        hashed.update(chunk)
    file.seek(0)
    return hashed.hexdigest()[:24]


def store_copy(file: BinaryIO, copy: Path) -> None:
    if not copy.exists():
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_parent(copy.resolve()) as folder:
            replace_file(folder, copy.name, file, 0o600)


def keep_copy(paths: Paths, file: BinaryIO, name: str) -> Path:
    """Keep a file for its owner, and return where. Nothing ever removes it, and a repeat takes no room."""
    copy = paths.kept / digest_of(file) / name
    store_copy(file, copy)
    return copy


def keep_for_a_while(paths: Paths, copies: Mapping[Path, Path], name: str) -> dict[Path, Path]:
    """Keep the files that one command changed, given a copy of each, and return where each is.

    They go in one folder of this name, laid out as they were, so that all can be copied back at once. To change them is
    often the job's purpose, so they are not kept for ever.
    """
    top = os.path.commonpath([path.parent for path in copies])
    kept = {path: paths.kept / "commands" / name / path.relative_to(top) for path in copies}
    for path, copy in copies.items():
        with copy.open("rb") as file:
            store_copy(file, kept[path])
    return kept


def drop_old_copies(paths: Paths) -> None:
    """Remove those of `keep_for_a_while` that are past their time, and the oldest of the rest if they are too large."""
    oldest, room = time.time() - PASSING_DAYS * 86_400, _PASSING_BYTES
    with contextlib.suppress(FileNotFoundError):  # another run is at it
        made_at = {folder: folder.stat().st_mtime for folder in paths.kept.glob("commands/*")}
        for folder in sorted(made_at, key=made_at.__getitem__, reverse=True):
            room -= sum(max(each.lstat().st_size, _BLOCK_BYTES) for each in (folder, *folder.rglob("*")))
            if room < 0 or made_at[folder] < oldest:
                remove_tree(folder)
