"""Threads that wait for children, where the event loop has no descriptor to watch.

They are used again, since the loop stands still while a thread starts. Unlike an executor's, they never delay an exit.
"""

import asyncio
import contextlib
import subprocess
import threading
from collections.abc import Callable
from queue import SimpleQueue

_awaited: "SimpleQueue[tuple[subprocess.Popen[bytes], asyncio.AbstractEventLoop, Callable[[], None]]]" = SimpleQueue()
_idle = threading.Semaphore(0)


def call_at_exit(process: "subprocess.Popen[bytes]", callback: Callable[[], None]) -> None:
    """Reap the child when it ends, and then run `callback` on this loop. Each running child has a thread to itself."""
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, name="waiter", daemon=True).start()
    _awaited.put((process, asyncio.get_running_loop(), callback))


def _serve() -> None:
    while True:
        _wait(*_awaited.get())


def _wait(process: "subprocess.Popen[bytes]", loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    process.wait()
    _idle.release()
    with contextlib.suppress(RuntimeError):  # the loop has closed
        loop.call_soon_threadsafe(callback)
