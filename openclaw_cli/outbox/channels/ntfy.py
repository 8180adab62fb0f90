"""ntfy, published to as JSON so that a title may hold any character."""

from collections.abc import Sequence
from typing import Any

from openclaw_cli.core.text import one_line
from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered, content_of
from openclaw_cli.outbox.channels.interface import Part, Upload
from openclaw_cli.outbox.channels.markup import Dialect, Span, escaping
from openclaw_cli.outbox.channels.transport import Reply, encode, post, post_json, with_query

_MARKDOWN = Dialect(escaping(lambda sign: f"\\{sign}"), line_break="  \n")
_PRIORITIES = {"silent": 2, "high": 4}


def _message_id(reply: Reply) -> str:
    if reply.ok and (message_id := reply.string("id")):
        return message_id
    words = reply.string("error")
    raise reply.refusal(words and f"{words} (code {reply.get('code')})")


class Ntfy(BaseChannel):
    gap_ms = 5000
    limit = 4000  # from 4,096 bytes a message turns into an attachment, and the JSON around it has a cap too
    file_limit = 15 << 20  # a server's default; it may take less, or none

    def size(self, text: str) -> int:
        return len(encode(text))

    def render(self, spans: Sequence[Span]) -> str:
        return _MARKDOWN.write(spans)

    async def deliver(self, part: Part) -> str:
        body: dict[str, Any] = {"topic": self.target.to, "message": part.text, "title": one_line(part.title)}
        if part.markup:
            body |= {"message": part.markup, "markdown": True}
        if part.priority:
            body["priority"] = _PRIORITIES[part.priority]
        return _message_id(
            await post_json(f"{self.route.url}/", body, self.route.token and f"Bearer {self.route.token}")
        )

    async def upload(self, part: Part, file: Upload) -> str:
        url = with_query(f"{self.route.url}/{self.target.to}", filename=file.name, title=one_line(part.title))
        headers = {"Authorization": f"Bearer {self.route.token}"} if self.route.token else {}
        if part.priority:
            headers["Priority"] = str(_PRIORITIES[part.priority])
        try:
            reply = await post(url, await content_of(file), headers)
        except Undelivered as stop:
            if stop.receipt.status != "unknown":
                raise
            # The server does not read the rest of a file that it refuses, so its answer is often lost.
            raise Undelivered("failed", f"the server hung up; it may take no file of {file.size:,} bytes") from None
        return _message_id(reply)
