"""What a job that has no times is waiting for, in words."""

from typing import assert_never

from openclaw_cli.core.jobs import (
    AfterSchedule,
    EventSchedule,
    ManualSchedule,
    OnExitSchedule,
    StreamSchedule,
    WatchSchedule,
)
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron import chains
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.store.database import Tx


def trigger_words(tx: Tx, schedule: EventSchedule) -> str:
    match schedule:
        case ManualSchedule():
            return "Only when it is asked to."
        case OnExitSchedule(command):
            return f"When this command ends: {one_line(command)}"
        case AfterSchedule(job_id, status):
            leader = jobs.get(tx, job_id)
            ending = {"ok": "succeeds", "error": "fails", "any": "succeeds or fails"}[status]
            disabled = " That job is disabled." if leader and not leader.job.enabled else ""
            return f"When {one_line(chains.leader_name(tx, job_id))} {ending}.{disabled}"
        case WatchSchedule(paths):
            return f"When files change at: {one_line(', '.join(paths), 400)}"
        case StreamSchedule(command, match=pattern):
            which = f"a line that matches {one_line(pattern)}" if pattern else "a line"
            return f"When this program prints {which}: {one_line(' '.join(command))}"
        case _:
            assert_never(schedule)
