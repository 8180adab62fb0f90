"""Blocking calls, off the event loop and clear of each other."""

import asyncio
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SWITCH_SECONDS = 0.0005


class _ThreadPerCall(ThreadPoolExecutor):
    """An executor that starts a thread for each call. asyncio's default executor has to be of this base class."""

    def __init__(self) -> None:
        super().__init__()
        self._awaited: set[threading.Thread] = set()

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> "Future[T]":
        future: Future[T] = Future()

        def call() -> None:
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        # A name lookup changes nothing, so the process need not wait for one before it exits.
        thread = threading.Thread(target=call, daemon=function is socket.getaddrinfo)
        thread.start()
        if not thread.daemon:
            self._awaited = {thread, *filter(threading.Thread.is_alive, self._awaited)}
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for thread in self._awaited if wait else ():
            thread.join()


def give_each_call_a_thread() -> None:
    """Replace the loop's default executor with one that has no pool.

    In asyncio's own small pool, a few slow name lookups would hold up git, file tools and every other lookup.
    """
    asyncio.get_running_loop().set_default_executor(_ThreadPerCall())
    # The loop gives up the GIL at each statement and system call, and a busy thread then keeps it for this long.
    sys.setswitchinterval(_SWITCH_SECONDS)
