"""Many changes to jobs, written in short transactions that end whole or not at all.

A large batch is first staged, then committed by one row, then carried out. If its process dies, whoever comes next
drops a batch that was not committed and finishes one that was. A lock allows one batch at a time.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from typing import Concatenate, ParamSpec, TypeVar

import msgspec

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.tables import jobs, notes, staged
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.validate import Validation
from openclaw_cli.host.process import locks
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store, Tx, savepoint
from openclaw_cli.store.rows import CHUNK

P = ParamSpec("P")
T = TypeVar("T")

PER_TRANSACTION = 100
_LONGEST_PAUSE_SECONDS = 0.1


class Change(msgspec.Struct, frozen=True):
    old: Job | None  # as it was when the change was planned
    new: Job | None  # None removes it
    in_place: tuple[str, ...] = ()

    @property
    def job(self) -> Job:
        job = self.new or self.old
        assert job
        return job


# The job as it was stored, None for one that was removed, or why another writer's change stands in its place.
Result = Stored | UserError | None


@contextlib.contextmanager
def exclusively(store: Store, settings: Settings) -> Iterator[None]:
    """Hold the batch lock, and first end any abandoned batch.

    Plan and write inside this, so that no plan is made from half of another batch.
    """
    with store.guarded():  # makes the state folder, or says why it cannot
        descriptor = os.open(settings.paths.batch_lock, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        while _is_staged(store):
            _commit_and_pause(store, _resume, settings)
        yield
    finally:
        os.close(descriptor)


def settle(store: Store, settings: Settings) -> None:
    """Wait for a batch under way, or end one whose process died."""
    if _is_staged(store):
        with exclusively(store, settings):
            pass


def resume_if_abandoned(tx: Tx, settings: Settings) -> bool:
    """Take one step of a batch whose process died, without waiting. Returns whether there was one to take."""
    return not locks.is_held(settings.paths.batch_lock) and _resume(tx, settings) > 0


def write(store: Store, settings: Settings, changes: list[Change], now: int) -> list[Result]:
    """Carry out the changes, and return a result for each.

    Only a batch that was large enough to be staged can have an error among its results.
    """
    if len(changes) <= PER_TRANSACTION:
        with store.write() as tx:
            return [_carry_out_or_refuse(tx, settings, change, now) for change in changes]
    for start in range(0, len(changes), CHUNK):
        encoded = [msgspec.json.encode(change) for change in changes[start : start + CHUNK]]
        _commit_and_pause(store, staged.add, encoded)
    with store.write() as tx:
        staged.commit(tx, now)
    results: list[Result] = []
    try:
        for start in range(0, len(changes), PER_TRANSACTION):
            results += _commit_and_pause(store, _advance, settings, changes[start : start + PER_TRANSACTION], now)
    except StoreError as error:
        raise StoreError(
            f"The changes are accepted, but not all are in effect yet. The next write failed: {error.cause}",
            f"{error.remedy} The gateway, or this command run again, then finishes them.",
        ) from error
    return results


def _is_staged(store: Store) -> bool:
    with store.read() as tx:
        return staged.exist(tx)


def _commit_and_pause(store: Store, step: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Commit a step, then leave the write lock free for as long as it took. SQLite has no queue for that lock."""
    began = time.monotonic()
    result = commit(store, step, *args, **kwargs)
    time.sleep(min(time.monotonic() - began, _LONGEST_PAUSE_SECONDS))
    return result


def _advance(tx: Tx, settings: Settings, changes: list[Change], now: int) -> list[Result]:
    """Carry out the next staged changes. The caller passes them in, which saves decoding them."""
    staged.take(tx, len(changes))
    return [_attempt(tx, settings, change, now) for change in changes]


def _resume(tx: Tx, settings: Settings) -> int:
    """Carry out the next part of a committed batch, or drop that of an uncommitted one. Returns its size."""
    now = staged.committed_at(tx)
    if now is None:
        return len(staged.take(tx, CHUNK))
    taken, problems = staged.take(tx, PER_TRANSACTION), []
    for encoded in taken:
        try:
            change = msgspec.json.decode(encoded, type=Change)
        except (msgspec.DecodeError, UnicodeDecodeError):
            problems.append("A stored change is corrupt.")
            continue
        result = _attempt(tx, settings, change, now)
        if isinstance(result, UserError):
            problems.append(f"{one_line(change.job.name)}: {result.cause}")
    if problems:
        notices.tell(tx, wording.jobs_not_changed(problems), now)
    return len(taken)


def _attempt(tx: Tx, settings: Settings, change: Change, now: int) -> Result:
    try:
        with savepoint(tx):
            return _carry_out(tx, settings, change, now)
    except StoreError:
        raise
    except UserError as error:
        return error


def _carry_out_or_refuse(tx: Tx, settings: Settings, change: Change, now: int) -> Stored | None:
    try:
        return _carry_out(tx, settings, change, now)
    except UserError as error:
        raise UserError(f"{one_line(change.job.name)}: {error.cause}", f"{error.remedy} Nothing was changed.") from None


def _carry_out(tx: Tx, settings: Settings, change: Change, now: int) -> Stored | None:
    if not change.new:
        edit.remove(tx, settings, change.job.id, now)
        return None
    current = jobs.get(tx, change.new.id)
    if (current.job if current else None) != change.old:
        raise UserError("It was changed meanwhile by something else, and that change stands.", "Run this again.")
    if not current:
        notes.inherit(tx, change.new.id, change.new.name, change.new.managed_by)
    return edit.save(tx, settings, change.new, Validation((), change.in_place), now)
