"""An iCalendar file as the events of the next 24 hours.

The text names no present time. So it changes only when an event comes into the day, comes near, or ends.
"""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.errors import UserError, missing_extra
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import to_local, to_ms
from openclaw_cli.core.zones import zone_name
from openclaw_cli.runner.reader.documents import Document, Item, event_id

MAX_EVENTS = 200
_SOON_MS = 2 * HOUR
_SOON = "[within 2 hours, or under way]"


def read_calendar(text: str, zone: str | None, now: int) -> Document:
    local = to_local(now, zone).tzinfo or UTC
    # The library compares floating times by the clock, so it is asked for more, and the exact day is cut out here.
    found = _occurrences(text, to_local(now - DAY, zone), to_local(now + 2 * DAY, zone))
    events = []
    for event in found:
        start, end = (to_ms(_moment(event, key, local)) for key in ("DTSTART", "DTEND"))
        is_in_the_day = start < now + DAY and (end > now or start >= now)
        if is_in_the_day and str(event.get("STATUS", "")).upper() != "CANCELLED":
            events.append((start, _describe(event, start, end, zone, now), end))
    events.sort()
    lines = [line for _, line, _ in events]
    heading = f"Events of the next 24 hours, in {zone_name(zone)} time:" if lines else "No events in the next 24 hours."
    cut = f"Only the first {MAX_EVENTS} of {len(lines):,} events are given." if len(lines) > MAX_EVENTS else ""
    items = tuple(Item(event_id(line, end), "") for _, line, end in events[:MAX_EVENTS])
    return Document("calendar", "\n".join([heading, *lines[:MAX_EVENTS]]), items, cut=cut, as_of=now)


def _occurrences(text: str, start: datetime, end: datetime) -> list[Any]:
    try:
        import icalendar
        import recurring_ical_events
    except ImportError:
        raise missing_extra("Reading a calendar", "calendar") from None
    lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip()]
    if not lines or lines[-1].strip().upper() != "END:VCALENDAR":
        raise UserError("The calendar does not end with END:VCALENDAR, so a part may be missing.", "Export it again.")
    unfolded = re.sub(r"\n[ \t]", "", "\n".join(lines))
    tidy = "\r\n".join(line.rstrip() for line in unfolded.split("\n"))
    try:
        # As bytes, since the library would take a string for a file's name.
        calendars: Any = icalendar.Calendar.from_ical(tidy.encode(), multiple=True)
        for event in (event for each in calendars for event in each.walk("VEVENT")):
            _note_unknown_zone(event)
        return [event for each in calendars for event in recurring_ical_events.of(each).between(start, end)]
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = f"an event has no {error.args[0]}" if isinstance(error, KeyError) else one_line(str(error))
        raise UserError(
            f"The calendar cannot be read: {cause.rstrip('.')}.", "Mend that, or export it again."
        ) from None


def _note_unknown_zone(event: Any) -> None:
    """Say in an event's title if its zone is unknown. The library takes such a time as floating."""
    start = event["DTSTART"]
    if "TZID" in start.params and isinstance(start.dt, datetime) and not start.dt.tzinfo:
        note = f"[The time is as written, in the unknown zone {one_line(start.params['TZID'], 60)}.]"
        event["SUMMARY"] = f"{note} {event.get('SUMMARY', '')}"


def _moment(event: Any, key: str, local: tzinfo) -> datetime:
    """An event's start or end. A day begins, and a floating time is read, in the local zone."""
    written = event.get(key, event["DTSTART"])
    value: date = written.dt
    if not isinstance(value, datetime):
        return datetime.combine(value, time(), local)
    return value if value.tzinfo else value.replace(tzinfo=local)


def _describe(event: Any, start: int, end: int, zone: str | None, now: int) -> str:
    first, last = to_local(start, zone), to_local(end, zone)
    if isinstance(event["DTSTART"].dt, datetime):
        until = f"{last:%H:%M}" if last.date() == first.date() else f"{last:%a %Y-%m-%d %H:%M}"
        when = f"{first:%a %Y-%m-%d %H:%M}" + (f" to {until}" if end > start else "")
        when += f" {_SOON}" if start <= now + _SOON_MS else ""
    else:
        last_day = last.date() - timedelta(days=1)
        when = f"{first:%a %Y-%m-%d}" + (f" to {last_day:%a %Y-%m-%d}" if last_day > first.date() else "") + ", all day"
    details = {
        "Where": one_line(str(event.get("LOCATION", ""))),
        "Notes": one_line(str(event.get("DESCRIPTION", "")), 300),
    }
    title = one_line(str(event.get("SUMMARY", ""))) or "Untitled"
    return "\n".join([f"- {when}: {title}", *(f"  {name}: {text}" for name, text in details.items() if text)])
