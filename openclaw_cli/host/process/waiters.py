"""Threads that wait for children, and may start them too. Each running child has one to itself.

The threads never end. The loop stands still while one starts, and on Linux a child that has asked to die with its
parent dies with the thread that started it. Unlike an executor's, they never delay an exit.
"""

import asyncio
import contextlib
import subprocess
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import NamedTuple

Start = Callable[[], "subprocess.Popen[bytes]"]


class _Order(NamedTuple):
    start: Start
    on_start: "Callable[[subprocess.Popen[bytes] | Exception], None]"
    on_exit: Callable[[], None]
    loop: asyncio.AbstractEventLoop


_orders: SimpleQueue[_Order] = SimpleQueue()
_idle: SimpleQueue[None] = SimpleQueue()  # an item for each thread that is free


def start_and_wait(
    start: Start, on_start: "Callable[[subprocess.Popen[bytes] | Exception], None]", on_exit: Callable[[], None]
) -> None:
    """Call `start` on a thread, and reap the child when it ends. The callbacks run on this loop.

    `on_start` gets the child, or else what `start` raised, in which case `on_exit` is not called.
    """
    try:
        _idle.get_nowait()
    except Empty:
        threading.Thread(target=_serve, name="waiter", daemon=True).start()
    _orders.put(_Order(start, on_start, on_exit, asyncio.get_running_loop()))


def _serve() -> None:
    while True:
        _carry_out(_orders.get())


def _carry_out(order: _Order) -> None:
    try:
        process = order.start()
    except Exception as error:
        _idle.put(None)
        _tell(order.loop, order.on_start, error)
        return
    _tell(order.loop, order.on_start, process)
    process.wait()
    _idle.put(None)
    _tell(order.loop, order.on_exit)


def _tell(loop: asyncio.AbstractEventLoop, callback: Callable[..., None], *values: object) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has closed
        loop.call_soon_threadsafe(callback, *values)
