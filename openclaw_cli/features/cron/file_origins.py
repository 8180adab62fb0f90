"""Which stored jobs came from the files that are being applied, in this clone of them or in another."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from openclaw_cli.features.cron.job_file import is_toml_name
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx

_SWITCH = "job-file:"  # and a file's path: its address, which outlasts the clone
_LINK_SWITCH = "job-file-link:"  # and a file's path: the folder of the link through which it was applied


class FileOrigins:
    """Recognises the jobs that belong to the files being applied.

    A job's `managed_by` is a path. A file's address is its repository and its place there.
    """

    def __init__(self, files: Mapping[str, Path], folders: Sequence[str], *, take_over: bool) -> None:
        """`files` has each file as it was named, under its real path."""
        from openclaw_cli.host.git.identity import address_of

        self._files, self._take_over = files, take_over
        self._on_disk = cache(address_of)
        self._addresses = {file: self._on_disk(file) for file in files}
        self._link_folders = {file: str(path.parent.resolve()) for file, path in files.items() if path.is_symlink()}
        self._folders = {*folders, *filter(None, map(address_of, folders))}
        self.ours = set(files)  # and the other paths under which they were applied
        self._owners: set[str] = set()

    def recognise(self, stored: Mapping[str, str | None], shared: Iterable[tuple[str, str]]) -> None:
        """Add to `ours` the other paths under which these files were applied.

        `stored` has each owner's address, and `shared` each owner and file that have a job in common.
        """
        self._owners = set(stored)
        addresses = set(self._addresses.values()) - {None}
        for owner, address in stored.items():
            is_in_folder = not self._folders.isdisjoint(map(os.path.dirname, (owner, address or "")))
            if address in addresses or (is_in_folder and is_toml_name(os.path.basename(owner))):
                self.ours.add(owner)
        for owner, file in set(shared):
            if owner not in self.ours and self._is_copy(owner, stored[owner], file):
                self.ours.add(owner)

    def recognise_links(self, tx: Tx, owners: Iterable[str]) -> None:
        """Add to `ours` the files that were applied through a link in one of these folders."""
        self.ours.update(owner for owner in owners if switches.get(tx, _LINK_SWITCH + owner) in self._folders)

    def _is_copy(self, owner: str, stored: str | None, file: str) -> bool:
        """Whether `owner` is a copy of `file`, for a file outside git or one applied before addresses were kept."""
        if os.path.basename(owner) != os.path.basename(file):
            return False
        exists = os.path.exists(owner)
        theirs, ours = stored or (self._on_disk(owner) if exists else None), self._addresses[file]
        if self._take_over or (theirs and ours):
            return self._take_over or theirs == ours
        try:
            return not exists or Path(owner).read_bytes() == Path(file).read_bytes()
        except OSError:
            return False

    def yields(self, owner: str | None) -> bool:
        """Whether a job of this owner may be overwritten on the strength of its name."""
        return self._take_over or owner in self.ours or bool(owner and not os.path.exists(owner))

    def remember(self, tx: Tx, still_owning: set[str | None]) -> None:
        for file, address in self._addresses.items():
            switches.put(tx, _SWITCH + file, address)
            switches.put(tx, _LINK_SWITCH + file, self._link_folders.get(file))
        for owner in self._owners - still_owning - set(self._files):
            switches.put(tx, _SWITCH + owner, None)
            switches.put(tx, _LINK_SWITCH + owner, None)


def is_applied(stored: Mapping[str, str | None], file: str) -> bool:
    """Whether stored jobs came from this file, in this clone or in another. `stored` has each owner's address."""
    from openclaw_cli.host.git.identity import address_of

    if file in stored:
        return True
    address = address_of(file)
    return bool(address) and address in stored.values()


def stored_addresses(tx: Tx, owners: Iterable[str | None]) -> dict[str, str | None]:
    return {owner: switches.get(tx, _SWITCH + owner) for owner in set(owners) if owner}
