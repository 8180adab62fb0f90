"""A WeCom group robot. It reports errors with HTTP 200."""

import re
from collections.abc import Sequence

from openclaw_cli.outbox.channels.base import BaseChannel
from openclaw_cli.outbox.channels.interface import Part, Upload
from openclaw_cli.outbox.channels.markup import ZERO_WIDTH_SPACE, Dialect, Span, needs_escape
from openclaw_cli.outbox.channels.transport import post_file, post_json, posting_nothing, with_query

_TRANSIENT = ("-1", "45009", "45033")  # busy, too fast, too many at once
_MARKDOWN = Dialect(str, italic="")


def _escape(text: str) -> str:
    """Escape <@user> and <a href>, which WeCom reads even in a text message."""
    return re.sub(r"<(?=[@A-Za-z/])", f"<{ZERO_WIDTH_SPACE}", text)


class WeCom(BaseChannel):
    gap_ms = 3100
    limit = 2048
    file_limit = 20_000_000

    def size(self, text: str) -> int:
        return len(_escape(text).encode())

    def render(self, spans: Sequence[Span]) -> str | None:
        if any(span.style.strike for span in spans) or needs_escape(spans, has_inline_code=True):
            return None
        return _MARKDOWN.write(spans)

    async def deliver(self, part: Part) -> None:
        await self._post("markdown" if part.markup else "text", {"content": _escape(part.markup or part.text)})

    async def upload(self, part: Part, file: Upload) -> None:
        url = with_query(self.route.url.replace("/webhook/send", "/webhook/upload_media"), type="file")
        with posting_nothing():
            stored = await post_file(url, "media", file)
            stored.check_errcode(_TRANSIENT)
        await self._post("file", {"media_id": stored.string("media_id")})

    async def _post(self, kind: str, fields: dict[str, str | None]) -> None:
        reply = await post_json(self.route.url, {"msgtype": kind, kind: fields})
        reply.check_errcode(_TRANSIENT)
