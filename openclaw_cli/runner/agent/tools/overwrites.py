"""Keep a file that `write` or a command replaces, unless the turn has read it or the job wrote it."""

import asyncio
import contextlib
import hashlib
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.times import to_local
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.file_areas import version_at
from openclaw_cli.host.guarded_files import open_parent, open_regular, remove_tree
from openclaw_cli.host.kept_copies import PASSING_DAYS, digest_of, drop_old_copies, keep_copy, keep_for_a_while
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.confine import make_scratch
from openclaw_cli.host.sandbox.originals import Change, Originals
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.run import uninterrupted

_MOST_NAMES = 200
_MOST_TOLD = 3
# A command that starts only these, and redirects nothing, writes no file.
_READER = (
    r"\s*(?:(?:cat|cd|cut|date|df|diff|du|echo|free|grep|head|jq|ls|ps|pwd|stat|tail|test|tr|true|uname|uptime|wc|which"
    r"|git (?:diff|log|show|status)|find)(?:\s.*)?)?"
)
_NO_WRITE = r"\d?>\s*/dev/null\b|\d>&\d\b"
_MAY_WRITE = r"[>`(]|-(?:delete|exec|fls|fprint|ok|output)"


class _Loss(NamedTuple):
    change: Change
    deed: str
    is_accident: bool


class Overwrites:
    """What one turn knows of the files that it writes. Methods that read the disk belong on a thread."""

    def __init__(self, state: TurnState) -> None:
        self._state, self._run = state, state.run
        self._known: set[str] = set()  # the digests of files that were read whole
        self._read_up_to: dict[str, int] = {}
        self._commands: list[str] = []
        self._originals: Originals | None = None
        self._new_names: set[Path] | None = None  # while a command runs, the paths in it that are not there yet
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
            self._note_own(path, digest_of(io.BytesIO(data)))

    def _note_own(self, path: Path, digest: str) -> None:
        record = self._record_of(path)
        record.parent.mkdir(mode=0o700, exist_ok=True)
        record.write_text(digest, encoding="ascii")

    def _is_own(self, path: Path, digest: str) -> bool:
        record = self._record_of(path)
        return record.exists() and record.read_text(encoding="ascii") == digest

    def keep(self, path: Path, folder: int, new: bytes) -> None:
        """Keep a copy if one is needed. A worktree's files are in git."""
        if self._run.spec.place.worktree or not path.is_file():
            return
        with open_regular(path.name, folder) as file:
            digest = digest_of(file)
            is_still_there = file.read(len(new) + 1) in new
            if self._is_own(path, digest) or is_still_there or digest in self._known:
                return
            copy = keep_copy(self._run.settings.paths, file, path.name)
        self._kept.append((path, copy))

    def report(self, *, undone: bool) -> None:
        """Tell the owner of the copies that the last call made, unless the files are back as they were."""
        for path, copy in () if undone else self._kept:
            said = f"{path} was replaced without being read. What it held is kept in {copy}"
            if any(path.name in each for each in self._commands):  # which has most likely read or made it
                self._state.note(said)
            else:
                self._state.warn("file_replaced", said)
        self._kept.clear()

    async def before_command(self, bounds: Bounds, command: str) -> None:
        """Copy what the command could lose. It runs even if that fails, since it may be there to mend a full disk."""
        self._commands.append(command)
        if _only_reads(command):
            return
        try:
            if not self._originals:
                scratch = await asyncio.to_thread(make_scratch, bounds, self._run.owner)
                self._state.cleanup.push_async_callback(self._drop_originals, scratch)
                self._originals = await asyncio.to_thread(Originals, bounds, scratch)
            originals = self._originals

            def take() -> set[Path]:
                named = _paths_in(command, bounds.workdir)
                originals.take(named)
                return {path for path in named if originals.covers(path) and not os.path.lexists(path)}

            self._new_names, is_cancelled = await uninterrupted(take)
        except OSError as error:
            self._state.note(f"No copies could be made of the files that a command might replace: {error.strerror}.")
            return
        if is_cancelled:
            raise asyncio.CancelledError

    async def _drop_originals(self, scratch: Path) -> None:
        self._originals = None
        await asyncio.to_thread(remove_tree, scratch)

    async def after_command(self) -> None:
        """Keep what the command lost, and say so. After any other tool it does nothing."""
        originals, names, self._new_names = self._originals, self._new_names, None
        if not originals or names is None:
            return
        lost, is_cancelled = await uninterrupted(lambda: self._keep_lost(originals, names))
        for is_accident, said in lost:
            if is_accident:
                self._state.warn("file_replaced", said)
            else:
                self._state.note(said)
        if is_cancelled:
            raise asyncio.CancelledError

    def _keep_lost(self, originals: Originals, names: set[Path]) -> list[tuple[bool, str]]:
        """Keep what was lost. Returns what to tell the owner, each with whether it looks like an accident."""
        changes = list(originals.changes())
        made = {path: digest for path in names if (digest := version_at(path, None).digest)}
        moved = {each.copy.name for each in changes} & {*made.values()}
        losses = [loss for each in changes if each.copy.name not in moved and (loss := self._loss_in(each))]
        for path, digest in made.items():
            if digest not in moved:
                self._note_own(path, digest)
        if not losses:
            return []
        paths = self._run.settings.paths
        name = f"{to_local(now_ms(), self._run.settings.zone_for(None)):%Y-%m-%d-%H%M%S}-{os.urandom(3).hex()}"
        kept = keep_for_a_while(paths, {each.change.path: each.change.copy for each in losses}, name)
        drop_old_copies(paths)
        losses.sort(key=lambda each: not each.is_accident)
        said = "{path} was {deed} during a command, unread. For {days} days it is kept in {copy}"
        told = [
            (is_accident, said.format(path=change.path, deed=deed, days=PASSING_DAYS, copy=kept[change.path]))
            for change, deed, is_accident in losses[:_MOST_TOLD]
        ]
        if len(losses) > _MOST_TOLD:
            folder = os.path.commonpath(list(kept.values()))
            told.append((False, f"All {len(kept):,} files that the command changed or removed are kept in {folder}"))
        return told

    def _loss_in(self, change: Change) -> _Loss | None:
        path, old = change.path, change.copy.read_bytes()
        new = _start_of(path, 2 * len(old))
        is_own, lines = self._is_own(path, change.copy.name), set(old.splitlines())
        is_replaced = bool(change.digest) and len(lines.intersection(new.splitlines())) * 2 < len(lines)
        if change.digest and (is_own or is_replaced):
            self._note_own(path, change.digest)
        if is_own or change.copy.name in self._known or old in new:
            return None
        # An earlier command that names it has most likely shown it.
        is_accident = is_replaced and [each for each in self._commands if path.name in each] == self._commands[-1:]
        return _Loss(change, "replaced" if is_replaced else "changed" if change.digest else "removed", is_accident)

    def _record_of(self, path: Path) -> Path:
        spec = self._run.spec
        name = hashlib.sha256(os.fsencode(f"{spec.job_id or spec.agent_id} {path}")).hexdigest()[:32]
        return self._run.settings.paths.written / name


def _only_reads(command: str) -> bool:
    """Whether the command plainly writes nothing. In doubt it is taken to write."""
    line = re.sub(_NO_WRITE, "", command)
    return not re.search(_MAY_WRITE, line) and all(re.fullmatch(_READER, each) for each in re.split(r"[|&;\n]", line))


def _paths_in(command: str, workdir: Path) -> list[Path]:
    """Each word of a command as a resolved path. Most are none."""
    words = re.findall(r"""[^\s'"`<>|&;()=,]+""", command)[:_MOST_NAMES]
    quoted = [each[1] for each in re.findall(r"""(['"])([^'"\n]{1,500})\1""", command)][:_MOST_NAMES]
    names = (each for each in dict.fromkeys((*words, *quoted)) if len(each) <= 500 and "\0" not in each)
    return [Path(os.path.realpath(workdir / os.path.expanduser(each))) for each in names]


def _start_of(path: Path, most_bytes: int) -> bytes:
    with contextlib.suppress(OSError, UserError), open_parent(path) as folder, open_regular(path.name, folder) as file:
        return file.read(most_bytes)
    return b""
