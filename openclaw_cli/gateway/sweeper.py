"""Housekeeping in the gateway: pruning the store, removing old worktrees, and clearing up after killed commands."""

import asyncio

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import HOUR, MINUTE, SECOND
from openclaw_cli.features.cron.tables import staged
from openclaw_cli.features.health import maintenance
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import worktrees as stored_worktrees
from openclaw_cli.outbox import attachments
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.runtime.runtime import Duty

SWEEP_MS = MINUTE


class Sweeper(Duty):
    async def step(self) -> int | None:
        runtime, now = self.runtime, now_ms()
        if self.due_at is not None and now < self.due_at <= now + SWEEP_MS:
            return self.due_at
        for name, clean_up in maintenance.clean_ups(runtime.settings, now).items():
            total = 0
            try:
                while not runtime.draining:
                    done = await runtime.write(clean_up)
                    if not done:
                        break
                    total += done
            except Exception as error:
                runtime.complain("Sweeper", error)
            if total:
                runtime.say("sweep.done", f"Sweep: {total:,} {name}", what=name, count=total)
        return now + SWEEP_MS


class BatchFinisher(Duty):
    """Ends a large apply or import whose process has died. A death wakes nobody, so one under way is watched."""

    async def step(self) -> int | None:
        runtime = self.runtime
        if not runtime.read(staged.exist):
            return None
        from openclaw_cli.features.cron.batch import resume_if_abandoned

        while not runtime.draining and await runtime.write(lambda tx: resume_if_abandoned(tx, runtime.settings)):
            pass
        return now_ms() + SECOND


class WorktreeSweeper(Duty):
    """Removes old worktrees, drafts and attachments.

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
        if runtime.root:
            return None
        await asyncio.to_thread(_clear_drafts, runtime.settings.paths)
        if await asyncio.to_thread(runtime.settings.paths.attachments.exists):
            wanted = runtime.read(deliveries.copies_wanted)
            await asyncio.to_thread(attachments.sweep, runtime.settings.paths, wanted, now_ms())
        return now_ms() + HOUR


def _clear_drafts(paths: Paths) -> None:
    from openclaw_cli.config.drafts import clear_drafts

    for folder in (paths.state, paths.backups, paths.worktrees, paths.config.resolve().parent, None):
        clear_drafts(folder)
