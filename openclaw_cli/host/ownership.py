"""What root makes in another user's folders is given to that user, who could otherwise no longer use the store."""

import contextlib
import os
import stat
from collections.abc import Callable

from openclaw_cli.config.paths import Paths


def watch_folders(paths: Paths) -> Callable[[], None]:
    """Note what root owns in openclaw's folders, and return a function that hands over what root makes later.

    Call that function when the command is done. What root owned beforehand stays root's.
    """
    watched = []
    for folder in {paths.state, paths.config.parent, paths.backups, paths.owners, paths.attachments, paths.worktrees}:
        chain = [folder, *folder.parents]
        depth = next(depth for depth, each in enumerate(chain) if os.path.isdir(each))
        if os.stat(chain[depth]).st_uid:
            only = chain[depth - 1].name if depth else None  # of a folder above ours, the part that leads to ours
            with contextlib.suppress(OSError):
                descriptor = os.open(chain[depth], os.O_RDONLY | os.O_DIRECTORY)
                watched.append((descriptor, only, _owned_by_root(descriptor)))

    def hand_over() -> None:
        for descriptor, only, before in watched:
            with contextlib.suppress(OSError):
                for name in _owned_by_root(descriptor) - before:
                    if only in (None, name):
                        _give(descriptor, name, os.fstat(descriptor))
            os.close(descriptor)

    return hand_over


def _owned_by_root(folder: int) -> set[str]:
    names = set()
    for name in os.listdir(folder):
        with contextlib.suppress(FileNotFoundError):
            if not os.lstat(name, dir_fd=folder).st_uid:
                names.add(name)
    return names


def _give(folder: int, name: str, owner: os.stat_result) -> None:
    """Give a file or a folder to `owner`'s user.

    Symbolic and hard links are skipped, since that user could point one at any file.
    """
    with contextlib.suppress(OSError):
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            found = os.fstat(descriptor)
            if is_folder := stat.S_ISDIR(found.st_mode):
                for inner in _owned_by_root(descriptor):
                    _give(descriptor, inner, owner)
            if is_folder or found.st_nlink == 1:
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
        finally:
            os.close(descriptor)
