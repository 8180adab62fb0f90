"""Turn changes to watched files into events. A file's new mark is stored with its event, so none is lost."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.text import clip
from openclaw_cli.features.cron import alerts, events, skips
from openclaw_cli.features.cron.slots import Stretch
from openclaw_cli.features.cron.tables import jobs, watched_files
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.triggers.lines import as_text, batches
from openclaw_cli.features.triggers.loops import MOST_RUNS, Activity
from openclaw_cli.features.triggers.tables import event_runs
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store.database import Tx

Marks = Mapping[bytes, str | None]


def shown(path: bytes) -> str:
    """A file's path as one line of text, whatever its name holds."""
    return path.decode(errors="backslashreplace").replace("\n", "\\n").replace("\r", "\\r")


def activity(tx: Tx, job_id: str, *, with_others: bool) -> Activity:
    """The runs of a job and its followers and, `with_others`, those that its files may have started since."""
    chain, running, ended_at, took_ms, began_at = [job_id], set(), 0, 0, 0
    for each in chain:
        chain += (stored.job.id for stored in jobs.followers(tx, each) if stored.job.id not in chain)
        if any(task.status == "running" for task in tasks.active_of_job(tx, each)):
            running.add(each)
        for task in tasks.last_started(tx, each, 1):
            if task.started_at and task.ended_at:
                ended_at = max(ended_at, task.ended_at)
                took_ms += task.ended_at - task.started_at
                began_at = began_at or task.started_at
    others = event_runs.next_of_each_job(tx, began_at, ended_at) if with_others and began_at else []
    for other, start, end in others:
        if other in chain or not start:
            continue
        if end:
            ended_at, took_ms = max(ended_at, end), max(took_ms, end - start)
        else:
            running.add(other)
    return Activity(job_id in running, bool(running), ended_at, took_ms)


def remember(tx: Tx, began: Stored, marks: Marks) -> None:
    """Store marks that are no news to the job."""
    if events.still_waiting(tx, began):
        watched_files.update(tx, began.job.id, marks)


def hand_over(tx: Tx, settings: Settings, began: Stored, marks: Marks, now: int) -> Marks:
    """Queue runs for changed files, and return the marks of those that got one. The rest are still changes later."""
    paths, taken = list(marks), 0
    for batch in batches(map(shown, paths), events.most_bytes(began.job)):
        stored = events.still_waiting(tx, began)
        if not stored:
            break
        if obstacle := events.obstacle(tx, settings, stored, now):
            if obstacle == "budget":
                jobs.save_state(tx, stored.job, alerts.over_budget(stored.state, now))
            break
        events.fire(tx, settings, stored, events.Event(as_text(batch), len(batch)), now)
        taken += len(batch)
    handed_over = {path: marks[path] for path in paths[:taken]}
    watched_files.update(tx, began.job.id, handed_over)
    return handed_over


def tell_of_loop(tx: Tx, began: Stored, paths: Sequence[bytes], now: int) -> None:
    if stored := events.still_waiting(tx, began):
        job, names = stored.job, list(map(shown, paths))
        detail = " " + clip(", ".join(names), 400)
        skips.record(tx, job, "own-change", Stretch(len(names), now, now), now, of_events=True, detail=detail)
        notices.tell(tx, wording.watch_loops(Subject(job.id, job.name), MOST_RUNS, as_text(names)), now)


def note_scanned(tx: Tx, began: Stored) -> None:
    if stored := events.still_waiting(tx, began):
        jobs.save_state(tx, stored.job, replace(stored.state, scanned=True))
