"""Files that a run made in a worktree and that no patch carries. They are moved out before the worktree goes."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from openclaw_cli.host.git.command import Git, fields

# What tools make again by themselves: folders by name, and folders by a file that marks them.
_CACHES = {"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".gradle", ".next"}
_CACHE_MARKS = {"CACHEDIR.TAG", "pyvenv.cfg"}


def made_since(worktree: Git, since_ns: int, left_out_folders: Iterable[str]) -> list[Path]:
    """The files that git ignores, or that are in `left_out_folders`, and that have changed since that time."""
    ignored = fields(worktree("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    found = {file for name in (*ignored, *left_out_folders) for file in _files_at(worktree.tree, name)}
    return sorted(file.relative_to(worktree.tree) for file in found if file.lstat().st_ctime_ns > since_ns)


def _files_at(tree: Path, name: str) -> Iterator[Path]:
    top = tree / name
    if not (_CACHES.isdisjoint(Path(name).parts) and os.path.lexists(top)):
        return
    if any((tree / above / mark).exists() for above in Path(name).parents[:-1] for mark in _CACHE_MARKS):
        return
    if top.parent.resolve() != top.parent:
        return  # a link has taken the place of a folder above it, so it is not in the worktree
    if top.is_symlink() or not top.is_dir():
        yield top
        return
    for folder, folders, files in os.walk(top):
        is_cache = not _CACHE_MARKS.isdisjoint(files)
        folders[:] = [] if is_cache else [each for each in folders if each not in _CACHES]
        if not is_cache:
            yield from (Path(folder, each) for each in files)


def move_out(tree: Path, files: list[Path], into: Path) -> Path:
    """Move the files to a new folder in `into` that is named after the worktree, and return that folder."""
    names = itertools.chain([tree.name], (f"{tree.name}-{number}" for number in itertools.count(2)))
    kept = next(into / name for name in names if not (into / name).exists())
    into.mkdir(mode=0o700, exist_ok=True)
    for file in files:
        (kept / file).parent.mkdir(parents=True, exist_ok=True)
        (tree / file).rename(kept / file)
    return kept
