"""Jobs that wait for events which cannot come, or whose events were dropped."""

from collections.abc import Iterator

from openclaw_cli.core.conditions import Condition
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.jobs import StreamSchedule
from openclaw_cli.core.phrases import say
from openclaw_cli.core.remedies import openclaw
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron.chains import leader_ids
from openclaw_cli.features.cron.conditions import about, why_of
from openclaw_cli.features.cron.tables import history, jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.database import Tx

STREAM_FAILURES = 3  # in a row; fewer are mended by starting it again
DROPPED_MS = HOUR


def conditions(look: Look) -> Iterator[Condition]:
    tx, now = look.tx, look.now
    for row in jobs.triggered(tx):
        schedule, fault, why = row.job.schedule, row.state.source_fault, why_of(row)
        removed = [each for each in leader_ids(row.job) if jobs.name_of(tx, each) is None]
        if removed:
            yield _orphan(tx, row, removed[0], now)
        elif fault and not isinstance(schedule, StreamSchedule):
            yield about(
                row,
                "error",
                "trigger_broken",
                say("Not watching"),
                say("sees no changes. {error}", error=fault.error),
                why,
                fault.since_ms,
            )
        elif fault and fault.failures >= STREAM_FAILURES:
            detail = say(
                "has lost its stream {failures:,} times in a row, and keeps starting it. {error}",
                failures=fault.failures,
                error=fault.error,
            )
            yield about(row, "error", "trigger_broken", say("Stream failing"), detail, why, fault.since_ms)
        if (dropped := row.state.dropped_at_ms) and now - dropped < DROPPED_MS:
            detail = say("has dropped events that it could not keep up with.")
            yield about(row, "warn", "events_dropped", say("Events dropped"), detail, why, dropped)


def _orphan(tx: Tx, row: Stored, leader_id: str, now: int) -> Condition:
    gone = jobs.definition(tx, leader_id)
    name, since = one_line(gone.name, 60) if gone else short_id(leader_id), jobs.removed_at(tx, leader_id)
    remedy = openclaw(f"cron edit {short_id(row.job.id)} --after JOB")
    if gone and gone.delete_after_run and history.recent_statuses(tx, gone.id, 1) == ["ok"]:
        return about(
            row,
            "warn",
            "trigger_broken",
            say("Chain ended"),
            say("follows {name}, which is removed, so nothing starts it again.", name=name),
            openclaw(f"cron rm {short_id(row.job.id)}"),
            since or now,
            "never",
        )
    return about(
        row,
        "error",
        "trigger_broken",
        say("Chain broken"),
        say("follows {name}, which is removed, so nothing starts it.", name=name),
        remedy,
        since or now,
    )
