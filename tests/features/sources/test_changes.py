"""What counts as new, with no reading."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.runner.reader.calendars import read_calendar
from openclaw_cli.runner.reader.documents import Document, Item, listing
from openclaw_cli.runner.sources.changes import Room, what_is_new
from tests.support.documents import calendar

ROOMY = Room(10**6, 10**6)


def compare(old, new, room=ROOMY):
    before = what_is_new(Document("text", old), None, room, with_text=False).seen
    return what_is_new(Document("text", new), before, room, with_text=False)


def listed(kind, names):
    return listing(kind, "Heading", [Item(name, name) for name in names])


lines = st.lists(st.sampled_from(["a", "b", "价格", ""]), max_size=8).map("\n".join)


@given(lines, lines, st.integers(0, 20))
def test_every_change_is_seen_and_said_however_little_is_kept(old, new, kept):
    news = compare(old, new, Room(1000, kept))
    assert news.changed == (old != new)
    assert news.text or not news.changed


def test_a_long_text_is_compared_without_alignment():
    old = [f"row {number % 7}" for number in range(50_000)]
    new = ["first", *old[1:-1], "last"]
    assert compare("\n".join(old), "\n".join(new)).text == "- row 0\n- row 5\n+ first\n+ last"


def test_a_change_past_what_was_kept_is_reported_with_its_limit():
    news = compare("a\n" * 50 + "old", "a\n" * 50 + "new", Room(1000, 10))
    assert (news.text, news.cut) == ("It has changed further on.", "Only the first 10 characters could be compared.")


def test_new_items_that_do_not_fit_come_at_the_next_runs():
    names = [f"item-{number}" for number in range(10)]
    seen, room, got = what_is_new(listed("feed", []), None, ROOMY, with_text=True).seen, Room(25, 0), []
    while (news := what_is_new(listed("feed", names), seen, room, with_text=True)).changed:
        got += news.text.split()
        seen = news.seen
        assert ("left for the next run" in news.cut) == (got != names)
    assert got == names


def test_a_file_that_is_removed_and_comes_back_is_new():
    seen, changed = None, []
    for names in (["a"], [], ["a"]):
        news = what_is_new(listed("folder", names), seen, ROOMY, with_text=True)
        seen = news.seen
        changed.append(news.changed)
    assert changed == [True, False, True]


@pytest.mark.parametrize(
    ("hours_later", "events", "changed"),
    [(1.5, (0, 1), False), (1.5, (0,), True), (0.2, (1,), True), (1.5, (0, 1, 2), True), (7.5, (0, 1), True)],
)
def test_an_event_that_has_merely_ended_is_no_change(hours_later, events, changed):
    written = [f"SUMMARY:At {hour}; DTSTART:20270313T{hour}0000Z; DURATION:PT1H" for hour in ("09", "18", "20")]
    nine = int(datetime(2027, 3, 13, 9, tzinfo=UTC).timestamp() * 1000)
    before = what_is_new(read_calendar(calendar(*written[:2]), "UTC", nine), None, ROOMY, with_text=True).seen
    later = read_calendar(calendar(*(written[each] for each in events)), "UTC", nine + int(hours_later * 3_600_000))
    assert what_is_new(later, before, ROOMY, with_text=True).changed == changed
