"""Find a thing by any id of its run.

A run has several ids: its task's, its run id, its inbox item's, its worktree's name, its session key and its flow's.
An id of the kind that is asked for always wins.
"""

from collections.abc import Callable
from typing import TypeVar

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import short_id
from openclaw_cli.ledger.tables import sessions, tasks, worktrees
from openclaw_cli.ledger.tables.worktrees import Worktree
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.runtime.plugins import RunIds, first_answer, plugins
from openclaw_cli.store.database import Tx

T = TypeVar("T")

_SHORT_ID = 8  # as lists print one


def resolve(tx: Tx, reference: str) -> RunIds | None:
    ids = _named(tx, reference)
    if not ids:
        return None
    task = tasks.get(tx, ids.task_id or "")
    ids = ids._replace(flow_id=ids.flow_id or (task.flow_id if task else None))
    for plugin in plugins():
        ids = plugin.with_own_ids(tx, ids)
    name = ids.worktree or (task.worktree if task else None)
    row = worktrees.get(tx, name or "")
    key = ids.session_key or (task.session_key if task else row.session_key if row else None)
    return RunIds(ids.task_id or (row.task_id if row else None), name, key, ids.flow_id)


def _named(tx: Tx, reference: str) -> RunIds | None:
    if task := tasks.lookup(tx, reference):
        return RunIds(task.id)
    if item := inbox.lookup(tx, reference):
        return RunIds(item.task_id, item.worktree, flow_id=item.flow_id)
    if of_feature := first_answer(lambda plugin: plugin.find_run(tx, reference)):
        return of_feature
    if row := worktrees.lookup(tx, reference):
        return RunIds(row.task_id, row.name)
    if run := sessions.place_of(tx, reference):
        return RunIds(run.id, run.place.worktree, reference)
    return None


def find_by_any_id(
    tx: Tx, reference: str, find: Callable[[Tx, str], T], noun: str, of: Callable[[RunIds], T | None]
) -> T:
    ids = resolve(tx, reference)
    if not ids:
        return find(tx, reference)  # which says where they are listed
    if found := of(ids):
        return found
    raise _lacks(tx, reference, ids, noun)


def _lacks(tx: Tx, reference: str, ids: RunIds, noun: str) -> UserError:
    task = tasks.get(tx, ids.task_id or "")
    if task and task.lane == "remote" and noun == "worktree":
        return UserError(
            f"Task {short_id(task.id)} is for a Temporal worker, so its worktree is not on this machine.",
            f"See where it is with: openclaw tasks show {short_id(task.id)}",
        )
    remedy = f"See the run with: openclaw tasks show {short_id(task.id)}" if task else ""
    return UserError(f"The run that {reference!r} names has no {noun}, or it has been removed.", remedy)


def task(tx: Tx, reference: str) -> Task:
    return find_by_any_id(tx, reference, tasks.find, "task", lambda ids: tasks.get(tx, ids.task_id or ""))


def item(tx: Tx, reference: str, *, to_decide: bool = False) -> Item:
    """A run's newest item. With `to_decide`, the one that waits for a decision."""

    def of(ids: RunIds) -> Item | None:
        found = inbox.of_run(tx, ids.task_id, ids.worktree, ids.flow_id)
        # Runs may share a worktree, and one's id must not approve another's push.
        found = [each for each in found if not each.becomes_task or each.task_id == ids.task_id]
        waiting = [each for each in found if each.awaits_decision]
        if to_decide and len(waiting) > 1:
            names = ", ".join(short_id(each.id) for each in waiting[:10])
            raise UserError(f"Several items of that run wait for a decision: {names}.", "Name the one that you mean.")
        own = [each for each in found if each.task_id == ids.task_id] or found
        results = [each for each in own if each.kind != "approval"]
        return next(iter((waiting if to_decide else results) or own), None)

    return inbox.lookup(tx, reference) or find_by_any_id(tx, reference, inbox.find, "inbox item", of)


def worktree(tx: Tx, reference: str) -> Worktree:
    return worktrees.by_name(tx, reference) or find_by_any_id(
        tx, reference, worktrees.find, "worktree", lambda ids: worktrees.get(tx, ids.worktree or "")
    )


def session_key(tx: Tx, reference: str) -> str | None:
    """The session key of the run that `reference` names, or None if it names none.

    Any word may name a new session, so a brief prefix of an id or of a worktree's name does not count.
    """
    ids = resolve(tx, reference) if len(reference) >= _SHORT_ID else None
    if not ids:
        return None
    row = worktrees.by_name(tx, reference)
    if row and not reference.rstrip("/").endswith(row.name):
        return None
    if not (ids.session_key and sessions.get(tx, ids.session_key)):
        raise _lacks(tx, reference, ids, "session")
    return ids.session_key
