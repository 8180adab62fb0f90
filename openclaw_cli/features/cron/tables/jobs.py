"""Jobs and their state."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

import msgspec

from openclaw_cli.config.secrets import in_job
from openclaw_cli.core.errors import UserError, suggestion
from openclaw_cli.core.jobs import NO_END, AfterSchedule, CronSchedule, Job, JobState, OnExitSchedule, RruleSchedule
from openclaw_cli.core.masking import hide
from openclaw_cli.core.phrases import say, sentences
from openclaw_cli.core.text import short_id
from openclaw_cli.core.zones import LOCAL
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import count, prefix_advice, prefix_range, scalar, to_json

# As bytes, so that a damaged command is refused and never run as something else.
_SELECT = "SELECT id, name, fault, CAST(definition AS BLOB), CAST(state AS BLOB) FROM jobs"
_DERIVED = (
    "next_run_at", "watching", "failing", "warned", "paused_through", "moved_at", "stale_at", "resumes_at", "state",
)  # fmt: skip
_NO_END = "9999"  # later than any day


class Stored(msgspec.Struct, frozen=True):
    job: Job
    state: JobState

    @property
    def id(self) -> str:
        return self.job.id

    @property
    def next_run(self) -> int | None:
        """When it runs next. Its cursor also stops in a pause and on days off, so those slots get into the history."""
        cursor = self.state.next_run_at_ms
        if cursor is None or not (self.job.workdays or self.state.passes_over(cursor)):
            return cursor
        from openclaw_cli.features.cron.slots import first_to_run

        try:
            return first_to_run(self.job, self.state, cursor)
        except (UserError, ValueError, OverflowError):
            return cursor  # its claim reports a schedule that cannot be worked out


class Corrupt(msgspec.Struct, frozen=True):
    id: str
    name: str
    fault: str

    def error(self) -> UserError:
        return UserError(
            f"The job {self.name} ({short_id(self.id)}) cannot run: its stored row is corrupt ({self.fault}).",
            f"If cron enable cannot mend it, restore a backup, or add it again after: openclaw cron rm {self.id}",
        )


@lru_cache(maxsize=32)  # each run reads its job several times
def _job_and_secrets(definition: bytes) -> tuple[Job, tuple[str, ...]]:
    job = msgspec.json.decode(definition, type=Job)
    return job, tuple(in_job(job))


def _decode(row: tuple[Any, ...]) -> Stored | Corrupt:
    job_id, name, fault, definition, state = row
    if fault:
        return Corrupt(job_id, name, fault)
    try:
        job, secrets = _job_and_secrets(definition)
        stored = Stored(job, msgspec.json.decode(state, type=JobState))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        return Corrupt(job_id, name, str(error))
    hide(secrets)  # whatever is then said about this job is masked where it leaves
    return stored


def _select(tx: Tx, clause: str, *values: Any) -> Iterator[Stored | Corrupt]:
    return map(_decode, tx.execute(f"{_SELECT} {clause}", values))


def _sound(tx: Tx, clause: str, *values: Any) -> list[Stored]:
    return [row for row in _select(tx, clause, *values) if isinstance(row, Stored)]


def moved_at(job: Job, state: JobState) -> int | None:
    """The time from which a repeating job's next run was worked out."""
    return None if state.next_run_at_ms is None or job.is_one_shot else max(state.last_slot_ms or 0, job.updated_at_ms)


def stale_at(job: Job, state: JobState) -> int | None:
    """When the job will have gone longer without a success than its --expect-every allows."""
    if not (job.enabled and job.expect_every_ms):
        return None
    since = max(state.expected_since_ms or job.updated_at_ms, state.runs_from_ms)
    if since == NO_END:
        return None
    if job.workdays:
        from openclaw_cli.core.workdays import after_working_time

        return after_working_time(job, since, job.expect_every_ms)
    return since + job.expect_every_ms


def _derived(tx: Tx, job: Job, state: JobState) -> tuple[Any, ...]:
    """The values of `_DERIVED`. A job that has ended still counts for how its last run went."""
    waits = isinstance(job.schedule, OnExitSchedule) and state.watched_exit is None
    waits = waits or state.armed_at_ms is not None
    counts = job.enabled or state.ended is not None
    failing = counts and (
        state.consecutive_errors > 0 or state.awaits_model_since_ms is not None or state.claim_error is not None
    )
    warned = job.enabled and bool(state.last_warnings)
    stopped = state.backlogged or (state.last_run_status == "skipped" and state.last_error)
    paused_through = (_NO_END if stopped else state.budget_alert_day) if counts else None
    if failing or warned or paused_through:
        tx.wake("health")
    due, moved, stale = state.next_run_at_ms, moved_at(job, state), stale_at(job, state)
    resumes = state.pause.end_ms if job.enabled and state.pause else None
    return due, job.enabled and waits, failing, warned, paused_through, moved, stale, resumes, to_json(state)


def save(tx: Tx, job: Job, state: JobState) -> None:
    values = (job.id, job.name, job.declaration_key, job.enabled, to_json(job), *_derived(tx, job, state))
    columns = ", ".join(("id", "name", "declaration_key", "enabled", "definition", *_DERIVED))
    tx.execute(f"REPLACE INTO jobs ({columns}) VALUES (?{', ?' * (len(values) - 1)})", values)
    tx.execute("DELETE FROM removed_jobs WHERE id = ?", (job.id,))
    _link(tx, job)


def _link(tx: Tx, job: Job) -> None:
    """Store which jobs this one follows. While it is enabled and goes on following one, that one's result is kept."""
    leaders = job.schedule.job_ids if isinstance(job.schedule, AfterSchedule) else ()
    stale = "job_id = ? AND leader_id NOT IN (SELECT value FROM json_each(?))"
    tx.execute(f"DELETE FROM chain_links WHERE {stale}", (job.id, to_json(leaders if job.enabled else ())))
    for leader_id in leaders:
        tx.execute("INSERT OR IGNORE INTO chain_links (job_id, leader_id) VALUES (?, ?)", (job.id, leader_id))


def save_state(tx: Tx, job: Job, state: JobState) -> None:
    """Save a job's state. No other writer's change is lost, since the state was read under the same write lock."""
    tx.execute(f"UPDATE jobs SET {' = ?, '.join(_DERIVED)} = ? WHERE id = ?", (*_derived(tx, job, state), job.id))


def disable(tx: Tx, job: Job, state: JobState, now: int) -> None:
    job = msgspec.structs.replace(job, enabled=False, updated_at_ms=now)
    values = (to_json(job), *_derived(tx, job, state), job.id)
    tx.execute(f"UPDATE jobs SET enabled = 0, definition = ?, {' = ?, '.join(_DERIVED)} = ? WHERE id = ?", values)


def workday_country(tx: Tx) -> str | None:
    """The country of one job that has --workdays."""
    row = tx.execute(
        "SELECT json_extract(definition, '$.workdays') FROM jobs "
        """WHERE instr(definition, '"workdays":"') AND enabled AND json_valid(definition) LIMIT 1"""
    ).fetchone()
    return row[0] if row else None


def any_paused(tx: Tx) -> bool:
    return bool(tx.execute("SELECT 1 FROM jobs WHERE paused_through IS NOT NULL LIMIT 1").fetchone())


def postpone(tx: Tx, job_id: str, until: int) -> None:
    """Put off the scheduler's next look at a job.

    The job's state keeps its next slot, so none is lost. Saving the job ends the wait.
    """
    tx.execute("UPDATE jobs SET next_run_at = ? WHERE id = ?", (until, job_id))


def set_aside(tx: Tx, job_id: str, fault: str) -> None:
    tx.execute("UPDATE jobs SET fault = ?, next_run_at = NULL, watching = 0 WHERE id = ?", (fault, job_id))
    tx.wake("health")


def remove(tx: Tx, job_id: str, now: int) -> None:
    tx.execute(
        "REPLACE INTO removed_jobs (id, name, removed_at, definition) "
        "SELECT id, name, ?, definition FROM jobs WHERE id = ?",
        (now, job_id),
    )
    tx.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
    tx.execute("DELETE FROM watched_files WHERE job_id = ?", (job_id,))
    tx.execute("DELETE FROM chain_links WHERE job_id = ?", (job_id,))


def _row(tx: Tx, job_id: str, set_aside_too: bool) -> Stored | Corrupt | None:
    """Read and decode one job.

    With `set_aside_too`, a job that was set aside counts as sound if its row decodes.
    """
    row = tx.execute(f"{_SELECT} WHERE id = ?", (job_id,)).fetchone()
    return _decode((*row[:2], None, *row[3:]) if set_aside_too else row) if row else None


def sound_or_corrupt(tx: Tx, job_id: str) -> Stored | Corrupt | None:
    return _row(tx, job_id, False)


def get(tx: Tx, job_id: str, *, set_aside_too: bool = False) -> Stored | None:
    found = _row(tx, job_id, set_aside_too)
    return found if isinstance(found, Stored) else None


def definition(tx: Tx, job_id: str | None) -> Job | None:
    """The job as it is, or as it was when it was removed."""
    if job_id is None:
        return None
    if stored := get(tx, job_id):
        return stored.job
    removed = tx.execute(
        "SELECT id, name, NULL, CAST(definition AS BLOB), '{}' FROM removed_jobs WHERE id = ?", (job_id,)
    )
    return next((row.job for row in map(_decode, removed) if isinstance(row, Stored)), None)


def declared(tx: Tx, key: str) -> tuple[str, str] | None:
    """The id and name of the job with this declaration key, whether or not it is sound."""
    return next(tx.execute("SELECT id, name FROM jobs WHERE declaration_key = ?", (key,)), None)


def by_declaration(tx: Tx, key: str) -> Stored | None:
    holder = declared(tx, key)
    return find(tx, holder[0]) if holder else None


def _matches(tx: Tx, table: str, reference: str, order: str) -> list[str]:
    for condition, values in (
        ("id = ?", (reference,)),
        ("name = ?1 COLLATE NOCASE AND name = ?1", (reference,)),
        ("name = ? COLLATE NOCASE", (reference,)),
        ("id BETWEEN ? AND ?", prefix_range(reference)),
    ):
        if found := tx.execute(f"SELECT id FROM {table} WHERE {condition} {order} LIMIT 6", values).fetchall():
            return [job_id for (job_id,) in found]
    return []


def exists(tx: Tx, reference: str) -> bool:
    return bool(_matches(tx, "jobs", reference, ""))


def is_ambiguous(tx: Tx, reference: str) -> bool:
    return len(_matches(tx, "jobs", reference, "")) > 1


def find_id(tx: Tx, reference: str, *, removed_too: bool = False) -> str:
    """The id of the job with this id, name or id prefix. Raises if there is none, or more than one."""
    found = _matches(tx, "jobs", reference, "")
    if len(found) > 1:
        raise UserError(
            say("More than one job matches {name}.", name=repr(reference)),
            say("Use an id: {ids}", ids=", ".join(map(short_id, found))),
        )
    if not found and removed_too:
        found = _matches(tx, "removed_jobs", reference, "ORDER BY removed_at DESC")
    if not found:
        from openclaw_cli.core.remedies import ListJobs, RemediableError

        missing, hint = say("There is no job {name}.", name=repr(reference)), prefix_advice(reference)
        if near := suggestion(reference, names(tx)):
            raise UserError(missing, sentences(hint, near))
        raise RemediableError(missing, sentences(hint, say("List them with:")), ListJobs())
    return found[0]


def find(tx: Tx, reference: str, *, set_aside_too: bool = False) -> Stored:
    row = _row(tx, find_id(tx, reference), set_aside_too)
    assert row
    if isinstance(row, Corrupt):
        raise row.error()
    return row


def find_even_if_removed(tx: Tx, reference: str) -> Job:
    """The job as it is, or as it was when it was removed. Raises as `find` does."""
    job_id = find_id(tx, reference, removed_too=True)
    return definition(tx, job_id) or find(tx, job_id).job


def names(tx: Tx) -> list[str]:
    return [name for (name,) in tx.execute("SELECT name FROM jobs LIMIT 2000")]


def roll(tx: Tx) -> Iterator[tuple[str, str, Literal["enabled", "disabled", "removed"]]]:
    """The id, name and state of every job that is remembered, by id and without decoding any."""
    present = "SELECT id, name, iif(enabled, 'enabled', 'disabled') FROM jobs"
    return tx.execute(f"{present} UNION ALL SELECT id, name, 'removed' FROM removed_jobs ORDER BY id")


def each(tx: Tx, *, disabled_too: bool = True) -> Iterator[Stored | Corrupt]:
    """The jobs, one at a time, in the order of their next run."""
    return _select(tx, "WHERE enabled OR ? ORDER BY next_run_at IS NULL, next_run_at, name", disabled_too)


def listed(tx: Tx, *, disabled_too: bool = True) -> tuple[list[Stored], list[Corrupt]]:
    """The sound jobs and the corrupt ones, each in the order of their next run."""
    rows = list(each(tx, disabled_too=disabled_too))
    return [row for row in rows if isinstance(row, Stored)], [row for row in rows if isinstance(row, Corrupt)]


def due(tx: Tx, until: int, limit: int) -> list[Stored | Corrupt]:
    return list(_select(tx, "WHERE next_run_at <= ? ORDER BY next_run_at LIMIT ?", until, limit))


def upcoming(tx: Tx, limit: int) -> list[Stored]:
    """The jobs that are due first, less those whose next slot is in a pause."""
    is_due = "next_run_at IS NOT NULL AND next_run_at >= coalesce(resumes_at, 0)"
    return _sound(tx, f"WHERE {is_due} ORDER BY next_run_at LIMIT ?", limit)


def paused(tx: Tx, now: int, limit: int) -> tuple[list[Stored], int]:
    """The paused jobs, longest pause first, and how many there are in all."""
    found = _sound(tx, "WHERE resumes_at > ? ORDER BY resumes_at DESC LIMIT ?", now, limit)
    return found, count(tx, "jobs WHERE resumes_at > ?", now)


def next_reminder(tx: Tx) -> int | None:
    """When a reminder is next sent again. It is here so that a gateway with none loads nothing for them."""
    earliest: int | None = scalar(tx, "SELECT min(again_at) FROM reminders WHERE again_at IS NOT NULL")
    return earliest


def in_moving_zone(tx: Tx, after: str, limit: int) -> tuple[list[Stored], str | None]:
    """Read the next `limit` jobs by id. Returns those in the owner's zone or the host's, and the last id read."""
    rows = list(_select(tx, "WHERE id > ? ORDER BY id LIMIT ?", after, limit))
    sound = (row for row in rows if isinstance(row, Stored))
    local = [
        row
        for row in sound
        if isinstance(row.job.schedule, CronSchedule | RruleSchedule) and row.job.tz in (None, LOCAL)
    ]
    return local, rows[-1].id if rows else None


def next_due(tx: Tx) -> int | None:
    earliest: int | None = scalar(tx, "SELECT min(next_run_at) FROM jobs WHERE next_run_at IS NOT NULL")
    return earliest


def watching(tx: Tx) -> list[Stored]:
    """The jobs for which the gateway runs a command or looks at files."""
    return _sound(tx, "WHERE watching")


def followers(tx: Tx, job_id: str) -> list[Stored]:
    return _sound(tx, "WHERE id IN (SELECT job_id FROM chain_links WHERE leader_id = ?) ORDER BY rowid", job_id)


def leaders_of(tx: Tx, job_id: str) -> tuple[str, ...]:
    return tuple(each for (each,) in tx.execute("SELECT leader_id FROM chain_links WHERE job_id = ?", (job_id,)))


def name_of(tx: Tx, job_id: str) -> str | None:
    """A job's name, or None once it is removed."""
    return next((name for (name,) in tx.execute("SELECT name FROM jobs WHERE id = ?", (job_id,))), None)


def removed_at(tx: Tx, job_id: str) -> int | None:
    return next((at for (at,) in tx.execute("SELECT removed_at FROM removed_jobs WHERE id = ?", (job_id,))), None)


def triggered(tx: Tx) -> list[Stored]:
    """The enabled jobs that wait for another job, a command or files."""
    return [*watching(tx), *_sound(tx, "WHERE id IN (SELECT job_id FROM chain_links) AND enabled")]


def failing(tx: Tx, limit: int) -> tuple[list[Stored], int]:
    return _sound(tx, "WHERE failing LIMIT ?", limit), count(tx, "jobs WHERE failing")


def corrupt(tx: Tx) -> list[Corrupt]:
    """The corrupt jobs that were set aside or are watching.

    A watching job has no next run at which its row would be found corrupt, so it is decoded here.
    """
    rows = (*_select(tx, "WHERE fault IS NOT NULL"), *_select(tx, "WHERE watching"))
    return [row for row in rows if isinstance(row, Corrupt)]


def suspect(tx: Tx, due_by: int, day: str, ahead_of: int, limit: int) -> list[Stored | Corrupt]:
    """The jobs that may have a condition: at most `limit` for each reason, each reason with an index of its own."""
    rows = (
        *_select(tx, "WHERE failing LIMIT ?", limit),
        *due(tx, due_by, limit),
        *_select(tx, "WHERE paused_through >= ? LIMIT ?", day, limit),
        *_select(tx, "WHERE warned LIMIT ?", limit),
        *moved_after(tx, ahead_of, limit),
        *corrupt(tx),
    )
    return list({each.id: each for each in rows}.values())


def stale(tx: Tx, now: int, limit: int) -> list[Stored]:
    return _sound(tx, "WHERE stale_at < ? LIMIT ?", now, limit)


def moved_after(tx: Tx, instant: int, limit: int = -1) -> list[Stored]:
    return _sound(tx, "WHERE moved_at > ? LIMIT ?", instant, limit)


def total(tx: Tx) -> int:
    return count(tx, "jobs")


def forget_removed(tx: Tx, before: int) -> int:
    """Drop a few long-removed jobs, with their history and notes."""
    from openclaw_cli.features.sources.tables import habits, seen

    forgotten = tx.execute("SELECT id FROM removed_jobs WHERE removed_at < ? LIMIT 5", (before,)).fetchall()
    for job_id in forgotten:
        tx.execute("DELETE FROM history WHERE job_id = ?", job_id)
        tx.execute("DELETE FROM reminders WHERE job_id = ?", job_id)
        tx.execute("DELETE FROM job_notes WHERE job_id = ?", job_id)
        seen.forget(tx, *job_id)
        habits.forget(tx, *job_id)
        tx.execute("DELETE FROM job_totals WHERE job_id = ?", job_id)
        tx.execute("DELETE FROM removed_jobs WHERE id = ?", job_id)
    return len(forgotten)


def running_since(tx: Tx) -> dict[str, int]:
    """When the oldest run under way began, for each job that has one."""
    running = "SELECT job_id, min(started_at) FROM tasks WHERE status = 'running' AND +job_id IS NOT NULL"
    return dict(tx.execute(f"{running} GROUP BY +job_id"))
