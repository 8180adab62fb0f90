"""Files that later runs obey. Whatever changes them during a `Watch` is undone, and handed back for approval.

Watches of one area share a snapshot, which lasts from the first one's start to the last one's end, and outlives a
crash. Until then, readers get the snapshot.
"""

import contextlib
import fcntl
import io
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.core.record import Record
from openclaw_cli.host.file_areas import Area, Seen, Version, scan, version_at, with_link_targets
from openclaw_cli.host.guarded_files import open_in_workspace, open_parent, open_regular, replace_file
from openclaw_cli.host.kept_copies import keep_copy

MAX_TEXT_BYTES = 256 * 1024
MOST_CHANGES = 100


class _Snapshot(Record, frozen=True):
    area: Area
    files: dict[str, Seen]


class Undone(msgspec.Struct):
    changes: list[FileChange] = []
    others: list[str] = []  # a sentence for each that cannot be shown as text


class Watch:
    """Everything here reads the disk, so call it on a thread."""

    def __init__(self, paths: Paths, key: str) -> None:
        self._paths = paths
        self._folder = paths.trusted / key
        self._copies = self._folder / "copies"
        self._marker = paths.trusted / "open" / key  # each watch holds a shared lock on it
        self._held = contextlib.ExitStack()

    @classmethod
    def start(cls, paths: Paths, area: Area) -> "Watch":
        import hashlib

        watch = cls(paths, hashlib.sha256(os.fsencode(repr(area))).hexdigest()[:24])
        for folder in (watch._copies, watch._marker.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with watch._turn():
            if not watch._marker.exists():
                watch._refresh(with_link_targets(area))
            marker = watch._held.enter_context(watch._marker.open("ab"))
            fcntl.flock(marker, fcntl.LOCK_SH)
            # Closing would not free it while a child that is being started has a copy of the descriptor.
            watch._held.callback(fcntl.flock, marker, fcntl.LOCK_UN)
        return watch

    def end(self, undone: Undone) -> None:
        """Put the files back. If that fails, readers go on getting the snapshot."""
        with self._turn():
            self._held.close()
            self._settle(undone)

    def end_if_abandoned(self, undone: Undone) -> None:
        with self._turn():
            if self._marker.exists() and not self._is_in_use():
                self._settle(undone)

    def accept(self, path: Path) -> None:
        with self._turn():
            snapshot = self._load()
            if snapshot and snapshot.area.covers(path):
                snapshot.files.pop(str(path), None)
                if os.path.lexists(path):
                    snapshot.files[str(path)] = Seen(version_at(path, self._copies))
                self._save(snapshot)

    def open_copy(self, path: Path) -> BinaryIO | None:
        """The file as it was before the watch, or None if it is not watched."""
        with self._turn():
            snapshot = self._load()
            if not (snapshot and self._marker.exists() and snapshot.area.covers(path)):
                return None
            seen = snapshot.files.get(str(path))
            if not seen:
                raise UserError("a run that is under way has made it, and it is not approved yet.")
            return (self._copies / seen.version.digest).open("rb") if seen.version.digest else None

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        with (self._folder / "lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _is_in_use(self) -> bool:
        with self._marker.open("ab") as marker:
            try:
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _load(self) -> _Snapshot | None:
        """Read the snapshot with json, which takes a file name that is not UTF-8."""
        try:
            return msgspec.convert(json.loads((self._folder / "snapshot").read_bytes()), _Snapshot)
        except (FileNotFoundError, ValueError):
            return None

    def _save(self, snapshot: _Snapshot) -> None:
        draft = self._folder / "draft"
        draft.write_text(json.dumps(msgspec.to_builtins(snapshot)), encoding="ascii")
        draft.replace(self._folder / "snapshot")

    def _refresh(self, area: Area) -> None:
        last = self._load()
        snapshot = _Snapshot(area, scan(area, last.files if last else {}, self._copies))
        if snapshot != last:
            self._save(snapshot)
            for unused in set(os.listdir(self._copies)) - {each.version.digest for each in snapshot.files.values()}:
                (self._copies / unused).unlink()

    def _settle(self, undone: Undone) -> None:
        if snapshot := self._load():
            before = {path: seen.version for path, seen in snapshot.files.items()}
            after = {path: seen.version for path, seen in scan(snapshot.area, snapshot.files).items()}
            # What is new goes first, since it may stand in the way of what was there.
            for path in (*sorted(after.keys() - before.keys()), *sorted(before)):
                if before.get(path) != after.get(path):
                    self._record(Path(path), before.get(path), after.get(path), undone)
                    self._put_back(Path(path), before.get(path))
        if not self._is_in_use():
            self._marker.unlink()

    def _record(self, path: Path, old: Version | None, new: Version | None, undone: Undone) -> None:
        if "__pycache__" in path.parts:
            return
        try:
            if len(undone.changes) >= MOST_CHANGES or not all(each.digest for each in (old, new) if each):
                raise UserError("It cannot be shown.")
            str(path).encode()  # a name that is not UTF-8 cannot be stored
            old_text = _text(self._copies.resolve() / old.digest) if old else None
            undone.changes.append(FileChange(str(path), old_text, _text(path) if new else None, new.mode if new else 0))
        except (UserError, UnicodeError):
            said = f"A change to {path} was undone, since it cannot be shown for approval."
            if new and new.digest:
                with open_parent(path) as folder, open_regular(path.name, folder) as file:
                    said += f" It is kept in {keep_copy(self._paths, file, path.name)}"
            undone.others.append(said)

    def _put_back(self, path: Path, old: Version | None) -> None:
        if old == Version():  # it could not be read, so there is no copy
            return
        with open_parent(path, make_folders=True) as folder:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path.name, dir_fd=folder)
            if old and old.digest:
                with (self._copies / old.digest).open("rb") as copy:
                    replace_file(folder, path.name, copy, old.mode)
                return
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path.name, dir_fd=folder)
            if old:
                os.symlink(old.link, path.name, dir_fd=folder)


def _text(path: Path) -> str:
    with open_parent(path) as folder, open_regular(path.name, folder) as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES or b"\0" in data:
        raise UserError(f"{path} is not a text of up to {MAX_TEXT_BYTES // 1024} KiB.")
    return data.decode()


def open_watches(paths: Paths) -> list[Watch]:
    """Those that are under way in any process, or that a crash cut off."""
    try:
        return [Watch(paths, key) for key in os.listdir(paths.trusted / "open")]
    except FileNotFoundError:
        return []


def accept(paths: Paths, path: Path) -> None:
    """Keep another run's watch from undoing a rightful change to this resolved path."""
    for watch in open_watches(paths):
        watch.accept(path)


@contextlib.contextmanager
def open_trusted(paths: Paths, workspace: Path, path: Path) -> Iterator[BinaryIO]:
    """Open a file that a model is to obey, without any change that a tool under way has made to it."""
    with open_in_workspace(paths, workspace, path) as file:
        named = Path(os.path.realpath(workspace), os.path.relpath(path, workspace))
        copies = (watch.open_copy(each) for watch in open_watches(paths) for each in (named, path.resolve()))
        with next(filter(None, copies), None) or contextlib.nullcontext(file) as chosen:
            yield chosen


def make_changes(paths: Paths, changes: Sequence[FileChange]) -> None:
    """Make approved changes, or none of them if one no longer fits."""
    try:
        texts = [each.applied_to(_text(Path(each.path)) if os.path.lexists(each.path) else None) for each in changes]
        for change, text in zip(changes, texts, strict=True):
            path = Path(change.path)
            with open_parent(path, make_folders=True) as folder:
                if text is not None:
                    replace_file(folder, path.name, io.BytesIO(text.encode()), change.mode)
                elif os.path.lexists(path):
                    os.unlink(path.name, dir_fd=folder)
            accept(paths, path)
    except (OSError, UnicodeError) as error:
        raise UserError(f"The change cannot be made: {error}.", "It still waits. Mend that, or reject it.") from None
