"""One run on a worker. There is no store here: what the run leaves behind travels back in its report."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Action
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.core.text import cut_middle, sanitize, trim_middle
from openclaw_cli.core.transcript import Message, Recap
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.execute import execute
from openclaw_cli.runner.run import uninterrupted
from openclaw_cli.runner.temporal.wire import LOG_BYTES, Progress, Report, fitted


class WorkerRun:
    """The run's `RunHost`."""

    def __init__(self, settings: Settings, worker: str) -> None:
        self._settings = settings
        self._worker = worker
        self._messages: list[Message] = []
        self._log = bytearray()
        self._dropped = 0
        self._sent = 0
        self._gate: str | None = None  # until the gateway has been sent it

    async def execute(self, spec: RunSpec, owner: Owner) -> Outcome:
        """Load the worker's config afresh, and carry out the run."""
        try:
            self._settings = Settings.load(self._settings.paths)
        except UserError as error:
            return Outcome("failed", error=f"The worker's config cannot be used. {error}", reason="setup")
        outcome = await execute(spec, self._settings, self, owner)
        if not outcome.worktree:
            return outcome
        # No gateway looks after this machine's worktrees, so one that holds nothing goes at once.
        path = Path(outcome.worktree.path)
        removed, _ = await uninterrupted(lambda: _remove_if_clean(path))
        return replace(outcome, worktree=None) if removed else outcome

    def unsent(self) -> Progress:
        """The progress that the gateway has not been sent.

        It takes whole lines, and only from the half of the log that is never dropped, so that no secret is cut before
        it is masked.
        """
        return self._progress(self._log[: self._log.rfind(b"\n", 0, LOG_BYTES // 2) + 1].decode())

    def sent(self, progress: Progress) -> None:
        self._sent = progress.offset + len(progress.log)
        if progress.gate is not None:
            self._gate = None

    def report(self, outcome: Outcome) -> Report:
        last = self._progress(cut_middle(self._log, LOG_BYTES, self._dropped))
        return fitted(Report(replace(outcome, worker=self._worker), last, tuple(self._messages)))

    def _progress(self, log: str) -> Progress:
        return Progress(self._worker, self._sent, sanitize(log)[self._sent :], self._gate)

    def log(self, text: str) -> None:
        self._log += text.encode()
        self._dropped += trim_middle(self._log, LOG_BYTES)

    def result_store(self) -> None:
        """The result travels in the report."""

    def spend(self, usage: Usage, cost_usd: float) -> None:
        """The gateway counts the whole run's usage when the report reaches it."""

    async def over_budget(self, *, is_free: bool) -> None:
        """A worker sees no other run, so the turn is held to what was left when it was handed over."""

    async def transcript(self) -> list[Message]:
        return list(self._messages)

    async def record(self, messages: Sequence[Message]) -> None:
        self._messages += messages

    async def rewrite(self, messages: Sequence[Message]) -> None:
        self._messages = list(messages)

    async def recap(self) -> None:
        """No patrol runs on a worker."""

    async def keep_recap(self, recap: Recap) -> None: ...

    async def thread(self) -> None:
        """A worker's session lasts one turn, so it has no thread to resume."""

    async def keep_thread(self, thread: str, cost_usd: float) -> None: ...

    async def keep_gate(self, output: str) -> None:
        self._gate = output

    async def begin_acting(self) -> None:
        """Do nothing. A worker's run is always taken to have acted."""

    async def subagent_results(self) -> None:
        """A turn on a worker has no tool that starts a subagent."""

    async def job_scripts(self) -> list[str]:
        """A worker knows no job but the one that it runs."""
        return []

    async def carry_out(self, spec: RunSpec) -> Outcome:
        raise UserError("A flow or a system event cannot run on a worker.", "Leave out --queue.")

    async def act(self, action: Action) -> str:
        raise UserError(
            "This run is on a worker, which cannot send messages, change jobs or start subagents.",
            "Put what you have to say in your final reply, which is delivered.",
        )


def _remove_if_clean(path: Path) -> bool:
    from openclaw_cli.host.git.worktrees import remove_worktree

    with contextlib.suppress(UserError):
        remove_worktree(path)
    return not path.exists()
