"""What was downloaded, as text for a model. Only the reader process loads this, since the libraries are large."""

import calendar
import contextlib
import io
import re
import warnings
from typing import Any
from urllib.parse import urljoin

import webencodings
from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.core.times import to_local
from openclaw_cli.runner.agent.tools.web.download import Download

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_UNTYPED = ("", "application/octet-stream")
_PROLOGUE = r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!doctype (?!html)[^>]*>)\s*)*+"
_PAGE_START = re.compile(_PROLOGUE + r"<(?:!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL)
_FEED_START = re.compile(_PROLOGUE + r"<(?:rss|(?:\w+:)?feed|rdf:RDF)[\s>]", re.IGNORECASE | re.DOTALL)
_NOT_TEXT = ("head", "script", "style", "template", "svg", "canvas", "iframe", "select", "noscript")
_AROUND_THE_TEXT = "nav, [role=navigation], body > footer, [role=contentinfo], dialog"
_SUMMARY_CHARS = 500
# Parsing takes seconds for each million characters, and this much is already more text than a turn can read.
MAX_MARKUP_CHARS = 2_000_000
_CODE = re.compile(r"<(script|style)[\s>].*?(?:</\1\s*>|\Z)", re.IGNORECASE | re.DOTALL)


def to_text(got: Download, zone: str | None) -> str:
    declared = EncodingDetector.find_declared_encoding(got.body, is_html=got.media_type in (*_PAGE_TYPES, *_UNTYPED))
    text = _decode(got.body, got.charset, declared)
    if "\0" in text[:4096] or text.startswith("%PDF-"):
        kind = one_line(got.media_type, 80) or "of no stated type"
        raise UserError(f"That is not text: it is {kind}, {len(got.body):,} bytes.", "Look for a page or a feed.")
    try:
        with warnings.catch_warnings(action="ignore"):
            # Feeds are served under every type there is, so their first element decides.
            items = _feed(text, got.url, zone) if _FEED_START.match(text[:8192]) else ""
            if items:
                text = items
            elif got.media_type in _PAGE_TYPES or (got.media_type in _UNTYPED and _PAGE_START.match(text[:8192])):
                text = _page(text, got.url)
    except RecursionError:
        raise UserError("The page is nested too deeply to be read.") from None
    return printable(text)


def _decode(body: bytes, *labels: str | None) -> str:
    """Decode as a browser does: a byte order mark wins, and a label such as gb2312 means the superset in real use."""
    encoding = next(filter(None, (webencodings.lookup(label) for label in labels if label)), webencodings.UTF8)
    return str(webencodings.decode(body, "gb18030" if encoding.name == "gbk" else encoding)[0])


def _page(html: str, url: str) -> str:
    if len(html) > MAX_MARKUP_CHARS:
        html = _CODE.sub("", html)
    if len(html) > MAX_MARKUP_CHARS:
        note = f"[The page is very long. This is the text of its first {MAX_MARKUP_CHARS / len(html):.0%}.]"
        return f"{note}\n{_page(html[:MAX_MARKUP_CHARS], url)}"
    # The standard library's parser would nest every <li>, <p> and <td> whose end tag is left out.
    page = BeautifulSoup(html, "html5lib")
    title_tag = page.select_one("head > title")
    title = one_line(title_tag.get_text(), 300) if title_tag else ""
    if base := page.select_one("base[href]"):
        url = _link(url, base["href"]) or url
    for each in page.find_all(_NOT_TEXT):
        each.extract()
    mains = page.select("main, [role=main]")
    content: Tag = mains[0] if len(mains) == 1 and mains[0].get_text(strip=True) else page
    around = content.select(_AROUND_THE_TEXT)
    if sum(len(each.get_text(strip=True)) for each in around) < len(content.get_text(strip=True)):
        for each in around:
            each.extract()
    _simplify(content, url)
    converter = MarkdownConverter(heading_style="ATX", bullets="-", escape_underscores=False, table_infer_header=True)
    text = re.sub(r"\n{3,}", "\n\n", converter.convert_soup(content)).strip()
    if not text:
        raise UserError("The page has no text. It may need JavaScript, which is not run.", "Look for a feed or an API.")
    return f"Title: {title}\n\n{text}" if title else text


def _simplify(content: Tag, url: str) -> None:
    for image in content.find_all("img"):
        alt = one_line(str(image.get("alt", "")))
        image.replace_with(f"[image: {alt}]" if alt else "")
    for link in content.find_all("a"):
        target = "" if str(link.get("href", "#")).startswith("#") else _link(url, link["href"])
        link.attrs = {"href": target} if target else {}
    # A table that holds a table is the page's layout. As Markdown it would be one endless row.
    parents = (table.find_parent("table") for table in content.find_all("table"))
    layouts = {id(outer): outer for outer in parents if outer}
    for layout in layouts.values():
        for part in layout.select(":scope > * > tr > :is(td, th), :scope > * > tr, :scope > *"):
            part.name = "div"
        layout.name = "div"


def _link(base: str, written: object) -> str:
    with contextlib.suppress(ValueError):
        target = urljoin(base, str(written).strip())
        if target.lower().startswith(("http://", "https://", "mailto:")):
            return target.replace(" ", "%20")
    return ""


def _feed(xml: str, url: str, zone: str | None) -> str:
    """A feed's items as text. Empty if it is no feed after all."""
    import feedparser

    # Given a string, the library would take it for a URL or a file's name.
    headers = {"content-type": "application/xml; charset=utf-8", "content-location": url}
    feed = feedparser.parse(
        io.BytesIO(xml.lstrip().encode()), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if not feed.get("version"):
        return ""
    heading = f"Feed: {_plain(feed.feed, 'title', 200) or 'untitled'}\nItems: {len(feed.entries)}"
    return "\n\n".join([heading, *(_item(entry, url, zone) for entry in feed.entries)])


def _item(entry: Any, url: str, zone: str | None) -> str:
    date = one_line(entry.get("published") or entry.get("updated") or "", 60)
    if parsed := entry.get("published_parsed") or entry.get("updated_parsed"):
        with contextlib.suppress(ValueError, OverflowError):
            date = to_local(calendar.timegm(parsed) * 1000, zone).isoformat(timespec="minutes")
    target = entry.get("link") or next((each.get("href") for each in entry.get("enclosures", ())), None)
    lines = (date, target and _link(url, target), _plain(entry, "summary", _SUMMARY_CHARS))
    return "\n".join([f"## {_plain(entry, 'title', 300) or 'Untitled'}", *filter(None, lines)])


def _plain(holder: Any, key: str, limit: int) -> str:
    text = holder.get(key, "")
    if "html" in holder.get(f"{key}_detail", {}).get("type", "html") and re.search("[<&]", text):
        spaced = re.sub(r"<(?=/?(?:p|br|div|li|td|h\d)\b)", " <", text[: limit * 20])
        text = BeautifulSoup(spaced, "html.parser").get_text()
    return one_line(" ".join(text.split()), limit)
