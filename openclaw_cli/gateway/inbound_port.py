"""The inbound server's connections. Each costs a file descriptor that jobs need too, and opening one needs no token."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Callable, Iterator

from openclaw_cli.core.errors import UserError
from openclaw_cli.runtime.runtime import Runtime

MOST_CONNECTIONS = 64
IDLE_SECONDS = 20
# While the port is full, a connection gets only this long to make its request.
_CROWDED_IDLE_SECONDS = 1
_BACKLOG = 1024


class Port:
    """Accepts a limited number of connections. The rest wait in the kernel's queue, at no cost to this process."""

    def __init__(self, runtime: Runtime, host: str, port: int) -> None:
        self._runtime = runtime
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
        self._listener.setblocking(False)
        self._idle_since: dict[asyncio.Transport, float] = {}
        self._busy: set[asyncio.Transport | None] = set()
        self._look: asyncio.TimerHandle | None = None
        self._accepting: asyncio.Task[None] | None = None

    def serve(self, protocol: Callable[[], asyncio.Protocol]) -> None:
        self._accepting = asyncio.create_task(self._accept(protocol))

    async def close(self) -> None:
        if self._accepting:
            self._accepting.cancel()
            await asyncio.wait([self._accepting])
        self._listener.close()

    @contextlib.contextmanager
    def in_use(self, transport: asyncio.Transport | None) -> Iterator[None]:
        """Keep a connection from being closed as idle while the block runs.

        Only an authorized request counts as use, so no trickle of bytes keeps a stranger's connection open.
        """
        self._busy.add(transport)
        try:
            yield
        finally:
            self._busy.discard(transport)
            if transport in self._idle_since:
                self._idle_since[transport] = time.monotonic()

    async def _accept(self, protocol: Callable[[], asyncio.Protocol]) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self._make_room()
            try:
                connection, _ = await loop.sock_accept(self._listener)
                transport, _ = await loop.connect_accepted_socket(protocol, connection)
            except ConnectionError:
                continue
            except OSError as error:
                self._runtime.complain("An inbound connection was not accepted", UserError(f"{error}."))
                await asyncio.sleep(1)
            else:
                self._idle_since[transport] = time.monotonic()
                self._look = self._look or loop.call_later(IDLE_SECONDS, self._close_idle)

    async def _make_room(self) -> None:
        while self._count() >= MOST_CONNECTIONS:
            if self._close_idle_for(_CROWDED_IDLE_SECONDS):
                crowded = UserError(f"All {MOST_CONNECTIONS} connections were taken, so idle ones were closed.")
                self._runtime.complain("Inbound hooks", crowded)
            await asyncio.sleep(0.02)

    def _count(self) -> int:
        held = self._idle_since.items()
        self._idle_since = {each: since for each, since in held if each.get_extra_info("socket").fileno() >= 0}
        return len(self._idle_since)

    def _close_idle_for(self, seconds: float) -> int:
        limit = time.monotonic() - seconds
        idle = [each for each, since in self._idle_since.items() if since <= limit and each not in self._busy]
        for transport in idle:
            del self._idle_since[transport]
            transport.abort()
        return len(idle)

    def _close_idle(self) -> None:
        self._count()
        self._close_idle_for(IDLE_SECONDS)
        self._look = asyncio.get_running_loop().call_later(1, self._close_idle) if self._idle_since else None
