"""A sandboxed command has a home folder of its own. Links there make `~/notes` mean what it means to the user.

A link grants nothing, since it is followed inside the sandbox.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path


def link_into_home(home: Path, granted: Iterable[Path]) -> None:
    """Give each of these that lies in the user's home folder the same place in `home`, where nothing has run yet."""
    users = Path.home()
    for path in sorted(granted):  # a folder comes before what is in it
        if path.is_relative_to(users) and ".." not in path.parts and os.path.exists(path):
            place = home / path.relative_to(users)
            # Below a link that was just made, a write would land in the user's own folder.
            if not any(each.is_symlink() for each in (place, *place.parents) if home in each.parents):
                _link(place, path, hidden_too=path != users)


def _link(place: Path, path: Path, *, hidden_too: bool = True) -> None:
    """Link `place` to `path`. If `place` is already a folder, link each entry of `path` inside it.

    A grant of the whole home folder leaves out its hidden entries, so that ~/.cache stays writable.
    """
    if not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(path)
    elif place.is_dir() and not place.is_symlink():
        with contextlib.suppress(NotADirectoryError, PermissionError):  # the command meets the same error
            for entry in path.iterdir():
                if hidden_too or not entry.name.startswith("."):
                    _link(place / entry.name, entry)
