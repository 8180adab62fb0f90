import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AtSchedule, CronSchedule, EverySchedule, OnExitSchedule, RruleSchedule
from openclaw_cli.core.schedule.schedules import (
    as_typed,
    check_schedule,
    default_stagger_ms,
    next_slot,
    parse_schedule,
    slots_between,
)
from openclaw_cli.core.times import from_iso
from tests.support.slots import coming

NOW = from_iso("2027-01-01")


@pytest.mark.parametrize(
    ("text", "schedule"),
    [
        ("Every 1h", EverySchedule(HOUR, NOW)),
        ("every day", EverySchedule(DAY, NOW)),
        (" 0  * * * * ", CronSchedule("0 * * * *", "Asia/Tokyo")),
        ("0 9 1 JAN MON", CronSchedule("0 9 1 JAN MON", "Asia/Tokyo")),
        ("@daily", CronSchedule("@daily", "Asia/Tokyo")),
        ("RRULE:FREQ=DAILY", RruleSchedule("RRULE:FREQ=DAILY", NOW, "Asia/Tokyo")),
        ("2020-01-02 09:00", AtSchedule("2020-01-02T00:00:00.000Z")),
        ("23 March 2027 9 am", AtSchedule("2027-03-23T00:00:00.000Z")),
        ("1 hour 30 min 5 s", AtSchedule("2027-01-01T01:30:05.000Z")),
    ],
)
def test_the_positional_form(text, schedule):
    assert parse_schedule(text, "asia/tokyo", NOW) == schedule
    assert parse_schedule(as_typed(schedule), "asia/tokyo", NOW) == schedule


@pytest.mark.parametrize(
    ("text", "cause"),
    [("30 8 1 1", "4 fields"), ("*/5", "1 field;"), ("every 9ms", "limit of 10ms"), ("soon", "not a time")],
)
def test_a_broken_schedule_gets_the_error_of_its_kind(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_schedule(text, None, NOW)


@pytest.mark.parametrize("text", ["daily", "Every day at 9am", "every monday 9:00", "weekdays 9:00", "每天早上8点"])
def test_a_repeat_that_is_written_in_words_is_shown_a_cron_expression(text):
    with pytest.raises(UserError, match="Write a cron expression"):
        parse_schedule(text, None, NOW)


@given(st.lists(st.sampled_from([*"*/-,#?+LW0179;=: \n", " * ", "MON", "FREQ=DAILY", "BYDAY", "@", "2027-", "h"])))
def test_any_text_is_a_usable_schedule_or_a_user_error(pieces):
    try:
        schedule = parse_schedule("".join(pieces), "UTC", NOW)
    except UserError as error:
        assert error.remedy
    else:
        assert next_slot(schedule, 0)


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        (CronSchedule("* * * * *", "Mars/Base"), "not a time zone"),
        (CronSchedule("* * * * *", None, -1), "stagger"),
        (EverySchedule(0, NOW), "under the limit"),
        (EverySchedule(10**18, NOW), "over the limit"),
        (RruleSchedule("FREQ=DAILY", 10**18), "anchor"),
        (AtSchedule("noon"), "not an ISO time"),
        (OnExitSchedule(" "), "no command"),
    ],
)
def test_stored_schedules_are_checked(schedule, cause):
    with pytest.raises(UserError, match=cause):
        check_schedule(schedule)


def test_only_the_top_of_the_hour_is_staggered_unasked():
    assert {default_stagger_ms(expr) for expr in ("0 * * * *", "0 */6 * * *", "0 0 * * * *")} == {300_000}
    assert {default_stagger_ms(expr) for expr in ("0 9 * * *", "5 * * * *", "0 * * * * *", "")} == {None}


def test_each_job_keeps_one_stagger_offset():
    schedule = CronSchedule("0 * * * *", "UTC", 300_000)
    offsets = [{slot % HOUR for slot in coming(schedule, NOW, 4, f"job-{n}")} for n in range(20)]
    assert all(len(each) == 1 and max(each) < 300_000 for each in offsets)
    assert len(set.union(*offsets)) == 20
    assert next_slot(schedule, NOW) == NOW + HOUR


def test_intervals_stay_on_their_grid():
    schedule = EverySchedule(10, NOW)
    assert [next_slot(schedule, NOW + late) - NOW for late in (-500, 0, 9, 10, 1234)] == [10, 10, 10, 20, 1240]


def test_one_shots():
    once = AtSchedule("2027-01-01T00:00:00.000Z")
    assert coming(once, NOW - 1, 3) == [NOW]
    assert slots_between(once, NOW, NOW, "", 5) == (1, [NOW])
    assert slots_between(once, NOW + 1, NOW + 2, "", 5) == (0, [])
    assert next_slot(OnExitSchedule("make"), NOW) is None


@pytest.mark.parametrize("tz", ["UTC", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("text", ["* * * * * *", "every 1s", "FREQ=SECONDLY"])
def test_a_year_of_seconds_is_counted_exactly(text, tz):
    last = NOW + 365 * DAY
    found = slots_between(parse_schedule(text, tz, NOW), NOW + 1000, last + 999, "", 2)
    assert found == (365 * 86_400, [last - 1000, last])


@given(
    st.sampled_from(
        [
            CronSchedule("*/20 * * * *", "Europe/Oslo", 3 * HOUR),
            CronSchedule("15,45 1-3 * * *", "Europe/Oslo"),
            RruleSchedule("FREQ=MINUTELY;INTERVAL=47", NOW, "Europe/Oslo"),
            EverySchedule(1_234_567, NOW),
        ]
    ),
    st.sampled_from([from_iso("2027-03-28T01:00"), from_iso("2027-10-31T01:00")]),
    st.integers(-5 * HOUR, 2 * HOUR),
    st.integers(-1, 8 * HOUR),
    st.integers(0, 30),
)
def test_counting_agrees_with_stepping(schedule, change, start, length, keep):
    first, last = change + start, change + start + length
    slots = [slot for slot in coming(schedule, first - 1, 30, "job") if slot <= last]
    assert slots_between(schedule, first, last, "job", keep) == (len(slots), slots[::-1][:keep][::-1])


def test_importing_loads_no_heavy_library():
    script = "import sys, openclaw_cli.core.schedule.schedules, openclaw_cli.features.heartbeat.checklist\n"
    script += "print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"croniter", "dateutil", "yaml", "tzlocal"} & set(loaded)
