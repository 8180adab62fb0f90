"""A DingTalk group robot. It mentions only those listed under `at`, and reports errors with HTTP 200."""

import base64
import hmac
from collections.abc import Sequence

from openclaw_cli.core.text import one_line
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.channels.base import BaseChannel
from openclaw_cli.outbox.channels.interface import Part
from openclaw_cli.outbox.channels.markup import Dialect, Span, needs_escape
from openclaw_cli.outbox.channels.transport import encode, post_json, with_query

_TRANSIENT = ("-1", "130101", "410100", "660026")  # busy, and three codes for too fast
_MARKDOWN = Dialect(str, code="", line_break="  \n  ")


class DingTalk(BaseChannel):
    gap_ms = 3100  # a 21st message within a minute blocks the robot for ten
    limit = 19_000  # the whole request may have 20,000 bytes

    def size(self, text: str) -> int:
        return len(encode(text))

    def render(self, spans: Sequence[Span]) -> str | None:
        if any(span.style.strike for span in spans) or needs_escape(spans, has_inline_code=False):
            return None
        return _MARKDOWN.write(spans)

    async def deliver(self, part: Part) -> None:
        url, secret = self.route.url, self.route.secret
        if secret:
            timestamp = str(now_ms())
            digest = hmac.digest(secret.encode(), f"{timestamp}\n{secret}".encode(), "sha256")
            url = with_query(url, timestamp=timestamp, sign=base64.b64encode(digest).decode())
        body = {"msgtype": "text", "text": {"content": part.text}}
        if part.markup:  # the title is what the list of chats and a notification show
            body = {"msgtype": "markdown", "markdown": {"title": one_line(part.text.strip(), 60), "text": part.markup}}
        reply = await post_json(url, {**body, "at": {"isAtAll": False}})
        reply.check_errcode(_TRANSIENT)
