import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.text import clip, cut_middle, one_line, plural, printable, short_id, trim_middle


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07body", "body"),
        ("a\r\nb\rc\td", "a\nb\nc\td"),
        ("safe\u202egnp.exe", "safegnp.exe"),
        ("half\udc80", "half"),
        ("磁盘 97% 🌿", "磁盘 97% 🌿"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == shown


@given(st.text(st.sampled_from("\x1b[]m;0\x07\x9b\r\n\tab\\") | st.characters()))
def test_no_control_character_survives(text):
    assert {each for each in printable(text) if unicodedata.category(each) == "Cc"} <= {"\n", "\t"}


def test_shortening():
    assert clip("abcd", 4) == "abcd"
    assert clip("abcde", 4) == "abc…"
    assert one_line(" two\n\x1b[1m lines ") == "two lines"
    assert one_line("word " * 1000, 10) == "word word…"


def test_plural():
    assert [plural(count, "slot") for count in (0, 1, 2000)] == ["0 slots", "1 slot", "2,000 slots"]


def test_only_a_uuid_is_shortened():
    assert short_id("0a1b2c3d-0000-4000-8000-000000000000") == "0a1b2c3d"
    assert short_id("morning-report") == "morning-report"


@given(st.lists(st.binary(max_size=20)), st.integers(1, 30))
def test_a_stream_is_cut_as_the_whole_of_it_would_be(chunks, limit):
    stream, dropped = bytearray(), 0
    for chunk in chunks:
        stream += chunk
        dropped += trim_middle(stream, limit)
    assert len(stream) <= limit and cut_middle(stream, limit, dropped) == cut_middle(b"".join(chunks), limit)


def test_a_cut_keeps_both_ends_and_counts_the_rest():
    assert [cut_middle("一二三四五", limit) for limit in (5, 2)] == ["一二三四五", "一\n[3 characters left out]\n五"]
