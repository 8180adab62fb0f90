"""A job's history, as OpenClaw prints it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from openclaw_cli.core.record import present
from openclaw_cli.core.text import plural
from openclaw_cli.core.times import iso_local
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.features.cron.tables.history import Entry
from openclaw_cli.ledger import run_ids
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx

_ISO_KEYS = {"ts": "tsIso", "runAtMs": "runAtIso", "nextRunAtMs": "nextRunAtIso"}


def search_history(
    tx: Tx, reference: str | None, wanted: history.Filter, limit: int, offset: int = 0, *, oldest_first: bool = False
) -> tuple[Iterator[Entry], int]:
    """One page of a job's history or of all jobs', and how many entries match in all. The job may have been removed."""
    ids = run_ids.resolve(tx, wanted.run_id) if wanted.run_id else None
    task = tasks.get(tx, ids.task_id or "") if ids else None
    if task:
        wanted = msgspec.structs.replace(wanted, run_id=task.root)
        reference = reference or task.job_id
    job_id = None if reference is None else jobs.find_id(tx, reference, removed_too=True)
    return history.search(tx, job_id, wanted, limit, offset, oldest_first)


def entry_json(entry: Entry) -> dict[str, Any]:
    fields = entry.as_json()
    times = {iso: iso_local(fields[key]) for key, iso in _ISO_KEYS.items() if key in fields}
    return fields | times | present(cause=entry.error_reason)


def outcome_words(entry: Entry) -> str:
    slots = f"{plural(entry.slots, 'event' if entry.events else 'slot')}: " if entry.slots and entry.slots > 1 else ""
    warned = " ".join(each.message for each in entry.warnings)
    return slots + (entry.error or warned or entry.summary or entry.reason or "")
