"""Keep a file that `write` is about to replace, unless the turn has read it or the job wrote it."""

import hashlib
import io
import os
from pathlib import Path

from openclaw_cli.host.guarded_files import open_regular
from openclaw_cli.host.kept_copies import digest_of, keep_copy
from openclaw_cli.runner.agent.state import TurnState


class Overwrites:
    """What one turn knows of the files that it writes. All but `report` belong on a thread."""

    def __init__(self, state: TurnState) -> None:
        self._state, self._run = state, state.run
        self._known: set[str] = set()  # the digests of files that were read whole
        self._read_up_to: dict[str, int] = {}
        self.commands: list[str] = []
        self._kept: list[tuple[Path, Path]] = []  # each file and its copy, until reported

    def note_read(self, data: bytes, first: int, following: int | None) -> None:
        """Note a page of a file, from its `first` line. The last page has no `following` line."""
        digest = digest_of(io.BytesIO(data))
        if first <= self._read_up_to.get(digest, 1):
            if following is None:
                self._known.add(digest)
            else:
                self._read_up_to[digest] = following

    def note_written(self, path: Path, data: bytes) -> None:
        if not self._run.spec.place.worktree:
            record = self._record_of(path)
            record.parent.mkdir(mode=0o700, exist_ok=True)
            record.write_text(digest_of(io.BytesIO(data)), encoding="ascii")

    def keep(self, path: Path, folder: int, new: bytes) -> None:
        """Keep a copy if one is needed. A worktree's files are in git."""
        if self._run.spec.place.worktree or not path.is_file():
            return
        with open_regular(path.name, folder) as file:
            digest, record = digest_of(file), self._record_of(path)
            is_own = record.exists() and record.read_text(encoding="ascii") == digest
            is_still_there = file.read(len(new) + 1) in new
            if is_own or is_still_there or digest in self._known:
                return
            copy = keep_copy(self._run.settings.paths, file, path.name)
        self._kept.append((path, copy))

    def report(self, *, undone: bool) -> None:
        """Tell the owner of the copies that the last call made, unless the files are back as they were."""
        for path, copy in () if undone else self._kept:
            said = f"{path} was replaced without being read. What it held is kept in {copy}"
            if any(path.name in each for each in self.commands):  # which has most likely read or made it
                self._state.note(said)
            else:
                self._state.warn("file_replaced", said)
        self._kept.clear()

    def _record_of(self, path: Path) -> Path:
        spec = self._run.spec
        name = hashlib.sha256(os.fsencode(f"{spec.job_id or spec.agent_id} {path}")).hexdigest()[:32]
        return self._run.settings.paths.written / name
