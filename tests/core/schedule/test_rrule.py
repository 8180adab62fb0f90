import random
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from dateutil.rrule import rrulestr

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.schedule.schedules import next_slot, rrule_schedule, slots_between
from openclaw_cli.core.times import from_iso, iso_utc, to_ms
from tests.support.slots import coming

NOW = from_iso("2026-06-05T08:00:30.5")
DAY_PARTS = {
    "YEARLY": ["BYMONTH=2,7", "BYDAY=20MO,-1FR", "BYMONTH=3;BYDAY=-1SU", "BYWEEKNO=1,20;BYDAY=MO", "BYYEARDAY=1,-1"],
    "MONTHLY": ["BYMONTHDAY=-1,15", "BYDAY=2TU,-1FR", "BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1,2", "BYDAY=FR;BYMONTHDAY=13"],
    "WEEKLY": ["BYDAY=SU,TU", "BYDAY=SU,TU;WKST=SU", "BYMONTH=1,12", "BYDAY=MO,FR;BYSETPOS=-1"],
    "DAILY": ["BYDAY=SA,SU", "BYMONTHDAY=1,31", "BYSETPOS=1"],
    "HOURLY": ["BYDAY=MO", "BYSETPOS=-1"],
    "MINUTELY": ["BYDAY=MO,TH"],
    "SECONDLY": ["BYDAY=MO,TH,SA"],
}


@pytest.mark.parametrize("freq", DAY_PARTS)
def test_rules_agree_with_dateutil_walking_from_the_start(freq):
    chance = random.Random(freq)
    for _ in range(15):
        start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(10**8))
        parts = [
            f"FREQ={freq};INTERVAL={chance.choice([1, 1, 11, 13])}",
            chance.choice(["", *DAY_PARTS[freq]]),
            chance.choice(["", "BYHOUR=0,9,23", "BYMINUTE=0,45", "BYHOUR=7;BYSECOND=5,6"]),
            chance.choice(["", "", "COUNT=7"]),
        ]
        rule = f"DTSTART:{start:%Y%m%dT%H%M%SZ}\nRRULE:{';'.join(filter(None, parts))}"
        expected = [to_ms(moment) for moment in islice(rrulestr(rule), 12)]
        schedule = rrule_schedule(rule, "UTC", NOW)
        assert coming(schedule, 0, 12) == expected, rule
        assert slots_between(schedule, 0, expected[-1], "", 3) == (len(expected), expected[-3:]), rule


@pytest.mark.parametrize(
    "start", ["", "RRULE:", "DTSTART:20260101T000000Z\nRRULE:", "DTSTART;TZID=Europe/Paris:20260101T090000\\nRRULE:"]
)
def test_a_rule_is_read_in_the_jobs_zone(start):
    schedule = rrule_schedule(f"{start}freq=weekly; BYDAY=FR;BYHOUR=16;BYMINUTE=0;", "Europe/Paris", NOW)
    assert next_slot(schedule, NOW) == from_iso("2026-06-05T14:00")


def test_a_tzid_supplies_the_zone():
    schedule = rrule_schedule("DTSTART;TZID=Asia/Tokyo:20260101T090000\r\nRRULE:FREQ=DAILY", None, NOW)
    assert (schedule.tz, next_slot(schedule, NOW)) == ("Asia/Tokyo", from_iso("2026-06-06T00:00"))


@pytest.mark.parametrize(
    ("rule", "slots"),
    [
        ("FREQ=DAILY;COUNT=2", ["2026-06-06T08:00", "2026-06-07T08:00"]),
        ("FREQ=DAILY;UNTIL=20260607", ["2026-06-06T08:00", "2026-06-07T08:00"]),
        ("FREQ=DAILY;UNTIL=20260607T075959Z", ["2026-06-06T08:00"]),
        ("FREQ=DAILY;UNTIL=20200101", []),
        ("FREQ=MONTHLY;BYDAY=MO,2TU;COUNT=3", ["2026-06-08T08:00", "2026-06-09T08:00", "2026-06-15T08:00"]),
        ("FREQ=YEARLY;BYDAY=53MO;COUNT=1", ["2029-12-31T09:00"]),
        ("DTSTART:20270327T023000 FREQ=DAILY;COUNT=2", ["2027-03-27T01:30", "2027-03-28T01:00"]),
        ("DTSTART:20270328T023000 FREQ=DAILY;COUNT=2", ["2027-03-28T01:00", "2027-03-29T00:30"]),
        ("DTSTART:20271031T023000 FREQ=DAILY;COUNT=2", ["2027-10-31T00:30", "2027-11-01T01:30"]),
        ("DTSTART:20271031T023000 FREQ=HOURLY;COUNT=2", ["2027-10-31T00:30", "2027-10-31T01:30"]),
    ],
)
def test_rules_that_end(rule, slots):
    assert [iso_utc(slot)[:16] for slot in coming(rrule_schedule(rule, "Europe/Oslo", NOW), NOW, 9)] == slots


def test_an_old_anchor_keeps_its_grid():
    later = from_iso("2090-01-01")
    assert next_slot(rrule_schedule("FREQ=SECONDLY;INTERVAL=7", "UTC", 0), later) == (later // 7000 + 1) * 7000


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "never fires"),
        ("FREQ=HOURLY;INTERVAL=2;BYHOUR=9", "never fires"),
        ("FREQ=DAILY;BYSETPOS=2", "never fires"),
        ("BYHOUR=9", "no FREQ"),
        ("FREQ=OFTEN", "not a valid FREQ"),
        ("FREQ=DAILY;INTERVAL=0", "not a valid INTERVAL"),
        ("FREQ=DAILY;BYHOUR=24", "not a valid BYHOUR"),
        ("FREQ=DAILY;BYMONTHDAY=0", "not a valid BYMONTHDAY"),
        ("FREQ=DAILY;BYHOURS=9", "Did you mean BYHOUR"),
        ("FREQ=DAILY;BYHOUR=1;BYHOUR=2", "twice"),
        ("FREQ=WEEKLY;BYDAY=MON", "not a valid BYDAY"),
        ("FREQ=WEEKLY;BYDAY=1MO", "MONTHLY or YEARLY"),
        ("FREQ=MONTHLY;BYDAY=9MO", "at most 5"),
        ("FREQ=DAILY;UNTIL=soon", "not a valid UNTIL"),
        ("FREQ=DAILY\nEXDATE:20270101", "EXDATE is not supported"),
        ("FREQ=DAILY;BYHOUR=" + "1," * 1000, "limit"),
    ],
)
def test_refusals_name_the_cause(rule, cause):
    with pytest.raises(UserError, match=cause):
        rrule_schedule(rule, "UTC", NOW)
