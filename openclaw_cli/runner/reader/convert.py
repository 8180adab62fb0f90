"""Tell what kind of document some bytes are, and hand them to its reader. Each library loads when its kind is met."""

import json
import re
from typing import NamedTuple

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.memory import Kind
from openclaw_cli.core.text import one_line
from openclaw_cli.runner.reader.charsets import decode
from openclaw_cli.runner.reader.documents import Document

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_UNTYPED = ("", "application/octet-stream")
_PROLOGUE = r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!doctype (?!html)[^>]*>)\s*)*+"
_PAGE_START = re.compile(_PROLOGUE + r"<(?:!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL)
_FEED_START = re.compile(_PROLOGUE + r"<(?:rss|(?:\w+:)?feed|rdf:RDF)[\s>]", re.IGNORECASE | re.DOTALL)
_CALENDAR_START = re.compile(r"\s*BEGIN:VCALENDAR", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x1a]")
_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
_HEAD_BYTES = 100_000


class Content(NamedTuple):
    body: bytes
    media_type: str = ""
    charset: str | None = None
    url: str = ""  # what its links are relative to


def to_document(content: Content, zone: str | None, select: str | None = None, now: int | None = None) -> Document:
    """Convert bytes to a document. A calendar becomes its next events if `now` is given, and is otherwise text."""
    if content.body[:1024].lstrip().startswith(b"%PDF-"):
        from openclaw_cli.runner.reader.pdfs import read_pdf

        return read_pdf(content.body)
    text = _text(content)
    # Feeds and calendars are served under every type there is, so their start decides.
    if _FEED_START.match(text[:8192]):
        from openclaw_cli.runner.reader.feeds import read_feed

        if feed := read_feed(text, content.url, zone):
            return feed
    if now is not None and (_CALENDAR_START.match(text) or content.media_type == "text/calendar"):
        from openclaw_cli.runner.reader.calendars import read_calendar

        return read_calendar(text, zone, now)
    kind = _kind(content.media_type, text)
    if kind == "page":
        from openclaw_cli.runner.reader.pages import read_page

        return read_page(text, content.url, select)
    return Document(kind, _ESCAPES.sub(_unescaped, text) if kind == "json" else text)


def forwards_to(content: Content) -> str | None:
    """The address to which a page forwards at once with a meta refresh."""
    head = content.body[:_HEAD_BYTES]
    if content.media_type not in (*_PAGE_TYPES, *_UNTYPED) or not re.search(rb"(?i)http-equiv\W{1,9}refresh", head):
        return None
    from openclaw_cli.runner.reader.pages import prompt_refresh

    text = decode(head, content.charset, markup=True)
    return prompt_refresh(text, content.url) if _kind(content.media_type, text) == "page" else None


def _text(content: Content) -> str:
    is_markup = content.media_type in _PAGE_TYPES or content.body[:1024].lstrip().startswith(b"<")
    text = decode(content.body, content.charset, markup=is_markup)
    is_media = content.media_type.startswith(("image/", "audio/", "video/")) and not is_markup
    start = text[:4096]
    if is_media or len(_CONTROLS.findall(start)) > 2 + len(start) // 50:
        kind = one_line(content.media_type, 80) or "of no stated type"
        raise UserError(f"That is not text: it is {kind}, {len(content.body):,} bytes.", "Look for a page or a feed.")
    return text


def _kind(media_type: str, text: str) -> Kind:
    if _is_json(text):
        return "json"
    if media_type in _PAGE_TYPES or (media_type in _UNTYPED and _PAGE_START.match(text[:8192])):
        return "page"
    return "csv" if media_type in ("text/csv", "application/csv", "text/tab-separated-values") else "text"


def _unescaped(found: re.Match[str]) -> str:
    """JSON's escapes as the letters that they stand for, which a model reads better and in fewer tokens."""
    letters: str = json.loads(f'"{found[0]}"')
    return letters if letters.isprintable() and not letters.isascii() else found[0]


def _is_json(text: str) -> bool:
    """Whether this is a JSON object or list. Many servers send those as text/html."""
    try:
        return bool(re.match(r"\s*[\[{]", text) and msgspec.json.decode(text, type=msgspec.Raw))
    except (ValueError, RecursionError):
        return False
