"""Look at a job's watched files again and again, and compare them with what the store last heard.

The first look after a start is like any other, which is how changes made while no gateway ran are noticed.
"""

import asyncio
import os
import time
from collections.abc import Iterator
from functools import partial

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import WatchSchedule
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron import events
from openclaw_cli.features.cron.tables import watched_files
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.triggers import file_changes
from openclaw_cli.features.triggers.file_changes import Marks
from openclaw_cli.features.triggers.loops import REST_MS, Activity, LoopGuard
from openclaw_cli.features.triggers.settling import Pending, Settling
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.file_scan import changed_at, is_away, is_being_written, scan
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store.database import Tx

_LOOK_SECONDS = 1.0
_SETTLING_LOOK_SECONDS = 0.5
_REST_FACTOR = 50  # times what a look took, so that a large folder costs 2% of a core
_PER_TRANSACTION = 1_000


class FileWatch:
    def __init__(self, runtime: Runtime, stored: Stored, schedule: WatchSchedule) -> None:
        self._runtime, self._stored, self._paths = runtime, stored, schedule.paths
        self._scanned = stored.state.scanned
        self._fault = stored.state.source_fault.error if stored.state.source_fault else None
        self._known: dict[bytes, str] = {}
        self._drives: dict[bytes, str] = {}  # see `Scan.drives`
        self._settling, self._guard = Settling(is_being_written), LoopGuard()
        self._last_activity: Activity | None = None  # as the last look began
        self._is_at_rest = True  # no run of its own lately, so other jobs' runs are not of its making
        self._is_settling = False
        self._cost = 0.0

    async def keep(self) -> None:
        runtime, job = self._runtime, self._stored.job
        self._learn(await runtime.read_large(partial(watched_files.of_job, job_id=job.id)))
        await self.look()
        runtime.say("job.watching", f"Watching the files of {job.name}", jobId=job.id)
        while True:
            await asyncio.sleep(_SETTLING_LOOK_SECONDS if self._is_settling else _LOOK_SECONDS)
            await asyncio.sleep(self._cost * (_REST_FACTOR / 10 if self._is_settling else _REST_FACTOR))
            await self.look()

    async def look(self) -> None:
        runtime, before = self._runtime, self._activity()
        if before.is_running:
            return  # its temporary files will be gone when it has ended
        try:
            no_news, changed, fault = await asyncio.to_thread(self._compare)
        except (UserError, OSError) as error:
            await self._note(str(error))
            self._cost = max(self._cost, 0.5)
            return
        activity = self._activity()
        during_run = activity.any_running or activity != (self._last_activity or activity)
        self._last_activity = before
        self._is_at_rest &= not during_run
        await self._note(fault)
        for part in _in_parts(no_news):
            await runtime.write_with_retry(partial(file_changes.remember, began=self._stored, marks=part))
            self._learn(part)
        if not self._scanned and not fault:
            await runtime.write_with_retry(partial(file_changes.note_scanned, began=self._stored))
            self._scanned = True
        if changed or self._settling.pending:
            await self._offer(await asyncio.to_thread(self._settle, changed, during_run), activity)
        is_quiet = not (changed or during_run) and now_ms() > activity.ended_at + REST_MS
        if is_quiet and not self._is_at_rest:
            self._guard.at_rest()
            self._is_at_rest, self._last_activity = True, None

    def _activity(self) -> Activity:
        return self._runtime.read(
            partial(file_changes.activity, job_id=self._stored.job.id, with_others=not self._is_at_rest)
        )

    def _settle(self, changed: Marks, during_run: bool) -> dict[bytes, Pending]:
        now = time.monotonic()
        self._settling.see(changed, self._known, now, during_run)
        settled = self._settling.settled(now)
        self._is_settling = len(settled) < len(changed)
        return settled

    async def _offer(self, settled: dict[bytes, Pending], activity: Activity) -> None:
        """Hand the settled changes to the job, unless they are held back as a possible loop."""
        if not settled:
            return
        all_during_run = all(change.during_run for change in settled.values())
        verdict = self._guard.judge(settled, all_during_run, activity, now_ms())
        if verdict == "loop" and self._guard.stopped(settled):
            paths = sorted(settled)
            await self._runtime.write_with_retry(
                lambda tx: file_changes.tell_of_loop(tx, self._stored, paths, now_ms())
            )
        if verdict != "go":
            return
        for part in _in_parts({path: change.mark for path, change in settled.items()}):
            taken = await self._runtime.write_with_retry(partial(self._hand_over, marks=part))
            if not taken:
                return
            self._guard.handed_over(all_during_run, activity)
            self._learn(taken)

    def _hand_over(self, tx: Tx, marks: Marks) -> Marks:
        return file_changes.hand_over(tx, self._runtime.settings, self._stored, marks, now_ms())

    def _learn(self, marks: Marks) -> None:
        """Bring our copy in step with marks that the store has."""
        for path, mark in marks.items():
            copy = self._drives if path.endswith(b"/") else self._known
            self._settling.pending.pop(path, None)
            if mark is None:
                copy.pop(path, None)
            else:
                copy[path] = mark

    async def _note(self, fault: str | None) -> None:
        if fault != self._fault:
            await self._runtime.write_with_retry(lambda tx: events.note_fault(tx, self._stored, fault, now_ms()))
            self._fault = fault

    def _compare(self) -> tuple[Marks, Marks, str | None]:
        """Scan the files, on a thread. Returns the marks that are no news, those that have changed, and any fault."""
        began = time.thread_time()
        found = scan(self._paths, str(self._runtime.settings.paths.state))
        missing = self._known.keys() - found.marks.keys()
        away = [
            folder
            for folder, identity in self._drives.items()
            if any(path.startswith(folder) for path in missing) and is_away(folder, identity)
        ]
        hidden = (*away, *(path + b"/" for path in found.unreadable))
        changed: dict[bytes, str | None] = {
            path: mark for path, mark in found.marks.items() if self._known.get(path) != mark
        }
        changed |= {path: None for path in missing if not (path + b"/").startswith(hidden)}
        self._cost = time.thread_time() - began
        no_news: dict[bytes, str | None] = {
            folder: identity
            for folder, identity in found.drives.items()
            if self._drives.get(folder) != identity and folder not in away
        }
        if not self._scanned:
            armed_at = self._stored.state.armed_at_ms or 0
            older = [path for path in changed if path not in self._known and changed_at(path) < armed_at]
            no_news |= {path: changed.pop(path) for path in older}
        return no_news, changed, self._fault_in(found.unreadable, away)

    def _fault_in(self, unreadable: dict[bytes, str], away: list[bytes]) -> str | None:
        # A folder further down that is closed to us, such as lost+found, is no fault of the job's.
        errors = ((path, unreadable.get(os.fsencode(path))) for path in self._paths)
        causes = [f"{path} cannot be read: {error}." for path, error in errors if error]
        causes = causes or [f"{file_changes.shown(each)} has gone with its files. Is it mounted?" for each in away]
        return one_line(" ".join(causes), 400) or None


def _in_parts(marks: Marks) -> Iterator[Marks]:
    paths = sorted(marks)
    for start in range(0, len(paths), _PER_TRANSACTION):
        yield {path: marks[path] for path in paths[start : start + _PER_TRANSACTION]}
