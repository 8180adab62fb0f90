"""The items of an RSS or Atom feed."""

import io
import re
from collections import Counter
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import feedparser

from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import to_local, to_ms
from openclaw_cli.runner.reader.documents import MAX_ITEMS, Document, Item, digest, listing
from openclaw_cli.runner.reader.markdown import absolute
from openclaw_cli.runner.reader.pages import plain_text

_SUMMARY_CHARS = 500
# Names with one meaning. CST, IST and BST have several, so such a date is shown as it is written.
_ZONES = {
    "Z": "+0000", "UT": "+0000", "UTC": "+0000", "GMT": "+0000", "WET": "+0000", "WEST": "+0100", "CET": "+0100",
    "CEST": "+0200", "EET": "+0200", "EEST": "+0300", "MSK": "+0300", "HKT": "+0800", "SGT": "+0800", "JST": "+0900",
    "KST": "+0900", "AEST": "+1000", "AEDT": "+1100", "NZST": "+1200", "NZDT": "+1300", "EDT": "-0400", "EST": "-0500",
    "CDT": "-0500", "MDT": "-0600", "MST": "-0700", "PDT": "-0700", "PST": "-0800",
}  # fmt: skip
_DATE = re.compile(
    r"(?P<clock>.*\d:\d\d(?:\.\d+)?) ?"
    r"(?:(?:GMT|UTC)? ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: \(\w+\))?|(?P<name>[A-Z]+))"
)


def read_feed(xml: str, url: str, zone: str | None) -> Document | None:
    """A feed's items, or None if it is no feed after all."""
    # Given a string, the library would take it for a URL or a file's name. Given our URL, it would put that in ids.
    headers = {"content-type": "application/xml; charset=utf-8"}
    feed = feedparser.parse(
        io.BytesIO(xml.lstrip().encode()), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if not feed.get("version"):
        return None
    entries = feed.entries
    keys = [entry.get("id") or entry.get("link") or "" for entry in entries]
    uses = Counter(keys)
    items: list[Item] = []
    for entry, key in zip(entries, keys, strict=True):
        # Some feeds give every item the same link, or none.
        is_own = key and uses[key] == 1
        identity = (key,) if is_own else (key, entry.get("title"), entry.get("published") or entry.get("summary"))
        items.append(Item(digest(*identity), _item(entry, url, zone) if len(items) < MAX_ITEMS else ""))
    return listing("feed", f"Feed: {_plain(feed.feed, 'title', 200) or 'untitled'}\nItems: {len(entries)}", items)


def _item(entry: Any, url: str, zone: str | None) -> str:
    date = in_zone(one_line(entry.get("published") or entry.get("updated") or "", 60), zone)
    target = entry.get("link") or next((each.get("href") for each in entry.get("enclosures", ())), None)
    lines = (date, target and absolute(url, target), _plain(entry, "summary", _SUMMARY_CHARS))
    return "\n".join([f"## {_plain(entry, 'title', 300) or 'Untitled'}", *filter(None, lines)])


def in_zone(written: str, zone: str | None) -> str:
    """A feed's date in this zone. One whose own zone is missing or in doubt is left as it is written."""
    found = _DATE.fullmatch(written.upper())
    if not found:
        return written
    offset = (
        _ZONES.get(found["name"]) if found["name"] else f"{found['sign']}{found['hours']:0>2}{found['minutes'] or '00'}"
    )
    if not offset:
        return written
    clock, offset = found["clock"], offset.replace("-0000", "+0000")
    try:
        is_iso = re.match(r"\d{4}-", clock)
        moment = datetime.fromisoformat(clock + offset) if is_iso else parsedate_to_datetime(f"{clock} {offset}")
        return to_local(to_ms(moment), zone).isoformat(timespec="minutes") if moment.tzinfo else written
    except (ValueError, OverflowError):
        return written


def _plain(holder: Any, key: str, limit: int) -> str:
    text = holder.get(key, "")
    if "html" in holder.get(f"{key}_detail", {}).get("type", "html") and re.search("[<&]", text):
        text = plain_text(text[: limit * 20])
    return one_line(" ".join(text.split()), limit)
