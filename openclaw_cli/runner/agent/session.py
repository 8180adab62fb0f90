"""A turn's view of its session: what each model is sent, and what is stored."""

import asyncio

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.masking import mask
from openclaw_cli.core.transcript import Message, Recap
from openclaw_cli.runner.agent.context import (
    as_sent,
    fitted,
    masked,
    repaired,
    reply_tokens,
    request_tokens,
    total_tokens,
    without_repeats,
)
from openclaw_cli.runner.agent.recap import RecentContext
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.summary import Ask, split_summary, summaries
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Request
from openclaw_cli.runner.providers.failures import CallError

_SUMMARY_TOKENS = range(60, 2000)  # less than the least says nothing
_SUMMARY_FRAME_TOKENS = 40
# A session in which only patrols speak is never fitted to a window, so it is cut down to their notes at this size.
_MOST_STORED_TOKENS = 1_000_000


class _View(msgspec.Struct):
    """What one model is sent. It only grows until it outgrows its room, so that prompt caches hit."""

    room: int  # in tokens
    summary: list[Message]
    history: list[Message]
    turn: list[Message]
    answered: bool = False  # the model has accepted it since it was last made smaller
    unsummarized: str = ""  # why older turns were left out with no summary
    summary_failed: bool = False  # for a cause that may pass, so a later turn asks again
    turn_cut: bool = False
    # What it was before it was made smaller on a guess, for an error that may have passed by itself.
    before_guess: "_View | None" = None

    @property
    def messages(self) -> list[Message]:
        return self.summary + self.history + self.turn


class Session:
    def __init__(self, state: TurnState) -> None:
        self._state = state
        self._host = state.run.host
        spec = state.run.spec
        wants_all = state.run.settings.agent(spec.agent_id).heartbeat.context == "full"
        self._is_brief = spec.trigger == "heartbeat" and not wants_all
        self._recent: RecentContext | None = None
        self._frame = Request("", [], [])
        self._summary: list[Message] = []
        self._history: list[Message] = []
        self._turn: list[Message] = []
        self._views: dict[str, _View] = {}
        # Each model's summary so far, and how many of the history's messages it covers.
        self._progress: dict[str, tuple[list[Message], int]] = {}
        self._writing: asyncio.Task[None] | None = None

    async def open(self, frame: Request) -> None:
        """Load the stored transcript. `frame` is the turn's request, with no messages but its examples."""
        self._frame = replace(frame, system=mask(frame.system))
        stored = [masked(message) for message in repaired(without_repeats(await self._host.transcript()))]
        self._summary, self._history = split_summary(stored)
        self._state.read_outside_text |= any(message.after_outside_text for message in stored)
        self._state.given.open(self._frame.system, stored)

    def add(self, *messages: Message) -> None:
        """Add messages to the turn, and store them in one write in the background. No write follows one that failed."""
        safe = [self._marked(masked(message)) for message in messages]
        self._turn += safe
        self._state.given.add(safe)
        for view in self._views.values():
            view.turn += safe
            if view.before_guess:
                view.before_guess.turn += safe
        self._writing = asyncio.create_task(self._write(self._writing, safe))

    def _marked(self, message: Message) -> Message:
        return replace(message, after_outside_text=self._state.read_outside_text)

    async def _rewrite(self, kept: list[Message]) -> None:
        """Replace what came before this turn. What is kept of a session with outside text counts as such."""
        await self._host.rewrite([*kept[:-1], *map(self._marked, kept[-1:]), *self._turn])

    async def _write(self, earlier: "asyncio.Task[None] | None", messages: list[Message]) -> None:
        if earlier:
            await earlier
        await self._host.record(messages)

    def _room_in(self, model: Model) -> int:
        reply = reply_tokens(model.context_window, model.max_tokens)
        return model.context_window - reply - request_tokens(self._frame)

    async def request_for(self, model: Model, ask: Ask) -> Request:
        """The next request for this model, compacted to fit it. `ask` calls the same model if a summary is needed."""
        view = self._views.get(model.name)
        if not view:
            room = self._room_in(model)
            summary, history = await self._recent_part(room, ask) if self._is_brief else (self._summary, self._history)
            view = self._views[model.name] = _View(room, summary, history, list(self._turn))
        if total_tokens(view.messages) > view.room:
            await self._compact(model, view, ask)
        return self._request(view, model)

    def _request(self, view: _View, model: Model) -> Request:
        return as_sent(replace(self._frame, messages=self._frame.messages + view.messages), model.name)

    async def _recent_part(self, room: int, ask: Ask) -> tuple[list[Message], list[Message]]:
        """The summary and the history for a patrol. New notes are stored at once, however the turn ends."""
        recent = self._recent = RecentContext(self._summary, self._history, await self._host.recap(), room)
        if recent.needs_summary:
            try:
                async for recap in recent.summarize(ask):
                    await self._keep_recap(recap)
            except CallError as error:
                recent.take_excerpts()
                self._state.note(f"Older messages are given as excerpts: their summary failed ({error.outcome}).")
                # Asking a model that cannot summarize at every patrol would cost more than the whole session did.
                if error.outcome in ("empty", "malformed"):
                    await self._keep_recap(recent.recap)
                else:
                    self._recent = None
        summary, history = recent.shown()
        return [masked(each) for each in summary], history

    async def _keep_recap(self, recap: Recap) -> None:
        await self._host.keep_recap(replace(recap, notes=mask(recap.notes)))

    async def _compact(self, model: Model, view: _View, ask: Ask) -> None:
        before, size = view.messages, min(view.room // 5, _SUMMARY_TOKENS.stop)
        reserved = size + _SUMMARY_FRAME_TOKENS if view.summary or view.history else 0
        history, turn = fitted(view.history, view.turn, view.room - reserved)
        dropped = view.history[: len(view.history) - len(history)]
        if size < _SUMMARY_TOKENS.start or total_tokens(history + turn) > view.room - reserved:
            history, turn = fitted(view.history, view.turn, view.room)
            if view.summary or len(history) < len(view.history):
                view.summary, view.unsummarized = [], "there was no room for one"
        elif dropped or total_tokens(view.summary) > reserved:
            try:
                async for summary, covered in summaries(view.summary, dropped, view.room, size, ask):
                    view.summary = [masked(message) for message in summary]
                    if covered < len(dropped) and not (view.before_guess or view.unsummarized):
                        self._progress[model.name] = view.summary, len(self._history) - len(view.history) + covered
            except CallError as error:
                view.unsummarized = f"the request for one failed ({error.outcome})"
                view.summary_failed = error.outcome not in ("bad_request", "context_overflow")
                view.summary = view.summary if total_tokens(view.summary) <= reserved else []
        view.turn_cut |= turn != view.turn
        if view.summary + history + turn != before:
            view.history, view.turn = ([replace(each, reasoning=()) for each in part] for part in (history, turn))
            view.answered = False

    def shrink(self, model: Model, share: float, *, guessed: bool) -> bool:
        """Send a model only this share of what it refused. False if nothing more can be left out."""
        view = self._views[model.name]
        least = total_tokens(fitted([], view.turn, 0)[1])
        size = total_tokens(view.messages)
        if least >= size:
            return False
        if guessed and not view.before_guess:
            view.before_guess = replace(view, turn=list(view.turn))
        view.room = max(int(size * share), least)
        return True

    def request_before_guess(self, model: Model) -> Request | None:
        """The request as it would be if it had not been made smaller on a guess. None if it was not."""
        whole = self._views[model.name].before_guess
        return self._request(whole, model) if whole else None

    def settle_guess(self, model: Model, *, was_too_long: bool) -> None:
        """Keep the smaller view if the whole one was too long, and else go back to the whole one."""
        view = self._views[model.name]
        assert view.before_guess
        self._views[model.name] = replace(view, before_guess=None) if was_too_long else view.before_guess

    def answered(self, model: Model) -> None:
        """Record that the model has answered, and report what was left out to fit it.

        That is reported only now, since it does not matter for a model that gave no answer.
        """
        view = self._views[model.name]
        view.answered = True
        remedy = "Use a model with a larger window, or correct its contextWindow."
        if view.turn_cut:
            self._state.warn("prompt_cut", f"Some of this turn's tool output was cut to fit {model.name}. {remedy}")
        if view.unsummarized:
            cause = f"Older messages were left out to fit {model.name}, with no summary: {view.unsummarized}."
            self._state.warn("prompt_cut", cause)
        elif self._is_brief:
            return
        elif view.summary != self._summary:
            self._state.note(f"Older messages were summarized to fit {model.name}.")
        elif [each.text for each in view.history] != [each.text for each in self._history]:
            self._state.note(f"Older messages or tool output were shortened to fit {model.name}.")

    def forget(self, model: Model) -> None:
        """Drop a failed model's shortened view, so that its next request starts from the whole session."""
        del self._views[model.name]

    async def close(self, first_model: Model | None) -> None:
        """Finish the writes, and keep no more of the session than the chain's first model can take."""
        if not self._writing:
            return
        await self._writing
        if self._is_brief:
            if self._recent and total_tokens(self._history) > _MOST_STORED_TOKENS:
                summary = [masked(each) for each in self._recent.summary]
                await self._rewrite(summary + self._recent.unnoted)
        elif first_model and self._history:
            await self._keep_what_fits(first_model)

    async def _keep_what_fits(self, first_model: Model) -> None:
        view = self._views.get(first_model.name)
        if view and view.answered and not (view.unsummarized or view.before_guess):
            kept = view.summary + view.history
        elif first_model.name in self._progress:  # the next turn goes on from there
            summary, covered = self._progress[first_model.name]
            kept = summary + self._history[covered:]
        else:
            # This turn is not counted: one that is too long by itself is no reason to lose what came before it.
            # The session waits, within a bound, for a model that gave no answer or no summary.
            sure = view and view.answered and not (view.before_guess or view.summary_failed)
            room = view.room if view and sure else 2 * self._room_in(first_model)
            kept = self._summary + fitted(self._history, [], room)[0]
            if not sure and kept != self._summary + self._history:
                self._state.note(f"The oldest messages were removed: {first_model.name} could not summarize them.")
        if kept != self._summary + self._history:
            await self._rewrite(kept)
