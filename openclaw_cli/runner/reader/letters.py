"""One mail as text: its sender, date, subject and words."""

import email
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from typing import Any

from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.core.times import to_local
from openclaw_cli.runner.reader.charsets import decode

MAX_TEXT_CHARS = 4_000
_MAX_HEADER_CHARS = 2_000
_MAX_HTML_CHARS = 300_000
_ENCODED_WORD = r"=\?[^?]*\?[BQbq]\?.*?\?="


def letter_text(raw: bytes, arrived: int, zone: str | None, secrets: list[str], *, whole: bool) -> str:
    """The text of a mail, or of its start. The date is when it arrived, since a sender can write any."""

    def clean(text: str) -> str:
        return mask(printable(text), secrets)

    message = BytesHeaderParser().parsebytes(raw)
    words, filenames = _contents(raw)
    text = clean(words).strip()
    names = [one_line(clean(name), 100) for name in filenames]
    lines = [
        f"From: {one_line(clean(_header(message, 'from')), 300) or 'unknown'}",
        f"Date: {to_local(arrived, zone).isoformat(timespec='minutes')}",
        f"Subject: {one_line(clean(_header(message, 'subject')), 300) or '(none)'}",
        *([f"Attachments, not read: {one_line(', '.join(names), 500)}"] if names else []),
        "",
        text[:MAX_TEXT_CHARS] or "(no text)",
    ]
    if len(text) > MAX_TEXT_CHARS:
        lines.append(f"[Cut at {MAX_TEXT_CHARS:,} characters.]")
    elif not whole:
        lines.append("[Only the start of this large mail was read.]")
    return "\n".join(lines)


def _contents(raw: bytes) -> tuple[str, list[str]]:
    """A mail's words, and the names of its attachments. A malformed mail is given as it is, and blocks no other."""
    try:
        parts = [part for part in email.message_from_bytes(raw).walk() if not part.is_multipart()]
        if not any(part.get_content_maintype() == "multipart" for part in parts):
            return _words(parts), [_decoded(name) for part in parts if (name := part.get_filename())]
    except (RecursionError, TypeError, ValueError, LookupError):
        pass
    return decode(re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[-1]), []


def _header(message: Message, name: str) -> str:
    written = next((value for key, value in message.raw_items() if key.lower() == name), "")
    # Some senders put bytes in a header as they are.
    return _decoded(decode(written.encode("ascii", "surrogateescape")))


def _decoded(written: str) -> str:
    """A header's text, with its encoded words read."""

    def read(found: re.Match[str]) -> str:
        try:
            return "".join(decode(word, label) for word, label in decode_header(found[0]))
        except HeaderParseError:
            return found[0]

    # The library is given only those words, since it would take a backslash in the rest for an escape.
    return re.sub(f"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*", read, " ".join(written[:_MAX_HEADER_CHARS].split()))


def _words(parts: list[Message]) -> str:
    """The mail's plain text or, if it has none, the text of its HTML."""
    inline = [part for part in parts if part.get_content_disposition() != "attachment"]
    plain = "\n\n".join(_text(part) for part in inline if part.get_content_type() == "text/plain")
    html = "".join(_text(part) for part in inline if part.get_content_type() == "text/html")
    if plain.strip() or not html:
        return plain
    from openclaw_cli.runner.reader.pages import plain_text

    return plain_text(html[:_MAX_HTML_CHARS], links=True)


def _text(part: Message) -> str:
    body: Any = part.get_payload(decode=True)
    label = part.get_content_charset()
    # Programs that know no better call their UTF-8 ASCII.
    return decode(body or b"", None if label == "us-ascii" else label, markup=part.get_content_subtype() == "html")
