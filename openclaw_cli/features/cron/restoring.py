"""Keep a restored backup from repeating what the store that it replaces has done since.

The backup's jobs come back as they were. Only the record of what has happened is carried over.
"""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.phrases import say
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.features.cron import skips
from openclaw_cli.features.cron.slots import Stretch, stretch_between
from openclaw_cli.features.cron.tables import jobs, watched_files
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.ledger import gateways
from openclaw_cli.ledger.control import cancel
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import scalar

_RAN = str(say("It ran after the backup that was restored."))
_LAST_SLOT_RUN = """SELECT max(json_extract(entry, '$.scheduledAtMs')) FROM history
    WHERE job_id = ? AND status <> 'skipped' AND json_valid(entry)"""


def carry_over(restored: Tx, replaced: Tx, settings: Settings, now: int) -> None:
    gateways.forget(restored)  # the one that ran when the backup was made has not crashed
    _keep_sent_and_decided(restored, replaced)
    for task in tasks.active(restored):
        later = tasks.get(replaced, task.id)
        has_history = scalar(replaced, "SELECT 1 FROM history WHERE job_id = ? AND task_id = ?", task.job_id, task.id)
        if has_history or (later and later.status != "queued"):
            cancel(restored, settings, task.id, _RAN, now)
    for stored in jobs.listed(restored, disabled_too=False)[0]:
        _pass_slots_run(restored, replaced, stored, now)
        _keep_files_handled(restored, replaced, stored)


def _keep_sent_and_decided(restored: Tx, replaced: Tx) -> None:
    for (message,) in restored.execute("SELECT id FROM deliveries WHERE status <> 'delivered'").fetchall():
        if scalar(replaced, "SELECT status FROM deliveries WHERE id = ?", message) == "delivered":
            sent = "UPDATE deliveries SET status = 'delivered', owner = NULL, error = NULL WHERE id = ?"
            restored.execute(sent, (message,))
    # A flow's approval is asked for again, since the restored flow still waits for it.
    waiting = "SELECT id FROM inbox WHERE action IS NOT NULL AND decision IS NULL AND flow_id IS NULL"
    for item in restored.execute(waiting).fetchall():
        decided = "SELECT decision, archived_at, id FROM inbox WHERE id = ? AND decision IS NOT NULL"
        for row in replaced.execute(decided, item):
            restored.execute("UPDATE inbox SET decision = ?, archived_at = ?, read = 1 WHERE id = ?", row)


def _pass_slots_run(restored: Tx, replaced: Tx, stored: Stored, now: int) -> None:
    """Move the job on to after the last slot that has run. A one-shot that has run ends."""
    job, state = stored.job, stored.state
    last = scalar(replaced, _LAST_SLOT_RUN, job.id)
    if last is None or last <= (state.last_slot_ms or 0) or last < (state.next_run_at_ms or 0):
        return
    first = state.next_run_at_ms
    if job.is_one_shot:
        skips.record(restored, job, "already-ran", Stretch(1, last, last), now)
        jobs.disable(restored, job, replace(state, next_run_at_ms=None, last_slot_ms=last, ended=_RAN), now)
    elif first is not None:
        skips.record(restored, job, "already-ran", stretch_between(job, first, last), now)
        state = replace(state, last_slot_ms=last, backoff_from_ms=None, paced_from_ms=None)
        jobs.save_state(restored, job, replace(state, next_run_at_ms=next_slot(job.schedule, last, job.id)))


def _keep_files_handled(restored: Tx, replaced: Tx, stored: Stored) -> None:
    """Take over the list of watched files, unless a run for some of them is still owed."""
    job_id = stored.job.id
    later = jobs.get(replaced, job_id) if stored.state.armed_at_ms else None
    if later and later.state.armed_at_ms == stored.state.armed_at_ms and not tasks.active_of_job(replaced, job_id):
        watched_files.forget(restored, job_id)
        watched_files.update(restored, job_id, watched_files.of_job(replaced, job_id))
