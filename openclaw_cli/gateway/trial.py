"""Run a trial in this process, with the dispatcher and no other duty: nothing delivers, calls a hook or tells."""

import asyncio
import contextlib
from collections.abc import Iterable

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.trials import findings, trial
from openclaw_cli.features.trials.findings import Findings
from openclaw_cli.features.trials.trial import Trial
from openclaw_cli.gateway.foreground import cancel_on_signals, cancel_request
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.dispatcher import Dispatcher
from openclaw_cli.ledger.remote_duty import Remote
from openclaw_cli.ledger.tables import tasks, worktrees
from openclaw_cli.runtime.runtime import Runtime, running
from openclaw_cli.store.backup import scratch_copy
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Store


def run_trial(settings: Settings, asked: Trial) -> Findings:
    """Run the job on a copy of the store. Only its cost reaches the real one, even if it is interrupted."""
    with scratch_copy(settings.paths) as paths, contextlib.closing(Store(paths)) as copy:
        aside, began_at = Settings(paths, settings.written), now_ms()
        begun = commit(copy, trial.begin, aside, asked, began_at)
        try:
            asyncio.run(_run(aside, begun.root))
            with copy.read() as tx:
                return findings.read(tx, asked, begun, began_at, now_ms())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
        finally:
            with copy.read() as tx:
                spent, made = trial.spent_by(tx, begun), worktrees.listed(tx)
            _remove_worktrees(paths, (each.name for each in made if not each.persistent))
            if spent.used.total_tokens or spent.cost_usd:
                with contextlib.closing(Store(settings.paths)) as real:
                    commit(real, trial.charge, settings, spent, now_ms())


async def _run(settings: Settings, root: str) -> None:
    async with running(settings, root) as runtime:
        cancel_on_signals()
        runtime.add(Dispatcher(runtime))
        try:
            await runtime.until(lambda: _is_over(runtime, root))
        except (asyncio.CancelledError, UserError):
            await cancel_request(runtime, "It was interrupted.")
            raise


def _is_over(runtime: Runtime, root: str) -> bool:
    """Whether the trial has ended. Raises if it waits for a worker that is not there."""
    remote = runtime.find(Remote)
    problem = next(filter(None, remote.problems.values()), None) if remote else None
    if problem and not any(task.step_id or not task.flow_id for task in runtime.read(tasks.running)):
        raise UserError(f"The test cannot run. {problem}")
    return runtime.read(lambda tx: trial.is_over(tx, root, now_ms()))


def _remove_worktrees(paths: Paths, names: Iterable[str]) -> None:
    for name in names:
        from openclaw_cli.host.git.worktrees import remove_worktree

        if (paths.worktrees / name).exists():
            remove_worktree(paths.worktrees / name, force=True)
