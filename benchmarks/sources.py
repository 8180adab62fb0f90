"""A small and a large input of each kind of source. Their words are random, and their shapes as services send them."""

import json
import random
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

from tests.support.documents import calendar, pdf

_chance = random.Random(2)
_WORDS = [_chance.randbytes(_chance.randint(1, 5)).hex() for _ in range(2_000)]


def words(count):
    return " ".join(_chance.choices(_WORDS, k=count))


def _card(number):
    return (
        f'<div class="card {words(3)}"><div><h2><a href="/item/{number}?from=list">{words(6)}</a></h2>'
        f"<p>{words(30)} <em>{words(2)}</em> &amp; <code>{words(1)}</code> 新闻</p>"
        f"<ul><li>{words(3)}<li><span>{words(3)}</span></ul><table><tr><td>{words(1)}<td>{number}</table></div></div>"
    )


def page(cards):
    head = f"<head><title>{words(5)}</title><script>var state = {json.dumps(words(cards * 20))}</script></head>"
    return f"<!doctype html><html>{head}<body><main>{''.join(map(_card, range(cards)))}</main></body></html>"


def feed(count):
    items = "".join(
        f"<item><title>{words(8)}</title><link>https://news.test/{number}</link><guid>{number}</guid>"
        f"<pubDate>Mon, 04 Jan 2027 08:00:00 GMT</pubDate><description><![CDATA[{_card(number)}]]></description></item>"
        for number in range(count)
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


def records(count):
    return json.dumps(
        [{"id": n, "title": words(8), "by": {"name": words(1)}, "tags": [words(1)]} for n in range(count)]
    )


def log(lines):
    return "".join(f"2027-01-04T08:00:{number % 60:02}Z INFO {words(12)}\n" for number in range(lines))


def paper(pages):
    return pdf(*(") Tj 0 -14 Td (".join(words(12) for _ in range(50)) for _ in range(pages)))


def diary(count):
    """Events of the last years and the coming days. One in ten repeats each week."""
    now = datetime.now(UTC)
    starts = (now + timedelta(days=3) - timedelta(hours=7 * number) for number in range(count))
    return calendar(*(
        f"SUMMARY:{words(4)}; DTSTART;TZID=Europe/Paris:{start:%Y%m%dT%H%M00}; DURATION:PT1H; DESCRIPTION:{words(20)}"
        + "; RRULE:FREQ=WEEKLY" * (number % 10 == 0)
        for number, start in enumerate(starts)
    ))  # fmt: skip


def letter(cards):
    message = EmailMessage()
    message["From"], message["Subject"] = "news@mail.test", words(6)
    message.set_content(page(cards), subtype="html")
    return message.as_bytes()


# For each kind: the file's ending, what makes it, and the small and the large count.
DOCUMENTS = {
    "page": ("html", page, 50, 2_000),
    "feed": ("xml", feed, 20, 2_000),
    "JSON": ("json", records, 100, 50_000),
    "text": ("log", log, 200, 80_000),
    "PDF": ("pdf", paper, 3, 200),
    "calendar": ("ics", diary, 50, 5_000),
}
