"""The git folder that a command sees under bubblewrap.

git must create files beside `config` in order to commit, and a mount cannot forbid one new name such as `commondir`,
which would redirect the config and the hooks. So each command gets a stand-in folder with the real parts mounted
into it, and afterwards only the files that record a position (HEAD, the index) are carried back.
"""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git.command import git
from openclaw_cli.host.guarded_files import open_parent, open_regular
from openclaw_cli.host.sandbox.bounds import Checkout

POSITION_FILES = (
    *("index", "HEAD", "ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "SQUASH_MSG"),
    *("CHERRY_PICK_HEAD", "REVERT_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG"),
)
HISTORY_FOLDERS = ("objects", "refs", "reftable", "logs")

_USERS_OBJECTS = "objects-shared"
_UNFINISHED = ("rebase-merge", "rebase-apply", "sequencer")
_CHUNK = 4096  # inflates to 4 MiB at most


class Mount(NamedTuple):
    option: str  # bubblewrap's
    source: Path | None
    target: Path


def _version(file: Path) -> tuple[int, int, int] | None:
    try:
        status = file.lstat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class StandIn:
    def __init__(self, checkout: Checkout, scratch: Path, *, discards_settings: bool = False) -> None:
        """With `discards_settings`, a tool that installs hooks succeeds, and what it wrote is thrown away."""
        self._checkout = checkout
        self._real = checkout.git.git_dir
        self._common = scratch / "git"
        self._own = self._common / self._real.relative_to(checkout.common_dir)
        self._own.mkdir(parents=True)
        self._theirs = {name: _version(self._real / name) for name in POSITION_FILES}
        for name, version in self._theirs.items():
            if version:
                shutil.copy2(self._real / name, self._own / name, follow_symlinks=False)
        self._ours = {name: _version(self._own / name) for name in POSITION_FILES}
        # A reftable repository keeps a worktree's HEAD in that worktree's own tables, and its HEAD file is a stub.
        self._reader = scratch / "reftable-reader"
        self._table_head = None
        if checkout.is_ours and (self._real / "reftable").is_dir():
            self._table_head = checkout.git("rev-parse", "--verify", "HEAD")
            shutil.copytree(self._real / "reftable", self._own / "reftable", symlinks=True)
        if discards_settings:
            shutil.copyfile(checkout.common_dir / "config", self._common / "config")
            (self._common / "hooks").mkdir()
        self.mounts = [Mount("--bind", self._common, checkout.common_dir), *self._mount_parts()]

    def _mount_parts(self) -> Iterator[Mount]:
        common, is_ours = self._checkout.common_dir, self._checkout.is_ours
        # Where git can delete objects it must see the other worktrees, or it would take their commits for garbage.
        others = () if is_ours else common.glob("worktrees/*")
        for part in {*common.iterdir(), *self._real.iterdir(), *others}:
            stand_in = self._common / part.relative_to(common)
            if os.path.lexists(stand_in) or part == common / "worktrees" or part.suffix == ".lock":
                continue
            if part.is_symlink():  # never followed: it could lead anywhere
                stand_in.parent.mkdir(exist_ok=True)
                stand_in.symlink_to(part.readlink())
            elif is_ours and part.name == "objects":
                # New objects gather in the stand-in, so that nothing can delete or overwrite the user's.
                (stand_in / "info").mkdir(parents=True)
                (stand_in / "info" / "alternates").write_text(f"../{_USERS_OBJECTS}\n")
                yield Mount("--ro-bind", part, common / _USERS_OBJECTS)
            elif not is_ours and part.name in HISTORY_FOLDERS and part.parent in (common, self._real):
                yield Mount("--bind", part, part)
            elif part != self._real / "logs":
                yield Mount("--ro-bind-try", part, part)
        if not (common / "packed-refs").exists():
            # Or `git gc` would move the real refs into a file that is thrown away.
            (self._common / "packed-refs").touch()
            yield Mount("--ro-bind", self._common / "packed-refs", common / "packed-refs")

    def carry_back(self) -> list[str]:
        """Keep what the command did to the repository. Returns what could not be kept."""
        warnings = []
        try:
            if self._checkout.is_ours:
                self._keep_objects()
        except (OSError, UserError, zlib.error) as error:
            return [f"The command's git changes were not kept: {error}"]
        for name in POSITION_FILES:
            try:
                if _version(self._own / name) != self._ours[name]:
                    self._keep(name)
            except (OSError, UserError, ValueError) as error:
                warnings.append(f"The command's change to git's {name} was not kept: {error}")
        try:
            if self._table_head:
                self._keep_table_head(self._table_head)
        except (OSError, UserError, ValueError) as error:
            warnings.append(f"The command's change to git's HEAD was not kept: {error}")
        if any((self._own / name).exists() and not (self._real / name).exists() for name in _UNFINISHED):
            warnings.append("A rebase or a series of picks must finish within one command. This one cannot go on.")
        return warnings

    def _keep(self, name: str) -> None:
        """Copy one position file back, under git's own lock. It gives way to a person who used git meanwhile."""
        changed, real, lock = self._own / name, self._real / name, self._real / f"{name}.lock"
        with lock.open("xb") as draft:
            try:
                if _version(real) != self._theirs[name]:
                    raise UserError("something else changed it meanwhile.", "Check git status.")
                if name != "HEAD" and not os.path.lexists(changed):
                    real.unlink()
                    lock.unlink()
                    return
                with open_regular(changed) as file:
                    if name == "HEAD":
                        draft.write(self._checked_head(os.fsdecode(file.read(4096)).strip()))
                    else:
                        shutil.copyfileobj(file, draft)
                    draft.flush()
                    # git trusts an index entry only if the index is newer than the file.
                    os.utime(lock, ns=(os.fstat(file.fileno()).st_mtime_ns,) * 2)
                lock.replace(real)
            except BaseException:
                lock.unlink()
                raise

    def _keep_table_head(self, before: str) -> None:
        """Carry back the HEAD of a reftable worktree.

        The command's tables are read in an empty repository of ours, and only the commit's name is taken.
        """
        object_format = "sha1" if len(before) == 40 else "sha256"
        options = ("--bare", "--template=", "--ref-format=reftable", f"--object-format={object_format}")
        git(self._reader.parent, "init", *options, self._reader)
        listing = self._own / "reftable" / "tables.list"
        with open_parent(listing) as folder:
            with open_regular(listing.name, folder) as file:
                tables = file.read(_CHUNK).decode().split()
            for name in tables:
                if not re.fullmatch(r"[\w-]+\.(?:ref|log)", name):
                    raise UserError("its list of tables is corrupt.")
                with open_regular(name, folder) as file, (self._reader / "reftable" / name).open("wb") as copy:
                    shutil.copyfileobj(file, copy)
        (self._reader / "reftable" / listing.name).write_text("".join(f"{name}\n" for name in tables))
        read = partial(git, self._reader, env={"GIT_DIR": str(self._reader)})
        try:
            head = read("rev-parse", "--verify", "HEAD")
        except UserError:  # it names one of the user's branches, which are not among these tables
            head = f"ref: {read('symbolic-ref', 'HEAD')}"
        if (commit := self._checked_head(head).decode().strip()) != before:
            self._checkout.git("update-ref", "--no-deref", "HEAD", commit, before)

    def _checked_head(self, head: str) -> bytes:
        if not re.fullmatch(r"ref: refs/heads/\S+|[0-9a-f]{40,64}", head):
            raise UserError("it names no branch or commit.")
        if self._checkout.is_ours:  # it stays detached, so that it never holds one of the user's branches
            head = self._checkout.git("rev-parse", "--verify", f"{head.removeprefix('ref: ')}^{{commit}}")
        return os.fsencode(f"{head}\n")

    def _keep_objects(self) -> None:
        if (self._common / "objects").is_symlink() or not (self._common / "objects").is_dir():
            raise UserError("the objects folder was removed or replaced.")
        for folder in (self._common / "objects").iterdir():
            if folder.is_symlink() or not re.fullmatch(r"[0-9a-f]{2}|pack", folder.name):
                continue
            for path in folder.iterdir():
                if path.suffix == ".pack":
                    with open_regular(path) as file:
                        self._checkout.git("index-pack", "--stdin", input=file.fileno())
                elif re.fullmatch(r"[0-9a-f]{38}|[0-9a-f]{62}", path.name):
                    _keep_object(path, self._checkout.common_dir / "objects" / folder.name / path.name)


def _keep_object(source: Path, target: Path) -> None:
    """Copy a loose object into the repository, after checking it against its name, which git would take on trust."""
    if target.exists():
        return
    digest, inflater = hashlib.new("sha1" if len(source.name) == 38 else "sha256"), zlib.decompressobj()
    target.parent.mkdir(exist_ok=True)
    draft = target.with_name(f"tmp_obj_{os.urandom(6).hex()}")
    try:
        with open_regular(source) as file, draft.open("xb") as copy:
            while not inflater.eof and (chunk := file.read(_CHUNK)):
                digest.update(inflater.decompress(chunk))
                copy.write(chunk)
        if not inflater.eof or inflater.unused_data or digest.hexdigest() != source.parent.name + source.name:
            raise UserError(f"the object {source.parent.name}{source.name} is corrupt.")
        draft.chmod(0o444)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
