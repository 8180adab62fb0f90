"""Feishu and Lark, through a group's custom bot or as an app."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec.structs import replace

from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered, is_picture
from openclaw_cli.outbox.channels.interface import Button, Part, Upload
from openclaw_cli.outbox.channels.markup import ZERO_WIDTH_SPACE, Dialect, Span, escaping
from openclaw_cli.outbox.channels.transport import Reply, encode, get, post_file, post_json

_TRANSIENT = (11232, 230020, 99991400, 230049)  # three codes for too fast, and one for still being sent
_STALE_TOKEN = (99991661, 99991663)
_ID_TYPES = {"oc_": "chat_id", "ou_": "open_id", "on_": "union_id"}
_MARKDOWN = Dialect(escaping(lambda sign: f"&#{ord(sign)};"))

# A tenant token and its monotonic expiry, by API root, app and secret. A channel object may last only one send.
_tenant_tokens: dict[tuple[str, str, str], tuple[str, float]] = {}


def _content(text: str) -> dict[str, str]:
    """Escape a text message, in which Feishu still reads <at>, <b> and the like, and [label](link)."""
    text = re.sub(r"<(?=\s{0,8}[A-Za-z/])", f"<{ZERO_WIDTH_SPACE}", text)
    return {"text": text.replace("](", f"]{ZERO_WIDTH_SPACE}(")}


def _card(spans: Sequence[Span]) -> dict[str, Any]:
    # Code is not escaped, so a mention in it is broken up.
    text = re.sub(r"<(?=\s{0,8}at\b)", f"<{ZERO_WIDTH_SPACE}", _MARKDOWN.write(spans), flags=re.IGNORECASE)
    return {"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": text}]}}


def _button(button: Button) -> dict[str, Any]:
    press = {"type": "callback", "value": {"command": button.value}}
    label = {"tag": "plain_text", "content": button.label}
    return {"tag": "button", "text": label, "type": button.style or "default", "behaviors": [press]}


def _card_with_buttons(part: Part) -> dict[str, Any]:
    literal = [{"tag": "div", "text": {"tag": "plain_text", "content": _content(part.text)["text"]}}]
    row = {"tag": "column_set", "columns": [{"tag": "column", "elements": [_button(each)]} for each in part.buttons]}
    return {
        "schema": "2.0",
        "body": {"elements": [*(part.markup["body"]["elements"] if part.markup else literal), row]},
    }


def _check(reply: Reply) -> None:
    code = reply.get("code")
    if code is None:
        code = reply.get("StatusCode")  # the custom bot's older answer
    if not (reply.ok and code == 0):
        words = f"{reply.get('msg') or 'error'} (code {code})" if code else None
        # 9499 stands both for a bad body and for too fast, and only its words tell which.
        passes = code in _TRANSIENT or (code == 9499 and "too many request" in str(reply.get("msg")).lower())
        raise reply.refusal(words, "retry" if passes else None, reply.headers.get("x-ogw-ratelimit-reset"))


class FeishuBot(BaseChannel):
    gap_ms = 600
    limit = 19_000  # the whole request may have 20 KB

    def size(self, text: str) -> int:
        return len(encode(_content(text)))

    def render(self, spans: Sequence[Span]) -> dict[str, Any]:
        return _card(spans)

    def markup_size(self, markup: dict[str, Any]) -> int:
        return len(encode(markup))

    async def deliver(self, part: Part) -> None:
        body: dict[str, Any] = {"msg_type": "text", "content": _content(part.text)}
        if part.markup:
            body = {"msg_type": "interactive", "card": part.markup}
        if self.route.secret:
            seconds = str(now_ms() // 1000)
            # The time and the secret are the key, and the signed message is empty.
            digest = hmac.digest(f"{seconds}\n{self.route.secret}".encode(), b"", "sha256")
            body |= {"timestamp": seconds, "sign": base64.b64encode(digest).decode()}
        _check(await post_json(self.route.url, body))


class FeishuApp(BaseChannel):
    idempotent = True
    remembers_ms = 3_600_000
    gap_ms = 200
    limit = 140_000  # the whole request may have 150 KB
    markup_limit: int = 28_000  # but only 30 KB with a card
    file_limit = 30_000_000

    def size(self, text: str) -> int:
        return len(encode(encode(_content(text)).decode()))

    def render(self, spans: Sequence[Span]) -> dict[str, Any]:
        return _card(spans)

    def markup_size(self, markup: dict[str, Any]) -> int:
        return len(encode(encode(markup).decode()))

    def compose(self, whole: Part, markdown_chars: int = 0, files: Sequence[Upload] = ()) -> list[Part]:
        """Split a message into parts.

        Only a card has buttons, and it holds less than a text. After a long text they get a card of their own.
        """
        *parts, last = super().compose(whole, markdown_chars, files)
        if last.buttons and self.markup_size(_card_with_buttons(last)) > self.markup_limit:
            return [*parts, replace(last, buttons=()), replace(whole, index=last.index + 1, text=whole.title)]
        return [*parts, last]

    async def deliver(self, part: Part) -> str | None:
        card = _card_with_buttons(part) if part.buttons else part.markup
        return await self._post(part, "interactive" if card else "text", card or _content(part.text))

    async def identity(self) -> tuple[str, str]:
        """The bot's open id and name."""
        reply = await self._as_app(lambda bearer: get(f"{self.route.url}/open-apis/bot/v3/info", bearer))
        if not (open_id := reply.string("bot", "open_id")):
            raise Undelivered("failed", "it has no bot")
        return open_id, reply.string("bot", "app_name") or ""

    async def connections(self) -> int:
        """How many long connections the app has, from all programs."""
        reply = await self._as_app(lambda bearer: get(f"{self.route.url}/open-apis/event/v1/connection", bearer))
        count = reply.get("data", "online_instance_cnt")
        return count if isinstance(count, int) else 0

    async def upload(self, part: Part, file: Upload) -> str | None:
        kind = "image" if is_picture(file) else "file"
        fields = {"image_type": "message"} if kind == "image" else {"file_type": "stream", "file_name": file.name}
        url = f"{self.route.url}/open-apis/im/v1/{kind}s"
        stored = await self._as_app(lambda bearer: post_file(url, kind, file, fields, {"Authorization": bearer}))
        return await self._post(part, kind, {f"{kind}_key": stored.string("data", f"{kind}_key")})

    async def _post(self, part: Part, kind: str, content: dict[str, Any]) -> str | None:
        body: dict[str, Any] = {
            "msg_type": kind,
            "content": encode(content).decode(),
            "uuid": hashlib.sha256(f"{part.id}.{part.index}".encode()).hexdigest()[:50],
        }
        url = f"{self.route.url}/open-apis/im/v1/messages"
        if self.target.thread:
            url += f"/{self.target.thread}/reply"
            body["reply_in_thread"] = True
        else:
            to = self.target.to.rpartition(":")[2]
            url += f"?receive_id_type={'email' if '@' in to else _ID_TYPES[to[:3]]}"
            body["receive_id"] = to
        return (await self._as_app(lambda bearer: post_json(url, body, bearer))).string("data", "message_id")

    async def _as_app(self, request: Callable[[str], Awaitable[Reply]]) -> Reply:
        reply = await request(await self._authorization(renew=False))
        if reply.get("code") in _STALE_TOKEN:
            reply = await request(await self._authorization(renew=True))
        _check(reply)
        return reply

    async def _authorization(self, renew: bool) -> str:
        app = (self.route.url, self.route.app_id, self.route.secret)
        if renew or app not in _tenant_tokens or _tenant_tokens[app][1] <= time.monotonic():
            _tenant_tokens[app] = await self._new_token()
        token = _tenant_tokens[app][0]
        self.hidden.add(token)
        return f"Bearer {token}"

    async def _new_token(self) -> tuple[str, float]:
        url = f"{self.route.url}/open-apis/auth/v3/tenant_access_token/internal"
        reply = await post_json(url, {"app_id": self.route.app_id, "app_secret": self.route.secret})
        token, seconds = reply.string("tenant_access_token"), reply.get("expire")
        self.hidden.add(token or "")
        _check(reply)
        if not token:
            raise Undelivered("retry", "The answer held no tenant token.")
        return token, time.monotonic() + (seconds if isinstance(seconds, int) else 0) - 60
