"""Store a file as Git LFS would, without running its filter on a tree that a model has written."""

import hashlib
import os
import re
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git.command import Git, fields, open_checkout

FILTER = "lfs"
_VERSION = b"version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.escape(_VERSION) + rb"oid sha256:[0-9a-f]{64}\nsize \d+\n"


def is_usable(repository: Git) -> bool:
    """Whether the user has installed Git LFS, with no extension that would transform a file."""
    has_extension = any(each.key.startswith("lfs.extension.") for each in repository.settings)
    return bool(repository.setting("filter.lfs.clean")) and not has_extension


def is_used_in(root: Path, commit: str) -> bool:
    """Whether the commit adds or changes a file in Git LFS, whose content has to be uploaded apart."""
    repository = open_checkout(root)
    options = ("-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=AM", "-G^oid sha256:[0-9a-f]{64}$", "--text")
    return is_usable(repository) and bool(fields(repository("diff-tree", *options, "--no-textconv", commit)))


def pointer_for(repository: Git, name: str, blob: str) -> str:
    """Put a blob's content in the repository's LFS store, and return the blob that points to it."""
    content = repository.blob(blob)
    if not content or re.fullmatch(_POINTER, content):
        return blob
    if content.startswith(_VERSION):
        raise UserError(
            f"Nothing was committed: {name} holds only its Git LFS pointer in a worktree, and that was edited.",
            "Have the job write the whole file.",
        )
    digest = hashlib.sha256(content).hexdigest()
    common = repository.tree / repository("rev-parse", "--git-common-dir")
    file = Path(common, repository.setting("lfs.storage") or "lfs", "objects", digest[:2], digest[2:4], digest)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{digest}.{os.urandom(6).hex()}.tmp")
    draft.write_bytes(content)
    draft.replace(file)
    pointer = _VERSION + f"oid sha256:{digest}\nsize {len(content)}\n".encode()
    return repository("hash-object", "-w", "--no-filters", "--stdin", input=pointer)
