import sys

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.times import from_iso
from openclaw_cli.runner.reader.convert import Content, to_document
from tests.support.documents import EVENTS, IN_SHANGHAI, calendar


def text_at(text, now="2027-03-13T15:00:00Z", zone="Asia/Shanghai"):
    return to_document(Content(text.encode(), "text/calendar"), zone, now=from_iso(now)).text


@pytest.mark.parametrize("line_end", ["\r\n", "\n", "\r", "\r\n\r\n", "  \n"])
def test_a_calendar_is_its_next_day_in_the_given_zone(line_end):
    assert text_at("\ufeff" + calendar(*EVENTS).replace("\r\n", line_end)) == IN_SHANGHAI


def test_the_text_changes_only_when_an_event_comes_near_or_ends():
    dentist = calendar("SUMMARY:Dentist; DTSTART:20270313T120000Z; DTEND:20270313T130000Z")
    far, nearly, near, on, over = (
        text_at(dentist, f"2027-03-13T{clock}:00Z") for clock in ("01:00", "09:59", "10:00", "12:59", "13:00")
    )
    assert far == nearly and "within 2 hours" not in far
    assert near == on and "within 2 hours" in near
    assert over == "No events in the next 24 hours."


def test_a_moved_occurrence_is_given_once_at_its_new_time():
    moved = "UID:walk; SUMMARY:Late walk; RECURRENCE-ID:20270314T130000Z; DTSTART:20270314T140000Z"
    assert text_at(calendar(EVENTS[0], moved), zone="UTC").split("\n")[1:] == ["- Sun 2027-03-14 14:00: Late walk"]


@pytest.mark.parametrize(
    ("start", "shown"),
    [
        ("DTSTART:20270314T090000", "- Sun 2027-03-14 09:00: A"),
        ("DTSTART;TZID=Tokyo Standard Time:20270314T090000", "- Sun 2027-03-14 08:00: A"),
        (
            "DTSTART;TZID=Moon:20270314T090000",
            "- Sun 2027-03-14 09:00: [The time is as written, in the unknown zone Moon.] A",
        ),
        ("DTSTART;VALUE=DATE:20270310; DTEND;VALUE=DATE:20270316", "- Wed 2027-03-10 to Mon 2027-03-15, all day: A"),
    ],
)
def test_floating_times_windows_zones_and_long_events(start, shown):
    assert text_at(calendar(f"SUMMARY:A; {start}")).split("\n")[1:] == [shown]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (calendar(*EVENTS)[:200], "a part may be missing"),
        ("", "a part may be missing"),
        (calendar("SUMMARY:A"), "has no DTSTART"),
        (calendar("DTSTART:tomorrow"), "cannot be read"),
        (calendar("DTSTART:20270314T090000Z; RRULE:FREQ=OFTEN"), "cannot be read"),
    ],
    ids=["cut", "empty", "no start", "bad start", "bad rule"],
)
def test_a_damaged_calendar_is_an_error_and_not_a_free_day(text, words):
    with pytest.raises(UserError, match=words):
        text_at(text)


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "icalendar", None)
    with pytest.raises(UserError, match="needs the calendar extra"):
        text_at(calendar(*EVENTS))
