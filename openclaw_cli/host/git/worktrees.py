"""Git worktrees for runs. Each has a detached HEAD, so the user's repository gains no branch.

Everything inside a worktree is the model's, its `.git` file included. What we rely on is in a record beside it.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.files import MIB
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import one_line, plural
from openclaw_cli.host.git import ignored
from openclaw_cli.host.git.changes import (
    Changes,
    changes_since,
    name_some,
    propose_message,
    untracked_folders,
)
from openclaw_cli.host.git.command import Git, open_checkout, read_pointer, repository_root
from openclaw_cli.host.git.origins import Origin, origin_file, read_origin, write_origin
from openclaw_cli.host.guarded_files import remove_tree
from openclaw_cli.host.sandbox.project_homes import remove_home

MAX_DIFF_BYTES = 64 * MIB

_START_AFRESH = "Save what you need from it, then remove it by force with: openclaw worktrees prune"


class WorktreeState(Record, frozen=True):
    exists: bool
    dirty: bool = False  # also when git cannot tell, so that such a folder is never removed unasked
    unmerged_commits: int = 0
    changes: str = ""
    fingerprint: str = ""  # of the changes, unless they are unknown or include a nested repository


def ensure_worktree(
    project: Path, path: Path, base: str | None = None, setup: str | None = None, is_plain: bool = True
) -> Path:
    """Make the worktree from `base` or the project's HEAD, unless it is there. Returns the folder to work in.

    One that has a `setup` command or submodules, or is not `is_plain`, counts as there only after `finish_setup`.
    """
    if not (root := repository_root(project)):
        raise UserError(f"{project} is not in a git repository.", "Check the path, or run the job with --local.")
    subfolder = project.resolve().relative_to(root)
    with _locked(path):
        if (origin := read_origin(path)) and is_usable(path):
            if origin.repository != str(root):
                raise UserError(f"{path} is a worktree of {origin.repository}, not of {root}.", _START_AFRESH)
            _checked_origin(path)
            return _work_folder(path, subfolder)
        _refuse_if_holds_work(path)
        _remove(path)
        try:
            _create(root, path, base, setup, is_plain)
            return _work_folder(path, subfolder)
        except BaseException:
            _remove(path)
            raise


def is_usable(path: Path) -> bool:
    origin = read_origin(path)
    return bool(origin and origin.ready and not origin.awaits_setup and path.exists())


def finish_setup(path: Path, before: Collection[str] = ()) -> None:
    """Mark the worktree as set up. The files that have changed, but for those `before`, are its leftovers."""
    with _explained(path):
        origin, worktree = _open(path)
        leftovers = dict.fromkeys(untracked_folders(worktree), "")
        with changes_since(origin.base, worktree, leftovers) as changes:
            leftovers |= {name: each for name, each in changes.all_headers().items() if name not in before}
            origin = replace(origin, awaits_setup=False, leftovers=leftovers, dependencies=changes.dependencies())
        write_origin(path, replace(origin, set_up_at_ns=time.time_ns()))


def dependencies_now(path: Path) -> str:
    """A digest of the files that list the project's dependencies, to compare with the one of its set-up."""
    with _explained(path), _changes_of(path) as (_, changes):
        return changes.dependencies()


def revise(path: Path, change: Callable[[Origin], Origin]) -> Origin:
    """Change a worktree's record, and return it."""
    with _locked(path):
        origin = _checked_origin(path)
        if (revised := change(origin)) != origin:
            write_origin(path, revised)
        return revised


def open_worktree(path: Path) -> tuple[Origin, Git]:
    with _explained(path):
        return _open(path)


def setup_lock_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


def changed_files(path: Path) -> set[str]:
    with _explained(path), _changes_of(path) as (_, changes):
        return set(changes.all_headers())


def leave_out_additions(path: Path, before: set[str]) -> None:
    """Record the files that a check added as leftovers. `before` is `changed_files` from before the check."""
    with _locked(path), _changes_of(path) as (origin, changes):
        added = {name: each for name, each in changes.all_headers().items() if each[-1] == "A" and name not in before}
        if added:
            write_origin(path, replace(origin, leftovers={**origin.leftovers, **added}))


@contextlib.contextmanager
def committing(path: Path) -> Iterator[tuple[Origin, Git, Changes]]:
    """Lock the worktree for a commit, and yield its record, the worktree and its changes."""
    with _locked(path):
        origin, worktree = _open(path)
        with changes_since(origin.base, worktree, origin.leftovers, to_commit=True) as changes:
            yield origin, worktree, changes


def note_commit(path: Path, committed: Origin) -> None:
    """Save the record of a worktree that has been committed, and release those whose commits came before.

    Call it while `committing`.
    """
    write_origin(path, committed)
    for other in filter(Path.is_dir, path.parent.glob("*")):
        its = read_origin(other)
        if its and (its.repository, its.series) == (committed.repository, committed.series):
            is_superseded = its.change != committed.change
            if is_superseded and not its.is_superseded:
                write_origin(other, replace(its, is_superseded=True))


def note_change(path: Path, job: str, change: str) -> Path | None:
    """Record the fingerprint of what a job's run has left.

    Returns an earlier worktree of the job that still holds the same.
    """
    with _locked(path):
        origin = replace(_checked_origin(path), job=job, change=change, is_repeat=False, is_pushed=False)
        for other, its in _worktrees_with_change(path.parent, origin.repository, change):
            if other != path and its.job == job and not its.is_superseded and _fingerprint(other) == change:
                # A pushed one will be swept away, so its repeats stand in for it.
                write_origin(path, replace(origin, is_repeat=not its.is_pushed, is_pushed=its.is_pushed))
                return other
        write_origin(path, origin)
        return None


def note_push(folder: Path, repository: str, change: str) -> None:
    """Release the worktrees in `folder` that were kept for the review of this change."""
    with _explained(folder):
        for path, _ in list(_worktrees_with_change(folder, repository, change)):
            with _locked(path):
                if (origin := read_origin(path)) and origin.change == change:
                    write_origin(path, replace(origin, is_pushed=True))


def _worktrees_with_change(folder: Path, repository: str, change: str) -> Iterator[tuple[Path, Origin]]:
    """Find the worktrees in `folder` that were left holding this change, apart from repeats."""
    for path in filter(Path.is_dir, folder.glob("*")):
        if (its := read_origin(path)) and not its.is_repeat and (its.repository, its.change) == (repository, change):
            yield path, its


def _fingerprint(path: Path) -> str | None:
    """Hash the worktree's changes. None if they cannot be read, or include a nested repository."""
    with contextlib.suppress(UserError), _changes_of(path) as (_, changes):
        return None if changes.nested else changes.fingerprint()
    return None


def is_remnant(path: Path) -> bool:
    """Whether a killed process left it half made or half removed. It holds nobody's work."""
    origin = read_origin(path)
    return bool(origin and not origin.ready)


def is_released(origin: Origin, changes: Changes) -> bool:
    """Whether the changes are still those that another worktree, the remote or a later commit has taken over."""
    was_released = origin.is_repeat or origin.is_pushed or origin.is_superseded
    return was_released and not changes.nested and changes.fingerprint() == origin.change


def inspect_worktree(path: Path) -> WorktreeState:
    origin, exists = read_origin(path), path.exists()
    is_unfinished = origin and (origin.awaits_setup or not origin.ready)
    is_gone = not (exists or (origin and _is_registered(origin, path)))
    if is_unfinished or is_gone:
        return WorktreeState(exists)
    try:
        origin, worktree = _open(path, needs_files=False)
        unmerged = int(worktree("rev-list", "--count", "HEAD", "--not", origin.base, "--branches", "--tags", "--"))
        if not exists:
            return WorktreeState(False, unmerged_commits=unmerged)
        with changes_since(origin.base, worktree, origin.leftovers) as changes:
            if is_released(origin, changes):
                return WorktreeState(True)
            summary = changes.summary()
            fingerprint = changes.fingerprint() if summary and not changes.nested else ""
            return WorktreeState(True, changes.has_uncommitted(worktree), unmerged, summary, fingerprint)
    except (UserError, OSError) as error:
        cause = error.cause if isinstance(error, UserError) else str(error)
        return WorktreeState(exists, dirty=True, changes=one_line(f"changes unknown: {cause}", 300))


def worktree_size(path: Path) -> int:
    """Count the bytes in the worktree's files. History is shared with the repository and not counted."""
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with contextlib.suppress(OSError):  # a run may be at work in it
                total += os.lstat(os.path.join(folder, name)).st_size
    return total


def worktree_diff(path: Path) -> str:
    """The patch against the base. It is the model's text: pass it through `printable` for a terminal."""
    with _explained(path), _changes_of(path) as (_, changes):
        patch = changes.write_patch()
        if patch.stat().st_size > MAX_DIFF_BYTES:
            raise UserError(f"The diff is over the limit of {MAX_DIFF_BYTES // MIB} MiB.", f"Look in {path}.")
        left_out = f"Nested repositories, not shown: {name_some(changes.nested, 20)}\n" if changes.nested else ""
        return left_out + patch.read_bytes().decode(errors="replace")


class Applied(Record, frozen=True):
    files: list[str]
    messages: list[str]  # of its commits, oldest first
    kept: str | None = None  # see `remove_worktree`


def apply_worktree(path: Path) -> Applied:
    """Bring all its changes into the project's checkout as uncommitted edits, or none of them."""
    with _locked(path), _changes_of(path) as (origin, changes):
        checkout, messages = open_checkout(Path(origin.repository)), changes.commit_messages()
        if files := changes.apply_to(checkout):
            propose_message(checkout, messages)
        return Applied(files, messages)


def remove_worktree(path: Path, *, force: bool = False, applied: bool = False) -> Path | None:
    """Remove a worktree that holds no changes, or whose changes were `applied`. `force` throws away all that it holds.

    Otherwise the files that its runs made and git ignores are kept. Returns the folder that they are in, if any.
    """
    with _locked(path):
        if not (force or applied):
            _refuse_if_holds_work(path)
        kept = None if force else _keep_ignored(path)
        _remove(path)
        setup_lock_file(path).unlink(missing_ok=True)  # of a run that was killed
        return kept


def _keep_ignored(path: Path) -> Path | None:
    if not is_usable(path):
        return None
    origin, worktree = _open(path)
    folders = [name for name in origin.leftovers if name.endswith("/")]
    files = ignored.made_since(worktree, origin.set_up_at_ns, folders)
    return ignored.move_out(path, files, path.parent.with_name("kept")) if files else None


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot use the worktree {path}: {error}.", "Check the disk and the permissions.") from None


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Lock the folder of worktrees, which no model can see.

    git trips over a worktree that another git is halfway through adding.
    """
    with _explained(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _is_registered(origin: Origin, path: Path) -> bool:
    return _belongs_to(Path(origin.git_dir), path)


def _belongs_to(git_dir: Path, path: Path) -> bool:
    """Whether `git_dir` is this worktree's. After a `git worktree prune`, it may be another worktree's."""
    return read_pointer(git_dir / "gitdir") == Path(os.path.realpath(path / ".git"))


def _checked_origin(path: Path, *, needs_files: bool = True) -> Origin:
    if needs_files and not path.exists():
        raise UserError(f"The worktree {path} is gone.", "See the others with: openclaw worktrees list")
    if not (origin := read_origin(path)) or not origin.ready:
        raise UserError(f"{path} is not a worktree that openclaw made.", _START_AFRESH)
    if not _is_registered(origin, path):
        raise UserError(f"The repository {origin.repository} is gone, or has dropped {path.name}.", _START_AFRESH)
    return origin


def _open(path: Path, *, needs_files: bool = True) -> tuple[Origin, Git]:
    origin = _checked_origin(path, needs_files=needs_files)
    return origin, Git(Path(origin.git_dir), path.resolve() if path.exists() else Path(origin.git_dir))


@contextlib.contextmanager
def _changes_of(path: Path) -> Iterator[tuple[Origin, Changes]]:
    origin, worktree = _open(path)
    with changes_since(origin.base, worktree, origin.leftovers) as changes:
        yield origin, changes


def commit_named(checkout: Git, base: str | None) -> str:
    try:
        return checkout("rev-parse", "--verify", "--end-of-options", f"{base or 'HEAD'}^{{commit}}")
    except UserError:
        root = checkout.tree
        if base:
            raise UserError(f"{root} has no branch, tag or commit {base}.", "Correct --base.") from None
        raise UserError(f"{root} has no commit to make a worktree from.", "Commit once, or use --local.") from None


def _create(root: Path, path: Path, start: str | None, setup: str | None, is_plain: bool) -> None:
    checkout = open_checkout(root)
    base = commit_named(checkout, start)
    write_origin(path, Origin(str(root), str(checkout.common_dir), base))
    # Files come in a second step, because the new worktree's config may define filters that the checkout's does not.
    checkout("worktree", "add", "--detach", "--no-checkout", path.resolve(), base)
    origin = Origin(str(root), str(read_pointer(path / ".git")), base)
    write_origin(path, origin)
    Git(Path(origin.git_dir), path.resolve())("read-tree", "--reset", "-u", "HEAD")
    awaits_setup = bool(setup) or not is_plain or os.path.lexists(path / ".gitmodules")
    write_origin(path, replace(origin, ready=True, setup=setup, awaits_setup=awaits_setup))


def _work_folder(path: Path, subfolder: Path) -> Path:
    folder = path / subfolder
    if not folder.is_dir() or folder.resolve() != path.resolve() / subfolder:
        raise UserError(f"The worktree has no folder {subfolder}.", "Commit that folder, or run the job with --local.")
    return folder


def _refuse_if_holds_work(path: Path) -> None:
    state = inspect_worktree(path)
    if state.dirty or state.unmerged_commits:
        held = "uncommitted changes" if state.dirty else plural(state.unmerged_commits, "unmerged commit")
        detail = f" ({state.changes})" if state.changes else ""
        raise UserError(f"The worktree {path} has {held}{detail}.", _START_AFRESH)


def _remove(path: Path) -> None:
    origin = read_origin(path)
    if origin:
        with contextlib.suppress(OSError):  # on a full disk, removing is what makes room
            write_origin(path, replace(origin, ready=False))
    candidates = (Path(origin.git_dir), *Path(origin.git_dir).glob("worktrees/*")) if origin else ()
    registered = [git_dir for git_dir in candidates if _belongs_to(git_dir, path)]
    remove_tree(path)
    # Not `git worktree remove`, which runs `git status` inside, nor `prune`, which also drops the user's own.
    for git_dir in registered:
        remove_tree(git_dir)
    if origin and origin.home == path.name:
        remove_home(path.parent.parent, origin.home)
    origin_file(path).unlink(missing_ok=True)
