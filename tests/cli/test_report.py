"""Looking back: `report`, the filters of `tasks list`, and retention."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Outcome, Usage
from openclaw_cli.core.times import from_iso, parse_past
from openclaw_cli.features.cron.slots import Stretch
from openclaw_cli.features.health.report import _evenly_before
from openclaw_cli.ledger.tables import tasks
from tests.cli.cron.conftest import cron as cron
from tests.cli.cron.stage import START
from tests.support.world import FAILED, OK


def run(cron, name, outcome=OK, took=0):
    cron.ok("run", name)
    cron.tick(0, None)
    cron.now = cron._world.now = cron.now + took
    for task in cron._world.read(tasks.running):
        cron._world.finish(task, outcome)


def manual(cron, name):
    cron.ok("add", "--manual", "--name", name, "--command", "true", "--no-deliver")


def jobs(cli, *flags):
    return {job["name"]: job for job in cli.ok("report", "--json", *flags).json["jobs"]}


def line(cli, name, *flags):
    lines = cli.ok("report", *flags, terminal=True).out.splitlines()
    return " ".join(next(each for each in lines if each.startswith(name)).split()[1:])


def test_with_no_store_it_says_how_to_begin(cli, paths):
    assert "No jobs yet" in cli.ok("report").out and jobs(cli) == {} and not paths.database.exists()


def test_the_worst_jobs_and_the_total_are_of_every_batch(cron, cli, monkeypatch):
    monkeypatch.setattr("openclaw_cli.features.health.report._BATCH", 2)
    for failures, name in enumerate("abcdefg"):
        manual(cron, name)
        for outcome in [FAILED] * failures + [OK]:
            run(cron, name, outcome)
    whole, worst = (cli.ok("report", "--json", *flags).json for flags in ((), ("--limit", 2)))
    assert [(job["name"], job["failures"]) for job in whole["jobs"]] == list(
        zip("gfedcba", range(6, -1, -1), strict=True)
    )
    assert worst == whole | {"jobs": whole["jobs"][:2]}
    assert worst["total"].items() >= {"jobs": 7, "runs": 28, "failures": 21}.items()


def test_a_week_of_one_job(cron, cli):
    manual(cron, "brief")
    paid = Outcome("succeeded", "Done.", usage=Usage(1000, 50), cost_usd=0.25)
    run(cron, "brief", paid, 50 * SECOND)  # the day before the week
    for outcomes, took in (([paid], 10), ([FAILED, OK], 10), ([], 0), ([FAILED], 1), ([OK], 15), ([paid], 15), ([], 0)):
        cron.now += DAY
        for outcome in outcomes:
            run(cron, "brief", outcome, took * SECOND)
    assert line(cli, "brief") == "✓ x · ✗ ✓ ✓ · 6 66% 10s +50% $0.50"
    assert line(cli, "Job").startswith("S S M T W T F Runs")
    job = jobs(cli)["brief"]
    fixed = [job[key] for key in ("runs", "failures", "skipped", "p50Ms", "p95Ms", "costUsd", "trend")]
    assert fixed == [6, 2, 0, 10_000, 15_000, 0.5, 1.5]
    assert job["days"][1].items() >= {"date": "2027-01-17", "runs": 2, "failures": 1, "skipped": 0}.items()
    assert jobs(cli, "--days", 8)["brief"]["p95Ms"] == 50_000
    assert "costUsd" not in jobs(cli, "--days", 1)["brief"]


@pytest.mark.parametrize(
    ("zone", "before_midnight", "dates"),
    [
        ("Asia/Kathmandu", "2027-01-15T18:14Z", ["2027-01-15", "2027-01-16"]),
        ("America/New_York", "2027-03-15T03:59Z", ["2027-03-14", "2027-03-15"]),  # a day of 23 hours
    ],
)
def test_days_end_at_the_users_midnight(cron, cli, zone, before_midnight, dates):
    cli.ok("config", "set", "agents.defaults.userTimezone", zone)
    manual(cron, "a")
    cron.set_time(before_midnight)
    run(cron, "a", took=MINUTE)
    run(cron, "a")
    assert [(day["date"], day["runs"]) for day in jobs(cli)["a"]["days"]] == [(each, 1) for each in dates]
    assert jobs(cli, "--days", 1)["a"]["timedRuns"] == 1


def test_a_capped_history_hides_no_failure(cron, cli):
    cli.ok("config", "set", "cron.runLog.keepLines", 20)
    cron.add("a")
    cron.tick(HOUR, FAILED)
    for _ in range(29):
        cron.tick(HOUR)
    assert cron.ok("runs", "a", "--status", "error").json["total"] == 0
    assert [jobs(cli)["a"][key] for key in ("runs", "failures", "timedRuns")] == [30, 1, 20]
    assert line(cli, "a ", "--days", 2).startswith("x ✓ 30 96%") and "latest runs only" in cli.ok("report").out


def test_missed_slots_fall_on_their_own_days(cron, cli):
    cron.add("a")
    cron.tick(3 * DAY)
    assert [day["skipped"] for day in jobs(cli)["a"]["days"]] == [15, 24, 24, 8]
    assert jobs(cli, "--days", 2)["a"]["skipped"] == 32
    assert line(cli, "a ").startswith("· · · - - - !")


def test_a_weekday_job_misses_nothing_at_a_weekend(cron, cli):
    cli.ok("config", "set", "agents.defaults.userTimezone", "UTC")
    cron.set_time("2027-01-14T12:00Z")  # a Thursday
    cron.ok("add", "--name", "a", "--cron", "0 9 * * 1-5", "--command", "true", "--missed", "skip")
    cron.tick(5 * DAY)
    days = [(day["date"][-2:], day["skipped"]) for day in jobs(cli)["a"]["days"]]
    assert days == [("15", 1), ("18", 1), ("19", 1)]


@given(st.integers(2, 50), st.integers(1, 50), st.integers(-10, 3000))
def test_a_stretch_is_split_as_its_slots_are(slots, gap, offset):
    assert _evenly_before(Stretch(slots, 0, (slots - 1) * gap), offset) == sum(n * gap < offset for n in range(slots))


def test_a_gate_that_stays_shut_is_no_trouble(cron, cli):
    cron.add("a", "--when", "false", schedule="every 1d")
    for _ in range(2):
        cron.tick(DAY, Outcome("skipped", reason="when"))
    assert line(cli, "a ") == "· · · · · = = 0 2" and jobs(cli)["a"]["skippedByChoice"] == 2


def test_it_says_what_is_not_kept(cron, cli):
    manual(cron, "a")
    run(cron, "a")
    cron.now += 92 * DAY
    run(cron, "a")
    cli.ok("tasks", "maintenance", "--apply")
    made = cli.ok("report", "--days", 365, "--json").json
    assert (made["days"], made["jobs"][0]["runs"]) == (90, 1) and "kept for 90 days" in made["notes"][0]
    with cron.store.write() as tx:
        assert tx.execute("SELECT count(*) FROM tallies").fetchone() == (1,)
        tx.execute("UPDATE job_totals SET counted_from = ?", (cron.now - DAY,))  # as an upgrade may leave it
    assert line(cli, "a ").startswith("? ? ? ? ? ? ✓") and "no longer kept" in cli.ok("report").out
    assert jobs(cli)["a"]["unknownThrough"] == "2027-04-16"


@pytest.mark.parametrize("days", [1, 7, 30, 90])
def test_trouble_comes_first_and_every_line_fits(cron, cli, days):
    cli.ok("config", "set", "budget.dailyCost", "0")
    names = ["a", "每天早上的新闻简报和天气预报以及日程安排", "gone\x1b[2J", "idle"]
    for name in names:
        manual(cron, name)
    run(cron, names[0], Outcome("succeeded", "Done.", usage=Usage(1, 1), cost_usd=1234.5))
    run(cron, names[1], FAILED)
    gone = jobs(cli).keys() - {*names[:2], "idle"}
    run(cron, *gone)
    cron.ok("rm", *gone)
    out = cli.ok("report", "--days", days, "--limit", 3, terminal=True).out
    lines = out.splitlines()
    assert lines[0] == "error: job_failing" and max(map(cell_len, lines)) <= 80 and "\x1b" not in out
    first = next(at for at, each in enumerate(lines) if each.startswith("Job "))
    assert [each[:2] for each in lines[first + 1 : first + 5]] == ["每天", "a ", "*g", ""] and "1 more job" in out
    assert cli.ok("report", "--json").json["conditions"] == cli("health", "--json").json["conditions"]


def test_tasks_by_job_time_and_several_statuses(cron, cli):
    for name in "ab":
        manual(cron, name)
    for name, outcome in (("a", FAILED), ("b", Outcome("timed_out", error="Slow.")), ("a", OK), ("b", FAILED)):
        run(cron, name, outcome)
        cron.now += HOUR
    cron.ok("rm", "b")

    def found(*flags):
        listed = cli.ok("tasks", "list", "--json", *flags).json
        assert listed["total"] == len(listed["tasks"])
        return " ".join(f"{task['label']}:{task['status'][0]}" for task in listed["tasks"])

    assert (
        found("--status", "failed", "--status", "timed_out") == found("--status", "timed_out,failed") == "b:f b:t a:f"
    )
    assert found("--job", "b") == "b:f b:t"
    assert found("--since", "2h") == found("--since", "2027-01-15 10:00", "--runtime", "cron") == "b:f a:s"
    assert found("--since", "3h", "--job", "a", "--status", "failed,succeeded") == "a:s"
    assert found("--since", "1m") == found("--since", "1d", "--runtime", "cli") == ""
    assert ["kept for 7d" in cli.ok("tasks", "--since", since).err for since in ("7d", "8d")] == [False, True]
    assert "no job" in cli("tasks", "--job", "c").err


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("90m", "2027-01-15T06:30Z"),
        ("2 days ago", "2027-01-13T08:00Z"),
        ("Yesterday", "2027-01-14T00:00+08:00"),
        ("yesterday 9pm", "2027-01-14T21:00+08:00"),
        ("09:00", "2027-01-15T09:00+08:00"),
        ("17:00", "2027-01-14T17:00+08:00"),
        ("2027年1月2日", "2027-01-02T00:00+08:00"),
        ("2027-01-02T00:00Z", "2027-01-02T00:00Z"),
    ],
)
def test_since_is_read_in_the_users_zone(typed, meant):
    assert parse_past(typed, "Asia/Shanghai", START) == from_iso(meant)


@pytest.mark.parametrize(("typed", "said"), [("2030-01-01", "to come"), ("7", "not a time"), ("1/2/2027", "ambiguous")])
def test_since_refuses(typed, said):
    with pytest.raises(UserError, match=said):
        parse_past(typed, None, START)


def test_a_new_retention_applies_to_tasks_that_have_ended_already(cron, cli, monkeypatch):
    monkeypatch.setattr(tasks, "CHUNK", 2)
    manual(cron, "a")
    for outcome in (OK, OK, FAILED, Outcome("lost", error="Died.")):
        run(cron, "a", outcome)

    def kept():
        preview, done = (cli.ok("tasks", "maintenance", "--json", *flag).json for flag in ((), ("--apply",)))
        assert preview["maintenance"]["tasks"] == done["maintenance"]["tasks"]
        return [(task["cleanupAfter"] - START) // DAY for task in cli.ok("tasks", "--json").json["tasks"]]

    assert kept() == [1, 7, 7, 7]
    cron.now += 8 * DAY
    cli.ok("config", "set", "tasks.retention", "30d")
    cli.ok("config", "set", "tasks.lostRetention", "10d")
    assert kept() == [10, 30, 30, 30]
    run(cron, "a")
    assert kept() == [38, 10, 30, 30, 30]
    cli.ok("config", "unset", "tasks.retention")
    assert kept() == [15, 10]
    assert "at least 1h" in cli("config", "set", "tasks.retention", "0").err
