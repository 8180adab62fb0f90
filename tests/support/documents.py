"""Documents for the reader, and a way to read one as a source does."""

import asyncio
import io

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.times import from_iso
from openclaw_cli.runner.reader.documents import Source
from openclaw_cli.runner.reader.read import read
from tests.support.runs import make_run


def read_source(paths, owner, target, *, now="2027-03-13T15:00:00Z", run=None, named_by_owner=True, **fields):
    source = Source(str(target), named_by_owner=named_by_owner, **fields)
    return asyncio.run(read(make_run(paths, owner, AgentTurn("Go."), **run or {}), source, from_iso(now)))


def pdf(*pages, password=None):
    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = PdfWriter()
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = entries(Font=entries(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def calendar(*events):
    """An iCalendar file. An event is its lines, with semicolons and spaces between them."""
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//openclaw//tests//EN"]
    for number, event in enumerate(events):
        uid = [] if "UID:" in event else [f"UID:event-{number}"]
        lines += ["BEGIN:VEVENT", *uid, "DTSTAMP:20270101T000000Z", *event.split("; "), "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


# New York's clocks go forward on the night of 13 March 2027, and Berlin's two weeks later.
EVENTS = (
    "UID:walk; SUMMARY:Walk; DTSTART;TZID=America/New_York:20270101T090000; DURATION:PT30M; RRULE:FREQ=DAILY",
    "UID:call; SUMMARY:周会; LOCATION:Room 2; "
    "DTSTART;TZID=Europe/Berlin:20261003T173000; DURATION:PT1H; RRULE:FREQ=WEEKLY",
    "UID:swim; SUMMARY:Swim; DTSTART:20270306T200000Z; DURATION:PT1H; RRULE:FREQ=WEEKLY; EXDATE:20270313T200000Z",
    "UID:born; SUMMARY:Birthday; DTSTART;VALUE=DATE:19900314; RRULE:FREQ=YEARLY",
    "UID:off; SUMMARY:Called off; DTSTART:20270313T180000Z; STATUS:CANCELLED",
    "UID:late; SUMMARY:Too late; DTSTART:20270314T150000Z",
)
IN_SHANGHAI = """Events of the next 24 hours, in Asia/Shanghai time:
- Sun 2027-03-14, all day: Birthday
- Sun 2027-03-14 00:30 to 01:30 [within 2 hours, or under way]: 周会
  Where: Room 2
- Sun 2027-03-14 21:00 to 21:30: Walk"""
