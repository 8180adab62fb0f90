"""Run one child to its end, within limits of time and output."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.process import waiters
from openclaw_cli.host.process.family import Family, signal_group
from openclaw_cli.host.process.output import Output
from openclaw_cli.host.process.owner import Owner

TERM_GRACE_SECONDS = 2.0
# After the child has exited, how long what it left in the background may go on before it is ended.
_LINGER_SECONDS = 0.5
# A child that ends within this time has its pipes read at its end, which costs less than having the loop watch them.
_UNWATCHED_SECONDS = 0.005
_CHUNK = 65_536

Expired = Literal["timeout", "no-output"]


class FailedStage(NamedTuple):
    """A command that failed before a `|`."""

    program: str  # empty if it has no plain name
    exit_code: int


class ProcessResult(msgspec.Struct, frozen=True):
    exit_code: int  # negative for a signal
    stdout: str
    stderr: str
    expired: Expired | None = None
    stdout_dropped: int = 0  # bytes that were left out of its middle
    large: tuple[Output, Output] | None = None  # if set, `stdout` and `stderr` hold only the ends of these
    left_running: tuple[str, ...] = ()  # the names of the processes that outlasted it, and were ended
    failed_stages: tuple[FailedStage, ...] = ()  # filled in by a caller that watched for them


class Attached(Protocol):
    """The callbacks for a child that shares our stdin and terminal."""

    def started(self, leader: int) -> None: ...

    def echo(self, stream: int, chunk: bytes) -> None:
        """Pass on a chunk of the child's output. Stream 0 is its stdout, and 1 its stderr."""


class _Child:
    """A running child's output and exit.

    Exit is watched apart from end of file, because a grandchild can hold the pipes open for ever.
    """

    def __init__(
        self, max_bytes: int, on_output: Callable[[str], None] | None, secrets: Sequence[str], attached: Attached | None
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.outputs = (Output(max_bytes, secrets), Output(max_bytes, secrets))
        self.last_output = self.loop.time()
        self.process: subprocess.Popen[bytes] | None = None
        self.exited = False
        self.called_off = threading.Event()
        self._failure: Exception | None = None
        self._on_output = on_output
        self._attached = attached
        self._changed: asyncio.Future[None] | None = None
        self._watched: set[Output] = set()

    async def start(self, spawn: waiters.Start) -> "subprocess.Popen[bytes]":
        """Start the child on this thread, and watch for its exit."""
        process = self.process = spawn()
        try:
            if self._attached:
                self._attached.started(process.pid)
            await asyncio.sleep(0)  # in a burst, a quick command ends meanwhile and needs no thread
        finally:
            if process.poll() is None:
                waiters.start_and_wait(lambda: process, self._started, self._exit)
            else:
                self._exit()
        return process

    async def start_off_the_loop(self, spawn: waiters.Start) -> "subprocess.Popen[bytes]":
        """Start the child on the thread that waits for it.

        A cancel calls the start off. If it is under way, the cancel waits for it, or nobody would end the child.
        """
        waiters.start_and_wait(spawn, self._started, self._exit)
        try:
            await self.until(self._is_past_start, None)
        finally:
            while not self._is_past_start():
                self.called_off.set()
                with contextlib.suppress(asyncio.CancelledError):
                    await self.until(self._is_past_start, None)
        if self._failure:
            raise self._failure
        assert self.process
        return self.process

    def _started(self, result: "subprocess.Popen[bytes] | Exception") -> None:
        if isinstance(result, Exception):
            self._failure = result
        else:
            self.process = result
        self.last_output = self.loop.time()
        self._notice()

    def _is_past_start(self) -> bool:
        return bool(self.process or self._failure)

    def send(self, process: "subprocess.Popen[bytes]", data: bytes) -> None:
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            self._unsent = memoryview(data)
            self.loop.add_writer(process.stdin, self._feed, process)

    def _watch_output(self) -> None:
        for output in self.outputs:
            if output.open and output not in self._watched:
                self._watched.add(output)
                self.loop.add_reader(output.descriptor, self._read, output)

    def _feed(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        try:
            self._unsent = self._unsent[os.write(process.stdin.fileno(), self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self.close_input(process)

    def close_input(self, process: "subprocess.Popen[bytes]") -> None:
        if process.stdin and not process.stdin.closed:
            self.loop.remove_writer(process.stdin)
            process.stdin.close()

    def _read(self, output: Output) -> None:
        try:
            chunk = os.read(output.descriptor, _CHUNK)
        except BlockingIOError:
            return
        if chunk:
            self.last_output = self.loop.time()
            if self._attached:
                self._attached.echo(self.outputs.index(output), chunk)
            self._pass_on(output, chunk)
        else:
            self.close(output)
            self._notice()

    def _pass_on(self, output: Output, chunk: bytes) -> None:
        masked = output.keep(chunk)
        if self._on_output and (text := output.decode(masked)):
            self._on_output(text)

    def close(self, output: Output) -> None:
        if output.open:
            output.open = False
            if output in self._watched:
                self.loop.remove_reader(output.descriptor)
            os.close(output.descriptor)
            output.close_child_end()
            self._pass_on(output, b"")

    def _exit(self) -> None:
        self.exited = True
        self._notice()
        self._read_rest()

    def _read_rest(self) -> None:
        for output in self.outputs * 2:  # what it wrote, and then the end of file
            if output.open:
                self._read(output)

    def _notice(self) -> None:
        if self._changed and not self._changed.done():
            self._changed.set_result(None)

    def drained(self) -> bool:
        return self.exited and not (self.outputs[0].open or self.outputs[1].open)

    async def until(self, condition: Callable[[], bool], deadline: float | None) -> bool:
        if condition():
            return True
        timer = None if deadline is None else self.loop.call_at(deadline, self._notice)
        try:
            while not condition() and (deadline is None or self.loop.time() < deadline - 0.001):
                self._changed = self.loop.create_future()
                await self._changed
        finally:
            if timer:
                timer.cancel()
        return condition()

    async def wait_for_exit(self, timeout: float | None, quiet_timeout: float | None) -> Expired | None:
        began = self.loop.time()
        end = None if timeout is None else began + timeout
        try:
            if await self.until(lambda: self.exited, began + _UNWATCHED_SECONDS) and self.drained():
                return None
        finally:
            self._watch_output()
        while True:
            quiet_end = None if quiet_timeout is None else self.last_output + quiet_timeout
            heard = self.last_output
            deadline = min((each for each in (end, quiet_end) if each is not None), default=None)
            if await self.until(lambda: self.exited, deadline):
                await self.until(self.drained, self.loop.time() + _LINGER_SECONDS)
                return None
            if deadline == end:
                return "timeout"
            if heard == self.last_output:
                return "no-output"

    async def detach(self) -> None:
        """Hand the open pipes to a detached `cat`, since a program whose pipe has no reader dies at its next write."""
        for output in self.outputs:
            if output.open:
                self.loop.remove_reader(output.descriptor)
                os.set_blocking(output.descriptor, True)
                await asyncio.to_thread(
                    subprocess.run, ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"], stdin=output.descriptor,
                    stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd="/", env={}, start_new_session=True,
                )  # fmt: skip

    async def end(self, owner: Owner, leader: int) -> tuple[str, ...]:
        """End the child, if it still runs, and its descendants. Returns the names of those that outlasted it."""
        has_exited = self.exited
        if has_exited and not owner.may_have_descendants(leader):
            return ()
        # One that holds the pipes has had its time already.
        linger = _LINGER_SECONDS if self.drained() else 0
        names = await end_family(owner.family(leader), leader, linger=linger)
        await self.until(lambda: self.exited, self.loop.time() + TERM_GRACE_SECONDS)
        self._read_rest()
        return names if has_exited else ()


async def end_family(family: Family, leader: int, *, linger: float = 0) -> tuple[str, ...]:
    """End a child's family, and return the names of those that were still running. A cancel cuts their grace short."""
    ending = asyncio.get_running_loop().run_in_executor(
        None, lambda: family.end(linger=linger, grace=TERM_GRACE_SECONDS)
    )
    try:
        return tuple(each.name for each in await asyncio.shield(ending))
    except asyncio.CancelledError:
        family.hurry.set()
        await asyncio.wait([ending])
        raise
    finally:
        signal_group(leader, signal.SIGKILL)  # even where processes cannot be listed


async def run_process(
    owner: Owner,
    argv: Sequence[str],
    *,
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str],
    max_bytes: int,
    input: str | bytes | None = None,
    timeout: float | None = None,
    quiet_timeout: float | None = None,
    on_output: Callable[[str], None] | None = None,
    on_stdout: Callable[[bytes], None] | None = None,
    secrets: Sequence[str] = (),
    attached: Attached | None = None,
    large_from: int | None = None,
    keep_background: bool = False,
    pass_fds: Sequence[int] = (),
    not_before: float = 0,
) -> ProcessResult:
    """Run a program to its end, and return its exit code and output.

    However this ends, cancellation included, all of the child's descendants end with it.

    With `keep_background`, a child that exits by itself leaves them running.

    `secrets` are masked as they come, pipe by pipe: once output is mixed or cut, a secret is no longer in one piece.

    `not_before` is a moment on the monotonic clock. A child that is cancelled before then never starts.
    """
    child = _Child(max_bytes, on_output, secrets, attached)
    stdout, stderr = child.outputs
    stdout.on_chunk = on_stdout
    stdin = None if attached else subprocess.PIPE if input else subprocess.DEVNULL

    def spawn() -> "subprocess.Popen[bytes]":
        try:
            return owner.spawn(
                argv,
                env,
                cwd=cwd,
                stdin=stdin,
                stdout=stdout.child_end,
                stderr=stderr.child_end,
                keep_terminal=bool(attached),
                pass_fds=pass_fds,
                not_before=not_before,
                called_off=child.called_off,
            )
        except (OSError, ValueError) as error:
            raise start_failure(argv[0], cwd, error) from None
        finally:
            stdout.close_child_end()
            stderr.close_child_end()

    # A change of thread costs more than a quick start. The signal that a child has stopped goes to the thread that
    # started it, so an attached one needs this thread.
    uses_thread = (owner.starts_are_slow or not_before > 0) and not attached
    left: tuple[str, ...] = ()
    is_detached = False
    try:
        try:
            process = await (child.start_off_the_loop(spawn) if uses_thread else child.start(spawn))
            child.send(process, input.encode() if isinstance(input, str) else input or b"")
            expired = await child.wait_for_exit(timeout, quiet_timeout)
            if keep_background and not expired:
                await child.detach()
                is_detached = True
        finally:
            if child.process and not is_detached:
                left = await child.end(owner, child.process.pid)
    finally:
        child.close(stderr)
        child.close(stdout)
        if child.process:
            child.close_input(child.process)
            owner.forget(child.process.pid)
    code = -signal.SIGKILL if process.returncode is None else process.returncode
    if large_from is not None and stdout.size + stderr.size >= large_from:
        return ProcessResult(code, stdout.ending(), stderr.ending(), expired, stdout.dropped, child.outputs, left)
    return ProcessResult(code, stdout.text(), stderr.text(), expired, stdout.dropped, None, left)


def start_failure(program: str, cwd: str | os.PathLike[str] | None, error: OSError | ValueError) -> UserError:
    if cwd is not None and not os.path.isdir(cwd):
        return UserError(f"The working directory {cwd} does not exist.", "Create it, or point the job at another.")
    cause = error.strerror if isinstance(error, OSError) else error
    return UserError(f"Cannot start {program}: {cause}.", "Check that it is installed, executable and on the PATH.")
