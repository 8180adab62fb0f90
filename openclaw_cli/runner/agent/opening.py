"""The reads with which a turn begins. If they are the same at every run, the program could do them in its place."""

import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.masking import mask
from openclaw_cli.core.memory import Carryover, Opening, OpeningCall
from openclaw_cli.core.sources import MAX_SOURCES
from openclaw_cli.core.transcript import Message, ToolCall
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.run import Run

_LONGEST = 2_000


class _Read(msgspec.Struct):
    url: str = ""
    path: str = ""
    saveTo: str | None = None


class OpeningWatch:
    """Leaves the opening in a job's carryover. A conversation that goes on after a check only adds to its tools."""

    def __init__(self, state: TurnState) -> None:
        self._state = state
        self._is_over = bool(state.attempts)
        self._tokens, self._cost_usd = 0, 0.0

    def note(self, message: Message, results: Sequence[Message]) -> None:
        """Take in one model call's tool calls and their results."""
        state, recall = self._state, self._state.run.spec.input.recall
        if not (recall and recall.is_own_turn):
            return
        carryover = state.carryover or Carryover(recall.revision)
        opening = carryover.opening or Opening()
        reads = tuple(_source_for(state.run, call) for call in message.tool_calls)
        has_failed = any(each.is_error for each in results)
        self._is_over |= has_failed or not all(reads) or len(reads) + len(opening.reads) > MAX_SOURCES
        if not self._is_over:
            tokens, cost_usd = state.usage.total_tokens, state.cost_usd or 0
            call = OpeningCall(reads, tokens - self._tokens, cost_usd - self._cost_usd)
            self._tokens, self._cost_usd = tokens, cost_usd
            opening = replace(opening, calls=(*opening.calls, call))
        elif opening.calls:
            used = {call.name for call, result in zip(message.tool_calls, results, strict=True) if not result.is_error}
            opening = replace(opening, later_tools=tuple(sorted({*opening.later_tools, *used})))
        if opening.calls:
            state.carryover = replace(carryover, opening=opening)


def _source_for(run: Run, call: ToolCall) -> str:
    """The source that would do this call's work, or "". A model's command is none: a source's has no sandbox."""
    try:
        asked = msgspec.json.decode(call.arguments, type=_Read)
    except (ValueError, RecursionError):
        return ""
    found = ""
    if call.name == "web_fetch" and not asked.saveTo and asked.url.startswith(("http://", "https://")):
        found = "" if "${" in asked.url else asked.url  # in a source, that would be filled in
    elif call.name == "read" and asked.path:
        found = os.path.join("." if run.spec.place.project else run.workdir, os.path.expanduser(asked.path))
    is_plain = found.isprintable() and len(found) <= _LONGEST and mask(found) == found
    return found if is_plain else ""
