"""Which worktrees are kept, and why. Git is called outside any transaction."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import plural
from openclaw_cli.features.chores import pull_requests
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.host.git.origins import read_origin
from openclaw_cli.host.git.worktrees import (
    Applied,
    WorktreeState,
    apply_worktree,
    inspect_worktree,
    is_remnant,
    remove_worktree,
)
from openclaw_cli.host.sandbox import project_homes
from openclaw_cli.ledger import run_ids
from openclaw_cli.ledger.tables import tasks, worktrees
from openclaw_cli.ledger.tables.worktrees import Decision, Worktree
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store, Tx

IN_USE = "in use"
_PINNED = "pinned"
_KEEP_CLOSED_MS = 30 * DAY


class Listed(msgspec.Struct, frozen=True):
    worktree: Worktree
    path: Path
    held: str | None  # what the store has against removing it


def listed(tx: Tx, settings: Settings, *, closed_too: bool = False) -> list[Listed]:
    """The worktrees, most recently used first."""
    return _entries(tx, settings, worktrees.listed(tx, closed_too=closed_too))


def to_sweep(tx: Tx, settings: Settings) -> list[Listed]:
    return _entries(tx, settings, worktrees.to_sweep(tx))


def _entries(tx: Tx, settings: Settings, rows: list[Worktree]) -> list[Listed]:
    if not rows:
        return []
    in_use, pinned = tasks.worktrees_in_use(tx) | flows.worktrees_in_use(tx), inbox.pinned_worktrees(tx)

    def held(row: Worktree) -> str | None:
        if row.name in in_use:
            return IN_USE
        if row.state:
            return None
        if row.name in pinned:
            return _PINNED
        return "kept for its job's session" if row.persistent and jobs.get(tx, row.job_id or "") else None

    return [Listed(row, settings.paths.worktrees / row.name, held(row)) for row in rows]


def why_kept(entry: Listed, state: WorktreeState) -> list[str]:
    """The reasons to keep a worktree. Empty for one that may be removed unasked."""
    unmerged = state.unmerged_commits and plural(state.unmerged_commits, "unmerged commit")
    return [
        reason for reason in (entry.held, state.dirty and "uncommitted changes", unmerged) if isinstance(reason, str)
    ]


def surplus(entries: list[Listed], keep: int) -> Iterator[Listed]:
    """The clean worktrees beyond the newest `keep` clean ones, and those that are gone or half made."""
    return _surplus(entries, keep, _holds_work)


def _holds_work(entry: Listed) -> bool:
    return bool(why_kept(entry, inspect_worktree(entry.path)))


def _surplus(entries: list[Listed], keep: int, holds_work: Callable[[Listed], bool]) -> Iterator[Listed]:
    free = [(entry, entry.path.exists() and not is_remnant(entry.path)) for entry in entries if not entry.held]
    has_room = len(free) <= keep
    for entry, is_whole in free:
        if (is_whole and has_room) or holds_work(entry):
            continue
        if is_whole and keep > 0:
            keep -= 1
        else:
            yield entry


class Swept(msgspec.Struct):
    removed: list[Listed] = []
    kept: dict[str, Path] = {}  # where the ignored files of a removed one are now
    checked: list[tuple[Listed, bool]] = []  # and whether it holds work
    refused: list[tuple[str, UserError]] = []


def sweep(entries: list[Listed], keep: int) -> Swept:
    """Remove the surplus among `to_sweep`. git is asked about a worktree once, and again only when its turn comes."""
    swept, answers = Swept(), dict[str, bool]()

    def holds_work(entry: Listed) -> bool:
        row = entry.worktree
        if row.checked_at is None:
            answers[row.name] = _holds_work(entry)
        return answers.get(row.name, False)

    for entry in entries:
        if entry.worktree.holds_work:
            answers[entry.worktree.name] = bool(entry.held) or _holds_work(entry)
    for entry in _surplus(entries, keep, holds_work):
        try:
            kept = remove_worktree(entry.path)  # looks again, so a change made by hand since the last check is safe
        except UserError as error:
            answers[entry.worktree.name] = True
            swept.refused.append((entry.worktree.name, error))
        else:
            swept.removed.append(entry)
            if kept:
                swept.kept[entry.worktree.name] = kept
    swept.checked = [(entry, answers[entry.worktree.name]) for entry in entries if entry.worktree.name in answers]
    return swept


def remove_unused_homes(paths: Paths) -> None:
    """Remove the home folders that no worktree has, and that no run has used for a month."""
    unused = set(project_homes.unused_homes(paths))
    origins = filter(None, map(read_origin, paths.worktrees.glob("*"))) if unused else ()
    for name in unused - {origin.home for origin in origins}:
        project_homes.remove_home(paths.state, name)


def record_sweep(tx: Tx, swept: Swept, now: int) -> None:
    for entry, holds_work in swept.checked:
        worktrees.record_check(tx, entry.worktree, holds_work, now)
    for entry in swept.removed:
        forget(tx, entry, swept.kept.get(entry.worktree.name))
    for name, error in swept.refused:
        tx.log("worktree.kept", f"The worktree {name} was kept: {error}", worktree=name)


def find(tx: Tx, settings: Settings, reference: str) -> Listed:
    """Find a worktree by its name or path, or by any id of its run. It may have been applied or discarded."""
    return _entries(tx, settings, [run_ids.worktree(tx, reference)])[0]


def find_open(tx: Tx, settings: Settings, reference: str) -> Listed:
    entry = find(tx, settings, reference)
    row = entry.worktree
    if row.state:
        where = f"Its changes are in {row.project}." if row.state == "applied" else "Run the job again for a new one."
        raise UserError(f"The worktree {row.name} was {row.state}, and is gone.", where)
    return entry


def forget(tx: Tx, entry: Listed, kept: Path | None = None) -> None:
    worktrees.delete(tx, entry.worktree.name)
    inbox.close_changes(tx, entry.worktree.name, "removed", None)
    where = f". Its files that git ignores are in {kept}" if kept else ""
    tx.log("worktree.removed", f"Removed the worktree {entry.worktree.name}{where}", worktree=entry.worktree.name)


def _record_decision(tx: Tx, name: str, state: Decision, now: int) -> None:
    inbox.close_changes(tx, name, state, now)
    worktrees.prune_closed(tx, now - _KEEP_CLOSED_MS)
    tx.log(f"worktree.{state}", f"The worktree {name} was {state}", worktree=name)


def _close(tx: Tx, row: Worktree, state: Decision, now: int) -> None:
    worktrees.save(tx, replace(row, state=state, used_at=now, holds_work=False))
    _record_decision(tx, row.name, state, now)
    if state == "discarded":
        pull_requests.withdraw_for(tx, row.name, now)


def apply(store: Store, entry: Listed, now: int, *, keep: bool) -> tuple[Applied, bool]:
    """Apply a worktree's changes to its project. Returns what was applied, and whether the worktree was removed.

    A pin keeps it, and one with no changes is left to the sweep.
    """
    refuse_if_in_use(entry)
    applied = apply_worktree(entry.path)
    if not applied.files:
        return applied, False
    if keep or entry.held == _PINNED:
        commit(store, _record_decision, entry.worktree.name, "applied", now)
        return applied, False
    kept = remove_worktree(entry.path, applied=True)
    commit(store, _close, entry.worktree, "applied", now)
    return replace(applied, kept=str(kept) if kept else None), True


def discard(store: Store, entry: Listed, now: int) -> None:
    """Remove a worktree with its changes. The folder goes first, since the sweep drops a row that a kill leaves."""
    if not entry.worktree.state:
        remove_worktree(entry.path, force=True)
        commit(store, _close, entry.worktree, "discarded", now)


def refuse_if_in_use(entry: Listed) -> None:
    if entry.held == IN_USE:
        raise UserError(
            f"A run is using the worktree {entry.worktree.name}.", "Wait for it to end. See: openclaw tasks list"
        )


def check_removable(entry: Listed, force: bool) -> Listed:
    refuse_if_in_use(entry)
    reasons = [] if force else why_kept(entry, inspect_worktree(entry.path))
    if reasons:
        name = entry.worktree.name
        raise UserError(
            f"Nothing was removed. The worktree {name} is kept because: {', '.join(reasons)}.",
            f"To lose what it holds: openclaw worktrees discard {name}",
        )
    return entry


def remove(store: Store, entry: Listed) -> None:
    """Remove a worktree that holds no work."""
    if not entry.worktree.state:
        commit(store, forget, entry, remove_worktree(entry.path))
