"""Keep what a person changed in a stored job, in a chat or by `cron edit`, before its file is applied over it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from openclaw_cli.config.files import write_private
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron.edit import Saved
from openclaw_cli.features.cron.job_file import dump_jobs
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx

_SWITCH = "job-file-applied:"  # and a file's path: when it was last applied


def note_applied(tx: Tx, files: Iterable[str], now: int) -> None:
    for file in files:
        switches.put(tx, _SWITCH + file, str(now))


def edited_by_hand(tx: Tx, changes: Sequence[Saved]) -> list[Job]:
    """The jobs that are about to be overwritten, and that did not come from a file as they are."""
    return [each.old for each in changes if each.old and _is_edited(tx, each.old, each.new.job)]


def _is_edited(tx: Tx, old: Job, new: Job) -> bool:
    if replace(old, enabled=new.enabled, updated_at_ms=new.updated_at_ms, managed_by=new.managed_by) == new:
        return False
    if not old.managed_by:
        return True
    return old.updated_at_ms > int(switches.get(tx, _SWITCH + old.managed_by) or old.created_at_ms)


def keep(paths: Paths, edited: Sequence[Job], now: int) -> str:
    """Save the jobs as a job file, and return a warning that says where."""
    file = paths.kept / f"jobs-{now}.toml"
    file.parent.mkdir(mode=0o700, exist_ok=True)
    write_private(file, dump_jobs(edited))
    names = one_line(", ".join(job.name for job in edited))
    return f"{names}: what was set outside the job file is replaced. A copy is in {file}"
