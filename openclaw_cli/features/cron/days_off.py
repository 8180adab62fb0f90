"""What the scheduler does for a job with --workdays. Only such a job loads this module."""

from openclaw_cli.core import workdays
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.jobs import Job
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx


def tell_if_unknown(tx: Tx, job: Job, now: int) -> None:
    """Tell the owner that this year's days off are not known, once for each country and year."""
    assert job.workdays
    year, switch = workdays.day_of(job, now).year, f"workdays-unknown:{job.workdays}"
    if not workdays.is_known(job.workdays, year) and switches.get(tx, switch) != str(year):
        switches.put(tx, switch, str(year))
        notices.tell(tx, wording.workdays_unknown(Subject(job.id, job.name), job.workdays, year), now)
