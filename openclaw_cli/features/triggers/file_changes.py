"""Turn changes to watched files into events. A file's new mark is stored with its event, so each is told once."""

import math

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.text import clip
from openclaw_cli.features.cron import events, skips
from openclaw_cli.features.cron.slots import Stretch
from openclaw_cli.features.cron.tables import jobs, watched_files
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.triggers.lines import as_text, batches
from openclaw_cli.features.triggers.own_changes import MOST_ECHOES, Suspect, can_write
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notices, wording
from openclaw_cli.store.database import Tx

_RUNS_LOOKED_AT = 20
_CLOCK_SLACK_MS = 20  # a file's times come from a coarser clock than ours


class Changes(msgspec.Struct):
    marks: dict[bytes, str | None] = {}
    news: list[str] = []
    own: list[str] = []
    looping: list[str] = []
    echoes: int = MOST_ECHOES  # the least among `news`

    def add(self, path: bytes, mark: str | None, at: int, suspects: list[Suspect]) -> None:
        self.marks[path], name = mark, shown(path)
        run = next((each for each in suspects if each.began - _CLOCK_SLACK_MS <= at <= each.ended), None)
        verdict = run.judge(name, gone=mark is None) if run else None
        if verdict == "own":
            self.own.append(name)
        elif verdict == "loop":
            self.looping.append(name)
        else:
            self.news.append(name)
            self.echoes = min(self.echoes, run.echoes + 1 if run else 0)


def shown(path: bytes) -> str:
    """A file's path as one line of text, whatever its name holds."""
    return path.decode(errors="backslashreplace").replace("\n", "\\n").replace("\r", "\\r")


def suspects(tx: Tx, job_id: str) -> list[Suspect]:
    """The latest runs of the job, and of the jobs that follow it, which could otherwise close a loop."""
    found, chain = [], [job_id]
    for each in chain:
        chain += (stored.job.id for stored in jobs.followers(tx, each) if stored.job.id not in chain)
        for task in tasks.last_started(tx, each, _RUNS_LOOKED_AT):
            spec = tasks.readable_spec(tx, task.id)
            if task.started_at and spec and can_write(spec):
                found.append(Suspect(spec, task.started_at, task.ended_at or math.inf))
    return found


def is_running(tx: Tx, job_id: str) -> bool:
    return any(task.status == "running" for task in tasks.active_of_job(tx, job_id))


def record(tx: Tx, settings: Settings, began: Stored, changes: Changes, now: int) -> None:
    stored = events.still_waiting(tx, began)
    if not stored:
        return
    job = stored.job
    watched_files.update(tx, job.id, changes.marks)
    if own := changes.own + changes.looping:
        names = " " + clip(", ".join(own), 400)
        skips.record(tx, job, "own-change", Stretch(len(own), now, now), now, of_events=True, detail=names)
    if changes.looping:
        notices.tell(tx, wording.watch_loops(Subject(job.id, job.name), MOST_ECHOES + 1, as_text(changes.looping)), now)
    for batch in batches(changes.news, events.most_bytes(job)):
        event = events.Event(as_text(batch), len(batch), changes.echoes)
        events.fire(tx, settings, jobs.find(tx, job.id), event, now)


def note_scanned(tx: Tx, began: Stored) -> None:
    if stored := events.still_waiting(tx, began):
        jobs.save_state(tx, stored.job, replace(stored.state, scanned=True))
