"""Send what is in the outbox: in order for each destination, and no destination waiting on another."""

import asyncio
import time
from collections.abc import Callable
from pathlib import PurePath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from openclaw_cli.core.durations import LONGEST, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.phrases import paragraphs, say, translated
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import to_local
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox import attachments, notice_rules, sending, wording
from openclaw_cli.outbox.channels.interface import Part, Receipt, Upload, approval_buttons, reminder_buttons
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import Tx

if TYPE_CHECKING:
    from openclaw_cli.outbox.channels.base import BaseChannel

# Stores the receipt of one part, given the message's id, how many parts it has, and the time.
StoreReceipt = Callable[[Tx, str, Receipt, int, int], None]

# A process that holds a part for longer than any send of it may take is suspended, as by Ctrl-Z.
HELD_SECONDS = 61
_HELD_UPLOAD_SECONDS = 301
_LATE_MS = 15 * MINUTE


class Courier(Duty):
    topic = "deliver"
    winds_up = "messages"

    def __init__(self, runtime: Runtime, store_receipt: StoreReceipt) -> None:
        super().__init__(runtime)
        self._store_receipt = store_receipt
        self._refused: set[str] = set()  # destinations that a single pass has tried in vain
        self._free_at: dict[str, float] = {}  # when a destination's rate allows the next send, on the monotonic clock
        self._parts: dict[str, list[Part]] = {}  # by id, for as long as the message is first in its queue
        self._held_since: dict[tuple[str, int], float] = {}  # by id and attempt, of the parts that others are sending

    async def step(self) -> int | None:
        now, later = now_ms(), []
        heads = self.runtime.read(deliveries.heads)
        self._parts = {each.id: self._parts[each.id] for each in heads if each.id in self._parts}
        held = [(each.id, each.attempts) for each in heads if each.owner]
        self._held_since = {part: self._held_since.get(part, time.monotonic()) for part in held}
        for message in heads:
            if message.destination in self.work or message.destination in self._refused:
                continue
            if message.owner:
                later += self._watch_held(message, now)
            elif sending.is_due(message, now):
                self.start(message.destination, self._send_next_part(message))
            else:
                later.append(message.next_attempt_at)
        if later and self._clock_went_back(now):
            await self.runtime.write(lambda tx: sending.end_waits(tx, now))
        return min(later, default=None)

    def _clock_went_back(self, now: int) -> bool:
        return self.runtime.read(lambda tx: sending.clock_went_back(tx, now))

    def _watch_held(self, message: Outgoing, now: int) -> list[int]:
        """Take over a part whose sender is suspended, or return when to look at it again."""
        limit = _HELD_UPLOAD_SECONDS if message.files else HELD_SECONDS
        left = self._held_since[message.id, message.attempts] + limit - time.monotonic()
        if left > 0:
            return [now + round(left * 1000) + 1]
        may_repeat = message.repeatable_until is not None and now < message.repeatable_until
        receipt = Receipt("retry" if may_repeat else "unknown", error="The process that was sending it is suspended.")
        self.start(message.destination, self._store(message, receipt, 0, holder=message.owner))
        return []

    async def _send_next_part(self, message: Outgoing) -> None:
        from openclaw_cli.outbox.channels.registry import load_channel, open_channel

        runtime = self.runtime
        if message.is_corrupt:
            await self._store(message, Receipt("failed", error="Its stored row is corrupt."), 0)
            return
        await load_channel(message.to)
        # The wait comes before a send and not after it, so that nothing is held up by a message that is not there.
        await asyncio.sleep(self._free_at.pop(message.destination, 0) - time.monotonic())
        try:
            channel = open_channel(runtime.settings, message.to)
        except UserError as error:
            # The config has changed since it was queued, or its keys are set only where the gateway runs.
            if runtime.root:
                self._refused.add(message.destination)
            else:
                await self._store(message, Receipt("retry", error=mask(str(error))), 0)
            return
        body = message.webhook_body
        if body and isinstance(body.get("summary"), str):
            body["summary"] = await runtime.whole(message.task_id, body["summary"])
        parts = (
            [Part(message.id, 0, message.text, message.title, body)] if body else await self._parts_of(message, channel)
        )
        priority = notice_rules.priority_of(runtime.settings, message, now_ms())
        repeatable_until = now_ms() + (channel.remembers_ms or LONGEST) if channel.idempotent else None
        if await runtime.write(
            lambda tx: sending.begin_part(tx, message, runtime.owner.id, repeatable_until, now_ms())
        ):
            try:
                receipt = await channel.send(replace(parts[min(message.parts_sent, len(parts) - 1)], priority=priority))
            except (Exception, asyncio.CancelledError) as error:
                # A send that is cut short, or meets a bug, may have reached the service.
                is_bug = isinstance(error, Exception)
                cause = f"Internal error: {type(error).__name__}" if is_bug else "The sender was stopped."
                receipt = Receipt("retry" if channel.idempotent else "unknown", error=cause)
            self._free_at[message.destination] = time.monotonic() + channel.gap_ms / 1000
            await self._store(message, receipt, len(parts), holder=runtime.owner.id)
            if message.files and message.parts_sent + 1 >= len(parts):
                spent = {each.copy for each in message.attachments} - runtime.read(deliveries.copies_wanted)
                await asyncio.to_thread(attachments.remove, runtime.settings.paths, spent)

    async def _parts_of(self, message: Outgoing, channel: "BaseChannel") -> list[Part]:
        """Split a message into parts, once. A long one, or one with Markdown, is split on a thread."""
        parts = self._parts.get(message.id)
        if not parts:
            stored = self.runtime.read(lambda tx: deliveries.stored_text(tx, message))
            text = await self.runtime.whole(message.task_id, stored)
            language = self.runtime.settings.language
            if message.kind == "doubt":
                text = translated(wording.answer_in_doubt(message), language)
            buttons = approval_buttons(message.approval_id, language) if message.approval_id else ()
            buttons = reminder_buttons(message.task_id or "", language) if message.is_reminder else buttons
            whole = Part(message.id, 0, text, message.title, None, buttons)
            folder = self.runtime.settings.paths.attachments
            files = [
                Upload(one_line(PurePath(each.named).name), folder / each.copy, each.size)
                for each in message.attachments
            ]
            if message.markdown_chars or len(text) > deliveries.HEAD_CHARS:
                parts = await asyncio.to_thread(channel.compose, whole, message.markdown_chars, files)
            else:
                parts = channel.compose(whole, 0, files)
            if len(parts) > 1:
                self._parts[message.id] = parts
            elif message.kind == "result" and now_ms() - message.created_at > _LATE_MS:
                return await self._marked_late(message, channel, whole, files) or parts
        return parts

    async def _marked_late(
        self, message: Outgoing, channel: "BaseChannel", whole: Part, files: list[Upload]
    ) -> list[Part] | None:
        """A short result with the time that it is from. None if that would change how many parts it has."""
        written = f"{to_local(message.created_at, self.runtime.settings.zone_for(None)):%Y-%m-%d %H:%M}"
        late = paragraphs(whole.text, say("This message is late. It is from {time}.", time=written))
        marked = replace(whole, text=translated(late, self.runtime.settings.language))
        parts = await asyncio.to_thread(channel.compose, marked, message.markdown_chars, files)
        return parts if len(parts) == 1 else None

    async def _store(self, message: Outgoing, receipt: Receipt, parts: int, *, holder: str | None = None) -> None:
        """Store the receipt, unless the part has been taken from its `holder` meanwhile."""
        if receipt.status == "retry" and (self.runtime.draining or not self.runtime.lasting):
            self._refused.add(message.destination)

        def store(tx: Tx) -> None:
            stored = deliveries.get(tx, message.id)
            if not holder or (stored and stored.owner == holder):
                self._store_receipt(tx, message.id, receipt, parts, now_ms())

        await self.runtime.write_with_retry(store)
