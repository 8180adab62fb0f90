import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, AtSchedule, Command, CronSchedule, Delivery, EverySchedule, SystemEvent
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.core.times import from_iso
from openclaw_cli.features.importing.sources import read_jobs
from tests.features.cron.jobs import NOW, valid_jobs

CREATED = 1_700_000_000_000
TURN = {"kind": "agentTurn", "message": "Water the ferns."}
JOB = {"id": "a1", "name": "ferns", "schedule": {"kind": "cron", "expr": "5 6 * * *"}, "payload": TURN}


def read(data, now=NOW):
    text = data if isinstance(data, str) else json.dumps(data)
    return read_jobs("-", now, text.encode)


def only(**changes):
    reading = read([JOB | changes])
    assert reading.rejected == []
    return reading.jobs[0], " ".join(reading.warnings)


@settings(max_examples=80)
@given(valid_jobs())
def test_our_own_listing_comes_back_whole(job):
    listed = job.as_json() | {"state": {"runningAtMs": 5}, "status": "running", "nextRunAtMs": 9, "lastRunStatus": "ok"}
    reading = read({"jobs": [listed], "total": 1, "hasMore": False})
    if job.delivery is None and job.session_target != "main":
        job = replace(job, delivery=Delivery("announce", "last"))
    assert (reading.jobs, reading.rejected, reading.warnings) == ([job], [], [])


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "jobs": [JOB]},
        JOB,
        {"created": True, "job": JOB},
        {"jobs": {"a1": {key: value for key, value in JOB.items() if key != "id"}}},
        [{"jobId" if key == "id" else key: value for key, value in JOB.items()}],
        [{"id": "a1", "name": "ferns", "cron": "5 6 * * *", "message": TURN["message"], "enabled": "true"}],
        "\ufeff// mine\r\n{jobs: [" + json.dumps(JOB) + ",],}",
    ],
)
def test_each_wrapping_gives_the_same_job(document):
    assert read(document) == read([JOB])
    assert read(document).jobs[0].id == "a1"


@pytest.mark.parametrize(
    ("written", "schedule"),
    [
        ({"kind": "at", "atMs": 1893456000000}, AtSchedule("2030-01-01T00:00:00.000Z")),
        ({"at": "1893456000000"}, AtSchedule("2030-01-01T00:00:00.000Z")),
        ({"kind": "at", "at": "2030-01-01T09:00", "tz": "Asia/Tokyo"}, AtSchedule("2030-01-01T00:00:00.000Z")),
        ("2030-01-01T01:00:00+01:00", AtSchedule("2030-01-01T00:00:00.000Z")),
        ({"kind": "every", "ms": 60000}, EverySchedule(60000, CREATED)),
        ({"kind": "Every", "every_ms": "60000", "anchor_ms": 5}, EverySchedule(60000, 5)),
        ({"kind": "interval", "everySeconds": 60}, EverySchedule(60000, CREATED)),
        ("every 1m", EverySchedule(60000, CREATED)),
        ({"cron": "00 07 * * *", "timezone": "Europe/Oslo"}, CronSchedule("00 07 * * *", "Europe/Oslo")),
        ({"kind": "cron", "expr": "0 * * * *", "tz": "", "staggerMs": 0}, CronSchedule("0 * * * *", None, 0)),
    ],
)
def test_schedules_of_every_era(written, schedule):
    job, warned = only(schedule=written, createdAtMs=CREATED)
    assert (job.schedule, job.enabled, warned) == (schedule, True, "")


@pytest.mark.parametrize(
    ("written", "anchor"),
    [
        *((each, CREATED) for each in (1_700_000_000, 1.7e9, 1.7e12, str(CREATED), "2023-11-14T23:13:20+01:00")),
        *((each, NOW) for each in ("last week", "1h", 77, 2 * NOW, 10**30)),
    ],
)
def test_an_interval_counts_from_its_creation_or_says_that_it_cannot(written, anchor):
    job, warned = only(schedule="every 1d", createdAtMs=written)
    assert (job.created_at_ms, job.schedule.anchor_ms) == (anchor, anchor)
    assert ("time of creation" in warned) == (anchor == NOW)


def test_a_one_shot_keeps_its_time_and_is_disabled_once_past():
    document = [JOB | {"schedule": {"kind": "at", "atMs": 1772355600000}, "state": {}}]
    [job] = read(document, now=1772000000000).jobs
    assert job.enabled and next_slot(job.schedule, 1772000000000) == from_iso("2026-03-01T09:00Z")
    later = read(document)
    assert not later.jobs[0].enabled
    assert later.warnings == ["ferns: its time, 2026-03-01T09:00:00.000Z, is in the past, so it is imported disabled."]


@pytest.mark.parametrize(
    ("changes", "delivery", "told"),
    [
        ({"payload": TURN | {"deliver": True, "provider": "Slack", "to": 42}}, Delivery("announce", "slack", "42"), ""),
        (
            {"payload": TURN | {"to": "7", "bestEffortDeliver": True}},
            Delivery("announce", to="7", best_effort=True),
            "",
        ),
        ({"payload": TURN | {"deliver": False, "to": "7"}}, Delivery("none", to="7"), ""),
        ({"delivery": {"mode": "deliver"}}, Delivery("announce"), ""),
        ({"delivery": {"mode": "hush"}}, Delivery("none"), "'hush' is unknown, so nothing will be sent"),
        ({"delivery": {"mode": "webhook", "url": "https://a.b"}}, Delivery("webhook", to="https://a.b"), ""),
        ({"payload": {"text": "Hi"}, "delivery": {"mode": "announce"}}, None, "main-session"),
    ],
)
def test_delivery_of_every_era(changes, delivery, told):
    job, warned = only(**changes)
    assert job.delivery == delivery
    assert told in warned if told else not warned


def test_nanobot():
    schedule = {"kind": "every", "atMs": None, "everyMs": 5000, "expr": None, "tz": None}
    payload = {"kind": "agent_turn", "message": "Hi", "deliver": True, "channel": "feishu", "to": "ou_1"}
    job, warned = only(
        schedule=schedule, payload=payload | {"channelMeta": {}}, created_at_ms=CREATED, deleteAfterRun=False
    )
    assert (job.schedule, job.payload, warned) == (EverySchedule(5000, CREATED), AgentTurn("Hi"), "")
    assert job.delivery == Delivery("announce", "feishu", "ou_1")
    job, _ = only(payload={"kind": "system_event", "message": "Hi", "deliver": False})
    assert (job.payload, job.session_target) == (SystemEvent("Hi"), "main")


def test_current_nanobot_answers_in_the_chat_of_origin_and_has_jobs_of_its_own():
    origin = {"originChannel": "telegram", "originChatId": "42", "originMetadata": {"message_thread_id": 7}}
    payload = {"kind": "agent_turn", "message": "Hi", "deliver": False, "sessionKey": "telegram:42", **origin}
    job, warned = only(payload=payload | {"bindingVersion": 1})
    assert (job.delivery, warned) == (Delivery("announce", "telegram", "42", thread_id=7), "")
    own = {"name": "dream", "schedule": {"everyMs": 5000}, "payload": {"kind": "system_event", "message": ""}}
    reading = read([own])
    assert (reading.jobs, reading.rejected) == ([], []) and "built into nanobot" in reading.warnings[0]


def test_a_plugins_channel_becomes_the_inbox():
    target = {"channel": "some-plugin", "to": "a@b", "accountId": "x"}
    job, warned = only(delivery=target, failureAlert=target)
    assert (job.delivery, job.failure_alert.channel) == (Delivery("announce", "inbox"), "inbox")
    assert "no channel some-plugin" in warned


def test_a_prompt_beside_the_schedule_and_a_missing_one():
    reading = read(
        [{"schedule": "0 3 * * *", "prompt": "Hi"}, {"schedule": "@daily", "payload": {"kind": "agentTurn"}}]
    )
    assert reading.jobs[0].payload == AgentTurn("Hi")
    assert reading.rejected[0].reason.endswith("payload.message: this key is required.")


def test_pacing_that_nothing_could_use_does_not_cost_the_job():
    job, warned = only(payload=TURN | {"toolsAllow": ["exec"]}, pacing={"min": "5m"})
    assert job.pacing is None and "pacing is left out" in warned


def test_what_is_lost_or_mended_is_said():
    payload = TURN | {"thinking": "ultra", "toolsAllow": ["group:fs", "browser"], "timeoutSeconds": 0}
    job, warned = only(id="a b", name="n" * 300, payload=payload, isolation={}, deleteAfterRun=True)
    assert job.payload == AgentTurn(TURN["message"], timeout_seconds=604_800, tools_allow=("read", "write", "edit"))
    for word in ("ultra", "browser", "time limit", "isolation", "deleteAfterRun", "no space", "cut to 200"):
        assert word in warned


def test_small_mendings():
    assert only(sessionTarget="current", sessionKey="agent:main:x")[0].session_target == "session:agent:main:x"
    assert only(payload={"kind": "command", "command": "ls"})[0].payload == Command(("sh", "-lc", "ls"))
    assert only(name="cut \ud83d")[0].name == "cut \ufffd"


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"payload": None, "action": "run.js"}, "no payload that can be run"),
        ({"payload": {"kind": "script", "script": "x"}}, "--command"),
        ({"payload": {"kind": "agentTurn"}}, "payload.message"),
        ({"trigger": {"script": "x"}}, "--when"),
        ({"schedule": {"kind": "stream", "command": "x"}}, "command"),
        ({"schedule": None}, "no schedule"),
        ({"schedule": "0 0 30 2 *"}, "never fires"),
        ({"schedule": {"kind": "every", "every": 30}}, "no unit"),
        ({"schedule": {"kind": "at", "at": 1893456000}}, "seconds"),
        ({"schedule": {"kind": "at", "at": "20m"}}, "when it began"),
        ({"schedule": {"expr": "* * * * *", "tz": "Mars/Base"}}, "Mars/Base"),
        ({"enabled": "perhaps"}, "enabled"),
        ({"id": "a1"}, "also the id of ferns"),
    ],
)
def test_a_bad_job_is_named_beside_a_good_one(changes, told):
    reading = read([JOB, JOB | {"id": "b", "name": "bad"} | changes])
    assert [job.name for job in reading.jobs] == ["ferns"]
    [rejected] = reading.rejected
    assert rejected.name == "bad" and told in rejected.reason


def test_built_in_jobs_are_left_out_by_name():
    built_in = [
        JOB | {"name": "pulse", "payload": {"kind": "heartbeat"}},
        JOB | {"name": "dream", "declarationKey": "memory-core:x"},
        JOB | {"name": "review", "declarationKey": "skill-collection-review:main"},
    ]
    reading = read({"jobs": [*built_in, JOB], "hasMore": True})
    assert (len(reading.jobs), reading.rejected) == (1, [])
    assert all(word in " ".join(reading.warnings) for word in ("pulse", "dream", "review", "one page"))


def test_missing_ids_are_stable_and_twins_differ():
    twin = {"schedule": "every 1h", "payload": TURN}
    first = [job.id for job in read([twin, twin]).jobs]
    later = read([JOB, twin | {"state": {"nextRunAtMs": 1}}, twin], NOW + 5000).jobs
    assert len(set(first)) == 2 and [job.id for job in later[1:]] == first


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"jobs": [\n  {"a": }]}', "line 2, column 9"),
        ('{"agents": {}}', "config import"),
        ('{"jobs": 3}', "no list of jobs"),
        ('[[jobs]]\nname = "x"', "cron apply"),
        ("Dear reader,\nhello", "is not a crontab"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("[" + " " * 300_000 + ",]", "up to 256 KiB", id="large JSON5"),
    ],
)
def test_a_source_that_is_no_list_of_jobs(text, told):
    with pytest.raises(UserError, match=told):
        read(text)


KEYS = "id name enabled schedule payload delivery failureAlert sessionTarget kind at expr tz everyMs anchorMs argv to"
junk = st.recursive(
    st.none() | st.integers() | st.floats() | st.booleans() | st.text(max_size=4) | st.sampled_from(["at", "command"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=5,
)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(KEYS.split()), junk, max_size=2), junk)
def test_no_job_is_dropped_whatever_it_holds(changes, stray):
    reading = read([JOB | changes, stray])
    assert len(reading.jobs) + len(reading.rejected) == 2
    assert msgspec.json.encode(reading)


@pytest.mark.parametrize("off", [{"disabled": True}, {"paused": "true"}, {"status": "PAUSED"}])
def test_a_job_that_was_turned_off_in_other_words_stays_off(off):
    assert not only(**off)[0].enabled
    assert only(disabled=False)[0].enabled


@pytest.mark.parametrize(
    "masked",
    [
        {"sources": ["https://news.test/feed?token=***"]},
        {"sources": ["cmd:API_TOKEN=*** ./fetch"]},
        {"when": "API_TOKEN=*** ./gate"},
        {"until": "curl 'https://news.test/done?token=***&page=1'"},
        {"schedule": {"kind": "on-exit", "command": "API_TOKEN=*** make"}},
    ],
)
def test_a_listing_that_has_masked_a_secret_is_refused_wherever_that_is(masked):
    [rejected] = read([JOB | masked]).rejected
    assert "masked" in rejected.reason
