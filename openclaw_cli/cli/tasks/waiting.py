"""Waiting for a task or a flow, whoever runs it."""

import contextlib
import time
from collections.abc import Callable, Iterable

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import warn
from openclaw_cli.cli.tasks.words import is_zombie
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.ledger.recovery import recover
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries, hook_calls
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Tx

# Longer than a command has between SIGTERM and SIGKILL.
CANCEL_WAIT_MS = 10_000


def wait_until(
    done: Callable[[Tx], bool], root: str, timeout_ms: int | None, *, run_here: bool = True, poll_ms: int = 200
) -> bool:
    """Wait until `done` holds, and return False on a timeout.

    A task of the request `root` whose process has died is ended. With `run_here` and no gateway, the request's work
    is run in this process.
    """
    deadline = None if timeout_ms is None else time.monotonic() + timeout_ms / 1000
    pause = 0.005
    while True:
        with context.store().read() as tx:
            if done(tx):
                return True
            running = [task for task in tasks.running(tx) if task.root == root]
            needs_gateway = tasks.has_queued(tx, root) or any(task.lane == "remote" for task in running)
        left_ms = None if deadline is None else round((deadline - time.monotonic()) * 1000)
        if left_ms is not None and left_ms <= 0:
            return False
        if any(map(is_zombie, running)):
            commit(context.store(), recover, context.settings(), now_ms())
        elif run_here and needs_gateway and not is_held(context.paths().gateway_lock):
            if not _run_here(root, done, left_ms):
                return False
        else:
            time.sleep(pause)
            pause = min(pause * 1.5, poll_ms / 1000, 1)


def wait_for_cancel(done: Callable[[Tx], bool], root: str) -> bool:
    """Wait for a cancel to take effect. With no gateway, a flow's final steps run here, with no time limit."""
    deadline = time.monotonic() + CANCEL_WAIT_MS / 1000

    def can_go_on(tx: Tx) -> bool:
        return done(tx) or (tasks.has_queued(tx, root) and not is_held(context.paths().gateway_lock))

    if wait_until(can_go_on, root, CANCEL_WAIT_MS, run_here=False) and not context.read(done):
        run_pending(root)
    return wait_until(done, root, max(0, round((deadline - time.monotonic()) * 1000)), run_here=False)


def wait_for_first_tries(messages: Callable[[Tx], Iterable[Outgoing]], deadline: float) -> None:
    """Wait until the gateway has tried each message that must arrive, or until `deadline` on the monotonic clock."""

    def have_been_tried(tx: Tx) -> bool:
        return not (
            any(deliveries.is_untried(tx, each) for each in messages(tx)) and is_held(context.paths().gateway_lock)
        )

    wait_until(have_been_tried, "", round((deadline - time.monotonic()) * 1000), run_here=False)


def run_pending(root: str | None = None) -> None:
    """With no gateway, send the messages and call the hooks that a change has caused, and run `root`'s tasks."""
    with context.store().read() as tx:
        owed = root or deliveries.heads(tx) or hook_calls.owed(tx)
    if owed and not is_held(context.paths().gateway_lock):
        _run_here(root or "none", lambda _: False, None)


def _run_here(root: str, done: Callable[[Tx], bool], timeout_ms: int | None) -> bool:
    from openclaw_cli.gateway.foreground import run_request

    def run(limit_ms: int | None) -> bool:
        return run_request(
            context.settings(), root, warn, lambda tx: done(tx) or not tasks.workable(tx, root), limit_ms
        )

    def clean_up() -> None:
        """Run the flow's final steps. All else has been cancelled, so only they can still be queued."""
        if any(task.step_id and task.status == "queued" for task in context.read(tasks.active_of_root, root)):
            with contextlib.suppress(OSError):  # the terminal may have closed
                warn("Running the flow's steps for failure and clean-up. Ctrl-C stops them.")
            run(None)

    try:
        in_time = run(timeout_ms)
    except KeyboardInterrupt:
        clean_up()
        raise
    if not in_time:
        clean_up()
    return in_time
