"""What a patrol is sent of its session: the last exchanges, and notes on the rest that are paid for once.

The stored session stays whole, for the owner's own turns.
"""

import hashlib
from collections.abc import AsyncIterator, Sequence

import msgspec

from openclaw_cli.core.text import cut_middle
from openclaw_cli.core.transcript import Message, Recap
from openclaw_cli.runner.agent.context import BYTES_PER_TOKEN
from openclaw_cli.runner.agent.summary import SUMMARY_PROMPT, Ask, summaries

# With the instructions, the tools and the last day's alerts, a request stays within 16 KB.
_EXCHANGES_BYTES = 4_500
_NOTES_BYTES = 2_100
_FRAME_BYTES = 80  # what a provider's format and the time add to a message
_EXCERPTS = "(Only excerpts, since no summary could be made.)"

Exchange = tuple[Message, Message]  # a prompt and its final reply


class RecentContext:
    """A session as a patrol sees it, for a model that has `room` tokens."""

    def __init__(self, summary: list[Message], history: list[Message], kept: Recap | None, room: int) -> None:
        self._room = room = max(room, 0)
        self._most = min(_EXCHANGES_BYTES, room * BYTES_PER_TOKEN // 3)
        self._notes_bytes = min(_NOTES_BYTES, room * BYTES_PER_TOKEN // 5)
        self._exchanges = _exchanges(history)
        self._own_notes = summary[-1].text if summary else ""
        still_holds = kept and kept.digest == self._digest(kept.covers)
        self.recap = kept if kept and still_holds else Recap(self._own_notes, 0, self._digest(0))

    def _digest(self, covers: int) -> str:
        return hashlib.sha256(msgspec.json.encode((self._own_notes, self._exchanges[:covers]))).hexdigest()[:16]

    @property
    def needs_summary(self) -> bool:
        """Whether something that the notes do not cover would have to be left out."""
        unnoted = self._exchanges[self.recap.covers :]
        is_too_long = sum(map(_size, unnoted)) > self._most
        has_long_notes = (
            not self.recap.covers and self._exchanges and len(self.recap.notes.encode()) > self._notes_bytes
        )
        return self._notes_bytes >= _FRAME_BYTES * 2 and bool(is_too_long or has_long_notes)

    def _to_note(self) -> tuple[list[Message], int]:
        """The messages that the notes take in next, and how many exchanges they then cover.

        Half of the room is left free, so that the next few exchanges cost no summary.
        """
        spared = len(_last_within(self._exchanges[self.recap.covers + 1 :], self._most // 2))
        covers = len(self._exchanges) - spared
        return _messages(self._exchanges[self.recap.covers : covers]), covers

    async def summarize(self, ask: Ask) -> AsyncIterator[Recap]:
        """Have the model bring the notes up to date, and yield them as they grow. Raises `CallError`."""
        messages, before, size = self._to_note()[0], self.recap.covers, self._notes_bytes // BYTES_PER_TOKEN
        async for summary, covered in summaries(self.summary, messages, self._room, size, ask):
            covers = before + covered // 2
            self.recap = Recap(summary[-1].text, covers, self._digest(covers))
            yield self.recap

    def take_excerpts(self) -> None:
        """Bring the notes up to date without a model, from the start and end of the latest prompts."""
        messages, covers = self._to_note()
        earlier = _within(self.recap.notes.replace(_EXCERPTS, ""), self._notes_bytes // 2).strip()
        prompts = [f"user: {_within(each.text, self._notes_bytes // 10)}" for each in messages if each.role == "user"]
        notes = "\n".join(filter(None, [_EXCERPTS, earlier, *prompts[-4 if earlier else -8 :]]))
        self.recap = Recap(notes, covers, self._digest(covers))

    @property
    def summary(self) -> list[Message]:
        return [SUMMARY_PROMPT, Message("assistant", self.recap.notes)] if self.recap.notes else []

    @property
    def unnoted(self) -> list[Message]:
        return _messages(self._exchanges[self.recap.covers :])

    def shown(self) -> tuple[list[Message], list[Message]]:
        """The summary and the history to send. Room that is left goes to noted exchanges, shortened."""
        covers = self.recap.covers
        noted = [_shortened(each, self._most // 5) for each in self._exchanges[:covers][-self._most // _FRAME_BYTES :]]
        summary = list(_shortened((SUMMARY_PROMPT, self.summary[1]), self._notes_bytes)) if self.summary else []
        return summary, _messages(_last_within(noted + self._exchanges[covers:], self._most))


def _exchanges(history: Sequence[Message]) -> list[Exchange]:
    """What was said, without the tool calls and reasoning that led to each reply."""
    found: list[Exchange] = []
    for message in history:
        if message.role == "user":
            found.append((message, Message("assistant", "(Nothing to add.)")))
        elif message.role == "assistant" and message.text.strip() and found:
            found[-1] = (found[-1][0], Message("assistant", message.text))
    return found


def _messages(exchanges: Sequence[Exchange]) -> list[Message]:
    return [message for exchange in exchanges for message in exchange]


def _sent_bytes(text: str) -> int:
    return len(msgspec.json.encode(text)) - len('""')


def _size(exchange: Exchange) -> int:
    return sum(_sent_bytes(each.text) + _FRAME_BYTES for each in exchange)


def _last_within(exchanges: Sequence[Exchange], most_bytes: int) -> Sequence[Exchange]:
    first = len(exchanges)
    while first and (most_bytes := most_bytes - _size(exchanges[first - 1])) >= 0:
        first -= 1
    return exchanges[first:]


def _shortened(exchange: Exchange, most_bytes: int) -> Exchange:
    prompt, reply = (msgspec.structs.replace(each, text=_within(each.text, most_bytes)) for each in exchange)
    return prompt, reply


def _within(text: str, most_bytes: int) -> str:
    """The text without as much of its middle as makes it that small in a request."""
    kept, chars = text, min(len(text), most_bytes)
    while chars and _sent_bytes(kept) > most_bytes:
        chars = chars * 9 // 10
        kept = cut_middle(text, chars)
    return kept
