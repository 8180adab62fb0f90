"""Discord, as a bot or through a webhook."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from openclaw_cli import __version__
from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered
from openclaw_cli.outbox.channels.interface import Part, Upload
from openclaw_cli.outbox.channels.markup import Dialect, Span
from openclaw_cli.outbox.channels.splitting import utf16_units
from openclaw_cli.outbox.channels.transport import JSON_TYPE, Reply, encode, post, post_file, with_query

# Discord may block a request whose agent has any other form.
_USER_AGENT = f"DiscordBot (openclaw-cli, {__version__})"
_SUPPRESS_EMBEDS = 1 << 2
_SUPPRESS_NOTIFICATIONS = 1 << 12
_MARKUP = "\\*_~`|<>#["  # the backslash comes first, so that the added ones are not doubled
# A backslash would break a link, and one underscore inside a word is not markup.
_LEFT_ALONE = re.compile(r"(https?://[\w./%?=&#:+~@,;-]+|_(?<=[A-Za-z0-9]_)(?=[A-Za-z0-9]))", re.ASCII)


def _escape(text: str) -> str:
    pieces = _LEFT_ALONE.split(text)
    for mark in _MARKUP:
        if mark in text:
            pieces[::2] = [piece.replace(mark, "\\" + mark) for piece in pieces[::2]]
    return "".join(pieces)


def _message(part: Part) -> dict[str, Any]:
    flags = _SUPPRESS_EMBEDS | (_SUPPRESS_NOTIFICATIONS if part.priority == "silent" else 0)
    return {"content": part.markup or _escape(part.text), "allowed_mentions": {"parse": []}, "flags": flags}


async def _post(url: str, body: dict[str, Any], file: Upload | None, authorization: str = "") -> Reply:
    headers = {"User-Agent": _USER_AGENT}
    if authorization:
        headers["Authorization"] = authorization
    if file:
        return await post_file(url, "files[0]", file, {"payload_json": encode(body).decode()}, headers)
    return await post(url, encode(body), {"Content-Type": JSON_TYPE, **headers})


def _refusal(reply: Reply) -> Undelivered:
    words, code = reply.string("message"), reply.get("code")
    return reply.refusal(f"{words} (code {code})" if words and code else words, wait=reply.get("retry_after"))


def _created_id(reply: Reply) -> str:
    if reply.ok and (created := reply.string("id")):
        return created
    raise _refusal(reply)


class _Discord(BaseChannel):
    limit = 2000
    file_limit = 10 << 20

    def render(self, spans: Sequence[Span]) -> str:
        return Dialect(lambda text: _escape(text).replace("]", "\\]")).write(spans)

    def markup_size(self, markup: str) -> int:
        return utf16_units(markup)

    async def upload(self, part: Part, file: Upload) -> str | None:
        return await self.deliver(part)

    def size(self, text: str) -> int:
        return utf16_units(_escape(text))


class DiscordBot(_Discord):
    idempotent = True
    remembers_ms = 120_000  # Discord promises "a few minutes"
    gap_ms = 1000

    async def deliver(self, part: Part) -> str:
        kind, _, channel = self.target.to.rpartition(":")
        if self.target.thread:
            channel = self.target.thread  # a thread is a channel of its own
        elif kind == "user":
            channel = await self._create("users/@me/channels", {"recipient_id": channel})
        nonce = hashlib.sha256(f"{part.id}.{part.index}".encode()).hexdigest()[:25]
        body = {**_message(part), "nonce": nonce, "enforce_nonce": True}
        return await self._create(f"channels/{channel}/messages", body, part.file)

    async def _create(self, path: str, body: dict[str, Any], file: Upload | None = None) -> str:
        token = self.route.token.removeprefix("Bot ")
        return _created_id(await _post(f"{self.route.url}/{path}", body, file, f"Bot {token}"))


class DiscordWebhook(_Discord):
    gap_ms = 2000

    async def deliver(self, part: Part) -> str | None:
        thread = {"thread_id": self.target.thread} if self.target.thread else {}
        # Without `wait`, a message that was not saved gives no error.
        reply = await _post(with_query(self.route.url, wait="true", **thread), _message(part), part.file)
        return None if reply.status == 204 else _created_id(reply)
