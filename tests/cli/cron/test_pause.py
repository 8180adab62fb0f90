"""`cron pause`, `resume`, `skip`, `snooze` and `done`."""

import pytest

from tests.support.gateway import eventually
from tests.support.turns import inbox_texts


@pytest.fixture
def two_jobs(cli):
    for name in ("backup", "report"):
        cli.ok("cron", "add", "0 2 1 1 *", "--name", name, "--command", "true")


def test_a_pause_with_no_end_shows_wherever_the_next_run_would(cli, two_jobs):
    cli.ok("cron", "pause", "backup")
    shown = cli.ok("cron", "show", "backup", "--json").json
    assert (shown["enabled"], shown["status"], shown.get("nextRunAtMs")) == (True, "paused", None)
    status = cli.ok("status", "--json").json
    assert [[each["name"] for each in status[key]] for key in ("paused", "next")] == [["backup"], ["report"]]
    assert "on cron resume" in cli.ok("status").out and "cron resume" in cli("cron", "why", "backup").out
    cli.ok("cron", "resume", "--all")
    assert cli.ok("cron", "show", "backup", "--json").json["status"] == "idle"


@pytest.mark.parametrize(
    "words",
    [(), ("backup", "--all"), ("backup", "nothing"), ("backup", "--until", "2020-01-01"), ("--all", "--until", "")],
)
def test_a_wrong_request_pauses_nothing(cli, two_jobs, words):
    assert cli("cron", "pause", *words).code == 1
    assert cli.ok("status", "--json").json["paused"] == []


def test_skip_moves_the_next_time_on_by_one(cli, two_jobs):
    times = cli.ok("cron", "next", "backup", "--json").json["next"]
    cli.ok("cron", "skip", "backup")
    assert cli.ok("cron", "next", "backup", "--json").json["next"][:4] == times[1:]


def test_nag_is_for_reminders_and_can_be_cleared(cli):
    assert "for reminders" in cli("cron", "add", "every 1d", "--command", "true", "--nag", "5m").err
    assert cli.ok("cron", "add", "every 1d", "--name", "j", "--remind", "Pill", "--nag", "5m").json["nagMs"] == 300_000
    assert 'nag = "5m"' in cli.ok("cron", "export").out
    assert "nagMs" not in cli.ok("cron", "edit", "j", "--clear-nag").json


def test_a_gateway_sends_a_snoozed_reminder_again(cli, gateway):
    cli.ok("cron", "add", "every 1d", "--name", "j", "--remind", "Pill")
    assert "not been sent" in cli("cron", "done", "j").err
    cli.ok("cron", "run", "j", "--wait")
    gateway.start()
    cli.ok("cron", "snooze", "j", "1s")
    eventually(lambda: inbox_texts(cli) == ["Pill", "Pill"])
