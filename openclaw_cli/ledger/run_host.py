"""A run in this process: what it may reach in the store, and how its end is stored."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from openclaw_cli.core.actions import Action, Spawn
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.runs import Input, Outcome, RunSpec, Usage
from openclaw_cli.core.text import well_formed
from openclaw_cli.core.transcript import Message, Recap
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import budgets, large_results, lifecycle, subagents, turns
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.runner.execute import execute, sanitized
from openclaw_cli.runner.run import ResultStore, outcome_of, wait_until_done
from openclaw_cli.runtime.features import PAYLOADS
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Tx

T = TypeVar("T")
Work = Callable[["StoreHost"], Awaitable[Outcome]]

LOG_MAX_CHARS = 1024 * 1024
_FLUSH_SECONDS = 0.25
_SALVAGED_CHARS = 4_000
_START_CHARS = 8_000  # of a large result, for lists, alerts and the ledger
# The run of each turn in this process whose model call is allowed and not yet counted, by the turn's id.
_CALLING: dict[str, str] = {}


class StoreHost:
    """A run's `RunHost`. The log of a turn that has no task is not kept."""

    def __init__(self, runtime: Runtime, spec: RunSpec) -> None:
        self._runtime = runtime
        self._spec = runtime.settings.with_rights(spec)
        self._key = spec.session_key or ""
        self._unwritten = ""
        self._room = LOG_MAX_CHARS
        self._timer: asyncio.TimerHandle | None = None
        self._spawned = 0
        self._has_spent = False
        self._has_acted = False
        self._charges: list[tuple[asyncio.Future[None], Callable[[Tx], None]]] = []  # not known to be stored yet

    async def run(
        self, end: Callable[[Tx, Outcome, int], T], work: Work | None = None, then: Callable[[], None] = lambda: None
    ) -> tuple[Outcome, T]:
        """Execute the spec, or `work` in its place. However that ends, `end` stores the outcome with its time.

        What `then` submits goes into the same commit.
        """
        runtime, settings = self._runtime, self._runtime.settings
        try:
            outcome = await (work(self) if work else execute(self._spec, settings, self, runtime.owner))
        except (Exception, asyncio.CancelledError) as error:
            outcome = sanitized(outcome_of(error, self))
        if outcome.status == "cancelled" and runtime.draining and not runtime.root:
            outcome = replace(outcome, error="The gateway stopped before the run had ended.", reason="shutdown")
        log, ended_at = self.close_log(), now_ms()
        if self._has_spent:
            outcome = replace(outcome, usage_counted=True)
            for written, _ in self._charges:
                await wait_until_done(written)
        _CALLING.pop(self._spec.id, None)
        refused = [charge for written, charge in self._charges if written.exception()]

        def store(tx: Tx) -> tuple[Outcome, T]:
            for charge in refused:
                charge(tx)
            if log:
                tasks.append_log(tx, self._spec.id, log)
            return outcome, end(tx, outcome, ended_at)

        try:
            return await runtime.write_with_retry(store, then)
        except StoreError:
            runtime.lost_results = True
            raise
        except Exception as error:
            # Otherwise a live owner would keep the task's seat and the session's lease for ever.
            cause = f"Its result could not be stored ({type(error).__name__})."
            log, outcome = "", Outcome("failed", well_formed(outcome.summary[:_SALVAGED_CHARS]), cause, "internal")
            return await runtime.write_with_retry(store, then)

    def log(self, text: str) -> None:
        if self._room < 0:
            return
        self._unwritten += text
        self._room -= len(text)
        if self._room < 0:
            kept = mask(self._unwritten)[: len(self._unwritten) + self._room]
            self._unwritten = f"{kept}\n[The log stops here, at its limit of {LOG_MAX_CHARS:,} characters.]\n"
        self._timer = self._timer or asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._flush)

    def _flush(self) -> None:
        """Store the log's whole lines. A part of a line waits, so that a secret is never split between two writes."""
        self._timer = None
        end = max(self._unwritten.rfind("\n"), self._unwritten.rfind("\r")) + 1
        text, self._unwritten = mask(self._unwritten[:end]), self._unwritten[end:]

        def kept_if_refused(written: "asyncio.Future[None]") -> None:
            if written.exception():
                self._unwritten = text + self._unwritten

        if text:
            self._runtime.write(lambda tx: tasks.append_log(tx, self._spec.id, text)).add_done_callback(kept_if_refused)

    def close_log(self) -> str:
        """Stop logging, and return the text not yet stored, for the finishing transaction."""
        if self._timer:
            self._timer.cancel()
        self._room = -1
        return mask(self._unwritten)

    def result_store(self) -> ResultStore | None:
        source = self._runtime.read(lambda tx: large_results.keeper_of(tx, self._spec.id))
        return partial(self._store_pieces, source) if source else None

    async def _store_pieces(self, source: str, pieces: AsyncIterator[str]) -> str:
        """Store a large result, and return its start with a marker for the rest.

        Each piece is a commit of its own, so other runs' writes go between them.
        """
        start, marker = "", ""
        async for piece in pieces:
            room = _START_CHARS - len(start)
            start += piece[:room]
            if rest := piece[room:]:
                marker = outputs.marker(self._spec.id)
                store = partial(outputs.append, task_id=self._spec.id, source=source, text=rest)
                await self._runtime.write_with_retry(store)
        return start + marker

    def spend(self, usage: Usage, cost_usd: float) -> None:
        """Record a model call's usage without waiting. A write that the store refuses is repeated when the run ends."""
        runs, now, self._has_spent = int(not self._has_spent), now_ms(), True

        def charge(tx: Tx) -> None:
            # An outside agent reports a rise in its cost with no tokens, and that is no call.
            turns.charge(tx, self._spec, usage, cost_usd, now, runs=runs, calls=int(usage.total_tokens > 0))
            if cost_usd:
                budgets.after_spending(tx, self._runtime.settings, now)

        self._charges = [each for each in self._charges if not each[0].done() or each[0].exception()]
        written = self._runtime.write(charge)
        written.add_done_callback(lambda _: _CALLING.pop(self._spec.id, None))
        self._charges.append((written, charge))

    async def over_budget(self, *, is_free: bool) -> Outcome | None:
        runtime, spec = self._runtime, self._spec
        if budgets.is_exempt(spec):
            return None
        if self._charges:
            await asyncio.wait([written for written, _ in self._charges])
        _CALLING.pop(spec.id, None)

        def ask(tx: Tx) -> Outcome | None:
            calling = _CALLING.values()
            refusal = turns.over_budget(tx, runtime.settings, spec, now_ms(), is_free=is_free, under_way=calling)
            if not refusal:
                _CALLING[spec.id] = budgets.run_of(tx, spec)
            return refusal

        return runtime.read(ask)

    async def transcript(self) -> list[Message]:
        return self._runtime.read(lambda tx: sessions.transcript(tx, self._key))

    async def record(self, messages: Sequence[Message]) -> None:
        await self._runtime.write(lambda tx: sessions.append(tx, self._key, messages))

    async def rewrite(self, messages: Sequence[Message]) -> None:
        await self._runtime.write(lambda tx: sessions.rewrite(tx, self._key, messages))

    async def recap(self) -> Recap | None:
        return self._runtime.read(lambda tx: sessions.recap_of(tx, self._key))

    async def keep_recap(self, recap: Recap) -> None:
        await self._runtime.write(lambda tx: sessions.set_recap(tx, self._key, recap))

    async def thread(self) -> tuple[str, float] | None:
        session = self._runtime.read(lambda tx: sessions.get(tx, self._key))
        return (session.thread, session.thread_cost_usd) if session and session.thread else None

    async def keep_thread(self, thread: str, cost_usd: float) -> None:
        await self._runtime.write(lambda tx: sessions.update(tx, self._key, thread=thread, thread_cost_usd=cost_usd))

    async def keep_gate(self, output: str) -> None:
        await self._runtime.write_with_retry(lambda tx: lifecycle.keep_gate(tx, self._spec.id, output))

    async def begin_acting(self) -> None:
        if self._spec.job_id and not self._has_acted:
            await self._runtime.write_with_retry(lambda tx: tasks.update(tx, self._spec.id, has_acted=True))
            self._has_acted = True

    async def subagent_results(self) -> Input | None:
        if not self._spawned:
            return None
        runtime, task_id = self._runtime, self._spec.id
        await runtime.until(lambda: runtime.read(lambda tx: subagents.all_ended(tx, task_id)))
        return await runtime.write(lambda tx: subagents.take_follow_ups(tx, task_id))

    async def job_scripts(self) -> list[str]:
        settings = self._runtime.settings
        return await self._runtime.read_large(
            lambda tx: [path for plugin in plugins() for path in plugin.scripts(tx, settings)]
        )

    async def carry_out(self, spec: RunSpec) -> Outcome:
        carry_out = await PAYLOADS[type(spec.payload)].carry_out.load()
        return await carry_out(self._runtime, spec, self.log)

    async def act(self, action: Action) -> str:
        from openclaw_cli.ledger import actions

        settings = self._runtime.settings
        most = settings.config.agents.defaults.subagents.max_children_per_agent
        if isinstance(action, Spawn) and self._spawned >= most:
            raise UserError(f"One turn may start {most} subagents.", "Do the rest yourself.")

        def carry_out(tx: Tx) -> str:
            return actions.act(tx, settings, self._spec, action, now_ms())

        said = await self._runtime.write(carry_out)
        self._spawned += isinstance(action, Spawn)
        return said


class PatrolHost(StoreHost):
    """Keeps the turn's messages in memory, since a quiet patrol is not stored in its session.

    What an outside agent's thread has heard cannot be removed, so a `routine` patrol (no events) uses a new thread.
    """

    def __init__(
        self, runtime: Runtime, spec: RunSpec, task_log: Callable[[str], None] | None, *, routine: bool
    ) -> None:
        super().__init__(runtime, spec)
        self.turn: list[Message] = []
        self._task_log = task_log
        self._routine = routine

    def log(self, text: str) -> None:
        if self._task_log:
            self._task_log(text)

    async def record(self, messages: Sequence[Message]) -> None:
        self.turn += messages

    async def rewrite(self, messages: Sequence[Message]) -> None:
        await super().rewrite(messages[: len(messages) - len(self.turn)])

    async def thread(self) -> tuple[str, float] | None:
        return None if self._routine else await super().thread()

    async def keep_thread(self, thread: str, cost_usd: float) -> None:
        if not self._routine:
            await self._runtime.write(lambda tx: turns.open_session(tx, self._spec, now_ms()))
            await super().keep_thread(thread, cost_usd)
