"""A child that we exchange lines with: its pipes as asyncio streams, and its end."""

import asyncio
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from openclaw_cli.host.process.child import TERM_GRACE_SECONDS, end_family, start_failure
from openclaw_cli.host.process.owner import Owner

MESSAGE_MAX_BYTES = 16 * 1024 * 1024
# Enough to find its program and its own sign-in. Our keys are not among these.
_INHERITED = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_CONFIG_HOME")
_STDERR_BYTES = 64 * 1024
_POLL_SECONDS = 0.05


def inherited_environment() -> dict[str, str]:
    """The variables that are passed on to an outside program which the config names."""
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


class _Messages(asyncio.StreamReaderProtocol):
    """Read lines, and call `on_flood` for one that is too long. An SDK would gather a line of any length."""

    def __init__(self, reader: asyncio.StreamReader, on_flood: Callable[[], None]) -> None:
        super().__init__(reader)
        self._on_flood = on_flood
        self._line_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._line_bytes = len(data.rpartition(b"\n")[2]) + (0 if b"\n" in data else self._line_bytes)
        if self._line_bytes > MESSAGE_MAX_BYTES:
            self._on_flood()
        else:
            super().data_received(data)


class _Stderr(asyncio.Protocol):
    def __init__(self) -> None:
        self.tail = b""

    def data_received(self, data: bytes) -> None:
        self.tail = (self.tail + data)[-_STDERR_BYTES:]


class PipedProcess:
    def __init__(
        self,
        owner: Owner,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        *,
        one_output: bool = False,
        pass_fds: Sequence[int] = (),
    ) -> None:
        stderr = subprocess.STDOUT if one_output else subprocess.PIPE
        try:
            self._child = owner.spawn(
                argv, env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, pass_fds=pass_fds
            )
        except (OSError, ValueError) as error:
            raise start_failure(argv[0], cwd, error) from None
        self._owner = owner
        self._stderr = _Stderr()
        self._transports: list[asyncio.BaseTransport] = []

    @property
    def stderr(self) -> str:
        return self._stderr.tail.decode(errors="replace").strip()

    async def streams(
        self, on_flood: Callable[[], None], line_limit: int = 65_536
    ) -> tuple[asyncio.StreamWriter, asyncio.StreamReader]:
        loop, child, reader = asyncio.get_running_loop(), self._child, asyncio.StreamReader(line_limit)
        self._transports.append((await loop.connect_read_pipe(lambda: _Messages(reader, on_flood), child.stdout))[0])
        if child.stderr:
            self._transports.append((await loop.connect_read_pipe(lambda: self._stderr, child.stderr))[0])
        transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, child.stdin)
        self._transports.append(transport)
        return asyncio.StreamWriter(transport, protocol, None, loop), reader

    async def exit_code(self, within: float = float("inf")) -> int | None:
        """Wait up to `within` seconds for the exit code.

        Exit is watched apart from end of file, because a grandchild can hold the pipes open for ever.
        """
        clock = asyncio.get_running_loop().time
        deadline = clock() + within
        while self._child.poll() is None and clock() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return self._child.returncode

    async def end(self, save_seconds: float = TERM_GRACE_SECONDS) -> None:
        """End the child and its family. Its input is closed first, and it gets `save_seconds` to save its state."""
        leader = self._child.pid
        family = self._owner.family(leader)
        try:
            await asyncio.to_thread(family.members)  # while they can still be known by their parents
            for transport in self._transports[-1:]:
                transport.close()
            await self.exit_code(within=save_seconds)
        except asyncio.CancelledError:
            family.hurry.set()
            raise
        finally:
            try:
                await end_family(family, leader)
            finally:
                for transport in self._transports:
                    transport.close()
                self._owner.forget(leader)
        await self.exit_code(within=TERM_GRACE_SECONDS)
