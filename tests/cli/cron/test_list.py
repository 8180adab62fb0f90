import pytest
from rich.cells import cell_len

from openclaw_cli.cli.cron import app
from openclaw_cli.core.durations import HOUR, MINUTE
from tests.cli.cron.stage import START
from tests.support.world import FAILED


def test_an_empty_list_says_what_to_do(cron):
    assert "openclaw cron add" in cron.ok("list").out
    assert cron.ok("list", "--json").json["total"] == 0


def test_jobs_are_listed_by_next_run_and_filtered(cron):
    cron.add("late", "--agent", "ops", schedule="every 2h")
    cron.add("soon")
    cron.add("off", "--disabled")

    def names(*flags):
        return [job["name"] for job in cron.ok("list", "--json", *flags).json["jobs"]]

    assert (names(), names("--all")) == (["soon", "late"], ["soon", "late", "off"])
    assert (names("--agent", "ops"), names("--agent", "main")) == (["late"], ["soon"])
    listed = cron.ok("list", "--json").json
    assert [listed["deliveryPreviews"][job["id"]]["label"] for job in listed["jobs"]] == ["inbox", "inbox"]


def test_the_table_has_words_relative_times_and_recent_outcomes(cron):
    cron.add("a", "--display-name", "Disk")
    cron.tick(HOUR)
    cron.tick(HOUR, FAILED)
    cron.tick(2 * HOUR)
    cron.now += 10 * MINUTE
    row = cron.ok("list", terminal=True).out.splitlines()[1]
    assert [cell.strip() for cell in row.split("  ") if cell][1:] == ["Disk", "every 1h", "in 50m", "10m ago", "✓✗-✓"]
    cron.now += HOUR
    assert "overdue" in cron.ok("list").out


def test_a_running_job_is_shown_so(cron):
    cron.add("a")
    cron.tick(HOUR, None)
    for job in (cron.jobs()["a"], cron.ok("show", "a", "--json").json):
        assert (job["status"], job["state"]["runningAtMs"]) == ("running", START + HOUR)


@pytest.mark.parametrize("command", ["list", "agenda"])
def test_chinese_names_fit_80_columns_and_cannot_steer_the_terminal(cron, command):
    cron.add("每日早报🌅" * 12, schedule="30 8,20 * * 1-5")
    cron.add("red\x1b[31m")
    out = cron.ok(command, terminal=True).out
    assert "每日早报" in out and "\x1b" not in out and max(map(cell_len, out.splitlines())) <= 80


def test_a_corrupt_row_is_reported_and_can_be_removed(cron):
    cron.add("good")
    cron.add("bad")
    cron.corrupt("bad")
    listed = cron.ok("list", "--json")
    assert [[job["name"] for job in listed.json[key]] for key in ("jobs", "corrupt")] == [["good"], ["bad"]]
    for result in (listed, cron("list"), cron("show", "bad"), cron("why", "bad"), cron("agenda"), cron("export")):
        assert "bad" in result.err and "corrupt" in result.err
    cron.ok("rm", "bad")
    assert cron.ok("list").err == ""


def test_show_has_every_option_but_no_variables_value(cron):
    cron.add("a", "--command-env", "KEY=s3cret", "--retries", "2", "--failure-alert-after", "3", schedule="0 * * * *")
    cron.tick(HOUR + 5 * MINUTE, FAILED)
    out = " ".join(cron.ok("show", "a").out.split())
    for line in ("written as: 0 * * * *", "stagger: up to 5m", "variables: KEY ", "retries: 2", "after 3 in a row"):
        assert line in out
    assert "It broke." in out and "s3cret" not in out


def test_a_mistyped_name_gets_a_suggestion(cron):
    cron.add("backup")
    assert "Did you mean backup?" in cron.refuses("show", "bakup")
    assert "Did you mean list?" in cron.refuses("lsit")


def test_cron_status(cron):
    cron.add("a")
    cron.add("off", "--disabled")
    status = cron.ok("status").json
    assert (status["jobs"], status["nextWakeAtMs"], status["gatewayRunning"]) == (2, START + HOUR, False)
    assert "not running" in cron.ok("status", terminal=True).out


@pytest.mark.parametrize("command", sorted(app.loaders))
def test_each_command_has_help_with_an_example(cli, command):
    out = cli.ok("automations", command, "--help").out
    assert "Example" in out and max(map(len, out.splitlines())) <= 80


def test_an_agents_list_counts_only_its_own_hidden_jobs(cli):
    cli.ok("cron", "add", "1h", "--command", "date")
    assert "ops has no jobs" in cli.ok("cron", "list", "--agent", "ops").out
    cli.ok("cron", "add", "1h", "--command", "date", "--agent", "ops", "--disabled")
    assert cli.ok("cron", "list", "--agent", "Ops").out.startswith("1 more job:")
    assert "is not an agent id" in cli("cron", "list", "--agent", "").err
