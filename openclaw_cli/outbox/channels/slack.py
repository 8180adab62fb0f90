"""Slack, by chat.postMessage or an incoming webhook."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any

from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered, content_of
from openclaw_cli.outbox.channels.interface import Button, Part, Status, Upload
from openclaw_cli.outbox.channels.markup import BARE_URL, Span, blocks
from openclaw_cli.outbox.channels.splitting import utf16_units
from openclaw_cli.outbox.channels.transport import Reply, post, post_form, post_json, posting_nothing

# After an internal or fatal error, Slack says, part of the operation may have succeeded. Other errors are lasting.
_TRANSIENT: dict[str | None, Status] = {
    "ratelimited": "retry", "rate_limited": "retry", "service_unavailable": "retry", "request_timeout": "retry",
    "internal_error": "unknown", "fatal_error": "unknown",
}  # fmt: skip
_SECTIONS = {"": "rich_text_section", "quote": "rich_text_quote", "code": "rich_text_preformatted"}


def _escape(text: str) -> str:
    """Escape the angle brackets in which Slack writes mentions and links."""
    return html.escape(text, quote=False)


def _element(span: Span) -> dict[str, Any]:
    """Write a span as rich text, which Slack never parses, so it needs no escapes and can mention nobody."""
    text, style = span
    marks = {name: True for name in ("bold", "italic", "strike", "code") if getattr(style, name)}
    kind = {"type": "link", "url": style.url} if style.url else {"type": "text"}
    return {**kind, "text": text, **({"style": marks} if marks else {})}


def _with_links(span: Span) -> Iterator[Span]:
    """Turn the bare addresses in a span into links, since Slack does not look for them in rich text."""
    if span.style.url or span.style.code or span.style.block == "code":
        yield span
        return
    for index, piece in enumerate(re.split(f"({BARE_URL}(?<![.,;:?]))", span.text)):
        if piece:
            yield Span(piece, span.style._replace(url=piece if index % 2 else ""))


def _button(button: Button) -> dict[str, Any]:
    label = {"type": "plain_text", "text": button.label}
    style = {"style": button.style} if button.style else {}
    return {"type": "button", "action_id": button.label, "text": label, "value": button.value, **style}


def checked(reply: Reply) -> Reply:
    if reply.ok and reply.get("ok") is True:
        return reply
    error = reply.string("error")
    raise reply.refusal(error, _TRANSIENT.get(error))


class _Slack(BaseChannel):
    gap_ms = 1000
    limit = 4000  # Slack cuts at 40,000, but may itself break up a text longer than this

    def size(self, text: str) -> int:
        return utf16_units(_escape(text))

    def render(self, spans: Sequence[Span]) -> list[dict[str, Any]]:
        return [
            {"type": _SECTIONS[style.block], "elements": [_element(each) for span in run for each in _with_links(span)]}
            for style, run in blocks(spans)
        ]

    def markup_size(self, markup: list[dict[str, Any]]) -> int:
        return 0  # the same words go beside it as text, for notifications, and are measured there

    def message(self, part: Part) -> dict[str, Any]:
        thread = {"thread_ts": self.target.thread} if self.target.thread else {}
        # A message with blocks shows only those, so beside buttons a literal text is a block too.
        literal = [{"type": _SECTIONS[""], "elements": [_element(Span(part.text))]}]
        shown = [{"type": "rich_text", "elements": part.markup or literal}]
        actions = [{"type": "actions", "elements": list(map(_button, part.buttons))}] if part.buttons else []
        rich = {"blocks": shown + actions} if part.markup or actions else {}
        return {
            "text": _escape(part.text),
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
            **thread,
            **rich,
        }


class SlackBot(_Slack):
    file_limit = 50_000_000

    async def deliver(self, part: Part) -> str | None:
        body = {"channel": self.target.to.rpartition(":")[2], **self.message(part)}
        reply = await post_json(f"{self.route.url}/chat.postMessage", body, f"Bearer {self.route.token}")
        return checked(reply).string("ts")

    async def upload(self, part: Part, file: Upload) -> None:
        bearer, to = f"Bearer {self.route.token}", self.target.to.rpartition(":")[2]
        with posting_nothing():
            fields = {"filename": file.name, "length": str(file.size)}
            slot = checked(await post_form(f"{self.route.url}/files.getUploadURLExternal", fields, bearer))
            if not (address := slot.string("upload_url")):
                raise Undelivered("failed", "Slack gave no address to upload to.")
            if not (reply := await post(address, await content_of(file), {})).ok:
                raise reply.refusal()
        # Only `channels` takes a person's id.
        body = {"files": [{"id": slot.string("file_id")}], "channels" if to[0] in "UW" else "channel_id": to}
        body |= {"thread_ts": self.target.thread} if self.target.thread else {}
        checked(await post_json(f"{self.route.url}/files.completeUploadExternal", body, bearer))


class SlackWebhook(_Slack):
    async def deliver(self, part: Part) -> None:
        reply = await post_json(self.route.url, self.message(part))
        if not (reply.ok and (reply.text.strip() == "ok" or reply.get("ok") is True)):
            error = reply.string("error")
            raise reply.refusal(error, _TRANSIENT.get(error))
