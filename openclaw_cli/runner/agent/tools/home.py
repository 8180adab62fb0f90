"""A sandboxed command has a home folder of its own. Links there make `~/notes` mean what it means to the user.

A link grants nothing, since it is followed inside the sandbox.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from openclaw_cli.host.guarded_files import open_parent


def link_into_home(home: Path, granted: Iterable[Path]) -> None:
    """Give each of these that lies in the user's home folder the same place in `home`."""
    users = Path.home()
    for path in sorted(granted):  # a folder comes before what is in it
        if path.is_relative_to(users) and ".." not in path.parts and os.path.exists(path):
            _link(home / path.relative_to(users), path, hidden_too=path != users)


def _link(place: Path, path: Path, *, hidden_too: bool = True) -> None:
    """Link `place` to `path`. If `place` is already a folder, link each entry of `path` inside it.

    A grant of the whole home folder leaves out its hidden entries, so that ~/.cache stays writable.
    """
    # No link on the way is followed. A command may have made it, or it is ours and leads to the user's own folder.
    with contextlib.suppress(OSError), open_parent(place, make_folders=True) as folder:
        try:
            os.symlink(path, place.name, dir_fd=folder)
        except FileExistsError:
            is_folder = stat.S_ISDIR(os.lstat(place.name, dir_fd=folder).st_mode)
            for entry in path.iterdir() if is_folder else ():
                if hidden_too or not entry.name.startswith("."):
                    _link(place / entry.name, entry)
