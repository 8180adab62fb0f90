"""Housekeeping in the gateway: pruning the store, and removing the files that nothing needs any more."""

import asyncio

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.features.health import maintenance
from openclaw_cli.host.clock import now_ms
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


class FileSweeper(Duty):
    """Removes the drafts that killed commands left, the copies of sent attachments, and old copies of files."""

    wakes_on_any_change = False

    async def step(self) -> int | None:
        runtime = self.runtime
        await asyncio.to_thread(_clear_drafts, runtime.settings.paths)
        if await asyncio.to_thread(runtime.settings.paths.attachments.exists):
            wanted = runtime.read(deliveries.copies_wanted)
            await asyncio.to_thread(attachments.sweep, runtime.settings.paths, wanted, now_ms())
        await asyncio.to_thread(_clear_copies, runtime.settings.paths)
        return now_ms() + HOUR


def _clear_copies(paths: Paths) -> None:
    if paths.kept.exists():
        from openclaw_cli.host.kept_copies import drop_old_copies

        drop_old_copies(paths)


def _clear_drafts(paths: Paths) -> None:
    from openclaw_cli.config.drafts import clear_drafts

    for folder in (paths.state, paths.backups, paths.worktrees, paths.config.resolve().parent, None):
        clear_drafts(folder)
