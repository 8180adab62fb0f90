import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.durations import (
    DAY,
    HOUR,
    LONGEST,
    MINUTE,
    format_duration,
    is_duration,
    parse_duration,
    relative,
)
from openclaw_cli.core.errors import UserError


@pytest.mark.parametrize(
    ("text", "ms"),
    [
        ("250ms", 250),
        ("1.5h", 90 * MINUTE),
        ("1H30M", 90 * MINUTE),
        (" 2 Hours ", 2 * HOUR),
        ("1 day, 2 min", DAY + 2 * MINUTE),
        ("+20m", 20 * MINUTE),
        (".5s", 500),
        ("2w", 14 * DAY),
    ],
)
def test_spellings(text, ms):
    assert is_duration(text)
    assert parse_duration(text) == ms


@pytest.mark.parametrize("text", ["", "5", "h", "-5m", "1h30", "1,5h", "3 months", "1e3s", "9" * 5000 + "s"])
def test_what_is_not_a_duration_is_refused(text):
    assert not is_duration(text)
    with pytest.raises(UserError, match="is not a duration"):
        parse_duration(text)


def test_limits():
    assert parse_duration("0m", allow_zero=True) == parse_duration("0", allow_zero=True) == 0
    with pytest.raises(UserError, match="at least 1ms"):
        parse_duration("0.1ms")
    with pytest.raises(UserError, match="100 years"):
        parse_duration("36501d")


@given(st.integers(0, LONGEST))
def test_formatting_loses_nothing(ms):
    assert parse_duration(format_duration(ms), allow_zero=True) == ms


@pytest.mark.parametrize(
    ("ahead", "words"), [(-999, "now"), (90_000, "in 90s"), (3 * HOUR, "in 3h"), (-5 * DAY, "5d ago")]
)
def test_relative(ahead, words):
    assert relative(10 * DAY + ahead, 10 * DAY) == words
