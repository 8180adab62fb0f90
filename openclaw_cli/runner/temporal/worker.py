"""`gateway worker`: take runs from a Temporal queue until told to stop."""

import asyncio
import contextlib
import importlib.util
import os
import signal
import socket
import sys
import time

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import plural, printable
from openclaw_cli.host import threads
from openclaw_cli.host.install import check_install
from openclaw_cli.host.process.init import leave_pid_one
from openclaw_cli.host.process.owner import Owner


def work(paths: Paths, queue: str, seats: int | None) -> int:
    """Run a worker until it is stopped.

    The first SIGTERM or SIGINT lets runs finish for `gateway.drainSeconds`; a second ends them.
    """
    leave_pid_one()
    if not importlib.util.find_spec("temporalio"):
        raise missing_extra("A worker", "temporal")
    if not queue.strip():
        raise UserError("The queue needs a name.", "For example: openclaw gateway worker --queue gpu")
    settings = Settings.load(paths)
    settings.policy.check_automation()
    with Owner(paths) as owner:
        asyncio.run(_serve(settings, owner, queue, seats or settings.config.cron.max_concurrent_runs))
    return 0


def _say(line: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), printable(line), file=sys.stderr, flush=True)


async def _serve(settings: Settings, owner: Owner, queue: str, count: int) -> None:
    from openclaw_cli.runner.temporal.client import Temporal, connect
    from openclaw_cli.runner.temporal.workflow import Seats

    threads.give_each_call_a_thread()
    name = f"{socket.gethostname()}:{os.getpid()}"
    client = await connect(settings, name)
    await Temporal(client, settings).pollers(queue)  # a wrong namespace or key is refused here, in plain words
    seats, stopping = Seats(settings, owner, client, _say), asyncio.Event()

    def stop() -> None:
        if stopping.is_set():
            seats.clear()
        else:
            _say("Worker stopping once its runs have ended. Signal it again to end them now.")
            stopping.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        async with seats.worker(queue, count):
            _say(f"Worker ready: {name} takes the queue {queue} with {plural(count, 'seat')}")
            while not stopping.is_set():
                check_install()  # leaving this block lets the runs finish
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), 5)
    except RuntimeError as error:
        cause = mask(str(error.__cause__ or error))
        raise UserError(f"The worker had to stop: {cause}.", "Check Temporal, then start it again.") from None
    _say("Worker stopped")
