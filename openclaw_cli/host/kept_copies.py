"""Copies of files that are about to be replaced. Each is named by its content, so a repeat takes no room."""

from pathlib import Path
from typing import BinaryIO

from openclaw_cli.config.paths import Paths
from openclaw_cli.host.guarded_files import open_parent, replace_file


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
    """Keep a file for its owner, and return where. Nothing ever removes it."""
    copy = paths.kept / digest_of(file) / name
    store_copy(file, copy)
    return copy
