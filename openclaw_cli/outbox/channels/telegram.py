"""Telegram's Bot API. With no parse_mode, the text is never read as markup."""

import html
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered, is_picture
from openclaw_cli.outbox.channels.interface import Part, Route, Upload
from openclaw_cli.outbox.channels.markup import Span, blocks, plain
from openclaw_cli.outbox.channels.splitting import utf16_units
from openclaw_cli.outbox.channels.transport import Reply, post_file, post_json

_GENERAL_TOPIC = "1"  # reached by naming no topic; sendMessage refuses its number
_TAG_SIZE = 41  # Telegram drops a message's styles and links past the 100th, so each counts as a 100th of the limit


def _html(span: Span) -> str:
    text, style = html.escape(span.text, quote=False), span.style
    if style.code and not style.url:
        return f"<code>{text}</code>"  # which can neither hold nor lie inside another style
    for tag, is_on in (("b", style.bold), ("i", style.italic), ("s", style.strike)):
        text = f"<{tag}>{text}</{tag}>" if is_on else text
    return f'<a href="{html.escape(style.url)}">{text}</a>' if style.url else text


def _message_id(reply: Reply) -> str | None:
    if reply.ok and reply.get("ok") is True:
        return reply.string("result", "message_id")
    words = reply.string("description")
    if moved_to := reply.get("parameters", "migrate_to_chat_id"):
        raise reply.refusal(f"{words}. Send to telegram:{moved_to} from now on.", "failed")
    throttled = reply.get("error_code") == 429
    raise reply.refusal(words, "retry" if throttled else None, reply.get("parameters", "retry_after"))


class Telegram(BaseChannel):
    limit = 4096
    file_limit = 50_000_000

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self.gap_ms = 3000 if route.target.to.startswith(("-", "@")) else 1000
        self._topic = None if route.target.thread == _GENERAL_TOPIC else route.target.thread
        self._api = f"{route.url}/bot{quote(route.token, safe=':')}"
        self.hidden |= {quote(route.token, safe=""), quote(route.token, safe=":")}

    def size(self, text: str) -> int:
        return utf16_units(text)

    def render(self, spans: Sequence[Span]) -> str:
        written = []
        for style, run in blocks(spans):
            if style.block == "code":
                text = html.escape(plain(run), quote=False)
                text = f'<code class="language-{style.language}">{text}</code>' if style.language else text
                written.append(f"<pre>{text}</pre>")
            else:
                text = "".join(map(_html, run))
                written.append(f"<blockquote>{text}</blockquote>" if style.block else text)
        return "".join(written)

    def markup_size(self, markup: str) -> int:
        return max(utf16_units(markup), markup.count("</") * _TAG_SIZE)

    async def deliver(self, part: Part) -> str | None:
        body: dict[str, Any] = {
            "chat_id": self.target.to,
            "text": part.markup or part.text,
            "link_preview_options": {"is_disabled": True},
        }
        if part.markup:
            body["parse_mode"] = "HTML"
        if self._topic:
            body["message_thread_id"] = int(self._topic)
        if part.priority == "silent":
            body["disable_notification"] = True
        if part.buttons:
            row = [{"text": button.label, "callback_data": button.value} for button in part.buttons]
            body["reply_markup"] = {"inline_keyboard": [row]}
        return _message_id(await post_json(f"{self._api}/sendMessage", body))

    async def upload(self, part: Part, file: Upload) -> str | None:
        fields = {"chat_id": self.target.to} | ({"message_thread_id": self._topic} if self._topic else {})
        if part.priority == "silent":
            fields["disable_notification"] = "true"
        if is_picture(file):
            try:
                return _message_id(await post_file(f"{self._api}/sendPhoto", "photo", file, fields))
            except Undelivered as stop:
                # A picture that is too long or too large to be a photo can still be a document.
                if stop.receipt.status != "failed":
                    raise
        return _message_id(await post_file(f"{self._api}/sendDocument", "document", file, fields))
