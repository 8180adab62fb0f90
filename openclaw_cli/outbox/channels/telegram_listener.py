"""Telegram by long polling. Asking with a higher offset is what acknowledges the updates before it."""

import asyncio
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from openclaw_cli.outbox.channels.base import Undelivered
from openclaw_cli.outbox.channels.interface import Route
from openclaw_cli.outbox.channels.listening import Listener, ListenProblem, Receiver, SentFile
from openclaw_cli.outbox.channels.telegram_updates import User, read_update
from openclaw_cli.outbox.channels.transport import Reply, download, post_json

_POLL_SECONDS = 30
_GRACE_SECONDS = 15  # beyond the poll's own wait, after which the connection is taken for dead
_FLASH_SECONDS = 5
_SHORTEST_POLL_SECONDS = 0.5  # for a server that does not hold an empty poll
_BATCH = 25
_SETTLE_SECONDS = 0.3  # for the other parts of one send
_MOST_SETTLES = 10


class _Me(msgspec.Struct):
    result: User


class _Updates(msgspec.Struct):
    result: list[dict[str, Any]]


class TelegramListener(Listener):
    def __init__(self, route: Route, receiver: Receiver) -> None:
        super().__init__(route, receiver)
        self._contested = False  # another program has ended one of our polls, and may still be there

    async def listen(self) -> None:
        """Poll for updates. The offset is not kept between calls, since a repeated update is known by its key."""
        bot, began = await self._who_am_i(), time.monotonic()
        offset, wait = None, _POLL_SECONDS if self._contested else 0  # the first poll only proves the connection
        while True:
            asked = time.monotonic()
            updates = await self._poll(offset, wait)
            # Two programs take turns at ending each other's polls, so one that brings messages proves nothing.
            if not updates or time.monotonic() - began > _POLL_SECONDS:
                self._contested = False
            if not self._contested:
                await self.receiver.connected(f"@{bot.username}")
            if updates:
                updates = await self._with_the_rest(updates, offset)
                await self._hand_over(updates, bot)
                offset = updates[-1]["update_id"] + 1
            elif wait:
                offset = None  # after a quiet week, Telegram picks the next id at random
                await asyncio.sleep(asked + _SHORTEST_POLL_SECONDS - time.monotonic())
            wait = _POLL_SECONDS

    async def _who_am_i(self) -> User:
        try:
            return msgspec.json.decode((await self._call("getMe", {}, _GRACE_SECONDS)).text, type=_Me).result
        except msgspec.DecodeError:
            raise self._not_telegram() from None

    async def _poll(self, offset: int | None, wait: int) -> list[dict[str, Any]]:
        # Telegram remembers allowed_updates from whichever program last set it, so it is always given.
        body: dict[str, Any] = {"timeout": wait, "allowed_updates": ["message", "edited_message", "callback_query"]}
        body |= {} if offset is None else {"offset": offset}
        # A batch of very long messages is more than a reply may hold, and must not block those behind it.
        for limit in (_BATCH, 1):
            reply = await self._call("getUpdates", body | {"limit": limit}, wait + _GRACE_SECONDS)
            with suppress(msgspec.DecodeError, RecursionError):
                updates = msgspec.json.decode(reply.text, type=_Updates).result
                if all(isinstance(each.get("update_id"), int) for each in updates):
                    return updates
        raise self._not_telegram()

    async def _with_the_rest(self, updates: list[dict[str, Any]], offset: int | None) -> list[dict[str, Any]]:
        """Ask again until no more come. A poll returns at the first part of a send, such as a forward's comment."""
        by_id = {each["update_id"]: each for each in updates}
        for _ in range(_MOST_SETTLES):
            last, known = read_update(by_id[max(by_id)], User(0)), len(by_id)
            if not last or last.kind == "button" or last.text.startswith("/") or known >= _BATCH:
                break
            await asyncio.sleep(_SETTLE_SECONDS)
            by_id |= {each["update_id"]: each for each in await self._poll(offset, 0)}
            if len(by_id) == known:
                break
        return list(by_id.values())

    async def fetch(self, file: SentFile, most: int) -> bytes:
        found = await self._call("getFile", {"file_id": file.source}, _GRACE_SECONDS)
        path = quote(found.string("result", "file_path") or "")
        reply = await download(f"{self.route.url}/file/bot{quote(self.route.token, safe=':')}/{path}", "", most)
        if not reply.ok:
            raise reply.refusal(reply.string("description"))
        return reply.body

    async def _hand_over(self, updates: list[dict[str, Any]], bot: User) -> None:
        read = [(update, message) for update in updates if (message := read_update(update, bot))]
        flashes = await self.receiver.store([message for _, message in read])
        for (update, message), flash in zip(read, flashes, strict=True):
            if flash and message.kind == "button":
                body = {"callback_query_id": update["callback_query"]["id"], "text": flash}
                with suppress(ListenProblem):  # it only stops the button's spinner: the answer is in the outbox
                    await self._call("answerCallbackQuery", body, _FLASH_SECONDS)

    async def _call(self, method: str, body: dict[str, Any], seconds: float) -> Reply:
        try:
            async with asyncio.timeout(seconds):
                reply = await post_json(f"{self.route.url}/bot{quote(self.route.token, safe=':')}/{method}", body)
        except TimeoutError:
            raise ListenProblem(f"Telegram gave no answer within {seconds:g} s.", transient=True) from None
        except Undelivered as stop:
            raise ListenProblem.of(stop.receipt) from None
        if not reply.ok:
            raise self._problem(reply)
        return reply

    def _problem(self, reply: Reply) -> ListenProblem:
        words, new_token = reply.string("description"), f"openclaw config set {self.place}.botToken TOKEN"
        if reply.status == 409 and "webhook" in (words or "").lower():
            return ListenProblem(
                "Another program has set a webhook for this bot, so Telegram sends its messages there. "
                "Remove the webhook, or get a separate bot from @BotFather.",
                "curl https://api.telegram.org/botTOKEN/deleteWebhook",
            )
        if reply.status == 409:
            self._contested = True
            return ListenProblem(
                "Another program, such as OpenClaw or a second gateway, is polling this bot's token and takes its "
                "messages. Stop that program, or get a separate bot from @BotFather.",
                new_token,
            )
        if reply.status in (401, 404):
            return ListenProblem(f"Telegram does not know this token (HTTP {reply.status}).", new_token)
        return ListenProblem.of(reply.refusal(words, wait=reply.get("parameters", "retry_after")).receipt)

    def _not_telegram(self) -> ListenProblem:
        fix = f"openclaw config get {self.place}.apiRoot"
        return ListenProblem("The answer was not one of Telegram's.", fix, transient=True)
