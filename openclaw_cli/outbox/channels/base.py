"""What every channel does alike: render, split, keep a deadline, and keep secrets out of its errors."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from openclaw_cli.core.attachments import not_attached
from openclaw_cli.core.masking import MASK
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.text import one_line, printable, sanitize
from openclaw_cli.outbox.channels.interface import Part, Receipt, Route, Status, Upload
from openclaw_cli.outbox.channels.markup import PLAIN, Span, merged, plain
from openclaw_cli.outbox.channels.splitting import split_spans, split_text

_SHORTEST_SECRET = 4
_PIECE_CHARS = 16_000
_UPLOAD_SECONDS = 300


class Undelivered(Exception):
    """Raised to end a send early. It carries the receipt."""

    def __init__(
        self,
        status: Status,
        error: str,
        retry_after_ms: int | None = None,
        *,
        shut_out: bool = False,
        unreached: bool = False,
    ) -> None:
        super().__init__(status)
        self.shut_out = shut_out  # the chat would refuse any other message too
        self.receipt = Receipt(status, error=error, retry_after_ms=retry_after_ms, unreached=unreached)


class BaseChannel(ABC):
    idempotent = False  # the receiver drops a part that it already has, so a repeat after a crash is safe
    remembers_ms: int | None = None  # for how long an idempotent receiver does so; None is no limit
    gap_ms = 0  # the least time between two sends that keeps within the service's rate
    limit: int | None = None  # of `size`; None for a channel that takes any text whole
    markup_limit: int | None = None  # of `markup_size`, where it is below `limit`
    file_limit = 0  # in bytes; 0 for a channel that takes no files
    deadline_seconds: float = 60

    def __init__(self, route: Route) -> None:
        self.route = route
        self.target = route.target
        self.hidden = {route.token, route.secret, *_url_secrets(route.url)}

    @abstractmethod
    async def deliver(self, part: Part) -> str | None:
        """Send one part. Return the service's id for the message, if it gives one, or raise Undelivered."""

    async def upload(self, part: Part, file: Upload) -> str | None:
        """Like `deliver`, for a channel that has a `file_limit`."""
        raise NotImplementedError

    def render(self, spans: Sequence[Span]) -> Any:
        """Styled text in the service's own format, or None if it has to go as plain text."""
        return None

    def markup_size(self, markup: Any) -> int:
        return self.size(markup)

    def size(self, text: str) -> int:
        """What the text counts for once it is escaped."""
        return len(text)

    def split(self, text: str) -> list[str]:
        """Split the text into one or more parts.

        The same text always gives the same parts, since a stored message counts those that it has sent.
        """
        if self.limit is None:
            return [text]
        # Chats refuse a blank message, and show a terminal's colour codes as litter.
        clean = "".join(map(printable, _in_pieces(text)))
        return [part for part in split_text(clean, self.limit, self.size) if part.strip()] or ["(no text)"]

    def compose(self, whole: Part, markdown_chars: int = 0, files: Sequence[Upload] = ()) -> list[Part]:
        """The parts of a message: its text, whose first `markdown_chars` are Markdown, and then its files."""
        notes = [self.left_out(file.name, why) for file in files if (why := self.file_problem(file))]
        markdown, literal = whole.text[:markdown_chars], whole.text[markdown_chars:]
        if notes:
            literal = (f"{literal}\n\n" if whole.text else "") + "\n".join(notes)
        contents: list[dict[str, Any]] = self._rendered(markdown, literal) if markdown else []
        uploads = [{"text": "", "file": file} for file in files if not self.file_problem(file)]
        if not contents and ((markdown + literal).strip() or not uploads):
            contents = [{"text": text} for text in self.split(markdown + literal)]
        parts = [replace(whole, index=index, buttons=(), **each) for index, each in enumerate(contents + uploads)]
        return [*parts[:-1], replace(parts[-1], buttons=whole.buttons)]

    def file_problem(self, file: Upload) -> Words | None:
        channel, most = self.target.channel, self.file_limit
        if not most and self.route.by_webhook:
            return say("no files can be sent to this {channel} webhook", channel=channel)
        if not most:
            return say("no files can be sent to this {channel} target", channel=channel)
        if file.size > most:
            return say(
                "it has {size:,} bytes, and {channel} takes {most:,}", size=file.size, channel=channel, most=most
            )
        return None

    def left_out(self, name: str, why: Words) -> str:
        """The line that takes a file's place."""
        return not_attached(name, why, self.route.language)

    def _rendered(self, markdown: str, literal: str) -> list[dict[str, Any]]:
        from openclaw_cli.outbox.channels.markdown import read

        spans = merged([*read("".join(map(printable, _in_pieces(markdown)))), Span(printable(literal))])
        spans = [Span(printable(text), style) for text, style in spans if printable(text)]  # as &#13; decodes
        limit = self.markup_limit or self.limit
        pieces = split_spans(spans, limit, self._size_either_way) if limit else [spans]
        return [{"text": plain(each), "markup": self._markup(each)} for each in pieces if plain(each).strip()]

    def _markup(self, spans: Sequence[Span]) -> Any:
        return self.render(spans) if any(span.style != PLAIN for span in spans) else None

    def _size_either_way(self, spans: Sequence[Span]) -> int:
        """Return the larger of the part's sizes as markup and as plain text.

        A part that fits both ways can be resent as plain text without changing where the next one starts.
        """
        markup = self._markup(spans)
        return max(self.size(plain(spans)), 0 if markup is None else self.markup_size(markup))

    async def send(self, part: Part) -> Receipt:
        """Send one part and return its receipt. It never raises for trouble with the network or the service.

        A file that the service refuses gives way to a line that says so, which is the receipt's error too.
        """
        seconds, note = _UPLOAD_SECONDS if part.file else self.deadline_seconds, None
        try:
            async with asyncio.timeout(seconds):
                try:
                    message_id = await (self.upload(part, part.file) if part.file else self.deliver(part))
                except Undelivered as stop:
                    can_be_plainer = (part.markup or part.buttons) and not stop.shut_out
                    if stop.receipt.status != "failed" or not (part.file or can_be_plainer):
                        raise
                    note = self.left_out(part.file.name, self.safe(stop.receipt.error or "")) if part.file else None
                    bare = replace(part, text=note or part.text, markup=None, file=None, buttons=())
                    message_id = await self.deliver(bare)
                return Receipt("delivered", message_id, note)
        except TimeoutError:
            receipt = Receipt("unknown", error=f"No answer within {seconds:g} s")
        except Undelivered as stop:
            receipt = stop.receipt
        status = "retry" if receipt.status == "unknown" and self.idempotent else receipt.status
        return replace(receipt, status=status, error=self.safe(receipt.error or status))

    def safe(self, error: str) -> str:
        # Masked before it is clipped, or the cut could leave half of a token unrecognised.
        error = sanitize(error)
        for secret in sorted(self.hidden, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                error = error.replace(secret, MASK)
        return one_line(error, 300)


async def content_of(file: Upload) -> bytes:
    try:
        return await asyncio.to_thread(file.path.read_bytes)
    except OSError as error:
        raise Undelivered("failed", f"it can no longer be read: {error.strerror}") from None


def is_picture(file: Upload) -> bool:
    """Small enough, and of a kind, to be shown in a chat."""
    return file.name.lower().endswith((".png", ".jpg", ".jpeg", ".webp")) and file.size <= 10_000_000


def _in_pieces(text: str) -> Iterator[str]:
    """Cut the text into pieces of whole lines.

    A pattern holds the GIL for all of its text, so it gets little at a time.
    """
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARS) + 1 or len(text)
        yield text[start:end]
        start = end


def _url_secrets(url: str) -> set[str]:
    """The pieces of a URL that a receiver's error page might repeat, short words apart."""
    authority, rest = re.split(r"(?=[/?#])|$", url.partition("://")[2], maxsplit=1)
    path, _, query = rest.partition("?")
    user = authority.rpartition("@")[0]
    pieces = {piece for piece in re.split(r"[/?&=#]", rest) if len(piece) >= 10}
    pieces |= {path, query, user, user.partition(":")[2]}
    return pieces | {unquote(piece) for piece in pieces}
