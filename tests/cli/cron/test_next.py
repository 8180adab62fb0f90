import pytest

from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.times import from_iso, iso_utc
from tests.support.world import FAILED

FRIDAYS = "FREQ=WEEKLY;BYDAY=FR;BYHOUR=16;BYMINUTE=0"


@pytest.mark.parametrize(
    ("schedule", "tz", "after", "expected"),
    [
        (FRIDAYS, "Europe/Paris", "2026-06-05T08:00Z", ["2026-06-05T14:00"]),
        (f"DTSTART:20260101T090000\nRRULE:{FRIDAYS}", "Europe/Paris", "2026-06-05T08:00Z", ["2026-06-05T14:00"]),
        ("0 0 */10 * *", "UTC", "2027-02-21T00:00", ["2027-03-01", "2027-03-11"]),
        ("0 0 * * 0", "UTC", "2027-01-15", ["2027-01-17"]),
        ("0 0 * * 7", "UTC", "2027-01-15", ["2027-01-17"]),
        ("0 * * * *", "UTC", "2027-01-15", ["2027-01-15T01:00"]),
        ("30 2 * * *", "America/New_York", "2027-03-14", ["2027-03-14T07:00", "2027-03-15T06:30"]),
        ("every 90m", "UTC", "2027-01-15", ["2027-01-15T01:30", "2027-01-15T03:00"]),
    ],
)
def test_next_times_of_a_schedule(cron, schedule, tz, after, expected):
    times = cron.ok("next", schedule, "--tz", tz, "--from", after, "--count", len(expected), "--json").json["next"]
    assert list(map(from_iso, times)) == list(map(from_iso, expected))


def test_next_in_words_and_in_the_schedules_zone(cron):
    out = cron.ok("next", "0 9 * * 1-5", "--tz", "Asia/Tokyo").out
    assert out.startswith("at 09:00 on Mon-Fri (Asia/Tokyo)\n  Mon 2027-01-18 09:00:00 JST")


def test_a_jobs_times_have_its_stagger_and_its_backoff(cron):
    due = cron.add("hourly", schedule="0 * * * *")["nextRunAtMs"]
    assert cron.ok("next", "hourly", "--json").json["next"][0] == iso_utc(due)
    cron.add("fast", schedule="every 10s")
    cron.tick(10_000, FAILED)
    assert cron.ok("next", "fast", "--json").json["next"][0] == iso_utc(cron.now + 30_000)


def test_a_duration_is_not_taken_for_the_start_of_an_id(cron):
    cron.ok("import", "-", input='[{"id": "1d0c", "schedule": "0 9 * * *", "message": "Hi"}]')
    assert cron.ok("next", "1d", "--json").json["next"] == ["2027-01-16T08:00:00.000Z"]
    assert cron.ok("next", "1d0c", "--json").json["next"][0] == "2027-01-15T09:00:00.000Z"


@pytest.mark.parametrize(("subject", "told"), [("0 0 30 2 *", "never"), ("bakup", "Did you mean backup?")])
def test_next_explains_what_it_cannot_read(cron, subject, told):
    cron.add("backup")
    assert told in cron.refuses("next", subject)


def test_the_agenda_counts_and_draws_each_jobs_runs(cron):
    assert "Nothing is due" in cron.ok("agenda").out
    cron.add("twice", schedule="30 8,20 * * *")
    cron.add("fast", schedule="every 10ms")
    cron.add("next week", schedule="7d")
    cron.add("off", "--disabled")
    planned = cron.ok("agenda", "--json").json["jobs"]
    assert [(job["name"], job["runs"], len(job["next"])) for job in planned] == [
        ("fast", 8_640_000, 100),
        ("twice", 2, 2),
    ]
    axis, _, twice = cron.ok("agenda", terminal=True).out.splitlines()
    assert twice.count("●") == 2 and twice.rindex("●") == axis.index("21:00") - 1
    cron.now += MINUTE
    assert "next week" in cron.ok("agenda", "--hours", 168).out


def test_a_zones_abbreviation_gets_no_misleading_suggestion(cli):
    assert "Use an IANA name" in cli("cron", "next", "0 9 * * *", "--tz", "CST").err
    assert "Did you mean Europe/Oslo?" in cli("cron", "next", "0 9 * * *", "--tz", "oslo").err
