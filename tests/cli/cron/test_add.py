import shlex
import subprocess
import sys

import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.times import from_iso
from tests.cli.cron.stage import START
from tests.support.gateway import write_config
from tests.support.models import chain_config

TURN = {"kind": "agentTurn", "message": "Hi"}
DATE = {"kind": "command", "argv": ["sh", "-lc", "date"]}


def test_a_schedule_alone_is_an_alarm(cron):
    result = cron.ok("add", "30 8,20 * * *")
    job = result.json
    assert (job["sessionTarget"], job["wakeMode"], job["payload"]["kind"]) == ("main", "now", "systemEvent")
    assert job["nextRunAtMs"] == START + 30 * MINUTE and "delivery" not in job
    assert "alarm" in result.err and "--message" in result.err and "No gateway is running" in result.err


def test_on_a_terminal_it_prints_a_summary(cron):
    out = cron.ok("add", "0 9 * * 1-5", "Plan my day.", terminal=True).out
    assert "Added Plan my day." in out and "Mon-Fri" in out and "Fri 2027-01-15 09:00:00 UTC (in 60m)" in out


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("'every 1h' Hi", {"name": "Hi", "payload": TURN, "delivery": {"mode": "announce", "channel": "last"}}),
        ("--every 90s poll Hi", {"name": "poll", "schedule": {"kind": "every", "everyMs": 90_000, "anchorMs": START}}),
        ("20m Hi", {"deleteAfterRun": True, "schedule": {"kind": "at", "at": "2027-01-15T08:20:00.000Z"}}),
        ("--at +1h x Hi --keep-after-run", {"deleteAfterRun": False}),
        ("'0 * * * *' Hi", {"schedule": {"kind": "cron", "expr": "0 * * * *", "staggerMs": 300_000}}),
        ("'0 * * * *' Hi --exact", {"nextRunAtMs": START + HOUR}),
        ("--cron '5 1 * * *' x Hi --stagger 30s --tz asia/tokyo",
         {"schedule": {"kind": "cron", "expr": "5 1 * * *", "tz": "Asia/Tokyo", "staggerMs": 30_000}}),
        ("--rrule 'FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0' x Hi", {"nextRunAtMs": START + HOUR}),
        ("--on-exit make --on-exit-cwd /srv x Hi", {"schedule": {"kind": "on-exit", "command": "make", "cwd": "/srv"}}),
        ("1h Hi --disabled", {"enabled": False, "state": {}}),
        ("1h Hi --description d --display-name D", {"description": "d", "displayName": "D"}),
        ("1h Hi --model a/b --thinking LOW --fallbacks 'c/d e/f' --tools exec,Read --light-context --timeout-seconds 9",
         {"payload": TURN | {"model": "a/b", "thinking": "low", "fallbacks": ["c/d", "e/f"],
                             "toolsAllow": ["exec", "read"], "lightContext": True, "timeoutSeconds": 9}}),
        ("1h Hi --fallbacks ''", {"payload": TURN | {"fallbacks": []}}),
        ("1h --command date --command-cwd / --command-env A=b=c --command-env B= --command-input i "
         "--no-output-timeout-seconds 5 --output-max-bytes 7",
         {"payload": DATE | {"cwd": "/", "env": {"A": "b=c", "B": ""}, "input": "i", "noOutputTimeoutSeconds": 5,
                             "outputMaxBytes": 7}}),
        ("""1h --command-argv '["ls", "a b"]'""", {"name": "ls"}),
        ("1h --system-event Up --wake next-heartbeat", {"sessionTarget": "main", "wakeMode": "next-heartbeat"}),
        ("1h Hi --session session:Notes --agent Ops", {"sessionTarget": "session:Notes", "agentId": "ops"}),
        ("1h Hi --session current", {"sessionTarget": "session:agent:main:main"}),
        ("1h Hi --no-deliver", {"delivery": {"mode": "none", "channel": "last"}}),
        ("1h Hi --channel last", {"delivery": {"mode": "announce", "channel": "last", "followLast": True}}),
        ("1h Hi --deliver --channel Telegram --to 5 --account a --thread-id 7 --best-effort-deliver",
         {"delivery": {"mode": "announce", "channel": "telegram", "to": "5", "accountId": "a", "threadId": 7,
                       "bestEffort": True}}),
        ("1h --system-event Up --webhook http://h.test/a", {"delivery": {"mode": "webhook", "to": "http://h.test/a"}}),
        ("1h Hi --deliver-to inbox --deliver-to telegram:5 --ping http://h.test/p",
         {"deliverTo": ["inbox", "telegram:5"], "ping": "http://h.test/p"}),
        ("1h Hi --failure-alert", {"failureAlert": {"after": 2}}),
        ("1h Hi --no-failure-alert", {"failureAlert": False}),
        ("1h Hi --failure-alert-after 3 --failure-alert-cooldown 1h --failure-alert-include-skipped "
         "--failure-alert-mode announce --failure-alert-channel telegram --failure-alert-to 5 "
         "--failure-alert-account-id a",
         {"failureAlert": {"after": 3, "cooldownMs": HOUR, "includeSkipped": True, "mode": "announce",
                           "channel": "telegram", "to": "5", "accountId": "a"}}),
        ("1h Hi --missed all --missed-window 1h --overlap queue --retries 2 --when w --until u",
         {"missed": "all", "missedWindowMs": HOUR, "overlap": "queue", "retries": 2, "when": "w", "until": "u"}),
        ("1h Hi --daily-tokens 5 --daily-cost 0.5 --sandbox read-only --allow-network",
         {"dailyTokens": 5, "dailyCostUsd": 0.5, "sandbox": "read-only", "allowNetwork": True}),
        ("1h Hi --token t --timeout 5 --expect-final --url ws://127.0.0.1:18789", {"payload": TURN}),
    ],
)  # fmt: skip
def test_options_make_the_job(cron, line, expected):
    job = cron.ok("add", *shlex.split(line)).json
    assert {key: job.get(key) for key in expected} == expected
    stored = cron.ok("get", job["id"]).json
    assert {key: stored.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("", "no schedule"),
        ("'61 * * * *' Hi", "61"),
        ("'0 0 30 2 *' Hi", "never"),
        ("'5 1 * * *' Hi --tz Mars/Olympus", "not a time zone"),
        ("2020-01-01T00:00Z Hi", "in the past"),
        ("--at 2027-03-28T02:30 --tz Europe/Oslo x Hi", "no such time"),
        ("--every 1h --cron '* * * * *' x Hi", "--cron and --every"),
        ("--every 1h a Hi --name b", "would be the job's name"),
        ("'every 1h' Hi --tz UTC", "--tz goes with"),
        ("'every 1h' Hi --exact", "--exact goes with"),
        ("'0 * * * *' Hi --exact --stagger 1m", "--stagger and --exact"),
        ("1h Hi --on-exit-cwd /", "--on-exit-cwd goes with"),
        ("1h Hi --command date", "two payloads"),
        ("1h --command date --system-event x", "cannot be used together"),
        ("1h --model a/b", "nothing to run"),
        ("1h --session isolated", "nothing to run"),
        ("1h ''", "empty"),
        ("1h Hi --to ''", "--to is empty"),
        ("1h Hi --thread-id 0", "not a thread"),
        ("1h --command date --model a/b", "--model goes with a message job"),
        ("1h Hi --command-cwd /", "--command-cwd goes with"),
        ("1h --system-event x --timeout-seconds 5", "--timeout-seconds goes with"),
        ("1h --command date --timeout-seconds -1", "--timeout-seconds is -1"),
        ("1h --command-argv 'ls -l'", "JSON array"),
        ("1h --command date --command-env MODE", "MODE=prod"),
        ("1h Hi --tools raed", "Did you mean read?"),
        ("1h Hi --session main", "system event only"),
        ("1h --system-event x --session isolated", "main session"),
        ("1h --system-event x --no-deliver", "main-session job"),
        ("1h Hi --session current --session-key nowhere", "not stored"),
        ("1h --from-session nowhere", "no session"),
        ("1h Hi --announce --no-deliver", "cannot be used together"),
        ("1h Hi --webhook http://h.test --to 5", "does not go with a webhook"),
        ("1h Hi --webhook h.test", "not an http"),
        ("1h Hi --channel slack --to telegram:5", "recipient is on telegram"),
        ("1h Hi --delete-after-run --keep-after-run", "cannot be used together"),
        ("1h Hi --no-failure-alert --failure-alert-after 2", "cannot be used together"),
        ("1h Hi --failure-alert-after 0", "--failure-alert-after is 0"),
        ("1h --system-event x --session-key 'a b'", "not a session key"),
        ("1h Hi --missed-window soon", "--missed-window: 'soon' is not a duration"),
        ("1h Hi --project nowhere", "not a folder"),
        ("1h Hi --project . --worktree --local", "cannot be used together"),
        ("1h --flow nowhere.toml", "Cannot read"),
        ("1h --system-event x --queue gpu", "--queue takes"),
        ("1h Hi --declaration-key ''", "1 to 200"),
        ("1h Hi --trigger-script a.js", "--when"),
        ("1h --script a.js", "--command"),
        ("x Hi --stream-command tail", "--stream-command is not a JSON array"),
        ("1h Hi --pacing-min 1m", "--pacing-min is for a job that repeats"),
    ],
)
def test_bad_input_is_explained_and_stores_nothing(cron, line, told):
    assert told in cron.refuses("add", *shlex.split(line))


@pytest.mark.parametrize(
    ("typed", "tz", "instant"),
    [("2027-03-23", "Asia/Shanghai", "2027-03-22T16:00Z"), ("2027-10-31T02:30", "Europe/Oslo", "2027-10-31T00:30Z")],
)
def test_a_time_is_read_in_its_zone(cron, typed, tz, instant):
    assert cron.ok("add", "--at", typed, "--tz", tz, "x", "Hi").json["nextRunAtMs"] == from_iso(instant)


def test_relative_paths_are_made_absolute(cron, tmp_path):
    (tmp_path / "flow.toml").write_text('name = "f"\n[[steps]]\nid = "a"\ncommand = "true"\n')
    assert cron.add("f", "--flow", "flow.toml")["payload"]["path"] == str(tmp_path / "flow.toml")
    assert cron.add("c", "--command-cwd", "home")["payload"]["cwd"] == str(tmp_path / "home")
    job = cron.add("p", "--project", "~", "--command-cwd", "src", "--local")
    assert (job["projects"], job["payload"]["cwd"], job["worktree"]) == ([str(tmp_path / "home")], "src", False)


def test_what_is_missing_around_a_job_is_a_warning(cron):
    err = cron.ok("add", "1h", "Hi", "--to", "telegram:5", "--project", ".").err
    assert "No model is set" in err and "inbox" in err and "not in a git repository" in err
    assert "Another job has this name" in cron.ok("add", "1h", "Hi").err
    assert "Delivery is off" in cron.ok("add", "1h", "Ho", "--no-deliver", "--to", "telegram:5").err


def test_a_declaration_key_makes_add_repeatable(cron):
    first = cron.add("a", "--declaration-key", "k")
    cron.now += MINUTE
    again = cron.add("a", "--declaration-key", "k")
    assert (first["created"], again["created"], again["updated"], again["job"]) == (True, False, False, first["job"])
    cron.ok("disable", "a")
    changed = cron.add("b", "--declaration-key", "k", schedule="every 2h")
    assert changed["updated"] and changed["job"]["id"] == first["job"]["id"] and not changed["job"]["enabled"]
    assert list(cron.jobs()) == ["b"]


def test_a_dry_run_shows_the_times_and_makes_no_store(cron):
    shown = cron.ok("add", "0 9 * * *", "Hi", "--dry-run").json
    assert shown["next"][:2] == ["2027-01-15T09:00:00.000Z", "2027-01-16T09:00:00.000Z"]
    assert "Sat 2027-01-16 09:00:00" in cron.ok("add", "0 9 * * *", "Hi", "--dry-run", terminal=True).out
    assert not cron.paths.database.exists()


def test_a_token_in_a_url_is_never_printed(cron):
    url = "https://h.test/T0KEN0123456789abcdefghij?key=s3cret"
    printed = [cron.ok("add", "1h", "Hi", "--name", "a", "--webhook", url, "--ping", url, "--failure-alert-to", url)]
    printed += [cron.ok(*argv) for argv in (["list"], ["list", "--json"], ["show", "a"], ["get", "a"], ["why", "a"])]
    assert not [each for each in printed if "T0KEN" in each.out + each.err or "s3cret" in each.out + each.err]


def test_from_session_takes_the_prompt_last_tried(cli, paths, server):
    write_config(paths, chain_config(server, "model/m"))
    cli.ok("cron", "add", "1h", "Count the boxes.", "--name", "trial", "--session", "session:notes")
    cli.ok("cron", "run", "trial", "--wait")
    assert "Count the boxes." in cli.ok("cron", "add", "1h", "--from-session", "notes").json["payload"]["message"]


@pytest.mark.parametrize("argv", [["list", "--json"], ["add", "0 9 * * *", "--command", "date"]])
def test_start_up_loads_nothing_heavy(argv):
    script = "import sys; from openclaw_cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, "cron", *argv], capture_output=True, text=True, check=True)
    heavy = {"rich", "asyncio", "httpx2", "psutil", "yaml", "tomli_w", "openclaw_cli.cli.cron.edit"}
    assert not heavy & set(done.stderr.split())
