# ruff: noqa: C408
import tomllib

import pytest
import tomli_w
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import structs

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobOptions
from openclaw_cli.core.jobs import AtSchedule, Command, CronSchedule, Delivery, EverySchedule, FlowFile, Job
from openclaw_cli.features.cron.apply import apply_files
from openclaw_cli.features.cron.job_build import new_job
from openclaw_cli.features.cron.job_file import dump_job, dump_jobs, read_job_file
from openclaw_cli.features.cron.job_rules import check_job
from tests.features.cron.jobs import NOW, valid_jobs
from tests.support.world import World

JOB = '[[jobs]]\nname = "tidy"\n'
HOURLY = JOB + 'every = "1h"\ncommand = "true"\n'


def load(folder, text):
    (folder / "jobs.toml").write_bytes(text.encode())
    jobs = [new_job(patch, NOW) for patch in read_job_file(folder / "jobs.toml").values()]
    for job in jobs:
        check_job(job)
    return jobs


ANCHOR = "2027-01-01T00:00:00.000Z"
EVERY_OPTION = [
    dict(cron="5 * * * *", tz="UTC", stagger="1m", message="m", model="p/m", fallbacks=["p/n"], thinking="low",
         tools=["cron"], lightContext=True, skills=["s"], pacingMin="5m", pacingMax="4h", dailyTokens=9, dailyCost=0.5,
         sandbox="read-only", allowNetwork=True, allowWeb=True, allowHosts=["nas.local"], allowRead=["/srv"],
         secrets=["A"], mcp=["mail"], projects=["/srv/a"], worktree=True, base="main", setup="make", verify="make test",
         verifyAttempts=1, branch="chore/{date}", pullRequest=True, forge="gitea",
         agent="ops", session="session:notes"),
    dict(manual=True, message="m", projects=["/srv/a"], branch="b", push=True, allowWrite=["/srv/out"]),
    dict(cron="0 * * * *", exact=True, command="c", cwd="/srv", env={"A": "${B}", "C": "$${D}"}, input="i",
         timeout="1m", noOutputTimeout="9s", outputMaxBytes=99, keepBackground=True, queue="q",
         webhook="${URL}", ping="${PING}",
         bestEffort=True, missed="all", missedWindow="1h", overlap="queue", retries=2, when="w", until="u",
         expectEvery="9d", workdays="CN", urgent=True),
    dict(at="2030-01-01T00:00:00.000Z", deleteAfterRun=False, remind="r", channel="slack", to="C1", account="a",
         threadId="1.2", deliverTo=["inbox"], failureAlert={"after": 3}),
    dict(every="1h", anchor=ANCHOR, systemEvent="e", wake="next-heartbeat", sessionKey="k", enabled=False),
    dict(rrule="FREQ=DAILY", anchor=ANCHOR, flow="/f.toml", deliver=False, description="d", displayName="D"),
    dict(onExit="make", onExitCwd="/srv", remind="r", declarationKey="k"),
    dict(manual=True, remind="r", nag="15m", locks=["db"]),
    dict(manual=True, message="m", alwaysReply=True, outputSchema='{"type":"array"}'),
    dict(manual=True, sources=["/a", "cmd:b"], sourceSelect="p", onChange=True, sourcesWithinRights=True),
    dict(after="j0", afterStatus="any", remind="r"),
    dict(watch=["/srv"], remind="r"),
    dict(streamCommand=["tail"], streamCwd="/srv", streamMode="match", streamMatch="x", streamBatchMs=9,
         streamMaxBatchBytes=99, remind="r"),
]  # fmt: skip
TABLES = [{"name": f"j{number}", "id": f"j{number}", **keys} for number, keys in enumerate(EVERY_OPTION)]


def test_every_field_round_trips(tmp_path):
    exercised = set()

    @settings(max_examples=150)
    @given(st.lists(valid_jobs(), max_size=2, unique_by=lambda job: job.id))
    @example(load(tmp_path, tomli_w.dumps({"jobs": TABLES})))  # for the fields that are seldom drawn
    def round_trip(jobs):
        assert load(tmp_path, dump_jobs(jobs)) == jobs
        exercised.update(key for job in jobs for key in job.as_json())

    round_trip()
    assert {field.encode_name for field in structs.fields(Job)} - {"managedBy"} <= exercised


def test_every_option_is_exported_as_it_was_written(tmp_path):
    assert tomllib.loads(dump_jobs(load(tmp_path, tomli_w.dumps({"jobs": TABLES}))))["jobs"] == TABLES
    written = {key for table in TABLES for key in table} | {"timeoutSeconds", "noOutputTimeoutSeconds"}
    assert written == {field.encode_name for field in structs.fields(JobOptions)}


def test_a_short_job_gets_the_defaults_and_is_written_as_short(tmp_path):
    text = JOB + 'cron = "0 * * * *"\nmessage = """\nOne.\nTwo."""\n'
    [job] = load(tmp_path, text)
    assert (job.enabled, job.session_target, job.wake_mode) == (True, "isolated", "now")
    assert job.schedule == CronSchedule("0 * * * *", stagger_ms=300_000)
    assert (job.delivery, job.delete_after_run) == (Delivery("announce", "last"), None)
    assert dump_job(job).replace(f'id = "{job.id}"\n', "") == text
    assert load(tmp_path, "\ufeff" + dump_job(job).replace("\n", "\r\n")) == [job]


@pytest.mark.parametrize("at", ['"2030-01-02 09:00"', "2030-01-02T09:00:00", "2030-01-02T00:00:00Z"])
def test_a_one_shot_event(tmp_path, at):
    [job] = load(tmp_path, f'{JOB}at = {at}\ntz = "Asia/Tokyo"\nsystemEvent = "Go."')
    assert job.schedule == AtSchedule("2030-01-02T00:00:00.000Z")
    assert (job.session_target, job.delivery, job.delete_after_run) == ("main", None, True)


def test_paths_are_relative_to_the_file(tmp_path):
    [job] = load(tmp_path, HOURLY + 'cwd = "bin/../lib"')
    assert job.payload == Command(("sh", "-lc", "true"), cwd=str(tmp_path / "lib"))
    assert job.schedule == EverySchedule(3_600_000, NOW)
    [job] = load(tmp_path, HOURLY + 'cwd = "lib"\nprojects = [".", "~/app"]')
    assert (job.projects, job.payload.cwd) == ((str(tmp_path), str(tmp_path / "home" / "app")), "lib")
    [job] = load(tmp_path, JOB + 'every = "1h"\nflow = "f.toml"')
    assert job.payload == FlowFile(str(tmp_path / "f.toml"))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (HOURLY + "retrys = 1", "job 1 (tidy): retrys: unknown key. Did you mean retries?"),
        (HOURLY + 'missed = "never"', "missed: expected one of"),
        (HOURLY + "failureAlert = { afer = 2 }", "failureAlert.afer: unknown key"),
        (HOURLY + 'deliver = "loud"', "deliver: expected one of"),
        (HOURLY + 'tz = "UTC"', "tz goes with a cron expression"),
        (HOURLY + 'model = "p/m"', "model goes with a message job"),
        (HOURLY + 'cron = "* * * * *"', "it has cron and every"),
        (HOURLY + 'session = "main"', "(tidy): A main-session job"),
        (HOURLY + 'webhook = "https://a.example"\ndeliver = false', "deliver and webhook cannot be used together"),
        (HOURLY + 'anchor = "noon"', "(tidy): anchor:"),
        (HOURLY * 2, "job 1 (tidy) has this name too"),
        ((HOURLY + 'id = "a"\n') * 2, "job 1 (tidy) has this id too"),
        (JOB + 'every = "1h"', "it has none"),
        (JOB + 'cron = "61 * * * *"\ncommand = "true"', "(tidy): cron: "),
        (JOB + 'at = "20m"\ncommand = "true"', "would move each time"),
        ('[[jobs]]\nevery = "1h"', "job 1: name: this key is required"),
        ('[[job]]\nname = "x"', "Did you mean jobs?"),
    ],
)
def test_a_fault_names_the_job_and_the_key(paths, tmp_path, text, told):
    world = World(paths)
    (tmp_path / "jobs.toml").write_text(text)
    with pytest.raises(UserError) as raised:
        apply_files(world.store, world.settings, [tmp_path / "jobs.toml"], NOW, mode="dry-run")
    assert told in str(raised.value)
