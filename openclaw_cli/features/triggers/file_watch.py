"""Look at a job's watched files again and again, and compare them with what the store last heard.

The first look after a start is like any other, which is how changes made while no gateway ran are noticed.
"""

import asyncio
import os
import time
from functools import partial

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import WatchSchedule
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron import events
from openclaw_cli.features.cron.tables import watched_files
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.triggers import file_changes
from openclaw_cli.features.triggers.file_changes import Changes
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.file_scan import changed_at, scan
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store.database import Tx

_LOOK_SECONDS = 1.0
_REST_FACTOR = 50  # times what a look took, so that a large folder costs 2% of a core
_SETTLE_SECONDS = 0.5
_RESTLESS_SECONDS = 60.0  # a file that never stops changing is told of after this
_PER_TRANSACTION = 1_000


class FileWatch:
    def __init__(self, runtime: Runtime, stored: Stored, schedule: WatchSchedule) -> None:
        self._runtime, self._stored, self._paths = runtime, stored, schedule.paths
        self._scanned = stored.state.scanned
        self._fault = stored.state.source_fault.error if stored.state.source_fault else None
        self._known: dict[bytes, str] = {}
        # A changed file waits here, with its mark and when it was first seen, until two looks agree on it.
        self._unsettled: dict[bytes, tuple[str | None, float]] = {}
        self._cost = 0.0

    async def keep(self) -> None:
        runtime, job = self._runtime, self._stored.job
        self._known = await runtime.read_large(partial(watched_files.of_job, job_id=job.id))
        await self._look()
        runtime.say("job.watching", f"Watching the files of {job.name}", jobId=job.id)
        while True:
            await asyncio.sleep(_SETTLE_SECONDS if self._unsettled else _LOOK_SECONDS)
            await asyncio.sleep(self._cost * (_REST_FACTOR / 10 if self._unsettled else _REST_FACTOR))
            # What changes during a run is looked at when it has ended, and has removed its temporary files.
            if not runtime.read(partial(file_changes.is_running, job_id=job.id)):
                await self._look()

    async def _look(self) -> None:
        runtime = self._runtime
        try:
            old, settled, fault = await asyncio.to_thread(self._compare)
        except (UserError, OSError) as error:
            await self._note(str(error))
            self._cost = max(self._cost, 0.5)
            return
        await self._note(fault)
        parts = old + (await runtime.read_large(partial(self._judge, settled=settled)) if settled else [])
        for part in parts:
            await runtime.write_with_retry(partial(self._record, changes=part))
            for path, mark in part.marks.items():
                if mark is None:
                    self._known.pop(path, None)
                else:
                    self._known[path] = mark
        if not self._scanned and not fault:
            await runtime.write_with_retry(partial(file_changes.note_scanned, began=self._stored))
            self._scanned = True

    def _record(self, tx: Tx, changes: Changes) -> None:
        file_changes.record(tx, self._runtime.settings, self._stored, changes, now_ms())

    async def _note(self, fault: str | None) -> None:
        if fault != self._fault:
            await self._runtime.write_with_retry(lambda tx: events.note_fault(tx, self._stored, fault, now_ms()))
            self._fault = fault

    def _compare(self) -> tuple[list[Changes], dict[bytes, str | None], str | None]:
        """Scan the files, on a thread. Returns those older than the job, those that have changed, and any fault."""
        began, now = time.thread_time(), time.monotonic()
        found = scan(self._paths, str(self._runtime.settings.paths.state))
        hidden = tuple(path + b"/" for path in found.unreadable)
        changed: dict[bytes, str | None] = {
            path: mark for path, mark in found.marks.items() if self._known.get(path) != mark
        }
        changed |= {
            path: None for path in self._known if path not in found.marks and not (path + b"/").startswith(hidden)
        }
        self._cost = time.thread_time() - began
        old = []
        if not self._scanned:
            armed_at = self._stored.state.armed_at_ms or 0
            paths = [path for path in changed if path not in self._known and changed_at(path) < armed_at]
            old = [Changes({path: changed.pop(path) for path in part}) for part in _in_parts(paths)]
        settled = self._settle(changed, now)
        # A folder further down that is closed to us, such as lost+found, is no fault of the job's.
        errors = ((path, found.unreadable.get(os.fsencode(path))) for path in self._paths)
        causes = [f"{path} cannot be read: {error}." for path, error in errors if error]
        return old, settled, one_line(" ".join(causes), 400) or None

    def _settle(self, changed: dict[bytes, str | None], now: float) -> dict[bytes, str | None]:
        """The changes that two looks agree on, or that have waited too long. The rest wait for the next look."""
        before, self._unsettled = self._unsettled, {}
        settled = {}
        for path, mark in changed.items():
            last, since = before.get(path, ("", now))
            if last == mark or now - since > _RESTLESS_SECONDS:
                settled[path] = mark
            else:
                self._unsettled[path] = mark, since
        return settled

    def _judge(self, tx: Tx, settled: dict[bytes, str | None]) -> list[Changes]:
        """Sort the changed files into batches, telling the job's own changes from others. Runs on a thread."""
        suspects, parts = file_changes.suspects(tx, self._stored.job.id), []
        for paths in _in_parts(sorted(settled)):
            changes = Changes()
            parts.append(changes)
            for path in paths:
                changes.add(path, settled[path], changed_at(path), suspects)
        return parts


def _in_parts(paths: list[bytes]) -> list[list[bytes]]:
    return [paths[start : start + _PER_TRANSACTION] for start in range(0, len(paths), _PER_TRANSACTION)]
