import pytest

from openclaw_cli.core.jobs import AtSchedule, CronSchedule, OnExitSchedule, RruleSchedule
from openclaw_cli.core.schedule.schedules import describe, parse_schedule
from openclaw_cli.core.times import from_iso

NOW = from_iso("2027-01-01T10:17:23")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("every 120m", "every 2h"),
        ("2030-01-02T09:00", "once, 2030-01-02 09:00"),
        ("30 8,20 * * *", "at 08:30 and 20:30"),
        ("*/15 * * * * *", "every 15s"),
        ("@hourly", "every 1h"),
        ("5 */2 * * *", "every 2h at :05"),
        ("*/25 * * * *", "every 1h at :00, :25 and :50"),
        ("*/10 9-17 * * 1-5", "every 10m, 09:00-17:50 on Mon-Fri"),
        ("0 9 * * 0,6", "at 09:00 on Sat and Sun"),
        ("0 9 1,L * *", "at 09:00 on the 1st and last day"),
        ("0 9 13 * 5", "at 09:00 on the 13th and on Fri"),
        ("0 9 13 * +5", "at 09:00 on the 13th if Fri"),
        ("0 9 * 6-8 1#2", "at 09:00 on the 2nd Mon in Jun-Aug"),
        ("0 */5 * * *", "0 */5 * * *"),
        ("FREQ=DAILY;BYHOUR=9", "at 09:17"),
        ("FREQ=WEEKLY;INTERVAL=2", "at 10:17 on Fri, every 2 weeks"),
        ("FREQ=MINUTELY;INTERVAL=7;BYDAY=SU", "every 7m on Sun"),
        ("FREQ=YEARLY", "at 10:17 on the 1st in Jan"),
        ("DTSTART:20280301T080000 FREQ=DAILY;COUNT=3", "at 08:00, from 2028-03-01, until 2028-03-03"),
        ("FREQ=YEARLY;BYDAY=1MO", "FREQ=YEARLY;BYDAY=1MO"),
    ],
)
def test_words(text, words):
    assert describe(parse_schedule(text, None, NOW)) == words


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (CronSchedule("@daily", "Asia/Tokyo"), "at 00:00 (Asia/Tokyo)"),
        (CronSchedule("99 \x1b[2J*"), "99 *"),
        (RruleSchedule("FREQ=DAILY", NOW, "Mars"), "FREQ=DAILY (Mars)"),
        (AtSchedule("noon"), "noon"),
        (OnExitSchedule("make\nall"), "on exit of make all"),
    ],
)
def test_any_stored_schedule_can_be_shown(schedule, words):
    assert describe(schedule) == words
