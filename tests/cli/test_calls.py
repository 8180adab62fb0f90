"""`gateway call`, with the parameters and keys of OpenClaw 2026.9.6."""

import json

import pytest

HOURLY = {"kind": "every", "everyMs": 3_600_000}
ECHO = {"kind": "command", "argv": ["echo", "hi"], "env": {"API_TOKEN": "s3cret-value"}}


@pytest.fixture
def call(cli):
    def call(method, code=0, **params):
        result = cli("gateway", "call", method, "--params", json.dumps(params), "--json", "--token", "t")
        assert result.code == code, result.err
        return result.json

    return call


def test_a_job_is_added_run_read_and_removed(cli, call):
    job = call("cron.add", name="a", schedule=HOURLY, payload=ECHO, delivery={"mode": "none"})
    assert call("cron.get", jobId=job["id"])["schedule"] == job["schedule"]
    assert call("cron.run", id=job["id"], mode="due") == {"ok": True, "ran": False, "reason": "not-due"}
    cli.ok("tasks", "wait", call("cron.run", id=job["id"])["runId"])
    assert [entry["summary"] for entry in call("cron.runs", id=job["id"])["entries"]] == ["hi"]
    [task] = call("tasks.list", status="completed")["tasks"]
    assert (task["title"], task["kind"], task["sourceId"]) == ("a", "automation_run", job["id"])
    assert call("tasks.get", taskId=task["id"])["task"]["result"] == "hi"
    assert call("tasks.list", status=["failed", "queued"]) == {"tasks": []}
    call("cron.scratch.set", id="a", content="-")
    assert call("cron.scratch.set", id="a", content="x", expectedRevision=0)["reason"] == "revision-conflict"
    assert call("cron.scratch.get", id="a")["scratch"]["content"] == "-"
    assert call("cron.remove", id=job["id"])["removed"] and call("cron.status")["jobs"] == 0


def test_a_job_gets_the_defaults_of_cron_add(cli, call):
    turn = {"kind": "agentTurn", "message": "Go"}
    for schedule, flags in [
        ({"kind": "cron", "expr": "0 * * * *"}, ["--cron", "0 * * * *"]),
        ({"kind": "at", "at": "2090-01-01T00:00:00Z"}, ["--at", "2090-01-01T00:00:00Z"]),
    ]:
        ours, typed = (
            call("cron.add", schedule=schedule, payload=turn),
            cli.ok("cron", "add", *flags, "--message", "Go"),
        )
        for key in ("schedule", "payload", "delivery", "sessionTarget", "wakeMode", "deleteAfterRun"):
            assert ours.get(key) == typed.json.get(key)
    declared = {"declarationKey": "k", "schedule": HOURLY, "payload": turn}
    assert [call("cron.add", **declared)["created"] for _ in range(2)] == [True, False]


def test_a_patch_changes_only_what_it_names(cli, call):
    before = cli.ok("cron", "add", "a", "--every", "1h", "--message", "Go", "--thinking", "low", "--retries", "2").json
    after = call("cron.update", id="a", patch={"payload": {"kind": "agentTurn", "message": "Stop", "thinking": None}})
    assert after["payload"] == {"kind": "agentTurn", "message": "Stop"}
    assert {key for key in before.keys() & after.keys() if before[key] != after[key]} <= {"payload", "updatedAtMs"}
    assert call("cron.update", id="a", patch={"enabled": False})["enabled"] is False
    assert call("cron.update", id="a", patch={"schedule": HOURLY | {"everyMs": 60_000}})["enabled"] is False


def test_a_secret_that_is_handed_back_masked_is_kept(cli, call):
    shown = call("cron.add", name="a", schedule=HOURLY, payload=ECHO)
    assert "s3cret" not in json.dumps(call("cron.update", id="a", patch={"description": "d"}))
    call("cron.update", id="a", patch={"payload": shown["payload"]})
    assert "s3cret-value" in cli.ok("cron", "export", "--show-secrets").out


def test_lists_are_filtered_and_paged(call):
    for name in "bca":
        call("cron.add", name=name, enabled=name != "c", schedule=HOURLY, payload=ECHO)
        call("cron.run", id=name)
    page = call("cron.list", includeDisabled=True, sortBy="name", limit=2)
    assert ([job["name"] for job in page["jobs"]], page["total"], page["nextOffset"]) == (["a", "b"], 3, 2)
    assert [job["name"] for job in call("cron.list", enabled="disabled")["jobs"]] == ["c"]
    first = call("tasks.list", limit=2)
    [last] = call("tasks.list", cursor=first["nextCursor"])["tasks"]
    assert [call("tasks.cancel", taskId=last["id"])["cancelled"] for _ in range(2)] == [True, False]
    assert call("tasks.cancel", taskId="none")["found"] is False


@pytest.mark.parametrize(
    ("method", "params", "said"),
    [
        ("chat.send", {}, "cron.list"),
        ("cron.get", {}, "names no job"),
        ("cron.list", {"compact": True}, "compact"),
        ("cron.update", {"id": "a", "patch": {"enabeld": False}}, "enabled"),
        ("cron.add", {"schedule": {"kind": "at", "at": "2001-01-01T00:00:00Z"}, "payload": ECHO}, "past"),
    ],
)
def test_a_bad_call_says_why(call, method, params, said):
    assert said in call(method, 1, **params)["error"]["message"]
