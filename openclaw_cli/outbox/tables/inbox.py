"""Results, alerts and drafts that wait for a person."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

import msgspec

from openclaw_cli.core.masking import mask, mask_json
from openclaw_cli.core.phrases import Words
from openclaw_cli.core.targets import Target
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, count, delete_chunk, filters, from_json, scalar, to_json

if TYPE_CHECKING:  # most commands only count approvals, so their types are loaded when one is read
    from openclaw_cli.core.approvals import Action

# `removed` is for a worktree that went because it held nothing more, as when its commits were merged by hand.
ChangesState = Literal["applied", "discarded", "removed"]
ItemKind = Literal["result", "alert", "approval"]


class Item(msgspec.Struct, frozen=True):
    id: str
    kind: ItemKind
    title: str
    text: str
    created_at: int
    agent_id: str | None = None
    job_id: str | None = None
    task_id: str | None = None
    project: str | None = None
    worktree: str | None = None
    changes: str | None = None
    flow_id: str | None = None
    decision: Literal["approved", "rejected", "withdrawn"] | None = None
    read: bool = False
    pinned: bool = False
    archived_at: int | None = None
    unsent: str | None = None  # the notice that is still to be sent to a target too, as JSON
    changes_state: ChangesState | None = None  # unset while the changes are on offer
    action_json: str | None = msgspec.field(default=None, name="action")
    words_json: str | None = msgspec.field(default=None, name="words")

    @property
    def words(self) -> tuple[Words, Words]:
        """The title and the text, for a chat."""
        return from_json(self.words_json, tuple[Words, Words], (self.title, self.text))

    @property
    def awaits_decision(self) -> bool:
        return self.kind == "approval" and self.decision is None

    @property
    def action(self) -> "Action | None":
        """What an approval would do. None for any other item, and for one that is damaged."""
        try:
            return _action_decoder().decode(self.action_json) if self.action_json else None
        except msgspec.DecodeError:
            return None

    @property
    def draft_to(self) -> Target | None:
        from openclaw_cli.core.approvals import SendDraft

        action = self.action
        return action.to if isinstance(action, SendDraft) else None

    @property
    def step_id(self) -> str | None:
        from openclaw_cli.core.approvals import RunStep

        action = self.action
        return action.step_id if isinstance(action, RunStep) else None

    @property
    def becomes_task(self) -> bool:
        """Whether approving it queues a task, which then takes the place of the asking run in `task_id`."""
        from openclaw_cli.core.approvals import MakeCall, PushCommit

        return isinstance(self.action, MakeCall | PushCommit)


@cache
def _action_decoder() -> "msgspec.json.Decoder[Action]":
    from openclaw_cli.core.approvals import Action

    return msgspec.json.Decoder(Action)


class ItemChanges(TypedDict, total=False):
    job_id: str
    task_id: str
    worktree: str
    decision: Literal["approved", "rejected", "withdrawn"]
    read: bool
    pinned: bool
    archived_at: int | None
    unsent: str | None


_rows = Rows("inbox", Item)
get = _rows.get
update = _rows.updater(ItemChanges)

_WAITING = "INDEXED BY inbox_waiting WHERE archived_at IS NULL AND kind = 'approval'"


def insert(tx: Tx, item: Item) -> None:
    unsent = item.unsent and mask_json(item.unsent)
    item = msgspec.structs.replace(item, unsent=unsent, words_json=item.words_json and mask_json(item.words_json))
    _rows.insert(tx, msgspec.structs.replace(item, title=mask(item.title), text=mask(item.text)))
    if item.unsent or item.awaits_decision:
        tx.wake("health")


def find(tx: Tx, reference: str) -> Item:
    return _rows.find(tx, reference, "inbox item", "inbox list --all")


def lookup(tx: Tx, reference: str) -> Item | None:
    return _rows.by_prefix(tx, reference, "inbox item")


def of_run(tx: Tx, task_id: str | None, worktree: str | None, flow_id: str | None) -> list[Item]:
    """Newest first."""
    found = "WHERE task_id = ? OR worktree = ? OR flow_id = ? ORDER BY +seq DESC"
    return _rows.all(tx, found, task_id, worktree, flow_id)


def close_changes(tx: Tx, worktree: str, state: ChangesState, archived_at: int | None) -> None:
    """Stop offering a worktree's changes. With `archived_at`, put away the items that only reported them."""
    offering = "WHERE worktree = ?1 AND changes_state IS NULL AND changes IS NOT NULL"
    if archived_at:
        put_away = "SET read = 1, archived_at = coalesce(archived_at, ?2)"
        tx.execute(f"UPDATE inbox {put_away} {offering} AND kind <> 'approval' AND NOT pinned", (worktree, archived_at))
    tx.execute(f"UPDATE inbox SET changes_state = ?2 {offering}", (worktree, state))


def revise_changes(tx: Tx, worktree: str, changes: str) -> None:
    """The newest item about a worktree says what it holds now."""
    newest = "SELECT max(seq) FROM inbox WHERE worktree = ?1 AND changes_state IS NULL AND kind <> 'approval'"
    tx.execute(f"UPDATE inbox SET changes = ?2 WHERE seq = ({newest})", (worktree, changes or None))


class Filter(NamedTuple):
    archived_too: bool = False
    job_id: str | None = None
    kind: str | None = None
    projects: Sequence[str] | None = None
    read: bool | None = None
    approvals_too: bool = True  # those that wait for a decision

    def clause(self) -> tuple[str, list[object]]:
        where, values = filters(job_id=self.job_id, kind=self.kind, read=self.read)
        where = where or "WHERE 1"
        if not self.archived_too:
            where += " AND archived_at IS NULL"
        if not self.approvals_too:
            where += " AND NOT (kind = 'approval' AND decision IS NULL)"
        if self.projects is not None:
            where += " AND project IN (SELECT value FROM json_each(?))"
            values.append(to_json(self.projects))
        return where, values


def each(tx: Tx, wanted: Filter, limit: int | None = None) -> Iterator[Item]:
    """Unread first, then pinned, then the newest. Only keys are sorted, so memory stays flat."""
    where, values = wanted.clause()
    in_order = f"SELECT seq FROM inbox {where} ORDER BY read, pinned DESC, seq DESC LIMIT ?"
    for (seq,) in tx.execute(in_order, (*values, limit or -1)):
        yield from _rows.all(tx, "WHERE seq = ?", seq)


def total(tx: Tx, wanted: Filter) -> int:
    where, values = wanted.clause()
    return count(tx, f"inbox {where}", *values)


def listed(
    tx: Tx,
    *,
    archived_too: bool = False,
    job_id: str | None = None,
    kind: str | None = None,
    project: str | None = None,
) -> list[Item]:
    return list(each(tx, Filter(archived_too, job_id, kind, None if project is None else [project])))


def projects(tx: Tx) -> list[str]:
    return [name for (name,) in tx.execute("SELECT DISTINCT project FROM inbox WHERE project <> ''")]


def mark_alerts_read(tx: Tx, item_ids: Sequence[str]) -> None:
    """Mark these alerts as read. One that offers a worktree's changes still waits for a person."""
    for item_id in item_ids:
        tx.execute("UPDATE inbox SET read = 1 WHERE id = ? AND kind = 'alert' AND changes IS NULL", (item_id,))


def unread(tx: Tx) -> int:
    return count(tx, "inbox WHERE archived_at IS NULL AND read = 0")


def approvals_waiting(tx: Tx) -> int:
    return count(tx, f"inbox {_WAITING}")


def awaiting_decision(tx: Tx, limit: int) -> list[Item]:
    return _rows.all(tx, f"{_WAITING} ORDER BY seq LIMIT ?", limit)


def waiting_for(tx: Tx, kind: "type[Action]") -> list[Item]:
    """The approvals that wait with that kind of action, oldest first."""
    of_kind = "CASE WHEN json_valid(action) THEN json_extract(action, '$.kind') END = ?"
    return _rows.all(tx, f"{_WAITING} AND {of_kind} ORDER BY seq", kind.__struct_config__.tag)


def unsent(tx: Tx, limit: int) -> list[Item]:
    return _rows.all(tx, "INDEXED BY inbox_unsent WHERE unsent IS NOT NULL ORDER BY seq LIMIT ?", limit)


def backlog(tx: Tx, job_id: str) -> int:
    return count(tx, "inbox WHERE job_id = ? AND read = 0", job_id)


def holds_result(tx: Tx, job_id: str | None, task_id: str, text: str) -> bool:
    return bool(
        count(tx, "inbox WHERE job_id = ? AND task_id = ? AND kind = 'result' AND text = ?", job_id, task_id, text)
    )


def project_of_worktree(tx: Tx, name: str) -> str | None:
    project: str | None = scalar(tx, "SELECT project FROM worktrees WHERE name = ?", name)
    return project


def pinned_worktrees(tx: Tx) -> set[str]:
    return {name for (name,) in tx.execute("SELECT worktree FROM inbox WHERE pinned AND worktree IS NOT NULL")}


def open_worktrees(tx: Tx) -> set[str]:
    """The names of the worktrees that have an open item."""
    return {name for (name,) in tx.execute("SELECT worktree FROM inbox WHERE archived_at IS NULL AND worktree <> ''")}


def approvals_of(tx: Tx, flow_id: str) -> list[Item]:
    return _rows.all(tx, "WHERE archived_at IS NULL AND flow_id = ? AND kind = 'approval' ORDER BY seq", flow_id)


def withdraw_approvals(tx: Tx, flow_id: str, now: int) -> None:
    tx.execute(
        "UPDATE inbox SET decision = 'withdrawn', read = 1, archived_at = ? "
        "WHERE archived_at IS NULL AND flow_id = ? AND kind = 'approval'",
        (now, flow_id),
    )


def prune(tx: Tx, before: int) -> int:
    return delete_chunk(tx, "inbox", "archived_at < ? AND NOT pinned", before)


def trim_job(tx: Tx, job_id: str, keep: int) -> None:
    tx.execute(
        "DELETE FROM inbox WHERE archived_at IS NOT NULL AND NOT pinned AND seq IN "
        "(SELECT seq FROM inbox WHERE job_id = ? AND read = 1 ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        (job_id, keep),
    )


def drop_unread(tx: Tx, job_id: str, keep: int) -> None:
    """Delete the oldest unread items of a job's runs.

    What is pinned, waits for a decision or stands for a kept worktree stays.
    """
    tx.execute(
        "DELETE FROM inbox WHERE kind <> 'approval' AND task_id IS NOT NULL AND changes IS NULL AND NOT pinned "
        "AND seq IN (SELECT seq FROM inbox WHERE job_id = ? AND read = 0 ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        (job_id, keep),
    )
