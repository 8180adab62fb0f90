"""Reminders, and times as people say them."""

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.schedule.schedules import parse_schedule
from openclaw_cli.core.times import from_iso, to_local
from tests.support.turns import inbox_texts


@pytest.mark.parametrize("text", ["取面包 🍞", "NO_REPLY", "No reply.", "FAILED: ask why", "Say HEARTBEAT_OK"])
def test_a_reminder_reaches_the_person_as_it_is_with_no_model(cli, text):
    cli.ok("cron", "add", "every 1d", "--name", "j", "--remind", text)
    cli.ok("cron", "run", "j", "--wait")
    assert inbox_texts(cli) == [text]


def test_a_system_event_that_becomes_a_reminder_is_delivered(cli):
    cli.ok("cron", "add", "every 1d", "--name", "j", "--system-event", "Old")
    job = cli.ok("cron", "edit", "j", "--remind", "New").json
    assert (job["payload"], job["delivery"]["mode"]) == ({"kind": "reminder", "text": "New"}, "announce")


def test_a_time_of_day_is_in_tz_or_else_the_users_zone(cli):
    cli.ok("config", "set", "agents.defaults.userTimezone", "Asia/Kolkata")
    for flags, zone in (([], "Asia/Kolkata"), (["--tz", "America/Denver"], "America/Denver")):
        job = cli.ok("cron", "add", "--at", "17:30", "--remind", "Go.", *flags).json
        assert f"{to_local(job['nextRunAtMs'], zone):%H:%M}" == "17:30"


def test_a_job_file_refuses_a_time_that_would_move(cli, tmp_path):
    (tmp_path / "jobs.toml").write_text('[[jobs]]\nname = "j"\nat = 17:30:00\nremind = "Go."\n')
    assert "would move" in cli("cron", "apply", tmp_path / "jobs.toml").err


@pytest.mark.parametrize(
    ("typed", "now", "expected"),
    [
        ("17:30", "2027-03-01T17:29+01:00", "2027-03-01T17:30+01:00"),
        ("17:30", "2027-03-01T17:30+01:00", "2027-03-02T17:30+01:00"),
        ("17:30:20", "2027-03-01T17:30:10+01:00", "2027-03-01T17:30:20+01:00"),
        ("5 P.M.", "2027-03-01T09:00+01:00", "2027-03-01T17:00+01:00"),
        ("17：30", "2027-03-01T09:00+01:00", "2027-03-01T17:30+01:00"),
        ("12am", "2027-03-01T09:00+01:00", "2027-03-02T00:00+01:00"),
        ("tomorrow at 5pm", "2027-03-01T09:00+01:00", "2027-03-02T17:00+01:00"),
        ("noon", "2027-03-27T13:00+01:00", "2027-03-28T12:00+02:00"),
        ("2:30", "2027-03-27T23:00+01:00", "2027-03-28T03:00+02:00"),
        ("2:30", "2027-10-31T02:00+02:00", "2027-10-31T02:30+02:00"),
        ("2:30", "2027-10-31T02:45+02:00", "2027-10-31T02:30+01:00"),
        ("in twenty-five minutes", "2027-03-01T09:00Z", "2027-03-01T09:25Z"),
        ("half an hour from now", "2027-03-01T09:00Z", "2027-03-01T09:30Z"),
        ("in an hour and a half", "2027-03-01T09:00Z", "2027-03-01T10:30Z"),
        ("two and a half hours", "2027-03-01T09:00Z", "2027-03-01T11:30Z"),
        ("in 1 hour and sixteen minutes", "2027-03-01T09:00Z", "2027-03-01T10:16Z"),
    ],
)
def test_the_next_such_time(typed, now, expected):
    assert from_iso(parse_schedule(typed, "Europe/Paris", from_iso(now)).at) == from_iso(expected)


@pytest.mark.parametrize("typed", ["25:00", "17:61", "13pm"])
def test_a_time_that_no_clock_shows_is_refused(typed):
    with pytest.raises(UserError, match=f"'{typed}' is not a time of day"):
        parse_schedule(typed, None, 0)
