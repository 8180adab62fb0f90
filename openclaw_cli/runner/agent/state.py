"""What a turn has used so far, and the one way in which every turn ends: as an `Outcome`."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator

from msgspec.structs import replace

from openclaw_cli.core.chores import Check
from openclaw_cli.core.durations import SECOND, format_duration
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.memory import Carryover
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import CANCELLED, Attempt, Outcome, OutcomeStatus, Reason, Usage
from openclaw_cli.core.text import well_formed
from openclaw_cli.core.warnings import RunWarning, WarningCode
from openclaw_cli.runner.agent.given import Given
from openclaw_cli.runner.agent.verdict import ToolTally, declares_failure, judge
from openclaw_cli.runner.run import Run, outcome_of, wait_until_done

_CLOSE_SECONDS = 60

# Talks with a model until it gives its reply.
Converse = Callable[["TurnState"], Awaitable[str]]


class Stop(Exception):
    """Ends a turn without a reply."""

    def __init__(
        self, reason: Reason, error: str, *, transient: bool = False, status: OutcomeStatus = "failed"
    ) -> None:
        super().__init__(error)
        self.outcome = Outcome(status, error=error, reason=reason, transient=transient)


class TurnState:
    def __init__(self, run: Run) -> None:
        assert isinstance(run.spec.payload, AgentTurn)
        self.run = run
        self.turn = run.spec.payload
        self.provider: str | None = None
        self.model: str | None = None
        self.usage = Usage()
        self.cost_usd: float | None = None
        self.attempts: list[Attempt] = []
        self.diagnostics: list[str] = []
        self.warnings: list[RunWarning] = []
        self.tools = ToolTally()
        self.given = Given()
        self.read_outside_text = False  # in this turn, or in an earlier one of its session
        self.carryover: Carryover | None = None
        self.check: Check | None = None
        self.pending = ""  # what was under way when the time limit came
        self.cleanup = contextlib.AsyncExitStack()  # runs however the turn ends
        self._seconds = self.turn.timeout_seconds or run.settings.config.agents.defaults.timeout_seconds
        self.deadline = asyncio.get_running_loop().time() + self._seconds
        self._limit = asyncio.timeout_at(self.deadline)

    @property
    def out_of_time(self) -> bool:
        return self._limit.expired()

    @contextlib.contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """Leave the time spent in this block out of the turn's time limit."""
        loop = asyncio.get_running_loop()
        left = self.deadline - loop.time()
        self._limit.reschedule(None)
        try:
            yield
        finally:
            self.deadline = loop.time() + left
            self._limit.reschedule(self.deadline)

    def ask_next(self, message: str, data: str) -> None:
        """Set the prompt and the input with which the conversation goes on."""
        self.turn = replace(self.turn, message=message)
        self.run = replace(self.run, spec=self.run.spec.with_data(data))

    def log(self, line: str) -> None:
        kept = strip_tokens(line)
        if kept != line:
            line = kept or "(Nothing to report.)"
        self.run.host.log(well_formed(f"{line}\n"))

    def note(self, text: str) -> None:
        if text not in self.diagnostics:
            self.diagnostics.append(text)
            self.log(text)

    def warn(self, code: WarningCode, message: str) -> None:
        warning = RunWarning(code, message)
        if warning not in self.warnings:
            self.warnings.append(warning)
            self.log(warning.message)

    def spend(self, usage: Usage, cost_usd: float | None) -> None:
        self.run.host.spend(usage, cost_usd or 0)
        self.usage += usage
        if cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cost_usd

    async def check_budgets(self, *, is_free: bool = False) -> None:
        """Raise `Stop` if a budget is spent. The shared limits on cost do not stop a model that `is_free`.

        It is called before each model call, so a cost is passed by at most one call of each running turn.
        """
        refusal = self._over_what_was_left(is_free) or await self.run.host.over_budget(is_free=is_free)
        if refusal:
            has_begun = self.usage.total_tokens or self.cost_usd
            raise Stop("budget", refusal.error or "", status="failed" if has_begun else refusal.status)

    def _over_what_was_left(self, is_free: bool) -> Outcome | None:
        """Hold the turn to the budgets in its spec, which are all that a worker knows of."""
        left = self.run.spec.budget
        tokens, dollars = left.tokens, left.cost_usd
        if tokens is not None and self.usage.total_tokens >= tokens:
            used = f"used {self.usage.total_tokens:,} tokens, and {tokens:,} were left of the day's budget"
            return Outcome("failed", error=f"Stopped: the turn {used}. Raise --daily-tokens, or wait for tomorrow.")
        if dollars is not None and (self.cost_usd or 0) >= dollars:
            used = f"cost ${self.cost_usd or 0:.4f}, and ${dollars:.4f} was left of the day's budget"
            return Outcome("failed", error=f"Stopped: the turn {used}. Raise --daily-cost, or wait for tomorrow.")
        if left.calls is not None and sum(each.outcome == "ok" for each in self.attempts) >= left.calls:
            error = "Stopped: the run has made all the model calls that it may. Raise the gateway's budget.callsPerRun."
            return Outcome("failed", error=error)
        if left.shared_cost_usd is not None and not is_free and (self.cost_usd or 0) >= left.shared_cost_usd:
            error = "The budget for all model calls is spent. Raise the gateway's budget.dailyCost or monthlyCost."
            return Outcome("skipped", error=error)
        return None

    async def conclude(self, work: Converse) -> Outcome:
        """Get the reply within the time limit, then run `cleanup`. Nothing is raised, not even a cancel."""
        reply, outcome = "", Outcome("succeeded")
        try:
            async with self._limit:
                reply = await work(self)
            self.log(reply)
            await self._check_links(reply)
        except (Exception, asyncio.CancelledError) as error:
            outcome = self._explain(error)
        closing = asyncio.create_task(asyncio.wait_for(self.cleanup.aclose(), _CLOSE_SECONDS))
        if await wait_until_done(closing):
            outcome = CANCELLED
        problem = None if closing.cancelled() else closing.exception()
        if problem:
            self.warn("session_lost", f"The session may not be saved in full: {str(problem) or type(problem).__name__}")
        settings, spec = self.run.settings, self.run.spec
        stopped = replace(
            outcome,
            summary=reply,
            diagnostics=tuple(self.diagnostics),
            provider=self.provider,
            model=self.model,
            usage=self.usage,
            cost_usd=self.cost_usd,
            attempts=tuple(self.attempts),
            carryover=self.carryover,
            check=self.check,
            verbatim=bool(self.turn.output_schema and reply) and not declares_failure(reply),
            warnings=(*self.warnings, *spec.input.warnings),
        )
        return judge(stopped, self.tools, spec, settings.agent(spec.agent_id).heartbeat.ack_max_chars)

    async def _check_links(self, reply: str) -> None:
        if "http" not in reply.lower():
            return
        doubt = await asyncio.to_thread(self.given.doubt, reply, is_attended=self.run.spec.is_attended)
        if doubt:
            self.warn("unsourced", doubt)

    def _explain(self, error: BaseException) -> Outcome:
        if isinstance(error, Stop):
            return error.outcome
        if isinstance(error, TimeoutError) and (self.out_of_time or asyncio.get_running_loop().time() >= self.deadline):
            limit = f"The turn passed its time limit of {format_duration(self._seconds * SECOND)}."
            is_patrol = self.run.spec.trigger == "heartbeat"
            setting = "agents.defaults.heartbeat.timeoutSeconds" if is_patrol else "--timeout-seconds"
            text = " ".join(filter(None, (limit, self.pending, f"Allow more with {setting}.")))
            return Outcome("timed_out", error=text, reason="timeout", transient=True)
        return outcome_of(error, self.run.host)
