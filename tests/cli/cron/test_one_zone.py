"""One zone for everything that the owner types or reads: the job's, else the owner's, else the host's."""

import json
import random
import shlex
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import tomli_w

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.times import from_iso, to_ms
from openclaw_cli.ledger import actions
from openclaw_cli.mcp_server import tools
from tests.cli.cron.stage import START
from tests.support.cli import OPENCLAW

KEY = "agents.defaults.userTimezone"
ZONES = ["UTC", "Asia/Shanghai", "America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati", "Australia/Lord_Howe"]


def by_argument(cron, text, _key):
    cron.ok("add", text, "--remind", "Up.")


def by_flag(cron, text, key):
    cron.ok("add", f"--{key}", text, "--remind", "Up.")


def by_edit(cron, text, key):
    cron.ok("edit", cron.add("a")["id"], f"--{key}", text)


def by_file(cron, text, key):
    Path("jobs.toml").write_text(tomli_w.dumps({"jobs": [{"name": "a", key: text, "remind": "Up."}]}))
    cron.ok("apply", "jobs.toml")


def by_model(cron, text, _key):
    turn = RunSpec(id="turn", label="chat", trigger="user", agent_id="main", payload=AgentTurn("Asked.", model="a/b"))
    with cron.store.write() as tx:
        actions.act(tx, Settings.load(cron.paths), turn, ManageJobs("add", schedule=text, remind="Up."), cron.now)


def by_mcp(cron, text, _key):
    answer = tools.call(cron.paths, "cron_add", {"schedule": text, "remind": "Up."}, cron.now, allow_commands=False)
    assert answer.data, answer.text


def taken(cron):
    [job] = cron.jobs().values()
    cron.ok("rm", job["id"])
    return job["nextRunAtMs"]


@pytest.mark.parametrize("seed", range(4))
def test_one_time_of_day_fires_at_one_instant_however_it_is_written(cli, cron, monkeypatch, seed):
    chance = random.Random(seed)
    hosts, owners = chance.sample(ZONES, 2)
    monkeypatch.setenv("TZ", hosts if seed else owners)
    if seed:
        cli.ok("config", "set", KEY, owners)
    cron.now = START + chance.randrange(365 * 24) * 3_600_000
    now = datetime.fromtimestamp(cron.now // 1000, ZoneInfo(owners))
    due = now.replace(hour=chance.randrange(4, 24), minute=chance.randrange(1, 30))  # clocks change before 04:00
    due += timedelta(days=due <= now)
    times_of_day = [f"{due:%H:%M}", f"{due:%I:%M %p}"]
    forms = [
        *((text, "at") for text in times_of_day),
        (f"{due:%Y-%m-%d %H:%M}", "at"),
        (f"{due.year}年{due.month}月{due.day}日 {due:%H:%M}", "at"),
        (due.isoformat(), "at"),
        (f"{due.minute} {due.hour} * * *", "cron"),
        (f"FREQ=DAILY;BYHOUR={due.hour};BYMINUTE={due.minute};BYSECOND=0", "rrule"),
    ]
    fired = {}
    for text, key in forms:
        fired[text, "next"] = from_iso(cron.ok("next", text, "--json").json["next"][0])
        for add in (by_argument, by_flag, by_edit, by_file, by_model, by_mcp):
            if not (add is by_file and text in times_of_day):  # a file refuses what would move as it is applied
                add(cron, text, key)
                fired[text, add.__name__] = taken(cron)
    assert fired == dict.fromkeys(fired, to_ms(due))


def test_a_time_that_scripts_and_people_read_differently_is_refused(cli, cron):
    assert cron.add("utc", schedule="2031-03-01T07:00")["nextRunAtMs"] == from_iso("2031-03-01T07:00Z")
    cli.ok("config", "set", KEY, "Asia/Shanghai")
    error = cron.refuses("add", "--at", "2031-03-01T07:00", "--remind", "Up.")
    assert '"2031-03-01 07:00"' in error and "2031-03-01T07:00Z" in error
    for tz, utc in (("Asia/Tokyo", "2031-02-28T22:00Z"), ("local", "2031-03-01T07:00Z")):
        assert cron.add(tz, "--tz", tz, schedule="2031-03-01T07:00")["nextRunAtMs"] == from_iso(utc)


def test_jobs_with_no_zone_move_with_the_owner(cli, cron):
    cli.ok("setup", "--tz", "Europe/London")
    by_model(cron, "0 20 * * *", "cron")
    for name, flags in (("typed", ()), ("host", ("--tz", "Local")), ("paris", ("--tz", "Europe/Paris"))):
        cron.add(name, *flags, schedule="0 20 * * *")

    def hours():
        return {name: job["nextRunAtMs"] // 3_600_000 % 24 for name, job in cron.jobs().items()}

    cli.ok("config", "set", KEY, "Asia/Shanghai")
    assert hours() == {"Up.": 12, "typed": 12, "host": 20, "paris": 19}
    assert "20:00:00 CST" in cron("why", "typed").out and "20:00:00 CET" in cron("why", "paris").out
    cli.ok("config", "unset", KEY)
    assert hours() == {"Up.": 20, "typed": 20, "host": 20, "paris": 19}


def test_gates_and_commands_get_the_zone_and_an_openclaw_among_them_still_knows_the_hosts(cli):
    cli.ok("config", "set", KEY, "Asia/Shanghai")
    inner = shlex.join([*OPENCLAW, "cron", "next", "0 7 * * *", "--tz", "local", "--count", "1", "--json"])
    for name, flags, line, offsets in (
        ("owner", (), f"cat; date +%z; {inner}", ["+0800", "+0800"]),
        ("own", ("--tz", "Asia/Kathmandu"), "cat; date +%z", ["+0545", "+0545"]),
        ("host", ("--tz", "local"), "cat; date +%z", ["+0000", "+0000"]),
    ):
        cli.ok("cron", "add", "0 7 * * *", "--name", name, *flags, "--when", "date +%z", "--command", line)
        cli.ok("cron", "run", name, "--wait")
        summary = cli.ok("cron", "runs", name).json["entries"][0]["summary"]
        assert summary.split()[:2] == offsets
        assert name != "owner" or "T07:00:00.000Z" in summary


@pytest.mark.parametrize("config_first", [True, False])
def test_an_import_moves_no_time_and_says_how_to(cli, cron, config_first):
    Path("openclaw.json").write_text(json.dumps({"agents": {"defaults": {"userTimezone": "Asia/Shanghai"}}}))
    Path("jobs.json").write_text('[{"name": "a", "schedule": "0 20 * * *", "message": "Hi"}]')
    steps = [("config", "import", "openclaw.json"), ("cron", "import", "jobs.json")]
    said = "".join(cli.ok(*step).err for step in (steps if config_first else steps[::-1]))
    assert said.count("--clear-tz") == 1
    assert "differs" not in (again := cron.ok("import", "jobs.json").err) and "--clear-tz" not in again
    assert cron.ok("next", "a", "--json").json["next"][1] == "2027-01-16T20:00:00.000Z"
    assert cron.ok("edit", "a", "--clear-tz").json["nextRunAtMs"] == from_iso("2027-01-15T12:00Z")
    assert "differs" not in cron.ok("import", "jobs.json").err
