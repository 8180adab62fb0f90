from datetime import UTC

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.schedule.schedules import cron_schedule, slots_between
from openclaw_cli.core.times import from_iso, iso_local, local_day, to_local, to_ms
from tests.support.slots import coming

CHANGES = [
    ("America/New_York", "2027-03-14T07:00"),
    ("America/New_York", "2027-11-07T06:00"),
    ("Europe/Oslo", "2027-03-28T01:00"),
    ("Europe/Oslo", "2027-10-31T01:00"),
    ("America/Santiago", "2027-04-04T03:00"),
    ("America/Nuuk", "2027-03-28T01:00"),
    ("Africa/Cairo", "2027-10-28T21:00"),
    ("Asia/Kathmandu", "2028-02-28T00:00"),
]


def field(low, high):
    value, step = st.integers(low, high), st.integers(1, high)
    span = st.tuples(value, value).map(lambda pair: f"{min(pair)}-{max(pair)}")
    stepped = st.builds("{}/{}".format, st.just("*") | value | span, step)
    return st.just("*") | st.lists(value.map(str) | span | stepped, min_size=1, max_size=3).map(",".join)


def agrees_with_cronsim(expr, tz, after):
    oracle, expected = CronSim(expr, to_local(after, tz)), [after]
    while len(expected) < 7:
        # Asked inside a repeated hour, cronsim gives a time that has passed.
        if (slot := to_ms(next(oracle).astimezone(UTC))) > expected[-1]:
            expected.append(slot)
    schedule = cron_schedule(expr, tz)
    assert coming(schedule, after, 6) == expected[1:]
    assert slots_between(schedule, after + 1, expected[-1], "", 2) == (6, expected[-2:])


@settings(max_examples=250)
@given(
    st.just("") | field(0, 59),
    field(0, 59),
    field(0, 3) | field(0, 23),
    st.sampled_from(CHANGES),
    st.integers(-180, 90),
)
def test_times_agree_with_cronsim_across_clock_changes(second, minute, hour, change, minutes):
    if not (minute.startswith("*") or hour.startswith("*")):
        second = ""  # cronsim keeps Debian's rule for a fixed time to five fields
    agrees_with_cronsim(f"{second} {minute} {hour} * * *", change[0], from_iso(change[1]) + minutes * 60_000)


@settings(max_examples=200)
@given(
    field(1, 28) | st.sampled_from(["L", "LW", "15,L"]),
    field(1, 12),
    field(0, 7) | st.sampled_from(["5L", "1#1,5", "7#2", "0L,3#4", "SUN-TUE"]),
    st.integers(10**12, 2 * 10**12),
)
def test_days_agree_with_cronsim(day, month, weekday, after):
    if day != "*" and weekday != "*":
        # cronsim wants both when either starts with a star.
        day, weekday = day.replace("*", "1-31"), weekday.replace("*", "0-7")
    agrees_with_cronsim(f"0 9 {day} {month} {weekday}", "UTC", after)


@pytest.mark.parametrize(
    ("expr", "days"),
    [
        ("0 0 */10 * *", "03-01 03-11 03-21"),
        ("0 0 * * 0", "02-28 03-07 03-14"),
        ("0 0 * * 7", "02-28 03-07 03-14"),
        ("0 0 */10 * tue", "02-23 03-01 03-02"),
        ("0 0 ? * Wed", "02-24 03-03 03-10"),
        ("0 0 * * FRI-MON", "02-22 02-26 02-27"),
        ("0 0 1-7 * +SAT", "03-06 04-03 05-01"),
        ("0 0 1W * *", "03-01 04-01 05-03"),
        ("0 0 31W 4-10 *", "05-31 07-30 08-31"),
        ("0 0 * * THU#L", "02-25 03-25 04-29"),
        ("0 0 * * mon-tue#2", "03-08 03-09 04-12"),
        ("0 0 30-L * *", "03-30 03-31 04-30"),
        ("0 0 0 1 6,7 * 2027", "06-01 07-01"),
        ("@Monthly", "03-01 04-01 05-01"),
    ],
)
def test_days(expr, days):
    slots = coming(cron_schedule(expr, "UTC"), from_iso("2027-02-21"), 3)
    assert [local_day(slot) for slot in slots] == [f"2027-{day}" for day in days.split()]


@pytest.mark.parametrize(
    ("expr", "tz", "after", "slots"),
    [
        ("10,30 2 * * *", "Europe/Oslo", "2027-03-28T00:00", ["28T03:00+02", "29T02:10+02"]),
        ("30 2 * * *", "Europe/Oslo", "2027-10-31T00:00", ["31T02:30+02", "01T02:30+01"]),
        ("15 30 2 * * *", "Europe/Oslo", "2027-03-28T00:00", ["28T03:00+02", "29T02:30+02"]),
        ("15 30 2 * * *", "Europe/Oslo", "2027-10-31T00:00", ["31T02:30+02", "01T02:30+01"]),
        ("30 * * * *", "Europe/Oslo", "2027-10-31T00:00", ["31T02:30+02", "31T02:30+01"]),
        ("0 13 * * *", "UTC", "2027-01-05T13:00:00.014", ["06T13:00+00", "07T13:00+00"]),
        # These clocks go back by half an hour, and cronsim steps over the first slot.
        ("0 */2 * * *", "Australia/Lord_Howe", "2027-04-03T14:00", ["04T02:00+10", "04T04:00+10"]),
        # Samoa left out 30 December.
        ("0 9 30 * *", "Pacific/Apia", "2011-12-01T00:00", ["31T00:00+14", "30T09:00+14"]),
    ],
)
def test_clock_changes(expr, tz, after, slots):
    found = [iso_local(slot, tz) for slot in coming(cron_schedule(expr, tz), from_iso(after), 2)]
    assert [text[8:16] + text[23:26] for text in found] == slots


@pytest.mark.parametrize(
    ("expr", "cause"),
    [
        ("0 0 30 2 *", "never fires"),
        ("0 0 1 * +1#3", "never fires"),
        ("60 * * * *", "'60' is not a valid minute"),
        ("0 24 * * *", "not a valid hour"),
        ("0 0 0 * *", "not a valid day of month"),
        ("0 0 L-2 * *", "not a valid day of month"),
        ("0 0 1 0 *", "not a valid month"),
        ("0 0 * * 8", "not a valid day of week"),
        ("0 0 * * 1#6", "not a valid day of week"),
        ("0 0 * * JAN", "not a valid day of week"),
        ("*/0 * * * *", "not a valid minute"),
        ("1,,2 * * * *", "not a valid minute"),
        ("*/90 * * * *", "every 90m"),
        ("R * * * *", "R .* not supported"),
        ("H(0-5) * * * *", "H .* not supported"),
        ("* * * *", "4 fields"),
        ("@reboot", "@reboot is not supported"),
        ("@dayly", "Did you mean @daily"),
        ("1," * 600 + "1 * * * *", "limit"),
    ],
)
def test_refusals_name_the_cause(expr, cause):
    with pytest.raises(UserError, match=cause):
        cron_schedule(expr, None)
