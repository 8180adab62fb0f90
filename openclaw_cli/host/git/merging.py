"""Merge trees with no checkout and no merge driver, which is a program that a model could choose."""

import os
from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.config.drafts import draft_folder
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git.command import Git, fields

_MOST_COMMITS = 500
_MOST_FILES = 100


def merged_tree(repository: Git, base: str, ours: str, theirs: str) -> str | None:
    """The tree that has both sides' changes since `base`. None if they conflict."""
    with draft_folder() as scratch:
        git = repository.with_variables(GIT_INDEX_FILE=f"{scratch}/index")
        git("read-tree", "-i", "-m", "--aggressive", base, ours, theirs)
        for name, versions in _unmerged(git):
            modes = {mode for mode, _ in versions}
            if len(versions) != 3 or modes not in ({"100644"}, {"100755"}):
                return None
            if not (blob := _merged_file(git, scratch, [blob for _, blob in versions])):
                return None
            git("update-index", "-z", "--index-info", input=os.fsencode(f"{modes.pop()} {blob}\t{name}\0"))
        return git("write-tree")


def _unmerged(git: Git) -> Iterator[tuple[str, list[list[str]]]]:
    """Each file that both sides changed, with the mode and blob that it has in the base, in ours and in theirs."""
    versions: dict[str, list[list[str]]] = {}
    for row in fields(git("ls-files", "-z", "--unmerged")):
        entry, _, name = row.partition("\t")
        versions.setdefault(name, []).append(entry.split()[:2])
    yield from versions.items()


def _merged_file(git: Git, scratch: Path, blobs: list[str]) -> str | None:
    base, ours, theirs = files = [scratch / name for name in ("base", "ours", "theirs")]
    for file, blob in zip(files, blobs, strict=True):
        file.write_bytes(git.blob(blob))
    try:
        git("merge-file", "--quiet", ours, base, theirs)
    except UserError:  # a conflict, or a binary file
        return None
    return git("hash-object", "-w", "--no-filters", ours)


def merge_base(repository: Git, one: str, other: str) -> str | None:
    try:
        return repository("merge-base", one, other)
    except UserError:
        return None


def is_merged(repository: Git, commit: str, into: str) -> bool:
    """Whether `into` has the commit's work, by a merge, a rebase or a squash."""
    base = merge_base(repository, commit, into)
    if not base:
        return False
    if base == commit or merged_tree(repository, base, into, commit) == repository("rev-parse", f"{into}^{{tree}}"):
        return True
    # A squash whose lines have changed again since is known by its patch.
    names = fields(repository("diff-tree", "-r", "-z", "--name-only", base, commit))
    paths = [f":(literal){name}" for name in names[:_MOST_FILES]]
    later = repository("rev-list", "--no-merges", f"--max-count={_MOST_COMMITS}", f"{base}..{into}", "--", *paths)
    return not _patch_ids(repository, f"{commit} {base}", paths).isdisjoint(_patch_ids(repository, later, paths))


def _patch_ids(repository: Git, commits: str, paths: list[str]) -> set[str]:
    options = ("--stdin", "--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--full-index")
    patches = repository("diff-tree", *options, "--", *paths, input=f"{commits}\n".encode())
    return {row.split()[0] for row in repository("patch-id", input=os.fsencode(f"{patches}\n")).splitlines()}
