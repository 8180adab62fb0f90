"""Supervise a stream job's program, and turn its lines into events."""

import asyncio
import contextlib
import sys
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import msgspec

from openclaw_cli.config.paths import expanded
from openclaw_cli.core.durations import format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import StreamSchedule
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron import events
from openclaw_cli.features.cron.slots import retry_delay_ms
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.triggers.lines import Lines, as_text, batches
from openclaw_cli.host import line_matcher
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.piped import PipedProcess
from openclaw_cli.runner.command import how_it_ended, state_variable
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store.database import Tx

QUIET_MS = 250
STEADY_SECONDS = 60.0  # a program that has lived this long is no longer failing
_OLDEST_BATCH = 20  # times the quiet, or a steady trickle would wait until it had filled a batch
_BYTES_A_SECOND = 2 * 1024 * 1024  # beyond this the pipe fills, and the program waits
_PAUSE_AFTER_DROP_SECONDS = 1.0
_LOOK_SECONDS = 2.0  # for the exit of a program whose own child holds the pipe open

_Pipes = tuple[asyncio.StreamWriter, asyncio.StreamReader]


class Stream:
    def __init__(self, runtime: Runtime, stored: Stored, schedule: StreamSchedule) -> None:
        self._runtime, self._stored, self._schedule = runtime, stored, schedule
        self._most_bytes = events.most_bytes(stored.job)
        self._quiet = (schedule.batch_ms or QUIET_MS) / 1000
        self._failing = stored.state.source_fault is not None
        self._batch: list[str] = []
        self._opened = self._heard = 0.0  # when the batch got its first line, and its last
        self._last_line = ""

    async def supervise(self) -> None:
        """Run the program and restart it, until cancelled. Any exit is a failure, since a stream is meant to go on."""
        runtime, job = self._runtime, self._stored.job
        while True:
            try:
                error = f"The stream's program {how_it_ended(await self._run(), self._last_line)}"
            except UserError as problem:
                error = str(problem)
            except Exception as problem:  # our own fault must become a condition too
                runtime.complain("Stream", problem)
                error = f"Internal error: {problem!r}"
            error = one_line(error, 400)
            failures = await self._note(error)
            delay = retry_delay_ms(max(failures, 1))
            said = f"Starting the stream of {job.name} again in {format_duration(delay)}. {error}"
            runtime.say("job.stream_ended", said, jobId=job.id, delayMs=delay)
            await asyncio.sleep(delay / 1000)

    async def _note(self, error: str | None) -> int:
        self._failing = error is not None
        return await self._runtime.write_with_retry(lambda tx: events.note_fault(tx, self._stored, error, now_ms()))

    @contextlib.asynccontextmanager
    async def _started(self, argv: Sequence[str], cwd: Path) -> AsyncIterator[tuple[PipedProcess, _Pipes]]:
        runtime = self._runtime
        ours = {"OPENCLAW_JOB_ID": self._stored.job.id, "OPENCLAW_HOOK_CHAIN": self._stored.state.hook_chain}
        env = {**runtime.owner.environment, **state_variable(runtime.settings), **ours}
        process = PipedProcess(runtime.owner, argv, env, cwd, one_output=True)
        try:
            yield process, await process.streams(lambda: None, 256 * 1024)
        finally:
            await process.end(save_seconds=0)

    async def _run(self) -> int:
        settings, schedule, job = self._runtime.settings, self._schedule, self._stored.job
        await settings.policy.refresh()
        settings.policy.check_automation()
        folder = expanded(schedule.cwd) if schedule.cwd else settings.agent(job.agent_id).workspace
        if not schedule.cwd:
            await asyncio.to_thread(folder.mkdir, 0o700, parents=True, exist_ok=True)
        async with contextlib.AsyncExitStack() as stack:
            matcher = None
            if schedule.match is not None:
                argv = (sys.executable, "-I", "-S", "-W", "ignore", line_matcher.__file__, schedule.match)
                _, matcher = await stack.enter_async_context(self._started(argv, Path("/")))
            process, (_, output) = await stack.enter_async_context(self._started(schedule.command, folder))
            self._runtime.say("job.watching", f"Watching the stream of {job.name}", jobId=job.id)
            try:
                await self._read(process, output, matcher)
            finally:
                await self._store(everything=True)
            code = await process.exit_code(within=_LOOK_SECONDS)
            if code is None:
                raise UserError("The stream's program closed its output.")
            return code

    async def _read(self, process: PipedProcess, output: asyncio.StreamReader, matcher: _Pipes | None) -> None:
        lines, began, self._last_line = Lines(), time.monotonic(), ""
        while True:
            chunk: bytes | None = None
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._seconds_left() if self._batch else _LOOK_SECONDS):
                    chunk = await output.read(min(4 * self._most_bytes, 16 * 1024))
            if chunk is None and not self._batch and await process.exit_code(within=0) is not None:
                chunk = b""
            if chunk is not None:
                await self._take(lines.feed(chunk), matcher)
            if chunk == b"":
                return
            await self._store(everything=self._seconds_left() <= 0)
            if self._failing and time.monotonic() - began > STEADY_SECONDS:
                await self._note(None)
            await asyncio.sleep(len(chunk or b"") / _BYTES_A_SECOND)

    def _seconds_left(self) -> float:
        return min(self._heard + self._quiet, self._opened + _OLDEST_BATCH * self._quiet) - time.monotonic()

    async def _take(self, text: str, matcher: _Pipes | None) -> None:
        lines = list(filter(str.strip, text.split("\n")))
        if not lines:
            return
        self._last_line = lines[-1]
        if matcher:
            lines = await self._matching(lines, *matcher)
        if lines:
            self._heard = time.monotonic()
            self._opened = self._opened if self._batch else self._heard
            self._batch += lines

    async def _matching(self, lines: list[str], ask: asyncio.StreamWriter, hear: asyncio.StreamReader) -> list[str]:
        def count(tx: Tx) -> None:
            if stored := events.still_waiting(tx, self._stored):
                events.drop(tx, stored, "slow-match", slow, now_ms())

        ask.write(msgspec.json.encode(lines) + b"\n")
        try:
            hits, slow = msgspec.json.decode(await hear.readline(), type=tuple[list[int], int])
        except msgspec.DecodeError:
            raise UserError("The process that matches the stream's lines has ended.") from None
        if slow:
            await self._runtime.write_with_retry(count)
        return [lines[index] for index in hits]

    async def _store(self, *, everything: bool) -> None:
        """Fire an event for each full batch. With `everything`, fire one for the open batch too."""
        closed = list(batches(self._batch, self._most_bytes))
        self._batch = closed.pop() if closed and not everything else []
        if not closed:
            return
        self._opened = self._heard

        def fire(tx: Tx) -> bool:
            fates = []
            for batch in closed:
                if stored := events.still_waiting(tx, self._stored):
                    event = events.Event(as_text(batch), len(batch))
                    fates.append(events.fire(tx, self._runtime.settings, stored, event, now_ms()))
            return "dropped" in fates

        if await self._runtime.write_with_retry(fire) and not everything:
            await asyncio.sleep(_PAUSE_AFTER_DROP_SECONDS)
