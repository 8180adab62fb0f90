"""The fallback chain of one turn. It falls back per model call, so no tool ever runs twice."""

import asyncio
import functools
import time

from msgspec.structs import replace

from openclaw_cli.core.answers import without_calls
from openclaw_cli.core.durations import format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.replies import is_silent
from openclaw_cli.core.runs import Attempt, AttemptOutcome, Usage
from openclaw_cli.core.text import one_line
from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.agent.context import bound_to, request_tokens, tokens
from openclaw_cli.runner.agent.rate_limits import RateLimits
from openclaw_cli.runner.agent.session import Session
from openclaw_cli.runner.agent.state import Stop, TurnState
from openclaw_cli.runner.providers.call import Call
from openclaw_cli.runner.providers.catalog import ApiKeyError, Model
from openclaw_cli.runner.providers.exchange import Request
from openclaw_cli.runner.providers.failures import TRANSIENT, CallError

# An outcome that is missing here is the request's fault, and says nothing about the next one.
_SECONDS: dict[AttemptOutcome, float] = {
    "rate_limit": 60, "overloaded": 30, "server_error": 30, "network": 30, "stalled": 300, "auth": 600, "quota": 1800,
}  # fmt: skip
_LONGEST_SECONDS = 3600


class Cooldowns:
    def __init__(self) -> None:
        self._ends: dict[tuple[str, ...], tuple[float, AttemptOutcome]] = {}

    def note(self, model: Model, outcome: AttemptOutcome, retry_after_ms: int | None, now: float) -> None:
        if outcome == "ok":
            self._ends.pop(_key(model), None)
        elif outcome in _SECONDS:
            seconds = _SECONDS[outcome] if retry_after_ms is None else min(retry_after_ms / 1000, _LONGEST_SECONDS)
            self._ends[_key(model)] = (now + seconds, outcome)

    def cause(self, model: Model, now: float) -> AttemptOutcome | None:
        """Why the model is cooling down, if it is."""
        end, outcome = self._ends.get(_key(model), (now, None))
        return outcome if end > now else None


def _key(model: Model) -> tuple[str, ...]:
    """A corrected address or key gets a fresh start."""
    return (model.name, model.base_url, model.api_key)


COOLDOWNS = Cooldowns()


DEFAULT_STALL_SECONDS = 90.0
RETRY_WAITS = (0.25, 1.0)
_LONGEST_RETRY_WAIT = 5.0
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
# These would end the same way again. A reply with a stop reason that is in neither list was broken off.
_CUT_SHORT = (*_OUT_OF_TOKENS, "content_filter", "refusal", "sensitive", "incomplete")
_WHOLE = (
    "", "stop", "end_turn", "completed", "complete", "tool_calls", "tool_call", "tool_use", "function_call",
    "stop_sequence", "eos", "eos_token", "end", "normal", "finished",
)  # fmt: skip
# Providers word an overflow in many ways, so a refused request is tried again with these shares of what it held.
# Some servers answer an overflow with a 500.
_SHARES: dict[AttemptOutcome, tuple[float, ...]] = {
    "context_overflow": (0.5, 0.5, 0.25, 0), "bad_request": (0.5, 0.25, 0), "server_error": (0.5, 0.25),
}  # fmt: skip
_MOST_CORRECTIONS = 2
_SUMMARY_TRIES = 2
_CALL_AS_TEXT = "You wrote a tool call as text, so nothing ran. Call the tool properly, or answer without it."
_CALL_REFUSED = "Your tool call was not valid, so nothing ran. Call the tool as its schema says, or answer without it."
_CALL_CUT = "Your tool call was cut off, so nothing ran. Do the work in smaller calls."


class Chain:
    def __init__(self, models: dict[str, Model | UserError], state: TurnState) -> None:
        self._state = state
        self._run = state.run
        self._clock = asyncio.get_running_loop().time
        self._names = list(models)
        # A model that cannot recover within this turn is not asked again in it.
        self._ruled_out: set[str] = set()
        self._last_failure: dict[str, Attempt] = {}
        self._models = models
        self.usable = [model for model in self._models.values() if isinstance(model, Model)]
        self._limits = self._new_limits()

    def _new_limits(self) -> RateLimits:
        return RateLimits(person_waits=self._run.spec.trigger == "user")

    async def answer(self, session: Session) -> Message:
        """The next assistant message, from the first model that gives one.

        If none does, a rate limit is waited out, where the turn has the time.
        """
        order, self._limits = self._order(), self._new_limits()
        for position, name in enumerate(order):
            model = self._models[name]
            if isinstance(model, UserError):
                provider, _, model_id = name.rpartition("/") if "/" not in name else name.partition("/")
                outcome: AttemptOutcome = "auth" if isinstance(model, ApiKeyError) else "bad_request"
                self._failed(name, Attempt(provider, model_id, outcome, 0, str(model)))
                continue
            later = sum(isinstance(self._models[each], Model) for each in order[position + 1 :])
            if message := await self._ask(model, session, later):
                return message
        while limited := await self._wait_out_limit():
            if message := await self._ask(limited, session, later=0):
                return message
        failures = [self._last_failure[name] for name in self._names]
        # One model that may recover makes the whole failure transient.
        decisive = next((each for each in failures if each.outcome in TRANSIENT), failures[0])
        error = " ".join(_describe(each).rstrip(".") + "." for each in failures)
        raise Stop(decisive.outcome, error, transient=decisive.outcome in TRANSIENT)

    async def _wait_out_limit(self, only: str | None = None) -> Model | None:
        """Wait for the rate limit that ends first, and return its model. None if no wait is worth it."""
        wait = self._limits.next_wait(self._clock(), self._state.deadline, only)
        if not wait:
            return None
        name, seconds = wait
        self._state.note(f"The turn waited for the rate limit of {name}.")
        await asyncio.sleep(seconds)
        return next(model for model in self.usable if model.name == name)

    def _order(self) -> list[str]:
        now = time.monotonic()
        causes = {model.name: COOLDOWNS.cause(model, now) for model in self.usable}
        cooling = {name: cause for name, cause in causes.items() if cause}
        order = sorted((name for name in self._names if name not in self._ruled_out), key=cooling.__contains__)
        for name in self._names[: self._names.index(order[0])]:
            if name not in self._last_failure:
                self._state.note(f"{name} was moved to the end of the chain: it is cooling down ({cooling[name]}).")
        return order

    async def _ask(self, model: Model, session: Session, later: int) -> Message | None:
        waits = iter(RETRY_WAITS if len(self.usable) == 1 else ())
        shrinks = 0
        refused_as: set[AttemptOutcome] = set()
        while True:
            request = await session.request_for(model, functools.partial(self._summary, model, later))
            try:
                message = await self._usable_reply(model, request, later)
            except CallError as error:
                failure = error
            else:
                if refused_as:
                    message = await self._checked_guess(model, session, later, refused_as) or message
                self._ruled_out.discard(model.name)
                session.answered(model)
                return message
            wait = self._retry_wait(failure, next(waits, None))
            if wait is not None:
                await asyncio.sleep(wait)
                continue
            # A server's error is most often an outage, for which the next model is the quicker remedy.
            is_outage = failure.outcome == "server_error" and later
            shares = () if is_outage else _SHARES.get(failure.outcome, ())[shrinks:]
            if not (shares and session.shrink(model, shares[0], guessed=failure.outcome != "context_overflow")):
                if failure.outcome != "rate_limit":  # after the wait, a summary would be paid for again
                    session.forget(model)
                return None
            shrinks += 1
            refused_as.add(failure.outcome)

    async def _checked_guess(
        self, model: Model, session: Session, later: int, refused_as: set[AttemptOutcome]
    ) -> Message | None:
        """Send the whole request once more after a shorter one was answered, and return its reply if it has one.

        The error may have passed by itself. The session is cut only if it comes again, so that the length caused it.
        """
        whole = session.request_before_guess(model)
        if not whole:
            return None
        try:
            message = await self._usable_reply(model, whole, later)
        except Stop:  # the budget has no room for the check, and the session stays whole
            return None
        except CallError as error:
            if error.outcome in (*refused_as, "context_overflow"):
                session.settle_guess(model, was_too_long=True)
                COOLDOWNS.note(model, "ok", None, time.monotonic())
            return None
        session.settle_guess(model, was_too_long=False)
        return message

    def _retry_wait(self, failure: CallError, least: float | None) -> float | None:
        if least is None or failure.outcome not in TRANSIENT or failure.outcome in ("stalled", "rate_limit"):
            return None
        wait = max(least, (failure.retry_after_ms or 0) / 1000)
        return wait if wait <= min(_LONGEST_RETRY_WAIT, (self._state.deadline - self._clock()) / 2) else None

    async def _summary(self, model: Model, later: int, request: Request) -> str:
        """Ask for a summary. One that is not whole, or says nothing, is asked for again and never used."""
        for _ in range(_SUMMARY_TRIES):
            message, stop_reason = await self._patient_attempt(model, request, later)
            text = without_calls(message.text).strip()
            if stop_reason in _WHOLE and text and not is_silent(text):
                return text
        raise CallError("empty" if stop_reason in _WHOLE else "malformed", "The summary cannot be used")

    async def _patient_attempt(self, model: Model, request: Request, later: int) -> tuple[Message, str]:
        """Make a call that no other model can make instead. The chain's last model waits out its rate limit."""
        while True:
            try:
                return await self._attempt(model, request, later)
            except CallError:
                if later or not await self._wait_out_limit(only=model.name):
                    raise

    async def _usable_reply(self, model: Model, request: Request, later: int) -> Message:
        """Ask the model until its reply can be used.

        A reply that was broken off, or a tool call that is written as text, cut off or refused by the provider, is
        never run or shown. The model is asked again.
        """
        names, sent = [tool.name for tool in request.tools], request
        for _ in range(1 + _MOST_CORRECTIONS):
            try:
                message, stop_reason = await self._attempt(model, sent, later)
            except CallError as error:
                if error.outcome != "malformed":
                    raise
                said = self._last_failure[model.name].error
                problem = f"Its provider refused its tool calls. Use a model that is better at them. {said}"
                sent = _corrected(request, "", f"{_CALL_REFUSED} {said}")
                continue
            if stop_reason not in (*_WHOLE, *_CUT_SHORT):
                problem = f"It broke off its reply (stop reason: {one_line(stop_reason, 60)})"
                self._state.log(f"{model.name}: {problem}.")
                continue
            text, is_cut = without_calls(message.text, names), stop_reason in _CUT_SHORT
            if is_cut and (message.tool_calls or text != message.text):
                correction = _CALL_CUT
                problem = f"Its tool calls were cut off (stop reason: {stop_reason}). Raise the model's maxTokens"
            elif text != message.text and not message.tool_calls:
                correction = _CALL_AS_TEXT
                problem = "It wrote its tool calls as text. Use a model and a server that support tool calls"
            else:
                if is_cut:
                    remedy = " Ask for less, or raise the model's maxTokens." if stop_reason in _OUT_OF_TOKENS else ""
                    self._state.warn(
                        "reply_cut", f"The reply of {model.name} was cut short (stop reason: {stop_reason}).{remedy}"
                    )
                return bound_to(sent, replace(message, text=text))
            self._state.log(f"{model.name} gave a tool call that cannot be run.")
            sent = _corrected(request, text, correction)
        self._failed(model.name, Attempt(model.provider, model.id, "malformed", 0, problem))
        raise CallError("malformed", problem)

    def _stall_deadline(self, model: Model, later: int) -> float | None:
        """When to give up on a silent model: at its stall limit, or sooner, to leave later models equal time."""
        now = self._clock()
        limits = [(self._state.deadline - now) / (later + 1)] if later else []
        if model.stall_seconds or model is not self.usable[-1]:
            limits.append(model.stall_seconds or DEFAULT_STALL_SECONDS)
        return now + min(limits) if limits else None

    async def _attempt(self, model: Model, request: Request, later: int) -> tuple[Message, str]:
        """Make one model call and count its usage. Returns the reply and its stop reason, if it has one."""
        await self._state.check_budgets(is_free=model.is_free)
        call = Call(model, request)
        if self._clock() >= self._state.deadline:
            raise TimeoutError
        self._state.provider, self._state.model = model.provider, model.id
        try:
            message = await call.reply(lambda: self._stall_deadline(model, later))
        except CallError as error:
            COOLDOWNS.note(model, error.outcome, error.retry_after_ms, time.monotonic())
            self._call_failed(call, error)
            self._count_broken_off(call)
            raise
        except asyncio.CancelledError:
            self._count_broken_off(call)
            if self._state.out_of_time:
                self._state.pending = f"{model.name} had not finished. {call.describe_silence()}."
                self._call_failed(call, CallError("stalled", f"The time limit came. {call.describe_silence()}"))
            raise
        finally:
            if call.draft.usage and call.draft.usage.total_tokens:
                self._state.spend(call.draft.usage, model.price(call.draft.usage))
            for warning in call.draft.warnings:
                self._state.warn(warning.code, warning.message)
        COOLDOWNS.note(model, "ok", None, time.monotonic())
        self._state.attempts.append(Attempt(model.provider, model.id, "ok", call.duration_ms))
        if not (call.draft.usage and call.draft.usage.total_tokens):
            estimate = Usage(request_tokens(request), tokens(message))
            self._state.spend(estimate, model.price(estimate))
            self._state.note(f"{model.name} reported no usage, so its tokens are estimated.")
        if self._run.spec.budget.cost_usd is not None and model.cost is None:
            self._state.warn(
                "budget_uncounted", f"{model.name} has no known price, so the cost budget cannot count it."
            )
        return message, (call.draft.stop_reason or "").lower()

    def _count_broken_off(self, call: Call) -> None:
        """Count an estimate of the usage of a call that broke off.

        A reply that had begun is paid for, though most providers give the usage only at its end.
        """
        if call.draft.content_chars and not call.draft.usage:
            estimate = Usage(request_tokens(call.request), call.draft.content_chars // 3)
            self._state.spend(estimate, call.model.price(estimate))

    def _call_failed(self, call: Call, error: CallError) -> None:
        model, text = call.model, call.quote(str(error))
        attempt = Attempt(model.provider, model.id, error.outcome, call.duration_ms, text, error.retry_after_ms)
        self._failed(model.name, attempt)

    def _failed(self, name: str, attempt: Attempt) -> None:
        self._last_failure[name] = attempt
        self._limits.note(name, attempt, self._clock())
        if attempt.outcome not in TRANSIENT:
            self._ruled_out.add(name)
        self._state.attempts.append(attempt)
        self._state.log(_describe(attempt))


def _corrected(request: Request, said: str, correction: str) -> Request:
    exchange = [Message("assistant", said.strip() or "(A tool call.)"), Message("user", correction)]
    return replace(request, messages=request.messages + exchange)


def _describe(attempt: Attempt) -> str:
    name = f"{attempt.provider}/{attempt.model}".strip("/")
    wait = f", retry after {format_duration(attempt.retry_after_ms)}" if attempt.retry_after_ms else ""
    return f"{name} ({attempt.outcome}{wait}): {attempt.error}"
