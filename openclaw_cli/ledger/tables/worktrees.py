"""Which run each git worktree belongs to."""

from typing import Literal

import msgspec

from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, delete_chunk, prefix_range

Decision = Literal["applied", "discarded"]


class Worktree(msgspec.Struct, frozen=True):
    name: str
    project: str
    label: str
    job_id: str | None
    task_id: str
    persistent: bool
    used_at: int
    holds_work: bool = False  # changes or commits, when git was last asked
    checked_at: int | None = None  # None if it has not been asked since the latest run
    state: Decision | None = None  # its folder has gone, and the row stays for a while to say why
    session_key: str | None = None


_rows = Rows("worktrees", Worktree, key="name")
get, delete = _rows.get, _rows.delete


def save(tx: Tx, worktree: Worktree) -> None:
    _rows.delete(tx, worktree.name)
    _rows.insert(tx, worktree)


def by_name(tx: Tx, reference: str) -> Worktree | None:
    """Find a worktree by name, name prefix or path. One that is still on disk is preferred to those that have gone."""
    name = reference.rstrip("/").rpartition("/")[2]
    there = _rows.all(tx, "WHERE name BETWEEN ? AND ? AND +state IS NULL LIMIT 2", *prefix_range(name))
    return get(tx, name) or (there[0] if len(there) == 1 else _rows.by_prefix(tx, name, "worktree"))


def lookup(tx: Tx, reference: str) -> Worktree | None:
    """Find a worktree as `by_name` does, or by a prefix of its task's id, even if that task has been pruned."""
    by_task = len(reference) >= 8 and _rows.first(tx, "WHERE instr(task_id, ?) = 1", reference)
    return by_task or by_name(tx, reference)


def find(tx: Tx, reference: str) -> Worktree:
    return lookup(tx, reference) or _rows.find(tx, reference, "worktree", "worktrees list")


def listed(tx: Tx, *, closed_too: bool = False) -> list[Worktree]:
    return _rows.all(tx, "WHERE ? OR state IS NULL ORDER BY used_at DESC, rowid DESC", closed_too)


def exist(tx: Tx) -> bool:
    return _rows.first(tx, "WHERE state IS NULL") is not None


def to_sweep(tx: Tx) -> list[Worktree]:
    """The worktrees to check, newest first: all that are not known to hold work, and the stalest one that is."""
    stalest = "SELECT rowid FROM worktrees WHERE holds_work = 1 ORDER BY checked_at LIMIT 1"
    chosen = f"(holds_work = 0 AND state IS NULL) OR rowid = ({stalest})"
    return _rows.all(tx, f"WHERE {chosen} ORDER BY used_at DESC, rowid DESC")


def sessions_with_work(tx: Tx) -> set[str]:
    return {key for (key,) in tx.execute("SELECT session_key FROM worktrees WHERE holds_work = 1") if key}


def prune_closed(tx: Tx, before: int) -> int:
    return delete_chunk(tx, "worktrees", "state IS NOT NULL AND used_at < ?", before)


def check_again(tx: Tx, job_id: str) -> None:
    """Have the next sweep look at a job's worktrees again, since a new commit may have released them."""
    tx.execute("UPDATE worktrees SET holds_work = 0, checked_at = NULL WHERE holds_work = 1 AND job_id = ?", (job_id,))


def record_check(tx: Tx, worktree: Worktree, holds_work: bool, now: int) -> None:
    """Record whether a worktree holds work, unless another run has begun in it since it was read."""
    tx.execute(
        "UPDATE worktrees SET holds_work = ?, checked_at = ? WHERE name = ? AND task_id = ? AND used_at = ?",
        (holds_work, now, worktree.name, worktree.task_id, worktree.used_at),
    )
