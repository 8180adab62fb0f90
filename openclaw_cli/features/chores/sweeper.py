"""Remove the worktrees that hold nothing."""

import asyncio

from openclaw_cli.core.durations import HOUR
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import worktrees as stored_worktrees
from openclaw_cli.runtime.runtime import Duty


class WorktreeSweeper(Duty):
    """Removes old worktrees, and the projects' homes that nothing uses.

    It looks only at the start, after each run in a worktree and hourly, since looking means calling git.
    """

    topic = "worktrees"
    wakes_on_any_change = False

    async def step(self) -> int | None:
        runtime = self.runtime
        if runtime.read(stored_worktrees.exist):
            from openclaw_cli.features.chores import worktrees

            entries = runtime.read(lambda tx: worktrees.to_sweep(tx, runtime.settings))
            swept = await asyncio.to_thread(worktrees.sweep, entries, runtime.settings.config.worktrees.keep)
            await runtime.write(lambda tx: worktrees.record_sweep(tx, swept, now_ms()))
            await asyncio.to_thread(worktrees.remove_unused_homes, runtime.settings.paths)
        return None if runtime.root else now_ms() + HOUR
