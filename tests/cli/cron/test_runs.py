import pytest

from openclaw_cli.core.durations import DAY, HOUR
from openclaw_cli.core.runs import Outcome, Usage
from tests.cli.cron.stage import START
from tests.support.world import FAILED


@pytest.fixture
def lived(cron):
    """ok, error, two slots missed, ok."""
    cron.add("a")
    cron.tick(HOUR, Outcome("succeeded", "First"))
    cron.tick(HOUR, Outcome("timed_out", error="Too slow.", reason="timeout"))
    cron.tick(3 * HOUR, Outcome("succeeded", "Last"))
    return cron


@pytest.mark.parametrize(
    ("flags", "statuses"),
    [
        ([], ["ok", "skipped", "error", "ok"]),
        (["--sort", "asc", "--limit", "2"], ["ok", "error"]),
        (["--status", "error"], ["error"]),
        (["--status", "error", "--status", "skipped"], ["skipped", "error"]),
        (["--status", "OK, error"], ["ok", "error", "ok"]),
        (["--status", "error,all", "--limit", "2"], ["ok", "skipped"]),
        (["--since", "1h"], ["ok", "skipped"]),
        (["--since", "10:00", "--status", "ok,error"], ["ok", "error"]),
        (["--query", "SLOW"], ["error"]),
        (["--delivery-status", "delivered"], ["ok", "ok"]),
        (["--offset", "3"], ["ok"]),
        (["--run-id", "other"], []),
    ],
)
def test_filters(lived, flags, statuses):
    for job in (("--id", "a"), ()):
        assert [entry["status"] for entry in lived.ok("runs", *job, *flags).json["entries"]] == statuses


def test_with_no_job_the_runs_of_all_are_paged_by_time(cron):
    assert "No job has run" in cron.ok("runs", terminal=True).out
    cron.add("每日简报", schedule="every 2h")
    cron.add("once", schedule="3h")
    cron.tick(2 * HOUR, FAILED)
    cron.tick(HOUR)
    cron.tick(HOUR)
    pages = [cron.ok("runs", "--limit", 2, "--offset", offset).json for offset in (0, 2)]
    assert [[each["jobName"] for each in page["entries"]] for page in pages] == [["每日简报", "once"], ["每日简报"]]
    assert [(page["total"], page["nextOffset"]) for page in pages] == [(3, 2), (3, None)]
    (_, row) = cron.ok("runs", "--status", "error", terminal=True).out.splitlines()
    assert "每日简报" in row and row.endswith("It broke.")
    assert "no job" in cron.refuses("runs", "")  # a script's unset variable does not mean all jobs
    assert "Did you mean error" in cron.refuses("runs", "--status", "ok,eror")
    assert "not a status" in cron.refuses("runs", "--status", ",")


def test_since_says_when_the_history_has_been_cut(cron, cli):
    cli.ok("config", "set", "cron.runLog.keepLines", 20)
    cron.add("a")
    for _ in range(22):
        cron.tick(HOUR)
    for job in (("a",), ()):
        cut, whole = (cron.ok("runs", *job, "--since", since) for since in ("2d", "5h"))
        assert (cut.json["total"], "does not reach back" in cut.err) == (20, True)
        assert (whole.json["total"], whole.err) == (6, "")


def test_pages_and_added_keys(lived):
    page = lived.ok("runs", "a", "--offset", 1, "--limit", 2).json
    skipped, failed = page.pop("entries")
    assert page == {"total": 4, "offset": 1, "limit": 2, "hasMore": True, "nextOffset": 3}
    assert (skipped["reason"], skipped["slots"], skipped["scheduledAtMs"]) == ("missed", 2, START + 3 * HOUR)
    assert (failed["cause"], failed["runAtIso"]) == ("timeout", "2027-01-15T10:00:00.000+00:00")


def test_the_table(lived):
    out = lived.ok("runs", "a", "--limit", 3, terminal=True).out
    assert "2 slots: No gateway" in out and "Too slow." in out and "--offset 3" in out


def test_a_one_shots_history_outlives_it(cron):
    cron.add("once", schedule="1h")
    cron.tick(HOUR)
    assert cron.jobs() == {} and cron.ok("runs", "once").json["total"] == 1
    assert "no job" in cron.refuses("runs", "other") and "Name one job" in cron.refuses("runs", "a", "--id", "b")


def test_usage_by_job_over_days(cron):
    assert "No model was called" in cron.ok("usage").out
    cron.add("brief", "--message", "Hi", schedule="every 1d")
    for _ in range(3):
        cron.tick(DAY, Outcome("succeeded", "Done.", usage=Usage(1000, 50), cost_usd=0.25))
    cron.add("shell")
    cron.tick(HOUR, FAILED)
    (source,) = cron.ok("usage", "--days", 2, "--json").json["sources"]
    assert (source["name"], source["runs"], source["totalTokens"], source["costUsd"]) == ("brief", 2, 2100, 0.5)
    assert cron.ok("usage").out.splitlines()[1].split() == ["brief", "3", "3,000", "0", "150", "$0.75"]


def test_a_run_with_nothing_to_send_is_not_shown_as_a_failed_delivery(cli):
    cli.ok("cron", "add", "1h", "--command", "true", "--name", "quiet")
    assert cli.ok("cron", "run", "quiet", "--wait").json["run"]["deliveryStatus"] == "not-delivered"
    assert "failed" not in cli.ok("cron", "runs", "quiet", terminal=True).out


def test_a_query_ignores_letter_case_in_any_script_and_has_no_wildcards(cli):
    cli.ok("cron", "add", "0 9 * * *", "--name", "greet", "--command", "echo Straße ÉTÉ 你好")
    cli.ok("cron", "run", "greet", "--wait")
    queries = ("STRASSE", "été", "你好", "%", "summary")
    assert [cli.ok("cron", "runs", "greet", "--query", each).json["total"] for each in queries] == [1, 1, 1, 0, 0]
